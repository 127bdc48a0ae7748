//! A problem's text, with the files that it names.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use certnet_problem::{Problem, limits};

use crate::Error;

/// The largest mesh, matrix or model file, in bytes.
pub(crate) const MAX_FILE: u64 = 4 << 30;

type Files = BTreeMap<String, Arc<Vec<u8>>>;

/// All that a build starts from. Clones share the files.
///
/// A named file is read once, on first use, and kept: so a model stores exactly the bytes that it was built from.
#[derive(Clone)]
pub struct Source {
    path: PathBuf,
    text: Arc<str>,
    files: Arc<Mutex<Files>>,
    stored: bool,
}

impl Source {
    /// Reads a problem file, in UTF-8 or in UTF-16 with a byte order mark.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::decode(path, &read_file(path, &[], limits::TEXT_BYTES as u64)?)
    }

    fn decode(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.starts_with(crate::file::MAGIC) {
            return Err(Error::NotAProblem { path: path.into() });
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        if malformed {
            let line =
                1 + text.chars().take_while(|&c| c != char::REPLACEMENT_CHARACTER).filter(|&c| c == '\n').count();
            return Err(Error::NotText { path: path.into(), line });
        }
        Ok(Self::new(path, &text))
    }

    /// A problem given as text. Messages call it `path`, and the files that it names are beside `path`.
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Self {
        Self { path: path.into(), text: text.into(), files: Arc::default(), stored: false }
    }

    /// Supplies the contents of a file that the problem names, in place of the disk.
    pub fn with_file(self, name: impl Into<String>, contents: Vec<u8>) -> Self {
        let mut files = self.files();
        files.insert(name.into(), Arc::new(contents));
        Self { files: Arc::new(Mutex::new(files)), ..self }
    }

    /// A source out of a model file. It never reads the disk.
    pub(crate) fn stored(path: &str, text: &str, files: Files) -> Self {
        Self { files: Arc::new(Mutex::new(files)), stored: true, ..Self::new(path, text) }
    }

    /// The problem file's path, as the user gave it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that the problem's file names are relative to. It is empty for the working directory.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The problem file's text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Reads the problem, with `listed_terms` weights of each infinite field, or the usual number.
    pub fn parse(&self, listed_terms: Option<usize>) -> Result<Problem, Error> {
        let listed = listed_terms.unwrap_or(Problem::DEFAULT_LISTED);
        Problem::parse_listing(&self.text, listed).map_err(|error| self.blame(error))
    }

    /// Gives a fault in the problem its file.
    pub fn blame(&self, error: certnet_problem::Error) -> Error {
        Error::Problem { path: self.path.clone(), text: Arc::clone(&self.text), error }
    }

    /// Whether this came out of a model file, whose command must not run unless the user asks for that.
    pub fn is_stored(&self) -> bool {
        self.stored
    }

    /// The contents of the file that the problem calls `name`.
    pub fn file(&self, name: &str) -> Result<Arc<Vec<u8>>, Error> {
        let mut files = self.lock();
        if !files.contains_key(name) && !self.stored {
            files.insert(name.into(), Arc::new(read_file(&self.folder().join(name), &[], MAX_FILE)?));
        }
        files.get(name).cloned().ok_or_else(|| Error::NotStored { name: name.into() })
    }

    /// The files that have been read or supplied, by name.
    pub fn files(&self) -> BTreeMap<String, Arc<Vec<u8>>> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, Files> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("path", &self.path).field("files", &self.lock().keys()).finish_non_exhaustive()
    }
}

/// Reads a file of at most `limit` bytes. If it does not start with `prefix`, only as many bytes are read.
pub(crate) fn read_file(path: &Path, prefix: &[u8], limit: u64) -> Result<Vec<u8>, Error> {
    let unreadable = |cause| Error::read(path, cause);
    let file = File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    // A pipe has no length, so the read is limited too.
    let (mut file, mut bytes) = (file.take(limit + 1), Vec::new());
    file.by_ref().take(prefix.len() as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes != prefix {
        return Ok(bytes);
    }
    if length <= limit {
        bytes.try_reserve_exact(length as usize).map_err(|cause| unreadable(cause.into()))?;
        file.read_to_end(&mut bytes).map_err(unreadable)?;
    }
    if length.max(bytes.len() as u64) > limit {
        return Err(Error::TooLarge { path: path.into(), limit_mib: limit >> 20 });
    }
    Ok(bytes)
}
