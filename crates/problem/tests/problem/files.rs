use std::time::Duration;

use certnet_problem::{Distribution, Model, Problem, Quantity, Runner, Support};

pub const MESH: &str = r#"[mesh]
box = { min = [0, 0], max = [1, 1], cells = [4, 4] }
unit = "mm"
[fields.w]
count = "infinite"
amplitude = "0.25 / zeta(2)"
decay = 2
[parameters]
k = { range = [0.5, 2] }
h = { range = [5, 25], distribution = "normal", mean = 15, std = 3 }
[definitions]
disc = "r < 0.2"
r = "sqrt((x - 0.5)^2 + (y - 0.5)^2)"
[equation]
diffusion = { board = ["k", 1], chip = "if(disc, k, 1) + w" }
power = { chip = "k^2" }
[[boundary]]
on = ["xmin", 3]
transfer = "h"
ambient = 20
[outputs]
peak = { max = "u", where = ["disc", "chip", "r"], abs_tol = 1e-4 }
edge = { mean = "u", on = "xmax" }
"#;

pub const SYSTEM: &str = r#"[parameters]
x = { range = [1, 9], distribution = "Log-Normal", mean = 3, std = 4 }
[system]
matrices = [{ file = "A0.mtx" }, { file = "A1.mtx", factor = "x" }]
loads = [{ file = "f.mtx" }]
[outputs]
t = { vector = "q.mtx" }
"#;

pub const SIMULATOR: &str = r#"[parameters]
"inlet speed" = { range = ["-pi", "pi"] }
[model]
umbridge = { url = "http://localhost:4242", config = { level = 2, tags = ["a"] } }
outputs = ["drag", "lift"]
timeout = 1.5
[outputs]
lift = { abs_tol = 0.1 }
"#;

#[test]
fn parameters_come_before_weights_and_keep_the_order_of_the_file() {
    let problem = Problem::parse_listing(MESH, 2).unwrap();
    let names: Vec<_> = problem.parameters.iter().map(|parameter| (parameter.name.as_str(), parameter.field)).collect();
    assert_eq!(names, [("k", None), ("h", None), ("w1", Some(0)), ("w2", Some(0))]);
    assert_eq!(problem.parameters[1].distribution, Distribution::Normal { mean: 15.0, std: 3.0 });
    assert_eq!((problem.outputs[0].name.as_str(), problem.outputs[0].abs_tol), ("peak", Some(1e-4)));
}

#[test]
fn only_a_truth_value_is_a_condition() {
    let Model::Pde(pde) = Problem::parse(MESH).unwrap().model else { panic!() };
    let Quantity::Max(Support::Cells(selectors)) = &pde.quantities[0] else { panic!() };
    assert_eq!(selectors.iter().map(|selector| selector.condition.is_some()).collect::<Vec<_>>(), [true, false, false]);
    assert_eq!(pde.boundaries[0].on[1].text, "3");
}

#[test]
fn a_lognormal_given_by_its_moments_has_them() {
    let problem = Problem::parse(SYSTEM).unwrap();
    let Distribution::LogNormal { mu, sigma } = problem.parameters[0].distribution else { panic!() };
    let mean = (mu + sigma * sigma / 2.0).exp();
    assert!((mean - 3.0).abs() <= 1e-14 && (mean * (sigma * sigma).exp_m1().sqrt() - 4.0).abs() <= 1e-14);
}

#[test]
fn a_simulator_keeps_its_settings() {
    let problem = Problem::parse(SIMULATOR).unwrap();
    let Model::Simulator(simulator) = problem.model else { panic!() };
    let Runner::UmBridge { name, config, .. } = simulator.runner.unwrap().value else { panic!() };
    assert_eq!((name.as_str(), config.to_string().as_str()), ("forward", r#"{"level":2,"tags":["a"]}"#));
    assert_eq!(simulator.timeout, Some(Duration::from_millis(1500)));
    assert_eq!((problem.outputs[1].abs_tol, problem.parameters[0].range.high()), (Some(0.1), std::f64::consts::PI));
}

#[test]
fn each_fault_gets_its_line_and_remedy() {
    let cases = [
        ("[equation]", "[equations]", 14, "did you mean `equation`?"),
        ("[[boundary]]\non = [\"xmin\", 3]", "", 18, "put it under [[boundary]]"),
        ("diffusion =", "difusion =", 15, "did you mean `diffusion`?"),
        ("if(disc", "if(disk", 15, "unknown name `disk`; did you mean `disc`?"),
        ("sqrt", "sqr", 13, "did you mean `sqrt`?"),
        ("[0.5, 2]", "[2, 0.5]", 9, "reversed; write [0.5, 2]"),
        ("[0.5, 2]", "[0,5, 2]", 9, "decimal points"),
        ("k^2", "0,5 * k", 16, "decimals with a point"),
        ("k^2", "2k", 16, "`*` to multiply"),
        ("k^2", "k * x", 16, "depends on `x`"),
        ("k^2", "log(0)", 16, "is -inf"),
        ("r < 0.2", "r < k", 22, "depends on `k`"),
        ("r < 0.2", "r = 0.2", 12, "write `==`"),
        ("sqrt(", "disc + sqrt(", 12, "disc -> r -> disc"),
        ("h = {", "w3 = {", 4, "given twice, here and on line 10"),
        ("h = {", "y = {", 10, "fixed meaning"),
        ("std = 3", "std = 0", 10, "must be positive"),
        ("distribution = \"normal\", ", "", 10, "set `distribution`"),
        ("decay = 2", "decay = 1", 7, "above 1"),
        ("\"infinite\"", "1e12", 5, "limit of 100000"),
        ("ambient = 20", "", 17, "lacks `ambient`"),
        ("ambient = 20", "value = 20", 20, "exclude each other"),
        ("\"mm\"", "mm", 3, "in quotes"),
        ("[4, 4]", "[4, 0]", 2, "1 or more"),
        ("max = [1, 1]", "max = [1, -1]", 2, "along y"),
        ("mean = \"u\"", "mean = \"T\"", 23, "must be \"u\""),
    ];
    for (right, wrong, line, remedy) in cases {
        let error = Problem::parse(&MESH.replacen(right, wrong, 1)).unwrap_err();
        assert!(error.span.line == line && error.to_string().contains(remedy), "{wrong}: {error}");
    }
}
