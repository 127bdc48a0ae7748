//! Sums, products and normalisations.

use std::sync::Arc;

use super::shapes::{broadcast, expanded, reduced, with_shape};
use super::{Builder, Call, Data, Value, checked_size};
use crate::Flaw;
use crate::network::{Activation, Linear, Operation, Pattern, transposed};

/// The shape that two shapes broadcast to, if they fit together.
pub(super) fn common_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>, Flaw> {
    let from_end = |shape: &[usize], axis: usize| shape.iter().rev().nth(axis).copied().unwrap_or(1);
    let shape = Vec::from_iter((0..a.len().max(b.len())).rev().map(|axis| from_end(a, axis).max(from_end(b, axis))));
    checked_size(&shape).map(|_| shape)
}

/// A constant's entries, broadcast to the shape `to`.
pub(super) fn spread((entries, shape): (&[f32], &[usize]), to: &[usize]) -> Result<Vec<f32>, Flaw> {
    Ok(broadcast(shape, to)?.into_iter().map(|at| entries[at]).collect())
}

/// The map that broadcasts a value to the shape `to`, with a factor for each entry of the result.
fn diagonal(shape: &[usize], to: &[usize], factors: Vec<f32>) -> Result<Linear, Flaw> {
    let sources = broadcast(shape, to)?.into_iter().enumerate();
    Ok(match shape.iter().product::<usize>() == factors.len() {
        true => Linear::new(Pattern::Diagonal, factors),
        false => Linear::sparse(sources.map(|(to, from)| (to, from, factors[to]))),
    })
}

impl Builder {
    /// a + sign · b, of which one at least is computed.
    fn sum(&mut self, a: &Value, sign: f32, b: &Value) -> Result<Value, Flaw> {
        let shape = common_shape(&a.shape, &b.shape)?;
        let (mut terms, mut bias) = (Vec::new(), vec![0.0; checked_size(&shape)?]);
        for (input, sign) in [(a, 1.0), (b, sign)] {
            match &input.data {
                Data::Layer(layer) => terms.push((*layer, diagonal(&input.shape, &shape, vec![sign; bias.len()])?)),
                Data::Constant(entries) => {
                    bias.iter_mut().zip(spread((entries, &input.shape), &shape)?).for_each(|(b, x)| *b += sign * x);
                }
            }
        }
        self.affine(shape, terms, bias)
    }

    fn product(&mut self, a: &Value, b: &Value) -> Result<Value, Flaw> {
        let shape = common_shape(&a.shape, &b.shape)?;
        match (&a.data, &b.data) {
            (Data::Layer(layer), Data::Constant(factors)) => {
                let linear = diagonal(&a.shape, &shape, spread((factors, &b.shape), &shape)?)?;
                self.linear(shape, vec![(*layer, linear)])
            }
            (Data::Constant(_), Data::Layer(_)) => self.product(b, a),
            _ => {
                let factors = [expanded(self, a, &shape)?.layer()?, expanded(self, b, &shape)?.layer()?];
                self.push(shape, Operation::Product(factors))
            }
        }
    }

    /// (x − mean) / √(variance + ε) over `axes`, times `scale`, plus `shift`.
    fn normalised(&mut self, call: &Call, axes: &[usize], [scale, shift]: [&Value; 2]) -> Result<Value, Flaw> {
        let x = call.input(0)?;
        let mean = reduced(self, x, axes, true)?;
        let centred = self.sum(x, -1.0, &mean)?;
        let squares = self.activate(&centred, Activation::Power(2.0))?;
        let variance = reduced(self, &squares, axes, true)?;
        let widened = self.sum(&variance, 1.0, &Value::scalar(call.float("epsilon", 1e-5)))?;
        let inverse = self.activate(&widened, Activation::Power(-0.5))?;
        let factor = self.product(&inverse, scale)?;
        let scaled = self.product(&centred, &factor)?;
        self.sum(&scaled, 1.0, shift)
    }

    /// slope · x + shift.
    fn line(&mut self, x: &Value, slope: f32, shift: f32) -> Result<Value, Flaw> {
        let size = checked_size(&x.shape)?;
        let linear = Linear::new(Pattern::Diagonal, vec![slope; size]);
        self.affine(x.shape.clone(), vec![(x.layer()?, linear)], vec![shift; size])
    }
}

/// Add, Sub, Mul and Div.
pub(super) fn binary(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    if call.attribute("axis").is_some() {
        return Err(Flaw::Unsupported("the broadcasting of operator sets before 7"));
    }
    let (a, b) = (call.input(0)?, call.input(1)?);
    if let (Ok(left), Ok(right)) = (call.constant(0), call.constant(1)) {
        let shape = common_shape(&a.shape, &b.shape)?;
        let entry = |(x, y): (f32, f32)| match builder.operator {
            "Add" => x + y,
            "Sub" => x - y,
            "Mul" => x * y,
            _ if a.is_whole => (x / y).trunc(),
            _ => x / y,
        };
        let entries = spread(left, &shape)?.into_iter().zip(spread(right, &shape)?).map(entry).collect();
        return builder.constant(shape, entries);
    }
    match builder.operator {
        "Add" => builder.sum(a, 1.0, b),
        "Sub" => builder.sum(a, -1.0, b),
        "Mul" => builder.product(a, b),
        _ => builder.activate(b, Activation::Power(-1.0)).and_then(|inverse| builder.product(a, &inverse)),
    }
}

