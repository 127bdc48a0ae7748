//! Horizontal bars with brackets.

use plotters::prelude::*;

use super::axis::{Axis, Scale};
use super::{Figure, INK, PALETTE, render};

/// Labels are cut to this many characters.
const LABEL_LENGTH: usize = 24;

/// A named value.
#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    /// The name beside the bar.
    pub label: String,
    /// Where the bar ends. It starts at zero.
    pub value: f64,
    /// The ends of a bracket drawn over it.
    pub bracket: Option<(f64, f64)>,
}

/// One horizontal bar for each entry, from the top down, along an axis named `axis`.
pub fn bars(title: &str, axis: &str, bars: &[Bar]) -> Figure {
    let ends = bars.iter().flat_map(|bar| {
        let (low, high) = bar.bracket.unwrap_or_default();
        [0.0, bar.value, low, high]
    });
    let x = Axis::around(axis, Scale::Linear, ends);
    let names = bars.iter().rev().map(|bar| shortened(&bar.label)).collect();
    let y = Axis::around("", Scale::Names(names), (0..bars.len()).map(|row| row as f64));
    let svg = render(120 + 44 * bars.len().max(1) as u32, y.label_width(), &x, &y, |chart| {
        for (bar, row) in bars.iter().rev().zip((0..).map(f64::from)) {
            let area = chart.plotting_area();
            if bar.value.is_finite() {
                area.draw(&Rectangle::new(
                    [(0.0, row - 0.35), (bar.value, row + 0.35)],
                    PALETTE[0].mix(0.55).filled(),
                ))?;
            }
            if let Some((low, high)) = bar.bracket.filter(|(low, high)| low <= high) {
                let cap = |x| [(x, row), (x, row - 0.2), (x, row + 0.2), (x, row)];
                area.draw(&PathElement::new([cap(low), cap(high)].concat(), INK.stroke_width(3)))?;
            }
        }
        Ok(())
    });
    Figure { title: title.to_owned(), svg, legend: Vec::new() }
}

fn shortened(label: &str) -> String {
    match label.chars().nth(LABEL_LENGTH) {
        Some(_) => label.chars().take(LABEL_LENGTH - 1).chain(['…']).collect(),
        None => label.to_owned(),
    }
}
