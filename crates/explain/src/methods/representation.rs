//! An input as coefficients, some of which a mask replaces by noise.

use std::borrow::Cow;

use rand_chacha::ChaCha8Rng;

use crate::layout::Groups;
use crate::{Noise, Subject};

/// A map from coefficients to inputs.
pub(super) trait Synthesis: Sync {
    fn input(&self, coefficients: Vec<f32>) -> Vec<f32>;

    /// The gradient by the coefficients, given the gradient at the `input` that they made.
    fn pull_back<'a>(&self, input: &[f32], gradient: &'a [f32]) -> Cow<'a, [f32]>;

    /// What shows a mask, which has a value for each coefficient, in the shape of the input.
    fn show(&self, mask: Vec<f32>, coefficients: &[f32]) -> Vec<f32>;
}

/// The coefficients are the input's own entries.
struct Entries;

impl Synthesis for Entries {
    fn input(&self, coefficients: Vec<f32>) -> Vec<f32> {
        coefficients
    }

    fn pull_back<'a>(&self, _: &[f32], gradient: &'a [f32]) -> Cow<'a, [f32]> {
        gradient.into()
    }

    fn show(&self, mask: Vec<f32>, _: &[f32]) -> Vec<f32> {
        mask
    }
}

/// x = T(h), with the groups of h that share a mask's value and the noise that replaces each coefficient.
pub(super) struct Representation {
    pub synthesis: Box<dyn Synthesis>,
    pub coefficients: Vec<f32>,
    pub groups: Groups,
    pub noise: Vec<Noise>,
}

impl Representation {
    /// The input itself, in squares of this side.
    pub fn squares(subject: &Subject, side: usize, noise: Noise) -> Self {
        let (coefficients, groups) = (subject.input.clone(), subject.layout.squares(side));
        Self { synthesis: Box::new(Entries), noise: vec![noise; coefficients.len()], coefficients, groups }
    }

    /// h − n, for one draw n of the noise.
    pub fn gaps(&self, random: &mut ChaCha8Rng) -> Vec<f32> {
        self.coefficients.iter().zip(&self.noise).map(|(h, noise)| h - noise.draw(random)).collect()
    }

    /// T(s h + (1 − s) n), where the mask s has a value for each group.
    pub fn obfuscate(&self, mask: &[f32], gaps: &[f32]) -> Vec<f32> {
        let parts = self.coefficients.iter().zip(gaps).zip(&self.groups.of);
        self.synthesis.input(parts.map(|((h, gap), &group)| h - (1.0 - mask[group]) * gap).collect())
    }
}
