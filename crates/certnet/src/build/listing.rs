//! How many terms of an infinite field the tolerance needs as inputs.

use certnet_bound::Line;
use certnet_certify::{Certifier, Limits};
use certnet_problem::Problem;

use super::tolerance::scale;
use crate::lower::{self, Meshed};
use crate::{BuildOptions, Error, Source};

/// The share of a tolerance for the unlisted terms.
const TAIL_SHARE: f64 = 0.35;
/// The size of the unlisted terms in a trial, relative to their coefficient.
const TRIAL_SIZE: f64 = 0.01;

/// `None` if no field is infinite. The ledger's tail line grows in proportion to the unlisted terms, so one trial with
/// few terms says how small they must be.
pub(super) fn listed_terms(source: &Source, problem: &Problem, options: &BuildOptions) -> Result<Option<usize>, Error> {
    if !problem.fields.iter().any(|field| field.infinite) {
        return Ok(None);
    }
    let trial = source.parse(lower::listed_terms(source, TRIAL_SIZE)?)?;
    let system = Meshed::new(source, &trial, 0)?.system()?.system;
    let mut certifier = Certifier::new(&system, None)?;
    let (mut size, limits) = (TRIAL_SIZE, Limits::seconds(0.1 * options.max_seconds.min(1e3)));
    for (output, (_, tolerance)) in super::wanted(problem, options).into_iter().enumerate() {
        let linear = certifier.linearise(output);
        let variation = || Ok::<_, Error>(2.0 * scale(0.0, &linear.gradient));
        let tolerance = tolerance.absolute(scale(linear.nominal, &linear.gradient), linear.noise, variation)?;
        let rough = certifier.certify(output, (10.0 * linear.tail).max(tolerance), 1000, limits)?;
        size = size.min(TRIAL_SIZE * TAIL_SHARE * tolerance / rough.ledger.line(Line::Tail).get());
    }
    lower::listed_terms(source, size)
}
