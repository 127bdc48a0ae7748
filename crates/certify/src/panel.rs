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
const SINGLE_ROUNDOFF: f64 = f32::EPSILON as f64 / 2.0;
/// An entry below this share of its column's scale is held as zero, so that no product is subnormal.
const NEGLIGIBLE: f64 = 1e-18;
/// Columns up to this length also keep what single precision loses. It would raise their lower floor of rounding.
const SHORT: usize = 2048;

pub(crate) struct Panel {
    /// The power of two by which each column's entries are multiplied. The largest entry is then 1 or more.
    scales: Vec<f64>,
    /// Each held column's inner product with itself, in double precision.
    pub(crate) squares: Vec<f64>,
    /// By chunk, then column, then row: the order in which they are read.
    chunks: Vec<Vec<f32>>,
    /// What is added to each entry in double precision, if the columns are short.
    remainders: Vec<Vec<f32>>,
}

/// The arithmetic of an inner product.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precision {
    Single,
    Double,
}

impl Panel {
    /// ‖given − held column‖₂ ≤ this · ‖held column‖₂, apart from underflow in double precision. An entry errs by at
    /// most 2⁻²⁴ of itself, or 2⁻⁴⁷ in a short column, or by [`NEGLIGIBLE`] of the largest.
    pub(crate) fn rounding(length: usize) -> Bound {
        Bound::of(1.01 * if length <= SHORT { 2.0 * SINGLE_ROUNDOFF * SINGLE_ROUNDOFF } else { SINGLE_ROUNDOFF })
    }

    /// The most roundings in double precision behind a term of an inner product.
    pub(crate) fn roundings(length: usize) -> usize {
        length.min(CHUNK) + length.div_ceil(CHUNK) + 1
    }

    /// What single precision adds to the error of an inner product, as a share of the product of the two norms.
    pub(crate) fn single_error() -> Bound {
        Bound::of((CHUNK + 4) as f64 * SINGLE_ROUNDOFF)
    }

    /// The panel nearest to `block`, which then takes its values.
    pub(crate) fn round(block: &mut Mat<f64>) -> Self {
        let (length, width) = block.shape();
        let zeros = |length: usize| {
            (0..length).step_by(CHUNK).map(|first| vec![0.0; CHUNK.min(length - first) * width]).collect()
        };
        let (chunks, remainders) = (zeros(length), zeros(if length <= SHORT { length } else { 0 }));
        let mut panel = Self { scales: Vec::new(), squares: Vec::new(), chunks, remainders };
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
                    let mut square = 0.0;
                    for (chunk, values) in values.chunks_mut(CHUNK).enumerate() {
                        let entries = &mut panel.chunks[chunk][at * values.len()..];
                        for (entry, value) in entries.iter_mut().zip(&*values) {
                            let scaled = value * inverse;
                            *entry = if scaled.abs() < NEGLIGIBLE { 0.0 } else { scaled as f32 };
                        }
                        if let Some(remainders) = panel.remainders.get_mut(chunk) {
                            for ((remainder, &entry), value) in
                                remainders[at * values.len()..].iter_mut().zip(&*entries).zip(values.iter_mut())
                            {
                                *remainder = (*value * inverse - f64::from(entry)) as f32;
                                *value = (f64::from(entry) + f64::from(*remainder)) * scale;
                            }
                        } else {
                            values
                                .iter_mut()
                                .zip(&*entries)
                                .for_each(|(value, &entry)| *value = f64::from(entry) * scale);
                        }
                        square += dot(values, values);
                    }
                    panel.scales.push(scale);
                    panel.squares.push(square);
                }
            },
        );
        panel
    }

    pub(crate) fn width(&self) -> usize {
        self.scales.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.chunks.iter().chain(&self.remainders).map(|chunk| 4 * chunk.len()).sum()
    }

    /// `self`ᵀ times the columns of all `others`. For a panel with itself alone, only the lower triangle.
    pub(crate) fn products(&self, others: &[&Self], precision: Precision) -> Mat<f64> {
        let is_own = matches!(others, [other] if std::ptr::eq(self, *other));
        let shape = if is_own { BlockStructure::TriangularLower } else { BlockStructure::Rectangular };
        let scales: Vec<f64> = others.iter().flat_map(|other| &other.scales).copied().collect();
        let mut sums = Mat::zeros(self.width(), scales.len());
        // Each chunk is summed apart, which keeps the rounding small.
        if precision == Precision::Double {
            let (mut left, mut right) = (buffer(self.width()), buffer(if is_own { 0 } else { scales.len() }));
            // The first factor is the one that gets copied, so it is the narrower.
            let is_swapped = scales.len() < self.width();
            let mut partial = if is_swapped { Mat::zeros(scales.len(), self.width()) } else { sums.clone() };
            let mut totals = partial.clone();
            for chunk in 0..self.chunks.len() {
                let left = widen(&[self], chunk, &mut left);
                let right = if is_own { left } else { widen(others, chunk, &mut right) };
                let (first, second) = if is_swapped { (right, left) } else { (left, right) };
                multiply(partial.as_mut(), shape, Accum::Replace, first.transpose(), second);
                accumulate(&mut totals, &partial);
            }
            sums = if is_swapped { totals.transpose().to_owned() } else { totals };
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
                accumulate(&mut sums, &partial);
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
            let remainders = panels.iter().filter_map(|panel| panel.remainders.get(chunk));
            for (at, entries) in remainders.flat_map(|remainders| remainders.chunks_exact(rows)).enumerate() {
                for (value, &entry) in buffer.col_as_slice_mut(at).iter_mut().zip(entries) {
                    *value += f64::from(entry);
                }
            }
        },
    );
    buffer.subrows(0, rows)
}

fn accumulate<T: Copy + Into<f64>>(sums: &mut Mat<f64>, partial: &Mat<T>) {
    vectorised(
        #[inline(always)]
        || {
            for at in 0..sums.ncols() {
                for (sum, &part) in sums.col_as_slice_mut(at).iter_mut().zip(partial.col_as_slice(at)) {
                    *sum += part.into();
                }
            }
        },
    );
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
