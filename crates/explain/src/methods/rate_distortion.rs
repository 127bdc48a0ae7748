//! Rate-distortion explanation (Macdonald, Wäldchen, Hauch and Kutyniok, 2019).
//!
//! A representation x = T(h) and an obfuscation n give y = T(s h + (1 − s) n) for a mask s. A search looks for a mask
//! with a low mean and a low D(s), the mean of (f(x) − f(y))² / 2. The three are chosen apart from one another.

use super::Estimate;
use super::filtering::Filter;
use super::objective::Objective;
use crate::error::require;
use crate::noise::{Purpose, moments};
use crate::{Error, Network, Noise, Subject, Watcher};

const MAX_BATCH: usize = 4096;
const MAX_SAMPLES: usize = 1 << 24;

/// What one value of a mask covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Masked<'a> {
    /// A square of pixels with this side.
    Squares(usize),
    /// A wavelet coefficient, as in CartoonX. The mask has each level's three detail bands, from the finest and row by
    /// row, and then the coarse band. A level takes a side of n to (n + 5) / 2.
    Wavelets,
    /// The pixels, or the entries, that have the same label here. Those with the label 0 are always kept.
    /// [`object_labels`](crate::object_labels) gives the order of the mask's values.
    Objects(&'a [u32]),
    /// The magnitudes or the phases in one band of a sound's frequencies; see [`Layout::of_sound`](crate::Layout::of_sound).
    ///
    /// These are the edges between bands, in cycles per sample, as from [`equal_bands`](crate::equal_bands). The mask has
    /// each band's magnitude and then each band's phase, so no edges give just two values.
    Bands(&'a [f64]),
}

/// What takes the place of the parts that are dropped.
#[derive(Clone, Copy, Debug)]
pub enum Obfuscation<'a> {
    /// Noise. Wavelets take only its kind, and fit it to each level. Bands take the spectrum of a sound of this noise.
    Noise(Noise),
    /// Zeros.
    Erased,
    /// What a second network makes of the parts that are kept. It needs a binary or a greedy search.
    Inpainted {
        /// Its input stacks as channels the values with zeros where they are dropped, then the mask, then perhaps
        /// noise in as many channels as the values have. The mask has one channel or as many as the values. Its output
        /// is the values. For bands those are each channel's magnitudes and then each one's phases.
        inpainter: &'a Network,
        /// What its channels of noise hold, if it has any.
        noise: Noise,
    },
}

impl From<Noise> for Obfuscation<'_> {
    fn from(noise: Noise) -> Self {
        Self::Noise(noise)
    }
}

impl Obfuscation<'_> {
    /// The noise that stands directly in place of what is dropped.
    pub(super) fn noise(self) -> Result<Noise, Error> {
        match self {
            Self::Noise(noise) => noise.check().map(|()| noise),
            Self::Erased | Self::Inpainted { .. } => Ok(Noise::NONE),
        }
    }
}

/// How the mask is found. All but the last lower D(s) / D(0) + λ mean(s) by Adam; D(0) frees λ from the scale of f.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Search {
    /// Values between 0 and 1, with slopes from draws of the noise.
    Sampled,
    /// The same with slopes from assumed-density filtering. That needs squares or objects, and a raw score.
    Filtered,
    /// Zeros and ones, by the concrete relaxation.
    Binary,
    /// Zeros and ones, by matching pursuit, which needs no slopes. With neither limit it goes to a hundredth of D(0).
    Greedy {
        /// It stops when this many parts are kept.
        budget: Option<usize>,
        /// It stops when the distortion is at most this.
        distortion: Option<f64>,
    },
}

/// The settings of [`Subject::rate_distortion`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options<'a> {
    /// What is masked.
    pub masked: Masked<'a>,
    /// How the mask is found.
    pub search: Search,
    /// λ. A larger one keeps less.
    pub sparsity: f32,
    /// The steps of Adam.
    pub steps: usize,
    /// The draws of noise in each step, or for each candidate of a pursuit.
    pub batch: usize,
    /// The fresh draws that measure the result.
    pub samples: usize,
    /// The seed of all noise.
    pub seed: u64,
}

