//! A model against true solves: the hunt for its worst error, and the mesh's own error.

mod climb;
mod hunt;
mod refine;
mod summary;

use std::time::{Duration, Instant};

use certnet_bound::{Bound, Estimate};

use crate::estimate::{check_values, simulator_of};
use crate::{Error, Form, Progress, Solver, Surrogate};
use hunt::Hunt;

/// How hard [`Surrogate::check`] looks.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckOptions {
    /// The random points from which the search starts: half of them corners, and half inside the box.
    pub samples: usize,
    /// The seed of those points.
    pub seed: u64,
    /// The search makes no new step after this time.
    pub max_seconds: f64,
    /// Whether to estimate the mesh's own error.
    pub refine: bool,
    /// Whether the simulator that the model file names may be run.
    pub run_simulator: bool,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self { samples: 64, seed: 0, max_seconds: 60.0, refine: true, run_simulator: false }
    }
}

/// What [`Surrogate::check`] found. A search can break a certificate, but can never prove one.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    /// The names of the coordinates of each [`Finding::point`]: the model's parameters, and for an infinite field
    /// some further terms that the model does not take.
    pub parameters: Vec<String>,
    /// The outputs, in the model's order.
    pub outputs: Vec<OutputCheck>,
    /// The points at which the true outputs were found.
    pub solves: usize,
    /// Sentences for the user.
    pub notes: Vec<String>,
}

/// What was found for one output.
#[derive(Clone, Debug, PartialEq)]
pub struct OutputCheck {
    /// Its name.
    pub name: String,
    /// The absolute error that the build aimed for.
    pub tolerance: f64,
    /// The worst point of each form that the model has.
    pub findings: Vec<Finding>,
    /// Its distance from the PDE's exact output, from a mesh with half the cell size.
    pub mesh_error: Option<Estimate>,
}

/// The point at which a form's error was largest; for the reduced form, largest against its bound at that point.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The form.
    pub form: Form,
    /// The point, in physical units.
    pub point: Vec<f64>,
    /// The form's distance from the true solve there.
    pub error: f64,
    /// What the certificate allows there. An estimated output has none.
    pub bound: Option<Bound>,
    /// How much of `error` may be the true solve's own rounding.
    pub noise: f64,
}

impl Finding {
    /// Whether the error is past the bound, by more than the true solve's rounding.
    pub fn is_broken(&self) -> bool {
        self.bound.is_some_and(|bound| self.error > bound.get() + self.noise)
    }
}

impl OutputCheck {
    /// The finding for `form`, if the model has that form.
    pub fn finding(&self, form: Form) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.form == form)
    }
}

impl Check {
    /// Whether some point breaks a certificate.
    pub fn is_broken(&self) -> bool {
        self.outputs.iter().flat_map(|output| &output.findings).any(Finding::is_broken)
    }
}

impl Surrogate {
    /// Hunts for each output's worst error with true solves of the problem that the model holds.
    pub fn check(&self, options: &CheckOptions, progress: Progress<'_>) -> Result<Check, Error> {
        // Terms of an infinite field that are not inputs put the certificate's tail to the test.
        let listed = self.listed_terms.map(|listed| listed + listed.clamp(20, 200));
        self.hunt(|| Solver::listing(&self.source, listed, options.run_simulator), options, progress)
    }

    /// As [`Surrogate::check`] for the model of a `[model]`, with the true outputs from `function`, which maps rows
    /// of parameters to rows of outputs.
    pub fn check_function(
        &self,
        function: impl Fn(&[f64], Progress<'_>) -> Result<Vec<f64>, Error> + Send + Sync + 'static,
        options: &CheckOptions,
        progress: Progress<'_>,
    ) -> Result<Check, Error> {
        let problem = self.source.parse(None)?;
        simulator_of(&self.source, &problem)?;
        let checked = move |points: &[f64], progress: Progress<'_>| {
            let values = function(points, progress)?;
            check_values(&problem, points, &values).map(|()| values)
        };
        self.hunt(|| Solver::from_function(&self.source, checked), options, progress)
    }

    fn hunt(
        &self,
        solver: impl FnOnce() -> Result<Solver, Error>,
        options: &CheckOptions,
        progress: Progress<'_>,
    ) -> Result<Check, Error> {
        let start = Instant::now();
        let limits = [("the number of samples", options.samples as f64), ("the time limit", options.max_seconds)];
        if let Some((what, value)) = limits.into_iter().find(|(_, value)| !(value.is_finite() && *value > 0.0)) {
            return Err(Error::NotPositive { what, value });
        }
        let allowed = Duration::try_from_secs_f64(options.max_seconds).unwrap_or(Duration::MAX);
        let solver = solver()?;
        let mut hunt = Hunt::new(self, &solver, options.seed, progress)?;
        let finished = hunt.run(options.samples, &|| start.elapsed() < allowed)?;

        let parameters = solver.parameters().iter().map(|parameter| parameter.name.clone()).collect();
        let mut check = Check { parameters, solves: hunt.solves, outputs: hunt.outputs, notes: Vec::new() };
        if !finished {
            check.notes.push("The time limit ended the search early.".into());
        }
        if options.refine {
            refine::estimate_mesh_errors(solver, &mut check, progress)?;
        }
        Ok(check)
    }
}
