//! Runs that only test the interpolant.

use certnet_bound::Estimate;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::grid::Grid;
use crate::rank::largest;

/// A few dozen runs seldom hit the very worst point, so the estimate is this multiple of the largest error seen.
pub(crate) const SAFETY: f64 = 2.0;

/// An aimed point is the best of this many random ones.
const TRIES: usize = 128;

pub(crate) struct Holdout {
    pub points: Vec<Vec<f64>>,
    /// The model less the interpolant, for each output at each point.
    residuals: Vec<Vec<f64>>,
    /// How many terms of the interpolant the residuals account for.
    terms: usize,
    random: ChaCha8Rng,
}

impl Holdout {
    pub fn new(outputs: usize, seed: u64) -> Self {
        Self { points: vec![], residuals: vec![vec![]; outputs], terms: 0, random: ChaCha8Rng::seed_from_u64(seed) }
    }

    /// How many runs test an interpolant of `terms` terms.
    pub fn size_for(terms: usize) -> usize {
        10 + (1.5 * (terms as f64).sqrt()) as usize
    }

    /// `count` new points: corners and inner points by turns. Most are aimed at where the latest terms of `output`
    /// add up to the most, since the missing terms tend to do the same. The rest are left to chance.
    pub fn propose(&mut self, count: usize, grid: &Grid, output: usize) -> Vec<Vec<f64>> {
        let mut proposed: Vec<Vec<f64>> = Vec::new();
        for turn in self.points.len()..self.points.len() + count {
            let tries = if turn % 4 == 3 || grid.len() == 0 { 1 } else { TRIES };
            let mut pool: Vec<_> = (0..tries).map(|_| self.draw(grid.dimension, turn % 2 == 0)).collect();
            pool.retain(|point| !self.points.contains(point) && !proposed.contains(point));
            if pool.is_empty() {
                pool.push(self.draw(grid.dimension, false));
            }
            let best = if tries == 1 { 0 } else { largest(&grid.sums(grid.recent(), output..output + 1, &pool)[0]) };
            proposed.push(pool.swap_remove(best));
        }
        proposed
    }

    /// A corner, or a point whose density rises toward the faces as the error of a polynomial does.
    fn draw(&mut self, dimension: usize, corner: bool) -> Vec<f64> {
        let coordinate = |u: f64| if corner { u.signum() } else { 0.5 * u * (3.0 - u * u) };
        (0..dimension).map(|_| coordinate(self.random.random_range(-1.0..1.0))).collect()
    }

    /// Takes account of the grid's new terms, and of new runs.
    pub fn update(&mut self, grid: &Grid, points: &[Vec<f64>], values: &[f64]) {
        let outputs = self.residuals.len();
        let changes = grid.sums(self.terms..grid.len(), 0..outputs, &self.points);
        let fitted = grid.sums(0..grid.len(), 0..outputs, points);
        for (output, residuals) in self.residuals.iter_mut().enumerate() {
            residuals.iter_mut().zip(&changes[output]).for_each(|(residual, change)| *residual -= change);
            residuals.extend(values.chunks(outputs).zip(&fitted[output]).map(|(row, fitted)| row[output] - fitted));
        }
        self.points.extend_from_slice(points);
        self.terms = grid.len();
    }

    /// The point where `output` errs most, and the residual there.
    pub fn worst(&self, output: usize) -> (&[f64], f64) {
        let at = largest(&self.residuals[output]);
        (&self.points[at], self.residuals[output][at])
    }

    pub fn estimate(&self, output: usize) -> Estimate {
        Estimate { value: SAFETY * self.worst(output).1.abs(), samples: self.points.len() }
    }

    /// The estimate, on all the runs held now, of the interpolant as it was with `terms` terms.
    pub fn earlier_estimate(&self, grid: &Grid, output: usize, terms: usize) -> Estimate {
        let mut residuals = grid.sums(terms..grid.len(), output..output + 1, &self.points).swap_remove(0);
        residuals.iter_mut().zip(&self.residuals[output]).for_each(|(later, residual)| *later += residual);
        Estimate { value: SAFETY * residuals[largest(&residuals)].abs(), samples: self.points.len() }
    }
}
