//! The relevance-ordering test of several methods, on one input or many.

use certnet_explain::Error::NoRule;
use certnet_explain::{Curve, Watcher};
use certnet_report::Plot;
use serde_json::json;

use super::outcome::{as_json, estimates};
use super::plots::page;
use super::settings::{Method, Plan};
use super::{Job, Outcome};
use crate::Error;
use crate::text::counted;

impl Job<'_> {
    /// Those of `methods` that have a rule for each of the model's operators. One that was asked for by name must.
    fn with_rules(&self, methods: &[Method]) -> Result<Vec<Method>, Error> {
        let (settings, decision) = (&self.request.settings, self.decision(&self.inputs.rows[..1])?);
        let (subject, mut kept) = (&decision.subjects[0], Vec::new());
        for &method in methods {
            let checked = match settings.plan(method, subject, decision.noise, None) {
                Plan::Baseline(baseline) => subject.check_baseline(baseline),
                Plan::Mask(_) if method == Method::RdeAdf => subject.check_filtering(),
                Plan::Mask(_) => Ok(()),
            };
            match checked {
                Err(NoRule { operators, .. }) if !settings.names_methods() => {
                    (self.note)(&format!("{} is left out: it has no rule for {operators}", method.name()));
                }
                checked => checked.map(|()| kept.push(method))?,
            }
        }
        Ok(kept)
    }

    /// Tests `methods` and a random ordering. Each input has its own target, maps and noise.
    pub(super) fn compare(&self, methods: &[Method], endings: &[&str], watcher: Watcher) -> Result<Outcome, Error> {
        let (rows, seed) = (&self.inputs.rows, self.request.settings.seed());
        let methods = self.with_rules(methods)?;
        let names = Vec::from_iter(methods.iter().map(|method| method.name()).chain(["random".into()]));
        let (mut curves, mut targets, mut heading) = (vec![Vec::new(); names.len()], Vec::new(), None);
        for (position, row) in rows.chunks(1).enumerate() {
            let decision = self.decision(row)?;
            let place =
                if rows.len() > 1 { format!("input {} of {}, ", position + 1, rows.len()) } else { String::new() };
            for (at, name) in names.iter().enumerate() {
                let watcher: Watcher = &|stage, done, total| watcher(&format!("{place}{name}, {stage}"), done, total);
                let found = methods.get(at).map(|&method| self.find(method, &decision, watcher)).transpose()?;
                let map = found.map_or(vec![0.0; row[0].len()], |found| found.map().into());
                let (subject, seed) = (&decision.subjects[0], seed.wrapping_add(position as u64));
                curves[at].push(subject.ordering_test(
                    &map,
                    decision.noise,
                    subject.by_cost(128, 32),
                    seed,
                    watcher,
                )?);
            }
            targets.push(decision.target);
            heading = (rows.len() == 1).then(|| self.describe_decision(&decision));
        }
        let means = curves.iter().map(|curves| Curve::mean(curves)).collect::<Result<Vec<_>, _>>()?;
        let mut curves = Vec::from_iter(names.iter().zip(means));
        curves.sort_by(|a, b| a.1.area.value.total_cmp(&b.1.area.value));

        let mut plot =
            Plot::new("Relevance-ordering test: lower is better", "share of pixels kept", "distortion (estimate)");
        let mut list = Vec::new();
        for (rank, (name, curve)) in curves.iter().enumerate() {
            let points = Vec::from_iter(curve.points.iter().map(|(share, distortion)| (*share, distortion.value)));
            list.push(json!({ "method": name, "area": as_json(&curve.area), "curve": points }));
            // The colours repeat after seven.
            plot = if rank < 7 { plot.line(name, points) } else { plot.line_with_points(name, points) };
        }
        let areas = Vec::from_iter(curves.iter().map(|(name, curve)| (name.as_str(), curve.area)));
        let outcome = Outcome {
            text: estimates("area under the curve", &areas),
            summary: json!({ "methods": list, "targets": targets }),
            files: vec![page("Relevance-ordering test", [plot]); endings.len()],
            ..Outcome::default()
        };
        Ok(outcome
            .after(heading.unwrap_or_else(|| (format!("the mean over {}\n", counted(rows.len(), "input")), json!({})))))
    }
}
