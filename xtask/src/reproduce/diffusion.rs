//! The finite-element problem (4.1) with the coefficient (4.4), and its Taylor coefficients.

use certnet_affine::{Cholesky, Output, Sampler, Symbolic, System};
use certnet_eval::{Derivatives, PolynomialEvaluator};
use certnet_fem::{self as fem, Boundary, Condition, Field, Mesh, Order, Point, Quantity, Selection, Space, Values};
use certnet_field::Sines;
use certnet_gpc::theory::Sequence;
use certnet_gpc::{IndexSet, Polynomial, Range, Response};
use certnet_relu::Network;
use faer::{Mat, MatRef};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::expression::evaluate;
use super::finding::largest;
use crate::Result;

pub const SETTING: &str = "−div(a ∇u) = 1 on the unit square, with u = 0 on its boundary, in P1 elements on 32 × 32 \
    squares. a = 1 + Σ y_j ψ_j with sup |ψ_j| = 0.1 j^−2.5.";
pub const AMPLITUDE: f64 = 0.1;
pub const DECAY: f64 = 2.5;
/// Where u is observed. These are the outputs after the first, which is the mean over a patch.
pub const SENSORS: [Point; 3] = [[0.25, 0.25, 0.0], [0.75, 0.5, 0.0], [0.375, 0.75, 0.0]];

/// The shape of the ψ_j.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// Products of sines, each on the whole square.
    Sine,
    /// ±1 on the two halves of a dyadic square, from the largest square down.
    Haar,
}

impl Family {
    pub const ALL: [Self; 2] = [Self::Sine, Self::Haar];

    pub fn name(self) -> &'static str {
        if self == Self::Sine { "sine" } else { "Haar" }
    }

    /// The decay of β_j = j^−decay / 2 that keeps θ < 1 for any number of parameters. Sines all overlap, which costs
    /// one power of j, while a point meets only one Haar function of each size.
    pub fn beta_decay(self) -> f64 {
        DECAY - if self == Self::Sine { 1.25 } else { 0.25 }
    }

    /// p, from 1/p = 1/q + 1/2 for a q just large enough that β is in ℓ^q.
    pub fn p(self) -> f64 {
        (self.beta_decay() - 0.05 + 0.5).recip()
    }
}

fn haar(j: usize, [x, y, _]: Point) -> f64 {
    let side = 1 << (3 * j + 1).ilog(4);
    let (x, y, square) = (x * side as f64, y * side as f64, j - (side * side - 1) / 3);
    if (x as usize, y as usize) == (square % side, square / side) { (0.5 - x.fract()).signum() } else { 0.0 }
}

pub struct Diffusion {
    pub system: System,
    pub beta: Sequence,
    /// (4.7).
    pub theta: f64,
    sampler: Sampler,
    /// The factor of A_0.
    centre: Cholesky,
}

/// Taylor coefficients t_ν on a downward-closed set.
pub struct Taylor {
    pub indices: IndexSet,
    /// A column for each index, with a row for every node.
    pub vectors: Mat<f64>,
    /// ‖t_ν‖², in the energy norm of the mean coefficient.
    pub energies: Vec<f64>,
}

impl Diffusion {
    pub fn new(family: Family, parameters: usize) -> Result<Self> {
        let space = Space::new(Mesh::grid(&[0.0; 2], &[1.0; 2], &[32; 2])?, Order::P1)?;
        let sites = space.cell_sites();
        let (sizes, beta) = (Sequence::algebraic(AMPLITUDE, DECAY)?, Sequence::algebraic(0.5, family.beta_decay())?);
        let beta = Sequence::listed((0..parameters as u32).map(|j| beta.get(j)).collect())?;
        let (mut sines, mut weighted) = (Sines::new(2, space.mesh().bounding_box(), &sites), vec![0.0; sites.len()]);
        let mode = |j: usize| {
            let size = sizes.get(j as u32);
            let psi = match family {
                Family::Sine => sines.mode(j, size),
                Family::Haar => sites.iter().map(|&site| size * haar(j, site)).collect(),
            };
            weighted.iter_mut().zip(&psi).for_each(|(sum, psi)| *sum += psi.abs() / beta.get(j as u32));
            Values::Dense(psi)
        };
        let coefficient = Field::affine(Values::Uniform(1.0), (0..parameters).map(mode));

        let in_patch = |&(_, [x, y, _]): &(u32, &Point)| (0.5..0.75).contains(x) && (0.25..0.5).contains(y);
        let patch = Selection::Cells((0..).zip(&sites).filter(in_patch).map(|(cell, _)| cell).collect());
        let problem = fem::Problem {
            resolutions: Vec::new(),
            parameters,
            diffusion: fem::Diffusion::Isotropic(coefficient),
            reaction: Field::default(),
            source: Field::constant(1.0),
            boundaries: vec![Boundary {
                facets: space.mesh().exterior(),
                condition: Condition::Held(Field::default()),
            }],
            outputs: [Quantity::Mean(patch)].into_iter().chain(SENSORS.map(Quantity::Point)).collect(),
        };
        let system = problem.discretise(&space)?.system;
        let symbolic = Symbolic::new(system.operator.pattern())?;
        let mut values = vec![0.0; system.operator.pattern().rows.len()];
        system.operator.assemble(Mat::zeros(parameters, 1).as_ref(), &mut values);
        let (centre, sampler) = (symbolic.factor(&values)?, Sampler::new(&symbolic));
        Ok(Self { system, beta, theta: largest(weighted), sampler, centre })
    }

    pub fn parameters(&self) -> usize {
        self.system.operator.parameters()
    }

