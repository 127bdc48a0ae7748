//! From plans to units, with the proof of the bounds. Everything is computed at the earliest layer, so that the
//! many parameters that only enter linearly need not be carried.

use certnet_bound::Bound;
use certnet_gpc::Response;
use hashbrown::HashMap;

use super::plan::Plan;
use super::product::{Multiplier, Operand, Precision};
use super::scheme::{Nest, Recipe, Rule, Scheme};
use super::{Construction, Format};
use crate::circuit::{Affine, Circuit, Errors, Signal, Sum, Unit};
use crate::outputs::{Finished, Piece};

/// A value in [-1, 1], in all three networks, that any later layer may read.
#[derive(Clone)]
struct Feature {
    /// It at its first layer, and at each later one so far.
    signals: Vec<Signal>,
    errors: Errors,
}

/// The sum of a node's children, not yet emitted.
#[derive(Default)]
struct Children {
    sum: Sum,
    /// Bounds every partial sum.
    partial: Bound,
    /// Σ |c| over the terms that it emulates, and over those left out.
    kept: Bound,
    dropped: Bound,
    /// The errors against the kept terms.
    errors: Errors,
}

struct Assembler {
    circuit: Circuit,
    features: Vec<Option<Feature>>,
}

pub(super) fn assemble(
    responses: &[Response],
    scheme: &Scheme,
    plans: &[Plan],
    format: Format,
    input_error: Bound,
) -> Construction {
    let input = |index| {
        let signal = Signal { unit: Unit { layer: 0, index, ceiling: 1.0 }, sign: 1.0, offset: 0.0 };
        // Later layers read y + 1, which is rounded by at most u. A coarse product may read both, so it counts twice.
        let rounding = input_error + format.gamma(2);
        Some(Feature { signals: vec![signal], errors: Errors { emulation: Bound::ZERO, rounding } })
    };
    let features = (0..scheme.dimension as u32).map(input).collect();
    let mut assembler = Assembler { circuit: Circuit::new(format), features };
    for (at, &recipe) in scheme.recipes.iter().enumerate() {
        let precision = plans.iter().filter_map(|plan| plan.recipes[at]).max();
        let feature = precision.map(|precision| assembler.derive(recipe, precision));
        assembler.features.push(feature);
    }
    let mut pieces = scheme.nests.iter().zip(plans);
    let mut finish = |response: &Response| assembler.maximum(pieces.by_ref().take(response.pieces().len()).collect());
    let outputs: Vec<Finished> = responses.iter().map(&mut finish).collect();
    assembler.circuit.finish(scheme.dimension, responses, outputs)
}

impl Assembler {
    fn feature(&self, feature: usize) -> &Feature {
        self.features[feature].as_ref().expect("a plan asks for each feature that it reads")
    }

    fn first_layer(&self, feature: usize) -> usize {
        self.feature(feature).signals[0].unit.layer
    }

    /// A feature at `layer`, to which it is carried if it is not there yet.
    fn operand(&mut self, feature: usize, layer: usize) -> Operand {
        let wanted = layer - self.first_layer(feature);
        let Feature { signals, errors } = self.features[feature].as_mut().expect("it has a first layer");
        while signals.len() <= wanted {
            let last = signals[signals.len() - 1];
            signals.push(if last.unit.layer == 0 {
                Signal {
                    unit: self.circuit.unit(0, Affine::of(&[(last.unit, 1.0)], 1.0), 2.0).0,
                    sign: 1.0,
                    offset: -1.0,
                }
            } else {
                Signal { unit: self.circuit.carry(last.unit, last.unit.layer + 1), ..last }
            });
        }
        Operand { signal: signals[wanted], errors: *errors }
    }

    /// Emits a shared feature v, clamped as 1 − relu(2 − relu(v + 1)), which only brings it closer to its target.
    fn derive(&mut self, Recipe { left, right, rule }: Recipe, precision: Precision) -> Feature {
        let layer = self.first_layer(left).max(self.first_layer(right));
        let (h, y, mut sum) = (self.operand(left, layer), self.operand(right, layer), Sum::default());
        let multiplier =
            Multiplier { circuit: &mut self.circuit, sum: &mut sum, gain: rule.gain(), range: 1.0, precision };
        let product = multiplier.multiply(h, y);
        let mut errors = product.errors;
        if product.linear != 0.0 {
            sum.at(layer).add_signal(y.signal, product.linear);
        }
        match rule {
            Rule::Product => {}
            Rule::Even => sum.last().add_constant(-1.0),
            Rule::Odd(variable) => {
                let y = self.operand(variable, layer + 1);
                sum.at(layer + 1).add_signal(y.signal, -1.0);
                errors += y.errors;
            }
        }
        let (lifted, of_sum) = self.circuit.total(sum, Bound::of(precision.reach() * rule.gain() + 1.0), 1.0);
        let (unit, of_clamp) = self.circuit.unit(lifted.layer, Affine::of(&[(lifted, -1.0)], 2.0), 2.0);
        Feature { signals: vec![Signal { unit, sign: -1.0, offset: 1.0 }], errors: errors + of_sum + of_clamp }
    }

