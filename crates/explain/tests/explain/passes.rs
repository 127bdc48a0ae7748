//! Forward and backward passes, against differences and against each other.

use certnet_explain::{Network, Score};
use certnet_onnx::Tensor;

use crate::support::*;

/// Checks a `gradient` of `function` at `input` against central differences.
#[track_caller]
fn assert_slopes(name: &str, gradient: &[f32], input: &[f32], function: impl Fn(&[f32]) -> f32) {
    let scale = gradient.iter().fold(0.0, |most, x| x.abs().max(most));
    let agrees = |at: usize, step: f32| {
        let moved = |step| function(&[&input[..at], &[input[at] + step], &input[at + 1..]].concat());
        ((moved(step) - moved(-step)) / (2.0 * step) - gradient[at]).abs() <= 0.01 * scale
    };
    // A long step may cross a kink, and a short one magnifies rounding.
    let wrong = (0..input.len()).find(|&at| ![3e-2, 1e-2, 3e-3, 1e-3].iter().any(|&step| agrees(at, step)));
    assert!(wrong.is_none() && scale > 0.0, "{name}, entry {wrong:?}");
}

#[test]
fn gradients_match_central_differences() {
    let smooth = ["Sigmoid", "Tanh", "Elu", "Gelu", "Softplus", "Exp", "Neg"];
    for activation in ["Relu", "LeakyRelu", "HardSwish", "Abs"].into_iter().chain(smooth) {
        let (network, input) = (Network::new(residual_model(activation, -0.3)).unwrap(), uniform(ENTRIES, -0.5, 0.5));
        for score in [Score::Raw(1), Score::Probability(2)] {
            assert_slopes(activation, &network.gradients(&input, score).rows, &input, |x| network.scores(x, score)[0]);
        }
    }
}

#[test]
fn a_recording_pulls_back_each_rows_cotangent() {
    let words = ["Log x a", "Sqrt x b", "ConvTranspose a k c", "GlobalAveragePool b d", "Div c d e", "Mul e e y"];
    let filters = vec![Tensor::new("k", &[2, 2, 2, 2], &uniform(16, -1.0, 1.0))];
    let network = Network::new(model(&[1, 2, 3, 2], words.map(|words| node(words, &[])).into(), filters)).unwrap();
    let (inputs, cotangents) = (uniform(5 * 12, 0.5, 2.0), uniform(5 * 24, -1.0, 1.0));
    let recording = network.record(&inputs);
    assert_eq!(recording.outputs(), network.evaluate(&inputs));
    assert_slopes("rows", &recording.pull_back(&cotangents), &inputs, |x| {
        product(&network.evaluate(x), &cotangents).iter().sum()
    });
}

/// Convolutions with enough channels for Winograd's method, on planes that its tiles do not fill.
fn wide() -> Network {
    let nodes = vec![
        node("Conv x k a", &[("pads", &[1, 0, 2, 3])]),
        node("Tanh a b", &[]),
        node("ConvTranspose b k c", &[("pads", &[0, 1, 1, 2])]),
        node("Conv c l d", &[("strides", &[2, 1])]),
        node("Flatten d e", &[]),
        node("MatMul e w y", &[]),
    ];
    let tensor = |name, shape: &[usize]| Tensor::new(name, shape, &uniform(shape.iter().product(), -0.1, 0.1));
    let weights = vec![tensor("k", &[19, 17, 3, 3]), tensor("l", &[2, 17, 3, 3]), tensor("w", &[2 * 5 * 4, 3])];
    Network::new(model(&[1, 17, 9, 6], nodes, weights)).unwrap()
}

#[test]
fn a_batch_gives_what_its_rows_give_alone() {
    for network in [Network::new(residual_model("Relu", -0.3)).unwrap(), wide()] {
        let (rows, score) = (uniform(19 * network.inputs(), -1.0, 1.0), Score::Probability(0));
        let together = network.gradients(&rows, score);
        let alone = Vec::from_iter(rows.chunks(network.inputs()).map(|row| network.gradients(row, score)));
        assert_close(&together.scores, &Vec::from_iter(alone.iter().map(|one| one.scores[0])), 1e-5);
        assert_close(&together.rows, &Vec::from_iter(alone.into_iter().flat_map(|one| one.rows)), 1e-4);
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let network = wide();
    let rows = uniform(15 * network.inputs(), -1.0, 1.0);
    let [first, others @ ..] = [1, 2, 4, 8].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| network.gradients(&rows, Score::Probability(1)))
    });
    assert!(others.iter().all(|other| *other == first));
}
