//! Terms of similar strength in groups, and which groups to keep for each basis vector.
//!
//! If a group g is omitted for the vectors a in O, it adds Σ_(t ∈ g) y_t A_t Σ_(a ∈ O) c_a v_a to the residual. That is
//! at most Σ σ_a β_ta, pair by pair, and at most θ_g ‖Σ c_a v_a‖ in the energy of A_0. The second bound is far smaller
//! for many vectors, because they are orthogonal.

use certnet_affine::Operator;
use certnet_bound::Bound;

use crate::dense::{largest_first, numbers};
use crate::space::Space;

/// A group holds about this share of the terms that are stronger.
const GROWTH: f64 = 0.5;

pub(crate) struct Group {
    pub(crate) terms: Vec<usize>,
    /// θ_g.
    strength: Bound,
}

/// Term 0 is in no group.
pub(crate) fn groups(operator: &dyn Operator) -> Vec<Group> {
    let singles: Vec<_> = (1..=operator.parameters()).map(|t| vec![t]).collect();
    let order: Vec<usize> = largest_first(&numbers(&operator.strengths(&singles))).iter().map(|j| j + 1).collect();
    let (mut lists, mut done) = (Vec::new(), 0);
    while done < order.len() {
        let size = ((GROWTH * done as f64) as usize).max(1);
        // Operators work on eight terms at a time.
        let end = order.len().min(done + if size > 6 { size.next_multiple_of(8) } else { size });
        lists.push(order[done..end].to_vec());
        done = end;
    }
    operator.strengths(&lists).into_iter().zip(lists).map(|(strength, terms)| Group { terms, strength }).collect()
}

impl Group {
    /// Σ_t β_ta.
    pub(crate) fn action(&self, space: &Space<'_>, a: usize) -> Bound {
        self.terms.iter().map(|&t| space.profiles[a].actions[t]).sum()
    }

    /// What omitting this group for the listed vectors adds to η.
    pub(crate) fn charge(&self, space: &Space<'_>, amplitudes: &[Bound], omitted: &[usize]) -> Bound {
        let by_pairs: Bound = omitted.iter().map(|&a| amplitudes[a] * self.action(space, a)).sum();
        by_pairs.min(self.strength * space.energy_norm(amplitudes, omitted))
    }
}

/// For each group, which of its `omitted` vectors to keep, so that the charges total about `budget` with the fewest
/// new columns. Also says whether that took at most `most` columns; if not, the choice is the best with that many.
pub(crate) fn choose(
    groups: &[Group],
    omitted: &[Vec<usize>],
    space: &Space<'_>,
    amplitudes: &[Bound],
    (budget, most): (f64, usize),
) -> (Vec<Vec<usize>>, bool) {
    let plans: Vec<Plan> =
        groups.iter().zip(omitted).map(|(g, omitted)| Plan::new(g, omitted, space, amplitudes)).collect();
    // At a price for each column, every group minimises its own cost. The total charge rises with the price.
    let counts = |price: f64| plans.iter().map(move |plan| (plan, plan.best_count(price)));
    let charge = |price| counts(price).map(|(plan, count)| plan.charges[count]).sum::<f64>();
    let columns = |price| counts(price).map(|(plan, count)| plan.width * count).sum::<usize>();
    let last_price_with = |holds: &dyn Fn(f64) -> bool| {
        let (mut low, mut high) = (-1000.0, 1000.0);
        while high - low > 0.01 {
            let middle: f64 = 0.5 * (low + high);
            (low, high) = if holds(middle.exp2()) { (middle, high) } else { (low, middle) };
        }
        (low.exp2(), high.exp2())
    };
    let wanted = last_price_with(&|price| charge(price) <= budget).0;
    let fits = columns(wanted) <= most;
    let price = if fits { wanted } else { last_price_with(&|price| columns(price) > most).1 };
    (counts(price).map(|(plan, count)| plan.order[..count].to_vec()).collect(), fits)
}

/// One group's omitted vectors, largest first, and about what is charged if the first n of them are kept.
struct Plan {
    width: usize,
    order: Vec<usize>,
    charges: Vec<f64>,
}

impl Plan {
    fn new(group: &Group, omitted: &[usize], space: &Space<'_>, amplitudes: &[Bound]) -> Self {
        let sizes: Vec<f64> = omitted.iter().map(|&a| (amplitudes[a] * group.action(space, a)).get()).collect();
        let order = largest_first(&sizes);
        let (mut charges, mut by_pairs, mut energy) = (vec![0.0; order.len() + 1], 0.0, 0.0);
        for (count, &at) in order.iter().enumerate().rev() {
            let a = omitted[at];
            by_pairs += sizes[at];
            energy += amplitudes[a].get().powi(2) * space.matrices[0][(a, a)].abs();
            charges[count] = f64::min(by_pairs, group.strength.get() * energy.sqrt());
        }
        Self { width: group.terms.len(), order: order.into_iter().map(|at| omitted[at]).collect(), charges }
    }

    fn best_count(&self, price: f64) -> usize {
        let cost = |count: usize| self.charges[count] + price * (self.width * count) as f64;
        (0..self.charges.len()).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(0)
    }
}
