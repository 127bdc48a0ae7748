//! Springs in a row, whose stretches have closed forms: node i moves by Σ_{k ≤ i} (the loads from k on) / stiffness_k.

use certnet_affine::{Extreme, MatrixProblem, Output, Scaled, SparseMatrix, System};
use certnet_bound::Line;
use certnet_certify::{Certified, Certifier, Error, Limits, Shortfall};
use certnet_gpc::{Basis, MultiIndex, Polynomial};

/// Spring k has stiffness 1 + `swings[k]` y_k. Each load is (node, coefficient, degrees).
struct Chain {
    swings: Vec<f64>,
    loads: Vec<(u32, f64, Vec<u32>)>,
}

impl Chain {
    fn pulled(swings: &[f64]) -> Self {
        Self { swings: swings.to_vec(), loads: vec![(swings.len() as u32 - 1, 1.0, vec![])] }
    }

    /// Loads of both signs and of higher degree, so that the node that moves most depends on y.
    fn tangled(swings: &[f64]) -> Self {
        Self { swings: swings.to_vec(), loads: vec![(0, 1.0, vec![]), (1, 0.7, vec![0, 1]), (2, -0.5, vec![2, 0, 1])] }
    }

    /// The outputs are the last node's stretch, then the largest and the smallest.
    fn system(&self) -> System {
        let count = self.swings.len();
        let scaled = |columns, entries, terms: Vec<_>| Scaled {
            matrix: SparseMatrix::new(count, columns, entries).unwrap(),
            factor: Polynomial::new(Basis::Monomial, count, terms),
        };
        let spring = |(k, &swing): (u32, &f64)| {
            let coupling = k.checked_sub(1).map(|i| [(i, i, 1.0), (i, k, -1.0), (k, i, -1.0)]);
            let entries = coupling.into_iter().flatten().chain([(k, k, 1.0)]).collect();
            scaled(count, entries, vec![(MultiIndex::zero(), 1.0), (MultiIndex::unit(k), swing)])
        };
        let load = |(node, size, degrees): &(u32, f64, Vec<u32>)| {
            scaled(1, vec![(*node, 0, *size)], vec![(MultiIndex::from_degrees(degrees), 1.0)])
        };
        let problem = MatrixProblem {
            parameters: count,
            matrices: (0..).zip(&self.swings).map(spring).collect(),
            loads: self.loads.iter().map(load).collect(),
            outputs: vec![vec![load(&(count as u32 - 1, 1.0, vec![]))]],
        };
        let mut system = problem.system().unwrap();
        system
            .outputs
            .extend([Extreme::Max, Extreme::Min].map(|end| Output::Extreme(end, (0..count as u32).collect())));
        system
    }

    fn outputs(&self, y: &[f64]) -> [f64; 3] {
        let force = |k: usize| -> f64 {
            let beyond = self.loads.iter().filter(|load| load.0 as usize >= k);
            beyond
                .map(|(_, size, degrees)| size * degrees.iter().zip(y).map(|(&n, y)| y.powi(n as i32)).product::<f64>())
                .sum()
        };
        let mut end = 0.0;
        let stretches = Vec::from_iter((0..y.len()).map(|k| {
            end += force(k) / (1.0 + self.swings[k] * y[k]);
            end
        }));
        [end, stretches.iter().copied().fold(f64::MIN, f64::max), stretches.iter().copied().fold(f64::MAX, f64::min)]
    }

    /// A grid with the corners, and points between them.
    fn grid(&self) -> Vec<Vec<f64>> {
        let extend = |points: Vec<Vec<f64>>, _| {
            points
                .iter()
                .flat_map(|point| [-1.0, -0.6, 0.1, 0.75, 1.0].map(|y| [point.as_slice(), &[y]].concat()))
                .collect()
        };
        self.swings.iter().fold(vec![vec![]], extend)
    }

    fn worst_error(&self, output: usize, certified: &Certified) -> f64 {
        let errors = self.grid().into_iter().map(|y| (certified.response.value(&y) - self.outputs(&y)[output]).abs());
        errors.max_by(f64::total_cmp).unwrap()
    }
}

fn certify(system: &System, basis: Option<Basis>, output: usize, tolerance: f64, terms: usize) -> Certified {
    Certifier::new(system, basis).unwrap().certify(output, tolerance, terms, Limits::seconds(600.0)).unwrap()
}

