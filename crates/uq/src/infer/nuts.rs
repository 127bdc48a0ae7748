//! The surrogate's posterior, sampled by the No-U-Turn sampler of `nuts-rs`.
//!
//! The sampler moves in standard normal scores z, where x = Q(Φ(z)) for the prior's quantile function Q. The prior is
//! then N(0, I) whatever its family, and no step can leave the box.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use certnet_eval::PolynomialEvaluator;
use certnet_gpc::Response;
use nuts_rs::{Chain, CpuLogpFunc, CpuMath, CpuMathError, HasDims, LogpError, LowRankNutsSettings, Settings};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::diagnostics::effective_samples;
use super::{Chains, Measurement};
use crate::distribution::normal_quantile;
use crate::model::tell;
use crate::points::Sampler;
use crate::{Error, Model, Watcher};

/// Each chain starts at the most probable of this many draws from the prior.
const CANDIDATES: usize = 200;
/// Thinning aims for this many effective samples for each kept draw, within these limits on it and on its terms.
const WORTH: f64 = 0.3;
const MOST_THINNING: usize = 16;
const BUDGET: usize = 4_000_000_000;

/// The draws of all chains, one chain after another.
#[derive(Default)]
pub(super) struct Draws {
    /// Row by row, in physical units.
    pub points: Vec<f64>,
    pub divergences: usize,
    gradients: usize,
}

#[derive(Clone)]
struct Density<'a> {
    /// It has one output for each measurement's `output`.
    evaluator: &'a PolynomialEvaluator,
    sampler: &'a Sampler,
    data: &'a [Measurement],
}

#[derive(Debug, thiserror::Error)]
#[error("a step left the finite numbers")]
struct Escaped;

impl LogpError for Escaped {
    fn is_recoverable(&self) -> bool {
        true
    }
}

impl HasDims for Density<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.dim() as u64)])
    }
}

impl Density<'_> {
    /// Each parameter's value, and its derivative by its score.
    fn point(&self, scores: &[f64]) -> (Vec<f64>, Vec<f64>) {
        scores.iter().enumerate().map(|(j, &z)| self.sampler.quantiles(j).at_score(z)).unzip()
    }
}

impl CpuLogpFunc for Density<'_> {
    type LogpError = Escaped;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.evaluator.inputs()
    }

    fn logp(&mut self, scores: &[f64], gradient: &mut [f64]) -> Result<f64, Escaped> {
        let (point, stretches) = self.point(scores);
        let found = self.evaluator.differentiate(&point).map_err(|_| Escaped)?;
        gradient.iter_mut().zip(scores).for_each(|(slope, z)| *slope = -z);
        let mut squares: f64 = scores.iter().map(|z| z * z).sum();
        for datum in self.data {
            let miss = datum.miss(found.values[datum.output]);
            squares += miss * miss;
            let slopes = found.gradients[datum.output * scores.len()..].iter().zip(&stretches);
            gradient
                .iter_mut()
                .zip(slopes)
                .for_each(|(sum, (slope, stretch))| *sum += miss / datum.sigma * slope * stretch);
        }
        Some(-0.5 * squares).filter(|density| density.is_finite()).ok_or(Escaped)
    }

    fn expand_vector<R: rand::Rng + ?Sized>(&mut self, _: &mut R, scores: &[f64]) -> Result<Vec<f64>, CpuMathError> {
        Ok(self.point(scores).0)
    }
}

impl Model {
    pub(super) fn run_chains(&self, data: &[Measurement], options: &Chains, watcher: Watcher) -> Result<Draws, Error> {
        let (measured, positions) = crate::model::distinct(&data.iter().map(|datum| datum.output).collect::<Vec<_>>());
        let responses: Vec<_> = measured.iter().map(|&output| self.responses[output].clone()).collect();
        let data: Vec<_> = data.iter().zip(positions).map(|(&datum, output)| Measurement { output, ..datum }).collect();
        let evaluator = PolynomialEvaluator::new(&responses, &self.ranges());
        let density = Density { evaluator: &evaluator, sampler: self.sampler(), data: &data };

        let draws = run_all(&density, options, 1, watcher)?;
        // A curved ridge makes successive draws alike. If steps are cheap, take more of them between the kept ones.
        let width = self.parameters();
        let worth =
            |j| effective_samples(&Vec::from_iter(draws.points[j..].iter().step_by(width).copied()), options.chains);
        let least = (0..width).into_par_iter().map(worth).reduce(|| f64::MAX, f64::min);
        let wanted = (WORTH * (options.chains * options.draws) as f64 / least).ceil() as usize;
        let cost = responses.iter().map(Response::terms).sum::<usize>() + 32 * width + 256;
        let thinning = wanted.min(MOST_THINNING).min(BUDGET / (cost * draws.gradients.max(1)));
        if thinning > 1 { run_all(&density, options, thinning, watcher) } else { Ok(draws) }
    }
}

/// Runs the chains, and keeps one draw in `thinning`.
///
/// Tuning calls faer, whose rounding depends on the size of the current pool. So the chains are dealt to pools of one.
fn run_all(density: &Density, options: &Chains, thinning: usize, watcher: Watcher) -> Result<Draws, Error> {
    let (done, total) = (AtomicUsize::new(0), options.chains * (options.warmup + thinning * options.draws));
    let step = || tell(watcher, "sampling the posterior", done.fetch_add(1, Ordering::Relaxed), total);
    let chains: Vec<usize> = (0..options.chains).collect();
    let hands = chains.par_chunks(chains.len().div_ceil(rayon::current_num_threads())).map(|hand| {
        let run = |&chain: &usize| run_chain(density.clone(), options, chain, thinning, &step);
        rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .map_err(failed)?
            .install(|| hand.iter().map(run).collect())
    });
    let mut all = Draws::default();
    for chain in hands.collect::<Result<Vec<Vec<Draws>>, _>>()?.into_iter().flatten() {
        all.points.extend(chain.points);
        all.divergences += chain.divergences;
        all.gradients += chain.gradients;
    }
    Ok(all)
}

fn run_chain(
    mut density: Density,
    options: &Chains,
    chain: usize,
    thinning: usize,
    step: &(dyn Fn() -> Result<(), Error> + Sync),
) -> Result<Draws, Error> {
    let mut rng = ChaCha8Rng::seed_from_u64(options.seed);
    rng.set_stream(chain as u64);
    let mut gradient = vec![0.0; density.dim()];
    let candidate = |_| {
        let scores: Vec<f64> = gradient.iter().map(|_| normal_quantile(rng.random_range(0.001..0.999))).collect();
        (density.logp(&scores, &mut gradient).unwrap_or(f64::MIN), scores)
    };
    let (_, start) = (0..CANDIDATES).map(candidate).max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are candidates");

    let mut settings = LowRankNutsSettings { num_tune: options.warmup as u64, ..Default::default() };
    settings.adapt_options.step_size_settings.target_accept = 0.9;
    let mut sampler = settings.new_chain(chain as u64, CpuMath::new(density.clone()), &mut rng).map_err(failed)?;
    sampler.set_position(&start).map_err(failed)?;
    let mut draws = Draws::default();
    for at in 0..options.warmup + thinning * options.draws {
        step()?;
        let (scores, progress) = sampler.draw().map_err(failed)?;
        draws.gradients += progress.num_steps as usize;
        if at >= options.warmup && (at - options.warmup).is_multiple_of(thinning) {
            draws.points.extend(density.point(&scores).0);
            draws.divergences += usize::from(progress.diverging);
        }
    }
    Ok(draws)
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Sampler { cause: cause.to_string() }
}
