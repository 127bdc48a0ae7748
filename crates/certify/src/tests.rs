//! The small charges of the proof, each against the quantity that it bounds. In a whole build they hide behind the rest.

use std::borrow::Cow;

use certnet_affine::{
    Entries, Envelope, MatrixProblem, Operator, Output, Pattern, Profile, Scaled, SparseMatrix, System,
};
use certnet_bound::Bound;
use certnet_gpc::{Basis, MultiIndex, Polynomial};
use faer::{Mat, MatMut, MatRef};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::coupling::Coupling;
use crate::dropped;
use crate::gram::Gram;
use crate::panel::Panel;
use crate::setting::Setting;
use crate::sizes::Sizes;
use crate::space::Space;
use crate::staircase::Staircase;
use crate::sum::Sum;

const NODES: usize = 16;
const PARAMETERS: usize = 5;
/// Few enough to try every sign of every φ_μ.
const MEMBERS: usize = 6;

/// Entry i of the diagonal matrix A_t.
fn coefficient(t: usize, i: usize) -> f64 {
    if t == 0 { 1.0 } else { 0.3 * ((t * i) as f64).cos().signum() / (t * t) as f64 }
}

fn diagonal_system() -> System {
    let scaled = |t: usize, width: usize| {
        let entries = (0..NODES).map(|i| (i as u32, (i % width) as u32, coefficient(t, i))).collect();
        let index = t.checked_sub(1).map_or_else(MultiIndex::zero, |j| MultiIndex::unit(j as u32));
        let factor = Polynomial::new(Basis::Monomial, PARAMETERS, [(index, 1.0)]);
        Scaled { matrix: SparseMatrix::new(NODES, width, entries).unwrap(), factor }
    };
    let matrices = (0..=PARAMETERS).map(|t| scaled(t, NODES)).collect();
    let (loads, outputs) = (vec![scaled(0, 1)], vec![vec![scaled(0, 1)]]);
    MatrixProblem { parameters: PARAMETERS, matrices, loads, outputs }.system().unwrap()
}

/// That system's operator, with the strengths that its form has. Its rough entries err by all that `roughness` allows.
struct Diagonal<'a>(&'a dyn Operator, f64);

