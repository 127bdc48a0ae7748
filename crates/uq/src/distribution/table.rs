//! A distribution's quantile function as a table of polynomials, fast enough for billions of draws.

use std::f64::consts::{PI, TAU};

use super::{Distribution, Law, normal_below};

/// Each tail's masses from 2⁻¹ down are split into this many octaves. Rarer ones are not tabulated.
const OCTAVES: usize = 24;
/// An octave has 2 to this power cells.
const CELL_BITS: u32 = 4;
const CELLS: usize = OCTAVES << CELL_BITS;
/// The bits of a double below those that name its cell.
const FINE_BITS: u32 = 52 - CELL_BITS;
/// The number of coefficients in a cell.
const ORDER: usize = 6;
/// A cell is used if its error is below this share of the interquartile range, plus rounding.
const TOLERANCE: f64 = 1e-9;

/// The quantile function of one distribution.
#[derive(Debug)]
pub(crate) struct Quantiles {
    distribution: Distribution,
    /// The lower tail's cells, then the upper's: powers of the place in the cell, or NaN where bisection must serve.
    cells: Vec<[f64; ORDER]>,
}

impl Quantiles {
    pub fn new(distribution: Distribution) -> Self {
        if distribution.law == Law::Uniform {
            return Self { distribution, cells: Vec::new() };
        }
        let spread = distribution.quantile(0.75) - distribution.quantile(0.25);
        let cell = |at: usize| {
            let first = 0.5f64.to_bits() - (((at % CELLS) as u64 + 1) << FINE_BITS);
            let (start, end) = (f64::from_bits(first), f64::from_bits(first + (1 << FINE_BITS)));
            let exact = |place: f64| distribution.tail_quantile(at >= CELLS, start + (end - start) * place);
            let powers = interpolate(exact);
            // The interpolation error is largest at the ends, and a kink anywhere in the cell shows there too.
            let fits = |place: f64| {
                let x = exact(place);
                (horner(&powers, place) - x).abs() <= TOLERANCE * spread + 64.0 * f64::EPSILON * x.abs()
            };
            if fits(0.0) && fits(1.0) { powers } else { [f64::NAN; ORDER] }
        };
        Self { distribution, cells: (0..2 * CELLS).map(cell).collect() }
    }

    /// The value with `mass`, in (0, 1/2], above it if `upper`, or else below it.
    #[inline(always)]
    fn tail(&self, upper: bool, mass: f64) -> f64 {
        let range = self.distribution.range;
        let at = ((0.5f64.to_bits() - 1).wrapping_sub(mass.to_bits()) >> FINE_BITS) as usize;
        let x = if self.cells.is_empty() {
            range.centre() + range.radius() * (2.0 * mass - 1.0) * if upper { -1.0 } else { 1.0 }
        } else if at < CELLS {
            let place = (mass.to_bits() & ((1 << FINE_BITS) - 1)) as i64 as f64 / (1u64 << FINE_BITS) as f64;
            horner(&self.cells[at + usize::from(upper) * CELLS], place)
        } else {
            f64::NAN
        };
        if x.is_nan() { self.distribution.tail_quantile(upper, mass) } else { x.max(range.low()).min(range.high()) }
    }

    /// The value at a probability in (0, 1).
    #[inline(always)]
    pub fn at(&self, probability: f64) -> f64 {
        self.tail(probability > 0.5, probability.min(1.0 - probability))
    }

    /// The value x(z) whose probability is Φ(z), and dx / dz.
    pub fn at_score(&self, z: f64) -> (f64, f64) {
        const STEP: f64 = 1e-4;
        let mass = normal_below(-z.abs()).clamp(1e-300, 0.5f64.next_down());
        let [x, outer] = [mass, mass * (1.0 - STEP)].map(|mass| self.tail(z > 0.0, mass));
        (x, (x - outer).abs() / (mass * STEP) * (-0.5 * z * z).exp() / TAU.sqrt())
    }
}

#[inline(always)]
fn horner(powers: &[f64; ORDER], place: f64) -> f64 {
    powers[..ORDER - 1].iter().rev().fold(powers[ORDER - 1], |sum, power| sum * place + power)
}

/// The powers of the polynomial that matches `function` at the Chebyshev points of [0, 1], by divided differences.
fn interpolate(function: impl Fn(f64) -> f64) -> [f64; ORDER] {
    let nodes: [f64; ORDER] = std::array::from_fn(|i| 0.5 - 0.5 * (PI * (i as f64 + 0.5) / ORDER as f64).cos());
    let mut powers = nodes.map(function);
    for order in 1..ORDER {
        for i in (order..ORDER).rev() {
            powers[i] = (powers[i] - powers[i - 1]) / (nodes[i] - nodes[i - order]);
        }
    }
    for order in (0..ORDER - 1).rev() {
        for i in order..ORDER - 1 {
            powers[i] -= nodes[order] * powers[i + 1];
        }
    }
    powers
}
