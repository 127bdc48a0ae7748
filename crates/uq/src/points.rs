//! Numbered points, drawn or given, and sweeps of the surrogate over them in constant memory.

use std::ops::Range;

use certnet_bound::Bound;
use certnet_gpc::{Factor, Polynomial};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::distribution::Quantiles;
use crate::model::{distinct, tell};
use crate::{Distribution, Error, Law, Model, Watcher};

/// The rows of one task, which stay in cache between drawing and evaluating.
const BLOCK: usize = 512;
/// The rows whose values are held at once.
const WAVE: usize = 128 * BLOCK;
/// SplitMix64's increment.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's output at a state. The state is a counter, so any draw can be made alone, and many in SIMD lanes.
#[inline(always)]
fn mix(state: u64) -> u64 {
    let z = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Draws independent parameters by inverting their distributions.
#[derive(Debug)]
pub(crate) struct Sampler {
    tables: Vec<Quantiles>,
    table_of: Vec<usize>,
    /// The parameters that are not uniform.
    curved: Vec<usize>,
    /// The first pass draws uniformly between these: the range, or [0, 1] for a parameter that is then inverted.
    lows: Vec<f64>,
    highs: Vec<f64>,
}

impl Sampler {
    pub fn new(distributions: &[Distribution]) -> Self {
        let (laws, table_of) = distinct(distributions);
        let is_uniform = |distribution: &Distribution| distribution.law() == Law::Uniform;
        let ends = |d: &Distribution| if is_uniform(d) { (d.range().low(), d.range().high()) } else { (0.0, 1.0) };
        let (lows, highs) = distributions.iter().map(ends).unzip();
        let curved = (0..distributions.len()).filter(|&j| !is_uniform(&distributions[j])).collect();
        Self { tables: laws.into_iter().map(Quantiles::new).collect(), table_of, curved, lows, highs }
    }

    pub fn quantiles(&self, parameter: usize) -> &Quantiles {
        &self.tables[self.table_of[parameter]]
    }
}

struct Draw<'a> {
    sampler: &'a Sampler,
    state: u64,
    points: &'a mut [f64],
}

impl WithSimd for Draw<'_> {
    type Output = ();

    /// Plain loops, which the compiler vectorises for the chosen instructions.
    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { sampler, mut state, points } = self;
        let width = sampler.lows.len();
        for x in points.iter_mut() {
            // An odd multiple of 2⁻⁵³ in (0, 1).
            *x = f64::from_bits(1f64.to_bits() | mix(state) >> 12) - (1.0 - f64::EPSILON / 2.0);
            state = state.wrapping_add(GOLDEN);
        }
        for point in points.chunks_exact_mut(width) {
            for ((x, &low), &high) in point.iter_mut().zip(&sampler.lows).zip(&sampler.highs) {
                let value = low + (high - low) * *x;
                *x = if value < high { value } else { high };
            }
        }
        for rows in points.chunks_mut(32 * width) {
            for &parameter in &sampler.curved {
                let quantiles = sampler.quantiles(parameter);
                for point in rows.chunks_exact_mut(width) {
                    point[parameter] = quantiles.at(point[parameter]);
                }
            }
        }
    }
}

/// A sequence of points, any of which can be had again by its row.
#[derive(Clone, Copy)]
pub(crate) enum Points<'a> {
    Drawn { sampler: &'a Sampler, origin: u64 },
    Given { rows: &'a [f64], width: usize, stride: usize },
}

impl<'a> Points<'a> {
    /// The user's `rows`, visited in strides of about the golden section. So the first of them are a fair sample even
    /// if the table is sorted.
    pub fn given(rows: &'a [f64], width: usize) -> Self {
        fn divisor(a: usize, b: usize) -> usize {
            if b == 0 { a } else { divisor(b, a % b) }
        }
        let count = rows.len() / width;
        let stride = ((0.618_034 * count as f64) as usize..).find(|&stride| divisor(stride, count) == 1);
        Self::Given { rows, width, stride: stride.expect("count + 1 has no divisor in common with count") }
    }

    fn width(&self) -> usize {
        match self {
            Self::Drawn { sampler, .. } => sampler.lows.len(),
            Self::Given { width, .. } => *width,
        }
    }

    /// Fills `points` with the rows from `first` on.
    pub fn fill(&self, first: usize, points: &mut [f64]) {
        match *self {
            Self::Drawn { sampler, origin } => {
                let state = origin.wrapping_add(((first * self.width()) as u64).wrapping_mul(GOLDEN));
                Arch::new().dispatch(Draw { sampler, state, points });
            }
            Self::Given { rows, width, stride } => {
                for (point, row) in points.chunks_exact_mut(width).zip(first..) {
                    point.copy_from_slice(&rows[row * stride % (rows.len() / width) * width..][..width]);
                }
            }
        }
    }

    /// The points of some rows.
    pub fn select(&self, rows: impl ExactSizeIterator<Item = usize>) -> Vec<f64> {
        let mut points = vec![0.0; rows.len() * self.width()];
        points.chunks_exact_mut(self.width()).zip(rows).for_each(|(point, row)| self.fill(row, point));
        points
    }
}

impl Model {
    /// Endless draws. Each `stream` of a `seed` is its own sequence.
    pub(crate) fn draws(&self, seed: u64, stream: u64) -> Points<'_> {
        Points::Drawn { sampler: self.sampler(), origin: mix(mix(seed.wrapping_add(GOLDEN)).wrapping_add(stream)) }
    }

    /// Bounds how far an output moves between a draw and the exact point that it stands for: Σ |c| Σ_j slope · δ_j.
    pub(crate) fn drift(&self, output: usize) -> Bound {
        let sampler = self.sampler();
        let of_piece = |piece: &Polynomial| {
            let movement =
                |f: &Factor| Bound::of(piece.basis().slope(f.degree)) * sampler.quantiles(f.variable as usize).error;
            let terms = piece.terms().iter();
            terms.map(|(index, c)| Bound::of(*c) * index.factors().iter().map(movement).sum::<Bound>()).sum::<Bound>()
        };
        self.responses[output].pieces().iter().map(of_piece).fold(Bound::ZERO, Bound::max)
    }

    /// Calls `visit(values)` in order, until it has seen what `evaluate` gives at all `rows`.
    pub(crate) fn sweep(
        &self,
        points: Points,
        rows: Range<usize>,
        evaluate: impl Fn(&[f64], &mut [f64]) -> Result<(), certnet_eval::Error> + Sync,
        watcher: Watcher,
        mut visit: impl FnMut(&[f64]),
    ) -> Result<(), Error> {
        let (width, outputs) = (self.parameters(), self.outputs());
        let mut values = Vec::new();
        for first in rows.clone().step_by(WAVE) {
            tell(watcher, "sampling", first, rows.end)?;
            values.resize(WAVE.min(rows.end - first) * outputs, 0.0);
            let blocks = values.par_chunks_mut(BLOCK * outputs).enumerate();
            blocks.try_for_each_init(Vec::new, |block, (at, values)| {
                block.resize(values.len() / outputs * width, 0.0);
                points.fill(first + at * BLOCK, block);
                evaluate(block, values)
            })?;
            visit(&values);
        }
        Ok(())
    }
}
