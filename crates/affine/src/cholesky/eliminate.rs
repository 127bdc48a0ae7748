//! A left-looking supernodal factorisation of as many matrices as a SIMD vector has lanes.

use std::slice::ChunksExact;

use pulp::Simd;

use super::Structure;

/// Factors the matrices whose entries are `matrix(e)`, for e in the order of the pattern.
///
/// Each lane of the result is finite if and only if all of that matrix's pivots were positive and finite.
#[inline(always)]
pub(crate) fn eliminate<S: Simd>(
    simd: S,
    structure: &Structure,
    matrix: &[S::f64s],
    factor: &mut [S::f64s],
) -> S::f64s {
    let Structure { lower, updates, .. } = structure;
    let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
    let mut health = zero;
    let counting: Vec<u32> = (0..structure.supernodes().map(|node| node.height() as u32).max().unwrap_or(0)).collect();
    let (mut local, mut places) = (vec![0u32; structure.size()], counting.clone());
    for (index, node) in structure.supernodes().enumerate() {
        let (width, height) = (node.width, node.height());
        let (done, panel) = factor[..node.panel().end].split_at_mut(node.offset);
        local[node.start..][..width].copy_from_slice(&counting[..width]);
        for (&row, &place) in node.below.iter().zip(&counting[width..]) {
            local[row as usize] = place;
        }
        panel.fill(zero);
        for column in 0..width {
            for entry in lower.span(node.start + column) {
                let row = local[lower.rows[entry] as usize] as usize;
                panel[column * height + row] = matrix[lower.tags[entry] as usize];
            }
        }

        for update in updates.span(index) {
            let (source, first) = (structure.supernode(updates.rows[update] as usize), updates.tags[update] as usize);
            let places = &mut places[..source.below.len() - first];
            let mut count = 0;
            for (place, &row) in places.iter_mut().zip(&source.below[first..]) {
                *place = local[row as usize];
                count += usize::from((*place as usize) < width);
            }
            let columns = done[source.panel()].chunks_exact(source.height());
            Update { simd, columns, first: source.width + first, places, height, origin: 0 }.apply(count, panel);
        }

        for column in 0..width {
            // A group of four columns takes the earlier groups' updates at once, and then its own one by one.
            let (left, right) = panel.split_at_mut(column * height);
            let group = column - column % 4;
            let (from, count) = if column == group { (0, 4.min(width - column)) } else { (group, 1) };
            if column > 0 {
                let (columns, places) = (left[from * height..].chunks_exact(height), &counting[column..height]);
                Update { simd, columns, first: column, places, height, origin: column }.apply(count, right);
            }
            let pivot = simd.sqrt_f64s(right[column]);
            let inverse = simd.div_f64s(one, pivot);
            health = simd.mul_add_e_f64s(pivot, inverse, health);
            right[column] = pivot;
            for entry in &mut right[column + 1..height] {
                *entry = simd.mul_f64s(*entry, inverse);
            }
        }
    }
    health
}

/// Subtracts B Bᵀ from a panel, where B is the rows of `columns` from `first` on.
struct Update<'a, S: Simd> {
    simd: S,
    columns: ChunksExact<'a, S::f64s>,
    first: usize,
    /// The panel's row for each row of B.
    places: &'a [u32],
    /// The panel's number of rows.
    height: usize,
    /// The panel's column at which the target slice begins.
    origin: usize,
}

impl<S: Simd> Update<'_, S> {
    /// Subtracts the first `count` columns of B Bᵀ, from the diagonal down.
    #[inline(always)]
    fn apply(&self, count: usize, target: &mut [S::f64s]) {
        let mut column = 0;
        while column < count {
            column += match count - column {
                1 => self.strip::<1>(column, target),
                2 => self.strip::<2>(column, target),
                3 => self.strip::<3>(column, target),
                _ => self.strip::<4>(column, target),
            };
        }
    }

    #[inline(always)]
    fn strip<const COLUMNS: usize>(&self, column: usize, target: &mut [S::f64s]) -> usize {
        let mut row = column;
        while S::REGISTER_COUNT >= 32 && row + 4 <= self.places.len() {
            self.block::<4, COLUMNS>(row, column, target);
            row += 4;
        }
        while row + 2 <= self.places.len() {
            self.block::<2, COLUMNS>(row, column, target);
            row += 2;
        }
        if row < self.places.len() {
            self.block::<1, COLUMNS>(row, column, target);
        }
        COLUMNS
    }

    #[inline(always)]
    fn block<const ROWS: usize, const COLUMNS: usize>(&self, row: usize, column: usize, target: &mut [S::f64s]) {
        let simd = self.simd;
        let mut sums = [[simd.splat_f64s(0.0); ROWS]; COLUMNS];
        for source in self.columns.clone() {
            let (left, right) = (&source[self.first + row..][..ROWS], &source[self.first + column..][..COLUMNS]);
            for (sums, &right) in sums.iter_mut().zip(right) {
                for (sum, &left) in sums.iter_mut().zip(left) {
                    *sum = simd.mul_add_e_f64s(left, right, *sum);
                }
            }
        }
        for (sums, &place) in sums.iter().zip(&self.places[column..][..COLUMNS]) {
            let offset = (place as usize - self.origin) * self.height;
            for (&sum, &place) in sums.iter().zip(&self.places[row..][..ROWS]) {
                let entry = &mut target[offset + place as usize];
                *entry = simd.sub_f64s(*entry, sum);
            }
        }
    }
}
