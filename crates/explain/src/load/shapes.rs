//! Operators that rearrange or average entries, and the arithmetic on shapes that exporters write around them.

use super::{Builder, Call, Data, MAX_RANK, Value, checked_size};
use crate::Flaw;
use crate::network::Linear;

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

fn with_shape(value: &Value, shape: Vec<usize>) -> Result<Value, Flaw> {
    let size = shape.iter().try_fold(1_usize, |size, &length| size.checked_mul(length));
    if size != Some(value.size()) || shape.len() > MAX_RANK {
        return Err(Flaw::Shapes(value.shape.clone(), shape));
    }
    Ok(Value { shape, data: value.data.clone() })
}

fn vector(entries: Vec<f32>) -> Value {
    Value { shape: vec![entries.len()], data: Data::Constant(entries.into()) }
}

/// The value whose entry k is entry `sources[k]` of `value`.
fn pick(builder: &mut Builder, value: &Value, shape: Vec<usize>, sources: Vec<usize>) -> Result<Value, Flaw> {
    builder.spend(sources.len())?;
    match &value.data {
        Data::Constant(entries) => {
            Ok(Value { shape, data: Data::Constant(sources.into_iter().map(|at| entries[at]).collect()) })
        }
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
        ("value_ints", _) => Ok(vector(attribute.ints.iter().map(|&entry| entry as f32).collect())),
        ("value_floats", _) => Ok(vector(attribute.floats.clone())),
        ("value_int", _) => with_shape(&vector(vec![call.int("value_int", 0) as f32]), Vec::new()),
        ("value_float", _) => with_shape(&vector(vec![call.float("value_float", 0.0)]), Vec::new()),
        _ => Err(Flaw::Attribute("value")),
    }
}

/// The shape as the file means it, with its own batch size.
pub(super) fn shape(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let mut shape = call.input(0)?.shape.clone();
    if let (Ok(_), Some(first @ 1)) = (call.variable(0), shape.first_mut()) {
        *first = builder.batch;
    }
    let rank = shape.len() as i64;
    let end = |at: i64| (if at < 0 { at + rank } else { at }).clamp(0, rank) as usize;
    let part = shape.get(end(call.int("start", 0))..end(call.int("end", rank))).unwrap_or_default();
    Ok(vector(part.iter().map(|&length| length as f32).collect()))
}

pub(super) fn reshape(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (value, mut target) = (call.input(0)?, call.list("shape")?);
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
    call.axes(shape.len() + call.list("axes")?.len())?.into_iter().for_each(|axis| shape.insert(axis, 1));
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
    let reorder = |lengths: &[usize]| Vec::from_iter(order.iter().map(|&axis| lengths[axis]));
    let shape = reorder(&value.shape);
    let sources = offsets(&shape, &reorder(&strides(&value.shape)));
    pick(builder, value, shape, sources)
}

/// Entries of a vector, such as a shape.
pub(super) fn gather(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (value, (indices, shape)) = (call.input(0)?, call.constant(1)?);
    let [length] = value.shape[..] else { return Err(Flaw::Unsupported("an input that is not a vector")) };
    let sources = indices.iter().map(|&index| call.axis(index as i64, length)).collect::<Result<_, _>>();
    pick(builder, value, shape.into(), sources.map_err(|_| Flaw::Attribute("indices"))?)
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
        return Ok(Value { shape, data: Data::Constant(fixed.into()) });
    }
    builder.keep_samples_apart(axis == 0)?;
    builder.affine(shape, terms, fixed)
}

/// ReduceMean and GlobalAveragePool.
pub(super) fn mean(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (layer, from) = call.variable(0)?;
    let mut axes = if call.is("ReduceMean") { call.axes(from.len())? } else { (2..from.len()).collect() };
    if axes.is_empty() && call.is("ReduceMean") && call.int("noop_with_empty_axes", 0) == 0 {
        axes.extend(0..from.len());
    }
    builder.keep_samples_apart(axes.contains(&0))?;
    let kept = Vec::from_iter((0..from.len()).map(|axis| if axes.contains(&axis) { 1 } else { from[axis] }));
    let weight = (axes.iter().map(|&axis| from[axis]).product::<usize>() as f32).recip();
    let links = broadcast(&kept, from)?.into_iter().enumerate().map(|(from, to)| (to, from, weight));
    let shape = if call.int("keepdims", 1) == 0 { without(from, |axis| axes.contains(&axis)) } else { kept };
    builder.linear(shape, vec![(layer, Linear::sparse(links))])
}
