//! The distributions that a parameter may have on its range, as plain data.

/// A family and its numbers, in physical units. Whoever pairs it with a range checks that they fit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(tag = "distribution", rename_all = "lowercase"))]
pub enum Law {
    /// Constant density.
    Uniform,
    /// Density ∝ 1 / x, on a positive range.
    LogUniform,
    /// Density that rises and falls linearly.
    Triangular {
        /// Its peak, in the range.
        mode: f64,
    },
    /// Density ∝ (x − low)^(α − 1) (high − x)^(β − 1).
    Beta {
        /// α > 0.
        alpha: f64,
        /// β > 0.
        beta: f64,
    },
    /// A normal distribution, truncated to the range.
    Normal {
        /// The mean before truncation.
        mean: f64,
        /// The positive deviation before truncation.
        std: f64,
    },
    /// A lognormal distribution, truncated to a range that is not negative.
    LogNormal {
        /// The mean of ln x before truncation.
        mu: f64,
        /// The positive deviation of ln x before truncation.
        sigma: f64,
    },
}
