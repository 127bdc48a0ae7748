//! A proven ceiling for a polynomial on the cube, by branch and bound.
//!
//! Each part of the cube holds its own Chebyshev series, stretched back to [-1, 1]^d, so ceilings sharpen
//! quadratically as parts shrink. A variable in which the series is monotone is fixed at its better end.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::f64::consts::PI;

use certnet_bound::{Bound, Interval};
use certnet_gpc::{Basis, Polynomial};

use super::Climber;
use crate::Error;
use crate::substitute::{Terms, Triangle, degrees, substitute};

/// The search stops after it has rewritten this many terms.
const BUDGET: usize = 1_500_000;
/// A series in one variable is sampled at this many equal steps of θ = arccos y.
const ANGLES: usize = 128;
/// Between samples it rises by at most (π / ANGLES)² / 8 = 7.53e-5 of Σ k² |c_k|. The rest is ample for rounding.
const OVERSHOOT: f64 = 7.6e-5;

/// A ceiling for the climber's sign times the highest of `pieces`, or times the lowest if `is_lowest`. The search
/// shows the climber its best points, and stops within `tolerance` of the climber's height.
pub(super) fn ceiling(
    pieces: &[Polynomial],
    is_lowest: bool,
    tolerance: f64,
    climber: &mut Climber,
) -> Result<f64, Error> {
    let dimension = climber.ranges.len();
    let degree = pieces.iter().flat_map(|piece| degrees(piece.terms(), dimension)).max().unwrap_or(0);
    let size = pieces.iter().map(|piece| varying_size(piece.terms())).fold(Bound::ZERO, Bound::max).get();
    let tolerance = tolerance.clamp(1e-9 * size, 1e-3 * size);
    let mut search = Search {
        dimension,
        tolerance,
        halves: [-0.5, 0.5].map(|centre| Change::new(Basis::Chebyshev, degree, centre, 0.5)),
        ends: [-1.0, 1.0].map(|centre| Change::new(Basis::Chebyshev, degree, centre, 0.0)),
        work: 0,
    };
    let from_powers = Change::new(Basis::Monomial, degree, 0.0, 1.0);
    let mut series = Vec::new();
    for piece in pieces {
        let terms = piece.terms().iter().map(|(index, c)| (index.clone(), climber.sign * c)).collect();
        let change = (piece.basis() == Basis::Monomial).then_some(&from_powers);
        series.push(search.rewrite(&Series { terms, slack: Bound::ZERO }, &vec![change; dimension]));
    }
    let roots = if is_lowest { vec![series] } else { series.into_iter().map(|one| vec![one]).collect() };
    let mut open: BinaryHeap<Part> =
        roots.into_iter().map(|root| search.part(root, vec![(0.0, 1.0); dimension])).collect();

    search.work = 0;
    loop {
        let part = open.pop().expect("a part that is split leaves others");
        let shape = Shape::of(&part.series, dimension);
        let uphill = shape.linear.iter().map(|&slope| if slope == 0.0 { 0.0 } else { slope.signum() });
        climber.visit(part.sides.iter().zip(uphill).map(|(side, end)| side.0 + side.1 * end))?;
        climber.visit(part.sides.iter().map(|side| side.0))?;
        let is_constant = shape.degrees.iter().all(|&degree| degree == 0);
        if is_constant || search.work > BUDGET || part.ceiling <= climber.height + tolerance {
            return Ok(part.ceiling);
        }
        open.extend(search.divide(&part, &shape));
    }
}

/// The substitution y ← centre + radius · y, into the Chebyshev basis.
struct Change {
    triangle: Triangle,
    centre: f64,
    radius: f64,
    /// At least 1 and the sum of the absolute weights in any row.
    growth: Bound,
}

impl Change {
    fn new(from: Basis, degree: usize, centre: f64, radius: f64) -> Self {
        let mut triangle: Triangle = vec![vec![1.0]];
        for k in 0..degree {
            let is_recurrence = from == Basis::Chebyshev && k > 0;
            let mut next = vec![0.0; k + 2];
            for (m, &weight) in triangle[k].iter().enumerate() {
                let weight = if is_recurrence { 2.0 * weight } else { weight };
                next[m] += centre * weight;
                next[m + 1] += 0.5 * radius * weight;
                next[m.abs_diff(1)] += 0.5 * radius * weight;
            }
            if is_recurrence {
                next.iter_mut().zip(&triangle[k - 1]).for_each(|(weight, earlier)| *weight -= earlier);
            }
            triangle.push(next);
        }
        let growth = triangle.iter().map(|row| Bound::sum_abs(row.iter().copied())).fold(Bound::ZERO, Bound::max);
        Self { triangle, centre, radius, growth }
    }
}

