//! Sparse least squares for runs that were made elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use certnet_bound::Estimate;
use certnet_bound::dot;
use certnet_gpc::{IndexSet, MultiIndex, Polynomial};
use faer::Mat;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::holdout::SAFETY;
use crate::lattice::Lattice;
use crate::leja::times_linear;
use crate::rank::best_first;
use crate::selection::{cross, select};
use crate::{FitError, Fitted, bits, check_shape, check_values};

const MIN_ROWS: usize = 10;
const MAX_DEGREE: u32 = 30;
/// The search for terms ends once it has this many.
const MAX_TERMS: usize = 1000;
const FOLDS: usize = 10;
/// Folds are tested until they hold this many rows.
const ENOUGH_TESTS: usize = 200;

/// Fits a sparse polynomial to each output of a table. `values` holds the outputs point after point.
///
/// The estimate is by cross-validation: a tenth of the rows is left out, the whole search for terms is run on the
/// rest, and so on for other tenths. It speaks only for the part of the box that the rows cover. `proceed` is called
/// between the steps of the search with the share of the work that is done, and its error ends the fit.
pub fn regress<E: From<FitError>>(
    points: &[Vec<f64>],
    values: &[f64],
    outputs: usize,
    mut proceed: impl FnMut(f64) -> Result<(), E>,
) -> Result<Vec<Fitted>, E> {
    // Copies of a row stay in one fold, or they would vouch for each other.
    let mut copies = BTreeMap::<Vec<u64>, Vec<usize>>::new();
    for (row, point) in points.iter().enumerate() {
        copies.entry(bits(point)).or_default().push(row);
    }
    let mut groups: Vec<_> = copies.into_values().collect();
    let dimension = points.first().map_or(0, Vec::len);
    if groups.len() < MIN_ROWS {
        return Err(FitError::TooFewRuns { available: groups.len(), needed: MIN_ROWS }.into());
    }
    assert!(points.iter().all(|point| point.len() == dimension), "the points differ in length");
    check_shape(dimension, outputs)?;
    check_values(points, values, outputs)?;
    groups.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
    let rows_where = |keep: &dyn Fn(usize) -> bool| -> Vec<usize> {
        groups.iter().enumerate().filter(|(at, _)| keep(at % FOLDS)).flat_map(|(_, rows)| rows).copied().collect()
    };
    let folds = (ENOUGH_TESTS * FOLDS).div_ceil(groups.len()).min(FOLDS);
    let mut fits = Vec::new();
    for output in 0..outputs {
        let value = |row: usize| values[row * outputs + output];
        let mut fit = |rows: &[usize], done: usize| {
            let share = (output as f64 + done as f64 / (folds + 1) as f64) / outputs as f64;
            let values: Vec<f64> = rows.iter().map(|&row| value(row)).collect();
            Design::new(points, rows).fit(&values, &mut || proceed(share))
        };
        let (mut worst, mut samples, mut last) = (0.0_f64, 0, None);
        for fold in 0..folds {
            let polynomial = fit(&rows_where(&|other| other != fold), fold)?;
            for row in rows_where(&|other| other == fold) {
                worst = worst.max((polynomial.value(&points[row]) - value(row)).abs());
                samples += 1;
            }
            last = Some(polynomial);
        }
        // A large table can spare its one fold for good.
        let polynomial = last.filter(|_| folds == 1).map_or_else(|| fit(&rows_where(&|_| true), folds), Ok)?;
        fits.push(Fitted { polynomial, estimate: Estimate { value: SAFETY * worst, samples } });
    }
    Ok(fits)
}

/// The Legendre polynomials L_k = √(2k + 1) P_k at some rows. They are near orthonormal on evenly spread points.
struct Design {
    rows: usize,
    /// legendre[k] holds L_k(y_j) in column j, for the degrees needed so far.
    legendre: Vec<Mat<f64>>,
    /// The highest degree in each variable. One that takes m values cannot tell degree m from lower ones.
    caps: Vec<u32>,
}

/// b_k of the recurrence b_{k+1} L_{k+1} = y L_k − b_k L_{k−1}.
fn recurrence(k: usize) -> f64 {
    k as f64 / (4.0 * (k * k) as f64 - 1.0).abs().sqrt()
}

impl Design {
    fn new(points: &[Vec<f64>], rows: &[usize]) -> Self {
        let linear = Mat::from_fn(rows.len(), points[0].len(), |i, j| points[rows[i]][j] / recurrence(1));
        let cap = |j| {
            let levels: BTreeSet<u64> = bits(linear.col_as_slice(j)).into_iter().collect();
            MAX_DEGREE.min(levels.len() as u32 - 1)
        };
        let caps = (0..linear.ncols()).map(cap).collect();
        Self { rows: rows.len(), legendre: vec![Mat::full(rows.len(), linear.ncols(), 1.0), linear], caps }
    }

    fn dimension(&self) -> usize {
        self.legendre[0].ncols()
    }

    fn allows(&self, index: &MultiIndex) -> bool {
        index.factors().iter().all(|factor| factor.degree <= self.caps[factor.variable as usize])
    }

    fn reach(&mut self, degree: u32) {
        for k in self.legendre.len() - 1..degree as usize {
            let (table, [first, this, next]) = (&self.legendre, [1, k, k + 1].map(recurrence));
            let entry = |i, j| (first * table[1][(i, j)] * table[k][(i, j)] - this * table[k - 1][(i, j)]) / next;
            self.legendre.push(Mat::from_fn(self.rows, self.dimension(), entry));
        }
    }

