//! The posterior of the parameters and outputs, given measurements with independent Gaussian noise.

mod diagnostics;
mod nuts;

use rayon::prelude::*;
use serde::Serialize;

pub use self::diagnostics::Marginal;
use self::diagnostics::mean_and_variance;
use self::nuts::Draws;
use crate::error::require;
use crate::{Error, Model, Reading, Reference, Watcher};

/// A correction is first tried on this many draws.
const PILOT: usize = 200;
/// If the trial keeps less than this share of them, the chains run again, at most `RERUNS` times.
const GOOD_EFFICIENCY: f64 = 0.7;
const RERUNS: usize = 2;

/// One noisy measurement of an output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    /// The output's position.
    pub output: usize,
    /// What was measured.
    pub value: f64,
    /// The standard deviation of the noise.
    pub sigma: f64,
}

impl Measurement {
    /// Refuses a value that is not finite, or a sigma that is not positive.
    pub fn validate(&self) -> Result<(), Error> {
        require(self.value.is_finite(), "the measured value", "a finite number", self.value)?;
        require(self.sigma.is_normal() && self.sigma > 0.0, "sigma", "a positive number", self.sigma)
    }

    /// The measurement's distance above `predicted`, in sigmas.
    fn miss(&self, predicted: f64) -> f64 {
        (self.value - predicted) / self.sigma
    }
}

/// How long the sampler runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chains {
    /// The number of chains.
    pub chains: usize,
    /// The steps with which each tunes itself.
    pub warmup: usize,
    /// The draws that each then keeps.
    pub draws: usize,
    /// The seed.
    pub seed: u64,
}

impl Default for Chains {
    fn default() -> Self {
        Self { chains: 4, warmup: 600, draws: 1000, seed: 0 }
    }
}

/// What it took to correct the surrogate's draws.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Correction {
    /// The points at which the sharper model was evaluated.
    pub evaluations: usize,
    /// The share of the draws' worth that reweighting kept.
    pub efficiency: f64,
}

/// Samples of the posterior, and their summaries.
#[derive(Clone, Debug, PartialEq)]
pub struct Posterior {
    /// The summary of each parameter, and then of each output.
    pub marginals: Vec<Marginal>,
    /// Equally weighted samples, chain after chain. A row holds the parameters and then the outputs.
    pub samples: Vec<f64>,
    /// How many draws ended a trajectory that diverged.
    pub divergences: usize,
    /// √Σ (ε / σ)² over the measurements, where ε is the error of the model that was used last. The posterior's centre
    /// may be off by about this many of its standard deviations.
    pub coarseness: f64,
    /// The most that this error moves the log-likelihood, Σ (|d − p| ε + ε² / 2) / σ², averaged over the samples.
    pub log_likelihood_shift: f64,
    /// Each measurement's distance above the posterior mean of its output, in sigmas.
    pub misses: Vec<f64>,
    /// The correction, if there was one.
    pub correction: Option<Correction>,
}

impl Model {
    /// Samples the surrogate's posterior, with the distributions as the prior. A `reference` corrects the draws by
    /// importance resampling, at one evaluation for each.
    ///
    /// # Panics
    /// If a measurement names an output that does not exist.
    pub fn infer(
        &self,
        data: &[Measurement],
        chains: &Chains,
        reference: Option<&dyn Reference>,
        watcher: Watcher,
    ) -> Result<Posterior, Error> {
        self.validate(data, chains)?;
        let draws = self.run_chains(data, chains, watcher)?;
        let Some(reference) = reference else {
            let errors = self.accuracies.iter().map(|accuracy| accuracy.size()).cycle();
            let values = self.evaluator().evaluate(&draws.points)?;
            let readings: Vec<_> =
                values.into_iter().zip(errors).map(|(value, error)| Reading { value, error }).collect();
            let all: Vec<_> = (0..chains.chains * chains.draws).collect();
            return Ok(self.summarise(data, chains, &draws, &readings, &all, None));
        };

        let (mut draws, mut proposal, mut evaluations) = (draws, data.to_vec(), 0);
        let (width, count) = (self.parameters(), chains.chains * chains.draws);
        for _ in 0..RERUNS {
            let pilot: Vec<f64> =
                draws.points.chunks(width).step_by(count.div_ceil(PILOT)).flatten().copied().collect();
            let trial = self.weigh(data, &proposal, &pilot, reference, watcher)?;
            evaluations += trial.weights.len();
            if trial.efficiency() >= GOOD_EFFICIENCY {
                break;
            }
            proposal = data.iter().map(|datum| trial.allow_for_error(datum, data, self.outputs())).collect();
            draws = self.run_chains(&proposal, chains, watcher)?;
        }
        let weighed = self.weigh(data, &proposal, &draws.points, reference, watcher)?;
        let correction = Correction { evaluations: evaluations + count, efficiency: weighed.efficiency() };
        Ok(self.summarise(data, chains, &draws, &weighed.readings, &weighed.resample(), Some(correction)))
    }

    fn validate(&self, data: &[Measurement], &Chains { chains, warmup, draws, .. }: &Chains) -> Result<(), Error> {
        require(!data.is_empty(), "the number of measurements", "at least 1", 0.0)?;
        data.iter().try_for_each(Measurement::validate)?;
        require((1..=1000).contains(&chains), "the number of chains", "from 1 to 1000", chains as f64)?;
        require((50..=10_000_000).contains(&warmup), "the number of warm-up steps", "from 50 to 1e7", warmup as f64)?;
        let numbers = draws.saturating_mul(chains * (self.parameters() + self.outputs()));
        let rule = "at least 20, and few enough for the samples to fit in 4 GB";
        require(draws >= 20 && numbers <= 500_000_000, "the number of draws", rule, draws as f64)
    }

