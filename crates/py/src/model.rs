//! A built model.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use certnet::gpc::Basis;
use certnet::{Error, Form};
use numpy::{PyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::{bad_input, raise};
use crate::network::Network;
use crate::paper::dense_degrees;
use crate::work::{evaluation, in_batches, job};

/// Numbers row by row. The Python side gives them their shape.
pub(crate) type Flat<'py, T = f64> = Bound<'py, PyArray1<T>>;
pub(crate) type Array<'py> = PyReadonlyArrayDyn<'py, f64>;

/// The numbers of an array in C order, without a copy.
pub(crate) fn numbers<'a>(array: &'a Array<'_>) -> PyResult<&'a [f64]> {
    array.as_slice().ok().filter(|_| array.is_c_contiguous()).ok_or_else(|| bad_input("the array is not in C order"))
}

#[pyclass(frozen, module = "certnet._native")]
pub(crate) struct Surrogate {
    pub(crate) model: certnet::Surrogate,
    /// Whether the polynomial and the network have been compiled, which must happen in a pool.
    compiled: [AtomicBool; 2],
}

impl From<certnet::Surrogate> for Surrogate {
    fn from(model: certnet::Surrogate) -> Self {
        Self { model, compiled: Default::default() }
    }
}

impl Surrogate {
    /// Calls `map` on all points in order, a batch at a time.
    fn each_batch(
        &self,
        points: &Array<'_>,
        form: Form,
        mut map: impl FnMut(&[f64]) -> Result<(), Error> + Send,
    ) -> PyResult<()> {
        let (py, points, width) = (points.py(), numbers(points)?, self.model.parameters.len());
        let compiled = self.compiled.get(form as usize);
        if compiled.is_some_and(|compiled| compiled.load(Ordering::Acquire))
            && self.model.evaluator(form).is_ok_and(|evaluator| points.len() <= evaluator.rows_in_a_task() * width)
        {
            // Taking the GIL back can cost more than one point does.
            return if points.len() <= width { map(points) } else { py.detach(|| map(points)) }.map_err(raise);
        }
        evaluation(py, |progress| in_batches(points, width, progress, map))?;
        compiled.inspect(|compiled| compiled.store(true, Ordering::Release));
        Ok(())
    }
}

/// Appends without a copy where there is only one batch.
fn append(all: &mut Vec<f64>, batch: Vec<f64>) {
    if all.is_empty() { *all = batch } else { all.extend(batch) }
}

#[pymethods]
impl Surrogate {
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| certnet::Surrogate::load(path)).map(Self::from).map_err(raise)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        py.detach(|| certnet::Surrogate::from_bytes(data, "the pickled model")).map(Self::from).map_err(raise)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.model.save(path)).map_err(raise)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &py.detach(|| self.model.to_bytes()))
    }

    fn summary(&self) -> String {
        self.model.summary().to_string()
    }

    fn describe(&self) -> String {
        certnet_cli::describe(&self.model)
    }

    fn output_rows(&self) -> Vec<Vec<String>> {
        certnet_cli::output_rows(&self.model)
    }

    fn shortfall(&self) -> Option<String> {
        self.model.record.shortfall.map(|shortfall| shortfall.to_string())
    }

    fn evaluate<'py>(&self, points: Array<'py>, form: &str) -> PyResult<Flat<'py>> {
        let (form, mut values) = (form.parse().map_err(raise)?, Vec::new());
        self.each_batch(&points, form, |points| self.model.evaluate(form, points).map(|v| append(&mut values, v)))?;
        Ok(PyArray1::from_vec(points.py(), values))
    }

    fn gradient<'py>(&self, points: Array<'py>, form: &str) -> PyResult<Flat<'py>> {
        let (form, mut gradients) = (form.parse().map_err(raise)?, Vec::new());
        self.each_batch(&points, form, |points| {
            self.model.gradient(form, points).map(|both| append(&mut gradients, both.gradients))
        })?;
        Ok(PyArray1::from_vec(points.py(), gradients))
    }

    fn network(&self, py: Python<'_>) -> PyResult<Network> {
        job(py, None, |_, _| Ok(Network::new(self.model.network.clone(), 1.0)))
    }

    /// Each piece of an output: whether its basis is Chebyshev's, its degrees and its coefficients.
    fn polynomials<'py>(&self, py: Python<'py>, output: &str) -> PyResult<Vec<(bool, Flat<'py, i32>, Flat<'py>)>> {
        let pieces = self.model.outputs[self.model.output_index(output).map_err(raise)?].response.pieces();
        let pieces = pieces.iter().map(|piece| {
            let degrees = dense_degrees(piece.terms().iter().map(|term| &term.0), piece.dimension());
            let coefficients = PyArray1::from_iter(py, piece.terms().iter().map(|term| term.1));
            (piece.basis() == Basis::Chebyshev, PyArray1::from_vec(py, degrees), coefficients)
        });
        Ok(pieces.collect())
    }
}
