//! Explanations of ONNX models. A call crosses as the command's own words, with arrays and models as files in memory.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc;

use certnet_cli::explain::{Held, Job, Outcome, Request, ending_of};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::answers::Answer;
use crate::error::raise;
use crate::model::Flat;
use crate::work::job;

/// The answer, its notes, the map, the mask, and a file for each ending.
type Explained<'py> =
    (Answer, Vec<String>, Option<Flat<'py, f32>>, Option<Flat<'py, f32>>, Vec<(&'static str, Bound<'py, PyBytes>)>);

#[pyfunction]
pub(crate) fn explain(
    py: Python<'_>,
    words: Vec<OsString>,
    held: BTreeMap<PathBuf, PyBackedBytes>,
    listener: Option<Py<PyAny>>,
) -> PyResult<Explained<'_>> {
    let request = Request::parse(words).map_err(raise)?;
    let (notes, noted) = mpsc::channel();
    let answered = job(py, listener, |progress, _| {
        let held = Held::from_iter(held.iter().map(|(name, bytes)| (name.as_path(), &bytes[..])));
        let note = |note: &str| drop(notes.send(note.to_owned()));
        Ok(Job::new(&request, &held, &note).and_then(|job| Ok((job.run(&job.endings(), progress)?, job.endings()))))
    })?;
    let (Outcome { text, summary, map, mask, files }, endings) = answered.map_err(raise)?;
    let [map, mask] = [map, mask].map(|values| values.map(|values| PyArray1::from_vec(py, values)));
    let files = endings.into_iter().zip(files.iter().map(|file| PyBytes::new(py, file))).collect();
    Ok(((summary.to_string(), text), noted.try_iter().collect(), map, mask, files))
}

/// Writes the one of `files` whose ending the path has.
#[pyfunction]
pub(crate) fn save_explanation(py: Python<'_>, path: PathBuf, files: BTreeMap<String, PyBackedBytes>) -> PyResult<()> {
    let ending = ending_of(&path, &Vec::from_iter(files.keys().map(String::as_str))).map_err(raise)?;
    py.detach(|| certnet::write_file(&path, &files[ending])).map_err(raise)
}
