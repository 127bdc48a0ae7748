//! Operators that act on one axis at a time: they cut, pad or resample it.

use std::ops::Range;

use super::shapes::with_shape;
use super::{Builder, Call, Data, Value, checked_size};
use crate::Flaw;
use crate::network::Linear;

/// Indices on an axis, with their weights.
type Mix = Vec<(usize, f32)>;

/// The value whose `axis` has this `length`, and at each index the sum that `mix` gives; or `fill`, if that is empty.
fn along(
    builder: &mut Builder,
    value: &Value,
    (axis, length): (usize, usize),
    fill: f32,
    mix: &dyn Fn(usize) -> Mix,
) -> Result<Value, Flaw> {
    let (mut shape, old) = (value.shape.clone(), value.shape[axis]);
    shape[axis] = length;
    let (size, inner) = (checked_size(&shape)?, shape[axis + 1..].iter().product::<usize>());
    if length == old && (0..length).all(|index| mix(index) == [(index, 1.0)]) {
        return Ok(value.clone());
    }
    let mut entries = vec![0.0; size];
    let lines = entries.chunks_mut(inner).enumerate();
    lines.filter(|(line, _)| fill != 0.0 && mix(line % length).is_empty()).for_each(|(_, line)| line.fill(fill));
    let links = (0..size / inner).flat_map(|line| {
        mix(line % length).into_iter().flat_map(move |(index, weight)| {
            let (to, from) = (line * inner, (line / length * old + index) * inner);
            (0..inner).map(move |at| (to + at, from + at, weight))
        })
    });
    match &value.data {
        Data::Constant(old) => {
            links.for_each(|(to, from, weight)| entries[to] += weight * old[from]);
            builder.constant(shape, entries)
        }
        Data::Layer(layer) => {
            builder.keep_samples_apart(axis == 0)?;
            builder.affine(shape, vec![(*layer, Linear::sparse(links))], entries)
        }
    }
}

pub(super) fn gather(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (value, (indices, lengths)) = (call.input(0)?, call.constant(1)?);
    let axis = call.axis(call.int("axis", 0), value.shape.len())?;
    builder.keep_samples_apart(axis == 0 && call.variable(0).is_ok())?;
    let sources = indices.iter().map(|&index| call.axis(index as i64, value.shape[axis]));
    let sources = sources.collect::<Result<Vec<_>, _>>().map_err(|_| Flaw::Attribute("indices"))?;
    let picked = along(builder, value, (axis, sources.len()), 0.0, &|at| vec![(sources[at], 1.0)])?;
    with_shape(&picked, [&value.shape[..axis], lengths, &value.shape[axis + 1..]].concat())
}

/// The `axes` at this input or attribute, which by default are the first `count`.
fn listed_axes(call: &Call, position: usize, count: usize) -> Result<Vec<usize>, Flaw> {
    let (mut axes, rank) = (call.list(position, "axes")?, call.input(0)?.shape.len());
    if axes.is_empty() {
        axes.extend(0..count as i64);
    }
    let axes = axes.into_iter().map(|axis| call.axis(axis, rank)).collect::<Result<Vec<_>, _>>()?;
    if axes.len() == count && count <= rank { Ok(axes) } else { Err(Flaw::Attribute("axes")) }
}

