//! The probability that an output passes a threshold, and the parameters that drive it.

use certnet_bound::{Bound, Interval};
use serde::Serialize;

use super::{REDUCED_SAMPLES, Request};
use crate::confidence::{Average, proportion};
use crate::points::Points;
use crate::{Bracket, Error, Model, Reading, Watcher};

/// Sampling goes on until an event and its opposite have each been seen this often.
pub(super) const ENOUGH: usize = 100;
/// Drivers are judged on this many points inside the event, against as many of all points.
const COMPARED: usize = 4096;

/// Which side of a threshold counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// Greater than the threshold.
    Above,
    /// Less than the threshold.
    Below,
}

impl Side {
    /// `>` or `<`.
    pub fn sign(self) -> char {
        if self == Self::Above { '>' } else { '<' }
    }
}

/// An output being on one side of a threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// The output's position.
    pub output: usize,
    /// The side that counts.
    pub side: Side,
    /// The threshold.
    pub threshold: f64,
}

impl Event {
    /// Whether the event happens, if every value within the reading's error agrees.
    fn verdict(&self, reading: Reading) -> Option<bool> {
        // Rounding is monotone, so a strict inequality between these doubles holds for the exact excess too.
        let excess = self.excess(reading.value);
        (excess.abs() > reading.error || reading.error == 0.0).then_some(excess > 0.0)
    }

    fn excess(&self, value: f64) -> f64 {
        match self.side {
            Side::Above => value - self.threshold,
            Side::Below => self.threshold - value,
        }
    }
}

/// How likely an event is.
#[derive(Clone, Debug, PartialEq)]
pub struct Probability {
    /// The event.
    pub event: Event,
    /// Its probability.
    pub bracket: Bracket,
    /// The number of samples. It is zero if the output's range alone decides.
    pub samples: usize,
    /// How many of them are still too close to the threshold to call.
    pub undecided: usize,
    /// How many true solves were spent on such samples.
    pub solves: usize,
    /// The parameters whose values in the event differ from their usual ones by more than chance, strongest first.
    pub drivers: Vec<Driver>,
}

/// How one parameter's values in an event differ from its usual ones. These figures come from samples alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Driver {
    /// The parameter's position.
    pub parameter: usize,
    /// The largest gap between the two distribution functions, from 0 to 1.
    pub strength: f64,
    /// Its mean in the event.
    pub mean_in_event: f64,
    /// Its mean over all samples.
    pub mean: f64,
}

/// What the polynomial says of one event on a stream of samples.
pub(super) struct Counter {
    pub event: Event,
    error: f64,
    /// The part of the error that comes from the position of a draw. No sharper model removes it.
    drift: Bound,
    samples: usize,
    /// The samples that are in the event whatever the error, and those whose surrogate value is.
    sure: usize,
    likely: usize,
    close: usize,
    /// The first samples that are too close to call, with their values, up to `room`.
    close_rows: Vec<(usize, f64)>,
    room: usize,
    likely_rows: Vec<usize>,
}

impl Counter {
    pub fn new(event: Event, error: f64, drift: Bound, request: &Request) -> Self {
        let solves = request.exact.map_or(0, |_| request.max_solves);
        let room = request.reduced.map_or(solves, |_| solves.max(REDUCED_SAMPLES));
        let (close_rows, likely_rows) = Default::default();
        Self { event, error, drift, samples: 0, sure: 0, likely: 0, close: 0, close_rows, room, likely_rows }
    }

    pub fn add(&mut self, values: impl Iterator<Item = f64>) {
        for value in values {
            match self.event.verdict(Reading { value, error: self.error }) {
                Some(happens) => self.sure += usize::from(happens),
                None => {
                    self.close += 1;
                    if self.close_rows.len() < self.room {
                        self.close_rows.push((self.samples, value));
                    }
                }
            }
            let is_likely = self.event.excess(value) > 0.0;
            self.likely += usize::from(is_likely);
            if self.likely_rows.len() < COMPARED && is_likely {
                self.likely_rows.push(self.samples);
            }
            self.samples += 1;
        }
    }

    /// Whether more samples would sharpen the answer much: the event is rare, and close calls do not swamp it.
    pub fn wants_more(&self) -> bool {
        self.likely.min(self.samples - self.likely) < ENOUGH && self.close < self.room.max(10 * ENOUGH)
    }
}

impl Model {
    /// The answer for an event that the true model's `range` decides.
    pub(super) fn certain(&self, event: Event, range: Interval) -> Option<Probability> {
        let [a, b] = [range.low(), range.high()].map(|end| event.excess(end) > 0.0);
        let value = f64::from(u8::from(a));
        let bracket = self.accuracies[event.output].bracket(value, Interval::point(value), None);
        (a == b).then(|| Probability { event, bracket, samples: 0, undecided: 0, solves: 0, drivers: Vec::new() })
    }