/// A Chebyshev series that is within `slack` of the polynomial that it stands for.
#[derive(Clone)]
struct Series {
    terms: Terms,
    slack: Bound,
}

impl Series {
    /// The constant, the highest value of each variable's own terms, and the size of each mixed term.
    fn ceiling(&self, dimension: usize) -> f64 {
        let (mut constant, mut own, mut mixed) = (0.0, vec![Vec::new(); dimension], Vec::new());
        for (index, coefficient) in &self.terms {
            match index.factors() {
                [] => constant = *coefficient,
                [factor] => {
                    let own = &mut own[factor.variable as usize];
                    own.resize(own.len().max(factor.degree as usize), 0.0);
                    own[factor.degree as usize - 1] = *coefficient;
                }
                _ => mixed.push(*coefficient),
            }
        }
        let start = Interval::around(constant, Bound::sum_abs(mixed) + self.slack);
        own.iter().filter(|own| !own.is_empty()).fold(start, |sum, own| sum + Interval::point(peak(own))).high()
    }
}

/// A ceiling for Σ c_k T_k over k ≥ 1.
fn peak(coefficients: &[f64]) -> f64 {
    let size = Bound::sum_abs(coefficients.iter().copied()).get();
    if coefficients.len() == 1 {
        return size;
    }
    let at_angle = |step: usize| {
        let y = (PI * step as f64 / ANGLES as f64).cos();
        let add = |(sum, previous, t): (f64, f64, f64), c: &f64| (sum + c * t, t, 2.0 * y * t - previous);
        coefficients.iter().fold((0.0, 1.0, y), add).0
    };
    let curvature: f64 = coefficients.iter().zip(1..).map(|(c, k)| c.abs() * f64::from(k).powi(2)).sum();
    size.min((0..=ANGLES).map(at_angle).fold(f64::MIN, f64::max) + OVERSHOOT * curvature)
}

fn varying_size(terms: &[(certnet_gpc::MultiIndex, f64)]) -> Bound {
    Bound::sum_abs(terms.iter().filter(|term| !term.0.is_zero()).map(|term| term.1))
}

/// A box on which the lowest of some series is maximised.
struct Part {
    series: Vec<Series>,
    /// Each side's centre and radius.
    sides: Vec<(f64, f64)>,
    ceiling: f64,
}

impl Ord for Part {
    fn cmp(&self, other: &Self) -> Ordering {
        self.ceiling.total_cmp(&other.ceiling)
    }
}

