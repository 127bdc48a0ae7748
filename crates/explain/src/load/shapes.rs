//! Operators that rearrange or reduce entries, and the arithmetic on shapes that exporters write around them.

use certnet_onnx::DataType;

use super::arithmetic::common_shape;
use super::{Builder, Call, Data, MAX_RANK, Value, checked_size};
use crate::Flaw;
use crate::network::{Linear, Operation, Slide, Window};

/// The steps between neighbours on each axis, in row-major order.
fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

/// Σ index · stride for each index of `shape`, in row-major order.
fn offsets(shape: &[usize], strides: &[usize]) -> Vec<usize> {
    shape.iter().zip(strides).fold(vec![0], |starts, (&length, &stride)| {
        starts.into_iter().flat_map(|start| (0..length).map(move |index| start + index * stride)).collect()
    })
}

/// For each entry of the shape `to`, the entry of the shape `from` that is broadcast to it.
pub(super) fn broadcast(from: &[usize], to: &[usize]) -> Result<Vec<usize>, Flaw> {
    checked_size(to)?;
    if from.len() > to.len() || from.iter().rev().zip(to.iter().rev()).any(|(&from, &to)| from != to && from != 1) {
        return Err(Flaw::Shapes(from.into(), to.into()));
    }
    let mut steps = vec![0; to.len() - from.len()];
    steps.extend(strides(from).into_iter().zip(from).map(|(stride, &length)| if length == 1 { 0 } else { stride }));
    Ok(offsets(to, &steps))
}

pub(super) fn with_shape(value: &Value, shape: Vec<usize>) -> Result<Value, Flaw> {
    let size = shape.iter().try_fold(1_usize, |size, &length| size.checked_mul(length));
    if size != Some(value.size()) || shape.len() > MAX_RANK {
        return Err(Flaw::Shapes(value.shape.clone(), shape));
    }
    Ok(Value { shape, ..value.clone() })
}

fn vector(entries: Vec<f32>) -> Value {
    Value::constant(vec![entries.len()], entries)
}

fn whole(value: Value) -> Value {
    Value { is_whole: true, ..value }
}

/// The value whose entry k is entry `sources[k]` of `value`.
fn pick(builder: &mut Builder, value: &Value, shape: Vec<usize>, sources: Vec<usize>) -> Result<Value, Flaw> {
    match &value.data {
        Data::Constant(entries) => builder.constant(shape, sources.into_iter().map(|at| entries[at]).collect()),
        Data::Layer(layer) => {
            let links = sources.into_iter().enumerate().map(|(to, from)| (to, from, 1.0));
            builder.linear(shape, vec![(*layer, Linear::sparse(links))])
        }
    }
}

pub(super) fn constant(_: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let attribute = call.node.attribute.first().ok_or(Flaw::Attribute("value"))?;
    match (attribute.name.as_str(), &attribute.t) {
        ("value", Some(tensor)) => super::constant::read(tensor.clone(), None),
        ("value_ints", _) => Ok(whole(vector(attribute.ints.iter().map(|&entry| entry as f32).collect()))),
        ("value_floats", _) => Ok(vector(attribute.floats.clone())),
        ("value_int", _) => Ok(whole(Value::scalar(call.int("value_int", 0) as f32))),
        ("value_float", _) => Ok(Value::scalar(call.float("value_float", 0.0))),
        _ => Err(Flaw::Attribute("value")),
    }
}

/// The constant at `position`, as a shape.
fn lengths(call: &Call, position: usize) -> Result<Vec<usize>, Flaw> {
    Ok(call.constant(position)?.0.iter().map(|&length| length as usize).collect())
}

pub(super) fn constant_of_shape(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let entry = if call.attribute("value").is_some() { constant(builder, call)? } else { Value::scalar(0.0) };
    let filled = expanded(builder, &with_shape(&entry, Vec::new())?, &lengths(call, 0)?)?;
    Ok(Value { is_whole: entry.is_whole, ..filled })
}

pub(super) fn cast(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    match i32::try_from(call.int("to", 0)).ok().and_then(|to| DataType::try_from(to).ok()) {
        Some(DataType::Float | DataType::Double) => Ok(Value { is_whole: false, ..call.input(0)?.clone() }),
        Some(DataType::Int32 | DataType::Int64) => {
            let (entries, shape) = call.constant(0)?;
            builder.constant(shape.into(), entries.iter().map(|entry| entry.trunc()).collect()).map(whole)
        }
        _ => Err(Flaw::Unsupported("a type other than float, double, int32 and int64")),
    }
}

