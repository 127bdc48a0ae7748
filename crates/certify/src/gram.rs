//! Long columns b_k, and a small matrix H with ‖Σ x_k b_k‖₂² ≤ xᵀ H x up to rounding in double precision.
//!
//! Columns that will get small factors x_k have their inner products taken in single precision. Such an entry errs by
//! at most γ n_k n_l, with n_k = ‖b_k‖₂. For any positive weights s_k, 2 n_k n_l |x_k x_l| is at most
//! (n_k x_k)² s_l / s_k + (n_l x_l)² s_k / s_l. So adding γ n_k² Σ_l s_l / s_k to each diagonal entry makes up for it.
//! With s_k near n_k |x_k|, that adds only γ Σ s_k s_l to the form.

use std::collections::BTreeMap;
use std::ops::Range;

use certnet_bound::Bound;
use faer::{Mat, MatMut};
use rayon::prelude::*;

use crate::dense::largest_first;
use crate::panel::{CHUNK, Panel, Precision};

/// The rows in one task of [`Gram::combine`].
const TASK: usize = 8 * CHUNK;

/// The columns that a panel meets in one task.
const TASK_COLUMNS: usize = 160;

pub(crate) struct Gram {
    length: usize,
    /// Each with where its columns are in `numbers`.
    panels: Vec<(Panel, Range<usize>)>,
    /// The number of each column, in the order of their arrival.
    numbers: Vec<usize>,
    /// How the products of two panels were taken, the later one first.
    precisions: BTreeMap<(usize, usize), Precision>,
    /// H, once [`Gram::update`] has run.
    pub(crate) matrix: Mat<f64>,
}

impl Gram {
    /// No columns yet, of this `length`.
    pub(crate) fn new(length: usize) -> Self {
        Self { length, panels: Vec::new(), numbers: Vec::new(), precisions: BTreeMap::new(), matrix: Mat::new() }
    }

    pub(crate) fn bytes(&self) -> usize {
        8 * self.numbers.len().pow(2) + self.panels.iter().map(|panel| panel.0.bytes()).sum::<usize>()
    }

    /// Adds the columns of `block`, rounded as [`Panel::rounding`] says, under the next numbers.
    pub(crate) fn push(&mut self, block: &[f64]) {
        let numbers = self.numbers.len()..self.numbers.len() + block.len() / self.length;
        self.numbers.extend(numbers.clone());
        self.panels.push((Panel::round(block, self.length), numbers));
    }

    /// Gives column k the number `moved[k]`, and makes room in H for the columns that are new.
    pub(crate) fn renumber(&mut self, moved: &[usize]) {
        self.numbers.iter_mut().for_each(|number| *number = moved[*number]);
        let mut matrix = Mat::zeros(moved.len(), moved.len());
        for (column, &to) in moved[..self.matrix.ncols()].iter().enumerate() {
            let target = matrix.col_as_slice_mut(to);
            self.matrix.col_as_slice(column).iter().zip(moved).for_each(|(&entry, &row)| target[row] = entry);
        }
        self.matrix = matrix;
    }

    /// Completes H. Where |x_k| is about `factors[k]`, single precision adds about `slack`² to the form at most.
    pub(crate) fn update(&mut self, factors: &[f64], slack: f64) {
        let weights_of = |(panel, columns): &(Panel, Range<usize>)| {
            let weight = |(&k, square): (&usize, &f64)| factors[k] * square.sqrt() + 1e-4 * slack;
            Vec::from_iter(self.numbers[columns.clone()].iter().zip(&panel.squares).map(weight))
        };
        let weights: Vec<Vec<f64>> = self.panels.iter().map(weights_of).collect();
        let totals: Vec<Bound> = weights.iter().map(|weights| Bound::sum_abs(weights.iter().copied())).collect();
        let lacking = self.lacking(&totals, slack);
        self.multiply(&lacking);
        self.precisions.extend(lacking);

        for (p, (panel, columns)) in self.panels.iter().enumerate() {
            let is_single = |q: &usize| self.precisions[&(p.max(*q), p.min(*q))] == Precision::Single;
            let partners: Bound = (0..totals.len()).filter(is_single).map(|q| totals[q]).sum();
            for ((&k, &square), &weight) in self.numbers[columns.clone()].iter().zip(&panel.squares).zip(&weights[p]) {
                let error = Panel::single_error() * Bound::after_rounding(square, self.length + 1) * partners;
                let raise = if error == Bound::ZERO { error } else { error.over(weight) };
                self.matrix[(k, k)] = (Bound::of(square) + raise).get();
            }
        }
    }

