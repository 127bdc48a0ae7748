use std::f64::consts::PI;

use certnet_bound::Interval;
use certnet_problem::{Cause, Leaf, Model, Problem, Values, limits};
use proptest::prelude::*;

use crate::{source, with_source};

fn value(formula: &str) -> f64 {
    source(&with_source(formula).unwrap()).value(&[3.0, 0.5])
}

#[test]
fn operators_bind_as_in_mathematics() {
    let cases = [
        ("-k^2", -9.0),
        ("1/2", 0.5),
        ("2^3^2", 512.0),
        ("–1 + 7 × 2 – 2·3", 7.0),
        ("2^-1 * 4", 2.0),
        ("2**3", 8.0),
        ("1 - 2 - 3", -4.0),
        ("8 / 4 / 2", 1.0),
        ("2 * -k + 1", -5.0),
        ("1.5e1 + .5 + 25E-2", 15.75),
        ("0 < h < 0.25", 0.0),
        ("4 > k > 2", 1.0),
        ("not k < 1 and h > 1", 0.0),
        ("k > 1 or k > 5 and h > 1", 1.0),
        ("if(k > 5, sqrt(-k), twice)", 6.0),
        ("k < 0 and log(-k) < 1", 0.0),
        ("max(1, k, 2) + min(k, h)", 3.5),
        ("mod(-1, 3) + 7 % 4 + mod(1, -3)", 3.0),
        ("floor(-h) + abs(-k) + sign(0)", 2.0),
    ];
    for (formula, expected) in cases {
        assert_eq!(value(formula), expected, "{formula}");
    }
}

#[test]
fn comparisons_do_not_hide_a_nan() {
    for formula in ["sqrt(-k) < 1", "if(sqrt(-k), 1, 2)", "min(sqrt(-k), 1)", "not sqrt(-k)"] {
        assert!(value(formula).is_nan(), "{formula}");
    }
}

#[test]
fn zeta_has_its_known_values() {
    let known =
        [(2.0, PI * PI / 6.0), (4.0, PI.powi(4) / 90.0), (3.0, 1.202_056_903_159_594_2), (1.5, 2.612_375_348_685_488)];
    for (s, expected) in known {
        assert!((value(&format!("zeta({s})")) / expected - 1.0).abs() <= 4.0 * f64::EPSILON, "{s}");
    }
}

#[test]
fn affine_formulas_are_recognised_however_they_are_written() {
    let affine = [
        "k / 2",
        "if(r < 0.2, k, 1) + w",
        "sin(x) * (k - w) / (1 + y)",
        "k^1",
        "k * h - h * k",
        "if(1 < 2, k, exp(k))",
    ];
    for formula in affine {
        let problem = with_source(formula).unwrap();
        assert!(source(&problem).expand(&problem, 1).is_ok(), "{formula}");
    }
    let problem = with_source("x * k - k * x").unwrap();
    assert!(source(&problem).expand(&problem, 1).unwrap().indices().is_empty());
}

#[test]
fn the_cause_of_a_formula_that_is_not_affine_is_named() {
    let cases = [
        ("exp(w)", "`w` is inside `exp`"),
        ("1 / twice", "it divides by `k`"),
        ("k * h", "a term in `k * h`"),
        ("k^2", "a term in `k^2`"),
        ("2^h", "`h` is in an exponent"),
        ("k^0.5", "`k` is raised"),
        ("if(x < k, 1, 2)", "a condition depends on `k`"),
        ("max(k, 2)", "`k` is inside `max`"),
        ("(k + h + w)^1e9", "too many terms"),
    ];
    for (formula, reason) in cases {
        let problem = with_source(formula).unwrap();
        let error = source(&problem).expand(&problem, 1).unwrap_err();
        assert!(matches!(*error.cause, Cause::NotAffine { .. }));
        assert!(error.to_string().contains(reason) && error.to_string().contains(formula), "{error}");
    }
}

#[test]
fn definitions_that_double_at_each_step_stay_small() {
    let chain: String = (1..=500).map(|i| format!("d{i} = '(d{0} + d{0}) / 2'\n", i - 1)).collect();
    let system = "[system]\nmatrices = [{ file = 'A', factor = 'd500' }]\nloads = ['f']\n[outputs]\nq.vector = 'q'";
    let problem = Problem::parse(&format!("parameters.k = [1, 3]\n[definitions]\nd0 = 'k'\n{chain}{system}")).unwrap();
    let Model::System(system) = &problem.model else { panic!() };
    let terms = system.matrices[0].factor.uniform_terms(&problem, 1).unwrap();
    assert_eq!(terms.iter().map(|term| term.1).collect::<Vec<_>>(), [2.0, 1.0]);
}

#[test]
fn deep_nesting_is_refused_and_long_sums_are_not() {
    for opening in ["(", "-", "sin(", "2^", "not "] {
        let error = with_source(&format!("{}1", opening.repeat(100_000))).unwrap_err();
        assert!(matches!(*error.cause, Cause::Limit { limit: limits::NESTING, .. }), "{error}");
    }
    assert_eq!(value(&vec!["k"; 50_000].join(" + ")), 150_000.0);
}

