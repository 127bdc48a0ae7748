//! Summaries of Markov chains, with the rank-normalised split R-hat and the bulk effective sample size of Vehtari,
//! Gelman, Simpson, Carpenter and Bürkner.

use serde::Serialize;

use crate::distribution::normal_quantile;

/// The posterior of one parameter or output, as its samples show it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Marginal {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub std: f64,
    /// The median.
    pub median: f64,
    /// The lower end of the central 95% credible interval.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
    /// The number of independent draws that the samples are worth.
    pub effective_samples: f64,
    /// Near 1 if the chains agree. Above 1.01 they may not have converged.
    pub r_hat: f64,
}

impl Marginal {
    /// Summarises `samples`, which were picked with this `efficiency` from `draws`: `chains` chains, one after another.
    pub(super) fn new(samples: Vec<f64>, draws: &[f64], chains: usize, efficiency: f64) -> Self {
        let (mean, variance) = mean_and_variance(&samples);
        let [low, median, high] = quantiles(samples, [0.025, 0.5, 0.975]);
        let folded: Vec<f64> = draws.iter().map(|x| (x - median).abs()).collect();
        let [bulk, tails] = [draws, &folded].map(|draws| Halves::new(normal_scores(draws), chains));
        let (effective_samples, r_hat) = (efficiency * bulk.effective_samples(), bulk.r_hat().max(tails.r_hat()));
        Self { mean, std: variance.sqrt(), median, low, high, effective_samples, r_hat }
    }
}

pub(super) fn effective_samples(draws: &[f64], chains: usize) -> f64 {
    Halves::new(normal_scores(draws), chains).effective_samples()
}

pub(super) fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64)
}

fn quantiles<const N: usize>(mut values: Vec<f64>, levels: [f64; N]) -> [f64; N] {
    values.sort_unstable_by(f64::total_cmp);
    levels.map(|level| {
        let place = level * (values.len() - 1) as f64;
        let (below, above) = (values[place.floor() as usize], values[place.ceil() as usize]);
        below + (above - below) * place.fract()
    })
}

/// The standard normal quantile at each value's rank. Ties share their mean rank.
fn normal_scores(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut scores, mut before) = (vec![0.0; values.len()], 0);
    for ties in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let rank = before as f64 + 0.5 * (ties.len() + 1) as f64;
        let score = normal_quantile((rank - 0.375) / (values.len() as f64 + 0.25));
        ties.iter().for_each(|&at| scores[at] = score);
        before += ties.len();
    }
    scores
}

/// The first and second halves of all chains, each less its mean.
struct Halves {
    centred: Vec<Vec<f64>>,
    /// The mean variance within a half.
    within: f64,
    /// The variance of all draws, which is larger while the halves disagree.
    pooled: f64,
}

impl Halves {
    fn new(draws: Vec<f64>, chains: usize) -> Self {
        let (length, half) = (draws.len() / chains, draws.len() / chains / 2);
        let halves = draws.chunks_exact(length).flat_map(|chain| [&chain[..half], &chain[length - half..]]);
        let (means, variances): (Vec<_>, Vec<_>) = halves.clone().map(mean_and_variance).unzip();
        let centred = halves.zip(&means).map(|(half, mean)| half.iter().map(|x| x - mean).collect()).collect();
        let within = mean_and_variance(&variances).0;
        Self { centred, within, pooled: within * (1.0 - 1.0 / half as f64) + mean_and_variance(&means).1 }
    }

    fn r_hat(&self) -> f64 {
        if self.pooled > 0.0 { (self.pooled / self.within).sqrt().min(f64::MAX) } else { 1.0 }
    }

    /// Sums the autocorrelations in pairs while the pairs are positive, and keeps them falling (Geyer's rule).
    fn effective_samples(&self) -> f64 {
        let length = self.centred[0].len();
        let count = (self.centred.len() * length) as f64;
        if self.pooled == 0.0 {
            return count;
        }
        let correlation = |lag: usize| {
            let products = self.centred.iter().flat_map(|half| half.iter().zip(&half[lag..]).map(|(a, b)| a * b));
            if lag == 0 { 1.0 } else { 1.0 - (self.within - products.sum::<f64>() / count) / self.pooled }
        };
        let pairs = (0..length / 2).map(|k| correlation(2 * k) + correlation(2 * k + 1)).take_while(|&pair| pair > 0.0);
        let (sum, _) = pairs.fold((0.0, f64::MAX), |(sum, least), pair| (sum + pair.min(least), pair.min(least)));
        count / (2.0 * sum - 1.0).max(1.0 / count.log10())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn an_autoregression_has_its_known_effective_size_and_a_stray_chain_shows() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let step = |x: &f64| Some(0.8 * x + rng.random_range(-1.0..1.0));
        let mut draws: Vec<f64> = std::iter::successors(Some(0.0), step).take(40_000).collect();
        let settled = Marginal::new(draws.clone(), &draws, 4, 1.0);
        // n (1 − ρ) / (1 + ρ)
        assert!((settled.effective_samples / (40_000.0 / 9.0) - 1.0).abs() < 0.15, "{settled:?}");
        assert!(settled.r_hat < 1.005);
        draws[..10_000].iter_mut().for_each(|x| *x += 1.0);
        assert!(Marginal::new(draws.clone(), &draws, 4, 1.0).r_hat > 1.05);
    }
}
