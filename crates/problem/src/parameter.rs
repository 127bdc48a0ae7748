//! Uncertain inputs: single parameters, and fields with many weights.

use certnet_gpc::Range;

use crate::{Distribution, Formula, Span};

/// One input of the surrogate.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// Its name, which no other parameter has.
    pub name: String,
    /// Its values. A field's weights have [-1, 1].
    pub range: Range,
    /// Its distribution on the range.
    pub distribution: Distribution,
    /// The position in [`Problem::fields`](crate::Problem::fields) of the field that it is a weight of.
    pub field: Option<usize>,
    /// Where it, or its field, is declared.
    pub span: Span,
}

/// w = Σ_j w_j ψ_j, with weights w_j in [-1, 1].
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name. Weight j, from 1, has this name followed by j.
    pub name: String,
    /// The positions of its listed weights among the parameters.
    pub weights: std::ops::Range<usize>,
    /// Whether infinitely many unlisted weights follow those.
    pub infinite: bool,
    /// The ψ_j.
    pub modes: Modes,
    /// Normal weights have the deviation 1 / `truncate` before they are cut at ±1. Uniform ones have `None`.
    pub truncate: Option<f64>,
    /// Where it is declared.
    pub span: Span,
}

impl Field {
    /// The standard deviation of a weight, after any truncation.
    pub fn weight_deviation(&self) -> f64 {
        const STEPS: u32 = 2000;
        let cut = self.truncate.unwrap_or(0.0);
        // Simpson's rule for the moments of exp(−(cut · y)² / 2) on [0, 1].
        let moment = |power| {
            let term = |i: u32| {
                let y = f64::from(i) / f64::from(STEPS);
                let weight = if i.is_multiple_of(STEPS) { 1.0 } else { f64::from(2 + 2 * (i % 2)) };
                weight * y.powi(power) * (-0.5 * (cut * y).powi(2)).exp()
            };
            (0..=STEPS).map(term).sum::<f64>()
        };
        (moment(2) / moment(0)).sqrt()
    }
}

/// The functions ψ_j of a field.
#[derive(Clone, Debug)]
pub enum Modes {
    /// ψ_j = amplitude · j^−decay · basis_j.
    Series {
        /// A formula in x, y, z and j, or `None` for products of sines.
        basis: Option<Formula>,
        /// The common factor.
        amplitude: f64,
        /// Above 1 in an infinite field.
        decay: f64,
    },
    /// Karhunen-Loève modes of the covariance std² k(r), with r² = Σ_i ((x_i − x'_i) / length_i)².
    Covariance {
        /// k.
        kernel: Kernel,
        /// One positive length in metres for all axes, or one for each.
        lengths: Vec<f64>,
        /// The pointwise deviation of the whole series.
        std: f64,
    },
}

/// A correlation k(r).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// exp(−r).
    Exponential,
    /// (1 + √3 r) exp(−√3 r).
    Matern32,
    /// (1 + √5 r + 5 r² / 3) exp(−√5 r).
    Matern52,
    /// exp(−r² / 2).
    Gaussian,
}
