//! Numbers that say how wrong something is. Start at [`Bound`] and [`Ledger`].
//!
//! A [`Bound`] is proven and rounds upward; an [`Estimate`] was seen on samples. Nothing converts the second into
//! the first. Every proof here assumes IEEE 754 doubles that round to nearest.
//!
//! ```
//! use certnet_bound::{Bound, Ledger, Line};
//!
//! let mut ledger = Ledger::default();
//! ledger.charge(Line::Remainder, Bound::of(2e-3) * Bound::of(1e-3));
//! ledger.charge(Line::Dropped, Bound::sum_abs([1e-6, -2e-6]));
//! assert!(ledger.total().get() >= 5e-6 && ledger.total().get() < 5.000001e-6);
//! ```

mod bound;
mod interval;
mod ledger;
mod sums;

pub use bound::{Bound, UNIT_ROUNDOFF};
pub use interval::Interval;
pub use ledger::{Ledger, Line};
pub use sums::{add_scaled, dot, sum_pairs};

/// An error as seen on samples. The true error may be larger.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The size of the error.
    pub value: f64,
    /// How many samples it rests on.
    pub samples: usize,
}
