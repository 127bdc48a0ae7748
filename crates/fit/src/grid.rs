//! The sparse interpolant Σ s_ν N_ν(y), with one run for each term, and the terms that may join it.

use std::ops::Range;

use certnet_gpc::{Factor, MultiIndex, Polynomial};

use crate::lattice::{Lattice, Parents};
use crate::leja::{LEJA, MAX_DEGREE};

/// An index outside the grid whose parents are all inside.
pub(crate) struct Candidate {
    pub index: MultiIndex,
    pub parents: Parents,
}

pub(crate) struct Grid {
    pub dimension: usize,
    pub lattice: Lattice,
    /// s_ν for each output. Since max |N_ν| = 1, |s_ν| is the most that the term changes the interpolant.
    pub surpluses: Vec<Vec<f64>>,
    pub margin: Vec<Candidate>,
    /// For each member ν, the variables j for which ν + e_j is a member.
    raised: Vec<Vec<u32>>,
}

impl Grid {
    pub fn new(dimension: usize, outputs: usize) -> Self {
        Self {
            dimension,
            lattice: Lattice::default(),
            surpluses: vec![vec![]; outputs],
            margin: vec![],
            raised: vec![],
        }
    }

    pub fn len(&self) -> usize {
        self.lattice.len()
    }

    /// The point whose run gives the surplus of `index`.
    pub fn point(&self, index: &MultiIndex) -> Vec<f64> {
        let mut point = vec![0.0; self.dimension];
        for factor in index.factors() {
            point[factor.variable as usize] = LEJA.nodes[factor.degree as usize];
        }
        point
    }

    /// Takes the candidates at these positions out of the margin.
    pub fn take(&mut self, positions: &[usize]) -> Vec<MultiIndex> {
        let taken = positions.iter().map(|&at| self.margin[at].index.clone()).collect();
        let mut falling = positions.to_vec();
        falling.sort_unstable_by(|a, b| b.cmp(a));
        for at in falling {
            self.margin.swap_remove(at);
        }
        taken
    }

    /// Adds a term whose parents are members, from the outputs at its point. Only the terms μ ≤ ν are not zero there.
    pub fn insert(&mut self, index: &MultiIndex, values: &[f64]) {
        let member = self.lattice.insert(index);
        let mut terms = Vec::new();
        self.terms_at(member, index.factors(), 1.0, &mut terms);
        let (_, own) = terms[0];
        for (surpluses, value) in self.surpluses.iter_mut().zip(values) {
            let below = terms[1..].iter().map(|&(ancestor, basis)| surpluses[ancestor] * basis);
            let (rest, size) = below.fold((*value, value.abs()), |(rest, size), term| (rest - term, size + term.abs()));
            // What rounding alone can leave is no sign of a term.
            surpluses.push(if rest.abs() <= 4.0 * f64::EPSILON * size { 0.0 } else { rest / own });
        }
        self.extend_margin(member);
    }

    /// Lists each μ ≤ ν with N_μ at the point of ν, ν first. `factors` are those of ν that are still to be lowered.
    fn terms_at(&self, member: usize, factors: &[Factor], product: f64, terms: &mut Vec<(usize, f64)>) {
        let Some((last, earlier)) = factors.split_last() else { return terms.push((member, product)) };
        let basis = &LEJA.at_nodes[last.degree as usize];
        for (ancestor, degree) in self.lattice.line(member, earlier.len()) {
            self.terms_at(ancestor, earlier, product * basis[degree], terms);
        }
    }

    /// ν + e_j can only be a candidate if μ + e_j is a member for each parent μ of ν, so one parent's list suffices.
    fn extend_margin(&mut self, member: usize) {
        let (index, parents) = (&self.lattice.set[member], &self.lattice.parents[member]);
        self.raised.push(Vec::new());
        for (factor, &parent) in index.factors().iter().zip(parents) {
            self.raised[parent as usize].push(factor.variable);
        }
        let shortest = parents.iter().map(|&parent| &self.raised[parent as usize]).min_by_key(|list| list.len());
        for &variable in shortest.into_iter().flatten().filter(|&&j| (index.degree(j) as usize) < MAX_DEGREE) {
            let index = index.raised(variable);
            if let Some(parents) = self.lattice.parents_of(&index) {
                self.margin.push(Candidate { index, parents });
            }
        }
    }

    /// The sum of some terms at each point, for each of `outputs`.
    pub fn sums(&self, terms: Range<usize>, outputs: Range<usize>, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let members = &self.lattice.set.members()[terms.clone()];
        let mut degrees = vec![0; self.dimension];
        for factor in members.iter().flat_map(MultiIndex::factors) {
            let degree = &mut degrees[factor.variable as usize];
            *degree = factor.degree.max(*degree);
        }
        // tables[j][k] holds N_k(y_j) at every point.
        let mut tables: Vec<_> = degrees.iter().map(|&top| vec![vec![0.0; points.len()]; top as usize + 1]).collect();
        for (at, point) in points.iter().enumerate() {
            for (table, &y) in tables.iter_mut().zip(point) {
                table.iter_mut().zip(LEJA.basis(y)).for_each(|(row, value)| row[at] = value);
            }
        }
        let mut sums = vec![vec![0.0; points.len()]; outputs.len()];
        let mut basis = vec![0.0; points.len()];
        for (member, index) in terms.zip(members) {
            basis.fill(1.0);
            for factor in index.factors() {
                let row = &tables[factor.variable as usize][factor.degree as usize];
                basis.iter_mut().zip(row).for_each(|(product, value)| *product *= value);
            }
            for (sum, surpluses) in sums.iter_mut().zip(&self.surpluses[outputs.clone()]) {
                let surplus = surpluses[member];
                sum.iter_mut().zip(&basis).for_each(|(sum, value)| *sum += surplus * value);
            }
        }
        sums
    }

    /// The interpolant of `output` as it was with its first `terms` terms.
    pub fn polynomial(&self, output: usize, terms: usize) -> Polynomial {
        self.lattice.to_chebyshev(self.dimension, self.surpluses[output][..terms].to_vec(), &LEJA.chebyshev)
    }

    /// The terms that joined last: they show where, and how much, the interpolant still moves.
    pub fn recent(&self) -> Range<usize> {
        self.len().saturating_sub((self.len() / 4).max(6)).max(1)..self.len()
    }
}
