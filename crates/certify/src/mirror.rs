//! An output whose weights are a multiple of the load needs no dual of its own.
//!
//! Let q = α f + δ, with nothing held. Z = α U leaves s = α r + δ, and the remainder is α rᵀ A⁻¹ r + δᵀ A⁻¹ r.
//! Its first part lies between 0 and α η², so adding half of that to the polynomial halves the bound.

use certnet_affine::{Drive, SparseVector};
use certnet_bound::Bound;

use crate::dense::dot;
use crate::expansion::Expansion;
use crate::setting::Setting;

/// δ is rounding, or else the output is no mirror: its entries are at most this share of those of q.
const LIKENESS: f64 = 1e-12;

/// With a larger index set, the polynomial takes the offset.
const CENTRED_SET: usize = 2000;

#[derive(Clone, Copy)]
pub(crate) struct Mirror {
    /// α.
    pub(crate) scale: f64,
    /// Bounds ‖δ‖_* on the cube, for the exact q and f.
    pub(crate) defect: Bound,
}

impl Mirror {
    pub(crate) fn find(setting: &Setting<'_>, primal: &Drive, dual: &Drive) -> Option<Self> {
        let (f, q) = (&primal.load, &dual.load);
        let is_plain = |drive: &Drive| drive.held.is_empty() && drive.load.unlisted.nodes.is_empty();
        if !is_plain(primal) || !is_plain(dual) || !f.terms.iter().map(|t| &t.0).eq(q.terms.iter().map(|t| &t.0)) {
            return None;
        }
        let free = |vector: &SparseVector| {
            let mut dense = vec![0.0; setting.operator.unknowns()];
            vector.add_to(&mut dense, 1.0);
            dense
        };
        let (mut scale, mut differences) = (None, free(&q.rounding));
        for (f, q) in f.terms.iter().zip(&q.terms).map(|(f, q)| (free(&f.1), free(&q.1))) {
            let scale = *scale.get_or_insert_with(|| dot(&f, &q) / dot(&f, &f));
            for ((difference, f), q) in differences.iter_mut().zip(f).zip(q) {
                // One rounding, so the result has a small relative error.
                let entry = scale.mul_add(-f, q).abs();
                *difference += (entry <= LIKENESS * q.abs()).then_some(entry)?;
            }
        }
        let scale = scale?;
        let listed =
            Bound::after_rounding(setting.dual_norm(&SparseVector::from_dense(&differences)).get(), f.terms.len() + 2);
        Some(Self {
            scale,
            defect: listed + Bound::of(scale) * setting.dual_norm(&f.rounding) + Bound::of(crate::UNDERFLOW),
        })
    }

    /// What is added to the polynomial of `primal`: the middle of the remainder's range, or nothing.
    pub(crate) fn offset(self, primal: &Expansion<'_>) -> f64 {
        if is_centred(primal) { self.half_range(primal.eta).get().copysign(self.scale) } else { 0.0 }
    }

    /// How far the remainder may be from [`Mirror::offset`], if `eta` bounds the residual of `primal`.
    pub(crate) fn remainder(self, primal: &Expansion<'_>, eta: Bound) -> Bound {
        let half = self.half_range(eta);
        half + if is_centred(primal) { Bound::ZERO } else { half } + self.defect * eta
    }

    fn half_range(self, eta: Bound) -> Bound {
        Bound::of(0.5) * Bound::of(self.scale) * eta * eta
    }
}

/// The remainder is tiny at most points, so the offset biases them all. It pays only where the work is heavy.
fn is_centred(primal: &Expansion<'_>) -> bool {
    primal.series.set.len() > CENTRED_SET
}
