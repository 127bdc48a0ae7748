//! Sparse rows, and their SIMD product with a dense tile.

use faer::Mat;
use pulp::{Arch, Simd, WithSimd};

/// The width of a tile: four AVX-512 registers.
pub(crate) const LANES: usize = 32;

/// One row of a tile.
pub(crate) type Lanes = [f64; LANES];

/// Sparse vectors x_ν over the columns of a frame.
#[derive(Default)]
pub(crate) struct SparseRows {
    ends: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl SparseRows {
    /// Appends entries with new columns to the open row.
    pub(crate) fn extend(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        for (column, value) in entries {
            self.columns.push(column as u32);
            self.values.push(value);
        }
    }

    pub(crate) fn close_row(&mut self) {
        self.ends.push(self.values.len());
    }

    pub(crate) fn entries(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let span = row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row];
        self.columns[span.clone()].iter().zip(&self.values[span]).map(|(&column, &value)| (column as usize, value))
    }

    /// x_rowᵀ `dense`.
    pub(crate) fn dot(&self, row: usize, dense: &[f64]) -> f64 {
        self.row(row).map(|(column, value)| value * dense[column]).sum()
    }

    /// Calls `visit(row, x_rowᵀ tile)` for each listed row. Column k of `tile` holds the [`LANES`] numbers of k.
    pub(crate) fn multiply(&self, rows: &[usize], tile: &Mat<f64>, visit: impl FnMut(usize, &Lanes)) {
        Arch::new().dispatch(Multiply { mixes: self, rows, tile, visit });
    }
}

struct Multiply<'a, F> {
    mixes: &'a SparseRows,
    rows: &'a [usize],
    tile: &'a Mat<f64>,
    visit: F,
}

impl<F: FnMut(usize, &Lanes)> WithSimd for Multiply<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let tile: Vec<&Lanes> = (0..self.tile.ncols()).flat_map(|k| self.tile.col_as_slice(k).first_chunk()).collect();
        for &row in self.rows {
            let products = sum_products(
                simd,
                self.mixes.row(row),
                #[inline(always)]
                |&(k, value), at| [simd.splat_f64s(value), S::as_simd_f64s(tile[k]).0[at]],
            );
            (self.visit)(row, &products);
        }
    }
}

/// The sum over `items` of the product of two `factors`, which are asked for one SIMD vector of the lanes at a time.
#[inline(always)]
pub(crate) fn sum_products<S: Simd, T>(
    simd: S,
    items: impl Iterator<Item = T>,
    factors: impl Fn(&T, usize) -> [S::f64s; 2],
) -> Lanes {
    // The inner loop has a fixed length, so the sums stay in registers.
    let (mut sums, vectors) = ([simd.splat_f64s(0.0); LANES], LANES / S::F64_LANES);
    for item in items {
        for (at, sum) in sums[..vectors].iter_mut().enumerate() {
            let [a, b] = factors(&item, at);
            *sum = simd.mul_add_e_f64s(a, b, *sum);
        }
    }
    let mut lanes = [0.0; LANES];
    S::as_mut_simd_f64s(&mut lanes).0.copy_from_slice(&sums[..vectors]);
    lanes
}
