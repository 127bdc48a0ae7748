//! Why there are no samples, or no fit to them.

use std::path::PathBuf;

use certnet_fit::FitError;
use certnet_problem::Parameter;

use crate::{Error, Fault};

/// The failures of an estimated build.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum SampleError {
    /// `at` gives `point` with the parameters' names.
    #[error("the run at {at} failed: {failure}")]
    Run { point: Vec<f64>, at: String, failure: certnet_runs::Failure },
    #[error(transparent)]
    Runs(certnet_runs::Error),
    #[error(transparent)]
    Fit(FitError),
    /// `row` is the point's position in its table or batch, from zero.
    #[error("the output `{output}` is {value} at {at}; a fit needs finite values below 1e150")]
    Unusable { row: usize, output: String, value: f64, at: String },
    #[error("{path} has no [model] section; runs made elsewhere need one, as in `[model]` and `outputs = [\"drag\"]`")]
    NotASimulator { path: PathBuf },
    #[error(
        "{path}: [model] has no `command` or `umbridge`, and lacks the results of {} run(s); give it one, or hand the runs \
         to a batch system with `certnet points`, or fit a table of your own runs with `certnet fit`",
        points.len()
    )]
    Pending { path: PathBuf, points: Vec<Vec<f64>> },
    #[error(
        "the problem's [model] has no `command` or `umbridge`, so its true outputs cannot be found from here; to check it \
         against a function, give that to `check` in Python"
    )]
    NoRunner,
    #[error("the model file would {action}; if you trust it, allow that with --run-simulator")]
    Untrusted { action: String },
    /// `row` counts from zero.
    #[error("no run was asked for at {at}; keep the columns that `certnet points` wrote unchanged")]
    NotAsked { row: usize, at: String },
    #[error("there can be no certificate, since {cause}; build without --require-certified for an estimate")]
    NotCertified { cause: String },
}

impl SampleError {
    pub(crate) fn fault(&self) -> Fault {
        use certnet_runs::Error::{Server, Store};
        match self {
            Self::Run { .. } | Self::Runs(Server { .. } | Store { .. }) => Fault::Other,
            _ => Fault::Input,
        }
    }
}

impl From<FitError> for Error {
    fn from(error: FitError) -> Self {
        SampleError::Fit(error).into()
    }
}

/// A point as `a = 1.5, b = 2.0`, in full, so that its run can be repeated.
pub(super) fn describe(parameters: &[Parameter], point: &[f64]) -> String {
    let pairs = parameters.iter().zip(point).map(|(parameter, value)| format!("{} = {value:?}", parameter.name));
    pairs.collect::<Vec<_>>().join(", ")
}
