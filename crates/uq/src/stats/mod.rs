//! Moments, Sobol indices, quantiles and probabilities, each by the sharpest means that there is.

mod events;
mod moments;
mod request;
mod screen;
mod sobol;
mod tally;

use certnet_bound::{Bound, Interval};
use certnet_eval::polynomial_rounding;
use rayon::prelude::*;

use self::events::{Counter, ENOUGH};
pub use self::events::{Driver, Event, Probability, Side};
use self::moments::Moments;
pub use self::request::{Request, Statistics};
use self::screen::Screen;
use self::sobol::Frozen;
pub use self::sobol::{Indices, Sobol};
pub use self::tally::Histogram;
use self::tally::Tally;
use crate::bracket::{clip, deviation};
use crate::confidence::{Average, unit_for};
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

/// The moments are taken about the mean of this many draws of their own.
const PILOT: usize = 512;

/// What the reduced form says of one output, on the first samples.
struct Sharper {
    tally: Tally,
    /// Its largest bound there, with the drift.
    error: Bound,
    /// An estimate of the true model's mean less the exact polynomial's.
    gap: Interval,
    /// An estimate of the L² distance from the true model to the exact polynomial plus that gap.
    distance: f64,
}

/// All that is known of one output before its answers are chosen.
struct Evidence {
    accuracy: Accuracy,
    /// What the error in the position of a draw adds to that of a sample.
    drift: Bound,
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
            let moments = self.prepare_samples(request, &mut evidence)?;
            self.sample(request, points, &stages, needs_tallies.then_some(&moments[..]), &mut evidence, watcher)?;
            if let Some(reduced) = request.reduced {
                let points = points.select(0..stages[0].min(REDUCED_SAMPLES));
                self.sharpen(reduced, &points, &moments, 1.0 - request.confidence, &mut evidence, watcher)?;
            }
            if needs_samples && request.points.is_none() {
                let frozen = self.pick_and_freeze(request, &moments, watcher)?;
                evidence.iter_mut().zip(frozen).for_each(|(evidence, frozen)| evidence.frozen = Some(frozen));
            }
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
                drift: Bound::ZERO,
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

