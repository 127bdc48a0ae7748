//! Moments, Sobol indices, quantiles, probabilities and extremes.

use certnet_uq::{Event, Probability, Reference, Request, Side, Statistics};

use super::prior::{fields, truncation_notes};
use super::{Chance, Driver, Extreme, Named, OutputStats, Pair, Quantile, Stats, ask};
use crate::{Error, Output, Progress, Source, Surrogate, check_points};

/// What is asked of [`Surrogate::stats`].
#[derive(Clone, Debug)]
pub struct StatsOptions {
    /// Outputs with thresholds that they may exceed.
    pub above: Vec<(String, f64)>,
    /// Outputs with thresholds that they may stay under.
    pub below: Vec<(String, f64)>,
    /// The levels of the quantiles, each between 0 and 1.
    pub quantiles: Vec<f64>,
    /// Whether to find each output's smallest and largest value. Quantiles and thresholds need them in any case.
    pub range: bool,
    /// The number of bins in each output's histogram, or zero for none.
    pub bins: usize,
    /// A problem whose distributions replace the model's, on the same ranges.
    pub problem: Option<Source>,
    /// Points to use in place of any distributions, row by row in physical units. They may be correlated.
    pub samples: Option<Vec<f64>>,
    /// The number of draws. Without it there are a million, and up to a hundred million for rare events.
    pub draws: Option<usize>,
    /// The confidence level of each bracket that rests on samples.
    pub confidence: f64,
    /// The seed of the draws.
    pub seed: u64,
    /// Whether true solves settle the samples that are too close to a threshold to call.
    pub settle: bool,
    /// The most true solves for one threshold.
    pub max_solves: usize,
    /// Whether `settle` may run the simulator that a model file names.
    pub run_simulator: bool,
}

impl Default for StatsOptions {
    fn default() -> Self {
        let Request { range, bins, count, confidence, seed, max_solves, .. } = Request::default();
        Self {
            above: Vec::new(),
            below: Vec::new(),
            quantiles: vec![0.05, 0.5, 0.95],
            range,
            bins,
            problem: None,
            samples: None,
            draws: count,
            confidence,
            seed,
            settle: false,
            max_solves,
            run_simulator: false,
        }
    }
}

impl Surrogate {
    /// The statistics of every output, each with limits for the true model's figure.
    pub fn stats(&self, options: &StatsOptions, progress: Progress<'_>) -> Result<Stats, Error> {
        let events = self.events(options)?;
        if options.samples.is_some() && (options.problem.is_some() || options.draws.is_some()) {
            return Err(Error::SamplesAndDraws);
        }
        if options.settle && events.is_empty() {
            return Err(Error::NothingToSettle);
        }
        options.samples.as_ref().map(|points| check_points(&self.parameters, points)).transpose()?;
        let mut priors = self.priors(options.problem.as_ref())?;
        let mut notes = if options.samples.is_some() { vec![OWN_SAMPLES.into()] } else { truncation_notes(&priors) };
        let exact = options.settle.then(|| self.true_solves(options.run_simulator, &mut notes)).transpose()?;
        let (reduced, (field_names, groups)) = (self.rescue(), fields(&priors));
        let request = Request {
            quantiles: &options.quantiles,
            events: &events,
            groups: &groups,
            range: options.range,
            bins: options.bins,
            points: options.samples.as_deref(),
            count: options.draws,
            confidence: options.confidence,
            seed: options.seed,
            reduced: reduced.as_ref().map(|reduced| reduced as &dyn Reference),
            exact: exact.as_ref().map(|exact| exact as &dyn Reference),
            max_solves: options.max_solves,
        };
        let found = ask(progress, |watcher| self.under(&priors).statistics(&request, watcher))?;
        let name = |(output, found)| self.name_statistics(output, found, &options.quantiles, &field_names);
        let outputs: Vec<_> = self.outputs.iter().zip(found).map(name).collect();
        notes.extend(outputs.iter().flat_map(|output| advice(output, options)));
        if options.samples.is_some() {
            priors.clear();
        }
        Ok(Stats { outputs, parameters: priors, covers: self.subject(), notes })
    }

