//! Problems and meshes that have no answer.

use certnet_affine::{Extreme, SparseVector};
use certnet_fem::{Diffusion, Error, Field, Group, Mesh, Order, Problem, Quantity, Role, Selection, Space, Values};
use certnet_gpc::MultiIndex;

use crate::common::*;

fn refusal(space: &Space, change: impl FnOnce(&mut Problem)) -> Error {
    let mut problem = Problem { parameters: 3, boundaries: vec![held(side(space, "xmin"), 0.0)], ..laplace() };
    change(&mut problem);
    problem.discretise(space).err().expect("the problem is refused")
}

#[test]
fn a_diffusion_that_can_vanish_names_its_worst_place_and_parameters() {
    let space = unit_box(1, 1000, Order::P1);
    let bump =
        |nodes: [u32; 2], values: [f64; 2]| Values::Sparse(SparseVector { nodes: nodes.into(), values: values.into() });
    let slopes = [Values::Uniform(0.25), bump([3, 900], [0.75, 0.0]), bump([0, 900], [0.1, -1.0])];
    let error = refusal(&space, |p| p.diffusion = Diffusion::Isotropic(Field::affine(Values::Uniform(1.0), slopes)));
    assert!(error.to_string().starts_with("the diffusion can fall to -2.5000e-1 at (0.9005)"), "{error}");
    assert!(matches!(error, Error::NotPositive { parameters, .. } if parameters == [2, 0]));

    let error = refusal(&space, |p| p.diffusion = Diffusion::Isotropic(Field::default()));
    assert!(matches!(error, Error::NotPositive { lowest: 0.0, .. }));
}

#[test]
fn a_reaction_may_reach_zero_but_then_fixes_no_level() {
    let space = unit_box(1, 4, Order::P1);
    // 0.1 + 0.2 is above 0.3 in floating point.
    let from_zero = Field::affine(Values::Uniform(0.3), [Values::Uniform(0.1), Values::Uniform(0.2)]);
    let error = refusal(&space, |p| (p.reaction, p.boundaries) = (from_zero.clone(), Vec::new()));
    assert!(matches!(error, Error::Floating { parts: 1, .. }));

    let problem = Problem { parameters: 2, reaction: from_zero, boundaries: vec![held(vec![0], 1.0)], ..laplace() };
    let operator = problem.discretise(&space).unwrap().system.operator;
    let profile = &operator.profiles(faer::Mat::ones(5, 1).as_ref())[0];
    assert!(profile.actions.iter().all(|action| action.get() == f64::INFINITY));

    let error = refusal(&space, |p| p.reaction = Field::constant(-1e-9));
    assert!(matches!(error, Error::NotPositive { role: Role::Reaction, .. }));
}

#[test]
fn faulty_fields_and_outputs_are_named() {
    let space = unit_box(2, 2, Order::P2);
    let square = Field { terms: vec![(MultiIndex::from_degrees(&[2]), Values::Uniform(1.0))], unlisted: None };
    assert_eq!(refusal(&space, |p| p.reaction = square), Error::NotAffine { role: Role::Reaction });
    let short = Field::affine(Values::Dense(vec![1.0; 8]), []);
    assert_eq!(refusal(&space, |p| p.source = short), Error::Misfit { role: Role::Source, sites: 48 });
    let error = refusal(&space, |p| p.boundaries.push(cooled(vec![1], 1.0, f64::NAN)));
    assert!(matches!(error, Error::NotFinite { role: Role::Ambient(1), .. }));
    let error = refusal(&space, |p| p.boundaries.push(cooled(vec![7], f64::NAN, 1.0)));
    assert!(matches!(error, Error::NotFinite { role: Role::Transfer(1), .. }));
    assert_eq!(refusal(&space, |p| p.boundaries.push(held(vec![], 0.0))), Error::EmptyBoundary { boundary: 1 });

    let output = |quantity| refusal(&space, |p| p.outputs.push(quantity));
    assert_eq!(output(Quantity::Mean(Selection::Cells(vec![]))), Error::EmptySelection { output: 0 });
    assert_eq!(output(Quantity::Extreme(Extreme::Max, Selection::Cells(vec![0]))), Error::ExtremeNeedsP1 { output: 0 });
    assert_eq!(
        output(Quantity::Point([0.5, 1.00001, 0.0])).to_string(),
        "the point (0.5, 1.00001) is outside the mesh"
    );
    assert!(matches!(output(Quantity::Point([f64::NAN; 3])), Error::PointOutside { .. }));

    let error = refusal(&unit_box(2, 1, Order::P1), |p| p.boundaries.push(held(vec![0, 1, 2, 3], 0.0)));
    assert_eq!(error, Error::NoUnknowns);
}

#[test]
fn faulty_meshes_are_named() {
    assert_eq!(Mesh::grid(&[1.0], &[0.0], &[4]).unwrap_err(), Error::InvalidBox);
    assert!(matches!(Mesh::grid(&[0.0; 3], &[1.0; 3], &[usize::MAX; 3]), Err(Error::TooManyCells { .. })));
    assert!(matches!(unit_box(2, 2, Order::P1).mesh().refined(u32::MAX), Err(Error::TooManyCells { .. })));

    let nodes = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [0.5, -1.0], [0.5, 1e-12]].map(|[x, y]| [x, y, 0.0]);
    let refusal = |cells: &[u32], sides: &[u32]| {
        let group = Group { name: "wall".to_owned(), number: None, members: (0..sides.len() as u32 / 2).collect() };
        Mesh::new(2, nodes.to_vec(), cells.to_vec(), Vec::new(), sides, vec![group]).unwrap_err()
    };
    assert!(matches!(refusal(&[0, 1, 5], &[]), Error::DegenerateCell { quality: 5e-13, .. }));
    assert!(matches!(refusal(&[0, 1, 2, 0, 1, 3, 0, 1, 4], &[]), Error::OverlappingCells { .. }));
    assert!(matches!(refusal(&[0, 1, 2], &[0, 3]), Error::LooseFacet { .. }));
    assert_eq!(refusal(&[0, 1, 6], &[]), Error::InvalidMesh);
}
