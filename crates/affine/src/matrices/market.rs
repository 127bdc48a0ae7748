//! Sparse matrices as lists of entries, and their Matrix Market text.

use std::fmt;
use std::str::FromStr;

/// The most rows or columns that a matrix may have.
pub const MAX_MATRIX_SIZE: usize = 50_000_000;

/// A matrix or a vector. Parse it from Matrix Market text with [`str::parse`]; it displays as such text, exactly.
///
/// Invariant: every entry is finite and inside the matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    rows: usize,
    columns: usize,
    entries: Vec<(u32, u32, f64)>,
}

/// What is wrong with Matrix Market text, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {fault}")]
pub struct MarketError {
    /// The line, from 1.
    pub line: usize,
    /// The cause.
    pub fault: MarketFault,
}

/// Why text or a list of entries is not a [`SparseMatrix`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum MarketFault {
    #[error("a Matrix Market file starts with a line like `%%MatrixMarket matrix coordinate real general`")]
    Header,
    #[error("`{found}` in the header is not supported; use {supported}")]
    Unsupported { found: String, supported: &'static str },
    #[error("expected {expected}, separated by blanks, but found `{found}`")]
    Line { expected: &'static str, found: String },
    #[error("`{found}` is not a finite number; write numbers like 1.5e-3, with a decimal point")]
    Number { found: String },
    #[error("a matrix has 1 to {MAX_MATRIX_SIZE} rows and columns, not {rows} x {columns}")]
    Size { rows: usize, columns: usize },
    #[error("a symmetric matrix is square, not {rows} x {columns}")]
    NotSquare { rows: usize, columns: usize },
    #[error("entry ({row}, {column}) is outside the {rows} x {columns} matrix; rows and columns count from 1")]
    Outside { row: usize, column: usize, rows: usize, columns: usize },
    #[error(
        "a `symmetric` file lists one triangle, but this one has entries in both; call it `general` if it lists all"
    )]
    BothTriangles,
    #[error("the file ends after {found} of its {stated} entries; export it again")]
    Truncated { found: usize, stated: usize },
    #[error("the file has more than the {stated} entries that its size line states")]
    Surplus { stated: usize },
    #[error("the file ends before the line that gives the matrix's size")]
    NoSize,
}

impl SparseMatrix {
    /// A matrix from `(row, column, value)`, counted from zero. Entries at one place add up.
    pub fn new(rows: usize, columns: usize, entries: Vec<(u32, u32, f64)>) -> Result<Self, MarketFault> {
        if !(1..=MAX_MATRIX_SIZE).contains(&rows) || !(1..=MAX_MATRIX_SIZE).contains(&columns) {
            return Err(MarketFault::Size { rows, columns });
        }
        let matrix = Self { rows, columns, entries };
        for &(row, column, value) in &matrix.entries {
            matrix.place(row as usize + 1, column as usize + 1)?;
            if !value.is_finite() {
                return Err(MarketFault::Number { found: value.to_string() });
            }
        }
        Ok(matrix)
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// Each `(row, column, value)`, counted from zero, with both triangles of a symmetric file.
    pub fn entries(&self) -> &[(u32, u32, f64)] {
        &self.entries
    }

    /// The position from zero of one that counts from 1.
    fn place(&self, row: usize, column: usize) -> Result<(u32, u32), MarketFault> {
        if (1..=self.rows).contains(&row) && (1..=self.columns).contains(&column) {
            Ok((row as u32 - 1, column as u32 - 1))
        } else {
            Err(MarketFault::Outside { row, column, rows: self.rows, columns: self.columns })
        }
    }
}

impl fmt::Display for SparseMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "%%MatrixMarket matrix coordinate real general")?;
        writeln!(f, "{} {} {}", self.rows, self.columns, self.entries.len())?;
        self.entries.iter().try_for_each(|(row, column, value)| writeln!(f, "{} {} {value:e}", row + 1, column + 1))
    }
}

impl FromStr for SparseMatrix {
    type Err = MarketError;

    /// Memory grows with the entries that are there, never with a count that the text states.
    fn from_str(text: &str) -> Result<Self, MarketError> {
        let mut line = 1;
        let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..).map(|(text, number)| (text.trim(), number));
        let lines = lines.filter(|(text, _)| !text.is_empty()).map(|(text, number)| {
            line = number;
            text
        });
        read(lines).map_err(|fault| MarketError { line, fault })
    }
}

