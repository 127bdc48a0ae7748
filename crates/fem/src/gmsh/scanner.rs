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
    #[inline]
    pub(super) fn size(&mut self, expected: &'static str) -> Result<u64> {
        match self.binary {
            Some(encoding) if encoding.wide => self.raw(encoding, expected).map(u64::from_le_bytes),
            Some(encoding) => self.raw(encoding, expected).map(|bytes| u32::from_le_bytes(bytes).into()),
            None => self.text(expected),
        }
    }

    #[inline]
    pub(super) fn real(&mut self, expected: &'static str) -> Result<f64> {
        match self.binary {
            Some(encoding) => self.raw(encoding, expected).map(f64::from_le_bytes),
            None => self.text(expected),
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
