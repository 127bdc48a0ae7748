use certnet_eval::{InstructionSet, PolynomialEvaluator, polynomial_rounding};
use certnet_gpc::{Basis, MultiIndex, Polynomial, Range, Response};
use certnet_relu::Rational;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{distance, exact, exact_gradient, exact_y, random_points, random_ranges};

pub fn random_polynomial(rng: &mut ChaCha8Rng, basis: Basis, dimension: usize, terms: usize) -> Polynomial {
    let term = |_| {
        let degrees: Vec<u32> = (0..dimension).map(|_| rng.random_range(0..9_u32).saturating_sub(4)).collect();
        (MultiIndex::from_degrees(&degrees), rng.random_range(-1.0..1.0))
    };
    Polynomial::new(basis, dimension, (0..terms).map(term).collect::<Vec<_>>())
}

fn exact_value(response: &Response, y: &[Rational]) -> Rational {
    let piece = |polynomial: &Polynomial| {
        let term = |(index, coefficient): &(MultiIndex, f64)| {
            index.factors().iter().fold(exact(*coefficient), |product, factor| {
                let y = &y[factor.variable as usize];
                let step = |(before, last): (Rational, Rational), _| match polynomial.basis() {
                    Basis::Monomial => (before, last * y),
                    Basis::Chebyshev => (last.clone(), exact(2.0) * y * last - before),
                };
                product * (1..factor.degree).fold((Rational::ONE, y.clone()), step).1
            })
        };
        polynomial.terms().iter().map(term).fold(Rational::ZERO, |sum, term| sum + term)
    };
    let values = response.pieces().iter().map(piece);
    if matches!(response, Response::Min(_)) { values.min() } else { values.max() }.unwrap()
}

fn random_responses(rng: &mut ChaCha8Rng, dimension: usize) -> Vec<Response> {
    let mut pieces = |basis, count| (0..count).map(|_| random_polynomial(rng, basis, dimension, 8)).collect::<Vec<_>>();
    vec![
        Response::Single(pieces(Basis::Monomial, 1).remove(0)),
        Response::Single(pieces(Basis::Chebyshev, 1).remove(0)),
        Response::Max(pieces(Basis::Chebyshev, 3)),
        Response::Min(pieces(Basis::Monomial, 2)),
        Response::Single(Polynomial::new(Basis::Monomial, dimension, [])),
    ]
}

#[test]
fn values_are_within_the_rounding_bound() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (dimension, rows) in [(1, 1), (2, 9), (3, 70), (5, 20)] {
        let (ranges, responses) = (random_ranges(&mut rng, dimension), random_responses(&mut rng, dimension));
        let points = random_points(&mut rng, &ranges, rows);
        let at = |point| responses.iter().map(|r| exact_value(r, &exact_y(point, &ranges))).collect::<Vec<_>>();
        let truths: Vec<Rational> = points.chunks(dimension).flat_map(at).collect();
        for set in InstructionSet::available() {
            let values =
                PolynomialEvaluator::new(&responses, &ranges).with_instructions(set).evaluate(&points).unwrap();
            assert_eq!(values.len(), truths.len());
            for ((&value, truth), response) in values.iter().zip(&truths).zip(responses.iter().cycle()) {
                let bound = polynomial_rounding(response).get();
                assert!(distance(value, truth) <= bound && bound < 1e-12, "{}", set.name());
            }
        }
    }
}

#[test]
fn the_rounding_bound_grows_with_the_error_of_a_high_degree() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let response = Response::Single(Polynomial::new(Basis::Chebyshev, 1, [(MultiIndex::from_degrees(&[60]), 1.0)]));
    let ranges = [Range::new(0.1, 0.8).unwrap()];
    let points: Vec<f64> = (0..40).map(|_| 0.8 - rng.random_range(0.0..1e-5)).collect();
    let values = PolynomialEvaluator::new(std::slice::from_ref(&response), &ranges).evaluate(&points).unwrap();
    let error = |(&x, &value): (&f64, &f64)| distance(value, &exact_value(&response, &exact_y(&[x], &ranges)));
    let worst = points.iter().zip(&values).map(error).fold(0.0, f64::max);
    let bound = polynomial_rounding(&response).get();
    assert!(worst <= bound && worst >= bound / 20.0, "{worst} against {bound}");
}

#[test]
fn gradients_match_exact_differences() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for (dimension, rows) in [(1, 1), (3, 35)] {
        let (ranges, responses) = (random_ranges(&mut rng, dimension), random_responses(&mut rng, dimension));
        let points = random_points(&mut rng, &ranges, rows);
        let mut truths = Vec::new();
        for y in points.chunks(dimension).map(|point| exact_y(point, &ranges)) {
            truths.extend(responses.iter().flat_map(|r| exact_gradient(|y| exact_value(r, y), &y, &ranges)));
        }
        for set in InstructionSet::available() {
            let evaluator = PolynomialEvaluator::new(&responses, &ranges).with_instructions(set);
            let found = evaluator.differentiate(&points).unwrap();
            assert_eq!(found.values, evaluator.evaluate(&points).unwrap());
            assert_eq!(found.gradients.len(), truths.len());
            assert!(found.gradients.iter().zip(&truths).all(|(&slope, truth)| distance(slope, truth) <= 1e-11));
        }
    }
}
