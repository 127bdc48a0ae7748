//! The map between a parameter's physical range and [-1, 1].

use certnet_bound::UNIT_ROUNDOFF;

/// A parameter's range. Its variable is y = (x − centre) / radius, exactly, for the two doubles held here.
///
/// Invariant: low < high, and [low, high] lies in centre ± radius, so |y| ≤ 1 throughout the range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    low: f64,
    high: f64,
    centre: f64,
    radius: f64,
}

impl Range {
    /// [-1, 1] itself.
    pub const UNIT: Self = Self { low: -1.0, high: 1.0, centre: 0.0, radius: 1.0 };

    /// [`Range::to_unit`] is within this of the exact y: it rounds three times.
    pub const MAP_ERROR: f64 = 4.0 * UNIT_ROUNDOFF;

    /// The range from `low` to `high`, unless it is reversed, empty or too extreme for doubles.
    pub fn new(low: f64, high: f64) -> Option<Self> {
        let centre = 0.5 * low + 0.5 * high;
        let radius = difference_up(high, centre).max(difference_up(centre, low));
        (low < high && radius.is_normal() && radius.recip().is_normal()).then_some(Self { low, high, centre, radius })
    }

    /// The lower end.
    #[inline]
    pub fn low(self) -> f64 {
        self.low
    }

    /// The upper end.
    #[inline]
    pub fn high(self) -> f64 {
        self.high
    }

    /// The value at y = 0.
    #[inline]
    pub fn centre(self) -> f64 {
        self.centre
    }

    /// dx / dy.
    pub fn radius(self) -> f64 {
        self.radius
    }

    /// Whether `x` is in the range. NaN is not.
    pub fn contains(self, x: f64) -> bool {
        self.low <= x && x <= self.high
    }

    /// The y of a value in the range. It never leaves [-1, 1], since r · fl(1 / r) rounds to at most one.
    #[inline]
    pub fn to_unit(self, x: f64) -> f64 {
        (x - self.centre) * self.radius.recip()
    }

    /// The value at `y`, kept inside the range.
    pub fn from_unit(self, y: f64) -> f64 {
        (self.centre + self.radius * y).clamp(self.low, self.high)
    }
}

/// The smallest double that is at least a − b, by Knuth's error-free sum.
fn difference_up(a: f64, b: f64) -> f64 {
    let difference = a - b;
    let b_part = a - difference;
    let error = (a - (difference + b_part)) + (b_part - b);
    if error > 0.0 { difference.next_up() } else { difference }
}
