//! The index sets and constructions of Schwab and Zech (2018).

use certnet::Construction;
use certnet::gpc::theory::{Holomorphy, Sequence, Weights};
use certnet::gpc::{Basis, MultiIndex, Polynomial, Response};
use certnet_construct::paper::{self, Approximation};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::error::{bad_input, raise};
use crate::model::Flat;
use crate::network::Network;
use crate::work::job;

/// The most entries in a table of degrees.
const MAX_ENTRIES: usize = 1 << 28;
/// The largest total degree of a term.
const MAX_DEGREE: u32 = 1000;

/// A row of `dimension` degrees for each index.
pub(crate) fn dense_degrees<'a>(indices: impl ExactSizeIterator<Item = &'a MultiIndex>, dimension: usize) -> Vec<i32> {
    let mut degrees = vec![0; indices.len() * dimension];
    for (index, row) in indices.zip(degrees.chunks_mut(dimension)) {
        index.factors().iter().for_each(|factor| row[factor.variable as usize] = factor.degree as i32);
    }
    degrees
}

fn indices(degrees: &[Vec<u32>], dimension: usize) -> PyResult<Vec<MultiIndex>> {
    let fits =
        |row: &Vec<u32>| row.len() == dimension && row.iter().map(|&n| u64::from(n)).sum::<u64>() <= MAX_DEGREE.into();
    if dimension == 0 || !degrees.iter().all(fits) {
        return Err(bad_input(format!(
            "each term needs a degree for every variable, with a sum of at most {MAX_DEGREE}"
        )));
    }
    Ok(degrees.iter().map(|row| MultiIndex::from_degrees(row)).collect())
}

fn first<'py>(
    py: Python<'py>,
    count: usize,
    dimension: usize,
    take: impl FnOnce() -> Vec<MultiIndex> + Send,
) -> PyResult<Flat<'py, i32>> {
    if dimension == 0 || count.saturating_mul(dimension) > MAX_ENTRIES {
        return Err(bad_input(format!("an index set needs a variable, and can hold at most {MAX_ENTRIES} degrees")));
    }
    Ok(PyArray1::from_vec(py, job(py, None, |_, _| Ok(dense_degrees(take().iter(), dimension)))?))
}

fn holomorphy(b: Vec<f64>, epsilon: f64, supremum: f64) -> PyResult<Holomorphy> {
    Sequence::listed(b).and_then(|b| Holomorphy::new(b, epsilon, supremum)).map_err(bad_input)
}

#[pyfunction]
pub(crate) fn index_set(py: Python<'_>, b: Vec<f64>, epsilon: f64, count: usize) -> PyResult<Flat<'_, i32>> {
    let (dimension, function) = (b.len(), holomorphy(b, epsilon, 1.0)?);
    first(py, count, dimension, || function.indices().take(count).collect())
}

#[pyfunction]
pub(crate) fn weighted_index_set(py: Python<'_>, beta: Vec<f64>, q: f64, count: usize) -> PyResult<Flat<'_, i32>> {
    let dimension = beta.len();
    let weights = Sequence::listed(beta).and_then(|beta| Weights::new(beta, q)).map_err(bad_input)?;
    first(py, count, dimension, || weights.indices().take(count).collect())
}

#[pyfunction]
pub(crate) fn coefficient_bounds(
    py: Python<'_>,
    b: Vec<f64>,
    epsilon: f64,
    supremum: f64,
    degrees: Vec<Vec<u32>>,
) -> PyResult<Flat<'_>> {
    let (indices, function) = (indices(&degrees, b.len())?, holomorphy(b, epsilon, supremum)?);
    let bounds = job(py, None, |_, _| Ok(indices.iter().map(|index| function.cauchy_bound(index).get()).collect()))?;
    Ok(PyArray1::from_vec(py, bounds))
}

/// A network on inputs of size at most `reach`, with the bound on its error.
fn built(
    py: Python<'_>,
    reach: f64,
    build: impl FnOnce() -> Result<Approximation, paper::Error> + Send,
) -> PyResult<(Network, f64)> {
    job(py, None, |_, _| Ok(build().map(|built| (Network::new(built.network, reach), built.error.get()))))?
        .map_err(bad_input)
}

#[pyfunction]
pub(crate) fn sawtooth(py: Python<'_>, levels: u32) -> PyResult<(Network, f64)> {
    built(py, 1.0, || Ok(Approximation { network: paper::sawtooth(levels)?, error: Default::default() }))
}

#[pyfunction]
pub(crate) fn square(py: Python<'_>, levels: u32) -> PyResult<(Network, f64)> {
    built(py, 1.0, || paper::square(levels))
}

#[pyfunction]
pub(crate) fn product(py: Python<'_>, reach: f64, accuracy: f64) -> PyResult<(Network, f64)> {
    built(py, reach, || paper::product(reach, accuracy))
}

#[pyfunction]
pub(crate) fn product_tree(py: Python<'_>, factors: u32, accuracy: f64) -> PyResult<(Network, f64)> {
    built(py, 1.0, || paper::product_tree(factors, accuracy))
}

#[pyfunction]
pub(crate) fn product_chain(py: Python<'_>, factors: u32, accuracy: f64) -> PyResult<(Network, f64)> {
    built(py, 1.0, || paper::product_chain(factors, accuracy))
}

#[pyfunction]
pub(crate) fn polynomial_network(
    py: Python<'_>,
    chebyshev: bool,
    degrees: Vec<Vec<u32>>,
    coefficients: Vec<f64>,
    accuracy: f64,
    construction: &str,
) -> PyResult<(Network, f64)> {
    let construction = construction.parse().map_err(raise)?;
    if !(accuracy > 0.0 && accuracy.is_finite()) {
        return Err(raise(certnet::Error::NotPositive { what: "the accuracy", value: accuracy }));
    }
    if coefficients.len() != degrees.len() || !coefficients.iter().map(|c| c * c).sum::<f64>().is_finite() {
        return Err(bad_input("each term needs one finite coefficient"));
    }
    let dimension = degrees.first().map_or(0, Vec::len);
    let terms = indices(&degrees, dimension)?.into_iter().zip(coefficients);
    let basis = if chebyshev { Basis::Chebyshev } else { Basis::Monomial };
    let responses = [Response::Single(Polynomial::new(basis, dimension, terms))];
    built(py, 1.0, || {
        let built = match construction {
            Construction::Compact => certnet_construct::compact(&responses, &[accuracy]),
            Construction::Paper => certnet_construct::paper(&responses, &[accuracy])?,
        };
        Ok(Approximation { network: built.network, error: built.emulation[0] })
    })
}
