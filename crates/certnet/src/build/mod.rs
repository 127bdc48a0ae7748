//! The main job: a problem in, a surrogate out.

mod certified;
mod listing;
pub(crate) mod network;
pub(crate) mod tolerance;

use std::time::Instant;

use certnet_problem::{Model, Problem};
use tolerance::Tolerance;

use crate::lower::Meshed;
use crate::matrices::Matrices;
use crate::{BuildOptions, Contents, Error, Parameter, Progress, Record, Source, Surrogate, estimate};

/// Builds the polynomial and the network of each output of a problem.
///
/// A tolerance that is out of reach is no error: the result is the best surrogate within the limits, with the bound
/// that it does have and a [`Record::shortfall`].
pub fn build(source: &Source, options: &BuildOptions, progress: Progress<'_>) -> Result<Surrogate, Error> {
    let start = Instant::now();
    options.validate()?;
    let mut problem = source.parse(None)?;
    if problem.parameters.is_empty() {
        let remedy = "give an input a range under [parameters], such as `k = { range = [1, 2] }`";
        return Err(source.blame(problem.outputs[0].span.invalid("nothing in this problem is uncertain", remedy)));
    }
    if let Model::Simulator(_) = problem.model {
        return estimate::build_from_simulator(source, &problem, options, progress);
    }
    match problem.obstacle() {
        Some(obstacle) if options.require_certified => return Err(source.blame(obstacle)),
        Some(obstacle) => return estimate::build_from_solves(source, &problem, &obstacle, options, progress),
        None => {}
    }
    let listed_terms = listing::listed_terms(source, &problem, options)?;
    if listed_terms.is_some() {
        problem = source.parse(listed_terms)?;
    }

    progress.report(crate::Step::new("assembling", 0))?;
    let (system, part, notes) = if let Model::System(section) = &problem.model {
        (Matrices::read(source, section)?.affine(&problem)?, None, Vec::new())
    } else {
        let meshed = Meshed::new(source, &problem, 0)?;
        (meshed.system()?.system, Some(meshed.part()), meshed.notes())
    };
    let forms = certified::certify(&system, &wanted(&problem, options), options, start, progress)?;
    let record = Record {
        unknowns: system.operator.unknowns(),
        solves: forms.solves,
        seconds: start.elapsed().as_secs_f64(),
        part,
        notes,
        shortfall: forms.shortfall,
    };
    Surrogate::new(Contents {
        source: source.clone(),
        parameters: Parameter::all_of(&problem),
        outputs: forms.outputs,
        network: forms.network,
        reduced: forms.reduced,
        listed_terms,
        record,
    })
}

/// Each output's name and tolerance.
fn wanted<'a>(problem: &'a Problem, options: &BuildOptions) -> Vec<(&'a str, Tolerance)> {
    problem.outputs.iter().map(|output| (output.name.as_str(), Tolerance::new(options, output.abs_tol))).collect()
}
