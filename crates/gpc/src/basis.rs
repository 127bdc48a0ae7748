//! The two families of one-variable factors, and how their members multiply.

use std::cmp::Ordering;

use crate::{Factor, MultiIndex};

/// The family φ_k, with φ_0 = 1, φ_1 = y and |φ_k| ≤ 1 on [-1, 1]. In many variables, φ_ν = Π φ_{ν_j}(y_j).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// φ_k = y^k, the basis of Taylor series.
    Monomial,
    /// φ_k = T_k, from T_{k+1} = 2 y T_k − T_{k−1}.
    Chebyshev,
}

impl Basis {
    /// φ_k(y).
    pub fn factor(self, degree: u32, y: f64) -> f64 {
        match self {
            Self::Monomial => (0..degree).fold(1.0, |power, _| power * y),
            // T_{-1} = T_1 starts the recurrence.
            Self::Chebyshev => (0..degree).fold((y, 1.0), |(previous, t), _| (t, 2.0 * y * t - previous)).1,
        }
    }

    /// φ_ν(y).
    pub fn value(self, index: &MultiIndex, y: &[f64]) -> f64 {
        index.factors().iter().map(|factor| self.factor(factor.degree, y[factor.variable as usize])).product()
    }

    /// The largest |φ_k'| on [-1, 1], which is k or k².
    pub fn slope(self, degree: u32) -> f64 {
        match self {
            Self::Monomial => f64::from(degree),
            Self::Chebyshev => f64::from(degree).powi(2),
        }
    }

    /// Calls `term(ν, w)` for each term of φ_a φ_b = Σ w φ_ν. The weights are powers of two that sum to one, by
    /// T_m T_n = (T_{m+n} + T_{|m−n|}) / 2 in each variable that both hold.
    #[inline]
    pub fn multiply(self, a: &MultiIndex, b: &MultiIndex, mut term: impl FnMut(&MultiIndex, f64)) {
        self.merge(a.factors(), b.factors(), &mut MultiIndex::zero(), 1.0, &mut term);
    }

    fn merge(
        self,
        mut a: &[Factor],
        mut b: &[Factor],
        product: &mut MultiIndex,
        mut weight: f64,
        term: &mut impl FnMut(&MultiIndex, f64),
    ) {
        while let ([first, a_rest @ ..], [second, b_rest @ ..]) = (a, b) {
            let next = match first.variable.cmp(&second.variable) {
                Ordering::Less => (*first, a_rest, b),
                Ordering::Greater => (*second, a, b_rest),
                Ordering::Equal => {
                    if self == Self::Chebyshev {
                        weight *= 0.5;
                        let (shared, degree) = (product.0.len(), first.degree.abs_diff(second.degree));
                        if degree > 0 {
                            product.0.push(Factor { degree, ..*first });
                        }
                        self.merge(a_rest, b_rest, product, weight, term);
                        product.0.truncate(shared);
                    }
                    (Factor { degree: first.degree + second.degree, ..*first }, a_rest, b_rest)
                }
            };
            product.0.push(next.0);
            (a, b) = (next.1, next.2);
        }
        for &factor in a.iter().chain(b) {
            product.0.push(factor);
        }
        term(product, weight);
    }

    /// The monomial y^ν as Σ w φ_μ, with positive weights that sum to one. They are exact while |ν| ≤ 53.
    pub fn expand_monomial(self, index: &MultiIndex) -> Vec<(MultiIndex, f64)> {
        let mut terms = vec![(MultiIndex::zero(), 1.0)];
        for factor in index.factors() {
            let variable = MultiIndex::unit(factor.variable);
            for _ in 0..factor.degree {
                let mut products = std::collections::BTreeMap::new();
                for (index, weight) in &terms {
                    self.multiply(index, &variable, |product, w| {
                        *products.entry(product.clone()).or_insert(0.0) += weight * w
                    });
                }
                terms = products.into_iter().collect();
            }
        }
        terms
    }
}
