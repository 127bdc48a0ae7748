//! Zero, dependent, infeasible and malformed problems.

use certnet_pursuit::{Error, Field, Problem, Value};

use crate::{assert_encloses, normal, value};

#[test]
fn zero_is_the_answer_exactly_when_it_is_feasible() {
    assert_eq!(value(&[0.0, 0.0], &[0.0], 0.0).limits(), (0.0, 0.0));
    assert_eq!(value(&[1.0, 2.0], &[3.0, 4.0], 5.0).limits(), (0.0, 0.0));
    // With A = (3, 4)ᵀ the value is 1 − ε / 5.
    let (low, high) = value(&[3.0, 4.0], &[3.0, 4.0], 5f64.next_down()).limits();
    let truth = (5.0 - 5f64.next_down()) / 5.0;
    assert!(low < truth && truth < high && high < 1e-13, "{low:e} {high:e}");
}

#[test]
fn infeasibility_is_decided_to_the_last_bit() {
    assert_eq!(value(&[0.0; 6], &[3.0, 4.0], 4.9), Value::Infeasible);
    // The second measurement is out of every column's reach.
    let (matrix, y) = ([1.0, 2.0, 0.5, 0.0, 0.0, 0.0], [4.0, 1.0]);
    assert_eq!(value(&matrix, &y, 1f64.next_down()), Value::Infeasible);
    assert!(matches!(value(&matrix, &y, 1.0), Value::Within(value) if value.contains(2.0) && value.high() < 2.001));
    assert_encloses(value(&matrix, &y, 1.25), 1.625, 0.0);
}

#[test]
fn a_tall_matrix_is_proved_infeasible_at_any_size() {
    // The distance from y to the range is about √200.
    let (matrix, y) = (normal(300 * 100, 1), normal(300, 2));
    assert_eq!(value(&matrix, &y, 0.0), Value::Infeasible);
    assert_eq!(value(&matrix, &y, 10.0), Value::Infeasible);
    assert!(value(&matrix, &y, 16.0).meets(1e-8));
}

#[test]
fn repeated_rows_and_columns_change_nothing() {
    let (mut matrix, mut y) = (normal(60 * 150, 3), normal(60, 4));
    let before = value(&matrix, &y, 0.0).limits().0;
    matrix = matrix.chunks(150).flat_map(|row| [row, row, &[0.0]].concat()).collect();
    matrix.extend_from_within(..301);
    matrix.extend([0.0; 301]);
    y.extend([y[0], 0.0]);
    assert_encloses(value(&matrix, &y, 0.0), before, 1e-8);

    // A contradiction is too large to prove, and shows as a huge lower bound.
    y[60] += 1.0;
    assert!(matches!(value(&matrix, &y, 0.0), Value::AtLeast(low) if low > 1e6 * before));
    assert!(value(&matrix, &y, 1.0).meets(1e-8));
}

#[test]
fn bad_data_is_named() {
    let error = |field, matrix: &[f64], y: &[f64], epsilon, tolerance| {
        Problem::new(field, matrix, y, epsilon).and_then(|problem| problem.solve(tolerance)).unwrap_err()
    };
    let value = f64::INFINITY;
    assert_eq!(error(Field::Real, &[], &[1.0], 0.0, 0.1), Error::Empty);
    assert_eq!(error(Field::Real, &[1.0; 3], &[1.0; 2], 0.0, 0.1), Error::Shape { entries: 3, measurements: 2 });
    assert_eq!(error(Field::Complex, &[1.0; 2], &[1.0], 0.0, 0.1), Error::Shape { entries: 2, measurements: 1 });
    let entry = Error::Entry { row: 1, column: 2, value };
    assert_eq!(error(Field::Complex, &[1.0, 1.0, 1.0, value], &[0.0; 2], 0.0, 0.1), entry);
    assert_eq!(error(Field::Real, &[1.0; 2], &[1.0, value], 0.0, 0.1), Error::Measurement { row: 2, value });
    assert_eq!(error(Field::Real, &[1.0], &[1.0], -1.0, 0.1), Error::Epsilon { epsilon: -1.0 });
    assert_eq!(error(Field::Real, &[1.0], &[1.0], 0.0, 0.0), Error::Tolerance { tolerance: 0.0 });
}
