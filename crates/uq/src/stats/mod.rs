//! Moments, Sobol indices, quantiles and probabilities, each by the sharpest means that there is.

mod events;
mod request;
mod screen;
mod sobol;
mod tally;

use certnet_bound::{Bound, Interval};
use rayon::prelude::*;

use self::events::{Counter, ENOUGH};
pub use self::events::{Driver, Event, Probability, Side};
pub use self::request::{Request, Statistics};
use self::screen::Screen;
use self::sobol::Frozen;
pub use self::sobol::{Indices, Sobol};
pub use self::tally::Histogram;
use self::tally::Tally;
use crate::bracket::deviation;
use crate::confidence::Average;
use crate::expansion::Expansion;
use crate::model::tell;
use crate::points::Points;
use crate::{Accuracy, Bracket, Error, Extremes, Model, Reading, Reference, Watcher};

/// The numbers of draws after which sampling may stop.
const STAGES: [usize; 3] = [1_000_000, 10_000_000, 100_000_000];
/// No later stage may evaluate more terms than this.
const BUDGET: usize = 600_000_000_000;
/// The reduced form is evaluated at this many points.
const REDUCED_SAMPLES: usize = 20_000;

/// What the reduced form says of one output, on the first samples.
struct Sharper {
    tally: Tally,
    /// Its largest bound there.
    error: Bound,
    /// Reduced form minus polynomial.
    gaps: Average,
    /// The square of the most by which the true model differs from the polynomial plus the mean gap.
    squared_errors: Average,
}

/// All that is known of one output before its answers are chosen.
struct Evidence {
    accuracy: Accuracy,
    expansion: Option<Expansion>,
    tally: Option<Tally>,
    frozen: Option<Frozen>,
    sharper: Option<Sharper>,
    extremes: Option<Extremes>,
    probabilities: Vec<Probability>,
}

impl Model {
    /// Answers `request` for every output.
    ///
    /// # Panics
    /// If an event or a group names a position that does not exist.
    pub fn statistics(&self, request: &Request, watcher: Watcher) -> Result<Vec<Statistics>, Error> {
        request.validate(self)?;
        let mut evidence = self.coefficient_evidence(request, watcher)?;
        let needs_samples = evidence.iter().any(|evidence| evidence.expansion.is_none());
        let needs_tallies = needs_samples || !request.quantiles.is_empty() || request.bins > 0;
        if needs_tallies || !request.events.is_empty() || request.reduced.is_some() {
            let points = match request.points {
                Some(rows) => Points::given(rows, self.parameters()),
                None => self.draws(request.seed, 0),
            };
            let stages = self.stages(request);
            self.sample(request, points, &stages, needs_tallies, &mut evidence, watcher)?;
            if let Some(reduced) = request.reduced {
                self.sharpen(reduced, &points.select(0..stages[0].min(REDUCED_SAMPLES)), &mut evidence, watcher)?;
            }
        }
        if needs_samples && request.points.is_none() {
            let frozen = self.pick_and_freeze(request, watcher)?;
            evidence.iter_mut().zip(frozen).for_each(|(evidence, frozen)| evidence.frozen = Some(frozen));
        }
        Ok(evidence.into_iter().map(|evidence| evidence.conclude(self.parameters(), request)).collect())
    }

    /// The expansions and extremes, which need no samples.
    fn coefficient_evidence(&self, request: &Request, watcher: Watcher) -> Result<Vec<Evidence>, Error> {
        let needs_range = request.range || !request.quantiles.is_empty() || !request.events.is_empty();
        let is_independent = request.points.is_none();
        let evidence = |output: usize| {
            tell(watcher, "analysing the outputs", output, self.outputs())?;
            Ok(Evidence {
                accuracy: self.accuracies[output],
                expansion: is_independent.then(|| self.expansion(output)).flatten(),
                extremes: needs_range.then(|| self.extremes(output)).transpose()?,
                tally: None,
                frozen: None,
                sharper: None,
                probabilities: Vec::new(),
            })
        };
        (0..self.outputs()).into_par_iter().map(evidence).collect()
    }

