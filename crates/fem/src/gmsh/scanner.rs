//! Reads words, lines and numbers from a mesh file, and knows where it is.

use std::str::FromStr;

use super::{GmshError, GmshFault, Position};

/// How a binary file stores its numbers.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    pub(super) big_endian: bool,
    /// Whether counts and tags have 8 bytes, not 4.
    pub(super) wide: bool,
}

pub(super) struct Scanner<'a> {
    bytes: &'a [u8],
    next: usize,
    /// Where the last item began.
    last: usize,
    pub(super) binary: Option<Encoding>,
}

type Result<T> = std::result::Result<T, GmshError>;

impl<'a> Scanner<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, next: 0, last: 0, binary: None }
    }

    /// The fault, at the last item that was read.
    #[cold]
    pub(super) fn error(&self, fault: GmshFault) -> GmshError {
        let position = match self.binary {
            Some(_) => Position::Byte(self.last),
            None => Position::Line(1 + self.bytes[..self.last].iter().filter(|&&byte| byte == b'\n').count()),
        };
        GmshError { position: Some(position), fault }
    }

    #[cold]
    pub(super) fn unexpected(&self, expected: &'static str, found: &[u8]) -> GmshError {
        let found = String::from_utf8_lossy(&found[..found.len().min(40)]).escape_debug().to_string();
        self.error(if found.is_empty() {
            GmshFault::Truncated { expected }
        } else {
            GmshFault::Unexpected { expected, found }
        })
    }

    /// The next run of bytes between blanks. It is empty at the end of the file.
    #[inline]
    pub(super) fn word(&mut self) -> &'a [u8] {
        let rest = self.bytes[self.next..].trim_ascii_start();
        let length = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
        self.last = self.bytes.len() - rest.len();
        self.next = self.last + length;
        &rest[..length]
    }

    /// The rest of the line, without blanks at either end.
    pub(super) fn line(&mut self) -> &'a [u8] {
        let rest = &self.bytes[self.next..];
        let (line, end) = rest.split_at(rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len()));
        self.next += line.len() + if end.starts_with(b"\r\n") { 2 } else { end.len().min(1) };
        line.trim_ascii()
    }

    /// Reads the word that ends a section.
    pub(super) fn end(&mut self, marker: &'static str) -> Result<()> {
        let word = self.word();
        if word == marker.as_bytes() { Ok(()) } else { Err(self.unexpected(marker, word)) }
    }

    /// Moves past the end of the section whose first word is `header`.
    pub(super) fn skip_section(&mut self, header: &[u8]) -> Result<()> {
        while self.next < self.bytes.len() {
            if self.line().strip_suffix(&header[1..]).is_some_and(|start| start.ends_with(b"$End")) {
                return Ok(());
            }
        }
        Err(self.error(GmshFault::Truncated { expected: "the end of this section" }))
    }

    /// A number that is written as text, even in a binary file.
    #[inline]
    pub(super) fn text<T: FromStr>(&mut self, expected: &'static str) -> Result<T> {
        let word = self.word();
        str::from_utf8(word).ok().and_then(|word| word.parse().ok()).ok_or_else(|| self.unexpected(expected, word))
    }

    /// The next `N` bytes, least significant first.
    #[inline]
    fn raw<const N: usize>(&mut self, encoding: Encoding, expected: &'static str) -> Result<[u8; N]> {
        self.last = self.next;
        let mut bytes = *self.bytes[self.next..].first_chunk::<N>().ok_or_else(|| self.unexpected(expected, &[]))?;
        self.next += N;
        if encoding.big_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    #[inline]
    pub(super) fn int(&mut self, expected: &'static str) -> Result<i32> {
        match self.binary {
            Some(encoding) => self.raw(encoding, expected).map(i32::from_le_bytes),
            None => self.text(expected),
        }
    }

    /// A count or a tag.
    #[inline(always)]
    pub(super) fn size(&mut self, expected: &'static str) -> Result<u64> {
        match self.binary {
            Some(encoding) if encoding.wide => self.raw(encoding, expected).map(u64::from_le_bytes),
            Some(encoding) => self.raw(encoding, expected).map(|bytes| u32::from_le_bytes(bytes).into()),
            None => self.short_number().map_or_else(|| self.text(expected), Ok),
        }
    }

    /// The next word, if it is up to seven digits after one blank, as most of a file is. No branch depends on its length.
    #[inline]
    fn short_number(&mut self) -> Option<u64> {
        const BYTES: u64 = 0x0101_0101_0101_0101;
        let (blank, word) = self.bytes[self.next..].split_first()?;
        let word = word.first_chunk::<8>()?;
        let digits = u64::from_le_bytes(*word) ^ (BYTES * u64::from(b'0'));
        let length = ((digits | digits.wrapping_add(6 * BYTES)) & (0xf0 * BYTES)).trailing_zeros() as usize / 8;
        if length == 0 || !blank.is_ascii_whitespace() || !word.get(length)?.is_ascii_whitespace() {
            return None;
        }
        (self.last, self.next) = (self.next + 1, self.next + 1 + length);
        // Neighbours are joined into numbers of 2, 4 and 8 digits.
        let joins = [(10, 8, 0x00ff_00ff_00ff_00ff), (100, 16, 0x0000_ffff_0000_ffff), (10_000, 32, 0xffff_ffff)];
        let join = |all: u64, (base, bits, mask): (u64, u32, u64)| (all.wrapping_mul(base) + (all >> bits)) & mask;
        Some(joins.into_iter().fold(digits << (64 - 8 * length), join))
    }

    #[inline]
    pub(super) fn real(&mut self, expected: &'static str) -> Result<f64> {
        match self.binary {
            Some(encoding) => self.raw(encoding, expected).map(f64::from_le_bytes),
            None => {
                let word = self.word();
                fast_float2::parse(word).map_err(|_| self.unexpected(expected, word))
            }
        }
    }

    /// Reads a count of items, and checks it as [`Scanner::plausible`] does.
    pub(super) fn count(&mut self, what: &'static str) -> Result<usize> {
        let count = self.size("a count")?;
        self.plausible(count, what)
    }

    /// Refuses a count of items that the rest of the file is too short for, at two bytes each.
    pub(super) fn plausible(&self, count: u64, what: &'static str) -> Result<usize> {
        let fits = count <= (self.bytes.len() - self.next) as u64 / 2;
        if fits { Ok(count as usize) } else { Err(self.error(GmshFault::FalseCount { what, count })) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_the_standard_library_reads_them() {
        let digits = (1..=12).flat_map(|length| ["908172635445", "999999999999"].map(|digits| &digits[..length]));
        for word in digits.chain(["0", "007", "+5", "-5", "1.5", "12a", "1:", "1/", "1\u{e9}"]) {
            for text in [format!(" {word} 1 2 3 4"), format!("\r\n{word}\r\n1 2 3 4"), format!("\t{word}")] {
                assert_eq!(Scanner::new(text.as_bytes()).size("a size").ok(), word.parse().ok(), "{text:?}");
            }
        }
    }
}
