//! The files that commands write.

use std::io::Write;
use std::path::{Path, PathBuf};

use certnet::AtomicFile;

use crate::{Error, interrupt};

/// A file that appears on [`OutputFile::commit`], and leaves no trace after a failure or Ctrl-C.
///
/// Create it before long work, so that a wrong path is found first.
pub struct OutputFile {
    path: PathBuf,
    file: AtomicFile,
}

impl OutputFile {
    /// Starts the file `path`, unless it is one of the command's `inputs`.
    pub fn create(path: &Path, inputs: &[&Path]) -> Result<Self, Error> {
        inputs.iter().try_for_each(|input| refuse_overwrite(path, input))?;
        let file = AtomicFile::create(path)?;
        file.temporary_path().into_iter().for_each(interrupt::remove_on_signal);
        Ok(Self { path: path.into(), file })
    }

    /// As [`OutputFile::create`], for an `-o` that is optional. Leaving it out, or `-`, means standard output.
    pub fn optional(path: Option<&Path>, inputs: &[&Path]) -> Result<Option<Self>, Error> {
        path.filter(|&path| path != "-").map(|path| Self::create(path, inputs)).transpose()
    }

    /// Where the file will be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file as a writer that is not buffered.
    pub fn contents(&mut self) -> &mut AtomicFile {
        &mut self.file
    }

    /// Appends `bytes`.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        Ok(self.file.write_all(bytes).map_err(|cause| certnet::Error::write(&self.path, cause))?)
    }

    /// Puts the file in its place.
    pub fn commit(self) -> Result<(), Error> {
        // Ctrl-C also ends the program that feeds a pipe, which looks like the end of the input.
        if interrupt::status().is_some() {
            return Err(certnet::Error::Cancelled.into());
        }
        Ok(self.file.commit()?)
    }

    /// Appends `bytes`, and commits.
    pub fn finish(mut self, bytes: &[u8]) -> Result<(), Error> {
        self.write(bytes)?;
        self.commit()
    }
}

/// Fails if `output` and `input` are one file, under whatever names.
pub(crate) fn refuse_overwrite(output: &Path, input: &Path) -> Result<(), Error> {
    // Opening a named pipe to compare it would block.
    if output.is_file() && input.is_file() && same_file::is_same_file(output, input).unwrap_or(false) {
        return Err(Error::OverwritesInput { path: output.into() });
    }
    Ok(())
}
