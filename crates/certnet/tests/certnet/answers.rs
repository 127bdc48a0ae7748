//! Statistics and inference of built models, against quadrature of true solves.

use certnet::answers::{Datum, InferOptions, Stats, StatsOptions};
use certnet::text::{limits, shares};
use certnet::uq::{Bracket, Kind};
use certnet::{BuildOptions, Progress, Solver, Source, Surrogate};

const PLATE: &str = r#"
mesh.box = { min = [0, 0], max = [1, 1], cells = [6, 6] }
parameters.k = { range = [0.5, 2], distribution = "loguniform" }
fields.w = { count = 1, basis = "sine", amplitude = 0.3, distribution = "normal", truncate = 2 }
equation = { diffusion = "if(x < 0.5, k, 1) + w", source = 1 }
boundary = [{ on = "all", value = 0 }]
outputs = { left.point = [0.3, 0.5], right.point = [0.7, 0.5], peak.max = "u" }
"#;
/// The midpoint rule's steps along each parameter, and what it may be off by in a figure of order one.
const STEPS: usize = 200;
const SLACK: f64 = 1e-4;

fn build(text: &str, options: BuildOptions) -> Surrogate {
    certnet::build(&Source::new("plate.toml", text), &options, Progress::SILENT).unwrap()
}

fn within(tol: f64) -> BuildOptions {
    BuildOptions { tol: Some(tol), ..BuildOptions::default() }
}

fn stats(model: &Surrogate, options: StatsOptions) -> Stats {
    model.stats(&options, Progress::SILENT).unwrap()
}

/// A grid of true solves: k, w1, the three outputs, and the weight.
fn grid(model: &Surrogate) -> Vec<[f64; 6]> {
    let places = Vec::from_iter((0..STEPS).map(|i| (i as f64 + 0.5) / STEPS as f64));
    let points = places.iter().flat_map(|a| places.iter().flat_map(move |b| [0.5 * 4f64.powf(*a), 2.0 * b - 1.0]));
    let points = Vec::from_iter(points);
    let values = Solver::of(model, false).unwrap().solve(&points, Progress::SILENT).unwrap();
    let rows = points.chunks(2).zip(values.chunks(3));
    rows.map(|(x, g)| [x[0], x[1], g[0], g[1], g[2], (-2.0 * x[1] * x[1]).exp()]).collect()
}

fn mean(rows: &[[f64; 6]], of: impl Fn(&[f64; 6]) -> f64) -> f64 {
    rows.iter().map(|row| row[5] * of(row)).sum::<f64>() / rows.iter().map(|row| row[5]).sum::<f64>()
}

#[track_caller]
fn assert_holds(bracket: Bracket, exact: f64) {
    let slack = SLACK * exact.abs();
    assert!(bracket.low <= exact + slack && exact - slack <= bracket.high, "{bracket:?} against {exact}");
}

#[test]
fn every_bracket_holds_the_quadrature_of_true_solves() {
    let above = vec![("left".into(), 0.075), ("right".into(), 0.07), ("peak".into(), 0.08)];
    let options =
        StatsOptions { above, quantiles: vec![0.9], draws: Some(40_000), confidence: 0.999, ..Default::default() };
    let models = [0.05, 1e-4].map(|tol| build(PLATE, within(tol)));
    let rows = grid(&models[0]);
    for (model, settle) in models.iter().zip([true, false]) {
        let found = stats(model, StatsOptions { settle, ..options.clone() });
        for ((output, column), (_, threshold)) in found.outputs.iter().zip(2..).zip(&options.above) {
            let centre = mean(&rows, |row| row[column]);
            let variance = mean(&rows, |row| (row[column] - centre).powi(2));
            let by_k = rows.chunks(STEPS).map(|run| (mean(run, |row| row[column]) - centre).powi(2)).sum::<f64>();
            let share = by_k / STEPS as f64 / variance;
            assert_holds(output.mean, centre);
            assert_holds(output.std, variance.sqrt());
            assert_holds(*output.sobol_first.get("k").unwrap(), share);
            assert_holds(*output.field_sobol_total.get("w").unwrap(), 1.0 - share);

            let under = |level: f64| mean(&rows, |row| f64::from(u8::from(row[column] <= level)));
            assert_holds(output.probability_above.as_ref().unwrap().bracket, 1.0 - under(*threshold));
            assert!(under(output.quantiles[0].bracket.low) < 0.9 && under(output.quantiles[0].bracket.high) > 0.9);
            let corners = Solver::of(model, false).unwrap().solve(&[2.0, 1.0, 0.5, -1.0], Progress::SILENT).unwrap();
            assert!(output.min.as_ref().unwrap().bracket.contains(corners[column - 2]));
            assert!(output.max.as_ref().unwrap().bracket.contains(corners[column + 1]));
        }
        let kinds = Vec::from_iter(found.outputs.iter().map(|output| output.mean.kind));
        assert_eq!(kinds, [Kind::Guaranteed, Kind::Guaranteed, Kind::Confidence]);
        assert_eq!(found.outputs[0].probability_above.as_ref().unwrap().solves > 0, settle);
        assert!(found.covers.contains("mesh's own error") && found.notes[0].contains("`w1` cuts off 4.55%"));
    }
}

