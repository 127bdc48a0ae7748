//! The vectors that a residual is made of, and their inner products.
//!
//! r(y) = Σ_l y^(ν_l) f_l − Σ_t Σ_a y_t c_a(y) A_t v_a. Every f_l and the important A_t v_a are whitened and *kept*,
//! so that the norm of any mix of them is a small quadratic form. The others are bounded without a solve.

use std::ops::Range;

use certnet_bound::Bound;
use faer::{Mat, MatMut};

use crate::dense::{places, weighted_sum};
use crate::gram::Gram;
use crate::groups::choose;
use crate::panel::Panel;
use crate::setting::Setting;
use crate::sizes::Sizes;
use crate::space::Space;
use crate::{MONOMIAL_ROUNDINGS, UNDERFLOW};

/// How many columns are made at a time.
const BATCH: usize = 96;

/// Columns 0..`loads` are the load's terms, and the kept pairs (t, a) follow, term by term.
pub(crate) struct Frame {
    pub(crate) loads: usize,
    pub(crate) pairs: Vec<(usize, usize)>,
    /// For each term t, the kept a.
    pub(crate) kept: Vec<Vec<usize>>,
    /// For each group of terms, the a for which it is not kept.
    omitted: Vec<Vec<usize>>,
    whitened: Gram,
}

/// A bound of the form constant + Σ_a weight_a · amplitude_a, where amplitude_a ≥ |c_a|.
#[derive(Clone, Debug)]
pub(crate) struct Allowance {
    pub(crate) constant: Bound,
    pub(crate) weights: Vec<Bound>,
}

impl Allowance {
    pub(crate) fn at(&self, amplitudes: &[Bound]) -> Bound {
        self.constant + weighted_sum(amplitudes, self.weights.iter().copied())
    }
}

/// What ‖r‖_* may exceed the computed quadratic form by.
pub(crate) struct Allowances {
    /// The pairs that are not kept, one by one.
    pub(crate) omitted: Allowance,
    pub(crate) unlisted: Allowance,
    pub(crate) rounding: Allowance,
}

impl Frame {
    pub(crate) fn new(setting: &Setting<'_>, space: &Space<'_>) -> Self {
        let terms = &space.drive.load.terms;
        let mut frame = Self {
            loads: terms.len(),
            pairs: Vec::new(),
            kept: vec![Vec::new(); setting.operator.parameters() + 1],
            omitted: vec![Vec::new(); setting.groups.len()],
            whitened: Gram::new(setting.operator.unknowns()),
        };
        frame.append(setting, terms.len(), &|batch, block| {
            block.fill(0.0);
            let columns = block.chunks_mut(setting.operator.unknowns());
            terms[batch].iter().zip(columns).for_each(|(term, column)| term.1.add_to(column, 1.0));
        });
        frame.whitened.update(&vec![1.0; terms.len()], 0.0);
        frame
    }

    /// Forgets the whitened columns. Nothing can be measured after that.
    pub(crate) fn clear(&mut self) {
        self.whitened = Gram::new(0);
    }

    /// The columns that hold A_t.
    pub(crate) fn columns_of(&self, t: usize) -> Range<usize> {
        let first = self.loads + self.pairs.partition_point(|pair| pair.0 < t);
        first..first + self.kept[t].len()
    }

    pub(crate) fn columns(&self) -> usize {
        self.loads + self.pairs.len()
    }

    /// H: the inner products of the whitened columns, as [`Gram`] gives them.
    pub(crate) fn gram(&self) -> &Mat<f64> {
        &self.whitened.matrix
    }

    pub(crate) fn bytes(&self) -> usize {
        self.whitened.bytes()
    }

    /// Keeps the largest pairs, until the omitted ones cost about `budget` at these amplitudes or `bytes` are used.
    /// `slack` is as in [`Gram::update`]. Returns whether the budget was met.
    pub(crate) fn keep(
        &mut self,
        setting: &Setting<'_>,
        sizes: &Sizes<'_>,
        [budget, slack]: [f64; 2],
        bytes: usize,
    ) -> bool {
        let space = sizes.space;
        // A_0 v_a cancels other terms, so it is always kept.
        let fresh = self.kept[0].len()..space.rank();
        let mut new: Vec<_> = fresh.clone().map(|a| (0, a)).collect();
        self.omitted.iter_mut().for_each(|omitted| omitted.extend(fresh.clone()));
        // The most columns K with 8 K (K + n / 2) ≤ bytes.
        let rows = setting.operator.unknowns() as f64 / 2.0;
        let most = (((rows * rows + bytes as f64 / 2.0).sqrt() - rows) / 2.0) as usize;
        let limits = (budget, most.saturating_sub(self.columns() + new.len()));
        let (chosen, fits) = choose(&setting.groups, &self.omitted, sizes, limits);
        for ((group, omitted), chosen) in setting.groups.iter().zip(&mut self.omitted).zip(chosen) {
            omitted.retain(|a| !chosen.contains(a));
            let pairs = chosen.into_iter().flat_map(|a| group.terms.iter().map(move |&t| (t, a)));
            new.extend(pairs.filter(|&(t, a)| space.profiles[a].actions[t] > Bound::ZERO));
        }
        new.sort_unstable_by_key(|&(t, a)| (a, t));
        self.pairs.extend(&new);
        new.iter().for_each(|&(t, a)| self.kept[t].push(a));
        self.append(setting, new.len(), &|batch, block| {
            let block = MatMut::from_column_major_slice_mut(block, setting.operator.unknowns(), batch.len());
            setting.operator.apply(space.vectors.as_ref(), &new[batch], block);
        });
        let factors = self.pairs.iter().map(|&(_, a)| sizes.amplitudes[a].get());
        self.whitened.update(&Vec::from_iter(std::iter::repeat_n(1.0, self.loads).chain(factors)), slack);
        fits
    }

