//! Coefficients whose minimum is zero, up to rounding.

use crate::{Field, Values};

/// A diffusion must stay above this.
pub const MIN_DIFFUSION: f64 = 1e-40;
/// A coefficient whose least value is within this share of its mean can reach zero.
pub(crate) const NEAR_ZERO: f64 = 1e-12;
/// The most of y that is put down to rounding, however narrow a range is.
const COARSEST: f64 = 1e-6;

/// A range that starts at zero may end a few ulps below it once formulas are rounded. The mean of the affine `field`
/// takes up that deficit. A larger one is left for the assembler to refuse.
pub(crate) fn lift(field: &mut Field, sites: usize, resolutions: &[f64]) {
    let Some(mean) = field.terms.iter().position(|term| term.0.factors().is_empty()) else { return };
    let slopes = field.terms.iter().filter_map(|(index, values)| Some((index.factors().first()?.variable, values)));
    let mut slopes: Vec<_> = slopes.collect();
    if slopes.is_empty() && field.unlisted.is_none() {
        return;
    }
    // The assembler checks the mean against this same sum, in this same order.
    slopes.sort_unstable_by_key(|slope| slope.0);
    let (mut spreads, mut allowances) = (field.unlisted_bounds(sites), vec![0.0; sites]);
    for &(variable, values) in &slopes {
        let resolution = resolutions.get(variable as usize).map_or(0.0, |resolution| resolution.min(COARSEST));
        values.for_each(0..sites, |site, slope| {
            spreads[site] = add_upward(spreads[site], slope.abs());
            allowances[site] += resolution * slope.abs();
        });
    }
    let share = NEAR_ZERO + slopes.len() as f64 * f64::EPSILON;
    let (mut means, mut lifted) = (vec![0.0; sites], false);
    field.terms[mean].1.for_each(0..sites, |site, mean| {
        let lifts = mean < spreads[site] && spreads[site] - mean <= share * mean + allowances[site];
        means[site] = if lifts { spreads[site] } else { mean };
        lifted |= lifts;
    });
    if lifted {
        field.terms[mean].1 = Values::Dense(means);
    }
}

/// A number that is at least a + b, and equals it if that is a double. Neither may be negative.
pub(crate) fn add_upward(a: f64, b: f64) -> f64 {
    let sum = a + b;
    // Taking the larger one off the sum is exact (Dekker).
    if sum - a.max(b) < a.min(b) { sum.next_up() } else { sum }
}
