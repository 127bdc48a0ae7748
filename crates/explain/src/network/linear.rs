//! Linear maps and their transposes, on values that hold `lanes` samples side by side.

use std::sync::{Arc, OnceLock};

use super::convolution::Direct;
use super::lanes::{entries, entries_mut, keep_entries_apart, plus_scaled, with_lanes};
use super::memory::Arena;
use super::window::Window;
use super::winograd::Winograd;

/// The rows of a dense matrix that are taken together, so that their sums do not wait for each other.
const ROWS: usize = 8;

/// Which entries each weight joins.
#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    /// A row-major matrix with this many columns, applied to each consecutive piece of the input.
    Dense { inputs: usize },
    /// A convolution in `groups`, each of which sees `window.channels` channels; or its transpose.
    Convolution { window: Window, groups: usize, transposed: bool },
    /// Weight k joins entry k to entry k.
    Diagonal,
    /// Weight k joins the entries `[output, input]` of link k.
    Sparse(Vec<[u32; 2]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Linear {
    pub pattern: Pattern,
    pub weights: Arc<Vec<f32>>,
    /// The convolution and its transpose, each made when it is first used.
    direct: [OnceLock<Direct>; 2],
    winograd: [OnceLock<Winograd>; 2],
}

impl Linear {
    pub fn new(pattern: Pattern, weights: impl Into<Arc<Vec<f32>>>) -> Self {
        Self { pattern, weights: weights.into(), direct: Default::default(), winograd: Default::default() }
    }

    /// The map with these `(output, input, weight)`.
    pub fn sparse(links: impl IntoIterator<Item = (usize, usize, f32)>) -> Self {
        let links = links.into_iter().map(|(to, from, weight)| ([to as u32, from as u32], weight));
        let (links, weights): (_, Vec<_>) = links.unzip();
        Self::new(Pattern::Sparse(links), weights)
    }

    /// The same pattern with each weight changed.
    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self::new(self.pattern.clone(), Vec::from_iter(self.weights.iter().copied().map(change)))
    }

    /// The multiplications for one sample, given the number of outputs.
    pub fn cost(&self, outputs: usize) -> usize {
        match &self.pattern {
            Pattern::Dense { inputs } => outputs * inputs,
            Pattern::Convolution { window, .. } => self.weights.len() * window.positions(),
            Pattern::Diagonal | Pattern::Sparse(_) => self.weights.len(),
        }
    }

    /// y += W x, for one sample.
    pub fn apply(&self, x: &[f32], y: &mut [f32]) {
        self.multiply(false, x, y, 1, &mut Arena::default());
    }

    /// x += Wᵀ y, for one sample.
    pub fn apply_transpose(&self, y: &[f32], x: &mut [f32]) {
        self.multiply(true, y, x, 1, &mut Arena::default());
    }

    /// y += W x, or `backwards` y += Wᵀ x. One lane gets plain sums, by which relevance propagation can divide.
    pub(super) fn multiply(&self, backwards: bool, x: &[f32], y: &mut [f32], lanes: usize, arena: &mut Arena) {
        let weights = &self.weights[..];
        match self.pattern {
            Pattern::Dense { inputs } if backwards => with_lanes!(lanes, dense_transpose(weights, inputs, x, y)),
            Pattern::Dense { inputs } => with_lanes!(lanes, dense(weights, inputs, x, y)),
            Pattern::Convolution { ref window, groups, transposed } => {
                let transposed = transposed != backwards;
                if lanes > 1 && groups == 1 && Winograd::suits(window, weights.len()) {
                    let make = || Winograd::new(window, weights, transposed);
                    self.winograd[usize::from(transposed)].get_or_init(make).apply(x, y, lanes, arena);
                } else {
                    let make = || Direct::new(window, groups, weights, transposed);
                    self.direct[usize::from(transposed)].get_or_init(make).apply(x, y, lanes, arena);
                }
            }
            Pattern::Diagonal => with_lanes!(lanes, diagonal(weights, x, y)),
            Pattern::Sparse(ref links) => with_lanes!(lanes, sparse(links, weights, backwards, x, y)),
        }
    }
}

/// y += weight · x, over the shorter of the two.
#[inline]
pub(crate) fn add_scaled(y: &mut [f32], weight: f32, x: &[f32]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += weight * x);
}

/// The rows of a block of a dense matrix. A short block repeats its last.
#[inline(always)]
fn rows_of(block: &[f32], inputs: usize) -> [&[f32]; ROWS] {
    let mut rows = [block; ROWS];
    for (at, row) in rows.iter_mut().enumerate() {
        *row = &block[(at * inputs).min(block.len() - inputs)..][..inputs];
    }
    rows
}

#[inline(always)]
fn dense<const L: usize>(weights: &[f32], inputs: usize, x: &[f32], y: &mut [f32]) {
    for (x, y) in entries::<L>(x).chunks_exact(inputs).zip(entries_mut::<L>(y).chunks_mut(weights.len() / inputs)) {
        for (block, y) in weights.chunks(ROWS * inputs).zip(y.chunks_mut(ROWS)) {
            let (rows, mut sums) = (rows_of(block, inputs), [[0.0; L]; ROWS]);
            for (column, &x) in x.iter().enumerate() {
                for at in 0..ROWS {
                    sums[at] = plus_scaled(sums[at], rows[at][column], x);
                }
            }
            for (y, sum) in y.iter_mut().zip(sums) {
                *y = plus_scaled(*y, 1.0, sum);
            }
        }
    }
}

#[inline(always)]
fn dense_transpose<const L: usize>(weights: &[f32], inputs: usize, y: &[f32], x: &mut [f32]) {
    for (x, y) in entries_mut::<L>(x).chunks_exact_mut(inputs).zip(entries::<L>(y).chunks(weights.len() / inputs)) {
        for (block, y) in weights.chunks(ROWS * inputs).zip(y.chunks(ROWS)) {
            let (rows, mut factors) = (rows_of(block, inputs), [[0.0; L]; ROWS]);
            factors[..y.len()].copy_from_slice(y);
            for (column, x) in x.iter_mut().enumerate() {
                let mut sum = *x;
                for at in 0..ROWS {
                    sum = plus_scaled(sum, rows[at][column], factors[at]);
                }
                *x = sum;
                keep_entries_apart::<L>();
            }
        }
    }
}

#[inline(always)]
fn diagonal<const L: usize>(weights: &[f32], x: &[f32], y: &mut [f32]) {
    for ((y, &x), &weight) in entries_mut::<L>(y).iter_mut().zip(entries(x)).zip(weights) {
        *y = plus_scaled(*y, weight, x);
        keep_entries_apart::<L>();
    }
}

#[inline(always)]
fn sparse<const L: usize>(links: &[[u32; 2]], weights: &[f32], backwards: bool, x: &[f32], y: &mut [f32]) {
    let (x, y) = (entries::<L>(x), entries_mut::<L>(y));
    for (link, &weight) in links.iter().zip(weights) {
        let (to, from) = (link[usize::from(backwards)] as usize, link[usize::from(!backwards)] as usize);
        y[to] = plus_scaled(y[to], weight, x[from]);
    }
}
