//! Small tools for dense arrays. Their results do not depend on the number of threads.

use certnet_bound::{Bound, sum_pairs};
pub(crate) use certnet_bound::{add_scaled, dot};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

/// Products with fewer multiplications are not worth a second thread.
const PARALLEL_WORK: usize = 1 << 26;

/// `left` · `right`. A large product is cut into strips that depend only on its shape.
pub(crate) fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    let is_large = left.nrows() * left.ncols() * right.ncols() >= PARALLEL_WORK;
    let strip = |length: usize| length.div_ceil(if length >= 1024 { 8 } else { 2 });
    if !is_large {
        matmul(&mut out, Accum::Replace, left, right, 1.0, Par::Seq);
    } else if left.nrows() > right.ncols() {
        let height = strip(left.nrows());
        (out.par_row_chunks_mut(height).zip(left.par_row_chunks(height)))
            .for_each(|(out, left)| matmul(out, Accum::Replace, left, right, 1.0, Par::Seq));
    } else {
        let width = strip(right.ncols());
        (out.par_col_chunks_mut(width).zip(right.par_col_chunks(width)))
            .for_each(|(out, right)| matmul(out, Accum::Replace, left, right, 1.0, Par::Seq));
    }
    out
}

/// The fewest items for one thread, in a loop of this many operations in all.
pub(crate) fn shortest_run(work: usize) -> usize {
    if work < 1 << 19 { usize::MAX } else { 1 }
}

/// The listed columns, side by side.
pub(crate) fn gather(matrix: &Mat<f64>, columns: impl ExactSizeIterator<Item = usize>) -> Mat<f64> {
    let mut out = Mat::zeros(matrix.nrows(), columns.len());
    for (at, column) in columns.enumerate() {
        out.col_as_slice_mut(at).copy_from_slice(matrix.col_as_slice(column));
    }
    out
}

/// A matrix by columns.
pub(crate) fn entries(matrix: &Mat<f64>) -> impl Iterator<Item = f64> {
    (0..matrix.ncols()).flat_map(|column| matrix.col_as_slice(column)).copied()
}

/// The absolute value of each entry.
pub(crate) fn absolute(matrix: &Mat<f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| matrix[(row, column)].abs())
}

/// Σ_k |m_ik| for each row i.
pub(crate) fn row_sums(matrix: &Mat<f64>) -> Vec<Bound> {
    let mut sums = vec![0.0; matrix.nrows()];
    for column in 0..matrix.ncols() {
        sums.iter_mut().zip(matrix.col_as_slice(column)).for_each(|(sum, entry)| *sum += entry.abs());
    }
    sums.into_iter().map(|sum| Bound::after_rounding(sum, matrix.ncols())).collect()
}

/// Σ |a_i b_i|, for slices of one length.
#[inline(always)]
pub(crate) fn absolute_dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| (a * b).abs())
}

/// Σ a_i b_i.
pub(crate) fn weighted_sum(a: &[Bound], b: impl IntoIterator<Item = Bound>) -> Bound {
    a.iter().zip(b).map(|(&a, b)| a * b).sum()
}

/// The bounds as numbers.
pub(crate) fn numbers(bounds: &[Bound]) -> Vec<f64> {
    bounds.iter().map(|bound| bound.get()).collect()
}

/// The positions of `sizes`, largest first.
pub(crate) fn largest_first(sizes: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_unstable_by(|&a, &b| sizes[b].total_cmp(&sizes[a]).then(a.cmp(&b)));
    order
}

/// Where each number is in `order`, which has each of 0, 1, … once.
pub(crate) fn places(order: &[usize]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &number)| places[number] = place);
    places
}

/// Uniform points and corners in turn, row by row.
pub(crate) fn draw(random: &mut ChaCha8Rng, count: usize, dimension: usize) -> Vec<f64> {
    let coordinate = |at: usize| {
        let y: f64 = random.random_range(-1.0..1.0);
        if (at / dimension).is_multiple_of(2) { y.signum() } else { y }
    };
    (0..count * dimension).map(coordinate).collect()
}
