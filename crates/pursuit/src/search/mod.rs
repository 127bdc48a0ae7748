//! The search for a primal and a dual point, by the proximal method of multipliers. Nothing here is part of the proof.
//!
//! It works on a copy of few columns, scaled to length 1, so that the objective is Σ w_j |x_j|. Each round passes over
//! the matrix once, brings in the columns whose dual constraints |a_j* z| ≤ w_j are nearly broken, and takes a
//! proximal step on the columns that it has.

mod active;
mod columns;
mod newton;
mod shrinkage;

use certnet_bound::UNIT_ROUNDOFF;
use certnet_bound::add_scaled;

use self::active::Active;
use self::columns::Columns;
use self::newton::Proximal;
use crate::dense::{dot, length};
use crate::scaling::{Scaling, largest};
use crate::{Error, Problem, Progress};

const MAX_ROUNDS: usize = 200;
/// The rounds without progress that end the search.
const PATIENCE: usize = 8;
/// A column is brought in once |a_j* z| reaches this share of w_j.
const NEAR: f64 = 0.8;

/// The scaled problem on the columns that have been brought in. An *unknown* is `parts` columns of the real matrix.
struct Working {
    parts: usize,
    /// Of length 1.
    y: Vec<f64>,
    epsilon: f64,
    /// Each unknown's place in the whole problem.
    unknowns: Vec<usize>,
    weights: Vec<f64>,
    columns: Columns,
}

impl Working {
    fn bring_in(&mut self, problem: &Problem<'_>, scaling: &Scaling, unknowns: &[usize]) {
        let (parts, height, start) = (self.parts, self.y.len(), self.columns.values.len());
        let new = Vec::from_iter(unknowns.iter().flat_map(|unknown| unknown * parts..(unknown + 1) * parts));
        let weights = Vec::from_iter(new.iter().map(|&column| scaling.lengths[column].recip()));
        self.columns.values.resize(start + new.len() * height, 0.0);
        // A few columns at a time, so that the cache holds the lines that are being written.
        for ((block, new), weights) in
            self.columns.values[start..].chunks_mut(32 * height).zip(new.chunks(32)).zip(weights.chunks(32))
        {
            for (row, scale) in scaling.rows.iter().enumerate() {
                let entry = problem.row(row);
                for (at, (&column, weight)) in new.iter().zip(weights).enumerate() {
                    block[at * height + row] = entry(column) * scale * weight;
                }
            }
        }
        self.weights.extend(weights.iter().step_by(parts));
        self.unknowns.extend(unknowns);
    }

    fn cost(&self, x: &[f64]) -> f64 {
        x.chunks_exact(self.parts).zip(&self.weights).map(|(value, weight)| weight * modulus(value)).sum()
    }

    /// Moves x along the least-squares step on its support, until its residual is provably ε or less, or least.
    fn repair(&self, x: &mut [f64], active: &mut Active) {
        active.follow(self, x);
        let residual = active.residual(self, x);
        let roundings = (active.unknowns().len() * self.parts + self.y.len() + 16) as f64;
        let size = 1.0 + x.iter().map(|entry| entry.abs()).sum::<f64>();
        let target = (self.epsilon - 2.0 * roundings * UNIT_ROUNDOFF * size).max(0.0);
        let excess = dot(&residual, &residual) - target * target;
        let Some(step) = (excess > 0.0).then(|| active.least_squares(&residual)).flatten() else { return };
        // The smaller root of ‖r − t e‖² = target², or else the t that comes closest.
        let effect = active.columns().combine(&step);
        let (along, squared) = (dot(&residual, &effect), dot(&effect, &effect));
        let discriminant = along * along - squared * excess;
        let t =
            if discriminant > 0.0 && target > 0.0 { excess / (along + discriminant.sqrt()) } else { along / squared };
        if t.is_finite() {
            for (unknown, step) in active.unknowns().iter().zip(step.chunks_exact(self.parts)) {
                add_scaled(&mut x[unknown * self.parts..], t, step);
            }
        }
    }
}

/// The absolute value of a real or complex number.
fn modulus(number: &[f64]) -> f64 {
    if let [real] = number { real.abs() } else { (number[0] * number[0] + number[1] * number[1]).sqrt() }
}

/// What a pass over the matrix tells of a dual point z.
struct Pass {
    /// |a_j* z| / w_j for each unknown.
    ratios: Vec<f64>,
    /// The lower bound that a proof will roughly find.
    lower: f64,
}

impl Pass {
    fn new(problem: &Problem<'_>, scaling: &Scaling, working: &Working, z: &[f64]) -> Self {
        let sums = problem.adjoint(&times(z, &scaling.rows));
        let size = length(z);
        let ratio = |(sum, &column): (&[f64], &f64)| modulus(sum) + UNIT_ROUNDOFF * size * column;
        let lengths = scaling.lengths.iter().step_by(problem.parts);
        let ratios = Vec::from_iter(sums.chunks_exact(problem.parts).zip(lengths).map(ratio));
        Self { lower: (dot(&working.y, z) - working.epsilon * size) / largest(&ratios), ratios }
    }