    /// Fills in the drifts, and returns empty moments for each output.
    fn prepare_samples(&self, request: &Request, evidence: &mut [Evidence]) -> Result<Vec<Moments>, Error> {
        let pilot = self.evaluator().evaluate(&self.draws(request.seed, 3).select(0..PILOT))?;
        let prepare = |(output, evidence): (usize, &mut Evidence)| {
            if request.points.is_none() {
                evidence.drift = self.drift(output);
            }
            let centre = pilot[output..].iter().step_by(self.outputs()).copied().collect::<Average>().mean();
            Moments::new(centre, clip(self.span(output), evidence.range().low(), evidence.range().high()))
        };
        Ok(evidence.iter_mut().enumerate().map(prepare).collect())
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

    /// Fills in the tallies from the first stage, if there are `moments` to start them, and the probabilities from as
    /// many stages as they want.
    fn sample(
        &self,
        request: &Request,
        points: Points,
        stages: &[usize],
        moments: Option<&[Moments]>,
        evidence: &mut [Evidence],
        watcher: Watcher,
    ) -> Result<(), Error> {
        let outputs = self.outputs();
        let certain: Vec<_> = request.events.iter().map(|&e| self.certain(e, evidence[e.output].range())).collect();
        let open = request.events.iter().zip(&certain).filter(|(_, certain)| certain.is_none());
        let counter = |(&event, _): (&Event, _)| {
            let evidence = &evidence[event.output];
            Counter::new(event, evidence.sample_accuracy().size(), evidence.drift, request)
        };
        let mut counters: Vec<_> = open.map(counter).collect();
        let mut done = 0;
        for &stage in stages {
            let moments = moments.filter(|_| done == 0);
            let mut active: Vec<_> = counters.iter_mut().filter(|counter| counter.wants_more()).collect();
            if moments.is_none() && active.is_empty() {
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
                let Some(moments) = moments else { return };
                evidence.par_iter_mut().zip(moments).enumerate().for_each(|(output, (evidence, &moments))| {
                    evidence.tally.get_or_insert_with(|| Tally::new(column(output), moments)).add(column(output));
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
        moments: &[Moments],
        risk: f64,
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
                let mut tally = Tally::new(sharp.clone(), moments[output]);
                tally.add(sharp);
                let unit = unit_for(evidence.accuracy.size());
                let gaps: Average = pairs.clone().map(|(reading, value)| (reading.value - value) / unit).collect();
                let mean = gaps.mean() * unit;
                let square = |(r, value): (&Reading, &f64)| (((r.value - value - mean).abs() + r.error) / unit).powi(2);
                let spread = pairs.map(square).collect::<Average>().student(risk).sqrt().high() * unit;
                // The gaps are from the computed polynomial, and the expansion is the exact one's.
                let rounding = polynomial_rounding(&self.responses[output]);
                let gap = gaps.student(risk) * Interval::point(unit) + Interval::around(0.0, error + rounding);
                let distance = (Bound::of(spread) + rounding).get();
                evidence.sharper = Some(Sharper { tally, error: error + evidence.drift, gap, distance });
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

    /// How far the polynomial's value at a sample is from the true model's at the point that it stands for.
    fn sample_accuracy(&self) -> Accuracy {
        self.accuracy.plus(self.drift)
    }

    /// The L² distance from the true model to the polynomial plus some constant, which changes no variance, and
    /// whether it is the reduced form's estimate.
    fn distance(&self) -> (f64, bool) {
        let sampled = self.sharper.as_ref().map(|sharper| sharper.distance).filter(|&d| d < self.accuracy.size());
        let offset = self.expansion.as_ref().map_or(self.drift, |expansion| expansion.offset);
        ((Bound::of(sampled.unwrap_or(self.accuracy.size())) + offset).get(), sampled.is_some())
    }

    fn conclude(self, parameters: usize, request: &Request) -> Statistics {
        let (accuracy, level) = (self.accuracy, request.confidence);
        let (distance, is_estimate) = self.distance();
        let label = |value, limits| {
            if is_estimate { Bracket::estimate(value, limits) } else { accuracy.bracket(value, limits, None) }
        };
        let (mut means, mut deviations, mut sobol) = (Vec::new(), Vec::new(), None);
        if let Some(expansion) = &self.expansion {
            let (mean, squares) = (expansion.mean, expansion.squares());
            let limits = mean + Interval::around(0.0, expansion.offset);
            means.push(accuracy.bracket(mean.midpoint(), accuracy.widen(limits), None));
            deviations.push(label(squares.sqrt(), deviation(expansion.variance(squares), distance)));
            sobol = Some(Sobol::exact(expansion, parameters, request.groups, distance, label));
            if let Some(Sharper { gap, .. }) = self.sharper {
                means.push(Bracket::estimate(mean.midpoint() + gap.midpoint(), limits + gap));
            }
        } else if let Some((frozen, tally)) = self.frozen.as_ref().zip(self.tally.as_ref()) {
            sobol = Some(frozen.indices(parameters, &tally.moments, distance, 1.0 - level));
        }

        // Either tally's bracket may turn out the narrowest, so the two share the risk.
        let risk = (1.0 - level) / if request.reduced.is_some() { 2.0 } else { 1.0 };
        let own = self.tally.as_ref().map(|tally| (tally, self.sample_accuracy()));
        let sharp = self.sharper.as_ref().map(|sharper| (&sharper.tally, Accuracy::Proven(sharper.error)));
        for (tally, accuracy) in own.filter(|_| self.expansion.is_none()).into_iter().chain(sharp) {
            means.push(tally.moments.mean(accuracy, risk, level));
            deviations.push(tally.moments.std(accuracy, risk, level));
        }
        let quantile = |&at: &f64| {
            let tallies = own.into_iter().chain(sharp);
            narrowest(tallies.map(|(tally, accuracy)| tally.quantile(at, accuracy, risk, level, self.range())))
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
