//! The posterior, given measurements of some outputs.

use certnet_uq::{Chains, Correction, Marginal, Measurement, Posterior, Reference};
use serde::Serialize;

use super::prior::truncation_notes;
use super::{Named, ask};
use crate::text::{counted, listed, number};
use crate::{Error, Progress, Source, Surrogate};

/// A surrogate is too coarse if its error may move the posterior by more than this many standard deviations.
const COARSE: f64 = 0.25;
/// The usual limits for trusting a chain.
const HIGHEST_R_HAT: f64 = 1.01;
const FEWEST_EFFECTIVE: f64 = 400.0;
/// A measurement this many sigmas from the posterior's prediction is not explained by the model.
const FARTHEST_MISS: f64 = 4.0;

/// One noisy measurement.
#[derive(Clone, Debug, PartialEq)]
pub struct Datum {
    /// The output's name.
    pub output: String,
    /// What was measured.
    pub value: f64,
    /// The standard deviation of its Gaussian noise.
    pub sigma: f64,
}

/// What is asked of [`Surrogate::infer`].
#[derive(Clone, Debug, Default)]
pub struct InferOptions {
    /// How long the sampler runs, and its seed.
    pub chains: Chains,
    /// A problem whose distributions replace the model's as the prior, on the same ranges.
    pub problem: Option<Source>,
    /// Whether true solves correct the samples, at one solve for each.
    pub exact: bool,
    /// Whether `exact` may run the simulator that a model file names.
    pub run_simulator: bool,
}

/// The posterior. Its figures come from samples, and none of them is a bound.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Inference {
    /// Each parameter's posterior.
    pub parameters: Named<Marginal>,
    /// Each output's posterior, without the noise of measuring it.
    pub outputs: Named<Marginal>,
    /// Whose posterior this is: `polynomial`, `reduced` or `exact`.
    pub form: &'static str,
    /// The number of chains.
    pub chains: usize,
    /// The number of samples, in all chains.
    pub draws: usize,
    /// How many of them ended a trajectory that diverged.
    pub divergences: usize,
    /// Whether the form's error is too large for the noise.
    pub too_coarse: bool,
    /// √Σ (error / σ)² over the measurements: about how many standard deviations the posterior may be off.
    pub coarseness: f64,
    /// How far the form's error can move the log-likelihood, on average over the samples.
    pub log_likelihood_shift: f64,
    /// What it took to correct the polynomial's draws, unless the form is the polynomial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correction: Option<Correction>,
    /// What the figures are about, and what they leave out.
    pub covers: String,
    /// Reasons to doubt the result, each with its remedy.
    pub warnings: Vec<String>,
    /// Other sentences for the user.
    pub notes: Vec<String>,
    /// The samples, row by row: the parameters, and then the outputs.
    #[serde(skip)]
    pub samples: Vec<f64>,
}

impl Inference {
    /// The names of the columns of [`Inference::samples`].
    pub fn columns(&self) -> Vec<String> {
        self.marginals().map(|entry| entry.0.clone()).collect()
    }

    fn marginals(&self) -> impl Iterator<Item = &(String, Marginal)> {
        self.parameters.0.iter().chain(&self.outputs.0)
    }

    fn doubts(&self, data: &[Datum], misses: &[f64]) -> Vec<String> {
        let names = |is_bad: fn(&Marginal) -> bool| {
            Some(listed(&Vec::from_iter(self.marginals().filter(|entry| is_bad(&entry.1)).map(|entry| &entry.0))))
                .filter(|names| !names.is_empty())
        };
        let coarse = self.too_coarse.then(|| {
            let shift = number(self.coarseness, 2);
            format!(
                "The surrogate is too coarse for this noise: its error could move the posterior by about {shift} \
                 standard deviations. Build with a tighter tolerance, or correct the samples with --exact."
            )
        });
        let wasted = self.correction.filter(|correction| correction.efficiency < 0.1).map(|correction| {
            let percent = number(100.0 * correction.efficiency, 2);
            format!("The correction kept only {percent}% of the samples' worth. Build with a tighter tolerance.")
        });
        let unsettled = names(|marginal| marginal.r_hat > HIGHEST_R_HAT).map(|names| {
            format!("The chains disagree (R-hat above {HIGHEST_R_HAT}) on {names}. Take more draws; if that does not help, the posterior may have several peaks.")
        });
        let few = names(|marginal| marginal.effective_samples < FEWEST_EFFECTIVE)
            .map(|names| format!("There are under {FEWEST_EFFECTIVE} effective samples of {names}. Take more draws."));
        let diverged = (self.divergences * 100 > self.draws).then(|| {
            let draws = counted(self.divergences, "draw");
            format!("The sampler diverged in {draws}, so it may have missed a narrow part of the posterior.")
        });
        let farthest = data.iter().zip(misses).max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        let unexplained = farthest.filter(|(_, miss)| miss.abs() > FARTHEST_MISS).map(|(datum, miss)| {
            let (output, value, miss) = (&datum.output, datum.value, number(miss.abs(), 3));
            format!("The measurement {output} = {value} is {miss} sigmas from the posterior's prediction. Check its unit, its sigma and the parameters' ranges.")
        });
        [unexplained, coarse, wasted, unsettled, few, diverged].into_iter().flatten().collect()
    }
}

impl Surrogate {
    /// Samples the posterior of the parameters and outputs, with the parameters' distributions as the prior.
    pub fn infer(&self, data: &[Datum], options: &InferOptions, progress: Progress<'_>) -> Result<Inference, Error> {
        let measurements = data.iter().map(|datum| self.measurement(datum)).collect::<Result<Vec<_>, _>>()?;
        let priors = self.priors(options.problem.as_ref())?;
        let mut notes = truncation_notes(&priors);
        let exact = options.exact.then(|| self.true_solves(options.run_simulator, &mut notes)).transpose()?;
        let reduced = self.rescue();
        let (form, reference): (_, Option<&dyn Reference>) = match (&exact, &reduced) {
            (Some(exact), _) => ("exact", Some(exact)),
            (None, Some(reduced)) => ("reduced", Some(reduced)),
            (None, None) => ("polynomial", None),
        };
        let Posterior { mut marginals, samples, divergences, coarseness, log_likelihood_shift, misses, correction } =
            ask(progress, |watcher| self.under(&priors).infer(&measurements, &options.chains, reference, watcher))?;
        let outputs = marginals.split_off(priors.len());
        let mut inference = Inference {
            parameters: Named::new(self.parameter_names(), marginals),
            outputs: Named::new(self.outputs.iter().map(|output| output.name.as_str()), outputs),
            form,
            chains: options.chains.chains,
            draws: options.chains.chains * options.chains.draws,
            divergences,
            too_coarse: coarseness > COARSE,
            coarseness,
            log_likelihood_shift,
            correction,
            covers: self.posterior_subject(options.exact),
            warnings: Vec::new(),
            notes,
            samples,
        };
        inference.warnings = inference.doubts(data, &misses);
        Ok(inference)
    }

    /// Checks one measurement, and finds its output.
    pub fn measurement(&self, datum: &Datum) -> Result<Measurement, Error> {
        let measurement =
            Measurement { output: self.output_index(&datum.output)?, value: datum.value, sigma: datum.sigma };
        measurement.validate().map_err(|cause| Error::About { name: datum.output.clone(), cause })?;
        Ok(measurement)
    }

    fn posterior_subject(&self, is_exact: bool) -> String {
        let error = if self.is_certified() || is_exact { "" } else { " The model's error is itself an estimate." };
        format!("The figures are estimates from samples.{error}{}", self.mesh_caveat())
    }
}
