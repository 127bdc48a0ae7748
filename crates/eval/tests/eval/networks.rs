use certnet_eval::{InstructionSet, NetworkEvaluator};
use certnet_relu::{Layer, Network, Rational};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{distance, exact_gradient, exact_y, random_points, random_ranges};

/// Layers of the given widths and densities, in which some units only carry another one.
fn random_network(rng: &mut ChaCha8Rng, mut inputs: usize, shapes: &[(usize, f64)]) -> Network {
    let mut layers = Vec::new();
    for &(width, density) in shapes {
        let mut layer = Layer::new(inputs);
        for _ in 0..width {
            if rng.random_bool(0.15) {
                layer.push([(rng.random_range(0..inputs as u32), 1.0)], 0.0);
            } else {
                let mut weight = |column| rng.random_bool(density).then(|| (column, rng.random_range(-0.5..0.5)));
                let terms: Vec<_> = (0..inputs as u32).filter_map(&mut weight).collect();
                layer.push(terms, rng.random_range(-0.2..0.5));
            }
        }
        inputs = width;
        layers.push(layer);
    }
    Network::new(layers).unwrap()
}

#[test]
fn values_match_exact_evaluation() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let cases: [(usize, &[(usize, f64)]); 4] = [
        (3, &[(2, 1.0)]),
        (4, &[(12, 0.5), (20, 0.2), (9, 0.3), (5, 0.6)]),
        (2, &[(32, 0.6), (33, 1.0), (8, 0.2), (3, 1.0)]),
        (32, &[(32, 1.0), (32, 1.0)]),
    ];
    for (inputs, shapes) in cases {
        let (ranges, network) = (random_ranges(&mut rng, inputs), random_network(&mut rng, inputs, shapes));
        let points = random_points(&mut rng, &ranges, 67);
        let truth = |point| network.exact(&exact_y(point, &ranges));
        let truths: Vec<Vec<Rational>> = points.chunks(inputs).step_by(11).map(truth).collect();
        for set in InstructionSet::available() {
            let values = NetworkEvaluator::new(&network, &ranges).with_instructions(set).evaluate(&points).unwrap();
            for (row, truth) in values.chunks(network.outputs()).step_by(11).zip(&truths) {
                assert!(row.iter().zip(truth).all(|(&value, truth)| distance(value, truth) <= 1e-13), "{shapes:?}");
            }
        }
    }
}

#[test]
fn gradients_match_exact_differences() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let (ranges, network) = (random_ranges(&mut rng, 3), random_network(&mut rng, 3, &[(9, 0.7), (7, 0.5), (2, 1.0)]));
    let points = random_points(&mut rng, &ranges, 34);
    let mut truths = Vec::new();
    for y in points.chunks(3).map(|point| exact_y(point, &ranges)) {
        truths.extend((0..2).flat_map(|output| exact_gradient(|y| network.exact(y).remove(output), &y, &ranges)));
    }
    assert!(truths.iter().any(|truth| !truth.is_zero()));
    for set in InstructionSet::available() {
        let found = NetworkEvaluator::new(&network, &ranges).with_instructions(set).differentiate(&points).unwrap();
        assert_eq!(found.gradients.len(), truths.len());
        assert!(found.gradients.iter().zip(&truths).all(|(&slope, truth)| distance(slope, truth) <= 1e-13));
    }
}
