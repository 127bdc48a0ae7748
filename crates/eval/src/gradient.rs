//! The kernel for gradients: one forward sweep, then a reverse sweep for each output.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use crate::tape::{Finish, Step, Tape};
use crate::tile::{self, Axis, Tile, tile};

/// Vectors in a full tile. Every step keeps three tiles, so these are narrower than those for values.
const VECTORS: usize = 4;

/// For each output, the runs of steps that it depends on, last first.
pub(crate) fn sweeps(tape: &Tape) -> Vec<Vec<Range<usize>>> {
    let mut seen_by = vec![usize::MAX; tape.places];
    let sweep = |(output, &place): (usize, &u32)| {
        let (mut pending, mut steps) = (vec![place], Vec::new());
        while let Some(place) = pending.pop() {
            let Some(step) = (place as usize).checked_sub(tape.inputs) else { continue };
            if std::mem::replace(&mut seen_by[place as usize], output) != output {
                steps.push(step);
                tape.for_each_operand(&tape.steps[step], |operand| pending.push(operand));
            }
        }
        steps.sort_unstable();
        steps.chunk_by(|a, b| a + 1 == *b).rev().map(|run| run[0]..run[0] + run.len()).collect()
    };
    tape.outputs.iter().enumerate().map(sweep).collect()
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
        let mut scratch = tile::zeros::<S, N>(2 * tape.places + tape.steps.len());
        let (values, rest) = scratch.split_at_mut(tape.places);
        let (adjoints, sums) = rest.split_at_mut(tape.places);
        for first in rows.clone().step_by(N * S::F64_LANES) {
            let count = (rows.end - first).min(N * S::F64_LANES);
            if !tile::load(simd, self.axes, &self.points[first * dimension..], count, values) {
                return false;
            }
            for (step, sum) in tape.steps.iter().zip(sums.iter_mut()) {
                *sum = tape.sum(simd, step, values);
                values[step.target as usize] = step.finish.apply(simd, *sum, values);
            }
            let gradients = &mut self.gradients[first * width * dimension..][..count * width * dimension];
            for (output, (&place, sweep)) in tape.outputs.iter().zip(self.sweeps).enumerate() {
                let results = &mut self.values[first * width..][..count * width];
                tile::store::<S, N>(&values[place as usize], results, width, output);
                adjoints[place as usize] = [simd.splat_f64s(1.0); N];
                for run in sweep {
                    for (step, sum) in tape.steps[run.clone()].iter().zip(&sums[run.clone()]).rev() {
                        reverse(simd, tape, step, sum, values, adjoints);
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

/// Hands a step's adjoint to its operands, and leaves zero in its place.
///
/// A ReLU at exactly zero counts as active: a value that is carried as relu(y + 1) then keeps its slope at y = −1,
/// and relu(u) + relu(−u) has slope zero at u = 0.
#[inline(always)]
fn reverse<S: Simd, const N: usize>(
    simd: S,
    tape: &Tape,
    step: &Step,
    sum: &Tile<S, N>,
    values: &[Tile<S, N>],
    adjoints: &mut [Tile<S, N>],
) {
    let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
    let adjoint = std::mem::replace(&mut adjoints[step.target as usize], [zero; N]);
    let slope = match step.finish {
        Finish::Plain => [one; N],
        Finish::Relu => tile!(i => simd.select_f64s(simd.less_than_f64s(sum[i], zero), zero, one)),
        Finish::Times(a) | Finish::TimesPlus(a, _) | Finish::TimesMinus(a, _) => {
            add_scaled(simd, &mut adjoints[a as usize], sum, &adjoint);
            values[a as usize]
        }
        Finish::Max(a) | Finish::Min(a) => {
            let value = &values[step.target as usize];
            let lost = tile!(i => simd.select_f64s(simd.equal_f64s(value[i], sum[i]), zero, one));
            add_scaled(simd, &mut adjoints[a as usize], &lost, &adjoint);
            tile!(i => simd.sub_f64s(one, lost[i]))
        }
    };
    match step.finish {
        Finish::TimesPlus(_, b) => add_scaled(simd, &mut adjoints[b as usize], &[one; N], &adjoint),
        Finish::TimesMinus(_, b) => add_scaled(simd, &mut adjoints[b as usize], &[simd.neg_f64s(one); N], &adjoint),
        _ => {}
    }
    let of_sum = tile!(i => simd.mul_f64s(slope[i], adjoint[i]));
    for term in tape.terms_of(step) {
        add_scaled(simd, &mut adjoints[term.place as usize], &[simd.splat_f64s(term.weight); N], &of_sum);
    }
}

#[inline(always)]
fn add_scaled<S: Simd, const N: usize>(simd: S, target: &mut Tile<S, N>, a: &Tile<S, N>, b: &Tile<S, N>) {
    *target = tile!(i => simd.mul_add_e_f64s(a[i], b[i], target[i]));
}

impl WithSimd for Gradients<'_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> bool {
        let wide = tile::rows_in_wide_tiles::<S, VECTORS>(self.rows);
        self.run::<S, VECTORS>(simd, 0..wide) && self.run::<S, 1>(simd, wide..self.rows)
    }
}
