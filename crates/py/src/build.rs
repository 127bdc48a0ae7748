//! Problems, and the builds and solves that start from one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use certnet::{BuildOptions, Finished, Solver};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::error::raise;
use crate::model::{Array, Flat, Surrogate, numbers};
use crate::options::{Options, get, update};
use crate::work::{Caller, job};

/// A build's options, and the listener to its progress.
fn split(options: &Options<'_>) -> PyResult<(BuildOptions, Option<Py<PyAny>>)> {
    let mut wanted = BuildOptions::default();
    update!(wanted, options, tol, abs_tol, max_seconds, max_runs, reduced, require_certified);
    if let Some(name) = get::<String>(options, "construction")? {
        wanted.construction = name.parse().map_err(raise)?;
    }
    Ok((wanted, get(options, "progress")?))
}

/// Calls `function`, which maps a flat batch of points to the row at which some finished runs start, and their values.
pub(crate) fn ask(caller: &Caller, function: &Arc<Py<PyAny>>, points: &[f64]) -> Result<Finished, certnet::Error> {
    let (function, points) = (Arc::clone(function), points.to_vec());
    caller.call(move |py| {
        let (first, values) = function.bind(py).call1((PyArray1::from_vec(py, points),))?.extract()?;
        Ok(Finished { first, values: numbers(&values)?.to_vec() })
    })
}

#[pyclass(frozen, module = "certnet._native")]
pub(crate) struct Source(pub(crate) certnet::Source);

#[pymethods]
impl Source {
    #[new]
    fn new(text: &str, files: BTreeMap<String, Vec<u8>>) -> Self {
        let source = certnet::Source::new("<dict>", text);
        Self(files.into_iter().fold(source, |source, (name, contents)| source.with_file(name, contents)))
    }

    #[staticmethod]
    fn read(path: PathBuf) -> PyResult<Self> {
        certnet::Source::read(path).map(Self).map_err(raise)
    }

    /// The names of the parameters, and those of the outputs.
    fn names(&self, py: Python<'_>) -> PyResult<(Vec<String>, Vec<String>)> {
        let problem = job(py, None, |_, _| self.0.parse(None))?;
        let parameters = problem.parameters.into_iter().map(|parameter| parameter.name);
        Ok((parameters.collect(), problem.outputs.into_iter().map(|output| output.name).collect()))
    }

    fn build(&self, py: Python<'_>, options: &Options<'_>) -> PyResult<Surrogate> {
        let (options, listener) = split(options)?;
        job(py, listener, |progress, _| certnet::build(&self.0, &options, progress)).map(Surrogate::from)
    }

    /// `function` is as [`ask`] needs it.
    fn build_from_function(&self, py: Python<'_>, options: &Options<'_>, function: Py<PyAny>) -> PyResult<Surrogate> {
        let ((options, listener), function) = (split(options)?, Arc::new(function));
        let built = job(py, listener, |progress, caller| {
            certnet::build_from_tasks(&self.0, &options, progress, |points| ask(caller, &function, points))
        });
        built.map(Surrogate::from)
    }

    fn build_from_table(&self, options: &Options<'_>, points: Array<'_>, values: Array<'_>) -> PyResult<Surrogate> {
        let ((options, listener), py) = (split(options)?, points.py());
        let (points, values) = (numbers(&points)?, numbers(&values)?);
        job(py, listener, |progress, _| certnet::build_from_table(&self.0, &options, progress, points, values))
            .map(Surrogate::from)
    }

    fn solve<'py>(&self, points: Array<'py>) -> PyResult<Flat<'py>> {
        let (py, points) = (points.py(), numbers(&points)?);
        Ok(PyArray1::from_vec(py, job(py, None, |progress, _| Solver::new(&self.0)?.solve(points, progress))?))
    }
}
