//! The adaptive fit, in physical units.

use certnet_fit::{Fit, FitError, Fitted, Options, interpolate, is_usable};
use certnet_problem::Problem;

use super::assemble::Plan;
use super::error::{SampleError, describe};
use crate::{Error, Step};

/// The share of a tolerance that the polynomial may use. Runs cost far more than the network's weights do.
const POLYNOMIAL_SHARE: f64 = 0.95;

impl Plan<'_> {
    /// Fits the outputs that `run` gives for rows of points, asking for at least `batch` at a time.
    pub fn sample<E: From<Error>>(
        &self,
        batch: usize,
        run: impl FnMut(&[f64]) -> Result<Vec<f64>, E>,
    ) -> Result<Fit, E> {
        let shape = Options::new(self.problem.parameters.len(), self.problem.outputs.len());
        let options = Options { max_runs: self.options.max_runs, batch, ..shape };
        interpolate(&mut Sampled { plan: self, run }, &options).map_err(|Halt(error)| error)
    }
}

struct Sampled<'a, F> {
    plan: &'a Plan<'a>,
    run: F,
}

/// The caller's error, which a failed fit becomes too.
struct Halt<E>(E);

impl<E: From<Error>> From<FitError> for Halt<E> {
    fn from(error: FitError) -> Self {
        Self(Error::from(error).into())
    }
}

impl<E: From<Error>, F: FnMut(&[f64]) -> Result<Vec<f64>, E>> certnet_fit::Model for Sampled<'_, F> {
    type Error = Halt<E>;

    fn run(&mut self, points: &[Vec<f64>]) -> Result<Vec<f64>, Halt<E>> {
        let problem = self.plan.problem;
        // A corner is the very end of each range, which the centre and the radius may miss by a rounding.
        let physical = |(parameter, &y): (&certnet_problem::Parameter, &f64)| {
            parameter.range.from_unit(if y.abs() == 1.0 { 2.0 * y } else { y })
        };
        let points: Vec<f64> = points.iter().flat_map(|y| problem.parameters.iter().zip(y).map(physical)).collect();
        let values = (self.run)(&points).map_err(Halt)?;
        check_values(problem, &points, &values).map_err(|error| Halt(error.into()))?;
        Ok(values)
    }

    fn target(&self, output: usize, fitted: &Fitted) -> f64 {
        POLYNOMIAL_SHARE * self.plan.tolerance(output, fitted)
    }

    fn progress(&mut self, progress: certnet_fit::Progress) -> Result<(), Halt<E>> {
        let step = Step { excess: Some(progress.excess), ..Step::new("runs", progress.runs) };
        self.plan.progress.report(step).map_err(|error| Halt(error.into()))
    }
}

/// Checks that `values` holds a usable number for each output at each of `points`.
pub(crate) fn check_values(problem: &Problem, points: &[f64], values: &[f64]) -> Result<(), Error> {
    let (dimension, outputs) = (problem.parameters.len(), problem.outputs.len());
    let expected = points.len() / dimension * outputs;
    if values.len() != expected {
        return Err(FitError::ValueCount { expected, found: values.len() }.into());
    }
    values.iter().position(|&value| !is_usable(value)).map_or(Ok(()), |at| {
        let (output, point) = (problem.outputs[at % outputs].name.clone(), &points[at / outputs * dimension..]);
        Err(SampleError::Unusable {
            row: at / outputs,
            output,
            value: values[at],
            at: describe(&problem.parameters, point),
        }
        .into())
    })
}
