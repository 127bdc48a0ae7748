//! What stands in for the entries that are dropped.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::Error;

/// Independent noise, alike for every entry.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names are those of the distributions")]
pub enum Noise {
    Uniform { low: f32, high: f32 },
    Gaussian { mean: f32, deviation: f32 },
}

impl Noise {
    /// Zeros.
    pub(crate) const NONE: Self = Self::Uniform { low: 0.0, high: 0.0 };

    /// Uniform between the least and the greatest of `values`.
    pub fn uniform_like(values: &[f32]) -> Self {
        let (low, high) = range(values);
        Self::Uniform { low, high }
    }

    /// Gaussian with the mean and the standard deviation of `values`.
    pub fn gaussian_like(values: &[f32]) -> Self {
        let (mean, variance) = moments(values);
        Self::Gaussian { mean: mean as f32, deviation: variance.sqrt() as f32 }
    }

    /// Noise of the same kind, fitted to other values.
    pub(crate) fn refitted(self, values: &[f32]) -> Self {
        match self {
            Self::NONE => self,
            Self::Uniform { .. } => Self::uniform_like(values),
            Self::Gaussian { .. } => Self::gaussian_like(values),
        }
    }

    /// The mean and the variance.
    pub(crate) fn moments(self) -> (f32, f32) {
        match self {
            Self::Uniform { low, high } => (low.midpoint(high), (high - low).powi(2) / 12.0),
            Self::Gaussian { mean, deviation } => (mean, deviation * deviation),
        }
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        let spread = match self {
            Self::Uniform { low, high } => high - low,
            Self::Gaussian { deviation, .. } => deviation,
        };
        if spread > 0.0 && spread.is_finite() { Ok(()) } else { Err(Error::FlatNoise) }
    }

    pub(crate) fn draw(self, random: &mut ChaCha8Rng) -> f32 {
        match self {
            Self::Uniform { low, high } => low + (high - low) * random.random::<f32>(),
            Self::Gaussian { mean, deviation } => mean + deviation * random.sample::<f32, _>(StandardNormal),
        }
    }
}

/// What random numbers are for. No two purposes share any, so a mask is never measured on the noise that made it.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Scale,
    Search,
    Measure,
    Baseline,
    Ties,
    Ordering,
    Switches,
}

/// The generator of one draw, which is the same on any thread.
pub(crate) fn generator(seed: u64, purpose: Purpose, draw: usize) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream((purpose as u64) << 56 | draw as u64);
    random
}

pub(crate) fn range(values: &[f32]) -> (f32, f32) {
    values.iter().fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)))
}

/// The mean, and the mean square of the distance from it.
pub(crate) fn moments<T: Copy + Into<f64>>(values: &[T]) -> (f64, f64) {
    let average = |term: &dyn Fn(f64) -> f64| values.iter().map(|&x| term(x.into())).sum::<f64>() / values.len() as f64;
    let mean = average(&|x| x);
    (mean, average(&|x| (x - mean).powi(2)))
}
