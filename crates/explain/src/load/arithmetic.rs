//! Sums, scalings and matrix products.

use super::shapes::broadcast;
use super::{Builder, Call, Data, Value, checked_size};
use crate::Flaw;
use crate::network::{Linear, Pattern, transposed};

/// The shape that two inputs broadcast to.
fn common_shape(call: &Call) -> Result<Vec<usize>, Flaw> {
    if call.attribute("axis").is_some() {
        return Err(Flaw::Unsupported("the broadcasting of operator sets before 7"));
    }
    let (a, b) = (&call.input(0)?.shape, &call.input(1)?.shape);
    let from_end = |shape: &[usize], axis: usize| shape.iter().rev().nth(axis).copied().unwrap_or(1);
    let shape = Vec::from_iter((0..a.len().max(b.len())).rev().map(|axis| from_end(a, axis).max(from_end(b, axis))));
    checked_size(&shape).map(|_| shape)
}

/// A constant's entries, broadcast to the shape `to`.
pub(super) fn spread((entries, shape): (&[f32], &[usize]), to: &[usize]) -> Result<Vec<f32>, Flaw> {
    Ok(broadcast(shape, to)?.into_iter().map(|at| entries[at]).collect())
}

/// The map that broadcasts a value to the shape `to`, with a factor for each entry of the result.
fn diagonal(shape: &[usize], to: &[usize], factor: impl Fn(usize) -> f32) -> Result<Linear, Flaw> {
    Ok(Linear::sparse(broadcast(shape, to)?.into_iter().enumerate().map(|(to, from)| (to, from, factor(to)))))
}

/// Add and Sub.
pub(super) fn sum(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let shape = common_shape(call)?;
    let (mut terms, mut bias) = (Vec::new(), vec![0.0; checked_size(&shape)?]);
    for (position, sign) in [1.0, if call.is("Sub") { -1.0 } else { 1.0 }].into_iter().enumerate() {
        let input = call.input(position)?;
        match &input.data {
            Data::Layer(layer) => terms.push((*layer, diagonal(&input.shape, &shape, |_| sign)?)),
            Data::Constant(entries) => {
                bias.iter_mut().zip(spread((entries, &input.shape), &shape)?).for_each(|(b, x)| *b += sign * x);
            }
        }
    }
    builder.affine(shape, terms, bias)
}

/// Mul and Div, by a constant.
pub(super) fn scale(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (shape, divides) = (common_shape(call)?, call.is("Div"));
    let variable = usize::from(!divides && call.constant(0).is_ok());
    let factors = spread(call.constant(1 - variable)?, &shape)?;
    let (layer, from) = call.variable(variable)?;
    let linear = diagonal(from, &shape, |at| if divides { factors[at].recip() } else { factors[at] })?;
    builder.linear(shape, vec![(layer, linear)])
}

/// (x − mean) · scale / √(variance + ε) + shift, by channel.
pub(super) fn batch_normalisation(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    if call.int("training_mode", 0) != 0 {
        return Err(Flaw::Unsupported("training mode"));
    }
    let (layer, shape) = call.variable(0)?;
    let by_channel = |position| {
        let (entries, _) = call.constant(position)?;
        let mut lengths = vec![1; shape.len().max(2) - 1];
        lengths[0] = entries.len();
        spread((entries, &lengths), shape)
    };
    let (scale, shift, mean, variance) = (by_channel(1)?, by_channel(2)?, by_channel(3)?, by_channel(4)?);
    let epsilon = call.float("epsilon", 1e-5);
    let factor = |at: usize| scale[at] / (variance[at] + epsilon).sqrt();
    let bias = (0..scale.len()).map(|at| shift[at] - mean[at] * factor(at)).collect();
    builder.affine(shape.into(), vec![(layer, diagonal(shape, shape, factor)?)], bias)
}

/// MatMul and Gemm, by a constant matrix on the right.
pub(super) fn dense(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    if call.int("transA", 0) != 0 {
        return Err(Flaw::Unsupported("transA"));
    }
    let ((entries, matrix), (layer, from)) = (call.constant(1)?, call.variable(0)?);
    let (mut weights, inputs, outputs) = match (matrix, call.int("transB", 0) != 0) {
        (&[outputs, inputs], true) if from.last() == Some(&inputs) => (entries.to_vec(), inputs, outputs),
        (&[inputs, outputs], false) if from.last() == Some(&inputs) => (transposed(entries, inputs), inputs, outputs),
        _ => return Err(Flaw::Shapes(from.into(), matrix.into())),
    };
    let shape = [&from[..from.len() - 1], &[outputs]].concat();
    let mut bias = spread(if call.has_input(2) { call.constant(2)? } else { (&[0.0], &[]) }, &shape)?;
    let (alpha, beta) = (call.float("alpha", 1.0), call.float("beta", 1.0));
    weights.iter_mut().for_each(|weight| *weight *= alpha);
    bias.iter_mut().for_each(|bias| *bias *= beta);
    builder.affine(shape, vec![(layer, Linear { pattern: Pattern::Dense { inputs }, weights })], bias)
}
