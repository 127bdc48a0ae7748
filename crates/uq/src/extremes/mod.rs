//! The smallest and largest value of an output: ascent finds a good point, and branch and bound limits the rest.

mod branch;

use certnet_bound::Interval;
use certnet_eval::PolynomialEvaluator;
use certnet_gpc::{Range, Response};

use crate::substitute::degrees;
use crate::{Bracket, Error, Model};

/// The steps of one ascent.
const STEPS: usize = 60;
/// How many random points compete to start one, and how many do.
const CANDIDATES: usize = 512;
const STARTS: usize = 7;

/// An output's smallest or largest value over the box.
#[derive(Clone, Debug, PartialEq)]
pub struct Extreme {
    /// The surrogate's value at `point`, with limits for the true model's extreme.
    pub bracket: Bracket,
    /// The best point that was found, in physical units.
    pub point: Vec<f64>,
}

/// Both ends of an output's range.
#[derive(Clone, Debug, PartialEq)]
pub struct Extremes {
    /// The smallest value.
    pub min: Extreme,
    /// The largest value.
    pub max: Extreme,
}

impl Model {
    /// The range of one output over the whole box, whatever the distributions.
    ///
    /// The search has a fixed budget. If that runs out, the limits still hold, and are further apart.
    pub fn extremes(&self, output: usize) -> Result<Extremes, Error> {
        let (response, accuracy, ranges) = (&self.responses[output], self.accuracies[output], self.ranges());
        let evaluator = PolynomialEvaluator::new(std::slice::from_ref(response), &ranges);
        // A parameter that the output does not hold stays at its centre.
        let mut candidates = Vec::from_iter(ranges.iter().map(|range| range.centre())).repeat(CANDIDATES);
        let (drawn, width) = (self.draws(0, 0).select(0..CANDIDATES), ranges.len());
        for degrees in response.pieces().iter().map(|piece| degrees(piece.terms(), width)) {
            (0..drawn.len()).filter(|at| degrees[at % width] > 0).for_each(|at| candidates[at] = drawn[at]);
        }
        let extreme = |sign: f64| -> Result<Extreme, Error> {
            let centre = ranges.iter().map(|range| range.centre()).collect();
            let mut climber = Climber { evaluator: &evaluator, ranges: &ranges, sign, height: f64::MIN, point: centre };
            climber.start(&candidates)?;
            let is_lowest_piece = matches!(response, Response::Min(_)) == (sign > 0.0);
            let ceiling = branch::ceiling(response.pieces(), is_lowest_piece, accuracy.size() / 4.0, &mut climber)?;
            climber.climb(climber.point.clone())?;
            let limits = Interval::new(sign * climber.height, sign * ceiling.max(climber.height));
            Ok(Extreme {
                bracket: accuracy.bracket(sign * climber.height, accuracy.widen(limits), None),
                point: climber.point,
            })
        };
        let (min, max) = rayon::join(|| extreme(-1.0), || extreme(1.0));
        Ok(Extremes { min: min?, max: max? })
    }
}

/// Remembers the point where sign · output was highest.
struct Climber<'a> {
    evaluator: &'a PolynomialEvaluator,
    ranges: &'a [Range],
    sign: f64,
    height: f64,
    point: Vec<f64>,
}

impl Climber<'_> {
    fn record(&mut self, points: &[f64], values: &[f64]) {
        for (point, value) in points.chunks_exact(self.ranges.len()).zip(values) {
            if self.sign * value > self.height {
                self.height = self.sign * value;
                self.point.copy_from_slice(point);
            }
        }
    }

    /// Tries one point of the cube.
    fn visit(&mut self, y: impl Iterator<Item = f64>) -> Result<(), Error> {
        let point: Vec<f64> = y.zip(self.ranges).map(|(y, range)| range.from_unit(y)).collect();
        self.record(&point, &self.evaluator.evaluate(&point)?);
        Ok(())
    }

    /// Climbs from the centre and from the best `candidates`.
    fn start(&mut self, candidates: &[f64]) -> Result<(), Error> {
        let values = self.evaluator.evaluate(candidates)?;
        let mut ranked: Vec<_> = candidates.chunks_exact(self.ranges.len()).zip(values).collect();
        ranked.sort_by(|a, b| (self.sign * b.1).total_cmp(&(self.sign * a.1)));
        self.climb(self.point.iter().chain(ranked[..STARTS].iter().flat_map(|ranked| ranked.0)).copied().collect())
    }

    /// Each coordinate follows the sign of its slope, in a step that grows while the sign stays and halves when it
    /// flips. So weak parameters reach their ends as soon as strong ones do, and kinks do no harm.
    fn climb(&mut self, mut points: Vec<f64>) -> Result<(), Error> {
        let mut steps = vec![0.0f64; points.len()];
        for _ in 0..STEPS {
            let found = self.evaluator.differentiate(&points)?;
            self.record(&points, &found.values);
            let coordinates = points.iter_mut().zip(&mut steps).zip(self.ranges.iter().cycle());
            for (((x, step), range), slope) in coordinates.zip(found.gradients).filter(|(_, slope)| slope.abs() > 0.0) {
                let direction = (self.sign * slope).signum();
                *step = match *step * direction {
                    0.0 => 0.25 * direction,
                    onward if onward > 0.0 => (1.2 * onward).min(1.0) * direction,
                    _ => -0.5 * *step,
                };
                *x = (*x + *step * range.radius()).clamp(range.low(), range.high());
            }
        }
        Ok(())
    }
}
