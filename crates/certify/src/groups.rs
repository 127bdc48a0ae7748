//! Terms of similar strength in groups, and which groups to keep for each basis vector.
//!
//! If a group g is omitted for the vectors a in O, it adds Σ_(t ∈ g) y_t A_t Σ_(a ∈ O) c_a v_a to the residual. That is
//! at most Σ σ_a β_ta, pair by pair, and at most θ_g ‖Σ c_a v_a‖ in the energy of A_0. The second bound is far smaller
//! for many vectors, because they are orthogonal.

use certnet_affine::Operator;
use certnet_bound::Bound;

use crate::dense::{largest_first, numbers};
use crate::sizes::Sizes;
use crate::space::Space;

/// A group holds about this share of the terms that are stronger.
const GROWTH: f64 = 0.5;

/// See [`depth`].
const WEAK: f64 = 0.1;

pub(crate) struct Group {
    pub(crate) terms: Vec<usize>,
    /// θ_g.
    pub(crate) strength: Bound,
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

/// How many groups a projection needs, if those weaker than `strength` hardly matter. Together the others are too weak
/// to make it indefinite.
pub(crate) fn depth(groups: &[Group], strength: f64) -> usize {
    let mut left_out = 0.0;
    let matters = |group: &Group| {
        left_out += group.strength.get();
        group.strength.get() > strength || left_out > WEAK
    };
    groups.iter().rposition(matters).map_or(0, |group| group + 1)
}

impl Group {
    /// Σ_t β_ta.
    pub(crate) fn action(&self, space: &Space<'_>, a: usize) -> Bound {
        self.terms.iter().map(|&t| space.profiles[a].actions[t]).sum()
    }

    /// What omitting this group for the listed vectors adds to η.
    pub(crate) fn charge(&self, sizes: &Sizes<'_>, omitted: &[usize]) -> Bound {
        let by_pairs: Bound = omitted.iter().map(|&a| sizes.amplitudes[a] * self.action(sizes.space, a)).sum();
        by_pairs.min(self.strength * sizes.norm(omitted))
    }
}

/// For each group, which of its `omitted` vectors to keep, so that the charges total about `budget` with the fewest
/// new columns. Also says whether that took at most `most` columns; if not, the choice is the best with that many.
pub(crate) fn choose(
    groups: &[Group],
    omitted: &[Vec<usize>],
    sizes: &Sizes<'_>,
    (budget, most): (f64, usize),
) -> (Vec<Vec<usize>>, bool) {
    let plans: Vec<Plan> = groups.iter().zip(omitted).map(|(g, omitted)| Plan::new(g, omitted, sizes)).collect();
    // At a price for each column, every group minimises its own cost. The total charge rises with the price.
    let counts = |price: f64| plans.iter().map(move |plan| (plan, plan.best_count(price)));
    let charge = |price| counts(price).map(|(plan, count)| plan.charges[count]).sum::<f64>();
    let columns = |price| counts(price).map(|(plan, count)| plan.width * count).sum::<usize>();
    let wanted = last_price_with(budget, &|price| charge(price) <= budget).0;
    let fits = columns(wanted) <= most;
    let price = if fits { wanted } else { last_price_with(budget, &|price| columns(price) > most).1 };
    (counts(price).map(|(plan, count)| plan.order[..count].to_vec()).collect(), fits)
}

/// Brackets the price at which `holds` turns false as the price rises. It is sought far around `budget`.
pub(crate) fn last_price_with(budget: f64, holds: &dyn Fn(f64) -> bool) -> (f64, f64) {
    let centre = budget.clamp(1e-250, 1e250).log2();
    let (mut low, mut high) = (centre - 128.0, centre + 128.0);
    while high - low > 0.02 {
        let middle: f64 = 0.5 * (low + high);
        (low, high) = if holds(middle.exp2()) { (middle, high) } else { (low, middle) };
    }
    (low.exp2(), high.exp2())
}

/// One group's omitted vectors, largest first, and about what is charged if the first n of them are kept.
struct Plan {
    width: usize,
    order: Vec<usize>,
    charges: Vec<f64>,
}

impl Plan {
    fn new(group: &Group, omitted: &[usize], sizes: &Sizes<'_>) -> Self {
        let by_pair = |a: usize| (sizes.amplitudes[a] * group.action(sizes.space, a)).get();
        let order = largest_first(&Vec::from_iter(omitted.iter().map(|&a| by_pair(a))));
        let order: Vec<usize> = order.into_iter().map(|at| omitted[at]).collect();
        let (mut charges, mut by_pairs) = (vec![0.0; order.len() + 1], 0.0);
        for (count, energy) in (0..order.len()).rev().zip(sizes.diagonals(order.iter().rev().copied())) {
            by_pairs += by_pair(order[count]);
            charges[count] =
                f64::min(by_pairs, (group.strength * (energy.sqrt() + Bound::of(f64::MIN_POSITIVE))).get());
        }
        Self { width: group.terms.len(), order, charges }
    }

    fn best_count(&self, price: f64) -> usize {
        let cost = |count: usize| self.charges[count] + price * (self.width * count) as f64;
        (0..self.charges.len()).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(0)
    }
}
