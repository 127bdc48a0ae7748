//! Intervals that round outward.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::Bound;

/// The real numbers from `low` to `high`. Each operation encloses every exact result.
///
/// Invariant: `low ≤ high`, and neither is NaN. An undefined result is [`Interval::ENTIRE`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    low: f64,
    high: f64,
}

impl Interval {
    /// Every real number.
    pub const ENTIRE: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// The interval between two numbers, in either order.
    pub fn new(a: f64, b: f64) -> Self {
        if a.is_nan() || b.is_nan() { Self::ENTIRE } else { Self { low: a.min(b), high: a.max(b) } }
    }

    /// The number `x` alone.
    pub fn point(x: f64) -> Self {
        Self::new(x, x)
    }

    /// The numbers within `radius` of `centre`.
    pub fn around(centre: f64, radius: Bound) -> Self {
        Self::outward(centre - radius.get(), centre + radius.get())
    }

    fn outward(low: f64, high: f64) -> Self {
        Self::new(low.next_down(), high.next_up())
    }

    /// The hull of the results at the four corners, for an operation that is monotone in each argument.
    fn corners(self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        let values = [(self.low, other.low), (self.low, other.high), (self.high, other.low), (self.high, other.high)]
            .map(|(a, b)| operation(a, b));
        if values.iter().any(|x| x.is_nan()) {
            return Self::ENTIRE;
        }
        Self::outward(values.into_iter().fold(values[0], f64::min), values.into_iter().fold(values[0], f64::max))
    }

    /// The lower end.
    pub fn low(self) -> f64 {
        self.low
    }

    /// The upper end.
    pub fn high(self) -> f64 {
        self.high
    }

    /// A number near the middle.
    pub fn midpoint(self) -> f64 {
        0.5 * self.low + 0.5 * self.high
    }

    /// Bounds the distance of every member from [`Interval::midpoint`].
    pub fn radius(self) -> Bound {
        (self - Self::point(self.midpoint())).magnitude()
    }

    /// Bounds |x| for every member.
    pub fn magnitude(self) -> Bound {
        Bound::of(self.low).max(Bound::of(self.high))
    }

    /// Whether `x` is a member.
    pub fn contains(self, x: f64) -> bool {
        self.low <= x && x <= self.high
    }

    /// The smallest interval that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The absolute values of the members.
    pub fn abs(self) -> Self {
        if self.contains(0.0) {
            Self::new(0.0, self.magnitude().get())
        } else {
            Self::new(self.low.abs(), self.high.abs())
        }
    }

    /// The square roots of the members that are not negative.
    pub fn sqrt(self) -> Self {
        Self::new(self.low.max(0.0).sqrt().next_down().max(0.0), self.high.sqrt().next_up())
    }
}

impl Neg for Interval {
    type Output = Self;
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Add for Interval {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::outward(self.low + other.low, self.high + other.high)
    }
}

impl Sub for Interval {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self::outward(self.low - other.high, self.high - other.low)
    }
}

impl Mul for Interval {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        self.corners(other, f64::mul)
    }
}

impl Div for Interval {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        if other.contains(0.0) { Self::ENTIRE } else { self.corners(other, f64::div) }
    }
}
