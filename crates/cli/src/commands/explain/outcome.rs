//! A map or a mask as text, JSON and files.

use certnet_explain::{Estimate, Explanation, Masked, Sound, heat_map, object_labels};
use serde_json::{Value, json};

use super::Job;
use super::job::Found;
use super::settings::Method;
use crate::Error;
use crate::table::{array_file, csv_file};
use crate::text::{between, columns, counted, grouped, number};

/// The most objects or bands that the text lists.
const LISTED: usize = 12;

/// The result of a [`Job`].
#[derive(Default)]
pub struct Outcome {
    /// What the command prints.
    pub text: String,
    /// What it prints under `--json`, but for the map.
    pub summary: Value,
    /// In the shape of the model's input. A comparison has none.
    pub map: Option<Vec<f32>>,
    /// A value for each square, coefficient, object or band, if the method finds a mask.
    pub mask: Option<Vec<f32>>,
    /// One for each ending that was asked for.
    pub files: Vec<Vec<u8>>,
}

impl Outcome {
    /// With a line of text before its own, and with more keys.
    pub(super) fn after(mut self, (text, keys): (String, Value)) -> Self {
        self.text.insert_str(0, &text);
        keys.as_object().into_iter().flatten().for_each(|(key, value)| self.summary[key] = value.clone());
        self
    }
}

pub(super) fn as_json(&Estimate { value, low, high, samples, distribution_free }: &Estimate) -> Value {
    json!({
        "estimate": value, "low": low, "high": high,
        "confidence": 0.95, "samples": samples, "distribution_free": distribution_free,
    })
}

/// A table of estimates from the same number of samples.
pub(super) fn estimates(title: &str, list: &[(&str, Estimate)]) -> String {
    let Estimate { samples, distribution_free, .. } = list[0].1;
    let mut rows = vec![[title, "estimate", "low", "high"].map(String::from).to_vec()];
    for &(name, Estimate { value, low, high, .. }) in list {
        let figures = if samples == 1 { vec![number(value, 3)] } else { between(value, [low, high]).to_vec() };
        rows.push([vec![name.into()], figures].concat());
    }
    if samples == 1 {
        rows.iter_mut().for_each(|row| row.truncate(2));
        rows[0][1] = "value".into();
        return columns(&rows, 1) + "Nothing is random, so there is no sampling error.\n";
    }
    let caveat = if distribution_free {
        ""
    } else {
        "The upper ones are approximate: they take twice the largest draw for a ceiling.\n"
    };
    let (table, draws) = (columns(&rows, 1), grouped(samples));
    format!("{table}The limits are 95% confidence intervals, from {draws} fresh draws of the noise.\n{caveat}")
}

