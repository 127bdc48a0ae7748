//! The searches for a mask: descent on a relaxed one, and matching pursuit. Both are local.

use rand::RngExt;
use rayon::prelude::*;

use super::objective::Objective;
use super::{Options, Pick};
use crate::error::require;
use crate::noise::{Purpose, generator, moments};
use crate::subject::{finite, report};
use crate::{Error, Watcher};

/// How far an entry of the mask can move over the whole search. It sets Adam's rate.
const TRAVEL: f32 = 12.0;
/// The temperature T of a concrete mask.
const TEMPERATURE: f32 = 0.1;
/// How far a concrete mask is stretched past 0 and 1 before it is clipped.
const STRETCH: f32 = 0.1;
/// How near 0 and 1 a chance of being kept may come, so that every group still flips now and then.
const MARGIN: f32 = 0.02;
/// The most groups in a pursuit, each round of which tries them all.
const MAX_PURSUED: usize = 4096;

/// An estimate of ∇D at a mask, in this step of the search.
pub(super) type Slopes<'a> = &'a dyn Fn(&[f32], usize) -> Result<Vec<f32>, Error>;

/// The hard concrete variable (Louizos, Welling and Kingma, 2018) for a uniform `u`, and its derivative by `chance`.
///
/// It is sigmoid((logit chance + logit u) / T), stretched and clipped. So it exceeds 1/2 with that chance, and is mostly
/// exactly 0 or 1: an inpainter cannot recover a dropped value from a small multiple of it.
fn concrete(chance: f32, u: f32) -> (f32, f32) {
    let odds = chance * u / ((1.0 - chance) * (1.0 - u));
    let soft = 1.0 / (1.0 + odds.powf(-1.0 / TEMPERATURE));
    let (span, slope) = (1.0 + 2.0 * STRETCH, soft * (1.0 - soft) / (TEMPERATURE * chance * (1.0 - chance)));
    let stretched = span * soft - STRETCH;
    (stretched.clamp(0.0, 1.0), if 0.0 < stretched && stretched < 1.0 { span * slope } else { 0.0 })
}

