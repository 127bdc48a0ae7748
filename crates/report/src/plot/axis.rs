//! Axes with round ticks. A logarithmic axis is a linear one in log₁₀.

use std::ops::Range;

use plotters::coord::ranged1d::{BoldPoints, KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

/// What the ticks of an axis stand for.
#[derive(Clone, Debug)]
pub(super) enum Scale {
    Linear,
    Logarithmic,
    /// Position k has the k-th name.
    Names(Vec<String>),
}

/// Invariant: low < high, and both are finite.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub name: String,
    pub low: f64,
    pub high: f64,
    scale: Scale,
}

impl Axis {
    /// An axis that holds the finite `positions`, with some room at each end that is not a linear axis's zero.
    pub fn around(name: &str, scale: Scale, positions: impl Iterator<Item = f64>) -> Self {
        let ends = positions.filter(|x| x.is_finite()).map(|x| (x, x)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let room = match scale {
            Scale::Names(_) => 0.6,
            Scale::Logarithmic => (0.04 * (high - low)).max(0.55 - 0.5 * (high - low)),
            Scale::Linear if size < 1e-290 => 1.0,
            Scale::Linear if high - low < 1e-12 * size => 0.01 * size,
            Scale::Linear => 0.04 * high - 0.04 * low,
        };
        let from_zero = low == 0.0 && matches!(scale, Scale::Linear);
        let (low, high) = (if from_zero { low } else { low - room }, high + room);
        Self { name: name.to_owned(), low: low.max(f64::MIN / 4.0), high: high.min(f64::MAX / 4.0), scale }
    }

    /// The distance between ticks: 1, 2 or 5 times a power of ten.
    fn step(&self) -> f64 {
        let round_up = |least: f64| {
            let power = 10f64.powf(least.log10().floor());
            [1.0, 2.0, 5.0].into_iter().map(|m| m * power).find(|&step| step >= least).unwrap_or(10.0 * power)
        };
        match self.scale {
            Scale::Linear => round_up((self.high - self.low) / 6.0),
            Scale::Logarithmic => round_up((self.high - self.low) / 9.0).max(1.0),
            Scale::Names(_) => 1.0,
        }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let share = ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        start + (share * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            return Vec::new();
        }
        if matches!(self.scale, Scale::Logarithmic) && self.high - self.low < 2.0 {
            let decades = self.low.floor() as i32..=self.high.floor() as i32;
            let ticks = decades.flat_map(|decade| [1f64, 2.0, 5.0].map(|lead| f64::from(decade) + lead.log10()));
            return ticks.filter(|tick| self.range().contains(tick)).collect();
        }
        let step = self.step();
        ((self.low / step).ceil() as i64..=(self.high / step).floor() as i64).map(|k| k as f64 * step).collect()
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &tick: &f64) -> String {
        match &self.scale {
            Scale::Names(names) => names.get(tick as usize).cloned().unwrap_or_default(),
            Scale::Logarithmic if (0.0..=3.0).contains(&tick) => 10f64.powf(tick).round().to_string(),
            Scale::Logarithmic => format!("{:.0e}", 10f64.powf(tick)),
            Scale::Linear if tick == 0.0 => "0".to_owned(),
            Scale::Linear => {
                // Just enough digits to tell one tick from the next.
                let exponent = |x: f64| (x.abs().log10() + 1e-9).floor() as i32;
                let last_digit = exponent(self.step());
                if (-3..6).contains(&exponent(self.low.abs().max(self.high.abs()))) {
                    format!("{tick:.*}", (-last_digit).max(0) as usize)
                } else {
                    format!("{tick:.*e}", (exponent(tick) - last_digit).max(0) as usize)
                }
            }
        }
    }
}

impl Axis {
    /// The room that the longest tick label takes.
    pub fn label_width(&self) -> u32 {
        let labels = self.key_points(BoldPoints(1)).into_iter().map(|tick| self.format_ext(&tick).chars().count());
        15 * labels.max().unwrap_or(0) as u32 + 20
    }
}
