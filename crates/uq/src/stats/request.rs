//! What is asked of [`Model::statistics`], and what comes back.

use super::{Event, Histogram, Probability, Sobol};
use crate::error::require;
use crate::{Bracket, Error, Extremes, Model, Reference};

/// The questions, and the means to answer them.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The levels of the quantiles wanted, each strictly between 0 and 1.
    pub quantiles: &'a [f64],
    /// The events whose probabilities are wanted.
    pub events: &'a [Event],
    /// Disjoint sets of parameters, each of which also gets Sobol indices as one.
    pub groups: &'a [Vec<usize>],
    /// Whether each output's range is wanted. Quantiles and events need it in any case.
    pub range: bool,
    /// The number of bins in each output's histogram, or zero for none.
    pub bins: usize,
    /// Points to use in place of the distributions, row by row in physical units. They give no Sobol indices.
    pub points: Option<&'a [f64]>,
    /// The number of draws. Without it there are a million, and up to a hundred million for rare events.
    pub count: Option<usize>,
    /// The confidence level of each bracket that rests on samples.
    pub confidence: f64,
    /// The seed of the draws.
    pub seed: u64,
    /// The reduced form, which then sharpens every answer for which it is better than the polynomial.
    pub reduced: Option<&'a dyn Reference>,
    /// True solves, which then settle the samples that are too close to a threshold to call.
    pub exact: Option<&'a dyn Reference>,
    /// The most true solves for one event.
    pub max_solves: usize,
}

impl Default for Request<'_> {
    /// Moments, Sobol indices and ranges.
    fn default() -> Self {
        Self {
            quantiles: &[],
            events: &[],
            groups: &[],
            range: true,
            bins: 0,
            points: None,
            count: None,
            confidence: 0.99,
            seed: 0,
            reduced: None,
            exact: None,
            max_solves: 10_000,
        }
    }
}

impl Request<'_> {
    pub(super) fn validate(&self, model: &Model) -> Result<(), Error> {
        for &level in self.quantiles {
            require(level > 0.0 && level < 1.0, "a quantile's level", "between 0 and 1, such as 0.95", level)?;
        }
        for event in self.events {
            require(event.threshold.is_finite(), "a threshold", "a finite number", event.threshold)?;
        }
        let is_level = (0.5..=1.0 - 1e-9).contains(&self.confidence);
        require(is_level, "the confidence", "at least 0.5 and below 1, such as 0.99", self.confidence)?;
        if let Some(points) = self.points {
            certnet_eval::check_points(points, &model.ranges())?;
        }
        let count = self.points.map(|points| points.len() / model.parameters()).or(self.count).unwrap_or(2);
        require((2..=4_000_000_000).contains(&count), "the number of samples", "from 2 to 4e9", count as f64)
    }
}

/// The answers for one output.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    /// The mean.
    pub mean: Bracket,
    /// The standard deviation.
    pub std: Bracket,
    /// The Sobol indices, unless the request gave its own points.
    pub sobol: Option<Sobol>,
    /// The smallest and largest value over the box, if they were needed.
    pub range: Option<Extremes>,
    /// The quantile at each level of the request.
    pub quantiles: Vec<Bracket>,
    /// The request's events on this output, in order.
    pub probabilities: Vec<Probability>,
    /// The density, if it was asked for and the output varies.
    pub histogram: Option<Histogram>,
    /// How many times the polynomial was sampled.
    pub samples: usize,
    /// Whether the reduced form was sharper than the polynomial, and so was used.
    pub used_reduced: bool,
}
