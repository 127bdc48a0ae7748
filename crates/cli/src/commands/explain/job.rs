//! An explanation of an ONNX model, from its files to its result.

use certnet::{Progress, Step};
use certnet_explain::{
    Explanation, Masked, Network, Noise, Obfuscation, Score, Subject, Watcher, shared_rate_distortion,
};
use serde_json::{Value, json};

use super::input::{Files, Held, Inputs, Note};
use super::settings::{Method, Plan};
use super::{Outcome, Request, refuse};
use crate::Error;
use crate::text::{counted, number};

/// A [`Request`] whose files have been read.
pub struct Job<'a> {
    pub(super) request: &'a Request,
    pub(super) note: Note<'a>,
    pub(super) network: Network,
    pub(super) inputs: Inputs,
    inpainter: Option<Network>,
    pub(super) labels: Option<Vec<u32>>,
    /// Between the bands, in cycles per sample.
    pub(super) edges: Option<Vec<f64>>,
}

/// One output of the network at some inputs, which share a map.
pub(super) struct Decision<'a> {
    /// With the score that masks keep and the ordering test watches.
    pub subjects: Vec<Subject<'a>>,
    /// With the raw output, which the baselines explain.
    raw: Vec<Subject<'a>>,
    pub noise: Noise,
    pub target: usize,
    /// The mean over the inputs.
    outputs: Vec<f32>,
}

/// What a method gives.
pub(super) enum Found<'a> {
    Mask(Box<Explanation>, Masked<'a>),
    Relevances(Vec<f32>),
}

impl Found<'_> {
    pub fn map(&self) -> &[f32] {
        match self {
            Self::Mask(found, _) => &found.map,
            Self::Relevances(map) => map,
        }
    }
}

impl<'a> Job<'a> {
    /// Reads the request's files, or what is `held` in their place. `note` hears what the user should know.
    pub fn new(request: &'a Request, held: &Held, note: &'a (dyn Fn(&str) + Sync)) -> Result<Self, Error> {
        let (files, settings) = (Files { request, held, note }, &request.settings);
        settings.check()?;
        let network = files.network(&request.model)?;
        let inputs = files.inputs(&network)?;
        let inpainter = settings.inpainter.as_ref().map(|path| files.network(path)).transpose()?;
        let labels = settings.objects.as_ref().map(|path| files.labels(path, &network, inputs.layout)).transpose()?;
        Ok(Self { request, note, edges: settings.edges(&inputs)?, network, inputs, inpainter, labels })
    }

    /// The kinds of file that the result can be written as. The first is the one to look at.
    pub fn endings(&self) -> Vec<&'static str> {
        match (&self.edges, self.inputs.sample_rate) {
            _ if self.request.settings.compared().is_some() => vec!["html"],
            (Some(_), Some(_)) => vec!["html", "csv", "npy", "wav"],
            (Some(_), None) => vec!["html", "csv", "npy"],
            _ if self.inputs.layout.height == 1 => vec!["html", "png", "csv", "npy"],
            _ => vec!["png", "csv", "npy"],
        }
    }

    /// Does the work, and makes a file for each of some of the [`Job::endings`].
    pub fn run(&self, endings: &[&str], progress: Progress<'_>) -> Result<Outcome, Error> {
        let watcher: Watcher = &|stage, done, total| progress.tell(Step::of(stage, done, total));
        let mut outcome = if let Some(methods) = self.request.settings.compared() {
            self.compare(&methods, endings, watcher)?
        } else {
            let (method, decision) = (self.request.settings.method(), self.decision(&self.inputs.rows)?);
            let found = self.find(method, &decision, watcher)?;
            self.outcome(method, &found, endings)?.after(self.describe_decision(&decision))
        };
        outcome.summary["shape"] = json!(self.network.shape());
        Ok(outcome)
    }

    pub(super) fn keeps_raw_output(&self) -> bool {
        self.request.settings.raw || self.network.outputs() == 1
    }

    pub(super) fn decision(&self, rows: &[Vec<f32>]) -> Result<Decision<'_>, Error> {
        let (values, size) = (rows.concat(), self.network.outputs());
        let all = self.network.evaluate(&values);
        let mean = |index| all[index..].iter().step_by(size).sum::<f32>() / rows.len() as f32;
        let outputs = Vec::from_iter((0..size).map(mean));
        let target = match self.request.target.as_deref().map(str::parse) {
            Some(Ok(index)) => index,
            Some(Err(_)) => return refuse("--target", "takes the position of an ONNX model's output, counting from 0"),
            None => (0..size).rev().max_by(|&a, &b| outputs[a].total_cmp(&outputs[b])).unwrap_or(0),
        };
        let subjects = |score| {
            let subject = |row: &Vec<f32>| Subject::new(&self.network, row.clone(), self.inputs.layout, score);
            rows.iter().map(subject).collect::<Result<Vec<_>, _>>()
        };
        let raw = subjects(Score::Raw(target))?;
        let subjects = if self.keeps_raw_output() { raw.clone() } else { subjects(Score::Probability(target))? };
        let noise = self.request.settings.noise(&values, self.edges.is_some())?;
        Ok(Decision { subjects, raw, noise, target, outputs })
    }

    pub(super) fn find(&self, method: Method, decision: &Decision, watcher: Watcher) -> Result<Found<'_>, Error> {
        let (settings, &Decision { ref subjects, ref raw, noise, .. }) = (&self.request.settings, decision);
        let groups = self.labels.as_deref().map(Masked::Objects).or(self.edges.as_deref().map(Masked::Bands));
        let options = match settings.plan(method, &subjects[0], noise, groups) {
            Plan::Baseline(baseline) => {
                return Ok(Found::Relevances(raw[0].baseline(baseline, settings.seed(), watcher)?));
            }
            Plan::Mask(options) => options,
        };
        let obfuscation = match &self.inpainter {
            Some(inpainter) => Obfuscation::Inpainted { inpainter, noise },
            None if settings.erase => Obfuscation::Erased,
            None => noise.into(),
        };
        let subjects = if method == Method::RdeAdf { raw } else { subjects };
        Ok(Found::Mask(shared_rate_distortion(subjects, obfuscation, &options, watcher)?.into(), options.masked))
    }

    pub(super) fn describe_decision(&self, decision: &Decision) -> (String, Value) {
        let Decision { subjects, target, outputs, .. } = decision;
        let mean = subjects.iter().map(Subject::value).sum::<f32>() / subjects.len() as f32;
        let probability = (!self.keeps_raw_output()).then_some(mean);
        let text = format!(
            "{}output {target} is {}{}{}\n",
            if subjects.len() > 1 {
                format!("on average over {}, ", counted(subjects.len(), "input"))
            } else {
                String::new()
            },
            number(outputs[*target].into(), 6),
            if self.network.ends_in_softmax() { " before the softmax" } else { "" },
            probability.map_or(String::new(), |p| format!(", a probability of {}", number(p.into(), 4))),
        );
        (text, json!({ "target": target, "probability": probability, "outputs": outputs }))
    }
}
