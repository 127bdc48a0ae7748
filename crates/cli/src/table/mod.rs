//! Tables of numbers as CSV or `.npy`, streamed in blocks. Start at [`Reader`] and [`Writer`].
//!
//! A reader is told which columns are wanted, and gives them in that order, however the file was saved.

mod dialect;
mod error;
mod grid;
mod headings;
mod layout;
mod npy;
mod number;
mod text;
mod write;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

pub use error::{Cause, Error, Place};
pub use npy::{Array, array_file};
pub use write::{Writer, csv_file};

/// Some rows of a table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The numbers, row by row. NaN and infinity are let through, for the caller to judge.
    pub values: Vec<f64>,
    /// Each row's text, in a table opened with [`Reader::open_labelled`].
    pub labels: Vec<String>,
    /// Each row's line in a text file, from 1. Empty for an array.
    pub lines: Vec<usize>,
    /// How many rows come before these.
    pub first_row: usize,
}

impl Block {
    /// Where the block's row `row` is in its file.
    pub fn place(&self, row: usize) -> Place {
        Place { line: self.lines.get(row).copied(), row: Some(self.first_row + row + 1) }
    }

    fn append(&mut self, other: &mut Self) {
        self.values.append(&mut other.values);
        self.labels.append(&mut other.labels);
        self.lines.append(&mut other.lines);
    }

    /// Turns a point that is outside the box into an error that names its place in the file `path`.
    pub fn blame(&self, path: &Path, error: certnet::Error) -> crate::Error {
        match error {
            certnet::Error::OutsideBox { row, outside } => {
                Error { path: path.into(), place: self.place(row), cause: Cause::Outside(outside).into() }.into()
            }
            other => other.into(),
        }
    }
}

/// The columns that a reader is asked for.
struct Wanted<'a> {
    names: &'a [&'a str],
    /// Whether the first holds text.
    labelled: bool,
}

/// A [`Cause`] with its line, if it has one.
type Fault = (Option<usize>, Cause);

enum Format {
    Text(text::Reader),
    Array(npy::Reader),
}

/// Reads a table block by block, in constant memory.
pub struct Reader {
    path: PathBuf,
    format: Format,
    width: usize,
    rows: usize,
    notes: Vec<String>,
}

impl Reader {
    /// Opens a table with these columns, of which there is at least one. The path `-` is standard input.
    pub fn open(path: &Path, names: &[&str]) -> Result<Self, Error> {
        Self::new(path, &Wanted { names, labelled: false })
    }

    /// As [`Reader::open`], where the first column holds text and goes to [`Block::labels`].
    pub fn open_labelled(path: &Path, names: &[&str]) -> Result<Self, Error> {
        Self::new(path, &Wanted { names, labelled: true })
    }

    fn new(path: &Path, wanted: &Wanted) -> Result<Self, Error> {
        let mut notes = Vec::new();
        let format = detect(path, wanted, &mut notes).map_err(|fault| Error::new(path, fault))?;
        let notes = notes.iter().map(|note| format!("{}: {note}", path.display())).collect();
        let width = wanted.names.len() - usize::from(wanted.labelled);
        Ok(Self { path: path.into(), format, width, rows: 0, notes })
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the user should know about how the file is read, such as the columns that are left out.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Replaces `block` with the next rows, and says whether there were any.
    pub fn read(&mut self, block: &mut Block) -> Result<bool, Error> {
        block.first_row = self.rows;
        match &mut self.format {
            Format::Text(reader) => reader.read(block),
            Format::Array(reader) => reader.read(&mut block.values).map_err(|cause| (None, cause)),
        }
        .map_err(|fault| Error::new(&self.path, fault))?;
        self.rows += block.values.len() / self.width;
        Ok(!block.values.is_empty())
    }

    /// All rows that are left, as one block.
    pub fn read_all(&mut self) -> Result<Block, Error> {
        let (mut all, mut block) = (Block { first_row: self.rows, ..Block::default() }, Block::default());
        while self.read(&mut block)? {
            all.append(&mut block);
        }
        Ok(all)
    }
}

/// Tells the formats apart by their first bytes, so that a file's name does not matter.
fn detect(path: &Path, wanted: &Wanted, notes: &mut Vec<String>) -> Result<Format, Fault> {
    let unreadable = |cause| (None, Cause::Read(cause));
    let file = (path != "-").then(|| File::open(path)).transpose().map_err(unreadable)?;
    let mut input: Box<dyn Read + Send> = match &file {
        Some(file) => Box::new(file.try_clone().map_err(unreadable)?),
        None => Box::new(io::stdin()),
    };
    let mut start = Vec::new();
    input.by_ref().take(npy::PREFIX as u64).read_to_end(&mut start).map_err(unreadable)?;
    if start.starts_with(npy::MAGIC) {
        return npy::Reader::new(&start, input, file, wanted).map(Format::Array).map_err(|cause| (None, cause));
    }
    if start.starts_with(b"PK\x03\x04") {
        return Err((None, Cause::Archive));
    }
    text::Reader::new(Box::new(Cursor::new(start).chain(input)), wanted, notes).map(Format::Text)
}
