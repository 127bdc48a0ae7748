use certnet_affine::{DualNorm, Envelope, SolveError, Symbolic};
use certnet_bound::Bound;
use dashu_ratio::RBig;
use faer::Mat;
use rand::RngExt;

use crate::grid::{Grid, eliminate, exact, random, random_block};

fn verify(grid: &Grid, slack: f64) -> Result<DualNorm, SolveError> {
    let envelope = Envelope { values: grid.values.clone(), slack: Bound::of(slack) };
    DualNorm::of_envelope(&Symbolic::new(&grid.pattern).unwrap(), &grid.pattern, &envelope)
}

fn norm_bound(norm: &DualNorm, mut column: Mat<f64>) -> f64 {
    let given = column.clone();
    norm.whiten(column.as_mut());
    let mut coloured = column.clone();
    norm.colour(coloured.as_mut());
    assert!((coloured - &given).norm_max() <= 1e-6 * given.norm_max());
    (Bound::norm(column.col(0).iter().copied()) * (Bound::of(1.0) + norm.whitening_error())).get()
}

/// rᵀ (M − slack · D)⁻¹ r by elimination in rationals, or nothing if that matrix is not positive definite.
fn exact_square(grid: &Grid, slack: f64, r: &Mat<f64>) -> Option<RBig> {
    let size = grid.pattern.size();
    let mut rows = vec![vec![RBig::ZERO; size + 1]; size + 1];
    for ((row, column), &value) in grid.pattern.entries().zip(&grid.values) {
        rows[row][column] = exact(value) * if row == column { RBig::ONE - exact(slack) } else { RBig::ONE };
    }
    (0..size).for_each(|node| rows[size][node] = exact(r[(node, 0)]));
    Some(-eliminate(rows, size)?[size][size].clone())
}

#[test]
fn every_bound_holds_in_exact_arithmetic_up_to_the_edge_of_singularity() {
    let (mut proven, mut refused) = (0, 0);
    for seed in 0..60 {
        let mut rng = random(seed);
        let shape = [&[14][..], &[4, 3], &[2, 3, 2]][seed as usize % 3];
        let (leak, slack) = (10f64.powf(rng.random_range(-15.0..0.0)), [0.0, 1e-13][seed as usize % 2]);
        let grid = Grid::new(shape, leak, |_| 10f64.powf(rng.random_range(-2.0..2.0)));
        let Ok(norm) = verify(&grid, slack) else {
            assert!(leak < 1e-9, "seed {seed}");
            refused += 1;
            continue;
        };
        proven += 1;
        let (size, node) = (grid.pattern.size(), seed as usize % 12);
        let truth = |r: &Mat<f64>| exact_square(&grid, slack, r).expect("a false proof of definiteness");
        let covers = |bound: f64, square: &RBig| exact(bound) * exact(bound) >= *square;
        for r in [random_block(size, 1, seed), Mat::from_fn(size, 1, |i, _| norm.diagonal()[i])] {
            let (square, bound) = (truth(&r), norm_bound(&norm, r.clone()));
            let scaled = Bound::norm((0..size).map(|i| r[(i, 0)] / norm.diagonal()[i].sqrt()));
            assert!(covers(bound, &square) && covers((norm.scaled_to_dual() * scaled).get(), &square), "seed {seed}");
            assert!(leak < 1e-8 || !covers(bound / 1.011, &square), "seed {seed} is loose");
        }
        let unit = Mat::from_fn(size, 1, |i, _| f64::from(i == node));
        assert!(covers(norm.node_bounds(&[node as u32])[0].get(), &truth(&unit)), "seed {seed}");
    }
    assert!(proven >= 30 && refused >= 3, "{proven} proven, {refused} refused");
}

#[test]
fn a_line_of_a_million_cells_matches_its_greens_function() {
    let cells = 1_000_000;
    let norm = verify(&Grid::new(&[cells - 1], 1.0, |_| 1.0), 2e-15).unwrap();
    let n = cells as f64;
    let ratio = norm_bound(&norm, Mat::ones(cells - 1, 1)) / (n * (n * n - 1.0) / 12.0).sqrt();
    assert!((1.0..1.01).contains(&ratio), "{ratio}");
    assert!(norm.whitening_error().get() < 1e-6);
    for node in [0, 1234, 500_000] {
        let x = f64::from(node + 1);
        let ratio = norm.node_bounds(&[node])[0].get() / (x * (n - x) / n).sqrt();
        assert!((1.0..2.0).contains(&ratio), "node {node}: {ratio}");
    }
}

#[test]
fn bounds_are_sharp_in_planes_and_solids_at_high_contrast_and_weak_cooling() {
    for (shape, leak, contrast) in
        [(&[63, 63][..], 1.0, 1.0), (&[63, 63], 1e-4, 1e4), (&[20, 20, 20], 1.0, 1.0), (&[20, 20, 20], 1e-3, 1e4)]
    {
        let size: usize = shape.iter().product();
        let grid = Grid::new(shape, leak, |node| if node < size / 3 { contrast } else { 1.0 });
        let norm = verify(&grid, 4e-15).unwrap();
        assert!(norm.whitening_error().get() < 1e-5, "{shape:?}: {:?}", norm.whitening_error());

        let nodes: Vec<u32> = (0..size as u32).step_by(97).collect();
        let mut block =
            Mat::from_fn(size, nodes.len() + 1, |i, k| nodes.get(k).map_or(1.0, |&n| f64::from(i as u32 == n)));
        Symbolic::new(&grid.pattern).unwrap().factor(&grid.values).unwrap().solve(block.as_mut());
        let ratio = norm_bound(&norm, Mat::ones(size, 1)) / block.col(nodes.len()).sum().sqrt();
        assert!((1.0..1.01).contains(&ratio), "{shape:?}: {ratio}");
        for (k, bound) in norm.node_bounds(&nodes).into_iter().enumerate() {
            let ratio = bound.get() / block[(nodes[k] as usize, k)].sqrt();
            assert!((1.0..3.0).contains(&ratio), "{shape:?}, node {}: {ratio}", nodes[k]);
        }
    }
}

#[test]
fn a_floating_part_is_not_certified() {
    assert_eq!(verify(&Grid::new(&[9, 9], 0.0, |_| 1.0), 0.0).err(), Some(SolveError::NotCertified));
}

#[test]
fn a_system_without_unknowns_is_verified() {
    assert!(verify(&Grid::new(&[0], 1.0, |_| 1.0), 1e-15).unwrap().whitening_error().get() < 1e-100);
}
