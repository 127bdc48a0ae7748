//! A network as a list of layers in single precision, run forwards and backwards.
//!
//! Every value holds a few samples side by side, in its innermost axis. The model never sees that axis, so its own
//! batch size does not matter, and a convolution of all the samples is one matrix product.

mod linear;
mod window;

use rayon::prelude::*;

pub(crate) use self::linear::{Linear, Pattern, add_scaled};
pub(crate) use self::window::{Slide, Window};

/// The entries that one thread's values may hold before it takes fewer samples at a time.
const ENTRIES_PER_THREAD: usize = 1 << 24;
const MAX_LANES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Activation {
    /// With this slope below zero.
    Relu(f32),
    Sigmoid,
    Tanh,
}

/// What computes a value, from earlier ones that it names by position.
#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Input,
    /// The sum of linear maps of some values, and a bias for each entry.
    Affine {
        terms: Vec<(usize, Linear)>,
        bias: Vec<f32>,
    },
    Activation(usize, Activation),
    MaxPool(usize, Window),
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub operation: Operation,
    pub size: usize,
}

/// A model with one input and one output. Get one from [`Network::load`].
#[derive(Clone, Debug)]
pub struct Network {
    /// The first is the input, and the last the output.
    pub(crate) layers: Vec<Layer>,
    pub(crate) shape: Vec<usize>,
    pub(crate) ends_in_softmax: bool,
}

/// The one number that is explained.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Score {
    /// This output, before any final softmax.
    Raw(usize),
    /// This entry of the softmax of the outputs.
    Probability(usize),
}

impl Score {
    /// The position among the outputs.
    pub fn index(self) -> usize {
        let (Self::Raw(index) | Self::Probability(index)) = self;
        index
    }

    /// The score of one sample's outputs, which are replaced by its derivatives with respect to them.
    fn differentiate(self, outputs: &mut [f32]) -> f32 {
        if let Self::Raw(index) = self {
            let score = outputs[index];
            outputs.fill(0.0);
            outputs[index] = 1.0;
            return score;
        }
        // The floor keeps subnormal numbers, which are slow, out of the backward pass.
        let top = outputs.iter().copied().fold(f32::MIN, f32::max);
        outputs.iter_mut().for_each(|output| *output = (*output - top).clamp(-30.0, 0.0).exp());
        let total: f32 = outputs.iter().sum();
        let score = std::mem::take(&mut outputs[self.index()]) / total;
        // ∂p_i/∂z_j = −p_i p_j. They sum to zero over j, which gives ∂p_i/∂z_i without cancellation.
        outputs.iter_mut().for_each(|output| *output *= -score / total);
        outputs[self.index()] = -outputs.iter().sum::<f32>();
        score
    }
}

/// Scores with their gradients.
#[derive(Clone, Debug, PartialEq)]
pub struct Gradients {
    /// One for each sample.
    pub scores: Vec<f32>,
    /// A row for each sample, as long as the input.
    pub rows: Vec<f32>,
}

impl Network {
    /// The input's shape for one sample.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The entries of one input.
    pub fn inputs(&self) -> usize {
        self.layers[0].size
    }

