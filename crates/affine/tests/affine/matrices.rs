//! The operator of given matrices keeps its contract, in exact arithmetic.

use certnet_affine::{DualNorm, MatrixProblem, Scaled, SolveError, SparseMatrix, Symbolic, System};
use certnet_gpc::MultiIndex;
use dashu_ratio::RBig;
use faer::Mat;
use rand::RngExt;

use crate::grid::{Grid, eliminate, exact, random, random_block, scaled};

const SIZE: usize = 9;

/// Σ w_i s_i s_iᵀ over the second differences s_i of a clamped beam, which has positive entries off its diagonal.
fn beam(size: usize, mut weight: impl FnMut(usize) -> f64) -> SparseMatrix {
    let mut entries = Vec::new();
    for node in 0..size {
        let (w, stencil) = (weight(node), || (0..=node as u32).rev().zip([1.0, -2.0, 1.0]));
        entries.extend(stencil().flat_map(|(i, a)| stencil().map(move |(k, b)| (i, k, w * a * b))));
    }
    SparseMatrix::new(size, size, entries).unwrap()
}

/// A definite matrix, a semidefinite one of either sign, and an indefinite one. Weights are multiples of 2⁻²⁰, so
/// that entries at one place add up exactly.
fn random_matrices(seed: u64) -> Vec<Scaled> {
    let mut rng = random(seed);
    let mut matrix = |low: f64, high: f64, leak: f64| {
        let mut weight = |_| (rng.random_range(low..high).clamp(-1.0, 2.0) * 1048576.0).round() / 1048576.0;
        let mut sparse = |node| if low == 0.0 && node % 2 == 0 { 0.0 } else { weight(node) };
        if seed.is_multiple_of(2) { Grid::new(&[3, 3], leak, &mut sparse).matrix() } else { beam(SIZE, sparse) }
    };
    vec![
        scaled(matrix(1.0, 2.0, 1.0), &[1.1, 0.1, 0.0]),
        scaled(matrix(0.0, 1.0, 0.0), &[0.7, -0.3, 0.35]),
        scaled(matrix(-1.0, -0.1, 0.0), &[0.0, 0.0, 0.1]),
        scaled(matrix(-1.0, 1.0, 0.0), &[0.0, 0.3, 0.1]),
    ]
}

fn system(matrices: &[Scaled]) -> System {
    let parameters = matrices[0].factor.dimension();
    MatrixProblem { parameters, matrices: matrices.to_vec(), loads: Vec::new(), outputs: Vec::new() }.system().unwrap()
}

fn verify(system: &System) -> Result<DualNorm, SolveError> {
    DualNorm::new(&Symbolic::new(system.operator.pattern()).unwrap(), &*system.operator)
}

/// Σ_t `weights[t]` A_t.
fn exact_matrix(matrices: &[Scaled], weights: [f64; 3]) -> Vec<Vec<RBig>> {
    let mut sum = vec![vec![RBig::ZERO; SIZE]; SIZE];
    for Scaled { matrix, factor } in matrices {
        for (index, weight) in [MultiIndex::zero(), MultiIndex::unit(0), MultiIndex::unit(1)].iter().zip(weights) {
            let scale = exact(weight) * exact(factor.coefficient(index));
            matrix.entries().iter().for_each(|&(i, k, value)| sum[i as usize][k as usize] += &scale * exact(value));
        }
    }
    sum
}

#[test]
fn the_envelope_is_below_the_matrix_at_every_corner() {
    for seed in 0..12 {
        // Fewer matrices leave no room but what rounding was given.
        let matrices = &random_matrices(seed)[..1 + seed as usize / 2 % 4];
        let system = system(matrices);
        assert!(verify(&system).is_ok() && system.operator.contrast() < 0.9, "seed {seed}");
        let envelope = system.operator.envelope();
        for corner in [[1.0, 1.0, 1.0], [1.0, 1.0, -1.0], [1.0, -1.0, 1.0], [1.0, -1.0, -1.0]] {
            let mut gap = exact_matrix(matrices, corner);
            for ((i, k), &value) in system.operator.pattern().entries().zip(&envelope.values) {
                gap[i][k] -= exact(value);
            }
            assert!(eliminate(gap, SIZE).is_some(), "seed {seed}, corner {corner:?}");
        }
    }
}

#[test]
fn profiles_cover_the_rounding_of_products() {
    for seed in 0..4 {
        let matrices = random_matrices(seed);
        let system = system(&matrices);
        let (operator, vectors) = (&system.operator, random_block(SIZE, 2, seed));
        let mut applied = Mat::zeros(SIZE, 3);
        operator.apply(vectors.as_ref(), &[(0, 1), (1, 1), (2, 1)], applied.as_mut());
        let projected = operator.project(vectors.subcols(0, 1), vectors.subcols(1, 1));
        let (norm, profiles) = (verify(&system).unwrap(), operator.profiles(vectors.as_ref()));
        let (mut application, mut projection) = (0.0, 0.0);
        for term in 0..3 {
            let matrix = exact_matrix(&matrices, std::array::from_fn(|t| f64::from(t == term)));
            let dot =
                |row: &[RBig], column| (0..SIZE).fold(RBig::ZERO, |s, k| s + &row[k] * exact(vectors[(k, column)]));
            let image: Vec<RBig> = matrix.iter().map(|row| dot(row, 1)).collect();
            let miss = |truth: &RBig, computed| (truth - exact(computed)).to_f64().value().abs();
            let squares = (0..SIZE).map(|i| miss(&image[i], applied[(i, term)]).powi(2) / norm.diagonal()[i]);
            application += squares.sum::<f64>().sqrt();
            projection += miss(&dot(&image, 0), projected[term][(0, 0)]);
        }
        let bounds = [profiles[1].application_error, profiles[0].projection_error * profiles[1].projection_error];
        for (error, bound) in [application, projection].into_iter().zip(bounds) {
            assert!(0.0 < error && error <= bound.get() && bound.get() < 1e-8, "seed {seed}: {error}, {bound:?}");
        }
    }
}

#[test]
fn a_beam_with_a_stiffness_of_both_signs_is_certified_only_while_it_is_definite() {
    let with_spread = |spread| {
        let wavy = beam(200, |node| if node % 50 < 25 { 1.0 } else { -1.0 });
        system(&[scaled(beam(200, |_| 1.0), &[1.0, 0.0]), scaled(wavy, &[0.0, spread])])
    };
    let mild = with_spread(0.8);
    assert!(verify(&mild).is_ok() && (0.8..0.83).contains(&mild.operator.contrast()));
    assert_eq!(verify(&with_spread(1.001)).err(), Some(SolveError::NotCertified));
}
