//! How many terms of an infinite field to list.

use certnet_fem::{Field, Values};
use certnet_field::terms_for_tail;
use certnet_problem::{Model, Modes, limits};

use super::{MAX_FIELD_VALUES, Meshed};
use crate::{Error, Source};

/// The listed terms from which the others are extrapolated.
const TRIAL: usize = 16;

/// How many terms of each infinite field to list, so that the rest is about `share` of each coefficient that it enters:
/// of a diffusion, reaction or transfer at each site, at its smallest there, and of a load at its largest anywhere.
///
/// `None` if no field is infinite. The answer stays well inside the limits on size, even if the rest is then larger.
/// It only steers the work: whatever is listed, the system carries a proven bound on the rest.
pub fn listed_terms(source: &Source, share: f64) -> Result<Option<usize>, Error> {
    let problem = source.parse(Some(TRIAL))?;
    let infinite = || problem.fields.iter().filter(|field| field.infinite);
    let decays =
        infinite().filter_map(|field| if let Modes::Series { decay, .. } = field.modes { Some(decay) } else { None });
    let (Some(decay), Model::Pde(_)) = (decays.reduce(f64::min), &problem.model) else { return Ok(None) };

    let meshed = Meshed::new(source, &problem, 0)?;
    let mut largest = 0f64;
    for (coefficient, field) in meshed.plan.coefficients.iter().zip(meshed.expanded(&meshed.plan.coefficients)?) {
        largest = largest.max(unlisted_share(&field, coefficient.sites.len(), coefficient.is_in_matrix()));
    }
    let finite = problem.parameters.len() - TRIAL * infinite().count();
    let room = (MAX_FIELD_VALUES / 4 / meshed.plan.coefficients[0].sites.len())
        .min(limits::PARAMETERS.saturating_sub(finite) / 5);
    Ok(Some(terms_for_tail(decay, TRIAL, share.min(0.1) / largest).min(room / infinite().count()).max(1)))
}

/// Sites where the listed terms alone can reach zero do not count, since no listing mends those.
fn unlisted_share(field: &Field, sites: usize, in_matrix: bool) -> f64 {
    let Some(unlisted) = &field.unlisted else { return 0.0 };
    let dense = |values: &Values| Field::affine(values.clone(), []).at(&[], sites);
    let mut reference = vec![0.0; sites];
    for (index, values) in &field.terms {
        let sign = if in_matrix && !index.is_zero() { -1.0 } else { 1.0 };
        reference.iter_mut().zip(dense(values)).for_each(|(sum, value)| *sum += sign * value.abs());
    }
    if !in_matrix {
        let largest = reference.iter().copied().fold(0.0, f64::max);
        reference.fill(largest);
    }
    let shares = dense(unlisted).into_iter().zip(reference).filter(|&(_, reference)| reference > 0.0);
    shares.map(|(unlisted, reference)| unlisted / reference).fold(0.0, f64::max)
}