#[test]
fn bounds_meet_the_tolerance_and_hold_in_both_bases() {
    for chain in [Chain::pulled(&[0.4, 0.3, 0.1, 0.02]), Chain::tangled(&[0.5, 0.2, 0.3, 0.1])] {
        let system = chain.system();
        for (basis, tolerance) in
            [Basis::Monomial, Basis::Chebyshev].into_iter().flat_map(|b| [(b, 1e-1), (b, 1e-3), (b, 1e-5)])
        {
            let mut certifier = Certifier::new(&system, Some(basis)).unwrap();
            for output in 0..3 {
                let certified = certifier.certify(output, tolerance, 100_000, Limits::seconds(600.0)).unwrap();
                let (error, bound) = (chain.worst_error(output, &certified), certified.ledger.total().get());
                // The closed form and the polynomial are evaluated in doubles here.
                assert!(error <= bound + 1e-14 && bound <= tolerance, "{basis:?}, output {output}: {error} {bound}");
                assert_eq!(certified.shortfall, None);
            }
        }
    }
}

#[test]
fn high_contrast_picks_chebyshev_and_stays_sharp() {
    let chain = Chain::pulled(&[0.95, 0.9]);
    let certified = certify(&chain.system(), None, 0, 1e-6, 100_000);
    assert_eq!(certified.response.pieces()[0].basis(), Basis::Chebyshev);
    let (error, bound) = (chain.worst_error(0, &certified), certified.ledger.total().get());
    assert!(error <= bound && bound <= 1e-6 && bound <= 5.0 * error, "{error} {bound}");
}

#[test]
fn a_load_beyond_the_set_enters_the_polynomial() {
    // At a loose tolerance the set is {0}, so only the product of the dual with f_j can supply this term.
    let chain = Chain { swings: vec![0.001, 0.001], loads: vec![(1, 1.0, vec![]), (0, 0.05, vec![0, 1])] };
    let certified = certify(&chain.system(), Some(Basis::Monomial), 0, 1e-3, 100);
    assert!((certified.response.pieces()[0].coefficient(&MultiIndex::unit(1)) - (0.05 - 0.001)).abs() <= 1e-9);
    assert!(chain.worst_error(0, &certified) <= certified.ledger.total().get());
}

#[test]
fn the_linearisation_is_the_derivative_at_the_centre() {
    let system = Chain::pulled(&[0.9, 0.3]).system();
    let linear = Certifier::new(&system, None).unwrap().linearise(0);
    for (found, exact) in [(linear.nominal, 2.0), (linear.gradient[0], -0.9), (linear.gradient[1], -0.3)] {
        assert!((found - exact).abs() <= 1e-13);
    }
}

#[test]
fn a_missed_tolerance_names_its_cause_and_keeps_a_true_bound() {
    let chain = Chain::pulled(&[0.4, 0.3, 0.1]);
    let system = chain.system();
    let late = Certifier::new(&system, None).unwrap().certify(0, 1e-9, 100_000, Limits::seconds(0.0)).unwrap();
    let (fine, short) = (certify(&system, None, 0, 1e-18, 100_000), certify(&system, None, 0, 1e-6, 5));
    for (certified, cause) in [(&late, Shortfall::Time), (&fine, Shortfall::Rounding), (&short, Shortfall::Terms)] {
        assert_eq!(certified.shortfall, Some(cause));
        assert!(chain.worst_error(0, certified) <= certified.ledger.total().get());
    }
    assert!(fine.ledger.total().get() <= 1e-9 && fine.ledger.line(Line::Rounding).get() > 1e-18);
    assert_eq!(short.response.terms(), 5);
}

#[test]
fn the_reduced_form_bounds_its_error_at_each_point() {
    // The second chain's first output is a mirror of its load.
    [Chain::tangled, Chain::pulled].map(|chain| chain(&[0.9, 0.8, 0.9, 0.5, 0.7])).iter().for_each(check_reduced_form);
}

fn check_reduced_form(chain: &Chain) {
    let system = chain.system();
    // The first form is too small to be exact, so its bounds rest on the residuals.
    for (tolerances, limits) in [([1e-9; 3], Limits::seconds(0.0)), ([1e-7, 1e-2, 1e-2], Limits::seconds(600.0))] {
        let (reduced, _) = Certifier::new(&system, None).unwrap().reduce(&tolerances, limits).unwrap();
        let is_grown = reduced.form.primal().galerkin.rank > 1;
        assert_eq!(is_grown, tolerances[1] > 1e-9);
        let grid = chain.grid();
        for (y, found) in grid.iter().zip(reduced.form.evaluate(&grid.concat()).chunks(3)) {
            for (((value, bound), exact), tolerance) in found.iter().zip(chain.outputs(y)).zip(tolerances) {
                assert!(
                    (value - exact).abs() <= bound.get() && (!is_grown || bound.get() <= tolerance),
                    "{y:?}: {value} {bound:?}"
                );
            }
        }
    }
}

#[test]
fn the_watcher_cancels() {
    let system = Chain::pulled(&[0.4]).system();
    let limits = Limits { watch: &|_| std::ops::ControlFlow::Break(()), ..Limits::seconds(600.0) };
    assert!(matches!(Certifier::new(&system, None).unwrap().certify(0, 1e-3, 100, limits), Err(Error::Cancelled)));
}
