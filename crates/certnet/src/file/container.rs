//! The model file's envelope: magic number, version, checksum, then tagged sections.

use std::collections::BTreeMap;

use bincode::config::{self, Config};
use serde::{Deserialize, Serialize};

/// The first byte is not ASCII, so no text file starts like this.
pub(crate) const MAGIC: &[u8; 8] = b"\x89CERTNET";
const VERSION: u32 = 1;
const HEADER: usize = MAGIC.len() + size_of::<u32>() + blake3::OUT_LEN;

/// A section's name. A reader may skip one that starts with a small letter, and must know every other.
pub(super) type Tag = [u8; 4];

/// Why some bytes are not a usable model.
pub(super) enum Defect {
    NotAModel,
    Unsupported(String),
    Damaged(String),
}

impl Defect {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

/// Fails with `cause` unless `holds`.
pub(super) fn require(holds: bool, cause: &str) -> Result<(), Defect> {
    if holds { Ok(()) } else { Err(Defect::damaged(cause)) }
}

/// The sections borrow their strings and bytes from the file, and serde grows a list as its items arrive: so no false
/// count sizes an allocation. The limit is a second line of defence.
fn encoding() -> impl Config {
    config::standard().with_limit::<{ usize::MAX / 2 }>()
}

pub(super) struct Writer(Vec<u8>);

impl Writer {
    pub(super) fn new() -> Self {
        Self([MAGIC.as_slice(), &VERSION.to_le_bytes(), &[0; blake3::OUT_LEN]].concat())
    }

    pub(super) fn section(&mut self, tag: Tag, contents: &impl Serialize) {
        self.0.extend(tag);
        self.0.extend(0u64.to_le_bytes());
        let start = self.0.len();
        let length = bincode::serde::encode_into_std_write(contents, &mut self.0, encoding())
            .expect("plain data can always be written to memory");
        self.0[start - size_of::<u64>()..start].copy_from_slice(&(length as u64).to_le_bytes());
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        let (header, body) = self.0.split_at_mut(HEADER);
        header[HEADER - blake3::OUT_LEN..].copy_from_slice(blake3::hash(body).as_bytes());
        self.0
    }
}

/// The sections that have not been taken yet.
pub(super) struct Reader<'a>(BTreeMap<Tag, &'a [u8]>);

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self, Defect> {
        let mut rest = bytes.strip_prefix(MAGIC).ok_or(Defect::NotAModel)?;
        let version = u32::from_le_bytes(take(&mut rest)?);
        if version != VERSION {
            return Err(Defect::Unsupported(format!("format version {version}")));
        }
        let checksum = blake3::Hash::from_bytes(take(&mut rest)?);
        require(checksum == blake3::hash(rest), "its checksum does not match")?;
        let mut sections = BTreeMap::new();
        while !rest.is_empty() {
            let tag = take(&mut rest)?;
            let length = usize::try_from(u64::from_le_bytes(take(&mut rest)?)).unwrap_or(usize::MAX);
            let contents = rest.split_off(..length).ok_or_else(|| Defect::damaged("a section is cut short"))?;
            require(sections.insert(tag, contents).is_none(), "a section is repeated")?;
        }
        Ok(Self(sections))
    }

    pub(super) fn optional<T: Deserialize<'a>>(&mut self, tag: Tag) -> Result<Option<T>, Defect> {
        let Some(bytes) = self.0.remove(&tag) else { return Ok(None) };
        match bincode::serde::borrow_decode_from_slice(bytes, encoding()) {
            Ok((contents, length)) if length == bytes.len() => Ok(Some(contents)),
            _ => Err(Defect::Damaged(format!("section {} is malformed", tag.escape_ascii()))),
        }
    }

    pub(super) fn section<T: Deserialize<'a>>(&mut self, tag: Tag) -> Result<T, Defect> {
        self.optional(tag)?.ok_or_else(|| Defect::Damaged(format!("section {} is missing", tag.escape_ascii())))
    }

    /// Refuses a section that is left over, unless it may be skipped.
    pub(super) fn finish(self) -> Result<(), Defect> {
        match self.0.keys().find(|tag| !tag[0].is_ascii_lowercase()) {
            Some(tag) => Err(Defect::Unsupported(format!("a section {}", tag.escape_ascii()))),
            None => Ok(()),
        }
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Defect> {
    let (first, rest) = bytes.split_first_chunk().ok_or_else(|| Defect::damaged("it is cut short"))?;
    *bytes = rest;
    Ok(*first)
}
