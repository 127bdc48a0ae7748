//! wᵀ A_t v = Σ_s ψ_t(s) g_w(s) · g_v(s): in each tile, one matrix product for each block of wanted entries.

use std::borrow::Cow;

use certnet_affine::Entries;
use faer::{Mat, MatRef};

use super::lanes::{PANEL, inner_products, sum_products, vectorised};
use super::tile::{Scratch, Tile};
use super::{FiniteElements, columns};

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
    let renumber = |block: &Entries| Entries {
        terms: block.terms.clone(),
        pairs: block.pairs.iter().map(|&(b, a)| (place(0, b), place(1, a))).collect(),
    };
    let wanted: Vec<Entries> = wanted.iter().map(renumber).collect();

    let length = wanted.iter().map(|block| block.terms.len() * block.pairs.len()).sum();
    operator.sum_over_tiles(length, &|tiles, totals| {
        let mut work = Work { scratch: Scratch::default(), samples: Mat::new(), panel: Mat::new(), sums: Vec::new() };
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
    /// The samples of each vector.
    samples: Mat<f64>,
    /// g_w · g_v at each site, for a few pairs.
    panel: Mat<f64>,
    sums: Vec<f64>,
}

impl Work {
    /// Adds the tile's part to `totals`, which runs by block, then pair, then term.
    #[inline(always)]
    fn add_tile(&mut self, tile: &Tile, vectors: &[&[f64]], wanted: &[Entries], mut totals: &mut [f64]) {
        let (sites, rows, coefficients) = (tile.sites(), tile.shape.rows, &tile.coefficients);
        // The padding keeps columns from sharing cache sets.
        self.samples.resize_with(rows * sites + 8, vectors.len(), |_, _| 0.0);
        self.panel.resize_with(sites, PANEL, |_, _| 0.0);
        for (at, vector) in vectors.iter().enumerate() {
            tile.sample(vector, &mut self.scratch, &mut self.samples.col_as_slice_mut(at)[..rows * sites]);
        }
        for Entries { terms, pairs } in wanted {
            let totals = totals.split_off_mut(..terms.len() * pairs.len()).expect("a total for each entry");
            let acts = |(at, &term): (usize, &usize)| Some((at, coefficients.of_term(term)?));
            let (acting, weights): (Vec<usize>, Vec<&[f64]>) = terms.iter().enumerate().filter_map(acts).unzip();
            if acting.is_empty() {
                continue;
            }
            for (pairs, totals) in pairs.chunks(PANEL).zip(totals.chunks_mut(PANEL * terms.len())) {
                for (at, &(a, b)) in pairs.iter().enumerate() {
                    let (w, v) = (self.samples.col_as_slice(a), self.samples.col_as_slice(b));
                    sum_products(self.panel.col_as_slice_mut(at), rows, |row| [&w[row * sites..], &v[row * sites..]]);
                }
                inner_products::<false>(&mut self.sums, &weights, self.panel.subcols(0, pairs.len()));
                for (sums, totals) in self.sums.chunks_exact(acting.len()).zip(totals.chunks_exact_mut(terms.len())) {
                    if acting.len() == terms.len() {
                        totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
                    } else {
                        acting.iter().zip(sums).for_each(|(&at, sum)| totals[at] += sum);
                    }
                }
            }
        }
    }
}