    /// A_0 t_0 = f and A_0 t_ν = −Σ_j A_j t_{ν − e_j}, one degree at a time.
    pub fn taylor(&self, indices: IndexSet) -> Taylor {
        let operator = &self.system.operator;
        let (nodes, unknowns) = (operator.nodes(), operator.unknowns());
        let (mut vectors, mut energies) = (Mat::zeros(nodes, indices.len()), vec![0.0; indices.len()]);
        let degree = |&at: &usize| indices[at].total_degree();
        let mut order: Vec<usize> = (0..indices.len()).collect();
        order.sort_by_key(degree);
        for batch in order.chunk_by(|a, b| degree(a) == degree(b)).flat_map(|level| level.chunks(256)) {
            let mut links = Vec::new();
            for (column, &at) in batch.iter().enumerate() {
                let position = |parent| indices.position(&parent).expect("the set is downward closed");
                links.extend(indices[at].parents().map(|(j, parent)| (position(parent), j as usize + 1, column)));
            }
            links.sort_unstable();
            let pairs: Vec<_> = links.iter().map(|&(parent, term, _)| (term, parent)).collect();
            let (mut actions, mut loads) = (Mat::zeros(unknowns, pairs.len()), Mat::zeros(unknowns, batch.len()));
            if pairs.is_empty() {
                self.system.drive.load.terms[0].1.add_to(loads.col_as_slice_mut(0), 1.0);
            } else {
                operator.apply(vectors.as_ref(), &pairs, actions.as_mut());
            }
            for (k, &(_, _, column)) in links.iter().enumerate() {
                loads.col_as_slice_mut(column).iter_mut().zip(actions.col_as_slice(k)).for_each(|(load, x)| *load -= x);
            }
            let mut solutions = loads.clone();
            self.centre.solve(solutions.as_mut());
            for (column, &at) in batch.iter().enumerate() {
                let solution = solutions.col_as_slice(column);
                vectors.col_as_slice_mut(at)[..unknowns].copy_from_slice(solution);
                energies[at] = solution.iter().zip(loads.col_as_slice(column)).map(|(t, load)| t * load).sum();
            }
        }
        Taylor { indices, vectors, energies }
    }

    /// q, with G(u) = qᵀ u for one output.
    fn functional(&self, output: usize) -> &certnet_affine::SparseVector {
        let Output::Linear(functional) = &self.system.outputs[output] else { unreachable!("no output is an extreme") };
        &functional.drive.load.terms[0].1
    }

    /// G(t_ν) for each ν.
    pub fn coefficients(&self, taylor: &Taylor, output: usize) -> Vec<f64> {
        (0..taylor.indices.len()).map(|at| self.functional(output).dot(taylor.vectors.col_as_slice(at))).collect()
    }

    /// For each n of `counts`, which rise: a bound on the first output's error after n terms, up to rounding.
    ///
    /// The residual of those terms is −Σ y^(μ + e_j) A_j t_μ over the kept μ for which μ + e_j is not kept.
    pub fn truncation_bounds(&self, taylor: &Taylor, counts: &[usize]) -> Vec<f64> {
        let operator = &self.system.operator;
        let mut dual = Mat::zeros(operator.nodes(), 1);
        self.functional(0).add_to(&mut dual.col_as_slice_mut(0)[..operator.unknowns()], 1.0);
        self.centre.solve(dual.as_mut());
        let norm = operator.profiles(dual.as_ref())[0].actions[0].get();
        let mut profiles = operator.profiles(taylor.vectors.as_ref());
        let bound = |&n: &usize| {
            for (j, parent) in taylor.indices.members()[..n].iter().flat_map(|index| index.parents()) {
                let parent = taylor.indices.position(&parent).expect("the set is downward closed");
                profiles[parent].actions[j as usize + 1] = Default::default();
            }
            norm * profiles[..n]
                .iter()
                .flat_map(|profile| &profile.actions[1..])
                .map(|action| action.get())
                .sum::<f64>()
        };
        counts.iter().map(bound).collect()
    }

    /// One true output and its gradient at each point, row by row.
    pub fn truth(&self, points: &[f64], output: usize) -> Result<Derivatives> {
        let count = points.len() / self.parameters();
        let points = MatRef::from_column_major_slice(points, self.parameters(), count);
        let solved = self.sampler.sensitivities(&self.system, points, &vec![output; count])?;
        let values = solved.iter().map(|at| at.outputs[output]).collect();
        Ok(Derivatives { values, gradients: solved.into_iter().flat_map(|at| at.gradient).collect() })
    }
}

/// The largest |truth − network| on the way from eight corners to those at which the polynomial errs most, and just
/// inside those, where the network's products are not exact. The true supremum may be larger.
pub fn worst_error(
    truth: impl Fn(&[f64]) -> Result<Derivatives>,
    polynomial: &Polynomial,
    network: &Network,
) -> Result<f64> {
    let d = polynomial.dimension();
    let evaluator = PolynomialEvaluator::new(&[Response::Single(polynomial.clone())], &vec![Range::UNIT; d]);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let start = |at| if at < d || at >= 2 * d && rng.random() { 1.0 } else { -1.0 };
    let mut points: Vec<f64> = (0..8 * d).map(start).collect();
    let (mut visited, mut values) = (Vec::new(), Vec::new());
    for shrink in [1.0, 1.0, 1.0, 1.0, 0.93] {
        points.iter_mut().for_each(|y| *y *= shrink);
        let (exact, model) = (truth(&points)?, evaluator.differentiate(&points)?);
        visited.extend_from_slice(&points);
        for (at, y) in points.iter_mut().enumerate() {
            *y = ((exact.values[at / d] - model.values[at / d]) * (exact.gradients[at] - model.gradients[at])).signum();
        }
        values.extend(exact.values);
    }
    Ok(largest(evaluate(network, &visited)?.iter().zip(values).map(|(found, exact)| (found - exact).abs())))
}
