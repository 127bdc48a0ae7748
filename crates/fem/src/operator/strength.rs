//! How strongly a group of terms can act.
//!
//! With p = Σ |ψ_t| over the group, Cauchy-Schwarz gives ‖Σ y_t A_t v‖_*² ≤ Σ_s p² ‖g_v‖² / floor. That is at most
//! max p² / (floor · mean) times vᵀ A_0 v. Since floor ≤ mean, its root also bounds the form on any
//! two vectors. Only coefficients enter, so the geometry's rounding plays no part.

use certnet_bound::Bound;
use rayon::prelude::*;

use super::FiniteElements;
use super::lanes::{add_magnitudes, largest_product, vectorised};
use super::tile::Tile;

pub(super) fn strengths(operator: &FiniteElements, groups: &[Vec<usize>]) -> Vec<Bound> {
    let mut group_of = vec![None; operator.parameters + 1];
    for (group, terms) in groups.iter().enumerate() {
        terms.iter().for_each(|&term| group_of[term] = Some(group));
    }
    let larger = |a: Vec<f64>, b: Vec<f64>| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
    let of_tile = |tile| {
        vectorised(
            #[inline(always)]
            || largest_ratios(tile, &group_of, groups.len()),
        )
    };
    let ratios = operator.tiles.par_iter().map(of_tile).reduce(|| vec![0.0; groups.len()], larger);
    let bound = |(ratio, terms): (f64, &Vec<usize>)| {
        Bound::after_rounding(ratio, terms.len() + 16) + Bound::of(f64::MIN_POSITIVE)
    };
    ratios.into_iter().zip(groups).map(bound).collect()
}

/// For each group, the largest p / √(floor · mean) in the tile.
#[inline(always)]
fn largest_ratios(tile: &Tile, group_of: &[Option<usize>], groups: usize) -> Vec<f64> {
    let coefficients = &tile.coefficients;
    let grouped = |(at, &term): (usize, &u32)| Some((group_of[term as usize]?, at));
    let mut columns: Vec<_> = coefficients.terms.iter().enumerate().filter_map(grouped).collect();
    columns.sort_unstable();
    // Where the floor is zero, a ratio is infinite if the group acts, and else NaN, which is passed over.
    let mut scales = coefficients.floors.clone();
    for (scale, mean) in scales.iter_mut().zip(coefficients.means()) {
        *scale = (scale.sqrt() * mean.sqrt()).recip();
    }
    let (mut ratios, mut sums) = (vec![0.0; groups], vec![0.0; tile.sites()]);
    for group in columns.chunk_by(|a, b| a.0 == b.0) {
        sums.fill(0.0);
        for &(_, at) in group {
            add_magnitudes(&mut sums, coefficients.values.col_as_slice(at));
        }
        ratios[group[0].0] = largest_product(&sums, &scales);
    }
    ratios
}

/// The largest share of the mean coefficient that the unlisted parameters have in a tile.
pub(super) fn unlisted_share(tile: &Tile) -> Bound {
    let sites = tile.coefficients.unlisted.iter().zip(tile.coefficients.means()).filter(|&(&bound, _)| bound != 0.0);
    sites.map(|(&bound, &mean)| Bound::of(bound).over(mean)).fold(Bound::ZERO, Bound::max)
}
