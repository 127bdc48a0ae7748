//! Rewriting a polynomial in other one-variable factors.

use certnet_gpc::{IndexSet, MultiIndex};

/// A rewritten polynomial may have this many terms.
const MOST_TERMS: usize = 1 << 22;

/// The terms of a polynomial, with distinct indices, in any order.
pub(crate) type Terms = Vec<(MultiIndex, f64)>;

/// Row k holds the weights of old factor k in the new factors 0 to k. Row 0 is `[1]`.
pub(crate) type Triangle = Vec<Vec<f64>>;

/// The highest degree of each variable.
pub(crate) fn degrees(terms: &[(MultiIndex, f64)], dimension: usize) -> Vec<usize> {
    let mut degrees = vec![0; dimension];
    for factor in terms.iter().flat_map(|term| term.0.factors()) {
        let degree = &mut degrees[factor.variable as usize];
        *degree = (*degree).max(factor.degree as usize);
    }
    degrees
}

/// The polynomial after each variable that has a triangle changes its factors, or `None` if it grows too large.
///
/// Each changed variable of highest degree n adds at most n + 1 roundings to the path of any one product.
pub(crate) fn substitute(terms: &[(MultiIndex, f64)], triangles: &[Option<&Triangle>]) -> Option<Terms> {
    let mut indices: IndexSet = terms.iter().map(|term| term.0.clone()).collect();
    let mut coefficients: Vec<f64> = terms.iter().map(|term| term.1).collect();
    let mut holders = vec![Vec::new(); triangles.len()];
    let register = |holders: &mut [Vec<(u32, usize)>], index: &MultiIndex, at: usize, from: usize| {
        for factor in index.factors() {
            let variable = factor.variable as usize;
            if variable >= from && triangles[variable].is_some() {
                holders[variable].push((factor.degree, at));
            }
        }
    };
    terms.iter().enumerate().for_each(|(at, term)| register(&mut holders, &term.0, at, 0));
    for (variable, triangle) in triangles.iter().enumerate() {
        let Some(triangle) = triangle else { continue };
        // In rising degree, a term only adds to terms that are already rewritten.
        let mut waiting = std::mem::take(&mut holders[variable]);
        waiting.sort_unstable();
        for (degree, at) in waiting {
            let (coefficient, row) = (coefficients[at], &triangle[degree as usize]);
            coefficients[at] *= row[degree as usize];
            for (lower, weight) in (0..degree).zip(row).filter(|(_, weight)| coefficient * **weight != 0.0) {
                let index = indices[at].with_degree(variable as u32, lower);
                let target = indices.insert(&index);
                if target == coefficients.len() {
                    coefficients.push(0.0);
                    register(&mut holders, &index, target, variable + 1);
                }
                coefficients[target] += coefficient * weight;
            }
            if coefficients.len() > MOST_TERMS {
                return None;
            }
        }
    }
    Some(indices.into_members().into_iter().zip(coefficients).filter(|term| term.1 != 0.0).collect())
}
