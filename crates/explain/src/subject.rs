//! One decision of a network.

use std::ops::{ControlFlow, Range};

use rayon::prelude::*;

use crate::error::require;
use crate::{Error, Layout, Network, Score};

/// Hears of a stage's name, its finished units and their total, and cancels the work by breaking.
pub type Watcher<'a> = &'a (dyn Fn(&str, usize, usize) -> ControlFlow<()> + Sync);

/// Shows nothing and never cancels.
pub const SILENT: Watcher<'static> = &|_, _, _| ControlFlow::Continue(());

/// The samples that are held at a time.
const ROUND: usize = 128;
/// The multiplications above which a model gets fewer samples by default. ResNet-18 has 1.8 billion.
const COSTLY: usize = 50_000_000;

/// A network, an input, and the number whose value there is to be explained.
#[derive(Clone, Debug)]
pub struct Subject<'a> {
    pub(crate) network: &'a Network,
    pub(crate) input: Vec<f32>,
    pub(crate) layout: Layout,
    pub(crate) score: Score,
    value: f32,
}

impl<'a> Subject<'a> {
    /// Checks that the parts fit together, and evaluates the score.
    pub fn new(network: &'a Network, input: Vec<f32>, layout: Layout, score: Score) -> Result<Self, Error> {
        if input.len() != network.inputs() {
            return Err(Error::InputLength { found: input.len(), needed: network.inputs() });
        }
        require(layout.channels * layout.pixels() == input.len(), "the layout", "as large as the input")?;
        if let Some(entry) = input.iter().position(|entry| !entry.is_finite()) {
            return Err(Error::InputNotFinite(entry));
        }
        if score.index() >= network.outputs() {
            return Err(Error::NoSuchOutput { index: score.index(), outputs: network.outputs() });
        }
        let value = score.differentiate(&mut finite(network.evaluate(&input))?);
        Ok(Self { network, input, layout, score, value })
    }

    /// The score at the input.
    pub fn value(&self) -> f32 {
        self.value
    }

    /// `cheap` for a small model, and `costly` for one such as ResNet-18.
    pub fn by_cost<T>(&self, cheap: T, costly: T) -> T {
        self.network.by_cost(cheap, costly)
    }

    /// The distortion of one score: (f(x) − f(y))² / 2.
    pub(crate) fn distortion(&self, score: f32) -> f64 {
        (f64::from(score) - f64::from(self.value)).powi(2) / 2.0
    }

    /// The scores of `sample(0)`, …, `sample(count − 1)`.
    pub(crate) fn scores(
        &self,
        (stage, watcher): (&str, Watcher),
        count: usize,
        sample: &(dyn Fn(usize) -> Vec<f32> + Sync),
    ) -> Result<Vec<f32>, Error> {
        let mut scores = Vec::new();
        for round in rounds(count) {
            report(watcher, stage, round.start, count)?;
            scores.extend(finite(self.network.scores(&in_parallel(round, sample).concat(), self.score))?);
        }
        Ok(scores)
    }
}

impl Network {
    pub(crate) fn by_cost<T>(&self, cheap: T, costly: T) -> T {
        if self.cost() > COSTLY { costly } else { cheap }
    }
}

pub(crate) fn rounds(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(ROUND).map(move |start| start..count.min(start + ROUND))
}

pub(crate) fn in_parallel(draws: Range<usize>, make: &(dyn Fn(usize) -> Vec<f32> + Sync)) -> Vec<Vec<f32>> {
    draws.into_par_iter().map(make).collect()
}

pub(crate) fn report(watcher: Watcher, stage: &str, done: usize, total: usize) -> Result<(), Error> {
    watcher(stage, done, total).continue_value().ok_or(Error::Cancelled)
}

pub(crate) fn finite(values: Vec<f32>) -> Result<Vec<f32>, Error> {
    if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(Error::OutputNotFinite) }
}
