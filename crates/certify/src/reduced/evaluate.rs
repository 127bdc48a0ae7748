//! A reduced form at many points, which lie side by side in SIMD lanes.

use std::array::from_fn;

use certnet_bound::Bound;
use certnet_gpc::MultiIndex;
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::lanes::{dot, solve};
use super::{Galerkin, ReducedDual, ReducedForm, ReducedOutput, ReducedSide};
use crate::extreme::sign;
use crate::lanes::{LANES, Lanes};

/// The width of a block of H.
const BLOCK: usize = 64;

/// One solution at the points of a tile.
struct Solution {
    coefficients: Vec<Lanes>,
    monomials: Vec<Lanes>,
    /// |c_a|, and then 1. A lift counts as 1, since its monomial has an absolute error.
    amplitudes: Vec<Lanes>,
    eta: [Bound; LANES],
}

impl Solution {
    /// A mirror has no lifts. The allowance for rounding covers that of `scale` · c.
    fn mirrored(&self, scale: f64, defect: Bound) -> Self {
        let coefficients: Vec<Lanes> = self.coefficients.iter().map(|c| c.map(|c| scale * c)).collect();
        let amplitudes = coefficients.iter().map(|e| e.map(f64::abs)).chain([[1.0; LANES]]).collect();
        let eta = self.eta.map(|eta| Bound::of(scale) * eta + defect);
        Self { coefficients, monomials: self.monomials.clone(), amplitudes, eta }
    }
}

impl ReducedForm {
    /// The value of each output at each point, with a bound on its distance from the true output there.
    /// `points` holds y row by row, and each y may be off by [`Range::MAP_ERROR`](certnet_gpc::Range::MAP_ERROR).
    ///
    /// # Panics
    /// If a point is incomplete or outside the cube.
    pub fn evaluate(&self, points: &[f64]) -> Vec<(f64, Bound)> {
        assert!(points.len().is_multiple_of(self.dimension) && points.iter().all(|y| y.abs() <= 1.0));
        let tile = |points: &[f64]| {
            let terms = terms(points, self.dimension);
            let primal = self.primal.solve(&terms);
            let outputs: Vec<_> = self.outputs.iter().map(|output| output.evaluate(&terms, &primal)).collect();
            let lanes = 0..points.len() / self.dimension;
            lanes.flat_map(|lane| outputs.iter().map(move |output| output[lane])).collect::<Vec<_>>()
        };
        points.par_chunks(LANES * self.dimension).flat_map_iter(tile).collect()
    }
}

/// y_t for each term t, at up to [`LANES`] points. Spare lanes hold the centre.
pub(super) fn terms(points: &[f64], dimension: usize) -> Vec<Lanes> {
    let variable = |j: usize| from_fn(|lane| points.get(lane * dimension + j).copied().unwrap_or(0.0));
    [[1.0; LANES]].into_iter().chain((0..dimension).map(variable)).collect()
}

fn monomials<'a>(indices: impl IntoIterator<Item = &'a MultiIndex>, terms: &[Lanes]) -> Vec<Lanes> {
    let value = |index: &MultiIndex| {
        let factors = index.factors().iter().flat_map(|f| (0..f.degree).map(|_| &terms[f.variable as usize + 1]));
        factors.fold([1.0; LANES], |product, y| from_fn(|lane| product[lane] * y[lane]))
    };
    indices.into_iter().map(value).collect()
}

/// M v in each lane, for a matrix M of `rows` rows.
fn multiply(matrix: &[f64], rows: usize, vector: &[Lanes]) -> Vec<Lanes> {
    multiply_view(MatRef::from_column_major_slice(matrix, rows, vector.len()), vector)
}

fn multiply_view(matrix: MatRef<'_, f64>, vector: &[Lanes]) -> Vec<Lanes> {
    let mut image = vec![[0.0; LANES]; matrix.nrows()];
    let out = MatMut::from_column_major_slice_mut(image.as_flattened_mut(), LANES, matrix.nrows());
    let points = MatRef::from_column_major_slice(vector.as_flattened(), LANES, vector.len());
    matmul(out, Accum::Replace, points, matrix.transpose(), 1.0, Par::Seq);
    image
}

/// xᵀ H x in each lane, from the upper triangle of blocks.
fn quadratic_form(gram: &[f64], x: &[Lanes]) -> Lanes {
    let (gram, mut sum) = (MatRef::from_column_major_slice(gram, x.len(), x.len()), [0.0; LANES]);
    let mut doubled = x.to_vec();
    for (first, block) in (0..).step_by(BLOCK).zip(x.chunks(BLOCK)) {
        let end = first + block.len();
        let part = dot(block, &multiply_view(gram.get(..end, first..end).transpose(), &doubled[..end]));
        sum = from_fn(|lane| sum[lane] + part[lane]);
        doubled[first..end].as_flattened_mut().iter_mut().for_each(|x| *x *= 2.0);
    }
    sum
}

