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
        assert_eq!(x.len(), self.inputs(), "the point has the wrong dimension");
        let activate = |x: Vec<_>, layer: &Layer| layer.exact(&x).into_iter().map(|t| t.max(Rational::ZERO)).collect();
        self.output().exact(&self.hidden().iter().fold(x.to_vec(), activate))
    }
}