#[test]
fn an_expansion_keeps_the_sign_of_zero() {
    for zero in ["0 - x", "-x", "-0", "0 + (-x)", "-(x - x)", "0 * (x - 1)", "0 * k - x", "if(x < 1, -0, x)"] {
        let problem = with_source(&format!("atan2({zero}, x - 2)")).unwrap();
        let leaf = |leaf| Values::Uniform(if matches!(leaf, Leaf::Coordinate(_)) { 0.0 } else { 1.0 });
        let mut terms = Vec::new();
        let keep = |_: &_, values: Values| {
            terms.push(values.at(0));
            Ok::<_, ()>(())
        };
        source(&problem).expand(&problem, 1).unwrap().evaluate(|which| Ok(leaf(which)), keep).unwrap();
        assert_eq!(terms, [source(&problem).evaluate(leaf).at(0)], "{zero}");
    }
    let problem = with_source("0 * x * k^2").unwrap();
    assert!(source(&problem).expand(&problem, 1).unwrap().indices().is_empty());
}

const X: [f64; 3] = [0.1, 0.45, 0.8];

fn mode(weight: usize) -> Vec<f64> {
    X.iter().map(|x| (x * weight as f64).cos()).collect()
}

fn formulas(leaves: &'static [&'static str], joins: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::sample::select(leaves).prop_map(String::from).prop_recursive(4, 16, 2, move |inner| {
        (prop::sample::select(joins), inner.clone(), inner)
            .prop_map(|(join, a, b)| join.replace('A', &a).replace('B', &b))
    })
}

proptest! {
    #![proptest_config(crate::fuzz::seeded(500))]

    #[test]
    fn an_expansion_agrees_with_direct_and_staged_evaluation(
        formula in formulas(
            &["k", "h", "w", "w2", "x", "r", "twice", "0", "1", "0.3", "sin(x)"],
            &["(A + B)", "(A - B)", "(A * B)", "(-A)", "(A)^2", "(A / (2 + x))", "if(x < 0.5, A, B)"],
        ),
        y in prop::array::uniform4(-1.0..1.0f64),
    ) {
        let problem = with_source(&formula).unwrap();
        let physical: Vec<f64> = problem.parameters.iter().zip(y).map(|(parameter, y)| parameter.range.from_unit(y)).collect();
        let field = || Values::from(mode(2).iter().zip(mode(3)).map(|(a, b)| y[2] * a + y[3] * b).collect::<Vec<_>>());
        let leaf = |leaf| match leaf {
            Leaf::Parameter(i) => Values::Uniform(physical[i]),
            Leaf::Field(_) => field(),
            Leaf::Mode(weight) => mode(weight).into(),
            Leaf::Coordinate(_) | Leaf::Index => X.to_vec().into(),
        };
        let formula = source(&problem);
        let direct = formula.evaluate(leaf).into_vec(3);
        prop_assert_eq!(&formula.stage(|_| X.to_vec().into()).evaluate(&physical, |_| field()).into_vec(3), &direct);

        let (mut sum, mut size) = ([0.0; 3], 1.0);
        formula.expand(&problem, limits::DEGREE).unwrap().evaluate(|which| Ok::<_, ()>(leaf(which)), |index, values| {
            let monomial: f64 = index.factors().iter().map(|f| y[f.variable as usize].powi(f.degree as i32)).product();
            for (site, sum) in sum.iter_mut().enumerate() {
                *sum += monomial * values.at(site);
                size += values.at(site).abs();
            }
            Ok(())
        }).unwrap();
        for (sum, direct) in sum.iter().zip(direct) {
            prop_assert!((sum - direct).abs() <= 1e-12 * size); // rounding, relative to the terms that may cancel
        }
    }

    #[test]
    fn an_enclosure_holds_every_value(
        formula in formulas(
            &["x", "k", "2", "0.5", "(-3)"],
            &[
                "(A + B)", "(A - B)", "(A * B)", "(A / B)", "(A)^(B)", "(-A)", "sin(A)", "exp(A)", "log(A)", "sqrt(A)",
                "floor(A)", "abs(A)", "cosh(A)", "atan(A)", "acos(A)", "mod(A, B)", "min(A, B)", "hypot(A, B)", "if(A < B, A, B)",
            ],
        ),
        x in -1.0..1.0f64,
        k in 1.0..40.0f64,
    ) {
        let Ok(problem) = with_source(&formula) else { return Ok(()) }; // a constant that is not finite
        let is_x = |leaf| matches!(leaf, Leaf::Coordinate(_));
        let value = source(&problem).evaluate(|leaf| Values::Uniform(if is_x(leaf) { x } else { k })).at(0);
        let range = |leaf| if is_x(leaf) { Interval::new(-1.0, 1.0) } else { Interval::new(1.0, f64::INFINITY) };
        prop_assert!(!value.is_finite() || source(&problem).enclose(range).contains(value));
    }
}
