//! Solutions that are known in closed form.

use std::f64::consts::PI;

use certnet_affine::Extreme;
use certnet_fem::{Boundary, Condition, Diffusion, Field, Order, Point, Problem, Quantity, Selection, Space, Values};
use faer::Mat;

use crate::common::*;

/// The root mean square error at the nodes for u = exp(k · x), with a diffusion that varies along each axis, a
/// reaction, a flux at x = 0, cooling at x = 1, and held values elsewhere.
fn manufactured_error(dimension: usize, divisions: usize, order: Order) -> f64 {
    const RATES: Point = [1.0, -0.7, 0.4];
    let exact = |x: Point| (0..dimension).map(|k| RATES[k] * x[k]).sum::<f64>().exp();
    let diffusion = |x: Point, k: usize| 1.0 + k as f64 + x[k] * x[k];
    let reaction = |x: Point| 1.0 + x[0];
    let divergence =
        |x: Point| (0..dimension).map(|k| RATES[k] * (2.0 * x[k] + diffusion(x, k) * RATES[k])).sum::<f64>();
    let along_x = |x: Point| diffusion(x, 0) * RATES[0] * exact(x);

    let space = unit_box(dimension, divisions, order);
    let (sites, all, left, right) =
        (space.cell_sites(), space.mesh().exterior(), side(&space, "xmin"), side(&space, "xmax"));
    let ambient = fixed(&space.facet_sites(&right), |x| exact(x) + along_x(x) / 3.0);
    let problem = Problem {
        diffusion: Diffusion::ByAxis((0..dimension).map(|k| fixed(&sites, |x| diffusion(x, k))).collect()),
        reaction: fixed(&sites, reaction),
        source: fixed(&sites, |x| (reaction(x) - divergence(x)) * exact(x)),
        boundaries: vec![
            Boundary { condition: Condition::Held(fixed(&space.held_sites(&all), exact)), facets: all },
            Boundary { condition: Condition::Flux(fixed(&space.facet_sites(&left), |x| -along_x(x))), facets: left },
            Boundary { condition: Condition::Robin { transfer: Field::constant(3.0), ambient }, facets: right },
        ],
        ..laplace()
    };
    let discrete = problem.discretise(&space).unwrap();
    let solutions = sampler(&discrete.system).solutions(&discrete.system, Mat::zeros(0, 1).as_ref()).unwrap();
    let found = discrete.numbering.to_space(&solutions[0].u);
    (found.iter().zip(space.nodes()).map(|(u, &x)| (u - exact(x)).powi(2)).sum::<f64>() / found.len() as f64).sqrt()
}

#[test]
fn manufactured_solutions_converge_at_the_elements_rates() {
    for (order, rate, divisions) in [(Order::P1, 2.0, 8), (Order::P2, 3.0, 3)] {
        for dimension in 1..=3 {
            let [coarse, fine] = [divisions, 2 * divisions].map(|n| manufactured_error(dimension, n, order));
            let observed = (coarse / fine).log2();
            assert!(observed > rate - 0.15 && fine < 3e-3, "{order:?} in {dimension}D: rate {observed}, error {fine}");
        }
    }
}

#[test]
fn fourier_2d_has_its_reference_value_and_contrast() {
    let space = unit_box(2, 64, Order::P1);
    let sites = space.cell_sites();
    let mut modes: Vec<(i32, i32)> = (1..20).flat_map(|i| (1..20).map(move |k| (i, k))).collect();
    modes.sort_by_key(|&(i, k)| (i * i + k * k, i));
    let slopes = (1..=100).zip(modes).map(|(j, (i, k))| {
        let amplitude = 3.0 / (PI * f64::from(j)).powi(2);
        values(&sites, |x| amplitude * (f64::from(i) * PI * x[0]).sin() * (f64::from(k) * PI * x[1]).sin())
    });
    let inside = |x: &Point| (0.5..0.75).contains(&x[0]) && (0.25..0.5).contains(&x[1]);
    let patch = (0..).zip(&sites).filter(|(_, x)| inside(x)).map(|(cell, _)| cell).collect();
    let problem = Problem {
        parameters: 100,
        diffusion: Diffusion::Isotropic(Field::affine(Values::Uniform(1.0), slopes)),
        source: Field::constant(1.0),
        boundaries: vec![held(space.mesh().exterior(), 0.0)],
        outputs: vec![Quantity::Mean(Selection::Cells(patch))],
        ..laplace()
    };
    let system = problem.discretise(&space).unwrap().system;
    assert_close(
        &sampler(&system).outputs(&system, Mat::zeros(100, 1).as_ref()).unwrap(),
        &[0.06341084626074117],
        1e-14,
    );
    assert_close(&[system.operator.contrast()], &[0.378], 1e-3);
    // The stencil has five points: the diagonal, and the edges along x and y between the 63² inner nodes.
    assert_eq!(system.operator.pattern().rows.len(), 63 * 63 + 2 * 63 * 62);
}

