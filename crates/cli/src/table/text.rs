//! Reads a text table in blocks, each parsed in parallel.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;

use super::dialect::{BLANK, Rows, filled, is_data};
use super::layout::Layout;
use super::number::Unreadable;
use super::{Block, Cause, Fault, Wanted};
use crate::text::{counted, shortened};

/// The bytes that are read at a time.
const BLOCK: usize = 2 << 20;
/// The bytes that one thread parses at a time.
const PIECE: usize = 128 << 10;
/// The most bytes in a row.
const MAX_ROW: usize = 16 << 20;

pub(super) struct Reader {
    input: Input,
    parser: Parser,
    /// The number of the first line in the buffer.
    line: usize,
}

struct Input {
    source: Box<dyn Read + Send>,
    /// The text that has not been parsed.
    buffer: Vec<u8>,
    ended: bool,
}

impl Input {
    /// Reads another block, after a row that starts on `line` and has not ended.
    fn fill(&mut self, line: usize) -> Result<(), Fault> {
        if self.buffer.len() > MAX_ROW {
            return Err((Some(line), Cause::LongRow { limit_mib: MAX_ROW >> 20 }));
        }
        let read = self.source.by_ref().take(BLOCK as u64).read_to_end(&mut self.buffer);
        self.ended = read.map_err(|cause| (None, cause.into()))? < BLOCK;
        Ok(())
    }

    /// The buffer up to the end of its last line.
    fn whole_lines(&self, newline: u8) -> &[u8] {
        let end = if self.ended { self.buffer.len() } else { memrchr(newline, &self.buffer).map_or(0, |at| at + 1) };
        &self.buffer[..end]
    }
}

impl Reader {
    pub(super) fn new(source: Box<dyn Read + Send>, wanted: &Wanted, notes: &mut Vec<String>) -> Result<Self, Fault> {
        let source = Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source));
        let mut input = Input { source, buffer: Vec::new(), ended: false };
        // A header and the rows that show the layout must be in the buffer together.
        while !input.ended && memchr::memchr2_iter(b'\n', b'\r', &input.buffer).nth(3).is_none() {
            input.fill(1)?;
            if memchr(0, &input.buffer).is_some() {
                return Err((None, Cause::Binary));
            }
        }
        let newline = if memchr(b'\n', &input.buffer).is_some() { b'\n' } else { b'\r' };
        let layout = Layout::find(input.whole_lines(newline), newline, wanted, notes)?;
        let line = 1 + memchr_iter(newline, &input.buffer[..layout.start]).count();
        input.buffer.drain(..layout.start);
        let names = wanted.names.iter().map(|&name| name.into()).collect();
        let mut is_number = vec![false; layout.width];
        layout.cells.iter().for_each(|&cell| is_number[cell] = true);
        Ok(Self { input, parser: Parser { layout, newline, names, labelled: wanted.labelled, is_number }, line })
    }

    pub(super) fn read(&mut self, block: &mut Block) -> Result<(), Fault> {
        let Self { input, parser, line } = self;
        block.values.clear();
        block.labels.clear();
        block.lines.clear();
        while block.values.is_empty() && !(input.ended && input.buffer.is_empty()) {
            if !input.ended {
                input.fill(*line)?;
            }
            let text = input.whole_lines(parser.newline);
            let cuts = parser.cuts(text, input.ended);
            let pieces: Vec<_> = cuts.par_windows(2).map(|cut| parser.parse(&text[cut[0]..cut[1]])).collect();
            for (piece, lines) in pieces {
                let mut piece = piece.map_err(|(offset, cause)| (offset.map(|offset| *line + offset), cause))?;
                piece.lines.iter_mut().for_each(|offset| *offset += *line);
                block.append(&mut piece);
                *line += lines;
            }
            input.buffer.drain(..cuts[cuts.len() - 1]);
        }
        Ok(())
    }
}

struct Parser {
    layout: Layout,
    newline: u8,
    names: Vec<String>,
    labelled: bool,
    /// For each cell of a row, whether it is a wanted number.
    is_number: Vec<bool>,
}

impl Parser {
    /// Offsets that cut `text` into pieces of whole rows. Unless the file has `ended`, the last row may be left over.
    fn cuts(&self, text: &[u8], ended: bool) -> Vec<usize> {
        let (mut cuts, mut last) = (vec![0], 0);
        if memchr(b'"', text).is_none() {
            while let Some(length) = text.get(last + PIECE..).and_then(|rest| memchr(self.newline, rest)) {
                last += PIECE + length + 1;
                cuts.push(last);
            }
            cuts.push(text.len());
        } else {
            // A line can end inside quotes, so only a reader knows where rows start.
            let mut rows = Rows::new(text, self.layout.separator);
            while let Some(start) = rows.advance() {
                last = start;
                if start >= cuts[cuts.len() - 1] + PIECE {
                    cuts.push(start);
                }
            }
            cuts.push(if ended { text.len() } else { last });
        }
        cuts
    }

