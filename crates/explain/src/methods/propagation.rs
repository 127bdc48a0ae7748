//! Backward passes with other rules than the chain rule.

use crate::network::{Activation, Buffer, Keep, Linear, Operation, Pattern, Run};
use crate::{Error, Subject};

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
    /// Carries `seed`, a function of the output that is explained, back to the input by `rule`.
    fn carry_back(&self, seed: fn(f32) -> f32, rule: impl FnMut(&mut Run, usize, Buffer) -> Buffer) -> Vec<f32> {
        let mut run = Run::new(self.network, &self.input, 1, Keep::Everything);
        let (mut seeds, mut map) = (vec![0.0; self.network.outputs()], vec![0.0; self.input.len()]);
        seeds[self.score.index()] = seed(run.values[run.values.len() - 1][self.score.index()]);
        run.backward(&seeds, &mut map, rule);
        map
    }

    pub(super) fn guided_backprop(&self) -> Vec<f32> {
        let rule = |run: &mut Run, at: usize, mut above: Buffer| {
            if let Operation::Activation(_, Activation::Relu(_) | Activation::Clip(0.0, _)) =
                self.network.layers[at].operation
            {
                above.iter_mut().for_each(|slope| *slope = slope.max(0.0));
            }
            run.chain_rule(at, above)
        };
        self.carry_back(|_| 1.0, rule)
    }

    /// Fails unless relevance can pass every layer.
    pub(super) fn check_propagation(&self) -> Result<(), Error> {
        self.network.require_rules("relevance propagation", |operation| {
            use Activation::{Exp, Log, Power};
            !matches!(operation, Operation::Product(_) | Operation::Activation(_, Exp | Log | Power(_)))
        })
    }

    pub(super) fn propagate(&self, rule: Rule) -> Vec<f32> {
        let rule = |run: &mut Run, at: usize, above: Buffer| {
            match (&self.network.layers[at].operation, rule) {
                (Operation::Affine { terms, .. }, Rule::Epsilon(epsilon)) => {
                    // Sums, averages and rearrangements absorb nothing.
                    let epsilon = if is_weighted(terms) { epsilon } else { 0.0 };
                    let ratios = above.iter().zip(&*run.values[at]).map(|(&r, &z)| ratio(r, z + epsilon.copysign(z)));
                    let ratios = Vec::from_iter(ratios);
                    for (from, linear) in terms {
                        run.pass_copy(*from, &handed_down(&run.values[*from], linear, &ratios));
                    }
                }
                (Operation::Affine { terms, .. }, Rule::Signed { beta, input_box }) => {
                    let parts =
                        |sign| Vec::from_iter(terms.iter().flat_map(|term| signed(term, &run.values, sign, input_box)));
                    // At each residual sum β would double what the shortcut carries, until that drowns the map.
                    let beta = if is_weighted(terms) { beta } else { 0.0 };
                    share_by_sign([parts(1.0), parts(-1.0)], beta, &above, run);
                }
                (Operation::Activation(from, _), _) => run.pass_copy(*from, &above),
                _ => return run.chain_rule(at, above),
            }
            above
        };
        self.carry_back(|output| output, rule)
    }
}

fn is_weighted(terms: &[(usize, Linear)]) -> bool {
    terms.iter().any(|(_, linear)| matches!(linear.pattern, Pattern::Dense { .. } | Pattern::Convolution { .. }))
}

fn ratio(relevance: f32, total: f32) -> f32 {
    if total.is_normal() { relevance / total } else { 0.0 }
}

/// R_j = a_j Σ_k w_jk ratio_k.
fn handed_down(activations: &[f32], linear: &Linear, ratios: &[f32]) -> Vec<f32> {
    let mut relevance = vec![0.0; activations.len()];
    linear.apply_transpose(ratios, &mut relevance);
    relevance.iter_mut().zip(activations).for_each(|(relevance, a)| *relevance *= a);
    relevance
}

/// The sizes of a term's contributions of one sign: a⁺ (sign w)⁺ + a⁻ (sign w)⁻.
fn signed((from, linear): &(usize, Linear), values: &[Buffer], sign: f32, input_box: Option<(f32, f32)>) -> Vec<Part> {
    let (low, high) = input_box.filter(|_| *from == 0).unwrap_or((0.0, 0.0));
    let part = |origin: f32, clip: fn(f32, f32) -> f32| {
        let activations = Vec::from_iter(values[*from].iter().map(|a| clip(a - origin, 0.0)));
        activations.iter().any(|&a| a != 0.0).then(|| (*from, activations, linear.map(|w| clip(sign * w, 0.0))))
    };
    [part(low, f32::max), part(high, f32::min)].into_iter().flatten().collect()
}

fn share_by_sign(parts: [Vec<Part>; 2], beta: f32, above: &[f32], run: &mut Run) {
    let totals = parts.each_ref().map(|parts| {
        let mut totals = vec![0.0; above.len()];
        parts.iter().for_each(|(_, activations, linear)| linear.apply(activations, &mut totals));
        totals
    });
    for (side, share) in [1.0 + beta, -beta].into_iter().enumerate() {
        let share = |k: usize| if totals[1 - side][k].is_normal() { share } else { 1.0 };
        let ratios = Vec::from_iter((0..above.len()).map(|k| ratio(share(k) * above[k], totals[side][k])));
        parts[side]
            .iter()
            .for_each(|(from, activations, linear)| run.pass_copy(*from, &handed_down(activations, linear, &ratios)));
    }
}
