//! Walking over a [`Pattern`].

use crate::Pattern;

impl Pattern {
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

    /// The place of each diagonal entry.
    pub(crate) fn diagonal(&self) -> impl Iterator<Item = usize> {
        self.starts[..self.size()].iter().map(|&start| start as usize)
    }
}