struct Header {
    coordinate: bool,
    symmetric: bool,
}

fn read<'a>(mut lines: impl Iterator<Item = &'a str>) -> Result<SparseMatrix, MarketFault> {
    let Header { coordinate, symmetric } = header(lines.next().unwrap_or(""))?;
    let mut lines = lines.filter(|line| !line.starts_with('%'));
    let size = lines.next().ok_or(MarketFault::NoSize)?;
    let ([rows, columns], stated) = if coordinate {
        let [rows, columns, entries] = counts(size, "the numbers of rows, columns and entries")?;
        ([rows, columns], Some(entries))
    } else {
        (counts(size, "the numbers of rows and columns")?, None)
    };
    let mut matrix = SparseMatrix::new(rows, columns, Vec::new())?;
    if symmetric && rows != columns {
        return Err(MarketFault::NotSquare { rows, columns });
    }
    let stated = stated.unwrap_or(if symmetric { rows * (rows + 1) / 2 } else { rows * columns });
    // An array goes down its columns, each from the diagonal if it is symmetric.
    let mut in_order = (1..=columns).flat_map(|j| (if symmetric { j } else { 1 }..=rows).map(move |i| (i, j)));
    let mut triangles = [false; 2];
    for found in 0..stated {
        let line = lines.next().ok_or(MarketFault::Truncated { found, stated })?;
        let ((row, column), value) = if coordinate {
            let expected = "a row, a column and a value";
            let [row, column, value] = words(line, expected)?;
            (row.parse().ok().zip(column.parse().ok()).ok_or_else(|| misfit(line, expected))?, value)
        } else {
            let [value] = words(line, "one value")?;
            (in_order.next().ok_or(MarketFault::Surplus { stated })?, value)
        };
        let ((row, column), value) = (matrix.place(row, column)?, number(value)?);
        if value == 0.0 {
            continue;
        }
        matrix.entries.push((row, column, value));
        if symmetric && row != column {
            matrix.entries.push((column, row, value));
            triangles[usize::from(row < column)] = true;
            if triangles == [true; 2] {
                return Err(MarketFault::BothTriangles);
            }
        }
    }
    if lines.next().is_some() { Err(MarketFault::Surplus { stated }) } else { Ok(matrix) }
}

fn header(line: &str) -> Result<Header, MarketFault> {
    let line = line.to_ascii_lowercase();
    let [banner, object, format, field, symmetry] = words(&line, "").map_err(|_| MarketFault::Header)?;
    if banner.trim_start_matches('%') != "matrixmarket" {
        return Err(MarketFault::Header);
    }
    let require = |found: &str, known: &[&str], supported| {
        if known.contains(&found) { Ok(()) } else { Err(MarketFault::Unsupported { found: excerpt(found), supported }) }
    };
    require(object, &["matrix"], "`matrix`, with one column for a vector")?;
    require(format, &["coordinate", "array"], "`coordinate` or `array`")?;
    require(field, &["real", "double", "integer"], "`real` or `integer`")?;
    require(symmetry, &["general", "symmetric"], "`general` or `symmetric`")?;
    Ok(Header { coordinate: format == "coordinate", symmetric: symmetry == "symmetric" })
}

fn words<'a, const N: usize>(line: &'a str, expected: &'static str) -> Result<[&'a str; N], MarketFault> {
    let mut words = line.split_ascii_whitespace();
    let found: [_; N] = std::array::from_fn(|_| words.next().unwrap_or(""));
    if found[N - 1].is_empty() || words.next().is_some() { Err(misfit(line, expected)) } else { Ok(found) }
}

fn counts<const N: usize>(line: &str, expected: &'static str) -> Result<[usize; N], MarketFault> {
    let mut counts = [0; N];
    for (count, word) in counts.iter_mut().zip(words::<N>(line, expected)?) {
        *count = word.parse().map_err(|_| misfit(line, expected))?;
    }
    Ok(counts)
}

/// Fortran writes the exponent of a double with D.
fn number(word: &str) -> Result<f64, MarketFault> {
    let value = word.parse().or_else(|_| word.replace(['d', 'D'], "e").parse::<f64>());
    value.ok().filter(|value| value.is_finite()).ok_or_else(|| MarketFault::Number { found: excerpt(word) })
}

fn misfit(line: &str, expected: &'static str) -> MarketFault {
    MarketFault::Line { expected, found: excerpt(line) }
}

fn excerpt(text: &str) -> String {
    text.chars().take(60).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
