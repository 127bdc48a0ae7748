//! What an adaptive fit asks of its caller.

use crate::{FitError, Fitted};

/// A simulator on [-1, 1]^d, and the accuracy that is wanted of its fit.
pub trait Model {
    /// Why a batch failed, or why the fit was cancelled.
    type Error: From<FitError>;

    /// The outputs at a batch of points, point after point. No point is asked for twice.
    fn run(&mut self, points: &[Vec<f64>]) -> Result<Vec<f64>, Self::Error>;

    /// The error estimate at which `output` is good enough, given its fit so far.
    fn target(&self, output: usize, fitted: &Fitted) -> f64;

    /// Called after each batch. An error ends the fit.
    fn progress(&mut self, _progress: Progress) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// The state of a fit after a batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// The runs so far, those that only test the fit included.
    pub runs: usize,
    /// The largest ratio of an output's estimate to its target. The fit ends at one.
    pub excess: f64,
}

/// A function with one output, as a [`Model`].
pub struct Function<F> {
    /// The output at a point.
    pub response: F,
    /// The absolute error to reach.
    pub target: f64,
}

impl<F: FnMut(&[f64]) -> f64> Model for Function<F> {
    type Error = FitError;

    fn run(&mut self, points: &[Vec<f64>]) -> Result<Vec<f64>, FitError> {
        Ok(points.iter().map(|point| (self.response)(point)).collect())
    }

    fn target(&self, _: usize, _: &Fitted) -> f64 {
        self.target
    }
}
