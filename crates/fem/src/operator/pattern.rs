//! Where the tiles' element matrices go in the sparse matrix.

use certnet_affine::Pattern;
use rayon::prelude::*;

use super::tile::{Scratch, Tile};
use crate::catalogue::{Buckets, NONE};

/// The pattern, and each tile's slots in it. Entries that are computed as zero are left out, which gives a box the
/// stencil of 5 or 7 points and a much sparser factor.
pub(super) fn pattern(tiles: &[Tile], unknowns: usize) -> (Pattern, Vec<Vec<u32>>) {
    let rows_of = |scratch: &mut Scratch, tile| rows(tile, unknowns as u32, scratch);
    let mut slots: Vec<Vec<u32>> = tiles.par_iter().map_init(Scratch::default, rows_of).collect();
    let below_diagonal = tiles.iter().zip(&slots).flat_map(|(tile, rows)| {
        let entries = (0..tile.shape.nodes).flat_map(|i| (0..i).map(move |k| (i, k)));
        entries.flat_map(move |(i, k)| {
            let rows = &rows[(i * (i + 1) / 2 + k) * tile.elements..];
            columns(tile, (i, k)).zip(rows.iter().copied()).filter(|&(_, row)| row != NONE)
        })
    });
    let pattern = distinct(&Buckets::new(unknowns, below_diagonal), unknowns);
    tiles.par_iter().zip(&mut slots).for_each(|(tile, slots)| {
        for (entry, slots) in tile.shape.entries().zip(slots.chunks_exact_mut(tile.elements)) {
            for (column, slot) in columns(tile, entry).zip(slots).filter(|(_, row)| **row != NONE) {
                let (start, end) = (pattern.starts[column as usize], pattern.starts[column as usize + 1]);
                let rows = if *slot == column { &[] } else { &pattern.rows[start as usize..end as usize] };
                *slot = start + rows.partition_point(|row| row < slot) as u32;
            }
        }
    });
    (pattern, slots)
}

/// The column of the lower triangle for one entry of each element matrix.
#[inline]
fn columns(tile: &Tile, (i, k): (usize, usize)) -> impl Iterator<Item = u32> + Clone {
    tile.corners[i].rows.iter().zip(&tile.corners[k].rows).map(|(&a, &b)| a.min(b))
}

/// The row of the lower triangle, or [`NONE`], by entry of the element matrix and then element.
fn rows(tile: &Tile, unknowns: u32, scratch: &mut Scratch) -> Vec<u32> {
    tile.begin_matrix(scratch);
    let mut rows = vec![NONE; tile.shape.entries().count() * tile.elements];
    for ((i, k), rows) in tile.shape.entries().zip(rows.chunks_exact_mut(tile.elements)) {
        tile.matrix_entry((i, k), scratch);
        for entries in scratch.entry.chunks_exact(tile.elements) {
            let ends = tile.corners[i].rows.iter().zip(&tile.corners[k].rows);
            for ((row, &entry), (&a, &b)) in rows.iter_mut().zip(entries).zip(ends) {
                *row = if (a.max(b) < unknowns) & ((entry != 0.0) | (i == k)) { a.max(b) } else { *row };
            }
        }
    }
    rows
}

/// The diagonal, and each row of each column once.
fn distinct(columns: &Buckets<u32>, unknowns: usize) -> Pattern {
    let (mut starts, mut rows, mut last_column) = (vec![0], Vec::new(), vec![NONE; unknowns]);
    for column in 0..unknowns as u32 {
        let (repeated, first) = (columns.get(column as usize), rows.len() + 1);
        rows.resize(first + repeated.len(), column);
        let mut end = first;
        for &row in repeated {
            rows[end] = row;
            end += usize::from(std::mem::replace(&mut last_column[row as usize], column) != column);
        }
        rows.truncate(end);
        rows[first..].sort_unstable();
        starts.push(end as u32);
    }
    Pattern { starts, rows }
}
