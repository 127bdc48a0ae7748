//! Where the entries of a Cholesky factor lie.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::SymbolicSupernodalParams;
use faer::sparse::linalg::cholesky::simplicial;
use faer::sparse::linalg::cholesky::supernodal::{self, SymbolicSupernodalCholesky};

use super::Aligned;
use super::ordering::{self, Columns};
use crate::{MAX_FACTOR_BYTES, Pattern, SolveError};

/// From this many multiplications for each entry of the factor, faer's dense kernels beat our own.
const DENSE_WORK: f64 = 65.0;

/// Supernodes of up to so many columns are merged if that leaves less than such a share of zeros.
const MERGE_FOR_DENSE: &[(usize, f64)] = &[(4, 0.5), (16, 0.3), (48, 0.1), (usize::MAX, 0.03)];
const MERGE_FOR_SPARSE: &[(usize, f64)] = &[(4, 0.15), (usize::MAX, 0.03)];

/// The layout of L in P A Pᵀ = L Lᵀ.
pub(crate) struct Structure {
    /// The row of L for each node.
    pub position: Vec<u32>,
    /// The multiplications of one factorisation.
    pub work: f64,
    /// Whether faer does the numerical work.
    pub dense: bool,
    pub(super) layout: SymbolicSupernodalCholesky<u32>,
    /// For each supernode: its first column and their number, the same for its rows in the layout, and its offset.
    spans: Vec<[u32; 5]>,
    /// The lower triangle of P A Pᵀ, tagged with each entry's place in the [`Pattern`].
    pub(super) lower: Columns,
    /// For each supernode, the earlier ones that update it, tagged with the first of their rows that is its column.
    pub(super) updates: Columns,
    idle_buffers: Mutex<Vec<Aligned>>,
}

/// Adjacent columns of L with the same rows, stored by columns as one dense panel. The panel starts with a square
/// block, whose upper triangle means nothing.
#[derive(Clone, Copy)]
pub(crate) struct Supernode<'a> {
    pub start: usize,
    pub width: usize,
    /// The rows below the square block.
    pub below: &'a [u32],
    /// Where the panel begins among the factor's values.
    pub offset: usize,
}

impl Supernode<'_> {
    #[inline]
    pub fn height(&self) -> usize {
        self.width + self.below.len()
    }

    #[inline]
    pub fn panel(&self) -> Range<usize> {
        self.offset..self.offset + self.width * self.height()
    }
}

impl Structure {
    pub fn new(pattern: &Pattern) -> Result<Self, SolveError> {
        let unknowns = pattern.size();
        let position = ordering::positions(pattern)?;
        let upper = Columns::permuted_upper(pattern, &position);
        let mut scratch = MemBuffer::new(
            simplicial::prefactorize_symbolic_cholesky_scratch::<u32>(unknowns, upper.rows.len())
                .or(supernodal::factorize_supernodal_symbolic_cholesky_scratch::<u32>(unknowns)),
        );
        let (stack, shape) = (MemStack::new(&mut scratch), upper.as_faer());
        let (mut parents, mut counts) = (vec![0; unknowns], vec![0u32; unknowns]);
        let tree = simplicial::prefactorize_symbolic_cholesky(&mut parents, &mut counts, shape, stack);

        let entries: u64 = counts.iter().map(|&count| u64::from(count)).sum();
        if 8 * entries > MAX_FACTOR_BYTES {
            return Err(SolveError::TooLarge { unknowns, bytes: 8 * entries });
        }
        let work: f64 = counts.iter().map(|&count| 0.5 * f64::from(count).powi(2)).sum();
        let dense = work > DENSE_WORK * entries as f64;
        let merge = SymbolicSupernodalParams { relax: Some(if dense { MERGE_FOR_DENSE } else { MERGE_FOR_SPARSE }) };
        let layout = supernodal::factorize_supernodal_symbolic_cholesky(shape, tree, &counts, stack, merge)
            .map_err(|_| SolveError::OutOfMemory { unknowns })?;
        let updates = list_updates(&layout);
        let span = |index: usize| {
            let (start, end) = (layout.supernode_begin()[index], layout.supernode_end()[index]);
            let (first, count) = (layout.col_ptr_for_row_idx()[index], layout.supernode(index).pattern().len() as u32);
            [start, end - start, first, count, layout.col_ptr_for_val()[index]]
        };
        let spans = (0..layout.n_supernodes()).map(span).collect();
        Ok(Self {
            position,
            work,
            dense,
            layout,
            spans,
            lower: upper.transpose(),
            updates,
            idle_buffers: Mutex::default(),
        })
    }

    /// The work space of earlier solves. Fresh memory would cost a fifth of a solve in page faults.
    pub(super) fn idle_buffers(&self) -> MutexGuard<'_, Vec<Aligned>> {
        self.idle_buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The number of unknowns.
    pub fn size(&self) -> usize {
        self.position.len()
    }

    /// The number of values in the factor.
    pub fn values(&self) -> usize {
        self.layout.len_val()
    }

    #[inline(always)]
    pub fn supernode(&self, index: usize) -> Supernode<'_> {
        let [start, width, first, count, offset] = self.spans[index].map(|number| number as usize);
        Supernode { start, width, below: &self.layout.row_idx()[first..][..count], offset }
    }

    #[inline(always)]
    pub fn supernodes(&self) -> impl DoubleEndedIterator<Item = Supernode<'_>> {
        (0..self.layout.n_supernodes()).map(
            #[inline(always)]
            |index| self.supernode(index),
        )
    }
}

fn list_updates(layout: &SymbolicSupernodalCholesky<u32>) -> Columns {
    let mut owner = Vec::with_capacity(layout.nrows());
    for (index, &end) in (0u32..).zip(layout.supernode_end()) {
        owner.resize(end as usize, index);
    }
    let mut updates = Vec::new();
    for source in 0..layout.n_supernodes() {
        let mut first = 0;
        for run in layout.supernode(source).pattern().chunk_by(|&a, &b| owner[a as usize] == owner[b as usize]) {
            updates.push((source as u32, owner[run[0] as usize], first));
            first += run.len() as u32;
        }
    }
    Columns::group(layout.n_supernodes(), updates.iter().copied())
}
