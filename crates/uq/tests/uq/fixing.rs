use super::*;

#[test]
fn the_deviations_hold_for_the_true_model() {
    let (response, error) = taylor(25);
    let point = [-0.9, 0.2];
    let steps = model(response, error, &uniform(2)).fixing(0, &point, 0.01, SILENT).unwrap();
    assert_eq!(steps.iter().map(|step| step.parameter).collect::<Vec<_>>(), [None, Some(0), Some(1)]);
    let rule = quadrature(&uniform(1)[0], 100);
    let square = |a: f64| rule.iter().map(|&(b, w)| w * (truth(&[a, b]) - truth(&point)).powi(2)).sum::<f64>();
    let exact = [rule.iter().map(|&(a, w)| w * square(a)).sum(), square(point[0]), 0.0].map(f64::sqrt);
    for (step, exact) in steps.iter().zip(exact) {
        assert!(step.deviation.contains(exact) && step.deviation.width() < 4.1 * error, "{step:?} against {exact}");
    }
}

#[test]
fn the_choice_depends_on_the_point() {
    // y_0 y_1 + 0.3 y_2 + 0.001 y_3: once y_0 = 0 is held, y_1 does not matter.
    let p = polynomial(Basis::Chebyshev, &[(&[1, 1, 0, 0], 1.0), (&[0, 0, 1, 0], 0.3), (&[0, 0, 0, 1], 1e-3)]);
    for response in [Response::Single(p.clone()), Response::Min(vec![p.clone(), p])] {
        let model = model(response, 1e-4, &uniform(4));
        let steps = model.fixing(0, &[0.0, 0.9, 0.1, 0.0], 0.01, SILENT).unwrap();
        assert_eq!(steps.iter().filter_map(|step| step.parameter).collect::<Vec<_>>(), [0, 2]);
        assert!(steps[2].deviation.contains(1e-3 / 3f64.sqrt()));
        assert!(model.fixing(0, &[0.0; 4], 1e-4, SILENT).is_err() && model.fixing(0, &[0.0; 8], 0.1, SILENT).is_err());
    }
}
