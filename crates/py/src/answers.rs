//! What is asked of a built model. Each result crosses as the JSON and the text that the command prints.

use std::path::PathBuf;
use std::sync::Arc;

use certnet::answers::{Datum, InferOptions, StatsOptions};
use certnet::{CheckOptions, ExportOptions, write_file};
use certnet_report::ReportOptions;
use numpy::PyArray1;
use pyo3::prelude::*;
use serde_json::json;

use crate::build::{Source, ask};
use crate::error::raise;
use crate::model::{Array, Flat, Surrogate, numbers};
use crate::options::{Options, get, update};
use crate::work::job;

/// JSON, and text.
pub(crate) type Answer = (String, String);

#[pyfunction]
pub(crate) fn check(model: &Surrogate, options: &Options<'_>) -> PyResult<Answer> {
    let mut wanted = CheckOptions::default();
    update!(wanted, options, samples, seed, max_seconds, refine, run_simulator);
    let function = get::<Py<PyAny>>(options, "function")?.map(Arc::new);
    let check = job(options.py(), None, |progress, caller| match (function, caller.clone()) {
        (Some(function), caller) => {
            model.model.check_function(move |points, _| Ok(ask(&caller, &function, points)?.values), &wanted, progress)
        }
        (None, _) => model.model.check(&wanted, progress),
    })?;
    Ok((check.summary().to_string(), certnet_cli::describe_check(&check)))
}

fn problem(options: &Options<'_>) -> PyResult<Option<certnet::Source>> {
    Ok(get::<Py<Source>>(options, "problem")?.map(|source| source.get().0.clone()))
}

fn questions(options: &Options<'_>) -> PyResult<StatsOptions> {
    let samples = get::<Array>(options, "samples")?.map(|points| numbers(&points).map(<[f64]>::to_vec)).transpose()?;
    let mut wanted = StatsOptions { samples, problem: problem(options)?, ..StatsOptions::default() };
    update!(wanted, options, above, below, quantiles, range, bins, draws, confidence, seed);
    update!(wanted, options, settle, max_solves, run_simulator);
    Ok(wanted)
}

#[pyfunction]
pub(crate) fn stats(model: &Surrogate, options: &Options<'_>) -> PyResult<Answer> {
    let wanted = questions(options)?;
    let stats = job(options.py(), None, |progress, _| model.model.stats(&wanted, progress))?;
    Ok((json!(stats).to_string(), certnet_cli::describe_stats(&stats)))
}

#[pyfunction]
pub(crate) fn report(model: &Surrogate, path: PathBuf, options: &Options<'_>) -> PyResult<()> {
    let wanted = ReportOptions { stats: questions(options)?, check: get(options, "check")?.unwrap_or(false) };
    job(options.py(), None, |progress, _| write_file(path, certnet_report::report(&model.model, &wanted, progress)?))
}

/// The answer, and the samples.
#[pyfunction]
pub(crate) fn infer<'py>(
    model: &Surrogate,
    data: Vec<(String, f64, f64)>,
    options: &Options<'py>,
) -> PyResult<(Answer, Flat<'py>)> {
    let data = Vec::from_iter(data.into_iter().map(|(output, value, sigma)| Datum { output, value, sigma }));
    let mut wanted = InferOptions { problem: problem(options)?, ..InferOptions::default() };
    update!(wanted, options, exact, run_simulator);
    update!(wanted.chains, options, chains, draws, warmup, seed);
    let found = job(options.py(), None, |progress, _| model.model.infer(&data, &wanted, progress))?;
    let answer = (json!(found).to_string(), certnet_cli::describe_inference(&found));
    Ok((answer, PyArray1::from_vec(options.py(), found.samples)))
}

#[pyfunction]
pub(crate) fn fix_output(model: &Surrogate, point: Array<'_>, options: &Options<'_>) -> PyResult<Answer> {
    let (point, output, within) = (numbers(&point)?, get::<String>(options, "output")?, get(options, "within")?);
    let found = job(options.py(), None, |progress, _| {
        Ok(certnet_cli::fix_output(&model.model, output.as_deref(), point, within, progress))
    })?;
    found.map(|(_, text, summary)| (summary.to_string(), text)).map_err(raise)
}

/// The measurements in a table's file.
#[pyfunction]
pub(crate) fn read_data(model: &Surrogate, py: Python<'_>, path: PathBuf) -> PyResult<Vec<(String, f64, f64)>> {
    let data = job(py, None, |_, _| Ok(certnet_cli::read_data(&path, &model.model, |_| ())))?.map_err(raise)?;
    Ok(data.into_iter().map(|datum| (datum.output, datum.value, datum.sigma)).collect())
}

/// Writes the file, and gives what it states of its error.
#[pyfunction]
pub(crate) fn export(model: &Surrogate, path: PathBuf, options: &Options<'_>) -> PyResult<String> {
    let (format, layers) = (get::<String>(options, "format")?, get::<String>(options, "layers")?);
    let single = get(options, "f32")?.unwrap_or(false);
    job(options.py(), None, |_, _| {
        let usual = ExportOptions::for_path(&path, format.map(|name| name.parse()).transpose()?)?;
        let layers = layers.map_or(Ok(usual.layers), |name| name.parse())?;
        let export = model.model.export(&ExportOptions { single, layers, ..usual })?;
        write_file(&path, export.bytes).map(|()| export.accuracy.to_string())
    })
}