    /// Multiplies `column` by L_ν.
    fn multiply(&mut self, index: &MultiIndex, column: &mut [f64]) {
        for factor in index.factors() {
            self.reach(factor.degree);
            let values = self.legendre[factor.degree as usize].col_as_slice(factor.variable as usize);
            column.iter_mut().zip(values).for_each(|(product, value)| *product *= value);
        }
    }

    /// A column `weights` · L_ν for each index.
    fn columns(&mut self, indices: &[MultiIndex], weights: &[f64]) -> Mat<f64> {
        let mut columns = Mat::from_fn(self.rows, indices.len(), |i, _| weights[i]);
        for (j, index) in indices.iter().enumerate() {
            self.multiply(index, columns.col_as_slice_mut(j));
        }
        columns
    }

    /// Selects terms afresh from the last ones and their most promising neighbours, until that stops helping.
    fn fit<E>(mut self, values: &[f64], proceed: &mut dyn FnMut() -> Result<(), E>) -> Result<Polynomial, E> {
        let ones = vec![1.0; self.rows];
        let mut pool = IndexSet::from_iter([MultiIndex::zero()]);
        let (mut best, mut best_score, mut failures) = (Vec::new(), f64::INFINITY, 0);
        while failures < 3 && best.len() < MAX_TERMS {
            proceed()?;
            let selection = select(&self.columns(pool.members(), &ones), values);
            let terms: Vec<_> = selection.terms.iter().map(|&(at, c)| (pool[at].clone(), c)).collect();
            failures = if selection.score < 0.9 * best_score { 0 } else { failures + 1 };
            pool = terms.iter().map(|(index, _)| index.clone()).collect();
            if selection.score < best_score {
                (best, best_score) = (terms, selection.score);
            }
            self.widen(&mut pool, &selection.residual, failures);
        }
        Ok(self.to_chebyshev(&best))
    }

    /// Adds the neighbours that correlate most with the residual. After failures it looks further out.
    fn widen(&mut self, pool: &mut IndexSet, residual: &[f64], failures: u32) {
        let mut family = IndexSet::default();
        for index in pool.members() {
            family.insert_with_ancestors(index);
        }
        let mut bases = family.clone();
        // A product such as y_0 y_1 y_2 has no parent that correlates, so the lowest terms serve as bases too.
        for index in lowest(self.dimension(), 16 << (2 * failures)).members() {
            bases.insert(index);
        }
        let bases: Vec<_> = bases.into_members().into_iter().filter(|base| self.allows(base)).collect();
        let (mut neighbours, mut scores) = (Vec::new(), Vec::new());
        let mut column = vec![0.0; self.rows];
        self.reach(2);
        let count = (pool.len() + 16).min(MAX_TERMS / 2);
        for bases in bases.chunks(256) {
            let weighted = self.columns(bases, residual);
            for step in 1..=2 {
                let correlations = cross(self.legendre[step as usize].as_ref(), weighted.as_ref());
                for (at, base) in bases.iter().enumerate() {
                    let mut sizes: Vec<f64> = correlations.col_as_slice(at).iter().map(|c| c.abs()).collect();
                    for factor in base.factors() {
                        column.copy_from_slice(residual);
                        self.multiply(&base.with_degree(factor.variable, factor.degree + step), &mut column);
                        sizes[factor.variable as usize] = dot(&column, self.legendre[0].col_as_slice(0)).abs();
                    }
                    for variable in best_first(&sizes, count) {
                        let index = base.with_degree(variable as u32, base.degree(variable as u32) + step);
                        if !self.allows(&index) {
                            continue;
                        }
                        // Of two terms that explain as much, the one with more of its parents in use is likelier real.
                        let absent = index.parents().filter(|(_, parent)| family.position(parent).is_none()).count();
                        scores.push(sizes[variable] / (1.0 + absent as f64).sqrt());
                        neighbours.push(index);
                    }
                }
            }
        }
        let size = pool.len() + count;
        for at in best_first(&scores, 8 * size) {
            if pool.len() < size {
                pool.insert(&neighbours[at]);
            }
        }
    }

    fn to_chebyshev(&self, terms: &[(MultiIndex, f64)]) -> Polynomial {
        let mut expansion = vec![vec![1.0]];
        for k in 0..self.legendre.len() {
            let mut next = times_linear(&expansion[k], recurrence(k + 1).recip(), 0.0);
            let ratio = recurrence(k) / recurrence(k + 1);
            next.iter_mut().zip(&expansion[k.saturating_sub(1)]).for_each(|(next, c)| *next -= ratio * c);
            expansion.push(next);
        }
        let mut lattice = Lattice::default();
        let positions: Vec<usize> = terms.iter().map(|(index, _)| lattice.insert(index)).collect();
        let mut coefficients = vec![0.0; lattice.len()];
        for (position, (_, coefficient)) in positions.into_iter().zip(terms) {
            coefficients[position] = *coefficient;
        }
        lattice.to_chebyshev(self.dimension(), coefficients, &expansion)
    }
}

/// At least `count` indices of the lowest total degrees, as far as the degrees reach.
fn lowest(dimension: usize, count: usize) -> IndexSet {
    let mut set = IndexSet::from_iter([MultiIndex::zero()]);
    let mut at = 0;
    while set.len() < count && set[at].total_degree() < MAX_DEGREE {
        for variable in 0..dimension as u32 {
            set.insert(&set[at].raised(variable));
        }
        at += 1;
    }
    set
}
