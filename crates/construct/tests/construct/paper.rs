use certnet_construct::paper::{self, Error, Jacobi};
use certnet_eval::NetworkEvaluator;
use certnet_gpc::{Basis, MultiIndex, Range, Response};
use certnet_relu::{Rational, rational};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::compact::{assert_sound, polynomial, random_response};

fn is_within(value: &Rational, target: Rational, error: f64) -> bool {
    &target - rational(error) <= *value && *value <= target + rational(error)
}

#[test]
fn the_square_and_the_sawtooth_interpolate() {
    for m in 0..6 {
        let square = paper::square(m).unwrap().network;
        assert_eq!((square.depth(), square.units()), (m as usize, 4 * m as usize));
        let nodes = (0..=1 << m).map(|k| (k, f64::from(k) / f64::from(1 << m)));
        let [parabola, teeth] =
            [square, paper::sawtooth(m).unwrap()].map(|network| network.breakpoints(Rational::ZERO, Rational::ONE));
        assert_eq!((parabola.len(), teeth.len()), (1 + (1 << m), 1 + (1 << m)));
        for ((k, x), (a, b)) in nodes.zip(parabola.iter().zip(teeth)) {
            assert_eq!(
                [&a.point[0], &a.values[0], &b.values[0]],
                [x, x * x, f64::from(k % 2)].map(rational).each_ref()
            );
        }
    }
}

#[test]
fn a_product_meets_its_bound_on_the_whole_square() {
    for (range, accuracy, is_sharp) in [(2.0, 0.05, true), (1.0, 0.2, true), (0.3, 0.01, false), (100.0, 600.0, false)]
    {
        let built = paper::product(range, accuracy).unwrap();
        let square =
            [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|c| c.map(|x| rational(x * range)).to_vec());
        let error = built.network.pieces(&square).distance(|x| &x[0] * &x[1]);
        assert!(error <= rational(built.error.get()) && built.error.get() <= accuracy);
        assert!(!is_sharp || error == rational(built.error.get()));
    }
}

#[test]
fn trees_chains_and_steps_multiply() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (n, accuracy) in (1..8).flat_map(|n| [0.9, 1e-3, 1e-14].map(|accuracy| (n, accuracy))) {
        let (tree, chain) = (paper::product_tree(n, accuracy).unwrap(), paper::product_chain(n, accuracy).unwrap());
        let steps = paper::step_product(accuracy).unwrap();
        assert!([tree.error, chain.error, steps.error].iter().all(|error| error.get() <= accuracy));
        for _ in 0..4 {
            let x: Vec<_> = (0..=n).map(|_| rational(rng.random_range(-1.3..1.3f64).clamp(-1.0, 1.0))).collect();
            let (factors, product) = (&x[..n as usize], |count| x[..count].iter().fold(Rational::ONE, |p, x| p * x));
            assert!(is_within(&tree.network.exact(factors)[0], product(n as usize), tree.error.get()));
            assert!(is_within(&steps.network.exact(&x[..2])[0], product(2), steps.error.get()));
            let prefixes = chain.network.exact(factors);
            assert!((1..=n as usize).all(|count| is_within(&prefixes[count - 1], product(count), chain.error.get())));
        }
    }
}

#[test]
fn random_responses_meet_their_budgets() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..25 {
        let (dimension, count) = (rng.random_range(1..4), rng.random_range(1..3));
        let responses: Vec<_> = (0..count).map(|_| random_response(&mut rng, dimension)).collect();
        let budgets: Vec<_> = (0..count).map(|_| 10_f64.powf(rng.random_range(-11.0..0.0))).collect();
        let built = paper::paper(&responses, &budgets).unwrap();
        assert!(built.emulation.iter().zip(&budgets).all(|(bound, &budget)| bound.get() <= budget));
        assert_sound(&mut rng, &responses, &built);
    }
}

