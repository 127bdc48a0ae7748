//! Grows a reduced form greedily, by true solves where its bounds are largest.

use std::borrow::Cow;
use std::time::Instant;

use certnet_affine::{Cholesky, Drive, Output, System};
use certnet_bound::{Bound, Estimate};
use faer::{ColRef, Mat};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::evaluate::terms;
use super::{Galerkin, Reduced, ReducedForm, ReducedOutput, ReducedSide};
use crate::coupling::Coupling;
use crate::dense::draw;
use crate::dense::{add_scaled, largest_first};
use crate::expansion::MEMORY_LIMIT;
use crate::extreme::Contenders;
use crate::frame::Frame;
use crate::setting::Setting;
use crate::space::Space;
use crate::sparse::LANES;
use crate::{Error, Limits, MONOMIAL_ROUNDINGS, UNDERFLOW};

/// Fresh points in each round, half of them corners.
const SEARCH_POINTS: usize = 512;
/// Fresh points at which the bounds must meet the tolerances at the end.
const FINAL_POINTS: usize = 4096;
/// Growth ends after this many rounds without a gain of a tenth.
const IDLE_ROUNDS: usize = 6;

struct Side<'a> {
    space: Space<'a>,
    frame: Frame,
    /// The largest η at the last points that were tried.
    eta: f64,
    /// Solutions that wait to join the space.
    snapshots: Vec<Mat<f64>>,
}

