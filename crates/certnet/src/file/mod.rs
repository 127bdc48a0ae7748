//! The model file, which `docs/model-file.md` specifies.
//!
//! The `Stored…` types are the format: a change to one needs a new section or a new version.

mod container;
mod description;
mod forms;
mod reduced;

use std::path::Path;

pub(crate) use container::MAGIC;
use container::{Defect, Reader, Tag, Writer};
use description::{StoredParameter, StoredRecord, StoredSource};
use forms::{StoredNetwork, StoredOutput};
use reduced::StoredReduced;

use crate::source::{MAX_FILE, read_file};
use crate::{Contents, Error, Surrogate, write_file};

const SOURCE: Tag = *b"SRCE";
const PARAMETERS: Tag = *b"PARM";
const OUTPUTS: Tag = *b"OUTP";
const NETWORK: Tag = *b"NETW";
const REDUCED: Tag = *b"REDU";
const LISTED_TERMS: Tag = *b"LIST";
const RECORD: Tag = *b"RCRD";

impl Surrogate {
    /// Writes the model file, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        write_file(path, self.to_bytes())
    }

    /// Reads and checks a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_bytes(&read_file(path.as_ref(), MAGIC, MAX_FILE)?, path)
    }

    /// The contents of the model file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = Writer::new();
        let (path, files) = (self.source.path().to_string_lossy(), self.source.files());
        file.section(SOURCE, &StoredSource::new(&path, self.source.text(), &files));
        file.section(PARAMETERS, &Vec::from_iter(self.parameters.iter().map(StoredParameter::new)));
        file.section(OUTPUTS, &Vec::from_iter(self.outputs.iter().map(StoredOutput::new)));
        file.section(NETWORK, &StoredNetwork::new(&self.network));
        if let Some(reduced) = &self.reduced {
            file.section(REDUCED, &StoredReduced::new(reduced));
        }
        if let Some(count) = self.listed_terms {
            file.section(LISTED_TERMS, &count);
        }
        file.section(RECORD, &StoredRecord::new(&self.record));
        file.finish()
    }

    /// Checks the contents of a model file, which messages call `path`.
    pub fn from_bytes(bytes: &[u8], path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().into();
        decode(bytes).map_err(|defect| match defect {
            Defect::NotAModel => Error::NotAModel { path },
            Defect::Unsupported(needs) => Error::Unsupported { path, needs },
            Defect::Damaged(cause) => Error::Damaged { path, cause },
        })
    }
}

fn decode(bytes: &[u8]) -> Result<Surrogate, Defect> {
    let mut file = Reader::new(bytes)?;
    let parameters: Vec<StoredParameter> = file.section(PARAMETERS)?;
    let outputs: Vec<StoredOutput> = file.section(OUTPUTS)?;
    let dimension = parameters.len();
    let contents = Contents {
        source: file.section::<StoredSource>(SOURCE)?.restore(),
        parameters: parameters.into_iter().map(StoredParameter::restore).collect::<Result<_, _>>()?,
        outputs: outputs.into_iter().map(|output| output.restore(dimension)).collect::<Result<_, _>>()?,
        network: file.section::<StoredNetwork>(NETWORK)?.restore()?,
        reduced: file.optional::<StoredReduced>(REDUCED)?.map(|stored| stored.restore(dimension)).transpose()?,
        listed_terms: file.optional(LISTED_TERMS)?,
        record: file.section::<StoredRecord>(RECORD)?.restore()?,
    };
    file.finish()?;
    Surrogate::new(contents).map_err(Defect::damaged)
}

/// Whether the file at `path` starts like a model file.
pub fn is_model_file(path: impl AsRef<Path>) -> bool {
    let mut start = [0; MAGIC.len()];
    // Only a regular file can be read a second time.
    path.as_ref().is_file()
        && std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start)).is_ok()
        && start == *MAGIC
}
