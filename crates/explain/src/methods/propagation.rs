//! Backward passes with other rules than the chain rule.

use crate::Subject;
use crate::network::{Activation, Linear, Operation, Pattern, Shares};

/// How an affine layer shares its relevance among the contributions z_jk = a_j w_jk.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// By z_jk / (z_k + ε sign z_k), where z_k includes the bias.
    Epsilon(f32),
    /// 1 + β among the positive ones and −β among the negative ones, or all to one sign if the other is absent.
    /// With a box (l, h), the input contributes x w − l w⁺ − h w⁻.
    Signed { beta: f32, input_box: Option<(f32, f32)> },
}

/// Some contributions: a layer, activations in its shape, and weights.
type Part = (usize, Vec<f32>, Linear);

impl Subject<'_> {
    /// Zero at each output but the one that is explained.
    fn seed(&self, value: f32) -> Vec<f32> {
        (0..self.network.outputs()).map(|at| if at == self.score.index() { value } else { 0.0 }).collect()
    }

    pub(super) fn guided_backprop(&self) -> Vec<f32> {
        let values = self.network.forward(&self.input);
        self.network.backward(self.seed(1.0), |at, mut above, below| {
            if let Operation::Activation(_, Activation::Relu(_)) = self.network.layers[at].operation {
                above.iter_mut().for_each(|slope| *slope = slope.max(0.0));
            }
            self.network.chain_rule(at, &values, &above, below);
        })
    }

    pub(super) fn propagate(&self, rule: Rule) -> Vec<f32> {
        let values = self.network.forward(&self.input);
        let seed = self.seed(values[values.len() - 1][self.score.index()]);
        self.network.backward(seed, |at, above, below| match (&self.network.layers[at].operation, rule) {
            (Operation::Affine { terms, .. }, Rule::Epsilon(epsilon)) => {
                // Sums, averages and rearrangements absorb nothing.
                let weighted = terms.iter().any(|(_, linear)| !matches!(linear.pattern, Pattern::Sparse(_)));
                let epsilon = if weighted { epsilon } else { 0.0 };
                let ratios = above.iter().zip(&values[at]).map(|(&r, &z)| ratio(r, z + epsilon.copysign(z)));
                let ratios = Vec::from_iter(ratios);
                terms.iter().for_each(|(from, linear)| hand_down(&values[*from], linear, &ratios, below.of(*from)));
            }
            (Operation::Affine { terms, .. }, Rule::Signed { beta, input_box }) => {
                let parts = |sign| Vec::from_iter(terms.iter().flat_map(|term| signed(term, &values, sign, input_box)));
                share_by_sign([parts(1.0), parts(-1.0)], beta, &above, below);
            }
            (Operation::Activation(from, _), _) => below.of(*from).iter_mut().zip(above).for_each(|(sum, r)| *sum += r),
            _ => self.network.chain_rule(at, &values, &above, below),
        })
    }
}

fn ratio(relevance: f32, total: f32) -> f32 {
    if total.is_normal() { relevance / total } else { 0.0 }
}

/// R_j += a_j Σ_k w_jk ratio_k.
fn hand_down(activations: &[f32], linear: &Linear, ratios: &[f32], relevance: &mut [f32]) {
    let mut sums = vec![0.0; activations.len()];
    linear.apply_transpose(ratios, &mut sums, 1);
    relevance.iter_mut().zip(activations).zip(sums).for_each(|((relevance, a), sum)| *relevance += a * sum);
}

/// The sizes of a term's contributions of one sign: a⁺ (sign w)⁺ + a⁻ (sign w)⁻.
fn signed(
    (from, linear): &(usize, Linear),
    values: &[Vec<f32>],
    sign: f32,
    input_box: Option<(f32, f32)>,
) -> Vec<Part> {
    let (low, high) = input_box.filter(|_| *from == 0).unwrap_or((0.0, 0.0));
    let part = |origin: f32, clip: fn(f32, f32) -> f32| {
        let activations = Vec::from_iter(values[*from].iter().map(|a| clip(a - origin, 0.0)));
        activations.iter().any(|&a| a != 0.0).then(|| (*from, activations, linear.map(|w| clip(sign * w, 0.0))))
    };
    [part(low, f32::max), part(high, f32::min)].into_iter().flatten().collect()
}

fn share_by_sign(parts: [Vec<Part>; 2], beta: f32, above: &[f32], below: &mut Shares) {
    let totals = parts.each_ref().map(|parts| {
        let mut totals = vec![0.0; above.len()];
        parts.iter().for_each(|(_, activations, linear)| linear.apply(activations, &mut totals, 1));
        totals
    });
    for (side, share) in [1.0 + beta, -beta].into_iter().enumerate() {
        let share = |k: usize| if totals[1 - side][k].is_normal() { share } else { 1.0 };
        let ratios = Vec::from_iter((0..above.len()).map(|k| ratio(share(k) * above[k], totals[side][k])));
        parts[side]
            .iter()
            .for_each(|(from, activations, linear)| hand_down(activations, linear, &ratios, below.of(*from)));
    }
}
