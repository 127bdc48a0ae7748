//! The constructions of Schwab and Zech (2018), unit for unit, each with its proven error.
//!
//! ```
//! use certnet_construct::paper;
//! use certnet_relu::{Rational, rational};
//!
//! // (3.4): f_3 is exactly 2⁻⁸ from x² on [0, 1].
//! let pieces = paper::square(3)?.network.pieces(&[vec![Rational::ZERO], vec![Rational::ONE]]);
//! assert_eq!(pieces.distance(|x| x[0].sqr()), rational(1.0 / 256.0));
//! # Ok::<(), paper::Error>(())
//! ```

mod expansion;
mod gadgets;
mod jacobi;
mod products;
mod steps;

use certnet_bound::Bound;
use certnet_relu::Network;

pub use expansion::{holomorphic, paper};
pub use jacobi::Jacobi;
pub use products::{product, product_chain, product_tree, sawtooth, square};
pub use steps::step_product;

/// The most weights that a network of this module may have: about 600 MB.
pub const MAX_WEIGHTS: usize = 50_000_000;

/// A network, and how far each of its outputs can be from its target, in exact arithmetic.
#[derive(Clone, Debug)]
pub struct Approximation<N = Network> {
    /// The network.
    pub network: N,
    /// The bound.
    pub error: Bound,
}

/// Why a network is not built.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// It would not fit in memory.
    #[error(
        "the paper's network would have about {} million weights, and the limit is {} million; \
         use the compact construction, or loosen the tolerance",
        .weights / 1_000_000,
        MAX_WEIGHTS / 1_000_000
    )]
    TooLarge {
        /// About how many weights it would have.
        weights: usize,
    },
    /// An argument is outside its limits.
    #[error("{name} is {value:e}, but must be from {low:e} to {high:e}")]
    OutOfRange {
        /// What the argument is.
        name: &'static str,
        /// The argument.
        value: f64,
        /// The least that it may be.
        low: f64,
        /// The most that it may be.
        high: f64,
    },
}

fn within(name: &'static str, value: f64, low: f64, high: f64) -> Result<(), Error> {
    if (low..=high).contains(&value) { Ok(()) } else { Err(Error::OutOfRange { name, value, low, high }) }
}

/// About the weights of one product of m levels: 45 for each level, and those that read its operands.
fn product_weights(m: u32) -> usize {
    45 * m as usize + 40
}

fn affordable(weights: usize) -> Result<(), Error> {
    if weights <= MAX_WEIGHTS { Ok(()) } else { Err(Error::TooLarge { weights }) }
}
