//! Evaluation without rounding.

use crate::{Layer, Network};

/// A rational number of any size.
pub type Rational = dashu_ratio::RBig;

/// The exact value of a double.
///
/// # Panics
/// If `x` is infinite or NaN.
pub fn rational(x: f64) -> Rational {
    Rational::try_from(x).expect("only a finite double is a rational")
}

/// a + b if that is a double, by Knuth's error-free sum.
pub(crate) fn exact_sum(a: f64, b: f64) -> Option<f64> {
    let sum = a + b;
    let b_part = sum - a;
    ((a - (sum - b_part)) + (b - b_part) == 0.0).then_some(sum)
}

/// a · b if that is a double that is safely clear of underflow.
pub(crate) fn exact_product(a: f64, b: f64) -> Option<f64> {
    // Above 2⁻⁹⁶⁹ the rounding error of a product is itself a double, so the fused operation returns it.
    let product = a * b;
    (a == 0.0 || b == 0.0 || product.abs() > 1e-290 && a.mul_add(b, -product) == 0.0).then_some(product)
}

impl Layer {
    /// W x + b.
    pub(crate) fn exact(&self, x: &[Rational]) -> Vec<Rational> {
        let add = |sum, (column, weight): (u32, f64)| sum + rational(weight) * &x[column as usize];
        self.rows().map(|row| row.terms().fold(rational(row.bias), add)).collect()
    }
}

impl Network {
    /// The outputs at `x`, exactly.
    ///
    /// # Panics
    /// If `x` does not hold one number for each input.
    pub fn exact(&self, x: &[Rational]) -> Vec<Rational> {
        self.activated(x, |_, _, t| t.max(Rational::ZERO))
    }

    /// The outputs at `x` with `activation(layer, unit, t)` at the hidden units.
    pub(crate) fn activated(
        &self,
        x: &[Rational],
        activation: impl Fn(usize, usize, Rational) -> Rational,
    ) -> Vec<Rational> {
        assert_eq!(x.len(), self.inputs(), "the point has the wrong dimension");
        let advance = |x: Vec<_>, (at, layer): (usize, &Layer)| {
            layer.exact(&x).into_iter().enumerate().map(|(unit, t)| activation(at, unit, t)).collect()
        };
        self.output().exact(&self.hidden().iter().enumerate().fold(x.to_vec(), advance))
    }

    /// A constant K with max_k |f_k(x) − f_k(x′)| ≤ K max_j |x_j − x′_j|: the largest entry of |W_L| ⋯ |W_0| 1.
    pub fn lipschitz(&self) -> Rational {
        let through = |slopes: Vec<Rational>, layer: &Layer| {
            let add = |sum, (column, weight): (u32, f64)| sum + rational(weight.abs()) * &slopes[column as usize];
            layer.rows().map(|row| row.terms().fold(Rational::ZERO, add)).collect()
        };
        let slopes = self.layers().iter().fold(vec![Rational::ONE; self.inputs()], through);
        slopes.into_iter().max().unwrap_or_default()
    }

    /// The outputs at a real point, each to within 2^−`bits`: a network is a computable function.
    ///
    /// `point(k)` gives every coordinate to within 2^−k. It is asked once, for `bits` + ⌈log₂ K⌉ with K from
    /// [`Network::lipschitz`].
    pub fn to_precision(&self, bits: usize, point: impl FnOnce(usize) -> Vec<Rational>) -> Vec<Rational> {
        let lipschitz = self.lipschitz();
        let powers = std::iter::successors(Some(Rational::ONE), |power| Some(power + power));
        self.exact(&point(bits + powers.take_while(|power| *power < lipschitz).count()))
    }
}
