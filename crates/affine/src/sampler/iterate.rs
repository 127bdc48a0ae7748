//! Conjugate gradients for several matrices at once, all preconditioned by one factor.

use std::array::from_fn;

use faer::MatMut;

use crate::{Cholesky, Pattern};

/// The matrices that share each pass over the factor.
pub(super) const WIDTH: usize = 8;
/// The error in the energy norm falls by this factor.
const REDUCTION: f64 = 1e-14;

type Row = [f64; WIDTH];

/// The steps that Chebyshev's bound asks for, with eigenvalues in [1 − θ, 1 + θ]. It is infinite for θ ≥ 1.
pub(super) fn expected_steps(contrast: f64) -> f64 {
    let rate = contrast / (1.0 + (1.0 - contrast * contrast).sqrt());
    if rate < 1.0 { (0.5 * REDUCTION).ln() / rate.ln() } else { f64::INFINITY }
}

/// Replaces each lane b of `vectors` by A⁻¹ b, or leaves them all and returns false if `most_steps` are too few.
pub(super) fn solve(
    pattern: &Pattern,
    matrices: &[Row],
    preconditioner: &Cholesky,
    most_steps: usize,
    vectors: &mut [Row],
) -> bool {
    let zeros = vec![[0.0; WIDTH]; vectors.len()];
    let (mut residual, mut solution, mut direction, mut image) =
        (vectors.to_vec(), zeros.clone(), zeros.clone(), zeros);
    let (mut goal, mut previous) = (None, [f64::INFINITY; WIDTH]);
    for _ in 0..most_steps {
        image.copy_from_slice(&residual);
        preconditioner.solve(MatMut::from_row_major_slice_mut(image.as_flattened_mut(), vectors.len(), WIDTH));
        let energy = dot(&residual, &image);
        let goal: Row = *goal.get_or_insert(energy.map(|first| first * REDUCTION * REDUCTION));
        let done: [bool; WIDTH] = from_fn(|lane| energy[lane] <= goal[lane]);
        if done == [true; WIDTH] {
            vectors.copy_from_slice(&solution);
            return true;
        }
        let ratio =
            |divisor: Row| -> Row { from_fn(|lane| if done[lane] { 0.0 } else { energy[lane] / divisor[lane] }) };
        add_scaled(&mut image, ratio(previous), &direction);
        std::mem::swap(&mut image, &mut direction);
        multiply(pattern, matrices, &direction, &mut image);
        let step = ratio(dot(&direction, &image));
        add_scaled(&mut solution, step, &direction);
        add_scaled(&mut residual, step.map(|step| -step), &image);
        previous = energy;
    }
    false
}

fn add_product(sum: &mut Row, a: &Row, b: &Row) {
    *sum = from_fn(|lane| sum[lane] + a[lane] * b[lane]);
}

fn dot(a: &[Row], b: &[Row]) -> Row {
    let mut sum = [0.0; WIDTH];
    a.iter().zip(b).for_each(|(a, b)| add_product(&mut sum, a, b));
    sum
}

fn add_scaled(sums: &mut [Row], scale: Row, vectors: &[Row]) {
    sums.iter_mut().zip(vectors).for_each(|(sum, row)| add_product(sum, &scale, row));
}

fn multiply(pattern: &Pattern, matrices: &[Row], vectors: &[Row], products: &mut [Row]) {
    products.fill([0.0; WIDTH]);
    pattern.entries().enumerate().for_each(|(entry, (row, column))| {
        add_product(&mut products[row], &matrices[entry], &vectors[column]);
        if row != column {
            add_product(&mut products[column], &matrices[entry], &vectors[row]);
        }
    });
}
