//! The product h y for |h| ≤ B and |y| ≤ 1, from u± = h ± B y, which lie in [−r, r] for r = 2B.

use certnet_bound::Bound;

use super::Format;
use crate::circuit::{Affine, Circuit, Errors, Signal, Sum, Unit};

/// α, near the 2√2 − 2 that balances the two extremes of a coarse product's error: α²/4 and 1 − α ≤ 11/64.
const COARSE_SLOPE: f64 = 53.0 / 64.0;
/// t ≥ 1/5: the knots ±t r, ±3t r and ±5t r span [−r, r].
const KNOT: f64 = 205.0 / 1024.0;
/// Rounding moves a folded value by less than 200 u B in all, which `Format::most_folds` keeps under this share of
/// its range.
const HEADROOM: f64 = 1.0 + 1.0 / 64.0;

/// How well a product is emulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precision {
    /// α sign(h y) min(|h|, B |y|) = α (relu(u+) − relu(u−) − B y).
    Coarse,
    /// (u+² − u−²) / 4B, where each square is folded this many times and then interpolated.
    Folds(u32),
}

impl Precision {
    /// The precision that minimises weights + price · error.
    pub fn at_price(price: f64, format: Format) -> Self {
        let cost = |precision: Self| precision.weights() + price * precision.error();
        let finer = (0..=format.most_folds()).map(Self::Folds);
        let mut best = Self::Coarse;
        for precision in finer {
            if cost(precision) >= cost(best) {
                break;
            }
            best = precision;
        }
        best
    }

    /// Its weights and biases, with those that form h.
    pub fn weights(self) -> f64 {
        match self {
            Self::Coarse => 8.0,
            Self::Folds(folds) => f64::from(28 + 12 * folds),
        }
    }

    /// Bounds its error over B. Both squares are low by at most s², for the first knot s = t r / 2^folds.
    pub fn error(self) -> f64 {
        match self {
            Self::Coarse => 1.0 - COARSE_SLOPE,
            Self::Folds(folds) => (KNOT / f64::from(1 << folds)).powi(2),
        }
    }

    /// Bounds every partial sum of its parts, over B. A coarse product's units reach 2α B < 1.66 B before its linear
    /// part joins them, and a finer one's stay within 1.25 B. Rounding in the units adds far less than the rest.
    pub fn reach(self) -> f64 {
        match self {
            Self::Coarse => 1.75,
            Self::Folds(_) => 1.5,
        }
    }

    /// Bounds its slope in h, and over B its slope in y. Each square's slope is within 2s of 2u.
    fn slope(self) -> f64 {
        match self {
            Self::Coarse => COARSE_SLOPE,
            Self::Folds(folds) => 1.0 + 2.0 * KNOT / f64::from(1 << folds),
        }
    }
}

/// A factor of a product.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub signal: Signal,
    pub errors: Errors,
}

/// The parts of a product that are not in its units.
pub(super) struct Product {
    /// The multiple of y that is still to be added to the sum.
    pub linear: f64,
    /// The errors of the whole product, the operands' included, but not those of the sum's rows.
    pub errors: Errors,
}

/// Emits one product, and adds `gain` times it to `sum`. [`Precision::reach`] bounds its partial sums.
pub(super) struct Multiplier<'a> {
    pub circuit: &'a mut Circuit,
    pub sum: &'a mut Sum,
    /// A power of two.
    pub gain: f64,
    /// B, of 8 significant bits, so that every weight here is exact. It bounds h in all three networks, and bounds
    /// the function that h emulates.
    pub range: f64,
    pub precision: Precision,
}

impl Multiplier<'_> {
    /// h y, for operands at one layer.
    pub fn multiply(mut self, h: Operand, y: Operand) -> Product {
        let (range, layer) = (self.range, h.signal.unit.layer);
        let of_operands = h.errors + y.errors * range;
        let mut errors = Errors {
            emulation: of_operands.emulation + Bound::of(range) * Bound::of(self.precision.error()),
            rounding: of_operands.rounding * Bound::of(self.precision.slope()),
        };
        // For a square, u− is zero and so is its part.
        let sides = if h.signal.unit.index == y.signal.unit.index { &[1.0][..] } else { &[1.0, -1.0] };
        for &side in sides {
            let u = |sign: f64| {
                let mut affine = Affine::default();
                affine.add_signal(h.signal, sign);
                affine.add_signal(y.signal, sign * side * range);
                affine
            };
            errors += match self.precision {
                Precision::Coarse => self.part(layer, u(1.0), 2.0 * range, side * COARSE_SLOPE).1 * COARSE_SLOPE,
                Precision::Folds(folds) => self.square(layer, [u(1.0), u(-1.0)], folds, side),
            };
        }
        let linear = if self.precision == Precision::Coarse { -COARSE_SLOPE * range * self.gain } else { 0.0 };
        Product { linear, errors: errors * self.gain }
    }

    /// Adds side · u² / 4B, given ±u, and returns the errors of its own rows.
    ///
    /// For z in [0, r], z² = 2r relu(z − r/2) + z'², where the fold z' = z − 2 relu(z − r/2) is in [0, r/2]. At the
    /// end, z² − s² ≤ 4s (relu(z − s) + relu(z − 3s)) ≤ z² for z ≤ 5s. After k folds, what remains to be added has
    /// a slope of at most 2 · 2^−k in z, on the whole line: that says how far each row's error can reach.
    fn square(&mut self, mut layer: usize, u: [Affine; 2], folds: u32, side: f64) -> Errors {
        let (mut range, mut scale, mut errors) = (2.0 * self.range, 1.0, Errors::default());
        let mut z = u.map(|affine| {
            let (unit, added) = self.circuit.unit(layer, affine, range * HEADROOM);
            errors += added * 2.0;
            (unit, 1.0)
        });
        for _ in 0..folds {
            layer += 1;
            let (whole, of_whole) = self.circuit.unit(layer, Affine::of(&z, 0.0), range * HEADROOM);
            let (excess, of_excess) = self.part(layer, Affine::of(&z, -0.5 * range), range, side * scale);
            errors += (of_whole + of_excess * 3.0) * scale;
            (z, range, scale) = ([(whole, 1.0), (excess, -2.0)], 0.5 * range, 0.5 * scale);
        }
        let slope = 2.0 * KNOT * scale;
        for knot in [KNOT, 3.0 * KNOT] {
            errors += self.part(layer + 1, Affine::of(&z, -knot * range), range, side * slope).1 * slope;
        }
        errors
    }

    /// Emits relu(`affine`), which is at most `range`, and adds `weight` times it to the sum.
    fn part(&mut self, layer: usize, affine: Affine, range: f64, weight: f64) -> (Unit, Errors) {
        let (unit, errors) = self.circuit.unit(layer, affine, range * HEADROOM);
        self.sum.at(unit.layer).add_unit(unit, weight * self.gain);
        (unit, errors)
    }
}
