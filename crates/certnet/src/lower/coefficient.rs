//! One coefficient: formulas on parts of its sites, and their sum as a polynomial in the parameters.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use certnet_bound::Bound;
use certnet_fem::{Field, Point, Role};
use certnet_gpc::MultiIndex;
use certnet_problem::{Cause, Formula, Problem, Values, limits};

use super::modes::{Fields, Sites};
use super::sum::Sum;
use super::{Fault, MAX_FIELD_VALUES};

/// The sum of its patches, and zero elsewhere.
pub(super) struct Coefficient {
    pub role: Role,
    pub sites: Arc<Vec<Point>>,
    pub patches: Vec<Patch>,
}

/// formula / divisor on some sites.
pub(super) struct Patch {
    pub formula: Formula,
    /// The rising numbers of its sites, unless it has all.
    pub members: Option<Vec<u32>>,
    /// The volume over which a power is spread, and otherwise 1.
    pub divisor: f64,
}

impl Patch {
    pub fn add_to(&self, sum: &mut Sum, values: Values, sites: usize) {
        let values = if self.divisor == 1.0 { values } else { values.map(|value| value / self.divisor) };
        sum.add(self.members.as_deref(), values, sites);
    }
}

impl Coefficient {
    /// Whether it is part of the matrix, and not of the load.
    pub fn is_in_matrix(&self) -> bool {
        matches!(self.role, Role::Diffusion | Role::Reaction | Role::Transfer(_))
    }

    pub fn points(&self, patch: &Patch) -> Cow<'_, [Point]> {
        match &patch.members {
            Some(members) => members.iter().map(|&site| self.sites[site as usize]).collect(),
            None => Cow::Borrowed(&self.sites),
        }
    }

    /// The error for the first of a patch's `values` that is NaN or infinite.
    pub fn check_finite(&self, patch: &Patch, values: &Values, fields: &Fields) -> Result<(), Fault> {
        let Some(at) = values.first_not_finite() else { return Ok(()) };
        Err(patch.formula.not_finite(values.at(at), &format!("at {}", fields.place(self.points(patch)[at]))))
    }

    pub fn expand(&self, problem: &Problem, fields: &Fields) -> Result<Field, Fault> {
        let (sites, degree) = (self.sites.len(), if self.is_in_matrix() { 1 } else { limits::DEGREE });
        let (mut terms, mut unlisted, mut stored) = (BTreeMap::<MultiIndex, Sum>::new(), Sum::default(), 0);
        for patch in &self.patches {
            let points = self.points(patch);
            let mut leaves = Sites::new(problem, fields, &points);
            let sink = |index: &MultiIndex, values: Values| {
                self.check_finite(patch, &values, fields)?;
                if let Some(tail) = unlisted_size(index, problem, fields) {
                    patch.add_to(
                        &mut unlisted,
                        values.map(|value| if value == 0.0 { 0.0 } else { (Bound::of(value) * tail).get() }),
                        sites,
                    );
                    return Ok(());
                }
                let sum = terms.entry(index.clone()).or_default();
                stored -= sum.len();
                patch.add_to(sum, values, sites);
                stored += sum.len();
                if stored > MAX_FIELD_VALUES + 2 * sites {
                    Err(patch.formula.span().error(too_many_values()))
                } else {
                    Ok(())
                }
            };
            patch.formula.expand(problem, degree)?.evaluate(|leaf| leaves.value(leaf), sink)?;
        }
        let terms = terms.into_iter().filter_map(|(index, sum)| Some((index, sum.finish()?)));
        Ok(Field { terms: terms.collect(), unlisted: unlisted.finish() })
    }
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
