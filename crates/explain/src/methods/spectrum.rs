//! A sound as the magnitudes and phases of its frequencies (Heiß, Levie, Resnick, Kutyniok and Bruna, 2020).
//!
//! Only the frequencies from zero up are held, so every mask gives a real signal. Noise is drawn as a sound and then
//! analysed, so keeping nothing gives the same signals as it does for a mask on the samples.

use std::borrow::Cow;
use std::f32::consts::TAU;
use std::sync::Arc;

use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::representation::{Representation, Synthesis};
use crate::error::require;
use crate::layout::Groups;
use crate::{Error, Layout, Noise, Subject};

/// The edges that cut all frequencies into `count` bands of one width, for [`Masked::Bands`](crate::Masked::Bands).
pub fn equal_bands(count: usize) -> Vec<f64> {
    (1..count).map(|edge| 0.5 * edge as f64 / count as f64).collect()
}

/// The amplitude of the sine at each frequency of a sound, as the root mean square over its channels. Entry k is for k
/// cycles in the whole sound.
pub fn amplitudes(layout: Layout, sound: &[f32]) -> Vec<f32> {
    let spectrum = Spectrum::new(layout);
    let (magnitudes, bins) = (spectrum.analyse(sound), spectrum.bins());
    let power = |k: usize| (0..layout.channels).map(|channel| magnitudes[channel * bins + k].powi(2)).sum::<f32>();
    (0..bins).map(|k| spectrum.weight(k) * (power(k) / layout.channels as f32).sqrt()).collect()
}

/// Coefficients are the magnitudes of each channel, and then the phases of each, as `numpy.fft.rfft` scales them.
struct Spectrum {
    layout: Layout,
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
}

impl Spectrum {
    fn new(layout: Layout) -> Self {
        let (mut planner, length) = (RealFftPlanner::new(), layout.pixels());
        Self { layout, forward: planner.plan_fft_forward(length), inverse: planner.plan_fft_inverse(length) }
    }

    fn bins(&self) -> usize {
        self.layout.pixels() / 2 + 1
    }

    /// Whether bin k is its own mirror image, and so real.
    fn is_real(&self, k: usize) -> bool {
        k == 0 || 2 * k == self.layout.pixels()
    }

    /// The w in x_t = Σ_k w_k m_k cos(2π k t / N + φ_k).
    fn weight(&self, k: usize) -> f32 {
        (if self.is_real(k) { 1.0 } else { 2.0 }) / self.layout.pixels() as f32
    }

    fn transform(&self, sound: &[f32]) -> Vec<Complex32> {
        let mut bins = vec![Complex32::ZERO; self.layout.channels * self.bins()];
        for (mut channel, bins) in self.layout.planes(sound).into_iter().zip(bins.chunks_mut(self.bins())) {
            self.forward.process(&mut channel, bins).expect("the lengths are those of the plan");
        }
        bins
    }

    fn analyse(&self, sound: &[f32]) -> Vec<f32> {
        // Adding zero turns −0 into 0, so that silence has the phase 0.
        let polar = self.transform(sound).into_iter().map(|bin| (bin.norm_sqr().sqrt(), (bin + Complex32::ZERO).arg()));
        let (magnitudes, phases): (Vec<_>, Vec<_>) = polar.unzip();
        [magnitudes, phases].concat()
    }
}

fn polar(coefficients: &[f32]) -> impl Iterator<Item = (&f32, &f32)> {
    coefficients.iter().zip(&coefficients[coefficients.len() / 2..])
}

impl Synthesis for Spectrum {
    fn input(&self, coefficients: Vec<f32>) -> Vec<f32> {
        let bin = |(at, (magnitude, &phase)): (usize, (&f32, &f32))| {
            let bin = Complex32::from_polar(magnitude / self.layout.pixels() as f32, phase);
            if self.is_real(at % self.bins()) { bin.re.into() } else { bin }
        };
        let mut bins = Vec::from_iter(polar(&coefficients).enumerate().map(bin));
        let channels = Vec::from_iter(bins.chunks_mut(self.bins()).map(|bins| {
            let mut channel = self.inverse.make_output_vec();
            self.inverse.process(bins, &mut channel).expect("the lengths are the plan's, and the real bins are real");
            channel
        }));
        self.layout.places().map(|(channel, time)| channels[channel][time]).collect()
    }

    /// With G the transform of the gradient, ∂/∂m = w Re(G e^(−iφ)) and ∂/∂φ = w m Im(G e^(−iφ)).
    fn pull_back<'a>(&self, coefficients: &dyn Fn() -> Vec<f32>, _: &[f32], gradient: &'a [f32]) -> Cow<'a, [f32]> {
        let slopes = |(at, ((magnitude, &phase), bin)): (usize, ((&f32, &f32), Complex32))| {
            let turned = bin * Complex32::from_polar(self.weight(at % self.bins()), -phase);
            (turned.re, magnitude * turned.im)
        };
        let (by_magnitude, by_phase): (Vec<_>, Vec<_>) =
            polar(&coefficients()).zip(self.transform(gradient)).enumerate().map(slopes).unzip();
        [by_magnitude, by_phase].concat().into()
    }

    fn show(&self, mask: Vec<f32>, coefficients: &[f32]) -> Vec<f32> {
        let mut kept = coefficients.to_vec();
        kept.iter_mut().zip(&mask[..mask.len() / 2]).for_each(|(magnitude, s)| *magnitude *= s);
        self.input(kept)
    }

    fn of_noise(&self, noise: Vec<f32>) -> Vec<f32> {
        self.analyse(&noise)
    }

    /// A phase goes the shorter way round.
    fn gaps(&self, coefficients: &[f32], others: Vec<f32>) -> Vec<f32> {
        let mut gaps = Vec::from_iter(others.into_iter().zip(coefficients).map(|(n, h)| h - n));
        gaps[coefficients.len() / 2..].iter_mut().for_each(|gap| *gap -= TAU * (*gap / TAU).round());
        gaps
    }
}

impl Representation {
    /// A group for the magnitudes of each band, and then one for the phases of each.
    pub(super) fn bands(subject: &Subject, edges: &[f64], noise: Noise) -> Result<Self, Error> {
        let Layout { channels, height, width, .. } = subject.layout;
        require(height == 1, "the input of a mask on bands", "a sound, whose layout has one row")?;
        require(edges.is_sorted(), "the edges of the bands", "in rising order")?;
        let spectrum = Spectrum::new(subject.layout);
        let (bins, bands) = (spectrum.bins(), edges.len() + 1);
        let band = Vec::from_iter((0..bins).map(|k| edges.partition_point(|&edge| edge <= k as f64 / width as f64)));
        let filled = band.chunk_by(|a, b| a == b).count() == bands;
        require(
            filled,
            "each band",
            "below half the sample rate, and wide enough to hold one of the sound's frequencies",
        )?;

        let layout = Layout { channels: 2 * channels, height, width: bins, channels_last: false };
        let of = layout.places().map(|(channel, k)| channel / channels * bands + band[k]).collect();
        let (coefficients, groups) = (spectrum.analyse(&subject.input), Groups { count: 2 * bands, of });
        Ok(Self { synthesis: Box::new(spectrum), coefficients, layout, groups, noise: vec![noise; channels * width] })
    }
}
