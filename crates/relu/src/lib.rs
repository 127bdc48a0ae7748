//! Strictly layered ReLU networks, as in (3.1) to (3.3) of Schwab and Zech (2018). Start at [`Network`].
//!
//! Every weight is a finite double, hence a dyadic rational, so a network is an exact object: the one that is proved
//! is the one that is stored and run. Nothing here rounds. For fast evaluation in doubles, use `certnet-eval`.
//!
//! ```
//! use certnet_relu::{Layer, Network, Rational};
//!
//! // |x| = relu(x) + relu(−x)
//! let (mut hidden, mut output) = (Layer::new(1), Layer::new(2));
//! let parts = [hidden.push([(0, 1.0)], 0.0), hidden.push([(0, -1.0)], 0.0)];
//! output.push(parts.map(|unit| (unit, 1.0)), 0.0);
//! let abs = Network::new(vec![hidden, output])?;
//!
//! let third = Rational::ONE / Rational::from(3);
//! assert_eq!(abs.exact(&[-&third]), [third]);
//! assert_eq!((abs.units(), abs.weights(), abs.depth()), (2, 4, 1));
//! # Ok::<(), certnet_relu::Error>(())
//! ```

mod compose;
mod error;
mod exact;
mod layer;
mod network;
mod pieces;
mod steps;

pub use error::Error;
pub use exact::{Rational, rational};
pub use layer::{Layer, Row};
pub use network::Network;
pub use pieces::{Corner, Pieces};
pub use steps::StepNetwork;
