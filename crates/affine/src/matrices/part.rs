//! One symmetric matrix K with its affine factor.

use certnet_bound::Bound;

use super::{MatrixFault, Scaled, sum_equal_keys};
use crate::Pattern;

/// K_ij and K_ji may differ by this share of the geometric mean of the largest entries in rows and columns i and j.
const ASYMMETRY: f64 = 1e-10;

pub(super) struct Part {
    /// The nodes in whose rows K has an entry, in rising order.
    pub support: Vec<u32>,
    /// K on its support.
    pub pattern: Pattern,
    pub values: Vec<f64>,
    /// Each term t of A(y) that holds c K, with that c, which is not zero.
    pub coefficients: Vec<(usize, f64)>,
}

impl Part {
    pub fn new(Scaled { matrix, factor }: &Scaled, size: usize) -> Result<Self, MatrixFault> {
        let (rows, columns) = matrix.shape();
        if (rows, columns) != (size, size) {
            return Err(MatrixFault::MatrixShape { rows, columns, size });
        }
        if factor.terms().iter().any(|(index, _)| index.total_degree() > 1) {
            return Err(MatrixFault::NotAffine);
        }
        let term = |index: &certnet_gpc::MultiIndex| index.factors().first().map_or(0, |f| f.variable as usize + 1);
        let coefficients = factor.terms().iter().map(|(index, c)| (term(index), *c)).collect();

        // Each key is a column, a row at or below it, and whether the entry came from the other triangle.
        let folded = matrix.entries().iter().map(|&(i, j, value)| ((i.min(j), i.max(j), i < j), value));
        let mut entries = sum_equal_keys(folded.collect());
        entries.retain(|entry| entry.1 != 0.0);
        let mut support: Vec<u32> = entries.iter().flat_map(|&((column, row, _), _)| [column, row]).collect();
        support.sort_unstable();
        support.dedup();
        let mut largest = vec![0.0; support.len()];
        for ((column, row, _), value) in &mut entries {
            for node in [column, row] {
                *node = support.partition_point(|other| other < node) as u32;
                largest[*node as usize] = value.abs().max(largest[*node as usize]);
            }
        }

        let diagonal = (0..support.len() as u32).map(|node| ((node, node), 0.0));
        let mut lower: Vec<_> = diagonal.collect();
        for pair in entries.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)) {
            let (column, row, _) = pair[0].0;
            let side = |upper| pair.iter().find(|(key, _)| key.2 == upper).map_or(0.0, |entry| entry.1);
            let (value, mirror) = (side(false), side(row != column));
            if (value - mirror).abs() > ASYMMETRY * (largest[row as usize] * largest[column as usize]).sqrt() {
                let [row, column] = [row, column].map(|node| support[node as usize] as usize + 1);
                return Err(MatrixFault::NotSymmetric { row, column, value, mirror });
            }
            lower.push(((column, row), 0.5 * (value + mirror)));
        }
        let (places, values): (Vec<_>, _) = sum_equal_keys(lower).into_iter().unzip();
        Ok(Self { support, pattern: Pattern::from_sorted(&places), values, coefficients })
    }

    /// The column and the row of each entry, among all nodes.
    pub fn places(&self) -> impl Iterator<Item = (u32, u32)> {
        self.pattern.entries().map(|(row, column)| (self.support[column], self.support[row]))
    }

    /// The coefficient of K in term `term`.
    pub fn coefficient(&self, term: usize) -> f64 {
        self.coefficients.iter().find(|entry| entry.0 == term).map_or(0.0, |entry| entry.1)
    }

    /// Σ |c| over the terms from `first` on.
    pub fn weight(&self, first: usize) -> Bound {
        Bound::sum_abs(self.coefficients.iter().filter(|entry| entry.0 >= first).map(|entry| entry.1))
    }

    /// K v on the support, with `map` applied to each entry of K.
    pub fn times(&self, map: impl Fn(f64) -> f64, v: impl Fn(usize) -> f64) -> Vec<f64> {
        let v: Vec<f64> = self.support.iter().map(|&node| v(node as usize)).collect();
        self.pattern.times(|entry| map(self.values[entry]), &v)
    }

    /// The most entries in a row of K.
    pub fn longest_row(&self) -> usize {
        self.times(|_| 1.0, |_| 1.0).into_iter().fold(0.0, f64::max) as usize
    }
}