    /// The numbers of samples at which to look, from the first that suits the rarest quantile.
    fn stages(&self, request: &Request) -> Vec<usize> {
        if let Some(count) = request.points.map(|points| points.len() / self.parameters()).or(request.count) {
            return vec![count];
        }
        let affordable = STAGES.iter().filter(|&&count| count.saturating_mul(self.cost()) <= BUDGET).count().max(1);
        let rarest = request.quantiles.iter().map(|level| level.min(1.0 - level)).fold(1.0, f64::min);
        let too_few = STAGES.iter().filter(|&&count| (count as f64 * rarest).round() < ENOUGH as f64).count();
        STAGES[too_few.min(affordable - 1)..].to_vec()
    }

    /// Fills in the tallies from the first stage, and the probabilities from as many stages as they want.
    fn sample(
        &self,
        request: &Request,
        points: Points,
        stages: &[usize],
        needs_tallies: bool,
        evidence: &mut [Evidence],
        watcher: Watcher,
    ) -> Result<(), Error> {
        let outputs = self.outputs();
        let certain: Vec<_> = request.events.iter().map(|&e| self.certain(e, evidence[e.output].range())).collect();
        let open = request.events.iter().zip(&certain).filter(|(_, certain)| certain.is_none());
        let mut counters: Vec<_> =
            open.map(|(&event, _)| Counter::new(event, self.accuracies[event.output].size(), request)).collect();
        let mut done = 0;
        for &stage in stages {
            let is_tallied = needs_tallies && done == 0;
            let mut active: Vec<_> = counters.iter_mut().filter(|counter| counter.wants_more()).collect();
            if !is_tallied && active.is_empty() {
                break;
            }
            let events = Vec::from_iter(active.iter().map(|counter| counter.event));
            let screen = (done > 0).then(|| Screen::new(self, &events)).transpose()?;
            if screen.as_ref().is_some_and(|screen| stage.saturating_mul(screen.cost) > BUDGET) {
                break;
            }
            let evaluator = self.evaluator();
            let evaluate = |points: &[f64], values: &mut [f64]| match &screen {
                Some(screen) => screen.evaluate_into(points, values),
                None => evaluator.evaluate_into(points, values),
            };
            self.sweep(points, done..stage, evaluate, watcher, |values| {
                let column = |output: usize| values[output..].iter().step_by(outputs).copied();
                active.par_iter_mut().for_each(|counter| counter.add(column(counter.event.output)));
                evidence.par_iter_mut().enumerate().filter(|_| is_tallied).for_each(|(output, evidence)| {
                    evidence.tally.get_or_insert_with(|| Tally::new(column(output))).add(column(output));
                });
            })?;
            done = stage;
        }
        // Stopping when the answer looks good would bias it, so each stage takes its share of the risk.
        let risk = (1.0 - request.confidence) / stages.len() as f64;
        let mut counters = counters.into_iter();
        for certain in certain {
            let mut sampled = || self.probability(counters.next().expect("one each"), points, request, risk, watcher);
            let probability = certain.map_or_else(&mut sampled, Ok)?;
            evidence[probability.event.output].probabilities.push(probability);
        }
        Ok(())
    }

    /// Adds what the reduced form says at `points`, for each output where its bounds beat the polynomial's.
    fn sharpen(
        &self,
        reduced: &dyn Reference,
        points: &[f64],
        evidence: &mut [Evidence],
        watcher: Watcher,
    ) -> Result<(), Error> {
        let readings = self.consult(reduced, points, "sampling the reduced form", watcher)?;
        let (values, outputs) = (self.evaluator().evaluate(points)?, self.outputs());
        for (output, evidence) in evidence.iter_mut().enumerate() {
            let pairs = readings[output..].iter().zip(&values[output..]).step_by(outputs);
            let error = pairs.clone().map(|(reading, _)| Bound::of(reading.error)).fold(Bound::ZERO, Bound::max);
            if error.get() < evidence.accuracy.size() {
                let sharp = pairs.clone().map(|(reading, _)| reading.value);
                let mut tally = Tally::new(sharp.clone());
                tally.add(sharp);
                let gaps: Average = pairs.clone().map(|(reading, value)| reading.value - value).collect();
                let square = |(r, value): (&Reading, &f64)| ((r.value - value - gaps.mean()).abs() + r.error).powi(2);
                let squared_errors = pairs.map(square).collect();
                evidence.sharper = Some(Sharper { tally, error, gaps, squared_errors });
            }
            // The true extreme is at least as far out as the true value at the best point.
            let Some(Extremes { min, max }) = &mut evidence.extremes else { continue };
            let ends = self.consult(reduced, &[&min.point[..], &max.point].concat(), "checking the range", watcher)?;
            let enclose = |reading: Reading| Interval::around(reading.value, Bound::of(reading.error));
            let (min, max, lowest, highest) =
                (&mut min.bracket, &mut max.bracket, ends[output], ends[outputs + output]);
            if enclose(lowest).high() < min.high {
                (min.value, min.high) = (lowest.value.max(min.low), enclose(lowest).high());
            }
            if enclose(highest).low() > max.low {
                (max.value, max.low) = (highest.value.min(max.high), enclose(highest).low());
            }
        }
        Ok(())
    }
}

