//! True solves, and the mesh's own error, against closed forms.

use certnet::{BuildOptions, CheckOptions, Error, Progress, Solver, Source, build};

/// −(k u′)′ = 1 with u(0) = t and k u′(1) + h u(1) = 0. Linear elements are exact at the nodes.
fn rod(conductivity: &str) -> Source {
    let text = format!(
        r#"mesh.box = {{ min = [0], max = [1], cells = [8] }}
        parameters = {{ k.range = [1, 3], h.range = [0, 2], t.range = [-1, 4] }}
        equation = {{ diffusion = "{conductivity}", source = 1 }}
        boundary = [{{ on = "xmin", value = "t" }}, {{ on = "xmax", transfer = "h", ambient = 0 }}]
        outputs = {{ end.point = [1], held.outflow = "xmin", cooled.outflow = "xmax" }}"#
    );
    Source::new("rod.toml", &text)
}

#[test]
fn a_rod_matches_its_closed_form_whether_or_not_it_is_affine() {
    let points: Vec<f64> =
        (0..=20).map(|i| f64::from(i) / 20.0).flat_map(|s| [3.0 - 2.0 * s, 2.0 * s, 4.0 * s * s]).collect();
    for (formula, conductivity) in [("k", (|k| k) as fn(f64) -> f64), ("exp(k)", f64::exp)] {
        let values = Solver::new(&rod(formula)).unwrap().solve(&points, Progress::SILENT).unwrap();
        assert_eq!(values.len(), points.len());
        for (point, values) in points.chunks(3).zip(values.chunks(3)) {
            let (k, h, t) = (conductivity(point[0]), point[1], point[2]);
            let end = (k * t + 0.5) / (k + h);
            for (value, expected) in values.iter().zip([end, 1.0 - h * end, h * end]) {
                assert!((value - expected).abs() <= 1e-11, "{formula} at {point:?}: {value}, not {expected}");
            }
        }
    }
}

#[test]
fn a_point_outside_the_box_is_refused_and_a_callback_cancels() {
    let solver = Solver::new(&rod("k")).unwrap();
    let outside = solver.solve(&[1.0, 0.0, 0.0, 1.0, 2.5, 0.0], Progress::SILENT);
    assert!(matches!(outside, Err(Error::OutsideBox { row: 1, outside }) if outside.parameter == "h"));
    let cancelled = solver.solve(&[1.0, 0.0, 0.0], Progress::new(&|_| std::ops::ControlFlow::Break(())));
    assert!(matches!(cancelled, Err(Error::Cancelled)));
}

fn springs(factor: &str, second: &str) -> Source {
    let text = format!(
        r#"parameters.k.range = [1, 5]
        system = {{ matrices = [{{ file = "a.mtx" }}, {{ file = "b.mtx", factor = "{factor}" }}], loads = [{{ file = "f.mtx" }}] }}
        outputs.end.vector = "f.mtx""#
    );
    let files = [
        ("a.mtx", "\u{feff}%%MatrixMarket matrix coordinate real general\r\n2 2 1\r\n1 1 2\r\n".to_string()),
        ("b.mtx", format!("%%MatrixMarket matrix array real general\n{second}")),
        ("f.mtx", "%%MatrixMarket matrix array real general\n2 1\n0\n1\n".to_string()),
    ];
    files
        .into_iter()
        .fold(Source::new("springs.toml", &text), |source, (name, text)| source.with_file(name, text.into()))
}

#[test]
fn given_matrices_are_solved_for_any_factor_and_faults_name_their_file() {
    let spring = "2 2\n1\n-1\n-1\n1\n";
    for (factor, stiffness) in [("2 * k + 1", 9.0), ("k^2", 16.0)] {
        let value = Solver::new(&springs(factor, spring)).unwrap().solve(&[4.0], Progress::SILENT).unwrap()[0];
        assert!((value - (0.5 + 1.0 / stiffness)).abs() <= 1e-14, "{factor}: {value}");
    }
    for (second, message) in
        [("2 2\n1\n-1\nx\n1\n", "b.mtx:5: `x` is not"), ("2 2\n1\n-1\n0\n1\n", "b.mtx: it is not symmetric")]
    {
        let error = Solver::new(&springs("k", second)).err().unwrap().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn the_outflow_from_a_hot_part_keeps_its_digits() {
    let text = r#"mesh.box = { min = [0], max = [1], cells = [1000] }
        parameters.k.range = [100, 400]
        equation = { diffusion = "k", source = 0.001 }
        boundary = [{ on = "xmax", value = 300 }]
        outputs.all.outflow = "xmax""#;
    let solver = Solver::new(&Source::new("hot.toml", text)).unwrap();
    for value in solver.solve(&[100.0, 123.4, 399.0], Progress::SILENT).unwrap() {
        assert!((value / 0.001 - 1.0).abs() <= 1e-12, "{value}");
    }
}

#[test]
fn the_mesh_error_is_that_of_the_trapezoid_rule() {
    let text = r#"mesh.box = { min = [0], max = [1], cells = [10] }
        parameters.k.range = [1, 2]
        equation = { diffusion = "k", source = 1 }
        boundary = [{ on = "all", value = 0 }]
        outputs = { total.integral = "u", middle.point = [0.5] }"#;
    let options = BuildOptions { tol: Some(1e-4), ..BuildOptions::default() };
    let model = build(&Source::new("rod.toml", text), &options, Progress::SILENT).unwrap();
    let check = model.check(&CheckOptions::default(), Progress::SILENT).unwrap();
    // The nodal values of x (1 − x) / 2k are exact, so the integral errs by h² / 12k.
    for (output, expected) in check.outputs.iter().zip([0.01 / 12.0, 0.0]) {
        assert!((output.mesh_error.unwrap().value - expected).abs() <= 1e-14, "{output:?}");
    }
    assert!(check.notes[0].contains("exceeds the tolerance for `total`, so"), "{:?}", check.notes);
}

#[test]
fn the_mesh_error_of_an_outflow_at_held_corners_is_of_first_order() {
    let text = r#"mesh.box.cells = [8, 8]
        parameters.k.range = [1, 2]
        equation.diffusion = "k"
        boundary = [{ on = "all", value = "x" }]
        outputs.left.outflow = "xmin""#;
    let source = Source::new("square.toml", text);
    let model = build(&source, &BuildOptions::default(), Progress::SILENT).unwrap();
    let estimate = model.check(&CheckOptions::default(), Progress::SILENT).unwrap().outputs[0].mesh_error.unwrap();
    // u = x, so the outflow is k.
    let error = (Solver::new(&source).unwrap().solve(&[2.0], Progress::SILENT).unwrap()[0] - 2.0).abs();
    assert!(error > 0.1 && (estimate.value - error).abs() <= 1e-12, "{estimate:?} against {error}");
}
