//! Upper bounds, with arithmetic that rounds upward.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

/// u = 2⁻⁵³: one operation changes a result in the normal range by at most this share.
pub const UNIT_ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// A non-negative number that some quantity is proved not to exceed, rounding included.
///
/// Invariant: never NaN. What cannot be bounded is [`Bound::INFINITE`].
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Bound(f64);

impl Bound {
    /// The bound of a quantity that is exactly zero.
    pub const ZERO: Self = Self(0.0);
    /// The bound that says nothing.
    pub const INFINITE: Self = Self(f64::INFINITY);

    /// The bound |x| of the number `x` itself. It is infinite for NaN.
    pub fn of(x: f64) -> Self {
        if x.is_nan() { Self::INFINITE } else { Self(x.abs()) }
    }

    /// γ_n = n u / (1 − n u), which bounds the relative effect of `n` roundings (Higham, Lemma 3.1).
    pub fn gamma(n: usize) -> Self {
        let nu = n as f64 * UNIT_ROUNDOFF;
        if nu >= 0.5 { Self::INFINITE } else { Self(nu).over((1.0 - nu).next_down()) }
    }

    /// Bounds the exact value of a formula that gave `computed`, where the formula only adds, multiplies, divides
    /// and takes roots of non-negative numbers, with at most `roundings` roundings behind any one term.
    pub fn after_rounding(computed: f64, roundings: usize) -> Self {
        Self::of(computed) * (Self(1.0) + Self::gamma(roundings))
    }

    /// Σ |x_i|.
    pub fn sum_abs(values: impl IntoIterator<Item = f64>) -> Self {
        let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), x| (sum + x.abs(), count + 1));
        Self::after_rounding(sum, count)
    }

    /// √(Σ x_i²).
    pub fn norm(values: impl IntoIterator<Item = f64>) -> Self {
        let (sum, count, nonzero) = values
            .into_iter()
            .fold((0.0, 0, false), |(sum, count, nonzero), x| (sum + x * x, count + 1, nonzero | (x != 0.0)));
        // A square that underflows loses less than the smallest normal number.
        let underflow = if nonzero { count as f64 * f64::MIN_POSITIVE } else { 0.0 };
        (Self::after_rounding(sum, count + 1) + Self(underflow)).sqrt()
    }

    /// The bound as a number.
    pub fn get(self) -> f64 {
        self.0
    }

    /// Bounds the square root.
    pub fn sqrt(self) -> Self {
        if self.0 == 0.0 { self } else { Self(self.0.sqrt().next_up()) }
    }

    /// Bounds the quotient by any number that is at least `lower`. It is infinite unless `lower` is positive.
    pub fn over(self, lower: f64) -> Self {
        match (self.0 == 0.0, lower > 0.0) {
            (_, false) => Self::INFINITE,
            (true, true) => self,
            (false, true) => Self::of((self.0 / lower).next_up()),
        }
    }

    /// Bounds the larger of two quantities.
    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    /// The sharper of two bounds on one quantity.
    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
}

impl Add for Bound {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let sum = self.0 + other.0;
        Self(if self.0 == 0.0 || other.0 == 0.0 { sum } else { sum.next_up() })
    }
}

impl AddAssign for Bound {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul for Bound {
    type Output = Self;
    /// Zero times [`Bound::INFINITE`] is zero: the unbounded quantity is still a real number.
    fn mul(self, other: Self) -> Self {
        if self.0 == 0.0 || other.0 == 0.0 { Self::ZERO } else { Self((self.0 * other.0).next_up()) }
    }
}

impl Sum for Bound {
    fn sum<I: Iterator<Item = Self>>(bounds: I) -> Self {
        Self::sum_abs(bounds.map(Self::get))
    }
}
