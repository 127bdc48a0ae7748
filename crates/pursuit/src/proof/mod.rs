//! Bounds on the optimal value from any primal and dual points, with all rounding. docs/pursuit.md has the argument.

mod exact;
mod singular;

use std::collections::HashSet;

use certnet_bound::{Bound, Interval};

use self::exact::Projection;
use crate::scaling::Scaling;
use crate::{Error, Problem, Progress, Solution, Value};

/// The solution x = 0, if ‖y‖ ≤ ε.
pub(crate) fn zero_solution(problem: &Problem<'_>) -> Option<Solution> {
    let size = norm(problem.measurements.iter().map(|&y| Bound::of(y)));
    // Only a close call needs rationals. A wrong "no" here would merely lose the shortcut.
    let is_close = size.get() <= 1.001 * problem.epsilon + f64::MIN_POSITIVE;
    (size.get() <= problem.epsilon || (is_close && exact::admits_zero(problem))).then(|| Solution {
        value: Value::Within(Interval::point(0.0)),
        minimiser_estimate: vec![0.0; problem.width],
        residual: size.min(Bound::of(problem.epsilon)),
        dual: vec![0.0; problem.height()],
    })
}

/// What can be proved from the finite points `x` and `z`.
pub(crate) fn prove(
    problem: &Problem<'_>,
    scaling: &Scaling,
    x: Vec<f64>,
    z: Vec<f64>,
    tolerance: f64,
    progress: Progress<'_>,
) -> Result<Solution, Error> {
    let lower = lower_bound(problem, &z);
    let between = |upper: Bound| match upper.get() {
        f64::INFINITY => Value::AtLeast(lower),
        upper => Value::Within(Interval::new(lower, upper)),
    };
    let residuals = residuals(problem, &x);
    let residual = norm(residuals.iter().copied());
    let mut upper = cost(problem, x.iter().map(|&part| Bound::of(part)));
    let is_feasible = residual.get() <= problem.epsilon;
    if !is_feasible {
        // Removing this share of the residual leaves at most ε.
        let share = Interval::point(1.0) - Interval::point(problem.epsilon) / Interval::point(residual.get());
        upper += Bound::of(share.high().min(1.0)) * correction(problem, scaling, &residuals, progress)?;
    }
    let mut value = between(upper);
    if upper == Bound::INFINITE && lower > ceiling(problem, scaling, progress)?.get() {
        value = Value::Infeasible;
    } else if !is_feasible && !value.meets(tolerance) {
        match exact::project(problem, &x, progress)? {
            Projection::Feasible { cost } => value = between(upper.min(cost)),
            Projection::Infeasible => value = Value::Infeasible,
            Projection::TooLarge => {}
        }
    }
    Ok(Solution { value, minimiser_estimate: x, residual, dual: z })
}

/// Bounds the error of a sum of `terms` products, in any order, whose absolute values were summed to `size`.
///
/// It is γ_n times their exact sum. A product that underflows errs by at most 2⁻¹⁰⁷⁵, in either sum, and γ_n ≤ 1.
fn rounding(size: f64, terms: usize) -> Bound {
    Bound::gamma(terms) * Bound::after_rounding(size, terms) + Bound::of(f64::from_bits(2 * terms as u64))
}

/// Bounds the 2-norm, also where the squares are out of range.
fn norm(entries: impl Iterator<Item = Bound> + Clone) -> Bound {
    let most = entries.clone().fold(Bound::ZERO, Bound::max);
    most * Bound::norm(entries.map(|entry| entry.over(most.get()).get()))
}

/// Bounds the modulus of each number, from bounds on its parts.
fn moduli(problem: &Problem<'_>, parts: impl Iterator<Item = Bound>) -> Vec<Bound> {
    let parts = Vec::from_iter(parts);
    if problem.parts == 1 { parts } else { parts.chunks_exact(2).map(|number| norm(number.iter().copied())).collect() }
}

/// Bounds ‖x‖₁, from bounds on the parts of x.
fn cost(problem: &Problem<'_>, parts: impl Iterator<Item = Bound>) -> Bound {
    moduli(problem, parts).into_iter().filter(|&modulus| modulus != Bound::ZERO).sum()
}

/// Every feasible x has Re y*z = Re x*A*z + Re (y − Ax)*z ≤ ‖x‖₁ ‖A*z‖_∞ + ε ‖z‖₂.
fn lower_bound(problem: &Problem<'_>, z: &[f64]) -> f64 {
    let (sums, sizes) = (problem.adjoint(z), problem.column_sizes(z, f64::abs));
    let parts = sums.iter().zip(sizes).map(|(&sum, size)| Bound::of(sum) + rounding(size, z.len()));
    let steepest = moduli(problem, parts).into_iter().fold(Bound::ZERO, Bound::max);
    let slack = Bound::of(problem.epsilon) * norm(z.iter().map(|&z| Bound::of(z)));
    let products = problem.measurements.iter().zip(z).map(|(&y, &z)| Interval::point(y) * Interval::point(z));
    let gain = products.fold(Interval::point(-slack.get()), |sum, product| sum + product);
    (gain / Interval::point(steepest.get())).low().max(0.0)
}