    /// The rows of a piece, with lines counted from 0, and how many lines it has.
    fn parse(&self, text: &[u8]) -> (Result<Block, Fault>, usize) {
        let plain = if self.labelled { None } else { self.parse_plain(text) };
        let rows = plain.map_or_else(|| self.parse_any(text), Ok);
        (rows, memchr_iter(self.newline, text).count())
    }

    /// The quick way through what programs write: each line is a row, and each wanted cell a bare number.
    fn parse_plain(&self, text: &[u8]) -> Option<Block> {
        let Layout { separator, ref cells, marks, .. } = self.layout;
        let with_points: Vec<u8>;
        let mut text = if !marks.comma {
            text
        } else if marks.point || separator == b',' || memchr(b'.', text).is_some() {
            return None;
        } else {
            with_points = text.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
            &with_points
        };
        let mut block = Block { values: Vec::with_capacity(text.len() / 16), ..Block::default() };
        let mut row = vec![0.0; self.is_number.len()];
        while !text.is_empty() {
            for (cell, (value, &is_number)) in row.iter_mut().zip(&self.is_number).enumerate() {
                if cell > 0 {
                    text = text.strip_prefix(&[separator])?;
                }
                while let [BLANK, rest @ ..] = text {
                    text = rest;
                }
                (*value, text) = if is_number { split_number(text)? } else { (0.0, skip_word(text, separator)?) };
            }
            text = text.strip_prefix(b"\r\n").or_else(|| text.strip_prefix(&[self.newline]))?;
            block.values.extend(cells.iter().map(|&cell| row[cell]));
            block.lines.push(block.lines.len());
        }
        Some(block)
    }

    fn parse_any(&self, text: &[u8]) -> Result<Block, Fault> {
        let Layout { separator, width, cells: ref wanted, marks, ref headings, .. } = self.layout;
        let mut block = Block::default();
        let mut rows = Rows::new(text, separator);
        let (mut line, mut counted_to) = (0, 0);
        while let Some(start) = rows.advance() {
            line += memchr_iter(self.newline, &text[counted_to..start]).count();
            counted_to = start;
            let cells = rows.cells();
            let repeats = |(&cell, heading): (&usize, &String)| cells.get(cell).is_some_and(|cell| cell == heading);
            if !is_data(&cells) || (!headings.is_empty() && wanted.iter().zip(headings).all(repeats)) {
                continue;
            }
            if cells.len() < width || filled(&cells) > width {
                let commas = separator == b',' && cells.len() > width;
                let hint = if commas { "; if it has decimal commas, separate its columns by semicolons" } else { "" };
                return Err((Some(line), Cause::Ragged { found: counted(filled(&cells), "column"), width, hint }));
            }
            for (position, (&cell, name)) in wanted.iter().zip(&self.names).enumerate() {
                let cell = &*cells[cell];
                if cell.is_empty() {
                    return Err((Some(line), Cause::Empty { column: name.clone() }));
                } else if self.labelled && position == 0 {
                    block.labels.push(cell.into());
                } else {
                    block.values.push(marks.parse(cell).map_err(|why| (Some(line), unreadable(why, name, cell)))?);
                }
            }
            block.lines.push(line);
        }
        Ok(block)
    }
}

fn unreadable(why: Unreadable, column: &str, cell: &str) -> Cause {
    let (column, text) = (column.into(), shortened(cell));
    match why {
        Unreadable::Malformed => Cause::NotANumber { column, text },
        Unreadable::Ambiguous => Cause::AmbiguousNumber { column, text },
    }
}

/// The number at the start of `text`, and what follows it.
#[inline]
fn split_number(text: &[u8]) -> Option<(f64, &[u8])> {
    // The signs in a table are often random, so a branch on them would be mispredicted half the time.
    let negative = *text.first()? == b'-';
    let digits = &text[usize::from(negative)..];
    digits.first().filter(|byte| byte.is_ascii_digit())?;
    let (size, length): (f64, _) = fast_float2::parse_partial(digits).ok()?;
    Some((f64::from_bits(size.to_bits() | u64::from(negative) << 63), &digits[length..]))
}

/// What follows a cell that is one word, with or without quotes.
fn skip_word(text: &[u8], separator: u8) -> Option<&[u8]> {
    let quote: &[u8] = if text.starts_with(b"\"") { b"\"" } else { b"" };
    let word = &text[quote.len()..];
    let length =
        word.iter().position(|&byte| byte == separator || !byte.is_ascii_graphic() || b"\"'#%`".contains(&byte))?;
    word[length..].strip_prefix(quote).filter(|_| length > 0)
}
