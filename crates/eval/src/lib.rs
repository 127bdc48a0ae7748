//! Fast evaluation of polynomials and ReLU networks, with gradients. Start at [`PolynomialEvaluator`] or
//! [`NetworkEvaluator`]; the methods of both are those of [`Evaluator`].
//!
//! Points are rows of physical values, and one outside the box is refused. Both kinds of model compile to one
//! straight-line program, which runs on tiles of points across the SIMD lanes, and on rayon's current pool when the
//! batch is large. Results do not depend on the number of threads.
//!
//! ```
//! use certnet_eval::PolynomialEvaluator;
//! use certnet_gpc::{Basis, MultiIndex, Polynomial, Range, Response};
//!
//! // 3 y², where y = (x − 20) / 2
//! let square = Polynomial::new(Basis::Monomial, 1, [(MultiIndex::from_degrees(&[2]), 3.0)]);
//! let evaluator = PolynomialEvaluator::new(&[Response::Single(square)], &[Range::new(18.0, 22.0).unwrap()]);
//! assert_eq!(evaluator.evaluate(&[21.0, 22.0])?, [0.75, 3.0]);
//! assert_eq!(evaluator.differentiate(&[21.0])?.gradients, [1.5]);
//! assert!(evaluator.evaluate(&[23.0]).is_err());
//! # Ok::<(), certnet_eval::Error>(())
//! ```

mod evaluator;
mod gradient;
mod instructions;
mod network;
mod polynomial;
mod program;
mod tape;
mod tile;
mod transpose;

pub use evaluator::{Derivatives, Error, Evaluator, check_points};
pub use instructions::InstructionSet;
pub use network::NetworkEvaluator;
pub use polynomial::{PolynomialEvaluator, polynomial_rounding};
