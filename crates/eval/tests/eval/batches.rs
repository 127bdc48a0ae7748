use certnet_eval::{Error, InstructionSet, PolynomialEvaluator};
use certnet_gpc::{Basis, MultiIndex, Polynomial, Range, Response};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::polynomials::random_polynomial;
use crate::{random_points, random_ranges};

/// Whole vectors of parameters, and some more.
const WIDTH: usize = 11;

fn model_and_points(rows: usize) -> (PolynomialEvaluator, Vec<Range>, Vec<f64>) {
    let mut rng = ChaCha8Rng::seed_from_u64(6);
    let ranges = random_ranges(&mut rng, WIDTH);
    let responses =
        [Basis::Monomial, Basis::Chebyshev].map(|b| Response::Single(random_polynomial(&mut rng, b, WIDTH, 30)));
    let points = random_points(&mut rng, &ranges, rows);
    (PolynomialEvaluator::new(&responses, &ranges), ranges, points)
}

#[test]
fn a_point_has_the_same_bits_alone_and_in_a_threaded_batch() {
    let (evaluator, _, points) = model_and_points(20_011);
    let alone: Vec<_> = points.chunks(WIDTH).map(|point| evaluator.differentiate(point).unwrap()).collect();
    let batch = evaluator.differentiate(&points).unwrap();
    assert!(alone.iter().flat_map(|point| &point.values).eq(&batch.values));
    assert!(alone.iter().flat_map(|point| &point.gradients).eq(&batch.gradients));
    assert_eq!(evaluator.evaluate(&points).unwrap(), batch.values);
}

#[test]
fn the_first_value_outside_the_box_is_named() {
    let (evaluator, ranges, points) = model_and_points(20_011);
    let faults = [(0, 0, ranges[0].low().next_down()), (9_037, 10, ranges[10].high().next_up()), (20_010, 5, f64::NAN)];
    for set in InstructionSet::available() {
        let (evaluator, mut points) = (evaluator.clone().with_instructions(set), points.clone());
        for (row, parameter, value) in faults.into_iter().rev() {
            points[WIDTH * row + parameter] = value;
            for error in [evaluator.evaluate(&points).unwrap_err(), evaluator.differentiate(&points).unwrap_err()] {
                assert!(matches!(error, Error::Outside { row: r, parameter: p, .. } if (r, p) == (row, parameter)));
            }
        }
    }
}

#[test]
fn empty_and_ragged_batches() {
    let (evaluator, _, points) = model_and_points(2);
    assert_eq!(evaluator.evaluate(&[]), Ok(vec![]));
    assert_eq!(evaluator.evaluate(&points[..4]), Err(Error::Ragged { numbers: 4, parameters: WIDTH }));
    let constant = Response::Single(Polynomial::new(Basis::Monomial, 0, [(MultiIndex::zero(), 2.5)]));
    assert_eq!(PolynomialEvaluator::new(&[constant], &[]).differentiate(&[]).unwrap().values, [2.5]);
}