    fn events(&self, options: &StatsOptions) -> Result<Vec<Event>, Error> {
        let sides = [(Side::Above, &options.above), (Side::Below, &options.below)];
        let asked = sides.into_iter().flat_map(|(side, list)| list.iter().map(move |entry| (side, entry)));
        asked
            .map(|(side, (name, threshold))| {
                Ok(Event { output: self.output_index(name)?, side, threshold: *threshold })
            })
            .collect()
    }

    fn name_statistics(&self, output: &Output, found: Statistics, levels: &[f64], fields: &[&str]) -> OutputStats {
        let (parameters, groups, pairs) = found.sobol.map(|s| (s.parameters, s.groups, s.pairs)).unwrap_or_default();
        let extreme = |end: certnet_uq::Extreme| Extreme {
            bracket: end.bracket,
            point: Named::new(self.parameter_names(), end.point),
        };
        let (min, max) = found.range.map(|range| (extreme(range.min), extreme(range.max))).unzip();
        let pair = |(pair, bracket): ([usize; 2], _)| Pair {
            parameters: pair.map(|j| self.parameters[j].name.clone()),
            bracket,
        };
        let mut chances: Vec<_> = found.probabilities.into_iter().map(|found| self.name_probability(found)).collect();
        let mut first = |side| chances.iter().position(|chance| chance.side == side).map(|at| chances.remove(at));
        OutputStats {
            name: output.name.clone(),
            guarantee: output.guarantee.name(),
            form: if found.used_reduced { "reduced" } else { "polynomial" },
            samples: found.samples,
            mean: found.mean,
            std: found.std,
            min,
            max,
            quantiles: levels
                .iter()
                .zip(found.quantiles)
                .map(|(&level, bracket)| Quantile { level, bracket })
                .collect(),
            sobol_first: Named::new(self.parameter_names(), parameters.iter().map(|indices| indices.first)),
            sobol_total: Named::new(self.parameter_names(), parameters.iter().map(|indices| indices.total)),
            field_sobol_first: Named::new(fields.iter().copied(), groups.iter().map(|indices| indices.first)),
            field_sobol_total: Named::new(fields.iter().copied(), groups.iter().map(|indices| indices.total)),
            sobol_pairs: pairs.into_iter().map(pair).collect(),
            probability_above: first(Side::Above),
            probability_below: first(Side::Below),
            further_probabilities: chances,
            histogram: found.histogram,
        }
    }

    fn name_probability(&self, found: Probability) -> Chance {
        let Probability { event: Event { side, threshold, .. }, bracket, samples, undecided, solves, drivers } = found;
        let driver = |certnet_uq::Driver { parameter, strength, mean_in_event, mean }| Driver {
            parameter: self.parameters[parameter].name.clone(),
            strength,
            mean_in_event,
            mean,
        };
        Chance {
            side,
            threshold,
            bracket,
            samples,
            undecided,
            solves,
            drivers: drivers.into_iter().map(driver).collect(),
        }
    }
}

const OWN_SAMPLES: &str = "Your samples are taken as independent draws of the parameters together. Sobol indices need \
                           independent parameters, so there are none. The smallest and largest value are over the whole box.";

/// What would sharpen an output's answers, where that would matter.
fn advice(output: &OutputStats, options: &StatsOptions) -> Vec<String> {
    let name = &output.name;
    let mut notes = Vec::new();
    if output.form == "reduced" {
        notes.push(format!("The reduced form is sharper than the polynomial of `{name}`, and was used as well."));
    }
    if output.std.low == 0.0 && output.std.value > 0.0 && output.std.confidence.is_none() {
        notes.push(format!("`{name}` varies less than the model's error, so its Sobol indices are unknown; build with a tighter tolerance."));
    }
    // The close calls matter once they make a quarter of the bracket.
    let is_vague = |chance: &&Chance| chance.undecided as f64 > 0.25 * chance.bracket.width() * chance.samples as f64;
    for event in output.chances().filter(is_vague).map(|chance| chance.label(name)) {
        let remedy = if options.settle { "a larger --max-solves" } else { "--settle" };
        notes.push(format!("Samples that are too close to call widen the limits of {event}; {remedy} narrows them."));
    }
    notes
}
