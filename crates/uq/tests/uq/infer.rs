use certnet_uq::{Chains, Error, Measurement, Posterior};

use super::*;

fn prior() -> [Distribution; 2] {
    [on(-1.0, 1.0, Law::Uniform), on(-1.0, 1.0, Law::Beta { alpha: 2.0, beta: 3.0 })]
}

/// Whether each mean and deviation is within four Monte Carlo errors of the true posterior's, found by quadrature.
fn matches_quadrature(posterior: &Posterior, datum: Measurement) -> bool {
    let [a, b] = prior().map(|distribution| quadrature(&distribution, 400));
    let nodes = a.iter().flat_map(|x| b.iter().map(|y| ([x.0, y.0, truth(&[x.0, y.0])], x.1 * y.1)));
    let nodes: Vec<_> =
        nodes.map(|(row, w)| (row, w * (-0.5 * ((row[2] - datum.value) / datum.sigma).powi(2)).exp())).collect();
    let moment = |j: usize, k: i32| nodes.iter().map(|(row, weight)| row[j].powi(k) * weight).sum::<f64>();
    posterior.marginals.iter().enumerate().all(|(j, found)| {
        let mean = moment(j, 1) / moment(j, 0);
        let std = (moment(j, 2) / moment(j, 0) - mean * mean).sqrt();
        let tolerance = 4.0 * std / found.effective_samples.min(4000.0).sqrt();
        (found.mean - mean).abs() < tolerance && (found.std - std).abs() < tolerance
    })
}

#[test]
fn the_posterior_matches_quadrature_in_two_dimensions() {
    let (response, error) = taylor(40);
    let datum = Measurement { output: 0, value: 0.8, sigma: 0.02 };
    let found = model(response, error, &prior()).infer(&[datum], &Chains::default(), None, SILENT).unwrap();
    assert!(matches_quadrature(&found, datum), "{:?}", found.marginals);
    assert!(found.marginals.iter().all(|m| m.r_hat < 1.01 && m.effective_samples > 800.0), "{:?}", found.marginals);
    assert!(found.samples.len() == 3 * 4000 && (found.coarseness - error / 0.02).abs() < 1e-12);
}

#[test]
fn true_solves_correct_a_surrogate_that_is_too_coarse() {
    let (response, error) = taylor(3);
    let (model, datum) = (model(response, error, &prior()), Measurement { output: 0, value: 1.1, sigma: 0.02 });
    let coarse = model.infer(&[datum], &Chains::default(), None, SILENT).unwrap();
    assert!(coarse.coarseness > 1.0 && !matches_quadrature(&coarse, datum));
    let solver = Solver::default();
    let exact = model.infer(&[datum], &Chains::default(), Some(&solver), SILENT).unwrap();
    let correction = exact.correction.unwrap();
    assert!(matches_quadrature(&exact, datum) && correction.efficiency > 0.3, "{correction:?} {:?}", exact.marginals);
    assert_eq!((correction.evaluations, exact.coarseness), (solver.points.into_inner(), 0.0));
}

#[test]
fn a_linear_model_in_many_parameters_has_its_gaussian_posterior_on_any_number_of_threads() {
    // The sum of 60 priors of deviation 0.1, measured with noise 0.01: the first one's mean is 2 · 0.01 / 0.6001.
    let sum = Polynomial::new(Basis::Monomial, 60, (0..60).map(|j| (MultiIndex::unit(j), 1.0)));
    let model = model(Response::Single(sum), 0.0, &[on(-1.0, 1.0, Law::Normal { mean: 0.0, std: 0.1 }); 60]);
    let (data, chains) =
        ([Measurement { output: 0, value: 2.0, sigma: 0.01 }], Chains { chains: 2, ..Chains::default() });
    let [one, three] =
        [1, 3].map(|threads| with_threads(threads, || model.infer(&data, &chains, None, SILENT).unwrap()));
    assert!(one == three);
    let (first, output) = (one.marginals[0], one.marginals[60]);
    assert!((first.mean - 0.0333).abs() < 0.01 && (first.high - first.low - 3.92 * 0.0992).abs() < 0.04, "{first:?}");
    assert!((output.std - 0.01).abs() < 1e-3 && output.effective_samples > 500.0, "{output:?}");
}

#[test]
fn bad_data_is_refused() {
    let model = model(taylor(3).0, 0.1, &prior());
    for data in [&[][..], &[Measurement { output: 0, value: 1.0, sigma: 0.0 }]] {
        assert!(matches!(model.infer(data, &Chains::default(), None, SILENT), Err(Error::Invalid { .. })));
    }
}
