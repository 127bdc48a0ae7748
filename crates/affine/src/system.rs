//! A parametric system with its loads and outputs. Every polynomial here is a sum of monomials y^ν.

use certnet_bound::Bound;
use certnet_gpc::{MultiIndex, Polynomial};

use crate::Operator;

/// The problem: u equals the held values on held nodes, and A(y) u = f(y) in the free rows.
pub struct System {
    /// A(y).
    pub operator: Box<dyn Operator>,
    /// f(y) and the held values of u.
    pub drive: Drive,
    /// The quantities of interest.
    pub outputs: Vec<Output>,
}

/// A quantity of interest.
#[derive(Clone, Debug)]
pub enum Output {
    /// One that is linear in u.
    Linear(Functional),
    /// The largest or smallest u over at least one node, free or held.
    Extreme(Extreme, Vec<u32>),
}

/// Which end of a set of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    /// The largest.
    Max,
    /// The smallest.
    Min,
}

/// g = qᵀ u + χᵀ (f − A u) + c. The middle part is the outflow through held nodes, with weights χ.
///
/// Its dual solution z equals χ on held nodes, and solves A z = q in the free rows: so q and χ form a [`Drive`].
#[derive(Clone, Debug)]
pub struct Functional {
    /// q(y) as the load, and χ as the held values.
    pub drive: Drive,
    /// c(y).
    pub constant: Polynomial,
    /// How far rounding may have moved `constant` from the exact c on the cube.
    pub constant_error: Bound,
    /// How far unlisted parameters may move c.
    pub constant_unlisted: Bound,
}

/// What drives a solution.
#[derive(Clone, Debug, Default)]
pub struct Drive {
    /// The right-hand side.
    pub load: Load,
    /// The exact values at held nodes, as Σ y^ν v_ν. Each v_ν has entries at held nodes only.
    pub held: Vec<(MultiIndex, SparseVector)>,
}

/// A vector Σ y^ν f_ν over all nodes, with how far it may be from the exact one, entry by entry, on the cube.
#[derive(Clone, Debug, Default)]
pub struct Load {
    /// Each ν with f_ν.
    pub terms: Vec<(MultiIndex, SparseVector)>,
    /// Bounds the distance that rounding caused.
    pub rounding: SparseVector,
    /// Bounds the distance that unlisted parameters cause.
    pub unlisted: SparseVector,
}

/// The entries of a vector that may not be zero, each node at most once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SparseVector {
    /// The nodes.
    pub nodes: Vec<u32>,
    /// The value at each of them.
    pub values: Vec<f64>,
}

impl SparseVector {
    /// The entries of `dense` that are not zero.
    pub fn from_dense(dense: &[f64]) -> Self {
        let (nodes, values) =
            (0..).zip(dense).filter(|&(_, &value)| value != 0.0).map(|(node, &value)| (node as u32, value)).unzip();
        Self { nodes, values }
    }

    /// Each node with its value.
    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        self.nodes.iter().map(|&node| node as usize).zip(self.values.iter().copied())
    }

    /// The dot product with a vector over all nodes.
    pub fn dot(&self, dense: &[f64]) -> f64 {
        self.entries().map(|(node, value)| value * dense[node]).sum()
    }

    /// Adds `scale` times this vector to `dense`. Nodes past its end are left out, so it may hold the free rows only.
    pub fn add_to(&self, dense: &mut [f64], scale: f64) {
        for (node, value) in self.entries() {
            if let Some(entry) = dense.get_mut(node) {
                *entry += scale * value;
            }
        }
    }
}
