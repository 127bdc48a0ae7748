//! Proofs of positive definiteness from a floating-point Cholesky factorisation, after Rump (BIT 46, 2006).
//!
//! Let the computed L come from a symmetric matrix H, with sums in any order. Then L Lᵀ = H + Δ with
//! |Δ_ij| ≤ γ_i (|L||Lᵀ|)_ij, where γ_i counts the entries of row i of L and a few more roundings (Higham, Theorem
//! 10.3). Since 2 |x_i x_j| ≤ x_i² + x_j², Δ ≤ diag(γ_i p_i D_i), where p holds the row sums of
//! D^(−1/2) |L||Lᵀ| D^(−1/2) for any positive diagonal D. If H_ii ≤ M_ii − σ_i D_i, and H equals M elsewhere,
//!
//! M ≥ L Lᵀ + min_i (σ_i − γ_i p_i) D.

use certnet_bound::Bound;

use crate::cholesky::Structure;
use crate::{Cholesky, Pattern, Symbolic};

/// Roundings beyond those of the inner product. A pivot may be formed as d · (1 / √d), and it enters squared.
const EXTRA_ROUNDINGS: usize = 6;

/// Entries of D lie between this and its reciprocal. An operation that underflows errs by at most 2⁻¹⁰⁷⁴, so all of
/// them together change a scaled row sum by far less than this too.
pub(crate) const TINY: f64 = 1e-100;

/// A symmetric matrix M, to be compared with multiples of a positive diagonal D.
pub(crate) struct Verifier<'a> {
    symbolic: &'a Symbolic,
    pattern: &'a Pattern,
    values: &'a [f64],
    diagonal: &'a [f64],
    /// γ_i for each node.
    gammas: Vec<Bound>,
    /// What γ_i p_i is expected to stay under.
    allowances: Vec<f64>,
}

/// M ≥ L Lᵀ + `margin` · D.
pub(crate) struct Verified {
    pub factor: Cholesky,
    pub margin: f64,
    /// Bounds ‖D^(−1/2) (b − L x)‖₂ / ‖x‖₂ for the x that forward substitution gives.
    pub substitution_error: Bound,
}

impl<'a> Verifier<'a> {
    /// Returns nothing if an entry of `diagonal` is not positive, or is near the ends of the range of doubles.
    pub fn new(symbolic: &'a Symbolic, pattern: &'a Pattern, values: &'a [f64], diagonal: &'a [f64]) -> Option<Self> {
        if !diagonal.iter().all(|entry| (TINY..1.0 / TINY).contains(entry)) {
            return None;
        }
        let counts = row_counts(&symbolic.0);
        let (gammas, allowances) = (symbolic.0.position.iter())
            .map(|&row| {
                let count = counts[row as usize];
                let gamma = Bound::gamma(count + EXTRA_ROUNDINGS);
                // For diffusion, p_i is 2 on a line and grows like the logarithm of the count.
                (gamma, gamma.get() * (1.5 + 1.5 * f64::from(count.ilog2())))
            })
            .unzip();
        Some(Self { symbolic, pattern, values, diagonal, gammas, allowances })
    }

    /// Tries to prove M ≥ L Lᵀ + λ D, with λ near `shift` and at least `least`.
    pub fn attempt(&mut self, shift: f64, least: f64) -> Option<Verified> {
        // The first factorisation measures p, so a second one has the right allowances.
        for _ in 0..2 {
            let Shifted { factor, errors, substitution_error } = self.factor(|node| shift + self.allowances[node])?;
            let mut margin = f64::INFINITY;
            for (allowance, error) in self.allowances.iter_mut().zip(errors) {
                margin = margin.min((shift + *allowance - error.get()).next_down());
                *allowance = 1.25 * error.get();
            }
            if margin >= least {
                return Some(Verified { factor, margin, substitution_error });
            }
        }
        None
    }

    /// Tries to prove M ≥ −diag(d), with each d_i a little more than `tolerance` · D_i.
    pub fn deficits(&self, tolerance: f64) -> Option<Vec<Bound>> {
        let errors = self.factor(|_| -tolerance)?.errors.into_iter().zip(self.diagonal);
        Some(errors.map(|(error, &scale)| (error + Bound::of(tolerance)) * Bound::of(scale)).collect())
    }

    /// Factors H, for σ_i = `shift(i)`.
    fn factor(&self, shift: impl Fn(usize) -> f64) -> Option<Shifted> {
        let mut shifted = self.values.to_vec();
        for (node, entry) in self.pattern.diagonal().enumerate() {
            shifted[entry] = (shifted[entry] - (shift(node) * self.diagonal[node]).next_up()).next_down();
        }
        let factor = self.symbolic.factor(&shifted).ok()?;
        let sums = scaled_row_sums(&factor, self.diagonal);
        let errors = self.gammas.iter().zip(&sums).map(|(&gamma, &sum)| gamma * sum + Bound::of(TINY)).collect();
        // (L + δ) x = b with |δ| ≤ γ |L| (Higham, Theorem 8.5), and ‖D^(−1/2) |L|‖₂² ≤ max p_i.
        let largest = |bounds: &[Bound]| bounds.iter().copied().fold(Bound::ZERO, Bound::max);
        Some(Shifted { factor, errors, substitution_error: largest(&self.gammas) * largest(&sums).sqrt() })
    }
}

struct Shifted {
    factor: Cholesky,
    /// γ_i p_i for each node.
    errors: Vec<Bound>,
    substitution_error: Bound,
}

/// The number of entries in each row of L.
fn row_counts(structure: &Structure) -> Vec<usize> {
    let mut counts = vec![0; structure.size()];
    for node in structure.supernodes() {
        (0..node.width).for_each(|column| counts[node.start + column] += column + 1);
        node.below.iter().for_each(|&row| counts[row as usize] += node.width);
    }
    counts
}

/// p = D^(−1/2) |L| |Lᵀ| D^(−1/2) 1, for each node.
fn scaled_row_sums(factor: &Cholesky, diagonal: &[f64]) -> Vec<Bound> {
    let structure = &factor.structure;
    let (mut scales, mut sums) = (vec![0.0; structure.size()], vec![0.0; structure.size()]);
    for (&row, entry) in structure.position.iter().zip(diagonal) {
        scales[row as usize] = 1.0 / entry.sqrt();
    }
    let (mut local_scales, mut local_sums) = (Vec::new(), Vec::new());
    for node in structure.supernodes() {
        let rows = || (node.start..node.start + node.width).chain(node.below.iter().map(|&row| row as usize));
        local_scales.clear();
        local_scales.extend(rows().map(|row| scales[row]));
        local_sums.clear();
        local_sums.resize(node.height(), 0.0);
        for (column, entries) in factor.values[node.panel()].chunks_exact(node.height()).enumerate() {
            let entries = &entries[column..];
            let weight: f64 = entries.iter().zip(&local_scales[column..]).map(|(l, scale)| l.abs() * scale).sum();
            local_sums[column..].iter_mut().zip(entries).for_each(|(sum, l)| *sum += l.abs() * weight);
        }
        rows().zip(&local_sums).for_each(|(row, sum)| sums[row] += sum);
    }
    // No term passes through more than one sum down a column and two along a row.
    let growth = Bound::after_rounding(1.0, 3 * structure.size() + 8);
    structure.position.iter().map(|&row| Bound::of(sums[row as usize] * scales[row as usize]) * growth).collect()
}
