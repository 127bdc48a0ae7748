//! Everything that can go wrong, and whose fault it is.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Why a call failed. The message names the file, the cause and the remedy; [`Error::fault`] sorts the causes.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    /// Made by [`Source::blame`](crate::Source::blame). `text` is what the error's span refers to.
    #[error("{path}:{}: {}", error.span.line, error.cause)]
    Problem { path: PathBuf, text: Arc<str>, error: certnet_problem::Error },
    #[error("{path}: {cause}")]
    Gmsh { path: PathBuf, cause: certnet_fem::GmshError },
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: io::Error },
    #[error("{path} is larger than the limit of {limit_mib} MiB")]
    TooLarge { path: PathBuf, limit_mib: u64 },
    #[error("{path}:{line}: this is not UTF-8 text; save the file as UTF-8")]
    NotText { path: PathBuf, line: usize },
    #[error(transparent)]
    Solve(#[from] certnet_affine::SolveError),
    #[error("this problem has no mesh, so it has no fields to write; leave out --vtu")]
    NoMesh,
    #[error(transparent)]
    Sample(#[from] crate::SampleError),
    #[error("{path}:{line}: {fault}")]
    Market { path: PathBuf, line: usize, fault: certnet_affine::MarketFault },
    #[error("{path}: {fault}")]
    Matrix { path: PathBuf, fault: certnet_affine::MatrixFault },
    #[error("{path} is a built model; give the problem file (.toml) here")]
    NotAProblem { path: PathBuf },
    #[error("{path} is not a certnet model; `certnet build` makes one from a problem file")]
    NotAModel { path: PathBuf },
    #[error("{path} is damaged ({cause}); copy or build it again")]
    Damaged { path: PathBuf, cause: String },
    #[error("{path} has {needs}, which this version of certnet cannot read; update certnet or build the model again")]
    Unsupported { path: PathBuf, needs: String },
    #[error("the model does not hold the file `{name}` that its problem names; build it again")]
    NotStored { name: String },
    #[error("the parts of the model do not fit together: {cause}")]
    Inconsistent { cause: &'static str },
    #[error("{what} must be a positive number, not {value}")]
    NotPositive { what: &'static str, value: f64 },
    #[error("unknown {what} `{name}`; use one of: {known}")]
    UnknownChoice { what: &'static str, name: String, known: String },
    #[error("{numbers} numbers do not make whole points of {parameters} parameters")]
    PointShape { numbers: usize, parameters: usize },
    /// `row` counts from zero, and the message from one.
    #[error("row {}: {outside}", row + 1)]
    OutsideBox { row: usize, outside: Outside },
    #[error("the model has no output `{name}`; use one of: {known}")]
    UnknownOutput { name: String, known: String },
    #[error("{path}:{line}: the model has no parameter `{name}`; use one of: {known}")]
    UnknownParameter { path: PathBuf, line: usize, name: String, known: String },
    #[error("{path}:{line}: the model was built for `{name}` in [{low}, {high}]; give that range, or build again")]
    OtherRange { path: PathBuf, line: usize, name: String, low: f64, high: f64 },
    /// A fault in a parameter's distribution, or in a measurement of an output.
    #[error("`{name}`: {cause}")]
    About { name: String, cause: certnet_uq::Error },
    #[error(transparent)]
    Question(certnet_uq::Error),
    #[error("your own samples take the place of distributions; give no problem file and no number of draws with them")]
    SamplesAndDraws,
    #[error("settling is for the samples near a threshold; give one, above or below")]
    NothingToSettle,
    #[error("the model has no reduced form; build it with --reduced")]
    NoReducedForm,
    #[error("the reduced form has no gradient; use the polynomial or the network")]
    NoReducedGradient,
    #[error(transparent)]
    NotCertified(certnet_certify::Error),
    #[error(transparent)]
    PaperNetwork(certnet_construct::paper::Error),
    #[error("cannot tell the format of {path}; give it the extension .onnx, .json or .c")]
    ExportExtension { path: PathBuf },
    #[error("cannot export the model: {cause}")]
    CannotExport { cause: String },
    #[error("cancelled")]
    Cancelled,
}

/// A value that is not in its parameter's range.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{parameter}` = {value:?} is outside its range [{low:?}, {high:?}], where the model says nothing")]
pub struct Outside {
    /// The parameter's name.
    pub parameter: String,
    /// The value that it was given.
    pub value: f64,
    /// The lower end of its range.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

/// The kinds of [`Error`] that callers treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The user's files or arguments must change.
    Input,
    /// The [`Progress`](crate::Progress) callback asked for a stop.
    Cancelled,
    /// Anything else: a full disk, a simulator that crashed.
    Other,
}

impl Error {
    /// A failure to read `path`.
    pub fn read(path: impl AsRef<Path>, cause: io::Error) -> Self {
        Self::Read { path: path.as_ref().into(), cause }
    }

    /// A failure to write `path`.
    pub fn write(path: impl AsRef<Path>, cause: io::Error) -> Self {
        Self::Write { path: path.as_ref().into(), cause }
    }

    /// The error of a batch of points that follows `rows` others.
    pub fn after_rows(self, rows: usize) -> Self {
        match self {
            Self::OutsideBox { row, outside } => Self::OutsideBox { row: rows + row, outside },
            other => other,
        }
    }

    /// Whose fault this is.
    pub fn fault(&self) -> Fault {
        use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
        match self {
            Self::Cancelled => Fault::Cancelled,
            Self::Sample(error) => error.fault(),
            Self::Write { cause, .. } if !matches!(cause.kind(), NotFound | IsADirectory | NotADirectory) => {
                Fault::Other
            }
            Self::Inconsistent { .. } => Fault::Other,
            _ => Fault::Input,
        }
    }
}
