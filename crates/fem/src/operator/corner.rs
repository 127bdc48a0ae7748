//! The way between nodal vectors and one node of each element in a tile.

use super::lanes::add_products;

/// Runs that are shorter than this on average are not worth their bookkeeping.
const SHORTEST: usize = 8;

/// Node k of each element.
pub(super) struct Corner {
    /// Its number in the system.
    pub(super) rows: Vec<u32>,
    /// Where the rows rise one by one for long stretches, as in a box: the first element and the length of each.
    runs: Option<Vec<(u32, u32)>>,
}

impl Corner {
    pub(super) fn new(rows: Vec<u32>) -> Self {
        let runs = rows.chunk_by(|a, b| a + 1 == *b).scan(0, |next, run| {
            *next += run.len() as u32;
            Some((*next - run.len() as u32, run.len() as u32))
        });
        let runs = Some(runs.collect::<Vec<_>>()).filter(|runs| runs.len() * SHORTEST <= rows.len());
        Self { rows, runs }
    }

    /// Sets `out` to the value of `vector` at each element.
    #[inline(always)]
    pub(super) fn gather(&self, vector: &[f64], out: &mut [f64]) {
        let Some(runs) = &self.runs else {
            for (out, &row) in out.iter_mut().zip(&self.rows) {
                *out = vector[row as usize];
            }
            return;
        };
        for &(first, length) in runs {
            let (first, length, row) = (first as usize, length as usize, self.rows[first as usize] as usize);
            match length {
                1 => out[first] = vector[row],
                _ => out[first..first + length].copy_from_slice(&vector[row..row + length]),
            }
        }
    }

    /// Adds a ∘ b, which has an entry for each element, to `vector`. Rows past its end are left out.
    #[inline(always)]
    pub(super) fn scatter(&self, a: &[f64], b: &[f64], vector: &mut [f64]) {
        let Some(runs) = &self.runs else {
            for ((&row, a), b) in self.rows.iter().zip(a).zip(b) {
                if let Some(entry) = vector.get_mut(row as usize) {
                    *entry += a * b;
                }
            }
            return;
        };
        for &(first, length) in runs {
            let (first, row) = (first as usize, self.rows[first as usize] as usize);
            let end = vector.len().min(row + length as usize);
            if end == row + 1 {
                vector[row] += a[first] * b[first];
            } else if row < end {
                add_products(&mut vector[row..end], &a[first..], &b[first..]);
            }
        }
    }
}
