use certnet_bound::Bound;
use certnet_construct::{Construction, Format, Size, compact, compact_in, output_sizes};
use certnet_eval::{NetworkEvaluator, PolynomialEvaluator, polynomial_rounding};
use certnet_gpc::{Basis, MultiIndex, Polynomial, Range, Response};
use certnet_relu::{Network, rational};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const BASES: [Basis; 2] = [Basis::Monomial, Basis::Chebyshev];

pub fn polynomial(basis: Basis, terms: &[(&[u32], f64)]) -> Polynomial {
    let dimension = terms.iter().map(|term| term.0.len()).max().unwrap_or(2);
    Polynomial::new(basis, dimension, terms.iter().map(|&(degrees, c)| (MultiIndex::from_degrees(degrees), c)))
}

fn random_polynomial(rng: &mut ChaCha8Rng, basis: Basis, dimension: usize, terms: usize) -> Polynomial {
    let term = |_| {
        let degrees: Vec<u32> = (0..dimension).map(|_| rng.random_range(0..9_u32).saturating_sub(3)).collect();
        let index = MultiIndex::from_degrees(&degrees);
        let size = 0.5_f64.powi(index.total_degree() as i32);
        (index, rng.random_range(-size..size))
    };
    Polynomial::new(basis, dimension, (0..terms).map(term).collect::<Vec<_>>())
}

pub fn random_response(rng: &mut ChaCha8Rng, dimension: usize) -> Response {
    let (basis, terms, count) = (BASES[rng.random_range(0..2)], rng.random_range(1..40), rng.random_range(1..6));
    let mut pieces: Vec<_> = (0..count).map(|_| random_polynomial(rng, basis, dimension, terms)).collect();
    match rng.random_range(0..4) {
        0 => Response::Max(pieces),
        1 => Response::Min(pieces),
        _ => Response::Single(pieces.remove(0)),
    }
}

/// The worst |network − response| of each output: at random points, then in ever smaller boxes around the worst one.
fn hunt(rng: &mut ChaCha8Rng, responses: &[Response], network: &Network) -> Vec<f64> {
    let (dimension, width) = (network.inputs(), responses.len());
    let ranges = vec![Range::UNIT; dimension];
    let (truth, network) = (PolynomialEvaluator::new(responses, &ranges), NetworkEvaluator::new(network, &ranges));
    let worst = |output: usize| {
        let (mut worst, mut centre) = (0.0, vec![0.0; dimension]);
        for round in 0..12 {
            let reach = 1.3 * 0.4_f64.powi(round);
            let near = |y: &f64| (y + rng.random_range(-reach..reach)).clamp(-1.0, 1.0);
            let points: Vec<f64> = centre.iter().cycle().take(256 * dimension).map(near).collect();
            let (wanted, found) = (truth.evaluate(&points).unwrap(), network.evaluate(&points).unwrap());
            for (row, point) in points.chunks(dimension).enumerate() {
                let error = (wanted[row * width + output] - found[row * width + output]).abs();
                assert!(error.is_finite());
                if error > worst {
                    (worst, centre) = (error, point.to_vec());
                }
            }
        }
        worst
    };
    (0..width).map(worst).collect()
}

/// Asserts that the hunt breaks no bound, and returns each output's worst error over its emulation bound.
pub fn assert_sound(rng: &mut ChaCha8Rng, responses: &[Response], built: &Construction) -> Vec<f64> {
    let share = |(output, worst): (usize, f64)| {
        let bound = built.emulation[output] + built.rounding[output] + polynomial_rounding(&responses[output]);
        assert!(worst <= bound.get() && bound.get().is_finite(), "{worst} breaks {bound:?}: {:?}", responses[output]);
        worst / built.emulation[output].get()
    };
    hunt(rng, responses, &built.network).into_iter().enumerate().map(share).collect()
}

#[test]
fn random_responses_meet_their_budgets() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..150 {
        let (dimension, count) = (rng.random_range(1..5), rng.random_range(1..4));
        let responses: Vec<Response> = (0..count).map(|_| random_response(&mut rng, dimension)).collect();
        let budgets: Vec<f64> = (0..count).map(|_| 10_f64.powf(rng.random_range(-12.0..-1.0))).collect();
        let built = compact(&responses, &budgets);
        assert!(built.emulation.iter().zip(&budgets).all(|(bound, &budget)| bound.get() <= budget));
        assert_sound(&mut rng, &responses, &built);
    }
}

/// A bound that left out a product, a shared factor or a dropped term would be broken here.
#[test]
fn the_hunt_comes_close_to_each_kind_of_error() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let cases = [
        (polynomial(Basis::Monomial, &[(&[1, 1], 1.0)]), 1e-3, 0.97),
        (polynomial(Basis::Monomial, &[(&[0, 1], 10.0), (&[1, 1], 1.0)]), 0.2, 0.97),
        (polynomial(Basis::Monomial, &[(&[1, 0], 1.0), (&[2, 3], 1e-5)]), 1e-3, 0.99),
        (polynomial(Basis::Monomial, &[(&[1, 1, 1], 1.0)]), 1e-2, 0.7),
        (polynomial(Basis::Chebyshev, &[(&[2], 1.0)]), 1e-4, 0.99),
        (polynomial(Basis::Chebyshev, &[(&[8], 1.0)]), 1e-4, 0.5),
    ];
    for (piece, budget, least) in cases {
        let responses = [Response::Single(piece)];
        let share = assert_sound(&mut rng, &responses, &compact(&responses, &[budget]))[0];
        assert!(share >= least, "{share}: {responses:?}");
    }
}