#[rustfmt::skip]
impl Operator for Diagonal<'_> {
    fn nodes(&self) -> usize { NODES }
    fn unknowns(&self) -> usize { NODES }
    fn parameters(&self) -> usize { PARAMETERS }
    fn pattern(&self) -> &Pattern { self.0.pattern() }
    fn assemble(&self, points: MatRef<'_, f64>, values: &mut [f64]) { self.0.assemble(points, values) }
    fn envelope(&self) -> Envelope { self.0.envelope() }
    fn contrast(&self) -> f64 { self.0.contrast() }
    fn multiply(&self, y: &[f64], v: &[f64]) -> Vec<f64> { self.0.multiply(y, v) }
    fn apply(&self, v: MatRef<'_, f64>, pairs: &[(usize, usize)], out: MatMut<'_, f64>) { self.0.apply(v, pairs, out) }
    fn project(&self, left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Vec<Mat<f64>> { self.0.project(left, right) }
    fn profiles(&self, vectors: MatRef<'_, f64>) -> Vec<Profile> { self.0.profiles(vectors) }
    fn roughness(&self) -> Bound { Bound::of(self.1) }
    fn project_some(&self, left: MatRef<'_, f64>, right: MatRef<'_, f64>, wanted: &[Entries]) -> Vec<f64> {
        let error = |block: &Entries, t: usize| if block.is_rough && t == 0 { -self.1 } else { 0.0 };
        let errors = wanted.iter().flat_map(|b| b.pairs.iter().flat_map(move |_| b.terms.iter().map(move |&t| error(b, t))));
        self.0.project_some(left, right, wanted).into_iter().zip(errors).map(|(value, error)| value + error).collect()
    }
    fn strengths(&self, groups: &[Vec<usize>]) -> Vec<Bound> {
        groups.iter().map(|terms| Bound::sum_abs(terms.iter().map(|&t| coefficient(t, 0)))).collect()
    }
}

/// A space of random vectors, and coefficients that fall with the vector's number. Its projection is rough.
fn solution<'a>(setting: &Setting<'_>, system: &'a System, random: &mut ChaCha8Rng) -> (Space<'a>, Mat<f64>) {
    let mut space = Space::new(setting, Cow::Borrowed(&system.drive));
    space.extend(setting, Mat::from_fn(NODES, 12, |_, _| random.random_range(-1.0..1.0)));
    space.project(setting, &[setting.groups.len(); 12], &[true; 12]);
    let coefficients = Mat::from_fn(space.rank(), MEMBERS, |a, _| random.random_range(-1.0..1.0) / (1 + a) as f64);
    (space, coefficients)
}

/// c for every sign of each φ_μ, as columns.
fn extremes(coefficients: &Mat<f64>) -> Mat<f64> {
    coefficients * Mat::from_fn(MEMBERS, 1 << MEMBERS, |mu, signs| if signs >> mu & 1 == 0 { 1.0 } else { -1.0 })
}

#[test]
fn a_part_of_a_solution_is_within_its_norm() {
    let (system, mut random) = (diagonal_system(), ChaCha8Rng::seed_from_u64(1));
    let operator = Diagonal(system.operator.as_ref(), 1e-4);
    let setting = Setting::new(&operator).unwrap();
    let (space, coefficients) = solution(&setting, &system, &mut random);
    let (sizes, extremes) = (Sizes::of(&space, &coefficients), extremes(&coefficients));
    for round in 0..200 {
        let listed: Vec<usize> = (0..space.rank()).filter(|&a| a >= round % 8 && random.random_bool(0.9)).collect();
        let part =
            Mat::from_fn(space.rank(), extremes.ncols(), |a, at| extremes[(a, at)] * f64::from(listed.contains(&a)));
        let largest = (&space.vectors * part).col_iter().map(|vector| vector.norm_l2()).fold(0.0, f64::max);
        assert!((largest..=2.0 * largest).contains(&sizes.norm(&listed).get()), "{listed:?}");
    }
    let by_entries = Sizes::within(&space, sizes.amplitudes.clone());
    assert!(sizes.norm(&sizes.order[4..]).get() < 0.9 * by_entries.norm(&sizes.order[4..]).get());
}

#[test]
fn the_staircase_charges_what_it_leaves_out() {
    let (system, mut random) = (diagonal_system(), ChaCha8Rng::seed_from_u64(2));
    let operator = Diagonal(system.operator.as_ref(), 1e-3);
    let setting = Setting::new(&operator).unwrap();
    let Output::Linear(functional) = &system.outputs[0] else { unreachable!() };
    // A mirror starts from its own rough entries.
    for (budget, is_mirror) in [0.003, 0.03, 0.3, 3.0, 30.0].into_iter().flat_map(|b| [(b, false), (b, true)]) {
        let sides = [(); 2].map(|()| solution(&setting, &system, &mut random));
        let ((primal, c), (dual, e)) = (&sides[0], &sides[usize::from(!is_mirror)]);
        let staircase = Staircase::new(&setting, &Sizes::of(primal, c), &Sizes::of(dual, e), -3.0, budget);
        let coupling = Coupling::new(&setting, primal, dual, functional, Some(&staircase));

        let (c, e) = (extremes(c), extremes(e));
        let mut errors = Mat::<f64>::zeros(e.ncols(), c.ncols());
        for (t, kept) in coupling.matrices.iter().enumerate() {
            let images = Mat::from_fn(NODES, primal.rank(), |i, a| coefficient(t, i) * primal.vectors[(i, a)]);
            let lost = e.transpose() * (dual.vectors.transpose() * images - kept) * &c;
            faer::zip!(&mut errors, &lost).for_each(|faer::unzip!(sum, lost)| *sum += 3.0 * lost.abs());
        }
        let (worst, charge) = (errors.norm_max(), staircase.charge.get());
        assert!(worst <= charge + 1e-13 && charge <= budget && charge <= 12.0 * worst, "{worst} {charge}");
    }
}

#[test]
fn single_precision_never_lowers_a_norm() {
    [700, 2100].into_iter().for_each(check_single_precision);
}

/// On columns that nearly agree, so that their differences are lost in the rounding of their products.
fn check_single_precision(length: usize) {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let common: Vec<f64> = (0..length).map(|_| random.random_range(0.0..1.0)).collect();
    let mut gram = Gram::new(length);
    let given: Vec<f64> =
        (0..32 * length).map(|i| 1e40 * (common[i % length] + random.random_range(-1e-5..1e-5))).collect();
    [0..3, 3..23, 23..32].into_iter().for_each(|part| gram.push(&given[part.start * length..part.end * length]));
    gram.renumber(&Vec::from_iter((0..32).rev()));
    let (held, given) = (gram.combine(&Mat::identity(32, 32)), MatRef::from_column_major_slice(&given, length, 32));
    assert!((&held - given.reverse_cols()).norm_l2() <= Panel::rounding(length).get() * held.norm_l2());
    let columns: Vec<_> = held.col_iter().collect();
    // The second round needs double precision, and takes the products again.
    for (slack, is_single) in [(1e43, true), (1e35, false)] {
        gram.update(&[1.0; 32], slack);
        for (k, l) in (0..columns.len()).flat_map(|k| (0..k).map(move |l| (k, l))) {
            let (h, exact) = (&gram.matrix, (columns[k] - columns[l]).squared_norm_l2());
            let (form, noise) = (h[(k, k)] + h[(l, l)] - 2.0 * h[(k, l)], 1e-13 * h[(k, k)]);
            assert!(form >= exact - noise && (form <= exact + noise) != is_single, "{k} {l}: {form} {exact}");
        }
    }
}

#[test]
fn dropped_terms_are_within_their_bound() {
    // A bilinear form in 2 × 10 variables. Two more have such high degrees that they leave some of those no slot.
    let mut random = ChaCha8Rng::seed_from_u64(4);
    let matrix = Mat::from_fn(10, 10, |_, _| 1e-30 * random.random_range(-1.0..1.0));
    let index = |(i, k): (usize, usize)| MultiIndex::unit(i as u32).raised(10 + k as u32);
    let indices: Vec<MultiIndex> = (0..100).map(|at| index((at % 10, at / 10))).collect();
    let wide = MultiIndex::zero().with_degree(20, 1 << 24).with_degree(21, 1 << 24);
    for crowd in [0, 20] {
        let listed: Vec<&MultiIndex> = indices.iter().chain(std::iter::repeat_n(&wide, crowd)).collect();
        let mut sum = Sum::new(Basis::Chebyshev, 22, [&listed, &[]]);
        indices.iter().enumerate().for_each(|(at, index)| sum.add(index, matrix[(at % 10, at / 10)]));
        let terms: Vec<_> = sum.terms().collect();
        let bound = dropped::bound(&mut sum, &terms).get();

        let signs = Mat::from_fn(10, 1 << 10, |k, signs| if signs >> k & 1 == 0 { 1.0 } else { -1.0 });
        let largest = (&matrix * signs).col_iter().map(|image| image.norm_l1()).fold(0.0, f64::max);
        assert!(largest <= bound && bound <= 0.8 * matrix.norm_l1(), "{largest} {bound} {}", matrix.norm_l1());
    }
}
