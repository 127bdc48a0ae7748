//! Test functions on [-1, 1]^d, and the error of a fit to them.

use std::f64::consts::PI;

use certnet_gpc::Polynomial;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub type Response = fn(&[f64]) -> f64;

pub fn ishigami(y: &[f64]) -> f64 {
    (PI * y[0]).sin() * (1.0 + 0.1 * (PI * y[2]).powi(4)) + 7.0 * (PI * y[1]).sin().powi(2)
}

/// The midpoint voltage of an output-transformerless push-pull circuit.
pub fn circuit(y: &[f64]) -> f64 {
    let ranges = [(50.0, 150.0), (25.0, 70.0), (0.5, 3.0), (1.2, 2.5), (0.25, 1.2), (50.0, 300.0)];
    let [b1, b2, f, c1, c2, beta] = std::array::from_fn(|j| {
        let (low, high): (f64, f64) = ranges[j];
        low.midpoint(high) + 0.5 * (high - low) * y[j]
    });
    let gain = beta * (c2 + 9.0);
    ((12.0 * b2 / (b1 + b2) + 0.74) * gain + 11.35 * f + 0.74 * f * gain / c1) / (gain + f)
}

/// 1 / (1 + Σ 0.3 j^-3 y_j), the simplest model of diffusion in a random field.
pub fn ridge(y: &[f64]) -> f64 {
    1.0 / (1.0 + y.iter().zip(1..).map(|(y, j)| 0.3 * y / f64::from(j).powi(3)).sum::<f64>())
}

/// Terms that vanish on every axis.
pub fn hidden(y: &[f64]) -> f64 {
    y[0].exp() + y[3] * y[11] * y[17] + (y[5] * y[6]).cos()
}

/// Noise in [-1, 1] that is the same whenever the point is.
pub fn noise(y: &[f64]) -> f64 {
    (1e7 * y.iter().zip(2..).map(|(y, j)| y * f64::from(j).sqrt()).sum::<f64>()).sin()
}

pub fn uniform(dimension: usize, count: usize, seed: u64) -> Vec<Vec<f64>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| (0..dimension).map(|_| random.random_range(-1.0..1.0)).collect()).collect()
}

/// The largest error on 1,000 uniform points and 1,000 corners.
pub fn worst_error(polynomial: &Polynomial, response: impl Fn(&[f64]) -> f64) -> f64 {
    let inner = uniform(polynomial.dimension(), 1000, 777);
    let corners: Vec<Vec<f64>> = inner.iter().map(|point| point.iter().map(|y| y.signum()).collect()).collect();
    inner.iter().chain(&corners).map(|y| (polynomial.value(y) - response(y)).abs()).max_by(f64::total_cmp).unwrap()
}
