//! Sparse rows, and their SIMD product with a dense tile.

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

    /// Calls `visit(row, x_rowᵀ tile)` for each listed row.
    #[inline(always)]
    pub(crate) fn multiply(
        &self,
        rows: impl Iterator<Item = usize>,
        tile: &[Lanes],
        mut visit: impl FnMut(usize, &Lanes),
    ) {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for row in rows {
                    let mut sum = [0.0; LANES];
                    for (column, value) in self.row(row) {
                        sum.iter_mut().zip(&tile[column]).for_each(|(sum, entry)| *sum += value * entry);
                    }
                    visit(row, &sum);
                }
            },
        );
    }
}