    /// The true likelihood of `data` over the surrogate's likelihood of `proposal`, at each of `points`.
    fn weigh(
        &self,
        data: &[Measurement],
        proposal: &[Measurement],
        points: &[f64],
        reference: &dyn Reference,
        watcher: Watcher,
    ) -> Result<Weighed, Error> {
        let readings = self.consult(reference, points, "correcting the samples", watcher)?;
        let values = self.evaluator().evaluate(points)?;
        let log_ratio = |(sharp, coarse): (&[Reading], &[f64])| {
            let gain = |(datum, proposed): (&Measurement, &Measurement)| {
                proposed.miss(coarse[datum.output]).powi(2) - datum.miss(sharp[datum.output].value).powi(2)
            };
            0.5 * data.iter().zip(proposal).map(gain).sum::<f64>()
        };
        let logs: Vec<f64> =
            readings.chunks(self.outputs()).zip(values.chunks(self.outputs())).map(log_ratio).collect();
        let highest = logs.iter().copied().fold(f64::MIN, f64::max);
        Ok(Weighed { weights: logs.iter().map(|log| (log - highest).exp()).collect(), readings, values })
    }

    /// The posterior whose samples are the `picks` among the draws.
    fn summarise(
        &self,
        data: &[Measurement],
        chains: &Chains,
        draws: &Draws,
        readings: &[Reading],
        picks: &[usize],
        correction: Option<Correction>,
    ) -> Posterior {
        let (width, outputs) = (self.parameters(), self.outputs());
        let cell = |row: usize, column: usize| match column.checked_sub(width) {
            None => draws.points[row * width + column],
            Some(output) => readings[row * outputs + output].value,
        };
        let marginal = |column: usize| {
            let drawn: Vec<f64> = (0..picks.len()).map(|row| cell(row, column)).collect();
            let efficiency = correction.map_or(1.0, |correction| correction.efficiency);
            Marginal::new(picks.iter().map(|&row| drawn[row]).collect(), &drawn, chains.chains, efficiency)
        };
        let marginals: Vec<_> = (0..width + outputs).into_par_iter().map(marginal).collect();
        let average = |term: fn(f64, f64) -> f64| {
            let at = |row: usize, datum: &Measurement| {
                let Reading { value, error } = readings[row * outputs + datum.output];
                term(datum.miss(value).abs(), error / datum.sigma)
            };
            picks.iter().flat_map(|&row| data.iter().map(move |datum| at(row, datum))).sum::<f64>() / picks.len() as f64
        };
        Posterior {
            samples: picks.iter().flat_map(|&row| (0..width + outputs).map(move |column| cell(row, column))).collect(),
            divergences: draws.divergences,
            coarseness: average(|_, error| error * error).sqrt(),
            log_likelihood_shift: average(|miss, error| miss * error + 0.5 * error * error),
            misses: data.iter().map(|datum| datum.miss(marginals[width + datum.output].mean)).collect(),
            marginals,
            correction,
        }
    }
}

/// Draws with their importance weights, and the outputs of the reference and of the surrogate there.
struct Weighed {
    weights: Vec<f64>,
    readings: Vec<Reading>,
    values: Vec<f64>,
}

impl Weighed {
    /// Kish's effective size, as a share of the draws.
    fn efficiency(&self) -> f64 {
        let squares: f64 = self.weights.iter().map(|weight| weight * weight).sum();
        self.weights.iter().sum::<f64>().powi(2) / (squares * self.weights.len() as f64)
    }

    /// The measurement that the surrogate should see. Near these draws, the reference is taken as a multiple of the
    /// surrogate, plus a bias, plus more noise. Repeated measurements share that noise, so it does not average out.
    fn allow_for_error(&self, datum: &Measurement, data: &[Measurement], outputs: usize) -> Measurement {
        let spread = |of_sharp: f64, of_coarse: f64| {
            let pairs = self.readings.iter().zip(&self.values).skip(datum.output).step_by(outputs);
            mean_and_variance(&Vec::from_iter(pairs.map(|(sharp, coarse)| of_sharp * sharp.value + of_coarse * coarse)))
        };
        let slope = 0.25 * (spread(1.0, 1.0).1 - spread(1.0, -1.0).1) / spread(0.0, 1.0).1;
        let slope = if (0.2..5.0).contains(&slope) { slope } else { 1.0 };
        let (bias, variance) = spread(1.0, -slope);
        let precision: f64 = data.iter().filter(|d| d.output == datum.output).map(|d| d.sigma.powi(-2)).sum();
        let sigma = datum.sigma * (1.0 + variance * precision).sqrt();
        Measurement { value: (datum.value - bias) / slope, sigma: sigma / slope, ..*datum }
    }

    /// Systematic resampling, which keeps the order, and every draw once if the weights are equal.
    fn resample(&self) -> Vec<usize> {
        let count = self.weights.len();
        let (scale, mut reach) = (count as f64 / self.weights.iter().sum::<f64>(), 0.0);
        let mut picks = Vec::with_capacity(count);
        for (row, weight) in self.weights.iter().enumerate() {
            reach += scale * weight;
            picks.resize(reach.round() as usize, row);
        }
        picks
    }
}
