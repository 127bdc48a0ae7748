//! The order of elimination: minimum degree, or nested dissection where that repays its cost.

use std::cell::LazyCell;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;

use super::dissection::{Graph, dissect};
use crate::{Pattern, SolveError};

/// Nested dissection is tried when minimum degree leaves more multiplications than this for each matrix entry.
/// Below it, which covers all but the largest plane meshes, finding separators takes longer than they save.
const DISSECTION_WORK: f64 = 2500.0;
/// Up to this many unknowns, minimum degree is always tried first.
const SMALL: usize = 10_000;

pub(super) const NONE: u32 = u32::MAX;

/// A sparse matrix by columns, whose entries each carry a number.
pub(super) struct Columns {
    pub starts: Vec<u32>,
    pub rows: Vec<u32>,
    pub tags: Vec<u32>,
}

impl Columns {
    /// Groups `(row, column, tag)` by column, and keeps their order within each.
    pub fn group(size: usize, entries: impl Iterator<Item = (u32, u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; size + 1];
        entries.clone().for_each(|(_, column, _)| starts[column as usize + 1] += 1);
        for column in 0..size {
            starts[column + 1] += starts[column];
        }
        let mut next = starts.clone();
        let (mut rows, mut tags) = (vec![0; starts[size] as usize], vec![0; starts[size] as usize]);
        entries.for_each(|(row, column, tag)| {
            let slot = &mut next[column as usize];
            (rows[*slot as usize], tags[*slot as usize]) = (row, tag);
            *slot += 1;
        });
        Self { starts, rows, tags }
    }

    /// The upper triangle of `pattern` once node i is at `position[i]`, tagged with each entry's old place.
    pub fn permuted_upper(pattern: &Pattern, position: &[u32]) -> Self {
        let moved = pattern.entries().zip(0..).map(|((row, column), entry)| {
            let (row, column) = (position[row], position[column]);
            (row.min(column), row.max(column), entry)
        });
        Self::group(position.len(), moved)
    }

    /// The transpose, whose rows rise in each column.
    pub fn transpose(&self) -> Self {
        let flipped = |column: usize| self.span(column).map(move |e| (column as u32, self.rows[e], self.tags[e]));
        Self::group(self.size(), (0..self.size()).flat_map(flipped))
    }

    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn span(&self, column: usize) -> std::ops::Range<usize> {
        self.starts[column] as usize..self.starts[column + 1] as usize
    }

    pub fn as_faer(&self) -> SymbolicSparseColMatRef<'_, u32> {
        SymbolicSparseColMatRef::new_unsorted_checked(self.size(), self.size(), &self.starts, None, &self.rows)
    }
}

/// The step at which each node is eliminated. Every subtree of the elimination tree takes consecutive steps.
pub(super) fn positions(pattern: &Pattern) -> Result<Vec<u32>, SolveError> {
    if pattern.size() == 0 {
        return Ok(Vec::new());
    }
    let position = reducing_fill(pattern)?;
    let step = postorder(&elimination_tree(&Columns::permuted_upper(pattern, &position)));
    Ok(position.iter().map(|&old| step[old as usize]).collect())
}

fn reducing_fill(pattern: &Pattern) -> Result<Vec<u32>, SolveError> {
    let (size, too_much) = (pattern.size(), DISSECTION_WORK * pattern.rows.len() as f64);
    let graph = LazyCell::new(|| Graph::of(pattern));
    // A separator of s nodes takes about s³ multiplications, with those next below it.
    let is_solid = size > SMALL && (graph.breadth() as f64).powi(3) > too_much;
    let (mut order, mut position) = (vec![0; size], vec![0; size]);
    let mut dissected = if is_solid { dissect(&graph) } else { None };
    if dissected.is_none() {
        let mut scratch = MemBuffer::new(amd::order_scratch::<u32>(size, pattern.rows.len()));
        let lower = SymbolicSparseColMatRef::new_checked(size, size, &pattern.starts, None, &pattern.rows);
        let work = amd::order(&mut order, &mut position, lower, amd::Control::default(), MemStack::new(&mut scratch))
            .map_err(|_| SolveError::OutOfMemory { unknowns: size })?;
        if !is_solid && work.n_mult_subs_ldl > too_much {
            dissected = dissect(&graph);
        }
    }
    (0..).zip(dissected.into_iter().flatten()).for_each(|(step, node)| position[node as usize] = step);
    Ok(position)
}

/// Each column's parent, by Liu's algorithm with path compression.
fn elimination_tree(upper: &Columns) -> Vec<u32> {
    let (mut parents, mut ancestors) = (vec![NONE; upper.size()], vec![NONE; upper.size()]);
    for column in 0..upper.size() as u32 {
        for mut node in upper.rows[upper.span(column as usize)].iter().copied() {
            while node < column {
                let next = std::mem::replace(&mut ancestors[node as usize], column);
                if next == NONE {
                    parents[node as usize] = column;
                }
                node = next;
            }
        }
    }
    parents
}

/// Each node's place in a postorder of a forest in which parents follow their children.
fn postorder(parents: &[u32]) -> Vec<u32> {
    let size = parents.len();
    let parent = |node: usize| (parents[node] as usize).min(size);
    let mut descendants = vec![1; size + 1];
    for node in 0..size {
        descendants[parent(node)] += descendants[node];
    }
    // Subtrees are laid out from the end of the room that their parent has left.
    let (mut place, mut room) = (vec![0; size], vec![size as u32; size + 1]);
    for node in (0..size).rev() {
        place[node] = room[parent(node)] - 1;
        room[node] = place[node];
        room[parent(node)] -= descendants[node];
    }
    place
}