impl Options<'_> {
    /// Single pixels, with as many draws as the model's cost allows.
    pub fn usual(subject: &Subject) -> Self {
        let (steps, batch, samples) = subject.by_cost((300, 32, 2048), (200, 8, 256));
        Self { masked: Masked::Squares(1), search: Search::Sampled, sparsity: 0.5, steps, batch, samples, seed: 0 }
    }
}

/// A mask, and how well it keeps the score.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// A value for each square, coefficient, object or band, where 1 keeps it.
    pub mask: Vec<f32>,
    /// In the input's shape: the mask, which is shown as 0 outside all objects; or the picture that a mask on wavelets
    /// keeps; or the sound whose magnitudes a mask on bands keeps.
    pub map: Vec<f32>,
    /// The mask's mean. Squares count by their area.
    pub rate: f64,
    /// D(s), on noise that the search never saw.
    pub distortion: Estimate,
    /// D(0), the distortion when nothing is kept, on the same noise.
    pub distortion_of_nothing: Estimate,
    /// The choices of a greedy search, in their order.
    pub picks: Vec<Pick>,
}

/// One round of matching pursuit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick {
    /// The position in the mask of the part that was added.
    pub group: usize,
    /// The search's own estimate of the distortion after that.
    pub distortion: f64,
}

impl Subject<'_> {
    /// Finds a small part of the input that keeps the score when `obfuscation`, such as a [`Noise`], replaces the rest.
    pub fn rate_distortion<'a>(
        &self,
        obfuscation: impl Into<Obfuscation<'a>>,
        options: &Options,
        watcher: Watcher,
    ) -> Result<Explanation, Error> {
        shared_rate_distortion(std::slice::from_ref(self), obfuscation.into(), options, watcher)
    }
}

/// As [`Subject::rate_distortion`], with one mask for several inputs, such as the sounds of one class.
///
/// Each draw takes one of them at random, so the distortion is their mean. The `map` shows the first.
pub fn shared_rate_distortion(
    subjects: &[Subject],
    obfuscation: Obfuscation,
    options: &Options,
    watcher: Watcher,
) -> Result<Explanation, Error> {
    let Options { masked, search, sparsity, steps, batch, samples, seed } = *options;
    require(sparsity > 0.0 && sparsity.is_finite(), "the sparsity", "a positive number")?;
    require(steps > 0, "the number of steps", "at least 1")?;
    require((1..=MAX_BATCH).contains(&batch), "the batch", "between 1 and 4096")?;
    require((30..=MAX_SAMPLES).contains(&samples), "the number of samples", "at least 30, and at most 16 million")?;
    // A soft mask would show the inpainter a multiple of what is dropped.
    let is_soft = matches!(search, Search::Sampled | Search::Filtered);
    require(!is_soft || !matches!(obfuscation, Obfuscation::Inpainted { .. }), "an inpainter's mask", "binary")?;
    let objective = Objective::new(subjects, masked, obfuscation, seed)?;
    let of = objective.representation();

    let descend = |slopes| Ok::<_, Error>((objective.descend(slopes, !is_soft, options, watcher)?, Vec::new()));
    let (mask, picks) = match search {
        Search::Sampled => descend(&|mask, step| objective.soft_slopes(mask, step, batch))?,
        Search::Binary => descend(&|chances, step| objective.binary_slopes(chances, step, batch))?,
        Search::Filtered => {
            let suits = subjects.len() == 1 && matches!(masked, Masked::Squares(_) | Masked::Objects(_));
            require(suits, "what assumed-density filtering masks", "the pixels or objects of one input")?;
            let filter = Filter::new(&subjects[0], obfuscation.noise()?)?;
            descend(&|mask, _| Ok(of.groups.sums(&filter.distortion(&of.groups.repeat(mask)).1)))?
        }
        Search::Greedy { budget, distortion } => objective.pursue(budget, distortion, batch, watcher)?,
    };
    let shown = Vec::from_iter(of.groups.of.iter().map(|&group| mask.get(group).copied().unwrap_or(0.0)));
    Ok(Explanation {
        rate: moments(if matches!(masked, Masked::Squares(_)) { &shown } else { &mask }).0,
        map: of.synthesis.show(shown, &of.coefficients),
        distortion: objective.measure(&mask, Purpose::Measure, samples, watcher)?,
        distortion_of_nothing: objective.measure(&vec![0.0; mask.len()], Purpose::Measure, samples, watcher)?,
        mask,
        picks,
    })
}
