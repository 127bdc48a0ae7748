//! Rate-distortion explanation (Macdonald, Wäldchen, Hauch and Kutyniok, 2019).
//!
//! A mask s in [0, 1] gives y = T(s h + (1 − s) n). Adam lowers D(s) / D(0) + λ mean(s), where D(s) is the mean of
//! (f(x) − f(y))² / 2 over the noise n. Dividing by D(0) frees λ from the scale of f. The search is local.

use super::Estimate;
use super::filtering::Filter;
use super::representation::Representation;
use crate::error::require;
use crate::network::add_scaled;
use crate::noise::{Purpose, generator, moments};
use crate::subject::{finite, in_parallel, report};
use crate::{Error, Noise, Subject, Watcher};

/// How far an entry of the mask can move over the whole search. It sets Adam's rate.
const TRAVEL: f32 = 12.0;
const MAX_BATCH: usize = 4096;

/// What one value of a mask covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masked {
    /// A square of pixels with this side.
    Squares(usize),
    /// A wavelet coefficient, as in CartoonX.
    Wavelets,
}

/// The settings of [`Subject::rate_distortion`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// What is masked.
    pub masked: Masked,
    /// Whether the search uses assumed-density filtering in place of draws. That needs squares and a raw score.
    pub filtered: bool,
    /// λ. A larger one keeps less.
    pub sparsity: f32,
    /// The steps of the search.
    pub steps: usize,
    /// The draws of noise in each step.
    pub batch: usize,
    /// The fresh draws that measure the result.
    pub samples: usize,
    /// The seed of all noise.
    pub seed: u64,
}

impl Options {
    /// Single pixels, with as many draws as the model's cost allows.
    pub fn usual(subject: &Subject) -> Self {
        let (steps, batch, samples) = subject.by_cost((300, 32, 2048), (200, 8, 128));
        Self { masked: Masked::Squares(1), filtered: false, sparsity: 0.5, steps, batch, samples, seed: 0 }
    }
}

/// A mask, and how well it keeps the score.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// In the input's shape: the mask, where 1 keeps an entry; or for wavelets, the picture that the mask keeps.
    pub map: Vec<f32>,
    /// The mask's mean.
    pub rate: f64,
    /// D(s), on noise that the search never saw.
    pub distortion: Estimate,
    /// D(0), the distortion when nothing is kept, on the same noise.
    pub distortion_of_nothing: Estimate,
}

impl Subject<'_> {
    /// Finds a small part of the input that keeps the score when `noise` replaces the rest.
    pub fn rate_distortion(&self, noise: Noise, options: &Options, watcher: Watcher) -> Result<Explanation, Error> {
        let Options { masked, filtered, sparsity, steps, batch, samples, seed } = *options;
        noise.check()?;
        require(sparsity > 0.0 && sparsity.is_finite(), "the sparsity", "a positive number")?;
        require(steps > 0, "the number of steps", "at least 1")?;
        require((1..=MAX_BATCH).contains(&batch), "the batch", "between 1 and 4096")?;
        require(samples >= 30, "the number of samples", "at least 30, for a confidence interval")?;
        let representation = match masked {
            Masked::Squares(side) => {
                require(side > 0, "the side of a block", "at least 1")?;
                Representation::squares(self, side, noise)
            }
            Masked::Wavelets => {
                require(self.layout.height > 1, "the input of CartoonX", "a picture")?;
                require(!filtered, "the search of CartoonX", "sampled")?;
                Representation::wavelets(self, noise)
            }
        };
        let filter = filtered.then(|| Filter::new(self, noise)).transpose()?;
        let Representation { synthesis, coefficients, groups, .. } = &representation;
        let measure = |mask: &[f32], purpose, count| {
            let sample =
                |draw| representation.obfuscate(mask, &representation.gaps(&mut generator(seed, purpose, draw)));
            let scores = self.scores(("measuring the distortion", watcher), count, &sample)?;
            Ok::<_, Error>(Estimate::of(&Vec::from_iter(scores.into_iter().map(|score| self.distortion(score)))))
        };

        let nothing = vec![0.0; groups.count];
        let scale = measure(&nothing, Purpose::Scale, 4 * batch)?.value;
        let mut search = Adam::new(nothing.len(), (TRAVEL / steps as f32).min(0.2));
        for step in 0..steps {
            report(watcher, "searching for a mask", step, steps)?;
            let slopes = finite(groups.sums(&match &filter {
                Some(filter) => filter.distortion(&groups.repeat(&search.mask)).1,
                None => self.slopes(&representation, &search.mask, seed, step * batch, batch),
            }))?;
            // The loss is multiplied by the mask's length, so that Adam's ε is small at any size.
            let weight = if scale > 0.0 { nothing.len() as f64 / scale } else { 0.0 };
            search.step(slopes.iter().map(|&slope| weight * f64::from(slope) + f64::from(sparsity)));
        }
        let mask = groups.repeat(&search.mask);
        Ok(Explanation {
            rate: moments(&mask).0,
            map: synthesis.show(mask, coefficients),
            distortion: measure(&search.mask, Purpose::Measure, samples)?,
            distortion_of_nothing: measure(&nothing, Purpose::Measure, samples)?,
        })
    }

    /// ∇D: the mean of (f(y) − f(x)) ∇f(y) (h − n) over `batch` draws from `first` on, for each coefficient.
    fn slopes(&self, of: &Representation, mask: &[f32], seed: u64, first: usize, batch: usize) -> Vec<f32> {
        let gaps = in_parallel(0..batch, &|draw| of.gaps(&mut generator(seed, Purpose::Search, first + draw)));
        let inputs = in_parallel(0..batch, &|draw| of.obfuscate(mask, &gaps[draw]));
        let gradients = self.network.gradients(&inputs.concat(), self.score);
        let by_draw = in_parallel(0..batch, &|draw| {
            let gradient = &gradients.rows[draw * self.input.len()..][..self.input.len()];
            of.synthesis.pull_back(&inputs[draw], gradient).iter().zip(&gaps[draw]).map(|(g, gap)| g * gap).collect()
        });
        let mut sums = vec![0.0; of.coefficients.len()];
        for (terms, score) in by_draw.iter().zip(gradients.scores) {
            add_scaled(&mut sums, (score - self.value()) / batch as f32, terms);
        }
        sums
    }
}

/// Kingma and Ba's method, kept inside [0, 1], from a mask of ones.
struct Adam {
    mask: Vec<f32>,
    /// The running means of each slope and of its square.
    moments: Vec<(f64, f64)>,
    rate: f32,
    steps: f64,
}

impl Adam {
    fn new(length: usize, rate: f32) -> Self {
        Self { mask: vec![1.0; length], moments: vec![(0.0, 0.0); length], rate, steps: 0.0 }
    }

    fn step(&mut self, slopes: impl Iterator<Item = f64>) {
        self.steps += 1.0;
        let [first, second] = [0.9_f64, 0.999].map(|decay| 1.0 - decay.powf(self.steps));
        for ((entry, (mean, square)), slope) in self.mask.iter_mut().zip(&mut self.moments).zip(slopes) {
            (*mean, *square) = (0.9 * *mean + 0.1 * slope, 0.999 * *square + 0.001 * slope * slope);
            let direction = *mean / first / ((*square / second).sqrt() + 1e-8);
            *entry = (*entry - self.rate * direction as f32).clamp(0.0, 1.0);
        }
    }
}
