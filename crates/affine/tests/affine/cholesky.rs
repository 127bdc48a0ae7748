use certnet_affine::{SolveError, Symbolic};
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
