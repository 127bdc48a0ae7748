//! Polynomials from samples of a model on [-1, 1]^d. Start at [`interpolate`], which chooses the runs, or at
//! [`regress`], which takes a table of them.
//!
//! Nothing here is proven: an error is an [`Estimate`], from runs that entered no coefficient. This crate starts no
//! programs and opens no files: a simulator is a [`Model`].
//!
//! ```
//! use certnet_fit::{Function, Options, Stop, interpolate};
//!
//! let response = |y: &[f64]| 1.0 / (2.0 + y[0] + 0.1 * y[1]);
//! let fit = interpolate(&mut Function { response, target: 1e-6 }, &Options::new(2, 1))?;
//! assert_eq!(fit.stop, Stop::Converged);
//! assert!((fit.outputs[0].polynomial.value(&[0.3, -0.8]) - response(&[0.3, -0.8])).abs() < 1e-6);
//! # Ok::<(), certnet_fit::FitError>(())
//! ```

mod adaptive;
mod forecast;
mod grid;
mod holdout;
mod lattice;
mod leja;
mod model;
mod rank;
mod selection;
mod table;

use certnet_bound::Estimate;
use certnet_gpc::Polynomial;

pub use adaptive::{Fit, Options, Stop, interpolate};
pub use model::{Function, Model, Progress};
pub use table::regress;

/// The most parameters that a fit takes: every pair of them is a candidate term.
pub const MAX_DIMENSION: usize = 2000;

/// One output's fit.
#[derive(Clone, Debug, PartialEq)]
pub struct Fitted {
    /// The polynomial, in the Chebyshev basis.
    pub polynomial: Polynomial,
    /// Its largest error, as judged from runs that it was not fitted to.
    pub estimate: Estimate,
}

impl Fitted {
    /// Whether the polynomial depends on no parameter, which a user should be told.
    pub fn is_constant(&self) -> bool {
        self.polynomial.terms().iter().all(|(index, _)| index.is_zero())
    }
}

/// Why there is no fit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum FitError {
    #[error("a fit takes 1 to {MAX_DIMENSION} parameters and at least one output, not {dimension} and {outputs}")]
    Shape { dimension: usize, outputs: usize },
    #[error("{available} distinct runs are too few to fit and test this model; it takes at least {needed}")]
    TooFewRuns { available: usize, needed: usize },
    #[error("the model gave {found} values where {expected} were due: one for each output at each point")]
    ValueCount { expected: usize, found: usize },
    #[error("output {output} is {value} at y = {point:?}; a fit needs finite values below 1e150")]
    Unusable { point: Vec<f64>, output: usize, value: f64 },
}

/// Whether a fit can take this value. Sums of squares of larger ones would overflow.
pub fn is_usable(value: f64) -> bool {
    value.abs() < 1e150
}

/// A point as a key.
fn bits(point: &[f64]) -> Vec<u64> {
    point.iter().map(|y| (y + 0.0).to_bits()).collect()
}

fn check_shape(dimension: usize, outputs: usize) -> Result<(), FitError> {
    let fits = (1..=MAX_DIMENSION).contains(&dimension) && outputs > 0;
    if fits { Ok(()) } else { Err(FitError::Shape { dimension, outputs }) }
}

fn check_values(points: &[Vec<f64>], values: &[f64], outputs: usize) -> Result<(), FitError> {
    let expected = points.len() * outputs;
    if values.len() != expected {
        return Err(FitError::ValueCount { expected, found: values.len() });
    }
    values.iter().position(|&value| !is_usable(value)).map_or(Ok(()), |at| {
        Err(FitError::Unusable { point: points[at / outputs].clone(), output: at % outputs, value: values[at] })
    })
}
