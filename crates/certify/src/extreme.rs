//! Which nodes can hold a maximum or a minimum.
//!
//! At node i, |u_i − U_i| ≤ ‖e_i‖_* η. So u_i − u_k ≤ sup (U_i − U_k) + (‖e_i‖_* + ‖e_k‖_*) η on the whole cube, and
//! node i may be left out if that is small for some kept node k.

use std::time::Instant;

use certnet_affine::Extreme;
use certnet_bound::{Bound, Interval};
use certnet_gpc::{IndexSet, MultiIndex};
use faer::Mat;
use rayon::prelude::*;

use crate::dense::{largest_first, product};
use crate::expansion::Expansion;
use crate::setting::Setting;

/// This many variables are tried at both ends of their range.
const HEAD: usize = 4;
const VERTICES: usize = 1 << HEAD;
/// Nodes that are compared with a kept node at once.
const BATCH: usize = 512;

/// A minimum is the maximum of −u.
pub(crate) fn sign(extreme: Extreme) -> f64 {
    if extreme == Extreme::Max { 1.0 } else { -1.0 }
}

/// The nodes of an extreme, each with its *reach* ‖e_i‖_*, which is zero where u is held.
pub(crate) struct Contenders {
    sign: f64,
    pub(crate) nodes: Vec<(u32, Bound)>,
}

/// The kept nodes with their reach. No other node passes their extreme by more than `gap`.
pub(crate) struct Selection {
    pub(crate) nodes: Vec<(u32, Bound)>,
    pub(crate) gap: Bound,
}

impl Contenders {
    pub(crate) fn new(setting: &Setting<'_>, extreme: Extreme, nodes: &[u32]) -> Self {
        let (free, held): (Vec<u32>, Vec<u32>) =
            nodes.iter().partition(|&&node| (node as usize) < setting.operator.unknowns());
        let reaches = setting.norm.node_bounds(&free);
        let nodes = free.into_iter().zip(reaches).chain(held.into_iter().map(|node| (node, Bound::ZERO))).collect();
        Self { sign: sign(extreme), nodes }
    }

    pub(crate) fn largest_reach(&self) -> f64 {
        self.nodes.iter().map(|node| node.1.get()).fold(0.0, f64::max)
    }

    /// Keeps the highest node that is not yet covered, until the gap is within `budget` or a limit is reached.
    pub(crate) fn select(&self, primal: &Expansion<'_>, budget: f64, most: usize, deadline: Instant) -> Selection {
        let (vectors, series) = (&primal.space.vectors, &primal.series);
        let rank = vectors.ncols();
        let rows = Mat::from_fn(rank, self.nodes.len(), |a, at| self.sign * vectors[(self.nodes[at].0 as usize, a)]);
        // A coefficient of U_i − U_k passes a sum over the basis, the transform and a sum over the set.
        let (amplitudes, gamma) = (series.amplitudes(), Bound::gamma(rank + series.set.len() + 2 * VERTICES));
        let size = |at: usize| (0..rank).map(|a| Bound::of(rows[(a, at)]) * amplitudes[a]).sum::<Bound>();
        let slack: Vec<Bound> =
            self.nodes.iter().zip(0..).map(|(node, at)| node.1 * primal.eta + gamma * size(at)).collect();

        let heights = product(rows.transpose(), series.coefficients.get(.., ..1));
        let mut open: Vec<(usize, f64)> =
            largest_first(heights.col_as_slice(0)).into_iter().map(|at| (at, f64::INFINITY)).collect();
        let mut selection = Selection { nodes: Vec::new(), gap: Bound::ZERO };
        while !open.is_empty()
            && (selection.nodes.is_empty() || selection.nodes.len() < most && Instant::now() < deadline)
        {
            let (kept, _) = open.remove(0);
            selection.nodes.push(self.nodes[kept]);
            open.par_chunks_mut(BATCH).for_each(|batch| {
                let differences = Mat::from_fn(rank, batch.len(), |a, at| rows[(a, batch[at].0)] - rows[(a, kept)]);
                let polynomials = product(series.coefficients.transpose(), differences.as_ref());
                let mut split = None;
                for (column, (at, excess)) in batch.iter_mut().enumerate() {
                    let (terms, slack) = (polynomials.col_as_slice(column), slack[*at] + slack[kept]);
                    let with_slack = |top: f64| Interval::around(top, slack).high();
                    // The set begins with the constant term.
                    *excess = excess.min(with_slack(terms[0] + terms[1..].iter().map(|c| c.abs()).sum::<f64>()));
                    if *excess > budget && with_slack(terms[0]) <= budget {
                        let split = split.get_or_insert_with(|| Split::new(&series.set, &polynomials));
                        *excess = excess.min(with_slack(split.top(terms)));
                    }
                }
            });
            let covered = open.extract_if(.., |&mut (_, excess)| excess <= budget);
            selection.gap = covered.fold(selection.gap, |gap, (_, excess)| gap.max(Bound::of(excess.max(0.0))));
        }
        selection.gap = open.iter().fold(selection.gap, |gap, &(_, excess)| gap.max(Bound::of(excess)));
        selection
    }
}

