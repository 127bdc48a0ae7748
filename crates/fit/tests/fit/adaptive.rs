use std::collections::BTreeSet;

use certnet_fit::{Fit, FitError, Fitted, Function, Model, Options, Stop, interpolate};
use certnet_gpc::{Basis, MultiIndex, Polynomial};

use crate::functions::{Response, circuit, hidden, ishigami, noise, ridge, worst_error};

fn fit(response: impl FnMut(&[f64]) -> f64, dimension: usize, target: f64) -> Fit {
    interpolate(&mut Function { response, target }, &Options::new(dimension, 1)).unwrap()
}

/// The points that a fit asks for, in order.
fn asked(response: Response, target: f64, options: &Options) -> Vec<Vec<u64>> {
    let mut points = Vec::new();
    let response = |y: &[f64]| {
        points.push(y.iter().map(|y| y.to_bits()).collect());
        response(y)
    };
    let runs = interpolate(&mut Function { response, target }, options).unwrap().runs;
    assert_eq!(runs, points.len());
    points
}

#[test]
fn a_polynomial_is_recovered_coefficient_by_coefficient() {
    let terms = [([0, 0, 0], 2.0), ([5, 0, 0], -1.0), ([1, 2, 0], 0.5), ([2, 1, 3], 0.25)];
    let exact = Polynomial::new(Basis::Chebyshev, 3, terms.map(|(degrees, c)| (MultiIndex::from_degrees(&degrees), c)));
    let found = &fit(|y| exact.value(y), 3, 1e-10).outputs[0].polynomial;
    for (index, _) in found.terms().iter().chain(exact.terms()) {
        assert!((found.coefficient(index) - exact.coefficient(index)).abs() < 1e-12, "{index:?}");
    }
}

#[test]
fn known_functions_take_few_runs() {
    let cases: [(Response, _, _, _); 4] =
        [(ishigami, 3, 1e-4, 140), (circuit, 6, 3.5e-4, 700), (ridge, 100, 1e-3, 600), (hidden, 20, 1e-5, 300)];
    for (response, dimension, target, most) in cases {
        let Fit { outputs, runs, stop } = fit(response, dimension, target);
        let error = worst_error(&outputs[0].polynomial, response);
        assert!(stop == Stop::Converged && runs <= most && error <= 2.0 * target, "{dimension}: {runs}, {error}");
    }
}

#[test]
fn the_estimate_is_seldom_below_a_third_of_the_worst_error() {
    let mut misses = 0;
    for (response, dimension) in [(ishigami as Response, 3), (circuit, 6), (ridge, 30)] {
        for seed in 0..14 {
            let mut model = Function { response, target: 0.1 * 0.7_f64.powi(seed as i32) };
            let fitted = &interpolate(&mut model, &Options { seed, ..Options::new(dimension, 1) }).unwrap().outputs[0];
            misses += usize::from(3.0 * fitted.estimate.value < worst_error(&fitted.polynomial, response));
        }
    }
    assert!(misses <= 2, "{misses} of 42");
}

#[test]
fn a_tighter_target_asks_for_the_same_points_first_and_none_twice() {
    for (response, dimension) in [(ishigami as Response, 3), (hidden, 20), (ridge, 1), (ridge, 2)] {
        let [loose, tight] = [1e-2, 1e-7].map(|target| asked(response, target, &Options::new(dimension, 1)));
        assert!(tight.starts_with(&loose) && tight.len() > loose.len());
        assert_eq!(BTreeSet::from_iter(&tight).len(), tight.len());
    }
}

#[test]
fn the_limit_on_runs_is_met_exactly() {
    for max_runs in 37..130 {
        assert_eq!(asked(hidden, 1e-12, &Options { max_runs, ..Options::new(20, 1) }).len(), max_runs);
    }
    let mut model = Function { response: ridge, target: 1e-12 };
    let with = |max_runs| Options { max_runs, ..Options::new(20, 1) };
    assert_eq!(interpolate(&mut model, &with(300)).unwrap().stop, Stop::MaxRuns);
    assert!(matches!(interpolate(&mut model, &with(36)), Err(FitError::TooFewRuns { needed: 37, .. })));
}

#[test]
fn jumps_kinks_and_noise_are_called_out_early() {
    let cases: [(Response, _); 5] = [
        (|y| f64::from(y[0] > 0.3), 2),
        (|y| f64::from(y[0] + y[1] > 0.3), 2),
        (|y| (y[0] - 0.2).abs(), 1),
        (|y| (y[0] - 0.2).abs() + y[1], 3),
        (|y| y[0].exp() + 1e-3 * noise(y), 5),
    ];
    for (response, dimension) in cases {
        let Fit { outputs, runs, stop } = fit(response, dimension, 1e-6);
        assert!(stop == Stop::NotFalling { output: 0 } && runs < 2500, "{dimension}: {stop:?} after {runs}");
        assert!(4.0 * outputs[0].estimate.value > worst_error(&outputs[0].polynomial, response), "{dimension}");
    }
}

#[test]
fn a_response_that_is_flat_on_the_axes_is_not_taken_for_a_constant() {
    let product = |y: &[f64]| y[0] * y[1] * y[2] * y[3];
    assert!(worst_error(&fit(product, 4, 1e-9).outputs[0].polynomial, product) < 1e-9);
    let constant = fit(|_| 4.0, 4, 0.0);
    assert!(constant.stop == Stop::Converged && constant.outputs[0].estimate.samples >= 64);
}

#[test]
fn an_offset_costs_no_runs() {
    let [celsius, kelvin] = [0.0, 273.15].map(|offset| fit(|y| ridge(y) + offset, 10, 1e-4).runs);
    assert!(celsius.abs_diff(kelvin) <= celsius / 10, "{celsius}, {kelvin}");
}

#[test]
fn outputs_of_different_sizes_each_meet_their_target() {
    struct Two;
    const TARGETS: [f64; 2] = [1e-12, 1e3];
    const RESPONSES: [Response; 2] = [|y| 1e-9 * ridge(y), |y| 1e8 * (y[4] * y[5]).exp()];
    impl Model for Two {
        type Error = FitError;
        fn run(&mut self, points: &[Vec<f64>]) -> Result<Vec<f64>, FitError> {
            Ok(points.iter().flat_map(|y| RESPONSES.map(|response| response(y))).collect())
        }
        fn target(&self, output: usize, _: &Fitted) -> f64 {
            TARGETS[output]
        }
    }
    let fit = interpolate(&mut Two, &Options::new(6, 2)).unwrap();
    for (output, fitted) in fit.outputs.iter().enumerate() {
        assert!(worst_error(&fitted.polynomial, RESPONSES[output]) < 2.0 * TARGETS[output]);
    }
}

#[test]
fn a_nan_is_reported_with_its_point() {
    let mut model = Function { response: |y: &[f64]| (y[0] + 0.5).sqrt(), target: 1e-6 };
    let result = interpolate(&mut model, &Options::new(2, 1));
    assert!(matches!(result, Err(FitError::Unusable { point, .. }) if point[0] < -0.5));
}
