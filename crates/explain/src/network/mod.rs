//! A network as a list of layers on flat values, with its forward and backward passes.
//!
//! Every value holds a few samples side by side, in its innermost axis. The model never sees that axis, so its own
//! batch size does not matter, and every loop over entries is a loop over vectors.

mod activation;
mod batch;
mod convolution;
mod lanes;
mod linear;
mod memory;
mod panel;
mod run;
mod taps;
mod window;
mod winograd;

use std::collections::BTreeSet;

pub(crate) use self::activation::Activation;
pub use self::batch::{Gradients, Recording};
pub(crate) use self::linear::{Linear, Pattern, add_scaled};
use self::memory::Arenas;
pub(crate) use self::memory::Buffer;
pub(crate) use self::run::{Keep, Run};
pub(crate) use self::window::{Slide, Window};
use crate::Error;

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
    /// Of two values of one size, entry by entry.
    Product([usize; 2]),
}

impl Operation {
    pub fn sources(&self) -> Vec<usize> {
        match self {
            Self::Input => Vec::new(),
            Self::Affine { terms, .. } => terms.iter().map(|(from, _)| *from).collect(),
            Self::Activation(from, _) | Self::MaxPool(from, _) => vec![*from],
            Self::Product(factors) => factors.into(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub operation: Operation,
    pub size: usize,
    /// The ONNX operator that it comes from.
    pub operator: &'static str,
}

/// A model with one input and one output. Get one from [`Network::load`].
#[derive(Clone, Debug)]
pub struct Network {
    /// The first is the input, and the last the output.
    pub(crate) layers: Vec<Layer>,
    shape: Vec<usize>,
    ends_in_softmax: bool,
    arenas: Arenas,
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
    pub(crate) fn differentiate(self, outputs: &mut [f32]) -> f32 {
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

impl Network {
    pub(crate) fn of_layers(layers: Vec<Layer>, shape: Vec<usize>, ends_in_softmax: bool) -> Self {
        Self { layers, shape, ends_in_softmax, arenas: Arenas::default() }
    }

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

    /// Fails unless the `method` has a rule for every layer, and names the operators that lack one.
    pub(crate) fn require_rules(&self, method: &'static str, has_rule: fn(&Operation) -> bool) -> Result<(), Error> {
        let lacking = self.layers.iter().filter(|layer| !has_rule(&layer.operation));
        let operators = Vec::from_iter(BTreeSet::from_iter(lacking.map(|layer| layer.operator))).join(", ");
        if operators.is_empty() { Ok(()) } else { Err(Error::NoRule { method, operators }) }
    }
}

/// The transpose of a row-major matrix with this many rows.
pub(crate) fn transposed(entries: &[f32], rows: usize) -> Vec<f32> {
    let (columns, mut result) = (entries.len() / rows, Vec::with_capacity(entries.len()));
    (0..columns).for_each(|column| result.extend((0..rows).map(|row| entries[row * columns + column])));
    result
}
