//! Surrogates of an affine [`System`](certnet_affine::System), with proven error bounds. Start at [`Certifier`].
//!
//! For any U(y) and Z(y) with residuals r = f − A U and s = q − A Z, the output is exactly
//! g = qᵀ U + Zᵀ r + sᵀ A⁻¹ r. The first two terms are the surrogate, and the last is at most ‖r‖_* ‖s‖_*.
//! U and Z are small spatial bases times polynomials ([`Certifier::certify`]) or times Galerkin solutions at each
//! point ([`Certifier::reduce`]). `docs/certificate.md` has the whole proof.
//!
//! This crate knows nothing of meshes or networks.
//!
//! ```
//! use certnet_affine::{MatrixProblem, Scaled, SparseMatrix};
//! use certnet_certify::{Certifier, Limits};
//! use certnet_gpc::{Basis, MultiIndex, Polynomial};
//!
//! // (2 + y) u = 1, and g = u
//! let scaled = |constant, slope| {
//!     let terms = [(MultiIndex::zero(), constant), (MultiIndex::unit(0), slope)];
//!     let matrix = SparseMatrix::new(1, 1, vec![(0, 0, 1.0)]).unwrap();
//!     vec![Scaled { matrix, factor: Polynomial::new(Basis::Monomial, 1, terms) }]
//! };
//! let (matrices, loads, outputs) = (scaled(2.0, 1.0), scaled(1.0, 0.0), vec![scaled(1.0, 0.0)]);
//! let system = MatrixProblem { parameters: 1, matrices, loads, outputs }.system()?;
//!
//! let certified = Certifier::new(&system, None)?.certify(0, 1e-6, 1000, Limits::seconds(10.0))?;
//! let bound = certified.ledger.total().get();
//! assert!(bound <= 1e-6 && (certified.response.value(&[0.5]) - 0.4).abs() <= bound);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod certifier;
mod correction;
mod coupling;
mod dense;
mod directions;
mod dropped;
mod dual;
mod exits;
mod expansion;
mod extreme;
mod forms;
mod frame;
mod gram;
mod groups;
mod histogram;
mod lanes;
mod mirror;
mod mixes;
mod panel;
mod products;
mod projection;
mod reduced;
mod residual;
mod series;
mod setting;
mod sizes;
mod space;
mod staircase;
mod sum;
mod terms;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::time::Instant;

use certnet_affine::SolveError;
use certnet_bound::Bound;

pub use certifier::{Certified, Certifier, Linearisation};
pub use reduced::{Galerkin, Reduced, ReducedDual, ReducedForm, ReducedOutput, ReducedSide};

/// The highest degree of a load or a held value. Up to it, a monomial's Chebyshev weights are exact.
pub const MAX_DEGREE: u32 = 53;

/// Covers two monomials of [`MAX_DEGREE`] and one more variable, each factor off by the map from physical units and
/// by one multiplication: (2 · 53 + 1) · 5 roundings, with room for the few operations around them.
const MONOMIAL_ROUNDINGS: usize = 600;

/// Far above the root of all that gradual underflow can lose in a sum of products.
const UNDERFLOW: f64 = 1e-140;

/// When work must end, and who hears of it.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// No step starts that is expected to end after this.
    pub deadline: Instant,
    /// Hears the bound so far as a multiple of the tolerance, and cancels the work by breaking.
    pub watch: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync),
}

impl Limits<'_> {
    /// A time limit from now, with nobody watching.
    pub fn seconds(seconds: f64) -> Self {
        Self {
            deadline: Instant::now() + std::time::Duration::from_secs_f64(seconds),
            watch: &|_| ControlFlow::Continue(()),
        }
    }

    /// The same, with only a `share` of the time that is left.
    pub fn share(self, share: f64) -> Self {
        let now = Instant::now();
        Self { deadline: now + self.deadline.saturating_duration_since(now).mul_f64(share), ..self }
    }

    fn report(self, excess: f64) -> Result<(), Error> {
        (self.watch)(excess).continue_value().ok_or(Error::Cancelled)
    }
}

/// Why a bound is above its tolerance. The bound holds all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// The time ran out.
    Time,
    /// The next step would need too much memory.
    Memory,
    /// The polynomial would need more terms, or a maximum more nodes, than allowed.
    Terms,
    /// Floating point allows no smaller bound.
    Rounding,
    /// The unlisted parameters allow no smaller bound.
    Tail,
}

impl Shortfall {
    /// The larger of the two parts of a bound that no refinement lowers.
    fn floor(tail: Bound, rounding: Bound) -> Self {
        if tail > rounding { Self::Tail } else { Self::Rounding }
    }
}

/// Why there is no surrogate.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A matrix could not be factored, or not be proved positive.
    #[error(transparent)]
    Solve(#[from] SolveError),
    /// A load or a held value has too high a degree.
    #[error("a source or boundary value has degree {0} in the parameters, and the limit is {MAX_DEGREE}")]
    Degree(u32),
    /// The numbers overflowed.
    #[error("the solution or its error overflows double precision; state the problem in other units")]
    Overflow,
    /// The watcher asked to stop.
    #[error("cancelled")]
    Cancelled,
}
