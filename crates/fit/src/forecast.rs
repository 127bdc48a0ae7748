//! The size of a candidate's surplus, guessed from its ancestors before a run is spent on it.
//!
//! If a response is a product of functions of one variable, then s_ν s_{ν−e_i−e_j} = s_{ν−e_i} s_{ν−e_j} exactly.
//! Smooth responses come close to that, so the forecast starts from it and corrects it by its own record on the
//! terms already run. A *level* is the logarithm of a size.

use certnet_gpc::MultiIndex;

use crate::grid::Grid;

/// The kinds of term that have a correction of their own.
#[derive(Clone, Copy)]
enum Kind {
    Pair,
    Square,
    Power,
    Mixed,
}

/// Added to each kind's level. Low terms are the least predictable, and each one opens the way to many more.
const CURIOSITY: [f64; 4] = [0.5, 2.0, 1.0, 0.0];

/// A surplus further below its forecast than this is taken for chance cancellation, not for a small family.
const CHANCE: f64 = 1.0;
/// Unless it is this far below: then the term is truly absent, as in a variable that enters linearly.
const ABSENT: f64 = 12.0;

/// The expected |s_ν| of `output` for each candidate of the margin.
pub(crate) fn forecast(grid: &Grid, output: usize) -> Vec<f64> {
    let surpluses = &grid.surpluses[output];
    let variation: f64 = surpluses[1..].iter().map(|s| s.abs()).sum();
    if variation == 0.0 {
        return vec![0.0; grid.margin.len()];
    }
    let floor = variation.ln() + f64::EPSILON.ln();
    let seen: Vec<f64> = surpluses.iter().map(|s| s.abs().ln().max(floor)).collect();
    let mut levels = seen.clone();
    // The constant term says nothing of the others: it moves with the output's zero.
    levels[0] = variation.ln();
    // A term is as important as its largest descendant, which cannot be reached without it.
    for member in (1..grid.len()).rev() {
        for &parent in &grid.lattice.parents[member] {
            levels[parent as usize] = levels[parent as usize].max(levels[member]);
        }
    }
    // Each kind's correction is a running mean of its misses, clipped so that absent terms do not swamp it.
    let (mut corrections, mut counts) = ([0.0; 4], [2.0; 4]);
    for member in grid.dimension + 1..grid.len() {
        let (kind, level) = guess(grid, &levels, &grid.lattice.set[member], &grid.lattice.parents[member]);
        let expected = level + corrections[kind as usize];
        counts[kind as usize] += 1.0;
        corrections[kind as usize] += (seen[member] - expected).clamp(-1.0, 1.0) / counts[kind as usize];
        if levels[member] > expected - ABSENT {
            levels[member] = levels[member].max(expected - CHANCE);
        }
    }
    let guesses = grid.margin.iter().map(|candidate| guess(grid, &levels, &candidate.index, &candidate.parents));
    guesses.map(|(kind, level)| (level + corrections[kind as usize] + CURIOSITY[kind as usize]).exp()).collect()
}

/// The kind of a term of total degree two or more, and its level by the product rule, averaged over all pairs i, j.
fn guess(grid: &Grid, levels: &[f64], index: &MultiIndex, parents: &[u32]) -> (Kind, f64) {
    let (level, degree) = (|member: u32| levels[member as usize], index.total_degree());
    match *parents {
        [parent] if degree == 2 => (Kind::Square, 2.0 * level(parent) - level(0)),
        [parent] => {
            let line = grid.lattice.line(parent as usize, 0).filter(|&(_, degree)| degree > 0);
            (Kind::Power, extrapolate(&line.map(|(member, _)| levels[member]).collect::<Vec<_>>()))
        }
        _ => {
            let mut sum = 0.0;
            for (slot, &second) in parents.iter().enumerate() {
                for (&first, &shared) in parents[..slot].iter().zip(&grid.lattice.parents[second as usize]) {
                    sum += level(first) + level(second) - level(shared).max(level(first)).max(level(second));
                }
            }
            let pairs = parents.len() * (parents.len() - 1) / 2;
            (if degree == 2 { Kind::Pair } else { Kind::Mixed }, sum / pairs as f64)
        }
    }
}

/// The next level in one variable, from two or more earlier ones, latest first. An even or odd response has every
/// other surplus small, so the rate is taken over several degrees, and applied to the best of the last three.
fn extrapolate(levels: &[f64]) -> f64 {
    let span = (levels.len() / 2).max(2).min(levels.len() - 1);
    let rate = ((levels[0] - levels[span]) / span as f64).min(0.0);
    levels.iter().zip([1.0, 2.0, 3.0]).map(|(level, steps)| level + rate * steps).fold(f64::MIN, f64::max)
}
