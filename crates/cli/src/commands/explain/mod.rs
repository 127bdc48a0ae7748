//! `certnet explain`.

mod input;
mod network;
mod surrogate;

use std::io;
use std::path::{Path, PathBuf};

use certnet_explain::ModelError;

use super::stats::count;
use crate::{Console, Error, OutputFile, Status};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An ONNX model, or a model file from `build`
    model: PathBuf,
    /// A PNG or JPEG picture, a .npy array or a CSV table; for a surrogate, a table of points
    input: PathBuf,
    /// Where the map goes, as .png, .csv or .npy; the plot of `--compare` is .html
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Which input to take from a file that holds several, counting from 1
    #[arg(long, value_name = "N", value_parser = count)]
    row: Option<usize>,
    /// The output to explain: a network's by position from 0, a surrogate's by name [default: the largest; the only one]
    #[arg(long, value_name = "OUTPUT")]
    target: Option<String>,
    /// For a surrogate: how near the output must stay, in its own units [default: a tenth of its deviation]
    #[arg(long, value_name = "EPS", conflicts_with_all = ["Settings", "Reading"])]
    within: Option<f64>,
    #[command(flatten)]
    settings: network::Settings,
    #[command(flatten)]
    reading: input::Reading,
}

/// Why `explain` stopped.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ExplainError {
    #[error("{path}: {cause}")]
    Model { path: PathBuf, cause: Box<ModelError> },
    #[error("{path}: {cause}")]
    Picture { path: PathBuf, cause: certnet_explain::Error },
    #[error(transparent)]
    Method(#[from] certnet_explain::Error),
    #[error("{path}: cannot read it: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("{path} has the shape {found:?}, but the model takes {needed:?}")]
    Shape { path: PathBuf, found: Vec<usize>, needed: Vec<usize> },
    #[error("{path} holds no input; add a row of numbers")]
    Empty { path: PathBuf },
    #[error("{path} holds {rows} inputs; choose one with --row, from 1 to {rows}")]
    Row { path: PathBuf, rows: usize },
    #[error("{path}: the name of the output must end in {endings}")]
    Ending { path: PathBuf, endings: String },
    #[error("{option} {needs}")]
    Option { option: &'static str, needs: &'static str },
}

impl From<certnet_explain::Error> for Error {
    fn from(error: certnet_explain::Error) -> Self {
        ExplainError::from(error).into()
    }
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    if certnet::is_model_file(&args.model) { surrogate::run(&args, console) } else { network::run(&args, console) }
}

fn refuse<T>(option: &'static str, needs: &'static str) -> Result<T, Error> {
    Err(ExplainError::Option { option, needs }.into())
}

impl Args {
    /// The output file, with the one of `endings` that its name has.
    fn create_output(&self, endings: &[&'static str]) -> Result<Option<(OutputFile, &'static str)>, Error> {
        let Some(path) = &self.output else { return Ok(None) };
        let ending = endings.iter().find(|ending| path.extension().is_some_and(|end| end.eq_ignore_ascii_case(ending)));
        let wrong = || ExplainError::Ending { path: path.clone(), endings: format!(".{}", endings.join(" or .")) };
        let ending = ending.ok_or_else(wrong)?;
        Ok(Some((OutputFile::create(path, &[&self.model, &self.input])?, ending)))
    }

    /// The position of the input that is wanted, among `rows`.
    fn chosen_row(&self, rows: usize) -> Result<usize, ExplainError> {
        if rows == 0 {
            return Err(ExplainError::Empty { path: self.input.clone() });
        }
        let row = self.row.or((rows == 1).then_some(1)).filter(|row| (1..=rows).contains(row));
        row.map(|row| row - 1).ok_or_else(|| ExplainError::Row { path: self.input.clone(), rows })
    }
}

fn wrote(path: Option<&Path>) -> String {
    path.map_or(String::new(), |path| format!("wrote {}\n", path.display()))
}
