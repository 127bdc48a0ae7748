//! The usual relevance maps.

use super::propagation::Rule;
use crate::error::require;
use crate::noise::{Purpose, generator, range};
use crate::subject::{finite, in_parallel, report, rounds};
use crate::{Error, Noise, Subject, Watcher};

/// A method that gives each entry a relevance. Those that propagate it explain the raw output, whatever the score.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum Baseline {
    /// The squared gradient.
    Sensitivity,
    /// The mean sensitivity at `draws` points with Gaussian noise, whose deviation is `spread` times the input's range.
    SmoothGrad { draws: usize, spread: f32 },
    /// The gradient, where a ReLU passes back nothing negative.
    GuidedBackprop,
    /// Layer-wise relevance propagation, with `epsilon` added to the size of each weighted layer's denominators.
    LrpEpsilon { epsilon: f32 },
    /// Propagation that gives 1 + `beta` to positive contributions and −`beta` to negative ones.
    LrpAlphaBeta { beta: f32 },
    /// Propagation to positive contributions, and at the input by the rule for a box.
    DeepTaylor,
    /// A linear fit to the score as squares of this `side` are switched off, over `draws` draws.
    Lime { side: usize, draws: usize, ridge: f64 },
    /// Shapley values of squares of this `side` against `noise`, from `draws` random orderings.
    Shapley { side: usize, draws: usize, noise: Noise },
}

impl Subject<'_> {
    /// The side of the squares that LIME and Shapley values usually take: at most 64 of them cover the input.
    pub fn usual_side(&self) -> usize {
        self.layout.side_for(64)
    }

    /// Fails if the method lacks a rule for one of the model's operators, or a setting is out of range.
    pub fn check_baseline(&self, method: Baseline) -> Result<(), Error> {
        match method {
            Baseline::Sensitivity | Baseline::GuidedBackprop => Ok(()),
            Baseline::SmoothGrad { draws, .. } | Baseline::Lime { draws, .. } | Baseline::Shapley { draws, .. } => {
                require(draws > 0, "the number of samples", "at least 1")
            }
            Baseline::LrpEpsilon { .. } | Baseline::LrpAlphaBeta { .. } | Baseline::DeepTaylor => {
                self.check_propagation()
            }
        }
    }

    /// A relevance for each entry of the input.
    pub fn baseline(&self, method: Baseline, seed: u64, watcher: Watcher) -> Result<Vec<f32>, Error> {
        self.check_baseline(method)?;
        finite(match method {
            Baseline::Sensitivity => self.smooth_grad(1, 0.0, seed, watcher)?,
            Baseline::SmoothGrad { draws, spread } => self.smooth_grad(draws, spread, seed, watcher)?,
            Baseline::GuidedBackprop => self.guided_backprop(),
            Baseline::LrpEpsilon { epsilon } => self.propagate(Rule::Epsilon(epsilon)),
            Baseline::LrpAlphaBeta { beta } => self.propagate(Rule::Signed { beta, input_box: None }),
            Baseline::DeepTaylor => self.propagate(Rule::Signed { beta: 0.0, input_box: Some(range(&self.input)) }),
            Baseline::Lime { side, draws, ridge } => self.lime(side, draws, ridge, seed, watcher)?,
            Baseline::Shapley { side, draws, noise } => self.shapley(side, draws, noise, seed, watcher)?,
        })
    }

    fn smooth_grad(&self, draws: usize, spread: f32, seed: u64, watcher: Watcher) -> Result<Vec<f32>, Error> {
        let (low, high) = range(&self.input);
        let noise = Noise::Gaussian { mean: 0.0, deviation: spread * (high - low) };
        let sample = |draw| {
            let mut random = generator(seed, Purpose::Baseline, draw);
            self.input.iter().map(|x| x + noise.draw(&mut random)).collect()
        };
        let mut means = vec![0.0; self.input.len()];
        for round in rounds(draws) {
            report(watcher, "gradients", round.start, draws)?;
            let gradients = self.network.gradients(&in_parallel(round, &sample).concat(), self.score);
            for row in gradients.rows.chunks(self.input.len()) {
                means.iter_mut().zip(row).for_each(|(mean, slope)| *mean += slope * slope / draws as f32);
            }
        }
        Ok(means)
    }
}