/// Bounds each part of y − Ax.
fn residuals(problem: &Problem<'_>, x: &[f64]) -> Vec<Bound> {
    let support = Vec::from_iter((0..x.len()).filter(|&column| x[column] != 0.0));
    let residual = |(row, &y): (usize, &f64)| {
        let entry = problem.row(row);
        let products = support.iter().map(|&column| entry(column) * x[column]);
        let (sum, size) = products.fold((y, y.abs()), |(sum, size), product| (sum - product, size + product.abs()));
        Bound::of(sum) + rounding(size, support.len() + 1)
    };
    problem.measurements.iter().enumerate().map(residual).collect()
}

/// Bounds ‖R v‖₂ for the row scaling R, over `rows`.
fn scaled_norm(scaling: &Scaling, rows: &[usize], v: impl Fn(usize) -> Bound + Clone) -> Bound {
    norm(rows.iter().map(move |&row| Bound::of(scaling.rows[row]) * v(row)))
}

/// Bounds ‖d‖₁ for some d with Ad = y − Ax. It is infinite unless the distinct rows are proved independent.
fn correction(
    problem: &Problem<'_>,
    scaling: &Scaling,
    residuals: &[Bound],
    progress: Progress<'_>,
) -> Result<Bound, Error> {
    let mut rows = Vec::from_iter(0..problem.height());
    let mut gain = singular::right_inverse(problem, scaling, &rows, progress)?;
    if gain == Bound::INFINITE {
        rows = distinct_rows(problem);
        if rows.len() < problem.height() {
            gain = singular::right_inverse(problem, scaling, &rows, progress)?;
        }
    }
    // No residual's bound is zero, so an infinite gain stays infinite.
    Ok(gain * scaled_norm(scaling, &rows, |row| residuals[row]))
}

/// The equations (A_i, y_i) that are not zero and repeat no earlier one. A solution of these solves all.
fn distinct_rows(problem: &Problem<'_>) -> Vec<usize> {
    let mut seen = HashSet::from([vec![0; problem.width + 1]]);
    let is_new = |&row: &usize| {
        let numbers = (0..problem.width).map(problem.row(row)).chain([problem.measurements[row]]);
        seen.insert(numbers.map(|number| (number + 0.0).to_bits()).collect())
    };
    (0..problem.height()).filter(is_new).collect()
}

/// Bounds ‖x‖₁ for every feasible x. It is infinite unless the columns are proved independent.
fn ceiling(problem: &Problem<'_>, scaling: &Scaling, progress: Progress<'_>) -> Result<Bound, Error> {
    // ‖RAx‖ ≤ ‖Ry‖ + ε max R_i.
    let rows = Vec::from_iter(0..problem.height());
    let slack = Bound::of(problem.epsilon) * Bound::of(scaling.rows.iter().copied().fold(0.0, f64::max));
    let image = scaled_norm(scaling, &rows, |row| Bound::of(problem.measurements[row])) + slack;
    Ok(singular::left_inverse(problem, scaling, progress)? * image)
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;
    use crate::Field;

    /// The search is usually right, so only poor points show that the proof does not rely on it.
    #[test]
    fn any_points_give_true_bounds() {
        // x = (t − 1, 2 − t, t) for the first, so its value is 2; the second is ‖(3, 4) − 2x‖ ≤ 1, of value 2 too.
        let real = Problem::new(Field::Real, &[1.0, 1.0, 0.0, 0.0, 4.0, 4.0], &[1.0, 8.0], 0.0).unwrap();
        let complex = Problem::new(Field::Complex, &[0.0, 2.0, 1.0, 1.0], &[3.0, 4.0], 1.0).unwrap();
        for (problem, seed) in [real, complex].iter().flat_map(|problem| (0..300).map(move |seed| (problem, seed))) {
            let size = 10f64.powi(seed % 5 - 3);
            let point = |length, phase: i32| (0..length).map(move |at| size * f64::from(seed * phase + at * at).sin());
            let (x, z) = (point(problem.width as i32, 3).collect(), point(2, 7).collect());
            let scaling = Scaling::of(problem).unwrap();
            // The loose tolerance keeps the bound from the singular value, and the tight one brings in rationals.
            let tolerance = if seed % 2 == 0 { 1e300 } else { 1e-9 };
            let value = prove(problem, &scaling, x, z, tolerance, &mut || ControlFlow::Continue(())).unwrap().value;
            assert!(matches!(value, Value::Within(value) if value.contains(2.0)), "{seed}: {value:?}");
        }
    }
}
