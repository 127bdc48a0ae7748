//! The explanations, and the test that compares them.

mod baseline;
mod filtering;
mod games;
mod ordering;
mod propagation;
mod rate_distortion;
mod representation;
mod wavelet;

pub use self::baseline::Baseline;
pub use self::ordering::Curve;
pub use self::rate_distortion::{Explanation, Masked, Options};
use crate::noise::moments;

/// The mean of a quantity that is never negative, as seen on samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The samples' mean.
    pub value: f64,
    /// The lower end of a 95% confidence interval, by the normal approximation.
    pub low: f64,
    /// Its upper end. That is too low if the mean is owed to events so rare that the samples have few.
    pub high: f64,
    /// The number of samples.
    pub samples: usize,
}

impl Estimate {
    /// From two samples or more.
    fn of(samples: &[f64]) -> Self {
        let (value, spread) = moments(samples);
        let radius = 1.96 * (spread / (samples.len() - 1) as f64).sqrt();
        Self { value, low: (value - radius).max(0.0), high: value + radius, samples: samples.len() }
    }
}
