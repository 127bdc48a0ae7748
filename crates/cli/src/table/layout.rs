//! Works out, from the top of a text table, where its data starts and which column is which.

use super::dialect::{
    BLANK, COMMENT_MARKS, Rows, SEPARATORS, filled, is_blank, is_comment, is_data, numeric_reading, split,
};
use super::headings::{is_generic, is_header_like, is_unit, match_names, without_units};
use super::number::{Marks, is_number};
use super::{Cause, Fault, Wanted};
use crate::text::{counted, listed, shortened};

/// The most lines above the data, and the most rows that are examined for decimal marks and row numbers.
const SAMPLE: usize = 1000;

/// How a text table is arranged.
pub(super) struct Layout {
    /// The offset of the data's first line.
    pub(super) start: usize,
    pub(super) separator: u8,
    /// The number of cells in a row.
    pub(super) width: usize,
    /// The cell of each wanted column.
    pub(super) cells: Vec<usize>,
    pub(super) marks: Marks,
    /// The heading of each wanted column, if there is a header. Tables that were joined repeat it.
    pub(super) headings: Vec<String>,
}

/// A line that is not blank.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    start: usize,
    bytes: &'a [u8],
}

impl Line<'_> {
    fn fault(self, cause: Cause) -> Fault {
        (Some(self.number), cause)
    }

    fn ambiguous(self, either: &'static str, or: &'static str) -> Fault {
        self.fault(Cause::AmbiguousRow { text: shortened(String::from_utf8_lossy(self.bytes).trim()), either, or })
    }

    fn is_comment(self) -> bool {
        let first = self.bytes.trim_ascii_start().split(|byte| SEPARATORS.contains(byte)).next().unwrap_or_default();
        is_comment(&String::from_utf8_lossy(first))
    }

    /// Whether this is a row of `width` numbers with a typing error in it, and not a title.
    fn is_faulty_row(self, separator: u8, width: usize) -> bool {
        let cells = split(self.bytes, separator);
        let is_numeric = |cell: &&String| cell.trim_start_matches(['+', '-', '.']).starts_with(char::is_numeric);
        let numbers = cells.iter().filter(is_numeric).count();
        !self.is_comment()
            && ((cells.len() == width && numbers > 0)
                || (numbers > 1 && 2 * numbers >= cells.len() && cells.len() >= width - 1))
    }

    /// The cells as a header has them: numpy's `savetxt` puts `# ` before the first.
    fn headings(self, separator: u8) -> Vec<String> {
        let marked = self.bytes.first().is_some_and(|&byte| COMMENT_MARKS.contains(&byte.into()));
        let cells = split(&self.bytes[usize::from(marked)..], separator);
        if separator == BLANK { without_units(cells) } else { cells }
    }
}

/// The top of a table, in whole lines.
struct Top<'a> {
    text: &'a [u8],
    wanted: &'a Wanted<'a>,
    notes: &'a mut Vec<String>,
}

impl Layout {
    pub(super) fn find(text: &[u8], newline: u8, wanted: &Wanted, notes: &mut Vec<String>) -> Result<Self, Fault> {
        let mut top = Top { text, wanted, notes };
        let mut above = Vec::new();
        let mut next = 0;
        for (bytes, number) in text.split_inclusive(|&byte| byte == newline).zip(1..) {
            let line = Line { number, start: next, bytes };
            next += bytes.len();
            if is_blank(bytes) {
                continue;
            }
            if let Some(layout) = top.under_header(line, next)? {
                return Ok(layout);
            }
            let reading = numeric_reading(bytes, usize::from(wanted.labelled)).filter(|_| !line.is_comment());
            if let Some((separator, _)) = reading {
                return top.without_header(&above, line, separator);
            }
            above.push(line);
            if above.len() == SAMPLE {
                break;
            }
        }
        top.refuse_partial_header(&above)?;
        // The only rows may have typing errors, which reading them will name.
        for (line, separator) in above.iter().flat_map(|line| SEPARATORS.map(|separator| (line, separator))) {
            if line.is_faulty_row(separator, wanted.names.len()) {
                return Ok(top.in_order(line.start, separator, 0));
            }
        }
        Err((None, Cause::NoRows { expected: listed(wanted.names) }))
    }
}

