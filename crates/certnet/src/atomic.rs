//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Error;

/// A file that is written beside its target and takes its place on [`AtomicFile::commit`].
///
/// Dropping it leaves the target as it was. A target that cannot be replaced, such as a pipe, is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    file: File,
    temporary: Option<TempPath>,
    target: PathBuf,
}

impl AtomicFile {
    /// Starts a file at `path`. It is not buffered.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::open(path).map_err(|cause| Error::write(path, cause))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Self { file: File::options().write(true).open(path)?, temporary: None, target: path.into() });
        }
        // A symbolic link stays one: the file behind it is replaced.
        let target = if path.is_symlink() && existing.is_some() { fs::canonicalize(path)? } else { path.into() };
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // `create_new` gives the permissions of an ordinary new file, where a temporary one would be private.
        let (file, temporary) =
            tempfile::Builder::new().prefix(".certnet-").make_in(folder, |name| File::create_new(name))?.into_parts();
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(Self { file, temporary: Some(temporary), target })
    }

    /// Where the contents are until the commit, for a signal handler to remove.
    pub fn temporary_path(&self) -> Option<&Path> {
        self.temporary.as_deref()
    }

    /// Puts the file in its place.
    pub fn commit(self) -> Result<(), Error> {
        let Self { file, temporary, target } = self;
        let Some(temporary) = temporary else { return Ok(()) };
        file.sync_data().and_then(|()| Ok(temporary.persist(&target)?)).map_err(|cause| Error::write(&target, cause))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

/// Writes a whole file through an [`AtomicFile`].
pub fn write_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut file = AtomicFile::create(&path)?;
    file.write_all(contents.as_ref()).map_err(|cause| Error::write(path, cause))?;
    file.commit()
}
