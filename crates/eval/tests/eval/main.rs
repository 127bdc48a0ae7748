//! The kernels against exact rational arithmetic, on every instruction set that the processor has.

mod batches;
mod networks;
mod polynomials;

use certnet_gpc::Range;
use certnet_relu::{Rational, rational as exact};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

fn distance(computed: f64, truth: &Rational) -> f64 {
    (exact(computed) - truth).to_f64().value().abs()
}

fn random_ranges(rng: &mut ChaCha8Rng, dimension: usize) -> Vec<Range> {
    let range = |_| {
        let low = rng.random_range(-300.0..300.0);
        Range::new(low, low + rng.random_range(0.1..7.0)).unwrap()
    };
    (0..dimension).map(range).collect()
}

/// A third of the values lie at or next to an end of their range, where T_k is steepest.
fn random_points(rng: &mut ChaCha8Rng, ranges: &[Range], rows: usize) -> Vec<f64> {
    let value = |range: &Range| match rng.random_range(0..6) {
        0 => range.low(),
        1 => range.high().next_down(),
        _ => range.from_unit(rng.random_range(-1.0..1.0)),
    };
    ranges.iter().cycle().take(rows * ranges.len()).map(value).collect()
}

fn exact_y(point: &[f64], ranges: &[Range]) -> Vec<Rational> {
    point.iter().zip(ranges).map(|(&x, range)| (exact(x) - exact(range.centre())) / exact(range.radius())).collect()
}

/// The gradient of `f` in physical units, by a difference over 2⁻¹⁰⁰ in exact arithmetic.
fn exact_gradient(f: impl Fn(&[Rational]) -> Rational, y: &[Rational], ranges: &[Range]) -> Vec<Rational> {
    let (step, value) = (exact(2_f64.powi(-100)), f(y));
    let slope = |(variable, range): (usize, &Range)| {
        let mut moved = y.to_vec();
        moved[variable] += &step;
        (f(&moved) - &value) / &step / exact(range.radius())
    };
    ranges.iter().enumerate().map(slope).collect()
}
