use certnet_bound::Estimate;
use certnet_uq::Kind;

use super::*;

const MOMENTS: fn() -> Request<'static> = || Request { range: false, ..Request::default() };

/// The mean, the variance, and the variances of E[g | x_0] and E[g | x_1], by a tensor rule.
fn anova(g: impl Fn(&[f64]) -> f64, distributions: &[Distribution]) -> [f64; 4] {
    let [a, b] = [0, 1].map(|j| quadrature(&distributions[j], 100));
    let table: Vec<Vec<f64>> = a.iter().map(|x| b.iter().map(|y| g(&[x.0, y.0])).collect()).collect();
    let sum =
        |rule: &[(f64, f64)], f: &dyn Fn(usize) -> f64| rule.iter().enumerate().map(|(i, n)| n.1 * f(i)).sum::<f64>();
    let mean = sum(&a, &|i| sum(&b, &|j| table[i][j]));
    let variance = sum(&a, &|i| sum(&b, &|j| (table[i][j] - mean).powi(2)));
    let by_a = sum(&a, &|i| (sum(&b, &|j| table[i][j]) - mean).powi(2));
    [mean, variance, by_a, sum(&b, &|j| (sum(&a, &|i| table[i][j]) - mean).powi(2))]
}

#[test]
fn degree_sixty_is_exact_and_tight_under_every_family() {
    for distribution in families() {
        let rule = quadrature(&distribution, 2000);
        for basis in [Basis::Monomial, Basis::Chebyshev] {
            let terms = (0..=60).map(|k| (MultiIndex::from_degrees(&[k]), f64::from(k + 1).sin()));
            let p = Polynomial::new(basis, 1, terms);
            let values: Vec<_> = rule.iter().map(|&(x, w)| (p.value(&[distribution.range().to_unit(x)]), w)).collect();
            let mean: f64 = values.iter().map(|(g, w)| g * w).sum();
            let std = values.iter().map(|(g, w)| (g - mean).powi(2) * w).sum::<f64>().sqrt();
            let found = answer(&model(Response::Single(p), 0.0, &[distribution]), &MOMENTS());
            for (bracket, exact) in [(found.mean, mean), (found.std, std)] {
                let is_right = bracket.contains(exact) && (bracket.value - exact).abs() < 1e-9;
                assert!(is_right && bracket.width() < 1e-4, "{distribution:?} {basis:?}: {bracket:?} against {exact}");
            }
        }
    }
}

#[test]
fn brackets_hold_the_true_models_moments_and_indices() {
    let skewed =
        [on(-1.0, 1.0, Law::Beta { alpha: 1.5, beta: 4.0 }), on(-1.0, 1.0, Law::Normal { mean: -0.7, std: 0.5 })];
    for distributions in [&uniform(2)[..], &skewed] {
        let [mean, variance, first, second] = anova(truth, distributions);
        for order in [1, 8, 20, 70] {
            let (response, error) = taylor(order);
            let found = answer(&model(response, error, distributions), &MOMENTS());
            let sobol = found.sobol.unwrap();
            let mut checks = vec![
                (found.mean, mean),
                (found.std, variance.sqrt()),
                (sobol.parameters[0].first, first / variance),
                (sobol.parameters[1].first, second / variance),
                (sobol.parameters[0].total, 1.0 - second / variance),
            ];
            checks.extend(sobol.pairs.iter().map(|pair| (pair.1, 1.0 - (first + second) / variance)));
            assert_eq!(checks.len(), if order > 1 { 6 } else { 5 });
            for (bracket, exact) in checks {
                assert!(bracket.contains(exact) && bracket.kind == Kind::Guaranteed, "{bracket:?} against {exact}");
                assert!(bracket.width() <= 4.0 * error / variance.sqrt() + 1e-8, "{bracket:?}");
            }
        }
    }
}

#[test]
fn a_group_keeps_its_inner_interactions() {
    // The variances are 1/3, 1, and 4/9.
    let p = polynomial(Basis::Monomial, &[(&[1, 0, 0], 1.0), (&[0, 1, 1], 3.0), (&[1, 1, 0], 2.0)]);
    let request = Request { groups: &[vec![1, 2]], ..MOMENTS() };
    let sobol = answer(&model(Response::Single(p), 0.0, &uniform(3)), &request).sobol.unwrap();
    assert!(sobol.groups[0].first.contains(9.0 / 16.0) && sobol.groups[0].total.contains(13.0 / 16.0));
    assert!(sobol.groups[0].first.width() < 1e-12 && sobol.parameters[1].first.high < 1e-12);
    assert_eq!(sobol.pairs.iter().map(|pair| pair.0).collect::<Vec<_>>(), [[1, 2], [0, 1]]);
}

#[test]
fn a_constant_output_has_no_spread_and_unknown_indices() {
    let constant = model(Response::Single(polynomial(Basis::Chebyshev, &[(&[0], 7.0)])), 0.1, &uniform(1));
    let found = answer(&constant, &Request { quantiles: &[0.5], bins: 10, count: Some(100), ..Request::default() });
    let index = found.sobol.unwrap().parameters[0].total;
    assert_eq!((found.std.value, found.quantiles[0].value, index.low, index.high), (0.0, 7.0, 0.0, 1.0));
    assert!(found.histogram.is_none() && found.range.unwrap().max.bracket.high < 7.11);
}

#[test]
fn an_estimated_output_has_only_estimates() {
    let accuracy = Accuracy::Estimated(Estimate { value: 1e-3, samples: 100 });
    let model = Model::new([(taylor(20).0, accuracy)], uniform(2));
    let events = [0.6, 9.0].map(|threshold| certnet_uq::Event { output: 0, side: certnet_uq::Side::Above, threshold });
    let found = answer(&model, &Request { quantiles: &[0.5], events: &events, count: Some(999), ..Request::default() });
    let text = format!("{found:?}");
    assert!(text.contains("Estimate") && !text.contains("Guaranteed") && !text.contains("Confidence"));
}

#[test]
fn main_effects_are_conditional_means() {
    // E[y_1] = −1/3 and E[y_1²] = 1/3 under this triangle.
    let distributions = [on(0.0, 4.0, Law::Uniform), on(-1.0, 1.0, Law::Triangular { mode: -1.0 })];
    let p = polynomial(Basis::Monomial, &[(&[1, 1], 3.0), (&[2, 2], 6.0), (&[0, 0], 1.0)]);
    for (response, tolerance) in [(Response::Single(p.clone()), 1e-13), (Response::Max(vec![p.clone(), p]), 0.1)] {
        let curve = model(response, 0.0, &distributions).main_effect(0, 0, &[0.0, 2.0, 3.0]).unwrap();
        assert!(curve.iter().zip([4.0, 1.0, 1.0]).all(|(a, b)| (a - b).abs() < tolerance), "{curve:?}");
    }
}

#[test]
fn misfits_are_refused_and_truncation_is_reported() {
    let misfits = [
        Law::LogUniform,
        Law::Triangular { mode: 1.5 },
        Law::Beta { alpha: 0.0, beta: 1.0 },
        Law::Normal { mean: 0.0, std: -1.0 },
        Law::Normal { mean: 50.0, std: 1.0 },
        Law::Normal { mean: f64::NAN, std: 1.0 },
        Law::LogNormal { mu: 0.0, sigma: 1.0 },
    ];
    assert!(misfits.into_iter().all(|law| Distribution::new(Range::UNIT, law).is_err()));
    assert!((on(-2.0, 2.0, Law::Normal { mean: 0.0, std: 1.0 }).removed_mass() - 0.045_500_263_896_358).abs() < 1e-14);
}
