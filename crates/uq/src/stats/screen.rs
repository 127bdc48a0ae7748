//! A rare event's samples are mostly far from its threshold, and the largest terms alone can tell that.

use certnet_bound::Bound;
use certnet_eval::{PolynomialEvaluator, polynomial_rounding};
use certnet_gpc::{Polynomial, Response};

use super::Event;
use crate::confidence::Average;
use crate::{Error, Model};

/// The terms left out may add up to this share of the way from an output's mean to its nearest threshold.
const MARGIN: f64 = 0.1;

/// Gives values that are on the same side of each threshold, and as surely, as the surrogate's own.
pub(super) struct Screen<'a> {
    model: &'a Model,
    evaluator: PolynomialEvaluator,
    /// Each event, and the distance from its threshold within which the whole polynomial is needed.
    doubts: Vec<(Event, f64)>,
    /// The work for a point that is far from every threshold, in terms.
    pub cost: usize,
}

impl<'a> Screen<'a> {
    pub fn new(model: &'a Model, events: &[Event]) -> Result<Self, Error> {
        let pilot = model.evaluator().evaluate(&model.draws(0, 0).select(0..512))?;
        let shorten = |(output, response): (usize, &Response)| {
            let mean = pilot[output..].iter().step_by(model.outputs()).copied().collect::<Average>().mean();
            let gaps = events.iter().filter(|event| event.output == output).map(|event| (event.threshold - mean).abs());
            let allowed = MARGIN * gaps.fold(f64::INFINITY, f64::min);
            let (pieces, dropped): (_, Vec<_>) = response.pieces().iter().map(|piece| truncate(piece, allowed)).unzip();
            let short =
                if matches!(response, Response::Min(_)) { Response::Min(pieces) } else { Response::Max(pieces) };
            let rounding = polynomial_rounding(response) + polynomial_rounding(&short);
            let error = Bound::of(model.accuracies[output].size()) + model.drift(output);
            (short, dropped.into_iter().fold(Bound::ZERO, Bound::max) + rounding + error)
        };
        let (responses, reaches): (Vec<_>, Vec<_>) = model.responses.iter().enumerate().map(shorten).unzip();
        Ok(Self {
            model,
            evaluator: PolynomialEvaluator::new(&responses, &model.ranges()),
            doubts: events.iter().map(|&event| (event, reaches[event.output].get())).collect(),
            cost: model.cost_of(&responses),
        })
    }

    pub fn evaluate_into(&self, points: &[f64], values: &mut [f64]) -> Result<(), certnet_eval::Error> {
        self.evaluator.evaluate_into(points, values)?;
        let is_near = |row: &[f64]| self.doubts.iter().any(|(e, reach)| (row[e.output] - e.threshold).abs() <= *reach);
        let rows = points.chunks_exact(self.model.parameters()).zip(values.chunks_exact_mut(self.model.outputs()));
        let (near, rows): (Vec<_>, Vec<_>) = rows.filter(|(_, row)| is_near(row)).unzip();
        let whole = self.model.evaluator().evaluate(&near.concat())?;
        rows.into_iter().zip(whole.chunks_exact(self.model.outputs())).for_each(|(row, new)| row.copy_from_slice(new));
        Ok(())
    }
}

/// The polynomial without its smallest terms, whose sizes add up to about `allowed` at most, and a bound on them.
fn truncate(polynomial: &Polynomial, allowed: f64) -> (Polynomial, Bound) {
    let mut terms = polynomial.terms().to_vec();
    terms.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    let sums = terms.iter().scan(0.0, |sum, term| Some(*sum + term.1.abs()).inspect(|&next| *sum = next));
    let kept = terms.split_off(sums.take_while(|&sum| sum <= allowed).count());
    (Polynomial::new(polynomial.basis(), polynomial.dimension(), kept), Bound::sum_abs(terms.iter().map(|term| term.1)))
}