/// A bound that left out a product or a shared factor would be broken here.
#[test]
fn the_hunt_comes_close_to_the_bound() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let cases: [(_, &[u32], _); 3] =
        [(Basis::Monomial, &[1, 1], 0.95), (Basis::Monomial, &[1, 1, 1], 0.55), (Basis::Chebyshev, &[2], 0.45)];
    for (basis, degrees, least) in cases {
        let responses = [Response::Single(polynomial(basis, &[(degrees, 1.0)]))];
        let share = assert_sound(&mut rng, &responses, &paper::paper(&responses, &[1e-2]).unwrap())[0];
        assert!(share >= least, "{share}: {responses:?}");
    }
}

#[test]
fn doubles_stay_within_the_rounding_bound() {
    let (mut rng, range) = (ChaCha8Rng::seed_from_u64(4), Range::new(0.3, 1.7).unwrap());
    for basis in [Basis::Monomial, Basis::Chebyshev] {
        let responses = [Response::Single(polynomial(basis, &[(&[7, 2], 0.3), (&[1, 3], -0.7), (&[1, 0], 0.1)]))];
        let built = paper::paper(&responses, &[1e-9]).unwrap();
        let (evaluator, bound) = (NetworkEvaluator::new(&built.network, &[range; 2]), built.rounding[0].get());
        assert!(bound <= 1e-10, "{bound}");
        for x in (0..10).map(|_| [(); 2].map(|()| rng.random_range(0.3..1.7))) {
            let y = x.map(|x| (rational(x) - rational(range.centre())) / rational(range.radius()));
            assert!(is_within(&built.network.exact(&y)[0], rational(evaluator.evaluate(&x).unwrap()[0]), bound));
        }
    }
}

#[test]
fn odd_budgets_and_scales_give_true_bounds() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    for (basis, scale) in [(Basis::Monomial, 1e-310), (Basis::Monomial, 1e200), (Basis::Chebyshev, 1.0)] {
        let responses = [Response::Min(vec![polynomial(basis, &[(&[2, 3], scale)]), polynomial(basis, &[])])];
        for budget in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert_sound(&mut rng, &responses, &paper::paper(&responses, &[budget]).unwrap());
        }
    }
}

#[test]
fn jacobi_networks_match_the_explicit_sum() {
    // P_n(y) = Σ_s (n + α over n − s) (n + β over s) ((y − 1) / 2)^s ((y + 1) / 2)^(n − s)
    let binomial = |top: f64, k: i32| (0..k).map(|i| (top - f64::from(i)) / f64::from(i + 1)).product::<f64>();
    for (alpha, beta) in [(0.0, 0.0), (-0.5, -0.5), (1.5, -0.3)] {
        let explicit = |n: i32, y: f64| {
            let powers = |s| (0.5 * y - 0.5).powi(s) * (0.5 * y + 0.5).powi(n - s);
            (0..=n)
                .map(|s| binomial(f64::from(n) + alpha, n - s) * binomial(f64::from(n) + beta, s) * powers(s))
                .sum::<f64>()
        };
        let terms = [(MultiIndex::from_degrees(&[6, 1]), 0.5), (MultiIndex::from_degrees(&[0, 3]), -1.0)];
        let built = Jacobi::new(alpha, beta).unwrap().network(2, &terms, 1e-7).unwrap();
        assert!(built.error.get() <= 1e-7);
        for [a, b] in [[1.0, -1.0], [0.3, 0.9], [-0.77, 0.1]] {
            let expected = 0.5 * explicit(6, a) * explicit(1, b) - explicit(3, b);
            assert!(is_within(&built.network.exact(&[a, b].map(rational))[0], rational(expected), built.error.get()));
        }
    }
}

#[test]
fn what_cannot_be_built_is_refused() {
    let huge = [Response::Single(polynomial(Basis::Monomial, &[(&[u32::MAX, u32::MAX], 1.0)]))];
    assert!(matches!(paper::paper(&huge, &[1e-3]), Err(Error::TooLarge { .. })));
    assert!(matches!(paper::product_chain(100_000, 0.1), Err(Error::TooLarge { .. })));
    assert!(paper::product(1.0, 0.0).is_err() && paper::product(f64::NAN, 0.1).is_err());
    assert!(paper::product_tree(0, 0.1).is_err() && paper::square(401).is_err() && Jacobi::new(-1.0, 0.0).is_err());
}
