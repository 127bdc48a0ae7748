//! Walking over a [`Pattern`].

use crate::Pattern;

impl Pattern {
    /// The pattern of distinct, sorted `(column, row)` pairs, among which is every diagonal entry.
    pub(crate) fn from_sorted(places: &[(u32, u32)]) -> Self {
        let diagonal = (0..).zip(places).filter(|(_, (column, row))| column == row).map(|(entry, _)| entry);
        Self {
            starts: diagonal.chain([places.len() as u32]).collect(),
            rows: places.iter().map(|place| place.1).collect(),
        }
    }

    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    /// The row and the column of each entry, in order.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.starts.windows(2).enumerate().flat_map(|(column, span)| {
            self.rows[span[0] as usize..span[1] as usize].iter().map(move |&row| (row as usize, column))
        })
    }

    /// The product of `v` with the symmetric matrix whose entry e is `value(e)`.
    pub(crate) fn times(&self, value: impl Fn(usize) -> f64, v: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; v.len()];
        self.entries().enumerate().for_each(|(entry, (row, column))| {
            product[row] += value(entry) * v[column];
            if row != column {
                product[column] += value(entry) * v[row];
            }
        });
        product
    }

    /// The place of each diagonal entry.
    pub(crate) fn diagonal(&self) -> impl Iterator<Item = usize> {
        self.starts[..self.size()].iter().map(|&start| start as usize)
    }
}
