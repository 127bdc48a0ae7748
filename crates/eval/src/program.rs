//! The kernel for values.

use std::sync::Arc;

use faer::{Accum, Mat, MatMut, MatRef, Par};
use pulp::bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::tape::{Finish, Tape};
use crate::tile::{self, Axis, Scratch, Tile};

/// Vectors in a full tile: enough independent sums to hide the latency of two FMA units.
const VECTORS: usize = 8;

/// A part of a model, which takes what the part before it gives.
#[derive(Clone, Debug)]
pub(crate) enum Stage {
    Sparse(Arc<Tape>),
    /// finish(x W + b) for a row x.
    Dense {
        weights: Mat<f64>,
        biases: Vec<f64>,
        finish: Finish,
    },
}

impl Stage {
    fn places(&self) -> usize {
        match self {
            Self::Sparse(tape) => tape.places,
            Self::Dense { weights, .. } => weights.nrows(),
        }
    }

    fn outputs(&self) -> usize {
        match self {
            Self::Sparse(tape) => tape.outputs.len(),
            Self::Dense { biases, .. } => biases.len(),
        }
    }

    #[inline(always)]
    fn run<S: Simd, const N: usize>(&self, simd: S, places: &mut [Tile<S, N>], outputs: &mut [Tile<S, N>]) {
        match self {
            Self::Sparse(tape) => {
                tape.run(simd, places);
                for (output, &place) in outputs.iter_mut().zip(&tape.outputs) {
                    *output = places[place as usize];
                }
            }
            Self::Dense { weights, biases, finish } => {
                let (inputs, outputs) = (&places[..weights.nrows()], &mut outputs[..biases.len()]);
                for (output, &bias) in outputs.iter_mut().zip(biases) {
                    *output = [simd.splat_f64s(bias); N];
                }
                add_product(cast_slice_mut(outputs.as_flattened_mut()), cast_slice(inputs.as_flattened()), weights);
                for output in outputs {
                    *output = finish.apply(simd, *output, &[]);
                }
            }
        }
    }
}

/// sums += inputs · weights, where both hold one column of points for each unit.
fn add_product(sums: &mut [f64], inputs: &[f64], weights: &Mat<f64>) {
    let points = inputs.len() / weights.nrows();
    let sums = MatMut::from_column_major_slice_mut(sums, points, weights.ncols());
    let inputs = MatRef::from_column_major_slice(inputs, points, weights.nrows());
    faer::linalg::matmul::matmul(sums, Accum::Add, inputs, weights.as_ref(), 1.0, Par::Seq);
}

/// Evaluates `stages` at each row of `points`, and tells whether all are in the box.
pub(crate) struct Values<'a> {
    pub stages: &'a [Stage],
    pub axes: &'a [Axis],
    pub rows: usize,
    pub points: &'a [f64],
    pub values: &'a mut [f64],
}

impl Values<'_> {
    #[inline(always)]
    fn run<S: Simd, const N: usize>(&mut self, simd: S, rows: std::ops::Range<usize>) -> bool {
        if rows.is_empty() {
            return true;
        }
        let largest = |size: fn(&Stage) -> usize| self.stages.iter().map(size).max().unwrap_or(0);
        let (width, place_count) = (self.values.len() / self.rows, largest(Stage::places));
        let mut scratch = Scratch::take();
        let (places, outputs) = scratch.tiles::<S, N>(place_count + largest(Stage::outputs)).split_at_mut(place_count);
        for first in rows.clone().step_by(N * S::F64_LANES) {
            let count = (rows.end - first).min(N * S::F64_LANES);
            if !tile::load(simd, self.axes, &self.points[first * self.axes.len()..], count, places) {
                return false;
            }
            let mut given = 0;
            for stage in self.stages {
                places[..given].copy_from_slice(&outputs[..given]);
                stage.run(simd, places, outputs);
                given = stage.outputs();
            }
            for (column, output) in outputs[..width].iter().enumerate() {
                tile::store::<S, N>(output, &mut self.values[first * width..][..count * width], width, column);
            }
        }
        true
    }
}

impl WithSimd for Values<'_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> bool {
        let wide = tile::rows_in_wide_tiles::<S, VECTORS>(self.rows);
        self.run::<S, VECTORS>(simd, 0..wide) && self.run::<S, 1>(simd, wide..self.rows)
    }
}
