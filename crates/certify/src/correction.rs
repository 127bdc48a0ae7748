//! The corrected polynomial p = c + qᵀ U + Zᵀ r, with the ledger's first-order lines.

use std::time::Instant;

use certnet_affine::Functional;
use certnet_bound::{Bound, Ledger, Line};
use certnet_gpc::{MultiIndex, Polynomial};
use faer::Mat;
use rayon::prelude::*;

use crate::Shortfall;
use crate::coupling::Coupling;
use crate::dense::{absolute_dot, numbers, product};
use crate::dropped::{Pruned, prune};
use crate::histogram::Histogram;
use crate::products::{self, Factors};
use crate::series::{Series, expand};
use crate::setting::Setting;
use crate::sizes::Sizes;
use crate::space::Space;
use crate::staircase::Staircase;
use crate::sum::{Halves, Sum, parity};

/// The most exits that become terms of their own.
const MAX_EXITS: usize = 500_000;

/// The share of the budget for the entries of Wᵀ A_t V that are rough or never computed.
const STAIRCASE_SHARE: f64 = 0.4;

/// The terms of p, and how far their sum may be from the exact p.
pub(crate) struct Corrected {
    sums: Halves,
    pub(crate) ledger: Ledger,
    pub(crate) shortfall: Option<Shortfall>,
}

/// A solution `scale` · V c(y).
#[derive(Clone, Copy)]
pub(crate) struct Solution<'s, 'a> {
    pub(crate) space: &'s Space<'a>,
    pub(crate) series: &'s Series,
    pub(crate) scale: f64,
}

/// Forms p, skipping products that total about `budget`.
pub(crate) fn correct<'a>(
    setting: &Setting<'_>,
    (primal_space, primal): (&Space<'a>, &Series),
    dual: Solution<'_, 'a>,
    functional: &Functional,
    budget: f64,
    deadline: Instant,
) -> Corrected {
    let sizes = Sizes::of(primal_space, &primal.coefficients);
    // A mirror has the primal's.
    let own_sizes = (!std::ptr::eq(primal, dual.series)).then(|| Sizes::of(dual.space, &dual.series.coefficients));
    let dual_sizes = own_sizes.as_ref().unwrap_or(&sizes);
    let staircase = Staircase::new(setting, &sizes, dual_sizes, dual.scale, STAIRCASE_SHARE * budget);
    let budget = (budget - staircase.charge.get()).max(0.5 * budget);
    let (basis, coupling) =
        (primal.basis, Coupling::new(setting, primal_space, dual.space, functional, Some(&staircase)));
    let amplitudes = &sizes.amplitudes;
    let dual_amplitudes: Vec<Bound> = dual_sizes.amplitudes.iter().map(|&size| size * Bound::of(dual.scale)).collect();
    let constant = expand(basis, functional.constant.terms().iter().map(|term| &term.0));
    let q = expand(basis, functional.drive.load.terms.iter().map(|term| &term.0));
    let weighted = Mat::from_fn(primal_space.rank(), q.len(), |a, at| q[at].2 * coupling.outputs[(a, q[at].1)]);
    let outputs = Factors { indices: q.iter().map(|term| &term.0).collect(), vectors: &weighted };

    let (exits, small_exits) = large_exits(&coupling, primal, &numbers(&dual_amplitudes), 0.17 * budget);
    let terms = primal.terms(exits);
    let mut projected = terms.project(&coupling.matrices, Some(&coupling.loads), &primal.coefficients);
    projected *= faer::Scale(dual.scale);
    let indices = primal.set.members().iter().chain(terms.margin.members()).collect();
    let residual = Factors { indices, vectors: &projected };

    let others: Vec<_> =
        dual.series.set.members().iter().chain(q.iter().chain(&constant).map(|term| &term.0)).collect();
    let empty = Sum::new(basis, setting.operator.parameters(), [&residual.indices, &others]);
    let mut sums = [empty.clone(), empty];
    for (index, term, weight) in &constant {
        sums[parity(index)].add(index, weight * functional.constant.terms()[*term].1);
    }
    let direct = products::expand(&outputs, &factors(primal), 0.03 * budget, deadline, &mut sums);
    let correction = products::expand(&residual, &factors(dual.series), 0.8 * budget, deadline, &mut sums);

    let mut ledger = Ledger::default();
    ledger.charge(Line::Skipped, staircase.charge + direct.charge + small_exits + correction.charge);
    // Zᵀ E U is bounded vector by vector, or at once through the energies, which add in squares.
    let energies = Bound::of(dual.scale) * dual_sizes.norm(&dual_sizes.order) * sizes.norm(&sizes.order);
    let at_once = setting.operator.unlisted_share() * energies;
    let by_vector = coupling.unlisted.at(&dual_amplitudes, amplitudes);
    ledger.charge(Line::Tail, by_vector.min(at_once + coupling.unlisted.linear_part(&dual_amplitudes, amplitudes)));
    ledger.charge(Line::Rounding, coupling.rounding.at(&dual_amplitudes, amplitudes));
    Corrected { sums, ledger, shortfall: direct.shortfall.or(correction.shortfall) }
}