/// The value broadcast to the shape `to`.
pub(super) fn expanded(builder: &mut Builder, value: &Value, to: &[usize]) -> Result<Value, Flaw> {
    let sources = broadcast(&value.shape, to)?;
    if sources.len() == value.size() { with_shape(value, to.into()) } else { pick(builder, value, to.into(), sources) }
}

pub(super) fn expand(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (value, mut target) = (call.input(0)?, lengths(call, 1)?);
    if call.variable(0).is_ok() && target.first() == Some(&builder.batch) && target.len() == value.shape.len() {
        target[0] = 1;
    }
    expanded(builder, value, &common_shape(&value.shape, &target)?)
}

pub(super) fn shape(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let shape = builder.lengths(call.input(0)?);
    let rank = shape.len() as i64;
    let end = |at: i64| (if at < 0 { at + rank } else { at }).clamp(0, rank) as usize;
    let part = shape.get(end(call.int("start", 0))..end(call.int("end", rank))).unwrap_or_default();
    Ok(whole(vector(part.iter().map(|&length| length as f32).collect())))
}

pub(super) fn reshape(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (value, mut target) = (call.input(0)?, call.list(1, "shape")?);
    if let (Data::Layer(_), Some(first)) = (&value.data, target.first_mut()) {
        builder.keep_samples_apart(*first > 0 && *first != builder.batch as i64)?;
        *first = if *first == builder.batch as i64 { 1 } else { *first };
    }
    let length = |(axis, &length): (usize, &i64)| match length {
        -1 => Some(1),
        0 => value.shape.get(axis).copied(),
        _ => usize::try_from(length).ok(),
    };
    let mut shape: Vec<_> =
        target.iter().enumerate().map(length).collect::<Option<_>>().ok_or(Flaw::Attribute("shape"))?;
    if let Some(free) = target.iter().position(|&length| length == -1) {
        shape[free] = value.size() / shape.iter().fold(1, |size: usize, &length| size.saturating_mul(length));
    }
    with_shape(value, shape)
}

pub(super) fn flatten(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (value, axis) = (call.input(0)?, call.int("axis", 1));
    let axis = call.axis(axis, value.shape.len() + usize::from(axis >= 0))?;
    builder.keep_samples_apart(axis == 0)?;
    let rows = value.shape[..axis].iter().product();
    with_shape(value, vec![rows, value.size() / rows])
}

fn without(shape: &[usize], dropped: impl Fn(usize) -> bool) -> Vec<usize> {
    (0..shape.len()).filter(|&axis| !dropped(axis)).map(|axis| shape[axis]).collect()
}

pub(super) fn squeeze(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let value = call.input(0)?;
    let axes = call.axes(value.shape.len())?;
    let is_single = |axis: usize| value.shape[axis] == 1 && (axis > 0 || builder.batch == 1);
    with_shape(
        value,
        without(&value.shape, |axis| if axes.is_empty() { is_single(axis) } else { axes.contains(&axis) }),
    )
}

pub(super) fn unsqueeze(_: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let value = call.input(0)?;
    let mut shape = value.shape.clone();
    call.axes(shape.len() + call.list(1, "axes")?.len())?.into_iter().for_each(|axis| shape.insert(axis, 1));
    with_shape(value, shape)
}

pub(super) fn transpose(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let value = call.input(0)?;
    let rank = value.shape.len();
    let order =
        if call.attribute("perm").is_some() { call.lengths("perm", rank, 0)? } else { (0..rank).rev().collect() };
    if !(0..rank).all(|axis| order.contains(&axis)) {
        return Err(Flaw::Attribute("perm"));
    }
    builder.keep_samples_apart(call.variable(0).is_ok() && order.first() != Some(&0))?;
    permuted(builder, value, &order)
}

fn permuted(builder: &mut Builder, value: &Value, order: &[usize]) -> Result<Value, Flaw> {
    let reorder = |lengths: &[usize]| Vec::from_iter(order.iter().map(|&axis| lengths[axis]));
    let shape = reorder(&value.shape);
    let sources = offsets(&shape, &reorder(&strides(&value.shape)));
    pick(builder, value, shape, sources)
}

