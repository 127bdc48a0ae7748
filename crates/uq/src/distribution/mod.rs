//! Distributions on a parameter's range.
//!
//! Inside this crate a distribution lives on t in [-1, 1], where x = low + (t + 1) (high − low) / 2 exactly.

mod moments;
mod quadrature;
mod table;

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use certnet_bound::{Bound, Interval};
pub use certnet_gpc::Law;
use certnet_gpc::Range;
use serde::{Serialize, Serializer};
use statrs::function::beta::beta_reg;
use statrs::function::erf::erfc_inv;

pub(crate) use self::table::Quantiles;
use crate::Error;

/// The least share of a normal or lognormal distribution that must lie in the range.
const LEAST_MASS: f64 = 1e-9;
/// The shapes for which the incomplete beta function is accurate.
const BETA_SHAPES: std::ops::RangeInclusive<f64> = 0.01..=5000.0;

/// A [`Law`] on a range that it fits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distribution {
    range: Range,
    law: Law,
}

impl Serialize for Distribution {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Described {
            range: [f64; 2],
            #[serde(flatten)]
            law: Law,
            removed_mass: f64,
        }
        let range = [self.range.low(), self.range.high()];
        Described { range, law: self.law, removed_mass: self.removed_mass() }.serialize(serializer)
    }
}

impl Distribution {
    /// The uniform distribution on `range`.
    pub fn uniform(range: Range) -> Self {
        Self { range, law: Law::Uniform }
    }

    /// `law` on `range`, unless it does not fit there.
    pub fn new(range: Range, law: Law) -> Result<Self, Error> {
        let distribution = Self { range, law };
        let is_spread = |centre: f64, width: f64| centre.is_finite() && width.is_normal() && width > 0.0;
        let cause = match law {
            Law::LogUniform if range.low() <= 0.0 => "a log-uniform distribution needs a positive range",
            Law::Triangular { mode } if !range.contains(mode) => "the mode must be in the range",
            Law::Beta { alpha, beta } if !(BETA_SHAPES.contains(&alpha) && BETA_SHAPES.contains(&beta)) => {
                "alpha and beta must be between 0.01 and 5000"
            }
            Law::LogNormal { .. } if range.low() < 0.0 => "a lognormal distribution needs a range that is not negative",
            Law::Normal { mean: centre, std: width } | Law::LogNormal { mu: centre, sigma: width }
                if !is_spread(centre, width) =>
            {
                "the deviation must be positive, and all numbers finite"
            }
            _ if distribution.removed_mass() > 1.0 - LEAST_MASS => "less than 1e-9 of the distribution is in the range",
            _ => return Ok(distribution),
        };
        Err(Error::Misfit { low: range.low(), high: range.high(), cause })
    }

    /// The range.
    pub fn range(&self) -> Range {
        self.range
    }

    /// The family and its numbers.
    pub fn law(&self) -> Law {
        self.law
    }

    /// The share of a normal or lognormal distribution that lay outside the range. It is zero for the others.
    pub fn removed_mass(&self) -> f64 {
        let ends = self.score(self.range.low()).zip(self.score(self.range.high()));
        ends.map_or(0.0, |(low, high)| normal_below(low) + normal_below(-high))
    }

    /// The value that the parameter stays under with this `probability`.
    pub fn quantile(&self, probability: f64) -> f64 {
        let upper = probability > 0.5;
        self.tail_quantile(upper, if upper { 1.0 - probability } else { probability })
    }

    /// The value with `mass`, at most a half, above it if `upper`, or else below it. Each formula starts from the near
    /// end of the range, which keeps small tails exact.
    fn tail_quantile(&self, upper: bool, mass: f64) -> f64 {
        let (low, high) = (self.range.low(), self.range.high());
        let (near, far, inward) = if upper { (high, low, -1.0) } else { (low, high, 1.0) };
        let along = |share: f64| near + share * (far - near);
        let score = || {
            let [a, b] = [near, far].map(|end| inward * self.score(end).expect("these laws have scores"));
            // Of Φ(z) and Φ(−z), the smaller has more digits.
            let side = if a > 0.0 { -1.0 } else { 1.0 };
            let (start, end) = (normal_below(side * a), normal_below(side * b));
            inward * side * normal_quantile(start + mass * (end - start))
        };
        let x = match self.law {
            Law::Uniform => along(mass),
            Law::LogUniform => near * (mass * (far.ln() - near.ln())).exp(),
            Law::Triangular { mode } => match (mode - near) / (far - near) {
                peak if mass < peak => along((mass * peak).sqrt()),
                peak => along(1.0 - ((1.0 - mass) * (1.0 - peak)).sqrt()),
            },
            Law::Beta { alpha, beta } if upper => along(beta_quantile(beta, alpha, mass)),
            Law::Beta { alpha, beta } => along(beta_quantile(alpha, beta, mass)),
            Law::Normal { mean, std } => mean + std * score(),
            Law::LogNormal { mu, sigma } => (mu + sigma * score()).exp(),
        };
        x.clamp(low, high)
    }

    /// The standard normal variable at `x`, for the laws that have one.
    fn score(&self, x: f64) -> Option<f64> {
        match self.law {
            Law::Normal { mean, std } => Some((x - mean) / std),
            Law::LogNormal { mu, sigma } => Some((x.ln() - mu) / sigma),
            _ => None,
        }
    }

    /// Bounds |y − t|. The polynomials' variable y differs from t because its centre and radius are rounded.
    pub(crate) fn offset(&self) -> Bound {
        let [centre, radius] = [self.range.centre(), self.range.radius()].map(Interval::point);
        let gap = |x: f64, t: f64| ((Interval::point(x) - centre) / radius - Interval::point(t)).magnitude();
        gap(self.range.low(), -1.0).max(gap(self.range.high(), 1.0))
    }
}

/// Φ(z).
pub(crate) fn normal_below(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// The z with Φ(z) = `probability`.
pub(crate) fn normal_quantile(probability: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * probability)
}

/// The quantile of a beta distribution on [0, 1], by bisection.
fn beta_quantile(alpha: f64, beta: f64, probability: f64) -> f64 {
    let halves = (1..=52).map(|bit| 0.5f64.powi(bit));
    halves.fold(0.0, |x, step| if beta_reg(alpha, beta, x + step) <= probability { x + step } else { x })
}
