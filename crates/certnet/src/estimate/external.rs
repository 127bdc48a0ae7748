//! Runs on a batch system: the next points go out, and their results come back.
//!
//! Nothing but the store lasts between the steps. The fit is deterministic, so it is replayed from there.

use certnet_problem::Parameter;

use super::assemble::Plan;
use super::error::{SampleError, describe};
use super::sampling::check_values;
use super::{Simulation, simulator_of};
use crate::{BuildOptions, Error, Progress, Source};

/// The points, row by row, whose runs a build with these options needs next. With none, the build needs no more.
pub fn next_points(source: &Source, options: &BuildOptions, progress: Progress<'_>) -> Result<Vec<f64>, Error> {
    let problem = source.parse(None)?;
    let plan = Plan::new(source, &problem, options, "the model is an outside simulator", progress)?;
    let mut simulation = Simulation::open(source, &problem, simulator_of(source, &problem)?, false)?;
    let replay = plan.sample(simulation.batch(), |points| simulation.replay(points));
    match replay {
        Err(Error::Sample(SampleError::Pending { points, .. })) => {
            simulation.runs.await_results(&points).map_err(|error| simulation.explain(error))?;
            Ok(points.concat())
        }
        other => other.map(|_| Vec::new()),
    }
}

/// Stores the outputs at points that [`next_points`] gave, in any order and any number of parts, and returns how many
/// runs are still awaited. The points may have been rounded to six digits. A later result replaces an earlier one.
pub fn record_results(source: &Source, points: &[f64], values: &[f64]) -> Result<usize, Error> {
    let problem = source.parse(None)?;
    let mut simulation = Simulation::open(source, &problem, simulator_of(source, &problem)?, false)?;
    if !points.len().is_multiple_of(problem.parameters.len()) {
        return Err(Error::PointShape { numbers: points.len(), parameters: problem.parameters.len() });
    }
    check_values(&problem, points, values)?;
    let mut asked = simulation.runs.points().map_err(|error| simulation.explain(error))?;
    let mut exact = Vec::new();
    for (row, point) in points.chunks(problem.parameters.len()).enumerate() {
        let near = asked.iter_mut().filter_map(|run| Some((distance(&problem.parameters, &run.0, point)?, run)));
        let Some((_, (known, awaited))) = near.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            return Err(SampleError::NotAsked { row, at: describe(&problem.parameters, point) }.into());
        };
        exact.extend_from_slice(known);
        *awaited = false;
    }
    simulation.keep(&exact, values)?;
    Ok(asked.iter().filter(|(_, awaited)| *awaited).count())
}

/// The distance in units of the ranges, if `given` could be `asked` after rounding.
fn distance(parameters: &[Parameter], asked: &[f64], given: &[f64]) -> Option<f64> {
    let along = |((parameter, asked), given): ((&Parameter, &f64), &f64)| {
        let gap = (asked - given).abs() / parameter.range.radius();
        (gap <= (1e-5 * asked.abs() / parameter.range.radius()).clamp(1e-5, 1e-3)).then_some(gap)
    };
    (asked.len() == given.len()).then(|| parameters.iter().zip(asked).zip(given).map(along).sum())?
}
