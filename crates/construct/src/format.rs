//! Floating-point formats.

use certnet_bound::{Bound, UNIT_ROUNDOFF};

/// The IEEE 754 format that holds a network's weights and does its arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `f64`.
    Double,
    /// `f32`.
    Single,
}

impl Format {
    /// The nearest number of this format.
    pub fn round(self, x: f64) -> f64 {
        self.choose(x, f64::from(x as f32))
    }

    /// γ_n for this format's unit roundoff, which is 2²⁹ times as large for singles as for doubles.
    pub fn gamma(self, n: usize) -> Bound {
        Bound::gamma(self.choose(n, n.saturating_mul(1 << 29)))
    }

    pub(super) fn unit_roundoff(self) -> f64 {
        self.choose(UNIT_ROUNDOFF, f64::from(f32::EPSILON) / 2.0)
    }

    /// Bounds what one operation loses to underflow.
    pub(super) fn underflow(self) -> f64 {
        self.choose(f64::MIN_POSITIVE, f64::from(f32::MIN_POSITIVE))
    }

    /// The largest Σ |c_ν| that leaves every unit far from overflow.
    pub(super) fn largest_magnitude(self) -> f64 {
        self.choose(1e290, 1e32)
    }

    /// The share by which a range is widened for the rounding of the sum that it holds.
    pub(super) fn slack(self) -> f64 {
        self.choose(1.0 / 256.0, 1.0 / 16.0)
    }

    /// The folds after which a product's error is about that of one rounding.
    pub(super) fn most_folds(self) -> u32 {
        self.choose(24, 9)
    }

    /// A number of 8 significant bits that is at least `x` and far from underflow. Its products with the short
    /// constants of a product's units are exact.
    pub(super) fn short_above(self, x: Bound) -> f64 {
        const DROPPED: u64 = (1 << 45) - 1;
        f64::from_bits((x.get().max(self.choose(1e-280, 1e-26)).to_bits() + DROPPED) & !DROPPED)
    }

    fn choose<T>(self, double: T, single: T) -> T {
        match self {
            Self::Double => double,
            Self::Single => single,
        }
    }
}
