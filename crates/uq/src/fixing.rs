//! Which few parameters fix an output at a point: the rate-distortion question, for a polynomial.

use certnet_bound::{Bound, Interval};
use certnet_eval::polynomial_rounding;
use certnet_gpc::{Factor, MultiIndex, Polynomial};
use rayon::prelude::*;

use crate::bracket::{clip, deviation};
use crate::confidence::{Average, unit_for};
use crate::error::require;
use crate::expansion::{Bases, Expansion};
use crate::model::tell;
use crate::{Bracket, Error, Model, Watcher};

/// The parameters are ranked on this many draws.
const RANKING_DRAWS: usize = 512;
/// The deviation of a maximum is estimated on this many, with Student's limits at this risk.
const DRAWS: usize = 20_000;
const RISK: f64 = 0.01;

/// One step of the search: a parameter is held, along with those of the earlier steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fixing {
    /// The parameter. The first step holds none.
    pub parameter: Option<usize>,
    /// The root mean square of the output's distance from its value at the point, while the others stay random.
    pub deviation: Bracket,
}

impl Model {
    /// Holds more and more parameters at `point`, until the true output's deviation is at most `tolerance`, or all
    /// are held. The choice is greedy, so a smaller set may exist; the brackets hold whatever was chosen. For a
    /// maximum or minimum they are estimates.
    pub fn fixing(&self, output: usize, point: &[f64], tolerance: f64, watcher: Watcher) -> Result<Vec<Fixing>, Error> {
        let floor = 2.0 * self.accuracies[output].size();
        require(tolerance > floor, "the tolerance", "more than twice the output's own error", tolerance)?;
        let (count, rule) = (point.len(), "the number of parameters");
        require(count == self.parameters(), "the length of the point", rule, count as f64)?;
        let target = self.evaluator().evaluate(point)?[output];
        let bases = match self.responses[output].pieces() {
            [polynomial] => Some(Bases::new(polynomial, &self.distributions)),
            _ => None,
        };
        let unit = unit_for(self.span(output).radius().get());
        let mut search = Search { model: self, output, point, target, unit, bases, held: vec![false; count] };
        let mut steps = vec![Fixing { parameter: None, deviation: search.deviation()? }];
        let mut queue = Vec::new();
        while steps[steps.len() - 1].deviation.high > tolerance && steps.len() <= count {
            tell(watcher, "holding parameters", steps.len() - 1, count)?;
            if queue.is_empty() {
                // Late choices matter little, so one ranking then serves several steps.
                queue = search.ranking()?.into_iter().take(1 + steps.len() / 8).rev().collect();
            }
            let parameter = queue.pop().expect("a parameter is free");
            search.held[parameter] = true;
            steps.push(Fixing { parameter: Some(parameter), deviation: search.deviation()? });
        }
        Ok(steps)
    }
}

struct Search<'a> {
    model: &'a Model,
    output: usize,
    point: &'a [f64],
    /// The surrogate's value at the point.
    target: f64,
    /// Sampled distances are in this unit.
    unit: f64,
    /// Present if the output is one polynomial.
    bases: Option<Bases>,
    held: Vec<bool>,
}

impl Search<'_> {
    /// The squared distances from the target at `draws`, with the held parameters and `also` moved to the point.
    fn squares(&self, mut draws: Vec<f64>, also: Option<usize>) -> Result<Average, Error> {
        let held: Vec<_> = (0..self.held.len()).filter(|&j| self.held[j]).chain(also).collect();
        for draw in draws.chunks_exact_mut(self.point.len()) {
            held.iter().for_each(|&j| draw[j] = self.point[j]);
        }
        let values = self.model.evaluator().evaluate(&draws)?.into_iter().skip(self.output);
        Ok(values.step_by(self.model.outputs()).map(|value| ((value - self.target) / self.unit).powi(2)).collect())
    }

    /// The free parameters, from the one that would help most.
    fn ranking(&self) -> Result<Vec<usize>, Error> {
        let draws = self.model.draws(0, 1).select(0..RANKING_DRAWS);
        let free = (0..self.held.len()).into_par_iter().filter(|&j| !self.held[j]);
        let scores = free.map(|j| Ok((self.squares(draws.clone(), Some(j))?.mean(), j)));
        let mut scores = scores.collect::<Result<Vec<_>, Error>>()?;
        scores.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(scores.into_iter().map(|score| score.1).collect())
    }

    /// The true model differs from the surrogate at the point and at the draw, so its deviation is within 2ε.
    fn deviation(&self) -> Result<Bracket, Error> {
        let (accuracy, response) = (self.model.accuracies[self.output], &self.model.responses[self.output]);
        let errors = Bound::of(2.0 * accuracy.size());
        let expansion =
            self.bases.as_ref().and_then(|bases| Expansion::new(&self.restrict(&response.pieces()[0]), bases));
        let Some(expansion) = expansion else {
            let squares = self.squares(self.model.draws(0, 2).select(0..DRAWS), None)?;
            let distance = (errors + self.model.drift(self.output)).over(self.unit);
            let limits = deviation(squares.student(RISK), distance.get()) * Interval::point(self.unit);
            return Ok(Bracket::estimate(squares.mean().sqrt() * self.unit, clip(limits, 0.0, f64::INFINITY)));
        };
        let (bias, variance) = ((expansion.mean - Interval::point(self.target)).abs(), expansion.squares());
        // Restricting is part of an evaluation, so it rounds no more than a whole one.
        let distance = errors + expansion.offset + polynomial_rounding(response);
        let limits = deviation(bias * bias + expansion.variance(variance), distance.get());
        Ok(accuracy.bracket((bias.midpoint().powi(2) + variance).sqrt(), limits, None))
    }

    /// The polynomial with the held parameters at the point.
    fn restrict(&self, polynomial: &Polynomial) -> Polynomial {
        let is_held = |factor: &&Factor| self.held[factor.variable as usize];
        let value = |factor: &Factor| {
            let j = factor.variable as usize;
            polynomial.basis().factor(factor.degree, self.model.distributions[j].range().to_unit(self.point[j]))
        };
        let terms = polynomial.terms().iter().map(|(index, coefficient)| {
            let free = MultiIndex::from_factors(index.factors().iter().filter(|factor| !is_held(factor)).copied());
            (free, coefficient * index.factors().iter().filter(is_held).map(value).product::<f64>())
        });
        Polynomial::new(polynomial.basis(), polynomial.dimension(), terms)
    }
}
