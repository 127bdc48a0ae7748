//! wᵀ A_t v = Σ_s ψ_t(s) g_w(s) · g_v(s): in each tile, one matrix product for each block of wanted entries.
//!
//! Rough entries are summed in single precision, as Σ_s (ψ_t / ψ_0) (√ψ_0 g_w) · (√ψ_0 g_v). Whatever the units, those
//! factors are at most 1, ‖w‖ and ‖v‖.

use std::borrow::Cow;

use certnet_affine::Entries;
use certnet_bound::Bound;
use faer::{Mat, MatRef};

use super::inner::{PANEL, Real, inner_products, single_roundings};
use super::lanes::{sum_products, vectorised};
use super::tile::{Scratch, Tile};
use super::{FiniteElements, columns};
use crate::geometry::MARGIN;

/// Fewer rough pairs do not repay the conversion.
const FEWEST_ROUGH: usize = 24;
/// A smaller factor counts as zero, so that products are not subnormal.
const NEGLIGIBLE: f64 = 1e-12;

/// γ Σ_t Σ_s |ψ_t| ‖g_w‖ ‖g_v‖ ≤ γ max (Σ_t |ψ_t| / ψ_0) ‖w‖ ‖v‖. The margin covers the terms of second order, and
/// the profiles' own margin the difference between computed and exact samples.
pub(super) fn roughness(operator: &FiniteElements) -> Bound {
    let roundings = operator.tiles.iter().map(|tile| single_roundings(tile.sites()) + tile.shape.rows + 3).max();
    let rounding = roundings.unwrap_or(0) as f64 * f64::from(f32::EPSILON) / 2.0;
    let samples: usize = operator.tiles.iter().map(|tile| tile.sites() * tile.shape.rows).sum();
    let negligible = NEGLIGIBLE * (operator.parameters as f64 + 4.0 * (samples as f64).sqrt());
    Bound::of(MARGIN * (rounding * (1.0 + operator.contrast) + negligible))
}

pub(super) fn project(
    operator: &FiniteElements,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    wanted: &[Entries],
) -> Vec<f64> {
    // Each column that is needed is sampled once, even if both blocks hold it.
    let (sides, mut vectors) = ([columns(left), columns(right)], Vec::<&[f64]>::new());
    let mut places = [left, right].map(|side| vec![None; side.ncols()]);
    let mut place = |side: usize, column: usize| {
        *places[side][column].get_or_insert_with(|| {
            let column: &Cow<'_, [f64]> = &sides[side][column];
            vectors.iter().position(|&known| std::ptr::eq(known, &**column)).unwrap_or_else(|| {
                vectors.push(column);
                vectors.len() - 1
            })
        })
    };
    let rough_pairs: usize = wanted.iter().filter(|block| block.is_rough).map(|block| block.pairs.len()).sum();
    let renumber = |block: &Entries| Entries {
        terms: block.terms.clone(),
        is_rough: block.is_rough && rough_pairs >= FEWEST_ROUGH,
        pairs: block.pairs.iter().map(|&(b, a)| (place(0, b), place(1, a))).collect(),
    };
    let wanted: Vec<Entries> = wanted.iter().map(renumber).collect();

    let length = wanted.iter().map(|block| block.terms.len() * block.pairs.len()).sum();
    operator.sum_over_tiles(length, &|tiles, totals| {
        let mut work =
            Work { scratch: Scratch::default(), precise: Samples::new(), rough: Samples::new(), ratios: Mat::new() };
        vectorised(
            #[inline(always)]
            || {
                for tile in &operator.tiles[tiles] {
                    work.add_tile(tile, &vectors, &wanted, totals);
                }
            },
        );
    })
}

struct Work {
    scratch: Scratch,
    precise: Samples<f64>,
    /// √ψ_0 g.
    rough: Samples<f32>,
    /// ψ_t / ψ_0, for each term that acts in the tile.
    ratios: Mat<f32>,
}

