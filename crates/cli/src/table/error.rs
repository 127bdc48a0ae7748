//! What can be wrong with a table, and where.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::Fault;

/// A table that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{path}{place}: {cause}")]
pub struct Error {
    /// Its file.
    pub path: PathBuf,
    /// Where in the file.
    pub place: Place,
    /// Why, and what to do.
    pub cause: Box<Cause>,
}

impl Error {
    pub(super) fn new(path: &Path, (line, cause): Fault) -> Self {
        Self { path: path.into(), place: Place { line, row: None }, cause: cause.into() }
    }
}

/// A position in a table, which prints as what follows the file's name. Both numbers count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The line of a text file.
    pub line: Option<usize>,
    /// The row among the data.
    pub row: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))?;
        self.row.map_or(Ok(()), |row| write!(f, ": row {row}"))
    }
}

/// Why a table cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Cause {
    #[error("cannot read it: {0}")]
    Read(#[from] io::Error),
    #[error("this is a zip archive, such as a workbook or an .npz file; save the table as CSV or .npy")]
    Archive,
    #[error("this is neither text nor a .npy array; save the table as CSV in UTF-8")]
    Binary,
    #[error("this is empty, or a pipe; give a file of numbers")]
    EmptyOrPipe,
    #[error("found no header and no row of numbers; give a row for each point, with the columns {expected}")]
    NoRows { expected: String },
    #[error("there are no measurements; give a row for each, with its output, value and sigma")]
    NoMeasurements,
    #[error("this row is longer than the limit of {limit_mib} MiB; look for a quote that is never closed")]
    LongRow { limit_mib: usize },
    #[error("the header has no column `{name}`; it has {found}, and needs {expected}")]
    MissingColumn { name: String, found: String, expected: String },
    #[error("the header has two columns for `{name}`; remove or rename one")]
    RepeatedColumn { name: String },
    #[error("this row has {found}, but needs {needed}: {expected}; a header of names lets a table hold other columns")]
    Columns { found: String, needed: usize, expected: String },
    #[error("this row has {found}, but the table has {width}{hint}")]
    Ragged { found: String, width: usize, hint: &'static str },
    #[error("`{text}` could be {either} or {or}; put a header of names above the columns")]
    AmbiguousRow { text: String, either: &'static str, or: &'static str },
    #[error("`{column}` has no value")]
    Empty { column: String },
    #[error("`{column}` is `{text}`, which is not a number")]
    NotANumber { column: String, text: String },
    #[error(
        "`{column}` is `{text}`, whose mark could set off decimals or thousands; write the table's numbers with decimal points and no grouping"
    )]
    AmbiguousNumber { column: String, text: String },
    #[error("{0}")]
    Outside(certnet::Outside),
    #[error("{0}")]
    Run(Box<certnet::SampleError>),
    #[error("{0}")]
    Refused(Box<certnet::Error>),
    #[error("the .npy file is cut short or damaged; save it again")]
    DamagedArray,
    #[error("the array does not hold plain real numbers; save it as float64")]
    ArrayType,
    #[error("the array has the shape {shape:?}, but needs a row for each point and {needed}: {expected}")]
    ArrayShape { shape: Vec<u64>, needed: String, expected: String },
    #[error("an array in Fortran order cannot come through a pipe; give its file, or save it in C order")]
    FortranPipe,
    #[error("an array cannot hold the names in the column `{column}`; give a CSV file")]
    ArrayLabels { column: String },
}
