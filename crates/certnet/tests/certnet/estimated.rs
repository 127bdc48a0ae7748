//! Builds from functions, tables and problems that are not affine.

use std::ops::ControlFlow;

use certnet::{
    BuildOptions, Error, Form, Guarantee, Progress, SampleError, Shortfall, Source, Step, Surrogate, build,
    build_from_function,
};

const PROBLEM: &str = "parameters = { a.range = [0.1, 0.7], b.range = [-1, 1] }\nmodel.outputs = ['f']\n";

fn within(abs_tol: f64) -> BuildOptions {
    BuildOptions { abs_tol: Some(abs_tol), ..BuildOptions::default() }
}

fn response(points: &[f64]) -> Vec<f64> {
    points.chunks(2).map(|x| x[1].exp() / (1.0 + x[0])).collect()
}

fn of_function(function: fn(&[f64]) -> f64, options: &BuildOptions) -> Result<Surrogate, Error> {
    let batch = |points: &[f64]| Ok(points.chunks(2).map(function).collect());
    build_from_function(&Source::new("f.toml", PROBLEM), options, Progress::SILENT, batch)
}

#[test]
fn a_rod_of_lognormal_conductivity_matches_its_closed_form() {
    let source = Source::new(
        "rod.toml",
        r#"
        mesh.box = { min = [0], max = [1], cells = [10] }
        parameters = { a.range = [-1, 1], b.range = [0, 2] }
        equation.diffusion = "exp(if(x < 0.5, a, b))"
        boundary = [{ on = "xmin", value = 0 }, { on = "xmax", value = 1 }]
        outputs.middle.point = [0.5]
        "#,
    );
    let model = build(&source, &within(1e-6), Progress::SILENT).unwrap();
    assert!(matches!(&model.outputs[0].guarantee, Guarantee::Estimated { cause, .. } if cause.contains("exp")));
    for [a, b] in [[-1.0, 2.0], [0.3, 0.4], [1.0, 0.0], [-0.77, 1.1]] {
        let exact = 1.0 / (1.0 + f64::exp(a - b));
        for form in [Form::Polynomial, Form::Network] {
            assert!((model.evaluate(form, &[a, b]).unwrap()[0] - exact).abs() < 1e-6);
        }
    }
    let strict = BuildOptions { require_certified: true, ..BuildOptions::default() };
    assert!(matches!(build(&source, &strict, Progress::SILENT), Err(Error::Problem { .. })));
}

#[test]
fn a_functions_error_comes_back_and_its_stored_runs_are_not_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let source = Source::new(folder.path().join("f.toml"), &format!("{PROBLEM}model.store = 'kept'"));
    let mut runs = 0;
    let mut attempt = |limit| {
        build_from_function(&source, &within(1e-8), Progress::SILENT, |points| {
            if runs > limit {
                return Err(Box::<dyn std::error::Error>::from("out of licences"));
            }
            runs += points.len() / 2;
            Ok(response(points))
        })
    };
    assert_eq!(attempt(30).unwrap_err().to_string(), "out of licences");
    let model = attempt(usize::MAX).unwrap();
    assert_eq!(model.record.solves, runs);
}

#[test]
fn a_build_can_be_cancelled() {
    let stop = |step: Step<'_>| if step.done > 20 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let source = Source::new("f.toml", PROBLEM);
    let result = build_from_function(&source, &within(1e-9), Progress::new(&stop), |points| Ok(response(points)));
    assert!(matches!(result, Err(Error::Cancelled)));
}

#[test]
fn what_goes_wrong_in_a_fit_is_said() {
    let jump = of_function(|x| f64::from(x[1] > 0.3), &within(1e-3)).unwrap();
    assert_eq!(jump.record.shortfall, Some(Shortfall::NotFalling));
    let too_tight = of_function(|x| x[0] + x[1], &within(1e-30)).unwrap();
    assert_eq!(too_tight.record.shortfall, Some(Shortfall::RoundingFloor));
    let zero = of_function(|_| 0.0, &BuildOptions::default()).unwrap();
    assert!(zero.record.shortfall.is_none() && zero.record.notes[0].contains("is a constant"));
    let undefined = of_function(|x| (x[1] + 0.5).ln(), &within(1e-3));
    assert!(matches!(undefined, Err(Error::Sample(SampleError::Unusable { at, .. })) if at.contains("b = -")));
}

#[test]
fn the_default_tolerance_sees_a_peak() {
    let peak = |x: &[f64]| (-100.0 * (x[1] - 0.4).powi(2)).exp();
    let tolerance = of_function(peak, &BuildOptions::default()).unwrap().outputs[0].tolerance;
    assert!((3e-3..1.1e-2).contains(&tolerance), "{tolerance}");
}