impl Top<'_> {
    /// The first rows of data from `start` on.
    fn sample(&self, start: usize, separator: u8) -> Vec<Vec<String>> {
        const BYTES: usize = 1 << 16;
        let mut rows = Rows::new(&self.text[start..], separator);
        let mut sample = Vec::new();
        while rows.advance().is_some_and(|offset| sample.len() < 3 || (offset < BYTES && sample.len() < SAMPLE)) {
            let cells = rows.cells();
            if is_data(&cells) {
                sample.push(cells[..filled(&cells)].iter().map(|cell| cell.to_string()).collect());
            }
        }
        sample
    }

    fn layout(&self, start: usize, separator: u8, width: usize, cells: Vec<usize>) -> Layout {
        let mut marks = Marks::default();
        for row in self.sample(start, separator) {
            let numbers = &cells[usize::from(self.wanted.labelled)..];
            numbers.iter().filter_map(|&cell| row.get(cell)).for_each(|cell| marks.observe(cell));
        }
        // Spreadsheets separate by semicolons where the comma is the decimal mark.
        let points = || self.text[start..].contains(&b'.');
        marks.comma |= separator == b';' && !marks.point && !points();
        Layout { start, separator, width, cells, marks, headings: Vec::new() }
    }

    /// The layout of rows that have the wanted columns in order, after `skipped` others.
    fn in_order(&self, start: usize, separator: u8, skipped: usize) -> Layout {
        let width = skipped + self.wanted.names.len();
        self.layout(start, separator, width, (skipped..width).collect())
    }

    /// The layout of the rows from `start` on, if `line` names every wanted column.
    fn under_header(&mut self, line: Line, start: usize) -> Result<Option<Layout>, Fault> {
        for separator in SEPARATORS {
            let headings = line.headings(separator);
            let matches = match_names(self.wanted.names, &headings);
            if matches.iter().any(Vec::is_empty) {
                continue;
            }
            let units = self.units_row(start, separator, headings.len(), &matches);
            let start = units.as_ref().map_or(start, |units| units.0);
            // A lone heading shows no separator, and `savetxt` writes a header just as it was typed.
            let free = headings.len() == 1 || line.is_comment();
            let mut candidates = [separator].into_iter().chain(SEPARATORS.into_iter().filter(|_| free));
            let fitting = candidates.find_map(|separator| {
                let shift = self.shift(start, separator, headings.len(), &matches)?;
                Some((separator, shift))
            });
            // A title can mention the names too.
            let is_prose = separator == BLANK && headings.len() > matches.len();
            if fitting.is_none() && (is_prose || line.is_comment()) && self.is_title(start, &matches, is_prose) {
                continue;
            }
            if let Some(repeated) = matches.iter().position(|cells| cells.len() > 1) {
                return Err(line.fault(Cause::RepeatedColumn { name: self.wanted.names[repeated].into() }));
            }
            let mut unused: Vec<_> = headings.iter().map(String::as_str).collect();
            matches.iter().for_each(|cells| unused[cells[0]] = "");
            unused.retain(|heading| !heading.is_empty());
            if !unused.is_empty() {
                self.notes.push(format!("left out {}: {}", counted(unused.len(), "column"), listed(&unused)));
            }
            self.notes.extend(units.map(|units| format!("left out the row under the header: {}", listed(&units.1))));
            let (separator, shift) = fitting.unwrap_or((separator, 0));
            let cells = matches.iter().map(|cells| cells[0] + shift).collect();
            let layout = self.layout(start, separator, headings.len() + shift, cells);
            let headings = matches.iter().map(|cells| headings[cells[0]].clone()).collect();
            return Ok(Some(Layout { headings, ..layout }));
        }
        Ok(None)
    }

    /// If the row at `start` holds units or a Markdown rule, and data follows: where that starts, and the row's cells.
    fn units_row(
        &self,
        start: usize,
        separator: u8,
        headings: usize,
        matches: &[Vec<usize>],
    ) -> Option<(usize, Vec<String>)> {
        let mut rows = Rows::new(&self.text[start..], separator);
        rows.advance()?;
        let mut cells = Vec::from_iter(rows.cells().into_iter().map(String::from));
        let mut numbers = matches[usize::from(self.wanted.labelled)..].iter().filter_map(|at| cells.get(at[0]));
        let is_header = !match_names(self.wanted.names, &cells).iter().any(Vec::is_empty);
        let holds_units = numbers.all(|cell| is_unit(cell)) && !is_header && is_data(&rows.cells());
        // A row with a label and nothing else is a measurement that lacks its numbers.
        let label = matches.first().filter(|_| self.wanted.labelled).and_then(|at| cells.get(at[0]));
        let is_labelled = label.is_some_and(|label| label.contains(char::is_alphanumeric));
        let data = start + rows.advance().filter(|_| holds_units && !is_labelled)?;
        self.shift(data, separator, headings, matches)?;
        cells.retain(|cell| !cell.is_empty());
        Some((data, cells))
    }

    /// Whether a line that holds the names, but does not fit the next row, can be passed over: a real header follows,
    /// or it has the names in their usual order.
    fn is_title(&self, start: usize, matches: &[Vec<usize>], is_prose: bool) -> bool {
        let header_follows = SEPARATORS.into_iter().any(|separator| {
            let names_all = |row: &Vec<String>| !match_names(self.wanted.names, row).iter().any(Vec::is_empty);
            self.sample(start, separator).iter().take(3).any(names_all)
        });
        header_follows || (is_prose && matches.is_sorted())
    }

    /// How far the data is to the right of its headings, if it fits them: R's `write.table` gives its row names none.
    fn shift(&self, start: usize, separator: u8, headings: usize, matches: &[Vec<usize>]) -> Option<usize> {
        let sample = self.sample(start, separator);
        let Some(first) = sample.first() else { return Some(0) };
        let shift = first.len().saturating_sub(headings);
        let quoted = self.text[start..].trim_ascii_start().starts_with(b"\"") && !first[0].contains(['.', ',']);
        let row_names = shift == 1 && (quoted || (separator != b',' && counts_rows(&sample)));
        let mut numbers = matches[usize::from(self.wanted.labelled)..].iter().map(|cells| first.get(cells[0] + shift));
        ((shift == 0 || row_names) && numbers.all(|cell| cell.is_some_and(|cell| is_number(cell)))).then_some(shift)
    }

    /// The layout of a table whose columns are in the wanted order, and whose first row of numbers is `first`.
    fn without_header(&mut self, above: &[Line], first: Line, separator: u8) -> Result<Layout, Fault> {
        let needed = self.wanted.names.len();
        let cells = split(first.bytes, separator);
        let margin = cells.iter().take_while(|cell| cell.is_empty()).count();
        if let Some(faulty) = above.iter().find(|line| line.is_faulty_row(separator, cells.len())) {
            return Ok(self.in_order(faulty.start, separator, margin));
        }
        self.refuse_partial_header(above)?;
        let mut has_index = false;
        if let Some(&line) = above.last().filter(|line| !line.is_comment()) {
            let mut headings = line.headings(separator);
            headings.retain(|heading| !heading.is_empty());
            if headings.len() == needed && is_generic(&headings) {
                has_index = cells.len() - margin == needed + 1;
            } else if is_header_like(&headings, cells.len() - margin) {
                return Err(self.missing_column(line, &headings));
            }
        }

        let mut start = first.start;
        let sample = self.sample(start, separator);
        if cells.len() - margin == needed && self.is_column_numbers(first, &sample, margin)? {
            start += first.bytes.len();
        } else if sample.iter().any(|row| row.iter().take(margin).any(|cell| is_number(cell))) {
            return Err(first.ambiguous("a row that lacks its first number", "headings"));
        } else if cells.len() - margin == needed + 1 && !self.wanted.labelled {
            if !has_index && needed == 1 && separator == b',' && !first.bytes.contains(&b'.') {
                return Err(first.ambiguous("two numbers", "one number with a decimal comma"));
            }
            if !has_index && margin == 0 && counts_rows(&sample) {
                self.notes.push("left out the first column, which numbers the rows".into());
                has_index = true;
            }
        }
        let skipped = margin + usize::from(has_index);
        if cells.len() != skipped + needed {
            let (found, expected) = (counted(cells.len() - margin, "column"), listed(self.wanted.names));
            return Err(first.fault(Cause::Columns { found, needed, expected }));
        }
        Ok(self.in_order(start, separator, skipped))
    }

    /// Whether the first row is the header 0, 1, 2, … that pandas gives to columns without names.
    fn is_column_numbers(&mut self, first: Line, sample: &[Vec<String>], margin: usize) -> Result<bool, Fault> {
        const TYPED_DIGITS: usize = 10;
        let [row, rest @ ..] = sample else { return Ok(false) };
        if rest.is_empty() || !row[margin..].iter().zip(0..).all(|(cell, column)| *cell == column.to_string()) {
            return Ok(false);
        }
        if margin == 1 && !rest[0][0].is_empty() {
            return Ok(true);
        }
        let computed = rest.iter().flatten().any(|cell| cell.len() > TYPED_DIGITS);
        match (row.len() - margin, computed) {
            (1, false) => Ok(false),
            (2, true) => Err(first.ambiguous("a point", "the column numbers that pandas writes")),
            (3.., true) => {
                self.notes.push(format!("left out line {}, which numbers the columns", first.number));
                Ok(true)
            }
            _ => {
                let number = first.number;
                self.notes.push(format!("read line {number} as a point, though pandas numbers its columns this way"));
                Ok(false)
            }
        }
    }

    /// Refuses a header that has some of the wanted names, since its columns may be in any order.
    fn refuse_partial_header(&self, above: &[Line]) -> Result<(), Fault> {
        for (&line, separator) in above.iter().flat_map(|line| SEPARATORS.map(|separator| (line, separator))) {
            let headings = line.headings(separator);
            let named = match_names(self.wanted.names, &headings).iter().filter(|cells| !cells.is_empty()).count();
            let is_prose = separator == BLANK && headings.len() > self.wanted.names.len();
            if named > 0 && !is_prose {
                return Err(self.missing_column(line, &headings));
            }
        }
        Ok(())
    }

    fn missing_column(&self, line: Line, headings: &[String]) -> Fault {
        let names = self.wanted.names;
        let missing = match_names(names, headings).iter().position(Vec::is_empty).unwrap_or(0);
        line.fault(Cause::MissingColumn {
            name: names[missing].into(),
            found: listed(headings),
            expected: listed(names),
        })
    }
}

/// Whether the first column runs 0, 1, 2, … or 1, 2, 3, … for at least two rows.
fn counts_rows(sample: &[Vec<String>]) -> bool {
    let runs_from = |first: usize| sample.iter().zip(first..).all(|(row, number)| row[0] == number.to_string());
    sample.len() > 1 && (runs_from(0) || runs_from(1))
}
