//! w(y) = 1 / (1 − Σ b_j y_j), in infinitely many variables.
//!
//! Its Taylor coefficients b^ν |ν|! / ν! are positive, so a truncation errs most at y = (1, 1, …), by exactly w(1, 1, …)
//! less the coefficients that it keeps.

use certnet_bound::Interval;
use certnet_gpc::MultiIndex;
use certnet_gpc::theory::{Holomorphy, Sequence};

use crate::Result;

pub const SETTING: &str = "w(y) = 1 / (1 − Σ b_j y_j) with infinitely many b_j = b_1 j^(−1.1/p), so that b is in ℓ^p \
    and the predicted rate is close to the best possible one. ε is 0.9 (1 − Σ b_j).";

/// The exponents p, with their names.
pub const EXPONENTS: [(&str, f64); 3] = [("p = 2/3", 2.0 / 3.0), ("p = 1/2", 0.5), ("p = 1/3", 1.0 / 3.0)];

/// Two values of b_1. The larger it is, the later the asymptotic rate sets in.
pub const AMPLITUDES: [f64; 2] = [0.2, 0.005];

pub struct Pole {
    pub b: Sequence,
    /// 1 − Σ b_j.
    pub gap: Interval,
    pub epsilon: f64,
    /// C_u.
    pub supremum: f64,
    pub holomorphy: Holomorphy,
}

/// The first terms of the Taylor series, in some order.
pub struct Series {
    pub indices: Vec<MultiIndex>,
    pub coefficients: Vec<Interval>,
    /// Entry n encloses the sup error of the first n terms.
    pub errors: Vec<Interval>,
}

impl Pole {
    /// The function of [`SETTING`].
    pub fn summable(amplitude: f64, p: f64) -> Result<Self> {
        Self::new(Sequence::algebraic(amplitude, 1.1 / p)?)
    }

    pub fn new(b: Sequence) -> Result<Self> {
        let gap = Interval::point(1.0) - b.power_sum(1.0)?;
        // On an admissible polydisc, |1 − Σ b_j z_j| ≥ gap − ε.
        let (epsilon, supremum) = (0.9 * gap.low(), 10.001 / gap.low());
        Ok(Self { holomorphy: Holomorphy::new(b.clone(), epsilon, supremum)?, b, gap, epsilon, supremum })
    }

    /// The first `count` terms, by falling Cauchy bound.
    pub fn leading(&self, count: usize) -> Series {
        self.series(self.holomorphy.indices().take(count).collect())
    }

    pub fn series(&self, indices: Vec<MultiIndex>) -> Series {
        let coefficients: Vec<_> = indices.iter().map(|index| self.b.multinomial(index)).collect();
        let mut errors = vec![Interval::point(1.0) / self.gap];
        coefficients.iter().for_each(|&coefficient| errors.push(errors[errors.len() - 1] - coefficient));
        Series { indices, coefficients, errors }
    }
}

impl Series {
    /// The largest total degree among the first `n` indices.
    pub fn degree(&self, n: usize) -> f64 {
        self.indices[..n].iter().map(MultiIndex::total_degree).max().map_or(0.0, f64::from)
    }

    /// Whether each index is new and comes after its parents.
    pub fn is_nested(&self) -> bool {
        let set: certnet_gpc::IndexSet = self.indices.iter().cloned().collect();
        let follows_parents = |(at, index): (usize, &MultiIndex)| {
            index.parents().all(|(_, parent)| set.position(&parent).is_some_and(|position| position < at))
        };
        set.len() == self.indices.len() && self.indices.iter().enumerate().all(follows_parents)
    }
}
