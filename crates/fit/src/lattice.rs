//! Downward-closed sets whose members know their parents, and the change to the Chebyshev basis on them.

use certnet_gpc::{Basis, IndexSet, MultiIndex, Polynomial};
use smallvec::SmallVec;

/// The number of ν − e_j for each factor j of ν, in the factors' order.
pub(crate) type Parents = SmallVec<[u32; 4]>;

/// A downward-closed set, numbered with parents first.
#[derive(Default)]
pub(crate) struct Lattice {
    pub set: IndexSet,
    pub parents: Vec<Parents>,
}

impl Lattice {
    pub fn len(&self) -> usize {
        self.parents.len()
    }

    /// The parents of `index`, if they are all members.
    pub fn parents_of(&self, index: &MultiIndex) -> Option<Parents> {
        index.parents().map(|(_, parent)| self.set.position(&parent).map(|at| at as u32)).collect()
    }

    /// Adds `index` and its missing ancestors, and returns its number.
    pub fn insert(&mut self, index: &MultiIndex) -> usize {
        let position = self.set.insert_with_ancestors(index);
        for member in self.len()..self.set.len() {
            self.parents.push(self.parents_of(&self.set[member]).expect("the set is downward closed"));
        }
        position
    }

    /// Σ c_ν Π_j ψ_{ν_j}(y_j) in the Chebyshev basis, where ψ_k = Σ_i expansion[k][i] T_i and ψ_0 = 1. The
    /// coefficients belong to the first members. One variable is converted at a time, in place.
    pub fn to_chebyshev(&self, dimension: usize, mut coefficients: Vec<f64>, expansion: &[Vec<f64>]) -> Polynomial {
        let members = &self.set.members()[..coefficients.len()];
        let mut holders = vec![Vec::new(); dimension];
        for (member, index) in members.iter().enumerate() {
            for (slot, factor) in index.factors().iter().enumerate() {
                holders[factor.variable as usize].push((member, slot));
            }
        }
        for (member, slot) in holders.into_iter().flatten() {
            let row = &expansion[members[member].factors()[slot].degree as usize];
            let coefficient = std::mem::take(&mut coefficients[member]);
            for (ancestor, degree) in self.line(member, slot) {
                coefficients[ancestor] += row[degree] * coefficient;
            }
        }
        Polynomial::new(Basis::Chebyshev, dimension, members.iter().cloned().zip(coefficients))
    }

    /// `member` and its ancestors in the variable of its factor `slot`, each with its degree there, down to zero.
    /// Their earlier factors keep their slots.
    pub fn line(&self, member: usize, slot: usize) -> impl Iterator<Item = (usize, usize)> {
        let top = (member, self.set[member].factors()[slot].degree as usize);
        std::iter::successors(Some(top), move |&(at, degree)| {
            (degree > 0).then(|| (self.parents[at][slot] as usize, degree - 1))
        })
    }
}