#[test]
fn doubles_stay_within_the_rounding_bound() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let range = Range::new(0.3, 1.7).unwrap();
    for _ in 0..12 {
        let responses = [random_response(&mut rng, 3)];
        let built = compact(&responses, &[1e-7]);
        let (evaluator, bound) = (NetworkEvaluator::new(&built.network, &[range; 3]), built.rounding[0].get());
        let magnitude = responses[0].pieces().iter().map(|piece| piece.magnitude().get()).fold(0.0, f64::max);
        assert!(bound <= 3e-12 * magnitude, "{bound} for {magnitude}");
        for _ in 0..3 {
            let x = [(); 3].map(|()| rng.random_range(0.3..1.7));
            let y = x.map(|x| (rational(x) - rational(range.centre())) / rational(range.radius()));
            let error = rational(evaluator.evaluate(&x).unwrap()[0]) - &built.network.exact(&y)[0];
            assert!(error.to_f64().value().abs() <= bound);
        }
    }
}

#[test]
fn singles_stay_within_their_own_bound() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for _ in 0..30 {
        let responses = [random_response(&mut rng, 3)];
        let built = compact_in(Format::Single, Bound::ZERO, &responses, &[1e-6]);
        let bound = (built.emulation[0] + built.rounding[0]).get();
        assert!(bound <= 1e-3);
        for _ in 0..50 {
            let y = [(); 3].map(|()| rng.random_range(-1.0..1.0_f32));
            let mut values = y.to_vec();
            for (at, layer) in built.network.layers().iter().enumerate() {
                assert!(layer.weights().iter().chain(layer.biases()).all(|&w| f64::from(w as f32) == w));
                let floor = if at < built.network.depth() { 0.0 } else { f32::MIN };
                let unit = |row: certnet_relu::Row| {
                    row.terms().fold(row.bias as f32, |sum, (at, w)| sum + w as f32 * values[at as usize]).max(floor)
                };
                values = layer.rows().map(unit).collect();
            }
            assert!((f64::from(values[0]) - responses[0].value(&y.map(f64::from))).abs() <= bound);
        }
    }
}

#[test]
fn odd_budgets_and_scales_give_true_bounds() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    for basis in BASES {
        for scale in [1.0, 1e-200, 1e200] {
            let terms: [(&[u32], f64); 3] = [(&[0, 0], 3.0 * scale), (&[2, 1], scale), (&[0, 3], -scale)];
            let responses = [Response::Single(polynomial(basis, &terms))];
            let fine = [0.0, -1.0, f64::NAN, 1e-300].map(|budget| (budget, 1e-13));
            for (budget, most) in fine.into_iter().chain([(f64::INFINITY, 0.11)]) {
                let built = compact(&responses, &[budget]);
                assert!(built.emulation[0].get() <= most * scale && built.network.weights() < 2500);
                assert_sound(&mut rng, &responses, &built);
            }
        }
    }
    for size in [1e-320, 1e305] {
        let responses = [Response::Single(polynomial(Basis::Monomial, &[(&[1, 0], size), (&[2, 1], size)]))];
        assert_sound(&mut rng, &responses, &compact(&responses, &[0.0]));
    }
}

#[test]
fn constants_are_exact() {
    let constant = |value| polynomial(Basis::Monomial, &[(&[0, 0], value)]);
    let built = compact(&[Response::Single(constant(0.1)), Response::Single(constant(0.0))], &[0.0; 2]);
    assert_eq!(built.network.exact(&[rational(0.5), rational(1.0)]), [rational(0.1), rational(0.0)]);
    assert_eq!((built.emulation, built.rounding), (vec![Bound::ZERO; 2], vec![Bound::ZERO; 2]));
    assert_eq!(output_sizes(&built.network)[0], Size { weights: 1, units: 0, depth: 0 });

    let responses = [Response::Min(vec![constant(2.0), constant(-1.0), constant(0.0)])];
    assert_sound(&mut ChaCha8Rng::seed_from_u64(6), &responses, &compact(&responses, &[1e-9]));
    assert_eq!(compact(&[], &[]).network.outputs(), 0);
}

#[test]
fn many_outputs_share_their_products() {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    for basis in BASES {
        let responses: Vec<_> = (0..40).map(|_| Response::Single(random_polynomial(&mut rng, basis, 3, 400))).collect();
        let (together, alone) = (compact(&responses, &[1e-6; 40]), compact(&responses[..1], &[1e-6]));
        assert!(together.emulation.iter().all(|bound| bound.get() <= 1e-6));
        assert_sound(&mut rng, &responses, &together);
        assert!(together.network.weights() <= 20 * alone.network.weights());

        let Construction { network, .. } = alone;
        let whole = Size { weights: network.weights(), units: network.units(), depth: network.depth() };
        assert_eq!(output_sizes(&network), [whole], "every unit feeds the output");
    }
}

#[test]
fn a_very_high_degree_needs_no_deep_stack() {
    let responses = [Response::Single(polynomial(Basis::Monomial, &[(&[10_000], 1.0)]))];
    let built = compact(&responses, &[1e-3]);
    let bound = (built.emulation[0] + built.rounding[0]).get();
    let ranges = [Range::UNIT];
    for evaluator in [&*PolynomialEvaluator::new(&responses, &ranges), &NetworkEvaluator::new(&built.network, &ranges)]
    {
        assert!((evaluator.evaluate(&[0.9999]).unwrap()[0] - 0.9999_f64.powi(10_000)).abs() <= bound && bound < 2e-3);
    }
}
