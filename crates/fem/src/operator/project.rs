//! wᵀ A_t v = Σ_s ψ_t(s) g_w(s) · g_v(s) for every term: in each tile, one matrix product.

use std::borrow::Cow;

use faer::{Mat, MatRef};

use super::lanes::{PANEL, inner_products, sum_products, vectorised};
use super::tile::{Scratch, Tile};
use super::{FiniteElements, columns};

pub(super) fn project<'a>(operator: &FiniteElements, left: MatRef<'a, f64>, right: MatRef<'a, f64>) -> Vec<Mat<f64>> {
    // A column that both blocks hold is sampled once, and each pair of distinct columns is computed once.
    let (mut vectors, mut places) = (columns(left), Vec::new());
    let mut place_of = |column: Cow<'a, [f64]>| {
        vectors.iter().position(|known| std::ptr::eq(&**known, &*column)).unwrap_or_else(|| {
            vectors.push(column);
            vectors.len() - 1
        })
    };
    let rights: Vec<usize> = columns(right).into_iter().map(&mut place_of).collect();
    let mut pairs = Vec::new();
    for a in 0..left.ncols() {
        let twin = rights.iter().position(|&b| b == a);
        for &b in &rights {
            match twin {
                Some(twin) if b < a => places.push(places[b * rights.len() + twin]),
                _ => {
                    places.push(pairs.len());
                    pairs.push((a, b));
                }
            }
        }
    }

    let terms = operator.parameters + 1;
    let totals = operator.sum_over_tiles(terms * pairs.len(), &|tiles, totals| {
        let mut work = Work { scratch: Scratch::default(), samples: Mat::new(), panel: Mat::new(), sums: Vec::new() };
        vectorised(
            #[inline(always)]
            || {
                for tile in &operator.tiles[tiles] {
                    work.add_tile(tile, &vectors, &pairs, terms, totals);
                }
            },
        );
    });
    let matrix =
        |term| Mat::from_fn(left.ncols(), right.ncols(), |a, b| totals[places[a * right.ncols() + b] * terms + term]);
    (0..terms).map(matrix).collect()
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
    /// Adds the tile's part to `totals`, which runs by pair and then term.
    #[inline(always)]
    fn add_tile(
        &mut self,
        tile: &Tile,
        vectors: &[Cow<'_, [f64]>],
        pairs: &[(usize, usize)],
        terms: usize,
        totals: &mut [f64],
    ) {
        let (sites, rows, coefficients) = (tile.sites(), tile.shape.rows, &tile.coefficients);
        self.samples.resize_with(rows * sites, vectors.len(), |_, _| 0.0);
        self.panel.resize_with(sites, PANEL, |_, _| 0.0);
        for (at, vector) in vectors.iter().enumerate() {
            tile.sample(vector, &mut self.scratch, self.samples.col_as_slice_mut(at));
        }
        for (pairs, totals) in pairs.chunks(PANEL).zip(totals.chunks_mut(PANEL * terms)) {
            for (at, &(a, b)) in pairs.iter().enumerate() {
                let (w, v) = (self.samples.col_as_slice(a), self.samples.col_as_slice(b));
                sum_products(self.panel.col_as_slice_mut(at), rows, |row| [&w[row * sites..], &v[row * sites..]]);
            }
            inner_products::<false>(&mut self.sums, coefficients.values.as_ref(), self.panel.subcols(0, pairs.len()));
            for (sums, totals) in self.sums.chunks_exact(coefficients.terms.len()).zip(totals.chunks_exact_mut(terms)) {
                coefficients.add_by_term(sums, totals);
            }
        }
    }
}
