//! From fitted polynomials to a surrogate: tolerances, the network, and what the user should know.

use std::convert::Infallible;
use std::time::Instant;

use certnet_bound::Estimate;
use certnet_fit::{Fit, Fitted, Stop};
use certnet_gpc::{MultiIndex, Polynomial, Response};
use certnet_problem::Problem;

use super::SampleError;
use crate::build::network::emulate;
use crate::build::tolerance::{Tolerance, scale, variation};
use crate::{BuildOptions, Contents, Error, Guarantee, Output, Progress, Record, Shortfall, Source, Step, Surrogate};

/// An estimated build, from its start.
pub(super) struct Plan<'a> {
    pub source: &'a Source,
    pub problem: &'a Problem,
    pub options: &'a BuildOptions,
    pub progress: Progress<'a>,
    /// Why there is no proof.
    cause: &'a str,
    start: Instant,
}

impl<'a> Plan<'a> {
    pub fn new(
        source: &'a Source,
        problem: &'a Problem,
        options: &'a BuildOptions,
        cause: &'a str,
        progress: Progress<'a>,
    ) -> Result<Self, Error> {
        options.validate()?;
        if options.require_certified {
            return Err(SampleError::NotCertified { cause: cause.into() }.into());
        }
        Ok(Self { source, problem, options, progress, cause, start: Instant::now() })
    }

    /// The absolute tolerance of `output`, as its fit shows its scale and variation.
    pub fn tolerance(&self, output: usize, fitted: &Fitted) -> f64 {
        let Fitted { polynomial, estimate } = fitted;
        let dimension = polynomial.dimension();
        let slopes: Vec<f64> = (0..dimension as u32).map(|j| polynomial.coefficient(&MultiIndex::unit(j))).collect();
        let scale = scale(polynomial.value(&vec![0.0; dimension]), &slopes);
        // A scale that the fit cannot tell from zero is none.
        let scale = if scale > estimate.value { scale } else { 0.0 };
        let noise = 16.0 * f64::EPSILON * polynomial.magnitude().get();
        let spread = || {
            Ok::<_, Infallible>(variation(&Response::Single(polynomial.clone()), &slopes).max(least_spread(polynomial)))
        };
        let Ok(tolerance) =
            Tolerance::new(self.options, self.problem.outputs[output].abs_tol).absolute(scale, noise, spread);
        tolerance
    }

    /// `record` holds what the source of the runs has to tell.
    pub fn assemble(&self, fit: Fit, mut record: Record) -> Result<Surrogate, Error> {
        self.progress.report(Step::new("building the network", 0))?;
        let fits = &fit.outputs;
        let tolerances: Vec<f64> = fits.iter().enumerate().map(|(k, fitted)| self.tolerance(k, fitted)).collect();
        let errors: Vec<f64> = fits.iter().map(|fitted| fitted.estimate.value).collect();
        let responses: Vec<_> = fits.iter().map(|fitted| Response::Single(fitted.polynomial.clone())).collect();
        let built = emulate(self.options.construction, &responses, &errors, &tolerances)?;
        let (centre, mut outputs) = (vec![0.0; self.problem.parameters.len()], Vec::new());
        for (k, response) in responses.into_iter().enumerate() {
            let (name, polynomial) = (self.problem.outputs[k].name.clone(), fits[k].estimate);
            let emulation = built.emulation[k] + built.rounding[k];
            let network = Estimate { value: polynomial.value + emulation.get(), ..polynomial };
            // An output that is zero in every run has a tolerance of zero, and a bound never rounds down to that.
            if network.value > tolerances[k].max(f64::MIN_POSITIVE.sqrt()) {
                record.shortfall = Some(match fit.stop {
                    Stop::Converged => Shortfall::RoundingFloor,
                    Stop::MaxRuns => Shortfall::RunLimit,
                    Stop::NotFalling { .. } => Shortfall::NotFalling,
                });
            }
            if fits[k].is_constant() {
                record.notes.push(constant_note(&name, polynomial, tolerances[k], fit.runs));
            }
            let guarantee = Guarantee::Estimated { polynomial, network, emulation, cause: self.cause.into() };
            outputs.push(Output {
                name,
                nominal: response.value(&centre) + 0.0,
                tolerance: tolerances[k],
                response,
                guarantee,
            });
        }
        if let Stop::NotFalling { output } = fit.stop {
            record.notes.push(format!(
                "The error of `{}` is not falling with more runs. Look for a kink, a jump, a loose solver tolerance, \
                 or outputs printed with few digits.",
                outputs[output].name
            ));
        }
        if self.options.reduced {
            record.notes.push(format!("There is no reduced form, since {}.", self.cause));
        }
        let is_infinite = self.problem.fields.iter().any(|field| field.infinite);
        if is_infinite {
            let listed = Problem::DEFAULT_LISTED;
            record
                .notes
                .push(format!("An infinite field is cut after {listed} terms; the estimate leaves out the rest."));
        }
        Surrogate::new(Contents {
            source: self.source.clone(),
            parameters: crate::Parameter::all_of(self.problem),
            outputs,
            network: built.network,
            reduced: None,
            listed_terms: is_infinite.then_some(Problem::DEFAULT_LISTED),
            record: Record { solves: fit.runs, seconds: self.start.elapsed().as_secs_f64(), ..record },
        })
    }
}

/// Twice the standard deviation under the arcsine density. No spread is less, and it sees a peak that samples miss.
fn least_spread(polynomial: &Polynomial) -> f64 {
    let varying = polynomial.terms().iter().filter(|(index, _)| !index.is_zero());
    2.0 * varying.map(|(index, c)| c * 0.5_f64.powi(index.factors().len() as i32).sqrt()).fold(0.0, f64::hypot)
}

fn constant_note(name: &str, estimate: Estimate, tolerance: f64, runs: usize) -> String {
    let reason = match estimate.value <= tolerance {
        true => "no parameter moved it by as much as the tolerance; a narrow feature could lie between them",
        false => "it varies, but no polynomial term explains that; the fit has failed",
    };
    format!("The surrogate of `{name}` is a constant. In {runs} runs, {reason}.")
}
