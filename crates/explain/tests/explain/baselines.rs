//! Each baseline by its defining property.

use certnet_explain::{Baseline, Curve, Network, SILENT, Score};

use crate::support::*;

fn map(network: &Network, input: &[f32], method: Baseline) -> Vec<f32> {
    subject(network, input).baseline(method, 0, SILENT).unwrap()
}

fn residual(activation: &str, least: f32) -> (Network, Vec<f32>) {
    (Network::new(residual_model(activation, least)).unwrap(), uniform(ENTRIES, -1.0, 1.0))
}

#[test]
fn sensitivity_and_smoothgrad_square_the_weights_of_a_linear_model() {
    let (network, input) = (linear(&[1, 3], &[2.0, -3.0, 0.0]), [0.1, 0.5, 0.9]);
    let smooth = Baseline::SmoothGrad { draws: 200, spread: 0.3 };
    assert_close(&map(&network, &input, Baseline::Sensitivity), &[4.0, 9.0, 0.0], 1e-6);
    assert_close(&map(&network, &input, smooth), &[4.0, 9.0, 0.0], 1e-4);
    let (network, input) = residual("Relu", -0.3);
    assert_ne!(map(&network, &input, smooth), map(&network, &input, Baseline::Sensitivity));
}

#[test]
fn guided_backprop_is_the_gradient_only_if_no_weight_is_negative() {
    for (least, same) in [(0.0, true), (-0.3, false)] {
        let (network, input) = residual("Relu", least);
        assert_eq!(
            map(&network, &input, Baseline::GuidedBackprop) == network.gradients(&input, Score::Raw(0)).rows,
            same
        );
    }
}

#[test]
fn lrp_tends_to_input_times_gradient() {
    let (network, input) = residual("Relu", -0.3);
    let expected = product(&input, &network.gradients(&input, Score::Raw(0)).rows);
    assert_close(&map(&network, &input, Baseline::LrpEpsilon { epsilon: 1e-7 }), &expected, 1e-3);
}

#[test]
fn propagation_follows_its_formulas_on_one_layer() {
    // The contributions are 3, 2 and −1, and in the box [−1, 1] they are 6, 0 and 0.
    let (network, input) = (linear(&[1, 3], &[3.0, -2.0, -1.0]), [1.0, -1.0, 1.0]);
    assert_close(&map(&network, &input, Baseline::LrpEpsilon { epsilon: 4.0 }), &[1.5, 1.0, -0.5], 1e-6);
    assert_close(&map(&network, &input, Baseline::LrpAlphaBeta { beta: 1.0 }), &[4.8, 3.2, -4.0], 1e-6);
    assert_close(&map(&network, &input, Baseline::DeepTaylor), &[2.4, 1.6, 0.0], 1e-6);
}

#[test]
fn alpha_beta_and_deep_taylor_conserve_the_output() {
    let (network, input) = residual("Relu", -0.2);
    let output = network.evaluate(&input)[0];
    for method in [Baseline::LrpAlphaBeta { beta: 0.0 }, Baseline::LrpAlphaBeta { beta: 1.0 }, Baseline::DeepTaylor] {
        assert_close(&[map(&network, &input, method).iter().sum()], &[output], 1e-3);
    }
    assert!(map(&network, &input, Baseline::DeepTaylor).iter().all(|relevance| relevance * output >= 0.0));
}

#[test]
fn lime_recovers_a_linear_model() {
    let (weights, input) = ([2.0, -3.0, 0.0, 1.0], [1.0, 0.0, 0.75, 0.25]);
    let found = map(&linear(&[1, 4], &weights), &input, Baseline::Lime { side: 1, draws: 100, ridge: 0.0 });
    assert_close(&found, &product(&weights, &input.map(|x| x - 0.5)), 1e-5);
}

#[test]
fn shapley_values_split_a_maximum_and_ignore_an_unused_input() {
    // y = max(x₀, x₁) at (1, 2), against zero: x₀ gains 1 if it comes first, and x₁ gains the rest.
    let nodes = vec![node("MaxPool x y", &[("kernel_shape", &[2]), ("strides", &[2])])];
    let network = Network::new(model(&[1, 1, 3], nodes, Vec::new())).unwrap();
    let noise = certnet_explain::Noise::Uniform { low: 0.0, high: 1e-9 };
    let values = map(&network, &[1.0, 2.0, 5.0], Baseline::Shapley { side: 1, draws: 1000, noise });
    assert_close(&values, &[0.5, 1.5, 0.0], 0.04);
    assert_close(&[values[0] + values[1], values[2]], &[2.0, 0.0], 1e-6);
}

#[test]
fn propagation_names_the_operators_that_it_has_no_rule_for() {
    let nodes = vec![node("Exp x a", &[]), node("Relu a b", &[]), node("Mul x b y", &[])];
    let network = Network::new(model(&[1, 2], nodes, Vec::new())).unwrap();
    let message = subject(&network, &[1.0, 2.0]).baseline(Baseline::DeepTaylor, 0, SILENT).unwrap_err().to_string();
    assert!(message.contains(": Exp, Mul;"), "{message}");
}

#[test]
fn the_mean_of_two_curves_has_the_mean_of_their_closed_forms() {
    // With nothing kept, 2 D = (x₀ − 1/2)² + 1/12, which falls to zero once x₀ is kept.
    let network = linear(&[1, 2], &[1.0, 0.0]);
    let curve =
        |x, draws| subject(&network, &[x, 0.0]).ordering_test(&[1.0, 0.0], UNIT_NOISE, draws, 0, SILENT).unwrap();
    let Curve { area, .. } = Curve::mean(&[curve(0.5, 4000), curve(1.5, 4000)]).unwrap();
    let expected = (0.5 + 1.0 / 12.0) / 2.0 / 4.0;
    assert!(area.low <= expected && expected <= area.high && area.high <= 1.2 * area.low, "{area:?}");
    assert!(Curve::mean(&[curve(0.5, 8), curve(0.5, 9)]).is_err() && Curve::mean(&[]).is_err());
}
