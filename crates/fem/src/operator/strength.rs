//! How strongly a group of terms can act.
//!
//! With p = Σ |ψ_t| over the group, Cauchy-Schwarz gives ‖Σ y_t A_t v‖_*² ≤ Σ_s p² ‖g_v‖² / floor. That is at most
//! max p² / (floor · mean) times vᵀ A_0 v. Only coefficients enter, so the geometry's rounding plays no part.

use certnet_bound::Bound;
use rayon::prelude::*;

use super::coefficients::sum_abs;
use super::tile::Tile;
use super::{FiniteElements, vectorised};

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
    // Neighbouring terms of one group are summed together.
    let (mut runs, mut first) = (Vec::new(), 0);
    for run in coefficients.terms.chunk_by(|&a, &b| group_of[a as usize] == group_of[b as usize]) {
        runs.extend(group_of[run[0] as usize].map(|group| (group, first..first + run.len())));
        first += run.len();
    }
    runs.sort_by_key(|run| run.0);
    let scale = |site: usize| (coefficients.floors[site].sqrt() * coefficients.site(site)[0].sqrt()).recip();
    let scales: Vec<f64> = (0..tile.sites()).map(scale).collect();
    let mut ratios = vec![0.0f64; groups];
    for runs in runs.chunk_by(|a, b| a.0 == b.0) {
        let mut largest = 0.0f64;
        for (site, scale) in scales.iter().enumerate() {
            let sum: f64 = runs.iter().map(|(_, run)| sum_abs(&coefficients.site(site)[run.clone()])).sum();
            // Where the floor is zero, this is infinite if the group acts, and else NaN, which never compares greater.
            if sum * scale > largest {
                largest = sum * scale;
            }
        }
        ratios[runs[0].0] = largest;
    }
    ratios
}