    /// Settles the close calls as far as the request allows, and sets limits whose chance of failing is `risk`.
    pub(super) fn probability(
        &self,
        counter: Counter,
        points: Points,
        request: &Request,
        risk: f64,
        watcher: Watcher,
    ) -> Result<Probability, Error> {
        let Counter { event, error, drift, samples, sure, likely, close, close_rows, likely_rows, .. } = counter;
        let mut calls: Vec<_> = close_rows.iter().map(|&(row, value)| (row, Reading { value, error })).collect();
        let mut settle = |reference, limit: usize, stage: &str| -> Result<usize, Error> {
            let open: Vec<_> = calls.iter_mut().filter(|call| event.verdict(call.1).is_none()).take(limit).collect();
            let readings = self.consult(reference, &points.select(open.iter().map(|call| call.0)), stage, watcher)?;
            let readings = readings.into_iter().skip(event.output).step_by(self.outputs());
            let readings = readings.map(|reading| Reading { error: reading.error + drift.get(), ..reading });
            Ok(open.into_iter().zip(readings).map(|(call, reading)| call.1 = reading).count())
        };
        request.reduced.map(|reduced| settle(reduced, usize::MAX, "settling with the reduced form")).transpose()?;
        let solves =
            request.exact.map(|exact| settle(exact, request.max_solves, "settling with true solves")).transpose()?;

        let count = |verdict| calls.iter().filter(|call| event.verdict(call.1) == verdict).count();
        let (yes, open) = (count(Some(true)), count(None));
        let leaning = calls.iter().filter(|call| event.excess(call.1.value) > 0.0).count();
        let (events, limits) = if calls.len() == close {
            ((sure + leaning) as f64, proportion(sure + yes, sure + yes + open, samples, risk))
        } else if calls.is_empty() {
            (likely as f64, proportion(sure, sure + close, samples, risk))
        } else {
            // The settled calls are a random part of all close ones, and speak for the rest at half the risk.
            let scaled = proportion(yes, yes + open, calls.len(), 0.5 * risk) * Interval::point(close as f64);
            let (fewest, most) = (scaled.low().floor() as usize, close.min(scaled.high().ceil() as usize));
            let events = sure as f64 + close as f64 * leaning as f64 / calls.len() as f64;
            (events, proportion(sure + fewest, sure + most, samples, 0.5 * risk))
        };
        // The drivers come from the rows up to which every call is on record, with the settled ones corrected.
        let last_likely = likely_rows.last().filter(|_| likely_rows.len() < likely);
        let last_call = calls.last().filter(|_| calls.len() < close).map(|call| &call.0);
        let horizon = last_likely.into_iter().chain(last_call).copied().min().unwrap_or(samples);
        let clear = likely_rows.into_iter().filter(|row| calls.binary_search_by_key(row, |call| call.0).is_err());
        let settled = calls.iter().filter(|call| event.excess(call.1.value) > 0.0).map(|call| call.0);
        let inside = Vec::from_iter(clear.chain(settled).filter(|&row| row <= horizon));
        Ok(Probability {
            event,
            bracket: self.accuracies[event.output].bracket(events / samples as f64, limits, Some(request.confidence)),
            samples,
            undecided: close - calls.len() + open,
            solves: solves.unwrap_or(0),
            drivers: self.drivers(&points.select(inside.into_iter()), &points.select(0..samples.min(COMPARED))),
        })
    }

    /// Kolmogorov and Smirnov's comparison of each parameter, at a risk of 0.1% for all of them together.
    fn drivers(&self, inside: &[f64], usual: &[f64]) -> Vec<Driver> {
        let width = self.parameters();
        let (m, n) = ((inside.len() / width) as f64, (usual.len() / width) as f64);
        let chance = (0.5 * (2e3 * width as f64).ln() * (1.0 / m + 1.0 / n)).sqrt();
        let driver = |parameter: usize| {
            let [inside, usual] = [inside, usual].map(|points| {
                let mut column: Vec<f64> = points.iter().skip(parameter).step_by(width).copied().collect();
                column.sort_unstable_by(f64::total_cmp);
                column
            });
            let share =
                |column: &[f64], x: f64| column.partition_point(|&value| value <= x) as f64 / column.len() as f64;
            let gaps = inside.iter().chain(&usual).map(|&x| (share(&inside, x) - share(&usual, x)).abs());
            let strength = gaps.fold(0.0, f64::max);
            let [mean_in_event, mean] = [inside, usual].map(|column| column.into_iter().collect::<Average>().mean());
            Driver { parameter, strength, mean_in_event, mean }
        };
        let mut drivers: Vec<_> = (0..width).map(driver).filter(|driver| driver.strength > chance).collect();
        drivers.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        drivers
    }
}
