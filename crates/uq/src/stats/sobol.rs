//! Sobol indices: from the coefficients of a polynomial, or by pick and freeze for a maximum of several.

use std::collections::BTreeMap;

use certnet_bound::Interval;
use rayon::prelude::*;

use super::Request;
use super::moments::Moments;
use crate::bracket::share;
use crate::confidence::Average;
use crate::expansion::Expansion;
use crate::model::tell;
use crate::{Bracket, Error, Model, Watcher};

/// Pick and freeze may evaluate about this many terms.
const BUDGET: usize = 40_000_000_000;
const BLOCK: usize = 512;

/// The shares of the variance that a parameter, or a group of them, accounts for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Indices {
    /// By itself: Var(E[g | it]) / Var(g).
    pub first: Bracket,
    /// With all its interactions: E[Var(g | the others)] / Var(g).
    pub total: Bracket,
}

/// How the variance divides.
#[derive(Clone, Debug, PartialEq)]
pub struct Sobol {
    /// For each parameter.
    pub parameters: Vec<Indices>,
    /// For each group of the request.
    pub groups: Vec<Indices>,
    /// The interaction of two parameters alone, for the pairs that the polynomial joins, largest first. Sampling
    /// gives none.
    pub pairs: Vec<([usize; 2], Bracket)>,
}

impl Sobol {
    /// The indices of an expansion that is within `distance` of the true model in L².
    pub(super) fn exact(
        expansion: &Expansion,
        parameters: usize,
        groups: &[Vec<usize>],
        distance: f64,
        label: impl Fn(f64, Interval) -> Bracket,
    ) -> Self {
        let mut group_of = vec![None; parameters];
        for (group, members) in groups.iter().enumerate() {
            members.iter().for_each(|&member| group_of[member] = Some(parameters + group));
        }
        let (mut first, mut total) = (vec![0.0; parameters + groups.len()], vec![0.0; parameters + groups.len()]);
        let (mut pairs, mut sets) = (BTreeMap::new(), Vec::new());
        for (index, coefficient) in &expansion.terms {
            let square = coefficient * coefficient;
            sets.clear();
            sets.extend(index.factors().iter().map(|factor| Some(factor.variable as usize)));
            if let [Some(a), Some(b)] = sets[..] {
                *pairs.entry([a, b]).or_insert(0.0) += square;
            }
            let mut credit = |sets: &[Option<usize>]| {
                sets.iter().flatten().for_each(|&set| total[set] += square);
                if let [Some(only)] = sets {
                    first[*only] += square;
                }
            };
            credit(&sets);
            sets.iter_mut().for_each(|set| *set = set.and_then(|parameter| group_of[parameter]));
            sets.sort_unstable();
            sets.dedup();
            credit(&sets);
        }
        let whole = expansion.squares();
        let index =
            |part: f64| label(ratio(part, whole), share(expansion.variance(part), expansion.variance(whole), distance));
        let mut indices: Vec<_> =
            first.iter().zip(total).map(|(&a, b)| Indices { first: index(a), total: index(b) }).collect();
        let mut pairs: Vec<_> = pairs.into_iter().map(|(pair, part)| (pair, index(part))).collect();
        pairs.sort_by(|a, b| b.1.value.total_cmp(&a.1.value));
        Self { groups: indices.split_off(parameters), parameters: indices, pairs }
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// The first-order and total variances of one output in its unit², for each parameter and then each group.
pub(super) struct Frozen(Vec<[Average; 2]>);

impl Frozen {
    /// The indices, as estimates: there are too few rows for limits that hold at any count to be of use.
    pub fn indices(&self, parameters: usize, moments: &Moments, distance: f64, risk: f64) -> Sobol {
        let (whole, limits) = moments.variance(0.0, 0.5 * risk);
        let index = |part: &Average| {
            let limits = share(part.student(0.5 * risk), limits, distance / moments.unit);
            Bracket::estimate(ratio(part.mean(), whole), limits)
        };
        let mut indices: Vec<_> = self.0.iter().map(|[a, b]| Indices { first: index(a), total: index(b) }).collect();
        Sobol { groups: indices.split_off(parameters), parameters: indices, pairs: Vec::new() }
    }
}

impl Model {
    /// With C = A except for one set's columns, which are B's: the set's first-order variance is
    /// E[(g(B) − c) (g(C) − g(A))] for any c, and its total variance is E[(g(C) − g(A))²] / 2.
    pub(super) fn pick_and_freeze(
        &self,
        request: &Request,
        moments: &[Moments],
        watcher: Watcher,
    ) -> Result<Vec<Frozen>, Error> {
        let (evaluator, width, outputs) = (self.evaluator(), self.parameters(), self.outputs());
        let sets: Vec<_> = (0..width).map(|j| vec![j]).chain(request.groups.iter().cloned()).collect();
        let rows = request.count.unwrap_or_else(|| (BUDGET / (self.cost() * sets.len())).clamp(1 << 12, 1 << 18));
        let mut sums = vec![vec![[Average::default(); 2]; outputs]; sets.len()];
        for first in (0..rows).step_by(BLOCK) {
            tell(watcher, "sampling the Sobol indices", first, rows)?;
            let [a, b] = [1, 2].map(|stream| self.draws(request.seed, stream).select(first..rows.min(first + BLOCK)));
            let (at_a, at_b) = (evaluator.evaluate(&a)?, evaluator.evaluate(&b)?);
            sets.par_iter().zip(&mut sums).try_for_each(|(set, sums)| {
                let mut c = a.clone();
                for (c, b) in c.chunks_exact_mut(width).zip(b.chunks_exact(width)) {
                    set.iter().for_each(|&j| c[j] = b[j]);
                }
                for (at, value) in evaluator.evaluate(&c)?.into_iter().enumerate() {
                    let Moments { centre, unit, .. } = moments[at % outputs];
                    let (change, [first, total]) = ((value - at_a[at]) / unit, &mut sums[at % outputs]);
                    first.add((at_b[at] - centre) / unit * change);
                    total.add(0.5 * change * change);
                }
                Ok::<_, Error>(())
            })?;
        }
        Ok((0..outputs).map(|output| Frozen(sums.iter().map(|sums| sums[output]).collect())).collect())
    }
}
