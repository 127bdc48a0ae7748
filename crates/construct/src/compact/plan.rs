//! The choice of precisions. Nothing here is part of the proof.
//!
//! At a *price* λ, in weights for each unit of error, every term and product on its own minimises
//! weights + λ · error. Bisection finds the lowest price at which the errors fit the budget.

use super::Format;
use super::product::Precision;
use super::scheme::{Nest, Scheme};

/// The share of a polynomial's variation that is spent at most.
const LARGEST_SHARE: f64 = 0.05;

/// What becomes of one node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Choice {
    /// Whether coefficient · feature is kept.
    pub term: bool,
    /// The precision of feature · Σ children, unless it is dropped.
    pub product: Option<Precision>,
}

/// The choices for one nest.
#[derive(Debug)]
pub(super) struct Plan {
    pub nodes: Vec<Choice>,
    /// For each recipe, the precision that this nest asks of it, if it reads it at all.
    pub recipes: Vec<Option<Precision>>,
}

/// The sum of a node's children, as planned.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// Σ |c| over the terms that are kept.
    kept: f64,
    /// Σ |c| over the others.
    dropped: f64,
    error: f64,
    weights: f64,
}

struct Planner<'a> {
    nest: &'a Nest,
    scheme: &'a Scheme,
    format: Format,
    plan: Plan,
    tallies: Vec<Tally>,
}

impl Plan {
    /// The cheapest plan whose predicted error is at most `budget`, or else the most precise one.
    pub fn within(budget: f64, nest: &Nest, scheme: &Scheme, format: Format) -> Self {
        let count = nest.nodes.len();
        let plan = Self { nodes: vec![Choice::default(); count], recipes: vec![None; scheme.recipes.len()] };
        let mut planner = Planner { nest, scheme, format, plan, tallies: vec![Tally::default(); count] };
        let variation: f64 = nest.nodes[1..].iter().map(|node| node.coefficient.abs()).sum();
        let budget = budget.clamp(format.unit_roundoff() * variation, LARGEST_SHARE * variation).max(1e-290);
        // No choice errs by more than 32 / λ.
        let (mut cheap, mut dear) = (0.0, (32.0 * (count + scheme.recipes.len()) as f64).log2());
        for _ in 0..10 {
            let middle = 0.5 * (cheap + dear);
            *(if planner.error_at(middle.exp2() / budget) <= budget { &mut dear } else { &mut cheap }) = middle;
        }
        planner.error_at(dear.exp2() / budget);
        planner.plan
    }

    /// The root and the nodes whose products are kept all the way up to it, each before its children.
    pub fn summed_nodes(&self, nest: &Nest) -> Vec<usize> {
        let (mut summed, mut pending) = (Vec::new(), vec![0]);
        while let Some(at) = pending.pop() {
            summed.push(at);
            pending.extend(nest.nodes[at].children.clone().filter(|&child| self.nodes[child].product.is_some()));
        }
        summed
    }

    /// The inputs, which are the first `inputs` features, that a node's sum has linear terms in.
    pub fn inputs_read(&self, nest: &Nest, at: usize, inputs: usize) -> impl Iterator<Item = usize> {
        let terms = nest.nodes[at].children.clone().filter(|&child| self.nodes[child].term);
        terms.map(|child| nest.nodes[child].feature).filter(move |&feature| feature < inputs)
    }

    /// While the shared features are formed, a sum either waits, and its inputs are carried, or starts at once, and is
    /// carried itself. Returns the most inputs that a waiting sum may read, such that the fewest values are carried.
    pub fn widest_waiting(&self, nest: &Nest, inputs: usize) -> usize {
        let sums = self.summed_nodes(nest).into_iter().skip(1);
        let mut sums = Vec::from_iter(sums.map(|at| (self.inputs_read(nest, at, inputs).count(), at)));
        sums.sort_unstable();
        let (mut is_carried, mut carried) = (vec![false; inputs], sums.len());
        let mut best = (usize::MAX, 0);
        for equally_wide in sums.chunk_by(|a, b| a.0 == b.0) {
            let read = equally_wide.iter().flat_map(|sum| self.inputs_read(nest, sum.1, inputs));
            carried += read.filter(|&input| !std::mem::replace(&mut is_carried[input], true)).count();
            carried -= equally_wide.len();
            best = best.min((carried, equally_wide[0].0));
        }
        if best.0 < sums.len() { best.1 } else { 0 }
    }
}

impl Planner<'_> {
    /// Makes every choice at this price, and predicts the error.
    fn error_at(&mut self, price: f64) -> f64 {
        for (at, node) in self.nest.nodes.iter().enumerate().rev().filter(|(_, node)| !node.children.is_empty()) {
            let mut tally = Tally::default();
            for child in node.children.clone() {
                self.plan.nodes[child] = self.choose(child, price, &mut tally);
            }
            self.tallies[at] = tally;
        }
        let shared = if self.scheme.recipes.is_empty() { 0.0 } else { self.choose_recipes(price) };
        self.tallies[0].error + self.tallies[0].dropped + shared
    }

    /// Decides on one node whose children are decided, and adds it to its parent's tally.
    fn choose(&self, at: usize, price: f64, parent: &mut Tally) -> Choice {
        let node = &self.nest.nodes[at];
        let size = node.coefficient.abs();
        let mut choice = Choice { term: price * size >= 1.0, product: None };
        *(if choice.term { &mut parent.kept } else { &mut parent.dropped }) += size;
        parent.weights += f64::from(choice.term);
        if !node.children.is_empty() {
            let (below, range) = (self.tallies[at], self.range(at));
            let precision = Precision::at_price(price * range, self.format);
            let (weights, error) = (below.weights + precision.weights(), below.error + range * precision.error());
            parent.dropped += below.dropped;
            if weights + price * error < price * below.kept {
                choice.product = Some(precision);
                parent.kept += below.kept;
                parent.error += error;
                parent.weights += weights;
            } else {
                parent.dropped += below.kept;
            }
        }
        choice
    }

    /// About the B that will bound the sum of a node's children.
    fn range(&self, at: usize) -> f64 {
        (self.tallies[at].kept + self.tallies[at].error) * (1.004 + self.format.slack())
    }

    /// Prices each recipe by how much of its error reaches the output, and returns the sum of what does.
    fn choose_recipes(&mut self, price: f64) -> f64 {
        let (nodes, dimension) = (&self.nest.nodes, self.scheme.dimension);
        let mut reach = vec![0.0; dimension + self.scheme.recipes.len()];
        for at in self.plan.summed_nodes(self.nest).into_iter().flat_map(|parent| nodes[parent].children.clone()) {
            let Choice { term, product } = self.plan.nodes[at];
            let of_term = if term { nodes[at].coefficient.abs() } else { 0.0 };
            reach[nodes[at].feature] += of_term + product.map_or(0.0, |_| self.range(at));
        }
        let mut error = 0.0;
        for (at, recipe) in self.scheme.recipes.iter().enumerate().rev() {
            let (own, of_product) = (reach[dimension + at], reach[dimension + at] * recipe.rule.gain());
            self.plan.recipes[at] = (own > 0.0).then(|| Precision::at_price(price * of_product, self.format));
            error += self.plan.recipes[at].map_or(0.0, |precision| of_product * precision.error());
            reach[recipe.left] += of_product;
            reach[recipe.right] += of_product;
        }
        error
    }
}
