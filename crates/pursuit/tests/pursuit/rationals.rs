//! Small problems, solved exactly.

use certnet_pursuit::Value;
use dashu_ratio::RBig;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{TOLERANCE, value};

fn exact(x: f64) -> RBig {
    RBig::try_from(x).unwrap()
}

/// ‖x‖₁ of the solution of Ax = y on `columns`, if there is exactly one.
fn vertex(matrix: &[f64], y: &[f64], columns: &[usize]) -> Option<RBig> {
    let row = |(row, y): (&[f64], &f64)| Vec::from_iter(columns.iter().map(|&at| row[at]).chain([*y]).map(exact));
    let mut rows = Vec::from_iter(matrix.chunks(matrix.len() / y.len()).zip(y).map(row));
    let last = columns.len();
    for at in 0..last {
        let found = (at..rows.len()).find(|&row| rows[row][at] != RBig::ZERO)?;
        rows.swap(at, found);
        let pivot = Vec::from_iter(rows[at].iter().map(|entry| entry / &rows[at][at]));
        for row in &mut rows {
            let factor = row[at].clone();
            row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= &factor * pivot);
        }
        rows[at] = pivot;
    }
    let sizes = rows.iter().map(|row| row[last].clone().max(-&row[last]));
    rows[last..].iter().all(|row| row[last] == RBig::ZERO).then(|| sizes.fold(RBig::ZERO, |sum, size| sum + size))
}

/// With ε = 0 some minimiser has independent columns, so the value is the least over the vertices.
fn optimum(matrix: &[f64], y: &[f64]) -> Option<RBig> {
    let width = matrix.len() / y.len();
    let subsets = (0..1u32 << width).filter(|subset| subset.count_ones() as usize <= y.len());
    subsets.filter_map(|subset| vertex(matrix, y, &Vec::from_iter((0..width).filter(|at| subset >> at & 1 == 1)))).min()
}

/// Checks 300 problems whose entries are `entry`(row's number, column's number), and counts the tight enclosures and
/// the proofs of infeasibility.
fn decided(entry: impl Fn(&mut ChaCha8Rng, f64, f64) -> f64) -> usize {
    let is_decided = |&seed: &u64| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (height, width) = (random.random_range(1..=4), random.random_range(1..=6));
        let numbers: [f64; 11] = std::array::from_fn(|_| random.random_range(-1.0..1.0));
        let mut draw = |row: usize, column: usize| entry(&mut random, numbers[row], numbers[4 + column]);
        let matrix = Vec::from_iter((0..height * width).map(|at| draw(at / width, at % width)));
        let y = Vec::from_iter((0..height).map(|row| draw(row, 6)));
        let (found, truth) = (value(&matrix, &y, 0.0), optimum(&matrix, &y));
        let holds = match (found, &truth) {
            (Value::Within(found), Some(truth)) => exact(found.low()) <= *truth && *truth <= exact(found.high()),
            (Value::AtLeast(low), Some(truth)) => exact(low) <= *truth,
            (Value::AtLeast(_) | Value::Infeasible, None) => true,
            _ => false,
        };
        assert!(holds, "{matrix:?}, {y:?}: {found:?}");
        found.meets(TOLERANCE) || found == Value::Infeasible
    };
    (0..300).filter(is_decided).count()
}

#[test]
fn general_and_degenerate_problems_are_all_decided() {
    assert_eq!(decided(|random, _, _| random.random_range(-1.0..1.0)), 300);
    assert_eq!(decided(|random, _, _| random.random_range(-1..=1).into()), 300);
}

#[test]
fn the_scale_of_the_rows_does_not_matter() {
    assert_eq!(decided(|random, row, _| random.random_range(-1.0..1.0) * 10f64.powf(290.0 * row)), 300);
}

#[test]
fn hard_problems_get_true_bounds() {
    let columns = decided(|random, _, column| random.random_range(-1.0..1.0) * 10f64.powf(3.0 * column));
    assert!(columns >= 285, "{columns}");
    // Rank one but for rounding, then with noise on top; and entries from the subnormal numbers to the largest.
    decided(|_, row, column| row * column);
    decided(|random, row, column| row * column + 1e-7 * random.random_range(-1.0..1.0));
    decided(|random, _, _| random.random_range(-1.0..1.0) * 10f64.powf(random.random_range(-323.0..308.0)));
    decided(|random, _, _| random.random_range(-1.0..1.0) * 1e-320);
    decided(|random, _, _| random.random_range(-1.0..1.0) * f64::MAX);
}

#[test]
fn a_near_tie_has_a_tight_value_whichever_column_wins() {
    for n in 1..=60 {
        let larger = 1.0 + 0.5f64.powi(n);
        for (matrix, epsilon) in [([larger, 1.0], 0.5), ([1.0, larger], 0.1), ([1.0, larger], 0.0)] {
            let (found, truth) = (value(&matrix, &[1.0], epsilon), (RBig::ONE - exact(epsilon)) / exact(larger));
            let (low, high) = found.limits();
            assert!(found.meets(TOLERANCE) && exact(low) <= truth && truth <= exact(high), "{n}: {found:?}");
        }
    }
}
