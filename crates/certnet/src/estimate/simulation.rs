//! A problem's `[model]` as a source of runs.

use std::path::PathBuf;

use certnet_problem::{Problem, Runner};
use certnet_runs::{Command, Limits, Runs, Simulator, UmBridge};

use super::Finished;
use super::error::{SampleError, describe};
use super::sampling::check_values;
use crate::{Error, Progress, Record, Source, Step};

/// The requests in flight, and the points in a batch system's batch, unless `parallel` says otherwise.
const REMOTE_PARALLEL: usize = 16;

/// A simulator with its store of finished runs.
pub(crate) struct Simulation {
    pub(super) runs: Runs,
    problem: Problem,
    path: PathBuf,
    version: String,
    batch: usize,
    /// The store's file, and the key that the simulator had at the start.
    store: Option<(PathBuf, [u8; 32])>,
}

impl Simulation {
    /// The simulator that `model` names. One out of a model file must be `trusted`, and keeps no runs.
    pub(super) fn open(
        source: &Source,
        problem: &Problem,
        model: &certnet_problem::Simulator,
        trusted: bool,
    ) -> Result<Self, Error> {
        let (simulator, parallel, action) = match model.runner.as_ref().map(|runner| &runner.value) {
            Some(Runner::Command(words)) => {
                let command = Command::new(words.clone(), source.folder());
                let action = format!("run {words:?} in the folder of {:?}", source.path());
                (Simulator::Command(command), rayon::current_num_threads(), action)
            }
            Some(Runner::UmBridge { url, name, config }) => {
                let server = UmBridge::new(url, name, config.clone());
                (Simulator::UmBridge(server), REMOTE_PARALLEL, format!("send requests to {url:?}"))
            }
            _ => {
                let simulation = Self::elsewhere(source, problem, model, true)?;
                return Ok(Self { batch: model.parallel.unwrap_or(REMOTE_PARALLEL), ..simulation });
            }
        };
        if source.is_stored() && !trusted {
            return Err(SampleError::Untrusted { action }.into());
        }
        Self::new(source, problem, model, simulator, model.parallel.unwrap_or(parallel), true)
    }

    /// As [`Simulation::open`], for a caller that cannot wait for a batch system.
    pub(crate) fn runnable(
        source: &Source,
        problem: &Problem,
        model: &certnet_problem::Simulator,
        trusted: bool,
    ) -> Result<Self, Error> {
        match model.runner.as_ref().map(|runner| &runner.value) {
            None | Some(Runner::Files { .. }) => Err(SampleError::NoRunner.into()),
            Some(_) => Self::open(source, problem, model, trusted),
        }
    }

    /// Runs that the caller makes, which are stored if `keep` is set.
    pub(super) fn elsewhere(
        source: &Source,
        problem: &Problem,
        model: &certnet_problem::Simulator,
        keep: bool,
    ) -> Result<Self, Error> {
        Self::new(source, problem, model, Simulator::Elsewhere, 1, keep)
    }

    fn new(
        source: &Source,
        problem: &Problem,
        model: &certnet_problem::Simulator,
        simulator: Simulator,
        parallel: usize,
        keep: bool,
    ) -> Result<Self, Error> {
        let limits = Limits { parallel, timeout: model.timeout.unwrap_or(Limits::default().timeout) };
        let mut version = model.version.clone().unwrap_or_default();
        if matches!(simulator, Simulator::Elsewhere) {
            // With no command to hash, the names are all that tells one such model from another.
            let names = problem.parameters.iter().map(|p| &p.name).chain(problem.outputs.iter().map(|o| &o.name));
            version = format!("{version:?}{:?}", Vec::from_iter(names));
        }
        let mut simulation = Self {
            runs: Runs::new(simulator, problem.outputs.len(), limits),
            problem: problem.clone(),
            path: source.path().into(),
            version,
            batch: model.parallel.unwrap_or(1),
            store: None,
        };
        if keep && !source.is_stored() {
            let named = model.store.as_ref().map(|name| source.folder().join(name));
            let path = named.unwrap_or_else(|| source.path().with_extension("runs"));
            let key = simulation.runs.key(&simulation.version).map_err(|error| simulation.explain(error))?;
            simulation.runs.keep_in(&path, key).map_err(|error| simulation.explain(error))?;
            simulation.store = Some((path, key));
        }
        Ok(simulation)
    }

