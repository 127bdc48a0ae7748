//! Feasibility in rational arithmetic, where rounding leaves it open.

use certnet_bound::Bound;
use dashu_ratio::RBig;

use crate::{Error, Problem, Progress, carry_on};

/// The work that is allowed. An operation on fractions of w words counts (w + 8)².
const BUDGET: usize = 60_000_000;
/// With more rows and columns than this, only a quick success is likely, and a hundredth of the work is allowed.
const SMALL: usize = 32;

pub(super) enum Projection {
    /// Some feasible x has ‖x‖₁ ≤ `cost`.
    Feasible {
        cost: Bound,
    },
    Infeasible,
    TooLarge,
}

fn rational(value: f64) -> RBig {
    RBig::try_from(value).expect("the data and the search's points are finite")
}

fn dot(a: &[RBig], b: &[RBig]) -> RBig {
    a.iter().zip(b).fold(RBig::ZERO, |sum, (a, b)| sum + a * b)
}

fn subtract(vector: &mut [RBig], factor: &RBig, step: &[RBig]) {
    vector.iter_mut().zip(step).for_each(|(entry, step)| *entry -= factor * step);
}

fn is_within_epsilon(problem: &Problem<'_>, residual: &[RBig]) -> bool {
    dot(residual, residual) <= rational(problem.epsilon).sqr()
}

/// Whether ‖y‖ ≤ ε.
pub(super) fn admits_zero(problem: &Problem<'_>) -> bool {
    is_within_epsilon(problem, &Vec::from_iter(problem.measurements.iter().map(|&y| rational(y))))
}

/// A vector in the range of A, as a combination of the columns that have been chosen.
struct Combination {
    vector: Vec<RBig>,
    coefficients: Vec<RBig>,
    squared_length: RBig,
}

/// Takes from the residual of `x` its part in the span of ever more columns, by Gram and Schmidt's method, until it is
/// at most ε. What is left after all columns is the distance from y to the range of A.
pub(super) fn project(problem: &Problem<'_>, x: &[f64], progress: Progress<'_>) -> Result<Projection, Error> {
    let height = problem.height();
    let mut order = Vec::from_iter(0..problem.width);
    order.sort_by(|&a, &b| x[b].abs().total_cmp(&x[a].abs()));
    let column = |column: usize| Vec::from_iter((0..height).map(|row| rational(problem.row(row)(column))));
    let (mut work, budget) = (0, if height.min(problem.width) <= SMALL { BUDGET } else { BUDGET / 100 });
    let mut affords = |vector: &[RBig]| {
        let words = |entry: &RBig| entry.numerator().as_sign_words().1.len() + entry.denominator().as_words().len();
        work += vector.iter().map(|entry| (words(entry) + 8).pow(2)).sum::<usize>();
        work <= budget
    };

    let mut residual = Vec::from_iter(problem.measurements.iter().map(|&y| rational(y)));
    for &at in order.iter().take_while(|&&at| x[at] != 0.0) {
        subtract(&mut residual, &rational(x[at]), &column(at));
        if !affords(&residual) {
            return Ok(Projection::TooLarge);
        }
    }
    let initial = dot(&residual, &residual);
    // Invariant: the residual is that of x plus `changes` on the columns `chosen`.
    let (mut basis, mut chosen, mut changes) = (Vec::<Combination>::new(), Vec::new(), Vec::new());
    let mut order = order.into_iter();
    while !is_within_epsilon(problem, &residual) {
        carry_on(progress)?;
        let Some(next) = order.next() else { return Ok(Projection::Infeasible) };
        let original = column(next);
        let (mut vector, mut coefficients) = (original.clone(), vec![RBig::ZERO; basis.len()]);
        for earlier in &basis {
            if !affords(&earlier.vector) || !affords(&vector) {
                return Ok(Projection::TooLarge);
            }
            let factor = dot(&original, &earlier.vector) / &earlier.squared_length;
            subtract(&mut vector, &factor, &earlier.vector);
            subtract(&mut coefficients, &factor, &earlier.coefficients);
        }
        let squared_length = dot(&vector, &vector);
        if squared_length != RBig::ZERO {
            coefficients.push(RBig::ONE);
            chosen.push(next);
            changes.push(RBig::ZERO);
            let factor = dot(&residual, &vector) / &squared_length;
            subtract(&mut residual, &factor, &vector);
            subtract(&mut changes, &-factor, &coefficients);
            basis.push(Combination { vector, coefficients, squared_length });
        }
    }
    // A share t of the changes leaves the squared residual left + (1 − t)² (initial − left), and (1 − t)² ≤ 1 − t.
    let (left, allowed) = (dot(&residual, &residual), rational(problem.epsilon).sqr());
    let share = if chosen.is_empty() { RBig::ZERO } else { (&initial - allowed) / (&initial - left) };
    let mut parts = Vec::from_iter(x.iter().map(|&part| Bound::of(part)));
    for (at, change) in chosen.into_iter().zip(changes) {
        parts[at] = above(rational(x[at]) + &share * change);
    }
    Ok(Projection::Feasible { cost: super::cost(problem, parts.into_iter()) })
}

/// Bounds |`value`|. The conversion's own rounding is checked, not trusted.
fn above(value: RBig) -> Bound {
    let size = if value < RBig::ZERO { -value } else { value };
    let nearest = size.to_f64().value();
    let is_above = |candidate: &f64| RBig::try_from(*candidate).is_ok_and(|candidate| candidate >= size);
    [nearest, nearest.next_up()].into_iter().find(is_above).map_or(Bound::INFINITE, Bound::of)
}
