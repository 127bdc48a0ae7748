//! A proven handle on the norm ‖r‖_* = √(rᵀ A_min⁻¹ r), in which residuals are measured.

use std::sync::OnceLock;

use certnet_bound::Bound;
use faer::MatMut;
use pulp::{Arch, Simd, WithSimd};

use crate::cholesky::{Aligned, Shared, Supernode, Sweep, Triangle, rows_of};
use crate::verify::{TINY, Verified, Verifier};
use crate::{Cholesky, Envelope, Operator, Pattern, SolveError, Symbolic};

/// The shift's share of the smallest eigenvalue of D⁻¹ M. The norm grows by at most about half of it.
const SHIFT_SHARE: f64 = 4e-3;
/// A share past this is worth another factorisation, and so is a whitening error past the next.
const LOOSE_SHARE: f64 = 2e-2;
const LOOSE_WHITENING: f64 = 1e-5;

/// A factor S = Pᵀ L and a number λ > 0, with A_min ≥ S Sᵀ + λ D proven.
pub struct DualNorm {
    factor: Cholesky,
    diagonal: Vec<f64>,
    scaled_to_dual: Bound,
    whitening_error: Bound,
    /// Bounds ‖e_i‖_* for each row i of L.
    unit_bounds: OnceLock<Vec<Bound>>,
}

impl DualNorm {
    /// Verifies the operator's [`Envelope`], as a rule with one factorisation.
    pub fn new(symbolic: &Symbolic, operator: &dyn Operator) -> Result<Self, SolveError> {
        Self::of_envelope(symbolic, operator.pattern(), &operator.envelope())
    }

    /// As [`DualNorm::new`], for any matrix that is at least M − slack · D.
    pub fn of_envelope(symbolic: &Symbolic, pattern: &Pattern, envelope: &Envelope) -> Result<Self, SolveError> {
        let diagonal: Vec<f64> = pattern.diagonal().map(|entry| envelope.values[entry]).collect();
        let verifier = Verifier::new(symbolic, pattern, &envelope.values, &diagonal);
        let (mut verifier, slack) = (verifier.ok_or(SolveError::NotCertified)?, envelope.slack.get());
        let mut attempt = |shift: f64| verifier.attempt(slack + shift, slack + 0.5 * shift);

        let smallest = f64::EPSILON.max(0.1 * slack);
        let mut shift = (SHIFT_SHARE * guess_eigenvalue(symbolic, pattern, &envelope.values)).max(smallest);
        let mut proof = loop {
            match attempt(shift) {
                Some(proof) => break proof,
                None if shift > smallest => shift = (1e-4 * shift).max(smallest),
                None => return Err(SolveError::NotCertified),
            }
        };
        let scaled_to_dual = |proof: &Verified| Bound::of(1.0).over((proof.margin - slack).next_down()).sqrt();
        let whitening_error = |proof: &Verified| scaled_to_dual(proof) * proof.substitution_error;

        let eigenvalue = shift + estimate_eigenvalue(&proof.factor, &diagonal);
        let better = (SHIFT_SHARE * eigenvalue).max(smallest);
        let too_large = shift > LOOSE_SHARE * eigenvalue && shift > 2.0 * better;
        let too_small = whitening_error(&proof).get() > LOOSE_WHITENING && better > 100.0 * shift;
        if (too_large || too_small)
            && let Some(sharper) = attempt(better)
        {
            proof = sharper;
        }
        let (scaled_to_dual, whitening_error) = (scaled_to_dual(&proof), whitening_error(&proof));
        Ok(Self { factor: proof.factor, diagonal, scaled_to_dual, whitening_error, unit_bounds: OnceLock::new() })
    }

    /// Replaces the free rows of each column b by b̂, where b = S b̂ + e, ‖S x‖_* ≤ ‖x‖₂ for every x, and
    /// ‖e‖_* ≤ [`whitening_error`](Self::whitening_error) · max(‖b̂‖₂, 10⁻¹⁵⁰). The floor covers underflow, and
    /// e = 0 if b = 0.
    pub fn whiten(&self, block: MatMut<'_, f64>) {
        self.factor.sweep(block, Sweep::Forward);
    }

    /// Undoes [`whiten`](Self::whiten), up to rounding.
    pub fn colour(&self, block: MatMut<'_, f64>) {
        self.factor.sweep(block, Sweep::Multiply);
    }

    /// The relative error of [`whiten`](Self::whiten).
    pub fn whitening_error(&self) -> Bound {
        self.whitening_error
    }

    /// κ, with ‖r‖_* ≤ κ ‖D^(−1/2) r‖₂ for every r.
    pub fn scaled_to_dual(&self) -> Bound {
        self.scaled_to_dual
    }

