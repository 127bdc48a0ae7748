//! Folds scalings and biases into the layer before them. It saves work, and relevance propagation needs it.

use std::sync::Arc;

use crate::network::{Layer, Linear, Operation, Pattern};

fn sources(operation: &mut Operation) -> Vec<&mut usize> {
    match operation {
        Operation::Input => Vec::new(),
        Operation::Affine { terms, .. } => terms.iter_mut().map(|(from, _)| from).collect(),
        Operation::Activation(from, _) | Operation::MaxPool(from, _) => vec![from],
        Operation::Product(factors) => factors.iter_mut().collect(),
    }
}

/// Layers with the same last value.
pub(super) fn fold(mut layers: Vec<Layer>) -> Vec<Layer> {
    let mut readers = vec![0; layers.len()];
    layers.iter_mut().flat_map(|layer| sources(&mut layer.operation)).for_each(|from| readers[*from] += 1);
    let (mut kept, mut positions) = (Vec::<Layer>::new(), Vec::<usize>::new());
    for mut layer in layers {
        if let Operation::Affine { terms, bias } = &layer.operation
            && let [(from, Linear { pattern: Pattern::Diagonal, weights, .. })] = &terms[..]
            && readers[*from] == 1
            && absorb(&mut kept[positions[*from]].operation, weights, bias)
        {
            positions.push(positions[*from]);
        } else {
            sources(&mut layer.operation).into_iter().for_each(|from| *from = positions[*from]);
            positions.push(kept.len());
            kept.push(layer);
        }
    }
    kept.truncate(positions[positions.len() - 1] + 1);
    kept
}

/// Makes `operation` give factor · y + shift in place of y, if entries that share weights have the same factor.
fn absorb(operation: &mut Operation, factors: &[f32], shifts: &[f32]) -> bool {
    let Operation::Affine { terms, bias } = operation else { return false };
    let [(_, Linear { pattern, weights, .. })] = &mut terms[..] else { return false };
    // A channel is `run` adjacent entries that share weights, and those come in pieces of `length`.
    let (run, channels, length) = match *pattern {
        Pattern::Dense { inputs } => (1, weights.len() / inputs, inputs),
        Pattern::Convolution { window, transposed: false, .. } => {
            (window.positions(), factors.len() / window.positions(), window.channels * window.taps())
        }
        Pattern::Convolution { window, groups, transposed: true } => {
            (factors.len() / (window.channels * groups), window.channels * groups, window.taps())
        }
        Pattern::Diagonal => (1, factors.len(), 1),
        Pattern::Sparse(_) => return false,
    };
    if factors.iter().enumerate().any(|(at, &factor)| factor != factors[at / run % channels * run]) {
        return false;
    }
    let pieces = weights.len() / length;
    let channel = |piece: usize| match *pattern {
        Pattern::Convolution { window, groups, transposed: true } => {
            piece / (pieces / groups) * window.channels + piece % window.channels
        }
        _ => piece,
    };
    for (piece, weights) in Arc::make_mut(weights).chunks_mut(length).enumerate() {
        let factor = factors[channel(piece) * run];
        weights.iter_mut().for_each(|weight| *weight *= factor);
    }
    bias.iter_mut().zip(factors).zip(shifts).for_each(|((bias, factor), shift)| *bias = *bias * factor + shift);
    true
}