fn wall_outputs(space: &Space) -> Vec<Quantity> {
    vec![
        Quantity::Point([0.3, 0.41, 0.77]),
        Quantity::Mean(Selection::Facets(side(space, "xmax"))),
        Quantity::Integral(Selection::Cells(all_cells(space))),
        Quantity::Outflow(side(space, "xmin")),
        Quantity::Outflow(side(space, "xmax")),
    ]
}

/// Each pair of conditions gives u = 310 − 4 x for a diffusion of 2.5, and so a flow of 10 along x.
#[test]
fn a_wall_conducts_linearly_between_any_two_conditions() {
    let uncertain =
        |mean: f64, slope: f64| Field::affine(Values::Uniform(mean - 0.5 * slope), [Values::Uniform(slope)]);
    let robin =
        |transfer, ambient| Condition::Robin { transfer: uncertain(transfer, 1.0), ambient: uncertain(ambient, 7.0) };
    let pairs = [
        [Condition::Held(uncertain(310.0, 3.0)), Condition::Held(uncertain(306.0, -2.0))],
        [Condition::Flux(uncertain(10.0, 4.0)), Condition::Held(uncertain(306.0, 1.0))],
        [Condition::Flux(uncertain(10.0, 4.0)), robin(5.0, 304.0)],
        [robin(2.0, 315.0), robin(10.0, 305.0)],
    ];
    for (dimension, order) in (1..=3).flat_map(|dimension| ORDERS.map(|order| (dimension, order))) {
        let space = unit_box(dimension, 3, order);
        for pair in pairs.clone() {
            let ends = ["xmin", "xmax"].into_iter().zip(pair);
            let problem = Problem {
                parameters: 1,
                diffusion: Diffusion::Isotropic(uncertain(2.5, 1.0)),
                boundaries: ends.map(|(name, condition)| Boundary { facets: side(&space, name), condition }).collect(),
                outputs: wall_outputs(&space),
                ..laplace()
            };
            assert_close(&solve(problem, &space, &[0.5]), &[308.8, 306.0, 308.0, -10.0, 10.0], 1e-10);
        }
    }
}

#[test]
fn quadratic_elements_are_exact_for_a_heated_wall() {
    for dimension in 1..=3 {
        // u = 1 + 2 x − 1.5 x², which has u′(1) = −1 = −2 (u(1) − 1).
        let space = unit_box(dimension, 2, Order::P2);
        let boundaries = vec![held(side(&space, "xmin"), 1.0), cooled(side(&space, "xmax"), 2.0, 1.0)];
        let problem = Problem { source: Field::constant(3.0), boundaries, outputs: wall_outputs(&space), ..laplace() };
        assert_close(&solve(problem, &space, &[]), &[1.465, 1.5, 1.5, 2.0, 1.0], 1e-13);
    }
}

