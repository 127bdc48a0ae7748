//! The moments and order statistics of a stream of values, in constant memory.

use certnet_bound::{Bound, Interval};
use serde::Serialize;

use super::moments::Moments;
use crate::bracket::clip;
use crate::confidence::{Average, surely_below, unit_for};
use crate::{Accuracy, Bracket};

/// A bin is 2⁻¹² of its distance from the centre wide, since it is named by the leading bits of that distance.
const FINE_BITS: u32 = 52 - 12;
/// The bins on each side of the centre span this many octaves, and the last takes all beyond.
const SIDE: usize = 28 << 12;
/// The share of the values that a histogram leaves out at each end.
const OUTLIERS: f64 = 2e-4;

/// The density of the samples, in bins of equal width.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Histogram {
    /// The lower edge of the first bin.
    pub low: f64,
    /// The upper edge of the last.
    pub high: f64,
    /// Each bin's share of the samples, over its width.
    pub density: Vec<f64>,
}

pub(super) struct Tally {
    centre: f64,
    /// A power of two, added to each distance so that the bins near the centre are even.
    floor: f64,
    pub moments: Moments,
    least: f64,
    most: f64,
    /// In rising order of value.
    bins: Vec<u32>,
}

impl Tally {
    /// An empty tally whose bins suit values like `pilot`, and which adds to the empty `moments`.
    pub fn new(pilot: impl Iterator<Item = f64> + Clone, moments: Moments) -> Self {
        let centre = pilot.clone().collect::<Average>().mean();
        let spread = pilot.map(|x| (x - centre).abs()).collect::<Average>().mean();
        Self {
            centre,
            floor: unit_for(spread / 256.0),
            moments,
            least: f64::MAX,
            most: f64::MIN,
            bins: vec![0; 2 * SIDE],
        }
    }

    pub fn add(&mut self, values: impl Iterator<Item = f64>) {
        let mut moments = self.moments;
        for x in values {
            let offset = x - self.centre;
            moments.add(x);
            (self.least, self.most) = (self.least.min(x), self.most.max(x));
            let steps = ((offset.abs() + self.floor).to_bits() - self.floor.to_bits()) >> FINE_BITS;
            let steps = (steps as usize).min(SIDE - 1);
            self.bins[if offset < 0.0 { SIDE - 1 - steps } else { SIDE + steps }] += 1;
        }
        self.moments = moments;
    }

    pub fn count(&self) -> usize {
        self.moments.count()
    }

    /// Encloses the values in one bin.
    fn bin(&self, bin: usize) -> Interval {
        let steps = if bin < SIDE { SIDE - 1 - bin } else { bin - SIDE };
        let edge = |steps: usize| f64::from_bits(self.floor.to_bits() + ((steps as u64) << FINE_BITS));
        let outer = if steps == SIDE - 1 { f64::MAX } else { edge(steps + 1) };
        let rounding = Interval::around(0.0, Bound::gamma(2) * Bound::of(outer));
        let distance = Interval::new(edge(steps), outer) - Interval::point(self.floor) + rounding;
        clip(Interval::point(self.centre) + if bin < SIDE { -distance } else { distance }, self.least, self.most)
    }

    /// Encloses the `rank`th smallest value, from 1.
    fn ranked(&self, rank: usize) -> Interval {
        let mut seen = 0;
        let reaches = |&count: &u32| {
            seen += count as usize;
            seen >= rank
        };
        self.bin(self.bins.iter().position(reaches).expect("the rank is at most the count"))
    }

    /// The quantile at `level`, between order statistics. Where there are too few, the true model's `range` serves.
    pub fn quantile(&self, level: f64, accuracy: Accuracy, risk: f64, confidence: f64, range: Interval) -> Bracket {
        let count = self.count();
        let low = match surely_below(count, level, risk) {
            0 => range.low(),
            below => accuracy.widen(self.ranked(below)).low(),
        };
        let high = match surely_below(count, 1.0 - level, risk) {
            0 => range.high(),
            above => accuracy.widen(self.ranked(count + 1 - above)).high(),
        };
        accuracy.bracket(
            self.value_at(level),
            clip(Interval::new(low, high), range.low(), range.high()),
            Some(confidence),
        )
    }

    fn value_at(&self, level: f64) -> f64 {
        self.ranked(((level * self.count() as f64).ceil() as usize).clamp(1, self.count())).midpoint()
    }

    /// The histogram, unless all values are equal.
    pub fn histogram(&self, bins: usize) -> Option<Histogram> {
        let (low, high) = (self.value_at(OUTLIERS), self.value_at(1.0 - OUTLIERS));
        let width = Some((high - low) / bins as f64).filter(|width| width.is_normal())?;
        let mut density = vec![0.0; bins];
        for (bin, &count) in self.bins.iter().enumerate().filter(|(_, count)| **count > 0) {
            let x = self.bin(bin).midpoint();
            if (low..=high).contains(&x) {
                density[(((x - low) / width) as usize).min(bins - 1)] +=
                    f64::from(count) / (self.count() as f64 * width);
            }
        }
        Some(Histogram { low, high, density })
    }
}
