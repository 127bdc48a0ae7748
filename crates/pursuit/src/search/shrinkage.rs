//! x = shrink(v, σ w), which lowers each modulus |v_j| by σ w_j, to zero at the least.

use super::active::Derivative;
use super::modulus;

/// v, and each |v_j| − σ w_j. That difference cancels many digits, so it is updated and not computed afresh.
pub(super) struct Shrinkage {
    parts: usize,
    values: Vec<f64>,
    excesses: Vec<f64>,
}

impl Shrinkage {
    pub(super) fn new(parts: usize, values: Vec<f64>, cuts: impl Iterator<Item = f64>) -> Self {
        let excesses = values.chunks_exact(parts).zip(cuts).map(|(value, cut)| modulus(value) - cut).collect();
        Self { parts, values, excesses }
    }

    /// That of v + `factor` times `change`.
    pub(super) fn moved(&self, factor: f64, change: &[f64]) -> Self {
        let values = Vec::from_iter(self.values.iter().zip(change).map(|(value, change)| value + factor * change));
        let excesses = if self.parts == 1 {
            self.moved_excesses::<1>(&values, factor, change)
        } else {
            self.moved_excesses::<2>(&values, factor, change)
        };
        Self { parts: self.parts, values, excesses }
    }

    /// |b| − |a| = (b − a) · (b + a) / (|b| + |a|).
    fn moved_excesses<const PARTS: usize>(&self, moved: &[f64], factor: f64, change: &[f64]) -> Vec<f64> {
        let [before, after, change] = [&self.values, moved, change].map(|values| values.as_chunks::<PARTS>().0);
        let rises = before.iter().zip(after).zip(change).map(|((a, b), change)| {
            let along: f64 = (0..PARTS).map(|part| change[part] * (a[part] + b[part])).sum();
            factor * along / (modulus(a) + modulus(b) + f64::MIN_POSITIVE)
        });
        rises.zip(&self.excesses).map(|(rise, excess)| excess + rise).collect()
    }

    pub(super) fn shrunk(&self) -> Vec<f64> {
        let mut x = vec![0.0; self.values.len()];
        for (unknown, excess) in self.excesses.iter().enumerate().filter(|(_, excess)| **excess > 0.0) {
            let value = &self.values[unknown * self.parts..][..self.parts];
            let kept = excess / modulus(value);
            x[unknown * self.parts..].iter_mut().zip(value).for_each(|(part, value)| *part = kept * value);
        }
        x
    }

    /// The derivative of x by v at each of these unknowns, or nothing for real ones, where it is 1.
    pub(super) fn derivatives(&self, unknowns: &[usize]) -> Vec<Derivative> {
        let derivative = |&unknown: &usize| {
            let value = self.values.as_chunks::<2>().0[unknown];
            let size = modulus(&value);
            Derivative { phase: value.map(|part| part / size), across: self.excesses[unknown] / size }
        };
        if self.parts == 2 { unknowns.iter().map(derivative).collect() } else { Vec::new() }
    }
}
