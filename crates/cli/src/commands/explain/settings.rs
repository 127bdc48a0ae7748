//! The options that choose and tune a method, and their defaults.

use std::path::PathBuf;

use certnet_explain::{Baseline, Masked, Noise, Options, Search, Subject, equal_bands};
use clap::ValueEnum;

use super::input::Inputs;
use super::{count, refuse};
use crate::Error;

/// The bands that a sound is cut into by default.
const BANDS: usize = 32;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Method {
    Rde,
    RdeAdf,
    RdeBinary,
    Pursuit,
    Cartoonx,
    Sensitivity,
    Smoothgrad,
    GuidedBackprop,
    Lrp,
    LrpAlphaBeta,
    DeepTaylor,
    Lime,
    Shapley,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum NoiseKind {
    Uniform,
    Gaussian,
    Standard,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "The explanation of an ONNX model")]
pub(super) struct Settings {
    /// How the map is found [default: rde; rde-binary with an inpainter; pursuit with a budget or a distortion]
    #[arg(long, ignore_case = true)]
    method: Option<Method>,
    /// Run the relevance-ordering test on these methods, with commas between them [default: rde and the baselines]
    #[arg(long, value_name = "METHODS", num_args = 0..=1, value_delimiter = ',', ignore_case = true)]
    #[arg(conflicts_with_all = ["method", "objects", "bands", "edges", "erase", "inpainter", "shared"])]
    #[arg(hide_possible_values = true)]
    compare: Option<Vec<Method>>,
    /// Mask squares of this side [default: 1; for pursuit, lime and shapley, at most 64 squares]
    #[arg(long, value_name = "PIXELS", value_parser = count, group = "parts")]
    block: Option<usize>,
    /// Mask objects: a PNG, .npy or CSV file with a label for each pixel. The label 0 is always kept
    #[arg(long, value_name = "LABELS", group = "parts")]
    pub objects: Option<PathBuf>,
    /// Mask a sound's magnitudes and phases in this many bands of one width [default for a sound: 32]
    #[arg(long, value_name = "N", value_parser = count, group = "parts")]
    bands: Option<usize>,
    /// The same, with these frequencies between the bands
    #[arg(long, value_name = "HZ", value_delimiter = ',', group = "parts")]
    edges: Vec<f64>,
    /// What replaces the parts that are dropped [default: uniform; gaussian for cartoonx and bands; standard, which is N(0, 1), for an inpainter]
    #[arg(long, ignore_case = true)]
    noise: Option<NoiseKind>,
    /// The range of uniform noise, after scaling [default: the input's own]
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"], allow_hyphen_values = true)]
    range: Option<Vec<f32>>,
    /// Replace the parts that are dropped by zeros, after scaling
    #[arg(long, conflicts_with_all = ["noise", "range", "inpainter"])]
    pub erase: bool,
    /// Let this ONNX model fill them. It takes the kept values, the mask and perhaps noise, stacked as channels
    #[arg(long, value_name = "MODEL")]
    pub inpainter: Option<PathBuf>,
    /// Find one mask for all the inputs, such as the sounds of one class
    #[arg(long)]
    shared: bool,
    /// The model is no classifier: keep the output itself, not its softmax probability
    #[arg(long)]
    pub raw: bool,
    /// The weight of the rate against the distortion; a larger one keeps less [default: 0.5]
    #[arg(long, value_name = "LAMBDA")]
    sparsity: Option<f32>,
    /// A pursuit stops when it keeps this many parts
    #[arg(long, value_name = "N", value_parser = count)]
    budget: Option<usize>,
    /// A pursuit stops at this distortion [default with no budget: a hundredth of that with nothing kept]
    #[arg(long, value_name = "D")]
    pub distortion: Option<f64>,
    /// The steps of the search for a mask [default: 300; 200 for a large model]
    #[arg(long, value_name = "N", value_parser = count)]
    steps: Option<usize>,
    /// The draws of noise in each step [default: 32; 8 for a large model]
    #[arg(long, value_name = "N", value_parser = count)]
    batch: Option<usize>,
    /// The draws that measure a mask, or that smoothgrad, lime or shapley average
    #[arg(long, value_name = "N", value_parser = count)]
    samples: Option<usize>,
    /// The seed of all noise [default: 0]
    #[arg(long)]
    seed: Option<u64>,
}

impl Method {
    pub fn name(self) -> String {
        self.to_possible_value().map_or(String::new(), |value| value.get_name().into())
    }

    pub fn finds_a_mask(self) -> bool {
        matches!(self, Self::Rde | Self::RdeAdf | Self::RdeBinary | Self::Pursuit | Self::Cartoonx)
    }
}

/// What a method runs as.
pub(super) enum Plan<'a> {
    Mask(Options<'a>),
    Baseline(Baseline),
}

impl Settings {
    pub fn takes_several(&self) -> bool {
        self.shared || self.compare.is_some()
    }

    pub fn names_bands(&self) -> bool {
        self.bands.is_some() || !self.edges.is_empty()
    }

