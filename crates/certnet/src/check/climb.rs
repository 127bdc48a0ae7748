//! Ascent of the error, with one primal and one dual solve a step.
//!
//! A polynomial's error peaks at or near corners, so a step first goes to the corner that the gradient points at, and
//! shortens when that fails. A network's products are exact at corners: its distance from the polynomial is climbed
//! inside the box without solves, and true solves then try the best points.

use rand::RngExt;

use super::hunt::{BATCH, Hunt};
use crate::{Error, Form};

/// How far the coordinate with the steepest slope may move, as steps keep failing. The first reaches a corner.
const REACHES: [f64; 5] = [1e12, 16.0, 2.0, 0.4, 0.08];
const MOST_STEPS: usize = 10;
const NETWORK_STEPS: usize = 2;
/// The search without solves tries this many changes of its best point, this many times.
const MUTANTS: usize = 64;
const GENERATIONS: usize = 16;

/// Seeks the largest `sign` · (form − truth) of one output.
pub(super) struct Climber {
    output: usize,
    sign: f64,
    /// The highest point so far, with the height and its gradient there.
    point: Vec<f64>,
    height: f64,
    slope: Vec<f64>,
    failures: usize,
    next: Option<Vec<f64>>,
}

impl Climber {
    pub fn new(output: usize, sign: f64, point: Vec<f64>) -> Self {
        let (slope, next) = (vec![0.0; point.len()], Some(point.clone()));
        Self { output, sign, point, height: f64::NEG_INFINITY, slope, failures: 0, next }
    }

    /// Takes in the result at `tried`, and picks the next point.
    fn advance(&mut self, tried: Vec<f64>, height: f64, slope: Vec<f64>) {
        if height > self.height {
            (self.point, self.height, self.slope) = (tried.clone(), height, slope);
        } else {
            self.failures += 1;
        }
        let pairs = || self.point.iter().zip(&self.slope);
        let open = pairs().filter(|&(y, slope)| y * slope.signum() < 1.0);
        let steepest = open.fold(0.0, |most, (_, slope)| slope.abs().max(most));
        let step = |reach: f64| Vec::from_iter(pairs().map(|(y, g)| (y + reach * (g / steepest)).clamp(-1.0, 1.0)));
        let steps = REACHES.into_iter().map(step).enumerate().skip(self.failures);
        let found = steps.filter(|_| steepest.is_normal()).find(|(_, next)| *next != tried && !has_nan(next));
        (self.failures, self.next) = found.map_or((self.failures, None), |(failures, next)| (failures, Some(next)));
    }
}

fn has_nan(point: &[f64]) -> bool {
    point.iter().any(|y| y.is_nan())
}

/// Climbs the polynomial's error and then the network's, and says whether there was time for all of it.
pub(super) fn search(
    hunt: &mut Hunt<'_>,
    mut climbers: Vec<Climber>,
    in_time: &dyn Fn() -> bool,
) -> Result<bool, Error> {
    if !ascend(hunt, &mut climbers, Form::Polynomial, MOST_STEPS, in_time)? {
        return Ok(false);
    }
    let mut inside = Vec::new();
    for climber in &climbers {
        if !in_time() {
            return Ok(false);
        }
        let start = worst_for_network(hunt, climber)?;
        inside.push(Climber { failures: REACHES.len() - 1, ..Climber::new(climber.output, climber.sign, start) });
    }
    ascend(hunt, &mut inside, Form::Network, NETWORK_STEPS, in_time)
}

fn ascend(
    hunt: &mut Hunt<'_>,
    climbers: &mut [Climber],
    form: Form,
    steps: usize,
    in_time: &dyn Fn() -> bool,
) -> Result<bool, Error> {
    let (outputs, inputs) = (hunt.outputs.len(), hunt.inputs.len());
    for _ in 0..steps {
        let mut active: Vec<_> = climbers.iter_mut().filter(|climber| climber.next.is_some()).collect();
        for batch in active.chunks_mut(BATCH) {
            if !in_time() {
                return Ok(false);
            }
            let points: Vec<_> = batch.iter_mut().filter_map(|climber| climber.next.take()).collect();
            let chosen: Vec<_> = batch.iter().map(|climber| climber.output).collect();
            let truths = hunt.solver.sensitivities(&hunt.physical(&points), &chosen)?;
            let values: Vec<f64> = truths.iter().flat_map(|truth| truth.outputs.iter().copied()).collect();
            let errors = hunt.record(&points, &values, form)?;
            let gradients = hunt.model.gradient(form, &hunt.model_inputs(&points))?.gradients;
            for (row, ((climber, point), truth)) in batch.iter_mut().zip(points).zip(truths).enumerate() {
                let at = row * outputs + climber.output;
                let mut slope: Vec<f64> = truth.gradient.iter().map(|slope| -climber.sign * slope).collect();
                for ((&j, input), own) in hunt.inputs.iter().zip(&hunt.model.parameters).zip(&gradients[at * inputs..])
                {
                    slope[j] += climber.sign * own * input.range.radius();
                }
                climber.advance(point, climber.sign * errors[at], slope);
            }
        }
    }
    Ok(true)
}

/// A point at which the network's distance from the polynomial, plus a linear model of the polynomial's error
/// around the climber's point, is large.
fn worst_for_network(hunt: &mut Hunt<'_>, climber: &Climber) -> Result<Vec<f64>, Error> {
    let (mut best, mut record) = (climber.point.clone(), f64::NEG_INFINITY);
    for generation in 0..GENERATIONS {
        let mut mutants = vec![best.clone(); MUTANTS];
        let reach = 0.8f64.powi(generation as i32);
        for mutant in &mut mutants[1..] {
            for _ in 0..hunt.rng.random_range(1..=4) {
                // Fields put their weightiest terms first, so early inputs are drawn more often.
                let input = hunt.rng.random::<f64>().powi(2) * hunt.inputs.len() as f64;
                let y = &mut mutant[hunt.inputs[input as usize]];
                *y = (*y + reach * hunt.rng.random_range(-1.0..1.0)).clamp(-1.0, 1.0);
            }
        }
        let inputs = hunt.model_inputs(&mutants);
        let (network, polynomial) =
            (hunt.model.evaluate(Form::Network, &inputs)?, hunt.model.evaluate(Form::Polynomial, &inputs)?);
        for (row, mutant) in mutants.into_iter().enumerate() {
            let at = row * hunt.outputs.len() + climber.output;
            let moves = mutant.iter().zip(&climber.point).zip(&climber.slope).map(|((y, from), g)| g * (y - from));
            let height = climber.sign * (network[at] - polynomial[at]) + moves.sum::<f64>();
            if height > record {
                (best, record) = (mutant, height);
            }
        }
    }
    Ok(best)
}
