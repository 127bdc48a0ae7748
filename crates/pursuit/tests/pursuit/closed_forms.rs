//! Problems of ordinary size whose answers are known.

use std::f64::consts::TAU;
use std::ops::ControlFlow;

use certnet_pursuit::{Error, Field, Problem};

use crate::{assert_encloses, normal, solve, value};

/// Rows of the unitary Fourier matrix of order `order`.
fn fourier(rows: impl Iterator<Item = usize>, order: usize) -> Vec<f64> {
    let angles = rows.flat_map(|row| (0..order).map(move |column| TAU * (row * column % order) as f64 / order as f64));
    angles.flat_map(|angle| [angle.cos(), angle.sin()].map(|part| part / (order as f64).sqrt())).collect()
}

fn complex_product(matrix: &[f64], x: &[f64]) -> Vec<f64> {
    let add =
        |[re, im]: [f64; 2], (a, x): (&[f64], &[f64])| [re + a[0] * x[0] - a[1] * x[1], im + a[0] * x[1] + a[1] * x[0]];
    matrix.chunks(x.len()).flat_map(|row| row.chunks(2).zip(x.chunks(2)).fold([0.0; 2], add)).collect()
}

/// A Gaussian matrix, the measurements of a vector with 12 entries, and its 1-norm.
fn sensing(height: usize, width: usize) -> (Vec<f64>, Vec<f64>, f64) {
    let (matrix, x) = (normal(height * width, 1), normal(12, 2));
    let y = matrix.chunks(width).map(|row| row.iter().zip(&x).map(|(a, x)| a * x).sum()).collect();
    (matrix, y, x.iter().map(|x| x.abs()).sum())
}

#[test]
fn a_unitary_matrix_shrinks_each_modulus_alike() {
    let (matrix, x) = (fourier(0..64, 64), normal(128, 3));
    for cut in [0.0, 1e-6, 0.3, 2.0] {
        let moduli = || x.chunks(2).map(|x| x[0].hypot(x[1]));
        let epsilon = moduli().map(|size| size.min(cut).powi(2)).sum::<f64>().sqrt();
        let found = solve(Field::Complex, &matrix, &complex_product(&matrix, &x), epsilon);
        assert_encloses(found.value, moduli().map(|size| (size - cut).max(0.0)).sum(), 1e-13);
    }
}

#[test]
fn a_sparse_spectrum_is_recovered_from_few_samples() {
    // The squares modulo a prime give columns that are nearly orthogonal.
    let (matrix, mut x) = (fourier((1..=63).map(|row| row * row % 127), 127), vec![0.0; 254]);
    x[10..16].copy_from_slice(&[3.0, 4.0, 0.0, -1.0, -0.6, 0.8]);
    let found = solve(Field::Complex, &matrix, &complex_product(&matrix, &x), 0.0);
    assert_encloses(found.value, 7.0, 1e-13);
    assert!(found.minimiser_estimate.iter().zip(x).all(|(found, x)| (found - x).abs() <= 1e-8));
}

#[test]
fn the_value_follows_the_units() {
    let (matrix, y, size) = sensing(80, 300);
    let scaled = |values: &[f64], power| Vec::from_iter(values.iter().map(|value| value * 2f64.powi(power)));
    let noisy = value(&matrix, &y, 2.0).limits().0;
    for (a, b) in [(0, 0), (900, 900), (-900, -900), (-400, 500), (500, -400)] {
        let (matrix, y, unit) = (scaled(&matrix, a), scaled(&y, b), 2f64.powi(b - a));
        assert_encloses(value(&matrix, &y, 0.0), size * unit, 1e-13);
        assert_encloses(value(&matrix, &y, 2f64.powi(b + 1)), noisy * unit, 1e-13);
    }
    assert_encloses(value(&matrix, &y, 1e-200), size, 1e-13);
}

#[test]
fn threads_change_nothing_and_work_can_be_cancelled() {
    let (matrix, y, _) = sensing(200, 2000);
    let problem = Problem::new(Field::Real, &matrix, &y, 1.0).unwrap();
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| problem.solve(1e-8).unwrap())
    });
    assert!(one == three && one.value.meets(1e-8) && one.residual.get() <= 1.0);
    assert_eq!(problem.solve_with_progress(1e-8, |_| ControlFlow::Break(())), Err(Error::Cancelled));
}

/// The minimiser then has many tiny entries, which the search must resolve beside the large ones.
#[test]
fn slight_noise_still_gives_a_tight_enclosure() {
    let (matrix, y, size) = sensing(120, 480);
    let single = Vec::from_iter(y.iter().map(|&y| f64::from(y as f32)));
    for epsilon in [0.0, 1e-7, 1e-6] {
        assert_encloses(value(&matrix, &single, epsilon), size, 1e-6);
    }
}
