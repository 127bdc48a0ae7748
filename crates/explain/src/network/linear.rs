//! Linear maps and their transposes, on values that hold `lanes` samples side by side.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::Window;

/// The size of patch matrix that stays in a core's cache, in entries.
const PATCH_ENTRIES: usize = 1 << 16;
/// The fewest columns of a patch matrix that repay a pass over the weights.
const PATCH_COLUMNS: usize = 256;

/// Which entries each weight joins.
#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    /// A row-major matrix with this many columns, applied to each consecutive piece of the input.
    Dense { inputs: usize },
    /// A convolution in `groups`, each of which sees `window.channels` channels.
    Convolution { window: Window, groups: usize },
    /// Weight k joins the entries `[output, input]` of link k.
    Sparse(Vec<[u32; 2]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Linear {
    pub pattern: Pattern,
    pub weights: Vec<f32>,
}

impl Linear {
    /// The map with these `(output, input, weight)`.
    pub fn sparse(links: impl IntoIterator<Item = (usize, usize, f32)>) -> Self {
        let (links, weights) = links.into_iter().map(|(to, from, weight)| ([to as u32, from as u32], weight)).unzip();
        Self { pattern: Pattern::Sparse(links), weights }
    }

    /// The same pattern with each weight changed.
    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self { pattern: self.pattern.clone(), weights: self.weights.iter().copied().map(change).collect() }
    }

    /// The multiplications for one sample, given the number of outputs.
    pub fn cost(&self, outputs: usize) -> usize {
        match &self.pattern {
            Pattern::Dense { inputs } => outputs * inputs,
            Pattern::Convolution { window, .. } => outputs * window.channels * window.taps(),
            Pattern::Sparse(links) => links.len(),
        }
    }

    /// y += W x.
    pub fn apply(&self, x: &[f32], y: &mut [f32], lanes: usize) {
        match &self.pattern {
            &Pattern::Dense { inputs } => {
                let weights = matrix(&self.weights, inputs);
                for (x, y) in x.chunks(inputs * lanes).zip(y.chunks_mut(weights.nrows() * lanes)) {
                    multiply(matrix_mut(y, lanes), Accum::Add, weights, matrix(x, lanes));
                }
            }
            Pattern::Convolution { window, groups } => {
                let (depth, line) = (window.channels * window.taps(), window.across.output * lanes);
                let mut patches = Vec::new();
                let parts = x.chunks(x.len() / groups).zip(y.chunks_mut(y.len() / groups));
                for ((x, y), weights) in parts.zip(self.weights.chunks(self.weights.len() / groups)) {
                    for rows in strips(window, lanes) {
                        let (start, width) = (rows.start * line, rows.len() * line);
                        patches.clear();
                        patches.resize(depth * width, 0.0);
                        window.patches(rows, |patch, input, length| {
                            let run = &x[input * lanes..][..length * lanes];
                            patches[patch * lanes..][..run.len()].copy_from_slice(run);
                        });
                        let strip = matrix_mut(y, window.positions() * lanes).subcols_mut(start, width);
                        multiply(strip, Accum::Add, matrix(weights, depth), matrix(&patches, width));
                    }
                }
            }
            Pattern::Sparse(links) => scatter(links.iter().copied(), &self.weights, x, y, lanes),
        }
    }

    /// x += Wᵀ y.
    pub fn apply_transpose(&self, y: &[f32], x: &mut [f32], lanes: usize) {
        match &self.pattern {
            &Pattern::Dense { inputs } => {
                let weights = matrix(&self.weights, inputs);
                for (x, y) in x.chunks_mut(inputs * lanes).zip(y.chunks(weights.nrows() * lanes)) {
                    multiply(matrix_mut(x, lanes), Accum::Add, weights.transpose(), matrix(y, lanes));
                }
            }
            Pattern::Convolution { window, groups } => {
                let (depth, line) = (window.channels * window.taps(), window.across.output * lanes);
                let mut patches = Vec::new();
                let parts = x.chunks_mut(x.len() / groups).zip(y.chunks(y.len() / groups));
                for ((x, y), weights) in parts.zip(self.weights.chunks(self.weights.len() / groups)) {
                    for rows in strips(window, lanes) {
                        let (start, width) = (rows.start * line, rows.len() * line);
                        patches.resize(depth * width, 0.0);
                        let strip = matrix(y, window.positions() * lanes).subcols(start, width);
                        let weights = matrix(weights, depth).transpose();
                        multiply(matrix_mut(&mut patches, width), Accum::Replace, weights, strip);
                        window.patches(rows, |patch, input, length| {
                            add_scaled(&mut x[input * lanes..], 1.0, &patches[patch * lanes..][..length * lanes]);
                        });
                    }
                }
            }
            Pattern::Sparse(links) => scatter(links.iter().map(|&[to, from]| [from, to]), &self.weights, y, x, lanes),
        }
    }
}

/// y += weight · x, over the shorter of the two.
#[inline]
pub(crate) fn add_scaled(y: &mut [f32], weight: f32, x: &[f32]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += weight * x);
}

fn scatter(links: impl Iterator<Item = [u32; 2]>, weights: &[f32], x: &[f32], y: &mut [f32], lanes: usize) {
    for ([to, from], &weight) in links.zip(weights) {
        add_scaled(&mut y[to as usize * lanes..], weight, &x[from as usize * lanes..][..lanes]);
    }
}

/// The rows of a convolution's output, a few at a time.
fn strips(window: &Window, lanes: usize) -> impl Iterator<Item = Range<usize>> {
    let columns = (PATCH_ENTRIES / (window.channels * window.taps())).max(PATCH_COLUMNS);
    let (height, rows) = (columns.div_ceil(window.across.output * lanes), window.down.output);
    (0..rows).step_by(height).map(move |start| start..rows.min(start + height))
}

fn matrix(entries: &[f32], columns: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(entries, entries.len() / columns, columns)
}

fn matrix_mut(entries: &mut [f32], columns: usize) -> MatMut<'_, f32> {
    let rows = entries.len() / columns;
    MatMut::from_column_major_slice_mut(entries, columns, rows).transpose_mut()
}

/// The product, taken as its transpose because faer's kernels run down columns.
fn multiply(product: MatMut<'_, f32>, accumulate: Accum, left: MatRef<'_, f32>, right: MatRef<'_, f32>) {
    matmul(product.transpose_mut(), accumulate, right.transpose(), left.transpose(), 1.0, Par::Seq);
}
