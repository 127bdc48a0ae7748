//! Writes a table block by block.

use std::io::{Seek, Write};
use std::mem;

use rayon::prelude::*;
use serde_json::json;

use super::npy;
use crate::{Console, Error, OutputFile};

/// The numbers that one thread formats at a time.
const PIECE: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Csv,
    Array,
    Json,
}

/// A table on its way to a file or to standard output. Every number reads back exactly.
pub struct Writer<'a> {
    console: &'a Console,
    file: Option<OutputFile>,
    format: Format,
    columns: Vec<String>,
    /// Held back until the first rows come, so that an early failure prints nothing.
    header: Vec<u8>,
    rows: usize,
}

impl<'a> Writer<'a> {
    /// A table with at least one column: `.npy` if `file` is named so, else CSV. Without a file it goes to standard
    /// output, where `--json` makes it the object `{"columns", "values"}`.
    pub fn new(console: &'a Console, file: Option<OutputFile>, columns: Vec<String>) -> Self {
        let format = match &file {
            Some(file) if file.path().extension().is_some_and(|end| end.eq_ignore_ascii_case("npy")) => Format::Array,
            None if console.wants_json() => Format::Json,
            _ => Format::Csv,
        };
        let header = match format {
            Format::Csv => csv_file(&columns, &[]),
            Format::Array => npy::header(0, columns.len()),
            Format::Json => format!("{{\"columns\":{},\"values\":[", json!(columns)).into(),
        };
        Self { console, file, format, columns, header, rows: 0 }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Appends whole rows.
    pub fn write(&mut self, values: &[f64]) -> Result<(), Error> {
        let (width, format) = (self.width(), self.format);
        assert!(values.len().is_multiple_of(width), "the values are not whole rows");
        let header = mem::take(&mut self.header);
        self.put(&header)?;
        if format == Format::Array {
            self.put(bytemuck::cast_slice(values))?;
        } else {
            let pieces: Vec<_> =
                values.par_chunks(PIECE.next_multiple_of(width)).map(|rows| as_text(rows, width, format)).collect();
            for (position, piece) in pieces.iter().enumerate() {
                let first_comma = format == Format::Json && self.rows == 0 && position == 0;
                self.put(&piece[usize::from(first_comma)..])?;
            }
        }
        self.rows += values.len() / width;
        Ok(())
    }

    /// Ends the table and puts its file in place. Returns `{"points", "columns", "output"}` if there is a file.
    pub fn finish(mut self) -> Result<Option<serde_json::Value>, Error> {
        self.write(&[])?;
        if self.format == Format::Json {
            self.put(b"]}\n")?;
        }
        let Some(mut file) = self.file else { return Ok(None) };
        if self.format == Format::Array {
            let header = npy::header(self.rows, self.columns.len());
            let rewritten = file.contents().rewind().and_then(|()| file.contents().write_all(&header));
            rewritten.map_err(|cause| certnet::Error::write(file.path(), cause))?;
        }
        let summary = json!({ "points": self.rows, "columns": self.columns, "output": file.path().to_string_lossy() });
        file.commit()?;
        Ok(Some(summary))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), Error> {
        match &mut self.file {
            Some(file) => file.write(bytes),
            None => self.console.stream(bytes),
        }
    }
}

/// A whole table with at least one column, as CSV.
pub fn csv_file(columns: &[String], values: &[f64]) -> Vec<u8> {
    let header = Vec::from_iter(columns.iter().map(|name| heading(name))).join(",") + "\n";
    [header.into(), as_text(values, columns.len(), Format::Csv)].concat()
}

/// A name as a CSV cell that no spreadsheet takes for a formula.
fn heading(name: &str) -> String {
    let guard = if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    if name.contains([',', ';', '"', '\n', '\r', '\t']) {
        format!("\"{guard}{}\"", name.replace('"', "\"\""))
    } else {
        format!("{guard}{name}")
    }
}

/// Each row as a line of CSV, or as a JSON list after a comma.
fn as_text(values: &[f64], width: usize, format: Format) -> Vec<u8> {
    let is_json = format == Format::Json;
    let mut text = Vec::with_capacity(values.len() * 25);
    let mut digits = zmij::Buffer::new();
    for row in values.chunks_exact(width) {
        if is_json {
            text.extend_from_slice(b",[");
        }
        for &value in row {
            text.extend_from_slice(if is_json && !value.is_finite() {
                b"null"
            } else {
                digits.format(value).as_bytes()
            });
            text.push(b',');
        }
        text.pop();
        text.push(if is_json { b']' } else { b'\n' });
    }
    text
}