    /// D, the diagonal of the [`Envelope`].
    pub fn diagonal(&self) -> &[f64] {
        &self.diagonal
    }

    /// Bounds ‖e_i‖_* for each of the free `nodes`. The first call bounds all nodes, in about the time of a
    /// factorisation. For diffusion the bounds are two or three times the true values at most.
    pub fn node_bounds(&self, nodes: &[u32]) -> Vec<Bound> {
        let bounds = self.unit_bounds.get_or_init(|| Arch::new().dispatch(UnitBounds(self)));
        let bound = |node: usize| {
            let crude = self.scaled_to_dual.over(self.diagonal[node].sqrt().next_down());
            bounds[self.factor.structure.position[node] as usize].min(crude)
        };
        nodes.iter().map(|&node| bound(node as usize)).collect()
    }
}

/// Guesses the smallest eigenvalue of D⁻¹ M, on the low side: the Rayleigh quotient of a constant, which suits a
/// weakly cooled part, over the number of cells across the part, which corrects it for a held one.
fn guess_eigenvalue(symbolic: &Symbolic, pattern: &Pattern, values: &[f64]) -> f64 {
    let trace: f64 = pattern.diagonal().map(|entry| values[entry]).sum();
    let quotient = (2.0 * values.iter().sum::<f64>() - trace) / trace;
    let cross_section = symbolic.0.supernodes().map(|node| node.below.len()).max().unwrap_or(0) + 1;
    quotient * cross_section as f64 / pattern.size() as f64
}

/// Estimates the smallest eigenvalue of D⁻¹ L Lᵀ by one step of inverse iteration from a constant.
fn estimate_eigenvalue(factor: &Cholesky, diagonal: &[f64]) -> f64 {
    let mut x = diagonal.to_vec();
    factor.solve(MatMut::from_column_major_slice_mut(&mut x, diagonal.len(), 1));
    let moment = |power| x.iter().zip(diagonal).map(|(x, d)| d * x.powi(power)).sum::<f64>();
    moment(1) / moment(2)
}

/// Bounds ‖e_i‖_* for all rows, from the last supernode to the first.
///
/// Substitution through the supernode of i alone gives e_i = L x + Σ t_k e_k + e, over later rows k. So if each
/// e_k = L v_k + r_k, then v_i = x + Σ t_k v_k and r_i = e + Σ t_k r_k. No v_k shares a row with x, hence
/// ‖v_i‖₂² ≤ ‖x‖₂² + (Σ |t_k| ‖v_k‖₂)², and ‖e_i‖_* ≤ ‖v_i‖₂ + ‖r_i‖_*.
struct UnitBounds<'a>(&'a DualNorm);

impl WithSimd for UnitBounds<'_> {
    type Output = Vec<Bound>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Bound> {
        let DualNorm { factor, whitening_error, .. } = self.0;
        let (size, lanes) = (factor.structure.size(), 2 * S::F64_LANES);
        let triangle = Triangle::<S, Shared> { simd, values: &factor.values };
        let counting: Vec<u32> = (0..size as u32).collect();
        let (mut lengths, mut errors) = (vec![Bound::ZERO; size], vec![Bound::ZERO; size]);
        let mut buffer = Aligned::default();
        for node in factor.structure.supernodes().rev() {
            let alone = Supernode { start: 0, below: &counting[node.width..node.height()], ..node };
            // Underflow changes none of the sums below by as much as TINY.
            let growth = Bound::after_rounding(1.0, node.height() + 2);
            let bound = |sum: f64| Bound::of(sum) * growth + Bound::of(TINY);
            for first in (0..node.width).step_by(lanes) {
                let count = lanes.min(node.width - first);
                let x = buffer.take(node.height() * lanes);
                x.fill(0.0);
                (0..count).for_each(|lane| x[(first + lane) * lanes + lane] = 1.0);
                triangle.forward_through(alone, first, rows_of::<S, 2>(x));
                let (own, rest) = x.split_at(node.width * lanes);
                for lane in 0..count {
                    let own = Bound::norm(own.chunks_exact(lanes).skip(first).map(|row| row[lane]));
                    let (mut length, mut error) = (0.0, 0.0);
                    for (t, &row) in rest.chunks_exact(lanes).zip(node.below) {
                        length += t[lane].abs() * lengths[row as usize].get();
                        error += t[lane].abs() * errors[row as usize].get();
                    }
                    lengths[node.start + first + lane] = (own * own + bound(length) * bound(length)).sqrt();
                    errors[node.start + first + lane] = *whitening_error * own + bound(error);
                }
            }
        }
        lengths.into_iter().zip(errors).map(|(length, error)| length + error).collect()
    }
}