impl PartialOrd for Part {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Part {}

/// How the series of a part depend on each variable.
struct Shape {
    degrees: Vec<usize>,
    /// The sum of the coefficients of y_j.
    linear: Vec<f64>,
    /// Whether all series are proven never to rise, and never to fall, with y_j.
    monotone: Vec<[bool; 2]>,
    /// How much of the ceiling's excess may be due to y_j.
    blame: Vec<f64>,
}

impl Shape {
    fn of(series: &[Series], dimension: usize) -> Self {
        let zeros = vec![0.0; dimension];
        let mut shape = Self {
            degrees: vec![0; dimension],
            linear: zeros.clone(),
            monotone: vec![[true; 2]; dimension],
            blame: zeros,
        };
        for Series { terms, .. } in series {
            let (mut linear, mut others) = (vec![0.0; dimension], vec![0.0; dimension]);
            for (index, coefficient) in terms {
                for factor in index.factors() {
                    let j = factor.variable as usize;
                    shape.degrees[j] = shape.degrees[j].max(factor.degree as usize);
                    if factor.degree == 1 && index.factors().len() == 1 {
                        linear[j] = *coefficient;
                    } else {
                        others[j] += coefficient.abs() * Basis::Chebyshev.slope(factor.degree);
                        shape.blame[j] += coefficient.abs() * f64::from(factor.degree);
                    }
                }
            }
            for (j, (slope, others)) in linear.into_iter().zip(others).enumerate() {
                let others = Bound::after_rounding(others, terms.len() + 1).get();
                shape.monotone[j] = [shape.monotone[j][0] && -slope >= others, shape.monotone[j][1] && slope >= others];
                shape.linear[j] += slope;
                if series.len() > 1 {
                    shape.blame[j] += slope.abs();
                }
            }
        }
        shape
    }
}

struct Search {
    dimension: usize,
    tolerance: f64,
    halves: [Change; 2],
    ends: [Change; 2],
    work: usize,
}

impl Search {
    /// Applies `changes`, and moves negligible terms into the slack.
    ///
    /// Only one variable is ever halved at a time, and the other changes have rows whose weights sum to one, so the
    /// largest growth A covers them all. A step of a triangle's recurrence errs by at most 3 A γ_4, and step i reaches
    /// row k through |U_{k−i}| ≤ k − i + 1: under 12 n² A u at degree n. Applying the row adds n + 1 roundings.
    fn rewrite(&self, series: &Series, changes: &[Option<&Change>]) -> Series {
        let triangles: Vec<_> = changes.iter().map(|change| change.map(|change| &change.triangle)).collect();
        let Some(mut terms) = substitute(&series.terms, &triangles) else {
            return Series {
                terms: Vec::new(),
                slack: series.slack + Bound::sum_abs(series.terms.iter().map(|t| t.1)),
            };
        };
        let changed = degrees(&series.terms, self.dimension).into_iter().zip(changes).filter(|pair| pair.1.is_some());
        let (applying, building) = changed.fold((0, 0), |sums, (n, _)| (sums.0 + n + 1, sums.1 + 12 * n * n));
        let growth =
            changes.iter().flatten().map(|change| change.growth).fold(Bound::ZERO, Bound::max) * Bound::of(2.0);
        let size = Bound::sum_abs(series.terms.iter().map(|term| term.1));
        let rounding = growth * (Bound::gamma(applying) * size + Bound::gamma(building) * varying_size(&series.terms));

        let negligible = self.tolerance / (4 * terms.len()) as f64;
        let dropped = Bound::sum_abs(terms.extract_if(.., |term| term.1.abs() < negligible).map(|term| term.1));
        Series { terms, slack: series.slack + rounding + dropped }
    }

    /// Any subset of the series gives a ceiling for their lowest, so those that are surely higher are left out.
    fn part(&self, series: Vec<Series>, sides: Vec<(f64, f64)>) -> Part {
        let ceiling = series.iter().map(|series| series.ceiling(self.dimension)).fold(f64::INFINITY, f64::min);
        let constant = |series: &Series| series.terms.iter().find(|term| term.0.is_zero()).map_or(0.0, |term| term.1);
        let may_be_lowest = |series: &Series| constant(series) - varying_size(&series.terms).get() <= ceiling;
        Part { series: series.into_iter().filter(may_be_lowest).collect(), sides, ceiling }
    }

    /// Smaller parts, one of which holds the highest point of `part`.
    fn divide(&mut self, part: &Part, shape: &Shape) -> Vec<Part> {
        self.work += part.series.iter().map(|series| series.terms.len()).sum::<usize>() + 4 * self.dimension + 64;
        let end = |j: usize| shape.monotone[j].iter().position(|&holds| holds && shape.degrees[j] > 0);
        let fixes: Vec<_> = (0..self.dimension).map(|j| end(j).map(|end| &self.ends[end])).collect();
        if fixes.iter().any(Option::is_some) {
            return vec![self.child(part, &fixes)];
        }
        let free = (0..self.dimension).filter(|&j| shape.degrees[j] > 0);
        let variable =
            free.max_by(|&a, &b| shape.blame[a].total_cmp(&shape.blame[b])).expect("the part is not constant");
        // A series that is linear in a variable is highest at one of its ends.
        let choices = if part.series.len() == 1 && shape.degrees[variable] == 1 { &self.ends } else { &self.halves };
        let child = |change| {
            self.child(part, &(0..self.dimension).map(|j| (j == variable).then_some(change)).collect::<Vec<_>>())
        };
        choices.iter().map(child).collect()
    }

    fn child(&self, part: &Part, changes: &[Option<&Change>]) -> Part {
        let side = |(&(centre, radius), change): (&(f64, f64), &Option<&Change>)| {
            change.map_or((centre, radius), |change| (centre + radius * change.centre, radius * change.radius))
        };
        let series = part.series.iter().map(|series| self.rewrite(series, changes)).collect();
        let child = self.part(series, part.sides.iter().zip(changes).map(side).collect());
        Part { ceiling: child.ceiling.min(part.ceiling), ..child }
    }
}