impl Evidence {
    /// Encloses every value of the true model.
    fn range(&self) -> Interval {
        let ends = |extremes: &Extremes| Interval::new(extremes.min.bracket.low, extremes.max.bracket.high);
        self.extremes.as_ref().map_or(Interval::ENTIRE, ends)
    }

    /// The L² distance from the true model to the polynomial plus some constant, which changes no variance. With it
    /// comes the confidence that it rests on, if any.
    fn distance(&self, confidence: f64) -> (f64, Option<f64>) {
        let sampled =
            self.sharper.as_ref().map(|sharper| sharper.squared_errors.limits(1.0 - confidence).sqrt().high());
        let (distance, confidence) = match sampled {
            Some(sampled) if sampled < self.accuracy.size() => (sampled, Some(confidence)),
            _ => (self.accuracy.size(), None),
        };
        let offset = self.expansion.as_ref().map_or(Bound::ZERO, |expansion| expansion.offset);
        ((Bound::of(distance) + offset).get(), confidence)
    }

    fn conclude(self, parameters: usize, request: &Request) -> Statistics {
        let (accuracy, level) = (self.accuracy, request.confidence);
        let (distance, confidence) = self.distance(level);
        let label = |value, limits| accuracy.bracket(value, limits, confidence);
        let (mut means, mut deviations, mut sobol) = (Vec::new(), Vec::new(), None);
        if let Some(expansion) = &self.expansion {
            let (mean, squares) = (expansion.mean, expansion.squares());
            let limits = accuracy.widen(mean + Interval::around(0.0, expansion.offset));
            means.push(accuracy.bracket(mean.midpoint(), limits, None));
            deviations.push(label(squares.sqrt(), deviation(expansion.variance(squares), distance)));
            sobol = Some(Sobol::exact(expansion, parameters, request.groups, distance, label));
            if let Some(Sharper { gaps, error, .. }) = &self.sharper {
                let limits = mean + gaps.limits(1.0 - level) + Interval::around(0.0, *error + expansion.offset);
                means.push(accuracy.bracket(mean.midpoint() + gaps.mean(), limits, Some(level)));
            }
        } else if let Some((frozen, tally)) = self.frozen.as_ref().zip(self.tally.as_ref()) {
            let whole = tally.variance(0.5 * (1.0 - level));
            let label = |value, limits| accuracy.bracket(value, limits, Some(level));
            sobol = Some(frozen.indices(parameters, whole, distance, level, label));
        }

        let own = self.tally.as_ref().map(|tally| (tally, accuracy));
        let sharp = self.sharper.as_ref().map(|sharper| (&sharper.tally, Accuracy::Proven(sharper.error)));
        for (tally, accuracy) in own.filter(|_| self.expansion.is_none()).into_iter().chain(sharp) {
            means.push(tally.mean(accuracy, level));
            deviations.push(tally.std(accuracy, level));
        }
        let quantile = |&at: &f64| {
            narrowest(
                own.into_iter().chain(sharp).map(|(tally, accuracy)| tally.quantile(at, accuracy, level, self.range())),
            )
        };
        Statistics {
            mean: narrowest(means),
            std: narrowest(deviations),
            sobol,
            quantiles: request.quantiles.iter().map(quantile).collect(),
            histogram: sharp.or(own).and_then(|(tally, _)| tally.histogram(request.bins)),
            samples: own.map_or(0, |(tally, _)| tally.count()),
            used_reduced: sharp.is_some(),
            range: self.extremes,
            probabilities: self.probabilities,
        }
    }
}

fn narrowest(brackets: impl IntoIterator<Item = Bracket>) -> Bracket {
    brackets.into_iter().min_by(|a, b| a.width().total_cmp(&b.width())).expect("there is an expansion or a tally")
}
