//! A table whose columns are not known beforehand, such as a matrix.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::dialect::{SEPARATORS, numeric_reading, split};
use super::{Cause, Error, Reader, npy};

/// The bytes that are searched for the first row of numbers.
const TOP: u64 = 32 << 20;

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
    let is_blank = |line: &[u8]| line.iter().all(|byte| byte.is_ascii_whitespace() || SEPARATORS.contains(byte));
    let mut above: &[u8] = &[];
    for line in top.split(|byte| b"\r\n".contains(byte)).filter(|line| !is_blank(line)) {
        let Some((separator, count)) = numeric_reading(line, 0) else {
            above = line;
            continue;
        };
        let headings = Vec::from_iter(split(above, separator).into_iter().filter(|cell| !cell.is_empty()));
        let has_corner = split(above, separator).first().is_some_and(String::is_empty);
        let fits = headings.len() == count || (has_corner && headings.len() + 1 == count);
        let are_names = headings.iter().all(|name| name.starts_with(char::is_alphabetic));
        let are_distinct = HashSet::<_>::from_iter(&headings).len() == headings.len();
        return Ok(if fits && are_names && are_distinct { headings } else { numbered(count) });
    }
    Ok(numbered(1))
}
