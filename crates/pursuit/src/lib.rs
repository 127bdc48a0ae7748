//! Basis pursuit, min ‖x‖₁ subject to ‖Ax − y‖₂ ≤ ε, with a proven enclosure of the optimal value. Start at [`Problem`].
//!
//! The search may guess, and the proof takes nothing from it but two vectors. The *minimiser* is only an estimate:
//! it can jump when the data barely change. Matrices are dense, and real or complex.
//!
//! ```
//! use certnet_pursuit::{Field, Problem, Value};
//!
//! // |x₁ + 2 x₂ − 1| ≤ 1/2 is cheapest at x = (0, 1/4).
//! let solution = Problem::new(Field::Real, &[1.0, 2.0], &[1.0], 0.5)?.solve(1e-9)?;
//! assert!(matches!(solution.value, Value::Within(value) if value.contains(0.25)));
//! assert!(solution.value.meets(1e-9));
//! # Ok::<(), certnet_pursuit::Error>(())
//! ```

mod dense;
mod error;
mod problem;
mod proof;
mod scaling;
mod search;

use std::ops::ControlFlow;

use certnet_bound::{Bound, Interval};
pub use error::Error;
pub use problem::{Field, Problem};

use crate::scaling::Scaling;

/// The usual width of an enclosure, as a share of the value.
pub const DEFAULT_TOLERANCE: f64 = 1e-8;

/// What is proved about the optimal value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// The constraint can be met, and the least ‖x‖₁ that meets it lies in this finite interval.
    Within(Interval),
    /// No x with a smaller ‖x‖₁ meets the constraint. Whether any x does is undecided.
    AtLeast(f64),
    /// No x meets the constraint.
    Infeasible,
}

impl Value {
    /// The lower and the upper bound. The value of an infeasible problem is infinite.
    pub fn limits(self) -> (f64, f64) {
        match self {
            Self::Within(value) => (value.low(), value.high()),
            Self::AtLeast(low) => (low, f64::INFINITY),
            Self::Infeasible => (f64::INFINITY, f64::INFINITY),
        }
    }

    /// Whether there is an enclosure, and its width is at most `tolerance` times its lower end.
    pub fn meets(self, tolerance: f64) -> bool {
        matches!(self, Self::Within(value) if value.high() - value.low() <= tolerance * value.low())
    }

    /// One word: `enclosed` if it meets `tolerance`, else `wide`, `undecided` or `infeasible`.
    pub fn status(self, tolerance: f64) -> &'static str {
        match self {
            Self::Within(_) if self.meets(tolerance) => "enclosed",
            Self::Within(_) => "wide",
            Self::AtLeast(_) => "undecided",
            Self::Infeasible => "infeasible",
        }
    }
}

/// The answer to a [`Problem`]. Complex vectors hold real and imaginary parts in turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// The optimal value.
    pub value: Value,
    /// The point that the search found. **Its distance from a minimiser is not certified.**
    pub minimiser_estimate: Vec<f64>,
    /// Bounds ‖Ax − y‖₂ at that point. If this exceeds ε, an upper bound is that of another point.
    pub residual: Bound,
    /// The z of the lower bound, (Re y*z − ε ‖z‖₂) / ‖A*z‖_∞.
    pub dual: Vec<f64>,
}

/// Hears that the work goes on, and cancels it by breaking.
type Progress<'a> = &'a mut dyn FnMut() -> ControlFlow<()>;

fn carry_on(progress: Progress<'_>) -> Result<(), Error> {
    progress().continue_value().ok_or(Error::Cancelled)
}

impl Problem<'_> {
    /// Aims at an enclosure that [meets](Value::meets) `tolerance`. One that misses it is still true.
    pub fn solve(&self, tolerance: f64) -> Result<Solution, Error> {
        self.solve_with_progress(tolerance, |_| ControlFlow::Continue(()))
    }

    /// As [`Problem::solve`]. `progress` gets the number of steps so far, and cancels the work by breaking.
    pub fn solve_with_progress(
        &self,
        tolerance: f64,
        mut progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<Solution, Error> {
        let mut steps = 0;
        self.search_and_prove(tolerance, &mut || {
            steps += 1;
            progress(steps)
        })
    }

    fn search_and_prove(&self, tolerance: f64, progress: Progress<'_>) -> Result<Solution, Error> {
        if !(tolerance > 0.0 && tolerance.is_finite()) {
            return Err(Error::Tolerance { tolerance });
        }
        let scaling = Scaling::of(self)?;
        if let Some(solution) = proof::zero_solution(self) {
            return Ok(solution);
        }
        let (primal, dual) = search::search(self, &scaling, tolerance, progress)?;
        proof::prove(self, &scaling, primal, dual, tolerance, progress)
    }
}