/// Writes a polynomial as Σ_ρ φ_ρ(other variables) h_ρ(head variables), plus terms of higher degree in the head.
///
/// Each h_ρ is affine in every head variable, so h_0 + Σ |h_ρ| is convex in each, and largest at a vertex. This sees
/// that a difference keeps its sign when an uncertain power scales all of it.
struct Split {
    /// For each term, ρ's number and the head variables as bits; nothing for a term of higher degree.
    places: Vec<Option<(usize, usize)>>,
    groups: usize,
}

impl Split {
    fn new(set: &IndexSet, polynomials: &Mat<f64>) -> Self {
        let mut weights = Vec::new();
        for (member, index) in set.members().iter().enumerate() {
            let size = polynomials.row(member).iter().step_by(16).map(|c| c.abs()).sum::<f64>();
            for factor in index.factors().iter().filter(|factor| factor.degree == 1) {
                weights.resize(weights.len().max(factor.variable as usize + 1), 0.0);
                weights[factor.variable as usize] += size;
            }
        }
        let head: Vec<u32> = largest_first(&weights).into_iter().take(HEAD).map(|variable| variable as u32).collect();
        let mut rests = IndexSet::from_iter([MultiIndex::zero()]);
        let place = |index: &MultiIndex| {
            head.iter().all(|&variable| index.degree(variable) <= 1).then(|| {
                let rest = index.factors().iter().filter(|factor| !head.contains(&factor.variable)).copied();
                let bits = head.iter().enumerate().map(|(bit, &variable)| (index.degree(variable) as usize) << bit);
                (rests.insert(&MultiIndex::from_factors(rest)), bits.sum())
            })
        };
        Self { places: set.members().iter().map(place).collect(), groups: rests.len() }
    }

    /// Bounds the polynomial with these coefficients from above, but for rounding.
    fn top(&self, coefficients: &[f64]) -> f64 {
        let (mut groups, mut higher) = (vec![[0.0; VERTICES]; self.groups], 0.0);
        for (place, &coefficient) in self.places.iter().zip(coefficients) {
            match *place {
                Some((group, bits)) => groups[group][bits] = coefficient,
                None => higher += coefficient.abs(),
            }
        }
        let mut tops = [higher; VERTICES];
        for (group, values) in groups.iter_mut().enumerate() {
            // The Walsh-Hadamard transform turns coefficients into values at the vertices.
            for bit in (0..HEAD).map(|bit| 1 << bit) {
                for low in (0..VERTICES).filter(|low| low & bit == 0) {
                    (values[low], values[low | bit]) =
                        (values[low] + values[low | bit], values[low] - values[low | bit]);
                }
            }
            tops.iter_mut().zip(values).for_each(|(top, value)| *top += if group == 0 { *value } else { value.abs() });
        }
        // Unlike `f64::max`, this passes a NaN on, and the caller's interval then says nothing.
        tops.into_iter().fold(f64::NEG_INFINITY, |top, value| if value > top || value.is_nan() { value } else { top })
    }
}
