//! Networks, and how they are measured.

use crate::{Error, Layer};

/// x ↦ A_L(relu(A_{L−1}(… relu(A_0 x)))): L hidden layers with relu(t) = max(t, 0), then an affine output layer.
///
/// Invariant: each layer takes what the one before it gives, the columns of each row rise strictly and are in range,
/// and every weight and bias is finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    layers: Vec<Layer>,
}

impl Network {
    /// The network of these hidden layers, followed by the last one as its output layer.
    pub fn new(layers: Vec<Layer>) -> Result<Self, Error> {
        let mut given = layers.first().ok_or(Error::NoLayers)?.inputs();
        for (layer, map) in layers.iter().enumerate() {
            let inputs = map.inputs();
            if inputs != given {
                return Err(Error::Width { layer, takes: inputs, given });
            }
            for (row, entries) in map.rows().enumerate() {
                let past_the_end = entries.columns.last().is_some_and(|&column| column as usize >= inputs);
                if past_the_end || !entries.columns.is_sorted_by(|a, b| a < b) {
                    return Err(Error::BadColumns { layer, row, inputs });
                }
                if !entries.weights.iter().chain([&entries.bias]).all(|number| number.is_finite()) {
                    return Err(Error::NotFinite { layer, row });
                }
            }
            given = map.outputs();
        }
        Ok(Self { layers })
    }

    /// The hidden layers, then the output layer.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The layers that a ReLU follows.
    pub fn hidden(&self) -> &[Layer] {
        &self.layers[..self.depth()]
    }

    /// The last layer, which no ReLU follows.
    pub fn output(&self) -> &Layer {
        &self.layers[self.depth()]
    }

    /// The number of values that it takes.
    pub fn inputs(&self) -> usize {
        self.layers[0].inputs()
    }

    /// The number of values that it gives.
    pub fn outputs(&self) -> usize {
        self.output().outputs()
    }

    /// L, the number of hidden layers: the paper's *depth*.
    pub fn depth(&self) -> usize {
        self.layers.len() - 1
    }

    /// N = Σ N_ℓ, the number of hidden units: the paper's *size*.
    pub fn units(&self) -> usize {
        self.hidden().iter().map(Layer::outputs).sum()
    }

    /// The number of weights and biases that are not zero.
    pub fn weights(&self) -> usize {
        let numbers = self.layers.iter().flat_map(|layer| layer.weights().iter().chain(layer.biases()));
        numbers.filter(|&&number| number != 0.0).count()
    }
}
