//! Pages of plots, for inputs that are no pictures.

use certnet_explain::{Layout, amplitudes};
use certnet_report::{Plot, STYLE};

use super::Job;
use super::settings::Method;

/// The most stretches in a line. A longer one is drawn by the extremes of each.
const STRETCHES: usize = 500;
/// How far under its peak a spectrum is drawn, in decibels.
const DEPTH: f64 = 100.0;

/// A page whose `title` is no text of the user's.
pub(super) fn page(title: &'static str, plots: impl IntoIterator<Item = Plot>) -> Vec<u8> {
    let figures = String::from_iter(plots.into_iter().map(|plot| plot.figure().to_string()));
    format!("<!doctype html><meta charset=utf-8><title>{title}</title><style>{STYLE}</style>{figures}\n").into()
}

/// Points through `values`, which are `spacing` apart from 0 on. No peak is lost.
fn outline(values: &[f32], spacing: f64) -> Vec<(f64, f64)> {
    let (length, mut points) = (values.len().div_ceil(STRETCHES), Vec::new());
    for start in (0..values.len()).step_by(length) {
        let (stretch, by_value) =
            (start..values.len().min(start + length), |&a: &usize, &b: &usize| values[a].total_cmp(&values[b]));
        points.extend(stretch.clone().min_by(by_value).into_iter().chain(stretch.max_by(by_value)));
    }
    points.sort_unstable();
    points.dedup();
    points.into_iter().map(|at| (at as f64 * spacing, values[at].into())).collect()
}

impl Job<'_> {
    /// The first input's spectrum, above the masks on magnitudes and on phases.
    pub(super) fn spectrum_page(&self, edges: &[f64], mask: &[f32]) -> Vec<u8> {
        let (layout, ends) = (self.inputs.layout, self.frequencies(edges));
        let axis = format!("frequency ({})", self.unit_of_frequency());
        let spacing = 2.0 * ends[ends.len() - 1] / layout.width as f64;
        let mut levels = outline(&amplitudes(layout, &self.inputs.rows[0]), spacing);
        levels.iter_mut().for_each(|(_, level)| *level = 20.0 * level.log10());
        let floor = levels.iter().map(|&(_, level)| level).fold(f64::MIN, f64::max) - DEPTH;
        levels.iter_mut().for_each(|(_, level)| *level = level.max(floor));

        let (magnitudes, phases) = mask.split_at(edges.len() + 1);
        let is_kept =
            |frequency: f64| magnitudes[ends[1..=edges.len()].partition_point(|&edge| edge <= frequency)] >= 0.5;
        let mut spectrum = Plot::new("The input's spectrum", &axis, "amplitude (dB)").line("", levels.clone());
        spectrum =
            spectrum.points("in a band whose magnitudes are kept", levels.into_iter().filter(|point| is_kept(point.0)));
        let bars = |title, mask: &[f32]| {
            let heights = Vec::from_iter(mask.iter().map(|&s| f64::from(s)));
            // A line of one point draws nothing, and takes the axis up to 1.
            Plot::new(title, &axis, "mask").histogram("", &ends, &heights).line("", [(0.0, 1.0)])
        };
        page(
            "Bands that are kept",
            [spectrum, bars("Magnitudes that are kept", magnitudes), bars("Phases that are kept", phases)],
        )
    }

    /// The first input above its map, with a line for each channel.
    pub(super) fn signal_page(&self, method: Method, map: &[f32]) -> Vec<u8> {
        let layout @ Layout { channels, .. } = self.inputs.layout;
        let (axis, spacing) =
            self.inputs.sample_rate.map_or(("entry, from 0", 1.0), |rate| ("time (s)", 1.0 / f64::from(rate)));
        let plot = |title: &str, name: &str, values: &[f32]| {
            let line = |plot: Plot, (channel, values): (usize, Vec<f32>)| {
                let label = if channels > 1 { format!("channel {channel}") } else { String::new() };
                let add = if values.len() <= 100 { Plot::line_with_points } else { Plot::line };
                add(plot, &label, outline(&values, spacing))
            };
            layout.planes(values).into_iter().enumerate().fold(Plot::new(title, axis, name), line)
        };
        let name = if method.finds_a_mask() { "mask" } else { "relevance" };
        page(
            "Relevance",
            [
                plot("The input", "value", &self.inputs.rows[0]),
                plot(&format!("The map of {}", method.name()), name, map),
            ],
        )
    }
}
