//! Sparse Cholesky factorisations P A Pᵀ = L Lᵀ. No result depends on the number of threads.

mod dissection;
mod eliminate;
mod ordering;
mod structure;
mod substitute;

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::reborrow::ReborrowMut;
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::cholesky::supernodal;
use faer::{MatMut, Par};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

pub(crate) use eliminate::eliminate;
pub(crate) use structure::{Structure, Supernode};
pub(crate) use substitute::{Aligned, ByLane, Shared, Triangle, rows_of};

use crate::{Pattern, SolveError};

/// The largest factor that [`Symbolic::new`] accepts: 6 GiB, or about 800,000 unknowns of a solid part.
pub const MAX_FACTOR_BYTES: u64 = 6 << 30;

/// The ordering and the structure of the factor, for every matrix with one [`Pattern`]. Clones share them.
#[derive(Clone)]
pub struct Symbolic(pub(crate) Arc<Structure>);

/// The factor of one matrix.
pub struct Cholesky {
    pub(crate) structure: Arc<Structure>,
    pub(crate) values: Vec<f64>,
}

impl Symbolic {
    /// Orders the unknowns and lays out the factor, unless it would pass [`MAX_FACTOR_BYTES`].
    pub fn new(pattern: &Pattern) -> Result<Self, SolveError> {
        Ok(Self(Arc::new(Structure::new(pattern)?)))
    }

    /// The memory that one factor takes.
    pub fn factor_bytes(&self) -> usize {
        8 * self.0.values()
    }

    /// The multiplications that one factorisation takes.
    pub fn factor_work(&self) -> f64 {
        self.0.work
    }

    /// Factors the matrix whose entries are `values`, in the order of the pattern, on one thread.
    ///
    /// # Panics
    /// If there is not one value for each entry.
    pub fn factor(&self, values: &[f64]) -> Result<Cholesky, SolveError> {
        let structure = &self.0;
        assert_eq!(values.len(), structure.lower.rows.len(), "one value for each entry of the pattern");
        let mut factor = vec![0.0; structure.values()];
        let positive = if structure.dense {
            eliminate_dense(structure, values, &mut factor)
        } else {
            eliminate(pulp::Scalar::new(), structure, values, &mut factor).is_finite()
        };
        let factor = Cholesky { structure: Arc::clone(structure), values: factor };
        positive.then_some(factor).ok_or(SolveError::NotPositiveDefinite)
    }
}

/// Whether faer found all pivots positive. Its threaded products may split sums, so it gets one thread.
fn eliminate_dense(structure: &Structure, values: &[f64], factor: &mut [f64]) -> bool {
    let Structure { layout, lower, .. } = structure;
    let permuted: Vec<f64> = lower.tags.iter().map(|&entry| values[entry as usize]).collect();
    let matrix = SparseColMatRef::new(lower.as_faer(), &permuted);
    let (plain, defaults) = (Default::default(), Default::default());
    let mut scratch =
        MemBuffer::new(supernodal::factorize_supernodal_numeric_llt_scratch::<u32, f64>(layout, Par::Seq, defaults));
    let stack = MemStack::new(&mut scratch);
    supernodal::factorize_supernodal_numeric_llt(factor, matrix, plain, layout, Par::Seq, stack, defaults).is_ok()
}

impl Cholesky {
    /// Replaces each column b by A⁻¹ b. Rows past the unknowns are left alone.
    pub fn solve(&self, block: MatMut<'_, f64>) {
        self.sweep(block, Sweep::Both);
    }

    pub(crate) fn sweep(&self, block: MatMut<'_, f64>, sweep: Sweep) {
        let size = self.structure.size();
        // Wide tiles pay only where a row of the tile meets many entries of the factor.
        let widest = if self.values.len() < 8 * size { 8 } else { 32 };
        let share = block.ncols().div_ceil(rayon::current_num_threads()).max(1).next_multiple_of(8);
        block.subrows_mut(0, size).par_col_chunks_mut(share).for_each(|mut columns| {
            let mut buffer = self.structure.idle_buffers().pop().unwrap_or_default();
            for first in (0..columns.ncols()).step_by(widest) {
                let width = widest.min(columns.ncols() - first);
                let block = columns.rb_mut().subcols_mut(first, width);
                Arch::new().dispatch(Tile { factor: self, block, sweep, buffer: &mut buffer });
            }
            self.structure.idle_buffers().push(buffer);
        });
    }
}

/// Which substitutions to make.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sweep {
    /// L⁻¹ P b.
    Forward,
    /// A⁻¹ b.
    Both,
    /// Pᵀ L b, which undoes `Forward`.
    Multiply,
}

/// A few columns, which are solved side by side in SIMD lanes.
struct Tile<'a> {
    factor: &'a Cholesky,
    block: MatMut<'a, f64>,
    sweep: Sweep,
    buffer: &'a mut Aligned,
}

impl WithSimd for Tile<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let mut first = 0;
        while first < self.block.ncols() {
            first += match (self.block.ncols() - first).div_ceil(S::F64_LANES) {
                1 => self.run::<S, 1>(simd, first),
                3.. if S::REGISTER_COUNT >= 32 => self.run::<S, 4>(simd, first),
                _ => self.run::<S, 2>(simd, first),
            };
        }
    }
}

impl Tile<'_> {
    /// Solves for the columns from `first` that fit in `N` vectors, and returns their number.
    #[inline(always)]
    fn run<S: Simd, const N: usize>(&mut self, simd: S, first: usize) -> usize {
        let (structure, lanes) = (&*self.factor.structure, N * S::F64_LANES);
        let count = lanes.min(self.block.ncols() - first);
        let mut block = self.block.rb_mut().subcols_mut(first, count);
        let x = self.buffer.take(structure.size() * lanes);
        for (node, &row) in structure.position.iter().enumerate() {
            let row = if self.sweep == Sweep::Multiply { node } else { row as usize };
            let row = &mut x[row * lanes..][..lanes];
            row.fill(0.0);
            for (lane, value) in row.iter_mut().zip(block.rb_mut().row_mut(node).iter_mut()) {
                *lane = *value;
            }
        }
        let triangle = Triangle::<S, Shared> { simd, values: &self.factor.values };
        if self.sweep == Sweep::Multiply {
            triangle.multiply(structure, rows_of::<S, N>(x));
        } else {
            triangle.forward(structure, rows_of::<S, N>(x));
        }
        if self.sweep == Sweep::Both {
            triangle.backward(structure, rows_of::<S, N>(x));
        }
        for (node, &row) in structure.position.iter().enumerate() {
            let row = if self.sweep == Sweep::Forward { node } else { row as usize };
            for (value, &lane) in block.rb_mut().row_mut(node).iter_mut().zip(&x[row * lanes..][..lanes]) {
                *value = lane;
            }
        }
        count
    }
}