    /// Emits the products of a nest, children first, and returns the sum below its root.
    fn nest(&mut self, nest: &Nest, plan: &Plan) -> Children {
        let mut magnitudes = vec![Bound::ZERO; nest.nodes.len()];
        for (at, node) in nest.nodes.iter().enumerate().rev() {
            let with_descendants = |child: usize| Bound::of(nest.nodes[child].coefficient) + magnitudes[child];
            magnitudes[at] = node.children.clone().map(with_descendants).sum();
        }
        let inputs = self.features.len() - plan.recipes.len();
        let read = plan.recipes.iter().zip(inputs..).filter(|(precision, _)| precision.is_some());
        let start = read.map(|(_, feature)| self.first_layer(feature)).max().unwrap_or(0);
        let mut sums = HashMap::new();
        let widest_waiting = plan.widest_waiting(nest, inputs);
        for at in plan.summed_nodes(nest).into_iter().rev() {
            let start = if at == 0 || plan.inputs_read(nest, at, inputs).count() > widest_waiting { 0 } else { start };
            let children = self.children(nest, plan, at, start, &magnitudes, &mut sums);
            sums.insert(at, children);
        }
        sums.remove(&0).expect("the root is always summed")
    }

    /// Emits the products of a node's children. Below each child, `magnitudes` has Σ |c| and `sums` has what is kept.
    /// Linear terms are read no sooner than `start`, which spares most nodes a running total while the shared
    /// features are formed.
    fn children(
        &mut self,
        nest: &Nest,
        plan: &Plan,
        parent: usize,
        start: usize,
        magnitudes: &[Bound],
        sums: &mut HashMap<usize, Children>,
    ) -> Children {
        let mut children = Children::default();
        let mut linear_parts = Vec::new();
        for at in nest.nodes[parent].children.clone() {
            let (child, choice) = (&nest.nodes[at], plan.nodes[at]);
            let size = Bound::of(child.coefficient);
            if choice.term {
                linear_parts.push((child.feature, child.coefficient));
                children.errors += self.feature(child.feature).errors * size.get();
                children.partial += size;
                children.kept += size;
            } else {
                children.dropped += size;
            }
            match choice.product {
                Some(precision) => {
                    let below = sums.remove(&at).expect("children come first");
                    let linear = self.multiply(below, child.feature, precision, &mut children);
                    linear_parts.extend((linear != 0.0).then_some((child.feature, linear)));
                }
                None => children.dropped += magnitudes[at],
            }
        }
        for (feature, weight) in linear_parts {
            let layer = start.max(self.first_layer(feature));
            children.sum.at(layer).add_signal(self.operand(feature, layer).signal, weight);
        }
        children
    }

    /// Adds feature · `below` to `parent`, except for the multiple of the feature that it returns.
    fn multiply(&mut self, below: Children, feature: usize, precision: Precision, parent: &mut Children) -> f64 {
        let format = self.circuit.format;
        let range = format.short_above((below.kept + below.errors.total()) * Bound::of(1.0 + format.slack()));
        let (unit, of_sum) = self.circuit.total(below.sum, below.partial, range);
        let errors = below.errors + of_sum;
        self.circuit.sound &= (below.kept + errors.total()).get() <= range;

        let layer = unit.layer.max(self.first_layer(feature));
        let unit = Unit { ceiling: 2.0 * range, ..self.circuit.carry(unit, layer) };
        let (h, y) =
            (Operand { signal: Signal { unit, sign: 1.0, offset: -range }, errors }, self.operand(feature, layer));
        let multiplier = Multiplier { circuit: &mut self.circuit, sum: &mut parent.sum, gain: 1.0, range, precision };
        let product = multiplier.multiply(h, y);
        parent.partial += Bound::of(precision.reach() * range);
        parent.kept += below.kept;
        parent.dropped += below.dropped;
        parent.errors += product.errors;
        product.linear
    }

    /// The largest of the pieces, of which there may be only one.
    fn maximum(&mut self, pieces: Vec<(&Nest, &Plan)>) -> Finished {
        let mut roots = Vec::new();
        for &(nest, plan) in &pieces {
            let mut root = self.nest(nest, plan);
            root.errors.emulation += root.dropped + nest.lost;
            let Children { sum, partial, errors, .. } = root;
            roots.push(Piece { constant: nest.nodes[0].coefficient, sum, partial, errors });
        }
        self.circuit.maximum(roots)
    }
}
