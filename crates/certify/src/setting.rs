//! The two factorisations that a whole build shares.

use std::sync::atomic::{AtomicUsize, Ordering};

use certnet_affine::{Cholesky, DualNorm, Operator, SolveError, SparseVector, Symbolic};
use certnet_bound::Bound;
use faer::{Mat, MatMut, MatRef};

use crate::groups::{Group, groups};

/// An operator with the factor of A_0, which finds the approximations, and the norm ‖·‖_*, which judges them.
pub(crate) struct Setting<'a> {
    pub(crate) operator: &'a dyn Operator,
    pub(crate) norm: DualNorm,
    pub(crate) groups: Vec<Group>,
    pub(crate) roughness: Bound,
    symbolic: Symbolic,
    centre: Cholesky,
    solves: AtomicUsize,
}

impl<'a> Setting<'a> {
    pub(crate) fn new(operator: &'a dyn Operator) -> Result<Self, SolveError> {
        let symbolic = Symbolic::new(operator.pattern())?;
        let origin = vec![0.0; operator.parameters()];
        let (norm, centre) =
            rayon::join(|| DualNorm::new(&symbolic, operator), || factor(&symbolic, operator, &origin));
        Ok(Self {
            operator,
            groups: groups(operator),
            roughness: operator.roughness(),
            norm: norm?,
            centre: centre?,
            symbolic,
            solves: AtomicUsize::new(0),
        })
    }

    /// The factor of A(y).
    pub(crate) fn factor_at(&self, y: &[f64]) -> Result<Cholesky, SolveError> {
        factor(&self.symbolic, self.operator, y)
    }

    /// The free rows of A_t v for each pair (t, column of `vectors`).
    pub(crate) fn apply(&self, vectors: MatRef<'_, f64>, pairs: &[(usize, usize)]) -> Mat<f64> {
        let mut images = Mat::zeros(self.operator.unknowns(), pairs.len());
        if !pairs.is_empty() {
            self.operator.apply(vectors, pairs, images.as_mut());
        }
        images
    }

    /// The free rows of A_0 `vectors`.
    pub(crate) fn apply_centre(&self, vectors: MatRef<'_, f64>) -> Mat<f64> {
        self.apply(vectors, &(0..vectors.ncols()).map(|column| (0, column)).collect::<Vec<_>>())
    }

    /// Solves with A_0.
    pub(crate) fn solve(&self, block: Mat<f64>) -> Mat<f64> {
        self.solve_with(&self.centre, block)
    }

    /// Solves for the free rows. The solutions have a row for every node, zero where it is held.
    pub(crate) fn solve_with(&self, factor: &Cholesky, mut block: Mat<f64>) -> Mat<f64> {
        self.solves.fetch_add(block.ncols(), Ordering::Relaxed);
        if block.ncols() > 0 {
            factor.solve(block.as_mut());
        }
        block.resize_with(self.operator.nodes(), block.ncols(), |_, _| 0.0);
        block
    }

    /// See [`DualNorm::whiten`].
    pub(crate) fn whiten(&self, block: MatMut<'_, f64>) {
        self.solves.fetch_add(block.ncols(), Ordering::Relaxed);
        self.norm.whiten(block);
    }

    /// Bounds ‖e‖_* for every e whose entries are no larger than these.
    pub(crate) fn dual_norm(&self, entries: &SparseVector) -> Bound {
        let free = entries.entries().filter(|&(node, _)| node < self.operator.unknowns());
        let scaled = Bound::norm(free.map(|(node, value)| value / self.norm.diagonal()[node].sqrt()));
        self.norm.scaled_to_dual() * Bound::after_rounding(scaled.get(), 3)
    }

    /// How many right-hand sides have gone through a factor.
    pub(crate) fn solves(&self) -> usize {
        self.solves.load(Ordering::Relaxed)
    }
}

fn factor(symbolic: &Symbolic, operator: &dyn Operator, y: &[f64]) -> Result<Cholesky, SolveError> {
    let mut values = vec![0.0; operator.pattern().rows.len()];
    operator.assemble(MatRef::from_column_major_slice(y, y.len(), 1), &mut values);
    symbolic.factor(&values)
}
