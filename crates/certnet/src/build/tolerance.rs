//! What a user's tolerance means for one output.

use certnet_gpc::Response;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::BuildOptions;

/// Without a tolerance, the error is this share of the output's variation.
pub(crate) const DEFAULT_SHARE: f64 = 0.01;

/// Random points, and as many corners, at which the variation is looked for.
const VARIATION_POINTS: usize = 16;

/// The tolerances that the user gave for one output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tolerance {
    relative: Option<f64>,
    absolute: Option<f64>,
}

impl Tolerance {
    /// `own` is the output's `abs_tol` in the problem file.
    pub(crate) fn new(options: &BuildOptions, own: Option<f64>) -> Self {
        Self { relative: options.tol, absolute: options.abs_tol.into_iter().chain(own).reduce(f64::min) }
    }

    /// The absolute tolerance for an output of this [`scale`]. `variation` is asked for only if the user gave no
    /// tolerance, or if the scale is no more than `noise`. A constant output gets a tolerance above its noise.
    pub(crate) fn absolute<E>(
        self,
        scale: f64,
        noise: f64,
        variation: impl FnOnce() -> Result<f64, E>,
    ) -> Result<f64, E> {
        let floor = 100.0 * noise;
        let from_share = match (self.relative, self.absolute) {
            (None, Some(absolute)) => absolute,
            (None, None) => (DEFAULT_SHARE * variation()?).max(floor),
            (Some(relative), _) if scale > noise => (relative * scale).min(f64::MAX),
            (Some(relative), _) => (relative * variation()?).max(floor),
        };
        Ok(self.absolute.map_or(from_share, |absolute| absolute.min(from_share)))
    }
}

/// The larger of |g(0)| and Σ |∂g / ∂y_j|.
pub(crate) fn scale(nominal: f64, gradient: &[f64]) -> f64 {
    nominal.abs().max(gradient.iter().map(|slope| slope.abs()).sum())
}

/// The spread of `response` over the centre, the two corners that `gradient` points at, and some seeded points.
pub(crate) fn variation(response: &Response, gradient: &[f64]) -> f64 {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let along = |sign: f64| gradient.iter().map(|slope| sign * slope.signum()).collect::<Vec<_>>();
    let mut points = vec![along(0.0), along(1.0), along(-1.0)];
    for _ in 0..VARIATION_POINTS {
        let point: Vec<f64> = gradient.iter().map(|_| random.random_range(-1.0..1.0)).collect();
        points.extend([point.iter().map(|y| y.signum()).collect(), point]);
    }
    let values: Vec<f64> = points.iter().map(|y| response.value(y)).collect();
    values.iter().copied().fold(f64::NEG_INFINITY, f64::max) - values.iter().copied().fold(f64::INFINITY, f64::min)
}
