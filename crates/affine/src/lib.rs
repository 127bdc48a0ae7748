//! Systems A(y) u = f(y), with A(y) = A_0 + Σ y_j A_j symmetric positive definite for y in [-1, 1]^d.
//! Start at [`System`] and [`Operator`].
//!
//! This crate knows nothing of meshes or surrogates.

mod cholesky;
mod error;
mod norm;
mod operator;
mod pattern;
mod system;
mod verify;

pub use cholesky::{Cholesky, MAX_FACTOR_BYTES, Symbolic};
pub use error::SolveError;
pub use norm::DualNorm;
pub use operator::{Envelope, Operator, Pattern, Profile};
pub use system::{Drive, Extreme, Functional, Load, Output, SparseVector, System};