impl Objective<'_> {
    /// ∇D at a soft mask, as the mean over this step's `batch` draws.
    pub fn soft_slopes(&self, mask: &[f32], step: usize, batch: usize) -> Result<Vec<f32>, Error> {
        let (batch, mut means) = (self.draws(batch), vec![0.0; mask.len()]);
        for round in self.rounds(batch) {
            for slopes in self.slopes(round, &|at| (step * batch + at, mask.into()))? {
                means.iter_mut().zip(slopes).for_each(|(mean, slope)| *mean += slope / batch as f32);
            }
        }
        Ok(means)
    }

    /// The same by each group's chance of being kept, where each draw has a concrete mask of its own.
    pub fn binary_slopes(&self, chances: &[f32], step: usize, batch: usize) -> Result<Vec<f32>, Error> {
        let mut means = vec![0.0; chances.len()];
        for round in self.rounds(batch) {
            let first = step * batch + round.start;
            let switches = |at: usize| {
                let mut random = generator(self.seed, Purpose::Switches, first + at);
                chances.iter().map(|&chance| concrete(chance, random.random())).unzip()
            };
            let masks: Vec<(Vec<f32>, Vec<f32>)> = (0..round.len()).into_par_iter().map(switches).collect();
            let slopes = self.slopes(0..round.len(), &|at| (first + at, masks[at].0[..].into()))?;
            for (slopes, (_, by_chance)) in slopes.iter().zip(&masks) {
                let terms = slopes.iter().zip(by_chance).map(|(outer, inner)| outer * inner / batch as f32);
                means.iter_mut().zip(terms).for_each(|(mean, term)| *mean += term);
            }
        }
        Ok(means)
    }

    /// Lowers D(s) / D(0) + λ mean(s) by Adam (Kingma and Ba, 2015), from a mask of ones. If it is `binary`, the search
    /// is over chances, which are then rounded.
    pub fn descend(
        &self,
        slopes: Slopes,
        binary: bool,
        options: &Options,
        watcher: Watcher,
    ) -> Result<Vec<f32>, Error> {
        let (groups, margin) = (self.groups(), if binary { MARGIN } else { 0.0 });
        let scale = self.measure(&vec![0.0; groups], Purpose::Scale, 4 * options.batch, watcher)?.value;
        // The loss is multiplied by the mask's length, so that Adam's ε is small at any size.
        let weight = if scale > 0.0 { groups as f64 / scale } else { 0.0 };
        let rate = (TRAVEL / options.steps as f32).min(0.2);
        let (mut mask, mut running) = (vec![1.0 - margin; groups], vec![(0.0, 0.0); groups]);
        for step in 0..options.steps {
            report(watcher, "searching for a mask", step, options.steps)?;
            let slopes = finite(slopes(&mask, step)?)?;
            let [first, second] = [0.9_f64, 0.999].map(|decay| 1.0 - decay.powf(step as f64 + 1.0));
            for ((entry, (mean, square)), slope) in mask.iter_mut().zip(&mut running).zip(slopes) {
                let slope = weight * f64::from(slope) + f64::from(options.sparsity);
                (*mean, *square) = (0.9 * *mean + 0.1 * slope, 0.999 * *square + 0.001 * slope * slope);
                let direction = *mean / first / ((*square / second).sqrt() + 1e-8);
                *entry = (*entry - rate * direction as f32).clamp(margin, 1.0 - margin);
            }
        }
        Ok(if binary { mask.into_iter().map(f32::round).collect() } else { mask })
    }

    /// From nothing, keeps the group that lowers D most, until `budget` are kept or D is at most `goal`. All candidates
    /// of a round meet the same `batch` draws.
    pub fn pursue(
        &self,
        budget: Option<usize>,
        goal: Option<f64>,
        batch: usize,
        watcher: Watcher,
    ) -> Result<(Vec<f32>, Vec<Pick>), Error> {
        require(self.groups() <= MAX_PURSUED, "the objects or blocks of a pursuit", "at most 4096")?;
        require(budget != Some(0), "the budget", "at least 1")?;
        require(goal.is_none_or(|goal| goal >= 0.0), "the distortion to reach", "a number from 0 up")?;
        let (mut mask, mut picks, draws) = (vec![0.0; self.groups()], Vec::new(), self.draws(batch));
        let mut distortion = self.measure(&mask, Purpose::Scale, 4 * batch, watcher)?.value;
        let goal = goal.unwrap_or(if budget.is_some() { 0.0 } else { distortion / 100.0 });
        let mut left = Vec::from_iter(0..self.groups());
        while distortion > goal && !left.is_empty() && budget != Some(picks.len()) {
            let (stage, first) = (format!("choosing part {}", picks.len() + 1), picks.len() * draws);
            let with_one_more = |at: usize| {
                let mut mask = mask.clone();
                mask[left[at / draws]] = 1.0;
                (first + at % draws, mask.into())
            };
            let tried = self.distortions((&stage, watcher), Purpose::Search, left.len() * draws, &with_one_more)?;
            let means = tried.chunks(draws).map(|distortions| moments(distortions).0).enumerate();
            let best = means.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(best, _)| best);
            let group = left.remove(best);
            mask[group] = 1.0;
            // The least of many means is too low, so other draws decide whether to stop.
            distortion = self.measure(&mask, Purpose::Scale, 4 * batch, watcher)?.value;
            picks.push(Pick { group, distortion });
        }
        Ok((mask, picks))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_concrete_mask_is_on_with_its_chance_and_has_the_slope_of_its_values() {
        for chance in [0.02, 0.3, 0.9] {
            let draws = Vec::from_iter((0..10_000).map(|k| concrete(chance, k as f32 / 1e4)));
            let share = |test: fn(f32) -> bool| draws.iter().filter(|(s, _)| test(*s)).count() as f32 / 1e4;
            assert!((share(|s| s > 0.5) - chance).abs() <= 2e-4 && share(|s| s == 0.0 || s == 1.0) >= 0.7);
            let u = 1.0 - chance + 1e-3;
            let difference = (concrete(chance + 1e-4, u).0 - concrete(chance - 1e-4, u).0) / 2e-4;
            assert!((concrete(chance, u).1 / difference - 1.0).abs() <= 0.01);
        }
    }
}
