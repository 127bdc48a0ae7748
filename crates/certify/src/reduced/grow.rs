//! Grows a reduced form greedily, by true solves where its bounds are largest.

use std::time::Instant;

use certnet_affine::System;
use certnet_bound::{Bound, Estimate};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::parts::{Follower, Side};
use super::{Reduced, ReducedForm};
use crate::dense::{draw, largest_first};
use crate::expansion::MEMORY_LIMIT;
use crate::setting::Setting;
use crate::{Error, Limits};

/// Fresh points in each round, half of them corners.
const SEARCH_POINTS: usize = 512;
/// Fresh points at which the bounds must meet the tolerances at the end.
const FINAL_POINTS: usize = 4096;
/// Growth ends after this many rounds without a gain of a tenth.
const IDLE_ROUNDS: usize = 6;

pub(crate) fn grow(
    system: &System,
    setting: &Setting<'_>,
    tolerances: &[f64],
    limits: Limits<'_>,
) -> Result<Reduced, Error> {
    let dimension = setting.operator.parameters();
    let mut primal = Side::new(setting, &system.drive);
    let mut followers: Vec<Follower<'_>> =
        system.outputs.iter().map(|output| Follower::new(setting, system, output)).collect();
    let room = 2 * MEMORY_LIMIT / (followers.iter_mut().filter_map(Follower::side).count() + 1);
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let (mut best, mut idle_rounds, mut round_start) = (f64::INFINITY, 0, Instant::now());
    let (mut kept, mut first_excess) = (None, 0.0);
    loop {
        let mut points = draw(&mut random, SEARCH_POINTS, dimension);
        let (side, outputs) = (primal.reduce(setting, &points, room), followers.par_iter_mut());
        let outputs = outputs.map(|follower| follower.reduce(setting, &primal.space, &points, room)).collect();
        let form = ReducedForm::new(dimension, side, outputs).expect("the parts come from one system");

        let mut trial = Trial::new(&form, &points, tolerances);
        if trial.excess <= 1.0 {
            points = draw(&mut random, FINAL_POINTS, dimension);
            trial = Trial::new(&form, &points, tolerances);
        }
        limits.report(trial.excess)?;
        first_excess = trial.excess.max(first_excess);
        // The logarithm of the product of the factors by which the outputs miss. Past its floor, a form may get worse.
        let miss: f64 =
            trial.largest.iter().zip(tolerances).map(|(bound, limit)| (bound.ln() - limit.ln()).max(0.0)).sum();
        idle_rounds = if miss < best - 0.1 { 0 } else { idle_rounds + 1 };
        best = best.min(miss);
        if miss <= best + 0.7 {
            let samples = points.len() / dimension;
            kept = Some(Reduced {
                form,
                largest_bounds: trial.largest.iter().map(|&value| Estimate { value, samples }).collect(),
            });
        }
        let is_full =
            followers.iter_mut().filter_map(Follower::side).chain([&mut primal]).any(|side| 2 * side.bytes() > room);
        let is_late = Instant::now() + 2 * round_start.elapsed() > limits.deadline;
        round_start = Instant::now();
        if trial.excess <= 1.0 || is_late || is_full || idle_rounds >= IDLE_ROUNDS {
            return kept.ok_or(Error::Overflow);
        }

        let is_short = |k: &usize| trial.largest[*k] > tolerances[*k];
        let mut growing: Vec<_> = followers
            .iter_mut()
            .enumerate()
            .filter(|(k, _)| is_short(k))
            .filter_map(|(_, follower)| follower.side())
            .collect();
        // The bounds fall by about the same factor with each vector, so the last rounds add few.
        let (rank, fallen) = (primal.space.rank(), (first_excess / trial.excess).ln());
        let count = (rank / 4).min((0.7 * rank as f64 * trial.excess.ln() / fallen.max(1.0)) as usize) + 2;
        growing.push(&mut primal);
        let mut tried: Vec<&[f64]> = Vec::new();
        for y in largest_first(&trial.excesses).into_iter().map(|at| &points[at * dimension..][..dimension]) {
            if tried.len() < count && !tried.contains(&y) {
                let factor = setting.factor_at(y)?;
                growing.par_iter_mut().for_each(|side| side.solve(setting, &factor, y));
                tried.push(y);
            }
        }
        growing.par_iter_mut().for_each(|side| side.absorb(setting));
    }
}

/// The bounds of a form at some points.
struct Trial {
    /// Each output's largest bound.
    largest: Vec<f64>,
    /// Each point's largest ratio of bound to tolerance.
    excesses: Vec<f64>,
    excess: f64,
}

impl Trial {
    fn new(form: &ReducedForm, points: &[f64], tolerances: &[f64]) -> Self {
        let mut largest = vec![0.0; tolerances.len()];
        let excess = |outputs: &[(f64, Bound)]| {
            largest.iter_mut().zip(outputs).for_each(|(largest, output)| *largest = output.1.get().max(*largest));
            outputs.iter().zip(tolerances).map(|(output, tolerance)| output.1.get() / tolerance).fold(0.0, f64::max)
        };
        let excesses: Vec<f64> = form.evaluate(points).chunks(tolerances.len()).map(excess).collect();
        Self { largest, excess: excesses.iter().copied().fold(0.0, f64::max), excesses }
    }
}
