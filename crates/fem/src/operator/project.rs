//! wᵀ A_t v = Σ_s ψ_t(s) g_w(s) · g_v(s) for every term: in each tile, one matrix product.

use faer::{Mat, MatRef};

use super::tile::{Scratch, Tile, add_products};
use super::{FiniteElements, product, vectorised};

/// The number of pairs of vectors in one matrix product, so that its factors stay in the cache.
const PANEL: usize = 48;

pub(super) fn project(operator: &FiniteElements, left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Vec<Mat<f64>> {
    // A pair of columns that both blocks hold is computed once, not twice.
    let twin = |a: usize| (0..right.ncols()).find(|&b| is_same_column(left, a, right, b));
    let twins: Vec<Option<usize>> = (0..left.ncols()).map(twin).collect();
    let (mut pairs, mut places) = (Vec::new(), vec![0; left.ncols() * right.ncols()]);
    for a in 0..left.ncols() {
        for b in 0..right.ncols() {
            let mirror = twins[a].zip(twins[..a].iter().position(|&twin| twin == Some(b)));
            places[a * right.ncols() + b] = mirror.map_or(pairs.len(), |(b, a)| places[a * right.ncols() + b]);
            pairs.extend(mirror.is_none().then_some((a, b)));
        }
    }

    let terms = operator.parameters + 1;
    let totals = operator.sum_over_tiles(terms * pairs.len(), &|tiles, totals| {
        let mut work = Work::default();
        vectorised(
            #[inline(always)]
            || {
                for tile in &operator.tiles[tiles] {
                    work.add_tile(tile, [left, right], &pairs, terms, totals);
                }
            },
        );
    });
    let matrix =
        |term| Mat::from_fn(left.ncols(), right.ncols(), |a, b| totals[places[a * right.ncols() + b] * terms + term]);
    (0..terms).map(matrix).collect()
}

fn is_same_column(left: MatRef<'_, f64>, a: usize, right: MatRef<'_, f64>, b: usize) -> bool {
    left.col(a).as_ptr() == right.col(b).as_ptr() && left.row_stride() == right.row_stride()
}

#[derive(Default)]
struct Work {
    scratch: Scratch,
    /// For each block, the samples of each column.
    samples: [Vec<f64>; 2],
    /// g_w · g_v by pair and then site.
    panel: Vec<f64>,
    sums: Vec<f64>,
}

impl Work {
    /// Adds the tile's part to `totals`, which runs by pair and then term.
    #[inline(always)]
    fn add_tile(
        &mut self,
        tile: &Tile,
        blocks: [MatRef<'_, f64>; 2],
        pairs: &[(usize, usize)],
        terms: usize,
        totals: &mut [f64],
    ) {
        for (block, samples) in blocks.iter().zip(&mut self.samples) {
            samples.clear();
            for column in block.col_iter() {
                tile.sample(column, &mut self.scratch);
                samples.extend_from_slice(&self.scratch.samples);
            }
        }
        let (sites, length, coefficients) = (tile.sites(), tile.shape.rows * tile.sites(), &tile.coefficients);
        for (pairs, totals) in pairs.chunks(PANEL).zip(totals.chunks_mut(PANEL * terms)) {
            self.panel.resize(pairs.len() * sites, 0.0);
            for (&(a, b), products) in pairs.iter().zip(self.panel.chunks_exact_mut(sites)) {
                let (w, v) = (&self.samples[0][a * length..][..length], &self.samples[1][b * length..][..length]);
                for ((product, w), v) in products.iter_mut().zip(w).zip(v) {
                    *product = w * v;
                }
                for row in 1..tile.shape.rows {
                    add_products(products, &w[row * sites..], &v[row * sites..]);
                }
            }
            let panel = MatRef::from_column_major_slice(&self.panel, sites, pairs.len());
            product(&mut self.sums, coefficients.matrix(), panel);
            for (sums, totals) in self.sums.chunks_exact(coefficients.terms.len()).zip(totals.chunks_exact_mut(terms)) {
                coefficients.add_by_term(sums, totals);
            }
        }
    }
}
