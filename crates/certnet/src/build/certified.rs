//! The certified forms of an affine system.

use std::time::{Duration, Instant};

use certnet_affine::System;
use certnet_bound::Line;
use certnet_certify::{Certifier, Limits, Linearisation, Reduced};
use certnet_eval::polynomial_rounding;
use certnet_relu::Network;

use super::network::{EMULATION_SHARE, emulate};
use super::tolerance::{DEFAULT_SHARE, Tolerance, scale, variation};
use crate::{BuildOptions, Error, Guarantee, Output, Progress, Shortfall, Step};

/// The most terms in all polynomials together. Their network then has a few million weights.
const MAX_TERMS: usize = 400_000;
/// The share of the time for the polynomials, without and with a request for the reduced form.
/// The rest is for the network and the reduced form.
const POLYNOMIAL_TIME: [f64; 2] = [0.7, 0.35];
/// Longer time limits count as a year.
const MAX_SECONDS: f64 = 3.2e7;

/// What a certified build makes.
pub(super) struct Forms {
    pub(super) outputs: Vec<Output>,
    pub(super) network: Network,
    pub(super) reduced: Option<Reduced>,
    pub(super) solves: usize,
    pub(super) shortfall: Option<Shortfall>,
}

/// Certifies each output of `system`, which `wanted` names, within the time limit counted from `start`.
pub(super) fn certify(
    system: &System,
    wanted: &[(&str, Tolerance)],
    options: &BuildOptions,
    start: Instant,
    progress: Progress<'_>,
) -> Result<Forms, Error> {
    let after = |share: f64| start + Duration::from_secs_f64(share * options.max_seconds.min(MAX_SECONDS));
    progress.report(Step::new("factoring", 0))?;
    let mut certifier = Certifier::new(system, None)?;
    let (mut responses, mut ledgers, mut nominals, mut tolerances) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut terms_left, mut shortfall) = (MAX_TERMS, None);
    for (output, (_, tolerance)) in wanted.iter().enumerate() {
        let watch =
            |excess| progress.tell(Step { excess: Some(excess), ..Step::of("certifying", output, wanted.len()) });
        // Early outputs may take most of what is left: they do the primal's work for the later ones.
        let share = ((wanted.len() - output) as f64).sqrt().recip().max(0.6);
        let limits =
            Limits { deadline: after(POLYNOMIAL_TIME[usize::from(options.reduced)]), watch: &watch }.share(share);
        let terms = terms_left / (wanted.len() - output);

        let linear = certifier.linearise(output);
        let tolerance = tolerance.absolute(scale(linear.nominal, &linear.gradient), linear.noise, || {
            rough_variation(&mut certifier, output, &linear, terms, limits.share(0.2))
        })?;
        let certified = certifier.finish(output, (1.0 - EMULATION_SHARE) * tolerance, terms, limits)?;
        terms_left = terms_left.saturating_sub(certified.response.terms());
        shortfall = shortfall.or(certified.shortfall.filter(|_| certified.ledger.total().get() > 0.95 * tolerance));
        responses.push(certified.response);
        ledgers.push(certified.ledger);
        nominals.push(linear.nominal);
        tolerances.push(tolerance);
    }

    progress.report(Step::new("building the network", 0))?;
    let errors: Vec<f64> = ledgers.iter().map(|ledger| ledger.total().get()).collect();
    let built = emulate(options.construction, &responses, &errors, &tolerances)?;
    let mut is_met = true;
    let output = |(k, response): (usize, _)| {
        let (mut polynomial, mut network) = (ledgers[k], ledgers[k]);
        polynomial.charge(Line::Rounding, polynomial_rounding(&response));
        network.charge(Line::Emulation, built.emulation[k]);
        network.charge(Line::Rounding, built.rounding[k]);
        is_met &= polynomial.total().max(network.total()).get() <= tolerances[k];
        let guarantee = Guarantee::Certified { polynomial, network };
        Output { name: wanted[k].0.into(), nominal: nominals[k], tolerance: tolerances[k], response, guarantee }
    };
    let outputs = responses.into_iter().enumerate().map(output).collect();

    let (reduced, solves) = if options.reduced || !is_met {
        let watch = |excess| progress.tell(Step { excess: Some(excess), ..Step::new("growing the reduced form", 0) });
        let (reduced, solves) = certifier.reduce(&tolerances, Limits { deadline: after(1.0), watch: &watch })?;
        (Some(reduced), solves)
    } else {
        (None, certifier.solves())
    };
    let shortfall = (!is_met).then(|| shortfall.map_or(Shortfall::RoundingFloor, Shortfall::from));
    Ok(Forms { outputs, network: built.network, reduced, solves, shortfall })
}

/// The output's variation, from a polynomial whose bound is small beside it.
fn rough_variation(
    certifier: &mut Certifier<'_>,
    output: usize,
    linear: &Linearisation,
    terms: usize,
    limits: Limits<'_>,
) -> Result<f64, Error> {
    let slopes = 2.0 * scale(0.0, &linear.gradient);
    let mut guess = if slopes > linear.noise { slopes } else { linear.curvature };
    loop {
        let rough = certifier.certify(output, 4.0 * DEFAULT_SHARE * guess, terms, limits)?;
        let spread = variation(&rough.response, &linear.gradient);
        if rough.ledger.total().get() <= 0.1 * spread || rough.shortfall.is_some() || guess <= 1e4 * linear.noise {
            return Ok(spread);
        }
        guess = spread.max(DEFAULT_SHARE * guess).min(0.5 * guess);
    }
}

impl From<certnet_certify::Shortfall> for Shortfall {
    fn from(shortfall: certnet_certify::Shortfall) -> Self {
        use certnet_certify::Shortfall::{Memory, Rounding, Tail, Terms, Time};
        match shortfall {
            Time => Self::TimeLimit,
            Memory | Terms => Self::MemoryLimit,
            Rounding => Self::RoundingFloor,
            Tail => Self::Tail,
        }
    }
}

impl From<certnet_certify::Error> for Error {
    fn from(error: certnet_certify::Error) -> Self {
        match error {
            certnet_certify::Error::Cancelled => Self::Cancelled,
            error => Self::NotCertified(error),
        }
    }
}
