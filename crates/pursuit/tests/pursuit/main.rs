//! Enclosures against exact rationals and closed forms. `tests/test_pursuit.py` adds other solvers.

mod closed_forms;
mod degenerate;
mod rationals;

use certnet_pursuit::{Field, Problem, Solution, Value};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

const TOLERANCE: f64 = 1e-8;

fn solve(field: Field, matrix: &[f64], measurements: &[f64], epsilon: f64) -> Solution {
    Problem::new(field, matrix, measurements, epsilon).unwrap().solve(TOLERANCE).unwrap()
}

fn value(matrix: &[f64], measurements: &[f64], epsilon: f64) -> Value {
    solve(Field::Real, matrix, measurements, epsilon).value
}

fn normal(count: usize, seed: u64) -> Vec<f64> {
    StandardNormal.sample_iter(ChaCha8Rng::seed_from_u64(seed)).take(count).collect()
}

/// The enclosure is tight, and holds `expected` up to the share `slack`, which allows for the rounding of a formula.
#[track_caller]
fn assert_encloses(value: Value, expected: f64, slack: f64) {
    let (low, high) = value.limits();
    let holds = low <= expected * (1.0 + slack) && expected * (1.0 - slack) <= high;
    assert!(holds && value.meets(TOLERANCE), "{value:?} against {expected:e}");
}
