//! The few dense kernels in use. Each runs on one thread, so that its rounding does not depend on the threads.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Accum, ColRef, Mat, MatMut, MatRef, Par};

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    ColRef::from_slice(a).transpose() * ColRef::from_slice(b)
}

/// The 2-norm of numbers whose squares are in range.
pub(crate) fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

/// The matrix whose columns of `height` numbers follow each other in `values`.
pub(crate) fn columns(values: &[f64], height: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, height, values.len() / height)
}

/// The product, column after column.
pub(crate) fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Vec<f64> {
    let mut values = vec![0.0; left.nrows() * right.ncols()];
    let product = MatMut::from_column_major_slice_mut(&mut values, left.nrows(), right.ncols());
    faer::linalg::matmul::matmul(product, Accum::Replace, left, right, 1.0, Par::Seq);
    values
}

pub(crate) fn apply(matrix: MatRef<'_, f64>, vector: &[f64]) -> Vec<f64> {
    product(matrix, MatRef::from_column_major_slice(vector, vector.len(), 1))
}

/// Adds `sign` times F Fᵀ to the lower triangle of `sum`.
fn add_square(sum: &mut Mat<f64>, sign: f64, factor: MatRef<'_, f64>, shape: BlockStructure) {
    let (lower, transposed) = (BlockStructure::TriangularLower, factor.transpose());
    triangular::matmul(sum.as_mut(), lower, Accum::Add, factor, shape, transposed, shape.transpose(), sign, Par::Seq);
}

/// The lower triangle of B Bᵀ, with zeros above it.
pub(crate) fn gram(matrix: MatRef<'_, f64>) -> Mat<f64> {
    let mut gram = Mat::zeros(matrix.nrows(), matrix.nrows());
    add_square(&mut gram, 1.0, matrix, BlockStructure::Rectangular);
    gram
}

/// A lower triangular L. What is stored above its diagonal is never read.
pub(crate) struct Cholesky(Mat<f64>);

impl Cholesky {
    /// L with L Lᵀ near the symmetric matrix that has this lower triangle, if that seems to be positive definite.
    pub(crate) fn new(mut lower: Mat<f64>) -> Option<Self> {
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(lower.nrows(), Par::Seq, Default::default()));
        let stack = MemStack::new(&mut scratch);
        cholesky_in_place(lower.as_mut(), Default::default(), Par::Seq, stack, Default::default()).ok()?;
        Some(Self(lower))
    }

    /// (L Lᵀ)⁻¹ times `vector`.
    pub(crate) fn solve(&self, mut vector: Vec<f64>) -> Vec<f64> {
        let size = vector.len();
        let mut column = MatMut::from_column_major_slice_mut(&mut vector, size, 1);
        solve_lower_triangular_in_place(self.0.as_ref(), column.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(self.0.transpose(), column, Par::Seq);
        vector
    }

    /// Subtracts L Lᵀ from a lower triangle.
    pub(crate) fn subtract_from(&self, lower: &mut Mat<f64>) {
        add_square(lower, -1.0, self.0.as_ref(), BlockStructure::TriangularLower);
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = f64> {
        lower_triangle(&self.0)
    }
}

/// The entries on and below the diagonal.
pub(crate) fn lower_triangle(matrix: &Mat<f64>) -> impl Iterator<Item = f64> {
    (0..matrix.ncols()).flat_map(|column| &matrix.col_as_slice(column)[column..]).copied()
}
