//! A small spatial basis V for one solution, so that U(y) = V c(y).

use std::borrow::Cow;

use certnet_affine::{Drive, Load, Profile};
use certnet_bound::Bound;
use certnet_gpc::{Basis, MultiIndex};
use faer::{Mat, MatRef};

use crate::dense::{add_scaled, dot, product};
use crate::projection::Projection;
use crate::setting::Setting;

/// A direction is new if at least this share of its energy lies outside the space.
const NEW_ENERGY: f64 = 1e-7;

/// The basis and the system projected on it.
///
/// Invariant: vector l < [`Space::lifts`] equals the drive's l-th held term on held nodes, and the others are zero
/// there. Those others are close to A_0-orthonormal, and A_0-orthogonal to the lifts; no proof relies on that.
pub(crate) struct Space<'a> {
    pub(crate) drive: Cow<'a, Drive>,
    /// V, with a row for every node.
    pub(crate) vectors: Mat<f64>,
    /// Vᵀ A_t V.
    pub(crate) projection: Projection,
    /// See [`Operator::roughness`](certnet_affine::Operator::roughness).
    pub(crate) roughness: Bound,
    /// Vᵀ f_l for each term l of the load.
    pub(crate) loads: Mat<f64>,
    pub(crate) profiles: Vec<Profile>,
}

impl<'a> Space<'a> {
    /// The space of the lifts alone. They are A_0-harmonic, so that a constant offset has no energy.
    pub(crate) fn new(setting: &Setting<'_>, drive: Cow<'a, Drive>) -> Self {
        let operator = setting.operator;
        let mut lifts = Mat::zeros(operator.nodes(), drive.held.len());
        for (column, (_, held)) in drive.held.iter().enumerate() {
            held.add_to(lifts.col_as_slice_mut(column), 1.0);
        }
        lifts -= setting.solve(setting.apply_centre(lifts.as_ref()));
        let mut space = Self {
            vectors: Mat::zeros(operator.nodes(), 0),
            projection: Projection::new(setting),
            roughness: setting.roughness,
            loads: Mat::zeros(0, drive.load.terms.len()),
            profiles: Vec::new(),
            drive,
        };
        space.append(setting, lifts.as_ref());
        space.project_fully(setting);
        space
    }

    /// The space that holds the solution at the centre of the cube.
    pub(crate) fn seeded(setting: &Setting<'_>, drive: Cow<'a, Drive>) -> Self {
        let mut space = Self::new(setting, drive);
        let mut load = Mat::zeros(setting.operator.unknowns(), 1);
        space.add_load(load.col_as_slice_mut(0), &vec![0.0; setting.operator.parameters()]);
        space.extend(setting, setting.solve(load));
        space.project_fully(setting);
        space
    }

    pub(crate) fn rank(&self) -> usize {
        self.vectors.ncols()
    }

    pub(crate) fn lifts(&self) -> usize {
        self.drive.held.len()
    }

    /// The monomial of each term of the load.
    pub(crate) fn load_monomials(&self) -> impl Iterator<Item = &MultiIndex> {
        self.drive.load.terms.iter().map(|term| &term.0)
    }

    /// The monomial that is the coefficient of each lift.
    pub(crate) fn lift_monomials(&self) -> impl Iterator<Item = &MultiIndex> {
        self.drive.held.iter().map(|term| &term.0)
    }

    /// Adds f(y) to `target`.
    pub(crate) fn add_load(&self, target: &mut [f64], y: &[f64]) {
        for (monomial, vector) in &self.drive.load.terms {
            vector.add_to(target, Basis::Monomial.value(monomial, y));
        }
    }

    /// Vᵀ f_l for each term of any load.
    pub(crate) fn project_load(&self, load: &Load) -> Mat<f64> {
        Mat::from_fn(self.rank(), load.terms.len(), |a, l| load.terms[l].1.dot(self.vectors.col_as_slice(a)))
    }

    /// The computed v_aᵀ A_0 v_b.
    pub(crate) fn energy(&self, a: usize, b: usize) -> f64 {
        self.projection.matrices[0][(a, b)]
    }

