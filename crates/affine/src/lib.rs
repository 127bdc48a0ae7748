//! Systems A(y) u = f(y), with A(y) = A_0 + Σ y_j A_j symmetric positive definite for y in [-1, 1]^d.
//! Start at [`System`] and [`Operator`].
//!
//! [`Sampler`] gives true outputs, [`Symbolic`] and [`Cholesky`] solve with one matrix, and [`DualNorm`] measures
//! residuals with a proof. [`MatrixProblem`] makes a system of your own matrices. This crate knows nothing of meshes or
//! surrogates, and opens no files.
//!
//! ```
//! use certnet_affine::{MatrixProblem, Sampler, Scaled, SparseMatrix, Symbolic};
//! use certnet_gpc::{Basis, MultiIndex, Polynomial};
//!
//! // Two springs in a row, with stiffnesses 2 and 3 + y, pulled at the free end.
//! let scaled = |columns, entries, constant, slope| {
//!     let terms = [(MultiIndex::zero(), constant), (MultiIndex::unit(0), slope)];
//!     let matrix = SparseMatrix::new(2, columns, entries).unwrap();
//!     Scaled { matrix, factor: Polynomial::new(Basis::Monomial, 1, terms) }
//! };
//! let second = vec![(0, 0, 1.0), (0, 1, -1.0), (1, 0, -1.0), (1, 1, 1.0)];
//! let matrices = vec![scaled(2, vec![(0, 0, 1.0)], 2.0, 0.0), scaled(2, second, 3.0, 1.0)];
//! let end = vec![scaled(1, vec![(1, 0, 1.0)], 1.0, 0.0)];
//! let system = MatrixProblem { parameters: 1, matrices, loads: end.clone(), outputs: vec![end] }.system()?;
//!
//! let sampler = Sampler::new(&Symbolic::new(system.operator.pattern())?);
//! let stretch = sampler.outputs(&system, faer::mat![[1.0]].as_ref())?;
//! assert!((stretch[0] - (1.0 / 2.0 + 1.0 / 4.0)).abs() < 1e-15);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cholesky;
mod error;
mod matrices;
mod norm;
mod operator;
mod pattern;
mod sampler;
mod system;
mod verify;

pub use cholesky::{Cholesky, MAX_FACTOR_BYTES, Symbolic};
pub use error::SolveError;
pub use matrices::{
    MAX_MATRIX_SIZE, MarketError, MarketFault, MatrixError, MatrixFault, MatrixProblem, Place, Scaled, SparseMatrix,
};
pub use norm::DualNorm;
pub use operator::{Entries, Envelope, Operator, Pattern, Profile};
pub use sampler::{Sampler, Sensitivity, Solution};
pub use system::{Drive, Extreme, Functional, Load, Output, SparseVector, System};
