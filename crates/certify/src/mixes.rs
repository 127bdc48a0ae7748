//! The residual's terms as mixes x_ν of the frame's columns, in dense blocks so that products with them are fast.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

use crate::dense::{add_scaled, gather, shortest_run};
use crate::frame::Frame;
use crate::series::Series;
use crate::terms::{Part, Terms};

/// The matrix X with column ν for x_ν. Rows of the residual are listed in an order of the caller's choice.
pub(crate) struct Mixes {
    blocks: Vec<Block>,
}

/// What one term t, or the load, puts into X.
struct Block {
    /// The frame's columns.
    columns: Range<usize>,
    /// The rising places of the ν that have a part here.
    places: Vec<usize>,
    values: Mat<f64>,
}

impl Mixes {
    /// Row `r` of `terms` goes to `places[r]`. An entry is the sum of at most two numbers, from ν − e_j and ν + e_j.
    pub(crate) fn new(frame: &Frame, series: &Series, terms: &Terms, places: &[usize]) -> Self {
        let block = |columns: Range<usize>, parts: &[Part], add: &dyn Fn(&Part, &mut [f64])| {
            let mut parts: Vec<&Part> = parts.iter().collect();
            parts.sort_by_key(|part| places[part.row]);
            let by_row: Vec<_> = parts.chunk_by(|first, second| first.row == second.row).collect();
            let mut values = Mat::zeros(columns.len(), by_row.len());
            for (at, parts) in by_row.iter().enumerate() {
                parts.iter().for_each(|part| add(part, values.col_as_slice_mut(at)));
            }
            Block { columns, places: by_row.iter().map(|parts| places[parts[0].row]).collect(), values }
        };
        let mut blocks = Vec::new();
        let mut loads = terms.loads.clone();
        loads.sort_by_key(|part| part.source);
        for parts in loads.chunk_by(|first, second| first.source == second.source) {
            blocks.push(block(parts[0].source..parts[0].source + 1, parts, &|part, entry| entry[0] += part.weight));
        }
        let of_term = |(t, parts): (usize, &Vec<Part>)| {
            let add = |part: &Part, entries: &mut [f64]| {
                let coefficients = series.coefficients.col_as_slice(part.source);
                entries.iter_mut().zip(&frame.kept[t]).for_each(|(entry, &a)| *entry -= part.weight * coefficients[a]);
            };
            (!frame.kept[t].is_empty()).then(|| block(frame.columns_of(t), parts, &add))
        };
        let run = shortest_run(terms.rows() * frame.columns());
        blocks.par_extend(terms.parts.par_iter().enumerate().with_min_len(run).filter_map(of_term));
        Self { blocks }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.blocks.iter().map(|block| 8 * (block.columns.len() + 1) * block.places.len()).sum()
    }

    /// Makes the first columns of `out` `left` x_ν, for each ν in `places`. `scratch` is as large as `out`.
    pub(crate) fn multiply(&self, left: MatRef<'_, f64>, places: Range<usize>, [out, scratch]: [&mut Mat<f64>; 2]) {
        let height = left.nrows();
        out.submatrix_mut(0, 0, height, places.len()).fill(0.0);
        for block in &self.blocks {
            let [first, end] = [places.start, places.end].map(|place| block.places.partition_point(|&at| at < place));
            let (left, values) = (left.get(.., block.columns.clone()), block.values.get(.., first..end));
            if end - first == places.len() {
                matmul(out.submatrix_mut(0, 0, height, end - first), Accum::Add, left, values, 1.0, Par::Seq);
            } else if first < end {
                matmul(scratch.submatrix_mut(0, 0, height, end - first), Accum::Replace, left, values, 1.0, Par::Seq);
                crate::lanes::vectorised(
                    #[inline(always)]
                    || {
                        for (at, place) in block.places[first..end].iter().enumerate() {
                            let sums = &mut out.col_as_slice_mut(place - places.start)[..height];
                            add_scaled(sums, 1.0, scratch.col_as_slice(at));
                        }
                    },
                );
            }
        }
    }

    /// `left` X, for `count` places.
    pub(crate) fn left_product(&self, left: MatRef<'_, f64>, count: usize) -> Mat<f64> {
        let [mut out, mut scratch] = [(); 2].map(|()| Mat::zeros(left.nrows(), count));
        self.multiply(left, 0..count, [&mut out, &mut scratch]);
        out
    }

    /// X `weights`ᵀ, in a frame of this many `columns`.
    pub(crate) fn combine(&self, columns: usize, weights: &Mat<f64>) -> Mat<f64> {
        let mut out = Mat::zeros(columns, weights.nrows());
        for block in &self.blocks {
            let (out, weights) =
                (out.get_mut(block.columns.clone(), ..), gather(weights, block.places.iter().copied()));
            matmul(out, Accum::Replace, &block.values, weights.transpose(), 1.0, Par::Seq);
        }
        out
    }
}