    /// Bounds the larger of 1 and √(vᵀ A_0 v), as [`Operator::roughness`](certnet_affine::Operator::roughness) needs.
    pub(crate) fn length(&self, a: usize) -> Bound {
        let error = self.profiles[a].projection_error;
        (Bound::of(self.energy(a, a)) + error * error).sqrt().max(Bound::of(1.0))
    }

    /// Adds what is new in vectors that are zero on held nodes. It remains to be projected.
    pub(crate) fn extend(&mut self, setting: &Setting<'_>, mut block: Mat<f64>) {
        let (energies, mut gram) = self.remove_known(setting, &mut block);
        // After heavy cancellation, the rounding of the first pass is a large part of what is left.
        if energies.iter().enumerate().any(|(at, energy)| gram[(at, at)] < 0.01 * energy) {
            gram = self.remove_known(setting, &mut block).1;
        }
        self.append(setting, product(block.as_ref(), orthonormal_mixes(&gram, &energies).as_ref()).as_ref());
    }

    /// Projects the system on each vector a, down to `depths[a]` groups of terms at least. The entries between two
    /// `small` vectors may be rough.
    pub(crate) fn project(&mut self, setting: &Setting<'_>, depths: &[usize], small: &[bool]) {
        let (vectors, lifts) = ((&self.vectors, &self.vectors), self.lifts());
        self.projection.deepen(setting, vectors, &|_, a| depths[a], &|b, a| a != b && a >= lifts && small[a]);
    }

    pub(crate) fn project_fully(&mut self, setting: &Setting<'_>) {
        self.project(setting, &vec![setting.groups.len(); self.rank()], &vec![false; self.rank()]);
    }

    /// Makes `block` A_0-orthogonal to the space. Returns its energies before that, and its Gram matrix after.
    fn remove_known(&self, setting: &Setting<'_>, block: &mut Mat<f64>) -> (Vec<f64>, Mat<f64>) {
        let (unknowns, free) = (setting.operator.unknowns(), self.vectors.get(.., self.lifts()..));
        let images = setting.apply_centre(block.as_ref());
        let gram = product(block.get(..unknowns, ..).transpose(), images.as_ref());
        let known = product(free.get(..unknowns, ..).transpose(), images.as_ref());
        *block -= product(free, known.as_ref());
        (gram.diagonal().column_vector().iter().copied().collect(), gram - product(known.transpose(), known.as_ref()))
    }

    fn append(&mut self, setting: &Setting<'_>, new: MatRef<'_, f64>) {
        if new.ncols() == 0 {
            return;
        }
        let (old, rank) = (self.rank(), self.rank() + new.ncols());
        self.vectors.resize_with(new.nrows(), rank, |node, column| new[(node, column - old)]);
        let (vectors, terms) = (&self.vectors, &self.drive.load.terms);
        self.loads.resize_with(rank, terms.len(), |a, l| terms[l].1.dot(vectors.col_as_slice(a)));
        self.profiles.extend(setting.operator.profiles(new));
    }

    pub(crate) fn bytes(&self) -> usize {
        8 * self.rank() * (self.vectors.nrows() + self.projection.matrices.len() * self.rank())
    }
}

/// Gram-Schmidt on vectors known by their Gram matrix: the columns mix them into orthonormal ones, in order.
/// A vector is passed over if little is left of its original energy.
fn orthonormal_mixes(gram: &Mat<f64>, energies: &[f64]) -> Mat<f64> {
    let mut mixes: Vec<Vec<f64>> = Vec::new();
    for (at, energy) in energies.iter().enumerate() {
        let mut mix = vec![0.0; energies.len()];
        mix[at] = 1.0;
        let mut left = gram[(at, at)];
        for earlier in &mixes {
            let overlap = dot(earlier, gram.col_as_slice(at));
            add_scaled(&mut mix, -overlap, earlier);
            left -= overlap * overlap;
        }
        if left.is_normal() && left > NEW_ENERGY * energy {
            mixes.push(mix.iter().map(|weight| weight / left.sqrt()).collect());
        }
    }
    Mat::from_fn(energies.len(), mixes.len(), |row, column| mixes[column][row])
}
