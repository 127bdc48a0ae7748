//! A surrogate from runs that the user already has.

use certnet_fit::{Fit, Stop, regress};
use certnet_problem::Parameter;

use super::assemble::Plan;
use super::sampling::check_values;
use super::simulator_of;
use crate::{BuildOptions, Error, Progress, Record, Source, Step, Surrogate, check_points};

/// A table should span at least this share of each range.
const COVERAGE: f64 = 0.8;

/// Builds from a table of runs by sparse least squares. `source` has `[parameters]`, and a `[model]` with `outputs`;
/// `points` and `values` go row by row, in physical units.
///
/// The tolerance does not steer the fit: it sizes the network, and says whether the table was enough.
pub fn build_from_table(
    source: &Source,
    options: &BuildOptions,
    progress: Progress<'_>,
    points: &[f64],
    values: &[f64],
) -> Result<Surrogate, Error> {
    let problem = source.parse(None)?;
    simulator_of(source, &problem)?;
    let plan = Plan::new(source, &problem, options, "the model is a table of runs", progress)?;
    let runs = check_points(&crate::Parameter::all_of(&problem), points)?;
    check_values(&problem, points, values)?;
    let parameters = &problem.parameters;
    let to_unit = |point: &[f64]| parameters.iter().zip(point).map(|(p, &x)| p.range.to_unit(x)).collect();
    let unit: Vec<Vec<f64>> = points.chunks(parameters.len()).map(to_unit).collect();
    let proceed = |share: f64| progress.report(Step::of("fitting, in percent", (100.0 * share) as usize, 100));
    let outputs = regress(&unit, values, problem.outputs.len(), proceed)?;
    let mut notes = vec!["The estimate is from the table's own rows. Far from them, as at the box's corners, the error can be much larger.".into()];
    notes.extend(thinly_covered(parameters, &unit));
    plan.assemble(Fit { outputs, runs, stop: Stop::MaxRuns }, Record { notes, ..Record::default() })
}

/// A warning of the parameters whose ranges the rows do not span.
fn thinly_covered(parameters: &[Parameter], unit: &[Vec<f64>]) -> Option<String> {
    let share = |j: usize| {
        let (low, high) = unit.iter().fold((1.0_f64, -1.0_f64), |(low, high), y| (low.min(y[j]), high.max(y[j])));
        0.5 * (high - low)
    };
    let thin = parameters.iter().enumerate().filter(|(j, _)| share(*j) < COVERAGE);
    let names: Vec<_> = thin.map(|(j, p)| format!("{:.0}% of the range of `{}`", 100.0 * share(j), p.name)).collect();
    (!names.is_empty())
        .then(|| format!("The rows span only {}. Outside that, the surrogate is a guess.", names.join(", ")))
}
