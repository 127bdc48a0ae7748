//! The vector-valued polynomial c(y) = Σ c_μ φ_μ(y): by the Taylor recursion, or by Chebyshev-Galerkin projection.

use certnet_bound::Bound;
use certnet_gpc::{Basis, IndexSet, MultiIndex};
use faer::Mat;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::dense::{add_scaled, dot, draw, product, row_sums};
use crate::space::Space;
use crate::terms::{Part, Terms};

/// Enough for a contrast of thousands. What an unfinished solve leaves is charged to the ledger.
const MAX_ITERATIONS: usize = 300;

/// Invariant: the set is downward closed, and the coefficient of each lift is exactly its monomial.
pub(crate) struct Series {
    pub(crate) basis: Basis,
    pub(crate) set: IndexSet,
    /// c_μ as column μ.
    pub(crate) coefficients: Mat<f64>,
    /// The parts of the residual that stay inside the set, without the load.
    inner: Terms,
    /// The load in this basis: each ν with a term l and its weight.
    load: Vec<(MultiIndex, usize, f64)>,
}

impl Series {
    /// The series on the smallest set that holds the held values.
    pub(crate) fn new(basis: Basis, space: &Space<'_>, accuracy: f64) -> Self {
        let held = expand(basis, space.lift_monomials());
        let parts = vec![Vec::new(); space.projection.matrices.len()];
        let mut series = Self {
            basis,
            set: IndexSet::default(),
            coefficients: Mat::zeros(space.rank(), 0),
            inner: Terms { inside: 0, margin: IndexSet::default(), loads: Vec::new(), parts },
            load: expand(basis, space.load_monomials()),
        };
        series.grow(held.iter().map(|term| &term.0).chain([&MultiIndex::zero()]));
        for (index, lift, weight) in &held {
            series.coefficients[(*lift, series.set.insert(index))] = *weight;
        }
        series.solve(space, accuracy);
        series
    }

