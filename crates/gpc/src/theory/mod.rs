//! Section 2 of Schwab and Zech (2018): what decay in the parameters says about Taylor coefficients, and which
//! coefficients to keep. Start at [`Holomorphy`]. Variables count from 0 here and from 1 in the paper.
//!
//! Every [`Bound`](certnet_bound::Bound) and [`Interval`](certnet_bound::Interval) is proven, given that the
//! platform's `powf` errs by less than four units in the last place.
//!
//! ```
//! use certnet_gpc::MultiIndex;
//! use certnet_gpc::theory::{Holomorphy, Sequence};
//!
//! // 1 / (1 − Σ b_j y_j) with b_j = j⁻³ / 4 is at most 5 on the polydiscs of ε = 0.49.
//! let b = Sequence::algebraic(0.25, 3.0)?;
//! let function = Holomorphy::new(b, 0.49, 5.0)?;
//! let kept: Vec<_> = function.indices().take(1000).collect();
//! assert_eq!(kept[2], MultiIndex::from_degrees(&[2]));
//! assert!(function.cauchy_bound(&kept[2]).get() >= 0.25 * 0.25);
//! # Ok::<(), certnet_gpc::theory::Error>(())
//! ```

mod holomorphy;
mod ranking;
mod sequence;

pub use holomorphy::{Holomorphy, SplitBound};
pub use ranking::{Weights, ranked};
pub use sequence::Sequence;

/// A hypothesis that does not hold.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A number is outside its open interval.
    #[error("{name} is {value}, but must lie strictly between {low} and {high}")]
    OutOfRange {
        /// What the number is.
        name: &'static str,
        /// The number.
        value: f64,
        /// What it must exceed.
        low: f64,
        /// What it must stay below.
        high: f64,
    },
    /// A sequence rises.
    #[error("entry {at} is larger than the one before it; sort the parameters by importance first")]
    NotDecreasing {
        /// The entry, from 0.
        at: usize,
    },
    /// A sequence decays too slowly.
    #[error("the sum of the entries to the power {p} does not converge, or too slowly to bound; take a larger power")]
    NotSummable {
        /// The power.
        p: f64,
    },
}

fn within(name: &'static str, value: f64, low: f64, high: f64) -> Result<f64, Error> {
    if low < value && value < high { Ok(value) } else { Err(Error::OutOfRange { name, value, low, high }) }
}
