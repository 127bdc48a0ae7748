//! Long columns held in single precision, and their inner products.

use std::ops::Range;

use certnet_bound::Bound;
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::traits::ComplexField;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::dense::dot;
use crate::lanes::vectorised;

/// Products run over this many rows at a time. They then stay in the cache, and sums in single precision are short.
pub(crate) const CHUNK: usize = 256;
/// An entry below this share of its column's scale is held as zero, so that no product is subnormal.
const NEGLIGIBLE: f64 = 1e-18;

pub(crate) struct Panel {
    /// The power of two by which each column's entries are multiplied. The largest entry is then 1 or more.
    scales: Vec<f64>,
    /// Each held column's inner product with itself, in double precision.
    pub(crate) squares: Vec<f64>,
    /// By chunk, then column, then row: the order in which they are read.
    chunks: Vec<Vec<f32>>,
}

/// The arithmetic of an inner product.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precision {
    Single,
    Double,
}

impl Panel {
    /// ‖given − held column‖₂ ≤ this · ‖held column‖₂, apart from underflow in double precision. An entry errs by at
    /// most 2⁻²⁴ of itself, or by [`NEGLIGIBLE`] of the largest.
    pub(crate) fn rounding() -> Bound {
        Bound::of(0.501 * f64::from(f32::EPSILON))
    }

    /// What single precision adds to the error of an inner product, as a share of the product of the two norms.
    pub(crate) fn single_error() -> Bound {
        Bound::of(CHUNK as f64) * Self::rounding()
    }

    /// The panel nearest to `block`, which then takes its values.
    pub(crate) fn round(block: &mut Mat<f64>) -> Self {
        let (length, width) = block.shape();
        let chunks = (0..length).step_by(CHUNK).map(|first| vec![0.0; CHUNK.min(length - first) * width]).collect();
        let mut panel = Self { scales: Vec::new(), squares: Vec::new(), chunks };
        vectorised(
            #[inline(always)]
            || {
                for at in 0..width {
                    let (values, mut largest) = (block.col_as_slice_mut(at), 0);
                    for value in &*values {
                        largest = value.abs().to_bits().max(largest);
                    }
                    let exponent = (largest >> 52).clamp(1, 2045);
                    let (scale, inverse) = (f64::from_bits(exponent << 52), f64::from_bits((2046 - exponent) << 52));
                    for (chunk, values) in panel.chunks.iter_mut().zip(values.chunks_mut(CHUNK)) {
                        for (entry, value) in chunk[at * values.len()..].iter_mut().zip(values) {
                            let scaled = *value * inverse;
                            *entry = if scaled.abs() < NEGLIGIBLE { 0.0 } else { scaled as f32 };
                            *value = f64::from(*entry) * scale;
                        }
                    }
                    panel.scales.push(scale);
                    panel.squares.push(dot(values, values));
                }
            },
        );
        panel
    }

    pub(crate) fn width(&self) -> usize {
        self.scales.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.chunks.iter().map(|chunk| 4 * chunk.len()).sum()
    }

    /// `self`ᵀ times the columns of all `others`. For a panel with itself alone, only the lower triangle.
    pub(crate) fn products(&self, others: &[&Self], precision: Precision) -> Mat<f64> {
        let is_own = matches!(others, [other] if std::ptr::eq(self, *other));
        let shape = if is_own { BlockStructure::TriangularLower } else { BlockStructure::Rectangular };
        let scales: Vec<f64> = others.iter().flat_map(|other| &other.scales).copied().collect();
        let mut sums = Mat::zeros(self.width(), scales.len());
        if precision == Precision::Double {
            let (mut left, mut right) = (buffer(self.width()), buffer(if is_own { 0 } else { scales.len() }));
            for chunk in 0..self.chunks.len() {
                let left = widen(&[self], chunk, &mut left);
                let right = if is_own { left } else { widen(others, chunk, &mut right) };
                // The left factor is the one that gets copied.
                if is_own || left.ncols() <= right.ncols() {
                    multiply(sums.as_mut(), shape, Accum::Add, left.transpose(), right);
                } else {
                    multiply(sums.as_mut().transpose_mut(), shape, Accum::Add, right.transpose(), left);
                }
            }
        } else {
            let mut partial = Mat::<f32>::zeros(self.width(), scales.len());
            for chunk in 0..self.chunks.len() {
                let (left, mut first) = (self.chunk(chunk).transpose(), 0);
                for other in others {
                    multiply(
                        partial.subcols_mut(first, other.width()),
                        shape,
                        Accum::Replace,
                        left,
                        other.chunk(chunk),
                    );
                    first += other.width();
                }
                vectorised(
                    #[inline(always)]
                    || {
                        for at in 0..scales.len() {
                            for (sum, &part) in sums.col_as_slice_mut(at).iter_mut().zip(partial.col_as_slice(at)) {
                                *sum += f64::from(part);
                            }
                        }
                    },
                );
            }
        }
        for (at, right) in scales.iter().enumerate() {
            sums.col_as_slice_mut(at).iter_mut().zip(&self.scales).for_each(|(sum, left)| *sum *= left * right);
        }
        sums
    }

    /// Adds the rows in some `chunks` of `self` · `mixes` to `out`.
    pub(crate) fn add_mixes(&self, mixes: MatRef<'_, f64>, chunks: Range<usize>, mut out: MatMut<'_, f64>) {
        let (mut buffer, scaled) =
            (buffer(self.width()), Mat::from_fn(self.width(), mixes.ncols(), |k, at| self.scales[k] * mixes[(k, at)]));
        for (first, chunk) in (0..).step_by(CHUNK).zip(chunks) {
            let columns = widen(&[self], chunk, &mut buffer);
            let out = out.as_mut().subrows_mut(first, columns.nrows());
            multiply(out, BlockStructure::Rectangular, Accum::Add, columns, scaled.as_ref());
        }
    }

    fn chunk(&self, chunk: usize) -> MatRef<'_, f32> {
        MatRef::from_column_major_slice(&self.chunks[chunk], self.chunks[chunk].len() / self.width(), self.width())
    }
}

/// Room for [`widen`]. The padding keeps columns from sharing cache sets.
fn buffer(width: usize) -> Mat<f64> {
    Mat::zeros(CHUNK + 8, width)
}

/// The entries of a chunk of some panels, side by side in double precision.
fn widen<'b>(panels: &[&Panel], chunk: usize, buffer: &'b mut Mat<f64>) -> MatRef<'b, f64> {
    let rows = panels[0].chunk(chunk).nrows();
    vectorised(
        #[inline(always)]
        || {
            for (at, entries) in panels.iter().flat_map(|panel| panel.chunks[chunk].chunks_exact(rows)).enumerate() {
                for (value, &entry) in buffer.col_as_slice_mut(at).iter_mut().zip(entries) {
                    *value = f64::from(entry);
                }
            }
        },
    );
    buffer.subrows(0, rows)
}

fn multiply<T: ComplexField>(
    out: MatMut<'_, T>,
    shape: BlockStructure,
    accum: Accum,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
) {
    let full = BlockStructure::Rectangular;
    matmul(out, shape, accum, left, full, right, full, T::one_impl(), Par::Seq);
}
