use certnet_fit::{FitError, Fitted, regress};

use crate::functions::{circuit, hidden, ishigami, noise, uniform, worst_error};

fn fit(points: &[Vec<f64>], response: impl Fn(&[f64]) -> f64) -> Result<Fitted, FitError> {
    let values: Vec<f64> = points.iter().map(|y| response(y)).collect();
    regress(points, &values, 1, |_| Ok(())).map(|mut fits| fits.remove(0))
}

#[test]
fn sparse_responses_are_found_from_few_rows() {
    assert!(worst_error(&fit(&uniform(3, 150, 1), ishigami).unwrap().polynomial, ishigami) < 1e-6);
    let error = worst_error(&fit(&uniform(20, 200, 1), hidden).unwrap().polynomial, hidden);
    assert!(error < 1e-5, "{error}");
    let sparse = |y: &[f64]| 1.0 + y[7] - 2.0 * y[40] * y[7] + y[99].powi(2);
    assert!(worst_error(&fit(&uniform(100, 70, 1), sparse).unwrap().polynomial, sparse) < 1e-10);
}

#[test]
fn the_estimate_is_near_the_error_on_new_rows() {
    let Fitted { polynomial, estimate } = fit(&uniform(6, 200, 2), circuit).unwrap();
    let error = uniform(6, 5000, 3).iter().map(|y| (polynomial.value(y) - circuit(y)).abs()).fold(0.0, f64::max);
    assert!(error < 0.02 && (error / 3.0..10.0 * error).contains(&estimate.value), "{error}, {estimate:?}");
    assert_eq!(estimate.samples, 200);
}

#[test]
fn noise_is_not_fitted_and_copies_of_rows_do_not_hide_it() {
    let smooth = |y: &[f64]| y[0] + y[1] * y[2];
    let once = uniform(4, 200, 4);
    let fitted = fit(&once, |y| smooth(y) + 0.1 * noise(y)).unwrap();
    assert!(worst_error(&fitted.polynomial, smooth) < 0.3 && fitted.estimate.value > 0.1);
    assert!(fit(&[&once[..30]; 5].concat(), noise).unwrap().estimate.value > 1.0);
}

#[test]
fn a_grid_with_three_levels_is_not_given_higher_degrees() {
    let level = |code: u32| f64::from(code % 3) - 1.0;
    let points: Vec<_> = (0..81).map(|code| [1, 3, 9, 27].map(|place| level(code / place)).to_vec()).collect();
    let quadratic = |y: &[f64]| y[0] + y[1] * y[1] + y[2] * y[3];
    assert!(worst_error(&fit(&points, quadratic).unwrap().polynomial, quadratic) < 1e-12);
}

#[test]
fn too_few_rows_and_bad_values_are_refused() {
    assert!(matches!(fit(&uniform(2, 9, 5), noise), Err(FitError::TooFewRuns { .. })));
    assert!(matches!(fit(&uniform(2, 20, 5), |y| y[0].ln()), Err(FitError::Unusable { .. })));
}
