//! `certnet build`.

use std::path::{Path, PathBuf};

use certnet::{BuildOptions, Construction, Source, Surrogate};

use super::arguments::{count, real};
use super::one_of;
use crate::output::refuse_overwrite;
use crate::{Console, Error, OutputFile, Status, describe};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Args {
    /// The problem file
    problem: PathBuf,
    /// The model file [default: the problem's path, ending in .certnet]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    #[command(flatten)]
    tolerances: Tolerances,
    /// The time limit of a certified build
    #[arg(long, value_name = "S", value_parser = real, default_value_t = BuildOptions::default().max_seconds)]
    max_seconds: f64,
    /// The most runs of a simulator
    #[arg(long, value_name = "N", value_parser = count, default_value_t = BuildOptions::default().max_runs)]
    max_runs: usize,
    /// Build the reduced form even if the polynomial meets its tolerance
    #[arg(long)]
    reduced: bool,
    /// How the network is made: with the fewest weights, or as in the paper
    #[arg(long, default_value = "compact", ignore_case = true)]
    #[arg(value_parser = one_of::<Construction>(&Construction::NAMES))]
    construction: Construction,
    /// Fail if the error can only be estimated
    #[arg(long)]
    require_certified: bool,
}

#[derive(clap::Args)]
pub(super) struct Tolerances {
    /// The tolerance, relative to each output's scale [default: 1% of the output's variation]
    #[arg(long, value_name = "X", value_parser = real)]
    tol: Option<f64>,
    /// The tolerance in the outputs' own units; of two tolerances, the tighter holds
    #[arg(long, value_name = "X", value_parser = real)]
    abs_tol: Option<f64>,
}

impl Tolerances {
    /// The default options, with these tolerances.
    pub(super) fn options(&self) -> BuildOptions {
        BuildOptions { tol: self.tol, abs_tol: self.abs_tol, ..BuildOptions::default() }
    }
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let Args { problem, output, tolerances, max_seconds, max_runs, reduced, construction, require_certified } = args;
    let Tolerances { tol, abs_tol } = tolerances;
    let options = BuildOptions { tol, abs_tol, max_seconds, reduced, construction, require_certified, max_runs };
    options.validate()?;
    let source = Source::read(&problem)?;
    let path = output.unwrap_or_else(|| problem.with_extension("certnet"));
    // This finds a path that cannot be written before the work, and leaves nothing behind if the build is killed.
    drop(OutputFile::create(&path, &[&problem])?);
    let model = console.with_progress(|progress| certnet::build(&source, &options, progress))?;
    save(&model, &path, console)
}

/// Writes a new model, and prints what it is.
pub(super) fn save(model: &Surrogate, path: &Path, console: &Console) -> Result<Status, Error> {
    for name in model.source.files().keys() {
        refuse_overwrite(path, &model.source.folder().join(name))?;
    }
    OutputFile::create(path, &[model.source.path()])?.finish(&model.to_bytes())?;
    let mut summary = model.summary();
    summary["model"] = path.to_string_lossy().into();
    console.print(&format!("{}\nwrote {}\n", describe(model), path.display()), &summary)?;
    let Some(shortfall) = model.record.shortfall else { return Ok(Status::Done) };
    if console.wants_json() {
        console.note(&shortfall.to_string());
    }
    Ok(Status::ToleranceMissed)
}