/// Only the last cells are anisotropic, so the tiles of the others hold all three axes.
#[test]
fn layers_conduct_in_parallel_along_each_axis() {
    let space = unit_box(3, 6, Order::P1);
    let layer = |value: f64| fixed(&space.cell_sites(), |x| if x[2] < 0.5 { 1.0 } else { value });
    for (axis, flow) in [("x", 2.0), ("y", 2.0), ("z", 1.0 / (0.5 + 0.5 / 7.0))] {
        let [low, high] = ["min", "max"].map(|end| side(&space, &format!("{axis}{end}")));
        let problem = Problem {
            diffusion: Diffusion::ByAxis(vec![layer(3.0), layer(3.0), layer(7.0)]),
            outputs: vec![Quantity::Outflow(high.clone())],
            boundaries: vec![held(low, 1.0), held(high, 0.0)],
            ..laplace()
        };
        assert_close(&solve(problem, &space, &[]), &[flow], 1e-13);
    }
}

#[test]
fn a_fin_follows_the_hyperbolic_cosine() {
    let space = unit_box(1, 400, Order::P1);
    let whole = || Selection::Cells(all_cells(&space));
    let problem = Problem {
        reaction: Field::constant(4.0),
        boundaries: vec![held(side(&space, "xmin"), 1.0)],
        outputs: vec![
            Quantity::Extreme(Extreme::Max, whole()),
            Quantity::Extreme(Extreme::Min, whole()),
            Quantity::Outflow(side(&space, "xmin")),
        ],
        ..laplace()
    };
    assert_close(&solve(problem, &space, &[]), &[1.0, 1.0 / 2f64.cosh(), -2.0 * 2f64.tanh()], 1e-5);
}

/// Two held sides share an edge, and the later boundaries replace the first on all but two sides.
#[test]
fn outflows_add_up_to_the_source_less_the_reaction() {
    for order in ORDERS {
        let space = unit_box(3, 3, order);
        let source = fixed(&space.cell_sites(), |x| 1.0 + 3.0 * x[0] * x[1]);
        let total = space.integral(&source.at(&[], space.cell_sites().len()));
        let sides = space.mesh().boundaries().iter().map(|side| Quantity::Outflow(side.members.clone()));
        let problem = Problem {
            reaction: Field::constant(2.0),
            source,
            boundaries: vec![
                cooled(space.mesh().exterior(), 3.0, -1.0),
                held(side(&space, "xmin"), 1.0),
                held(side(&space, "ymin"), 2.0),
                Boundary { facets: side(&space, "zmax"), condition: Condition::Flux(Field::constant(0.75)) },
                cooled(side(&space, "xmax"), 1.0, 4.0),
            ],
            outputs: sides.chain([Quantity::Integral(Selection::Cells(all_cells(&space)))]).collect(),
            ..laplace()
        };
        let found = solve(problem, &space, &[]);
        assert_close(&[found[..6].iter().sum(), found[5]], &[total - 2.0 * found[6], -0.75], 1e-12);
    }
}

#[test]
fn the_later_boundary_holds_a_shared_node() {
    let space = unit_box(2, 2, Order::P1);
    let boundaries = vec![held(side(&space, "ymin"), 5.0), held(side(&space, "xmin"), 0.0)];
    let outputs = [[0.0; 3], [1.0, 0.0, 0.0]].map(Quantity::Point).to_vec();
    assert_close(&solve(Problem { boundaries, outputs, ..laplace() }, &space, &[]), &[0.0, 5.0], 1e-13);
}

#[test]
fn a_group_is_as_strong_as_its_slopes_at_their_worst_site() {
    let space = unit_box(1, 300, Order::P1);
    let step = |x: Point| if (0.4..0.41).contains(&x[0]) { -2.0 } else { 0.0 };
    let slopes = [Values::Uniform(1.0), values(&space.cell_sites(), step), Values::Uniform(5.0)];
    let diffusion = Diffusion::Isotropic(Field::affine(Values::Uniform(9.0), slopes));
    let problem = Problem { parameters: 3, diffusion, boundaries: vec![held(vec![0], 0.0)], ..laplace() };
    let strengths = problem.discretise(&space).unwrap().system.operator.strengths(&[vec![2], vec![3, 1]]);
    // There the floor is 1 and the mean is 9.
    assert_close(&[strengths[0].get(), strengths[1].get()], &[2.0 / 3.0, 2.0], 1e-13);
}
