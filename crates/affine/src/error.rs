//! Why a system could not be factored or verified.

/// A failure to factor a matrix, or to prove it positive definite.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SolveError {
    /// The factor would pass [`MAX_FACTOR_BYTES`](crate::MAX_FACTOR_BYTES).
    #[error(
        "the Cholesky factor of {unknowns} unknowns needs {:.1} GiB, and the limit is {} GiB; use a coarser model",
        *.bytes as f64 / f64::from(1 << 30),
        crate::MAX_FACTOR_BYTES >> 30
    )]
    TooLarge {
        /// The size of the matrix.
        unknowns: usize,
        /// The size of its factor.
        bytes: u64,
    },
    /// The machine refused memory.
    #[error("not enough memory to analyse a matrix of {unknowns} unknowns; use a coarser model")]
    OutOfMemory {
        /// The size of the matrix.
        unknowns: usize,
    },
    /// A pivot was not positive.
    #[error(
        "the matrix is not positive definite in double precision; check that every part is held and that the \
         coefficients are positive"
    )]
    NotPositiveDefinite,
    /// No proof was found that A(y) is positive definite on the whole cube, though it may be.
    #[error(
        "not certified: double precision cannot prove the matrix positive definite for all parameter values, which is \
         not to say that the problem is ill-posed; narrow the ranges, lower the contrast or use a coarser model"
    )]
    NotCertified,
}
