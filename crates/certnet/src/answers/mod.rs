//! Statistics and inference, by name. Every result serialises to what `--json` prints.
//!
//! ```
//! use certnet::answers::StatsOptions;
//! use certnet::{BuildOptions, Error, Progress, Source};
//!
//! let source = Source::new("square.toml", "parameters.x.range = [0, 1]\nmodel.outputs = ['area']");
//! let square = |sides: &[f64]| Ok::<_, Error>(sides.iter().map(|x| x * x).collect());
//! let model = certnet::build_from_function(&source, &BuildOptions::default(), Progress::SILENT, square)?;
//!
//! let options = StatsOptions { above: vec![("area".into(), 0.25)], ..StatsOptions::default() };
//! let area = &model.stats(&options, Progress::SILENT)?.outputs[0];
//! assert!((area.mean.value - 1.0 / 3.0).abs() < 1e-9);
//! assert!(area.chances().all(|chance| (chance.bracket.value - 0.5).abs() < 0.01));
//! # Ok::<(), Error>(())
//! ```

mod figures;
mod fixing;
mod infer;
mod prior;
mod stats;

use certnet_uq::{Accuracy, Model, Reading, Reference, Watcher};
use serde::{Serialize, Serializer};

pub use self::figures::{Chance, Driver, Extreme, OutputStats, Pair, Quantile, Stats};
pub use self::fixing::{Explanation, Held};
pub use self::infer::{Datum, InferOptions, Inference};
pub use self::prior::Prior;
pub use self::stats::StatsOptions;
use crate::{Error, Form, Guarantee, Progress, Solver, Step, Surrogate};

/// Values with their names, in order. It serialises as a map.
#[derive(Clone, Debug, PartialEq)]
pub struct Named<T>(pub Vec<(String, T)>);

impl<T> Named<T> {
    fn new<'a>(names: impl IntoIterator<Item = &'a str>, values: impl IntoIterator<Item = T>) -> Self {
        Self(names.into_iter().map(String::from).zip(values).collect())
    }

    /// The value called `name`.
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| &entry.1)
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T: Serialize> Serialize for Named<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl Surrogate {
    /// The polynomials under the distributions of `priors`, for questions that `certnet-uq` answers by position.
    pub fn under(&self, priors: &[Prior]) -> Model {
        let outputs = self.outputs.iter().map(|output| {
            let accuracy = match &output.guarantee {
                Guarantee::Certified { polynomial, .. } => Accuracy::Proven(polynomial.total()),
                Guarantee::Estimated { polynomial, .. } => Accuracy::Estimated(*polynomial),
            };
            (output.response.clone(), accuracy)
        });
        Model::new(outputs, priors.iter().map(|prior| prior.distribution).collect())
    }

    fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str())
    }

    /// The reduced form, if there is one and some polynomial missed its tolerance.
    fn rescue(&self) -> Option<ReducedForm<'_>> {
        let bounds = self.outputs.iter().filter_map(|o| Some((o.guarantee.polynomial_bound()?.get(), o.tolerance)));
        let is_missed = bounds.into_iter().any(|(bound, tolerance)| bound > tolerance);
        (is_missed && self.reduced.is_some()).then_some(ReducedForm(self))
    }

    /// True solves of the problem that the model holds. What they leave out goes to `notes`.
    fn true_solves(&self, run_simulator: bool, notes: &mut Vec<String>) -> Result<TrueSolves, Error> {
        if let Some(listed) = self.listed_terms {
            notes
                .push(format!("True solves take the first {listed} terms of an infinite field, and the rest as zero."));
        }
        Solver::of(self, run_simulator).map(TrueSolves)
    }

    /// What the answers of this model are about, in one sentence.
    fn subject(&self) -> String {
        let subject = match (self.is_certified(), &self.record.part) {
            (false, _) => {
                "The model's error is an estimate from samples, so the true figures may lie outside the limits."
            }
            (true, Some(_)) => "The figures are about the exact finite-element solution.",
            (true, None) => "The figures are about the exact solution of the given matrices.",
        };
        format!("{subject}{}", self.mesh_caveat())
    }

    fn mesh_caveat(&self) -> &'static str {
        if self.record.part.is_some() { " The mesh's own error is not included." } else { "" }
    }
}

/// Runs a question of `certnet-uq` under the facade's progress callback, and takes over its errors.
fn ask<T>(progress: Progress<'_>, question: impl FnOnce(Watcher) -> Result<T, certnet_uq::Error>) -> Result<T, Error> {
    Ok(question(&|stage, done, total| progress.tell(Step::of(stage, done, total)))?)
}

impl From<certnet_uq::Error> for Error {
    fn from(error: certnet_uq::Error) -> Self {
        match error {
            certnet_uq::Error::Cancelled => Self::Cancelled,
            certnet_uq::Error::Reference(cause) => {
                cause.downcast().map_or_else(|cause| Self::Question(certnet_uq::Error::Reference(cause)), |own| *own)
            }
            other => Self::Question(other),
        }
    }
}

type Readings = Result<Vec<Reading>, Box<dyn std::error::Error + Send + Sync>>;

struct ReducedForm<'a>(&'a Surrogate);

impl Reference for ReducedForm<'_> {
    fn read(&self, points: &[f64]) -> Readings {
        let pairs = self.0.evaluate(Form::Reduced, points)?;
        Ok(pairs.chunks_exact(2).map(|pair| Reading { value: pair[0], error: pair[1] }).collect())
    }
}

struct TrueSolves(Solver);

impl Reference for TrueSolves {
    fn read(&self, points: &[f64]) -> Readings {
        Ok(self.0.solve(points, Progress::SILENT)?.into_iter().map(|value| Reading { value, error: 0.0 }).collect())
    }
}