pub(super) fn slice(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (starts, ends, steps) = (call.list(1, "starts")?, call.list(2, "ends")?, call.list(4, "steps")?);
    let mut value = call.input(0)?.clone();
    for (at, axis) in listed_axes(call, 3, starts.len())?.into_iter().enumerate() {
        let (start, &end) = (starts[at], ends.get(at).ok_or(Flaw::Attribute("ends"))?);
        let (length, step) = (builder.lengths(&value)[axis] as i64, steps.get(at).copied().unwrap_or(1));
        let place = |at: i64, low, high| (if at < 0 { at + length } else { at }).clamp(low, high);
        let (start, end) = match step {
            0 => return Err(Flaw::Attribute("steps")),
            1.. => (place(start, 0, length), place(end, 0, length)),
            _ => (place(start, 0, length - 1), place(end, -1, length - 1)),
        };
        let count = (((end - start) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs());
        if (start, count) != (0, length as u64) {
            builder.keep_samples_apart(axis == 0 && call.variable(0).is_ok())?;
            let source = |at: usize| vec![((start + at as i64 * step) as usize, 1.0)];
            value = along(builder, &value, (axis, count as usize), 0.0, &source)?;
        }
    }
    Ok(value)
}

/// The part that is the call's output.
pub(super) fn split(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let value = call.input(0)?;
    let axis = call.axis(call.int("axis", 0), value.shape.len())?;
    builder.keep_samples_apart(axis == 0 && call.variable(0).is_ok())?;
    let (length, parts) = (value.shape[axis], call.node.output.len());
    let sizes = call.list(1, "split")?;
    let fits = sizes.len() == parts && sizes.iter().all(|size| (0..=length as i64).contains(size));
    let start = |part: usize| match sizes.is_empty() {
        true => Ok(length.min(part * length.div_ceil(parts.max(1)))),
        false if fits && sizes.iter().sum::<i64>() == length as i64 => Ok(sizes[..part].iter().sum::<i64>() as usize),
        false => Err(Flaw::Attribute("split")),
    };
    let Range { start, end } = start(call.output)?..start(call.output + 1)?;
    along(builder, value, (axis, end - start), 0.0, &|at| vec![(start + at, 1.0)])
}

pub(super) fn pad(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (pads, fill) = (call.list(1, "pads")?, call.number(2, "value", 0.0)?);
    let mut value = call.input(0)?.clone();
    let source: fn(i64, i64) -> Option<i64> = match call.text("mode", "constant") {
        b"constant" => |at, length| (0..length).contains(&at).then_some(at),
        b"edge" => |at, length| Some(at.clamp(0, length - 1)),
        b"wrap" => |at, length| Some(at.rem_euclid(length)),
        b"reflect" => |at, length| Some(length - 1 - (at.rem_euclid((2 * length - 2).max(1)) - (length - 1)).abs()),
        _ => return Err(Flaw::Attribute("mode")),
    };
    if pads.is_empty() || pads.len() % 2 != 0 || pads.iter().any(|&pad| i32::try_from(pad).is_err()) {
        return Err(Flaw::Attribute("pads"));
    }
    for (at, axis) in listed_axes(call, 3, pads.len() / 2)?.into_iter().enumerate() {
        let (before, length) = (pads[at], value.shape[axis] as i64);
        let padded = (before + length + pads[pads.len() / 2 + at]).max(0) as usize;
        let mix = |at: usize| Vec::from_iter(source(at as i64 - before, length).map(|from| (from as usize, 1.0)));
        value = along(builder, &value, (axis, padded), fill, &mix)?;
    }
    Ok(value)
}

/// Resize, and the Upsample of old operator sets.
pub(super) fn resize(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let stretches = call.text("keep_aspect_ratio_policy", "stretch") == b"stretch";
    if call.int("antialias", 0) != 0 || call.int("exclude_outside", 0) != 0 || !stretches {
        return Err(Flaw::Unsupported("antialias, exclude_outside or keep_aspect_ratio_policy"));
    }
    let is_old = call.node.input.len() <= 2;
    let (scales, sizes) = (call.numbers(if is_old { 1 } else { 2 }, "scales")?, call.numbers(3, "sizes")?);
    // The position in the input of an index in the output, given the scale and both lengths.
    let usual = if is_old { "asymmetric" } else { "half_pixel" };
    let place: fn(f32, f32, [f32; 2]) -> f32 = match call.text("coordinate_transformation_mode", usual) {
        b"asymmetric" => |at, scale, _| at / scale,
        b"half_pixel" => |at, scale, _| (at + 0.5) / scale - 0.5,
        b"pytorch_half_pixel" => |at, scale, [_, new]| if new > 1.0 { (at + 0.5) / scale - 0.5 } else { 0.0 },
        b"align_corners" => |at, _, [old, new]| at * (old - 1.0) / (new - 1.0).max(1.0),
        b"tf_half_pixel_for_nn" => |at, scale, _| (at + 0.5) / scale,
        _ => return Err(Flaw::Attribute("coordinate_transformation_mode")),
    };
    let neighbours = interpolation(call, is_old)?;
    if scales.is_empty() == sizes.is_empty() {
        return Err(Flaw::Attribute("scales"));
    }
    let mut value = call.input(0)?.clone();
    for (at, axis) in listed_axes(call, usize::MAX, scales.len().max(sizes.len()))?.into_iter().enumerate() {
        let old = builder.lengths(&value)[axis] as f32;
        let scale = scales.get(at).copied().unwrap_or_else(|| sizes[at] / old);
        let new = sizes.get(at).copied().unwrap_or((old * scale).floor());
        if scale != 1.0 {
            builder.keep_samples_apart(axis == 0)?;
            let mix = |index: usize| {
                let neighbours = neighbours(place(index as f32, scale, [old, new])).into_iter();
                let weighted = neighbours.filter(|&(_, weight)| weight != 0.0);
                weighted.map(|(from, weight)| (from.clamp(0.0, old - 1.0) as usize, weight)).collect()
            };
            value = along(builder, &value, (axis, new as usize), 0.0, &mix)?;
        }
    }
    Ok(value)
}

/// The whole positions near a position, with their weights.
type Neighbours = Box<dyn Fn(f32) -> Vec<(f32, f32)>>;

fn interpolation(call: &Call, is_old: bool) -> Result<Neighbours, Flaw> {
    let a = call.float("cubic_coeff_a", -0.75);
    // Keys' kernel, at a distance of at most 2.
    let cubic = move |t: f32| match t <= 1.0 {
        true => ((a + 2.0) * t - (a + 3.0)) * t * t + 1.0,
        false => a * (((t - 5.0) * t + 8.0) * t - 4.0),
    };
    let rounding = call.text("nearest_mode", if is_old { "floor" } else { "round_prefer_floor" });
    Ok(match (call.text("mode", "nearest"), rounding) {
        (b"nearest", b"floor") => Box::new(|x| vec![(x.floor(), 1.0)]),
        (b"nearest", b"ceil") => Box::new(|x| vec![(x.ceil(), 1.0)]),
        (b"nearest", b"round_prefer_floor") => Box::new(|x| vec![((x - 0.5).ceil(), 1.0)]),
        (b"nearest", b"round_prefer_ceil") => Box::new(|x| vec![((x + 0.5).floor(), 1.0)]),
        (b"linear" | b"bilinear", _) => {
            Box::new(|x| [0.0, 1.0].map(|k| x.floor() + k).map(|at| (at, 1.0 - (x - at).abs())).into())
        }
        (b"cubic", _) => {
            Box::new(move |x| [-1.0, 0.0, 1.0, 2.0].map(|k| x.floor() + k).map(|at| (at, cubic((x - at).abs()))).into())
        }
        _ => return Err(Flaw::Attribute("mode")),
    })
}
