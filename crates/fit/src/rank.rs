//! Picking the largest of some numbers, the same way on every run.

/// The position of the largest magnitude.
pub(crate) fn largest(values: &[f64]) -> usize {
    (0..values.len()).max_by(|&a, &b| values[a].abs().total_cmp(&values[b].abs())).unwrap_or(0)
}

/// The positions of the `count` largest scores, largest first. Ties go to the earlier position.
pub(crate) fn best_first(scores: &[f64], count: usize) -> Vec<usize> {
    let order = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
    let mut positions: Vec<usize> = (0..scores.len()).collect();
    if count < positions.len() {
        positions.select_nth_unstable_by(count, order);
        positions.truncate(count);
    }
    positions.sort_unstable_by(order);
    positions
}
