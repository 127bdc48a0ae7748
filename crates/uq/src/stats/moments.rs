//! The mean and variance of a sampled output, with limits that hold at any count.

use certnet_bound::{Bound, Interval};

use crate::bracket::{clip, deviation};
use crate::confidence::{Average, unit_for};
use crate::{Accuracy, Bracket};

/// Sums of powers of (value − centre) / unit.
#[derive(Clone, Copy)]
pub(super) struct Moments {
    /// It must not depend on the samples, or the squares would not be independent.
    pub centre: f64,
    pub unit: f64,
    /// Encloses the true model's offsets, in that unit.
    support: Interval,
    offsets: Average,
    squares: Average,
}

impl Moments {
    /// Empty sums, for a true model whose values are in `range`.
    pub fn new(centre: f64, range: Interval) -> Self {
        let offsets = range - Interval::point(centre);
        let unit = unit_for(offsets.magnitude().get());
        let support = offsets / Interval::point(unit);
        Self { centre, unit, support, offsets: Average::default(), squares: Average::default() }
    }

    #[inline]
    pub fn add(&mut self, x: f64) {
        let offset = (x - self.centre) / self.unit;
        self.offsets.add(offset);
        self.squares.add(offset * offset);
    }

    pub fn count(&self) -> usize {
        self.offsets.count()
    }

    /// Bounds the distance of each offset from the true model's, if the values are within `error` of its values.
    fn blur(&self, error: f64) -> Bound {
        let blur = Bound::of(error).over(self.unit);
        blur + Bound::gamma(2) * (self.support.magnitude() + blur)
    }

    /// The mean, with limits that fail with a chance of at most `risk`.
    pub fn mean(&self, accuracy: Accuracy, risk: f64, confidence: f64) -> Bracket {
        let blur = self.blur(accuracy.size());
        let margin = self.offsets.bernstein(risk, self.support.radius() * Bound::of(2.0), blur);
        let offset = Interval::around(self.offsets.mean(), margin + blur);
        let offset = clip(offset, self.support.low(), self.support.high());
        let limits = Interval::point(self.centre) + offset * Interval::point(self.unit);
        accuracy.bracket(self.centre + self.offsets.mean() * self.unit, limits, Some(confidence))
    }

    /// The unbiased variance in units², and limits for that of a model within `error` of the values.
    ///
    /// Its samples have a mean m, and a variance v whose root is within the blur of ours. If m and the mean square
    /// are within a and b of their expectations, then its variance is within b + a (2 |m| + a) of v.
    pub fn variance(&self, error: f64, risk: f64) -> (f64, Interval) {
        let (blur, reach, two) = (self.blur(error), self.support.magnitude(), Bound::of(2.0));
        let a = self.offsets.bernstein(0.5 * risk, two * self.support.radius(), blur);
        let b = self.squares.bernstein(0.5 * risk, reach * reach, two * blur * (two * reach + blur));
        let sample = deviation(self.offsets.variance(), blur.get());
        let margin = b + a * (two * (Bound::of(self.offsets.mean()) + blur + a) + a);
        let count = self.count() as f64;
        let value = self.offsets.variance().midpoint().max(0.0) * count / (count - 1.0);
        let widest = self.support.radius() * self.support.radius();
        (value, clip(sample * sample + Interval::around(0.0, margin), 0.0, widest.get()))
    }

    /// The standard deviation, with limits that fail with a chance of at most `risk`.
    pub fn std(&self, accuracy: Accuracy, risk: f64, confidence: f64) -> Bracket {
        let (value, limits) = self.variance(accuracy.size(), risk);
        let limits = clip(limits.sqrt() * Interval::point(self.unit), 0.0, f64::INFINITY);
        accuracy.bracket(value.sqrt() * self.unit, limits, Some(confidence))
    }
}
