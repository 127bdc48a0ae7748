use certnet_affine::{Extreme, MatrixProblem, Output, Sampler, Solution, SolveError, Symbolic, System};
use certnet_gpc::{Basis, MultiIndex, Polynomial};
use faer::Mat;

use crate::grid::{Grid, on_threads, random_block, scaled, vector};

fn sampler(system: &System) -> Sampler {
    Sampler::new(&Symbolic::new(system.operator.pattern()).unwrap())
}

/// Two materials with the given relative spread, and a load and an output that are quadratic in y.
fn two_materials(shape: &[usize], spread: f64) -> System {
    let size: usize = shape.iter().product();
    let material = |side: usize| Grid::new(shape, 0.5, |node| f64::from(node / 7 % 2 == side)).matrix();
    let matrices = vec![scaled(material(0), &[1.0, spread, 0.0]), scaled(material(1), &[2.0, 0.0, 2.0 * spread])];
    let mut curved = scaled(vector(size, |node| (node as f64).sin()), &[0.0; 3]);
    let terms = [(MultiIndex::from_degrees(&[1, 1]), 0.7), (MultiIndex::from_degrees(&[0, 2]), 0.4)];
    curved.factor = Polynomial::new(Basis::Monomial, 2, terms);
    let loads = vec![scaled(vector(size, |node| 1.0 + node as f64 / size as f64), &[1.0, 0.2, 0.0]), curved];
    let mut system = MatrixProblem { parameters: 2, matrices, outputs: vec![loads.clone()], loads }.system().unwrap();
    system.outputs.push(Output::Extreme(Extreme::Max, (0..size as u32).collect()));
    system
}

#[test]
fn every_method_solves_the_equation_on_any_number_of_threads() {
    // One by one, in lanes, and by iteration.
    for (shape, count) in [(&[30, 30][..], 2), (&[30, 30], 19), (&[9, 9, 8, 8], 10)] {
        let (system, points) = (two_materials(shape, 0.2), random_block(2, count, 1));
        let solve = |threads| on_threads(threads, || sampler(&system).solutions(&system, points.as_ref()).unwrap());
        let solutions = solve(1);
        assert!(solutions == solve(3));
        for (y, Solution { u, .. }) in points.col_iter().zip(&solutions) {
            let product = system.operator.multiply(&[y[0], y[1]], u);
            let load = |node: usize| {
                (1.0 + 0.2 * y[0]) * (1.0 + node as f64 / u.len() as f64)
                    + (0.7 * y[0] + 0.4 * y[1]) * y[1] * (node as f64).sin()
            };
            assert!((0..u.len()).all(|node| (product[node] - load(node)).abs() <= 1e-11), "{shape:?}");
        }
    }
}

#[test]
fn a_poor_preconditioner_costs_only_time() {
    let (shape, points) = ([9, 9, 8, 8], random_block(2, 3, 2));
    let (first, size) = (two_materials(&shape, 0.01), 9 * 9 * 8 * 8);
    let rough = Grid::new(&shape, 1.0, |node| 10f64.powf(3.0 * (node as f64).sin())).matrix();
    let loads = vec![scaled(vector(size, |_| 1.0), &[1.0, 0.0, 0.0])];
    let matrices = vec![scaled(rough, &[1.0, 0.01, 0.0])];
    let second = MatrixProblem { parameters: 2, matrices, outputs: vec![loads.clone()], loads }.system().unwrap();
    let shared = sampler(&first);
    shared.outputs(&first, points.as_ref()).unwrap();
    let values = shared.outputs(&second, points.as_ref()).unwrap();
    let centre = sampler(&second).outputs(&second, Mat::zeros(2, 1).as_ref()).unwrap()[0];
    assert!((0..3).all(|p| (values[p] * (1.0 + 0.01 * points[(0, p)]) / centre - 1.0).abs() <= 1e-10));
}

#[test]
fn gradients_match_differences() {
    let (system, points) = (two_materials(&[9, 11], 0.7), random_block(2, 10, 3));
    let (sampler, chosen) = (sampler(&system), [0, 1, 1, 0, 0, 1, 0, 1, 1, 0]);
    let found = sampler.sensitivities(&system, points.as_ref(), &chosen).unwrap();
    for variable in 0..2 {
        let moved = |step: f64| {
            let moved = Mat::from_fn(2, 10, |j, p| points[(j, p)] + if j == variable { step } else { 0.0 });
            sampler.outputs(&system, moved.as_ref()).unwrap()
        };
        let (up, down) = (moved(1e-5), moved(-1e-5));
        for (point, (found, output)) in found.iter().zip(chosen).enumerate() {
            let difference = (up[2 * point + output] - down[2 * point + output]) / 2e-5;
            assert!((found.gradient[variable] - difference).abs() <= 1e-8 * found.outputs[output], "point {point}");
        }
    }
}

#[test]
fn a_long_line_is_refined_to_its_closed_form() {
    let cells = 100_000;
    let loads = vec![scaled(vector(cells - 1, |_| 1.0), &[1.0, 0.0])];
    let matrices = vec![scaled(Grid::new(&[cells - 1], 1.0, |_| 1.0).matrix(), &[1.0, 0.3])];
    let system = MatrixProblem { parameters: 1, matrices, outputs: vec![loads.clone()], loads }.system().unwrap();
    let (n, points) = (cells as f64, random_block(1, 4, 4));
    for (y, value) in points.row(0).iter().zip(sampler(&system).outputs(&system, points.as_ref()).unwrap()) {
        let error = value * (1.0 + 0.3 * y) / (n * (n * n - 1.0) / 12.0) - 1.0;
        assert!(error.abs() <= 1e-10, "{error:e}");
    }
}

#[test]
fn one_indefinite_point_fails_the_batch() {
    let system = two_materials(&[6, 6], 2.0);
    let points = Mat::from_fn(2, 11, |_, point| if point == 9 { -1.0 } else { 0.0 });
    assert_eq!(sampler(&system).outputs(&system, points.as_ref()), Err(SolveError::NotPositiveDefinite));
}
