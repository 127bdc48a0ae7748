//! Functions of one entry, and their derivatives.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use super::lanes::{update, vectorised};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Activation {
    /// With this slope below zero, which is not negative.
    Relu(f32),
    Clip(f32, f32),
    Sigmoid,
    Tanh,
    /// With the limit −α.
    Elu(f32),
    Gelu,
    /// GELU's approximation by a hyperbolic tangent.
    GeluTanh,
    HardSwish,
    Softplus,
    Abs,
    Exp,
    Log,
    Power(f32),
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

fn normal_distribution(x: f32) -> f32 {
    libm::erfcf(-x * FRAC_1_SQRT_2) / 2.0
}

/// What `GeluTanh` puts in place of the normal distribution, and its derivative.
fn nearly_normal(x: f32) -> (f32, f32) {
    let (scale, cubic) = (4.0 / TAU.sqrt(), 0.044715 * x * x);
    let chance = sigmoid(scale * x * (1.0 + cubic));
    (chance, chance * (1.0 - chance) * scale * (1.0 + 3.0 * cubic))
}

#[inline(always)]
fn each(entries: &mut [f32], function: impl Fn(f32) -> f32) {
    vectorised(
        #[inline(always)]
        || {
            for x in entries {
                *x = function(*x);
            }
        },
    );
}

impl Activation {
    pub fn apply(self, entries: &mut [f32]) {
        match self {
            Self::Relu(slope) => each(entries, move |x| if x > 0.0 { x } else { slope * x }),
            Self::Clip(low, high) => each(entries, move |x| x.clamp(low, high)),
            Self::Sigmoid => each(entries, sigmoid),
            Self::Tanh => each(entries, f32::tanh),
            Self::Elu(alpha) => each(entries, move |x| if x > 0.0 { x } else { alpha * x.exp_m1() }),
            Self::Gelu => each(entries, |x| x * normal_distribution(x)),
            Self::GeluTanh => each(entries, |x| x * nearly_normal(x).0),
            Self::HardSwish => each(entries, |x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0)),
            Self::Softplus => each(entries, |x| x.max(0.0) + (-x.abs()).exp().ln_1p()),
            Self::Abs => each(entries, f32::abs),
            Self::Exp => each(entries, f32::exp),
            Self::Log => each(entries, f32::ln),
            Self::Power(2.0) => each(entries, |x| x * x),
            Self::Power(-1.0) => each(entries, f32::recip),
            Self::Power(exponent) => each(entries, move |x| x.powf(exponent)),
        }
    }

    /// Whether the derivative follows from the result, so that the argument need not be kept.
    pub fn slope_reads_result(self) -> bool {
        matches!(self, Self::Relu(_) | Self::Clip(..) | Self::Sigmoid | Self::Tanh | Self::Exp)
    }

    /// Multiplies `slopes` by the derivative. `read` holds the results or the arguments, as the function above says.
    pub fn pull_back(self, slopes: &mut [f32], read: &[f32]) {
        match self {
            Self::Relu(slope) => update(slopes, read, move |g, y| if y > 0.0 { g } else { slope * g }),
            Self::Clip(low, high) => update(slopes, read, move |g, y| if low < y && y < high { g } else { 0.0 }),
            Self::Sigmoid => update(slopes, read, |g, y| g * y * (1.0 - y)),
            Self::Tanh => update(slopes, read, |g, y| g * (1.0 - y * y)),
            Self::Elu(alpha) => update(slopes, read, move |g, x| if x > 0.0 { g } else { g * alpha * x.exp() }),
            Self::Gelu => {
                update(slopes, read, |g, x| g * (normal_distribution(x) + x * (-x * x / 2.0).exp() / TAU.sqrt()));
            }
            Self::GeluTanh => update(slopes, read, |g, x| {
                let (chance, density) = nearly_normal(x);
                g * (chance + x * density)
            }),
            Self::HardSwish => {
                update(slopes, read, |g, x| g * if x.abs() < 3.0 { x / 3.0 + 0.5 } else { f32::from(x > 0.0) });
            }
            Self::Softplus => update(slopes, read, |g, x| g * sigmoid(x)),
            Self::Abs => update(slopes, read, |g, x| g * (f32::from(x > 0.0) - f32::from(x < 0.0))),
            Self::Exp => update(slopes, read, |g, y| g * y),
            Self::Log => update(slopes, read, |g, x| g / x),
            Self::Power(2.0) => update(slopes, read, |g, x| 2.0 * g * x),
            Self::Power(-1.0) => update(slopes, read, |g, x| -g / (x * x)),
            Self::Power(exponent) => update(slopes, read, move |g, x| g * exponent * x.powf(exponent - 1.0)),
        }
    }
}
