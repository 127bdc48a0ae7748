//! Long columns held in single precision, and their inner products.

use std::ops::Range;

use certnet_bound::Bound;
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::traits::ComplexField;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::dense::{dot, shortest_run};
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

    /// The panel nearest to the columns of this `length` in `block`.
    pub(crate) fn round(block: &[f64], length: usize) -> Self {
        let run = shortest_run(block.len());
        let scales: Vec<f64> = block.par_chunks(length).with_min_len(run).map(scale).collect();
        let round = |first: usize| {
            let rows = CHUNK.min(length - first);
            let (mut entries, mut squares) = (vec![0.0; rows * scales.len()], Vec::new());
            let mut remainders = vec![0.0; if length <= SHORT { entries.len() } else { 0 }];
            vectorised(
                #[inline(always)]
                || {
                    let mut held = [0.0; CHUNK];
                    for (at, (entries, &scale)) in entries.chunks_exact_mut(rows).zip(&scales).enumerate() {
                        let (values, inverse) = (&block[at * length + first..][..rows], scale.recip());
                        for ((entry, held), value) in entries.iter_mut().zip(&mut held).zip(values) {
                            *entry = if (value * inverse).abs() < NEGLIGIBLE { 0.0 } else { (value * inverse) as f32 };
                            *held = f64::from(*entry);
                        }
                        let remainders = remainders.get_mut(at * rows..).unwrap_or_default();
                        for ((remainder, held), value) in remainders.iter_mut().zip(&mut held).zip(values) {
                            *remainder = (value * inverse - *held) as f32;
                            *held += f64::from(*remainder);
                        }
                        squares.push(dot(&held[..rows], &held[..rows]));
                    }
                },
            );
            ((entries, remainders), squares)
        };
        let firsts = (0..length).into_par_iter().step_by(CHUNK).with_min_len(run);
        let ((chunks, remainders), squares): (_, Vec<Vec<f64>>) = firsts.map(round).collect();
        let square = |(at, scale): (usize, &f64)| squares.iter().map(|chunk| chunk[at]).sum::<f64>() * (scale * scale);
        Self { squares: scales.iter().enumerate().map(square).collect(), scales, chunks, remainders }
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
        let mut sums = match precision {
            Precision::Single => self.single_sums(others, shape),
            // The first factor is the one that gets copied, so it is the narrower.
            Precision::Double if scales.len() < self.width() => {
                double_sums(others, &[self], shape).transpose().to_owned()
            }
            Precision::Double => double_sums(&[self], others, shape),
        };
        for (at, right) in scales.iter().enumerate() {
            sums.col_as_slice_mut(at).iter_mut().zip(&self.scales).for_each(|(sum, left)| *sum *= left * right);
        }
        sums
    }

    /// [`Panel::products`] without the scales, in single precision within each chunk.
    fn single_sums(&self, others: &[&Self], shape: BlockStructure) -> Mat<f64> {
        let mut sums = Mat::zeros(self.width(), total_width(others));
        let mut partial = Mat::<f32>::zeros(sums.nrows(), sums.ncols());
        for chunk in 0..self.chunks.len() {
            let (left, mut first) = (self.chunk(chunk).transpose(), 0);
            for other in others {
                multiply(partial.subcols_mut(first, other.width()), shape, Accum::Replace, left, other.chunk(chunk));
                first += other.width();
            }
            accumulate(&mut sums, &partial);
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

fn total_width(panels: &[&Panel]) -> usize {
    panels.iter().map(|panel| panel.width()).sum()
}

/// `left`ᵀ `right` without the scales. A triangular `shape` says that they are the same panel. Each chunk is summed
/// apart, which keeps the rounding small.
fn double_sums(left: &[&Panel], right: &[&Panel], shape: BlockStructure) -> Mat<f64> {
    let (is_own, mut sums) = (shape.is_lower(), Mat::zeros(total_width(left), total_width(right)));
    let (mut first, mut second) = (buffer(sums.nrows()), buffer(if is_own { 0 } else { sums.ncols() }));
    let mut partial = sums.clone();
    for chunk in 0..left[0].chunks.len() {
        let first = widen(left, chunk, &mut first);
        let second = if is_own { first } else { widen(right, chunk, &mut second) };
        multiply(partial.as_mut(), shape, Accum::Replace, first.transpose(), second);
        accumulate(&mut sums, &partial);
    }
    sums
}

/// The power of two at or below the largest of `values`, within the range in which its inverse is normal.
fn scale(values: &[f64]) -> f64 {
    let largest = vectorised(
        #[inline(always)]
        || {
            let mut largest = 0;
            for value in values {
                largest = value.abs().to_bits().max(largest);
            }
            largest
        },
    );
    f64::from_bits((largest >> 52).clamp(1, 2045) << 52)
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
            let remainders = panels.iter().map(|panel| &panel.remainders[chunk]);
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
