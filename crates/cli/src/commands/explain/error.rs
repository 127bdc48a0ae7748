//! Why `explain` stopped.

use std::path::{Path, PathBuf};

use certnet_explain::ModelError;

use crate::{Error, table};

/// Why `explain` stopped.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ExplainError {
    #[error("{path}: {cause}")]
    Model { path: PathBuf, cause: Box<ModelError> },
    #[error("{path}: {cause}")]
    File { path: PathBuf, cause: Box<certnet_explain::Error> },
    #[error(transparent)]
    Method(Box<certnet_explain::Error>),
    #[error("{path} is no PNG, JPEG, WAV, .npy or CSV file; save it as one of those")]
    Format { path: PathBuf },
    #[error("the table is neither a row for each input nor one picture as a grid\nas rows: {rows}\nas a grid: {grid}")]
    Table { rows: table::Error, grid: Box<table::Error> },
    #[error("{path} has the shape {found:?}, but the model takes {needed:?}")]
    Shape { path: PathBuf, found: Vec<usize>, needed: Vec<usize> },
    #[error(
        "{path} is a sound in {found}, but the model takes the shape {needed:?}; give a spectrogram or other features as .npy"
    )]
    Channels { path: PathBuf, found: String, needed: Vec<usize> },
    #[error("{path} has {found} samples at {rate} Hz{from}, but the model takes {needed}; {remedy}")]
    Length { path: PathBuf, found: usize, rate: u32, from: &'static str, needed: usize, remedy: &'static str },
    #[error("{path} is sampled at {found} Hz, but {other} is {needed} Hz; resample it")]
    Rate { path: PathBuf, found: u32, other: &'static str, needed: u32 },
    #[error("{path} holds the label {label}; labels are whole numbers from 0, which names no object")]
    Label { path: PathBuf, label: f64 },
    #[error("{path} holds no input; add a row of numbers")]
    Empty { path: PathBuf },
    #[error("{path} holds {}; choose one with --row, from 1 to {rows}", crate::text::counted(*rows, "input"))]
    Row { path: PathBuf, rows: usize },
    #[error("{path}: the name of the output must end in {endings}")]
    Ending { path: PathBuf, endings: String },
    #[error("{option} {needs}")]
    Option { option: &'static str, needs: &'static str },
    #[error("{0}")]
    Usage(String),
}

impl From<certnet_explain::Error> for Error {
    fn from(error: certnet_explain::Error) -> Self {
        ExplainError::Method(error.into()).into()
    }
}

pub(super) fn refuse<T>(option: &'static str, needs: &'static str) -> Result<T, Error> {
    Err(ExplainError::Option { option, needs }.into())
}

/// Puts a file's name before an error.
pub(super) fn in_file(path: &Path) -> impl Fn(certnet_explain::Error) -> ExplainError {
    move |cause| ExplainError::File { path: path.into(), cause: cause.into() }
}