    /// What the omitted pairs add to η on the whole cube.
    pub(crate) fn omitted_charge(&self, setting: &Setting<'_>, sizes: &Sizes<'_>) -> Bound {
        setting.groups.iter().zip(&self.omitted).map(|(group, omitted)| group.charge(sizes, omitted)).sum()
    }

    /// The vectors that the columns of `mixes` make of the frame's columns, up to rounding.
    pub(crate) fn combine(&self, setting: &Setting<'_>, mixes: &Mat<f64>) -> Mat<f64> {
        let mut vectors = self.whitened.combine(mixes);
        setting.norm.colour(vectors.as_mut());
        vectors
    }

    /// Whitens the last `count` columns, which `make` writes to a block a few at a time, and puts them in their places.
    fn append(&mut self, setting: &Setting<'_>, count: usize, make: &dyn Fn(Range<usize>, &mut [f64])) {
        if count == 0 {
            return;
        }
        // Equal batches, of whole SIMD tiles.
        let width = count.div_ceil(count.div_ceil(BATCH)).next_multiple_of(16).min(count);
        // Fresh zeros cost nothing until the threads write to them.
        let length = setting.operator.unknowns();
        let mut block = vec![0.0; length * width];
        for first in (0..count).step_by(width) {
            let batch = first..count.min(first + width);
            let block = &mut block[..length * batch.len()];
            make(batch.clone(), block);
            setting.whiten(MatMut::from_column_major_slice_mut(block, length, batch.len()));
            self.whitened.push(block);
        }
        let mut order = Vec::from_iter(0..self.columns());
        order[self.loads..].sort_by_key(|&column| self.pairs[column - self.loads].0);
        self.pairs.sort_by_key(|pair| pair.0);
        self.whitened.renumber(&places(&order));
    }

    /// The allowances for a space on which [`Frame::keep`] has run.
    ///
    /// With b_k the whitened columns and S = Σ |x_k| ‖b_k‖, computing H and then xᵀ H x errs by at most γ_(m + 3K) S²
    /// for the m roundings of an inner product, and its root is charged. Whitening and forming x err in proportion to S.
    pub(crate) fn allowances(&self, setting: &Setting<'_>, space: &Space<'_>) -> Allowances {
        let (norm, rows) = (&setting.norm, setting.operator.unknowns());
        let noise = Bound::gamma(Panel::roundings(rows) + 3 * self.columns() + 1).sqrt()
            + norm.whitening_error() * (Bound::of(1.0) + Panel::rounding(rows))
            + Panel::rounding(rows)
            + Bound::gamma(MONOMIAL_ROUNDINGS);
        let column_noise =
            |k: usize| noise * Bound::after_rounding(self.gram()[(k, k)], rows + 1).sqrt() + Bound::of(UNDERFLOW);
        let mut rounding: Vec<_> = space.profiles.iter().map(|v| norm.scaled_to_dual() * v.application_error).collect();
        for (k, &(_, a)) in self.pairs.iter().enumerate() {
            rounding[a] += column_noise(self.loads + k);
        }
        let load = &space.drive.load;
        let mut omitted = vec![Bound::ZERO; space.rank()];
        for (group, vectors) in setting.groups.iter().zip(&self.omitted) {
            vectors.iter().for_each(|&a| omitted[a] += group.action(space, a));
        }
        Allowances {
            omitted: Allowance { constant: Bound::ZERO, weights: omitted },
            unlisted: Allowance {
                constant: setting.dual_norm(&load.unlisted),
                weights: space.profiles.iter().map(|v| v.unlisted_action).collect(),
            },
            rounding: Allowance {
                constant: setting.dual_norm(&load.rounding)
                    + (0..self.loads).map(column_noise).sum()
                    + Bound::of(UNDERFLOW),
                weights: rounding,
            },
        }
    }
}
