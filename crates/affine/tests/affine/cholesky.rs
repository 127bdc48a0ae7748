use certnet_affine::{Pattern, SolveError, Symbolic};
use rand::RngExt;

use crate::grid::{Grid, on_threads, random, random_block};

/// Between them, these take both orderings and both numerical kernels.
const SHAPES: [&[usize]; 8] = [&[0], &[1], &[2], &[500], &[3, 5], &[40, 33], &[12, 11, 13], &[10, 10, 9, 9]];

#[test]
fn solves_recover_known_solutions() {
    for shape in SHAPES {
        let mut rng = random(1);
        let grid = Grid::new(shape, 1.0, |_| rng.random_range(0.1..10.0));
        let factor = Symbolic::new(&grid.pattern).unwrap().factor(&grid.values).unwrap();
        for columns in [0, 1, 7, 9, 20, 45] {
            let solution = random_block(grid.pattern.size(), columns, 2);
            let mut block = grid.times(&solution);
            factor.solve(block.as_mut());
            assert!((block - solution).norm_l2() <= 1e-9, "{shape:?}, {columns} columns");
        }
    }
}

#[test]
fn a_solution_depends_on_neither_threads_nor_other_columns_and_held_rows_stay() {
    let grid = Grid::new(&[30, 30], 1.0, |_| 1.0);
    let factor = Symbolic::new(&grid.pattern).unwrap().factor(&grid.values).unwrap();
    let loads = random_block(905, 37, 3);
    let [mut one, mut three, mut single] = [loads.clone(), loads.clone(), loads.clone()];
    on_threads(1, || factor.solve(one.as_mut()));
    on_threads(3, || factor.solve(three.as_mut()));
    (0..37).for_each(|column| factor.solve(single.subcols_mut(column, 1)));
    assert!(one == three && one == single);
    assert!(one.subrows(900, 5) == loads.subrows(900, 5));
}

#[test]
fn a_matrix_that_is_not_positive_definite_is_refused() {
    for shape in [&[20, 20][..], &[14, 14, 14]] {
        let grid = Grid::new(shape, 1.0, |_| 1.0);
        let symbolic = Symbolic::new(&grid.pattern).unwrap();
        for entry in [-1.0, 0.0, 0.1, f64::NAN, f64::INFINITY] {
            let mut values = grid.values.clone();
            values[grid.pattern.starts[230] as usize] = entry;
            assert_eq!(symbolic.factor(&values).err(), Some(SolveError::NotPositiveDefinite), "{shape:?}, {entry}");
        }
    }
}

/// Minimum degree leaves 2.7 · 10⁹ multiplications here, and METIS 1.42 · 10⁹.
#[test]
fn a_solid_is_dissected_well_and_alike_on_any_threads() {
    let grid = Grid::new(&[30, 30, 30], 1.0, |_| 1.0);
    let [one, three] = [1, 3].map(|threads| on_threads(threads, || Symbolic::new(&grid.pattern).unwrap()));
    assert_eq!(one.factor_work(), three.factor_work());
    assert!(one.factor_work() < 1.4e9, "{}", one.factor_work());
}

#[test]
fn graphs_that_are_no_meshes_are_ordered_too() {
    let mut rng = random(4);
    let size = 10_500u32;
    let star = (1..size).map(|node| (0, node)).collect();
    let clique_in_a_star = (0..60).flat_map(|hub| (hub + 1..size).map(move |node| (hub, node))).collect();
    let tree = (1..size).map(|node| (rng.random_range(0..node.isqrt()), node)).collect();
    for edges in [star, clique_in_a_star, tree, Vec::new()] {
        let mut places: Vec<(u32, u32)> = edges.into_iter().chain((0..size).map(|node| (node, node))).collect();
        places.sort_unstable();
        let starts = (0..=size).map(|column| places.partition_point(|place| place.0 < column) as u32).collect();
        let values = places.iter().map(|(column, row)| if column == row { 2e4 } else { -1.0 }).collect();
        let grid = Grid { pattern: Pattern { starts, rows: places.iter().map(|place| place.1).collect() }, values };
        let symbolic = Symbolic::new(&grid.pattern).unwrap();
        assert!(symbolic.factor_bytes() < 4 * 8 * places.len(), "{} bytes", symbolic.factor_bytes());
        let solution = random_block(size as usize, 1, 2);
        let mut block = grid.times(&solution);
        symbolic.factor(&grid.values).unwrap().solve(block.as_mut());
        assert!((block - solution).norm_l2() <= 1e-9);
    }
}
