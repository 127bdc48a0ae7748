//! Finished runs in SQLite, by simulator and point.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use crate::Error;

/// A row with empty outputs is a run that was asked of someone else.
/// A write-ahead log would be faster, but does not work on the network file systems of clusters.
const SCHEMA: &str = "
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS runs (
        model BLOB NOT NULL, point BLOB NOT NULL, outputs BLOB NOT NULL, PRIMARY KEY (model, point)
    ) WITHOUT ROWID;";

pub(crate) struct Store {
    connection: Connection,
    path: PathBuf,
    model: [u8; 32],
}

impl Store {
    /// Opens or creates a store, for the runs of the simulator whose key is `model`.
    pub fn open(path: &Path, model: [u8; 32]) -> Result<Self, Error> {
        let open = || {
            let connection = Connection::open(path)?;
            connection.busy_timeout(Duration::from_secs(60))?;
            connection.execute_batch(SCHEMA)?;
            Ok(Self { connection, path: path.into(), model })
        };
        open().map_err(|cause| failed(path, &cause))
    }

    /// The `outputs` values at each point that has them.
    pub fn get(&mut self, points: &[Vec<f64>], outputs: usize) -> Result<Vec<Option<Vec<f64>>>, Error> {
        let mut read = || {
            let transaction = self.connection.transaction()?;
            let mut query = transaction.prepare("SELECT outputs FROM runs WHERE model = ?1 AND point = ?2")?;
            let row = |point: &Vec<f64>| {
                let blob: Option<Vec<u8>> =
                    query.query_row(params![self.model, bytes(point)], |row| row.get(0)).optional()?;
                Ok(blob.filter(|blob| blob.len() == 8 * outputs).map(numbers))
            };
            points.iter().map(row).collect::<rusqlite::Result<_>>()
        };
        read().map_err(|cause| failed(&self.path, &cause))
    }

    /// Every point that has a row, and whether its outputs are still awaited.
    pub fn points(&self) -> Result<Vec<(Vec<f64>, bool)>, Error> {
        let read = || {
            let mut query = self.connection.prepare("SELECT point, length(outputs) = 0 FROM runs WHERE model = ?1")?;
            query.query_map([self.model], |row| Ok((numbers(row.get(0)?), row.get(1)?)))?.collect::<Result<_, _>>()
        };
        read().map_err(|cause| failed(&self.path, &cause))
    }

    /// Stores each point's values, or forgets the point if it has none, in one transaction.
    pub fn put<'a>(&mut self, runs: impl Iterator<Item = (&'a [f64], Option<&'a [f64]>)>) -> Result<(), Error> {
        let write = || {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (point, values) in runs {
                match values {
                    Some(values) => transaction
                        .prepare_cached("INSERT OR REPLACE INTO runs VALUES (?1, ?2, ?3)")?
                        .execute(params![self.model, bytes(point), bytes(values)])?,
                    None => transaction.execute(
                        "DELETE FROM runs WHERE model = ?1 AND point = ?2",
                        params![self.model, bytes(point)],
                    )?,
                };
            }
            transaction.commit()
        };
        write().map_err(|cause| failed(&self.path, &cause))
    }
}

/// Little-endian doubles, with one zero for both signs.
fn bytes(numbers: &[f64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| (number + 0.0).to_le_bytes()).collect()
}

fn numbers(bytes: Vec<u8>) -> Vec<f64> {
    bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect()
}

fn failed(path: &Path, cause: &rusqlite::Error) -> Error {
    Error::Store { path: path.into(), cause: cause.to_string() }
}

/// Adds one item to a key, with its length, so that no two lists of items read the same.
pub(crate) fn feed(key: &mut blake3::Hasher, item: impl AsRef<[u8]>) {
    key.update(&(item.as_ref().len() as u64).to_le_bytes()).update(item.as_ref());
}
