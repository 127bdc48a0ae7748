//! Basis pursuit.

use certnet::Step;
use certnet_pursuit::{Field, Problem};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::error::bad_input;
use crate::model::{Array, Flat, numbers};
use crate::work::evaluation;

/// The status; the value's limits and the residual's bound; the primal point; the dual point.
type Answer<'py> = (&'static str, (f64, f64, f64), Flat<'py>, Flat<'py>);

#[pyfunction]
pub(crate) fn basis_pursuit<'py>(
    matrix: Array<'py>,
    measurements: Array<'py>,
    is_complex: bool,
    epsilon: f64,
    tolerance: f64,
) -> PyResult<Answer<'py>> {
    let (py, field) = (matrix.py(), if is_complex { Field::Complex } else { Field::Real });
    let problem = Problem::new(field, numbers(&matrix)?, numbers(&measurements)?, epsilon).map_err(bad_input)?;
    let solution = evaluation(py, |progress| {
        Ok(problem.solve_with_progress(tolerance, |steps| progress.tell(Step::new("steps", steps))))
    })?;
    let solution = solution.map_err(bad_input)?;
    let (low, high) = solution.value.limits();
    let [primal, dual] = [solution.minimiser_estimate, solution.dual].map(|point| PyArray1::from_vec(py, point));
    Ok((solution.value.status(tolerance), (low, high, solution.residual.get()), primal, dual))
}
