//! A distribution's quantile function as a table of polynomials, fast enough for billions of draws.

use std::f64::consts::{PI, TAU};

use certnet_bound::Bound;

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
    /// For the lower tail and the upper: powers of the place in the cell, or NaN where they would not be accurate.
    cells: Vec<[[f64; ORDER]; 2]>,
    /// How far a draw may be from the exact quantile, over the radius of the range.
    pub error: Bound,
}

impl Quantiles {
    pub fn new(distribution: Distribution) -> Self {
        let range = distribution.range;
        let largest = Bound::of(range.low()).max(Bound::of(range.high()));
        if distribution.law == Law::Uniform {
            // In low + (high − low) p, the step of p and two roundings are relative to the width, and one to the sum.
            let error = Bound::gamma(8) + (Bound::gamma(1) * largest).over(range.radius());
            return Self { distribution, cells: Vec::new(), error };
        }
        let spread = distribution.quantile(0.75) - distribution.quantile(0.25);
        // Twice what a cell's ends are held to, which leaves as much again for the quantile function's own rounding.
        let error = (Bound::of(2.0 * TOLERANCE * spread) + Bound::gamma(256) * largest).over(range.radius());
        let cell = |at: usize, upper: bool| {
            let first = 0.5f64.to_bits() - ((at as u64 + 1) << FINE_BITS);
            let (start, end) = (f64::from_bits(first), f64::from_bits(first + (1 << FINE_BITS)));
            let exact = |place: f64| distribution.tail_quantile(upper, start + (end - start) * place);
            let powers = interpolate(exact);
            // The interpolation error is largest at the ends, and a kink anywhere in the cell shows there too.
            let fits = |place: f64| {
                let x = exact(place);
                (horner(&powers, place) - x).abs() <= TOLERANCE * spread + 64.0 * f64::EPSILON * x.abs()
            };
            if fits(0.0) && fits(1.0) { powers } else { [f64::NAN; ORDER] }
        };
        Self { distribution, cells: (0..CELLS).map(|at| [cell(at, false), cell(at, true)]).collect(), error }
    }

    /// The value with `mass`, in (0, 1/2], above it if `upper`, or else below it.
    #[inline(always)]
    fn tail(&self, upper: bool, mass: f64) -> f64 {
        let (low, high) = (self.distribution.range.low(), self.distribution.range.high());
        let at = ((0.5f64.to_bits() - 1).wrapping_sub(mass.to_bits()) >> FINE_BITS) as usize;
        let place = f64::from_bits(1f64.to_bits() | mass.to_bits() << (64 - FINE_BITS) >> 12) - 1.0;
        match self.cells.get(at).map(|cell| horner(&cell[usize::from(upper)], place)) {
            Some(x) if low <= x && x <= high => x,
            _ => self.untabulated(upper, mass),
        }
    }

    #[cold]
    fn untabulated(&self, upper: bool, mass: f64) -> f64 {
        self.distribution.tail_quantile(upper, mass)
    }

    /// The value at a probability in (0, 1) that is a multiple of 2⁻⁵³.
    #[inline(always)]
    pub fn at(&self, probability: f64) -> f64 {
        self.tail(probability > 0.5, 0.5 - (probability - 0.5).abs())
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

#[cfg(test)]
mod tests {
    use certnet_gpc::Range;

    use super::*;

    #[test]
    fn tables_invert_the_distribution_functions() {
        let bell = |z: f64| (normal_below(z) - normal_below(-1.0)) / (normal_below(3.0) - normal_below(-1.0));
        let cases: [(Law, &dyn Fn(f64) -> f64); 4] = [
            (Law::Normal { mean: 2.0, std: 1.0 }, &|x| bell(x - 2.0)),
            (Law::LogUniform, &|x| x.ln() / 5f64.ln()),
            (Law::Beta { alpha: 0.5, beta: 0.5 }, &|x| (0.5 * (3.0 - x)).acos() / PI),
            (Law::Triangular { mode: 2.0 }, &|x| ((x - 1.0).powi(2) - (x - 2.0).max(0.0).powi(2) / 0.75) / 4.0),
        ];
        for (law, below) in cases {
            let table = Quantiles::new(Distribution::new(Range::new(1.0, 5.0).unwrap(), law).unwrap());
            for probability in (1..5000).map(|i| f64::from(i) / 5000.0) {
                assert!((below(table.at(probability)) - probability).abs() < 1e-9, "{law:?} at {probability}");
            }
            assert!(table.cells.as_flattened().iter().filter(|cell| cell[0].is_nan()).count() < 40, "{law:?}");
        }
    }
}
