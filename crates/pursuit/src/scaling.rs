//! The sizes of rows and columns. They steer the search and the choice of proof, and no bound relies on them.

use rayon::prelude::*;

use crate::{Error, Problem};

/// A column that is this much shorter than the rows is not used.
const NEGLIGIBLE: f64 = 1e-100;

pub(crate) struct Scaling {
    /// A power of two for each row of the real matrix, which leaves its entries below 4. All are equal unless ε = 0.
    pub(crate) rows: Vec<f64>,
    /// The length of each column of the real matrix after that, or zero if it is negligible.
    pub(crate) lengths: Vec<f64>,
}

impl Scaling {
    /// Fails if an entry of the matrix is not finite.
    pub(crate) fn of(problem: &Problem<'_>) -> Result<Self, Error> {
        let Problem { matrix, width, parts, .. } = *problem;
        let mut sizes: Vec<f64> = matrix.par_chunks(width).with_min_len(64).map(largest).collect();
        let overall = largest(&sizes);
        if !overall.is_finite() {
            let at = matrix.iter().take_while(|entry| entry.is_finite()).count();
            return Err(Error::Entry { row: at / width + 1, column: at % width / parts + 1, value: matrix[at] });
        }
        sizes.iter_mut().filter(|size| problem.epsilon > 0.0 || **size == 0.0).for_each(|size| *size = overall);
        let rows = Vec::from_iter((0..problem.height()).map(|row| reciprocal_power(sizes[row / parts])));
        let squares = problem.column_sizes(&rows, |entry| entry * entry);
        let lengths = squares.iter().map(|square| square.sqrt());
        Ok(Self { rows, lengths: lengths.map(|length| if length < NEGLIGIBLE { 0.0 } else { length }).collect() })
    }
}

/// The largest absolute value, or NaN if there is one: without their signs, doubles are ordered as their bits are.
pub(crate) fn largest(values: &[f64]) -> f64 {
    f64::from_bits(pulp::Arch::new().dispatch(
        #[inline(always)]
        || values.iter().fold(0, |most, value| value.abs().to_bits().max(most)),
    ))
}

/// The normal power of two that takes `size` into [1, 2), or comes closest to that. It is 1 for zero.
pub(crate) fn reciprocal_power(size: f64) -> f64 {
    if size == 0.0 { 1.0 } else { f64::from_bits((2046 - (size.to_bits() >> 52).clamp(1, 2045)) << 52) }
}