    /// Puts the products of some pairs of panels into H.
    fn multiply(&mut self, pairs: &[((usize, usize), Precision)]) {
        // A task is one panel with a few others, so that narrow ones share the cost of reading it.
        let mut pairs: Vec<_> = pairs.iter().map(|&((p, q), precision)| (p, precision, p == q, q)).collect();
        pairs.sort_unstable();
        let mut tasks: Vec<(usize, Precision, Vec<usize>)> = Vec::new();
        for alike in pairs.chunk_by(|a, b| (a.0, a.1, a.2) == (b.0, b.1, b.2)) {
            let mut width = TASK_COLUMNS;
            for &(p, precision, _, q) in alike {
                width += self.panels[q].1.len();
                match tasks.last_mut() {
                    Some(task) if width <= TASK_COLUMNS => task.2.push(q),
                    _ => {
                        tasks.push((p, precision, vec![q]));
                        width = self.panels[q].1.len();
                    }
                }
            }
        }
        let Self { panels, numbers, matrix, .. } = self;
        for wave in tasks.chunks(16) {
            let multiply = |(p, precision, others): &(usize, Precision, Vec<usize>)| {
                panels[*p].0.products(&Vec::from_iter(others.iter().map(|&q| &panels[q].0)), *precision)
            };
            let products: Vec<Mat<f64>> = wave.par_iter().map(multiply).collect();
            for ((p, _, others), products) in wave.iter().zip(products) {
                let rows = &numbers[panels[*p].1.clone()];
                for (at, &column) in others.iter().flat_map(|&q| &numbers[panels[q].1.clone()]).enumerate() {
                    for (&row, &product) in
                        rows.iter().zip(products.col_as_slice(at)).skip(if others == &[*p] { at } else { 0 })
                    {
                        (matrix[(row, column)], matrix[(column, row)]) = (product, product);
                    }
                }
            }
        }
    }

    /// The pairs of panels whose products are unknown or too coarse, and the precision that each needs. `totals` has
    /// Σ s_k for each panel.
    fn lacking(&self, totals: &[Bound], slack: f64) -> Vec<((usize, usize), Precision)> {
        let pairs = (0..totals.len()).flat_map(|p| (0..=p).map(move |q| (p, q)));
        let pairs: Vec<_> = pairs.filter(|pair| self.precisions.get(pair) != Some(&Precision::Double)).collect();
        let error = |(p, q): (usize, usize)| 2.0 * (Panel::single_error() * totals[p] * totals[q]).get();
        let per_product =
            |&(p, q): &(usize, usize)| error((p, q)) / (self.panels[p].1.len() * self.panels[q].1.len()) as f64;
        let mut spent = 0.0;
        let needs = |at: usize| {
            spent += error(pairs[at]);
            let precision = if spent < slack * slack { Precision::Single } else { Precision::Double };
            (self.precisions.get(&pairs[at]) < Some(&precision)).then_some((pairs[at], precision))
        };
        largest_first(&Vec::from_iter(pairs.iter().map(per_product))).into_iter().rev().filter_map(needs).collect()
    }

    /// Σ_k x_k b_k for each column x of `mixes`.
    pub(crate) fn combine(&self, mixes: &Mat<f64>) -> Mat<f64> {
        let mixes = Mat::from_fn(mixes.nrows(), mixes.ncols(), |held, at| mixes[(self.numbers[held], at)]);
        let mut vectors = Mat::zeros(self.length, mixes.ncols());
        let combine = |(task, mut out): (usize, MatMut<'_, f64>)| {
            let chunks = task * TASK / CHUNK..(task * TASK + out.nrows()).div_ceil(CHUNK);
            for (panel, columns) in &self.panels {
                panel.add_mixes(mixes.get(columns.clone(), ..), chunks.clone(), out.as_mut());
            }
        };
        vectors.par_row_chunks_mut(TASK).enumerate().for_each(combine);
        vectors
    }
}
