//! Section 4: expansions in Legendre and Jacobi polynomials, by way of the Chebyshev basis.

use std::collections::BTreeMap;

use certnet_bound::{Bound, Interval};
use certnet_gpc::{Basis, Factor, MultiIndex, Polynomial, Response};
use certnet_relu::{Rational, rational};

use super::{Approximation, Error, affordable, paper, within};

const MAX_DEGREE: u32 = 100;

/// The Jacobi polynomials P_k of the weight (1 − y)^α (1 + y)^β, scaled so that P_k(1) is the binomial (k + α over k).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jacobi {
    alpha: f64,
    beta: f64,
}

impl Jacobi {
    /// The family for α and β above −1 and at most 100.
    pub fn new(alpha: f64, beta: f64) -> Result<Self, Error> {
        within("alpha", alpha, (-1f64).next_up(), 100.0)?;
        within("beta", beta, (-1f64).next_up(), 100.0).map(|()| Self { alpha, beta })
    }

    /// The paper's network for Σ c_ν Π_j P_{ν_j}(y_j) on [-1, 1]^`dimension`, with degrees of at most 100.
    ///
    /// Its error is at most `budget` unless doubles cannot reach that. On a downward-closed set, the change to the
    /// Chebyshev basis adds no terms.
    ///
    /// # Panics
    /// If a term holds a variable that is not below `dimension`.
    pub fn network(self, dimension: usize, terms: &[(MultiIndex, f64)], budget: f64) -> Result<Approximation, Error> {
        let degree = terms.iter().flat_map(|term| term.0.factors()).map(|factor| factor.degree).max().unwrap_or(0);
        within("a degree", degree.into(), 0.0, MAX_DEGREE.into())?;
        let table = self.chebyshev_coefficients(degree as usize);
        let mut sums = BTreeMap::new();
        for (index, coefficient) in terms {
            within("a coefficient", *coefficient, f64::MIN, f64::MAX)?;
            let mut parts = vec![(MultiIndex::zero(), Interval::point(*coefficient))];
            for &Factor { variable, degree } in index.factors() {
                let row = &table[degree as usize];
                affordable((parts.len() * row.len() + sums.len()) * 50)?;
                let times = |(index, c): &(MultiIndex, Interval)| {
                    row.iter().map(|&(k, weight)| (index.with_degree(variable, k), *c * weight)).collect::<Vec<_>>()
                };
                parts = parts.iter().flat_map(times).collect();
            }
            for (index, part) in parts {
                sums.entry(index).and_modify(|sum| *sum = *sum + part).or_insert(part);
            }
        }
        let conversion: Bound = sums.values().map(|sum| sum.radius()).sum();
        let terms = sums.into_iter().map(|(index, sum)| (index, sum.midpoint()));
        let response = Response::Single(Polynomial::new(Basis::Chebyshev, dimension, terms));
        let built = paper(&[response], &[budget - 2.0 * conversion.get()])?;
        Ok(Approximation { network: built.network, error: built.emulation[0] + conversion })
    }

    /// For each n ≤ `degree`, the pairs (k, w) of P_n = Σ w T_k. The three-term recurrence runs in rationals.
    fn chebyshev_coefficients(self, degree: usize) -> Vec<Vec<(u32, Interval)>> {
        let (a, b, number) = (rational(self.alpha), rational(self.beta), Rational::from);
        let first = vec![(&a - &b) / number(2), (&a + &b + number(2)) / number(2)];
        let mut rows = vec![vec![Rational::ONE], first];
        for n in 2..=degree {
            // 2n (n + α + β) (s − 2) P_n = (s − 1) (s (s − 2) y + α² − β²) P_{n−1} − 2 (n + α − 1) (n + β − 1) s P_{n−2}
            let s = number(2 * n) + &a + &b;
            let scale = number(2 * n) * (&s - number(n)) * (&s - number(2));
            let half_slope = (&s - number(1)) * &s * (&s - number(2)) / number(2) / &scale;
            let constant = (&s - number(1)) * (a.sqr() - b.sqr()) / &scale;
            let earlier = number(2) * (number(n - 1) + &a) * (number(n - 1) + &b) * &s / &scale;
            let mut row = vec![Rational::ZERO; n + 1];
            for (k, weight) in rows[n - 1].iter().enumerate() {
                row[k] += &constant * weight;
                // y T_k = (T_{k+1} + T_{|k−1|}) / 2
                [k + 1, k.abs_diff(1)].into_iter().for_each(|next| row[next] += &half_slope * weight);
            }
            rows[n - 2].iter().enumerate().for_each(|(k, weight)| row[k] -= &earlier * weight);
            rows.push(row);
        }
        let enclose = |(k, weight): (u32, Rational)| {
            let nearest = weight.to_f64().value();
            (weight != Rational::ZERO).then(|| (k, Interval::new(nearest.next_down(), nearest.next_up())))
        };
        rows.into_iter().map(|row| (0..).zip(row).filter_map(enclose).collect()).collect()
    }
}