impl Job<'_> {
    pub(super) fn outcome(&self, method: Method, found: &Found, endings: &[&str]) -> Result<Outcome, Error> {
        let (text, summary, mask) = match found {
            Found::Mask(found, masked) => {
                let (text, summary) = self.describe_mask(method, found, *masked);
                (text, summary, Some(found.mask.clone()))
            }
            Found::Relevances(map) => {
                let (name, sum) = (method.name(), map.iter().map(|&relevance| f64::from(relevance)).sum());
                (
                    format!("{name}: the relevances sum to {}\n", number(sum, 6)),
                    json!({ "method": name, "sum": sum }),
                    None,
                )
            }
        };
        let files = endings.iter().map(|ending| self.file(method, found, ending)).collect::<Result<_, _>>()?;
        Ok(Outcome { text, summary, map: Some(found.map().into()), mask, files })
    }

    /// Where each band starts, and where the last one ends: in hertz, or else in cycles per sample.
    pub(super) fn frequencies(&self, edges: &[f64]) -> Vec<f64> {
        let rate = self.inputs.sample_rate.map_or(1.0, f64::from);
        [&[0.0], edges, &[0.5]].concat().into_iter().map(|edge| edge * rate).collect()
    }

    pub(super) fn unit_of_frequency(&self) -> &'static str {
        if self.inputs.sample_rate.is_some() { "Hz" } else { "cycles a sample" }
    }

    /// Each band's two ends, and the mask on its magnitudes and on its phases.
    fn bands(&self, edges: &[f64], mask: &[f32]) -> Vec<[f64; 4]> {
        let (ends, count) = (self.frequencies(edges), edges.len() + 1);
        (0..count).map(|band| [ends[band], ends[band + 1], mask[band].into(), mask[count + band].into()]).collect()
    }

    /// What each value of a mask covers, in words.
    fn names(&self, masked: Masked) -> Box<dyn Fn(usize) -> String> {
        match masked {
            Masked::Objects(labels) => {
                let labels = object_labels(labels);
                Box::new(move |group| format!("object {}", labels[group]))
            }
            Masked::Bands(edges) => {
                let (ends, count, unit) = (self.frequencies(edges), edges.len() + 1, self.unit_of_frequency());
                Box::new(move |group| {
                    let [from, to] = [0, 1].map(|end| number(ends[group % count + end], 5));
                    format!("{}, {from} to {to} {unit}", ["magnitudes", "phases"][group / count])
                })
            }
            Masked::Squares(side) => {
                let across = self.inputs.layout.width.div_ceil(side);
                Box::new(move |group| {
                    format!("block at row {}, column {}", group / across * side, group % across * side)
                })
            }
            Masked::Wavelets => Box::new(|group| format!("coefficient {group}")),
        }
    }

    /// A table of a pursuit's choices, or of the objects or bands that are kept most.
    fn list_parts(&self, found: &Explanation, masked: Masked) -> String {
        let (heading, mut parts) = if found.picks.is_empty() {
            let kept = found.mask.iter().map(|&s| f64::from(s)).enumerate().filter(|&(_, s)| s >= 0.05);
            let mut kept = Vec::from_iter(kept.filter(|_| matches!(masked, Masked::Objects(_) | Masked::Bands(_))));
            kept.sort_by(|a, b| b.1.total_cmp(&a.1));
            (["kept", "mask"], kept)
        } else {
            (
                ["kept in turn", "distortion in the search"],
                found.picks.iter().map(|pick| (pick.group, pick.distortion)).collect(),
            )
        };
        let (name, more) = (self.names(masked), parts.split_off(LISTED.min(parts.len())).len());
        let mut rows = vec![heading.map(String::from).to_vec()];
        rows.extend(parts.iter().map(|&(group, value)| vec![name(group), number(value, 3)]));
        match (parts.len(), more) {
            (0, _) => String::new(),
            (_, 0) => columns(&rows, 1),
            _ => format!("{}and {more} more, which --json lists\n", columns(&rows, 1)),
        }
    }

    fn describe_mask(&self, method: Method, found: &Explanation, masked: Masked) -> (String, Value) {
        let Explanation { ref mask, rate, distortion, distortion_of_nothing: nothing, ref picks, .. } = *found;
        if nothing.value == 0.0 {
            (self.note)("the score stays the same with nothing kept, so the mask says nothing; try other --noise");
        } else if distortion.value >= 0.9 * nothing.value {
            (self.note)(
                "the mask does no better than keeping nothing; try more --steps, less --sparsity or other --noise",
            );
        } else if self.request.settings.distortion.is_some_and(|goal| distortion.value > goal) {
            (self.note)("the distortion on fresh noise is above --distortion; try a larger --budget or --batch");
        }
        let score = if self.keeps_raw_output() || method == Method::RdeAdf { "output" } else { "probability" };
        let mut summary = json!({
            "method": method.name(), "rate": rate, "score": score,
            "distortion": as_json(&distortion), "distortion_of_nothing": as_json(&nothing),
        });
        let mut all = "everything".into();
        if let Masked::Objects(labels) = masked {
            let objects = object_labels(labels).into_iter().zip(mask);
            summary["objects"] = objects.map(|(label, mask)| json!({ "label": label, "mask": mask })).collect();
            let rest = if labels.contains(&0) { "; what has the label 0 is always kept" } else { "" };
            all = format!("all of {}{rest}", counted(mask.len(), "object"));
        }
        if let Masked::Bands(edges) = masked {
            let band = |[from, to, magnitude, phase]: [f64; 4]| json!({ "from": from, "to": to, "magnitude": magnitude, "phase": phase });
            summary["bands"] = self.bands(edges, mask).into_iter().map(band).collect();
            summary["sample_rate"] = json!(self.inputs.sample_rate);
        }
        if method == Method::Pursuit {
            let name = self.names(masked);
            let picks = picks
                .iter()
                .map(|pick| json!({ "part": name(pick.group), "position": pick.group, "distortion": pick.distortion }));
            summary["picks"] = picks.collect();
        }
        let table = estimates(
            &format!("distortion of the {score}"),
            &[("with the mask", distortion), ("with nothing kept", nothing)],
        );
        let (name, rate, parts) = (method.name(), number(rate, 3), self.list_parts(found, masked));
        (format!("{name}: the mask's rate is {rate}, where 1 keeps {all}\n{parts}{table}"), summary)
    }

    fn file(&self, method: Method, found: &Found, ending: &str) -> Result<Vec<u8>, Error> {
        let (layout, input, map) = (self.inputs.layout, &self.inputs.rows[0], found.map());
        Ok(match (ending, found) {
            ("html", Found::Mask(found, Masked::Bands(edges))) => self.spectrum_page(edges, &found.mask),
            ("html", _) => self.signal_page(method, map),
            ("png", Found::Mask(_, Masked::Wavelets)) => heat_map(layout, map, None),
            ("png", _) => heat_map(layout, input, Some(map)),
            ("npy", _) => array_file(self.network.shape(), map),
            ("wav", _) => {
                // The input's scaling may have taken it past full scale.
                let peak = input.iter().chain(map).fold(1.0, |peak, sample| sample.abs().max(peak));
                let channels = layout.planes(&Vec::from_iter(map.iter().map(|sample| sample / peak)));
                Sound { rate: self.inputs.sample_rate.unwrap_or_default(), channels }.encode()?
            }
            (_, Found::Mask(found, Masked::Bands(edges))) => csv_file(
                &["from", "to", "magnitude", "phase"].map(String::from),
                self.bands(edges, &found.mask).as_flattened(),
            ),
            // A column for each pixel across, and a row for each pixel down and each channel.
            _ => {
                let names = Vec::from_iter((1..=layout.width).map(|column| format!("x{column}")));
                csv_file(&names, &Vec::from_iter(layout.planes(map).into_iter().flatten().map(f64::from)))
            }
        })
    }
}