#[test]
fn the_reduced_form_answers_where_the_polynomial_missed_its_tolerance() {
    let built = build(
        &PLATE.replace(", peak.max = \"u\"", ", all.integral = \"u\""),
        BuildOptions { reduced: true, ..within(1e-5) },
    );
    let mut contents = (*built).clone();
    contents.outputs = build(built.source.text(), within(0.2)).outputs.clone();
    contents.outputs.iter_mut().for_each(|output| output.tolerance = 1e-6);
    let (model, rows) = (Surrogate::new(contents).unwrap(), grid(&built));
    let left = stats(&model, StatsOptions::default()).outputs.remove(0);
    assert_holds(left.mean, mean(&rows, |row| row[2]));
    let bound = model.outputs[0].guarantee.polynomial_bound().unwrap().get();
    assert!(left.form == "reduced" && left.mean.width() < 0.1 * bound, "{left:?}");
}

#[test]
fn the_posterior_matches_quadrature_of_true_solves() {
    let data =
        [("left", 0.07), ("right", 0.066)].map(|(name, value)| Datum { output: name.into(), value, sigma: 5e-4 });
    let models = [1e-4, 0.02].map(|tol| build(PLATE, within(tol)));
    let mut rows = grid(&models[0]);
    for row in &mut rows {
        row[5] *=
            (-0.5 * data.iter().zip(&row[2..]).map(|(d, g)| ((d.value - g) / d.sigma).powi(2)).sum::<f64>()).exp();
    }
    for (model, exact) in models.iter().zip([false, true]) {
        let found = model.infer(&data, &InferOptions { exact, ..Default::default() }, Progress::SILENT).unwrap();
        assert_eq!(found.warnings, [""; 0]);
        for (column, (name, marginal)) in found.parameters.0.iter().chain(&found.outputs.0).enumerate() {
            let centre = mean(&rows, |row| row[column]);
            let std = mean(&rows, |row| (row[column] - centre).powi(2)).sqrt();
            assert!((marginal.mean - centre).abs() < 0.12 * std && (marginal.std / std - 1.0).abs() < 0.1, "{name}");
        }
    }
    let coarse = models[1].infer(&data, &InferOptions::default(), Progress::SILENT).unwrap();
    assert!(coarse.too_coarse && coarse.warnings[0].contains("--exact"));
    let celsius = [Datum { value: 20.0, sigma: 0.1, ..data[0].clone() }];
    let far = models[0].infer(&celsius, &InferOptions::default(), Progress::SILENT).unwrap();
    assert!(far.warnings[0].contains("left = 20 is 199 sigmas"), "{:?}", far.warnings);
}

#[test]
fn new_distributions_need_no_new_build() {
    let model = build(PLATE, within(1e-3));
    let under = |text: &str| {
        let options =
            StatsOptions { problem: Some(Source::new("new.toml", text)), draws: Some(100), ..Default::default() };
        model.stats(&options, Progress::SILENT).map_err(|error| error.to_string())
    };
    let rebuilt = build(&PLATE.replace("\"loguniform\"", "\"triangular\", mode = 2"), within(1e-3));
    let changed = under(r#"parameters.k = { range = [0.5, 2], distribution = "triangular", mode = 2 }"#).unwrap();
    assert_eq!(changed, stats(&rebuilt, StatsOptions { draws: Some(100), ..Default::default() }));
    assert!(
        under("\nparameters.k.range = [0.5, 3]").unwrap_err().starts_with("new.toml:2: the model was built for `k`")
    );
    assert!(under("parameters.q.range = [0.5, 2]").unwrap_err().contains("no parameter `q`; use one of: k, w1"));
    let misfit = under(r#"parameters.k = { range = [0.5, 2], distribution = "beta", alpha = 1e9, beta = 1 }"#);
    assert!(misfit.unwrap_err().starts_with("`k`: the distribution does not fit"));
}

#[test]
fn a_few_modes_fix_a_field_with_decay() {
    let model = build(&PLATE.replace("count = 1,", "count = 20, decay = 3,"), within(1e-3));
    let point = Vec::from_iter(model.parameters.iter().map(|parameter| parameter.range.from_unit(0.3)));
    let found = model.explain("left", &point, 1e-3, Progress::SILENT).unwrap();
    assert_eq!(Vec::from_iter(found.held.iter().map(|held| held.parameter.as_str())), ["k", "w1"]);
    assert!(found.tolerance_met && found.deviation.low > 1e-3);
}

#[test]
fn printed_limits_round_outward() {
    let bracket = |low, value, high| Bracket { value, low, high, kind: Kind::Guaranteed, confidence: None };
    assert_eq!(limits(&bracket(0.063_401_9, 0.063_41, 0.063_418_1)), ["0.06341", "0.063401", "0.063419"]);
    assert_eq!(limits(&bracket(-0.9996, 0.0, 9.91e-7)), ["0", "-1", "1e-6"]);
    assert_eq!(limits(&bracket(0.0, 0.0, 0.0)), ["0", "0", "0"]);
    assert_eq!(limits(&bracket(0.99996, 1.0, f64::INFINITY)), ["1", "0.99", "inf"]);
    assert_eq!(shares(&bracket(0.123_49, 0.5, 0.999_91)), ["0.5000", "0.1234", "1.0000"]);
}
