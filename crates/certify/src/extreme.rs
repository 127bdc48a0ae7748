//! Which nodes can hold a maximum or a minimum.
//!
//! At node i, |u_i − U_i| ≤ ‖e_i‖_* η. So u_i − u_k ≤ sup (U_i − U_k) + (‖e_i‖_* + ‖e_k‖_*) η on the whole cube, and
//! node i may be left out if that is small for some kept node k.

use certnet_affine::Extreme;
use certnet_bound::{Bound, Interval};
use certnet_gpc::{IndexSet, MultiIndex};
use faer::Mat;

use crate::UNDERFLOW;
use crate::dense::{add_scaled, largest_first, product, weighted_sum};
use crate::expansion::Expansion;
use crate::setting::Setting;

/// This many variables are tried at both ends of their range.
const HEAD: usize = 4;
const VERTICES: usize = 1 << HEAD;
/// Points at which nodes are compared before a proof is tried.
const SAMPLES: usize = 32;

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

    /// Goes down the nodes by height, and keeps each that no kept one covers to within `budget`.
    /// Gives up if that takes more than `most` nodes.
    pub(crate) fn select(&self, primal: &Expansion<'_>, budget: f64, most: usize) -> Option<Selection> {
        let (vectors, series) = (&primal.space.vectors, &primal.series);
        let rank = vectors.ncols();
        let rows = Mat::from_fn(rank, self.nodes.len(), |a, at| self.sign * vectors[(self.nodes[at].0 as usize, a)]);
        // A coefficient of U_i − U_k passes a sum over the basis, the transform and a sum over the set.
        let (amplitudes, gamma) = (series.amplitudes(), Bound::gamma(rank + series.set.len() + 2 * VERTICES));
        let slack = |at: usize| {
            let size = weighted_sum(&amplitudes, rows.col_as_slice(at).iter().map(|&entry| Bound::of(entry)));
            self.nodes[at].1 * primal.eta + gamma * size + Bound::of(UNDERFLOW * UNDERFLOW)
        };
        let by_vector = series.coefficients.transpose().to_owned();
        let difference = |i: usize, k: usize| {
            let mut terms = vec![0.0; series.set.len()];
            (0..rank).for_each(|a| add_scaled(&mut terms, rows[(a, i)] - rows[(a, k)], by_vector.col_as_slice(a)));
            terms
        };

        // Values at a few points say which kept node is likely to cover a node.
        let samples =
            product(series.samples(SAMPLES, primal.space.projection.matrices.len() - 1).transpose(), rows.as_ref());
        let lead = |i: usize, k: usize| {
            samples.col_as_slice(i).iter().zip(samples.col_as_slice(k)).fold(f64::MIN, |lead, (a, b)| lead.max(a - b))
        };
        let order = largest_first(&Vec::from_iter((0..self.nodes.len()).map(|at| samples.col(at).sum())));
        let split = Split::new(&series.set, &difference(order[order.len() / 2], order[0]));
        let (mut kept, mut gap) = (vec![order[0]], Bound::ZERO);
        for &i in &order[1..] {
            let (_, k) = kept.iter().map(|&k| (lead(i, k), k)).min_by(|a, b| a.0.total_cmp(&b.0))?;
            let (terms, slack) = (difference(i, k), slack(i) + slack(k));
            // The set begins with the constant term.
            let simple = Interval::around(terms[0] + terms[1..].iter().map(|c| c.abs()).sum::<f64>(), slack).high();
            let excess =
                if simple <= 0.0 { 0.0 } else { simple.min(Interval::around(split.top(&terms), slack).high()) };
            if excess <= budget {
                gap = gap.max(Bound::of(excess.max(0.0)));
            } else if kept.len() < most {
                kept.push(i);
            } else {
                return None;
            }
        }
        Some(Selection { nodes: kept.into_iter().map(|at| self.nodes[at]).collect(), gap })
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
    /// The head holds the variables that matter most in the polynomial with these `typical` coefficients.
    fn new(set: &IndexSet, typical: &[f64]) -> Self {
        let mut weights = Vec::new();
        for (index, coefficient) in set.members().iter().zip(typical) {
            for factor in index.factors().iter().filter(|factor| factor.degree == 1) {
                weights.resize(weights.len().max(factor.variable as usize + 1), 0.0);
                weights[factor.variable as usize] += coefficient.abs();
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
