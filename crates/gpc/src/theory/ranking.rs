//! The nested, downward-closed sets Λ_n, one index at a time.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use certnet_bound::Bound;

use super::sequence::{point, power};
use super::{Error, Sequence, within};
use crate::{IndexSet, MultiIndex};

/// Every index in `variables` variables, or in infinitely many for `None`, by falling weight, then by rising degree.
///
/// The weight must not rise when a degree does, nor when the last variable, if its degree is one, gives way to the
/// next. Whatever the weight, the first n indices are downward closed. They take O(n log n) time and O(n) memory.
pub fn ranked(variables: Option<usize>, weight: impl Fn(&MultiIndex) -> f64) -> impl Iterator<Item = MultiIndex> {
    let mut candidates = BinaryHeap::from([Candidate { weight: 0.0, index: MultiIndex::zero() }]);
    let (mut kept, mut given) = (IndexSet::default(), 0);
    std::iter::from_fn(move || {
        while given == kept.len() {
            let index = candidates.pop()?.index;
            let exists = |index: &MultiIndex| {
                variables.is_none_or(|count| index.factors().iter().all(|factor| (factor.variable as usize) < count))
            };
            let next = successors(&index).into_iter().flatten().filter(exists);
            candidates.extend(next.map(|index| Candidate { weight: weight(&index), index }));
            // Rounding may put an index ahead of a parent of the same weight.
            kept.insert_with_ancestors(&index);
        }
        given += 1;
        Some(kept[given - 1].clone())
    })
}

/// The children of ν in a tree that holds each index once, and in which no child outweighs its parent.
fn successors(index: &MultiIndex) -> [Option<MultiIndex>; 3] {
    let Some(last) = index.factors().last() else { return [Some(MultiIndex::unit(0)), None, None] };
    let moved = (last.degree == 1).then(|| index.with_degree(last.variable, 0).raised(last.variable + 1));
    [Some(index.raised(last.variable)), Some(index.raised(last.variable + 1)), moved]
}

#[derive(PartialEq)]
struct Candidate {
    weight: f64,
    index: MultiIndex,
}

impl Eq for Candidate {}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        let ties = || (other.index.total_degree(), &other.index).cmp(&(self.index.total_degree(), &self.index));
        self.weight.total_cmp(&other.weight).then_with(ties)
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The weights of Lemma 2.7: ζ_ν = β^ν, except that ζ is at least (j + 1)^(−1/q) at e_j, which keeps degrees low.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    beta: Sequence,
    alpha: Sequence,
}

impl Weights {
    /// The weights for β < 1. The lemma needs q < p r / (r − p).
    pub fn new(beta: Sequence, q: f64) -> Result<Self, Error> {
        within("the largest entry", beta.get(0), f64::NEG_INFINITY, 1.0)?;
        Ok(Self { beta, alpha: Sequence::algebraic(1.0, within("q", q, 0.0, f64::INFINITY)?.recip())? })
    }

    /// ζ_ν, up to rounding.
    pub fn get(&self, index: &MultiIndex) -> f64 {
        let product = index.factors().iter().map(|f| self.beta.get(f.variable).powi(f.degree as i32)).product();
        match index.factors() {
            [only] if only.degree == 1 => self.alpha.get(only.variable).max(product),
            _ => product,
        }
    }

    /// Every index, by falling ζ. The first n are the lemma's Λ_n.
    pub fn indices(&self) -> impl Iterator<Item = MultiIndex> + '_ {
        ranked(self.beta.count(), |index| self.get(index))
    }

    /// Bounds ‖ζ‖_s, the constant of (2.10) for s = p r / (r − p).
    pub fn norm(&self, s: f64) -> Result<Bound, Error> {
        Ok(power(self.beta.monomial_power_sum(s)? + self.alpha.power_sum(s)?, point(1) / point(s)).magnitude())
    }

    /// (2.11): max(1, log n / (q log(1 / β_0))), which no degree in Λ_n exceeds if there are at least n variables.
    pub fn degree_limit(&self, n: u32) -> f64 {
        (self.alpha.get(n.saturating_sub(1)).ln() / self.beta.get(0).ln()).max(1.0)
    }
}
