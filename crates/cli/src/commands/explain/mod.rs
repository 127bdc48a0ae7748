//! `certnet explain`. The Python package asks the same [`Job`] as the command does.

mod comparison;
mod error;
mod input;
mod job;
mod outcome;
mod plots;
mod settings;
mod surrogate;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde_json::json;

pub use self::error::ExplainError;
use self::error::refuse;
pub use self::input::Held;
pub use self::job::Job;
pub use self::outcome::Outcome;
use super::arguments::count;
use crate::{Console, Error, OutputFile, Status};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where the result goes: .png, .csv or .npy; .html for a plot of a sound or of `--compare`; .wav for kept bands
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// For a surrogate: how near the output must stay, in its own units [default: a tenth of its deviation]
    #[arg(long, value_name = "EPS", conflicts_with_all = ["Settings", "Reading"])]
    within: Option<f64>,
    #[command(flatten)]
    request: Request,
}

/// What is asked, apart from where the answer goes.
#[derive(clap::Args)]
pub struct Request {
    /// An ONNX model, or a model file from `build`
    model: PathBuf,
    /// A PNG or JPEG picture, a WAV sound, a .npy array or a CSV table; for a surrogate, a table of points
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Which input to take from a file that holds several, counting from 1; for --compare or --shared also as 1-20,25
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = span)]
    row: Vec<RangeInclusive<usize>>,
    /// The output to explain: a network's by position from 0, a surrogate's by name [default: the largest; the only one]
    #[arg(long, value_name = "OUTPUT")]
    target: Option<String>,
    #[command(flatten)]
    settings: settings::Settings,
    #[command(flatten)]
    reading: input::Reading,
}

fn span(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let span = count(first.trim())?..=count(last.trim())?;
    if span.is_empty() { Err("give the lower row first") } else { Ok(span) }
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    if certnet::is_model_file(&args.request.model) {
        return surrogate::run(&args, console);
    }
    if args.within.is_some() {
        return refuse(
            "--within",
            "is for surrogates; for an ONNX model, --sparsity or --distortion sets how much is kept",
        );
    }
    let (held, note) = (Held::new(), |note: &str| console.note(note));
    let job = Job::new(&args.request, &held, &note)?;
    let (file, ending): (_, Option<_>) = args.create_output(&job.endings())?.unzip();
    let Outcome { text, mut summary, map, files, .. } =
        console.with_progress(|progress| job.run(ending.as_slice(), progress))?;
    match (file, map) {
        (Some(file), _) => file.finish(&files[0])?,
        (None, Some(map)) if console.wants_json() => summary["map"] = json!(map),
        (None, Some(_)) => console.note(&format!("to see the map, add -o map.{}", job.endings()[0])),
        (None, None) => {}
    }
    console.print(&(text + &wrote(args.output.as_deref())), &summary)?;
    Ok(Status::Done)
}

/// The one of `endings` that the name of a file has.
pub fn ending_of<'a>(path: &Path, endings: &[&'a str]) -> Result<&'a str, Error> {
    let ending = endings.iter().find(|ending| path.extension().is_some_and(|end| end.eq_ignore_ascii_case(ending)));
    let wrong = || ExplainError::Ending { path: path.into(), endings: format!(".{}", endings.join(" or .")) };
    Ok(ending.ok_or_else(wrong)?)
}

impl Args {
    /// The output file, with the one of `endings` that its name has.
    fn create_output(&self, endings: &[&'static str]) -> Result<Option<(OutputFile, &'static str)>, Error> {
        let Some(path) = &self.output else { return Ok(None) };
        let (ending, Request { model, inputs, settings, .. }) = (ending_of(path, endings)?, &self.request);
        let read = inputs.iter().chain([model]).chain(&settings.objects).chain(&settings.inpainter);
        Ok(Some((OutputFile::create(path, &Vec::from_iter(read.map(PathBuf::as_path)))?, ending)))
    }
}

impl Request {
    /// From the words that would follow `certnet explain`, but for `-o` and `--within`.
    pub fn parse(words: Vec<std::ffi::OsString>) -> Result<Self, Error> {
        use clap::{Args, FromArgMatches};
        let command = Self::augment_args(clap::Command::new("explain").no_binary_name(true));
        let parsed = command.try_get_matches_from(words).and_then(|matches| Self::from_arg_matches(&matches));
        parsed.map_err(|usage| {
            let text = usage.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            ExplainError::Usage(cause.into()).into()
        })
    }

    /// The positions of the inputs that are wanted, among the `rows` of a file. There is at least one.
    fn chosen_rows(&self, path: &Path, rows: usize) -> Result<Vec<usize>, ExplainError> {
        let all = [1..=rows];
        let spans = if self.row.is_empty() { &all[..] } else { &self.row };
        let wrong = || ExplainError::Row { path: path.into(), rows };
        if rows == 0 {
            return Err(ExplainError::Empty { path: path.into() });
        }
        if spans.iter().any(|span| *span.start() == 0 || *span.end() > rows) {
            return Err(wrong());
        }
        let chosen = Vec::from_iter(spans.iter().cloned().flatten().map(|row| row - 1));
        if chosen.len() > 1 && !self.settings.takes_several() { Err(wrong()) } else { Ok(chosen) }
    }
}

fn wrote(path: Option<&Path>) -> String {
    path.map_or(String::new(), |path| format!("wrote {}\n", path.display()))
}