pub(super) fn negative(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    builder.line(call.input(0)?, -1.0, 0.0)
}

pub(super) fn clip(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let low = call.number(1, "min", f32::MIN)?;
    let high = call.number(2, "max", f32::MAX)?;
    if low.is_nan() || high.is_nan() {
        return Err(Flaw::NotFinite);
    }
    builder.activation(call, Activation::Clip(low.min(high), high))
}

pub(super) fn hard_sigmoid(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let line = builder.line(call.input(0)?, call.float("alpha", 0.2), call.float("beta", 0.5))?;
    builder.activate(&line, Activation::Clip(0.0, 1.0))
}

/// LeakyRelu and PRelu. Unless the slope a is one number that is not negative, they are x⁺ + a (x − x⁺).
pub(super) fn leaky_relu(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let slope = if call.is("PRelu") { call.input(1)?.clone() } else { Value::scalar(call.float("alpha", 0.01)) };
    if let Data::Constant(entries) = &slope.data
        && let [slope] = entries[..]
        && slope >= 0.0
    {
        return builder.activation(call, Activation::Relu(slope));
    }
    let above = builder.activation(call, Activation::Relu(0.0))?;
    let below = builder.sum(call.input(0)?, -1.0, &above)?;
    let leak = builder.product(&below, &slope)?;
    builder.sum(&above, 1.0, &leak)
}

pub(super) fn gelu(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    match call.text("approximate", "none") {
        b"none" => builder.activation(call, Activation::Gelu),
        b"tanh" => builder.activation(call, Activation::GeluTanh),
        _ => Err(Flaw::Attribute("approximate")),
    }
}

pub(super) fn power(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    builder.activation(call, Activation::Power(call.number(1, "exponent", 1.0)?))
}

/// An input with an entry for each channel of the first, in a shape that broadcasts so.
fn by_channel(call: &Call, position: usize) -> Result<Value, Flaw> {
    let mut shape = vec![1; call.input(0)?.shape.len().max(2) - 1];
    shape[0] = call.constant(position)?.0.len();
    with_shape(call.input(position)?, shape)
}

/// (x − mean) · scale / √(variance + ε) + shift, by channel.
pub(super) fn batch_normalisation(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    if call.int("training_mode", 0) != 0 {
        return Err(Flaw::Unsupported("training mode"));
    }
    let (layer, shape) = call.variable(0)?;
    let entries = |position| spread((call.constant(position)?.0, &by_channel(call, position)?.shape), shape);
    let (scale, shift, mean, variance) = (entries(1)?, entries(2)?, entries(3)?, entries(4)?);
    let epsilon = call.float("epsilon", 1e-5);
    let factors =
        Vec::from_iter(scale.iter().zip(variance).map(|(scale, variance)| scale / (variance + epsilon).sqrt()));
    let bias = (0..scale.len()).map(|at| shift[at] - mean[at] * factors[at]).collect();
    builder.affine(shape.into(), vec![(layer, Linear::new(Pattern::Diagonal, factors))], bias)
}

pub(super) fn instance_normalisation(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let axes = Vec::from_iter(2..call.variable(0)?.1.len());
    builder.normalised(call, &axes, [&by_channel(call, 1)?, &by_channel(call, 2)?])
}

pub(super) fn layer_normalisation(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let rank = call.variable(0)?.1.len();
    let axes = Vec::from_iter(call.axis(call.int("axis", -1), rank)?..rank);
    let shift = if call.has_input(2) { call.input(2)? } else { &Value::scalar(0.0) };
    builder.normalised(call, &axes, [call.input(1)?, shift])
}

/// MatMul and Gemm, by a constant matrix on the right.
pub(super) fn dense(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    if call.int("transA", 0) != 0 {
        return Err(Flaw::Unsupported("transA"));
    }
    let ((entries, matrix), (layer, from)) = (call.weights(1)?, call.variable(0)?);
    let (mut weights, inputs, outputs) = match (matrix, call.int("transB", 0) != 0) {
        (&[outputs, inputs], true) if from.last() == Some(&inputs) => (entries, inputs, outputs),
        (&[inputs, outputs], false) if from.last() == Some(&inputs) => {
            (transposed(&entries, inputs).into(), inputs, outputs)
        }
        _ => return Err(Flaw::Shapes(from.into(), matrix.into())),
    };
    let shape = [&from[..from.len() - 1], &[outputs]].concat();
    let mut bias = spread(if call.has_input(2) { call.constant(2)? } else { (&[0.0], &[]) }, &shape)?;
    let (alpha, beta) = (call.float("alpha", 1.0), call.float("beta", 1.0));
    if alpha != 1.0 {
        Arc::make_mut(&mut weights).iter_mut().for_each(|weight| *weight *= alpha);
    }
    bias.iter_mut().for_each(|bias| *bias *= beta);
    builder.affine(shape, vec![(layer, Linear::new(Pattern::Dense { inputs }, weights))], bias)
}