    fn limits_a_pursuit(&self) -> bool {
        self.budget.is_some() || self.distortion.is_some()
    }

    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(0)
    }

    pub fn method(&self) -> Method {
        self.method.unwrap_or(match &self.inpainter {
            _ if self.limits_a_pursuit() => Method::Pursuit,
            Some(_) => Method::RdeBinary,
            None => Method::Rde,
        })
    }

    /// The methods of the ordering test, if it is asked for.
    pub fn compared(&self) -> Option<Vec<Method>> {
        let named = self.compare.as_ref()?;
        let is_usual = |method: Method| method == Method::Rde || !method.finds_a_mask();
        let wanted = |method: &Method| named.contains(method) || named.is_empty() && is_usual(*method);
        Some(Method::value_variants().iter().copied().filter(wanted).collect())
    }

    /// Whether `--compare` has a list.
    pub fn names_methods(&self) -> bool {
        self.compare.as_ref().is_some_and(|named| !named.is_empty())
    }

    /// Refuses options that the method would not heed.
    pub fn check(&self) -> Result<(), Error> {
        let (method, has_groups) = (self.method(), self.objects.is_some() || self.names_bands());
        let methods = self.compared().unwrap_or(vec![method]);
        if self.compare.is_some() && methods.contains(&Method::Cartoonx) {
            refuse("--compare", "orders pixels, which cartoonx does not; leave it out")
        } else if self.limits_a_pursuit() && !methods.contains(&Method::Pursuit) {
            refuse("--budget and --distortion", "are for the method pursuit")
        } else if !method.finds_a_mask() && (has_groups || self.erase || self.inpainter.is_some() || self.shared) {
            refuse("--objects, --bands, --edges, --erase, --inpainter and --shared", "are for masks, not for baselines")
        } else if method == Method::Cartoonx && has_groups {
            refuse("cartoonx", "masks wavelet coefficients; for objects or bands, use another method")
        } else if self.inpainter.is_some() && !matches!(method, Method::RdeBinary | Method::Pursuit) {
            refuse("--inpainter", "needs a mask of zeros and ones; use the method rde-binary or pursuit")
        } else {
            Ok(())
        }
    }

    /// The edges between the bands in cycles per sample, if the mask is on bands.
    pub fn edges(&self, inputs: &Inputs) -> Result<Option<Vec<f64>>, Error> {
        let suits =
            matches!(self.method(), Method::Rde | Method::RdeBinary | Method::Pursuit) && self.compare.is_none();
        let by_default = suits && inputs.sample_rate.is_some() && self.block.is_none() && self.objects.is_none();
        let most = (inputs.layout.width / 2).max(1);
        Ok(match (self.bands, inputs.sample_rate) {
            (Some(bands), _) if (1..=most).contains(&bands) => Some(equal_bands(bands)),
            (Some(_), _) => return refuse("--bands", "must be at least 1, and at most half the number of samples"),
            _ if self.edges.is_empty() => by_default.then(|| equal_bands(BANDS.min(most))),
            (None, Some(rate)) => Some(self.edges.iter().map(|edge| edge / f64::from(rate)).collect()),
            (None, None) => return refuse("--edges", "are in hertz, so an array needs --sample-rate"),
        })
    }

    /// The noise, fitted to `values`.
    pub fn noise(&self, values: &[f32], on_bands: bool) -> Result<Noise, Error> {
        let wavelets = self.method == Some(Method::Cartoonx);
        let usual = match &self.inpainter {
            _ if self.range.is_some() => NoiseKind::Uniform,
            Some(_) => NoiseKind::Standard,
            None if wavelets || on_bands => NoiseKind::Gaussian,
            None => NoiseKind::Uniform,
        };
        match (self.noise.unwrap_or(usual), self.range.as_deref()) {
            (NoiseKind::Uniform, None) => Ok(Noise::uniform_like(values)),
            (NoiseKind::Gaussian, None) => Ok(Noise::gaussian_like(values)),
            (NoiseKind::Standard, _) if wavelets => refuse("cartoonx", "fits uniform or gaussian noise to each level"),
            (NoiseKind::Standard, None) => Ok(Noise::Gaussian { mean: 0.0, deviation: 1.0 }),
            (NoiseKind::Uniform, Some(&[low, high])) if low < high && !wavelets => Ok(Noise::Uniform { low, high }),
            _ => refuse("--range", "takes a low end and then a higher one, and is for uniform noise, without cartoonx"),
        }
    }

    /// A mask is on `groups`, if there are any.
    pub fn plan<'a>(&self, method: Method, subject: &Subject, noise: Noise, groups: Option<Masked<'a>>) -> Plan<'a> {
        let (usual, side) = (Options::usual(subject), self.block.unwrap_or(subject.usual_side()));
        let mask = |search, masked| {
            Plan::Mask(Options {
                masked: groups.unwrap_or(masked),
                search,
                sparsity: self.sparsity.unwrap_or(usual.sparsity),
                steps: self.steps.unwrap_or(usual.steps),
                batch: self.batch.unwrap_or(usual.batch),
                samples: self.samples.unwrap_or(usual.samples),
                seed: self.seed(),
            })
        };
        let pixels = Masked::Squares(self.block.unwrap_or(1));
        let draws = |cheap, costly| self.samples.unwrap_or(subject.by_cost(cheap, costly));
        Plan::Baseline(match method {
            Method::Rde => return mask(Search::Sampled, pixels),
            Method::RdeAdf => return mask(Search::Filtered, pixels),
            Method::RdeBinary => return mask(Search::Binary, pixels),
            Method::Cartoonx => return mask(Search::Sampled, Masked::Wavelets),
            Method::Pursuit => {
                return mask(
                    Search::Greedy { budget: self.budget, distortion: self.distortion },
                    Masked::Squares(side),
                );
            }
            Method::Sensitivity => Baseline::Sensitivity,
            Method::Smoothgrad => Baseline::SmoothGrad { draws: draws(64, 64), spread: 0.3 },
            Method::GuidedBackprop => Baseline::GuidedBackprop,
            Method::Lrp => Baseline::LrpEpsilon { epsilon: 0.2 },
            Method::LrpAlphaBeta => Baseline::LrpAlphaBeta { beta: 1.0 },
            Method::DeepTaylor => Baseline::DeepTaylor,
            Method::Lime => Baseline::Lime { side, draws: draws(1000, 1000), ridge: 1.0 },
            Method::Shapley => Baseline::Shapley { side, draws: draws(128, 16), noise },
        })
    }
}
