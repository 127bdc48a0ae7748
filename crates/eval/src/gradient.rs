//! The kernel for gradients: one forward sweep, then a reverse sweep for each output.
//!
//! A value's adjoint lives in the value's own place, so the reverse sweeps need as few places as the forward one.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use crate::tape::{Finish, Tape};
use crate::tile::{self, Axis, Scratch, Tile, tile};

/// Vectors in a full tile. A reverse step holds several tiles in registers, so these are narrower than for values.
const VECTORS: usize = 4;

/// For each output, the runs of steps that it depends on, last first.
pub(crate) fn sweeps(tape: &Tape) -> Vec<Vec<Range<usize>>> {
    let sweep = |&output: &u32| {
        let (mut needed, mut steps) = (vec![false; tape.places], Vec::new());
        needed[output as usize] = true;
        for (at, step) in tape.steps.iter().enumerate().rev() {
            if std::mem::take(&mut needed[step.target as usize]) {
                steps.push(at);
                tape.for_each_operand(step, |operand| needed[operand as usize] = true);
            }
        }
        steps.chunk_by(|a, b| *a == b + 1).map(|run| run[run.len() - 1]..run[0] + 1).collect()
    };
    tape.outputs.iter().map(sweep).collect()
}

/// What the forward sweep leaves for the reverse ones, by step.
struct Trail<'a, S: Simd, const N: usize> {
    /// For a ReLU, maximum or minimum, the lanes in which the step's value is its sum.
    passes: Vec<[S::m64s; N]>,
    /// For a product, its sum and its other factor. Empty if the tape has no product.
    factors: &'a mut [[Tile<S, N>; 2]],
}

impl<S: Simd, const N: usize> Trail<'_, S, N> {
    /// Runs every step.
    ///
    /// A ReLU at exactly zero passes: a value that is carried as relu(y + 1) then keeps its slope at y = −1, and
    /// relu(u) + relu(−u) has slope zero at u = 0.
    #[inline(always)]
    fn forward(&mut self, simd: S, tape: &Tape, values: &mut [Tile<S, N>]) {
        for (at, step) in tape.steps.iter().enumerate() {
            let sum = tape.sum(simd, step, values);
            let value = step.finish.apply(simd, sum, values);
            if let Some(factor) = step.finish.factor() {
                self.factors[at] = [sum, values[factor as usize]];
            } else {
                for (i, passes) in self.passes[at].iter_mut().enumerate() {
                    *passes = simd.equal_f64s(value[i], sum[i]);
                }
            }
            values[step.target as usize] = value;
        }
    }

    /// Hands the adjoint of step `at` to its operands, and leaves zero in its place.
    #[inline(always)]
    fn reverse(&self, simd: S, tape: &Tape, at: usize, adjoints: &mut [Tile<S, N>]) {
        let step = &tape.steps[at];
        let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
        let adjoint = std::mem::replace(&mut adjoints[step.target as usize], [zero; N]);
        let of_sum = if let Some(place) = step.finish.factor() {
            let [sum, factor] = &self.factors[at];
            add_product(simd, &mut adjoints[place as usize], sum, &adjoint);
            tile!(i => simd.mul_f64s(factor[i], adjoint[i]))
        } else {
            tile!(i => simd.select_f64s(self.passes[at][i], adjoint[i], zero))
        };
        match step.finish {
            Finish::TimesPlus(_, b) => add_product(simd, &mut adjoints[b as usize], &[one; N], &adjoint),
            Finish::TimesMinus(_, b) => {
                add_product(simd, &mut adjoints[b as usize], &[simd.neg_f64s(one); N], &adjoint)
            }
            Finish::Max(a) | Finish::Min(a) => {
                let rest = tile!(i => simd.sub_f64s(adjoint[i], of_sum[i]));
                add_product(simd, &mut adjoints[a as usize], &[one; N], &rest);
            }
            Finish::Plain | Finish::Relu | Finish::Times(_) => {}
        }
        for term in tape.terms_of(step) {
            add_product(simd, &mut adjoints[term.place as usize], &[simd.splat_f64s(term.weight); N], &of_sum);
        }
    }
}

#[inline(always)]
fn add_product<S: Simd, const N: usize>(simd: S, target: &mut Tile<S, N>, a: &Tile<S, N>, b: &Tile<S, N>) {
    *target = tile!(i => simd.mul_add_e_f64s(a[i], b[i], target[i]));
}

/// Evaluates and differentiates `tape` at each row of `points`, and tells whether all are in the box.
pub(crate) struct Gradients<'a> {
    pub tape: &'a Tape,
    pub sweeps: &'a [Vec<Range<usize>>],
    pub axes: &'a [Axis],
    pub rows: usize,
    pub points: &'a [f64],
    pub values: &'a mut [f64],
    pub gradients: &'a mut [f64],
}

impl Gradients<'_> {
    #[inline(always)]
    fn run<S: Simd, const N: usize>(&mut self, simd: S, rows: Range<usize>) -> bool {
        if rows.is_empty() {
            return true;
        }
        let (tape, zero) = (self.tape, [simd.splat_f64s(0.0); N]);
        let (dimension, width) = (tape.inputs, tape.outputs.len());
        let mut scratch = Scratch::take();
        let saved = if tape.multiplies { 2 * tape.steps.len() } else { 0 };
        let (places, factors) = scratch.tiles::<S, N>(tape.places + saved).split_at_mut(tape.places);
        let passes = vec![[simd.less_than_f64s(zero[0], zero[0]); N]; tape.steps.len()];
        let mut trail = Trail::<S, N> { passes, factors: factors.as_chunks_mut().0 };
        for first in rows.clone().step_by(N * S::F64_LANES) {
            let count = (rows.end - first).min(N * S::F64_LANES);
            if !tile::load(simd, self.axes, &self.points[first * dimension..], count, places) {
                return false;
            }
            trail.forward(simd, tape, places);
            let values = &mut self.values[first * width..][..count * width];
            for (output, &place) in tape.outputs.iter().enumerate() {
                tile::store::<S, N>(&places[place as usize], values, width, output);
            }

            let adjoints = &mut *places;
            adjoints.fill(zero);
            let gradients = &mut self.gradients[first * width * dimension..][..count * width * dimension];
            for (output, (&place, sweep)) in tape.outputs.iter().zip(self.sweeps).enumerate() {
                adjoints[place as usize] = [simd.splat_f64s(1.0); N];
                for run in sweep {
                    for at in run.clone().rev() {
                        trail.reverse(simd, tape, at, adjoints);
                    }
                }
                for (variable, axis) in self.axes.iter().enumerate() {
                    let adjoint = std::mem::replace(&mut adjoints[variable], zero);
                    let slope = tile!(i => simd.mul_f64s(adjoint[i], simd.splat_f64s(axis.scale)));
                    tile::store::<S, N>(&slope, gradients, width * dimension, output * dimension + variable);
                }
            }
        }
        true
    }
}

impl WithSimd for Gradients<'_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> bool {
        let wide = tile::rows_in_wide_tiles::<S, VECTORS>(self.rows);
        self.run::<S, VECTORS>(simd, 0..wide) && self.run::<S, 1>(simd, wide..self.rows)
    }
}
