//! Two sequences of basis-pursuit problems whose data converge to each other while their minimisers stay apart.

use certnet_pursuit::{DEFAULT_TOLERANCE, Field, Problem, Solution};
use dashu_ratio::RBig;

use crate::Result;
use crate::reproduce::{Chart, Finding, Kind, Settings};

const EPSILON: f64 = 0.25;
const LAST: usize = 64;
/// The last n for which 1 + 2⁻ⁿ is a double.
const REPRESENTED: usize = 52;

type Pair = [RBig; 2];
/// Solves the problem of one row.
type Solver = fn(&[f64]) -> Result<Solution>;

fn exact(value: f64) -> Result<RBig> {
    RBig::try_from(value).map_err(|_| format!("{value} is not finite").into())
}

fn cost([a, b]: &Pair) -> RBig {
    a.clone().max(-a) + b.clone().max(-b)
}

fn squared_distance(a: &Pair, b: &Pair) -> RBig {
    (&a[0] - &b[0]).sqr() + (&a[1] - &b[1]).sqr()
}

/// The only minimiser, for a row with positive entries and y = 1.
///
/// The feasible strip is cut by the axes into pieces on which the cost is linear, so the best of their corners is
/// optimal, and the only optimum if the other corners are worse.
fn minimiser(row: &Pair) -> Result<Pair> {
    let edges = [RBig::ONE - exact(EPSILON)?, RBig::ONE + exact(EPSILON)?];
    let mut corners =
        Vec::from_iter(edges.iter().flat_map(|edge| [[edge / &row[0], RBig::ZERO], [RBig::ZERO, edge / &row[1]]]));
    corners.sort_by_key(cost);
    if cost(&corners[0]) < cost(&corners[1]) { Ok(corners.swap_remove(0)) } else { Err("two corners tie".into()) }
}

/// The solver's answer to one problem, beside the exact one.
struct Answer {
    row: Pair,
    minimiser: Pair,
    solution: Solution,
    squared_error: RBig,
}

impl Answer {
    fn new(row: Pair, solve: Solver) -> Result<Self> {
        let (minimiser, solution) = (minimiser(&row)?, solve(&row.each_ref().map(|entry| entry.to_f64().value()))?);
        let found = [exact(solution.minimiser_estimate[0])?, exact(solution.minimiser_estimate[1])?];
        Ok(Self { squared_error: squared_distance(&found, &minimiser), row, minimiser, solution })
    }

    fn is_enclosed(&self) -> bool {
        let ((low, high), value) = (self.solution.value.limits(), cost(&self.minimiser));
        exact(low).is_ok_and(|low| low <= value) && exact(high).is_ok_and(|high| value <= high)
    }

    fn width(&self) -> f64 {
        let (low, high) = self.solution.value.limits();
        high - low
    }
}

fn solve(row: &[f64]) -> Result<Solution> {
    Ok(Problem::new(Field::Real, row, &[1.0], EPSILON)?.solve(DEFAULT_TOLERANCE)?)
}

pub fn sequences(_: &Settings) -> Result<Finding> {
    compare(solve)
}

fn compare(solve: Solver) -> Result<Finding> {
    let mut finding = Finding::new(format!(
        "The least ‖x‖₁ with |Ax − 1| ≤ {EPSILON}, for A = (1 + 2^−n, 1) and A = (1, 1 + 2^−n), with n from 1 to {LAST}. \
        The solver reads A as doubles. This illustrates the theorem of Boche, Fono and Kutyniok, that the minimiser is \
        not computable, and does not prove it: exact rational data escape these sequences."
    ));
    let both = |n: usize| {
        let larger = RBig::ONE + exact(0.5f64.powi(n as i32))?;
        Ok([Answer::new([larger.clone(), RBig::ONE], solve)?, Answer::new([RBig::ONE, larger], solve)?])
    };
    let pairs = (1..=LAST).map(both).collect::<Result<Vec<_>>>()?;
    let root = |square: &RBig| square.to_f64().value().sqrt();
    let data = Vec::from_iter(pairs.iter().map(|[a, b]| squared_distance(&a.row, &b.row)));
    let apart = Vec::from_iter(pairs.iter().map(|[a, b]| squared_distance(&a.minimiser, &b.minimiser)));
    let errors = Vec::from_iter(pairs.iter().map(|[a, b]| a.squared_error.clone().max(b.squared_error.clone())));
    let widths = pairs.iter().map(|[a, b]| a.width().max(b.width()));

    let half = exact(0.5)?;
    finding.check(
        Kind::Exact,
        "The distance between the matrices halves with each n, and their minimisers stay at least 1/√2 apart.",
        format!("at n = {LAST} the distances are {:.1e} and {:.4}.", root(&data[LAST - 1]), root(&apart[LAST - 1])),
        data.windows(2).all(|next| next[0] == &next[1] * RBig::from(4)) && apart.iter().all(|apart| *apart >= half),
    );
    let is_sound = |answer: &&Answer| answer.is_enclosed() && answer.solution.value.meets(DEFAULT_TOLERANCE);
    let sound = pairs[..REPRESENTED].iter().flatten().filter(is_sound).count();
    finding.check(
        Kind::Exact,
        format!("While A is a pair of doubles, the enclosure holds the exact value, and is within {DEFAULT_TOLERANCE:e} of it."),
        format!("for {sound} of {} problems; the widest is {:.1e}.", 2 * REPRESENTED, widths.clone().fold(0.0, f64::max)),
        sound == 2 * REPRESENTED,
    );
    let resolved = errors.iter().take_while(|error| root(error) <= 1e-6).count();
    let claim = "While the matrices differ by a millionth, the solver finds both minimisers to 1e-6.";
    finding.check(Kind::Exact, claim, format!("up to n = {resolved}."), resolved >= 20);
    let is_blind = |n: usize| pairs[n][0].solution == pairs[n][1].solution && &errors[n] * RBig::from(4) >= apart[n];
    finding.check(
        Kind::Exact,
        format!("Past n = {REPRESENTED} both get one answer, which misses a minimiser by half their distance."),
        format!("at n = {LAST} it misses by {:.4}.", root(&errors[LAST - 1])),
        (REPRESENTED..LAST).all(is_blind),
    );

    let by_n = |squares: &[RBig]| Vec::from_iter((1..).map(f64::from).zip(squares.iter().map(root)));
    let chart = Chart::log_y("The value is well behaved, and the minimiser is not", "n", "distance")
        .line("between the matrices", by_n(&data))
        .line("between the exact minimisers", by_n(&apart))
        .line("error of the solver's x, the worse of two", by_n(&errors))
        .line("width of the value's enclosure", (1..).map(f64::from).zip(widths));
    finding.charts.push(chart);
    Ok(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reproduce::Verdict;

    #[test]
    fn a_solver_that_rounds_or_swaps_its_data_fails() {
        assert_eq!(compare(solve).unwrap().verdict(), Verdict::Holds);
        let wrong: [Solver; 2] =
            [|row| solve(&[row[0], row[1]].map(|entry| f64::from(entry as f32))), |row| solve(&[row[1], row[0]])];
        assert!(wrong.into_iter().all(|solve| compare(solve).unwrap().verdict() == Verdict::Fails));
    }
}