pub(super) fn depth_to_space(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let side = call.int("blocksize", 0);
    let (&[samples, depth, height, width], side @ 1..=4096) = (call.variable(0)?.1, side as usize) else {
        return Err(Flaw::Attribute("blocksize"));
    };
    let channels = depth / (side * side);
    let (blocks, order) = match call.text("mode", "DCR") {
        b"DCR" => ([samples, side, side, channels, height, width], [0, 3, 4, 1, 5, 2]),
        b"CRD" => ([samples, channels, side, side, height, width], [0, 1, 4, 2, 5, 3]),
        _ => return Err(Flaw::Attribute("mode")),
    };
    let mixed = permuted(builder, &with_shape(call.input(0)?, blocks.into())?, &order)?;
    with_shape(&mixed, vec![samples, channels, height * side, width * side])
}

pub(super) fn concat(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let first = &call.input(0)?.shape;
    let axis = call.axis(call.int("axis", 1), first.len())?;
    let parts = (0..call.node.input.len()).map(|position| call.input(position)).collect::<Result<Vec<_>, _>>()?;
    let others = |shape: &[usize]| (shape.len(), without(shape, |other| other == axis));
    if let Some(part) = parts.iter().find(|part| others(&part.shape) != others(first)) {
        return Err(Flaw::Shapes(first.clone(), part.shape.clone()));
    }
    let mut shape = first.clone();
    shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
    let (mut terms, mut fixed) = (Vec::new(), vec![0.0; checked_size(&shape)?]);
    builder.spend(fixed.len())?;
    let (steps, mut start) = (strides(&shape), 0);
    for part in parts {
        let places = offsets(&part.shape, &steps).into_iter().map(|offset| start + offset).enumerate();
        match &part.data {
            Data::Layer(layer) => terms.push((*layer, Linear::sparse(places.map(|(from, to)| (to, from, 1.0))))),
            Data::Constant(entries) => places.for_each(|(from, to)| fixed[to] = entries[from]),
        }
        start += part.shape[axis] * steps[axis];
    }
    if terms.is_empty() {
        return Ok(Value::constant(shape, fixed));
    }
    builder.keep_samples_apart(axis == 0)?;
    builder.affine(shape, terms, fixed)
}

/// The shape with a length of 1 on each of `axes`.
fn collapsed(shape: &[usize], axes: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| if axes.contains(&axis) { 1 } else { shape[axis] }).collect()
}

/// The sum over `axes`, or the mean. Those axes stay.
pub(super) fn reduced(builder: &mut Builder, value: &Value, axes: &[usize], is_mean: bool) -> Result<Value, Flaw> {
    builder.keep_samples_apart(axes.contains(&0))?;
    let (layer, kept) = (value.layer()?, collapsed(&value.shape, axes));
    let weight = if is_mean { checked_size(&kept)? as f32 / value.size() as f32 } else { 1.0 };
    let links = broadcast(&kept, &value.shape)?.into_iter().enumerate().map(|(from, to)| (to, from, weight));
    builder.linear(kept, vec![(layer, Linear::sparse(links))])
}

/// The maximum over `axes`, which are in order and stay.
fn maximum(builder: &mut Builder, value: &Value, axes: &[usize]) -> Result<Value, Flaw> {
    builder.keep_samples_apart(axes.contains(&0))?;
    axes.chunk_by(|a, b| a + 1 == *b).try_fold(value.clone(), |value, axes| {
        let parts = [0..axes[0], axes[0]..axes[0] + axes.len(), axes[0] + axes.len()..value.shape.len()];
        let [channels, length, inner] = parts.map(|part| value.shape[part].iter().product());
        let down = Slide { input: length, kernel: length, ..Slide::POINT };
        let window = Window { channels, down, across: Slide { input: inner, output: inner, ..Slide::POINT } };
        builder.push(collapsed(&value.shape, axes), Operation::MaxPool(value.layer()?, window))
    })
}

/// ReduceMean, ReduceSum, ReduceMax and the global pools.
pub(super) fn reduce(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (value, is_pool) = (call.input(0)?, builder.operator.ends_with("Pool"));
    let mut axes = if is_pool { (2..value.shape.len()).collect() } else { call.axes(value.shape.len())? };
    if axes.is_empty() && !is_pool && call.int("noop_with_empty_axes", 0) == 0 {
        axes.extend(0..value.shape.len());
    }
    let result = match builder.operator {
        "ReduceMax" | "GlobalMaxPool" => maximum(builder, value, &axes)?,
        operator => reduced(builder, value, &axes, operator != "ReduceSum")?,
    };
    let dropped = if call.int("keepdims", 1) == 0 { &axes[..] } else { &[] };
    with_shape(&result, without(&result.shape, |axis| dropped.contains(&axis)))
}