pub(crate) fn grow(
    system: &System,
    setting: &Setting<'_>,
    tolerances: &[f64],
    limits: Limits<'_>,
) -> Result<Reduced, Error> {
    let dimension = setting.operator.parameters();
    let mut primal = Side::new(setting, &system.drive);
    let (mut duals, mut reaches) = (Vec::new(), Vec::new());
    for output in &system.outputs {
        let (dual, reach) = match output {
            Output::Linear(functional) => (Some(Side::new(setting, &functional.drive)), 0.0),
            Output::Extreme(extreme, nodes) => (None, Contenders::new(setting, *extreme, nodes).largest_reach()),
        };
        duals.push(dual);
        reaches.push(reach);
    }
    let room = 2 * MEMORY_LIMIT / (duals.iter().flatten().count() + 1);
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let (mut best, mut idle_rounds, mut round_start) = (f64::INFINITY, 0, Instant::now());
    loop {
        let mut points = draw(&mut random, SEARCH_POINTS, dimension);
        let (side, dual_sides): (_, Vec<_>) = rayon::join(
            || primal.reduce(setting, &points, room),
            || duals.par_iter_mut().map(|dual| dual.as_mut().map(|dual| dual.reduce(setting, &points, room))).collect(),
        );
        let outputs = system.outputs.iter().zip(&duals).zip(dual_sides).zip(&reaches);
        let outputs = outputs.map(|(((output, dual), side), &reach)| {
            reduce_output(setting, output, &primal.space, dual.as_ref().map(|dual| &dual.space).zip(side), reach)
        });
        let form = ReducedForm::new(dimension, side, outputs.collect()).expect("the parts come from one system");

        let mut trial = Trial::new(&form, &points, tolerances);
        if trial.excess <= 1.0 {
            points = draw(&mut random, FINAL_POINTS, dimension);
            trial = Trial::new(&form, &points, tolerances);
        }
        limits.report(trial.excess)?;
        (best, idle_rounds) = if trial.excess < 0.9 * best { (trial.excess, 0) } else { (best, idle_rounds + 1) };
        let is_full = duals.iter().flatten().chain([&primal]).any(|side| 2 * side.bytes() > room);
        let is_late = Instant::now() + 2 * round_start.elapsed() > limits.deadline;
        round_start = Instant::now();
        if trial.excess <= 1.0 || is_late || is_full || idle_rounds >= IDLE_ROUNDS {
            let samples = points.len() / dimension;
            let largest_bounds = trial.largest.into_iter().map(|value| Estimate { value, samples }).collect();
            return Ok(Reduced { form, largest_bounds });
        }

        let is_short = |k: &usize| trial.largest[*k] > tolerances[*k];
        let mut growing: Vec<_> =
            duals.iter_mut().enumerate().filter(|(k, _)| is_short(k)).flat_map(|(_, dual)| dual).collect();
        let count = primal.space.rank() / 4 + 2;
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

impl<'a> Side<'a> {
    fn new(setting: &Setting<'_>, drive: &'a Drive) -> Self {
        let space = Space::seeded(setting, Cow::Borrowed(drive));
        Self { frame: Frame::new(setting, &space), space, eta: f64::INFINITY, snapshots: Vec::new() }
    }

    fn bytes(&self) -> usize {
        self.space.bytes() + self.frame.bytes()
    }

    fn galerkin(&self) -> Galerkin {
        let (space, rank) = (&self.space, self.space.rank());
        let triangle =
            |matrix: &'_ Mat<f64>| (0..rank).flat_map(|a| &matrix.col_as_slice(a)[..=a]).copied().collect::<Vec<_>>();
        Galerkin {
            rank,
            lifts: space.lift_monomials().cloned().collect(),
            monomials: space.load_monomials().cloned().collect(),
            matrices: space.matrices.iter().flat_map(triangle).collect(),
            loads: entries(&space.loads).collect(),
        }
    }

    /// The side as it stands, with the pairs that matter at the first few `points`.
    fn reduce(&mut self, setting: &Setting<'_>, points: &[f64], room: usize) -> ReducedSide {
        let (galerkin, dimension) = (self.galerkin(), setting.operator.parameters());
        let terms = terms(&points[..LANES * dimension], dimension);
        let largest = |sizes: [Bound; LANES]| sizes.into_iter().fold(Bound::ZERO, Bound::max);
        let amplitudes: Vec<Bound> = galerkin.solve(&terms).into_iter().map(|c| largest(c.map(Bound::of))).collect();
        self.frame.keep(setting, &self.space, &amplitudes, 0.15 * self.eta, room);

        let allowances = self.frame.allowances(setting, &self.space);
        let parts = [allowances.omitted, allowances.unlisted, allowances.rounding];
        let weights = (0..galerkin.rank).map(|a| parts.iter().map(|part| part.weights[a]).sum::<Bound>());
        let allowance = weights.chain([parts.iter().map(|part| part.constant).sum()]).map(Bound::get).collect();
        let side = ReducedSide {
            galerkin,
            pairs: self.frame.pairs.clone(),
            gram: entries(&self.frame.gram).collect(),
            allowance,
        };
        self.eta = largest(side.residuals(&terms)).get();
        side
    }

    /// Solves for what the space lacks at `y`. Solving for the residual, not the load, avoids cancellation.
    fn solve(&mut self, setting: &Setting<'_>, factor: &Cholesky, y: &[f64]) {
        let coefficients: Vec<f64> = self.galerkin().solve(&terms(y, y.len())).iter().map(|lanes| lanes[0]).collect();
        let approximation: Vec<f64> =
            (&self.space.vectors * ColRef::from_slice(&coefficients)).iter().copied().collect();
        let mut residual = Mat::zeros(setting.operator.unknowns(), 1);
        self.space.add_load(residual.col_as_slice_mut(0), y);
        add_scaled(residual.col_as_slice_mut(0), -1.0, &setting.operator.multiply(y, &approximation));
        self.snapshots.push(setting.solve_with(factor, residual));
    }

    fn absorb(&mut self, setting: &Setting<'_>) {
        let snapshots = std::mem::take(&mut self.snapshots);
        self.space.extend(
            setting,
            Mat::from_fn(setting.operator.nodes(), snapshots.len(), |node, at| snapshots[at][(node, 0)]),
        );
    }
}

fn reduce_output(
    setting: &Setting<'_>,
    output: &Output,
    primal: &Space<'_>,
    dual: Option<(&Space<'_>, ReducedSide)>,
    reach: f64,
) -> ReducedOutput {
    match output {
        Output::Linear(functional) => {
            let (space, side) = dual.expect("a linear output has a dual");
            let coupling = Coupling::new(setting, primal, space, functional);
            let (rounding, unlisted) = (&coupling.rounding.0, &coupling.unlisted.0);
            let column = |a: usize| (0..=space.rank()).map(move |b| (rounding[b][a] + unlisted[b][a]).get());
            ReducedOutput::Linear {
                dual: Box::new(side),
                matrices: coupling.matrices.iter().flat_map(entries).collect(),
                loads: entries(&coupling.loads).collect(),
                outputs: entries(&coupling.outputs).collect(),
                constant: functional.constant.clone(),
                allowance: (0..=primal.rank()).flat_map(column).collect(),
            }
        }
        Output::Extreme(extreme, nodes) => {
            let gamma = Bound::gamma(primal.rank() + MONOMIAL_ROUNDINGS);
            let largest = |a: usize| {
                nodes.iter().map(|&node| Bound::of(primal.vectors[(node as usize, a)])).fold(Bound::ZERO, Bound::max)
            };
            ReducedOutput::Extreme {
                extreme: *extreme,
                rows: nodes.iter().flat_map(|&node| primal.vectors.row(node as usize).iter().copied()).collect(),
                reach,
                allowance: (0..primal.rank())
                    .map(|a| (gamma * largest(a)).get())
                    .chain([UNDERFLOW * UNDERFLOW])
                    .collect(),
            }
        }
    }
}

/// A matrix by columns.
fn entries(matrix: &Mat<f64>) -> impl Iterator<Item = f64> {
    (0..matrix.ncols()).flat_map(|column| matrix.col_as_slice(column)).copied()
}