    /// Adds indices with their ancestors, and zero coefficients.
    pub(crate) fn grow<'a>(&mut self, indices: impl IntoIterator<Item = &'a MultiIndex>) {
        for index in indices {
            self.set.insert_with_ancestors(index);
        }
        for member in self.inner.inside..self.set.len() {
            self.inner.parts[0].push(Part { row: member, source: member, weight: 1.0 });
            for (variable, parent) in self.set[member].parents() {
                let weight = self.raising_weight(parent.degree(variable));
                let parent = self.set.position(&parent).expect("the set is downward closed");
                let parts = &mut self.inner.parts[variable as usize + 1];
                parts.push(Part { row: member, source: parent, weight });
                if self.basis == Basis::Chebyshev {
                    parts.push(Part { row: parent, source: member, weight: 0.5 });
                }
            }
        }
        self.inner.inside = self.set.len();
        self.coefficients.resize_with(self.coefficients.nrows(), self.set.len(), |_, _| 0.0);
    }

    /// The weight of φ_(k+1) in y φ_k. The rest, in y T_k = (T_(k+1) + T_(k−1)) / 2, stays inside the set.
    fn raising_weight(&self, degree: u32) -> f64 {
        if self.basis == Basis::Chebyshev && degree > 0 { 0.5 } else { 1.0 }
    }

    /// Entry (μ, t) is the weight with which y_t φ_μ leaves the set: zero if it stays inside.
    pub(crate) fn exits(&self) -> Mat<f64> {
        let mut exits = Mat::full(self.set.len(), self.inner.parts.len(), 1.0);
        for (member, index) in self.set.members().iter().enumerate() {
            for factor in index.factors() {
                exits[(member, factor.variable as usize + 1)] = self.raising_weight(factor.degree);
            }
        }
        for (t, parts) in self.inner.parts.iter().enumerate() {
            for part in parts.iter().filter(|part| part.row >= part.source) {
                exits[(part.source, t)] = 0.0;
            }
        }
        exits
    }

    /// The residual's terms, with the whole load and the listed exits (μ, t). Other exits are the caller's to bound.
    pub(crate) fn terms(&self, exits: impl IntoIterator<Item = (usize, usize)>) -> Terms {
        let mut terms = self.inner.clone();
        for (index, source, weight) in &self.load {
            let row = self.set.position(index).unwrap_or_else(|| terms.margin_row(index));
            terms.loads.push(Part { row, source: *source, weight: *weight });
        }
        for (source, t) in exits {
            let (index, variable) = (&self.set[source], t as u32 - 1);
            let row = terms.margin_row(&index.raised(variable));
            terms.parts[t].push(Part { row, source, weight: self.raising_weight(index.degree(variable)) });
        }
        terms
    }

    /// σ_a = Σ_μ |c_μa|, which bounds c_a(y) on the cube.
    pub(crate) fn amplitudes(&self) -> Vec<Bound> {
        row_sums(&self.coefficients)
    }

    /// c(y) as columns, at seeded points and corners.
    pub(crate) fn samples(&self, count: usize, dimension: usize) -> Mat<f64> {
        let points = draw(&mut ChaCha8Rng::seed_from_u64(0), count, dimension);
        let value = |mu: usize, at: usize| self.basis.value(&self.set[mu], &points[at * dimension..][..dimension]);
        product(self.coefficients.as_ref(), Mat::from_fn(self.set.len(), count, value).as_ref())
    }

    /// Finds the coefficients that leave no projected residual inside the set, to about `accuracy`.
    pub(crate) fn solve(&mut self, space: &Space<'_>, accuracy: f64) {
        self.coefficients.resize_with(space.rank(), self.set.len(), |_, _| 0.0);
        match self.basis {
            Basis::Monomial => self.recur(space),
            Basis::Chebyshev => self.conjugate_gradients(space, accuracy),
        }
    }

    /// c_ν = Vᵀ f_ν − Σ_j Vᵀ A_j V c_(ν − e_j), since Vᵀ A_0 V = I. Parents come first in the set.
    fn recur(&mut self, space: &Space<'_>) {
        let mut sums = Mat::zeros(space.rank(), self.set.len());
        for (index, l, weight) in &self.load {
            if let Some(member) = self.set.position(index) {
                add_scaled(sums.col_as_slice_mut(member), *weight, space.loads.col_as_slice(*l));
            }
        }
        let mut parts: Vec<_> = self
            .inner
            .parts
            .iter()
            .enumerate()
            .flat_map(|(t, parts)| parts.iter().map(move |part| (part, t)))
            .collect();
        // Each row ends with its part for A_0.
        parts.sort_unstable_by_key(|&(part, t)| (part.row, std::cmp::Reverse(t)));
        for (part, t) in parts {
            let sum = sums.col_as_slice_mut(part.row);
            if t == 0 {
                self.coefficients.col_as_slice_mut(part.row)[space.lifts()..].copy_from_slice(&sum[space.lifts()..]);
                continue;
            }
            for (a, &coefficient) in self.coefficients.col_as_slice(part.source).iter().enumerate() {
                add_scaled(sum, -coefficient, space.projection.matrices[t].col_as_slice(a));
            }
        }
    }

    /// The Galerkin operator is symmetric and positive under the arcsine measure's weights 2^−|supp ν|.
    fn conjugate_gradients(&mut self, space: &Space<'_>, accuracy: f64) {
        let members = self.set.len();
        let weights: Vec<f64> = self.set.members().iter().map(|nu| 0.5f64.powi(nu.factors().len() as i32)).collect();
        let inner = |a: &Mat<f64>, b: &Mat<f64>| {
            (0..members).map(|nu| weights[nu] * dot(a.col_as_slice(nu), b.col_as_slice(nu))).sum::<f64>()
        };
        let free_part = |mut projected: Mat<f64>| {
            projected.truncate(space.rank(), members);
            projected.subrows_mut(0, space.lifts()).fill(0.0);
            projected
        };
        let mut residual =
            free_part(self.terms([]).project(&space.projection.matrices, Some(&space.loads), &self.coefficients));
        let mut direction = residual.clone();
        let mut energy = inner(&residual, &residual);
        for _ in 0..MAX_ITERATIONS {
            if (0..members).map(|nu| dot(residual.col_as_slice(nu), residual.col_as_slice(nu)).sqrt()).sum::<f64>()
                <= accuracy
            {
                break;
            }
            let decrease = free_part(self.inner.project(&space.projection.matrices, None, &direction));
            let step = -energy / inner(&direction, &decrease);
            if !step.is_normal() {
                break;
            }
            for nu in 0..members {
                add_scaled(self.coefficients.col_as_slice_mut(nu), step, direction.col_as_slice(nu));
                add_scaled(residual.col_as_slice_mut(nu), step, decrease.col_as_slice(nu));
            }
            let previous = std::mem::replace(&mut energy, inner(&residual, &residual));
            direction *= faer::Scale(energy / previous);
            direction += &residual;
        }
    }
}

/// Monomials in `basis`: each ν with the number of its monomial and its weight.
pub(crate) fn expand<'a>(
    basis: Basis,
    monomials: impl Iterator<Item = &'a MultiIndex>,
) -> Vec<(MultiIndex, usize, f64)> {
    let terms = |(l, monomial)| basis.expand_monomial(monomial).into_iter().map(move |(nu, weight)| (nu, l, weight));
    monomials.enumerate().flat_map(terms).collect()
}
