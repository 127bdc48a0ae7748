//! A table whose columns are not known beforehand, such as a matrix.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::dialect::{BLANK, is_blank, numeric_reading, split};
use super::{Cause, Error, Reader, npy};

/// The bytes and the lines that are searched for the first row of numbers.
const TOP: u64 = 32 << 20;
const MAX_LINES: usize = 1000;

impl Reader {
    /// Opens a file with all its columns, but for one of row names under an empty heading.
    pub fn open_grid(path: &Path) -> Result<Self, Error> {
        let names = names(path).map_err(|cause| Error::new(path, (None, cause)))?;
        Self::open(path, &Vec::from_iter(names.iter().map(String::as_str)))
    }

    /// The numbers in a row.
    pub fn width(&self) -> usize {
        self.width
    }
}

/// The headings, or else x1, x2, … for as many columns as there are. Reading the file then finds its faults.
fn names(path: &Path) -> Result<Vec<String>, Cause> {
    let numbered = |count: usize| Vec::from_iter((1..=count.max(1)).map(|column| format!("x{column}")));
    let (file, mut top) = (File::open(path)?, Vec::new());
    let length = file.metadata()?.len();
    if length == 0 {
        return Err(Cause::EmptyOrPipe);
    }
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file).take(TOP).read_to_end(&mut top)?;
    if let Some((start, mut rest)) = top.split_at_checked(npy::PREFIX).filter(|_| top.starts_with(npy::MAGIC)) {
        let columns = npy::read_header(start, &mut rest)?.0.shape().get(1).copied().unwrap_or(1);
        return if columns < length { Ok(numbered(columns as usize)) } else { Err(Cause::DamagedArray) };
    }
    let lines = Vec::from_iter(top.split(|byte| b"\r\n".contains(byte)).filter(|line| !is_blank(line)).take(MAX_LINES));
    let first = lines.iter().enumerate().find_map(|(at, line)| Some((at, numeric_reading(line, 0)?)));
    let Some((first, (separator, count))) = first else { return Ok(numbered(1)) };
    let headings = lines[..first].iter().rev().find_map(|line| headings(line, separator, count));
    Ok(headings.unwrap_or_else(|| numbered(count)))
}

/// The names in `line`, if it has a different one for each of `count` columns, or for all but a first of row names.
fn headings(line: &[u8], separator: u8, count: usize) -> Option<Vec<String>> {
    let mut names = split(line, separator);
    let has_corner = names.first().is_some_and(String::is_empty);
    names.retain(|name| !name.is_empty());
    // With one name more, the first row lacks a number, which reading it will say.
    let lacks_one = names.len() == count + 1 && count > 1 && separator != BLANK;
    let fits = names.len() == count || lacks_one || (has_corner && names.len() + 1 == count);
    let are_distinct = HashSet::<_>::from_iter(&names).len() == names.len();
    (fits && are_distinct && names.iter().all(|name| name.starts_with(char::is_alphabetic))).then_some(names)
}