fn factors(series: &Series) -> Factors<'_> {
    Factors { indices: series.set.members().iter().collect(), vectors: &series.coefficients }
}

/// The exits (μ, t) that matter to Zᵀ r, and the charge for the others: w Σ_b σ'_b |(Wᵀ A_t V c_μ)_b| each.
fn large_exits(
    coupling: &Coupling,
    primal: &Series,
    dual_amplitudes: &[f64],
    budget: f64,
) -> (Vec<(usize, usize)>, Bound) {
    let mut sizes = primal.exits();
    sizes.par_col_iter_mut().zip(&coupling.matrices).skip(1).for_each(|(sizes, matrix)| {
        let images = product(matrix.as_ref(), primal.coefficients.as_ref());
        for (mu, size) in sizes.iter_mut().enumerate() {
            *size *= absolute_dot(images.col_as_slice(mu), dual_amplitudes);
        }
    });
    let entries = || {
        (1..sizes.ncols()).flat_map(|t| sizes.col_as_slice(t).iter().enumerate().map(move |(mu, &size)| (mu, t, size)))
    };
    let histogram = Histogram::of(entries().map(|entry| entry.2), budget);
    let threshold = histogram.within_budget().max(histogram.keeping(MAX_EXITS));
    let (mut large, mut small) = (Vec::new(), 0.0);
    entries().for_each(|(mu, t, size)| if size >= threshold { large.push((mu, t)) } else { small += size });
    (large, Bound::after_rounding(small, sizes.nrows() * sizes.ncols() + dual_amplitudes.len() + 16))
}

impl Corrected {
    /// Adds a constant.
    pub(crate) fn shift(&mut self, offset: f64) {
        self.sums[0].add(&MultiIndex::zero(), offset);
    }

    /// The coefficient of each index.
    pub(crate) fn into_terms(self) -> Vec<(MultiIndex, f64)> {
        self.sums.iter().flat_map(|sum| sum.terms().map(|(key, value)| (sum.unpack(key), value))).collect()
    }

    /// The polynomial of the largest terms, at most `most`, without as many of the smallest as
    /// `tolerance` has room for. If it has none, they may add a tenth to the ledger.
    pub(crate) fn prune(
        mut self,
        like: &Series,
        dimension: usize,
        tolerance: f64,
        most: usize,
    ) -> (Polynomial, Ledger, Option<Shortfall>) {
        self.ledger.charge(Line::Rounding, self.sums.iter().map(Sum::rounding).sum());
        // The factor leaves room for the upward rounding of the ledger's sums.
        let (spent, allowed) = (self.ledger.total().get(), tolerance * (1.0 - 1e-6));
        let budget = if spent < allowed { allowed - spent } else { 0.1 * spent };
        let Pruned { kept, charge, is_cut_short } = prune(&mut self.sums, budget, most);
        self.ledger.charge(Line::Dropped, charge);
        let shortfall = self.shortfall.or(is_cut_short.then_some(Shortfall::Terms));
        (Polynomial::new(like.basis, dimension, kept), self.ledger, shortfall)
    }
}
