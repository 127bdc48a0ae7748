//! Short ways to state and solve a problem.

use certnet_affine::{Sampler, Symbolic, System};
use certnet_fem::{Boundary, Condition, Diffusion, Field, Mesh, Order, Point, Problem, Space, Values};
use faer::ColRef;

pub const ORDERS: [Order; 2] = [Order::P1, Order::P2];

pub fn unit_box(dimension: usize, divisions: usize, order: Order) -> Space {
    let mesh = Mesh::grid(&[0.0; 3][..dimension], &[1.0; 3][..dimension], &[divisions; 3][..dimension]);
    Space::new(mesh.unwrap(), order).unwrap()
}

/// −Δu = 0, with nothing else.
pub fn laplace() -> Problem {
    Problem {
        parameters: 0,
        resolutions: Vec::new(),
        diffusion: Diffusion::Isotropic(Field::constant(1.0)),
        reaction: Field::default(),
        source: Field::default(),
        boundaries: Vec::new(),
        outputs: Vec::new(),
    }
}

pub fn values(sites: &[Point], function: impl Fn(Point) -> f64) -> Values {
    Values::Dense(sites.iter().copied().map(function).collect())
}

pub fn fixed(sites: &[Point], function: impl Fn(Point) -> f64) -> Field {
    Field::affine(values(sites, function), [])
}

pub fn side(space: &Space, name: &str) -> Vec<u32> {
    space.mesh().boundary(name).unwrap().members.clone()
}

pub fn held(facets: Vec<u32>, value: f64) -> Boundary {
    Boundary { facets, condition: Condition::Held(Field::constant(value)) }
}

pub fn cooled(facets: Vec<u32>, transfer: f64, ambient: f64) -> Boundary {
    let (transfer, ambient) = (Field::constant(transfer), Field::constant(ambient));
    Boundary { facets, condition: Condition::Robin { transfer, ambient } }
}

pub fn all_cells(space: &Space) -> Vec<u32> {
    (0..space.mesh().cell_count() as u32).collect()
}

pub fn sampler(system: &System) -> Sampler {
    Sampler::new(&Symbolic::new(system.operator.pattern()).unwrap())
}

pub fn solve(problem: Problem, space: &Space, y: &[f64]) -> Vec<f64> {
    let system = problem.discretise(space).unwrap().system;
    sampler(&system).outputs(&system, ColRef::from_slice(y).as_mat()).unwrap()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close, "found {found:?}, expected {expected:?}");
}
