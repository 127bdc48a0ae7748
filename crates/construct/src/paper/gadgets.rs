//! The units of (3.5), (3.7) and (3.10), with the errors of each value.
//!
//! Every weight here is a short dyadic number, so the stored network is the ideal one.

use certnet_bound::Bound;

use crate::circuit::{Affine, Circuit, Errors, Unit};

/// Bounds a unit whose exact value is at most one. The hat maps all of ℝ to [0, 1], so rounding never builds up in it.
const CEILING: f64 = 1.0 + 1.0 / 64.0;

/// An affine function of the units of one layer. Its computed value is that function, exactly, of the computed units.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub terms: Vec<(Unit, f64)>,
    pub bias: f64,
    pub errors: Errors,
}

impl Value {
    /// An input in [-1, 1], computed to within `error`.
    pub fn input(index: u32, error: Bound) -> Self {
        let terms = vec![(Unit { layer: 0, index, ceiling: 1.0 }, 1.0)];
        Self { terms, bias: 0.0, errors: Errors { emulation: Bound::ZERO, rounding: error } }
    }

    /// bias + Σ weight · value, for values at one layer and weights that are powers of two.
    pub fn combine(parts: &[(&Self, f64)], bias: f64) -> Self {
        let mut sum = Self { terms: Vec::new(), bias, errors: Errors::default() };
        for &(value, weight) in parts {
            sum.terms.extend(value.terms.iter().map(|&(unit, own)| (unit, own * weight)));
            sum.bias += value.bias * weight;
            sum.errors += value.errors * weight;
        }
        sum
    }

    pub fn layer(&self) -> usize {
        self.terms[0].0.layer
    }

    /// Σ weight · relu(sign · self + shift), over the (sign, shift, weight) of `parts`, with only the new rows' errors.
    fn through(&self, circuit: &mut Circuit, parts: &[(f64, f64, f64)], ceiling: f64) -> Self {
        let mut result = Self { terms: Vec::new(), bias: 0.0, errors: Errors::default() };
        for &(sign, shift, weight) in parts {
            let mut row = Affine::of(&[], sign * self.bias + shift);
            self.terms.iter().for_each(|&(unit, own)| row.add_unit(unit, sign * own));
            let (unit, errors) = circuit.unit(self.layer(), row, ceiling);
            result.terms.push((unit, weight));
            result.errors += errors * weight;
        }
        result
    }

    /// As [`Value::through`], for parts whose sum has a slope of at most `slope`, and with all errors.
    fn map(&self, circuit: &mut Circuit, parts: &[(f64, f64, f64)], slope: f64, ceiling: f64) -> Self {
        let result = self.through(circuit, parts, ceiling);
        Self { errors: result.errors + self.errors * slope, ..result }
    }

    /// The same value in [-1, 1] at a layer that is no earlier, as relu(v) − relu(−v).
    pub fn at(&self, circuit: &mut Circuit, layer: usize) -> Self {
        if layer == self.layer() {
            return self.clone();
        }
        circuit.sound &= self.errors.rounding.get() <= 0.5;
        let mut value = self.map(circuit, &[(1.0, 0.0, 1.0), (-1.0, 0.0, -1.0)], 1.0, 2.0);
        value.terms.iter_mut().for_each(|(unit, _)| *unit = circuit.carry(*unit, layer));
        value
    }

    /// A value in [-3, 3] cut to [-1, 1], which only brings it closer to a target in there.
    pub fn clamped(&self, circuit: &mut Circuit) -> Self {
        circuit.sound &= self.errors.rounding.get() <= 0.5;
        Self { bias: -1.0, ..self.map(circuit, &[(1.0, 1.0, 1.0), (1.0, -1.0, -1.0)], 1.0, 5.0) }
    }

    /// (3.5b): the hat g(x) = 2 relu(x) − 4 relu(x − 1/2) + 2 relu(x − 1).
    pub fn hat(&self, circuit: &mut Circuit) -> Self {
        self.map(circuit, &[(1.0, 0.0, 2.0), (1.0, -0.5, -4.0), (1.0, -1.0, 2.0)], 2.0, CEILING)
    }

    /// (3.5a): f_m = f_{m−1} − g_m / 4^m on [0, 1], in m layers of four units. Its errors are those against f_m.
    pub fn square(&self, circuit: &mut Circuit, m: u32) -> Self {
        let (mut f, mut g, mut scale) = (self.clone(), self.clone(), 1.0);
        for _ in 0..m {
            (g, scale) = (g.hat(circuit), 0.25 * scale);
            let previous = f.map(circuit, &[(1.0, 0.0, 1.0)], 1.0, CEILING);
            f = Self::combine(&[(&previous, 1.0), (&g, -scale)], 0.0);
        }
        f
    }

    /// (3.7): x y ≈ 8 f_m(|x + y| / 4) − 2 f_m(|x| / 2) − 2 f_m(|y| / 2), for m ≥ 1, in m + 1 layers.
    ///
    /// On [-2, 2]² it errs by at most [`product_error`]. It maps [-1, 1]² to [-1, 1], as its values at the corners of
    /// its pieces show, so the emulation errors of such operands add up and do not grow.
    pub fn times(&self, other: &Self, circuit: &mut Circuit, m: u32) -> Self {
        let layer = self.layer().max(other.layer());
        let (x, y) = (self.at(circuit, layer), other.at(circuit, layer));
        let [both, first, second] = [&[(&x, 0.25), (&y, 0.25)][..], &[(&x, 0.5)], &[(&y, 0.5)]].map(|parts| {
            let absolute = [(1.0, 0.0, 1.0), (-1.0, 0.0, 1.0)];
            Self::combine(parts, 0.0).through(circuit, &absolute, CEILING).square(circuit, m)
        });
        let mut product = Self::combine(&[(&both, 8.0), (&first, -2.0), (&second, -2.0)], 0.0);
        // |f_m′(t) − 2t| ≤ 2^−m, so the slope in x is within 3 · 2^−m of y, and the other way round.
        let operands = x.errors + y.errors;
        let slope = Bound::of(1.0) + operands.rounding + Bound::of(3.0 * half_power(m));
        circuit.sound &= operands.rounding.get() <= 0.5;
        product.errors +=
            Errors { emulation: operands.emulation + Bound::of(product_error(m)), rounding: operands.rounding * slope };
        product
    }

    /// (3.10): the product of at least one value in [-1, 1], by rounds of pairs. An odd one waits for the next round.
    pub fn tree(mut factors: Vec<Self>, circuit: &mut Circuit, m: u32) -> Self {
        while factors.len() > 1 {
            let multiply =
                |pair: &[Self]| pair.get(1).map_or_else(|| pair[0].clone(), |y| pair[0].times(y, circuit, m));
            factors = factors.chunks(2).map(multiply).collect();
        }
        factors.swap_remove(0)
    }
}

/// 2^−k, exactly, for k up to 1022.
pub(super) fn half_power(k: u32) -> f64 {
    f64::from_bits(u64::from(1023 - k) << 52)
}

/// 2 · 4^−m. Each f_m errs upward by at most 4^−(m+1), so (3.7) errs by between −4 and 8 times that.
pub(super) fn product_error(m: u32) -> f64 {
    2.0 * half_power(2 * m)
}

/// The least m from 1 to `most` with [`product_error`] ≤ `allowed`, or else `most`.
pub(super) fn levels(allowed: f64, most: u32) -> u32 {
    (1..most).find(|&m| product_error(m) <= allowed).unwrap_or(most)
}
