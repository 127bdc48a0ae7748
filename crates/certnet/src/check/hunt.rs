//! The record of the worst errors, and the random points that start the search for them.

use certnet_bound::Bound;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::climb::{self, Climber};
use super::{Finding, OutputCheck};
use crate::{Error, Form, Progress, Solver, Step, Surrogate};

/// The share of an output by which a true solve may be wrong.
const SOLVE_NOISE: f64 = 1e-11;
/// The points that are solved between two looks at the clock.
pub(super) const BATCH: usize = 16;
/// Ascents start from this many points, for each output and each sign of its error.
const STARTS: usize = 2;

/// Points here are values of y for the solver's parameters.
pub(super) struct Hunt<'a> {
    pub model: &'a Surrogate,
    pub solver: &'a Solver,
    /// The position of each of the model's parameters among the solver's.
    pub inputs: Vec<usize>,
    pub rng: ChaCha8Rng,
    pub outputs: Vec<OutputCheck>,
    pub solves: usize,
    progress: Progress<'a>,
}

impl<'a> Hunt<'a> {
    pub fn new(model: &'a Surrogate, solver: &'a Solver, seed: u64, progress: Progress<'a>) -> Result<Self, Error> {
        // Both lists have the file's order.
        let mut known = solver.parameters().iter();
        let mut next = 0;
        let inputs = model.parameters.iter().map(|input| {
            next += 1 + known.position(|known| (&known.name, known.range) == (&input.name, input.range))?;
            Some(next - 1)
        });
        let inputs = inputs.collect::<Option<_>>();
        let inputs = inputs.filter(|_| model.outputs.iter().map(|output| &output.name).eq(solver.outputs()));
        let inputs = inputs.ok_or(Error::Inconsistent { cause: "its problem has other parameters or outputs" })?;
        let outputs = model.outputs.iter().map(|output| OutputCheck {
            name: output.name.clone(),
            tolerance: output.tolerance,
            findings: Vec::new(),
            mesh_error: None,
        });
        let rng = ChaCha8Rng::seed_from_u64(seed);
        Ok(Self { model, solver, inputs, rng, outputs: outputs.collect(), solves: 0, progress })
    }

    /// Searches while `in_time`, and says whether the search ran to its end.
    pub fn run(&mut self, samples: usize, in_time: &dyn Fn() -> bool) -> Result<bool, Error> {
        // For each output and sign, the highest points so far.
        let mut best: Vec<Vec<(f64, Vec<f64>)>> = vec![Vec::new(); 2 * self.outputs.len()];
        let batch = self.solver.batch().max(BATCH);
        for first in (0..samples).step_by(batch) {
            if first > 0 && !in_time() {
                return Ok(false);
            }
            let points: Vec<_> = (first..samples.min(first + batch)).map(|index| self.sample(index, samples)).collect();
            let truths = self.solver.solve(&self.physical(&points), self.progress)?;
            let errors = self.record(&points, &truths, Form::Polynomial)?;
            for (point, errors) in points.iter().zip(errors.chunks(self.outputs.len())) {
                for (best, height) in best.iter_mut().zip(errors.iter().flat_map(|&error| [error, -error])) {
                    best.insert(best.partition_point(|other| other.0 >= height), (height, point.clone()));
                    best.truncate(STARTS);
                }
            }
        }
        if !self.solver.has_gradients() {
            return Ok(true);
        }
        let starts = best.into_iter().enumerate().flat_map(|(aim, points)| {
            points.into_iter().map(move |(_, point)| Climber::new(aim / 2, [1.0, -1.0][aim % 2], point))
        });
        climb::search(self, starts.collect(), in_time)
    }

    /// The centre; then corners, all of them if they are few; and between those, points inside the box.
    fn sample(&mut self, index: usize, samples: usize) -> Vec<f64> {
        let (dimension, corner) = (self.solver.parameters().len(), index / 2);
        let listed = dimension < 20 && 2 << dimension <= samples && corner < 1 << dimension;
        let coordinate = |j: usize| match index {
            0 => 0.0,
            _ if index.is_multiple_of(2) => self.rng.random_range(-1.0..=1.0),
            _ if listed => [-1.0, 1.0][corner >> j & 1],
            1 | 3 => [-1.0, 1.0][corner],
            _ => [-1.0, 1.0][self.rng.random_range(0..2)],
        };
        (0..dimension).map(coordinate).collect()
    }

    /// The points as rows for the solver.
    pub fn physical(&self, points: &[Vec<f64>]) -> Vec<f64> {
        let parameters = self.solver.parameters();
        points.iter().flat_map(|y| parameters.iter().zip(y).map(|(p, &y)| p.range.from_unit(y))).collect()
    }

    /// The points as rows for the model.
    pub fn model_inputs(&self, points: &[Vec<f64>]) -> Vec<f64> {
        let inputs = || self.model.parameters.iter().zip(&self.inputs);
        points.iter().flat_map(|y| inputs().map(|(p, &j)| p.range.from_unit(y[j]))).collect()
    }

    /// Compares every form with `truths`, keeps the worst points, and returns the signed errors of `wanted`.
    pub fn record(&mut self, points: &[Vec<f64>], truths: &[f64], wanted: Form) -> Result<Vec<f64>, Error> {
        let (inputs, count) = (self.model_inputs(points), self.outputs.len());
        let mut errors = Vec::new();
        for (place, form) in [Form::Polynomial, Form::Network, Form::Reduced].into_iter().enumerate() {
            let values = match self.model.evaluate(form, &inputs) {
                Err(Error::NoReducedForm) => continue,
                values => values?,
            };
            for (at, (value, truth)) in values.chunks(values.len() / truths.len()).zip(truths).enumerate() {
                let (output, error) = (&self.model.outputs[at % count], value[0] - truth);
                if form == wanted {
                    errors.push(error);
                }
                let bound = match form {
                    Form::Polynomial => output.guarantee.polynomial_bound(),
                    Form::Network => output.guarantee.network_bound(),
                    Form::Reduced => Some(Bound::of(value[1])),
                };
                let noise = SOLVE_NOISE * truth.abs().max(output.nominal.abs());
                let found = Finding { form, point: Vec::new(), error: Bound::of(error).get(), bound, noise };
                let worst = self.outputs[at % count].findings.get(place);
                if worst.is_none_or(|worst| severity(&found) > severity(worst)) {
                    let found = Finding { point: self.physical(&points[at / count..][..1]), ..found };
                    let findings = &mut self.outputs[at % count].findings;
                    findings.splice(place..findings.len().min(place + 1), [found]);
                }
            }
        }
        self.solves += points.len();
        self.progress.report(Step::new("hunting for the worst error", self.solves))?;
        Ok(errors)
    }
}

fn severity(finding: &Finding) -> (bool, f64) {
    let allowed = finding.bound.filter(|_| finding.form == Form::Reduced).map(|bound| bound.get() + finding.noise);
    (finding.is_broken(), finding.error / allowed.unwrap_or(1.0).max(f64::MIN_POSITIVE))
}
