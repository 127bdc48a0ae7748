//! Folds scalings and biases into the layer before them. It saves work, and relevance propagation needs it.

use crate::network::{Layer, Linear, Operation, Pattern};

fn sources(operation: &mut Operation) -> Vec<&mut usize> {
    match operation {
        Operation::Input => Vec::new(),
        Operation::Affine { terms, .. } => terms.iter_mut().map(|(from, _)| from).collect(),
        Operation::Activation(from, _) | Operation::MaxPool(from, _) => vec![from],
    }
}

/// Layers with the same last value.
pub(super) fn fold(mut layers: Vec<Layer>) -> Vec<Layer> {
    let mut readers = vec![0; layers.len()];
    layers.iter_mut().flat_map(|layer| sources(&mut layer.operation)).for_each(|from| readers[*from] += 1);
    let (mut kept, mut positions) = (Vec::<Layer>::new(), Vec::<usize>::new());
    for mut layer in layers {
        if let Operation::Affine { terms, bias } = &layer.operation
            && let [(from, Linear { pattern: Pattern::Sparse(links), weights })] = &terms[..]
            && readers[*from] == 1
            && kept[positions[*from]].size == layer.size
            && links.iter().copied().eq((0..layer.size as u32).map(|at| [at, at]))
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
    let [(_, Linear { pattern, weights })] = &mut terms[..] else { return false };
    let (depth, run) = match pattern {
        Pattern::Dense { inputs } => (*inputs, 1),
        Pattern::Convolution { window, .. } => (window.channels * window.taps(), window.positions()),
        Pattern::Sparse(_) => return false,
    };
    let rows = weights.len() / depth;
    if factors.iter().enumerate().any(|(at, &factor)| factor != factors[at / run % rows * run]) {
        return false;
    }
    for (row, factor) in weights.chunks_mut(depth).zip(factors.iter().step_by(run)) {
        row.iter_mut().for_each(|weight| *weight *= factor);
    }
    bias.iter_mut().zip(factors).zip(shifts).for_each(|((bias, factor), shift)| *bias = *bias * factor + shift);
    true
}
