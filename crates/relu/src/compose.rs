//! New networks from old ones. Each computes its function exactly: no weight is ever rounded.

use std::collections::BTreeMap;

use crate::exact::{exact_product, exact_sum};
use crate::{Error, Layer, Network};

impl Network {
    /// x ↦ `outer`(`self`(x)).
    ///
    /// The two affine maps that meet become one if all its weights are doubles, and the depths then add up.
    /// Otherwise the values pass through one more hidden layer, as t = relu(t) − relu(−t).
    pub fn then(&self, outer: &Self) -> Result<Self, Error> {
        if outer.inputs() != self.outputs() {
            return Err(Error::Width { layer: self.depth() + 1, takes: outer.inputs(), given: self.outputs() });
        }
        let (last, first) = (self.output(), &outer.layers()[0]);
        let joint = fused(last, first).map_or_else(|| vec![both_signs(last), from_both_signs(first)], |one| vec![one]);
        Self::new([self.hidden(), &joint, &outer.layers()[1..]].concat())
    }

    /// The same function with at least `depth` hidden layers. Each new layer has two units for each output.
    pub fn padded(&self, depth: usize) -> Self {
        let mut layers = self.layers().to_vec();
        while layers.len() <= depth {
            let output = layers.pop().expect("a network has its output layer");
            layers.extend([both_signs(&output), from_both_signs(&identity(output.outputs()))]);
        }
        Self::new(layers).expect("padding keeps the invariants")
    }

    /// x ↦ (f₁(x), f₂(x), …), as deep as the deepest part. There is at least one part, and all take the same inputs.
    pub fn parallel(parts: &[Self]) -> Result<Self, Error> {
        let given = parts.first().ok_or(Error::NoLayers)?.inputs();
        match parts.iter().find(|part| part.inputs() != given) {
            Some(part) => Err(Error::Width { layer: 0, takes: part.inputs(), given }),
            None => Self::join(parts, true),
        }
    }

    /// (x₁, x₂, …) ↦ (f₁(x₁), f₂(x₂), …), as deep as the deepest part. There is at least one part.
    pub fn stacked(parts: &[Self]) -> Result<Self, Error> {
        Self::join(parts, false)
    }

    fn join(parts: &[Self], share_inputs: bool) -> Result<Self, Error> {
        let depth = parts.iter().map(Self::depth).max().ok_or(Error::NoLayers)?;
        let parts: Vec<_> = parts.iter().map(|part| part.padded(depth)).collect();
        let layers = (0..=depth).map(|at| {
            let blocks = parts.iter().map(|part| &part.layers()[at]);
            let shared = share_inputs && at == 0;
            let mut joined =
                Layer::new(if shared { parts[0].inputs() } else { blocks.clone().map(Layer::inputs).sum() });
            let mut offset = 0;
            for block in blocks {
                for row in block.rows() {
                    joined.push(row.terms().map(|(column, weight)| (offset + column, weight)), row.bias);
                }
                offset += if shared { 0 } else { block.inputs() as u32 };
            }
            joined
        });
        Self::new(layers.collect())
    }
}

fn identity(width: usize) -> Layer {
    let mut layer = Layer::new(width);
    for column in 0..width as u32 {
        layer.push([(column, 1.0)], 0.0);
    }
    layer
}

/// Rows 2r and 2r + 1 are row r and its negative.
fn both_signs(layer: &Layer) -> Layer {
    let mut doubled = Layer::new(layer.inputs());
    for row in layer.rows() {
        for sign in [1.0, -1.0] {
            doubled.push(row.terms().map(|(column, weight)| (column, sign * weight)), sign * row.bias);
        }
    }
    doubled
}

/// The layer that reads x_{2c} − x_{2c+1} where `layer` reads x_c.
fn from_both_signs(layer: &Layer) -> Layer {
    let mut reader = Layer::new(2 * layer.inputs());
    for row in layer.rows() {
        reader.push(row.terms().flat_map(|(column, w)| [(2 * column, w), (2 * column + 1, -w)]), row.bias);
    }
    reader
}

/// `outer` ∘ `inner` as one layer, if no operation on the way rounds.
fn fused(inner: &Layer, outer: &Layer) -> Option<Layer> {
    let mut layer = Layer::new(inner.inputs());
    for row in outer.rows() {
        let (mut weights, mut bias) = (BTreeMap::new(), row.bias);
        for (middle, scale) in row.terms() {
            let source = inner.row(middle as usize);
            bias = exact_sum(bias, exact_product(scale, source.bias)?)?;
            for (column, weight) in source.terms() {
                let sum = weights.entry(column).or_insert(0.0);
                *sum = exact_sum(*sum, exact_product(scale, weight)?)?;
            }
        }
        layer.push(weights, bias);
    }
    Some(layer)
}
