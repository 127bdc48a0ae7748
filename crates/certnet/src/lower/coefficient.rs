//! One coefficient: formulas on parts of its sites, and their sum as a polynomial in the parameters.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use certnet_bound::Bound;
use certnet_fem::{Field, Point, Role};
use certnet_gpc::MultiIndex;
use certnet_problem::{Cause, Expansion, Formula, Problem, Values, limits};

use super::modes::{Fields, Sites};
use super::sum::Sum;
use super::{Fault, MAX_FIELD_VALUES};

/// The sum of its patches, and zero elsewhere.
#[derive(Clone)]
pub(super) struct Coefficient {
    pub role: Role,
    pub sites: Arc<Vec<Point>>,
    pub patches: Vec<Patch>,
}

/// formula / divisor on some sites.
#[derive(Clone)]
pub(super) struct Patch {
    pub formula: Formula,
    /// The rising numbers of its sites, unless it has all.
    pub members: Option<Vec<u32>>,
    /// The volume over which a power is spread, and otherwise 1.
    pub divisor: f64,
}

impl Patch {
    pub fn add_to(&self, sum: &mut Sum, values: Values, sites: usize) {
        sum.add(self.members.as_deref(), self.divided(values), sites);
    }

    fn divided(&self, values: Values) -> Values {
        if self.divisor == 1.0 { values } else { values.map(|value| value / self.divisor) }
    }

    /// Its sites in `run`, numbered from the start of that, unless it has all.
    fn members_in(&self, run: &Range<usize>) -> Option<Vec<u32>> {
        let members = self.members.as_ref()?;
        let [first, end] = [run.start, run.end].map(|site| members.partition_point(|&at| (at as usize) < site));
        (end - first < run.len()).then(|| members[first..end].iter().map(|&site| site - run.start as u32).collect())
    }

    /// The error for the first of its `values` at `points` that is NaN or infinite.
    pub fn check_finite(&self, values: &Values, points: &[Point], fields: &Fields) -> Result<(), Fault> {
        let Some(at) = values.first_not_finite() else { return Ok(()) };
        Err(self.formula.not_finite(values.at(at), &format!("at {}", fields.place(points[at]))))
    }
}

impl Coefficient {
    /// Whether it is part of the matrix, and not of the load.
    pub fn is_in_matrix(&self) -> bool {
        matches!(self.role, Role::Diffusion | Role::Reaction | Role::Transfer(_))
    }

    pub fn points(&self, patch: &Patch) -> Cow<'_, [Point]> {
        picked(&self.sites, patch.members.as_deref())
    }

    /// Each patch's formula as a polynomial in the unit variables.
    pub fn expansions(&self, problem: &Problem) -> Result<Vec<Expansion>, Fault> {
        let degree = if self.is_in_matrix() { 1 } else { limits::DEGREE };
        self.patches.iter().map(|patch| patch.formula.expand(problem, degree)).collect()
    }

    pub fn expand(&self, problem: &Problem, fields: &Fields) -> Result<Field, Fault> {
        self.expand_at(0..self.sites.len(), &self.expansions(problem)?, problem, fields)
    }

    /// The coefficient at a run of its sites, which the result numbers from 0.
    pub fn expand_at(
        &self,
        run: Range<usize>,
        expansions: &[Expansion],
        problem: &Problem,
        fields: &Fields,
    ) -> Result<Field, Fault> {
        let (all_points, sites) = (&self.sites[run.clone()], run.len());
        let (mut terms, mut unlisted, mut stored) = (BTreeMap::<MultiIndex, Sum>::new(), Sum::default(), 0);
        for (patch, expansion) in self.patches.iter().zip(expansions) {
            let members = patch.members_in(&run);
            let points = picked(all_points, members.as_deref());
            if points.is_empty() {
                continue;
            }
            let mut leaves = Sites::new(problem, fields, &points);
            let sink = |index: &MultiIndex, values: Values| {
                patch.check_finite(&values, &points, fields)?;
                if let Some(tail) = unlisted_size(index, problem, fields) {
                    let sizes = values.map(|value| if value == 0.0 { 0.0 } else { (Bound::of(value) * tail).get() });
                    unlisted.add(members.as_deref(), patch.divided(sizes), sites);
                    return Ok(());
                }
                let sum = terms.entry(index.clone()).or_default();
                stored -= sum.len();
                sum.add(members.as_deref(), patch.divided(values), sites);
                stored += sum.len();
                if stored > MAX_FIELD_VALUES + 2 * sites {
                    Err(patch.formula.span().error(too_many_values()))
                } else {
                    Ok(())
                }
            };
            expansion.evaluate(|leaf| leaves.value(leaf), sink)?;
        }
        let terms = terms.into_iter().filter_map(|(index, sum)| Some((index, sum.finish()?)));
        Ok(Field { terms: terms.collect(), unlisted: unlisted.finish() })
    }
}

fn picked<'a>(points: &'a [Point], members: Option<&[u32]>) -> Cow<'a, [Point]> {
    members.map_or(Cow::Borrowed(points), |members| members.iter().map(|&site| points[site as usize]).collect())
}

pub(super) fn too_many_values() -> Cause {
    let what = "the number of terms times the number of cells (or of quadrature points)";
    Cause::Limit { what, limit: MAX_FIELD_VALUES, remedy: "use fewer terms or a coarser mesh" }
}

/// Bounds a monomial that holds the unlisted terms of a field: its listed variables are at most 1 in size.
///
/// The margin covers the roundings that follow at a site: a division, and one addition for each term of each patch.
fn unlisted_size(index: &MultiIndex, problem: &Problem, fields: &Fields) -> Option<Bound> {
    let tails = index.factors().iter().filter_map(|factor| {
        let field = (factor.variable as usize).checked_sub(problem.parameters.len())?;
        Some(std::iter::repeat_n(fields.tail(field), factor.degree as usize))
    });
    tails.flatten().reduce(|product, tail| product * tail).map(|size| Bound::after_rounding(size.get(), 1 << 32))
}
