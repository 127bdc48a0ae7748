//! The Gram form Σ_μ Σ_ν |x_μ · x_ν| of some short vectors. It bounds ‖Σ φ_μ x_μ‖₂² whenever each |φ_μ| ≤ 1.

use certnet_bound::Bound;
use faer::Mat;
use pulp::{Arch, Simd, WithSimd};

use crate::lanes::{LANES, Lanes, sum_products};

/// For each of the rising `cuts`, the form of the `listed` columns, with the rows from that cut up to the last one.
/// The rounding of each product x_μ · x_ν is the caller's to charge: it passes a sum over the rows and the cuts.
pub(crate) fn tail_forms(matrix: &Mat<f64>, listed: &[usize], cuts: &[usize]) -> Vec<Bound> {
    let sums = Arch::new().dispatch(TailForms { matrix, listed, cuts });
    sums.into_iter().map(|sum| Bound::after_rounding(sum, 4 * (listed.len() + LANES))).collect()
}

struct TailForms<'a> {
    matrix: &'a Mat<f64>,
    listed: &'a [usize],
    cuts: &'a [usize],
}

impl WithSimd for TailForms<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let Self { matrix, listed, cuts } = self;
        let mut totals = vec![0.0; cuts.len()];
        for (number, panel) in listed.chunks(LANES).enumerate() {
            let lanes = |at| std::array::from_fn(|lane| panel.get(lane).map_or(0.0, |&mu| matrix[(at, mu)]));
            let tile: Vec<Lanes> = (0..matrix.nrows()).map(lanes).collect();
            // A panel meets itself once, and the earlier columns twice by symmetry.
            for (columns, copies) in [(&listed[..number * LANES], 2.0), (panel, 1.0)] {
                let mut sums = vec![[0.0; LANES]; cuts.len()];
                for &mu in columns {
                    let (column, mut tail) = (matrix.col_as_slice(mu), [0.0; LANES]);
                    for (band, sums) in cuts.windows(2).zip(&mut sums).rev() {
                        let products = sum_products(
                            simd,
                            column[band[0]..band[1]].iter().zip(&tile[band[0]..band[1]]),
                            #[inline(always)]
                            |&(&value, lanes), at| [simd.splat_f64s(value), S::as_simd_f64s(lanes).0[at]],
                        );
                        for lane in 0..LANES {
                            tail[lane] += products[lane];
                            sums[lane] += tail[lane].abs();
                        }
                    }
                }
                totals.iter_mut().zip(sums).for_each(|(total, sums)| *total += copies * sums.iter().sum::<f64>());
            }
        }
        totals
    }
}
