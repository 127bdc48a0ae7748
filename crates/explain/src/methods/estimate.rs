//! Confidence intervals by betting (Waudby-Smith and Ramdas, 2024), which hold at any number of samples.
//!
//! If independent z ≥ 0 have the mean m, then Π (1 − c + c z / m) has the mean 1 for each stake c in [0, 1], and so has
//! its average over several stakes. By Markov's inequality that reaches 40 with a chance of at most 2.5%. It falls as m
//! grows, so the m at which it is 40 is a lower limit. The same for ceiling − z gives an upper one.

use crate::noise::moments;

/// One over the chance that one end of an interval is wrong.
const ODDS: f64 = 40.0;

/// The mean of a quantity that is never negative, as seen on samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The samples' mean.
    pub value: f64,
    /// The lower end of a 95% confidence interval. It holds for any distribution.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
    /// The number of samples. It is 1 where nothing is random, and then both ends are the value.
    pub samples: usize,
    /// Whether `high` too holds for any distribution, as it does for the distortion of a probability. If not, it is
    /// approximate: it takes twice the largest sample for a ceiling.
    pub distribution_free: bool,
}

impl Estimate {
    /// From independent samples with no known ceiling.
    pub(super) fn of(samples: &[f64]) -> Self {
        let largest = samples.iter().copied().fold(0.0, f64::max);
        Self { distribution_free: false, ..Self::below(2.0 * largest, samples) }
    }

    /// From independent samples that cannot exceed `ceiling`.
    pub(super) fn below(ceiling: f64, samples: &[f64]) -> Self {
        let (value, rest) = (moments(samples).0, Vec::from_iter(samples.iter().map(|z| (ceiling - z).max(0.0))));
        let (low, high) = (lower_limit(samples), (ceiling - lower_limit(&rest)).max(value));
        Self { value, low, high, samples: samples.len(), distribution_free: true }
    }

    /// Of a quantity that is not random.
    pub(super) fn certain(value: f64) -> Self {
        Self { value, low: value, high: value, samples: 1, distribution_free: true }
    }
}

fn lower_limit(samples: &[f64]) -> f64 {
    // The best stake is about 3 / √n times the mean over the deviation.
    let stakes = Vec::from_iter((0..=samples.len().ilog2() / 2 + 1).map(|k| 0.5_f64.powi(k as i32)));
    let is_too_low = |mean: f64| {
        let wealth = |&stake: &f64| {
            let gain = |chunk: &[f64]| chunk.iter().map(|z| 1.0 - stake + stake / mean * z).product::<f64>().ln();
            samples.chunks(8).map(gain).sum::<f64>().exp()
        };
        stakes.iter().map(wealth).sum::<f64>() >= ODDS * stakes.len() as f64
    };
    // At the samples' own mean the wealth is at most 1, by Jensen's inequality.
    let (mut low, mut high) = (0.0, moments(samples).0);
    for _ in 0..32 {
        let middle = high.midpoint(low);
        *(if is_too_low(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::noise::{Purpose, generator};

    /// The intervals of 400 experiments, in which each of `count` samples is `law` of a uniform number.
    fn experiments(count: usize, law: fn(f64) -> f64, estimate: fn(&[f64]) -> Estimate) -> Vec<Estimate> {
        let samples = |seed| {
            let mut random = generator(seed, Purpose::Measure, 0);
            Vec::from_iter((0..count).map(|_| law(random.random())))
        };
        (0..400).map(|seed| estimate(&samples(seed))).collect()
    }

    fn coverage(intervals: &[Estimate], mean: f64) -> f64 {
        intervals.iter().filter(|found| found.low <= mean && mean <= found.high).count() as f64 / intervals.len() as f64
    }

    #[test]
    fn a_bounded_mean_is_covered_even_if_rare_draws_make_it() {
        let rare: fn(f64) -> f64 = |u| if u < 0.005 { 1.0 } else { 1e-4 };
        for (law, mean) in [(rare, 0.005 + 0.995e-4), (|u| u.powi(99), 0.01), (|u| u, 0.5), (f64::round, 0.5)] {
            for count in [30, 256] {
                assert!(coverage(&experiments(count, law, |z| Estimate::below(1.0, z)), mean) >= 0.95);
            }
        }
        // Without the ceiling, no interval can know of draws that it has not seen.
        assert!(coverage(&experiments(30, rare, Estimate::of), 0.005) < 0.5);
    }

    #[test]
    fn an_unbounded_mean_with_a_light_tail_is_covered() {
        // The square of an exponential variable has the mean 2.
        assert!(coverage(&experiments(256, |u| (1.0 - u).ln().powi(2), Estimate::of), 2.0) >= 0.95);
    }

    #[test]
    fn the_width_follows_the_deviation() {
        let normal = 2.0 * 1.96 * (1.0_f64 / 12.0 / 256.0).sqrt();
        let found = experiments(256, |u| u, |z| Estimate::below(1.0, z));
        assert!(found.iter().all(|found| found.high - found.low <= 2.0 * normal));
        let zeros = Estimate::below(1.0, &[0.0; 1000]);
        // Even the exact limit for a rare event is ln(40) / n.
        assert!(zeros.low == 0.0 && (3.68e-3..6e-3).contains(&zeros.high), "{zeros:?}");
    }
}
