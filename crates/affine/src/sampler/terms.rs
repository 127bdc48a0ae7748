//! Loads, outputs and their gradients at one point.

use std::borrow::Cow;

use certnet_bound::Bound;
use certnet_gpc::{Basis, MultiIndex, Polynomial};
use faer::MatRef;

use crate::{Drive, Extreme, Functional, Load, Output, SparseVector, System};

/// An output counts as cancelling if its terms are this many times its size.
const CANCELLATION: f64 = 10.0;

type Terms = [(MultiIndex, SparseVector)];

fn power(index: &MultiIndex, y: &[f64]) -> f64 {
    Basis::Monomial.value(index, y)
}

fn sum_at(terms: &Terms, y: &[f64], nodes: usize) -> Vec<f64> {
    let mut sum = vec![0.0; nodes];
    terms.iter().for_each(|(index, vector)| vector.add_to(&mut sum, power(index, y)));
    sum
}

fn dot_at(terms: &Terms, y: &[f64], dense: &[f64]) -> f64 {
    terms.iter().map(|(index, vector)| power(index, y) * vector.dot(dense)).sum()
}

impl Drive {
    pub(super) fn load_at(&self, y: &[f64], nodes: usize) -> Vec<f64> {
        sum_at(&self.load.terms, y, nodes)
    }

    pub(super) fn held_at(&self, y: &[f64], nodes: usize) -> Vec<f64> {
        sum_at(&self.held, y, nodes)
    }

    /// What the sums in [`Drive::held_at`] lose, by Knuth's two-sum.
    pub(super) fn held_rounding(&self, y: &[f64], nodes: usize) -> Vec<f64> {
        let (mut sums, mut lost) = (vec![0.0; nodes], vec![0.0; nodes]);
        for (index, vector) in &self.held {
            let factor = power(index, y);
            for (node, value) in vector.entries() {
                let (a, b) = (sums[node], factor * value);
                sums[node] = a + b;
                let taken = sums[node] - a;
                lost[node] += (a - (sums[node] - taken)) + (b - taken);
            }
        }
        lost
    }

    /// The load less A(y) v, on all nodes.
    fn residual(&self, system: &System, y: &[f64], v: &[f64]) -> Vec<f64> {
        let mut residual = self.load_at(y, v.len());
        residual.iter_mut().zip(system.operator.multiply(y, v)).for_each(|(r, product)| *r -= product);
        residual
    }
}

impl System {
    /// Each output at `y`, from the solution `u` on all nodes.
    pub(super) fn outputs_at(&self, y: &[f64], u: &[f64]) -> Vec<f64> {
        let mut residual = None;
        let value = |output: &Output| match output {
            Output::Extreme(extreme, nodes) => u[extreme.node(nodes, u)],
            Output::Linear(Functional { drive, constant, .. }) => {
                let mut value = dot_at(&drive.load.terms, y, u) + constant.value(y);
                if !drive.held.is_empty() {
                    value += dot_at(&drive.held, y, residual.get_or_insert_with(|| self.drive.residual(self, y, u)));
                }
                value
            }
        };
        self.outputs.iter().map(value).collect()
    }

    /// Whether one of the output `values` is an outflow through held nodes, or is far smaller than its terms.
    pub(super) fn cancels(&self, y: &[f64], u: &[f64], values: &[f64]) -> bool {
        self.outputs.iter().zip(values).any(|(output, value)| {
            let Output::Linear(Functional { drive, .. }) = output else { return false };
            let size = |(index, q): &(MultiIndex, SparseVector)| {
                power(index, y).abs() * q.entries().map(|(node, q)| (q * u[node]).abs()).sum::<f64>()
            };
            !drive.held.is_empty() || drive.load.terms.iter().map(size).sum::<f64>() > CANCELLATION * value.abs()
        })
    }

    /// Adds to the linear outputs among `values` what they gain when u gains `change`.
    pub(super) fn add_change(&self, y: &[f64], change: &[f64], values: &mut [f64]) {
        let image = self.operator.multiply(y, change);
        for (output, value) in self.outputs.iter().zip(values) {
            if let Output::Linear(Functional { drive, .. }) = output {
                *value += dot_at(&drive.load.terms, y, change) - dot_at(&drive.held, y, &image);
            }
        }
    }
}

impl Extreme {
    fn node(self, nodes: &[u32], u: &[f64]) -> usize {
        let (nodes, order) = (nodes.iter().map(|&node| node as usize), |&a: &usize, &b: &usize| u[a].total_cmp(&u[b]));
        let found = if self == Self::Max { nodes.max_by(order) } else { nodes.min_by(order) };
        found.expect("an extreme has at least one node")
    }
}

impl Output {
    /// The functional that equals this output near the solution `u`.
    pub(super) fn linearised(&self, u: &[f64], system: &System) -> Cow<'_, Functional> {
        match self {
            Self::Linear(functional) => Cow::Borrowed(functional),
            Self::Extreme(extreme, nodes) => {
                let unit = SparseVector { nodes: vec![extreme.node(nodes, u) as u32], values: vec![1.0] };
                let load = Load { terms: vec![(MultiIndex::zero(), unit)], ..Load::default() };
                Cow::Owned(Functional {
                    drive: Drive { load, held: Vec::new() },
                    constant: Polynomial::new(Basis::Monomial, system.operator.parameters(), []),
                    constant_error: Bound::ZERO,
                    constant_unlisted: Bound::ZERO,
                })
            }
        }
    }
}

impl Functional {
    /// g = qᵀ u + zᵀ (f − A u) + c is stationary in the free rows of u and z, so only its data are differentiated:
    /// ∂g = ∂qᵀ u + zᵀ ∂f − zᵀ A_j u + ∂c + (q − A z)ᵀ ∂u_held + ∂χᵀ (f − A u).
    pub(super) fn gradient(&self, system: &System, y: &[f64], u: &[f64], z: &[f64]) -> Vec<f64> {
        let column = |v| MatRef::from_column_major_slice(v, u.len(), 1);
        let products = system.operator.project(column(z), column(u));
        let mut gradient: Vec<f64> = products[1..].iter().map(|product| -product[(0, 0)]).collect();
        let mut add = |index: &MultiIndex, coefficient: f64| {
            for (variable, parent) in index.parents() {
                gradient[variable as usize] += coefficient * f64::from(index.degree(variable)) * power(&parent, y);
            }
        };
        self.constant.terms().iter().for_each(|(index, coefficient)| add(index, *coefficient));
        for (own, other, solution) in [(&system.drive, &self.drive, z), (&self.drive, &system.drive, u)] {
            own.load.terms.iter().for_each(|(index, load)| add(index, load.dot(solution)));
            if own.held.iter().any(|(index, _)| !index.is_zero()) {
                let residual = other.residual(system, y, solution);
                own.held.iter().for_each(|(index, held)| add(index, held.dot(&residual)));
            }
        }
        gradient
    }
}
