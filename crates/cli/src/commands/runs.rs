//! `certnet fit`, `certnet points` and `certnet results`: runs that are made outside.

use std::path::{Path, PathBuf};

use certnet::problem::{Model, Problem, Runner};
use certnet::{BuildOptions, SampleError, Source};
use serde_json::json;

use super::arguments::count;
use super::build::{self, Tolerances};
use crate::table::{self, Block, Cause, Reader, Writer};
use crate::text::counted;
use crate::{Console, Error, OutputFile, Status};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct FitArgs {
    /// The problem file, with [parameters] and a [model] that lists its outputs
    problem: PathBuf,
    /// CSV or .npy: a row for each run, and a column for each parameter and each output
    runs: PathBuf,
    /// The model file [default: the problem's path, ending in .certnet]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    #[command(flatten)]
    tolerances: Tolerances,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct PointsArgs {
    /// The problem file
    problem: PathBuf,
    /// Where the points go, as CSV or .npy [default: `files.points` of [model], or else standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    tolerances: Tolerances,
    /// The most runs of the simulator
    #[arg(long, value_name = "N", value_parser = count, default_value_t = BuildOptions::default().max_runs)]
    max_runs: usize,
}

#[derive(clap::Args)]
pub(crate) struct ResultsArgs {
    /// The problem file
    problem: PathBuf,
    /// The rows that `points` wrote, with a further column for each output [default: `files.results` of [model]]
    results: Option<PathBuf>,
}

pub(crate) fn fit(args: FitArgs, console: &Console) -> Result<Status, Error> {
    let source = Source::read(&args.problem)?;
    let path = args.output.unwrap_or_else(|| args.problem.with_extension("certnet"));
    drop(OutputFile::create(&path, &[&args.problem, &args.runs])?);
    let runs = Runs::read(&args.runs, &source.parse(None)?, console)?;
    let options = args.tolerances.options();
    let model = console
        .with_progress(|progress| certnet::build_from_table(&source, &options, progress, &runs.points, &runs.values));
    build::save(&model.map_err(|error| runs.blame(error))?, &path, console)
}

pub(crate) fn points(args: PointsArgs, console: &Console) -> Result<Status, Error> {
    let source = Source::read(&args.problem)?;
    let problem = source.parse(None)?;
    let path = args.output.or_else(|| Some(files(&source, &problem)?.0));
    let file = OutputFile::optional(path.as_deref(), &[&args.problem])?;
    let options = BuildOptions { max_runs: args.max_runs, ..args.tolerances.options() };
    let points = console.with_progress(|progress| certnet::next_points(&source, &options, progress))?;
    let mut writer = Writer::new(console, file, problem.parameters.iter().map(|p| p.name.clone()).collect());
    writer.write(&points)?;
    let advice = match points.is_empty() {
        true => "no more runs are needed; next: certnet build, with the same options",
        false => "next: run them, add a column for each output, and give that table to certnet results",
    };
    match (writer.finish()?, path) {
        (Some(summary), Some(path)) => {
            let count = counted(points.len() / problem.parameters.len(), "point");
            console.print(&format!("wrote {count} to {}\n{advice}\n", path.display()), &summary)?;
        }
        _ => console.note(advice),
    }
    Ok(Status::Done)
}

pub(crate) fn results(args: ResultsArgs, console: &Console) -> Result<Status, Error> {
    let source = Source::read(&args.problem)?;
    let problem = source.parse(None)?;
    let path = args.results.or_else(|| Some(files(&source, &problem)?.1)).ok_or(Error::NoResults)?;
    let runs = Runs::read(&path, &problem, console)?;
    let awaited = certnet::record_results(&source, &runs.points, &runs.values).map_err(|error| runs.blame(error))?;
    let stored = runs.points.len() / problem.parameters.len();
    let text = format!("stored {}, {awaited} still awaited\nnext: certnet points\n", counted(stored, "run"));
    console.print(&text, &json!({ "stored": stored, "awaited": awaited }))?;
    Ok(Status::Done)
}

/// The files of points and of results, if the problem names them.
fn files(source: &Source, problem: &Problem) -> Option<(PathBuf, PathBuf)> {
    let Model::Simulator(simulator) = &problem.model else { return None };
    let Runner::Files { points, results } = &simulator.runner.as_ref()?.value else { return None };
    Some((source.folder().join(points), source.folder().join(results)))
}

/// A table of runs, with its parameters and its outputs apart.
struct Runs<'a> {
    path: &'a Path,
    block: Block,
    points: Vec<f64>,
    values: Vec<f64>,
}

impl<'a> Runs<'a> {
    fn read(path: &'a Path, problem: &Problem, console: &Console) -> Result<Self, Error> {
        let parameters = problem.parameters.iter().map(|parameter| parameter.name.as_str());
        let names = Vec::from_iter(parameters.chain(problem.outputs.iter().map(|output| output.name.as_str())));
        let mut reader = Reader::open(path, &names)?;
        reader.notes().iter().for_each(|note| console.note(note));
        let mut runs = Self { path, block: reader.read_all()?, points: Vec::new(), values: Vec::new() };
        for row in runs.block.values.chunks(names.len()) {
            let (point, values) = row.split_at(problem.parameters.len());
            runs.points.extend(point);
            runs.values.extend(values);
        }
        Ok(runs)
    }

    /// Gives a fault in one row its place in the file.
    fn blame(&self, error: certnet::Error) -> Error {
        match error {
            certnet::Error::Sample(cause @ (SampleError::Unusable { row, .. } | SampleError::NotAsked { row, .. })) => {
                table::Error {
                    path: self.path.into(),
                    place: self.block.place(row),
                    cause: Cause::Run(Box::new(cause)).into(),
                }
                .into()
            }
            other => self.block.blame(self.path, other),
        }
    }
}
