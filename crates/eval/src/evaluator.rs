//! Batches: their shapes, the box, and their division between threads.

use std::sync::{Arc, OnceLock};

use certnet_gpc::Range;
use rayon::prelude::*;

use crate::InstructionSet;
use crate::gradient::{self, Gradients};
use crate::program::{Stage, Values};
use crate::tape::Tape;
use crate::tile::Axis;

/// Why a batch was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The first value that is outside its range, or NaN. Rows and parameters count from 0.
    #[error("row {row}, parameter {parameter} (both from 0): {value} is outside the range [{low}, {high}]")]
    #[allow(missing_docs)]
    Outside { row: usize, parameter: usize, value: f64, low: f64, high: f64 },
    /// The points are no whole number of rows.
    #[error("{numbers} numbers do not make whole points of {parameters} parameters")]
    #[allow(missing_docs)]
    Ragged { numbers: usize, parameters: usize },
}

/// Checks that `points` are whole rows inside the box of `ranges`. Every evaluation does this by itself.
pub fn check_points(points: &[f64], ranges: &[Range]) -> Result<(), Error> {
    let parameters = ranges.len();
    count_rows(points, parameters)?;
    let Some(at) = points.iter().zip(ranges.iter().cycle()).position(|(&x, range)| !range.contains(x)) else {
        return Ok(());
    };
    let (row, parameter) = (at / parameters, at % parameters);
    let range = ranges[parameter];
    Err(Error::Outside { row, parameter, value: points[at], low: range.low(), high: range.high() })
}

/// A box of no parameters has one point.
fn count_rows(points: &[f64], parameters: usize) -> Result<usize, Error> {
    let numbers = points.len();
    if !numbers.is_multiple_of(parameters) {
        return Err(Error::Ragged { numbers, parameters });
    }
    Ok(numbers.checked_div(parameters).unwrap_or(1))
}

/// Values and their gradients.
#[derive(Clone, Debug, PartialEq)]
pub struct Derivatives {
    /// By point, then by output.
    pub values: Vec<f64>,
    /// ∂ output / ∂ parameter in physical units: by point, then by output, then by parameter.
    pub gradients: Vec<f64>,
}

/// A compiled model on a box. Points and results are row-major, a row for each point.
#[derive(Clone, Debug)]
pub struct Evaluator {
    axes: Vec<Axis>,
    stages: Vec<Stage>,
    /// The whole model without dense stages, for gradients.
    tape: Arc<Tape>,
    sweeps: OnceLock<Vec<Vec<std::ops::Range<usize>>>>,
    pub(crate) instructions: InstructionSet,
}

impl Evaluator {
    pub(crate) fn new(tape: Arc<Tape>, stages: Vec<Stage>, ranges: &[Range]) -> Self {
        let axes = ranges.iter().copied().map(Axis::new).collect();
        Self { axes, stages, tape, sweeps: OnceLock::new(), instructions: InstructionSet::default() }
    }

    /// The length of a point.
    pub fn inputs(&self) -> usize {
        self.axes.len()
    }

    /// The number of values at each point.
    pub fn outputs(&self) -> usize {
        self.tape.outputs.len()
    }

    /// The outputs at each point.
    pub fn evaluate(&self, points: &[f64]) -> Result<Vec<f64>, Error> {
        let mut values = vec![0.0; count_rows(points, self.inputs())? * self.outputs()];
        self.evaluate_into(points, &mut values).map(|()| values)
    }

    /// The outputs at each point, with their gradients. At a kink, the gradient is that of one side or between them.
    pub fn differentiate(&self, points: &[f64]) -> Result<Derivatives, Error> {
        let count = count_rows(points, self.inputs())? * self.outputs();
        let (mut values, mut gradients) = (vec![0.0; count], vec![0.0; count * self.inputs()]);
        self.differentiate_into(points, &mut values, &mut gradients).map(|()| Derivatives { values, gradients })
    }

    /// [`Evaluator::evaluate`] into the caller's buffer, whose contents mean nothing after an error.
    ///
    /// # Panics
    /// If `values` does not have one row for each point.
    pub fn evaluate_into(&self, points: &[f64], values: &mut [f64]) -> Result<(), Error> {
        let Some(rows) = self.rows(points, values)? else { return self.check(points) };
        let (stages, axes, task) = (&self.stages[..], &self.axes[..], self.rows_in_a_task());
        let run = |points: &[f64], values: &mut [f64]| {
            let rows = values.len() / self.outputs();
            self.instructions.arch.dispatch(Values { stages, axes, rows, points, values })
        };
        let inside = if rows <= task || axes.is_empty() {
            run(points, values)
        } else {
            let tasks = points.par_chunks(task * self.inputs()).zip(values.par_chunks_mut(task * self.outputs()));
            tasks.all(|(points, values)| run(points, values))
        };
        if inside { Ok(()) } else { self.check(points) }
    }

    /// [`Evaluator::differentiate`] into the caller's buffers, whose contents mean nothing after an error.
    ///
    /// # Panics
    /// If `values` does not have one row for each point, or `gradients` one for each value.
    pub fn differentiate_into(&self, points: &[f64], values: &mut [f64], gradients: &mut [f64]) -> Result<(), Error> {
        assert_eq!(gradients.len(), values.len() * self.inputs(), "each value needs room for its gradient");
        let Some(rows) = self.rows(points, values)? else { return self.check(points) };
        let (tape, axes, task) = (&*self.tape, &self.axes[..], self.rows_in_a_task());
        let sweeps = self.sweeps.get_or_init(|| gradient::sweeps(tape));
        let run = |points: &[f64], values: &mut [f64], gradients: &mut [f64]| {
            let rows = values.len() / self.outputs();
            self.instructions.arch.dispatch(Gradients { tape, sweeps, axes, rows, points, values, gradients })
        };
        let inside = if rows <= task || axes.is_empty() {
            run(points, values, gradients)
        } else {
            let tasks = points.par_chunks(task * self.inputs()).zip(values.par_chunks_mut(task * self.outputs()));
            let tasks = tasks.zip(gradients.par_chunks_mut(task * self.outputs() * self.inputs()));
            tasks.all(|((points, values), gradients)| run(points, values, gradients))
        };
        if inside { Ok(()) } else { self.check(points) }
    }

    /// The number of points, unless there is nothing to compute.
    fn rows(&self, points: &[f64], values: &[f64]) -> Result<Option<usize>, Error> {
        let rows = count_rows(points, self.inputs())?;
        let rows = if self.axes.is_empty() { values.len() / self.outputs().max(1) } else { rows };
        assert_eq!(values.len(), rows * self.outputs(), "each point needs room for its values");
        Ok((!values.is_empty()).then_some(rows))
    }

    /// A batch of up to this many points stays on the calling thread: whole tiles, and enough of them to pay for waking
    /// another. It depends on the model alone.
    pub fn rows_in_a_task(&self) -> usize {
        let work = self.tape.terms.len() + 8 * (self.tape.steps.len() + self.inputs()) + 1;
        ((1 << 23) / work).clamp(64, 8192).next_multiple_of(64)
    }

    fn check(&self, points: &[f64]) -> Result<(), Error> {
        check_points(points, &self.axes.iter().map(|axis| axis.range).collect::<Vec<_>>())
    }
}
