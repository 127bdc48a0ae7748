//! ReLU networks that emulate polynomials on [-1, 1]^d, each with a proven bound on its error. Start at [`compact`].
//!
//! The module [`mod@paper`] has the constructions of Schwab and Zech, whose network is shallower and far larger.
//!
//! This crate only builds networks: `certnet-relu` holds them, and `certnet-eval` runs them.
//!
//! ```
//! use certnet_construct::compact;
//! use certnet_gpc::{Basis, MultiIndex, Polynomial, Response};
//! use certnet_relu::rational;
//!
//! // y_0 y_1, to within 10⁻⁶
//! let product = Polynomial::new(Basis::Monomial, 2, [(MultiIndex::from_degrees(&[1, 1]), 1.0)]);
//! let built = compact(&[Response::Single(product)], &[1e-6]);
//! assert!(built.emulation[0].get() <= 1e-6 && built.network.weights() < 150);
//!
//! let value = built.network.exact(&[rational(0.3), rational(0.7)])[0].to_f64().value();
//! assert!((value - 0.21).abs() <= 1e-6);
//! ```

mod circuit;
mod compact;
mod format;
mod outputs;
pub mod paper;
mod size;

pub use compact::{Construction, compact, compact_in};
pub use format::Format;
pub use paper::paper;
pub use size::{Size, output_sizes};
