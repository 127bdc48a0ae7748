//! The results of [`Surrogate::stats`](crate::Surrogate::stats).

use certnet_uq::{Bracket, Histogram, Indices, Side};
use serde::Serialize;

use super::{Named, Prior};
use crate::text::{counted, grouped, number, shortened};

/// The statistics of every output.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stats {
    /// The outputs, in the model's order.
    pub outputs: Vec<OutputStats>,
    /// The distributions that were used. Empty for the user's own samples.
    pub parameters: Vec<Prior>,
    /// What the brackets are about, and what they leave out.
    pub covers: String,
    /// Sentences for the user.
    pub notes: Vec<String>,
}

/// The statistics of one output.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OutputStats {
    /// Its name.
    pub name: String,
    /// `certified` or `estimated`.
    pub guarantee: &'static str,
    /// `polynomial`, or `reduced` if that form sharpened the answers.
    pub form: &'static str,
    /// How many times the polynomial was sampled, apart from any further draws for a rare event.
    pub samples: usize,
    /// The mean.
    pub mean: Bracket,
    /// The standard deviation.
    pub std: Bracket,
    /// The smallest value over the box.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Extreme>,
    /// The largest value over the box.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Extreme>,
    /// The quantiles, in the order asked for.
    pub quantiles: Vec<Quantile>,
    /// Each parameter's share of the variance by itself. The user's own samples give no Sobol indices.
    pub sobol_first: Named<Bracket>,
    /// Each parameter's share with all its interactions.
    pub sobol_total: Named<Bracket>,
    /// Each field's share by itself, with its weights taken as one.
    pub field_sobol_first: Named<Bracket>,
    /// Each field's share with all its interactions.
    pub field_sobol_total: Named<Bracket>,
    /// The interactions of two parameters alone, largest first.
    pub sobol_pairs: Vec<Pair>,
    /// The chance of exceeding the first threshold above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability_above: Option<Chance>,
    /// The chance of staying under the first threshold below.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability_below: Option<Chance>,
    /// The chances for any further thresholds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub further_probabilities: Vec<Chance>,
    /// The density of the samples, if it was asked for and the output varies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub histogram: Option<Histogram>,
}

impl OutputStats {
    /// The chances for all thresholds.
    pub fn chances(&self) -> impl Iterator<Item = &Chance> {
        self.probability_above.iter().chain(&self.probability_below).chain(&self.further_probabilities)
    }

    /// The moments, extremes, quantiles and chances, with the names that users see.
    pub fn figures(&self) -> Vec<(String, Bracket)> {
        let end = |name: &str, end: &Option<Extreme>| end.as_ref().map(|end| (name.to_owned(), end.bracket));
        let mut figures = vec![("mean".into(), self.mean), ("std".into(), self.std)];
        figures.extend(end("min", &self.min));
        figures
            .extend(self.quantiles.iter().map(|q| (format!("{}% quantile", number(100.0 * q.level, 12)), q.bracket)));
        figures.extend(end("max", &self.max));
        figures.extend(self.chances().map(|chance| (chance.label(&self.name), chance.bracket)));
        figures
    }

    /// The three largest interactions, if they reach a ten-thousandth of the variance.
    pub fn notable_pairs(&self) -> impl Iterator<Item = &Pair> {
        self.sobol_pairs.iter().take(3).filter(|pair| pair.bracket.value >= 1e-4)
    }

    /// The first-order and total indices of each field and each parameter, from the largest total.
    pub fn ranking(&self) -> Vec<(String, Indices)> {
        let list = |first: &Named<Bracket>, total: &Named<Bracket>, suffix: &str| -> Vec<_> {
            let pairs = first.0.iter().zip(&total.0);
            pairs
                .map(|((name, first), (_, total))| {
                    (format!("{name}{suffix}"), Indices { first: *first, total: *total })
                })
                .collect()
        };
        let mut ranking = list(&self.field_sobol_first, &self.field_sobol_total, " (field)");
        ranking.extend(list(&self.sobol_first, &self.sobol_total, ""));
        ranking.sort_by(|a, b| b.1.total.value.total_cmp(&a.1.total.value));
        ranking
    }
}

/// An end of an output's range.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Extreme {
    /// The value.
    #[serde(flatten)]
    pub bracket: Bracket,
    /// The best point that was found.
    pub point: Named<f64>,
}

/// A quantile.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Quantile {
    /// The probability of a lower value.
    pub level: f64,
    /// The value.
    #[serde(flatten)]
    pub bracket: Bracket,
}

/// A second-order Sobol index.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pair {
    /// The two parameters.
    pub parameters: [String; 2],
    /// Their interaction's share of the variance.
    #[serde(flatten)]
    pub bracket: Bracket,
}

/// The probability that an output is on one side of a threshold.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Chance {
    /// The side.
    pub side: Side,
    /// The threshold.
    pub threshold: f64,
    /// The probability.
    #[serde(flatten)]
    pub bracket: Bracket,
    /// The number of samples. It is zero if the output's range alone decides.
    pub samples: usize,
    /// How many of them are still too close to the threshold to call.
    pub undecided: usize,
    /// How many true solves were spent on such samples.
    pub solves: usize,
    /// The parameters that drive the event, strongest first.
    pub drivers: Vec<Driver>,
}

impl Chance {
    /// The event as users see it: `P(peak > 85)`.
    pub fn label(&self, output: &str) -> String {
        format!("P({} {} {})", shortened(output), self.side.sign(), number(self.threshold, 15))
    }

    /// What the probability comes from, in a few words.
    pub fn account(&self) -> String {
        if self.samples == 0 {
            return "the output's range decides it".into();
        }
        let solves =
            if self.solves > 0 { format!(" after {}", counted(self.solves, "true solve")) } else { String::new() };
        format!("{}, of which {} too close to call{solves}", counted(self.samples, "sample"), grouped(self.undecided))
    }
}

/// How a parameter's values in an event differ from its usual ones, as the samples show it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Driver {
    /// Its name.
    pub parameter: String,
    /// The largest gap between the two distribution functions, from 0 to 1.
    pub strength: f64,
    /// Its mean in the event.
    pub mean_in_event: f64,
    /// Its mean over all samples.
    pub mean: f64,
}
