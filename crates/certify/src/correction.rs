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
use crate::histogram::Histogram;
use crate::products::{self, Factors, Sum};
use crate::series::{Series, expand};
use crate::setting::Setting;
use crate::space::Space;

/// The most exits that become terms of their own.
const MAX_EXITS: usize = 500_000;

/// The terms of p, and how far their sum may be from the exact p.
pub(crate) struct Corrected {
    terms: Vec<(MultiIndex, f64)>,
    pub(crate) ledger: Ledger,
    pub(crate) shortfall: Option<Shortfall>,
}

/// Forms p, skipping products that total about `budget`.
pub(crate) fn correct(
    setting: &Setting<'_>,
    (primal_space, primal): (&Space<'_>, &Series),
    (dual_space, dual): (&Space<'_>, &Series),
    functional: &Functional,
    budget: f64,
    deadline: Instant,
) -> Corrected {
    let (basis, coupling) = (primal.basis, Coupling::new(setting, primal_space, dual_space, functional));
    let (amplitudes, dual_amplitudes) = (primal.amplitudes(), dual.amplitudes());
    let mut sum = Sum::default();
    for (index, term, weight) in expand(basis, functional.constant.terms().iter().map(|term| &term.0)) {
        sum.add(&index, weight * functional.constant.terms()[term].1);
    }

    let q = expand(basis, dual_space.load_monomials());
    let weighted = Mat::from_fn(primal_space.rank(), q.len(), |a, at| q[at].2 * coupling.outputs[(a, q[at].1)]);
    let outputs = Factors { indices: q.iter().map(|term| &term.0).collect(), vectors: &weighted };
    let direct = products::expand(basis, &outputs, &factors(primal), 0.03 * budget, deadline, &mut sum);

    let (exits, small_exits) = large_exits(&coupling, primal, &numbers(&dual_amplitudes), 0.17 * budget);
    let terms = primal.terms(exits);
    let projected = terms.project(&coupling.matrices, Some(&coupling.loads), &primal.coefficients);
    let indices = primal.set.members().iter().chain(terms.margin.members()).collect();
    let residual = Factors { indices, vectors: &projected };
    let correction = products::expand(basis, &residual, &factors(dual), 0.8 * budget, deadline, &mut sum);

    let mut ledger = Ledger::default();
    ledger.charge(Line::Skipped, direct.charge + small_exits + correction.charge);
    ledger.charge(Line::Tail, coupling.unlisted.at(&dual_amplitudes, &amplitudes));
    ledger.charge(Line::Rounding, coupling.rounding.at(&dual_amplitudes, &amplitudes) + sum.rounding());
    Corrected { terms: sum.into_terms(), ledger, shortfall: direct.shortfall.or(correction.shortfall) }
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
    /// The polynomial of the largest terms, at most `most`, without smallest ones that total at most `budget`.
    pub(crate) fn prune(
        mut self,
        like: &Series,
        dimension: usize,
        budget: f64,
        most: usize,
    ) -> (Polynomial, Ledger, Option<Shortfall>) {
        let mut sizes: Vec<(f64, usize)> = self.terms.iter().map(|term| term.1.abs()).zip(0..).collect();
        sizes.sort_unstable_by_key(|&(size, at)| (size.to_bits(), at));
        let mut total = 0.0;
        let fits = |entry: &&(f64, usize)| {
            total += entry.0;
            total <= budget
        };
        let affordable = sizes.iter().take_while(fits).count();
        let (dropped, kept) = sizes.split_at(affordable.max(sizes.len().saturating_sub(most)));
        self.ledger.charge(Line::Dropped, Bound::sum_abs(dropped.iter().map(|entry| entry.0)));
        let terms = kept.iter().map(|&(_, at)| std::mem::take(&mut self.terms[at]));
        let shortfall = self.shortfall.or((dropped.len() > affordable).then_some(Shortfall::Terms));
        (Polynomial::new(like.basis, dimension, terms), self.ledger, shortfall)
    }
}
