//! `certnet stats`.

use std::path::{Path, PathBuf};

use certnet::answers::{OutputStats, Stats, StatsOptions};
use certnet::{Source, Surrogate, check_points};

use super::arguments::{count, real};
use super::points::open_points;
use crate::text::{columns, counted, limits, listed, number, shares, shortened};
use crate::{Console, Error, Status};

/// The most rows of Sobol indices, and of drivers, that are printed.
const SHOWN: usize = 10;
const FEW: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    questions: Questions,
    /// Give only the mean, the deviation and the Sobol indices; these are sampled only for a max or min output, a
    /// missed tolerance or --samples
    #[arg(long, conflicts_with_all = ["above", "below", "quantile"])]
    moments: bool,
}

/// The arguments that `stats` and `report` share.
#[derive(clap::Args)]
pub(crate) struct Questions {
    /// The probability that an output exceeds a threshold; may be repeated
    #[arg(long, value_name = "NAME=T", value_parser = threshold)]
    above: Vec<(String, f64)>,
    /// The probability that an output stays under a threshold; may be repeated
    #[arg(long, value_name = "NAME=T", value_parser = threshold)]
    below: Vec<(String, f64)>,
    /// The level of a quantile, between 0 and 1; may be repeated [default: 0.05, 0.5 and 0.95]
    #[arg(long, value_name = "Q", value_parser = real, allow_negative_numbers = true)]
    quantile: Vec<f64>,
    /// Settle the samples that are too close to a threshold with true solves
    #[arg(long)]
    settle: bool,
    /// The most true solves for one threshold
    #[arg(long, value_name = "N", value_parser = count, default_value_t = StatsOptions::default().max_solves)]
    max_solves: usize,
    /// A problem file with new distributions, on the same ranges
    #[arg(long, value_name = "FILE")]
    problem: Option<PathBuf>,
    /// Your own points, which may be correlated, in place of the distributions (CSV or .npy)
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,
    /// The number of random points [default: 1e6, and up to 1e8 for a rare event]
    #[arg(long, value_name = "N", value_parser = count)]
    draws: Option<usize>,
    /// The confidence level of the limits that rest on samples
    #[arg(long, value_name = "LEVEL", value_parser = real, default_value_t = StatsOptions::default().confidence)]
    confidence: f64,
    /// The seed of the random points
    #[arg(long, default_value_t = StatsOptions::default().seed)]
    seed: u64,
    /// Run the simulator that the model file names; give this only for a file that you trust
    #[arg(long)]
    run_simulator: bool,
}

impl Questions {
    /// The files that these arguments name.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.problem.iter().chain(&self.samples).map(PathBuf::as_path)
    }

    /// Reads those files.
    pub(crate) fn options(self, model: &Surrogate, console: &Console) -> Result<StatsOptions, Error> {
        let read = |path: PathBuf| -> Result<Vec<f64>, Error> {
            let block = open_points(console, &path, &model.parameters)?.read_all()?;
            check_points(&model.parameters, &block.values).map_err(|error| block.blame(&path, error))?;
            Ok(block.values)
        };
        let usual = StatsOptions::default();
        Ok(StatsOptions {
            above: self.above,
            below: self.below,
            quantiles: if self.quantile.is_empty() { usual.quantiles.clone() } else { self.quantile },
            settle: self.settle,
            max_solves: self.max_solves,
            problem: self.problem.map(Source::read).transpose()?,
            samples: self.samples.map(read).transpose()?,
            draws: self.draws,
            confidence: self.confidence,
            seed: self.seed,
            run_simulator: self.run_simulator,
            ..usual
        })
    }
}

fn threshold(text: &str) -> Result<(String, f64), &'static str> {
    let parts = text.rsplit_once('=').and_then(|(name, value)| Some((name.trim().into(), value.trim().parse().ok()?)));
    parts.ok_or("give an output's name and a number with a decimal point, such as peak=85.5")
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let model = Surrogate::load(&args.model)?;
    let mut options = args.questions.options(&model, console)?;
    if args.moments {
        (options.range, options.quantiles) = (false, Vec::new());
    }
    let stats = console.with_progress(|progress| model.stats(&options, progress))?;
    console.print(&describe_stats(&stats), &serde_json::json!(stats))?;
    Ok(Status::Done)
}

/// What `stats` prints.
pub fn describe_stats(stats: &Stats) -> String {
    let mut text = String::new();
    for output in &stats.outputs {
        let parts = [figure_table(output), sobol_table(output), remarks(output)];
        text.extend(parts.into_iter().filter(|part| !part.is_empty()).map(|part| part + "\n"));
    }
    stats.notes.iter().fold(format!("{text}{}\n", stats.covers), |text, note| format!("{text}Note: {note}\n"))
}

fn figure_table(output: &OutputStats) -> String {
    let title = format!("{} ({})", shortened(&output.name), output.guarantee);
    let heading = [title.as_str(), "limits are", "value", "low", "high"].map(String::from).to_vec();
    let rows =
        output.figures().into_iter().map(|(name, bracket)| [&[name, bracket.basis()][..], &limits(&bracket)].concat());
    columns(&Vec::from_iter([heading].into_iter().chain(rows)), 2)
}

fn sobol_table(output: &OutputStats) -> String {
    let ranking = output.ranking();
    let Some((_, leader)) = ranking.first() else { return String::new() };
    let title = format!("Sobol indices ({})", leader.total.basis());
    let mut rows = vec![[title.as_str(), "first", "low", "high", "total", "low", "high"].map(String::from).to_vec()];
    for (name, indices) in ranking.iter().take(SHOWN) {
        rows.push([&[shortened(name)][..], &shares(&indices.first), &shares(&indices.total)].concat());
    }
    for pair in output.notable_pairs() {
        rows.push(
            [&[pair.parameters.each_ref().map(|name| shortened(name)).join(" with ")][..], &shares(&pair.bracket)]
                .concat(),
        );
    }
    match ranking.len().saturating_sub(SHOWN) {
        0 => columns(&rows, 1),
        rest => format!("{}and {}, which --json lists\n", columns(&rows, 1), counted(rest, "smaller one")),
    }
}

/// Where the extremes are, and what drives each event.
fn remarks(output: &OutputStats) -> String {
    let mut text = String::new();
    for (end, extreme) in [("min", &output.min), ("max", &output.max)] {
        let Some(extreme) = extreme else { continue };
        let values = extreme.point.0.iter().map(|(name, x)| format!("{name} = {}", number(*x, 6)));
        text += &format!("{end} at {}\n", listed(&Vec::from_iter(values)));
    }
    for chance in output.chances() {
        text += &format!("{}: {}\n", chance.label(&output.name), chance.account());
        for driver in chance.drivers.iter().take(FEW) {
            let [inside, usual] = [driver.mean_in_event, driver.mean].map(|mean| number(mean, 4));
            let (name, strength) = (shortened(&driver.parameter), number(driver.strength, 2));
            text += &format!("  estimated driver {name} (strength {strength}): mean {inside} there, against {usual}\n");
        }
    }
    text
}
