//! The wavelet representation of CartoonX (Kolek, Nguyen, Levie, Bruna and Kutyniok, 2022).
//!
//! Daubechies' filters with three vanishing moments, on a picture that is zero outside. The analysis is an isometry,
//! so its transpose is the synthesis.

use std::borrow::Cow;

use super::representation::{Representation, Synthesis};
use crate::layout::Groups;
use crate::network::{add_scaled, transposed};
use crate::noise::range;
use crate::{Layout, Noise, Subject};

const LOW: [f32; 6] = [0.332_670_55, 0.806_891_5, 0.459_877_5, -0.135_011_02, -0.085_441_27, 0.035_226_293];
const HIGH: [f32; 6] = [LOW[5], -LOW[4], LOW[3], -LOW[2], LOW[1], -LOW[0]];
const MAX_LEVELS: u32 = 5;

fn halved(length: usize) -> usize {
    (length + 5) / 2
}

/// The `(coefficient, entry, weight)` of a_i = Σ_k c_k x_(2i + k − 4), on an axis of this length.
fn taps(filter: [f32; 6], length: usize) -> impl Iterator<Item = (usize, usize, f32)> {
    let tap = move |i: usize, k: usize| Some((i, (2 * i + k).checked_sub(4).filter(|&at| at < length)?, filter[k]));
    (0..halved(length)).flat_map(move |i| (0..6).filter_map(move |k| tap(i, k)))
}

/// Filters down the columns of a plane with this many rows, into a low and a high band, each of them transposed.
fn split(plane: &[f32], rows: usize) -> [Vec<f32>; 2] {
    let width = plane.len() / rows;
    [LOW, HIGH].map(|filter| {
        let mut band = vec![0.0; halved(rows) * width];
        taps(filter, rows).for_each(|(i, at, c)| add_scaled(&mut band[i * width..], c, &plane[at * width..][..width]));
        transposed(&band, halved(rows))
    })
}

/// The transpose of [`split`].
fn merge(bands: [&[f32]; 2], rows: usize) -> Vec<f32> {
    let width = bands[0].len() / halved(rows);
    let mut plane = vec![0.0; rows * width];
    for (filter, band) in [LOW, HIGH].into_iter().zip(bands) {
        let band = transposed(band, width);
        taps(filter, rows).for_each(|(i, at, c)| add_scaled(&mut plane[at * width..], c, &band[i * width..][..width]));
    }
    plane
}

/// Coefficients run channel by channel: each level's three detail bands from the finest, then the coarse band.
struct Wavelets {
    layout: Layout,
    /// The height and width that each level starts from.
    levels: Vec<(usize, usize)>,
    /// The range that pictures are clipped to.
    range: (f32, f32),
}

impl Wavelets {
    fn analyse(&self, input: &[f32]) -> Vec<f32> {
        let mut coefficients = Vec::new();
        for mut plane in self.layout.planes(input) {
            for &(height, width) in &self.levels {
                let [[coarse, first], [second, third]] = split(&plane, height).map(|band| split(&band, width));
                coefficients.extend([first, second, third].concat());
                plane = coarse;
            }
            coefficients.extend(plane);
        }
        coefficients
    }

    fn synthesise_plane(levels: &[(usize, usize)], coefficients: &[f32]) -> Vec<f32> {
        let [(height, width), coarser @ ..] = levels else { return coefficients.to_vec() };
        let size = halved(*height) * halved(*width);
        let band = |k: usize| &coefficients[k * size..][..size];
        let coarse = Self::synthesise_plane(coarser, &coefficients[3 * size..]);
        merge([&merge([&coarse, band(0)], *width), &merge([band(1), band(2)], *width)], *height)
    }
}

impl Synthesis for Wavelets {
    fn input(&self, coefficients: Vec<f32>) -> Vec<f32> {
        let channels = coefficients.chunks(coefficients.len() / self.layout.channels);
        let planes = Vec::from_iter(channels.map(|channel| Self::synthesise_plane(&self.levels, channel)));
        self.layout.places().map(|(channel, pixel)| planes[channel][pixel].clamp(self.range.0, self.range.1)).collect()
    }

    fn pull_back<'a>(&self, _: &dyn Fn() -> Vec<f32>, input: &[f32], gradient: &'a [f32]) -> Cow<'a, [f32]> {
        let unclipped = |(&x, &g): (&f32, &f32)| if self.range.0 < x && x < self.range.1 { g } else { 0.0 };
        self.analyse(&Vec::from_iter(input.iter().zip(gradient).map(unclipped))).into()
    }

    fn show(&self, mask: Vec<f32>, coefficients: &[f32]) -> Vec<f32> {
        self.input(mask.iter().zip(coefficients).map(|(s, h)| s * h).collect())
    }
}

impl Representation {
    /// The input's wavelet coefficients. Each level has noise of the same kind as `noise`, fitted to that level.
    pub(super) fn wavelets(subject: &Subject, noise: Noise) -> Self {
        let Layout { channels, height, width, .. } = subject.layout;
        let count = (height.min(width) / 7).max(2).ilog2().min(MAX_LEVELS) as usize;
        let sides = std::iter::successors(Some((height, width)), |&(h, w)| Some((halved(h), halved(w))));
        let levels = Vec::from_iter(sides.take(count));
        let mut lengths = Vec::from_iter(levels.iter().map(|&(h, w)| 3 * halved(h) * halved(w)));
        lengths.push(lengths[count - 1] / 3);

        let wavelets = Wavelets { layout: subject.layout, levels, range: range(&subject.input) };
        let coefficients = wavelets.analyse(&subject.input);
        let (per_channel, mut by_place) = (coefficients.len() / channels, Vec::new());
        for length in lengths {
            let level = coefficients.chunks(per_channel).flat_map(|channel| &channel[by_place.len()..][..length]);
            let fitted = noise.refitted(&Vec::from_iter(level.copied()));
            by_place.resize(by_place.len() + length, fitted);
        }
        let groups = Groups { count: per_channel, of: (0..coefficients.len()).map(|at| at % per_channel).collect() };
        let layout = Layout { channels, height: 1, width: per_channel, channels_last: false };
        Self { synthesis: Box::new(wavelets), coefficients, layout, groups, noise: by_place.repeat(channels) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn synthesis_inverts_analysis_and_is_its_transpose() {
        let wave = |count: usize, rate: f32| Vec::from_iter((0..count).map(|k| (rate * (k * k) as f32).sin()));
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let wavelets = Wavelets { layout: Layout::of(&[9, 14, 3]), levels: vec![(9, 14), (7, 9)], range: (-9.0, 9.0) };
        let x = wave(9 * 14 * 3, 0.3);
        let h = wavelets.analyse(&x);
        assert!(wavelets.input(h.clone()).iter().zip(&x).all(|(back, x)| (back - x).abs() <= 1e-5));
        let other = wave(h.len(), 0.7);
        assert!((dot(&h, &other) - dot(&x, &wavelets.input(other))).abs() <= 1e-3);
    }
}