impl Work {
    /// Adds the tile's part to `totals`, which runs by block, then pair, then term.
    #[inline(always)]
    fn add_tile(&mut self, tile: &Tile, vectors: &[&[f64]], wanted: &[Entries], mut totals: &mut [f64]) {
        let (length, coefficients) = (tile.shape.rows * tile.sites(), &tile.coefficients);
        self.precise.resize(tile, vectors.len());
        for (at, vector) in vectors.iter().enumerate() {
            tile.sample(vector, &mut self.scratch, &mut self.precise.values.col_as_slice_mut(at)[..length]);
        }
        if wanted.iter().any(|block| block.is_rough) {
            self.roughen(tile);
        }
        for block in wanted {
            let totals = totals.split_off_mut(..block.terms.len() * block.pairs.len()).expect("a total for each entry");
            let acts = |(at, &term): (usize, &usize)| Some((at, coefficients.column(term)?));
            let acting: Vec<(usize, usize)> = block.terms.iter().enumerate().filter_map(acts).collect();
            if block.is_rough {
                self.rough.add_block(tile, block, (&acting, &self.ratios), totals);
            } else {
                self.precise.add_block(tile, block, (&acting, &coefficients.values), totals);
            }
        }
    }

    #[inline(always)]
    fn roughen(&mut self, tile: &Tile) {
        #[inline(always)]
        fn scale(out: &mut [f32], values: &[f64], factors: &[f64]) {
            for ((out, value), factor) in out.iter_mut().zip(values).zip(factors) {
                *out = if (value * factor).abs() < NEGLIGIBLE { 0.0 } else { (value * factor) as f32 };
            }
        }
        let (values, means) = (&tile.coefficients.values, tile.coefficients.means());
        let (mut roots, mut inverses) = (means.to_vec(), means.to_vec());
        for (root, inverse) in roots.iter_mut().zip(&mut inverses) {
            // No term exceeds the mean, so where that underflows they all do.
            (*root, *inverse) = (root.sqrt(), if inverse.is_normal() { inverse.recip() } else { 0.0 });
        }
        self.ratios.resize_with(values.nrows(), values.ncols(), |_, _| 0.0);
        for at in 0..values.ncols() {
            scale(self.ratios.col_as_slice_mut(at), values.col_as_slice(at), &inverses);
        }
        let roots = roots.repeat(tile.shape.rows);
        self.rough.resize(tile, self.precise.values.ncols());
        for at in 0..self.precise.values.ncols() {
            scale(self.rough.values.col_as_slice_mut(at), self.precise.values.col_as_slice(at), &roots);
        }
    }
}

/// The samples of each vector in a tile, and room for their products.
struct Samples<T> {
    values: Mat<T>,
    /// g_w · g_v at each site, for a few pairs.
    panel: Mat<T>,
    sums: Vec<T>,
}

impl<T: Real> Samples<T> {
    fn new() -> Self {
        Self { values: Mat::new(), panel: Mat::new(), sums: Vec::new() }
    }

    fn resize(&mut self, tile: &Tile, vectors: usize) {
        // The padding keeps columns from sharing cache sets.
        self.values.resize_with(tile.shape.rows * tile.sites() + 16, vectors, |_, _| T::default());
        self.panel.resize_with(tile.sites(), PANEL, |_, _| T::default());
    }

    /// `acting` has the place in the block, and the column of `weights`, of each term that acts in the tile.
    #[inline(always)]
    fn add_block(
        &mut self,
        tile: &Tile,
        block: &Entries,
        (acting, weights): (&[(usize, usize)], &Mat<T>),
        totals: &mut [f64],
    ) {
        if acting.is_empty() {
            return;
        }
        let (sites, terms) = (tile.sites(), block.terms.len());
        let weights: Vec<&[T]> = acting.iter().map(|&(_, column)| weights.col_as_slice(column)).collect();
        for (pairs, totals) in block.pairs.chunks(PANEL).zip(totals.chunks_mut(PANEL * terms)) {
            for (at, &(a, b)) in pairs.iter().enumerate() {
                let (w, v) = (self.values.col_as_slice(a), self.values.col_as_slice(b));
                sum_products(self.panel.col_as_slice_mut(at), tile.shape.rows, |row| {
                    [&w[row * sites..], &v[row * sites..]]
                });
            }
            inner_products::<T, false>(&mut self.sums, &weights, self.panel.subcols(0, pairs.len()));
            for (sums, totals) in self.sums.chunks_exact(acting.len()).zip(totals.chunks_exact_mut(terms)) {
                if acting.len() == terms {
                    totals.iter_mut().zip(sums).for_each(|(total, &sum)| *total += sum.into());
                } else {
                    acting.iter().zip(sums).for_each(|(&(at, _), &sum)| totals[at] += sum.into());
                }
            }
        }
    }
}
