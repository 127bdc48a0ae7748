//! A surrogate under a distribution, and the sharper models that may stand behind it.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use certnet_bound::{Bound, Interval};
use certnet_eval::PolynomialEvaluator;
use certnet_gpc::{MultiIndex, Polynomial, Range, Response};

use crate::points::Sampler;
use crate::{Accuracy, Distribution, Error};

/// Hears a stage's name, how many of its units are done and how many there are. It cancels the work by breaking.
pub type Watcher<'a> = &'a (dyn Fn(&str, usize, usize) -> ControlFlow<()> + Sync);

/// The [`Watcher`] that never cancels.
pub const SILENT: Watcher<'static> = &|_, _, _| ControlFlow::Continue(());

/// Tells `watcher` of a step, and fails if it cancels.
pub(crate) fn tell(watcher: Watcher, stage: &str, done: usize, total: usize) -> Result<(), Error> {
    watcher(stage, done, total).continue_value().ok_or(Error::Cancelled)
}

/// One output at one point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// The value.
    pub value: f64,
    /// Bounds its distance from the true model's. It is zero for a true solve.
    pub error: f64,
}

/// A model that is slower and sharper than the polynomial: the reduced form, or true solves.
pub trait Reference {
    /// Every output at each of `points`. Both are row-major, in physical units.
    fn read(&self, points: &[f64]) -> Result<Vec<Reading>, Box<dyn std::error::Error + Send + Sync>>;
}

/// The outputs of a surrogate, with independent distributions on its parameters.
#[derive(Debug)]
pub struct Model {
    pub(crate) responses: Vec<Response>,
    pub(crate) accuracies: Vec<Accuracy>,
    pub(crate) distributions: Vec<Distribution>,
    evaluator: OnceLock<PolynomialEvaluator>,
    sampler: OnceLock<Sampler>,
}

impl Model {
    /// Variable j of each response is parameter j, mapped from the range of `distributions[j]`. Each accuracy must
    /// cover the exact polynomial and its evaluation in floating point.
    ///
    /// # Panics
    /// If there is no output or no parameter, or a polynomial has another number of variables.
    pub fn new(outputs: impl IntoIterator<Item = (Response, Accuracy)>, distributions: Vec<Distribution>) -> Self {
        let (responses, accuracies): (Vec<Response>, _) = outputs.into_iter().unzip();
        assert!(!responses.is_empty() && !distributions.is_empty(), "a model has an output and a parameter");
        let mut pieces = responses.iter().flat_map(Response::pieces);
        assert!(pieces.all(|piece| piece.dimension() == distributions.len()), "each variable needs one distribution");
        Self { responses, accuracies, distributions, evaluator: OnceLock::new(), sampler: OnceLock::new() }
    }

    /// The parameters' distributions.
    pub fn distributions(&self) -> &[Distribution] {
        &self.distributions
    }

    pub(crate) fn parameters(&self) -> usize {
        self.distributions.len()
    }

    pub(crate) fn outputs(&self) -> usize {
        self.responses.len()
    }

    pub(crate) fn ranges(&self) -> Vec<Range> {
        self.distributions.iter().map(Distribution::range).collect()
    }

    /// Compiling is parallel, and a waiting thread may take on a task that comes here too. So the cell is not held.
    pub(crate) fn evaluator(&self) -> &PolynomialEvaluator {
        self.evaluator.get().unwrap_or_else(|| {
            let compiled = PolynomialEvaluator::new(&self.responses, &self.ranges());
            self.evaluator.get_or_init(|| compiled)
        })
    }

    pub(crate) fn sampler(&self) -> &Sampler {
        self.sampler.get_or_init(|| Sampler::new(&self.distributions))
    }

    /// Encloses the true model's values of an output, from the sizes of the coefficients alone.
    pub(crate) fn span(&self, output: usize) -> Interval {
        let of_piece = |piece: &Polynomial| {
            let varying = piece.terms().iter().filter(|term| !term.0.is_zero()).map(|term| term.1);
            Interval::around(piece.coefficient(&MultiIndex::zero()), Bound::sum_abs(varying))
        };
        let response = &self.responses[output];
        let pick = if matches!(response, Response::Min(_)) { f64::min } else { f64::max };
        let extreme = |a: Interval, b: Interval| Interval::new(pick(a.low(), b.low()), pick(a.high(), b.high()));
        let span = response.pieces().iter().map(of_piece).reduce(extreme).expect("an output has a piece");
        self.accuracies[output].plus(self.drift(output)).widen(span)
    }

    /// The work of drawing and evaluating one point, in terms.
    pub(crate) fn cost(&self) -> usize {
        self.cost_of(&self.responses)
    }

    /// The same, with other responses in place of the model's.
    pub(crate) fn cost_of(&self, responses: &[Response]) -> usize {
        responses.iter().map(Response::terms).sum::<usize>() + 16 * self.parameters() + 64 * self.outputs()
    }

    /// Asks `reference` in batches, between which `watcher` may cancel.
    pub(crate) fn consult(
        &self,
        reference: &dyn Reference,
        points: &[f64],
        stage: &str,
        watcher: Watcher,
    ) -> Result<Vec<Reading>, Error> {
        let mut readings = Vec::new();
        for batch in points.chunks(256 * self.parameters()) {
            tell(watcher, stage, readings.len() / self.outputs(), points.len() / self.parameters())?;
            readings.extend(reference.read(batch).map_err(Error::Reference)?);
        }
        assert_eq!(readings.len() * self.parameters(), points.len() * self.outputs(), "one reading for each output");
        Ok(readings)
    }
}

/// The distinct members of `items`, and the position of each item among them.
pub(crate) fn distinct<T: Copy + PartialEq>(items: &[T]) -> (Vec<T>, Vec<usize>) {
    let mut kept = Vec::new();
    let position = |item: &T| {
        kept.iter().rposition(|known| known == item).unwrap_or_else(|| {
            kept.push(*item);
            kept.len() - 1
        })
    };
    let positions = items.iter().map(position).collect();
    (kept, positions)
}
