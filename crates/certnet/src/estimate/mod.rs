//! Surrogates from samples: of a simulator, of a function, of a table of runs, or of a problem that is not affine.
//!
//! Their errors are estimates. Only the network's distance from the polynomial is proven.

mod assemble;
mod error;
mod external;
mod sampling;
mod simulation;
mod table;

use certnet_problem::{Model, Problem, Simulator};

pub use error::SampleError;
pub use external::{next_points, record_results};
pub(crate) use sampling::check_values;
pub(crate) use simulation::Simulation;
pub use table::build_from_table;

use crate::{BuildOptions, Error, Progress, Record, Solver, Source, Step, Surrogate};
use assemble::Plan;

/// Builds from a function. `source` has `[parameters]`, and a `[model]` with `outputs`.
///
/// `function` takes a batch of points and gives their outputs, both row by row in physical units. Its error ends the
/// build, and comes back as it is. Batches have at least `parallel` points where they can, if `[model]` gives that.
/// If it gives a `store`, each finished batch is kept there under the model's `version`, and never asked for again.
/// Then `function` may also answer only a batch's first points: those are kept, and it is called with the rest.
///
/// ```
/// use certnet::{BuildOptions, Error, Form, Progress, Source};
///
/// let source = Source::new("decay.toml", "parameters.k.range = [1, 2]\nmodel.outputs = ['left']");
/// let options = BuildOptions { tol: Some(1e-6), ..BuildOptions::default() };
/// let decay = |rates: &[f64]| Ok::<_, Error>(rates.iter().map(|k| (-k).exp()).collect());
/// let model = certnet::build_from_function(&source, &options, Progress::SILENT, decay)?;
/// assert!((model.evaluate(Form::Network, &[1.25])?[0] - (-1.25_f64).exp()).abs() < 1e-6);
/// assert!(!model.is_certified());
/// # Ok::<(), Error>(())
/// ```
pub fn build_from_function<E: From<Error>>(
    source: &Source,
    options: &BuildOptions,
    progress: Progress<'_>,
    mut function: impl FnMut(&[f64]) -> Result<Vec<f64>, E>,
) -> Result<Surrogate, E> {
    build_from_tasks(source, options, progress, |points| Ok(Finished { first: 0, values: function(points)? }))
}

/// Some runs of a batch, one after another.
#[derive(Clone, Debug, PartialEq)]
pub struct Finished {
    /// The row of the first among the points that were asked for.
    pub first: usize,
    /// Their outputs, row by row.
    pub values: Vec<f64>,
}

/// As [`build_from_function`], for runs that finish in any order. With a `store`, `function` answers any stretch of its
/// points, which is kept at once, and is then called with all the others. Without one it answers them all.
pub fn build_from_tasks<E: From<Error>>(
    source: &Source,
    options: &BuildOptions,
    progress: Progress<'_>,
    mut function: impl FnMut(&[f64]) -> Result<Finished, E>,
) -> Result<Surrogate, E> {
    let problem = source.parse(None)?;
    let simulator = simulator_of(source, &problem)?;
    let plan = Plan::new(source, &problem, options, "the model is a function", progress)?;
    let mut simulation = Simulation::elsewhere(source, &problem, simulator, simulator.store.is_some())?;
    let fit = plan.sample(simulation.batch(), |points| simulation.run_with(points, &mut function))?;
    Ok(plan.assemble(fit, simulation.record())?)
}

/// Builds from the simulator that the problem's `[model]` names.
pub(crate) fn build_from_simulator(
    source: &Source,
    problem: &Problem,
    options: &BuildOptions,
    progress: Progress<'_>,
) -> Result<Surrogate, Error> {
    let simulator = simulator_of(source, problem)?;
    let plan = Plan::new(source, problem, options, "the model is an outside simulator", progress)?;
    let mut simulation = Simulation::open(source, problem, simulator, false)?;
    let mut done = 0;
    let fit = plan.sample(simulation.batch(), |points| {
        let earlier = done;
        done += points.len() / problem.parameters.len();
        simulation.run(points, earlier, progress)
    })?;
    plan.assemble(fit, simulation.record())
}

/// Builds from our own solves of a problem that `obstacle` keeps from a certificate.
pub(crate) fn build_from_solves(
    source: &Source,
    problem: &Problem,
    obstacle: &certnet_problem::Error,
    options: &BuildOptions,
    progress: Progress<'_>,
) -> Result<Surrogate, Error> {
    let cause = obstacle.cause.to_string();
    let plan = Plan::new(source, problem, options, &cause, progress)?;
    let solver = Solver::new(source)?;
    let mut done = 0;
    let fit = plan.sample(1, |points| {
        let watch = |step: Step<'_>| progress.tell(Step::new("runs", done + step.done));
        let values = solver.solve(points, Progress::new(&watch));
        done += points.len() / problem.parameters.len();
        values
    })?;
    let (part, notes) = solver.meshed().map(|meshed| (meshed.part(), meshed.notes())).unzip();
    plan.assemble(
        fit,
        Record { unknowns: solver.unknowns(), part, notes: notes.unwrap_or_default(), ..Record::default() },
    )
}

pub(crate) fn simulator_of<'a>(source: &Source, problem: &'a Problem) -> Result<&'a Simulator, Error> {
    match &problem.model {
        Model::Simulator(simulator) => Ok(simulator),
        _ => Err(SampleError::NotASimulator { path: source.path().into() }.into()),
    }
}
