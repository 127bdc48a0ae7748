//! The sections that describe a model: its source, its parameters and the record of its build.

use std::collections::BTreeMap;
use std::sync::Arc;

use certnet_gpc::Range;
use certnet_problem::Distribution;
use serde::{Deserialize, Serialize, Serializer};

use super::container::{Defect, require};
use crate::{Parameter, Part, Record, Shortfall, Source};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredSource<'a> {
    path: &'a str,
    text: &'a str,
    files: Vec<StoredFile<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredFile<'a> {
    name: &'a str,
    #[serde(serialize_with = "in_one_piece")]
    contents: &'a [u8],
}

fn in_one_piece<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl<'a> StoredSource<'a> {
    pub(super) fn new(path: &'a str, text: &'a str, files: &'a BTreeMap<String, Arc<Vec<u8>>>) -> Self {
        Self { path, text, files: files.iter().map(|(name, contents)| StoredFile { name, contents }).collect() }
    }

    pub(super) fn restore(self) -> Source {
        let files = self.files.iter().map(|file| (file.name.into(), Arc::new(file.contents.into())));
        Source::stored(self.path, self.text, files.collect())
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredParameter<'a> {
    name: &'a str,
    low: f64,
    high: f64,
    distribution: StoredDistribution,
    field: Option<&'a str>,
}

#[derive(Serialize, Deserialize)]
enum StoredDistribution {
    Uniform,
    LogUniform,
    Triangular(f64),
    Beta(f64, f64),
    Normal(f64, f64),
    LogNormal(f64, f64),
}

impl StoredDistribution {
    fn new(distribution: Distribution) -> Self {
        match distribution {
            Distribution::Uniform => Self::Uniform,
            Distribution::LogUniform => Self::LogUniform,
            Distribution::Triangular { mode } => Self::Triangular(mode),
            Distribution::Beta { alpha, beta } => Self::Beta(alpha, beta),
            Distribution::Normal { mean, std } => Self::Normal(mean, std),
            Distribution::LogNormal { mu, sigma } => Self::LogNormal(mu, sigma),
        }
    }

    fn restore(self, range: Range) -> Result<Distribution, Defect> {
        let positive = |x: f64| x.is_finite() && x > 0.0;
        let (distribution, fits) = match self {
            Self::Uniform => (Distribution::Uniform, true),
            Self::LogUniform => (Distribution::LogUniform, range.low() > 0.0),
            Self::Triangular(mode) => (Distribution::Triangular { mode }, range.contains(mode)),
            Self::Beta(alpha, beta) => (Distribution::Beta { alpha, beta }, positive(alpha) && positive(beta)),
            Self::Normal(mean, std) => (Distribution::Normal { mean, std }, mean.is_finite() && positive(std)),
            Self::LogNormal(mu, sigma) => {
                (Distribution::LogNormal { mu, sigma }, mu.is_finite() && positive(sigma) && range.low() >= 0.0)
            }
        };
        require(fits, "a distribution does not fit its range").map(|()| distribution)
    }
}

impl<'a> StoredParameter<'a> {
    pub(super) fn new(parameter: &'a Parameter) -> Self {
        let Parameter { name, range, distribution, field } = parameter;
        let distribution = StoredDistribution::new(*distribution);
        Self { name, low: range.low(), high: range.high(), distribution, field: field.as_deref() }
    }

    pub(super) fn restore(self) -> Result<Parameter, Defect> {
        let range = Range::new(self.low, self.high).ok_or_else(|| Defect::damaged("a range is empty"))?;
        let distribution = self.distribution.restore(range)?;
        Ok(Parameter { name: self.name.into(), range, distribution, field: self.field.map(String::from) })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredRecord<'a> {
    unknowns: usize,
    solves: usize,
    seconds: f64,
    #[serde(borrow)]
    part: Option<StoredPart<'a>>,
    notes: Vec<&'a str>,
    /// A position in [`SHORTFALLS`].
    shortfall: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct StoredPart<'a> {
    cells: usize,
    order: usize,
    size: Vec<f64>,
    volume: f64,
    #[serde(borrow)]
    regions: Vec<(&'a str, f64)>,
    power: f64,
}

const SHORTFALLS: [Shortfall; 6] = [
    Shortfall::TimeLimit,
    Shortfall::MemoryLimit,
    Shortfall::RoundingFloor,
    Shortfall::Tail,
    Shortfall::RunLimit,
    Shortfall::NotFalling,
];

impl<'a> StoredRecord<'a> {
    pub(super) fn new(record: &'a Record) -> Self {
        let &Record { unknowns, solves, seconds, ref part, ref notes, shortfall } = record;
        let part = part.as_ref().map(|&Part { cells, order, ref size, volume, ref regions, power }| {
            let regions = regions.iter().map(|(name, volume)| (name.as_str(), *volume)).collect();
            StoredPart { cells, order, size: size.clone(), volume, regions, power }
        });
        let code = |shortfall| SHORTFALLS.iter().position(|&known| known == shortfall).expect("every cause has a code");
        let notes = notes.iter().map(String::as_str).collect();
        Self { unknowns, solves, seconds, part, notes, shortfall: shortfall.map(code) }
    }

    pub(super) fn restore(self) -> Result<Record, Defect> {
        let Self { unknowns, solves, seconds, part, notes, shortfall } = self;
        require(shortfall.is_none_or(|code| code < SHORTFALLS.len()), "the cause of a missed tolerance is unknown")?;
        require(part.as_ref().is_none_or(|part| (1..=3).contains(&part.size.len())), "the part has no dimension")?;
        let part = part.map(|StoredPart { cells, order, size, volume, regions, power }| {
            let regions = regions.into_iter().map(|(name, volume)| (name.into(), volume)).collect();
            Part { cells, order, size, volume, regions, power }
        });
        let notes = notes.into_iter().map(String::from).collect();
        Ok(Record { unknowns, solves, seconds, part, notes, shortfall: shortfall.map(|code| SHORTFALLS[code]) })
    }
}