    /// The least number of points to ask for at once.
    pub(super) fn batch(&self) -> usize {
        self.batch
    }

    /// The outputs at rows of points. `earlier` runs count toward the progress.
    pub(crate) fn run(&mut self, points: &[f64], earlier: usize, progress: Progress<'_>) -> Result<Vec<f64>, Error> {
        let values = self.runs.evaluate(&self.rows(points), |done| progress.tell(Step::new("runs", earlier + done)));
        values.map_err(|error| self.explain(error))
    }

    /// The stored outputs at rows of points. Those that are missing are [`SampleError::Pending`].
    pub(super) fn replay(&mut self, points: &[f64]) -> Result<Vec<f64>, Error> {
        let rows = self.rows(points);
        let stored = self.runs.stored(&rows).map_err(|error| self.explain(error))?;
        let points: Vec<_> = rows.into_iter().zip(&stored).filter(|run| run.1.is_none()).map(|run| run.0).collect();
        match points.is_empty() {
            true => Ok(stored.into_iter().flatten().flatten().collect()),
            false => Err(SampleError::Pending { path: self.path.clone(), points }.into()),
        }
    }

    /// The outputs at rows of points, from `function` where they are not stored.
    pub(super) fn run_with<E: From<Error>>(
        &mut self,
        points: &[f64],
        function: &mut impl FnMut(&[f64]) -> Result<Finished, E>,
    ) -> Result<Vec<f64>, E> {
        if self.store.is_none() {
            return Ok(function(points)?.values);
        }
        match self.replay(points) {
            Err(Error::Sample(SampleError::Pending { points: missing, .. })) => {
                let (mut rest, width) = (missing.concat(), self.problem.parameters.len());
                while !rest.is_empty() {
                    let Finished { first, values } = function(&rest)?;
                    assert!(first < rest.len() / width, "a finished run is one of those that were asked for");
                    // `keep` refuses values that are not as many as these points need.
                    let rows = (values.len() / self.problem.outputs.len()).max(1);
                    let (start, end) = (first * width, rest.len().min((first + rows) * width));
                    self.keep(&rest[start..end], &values)?;
                    rest.drain(start..end);
                }
                Ok(self.replay(points)?)
            }
            stored => Ok(stored?),
        }
    }

    /// Stores runs that were made elsewhere.
    pub(super) fn keep(&mut self, points: &[f64], values: &[f64]) -> Result<(), Error> {
        check_values(&self.problem, points, values)?;
        let runs = points.chunks(self.problem.parameters.len()).zip(values.chunks(self.problem.outputs.len()));
        self.runs.record(&Vec::from_iter(runs)).map_err(|error| self.explain(error))
    }

    fn rows(&self, points: &[f64]) -> Vec<Vec<f64>> {
        points.chunks(self.problem.parameters.len()).map(<[f64]>::to_vec).collect()
    }

    /// What a user should know about the runs so far.
    pub(super) fn record(&self) -> Record {
        let mut notes = Vec::new();
        if let Some((path, key)) = &self.store {
            if self.runs.reused() > 0 {
                notes.push(format!("{} of the runs were already in {}.", self.runs.reused(), path.display()));
            }
            if self.runs.key(&self.version).ok() != Some(*key) {
                notes.push("A file that the command names changed during the build, so the next build will not reuse its runs.".into());
            }
        }
        Record { notes, ..Record::default() }
    }

    pub(super) fn explain(&self, error: certnet_runs::Error) -> Error {
        match error {
            certnet_runs::Error::Cancelled => Error::Cancelled,
            certnet_runs::Error::Pending { points } => SampleError::Pending { path: self.path.clone(), points }.into(),
            certnet_runs::Error::Run { point, failure } => {
                SampleError::Run { at: describe(&self.problem.parameters, &point), point, failure }.into()
            }
            other => SampleError::Runs(other).into(),
        }
    }
}