    /// The unknowns to bring in, and how many of those that are out break their constraints.
    fn wanted(mut self, scaling: &Scaling, working: &Working, least_ratio: f64) -> (Vec<usize>, usize) {
        working.unknowns.iter().for_each(|&unknown| self.ratios[unknown] = 0.0);
        let is_wanted = |&at: &usize| self.ratios[at] > least_ratio && scaling.lengths[at * working.parts] > 0.0;
        let mut wanted = Vec::from_iter((0..self.ratios.len()).filter(is_wanted));
        let broken = wanted.iter().filter(|&&at| self.ratios[at] > 1.0).count();
        let most = (working.y.len() / working.parts / 16).max(working.unknowns.len()).max(16);
        // The nearly broken ones only come along.
        let most = if least_ratio > 0.0 { most.min(4 * broken) } else { most };
        if wanted.len() > most {
            wanted.select_nth_unstable_by(most, |&a, &b| self.ratios[b].total_cmp(&self.ratios[a]));
            wanted.truncate(most);
            wanted.sort_unstable();
        }
        (wanted, broken)
    }
}

fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

fn divided(vector: &[f64], divisor: f64) -> Vec<f64> {
    vector.iter().map(|entry| entry / divisor).collect()
}

/// The best primal and dual points that were found, in the problem's own units.
pub(crate) fn search(
    problem: &Problem<'_>,
    scaling: &Scaling,
    tolerance: f64,
    progress: Progress<'_>,
) -> Result<(Vec<f64>, Vec<f64>), Error> {
    let parts = problem.parts;
    let y = times(problem.measurements, &scaling.rows);
    let unit = largest(&y) * length(&divided(&y, largest(&y)));
    let (y, epsilon) = (divided(&y, unit), problem.epsilon * scaling.rows[0] / unit);
    let columns = Columns { parts, height: y.len(), values: Vec::new() };
    let mut working = Working { parts, y, epsilon, unknowns: Vec::new(), weights: Vec::new(), columns };
    let mut active = Active::new(&working);

    let (mut x, z) = iterate(problem, scaling, &mut working, &mut active, tolerance, progress)?;
    x.resize(working.unknowns.len() * parts, 0.0);
    working.repair(&mut x, &mut active);
    let mut primal = vec![0.0; problem.width];
    for ((unknown, weight), value) in working.unknowns.iter().zip(&working.weights).zip(x.chunks_exact(parts)) {
        primal[unknown * parts..].iter_mut().zip(value).for_each(|(entry, part)| *entry += part * weight * unit);
    }
    let dual = times(&divided(&z, largest(&z)), &scaling.rows);
    Ok([primal, dual].map(|point| if largest(&point).is_finite() { point } else { vec![0.0; point.len()] }).into())
}

/// The x of the smallest gap, and the z of the largest lower bound.
fn iterate(
    problem: &Problem<'_>,
    scaling: &Scaling,
    working: &mut Working,
    active: &mut Active,
    tolerance: f64,
    progress: Progress<'_>,
) -> Result<(Vec<f64>, Vec<f64>), Error> {
    let first = Pass::new(problem, scaling, working, &working.y);
    let mut z = divided(&working.y, largest(&first.ratios));
    let (mut best_x, mut best_z, mut lower, mut gap) = (Vec::new(), working.y.clone(), first.lower, f64::INFINITY);
    let mut wanted = first.wanted(scaling, working, 0.0).0;
    let mut proximal = Proximal::new(z.clone());
    // With ε = 0 the proof removes the residual by a cruder and dearer route.
    let penalty = if working.epsilon > 0.0 { 1.0 } else { 2.0 * (z.len() as f64).sqrt() };
    let mut idle = 0;
    for _ in 0..MAX_ROUNDS {
        working.bring_in(problem, scaling, &wanted);
        if working.unknowns.is_empty() || idle == PATIENCE || !length(&z).is_normal() {
            break;
        }
        let step = proximal.step(working, active, &mut z, progress)?;
        let pass = Pass::new(problem, scaling, working, &z);
        if pass.lower > lower {
            (lower, best_z) = (pass.lower, z.clone());
        }
        let excess = (step.residual - working.epsilon).max(0.0);
        let new_gap = ((working.cost(&step.x) - lower).abs() + penalty * excess * length(&z)) / lower.abs();
        idle = if new_gap < 0.9 * gap { 0 } else { idle + 1 };
        if new_gap < gap {
            (gap, best_x) = (new_gap, step.x.clone());
        }
        if gap <= tolerance / 4.0 {
            break;
        }
        let broken;
        (wanted, broken) = pass.wanted(scaling, working, NEAR);
        // If too many columns were missing, the same step is taken again.
        if broken > active.unknowns().len() || proximal.advance(step, &z) || broken > 0 {
            idle = 0;
        }
    }
    Ok((best_x, best_z))
}