    /// The entries of one output.
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].size
    }

    /// Whether the file ends in a softmax, which [`Network::evaluate`] leaves out.
    pub fn ends_in_softmax(&self) -> bool {
        self.ends_in_softmax
    }

    /// The multiplications and comparisons in one evaluation.
    pub fn cost(&self) -> usize {
        let cost = |layer: &Layer| match &layer.operation {
            Operation::Affine { terms, .. } => terms.iter().map(|(_, linear)| linear.cost(layer.size)).sum(),
            Operation::MaxPool(_, window) => layer.size * window.taps(),
            _ => layer.size,
        };
        self.layers.iter().map(cost).sum()
    }

    /// A row of outputs for each row of `inputs`.
    ///
    /// # Panics
    /// If `inputs` is no whole number of rows.
    pub fn evaluate(&self, inputs: &[f32]) -> Vec<f32> {
        self.in_chunks(inputs, |values, _| transposed(&values[values.len() - 1], self.outputs())).concat()
    }

    /// The score of each row of `inputs`.
    ///
    /// # Panics
    /// As [`Network::evaluate`], and if the network lacks the score's output.
    pub fn scores(&self, inputs: &[f32], score: Score) -> Vec<f32> {
        self.evaluate(inputs).chunks_mut(self.outputs()).map(|outputs| score.differentiate(outputs)).collect()
    }

    /// As [`Network::scores`], with the derivatives by each input.
    pub fn gradients(&self, inputs: &[f32], score: Score) -> Gradients {
        let chunks = self.in_chunks(inputs, |values, lanes| {
            let mut seeds = transposed(&values[values.len() - 1], self.outputs());
            let scores = Vec::from_iter(seeds.chunks_mut(self.outputs()).map(|outputs| score.differentiate(outputs)));
            let gradient = self.backward(transposed(&seeds, lanes), |at, above, below| {
                self.chain_rule(at, values, &above, below);
            });
            (scores, transposed(&gradient, self.inputs()))
        });
        let (scores, rows): (Vec<_>, Vec<_>) = chunks.into_iter().unzip();
        Gradients { scores: scores.concat(), rows: rows.concat() }
    }

    /// Runs `inputs` forwards in chunks, whose size does not depend on the number of threads.
    fn in_chunks<T: Send>(&self, inputs: &[f32], finish: impl Fn(&[Vec<f32>], usize) -> T + Sync) -> Vec<T> {
        assert!(inputs.len().is_multiple_of(self.inputs()), "the inputs must be whole rows");
        let entries: usize = self.layers.iter().map(|layer| layer.size).sum();
        let most = 1 << (ENTRIES_PER_THREAD / entries).clamp(1, MAX_LANES).ilog2();
        let run = |rows: &[f32]| {
            let lanes = rows.len() / self.inputs();
            finish(&self.forward(&transposed(rows, lanes)), lanes)
        };
        inputs.par_chunks(most * self.inputs()).map(run).collect()
    }

    /// Every layer's value.
    pub(crate) fn forward(&self, input: &[f32]) -> Vec<Vec<f32>> {
        let lanes = input.len() / self.inputs();
        let mut values: Vec<Vec<f32>> = Vec::new();
        for layer in &self.layers {
            values.push(match &layer.operation {
                Operation::Input => input.to_vec(),
                Operation::Affine { terms, bias } => {
                    let mut sum = Vec::with_capacity(layer.size * lanes);
                    bias.iter().for_each(|&bias| sum.extend(std::iter::repeat_n(bias, lanes)));
                    terms.iter().for_each(|(from, linear)| linear.apply(&values[*from], &mut sum, lanes));
                    sum
                }
                &Operation::Activation(from, activation) => {
                    let below = values[from].iter();
                    match activation {
                        Activation::Relu(slope) => below.map(|&x| if x > 0.0 { x } else { slope * x }).collect(),
                        Activation::Sigmoid => below.map(|x| 1.0 / (1.0 + (-x).exp())).collect(),
                        Activation::Tanh => below.map(|x| x.tanh()).collect(),
                    }
                }
                Operation::MaxPool(from, window) => {
                    let mut tops = vec![f32::MIN; layer.size * lanes];
                    window.pool(|to, at| {
                        let pairs = tops[to * lanes..][..lanes].iter_mut().zip(&values[*from][at * lanes..]);
                        pairs.for_each(|(top, &x)| *top = if x > *top { x } else { *top });
                    });
                    tops
                }
            });
        }
        values
    }

    /// Carries `seed` from the output to the input. `rule(layer, its share, earlier shares)` passes a share on.
    pub(crate) fn backward(&self, seed: Vec<f32>, mut rule: impl FnMut(usize, Vec<f32>, &mut Shares)) -> Vec<f32> {
        let (lanes, last) = (seed.len() / self.outputs(), self.layers.len() - 1);
        let mut shares = Shares { layers: &self.layers, lanes, held: vec![None; last + 1] };
        shares.held[last] = Some(seed);
        for at in (1..=last).rev() {
            if let Some(above) = shares.held[at].take() {
                rule(at, above, &mut shares);
            }
        }
        shares.of(0).to_vec()
    }

    /// Passes the derivatives by layer `at` to the values that it reads.
    pub(crate) fn chain_rule(&self, at: usize, values: &[Vec<f32>], above: &[f32], below: &mut Shares) {
        let lanes = below.lanes;
        match &self.layers[at].operation {
            Operation::Input => {}
            Operation::Affine { terms, .. } => {
                terms.iter().for_each(|(from, linear)| linear.apply_transpose(above, below.of(*from), lanes));
            }
            &Operation::Activation(from, activation) => {
                let pairs = below.of(from).iter_mut().zip(above);
                match activation {
                    Activation::Relu(slope) => {
                        pairs
                            .zip(&values[from])
                            .for_each(|((sum, g), &x)| *sum += g * if x > 0.0 { 1.0 } else { slope });
                    }
                    Activation::Sigmoid => pairs.zip(&values[at]).for_each(|((sum, g), y)| *sum += g * y * (1.0 - y)),
                    Activation::Tanh => pairs.zip(&values[at]).for_each(|((sum, g), y)| *sum += g * (1.0 - y * y)),
                }
            }
            Operation::MaxPool(from, window) => {
                // The first of equal entries takes all.
                let (mut left, sums) = (above.to_vec(), below.of(*from));
                window.pool(|to, source| {
                    let tops = left[to * lanes..][..lanes].iter_mut().zip(&values[at][to * lanes..]);
                    let entries = sums[source * lanes..].iter_mut().zip(&values[*from][source * lanes..]);
                    for ((left, top), (sum, x)) in tops.zip(entries) {
                        let taken = if x == top { *left } else { 0.0 };
                        (*sum, *left) = (*sum + taken, *left - taken);
                    }
                });
            }
        }
    }
}

/// What a backward pass has given each layer so far.
pub(crate) struct Shares<'a> {
    layers: &'a [Layer],
    lanes: usize,
    held: Vec<Option<Vec<f32>>>,
}

impl Shares<'_> {
    pub fn of(&mut self, layer: usize) -> &mut [f32] {
        self.held[layer].get_or_insert_with(|| vec![0.0; self.layers[layer].size * self.lanes])
    }
}

/// The transpose of a row-major matrix with this many rows.
pub(crate) fn transposed(entries: &[f32], rows: usize) -> Vec<f32> {
    let (columns, mut result) = (entries.len() / rows, Vec::with_capacity(entries.len()));
    (0..columns).for_each(|column| result.extend((0..rows).map(|row| entries[row * columns + column])));
    result
}
