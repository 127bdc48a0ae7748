//! Confidence limits. `risk` is one minus the confidence level, for both sides together.

use certnet_bound::{Bound, Interval};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::distribution::normal_quantile;

/// A power of two near `size`. In this unit, fourth powers of values of that size neither overflow nor vanish.
pub(crate) fn unit_for(size: f64) -> f64 {
    f64::from_bits(size.clamp(f64::MIN_POSITIVE, f64::MAX).to_bits() >> 52 << 52)
}

/// The sums that give the mean of some values, and its limits.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Average {
    count: usize,
    sum: f64,
    squares: f64,
}

impl Average {
    #[inline]
    pub fn add(&mut self, x: f64) {
        *self = Self { count: self.count + 1, sum: self.sum + x, squares: self.squares + x * x };
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    /// Encloses the mean square of the values' distances from their mean. A sum that is not finite says nothing.
    pub fn variance(&self) -> Interval {
        if !self.squares.is_finite() {
            return Interval::ENTIRE;
        }
        let square = self.squares / self.count as f64;
        let rounding = Bound::gamma(4 * self.count + 8) * Bound::of(square) + Bound::of(f64::MIN_POSITIVE);
        Interval::around(square - self.mean().powi(2), rounding)
    }

    /// Take independent draws in a range of this `width`, each within `blur` of its value here. Except with a chance
    /// of `risk`, their mean is within the result of its expectation. The result covers the rounding of `mean` too.
    ///
    /// This is the empirical Bernstein bound (Maurer and Pontil, 2009, Theorem 4), on both sides.
    pub fn bernstein(&self, risk: f64, width: Bound, blur: Bound) -> Bound {
        let rate = Bound::after_rounding((4.0 / risk).ln(), 8).over(self.count as f64 - 1.0);
        let spread = self.variance().magnitude().sqrt();
        let rounding = Bound::gamma(2 * self.count) * (Bound::of(self.mean()) + spread);
        (spread + blur) * (Bound::of(2.0) * rate).sqrt() + (Bound::of(7.0) * width * rate).over(3.0) + rounding
    }

    /// Student's limits. They are only an estimate: a rare large value that was not drawn can put the mean far outside.
    pub fn student(&self, risk: f64) -> Interval {
        let freedom = self.count as f64 - 1.0;
        let factor = if freedom > 2000.0 {
            let z = -normal_quantile(0.5 * risk);
            z + (z * z + 1.0) * z / (4.0 * freedom)
        } else {
            StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |student| -student.inverse_cdf(0.5 * risk))
        };
        let margin = factor * (self.variance().magnitude().get() / freedom).sqrt();
        Interval::point(self.mean()) + Interval::new(-margin, margin)
    }
}

impl FromIterator<f64> for Average {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut average = Self::default();
        values.into_iter().for_each(|x| average.add(x));
        average
    }
}

/// P(X ≤ k) for X binomial, if k is below the mean n p. Otherwise it is at least a half, and a half is returned.
fn lower_tail(k: usize, n: usize, p: f64) -> f64 {
    let (k, n) = (k as f64, n as f64);
    if k >= n * p {
        return 0.5;
    }
    let choices = libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0);
    let mut term = (choices + k * p.ln() + (n - k) * (-p).ln_1p()).exp();
    let (mut sum, mut i) = (term, k);
    while i > 0.0 && term > 1e-14 * sum {
        term *= i / (n - i + 1.0) * (1.0 - p) / p;
        sum += term;
        i -= 1.0;
    }
    // The logarithms of up to 1e10 trials lose less than this.
    sum * (1.0 + 1e-3)
}

/// Clopper and Pearson's limits for a probability, given from `fewest` to `most` events in `trials`.
pub(crate) fn proportion(fewest: usize, most: usize, trials: usize, risk: f64) -> Interval {
    let upper = |events: usize| {
        let (mut inside, mut outside) = (events as f64 / trials as f64, 1.0);
        for _ in 0..60 {
            let middle = 0.5 * (inside + outside);
            *(if middle < 1.0 && lower_tail(events, trials, middle) <= 0.5 * risk {
                &mut outside
            } else {
                &mut inside
            }) = middle;
        }
        outside
    };
    Interval::new(1.0 - upper(trials - fewest), upper(most))
}

/// How many of the smallest of `count` values are all below the quantile at `level`, except with a chance of risk / 2.
pub(crate) fn surely_below(count: usize, level: f64, risk: f64) -> usize {
    let (mut safe, mut risky) = (0, count + 1);
    while risky - safe > 1 {
        let rank = (safe + risky) / 2;
        *(if lower_tail(rank - 1, count, level) <= 0.5 * risk { &mut safe } else { &mut risky }) = rank;
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The references are from scipy.stats: `beta.ppf`, `binom.ppf` and `t.ppf`.
    #[test]
    fn limits_match_scipy() {
        for (events, trials, low, high) in [
            (0, 100, 0.000000000e+00, 5.160402962e-02),
            (7, 20, 1.138797633e-01, 6.565685842e-01),
            (100, 100000000, 7.612050455e-07, 1.287605616e-06),
            (30000000, 100000000, 2.998819652e-01, 3.001180538e-01),
        ] {
            let limits = proportion(events, events, trials, 0.01);
            assert!(limits.low() <= low && limits.low() >= low * 0.999, "{limits:?}");
            assert!(limits.high() >= high && limits.high() <= high * 1.001, "{limits:?}");
        }
        assert_eq!([surely_below(1000, 0.95, 0.01), surely_below(50, 0.05, 0.01)], [931, 0]);
        let limits = [1.0, 2.0, 3.0].into_iter().collect::<Average>().student(0.01);
        assert!((limits.high() - 7.73011089).abs() < 1e-6);
    }

    #[test]
    fn a_sum_that_overflows_says_nothing() {
        let average: Average = [1e200, 3e200].into_iter().collect();
        assert_eq!(average.student(0.01).high(), f64::INFINITY);
        assert_eq!(average.bernstein(0.01, Bound::of(1.0), Bound::ZERO).get(), f64::INFINITY);
    }
}
