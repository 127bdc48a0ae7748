//! Proofs that rows or columns are independent, by a lower bound on the least singular value σ of B = R A_S C.
//!
//! R scales the rows, S is a set of columns, and C scales those. Both scalings are powers of two.

use certnet_bound::{Bound, Interval};
use faer::{Mat, MatRef};

use crate::dense::{self, Cholesky, gram, lower_triangle};
use crate::scaling::{Scaling, reciprocal_power};
use crate::{Error, Problem, Progress, carry_on};

/// The values that are tried for σ².
const SHIFTS: [f64; 5] = [1e-4, 1e-6, 1e-8, 1e-10, 1e-12];
/// Bounds in the 2-norm what underflow does to B and to each matrix below. One operation loses at most 2⁻¹⁰⁷⁵, the
/// entries of C are below 10¹⁰¹, and there are fewer than 2¹²⁸ operations.
const UNDERFLOW: f64 = 1e-150;

/// A number g such that, on `rows`, Ad = r has a solution with ‖d‖₁ ≤ g ‖Rr‖₂ for every r.
///
/// Bw = Rr has a solution with ‖w‖₂ ≤ ‖Rr‖₂ / σ, and d = Cw.
pub(super) fn right_inverse(
    problem: &Problem<'_>,
    scaling: &Scaling,
    rows: &[usize],
    progress: Progress<'_>,
) -> Result<Bound, Error> {
    let mut columns = Vec::from_iter((0..problem.width).filter(|&column| scaling.lengths[column] > 0.0));
    if columns.len() < rows.len() {
        return Ok(Bound::INFINITE);
    }
    // A few more columns than rows mostly do. Long ones are cheap; the others are shuffled, as neighbours are alike.
    let few = rows.len() + rows.len() / 8 + 8;
    let class = |column: usize| -(scaling.lengths[column].log2() / 4.0).floor() as i32;
    columns.sort_by_cached_key(|&column| (class(column), shuffled(column)));
    let attempts = [(few, &SHIFTS[..2]), (columns.len(), &SHIFTS[..])];
    for (count, shifts) in attempts.into_iter().skip(usize::from(few >= columns.len())) {
        columns[..count].sort_unstable();
        let scaled = Scaled::new(problem, scaling, rows, &columns[..count]);
        if let Some(sigma) = least_singular_value(scaled.transposed().transpose(), &scaled.values, shifts, progress)? {
            return Ok(scaled.gain(sigma));
        }
    }
    Ok(Bound::INFINITE)
}

/// A number g such that ‖x‖₁ ≤ g ‖RAx‖₂ for every x.
///
/// With all columns in S and x = Cw, ‖w‖₂ ≤ ‖Bw‖₂ / σ.
pub(super) fn left_inverse(problem: &Problem<'_>, scaling: &Scaling, progress: Progress<'_>) -> Result<Bound, Error> {
    if problem.height() < problem.width {
        return Ok(Bound::INFINITE);
    }
    let scaled = Scaled::new(problem, scaling, &Vec::from_iter(0..problem.height()), &Vec::from_iter(0..problem.width));
    let sigma = least_singular_value(scaled.transposed(), &scaled.values, &SHIFTS, progress)?;
    Ok(sigma.map_or(Bound::INFINITE, |sigma| scaled.gain(sigma)))
}

/// A fixed order that looks random.
fn shuffled(index: usize) -> u64 {
    (0..2).fold(index as u64, |bits, _| (bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// B row by row, exact but for underflow, and the diagonal of C.
struct Scaled {
    values: Vec<f64>,
    factors: Vec<f64>,
}

impl Scaled {
    fn new(problem: &Problem<'_>, scaling: &Scaling, rows: &[usize], columns: &[usize]) -> Self {
        let factors = Vec::from_iter(columns.iter().map(|&column| reciprocal_power(scaling.lengths[column])));
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for &row in rows {
            let (entry, scale) = (problem.row(row), scaling.rows[row]);
            values.extend(columns.iter().zip(&factors).map(|(&column, factor)| entry(column) * scale * factor));
        }
        Self { values, factors }
    }

    fn transposed(&self) -> MatRef<'_, f64> {
        dense::columns(&self.values, self.factors.len())
    }

    /// ‖Cw‖₁ ≤ ‖diag C‖₂ ‖w‖₂, and a modulus is at most the sum of its parts.
    fn gain(&self, sigma: f64) -> Bound {
        Bound::norm(self.factors.iter().copied()).over(sigma)
    }
}

/// A positive σ with W Wᵀ ⪰ σ² I, also before underflow, for the matrix W = `wide` that has these `entries`.
///
/// For any L and τ, W Wᵀ = τ I + L Lᵀ + E gives σ² ≥ τ − ‖E‖₂. Each entry of E is computed as a sum of at most n
/// products, so it errs by at most γ_n times that of |W||W|ᵀ + τ I + |L||L|ᵀ, of norm at most ‖W‖_F² + τ + ‖L‖_F².
fn least_singular_value(
    wide: MatRef<'_, f64>,
    entries: &[f64],
    shifts: &[f64],
    progress: Progress<'_>,
) -> Result<Option<f64>, Error> {
    carry_on(progress)?;
    let (mut remainder, size) = (gram(wide), Bound::norm(entries.iter().copied()));
    for &shift in shifts {
        carry_on(progress)?;
        let shifted = |mut lower: Mat<f64>| {
            (0..lower.nrows()).for_each(|row| lower[(row, row)] -= shift);
            lower
        };
        let Some(factor) = Cholesky::new(shifted(remainder.clone())) else { continue };
        remainder = shifted(remainder);
        factor.subtract_from(&mut remainder);
        let factor_size = Bound::norm(factor.entries());
        let sizes = size * size + Bound::of(shift) + factor_size * factor_size;
        let computed = Bound::of(2.0).sqrt() * Bound::norm(lower_triangle(&remainder));
        let error = computed + Bound::gamma(wide.ncols() + wide.nrows() + 1) * sizes + Bound::of(UNDERFLOW);
        let sigma = (Interval::point(shift) - Interval::point(error.get())).sqrt() - Interval::point(UNDERFLOW);
        return Ok(Some(sigma.low()).filter(|&sigma| sigma > 0.0));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;

    #[test]
    fn the_bound_is_below_a_known_singular_value() {
        // A Hadamard matrix of order 64 times diag(1, …, 1, d) has the least singular value 8 d.
        for d in (0..60).map(|power| 0.5f64.powi(power)).chain([0.0]) {
            let sign = |at: u32| if ((at / 64) & (at % 64)).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
            let entries = Vec::from_iter((0..64 * 64).map(|at| sign(at) * if at / 64 == 63 { d } else { 1.0 }));
            let wide = dense::columns(&entries, 64);
            let sigma = least_singular_value(wide, &entries, &SHIFTS, &mut || ControlFlow::Continue(())).unwrap();
            assert!(sigma.map_or(d < 1e-4, |sigma| sigma <= 8.0 * d), "{d}: {sigma:?}");
        }
    }
}