impl Galerkin {
    /// c(y), by a Cholesky factorisation in each lane. Its accuracy is no part of the proof.
    pub(super) fn solve(&self, terms: &[Lanes]) -> Vec<Lanes> {
        let matrix = multiply(&self.matrices, self.rank * (self.rank + 1) / 2, terms);
        let mut c = multiply(&self.loads, self.rank, &monomials(&self.monomials, terms));
        c[..self.lifts.len()].copy_from_slice(&monomials(&self.lifts, terms));
        solve(&matrix, &mut c, self.lifts.len());
        c
    }
}

impl ReducedSide {
    fn solve(&self, terms: &[Lanes]) -> Solution {
        let (coefficients, monomials) = (self.galerkin.solve(terms), monomials(&self.galerkin.monomials, terms));
        let lifts = self.galerkin.lifts.len();
        let mut amplitudes = vec![[1.0; LANES]; coefficients.len() + 1];
        amplitudes.iter_mut().zip(&coefficients).skip(lifts).for_each(|(size, c)| *size = c.map(f64::abs));

        let pairs = self.pairs.iter().map(|&(t, a)| from_fn(|lane| -terms[t][lane] * coefficients[a][lane]));
        let x: Vec<Lanes> = monomials.iter().copied().chain(pairs).collect();
        let (square, allowance) = (quadratic_form(&self.gram, &x), multiply(&self.allowance, 1, &amplitudes)[0]);
        let eta =
            from_fn(|lane| Bound::of(square[lane]).sqrt() + Bound::after_rounding(allowance[lane], amplitudes.len()));
        Solution { coefficients, monomials, amplitudes, eta }
    }

    /// η at the points of a tile.
    pub(super) fn residuals(&self, terms: &[Lanes]) -> [Bound; LANES] {
        self.solve(terms).eta
    }
}

impl ReducedOutput {
    fn evaluate(&self, terms: &[Lanes], primal: &Solution) -> [(f64, Bound); LANES] {
        let c = &primal.coefficients;
        match self {
            Self::Linear { dual, matrices, loads, outputs, constant, allowance } => {
                let dual = match dual {
                    ReducedDual::Own(side) => side.solve(terms),
                    &ReducedDual::Mirror { scale, defect } => primal.mirrored(scale, Bound::of(defect)),
                };
                let e = &dual.coefficients;
                let (indices, weights): (Vec<_>, Vec<f64>) = constant.terms().iter().map(|(nu, c)| (nu, c)).unzip();
                let constant = multiply(&weights, 1, &monomials(indices, terms))[0];
                let direct = dot(c, &multiply(outputs, c.len(), &dual.monomials));
                let load = dot(e, &multiply(loads, e.len(), &primal.monomials));
                let by_term = matrices.chunks((e.len() * c.len()).max(1)).map(|m| dot(e, &multiply(m, e.len(), c)));
                let energy = dot(terms, &Vec::from_iter(by_term));
                let allowance = dot(&dual.amplitudes, &multiply(allowance, e.len() + 1, &primal.amplitudes));
                from_fn(|lane| {
                    let allowance = Bound::after_rounding(allowance[lane], e.len() + c.len() + 3);
                    let value = constant[lane] + direct[lane] + (load[lane] - energy[lane]);
                    with_bound(value, primal.eta[lane] * dual.eta[lane] + allowance)
                })
            }
            Self::Extreme { extreme, rows, reach, allowance } => {
                let sign = sign(*extreme);
                let mut top = [if c.is_empty() { 0.0 } else { f64::NEG_INFINITY }; LANES];
                for rows in rows.chunks(256 * c.len().max(1)) {
                    for values in multiply_view(MatRef::from_row_major_slice(rows, rows.len() / c.len(), c.len()), c) {
                        top = from_fn(|lane| top[lane].max(sign * values[lane]));
                    }
                }
                let allowance = multiply(allowance, 1, &primal.amplitudes)[0];
                from_fn(|lane| {
                    let allowance = Bound::after_rounding(allowance[lane], c.len() + 1);
                    with_bound(sign * top[lane], Bound::of(*reach) * primal.eta[lane] + allowance)
                })
            }
        }
    }
}

/// Nothing is claimed of a value that overflowed.
fn with_bound(value: f64, bound: Bound) -> (f64, Bound) {
    (value, if value.is_finite() { bound } else { Bound::INFINITE })
}
