//! Why runs are missing.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

/// Why a batch has no values. The runs of it that did finish are in the store.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the run at {point:?} failed: {failure}")]
    Run { point: Vec<f64>, failure: Failure },
    #[error("cannot start `{program}`: {cause}; `command` is a program and its arguments, and no shell reads it")]
    Start { program: String, cause: io::Error },
    #[error("cannot read {path}, which the command names: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot use the UM-Bridge server at {url}: {cause}")]
    Server { url: String, cause: String },
    #[error("the UM-Bridge model has {found} {what}, but the problem has {expected}")]
    Sizes { what: &'static str, found: usize, expected: usize },
    #[error("cannot use the store of runs {path}: {cause}")]
    Store { path: PathBuf, cause: String },
    #[error("{} runs have no results yet", points.len())]
    Pending { points: Vec<Vec<f64>> },
    #[error("cancelled")]
    Cancelled,
}

/// What went wrong in one run.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Failure {
    #[error("the simulator ended with {status}{}", last_words(stderr))]
    Crashed { status: ExitStatus, stderr: String },
    #[error("the simulator ended without printing its outputs{}", last_words(stderr))]
    Silent { stderr: String },
    #[error("there was no answer after {} s; if runs take longer, raise `timeout` in [model]", limit.as_secs_f64())]
    TimedOut { limit: Duration },
    #[error(
        "the simulator printed {line:?} where {outputs} number(s), split by blanks, were due; send other text to stderr"
    )]
    Stray { line: String, outputs: usize },
    #[error("the simulator printed a further line, {line:?}, after its outputs; send other text to stderr")]
    Surplus { line: String },
    #[error("output {} is {value}; narrow the ranges to where the simulator works", output + 1)]
    NotFinite { output: usize, value: f64 },
    #[error("the server gave {cause}")]
    Answer { cause: String },
}

impl Failure {
    /// Passes values that are all finite.
    pub fn check(values: &[f64]) -> Result<(), Self> {
        let output = values.iter().position(|value| !value.is_finite());
        output.map_or(Ok(()), |output| Err(Self::NotFinite { output, value: values[output] }))
    }
}

fn last_words(stderr: &str) -> String {
    let printable = stderr.trim().chars().filter(|&c| c == '\n' || !c.is_control());
    let text: String = printable.collect();
    if text.is_empty() { text } else { format!(". Its stderr ends:\n{text}") }
}

/// The start of some text, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    let text = text.trim();
    text.char_indices().nth(200).map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}
