//! Text into rows of cells.

use std::borrow::Cow;

use csv::{ByteRecord, ReaderBuilder};

use super::number::is_number;

/// Stands for any run of spaces and tabs.
pub(super) const BLANK: u8 = b' ';

/// The separators, with those first that never occur inside a number.
pub(super) const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', BLANK];

/// What starts a comment: `#` as numpy writes it, and `%` as MATLAB, COMSOL and Dakota do.
pub(super) const COMMENT_MARKS: [char; 2] = ['#', '%'];

/// The rows of some text under one separator.
pub(super) struct Rows<'a> {
    text: &'a [u8],
    separator: u8,
    reader: csv::Reader<&'a [u8]>,
    record: ByteRecord,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a [u8], separator: u8) -> Self {
        let reader = ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text);
        Self { text, separator, reader, record: ByteRecord::new() }
    }

    /// Moves to the next row, and returns the offset of its first byte.
    pub(super) fn advance(&mut self) -> Option<usize> {
        let end_of_last = self.reader.position().byte() as usize;
        // Reading from memory with rows of any length cannot fail.
        self.reader.read_byte_record(&mut self.record).ok().filter(|&found| found)?;
        Some(end_of_last + self.text[end_of_last..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count())
    }

    /// The row's cells, without the blanks and quotes around them.
    pub(super) fn cells(&self) -> Vec<Cow<'_, str>> {
        if self.separator == BLANK {
            let words = self.record.iter().flat_map(|field| field.split(|&byte| byte == b'\t'));
            words.map(clean).filter(|word| !word.is_empty()).collect()
        } else {
            self.record.iter().map(clean).collect()
        }
    }
}

fn clean(field: &[u8]) -> Cow<'_, str> {
    // Joining files leaves byte order marks inside, and DOS programs end a file with Ctrl-Z.
    let padding = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\u{feff}' | '\u{200b}' | '\u{1a}');
    match String::from_utf8_lossy(field) {
        Cow::Borrowed(text) => text.trim_matches(padding).into(),
        Cow::Owned(text) => text.trim_matches(padding).to_owned().into(),
    }
}

/// Whether a line has nothing but blanks and separators.
pub(super) fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| byte.is_ascii_whitespace() || SEPARATORS.contains(byte))
}

/// The cells of one line, up to the last that is not empty.
pub(super) fn split(line: &[u8], separator: u8) -> Vec<String> {
    let mut rows = Rows::new(line, separator);
    rows.advance();
    let cells = rows.cells();
    cells[..filled(&cells)].iter().map(|cell| cell.to_string()).collect()
}

/// The separator under which `line` is a row of numbers after some `labels`, and how many numbers it has.
pub(super) fn numeric_reading(line: &[u8], labels: usize) -> Option<(u8, usize)> {
    let numbers = |separator| {
        let cells = split(line, separator);
        let cells: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).skip(labels).collect();
        (!cells.is_empty() && cells.iter().all(|cell| is_number(cell))).then_some((separator, cells.len()))
    };
    let readings: Vec<_> = SEPARATORS.into_iter().filter_map(numbers).collect();
    // pandas heads a lone column with `,0`, which is no decimal fraction.
    let is_split = |&&(separator, count): &&(u8, usize)| count > 1 || (separator == b',' && line.starts_with(b","));
    let &(separator, count) = readings.iter().find(is_split).or(readings.first())?;
    // Someone who lines columns up mixes tabs and spaces.
    let lined_up = separator == b'\t' && line.contains(&BLANK) && readings.contains(&(BLANK, count));
    Some((if lined_up { BLANK } else { separator }, count))
}

/// The number of cells up to the last that is not empty.
pub(super) fn filled(cells: &[Cow<str>]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// Whether a row that starts with this cell is a comment or a Markdown fence, and not a spreadsheet's `#N/A` or `#DIV/0!`.
pub(super) fn is_comment(cell: &str) -> bool {
    let Some(rest) = cell.strip_prefix(COMMENT_MARKS).or_else(|| cell.strip_prefix("```")) else { return false };
    let shouted = !rest.contains(|c: char| c.is_lowercase() || c.is_whitespace()) && rest.ends_with(['!', '?']);
    !(shouted || ["N/A", "N/D", "N/B", "NV"].contains(&rest))
}

/// Whether the row holds data.
pub(super) fn is_data(cells: &[Cow<str>]) -> bool {
    filled(cells) > 0 && !is_comment(&cells[0])
}
