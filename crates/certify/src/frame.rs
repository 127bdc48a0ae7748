//! The vectors that a residual is made of, and their inner products.
//!
//! r(y) = Σ_l y^(ν_l) f_l − Σ_t Σ_a y_t c_a(y) A_t v_a. Every f_l and the important A_t v_a are whitened and *kept*,
//! so that the norm of any mix of them is a small quadratic form. The others are bounded without a solve.

use certnet_bound::Bound;
use faer::Mat;

use crate::dense::{extend_symmetric, product, weighted_sum};
use crate::groups::choose;
use crate::setting::Setting;
use crate::space::Space;
use crate::{MONOMIAL_ROUNDINGS, UNDERFLOW};

/// Columns 0..`loads` are the load's terms, and the kept pairs (t, a) follow.
pub(crate) struct Frame {
    loads: usize,
    pub(crate) pairs: Vec<(usize, usize)>,
    /// For each term t, the kept a with the number of their column.
    pub(crate) by_term: Vec<Vec<(usize, usize)>>,
    /// For each group of terms, the a for which it is not kept.
    omitted: Vec<Vec<usize>>,
    whitened: Vec<Mat<f64>>,
    /// H: the inner products of the whitened columns.
    pub(crate) gram: Mat<f64>,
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
        let mut loads = Mat::zeros(setting.operator.unknowns(), terms.len());
        for (column, (_, vector)) in terms.iter().enumerate() {
            vector.add_to(loads.col_as_slice_mut(column), 1.0);
        }
        let mut frame = Self {
            loads: terms.len(),
            pairs: Vec::new(),
            by_term: vec![Vec::new(); space.matrices.len()],
            omitted: vec![Vec::new(); setting.groups.len()],
            whitened: Vec::new(),
            gram: Mat::new(),
        };
        frame.append(setting, loads);
        frame
    }

    pub(crate) fn columns(&self) -> usize {
        self.gram.ncols()
    }

    pub(crate) fn bytes(&self) -> usize {
        8 * self.columns() * (self.columns() + self.whitened.first().map_or(0, Mat::nrows))
    }

    /// Keeps the largest pairs, until the omitted ones cost about `budget` at these amplitudes or `bytes` are used.
    /// Returns whether the budget was met.
    pub(crate) fn keep(
        &mut self,
        setting: &Setting<'_>,
        space: &Space<'_>,
        amplitudes: &[Bound],
        budget: f64,
        bytes: usize,
    ) -> bool {
        // A_0 v_a cancels other terms, so it is always kept.
        let fresh = self.by_term[0].len()..space.rank();
        let mut new: Vec<_> = fresh.clone().map(|a| (0, a)).collect();
        self.omitted.iter_mut().for_each(|omitted| omitted.extend(fresh.clone()));
        // The most columns K with 8 K (K + n) ≤ bytes.
        let rows = setting.operator.unknowns() as f64;
        let most = (((rows * rows + bytes as f64 / 2.0).sqrt() - rows) / 2.0) as usize;
        let limits = (budget, most.saturating_sub(self.columns() + new.len()));
        let (chosen, fits) = choose(&setting.groups, &self.omitted, space, amplitudes, limits);
        for ((group, omitted), chosen) in setting.groups.iter().zip(&mut self.omitted).zip(chosen) {
            omitted.retain(|a| !chosen.contains(a));
            let pairs = chosen.into_iter().flat_map(|a| group.terms.iter().map(move |&t| (t, a)));
            new.extend(pairs.filter(|&(t, a)| space.profiles[a].actions[t] > Bound::ZERO));
        }
        new.sort_unstable_by_key(|&(t, a)| (a, t));
        for &(t, a) in &new {
            self.by_term[t].push((a, self.loads + self.pairs.len()));
            self.pairs.push((t, a));
        }
        self.append(setting, setting.apply(space.vectors.as_ref(), &new));
        fits
    }

    /// What the omitted pairs add to η on the whole cube.
    pub(crate) fn omitted_charge(&self, setting: &Setting<'_>, space: &Space<'_>, amplitudes: &[Bound]) -> Bound {
        setting.groups.iter().zip(&self.omitted).map(|(group, omitted)| group.charge(space, amplitudes, omitted)).sum()
    }

    fn append(&mut self, setting: &Setting<'_>, mut block: Mat<f64>) {
        if block.ncols() == 0 {
            return;
        }
        setting.whiten(block.as_mut());
        let mut columns = Mat::zeros(self.columns() + block.ncols(), block.ncols());
        let mut row = 0;
        for earlier in self.whitened.iter().chain([&block]) {
            columns.subrows_mut(row, earlier.ncols()).copy_from(product(earlier.transpose(), block.as_ref()));
            row += earlier.ncols();
        }
        extend_symmetric(&mut self.gram, columns.as_ref());
        self.whitened.push(block);
    }

    /// The allowances for a space on which [`Frame::keep`] has run.
    ///
    /// With b_k the whitened columns and S = Σ |x_k| ‖b_k‖, computing H and then xᵀ H x errs by at most γ_(n + 3K) S²,
    /// whose root is charged. Whitening and forming x err in proportion to S.
    pub(crate) fn allowances(&self, setting: &Setting<'_>, space: &Space<'_>) -> Allowances {
        let (norm, rows) = (&setting.norm, setting.operator.unknowns());
        let noise = Bound::gamma(rows + 3 * self.columns() + 2).sqrt()
            + norm.whitening_error()
            + Bound::gamma(MONOMIAL_ROUNDINGS);
        let column_noise =
            |k: usize| noise * Bound::after_rounding(self.gram[(k, k)], rows + 1).sqrt() + Bound::of(UNDERFLOW);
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
