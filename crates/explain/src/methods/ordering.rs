//! The relevance-ordering test: how soon the score is lost as noise replaces the least relevant pixels.

use rand::seq::SliceRandom;

use super::Estimate;
use super::representation::Representation;
use crate::error::require;
use crate::noise::{Purpose, generator};
use crate::{Error, Noise, Subject, Watcher};

/// The intervals between keeping nothing and keeping all.
const INTERVALS: usize = 24;

/// The distortion against the share of pixels that is kept. Lower is better.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// Shares from 0 to 1, which are closer together near 0, with their distortions.
    pub points: Vec<(f64, Estimate)>,
    /// The area under the curve, by trapezoids.
    pub area: Estimate,
    /// Each point's distortion in each draw.
    distortions: Vec<f64>,
}

impl Curve {
    fn new(shares: Vec<f64>, distortions: Vec<f64>) -> Self {
        let draws = distortions.len() / shares.len();
        let area = |draw: usize| {
            let height = |k: usize| distortions[k * draws + draw];
            (1..shares.len()).map(|k| (shares[k] - shares[k - 1]) * (height(k) + height(k - 1)) / 2.0).sum()
        };
        let area = Estimate::of(&Vec::from_iter((0..draws).map(area)));
        Self {
            points: shares.into_iter().zip(distortions.chunks(draws).map(Estimate::of)).collect(),
            area,
            distortions,
        }
    }

    /// The mean of the curves of several inputs. Its intervals cover the noise, and say nothing of other inputs.
    pub fn mean(curves: &[Self]) -> Result<Self, Error> {
        require(!curves.is_empty(), "the number of curves", "at least 1")?;
        let shares = |curve: &Self| Vec::from_iter(curve.points.iter().map(|&(share, _)| share));
        let alike = |[a, b]: &[Self; 2]| shares(a) == shares(b) && a.distortions.len() == b.distortions.len();
        require(curves.array_windows().all(alike), "curves that are averaged", "of one size, with as many draws")?;
        let mean = |at: usize| curves.iter().map(|curve| curve.distortions[at]).sum::<f64>() / curves.len() as f64;
        Ok(Self::new(shares(&curves[0]), (0..curves[0].distortions.len()).map(mean).collect()))
    }
}

impl Subject<'_> {
    /// Tests a `map` in the input's shape on `draws` draws of the noise, which are the same for every map.
    ///
    /// Ties are broken at random, so a constant map gives a random ordering.
    pub fn ordering_test(
        &self,
        map: &[f32],
        noise: Noise,
        draws: usize,
        seed: u64,
        watcher: Watcher,
    ) -> Result<Curve, Error> {
        noise.check()?;
        require(map.len() == self.input.len(), "a map", "as large as the input")?;
        require((2..=1 << 20).contains(&draws), "the number of draws", "between 2 and a million")?;
        let relevance = self.layout.by_pixel(map);
        let mut order = Vec::from_iter(0..relevance.len());
        order.shuffle(&mut generator(seed, Purpose::Ties, 0));
        order.sort_by(|&a, &b| relevance[b].total_cmp(&relevance[a]));
        let mut counts = Vec::from_iter((0..=INTERVALS).map(|k| (order.len() * k * k).div_ceil(INTERVALS * INTERVALS)));
        counts.dedup();

        let pixels = Representation::squares(self, 1, noise);
        let sample = |at: usize| {
            let mut mask = vec![0.0; order.len()];
            order[..counts[at / draws]].iter().for_each(|&pixel| mask[pixel] = 1.0);
            pixels.obfuscate(&mask, &pixels.gaps(&mut generator(seed, Purpose::Ordering, at % draws)))
        };
        let scores = self.scores(("ordering test", watcher), counts.len() * draws, &sample)?;
        let shares = counts.iter().map(|&count| count as f64 / order.len() as f64).collect();
        Ok(Curve::new(shares, scores.into_iter().map(|score| self.distortion(score)).collect()))
    }
}
