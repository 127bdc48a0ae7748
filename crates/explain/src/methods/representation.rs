//! An input as coefficients, some of which a mask replaces.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rand_chacha::ChaCha8Rng;

use crate::error::require;
use crate::layout::Groups;
use crate::{Error, Layout, Noise, Subject};

/// A map T from coefficients to inputs.
pub(super) trait Synthesis: Sync {
    fn input(&self, coefficients: Vec<f32>) -> Vec<f32>;

    /// The gradient by the `coefficients`, given the gradient at the `input` that they made.
    fn pull_back<'a>(&self, coefficients: &dyn Fn() -> Vec<f32>, input: &[f32], gradient: &'a [f32]) -> Cow<'a, [f32]>;

    /// What shows a mask, which has a value for each coefficient, in the shape of the input.
    fn show(&self, mask: Vec<f32>, coefficients: &[f32]) -> Vec<f32>;

    /// The coefficients that a draw of the noise stands for.
    fn of_noise(&self, noise: Vec<f32>) -> Vec<f32> {
        noise
    }

    /// The way from `others` to the `coefficients`.
    fn gaps(&self, coefficients: &[f32], others: Vec<f32>) -> Vec<f32> {
        others.into_iter().zip(coefficients).map(|(n, h)| h - n).collect()
    }
}

/// The coefficients are the input's own entries.
struct Entries;

impl Synthesis for Entries {
    fn input(&self, coefficients: Vec<f32>) -> Vec<f32> {
        coefficients
    }

    fn pull_back<'a>(&self, _: &dyn Fn() -> Vec<f32>, _: &[f32], gradient: &'a [f32]) -> Cow<'a, [f32]> {
        gradient.into()
    }

    fn show(&self, mask: Vec<f32>, _: &[f32]) -> Vec<f32> {
        mask
    }
}

/// x = T(h), with the groups of h that share a mask's value and the noise that replaces them.
pub(super) struct Representation {
    pub synthesis: Box<dyn Synthesis>,
    pub coefficients: Vec<f32>,
    /// How the coefficients form channels, for an inpainter.
    pub layout: Layout,
    pub groups: Groups,
    pub noise: Vec<Noise>,
}

/// The labels that name an object, in the order of a mask's values: rising, and without 0.
pub fn object_labels(labels: &[u32]) -> Vec<u32> {
    BTreeSet::from_iter(labels.iter().copied().filter(|&label| label != 0)).into_iter().collect()
}

impl Representation {
    /// The input itself, in squares of this side.
    pub fn squares(subject: &Subject, side: usize, noise: Noise) -> Self {
        Self::entries(subject, subject.layout.squares(side), noise)
    }

    /// The input itself, in the objects that a label for each entry or each pixel names.
    pub fn objects(subject: &Subject, labels: &[u32], noise: Noise) -> Result<Self, Error> {
        let (layout, entries, names) = (subject.layout, subject.input.len(), object_labels(labels));
        require([entries, layout.pixels()].contains(&labels.len()), "the labels", "one for each pixel or each entry")?;
        require(!names.is_empty(), "some label", "other than 0, which names no object")?;
        let group = |(at, (_, pixel))| {
            let label: &u32 = &labels[if labels.len() == entries { at } else { pixel }];
            names.binary_search(label).unwrap_or(Groups::NONE)
        };
        let groups = Groups { count: names.len(), of: layout.places().enumerate().map(group).collect() };
        Ok(Self::entries(subject, groups, noise))
    }

    fn entries(subject: &Subject, groups: Groups, noise: Noise) -> Self {
        let (coefficients, layout) = (subject.input.clone(), subject.layout);
        Self { synthesis: Box::new(Entries), noise: vec![noise; coefficients.len()], coefficients, layout, groups }
    }

    /// h − n, for one draw n of the noise.
    pub fn gaps(&self, random: &mut ChaCha8Rng) -> Vec<f32> {
        let noise = self.noise.iter().map(|noise| noise.draw(random)).collect();
        self.synthesis.gaps(&self.coefficients, self.synthesis.of_noise(noise))
    }

    /// s h + (1 − s) n, where the mask s has a value for each group.
    pub fn mix(&self, mask: &[f32], gaps: &[f32]) -> Vec<f32> {
        let parts = self.coefficients.iter().zip(gaps).zip(self.groups.kept(mask));
        parts.map(|((h, gap), s)| h - (1.0 - s) * gap).collect()
    }

    /// T(s h + (1 − s) n).
    pub fn obfuscate(&self, mask: &[f32], gaps: &[f32]) -> Vec<f32> {
        self.synthesis.input(self.mix(mask, gaps))
    }
}
