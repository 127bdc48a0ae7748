//! Convolution and pooling, of signals and pictures.

use super::arithmetic::spread;
use super::{Builder, Call, MAX_VALUE, Value, checked_size};
use crate::Flaw;
use crate::network::{Linear, Operation, Pattern, Slide, Window};

/// The most entries that one window of a convolution covers, and the most filters.
const MAX_PATCH: usize = 1 << 20;
/// The most taps in all of a pool's windows, and in a convolution's on one channel.
const MAX_LINKS: usize = 4 * MAX_VALUE;

/// The padding of one axis, given the total that `SAME` stands for.
fn pads(call: &Call, given: [usize; 2], same: usize) -> Result<[usize; 2], Flaw> {
    match call.text("auto_pad", "NOTSET") {
        b"NOTSET" => Ok(given),
        b"VALID" => Ok([0, 0]),
        b"SAME_UPPER" => Ok([same / 2, same.div_ceil(2)]),
        b"SAME_LOWER" => Ok([same.div_ceil(2), same / 2]),
        _ => Err(Flaw::Attribute("auto_pad")),
    }
}

/// The window over the first input, and the shape of an output with as many channels. The window of a ConvTranspose
/// slides over that output.
fn window(call: &Call, kernel: &[usize]) -> Result<(Window, Vec<usize>), Flaw> {
    let (&[1, channels], plane) = call.variable(0)?.1.split_at_checked(2).unwrap_or_default() else {
        return Err(Flaw::Unsupported("an input that is not one sample with channels"));
    };
    let rank = plane.len();
    if !(1..=2).contains(&rank) || kernel.len() != rank {
        return Err(Flaw::Unsupported("a window that has neither one axis nor two, or not those of its input"));
    }
    let (strides, dilations) = (call.lengths("strides", rank, 1)?, call.lengths("dilations", rank, 1)?);
    let given = call.lengths("pads", 2 * rank, 0)?;
    let (mut slides, mut shape) = ([Slide::POINT; 2], vec![1, channels]);
    for axis in 0..rank {
        let (input, kernel, stride, dilation) = (plane[axis], kernel[axis], strides[axis], dilations[axis]);
        let reach = (kernel - 1) * dilation + 1;
        let given = [given[axis], given[rank + axis]];
        if call.is("ConvTranspose") {
            let full = (input - 1) * stride + reach + call.lengths("output_padding", rank, 0)?[axis];
            let pads = pads(call, given, full.saturating_sub(input * stride))?;
            let length = full.saturating_sub(pads[0] + pads[1]);
            slides[2 - rank + axis] = Slide { input: length, output: input, kernel, stride, dilation, pads };
            shape.push(length);
            continue;
        }
        let pads = pads(call, given, ((input.div_ceil(stride) - 1) * stride + reach).saturating_sub(input))?;
        let room = (input + pads[0] + pads[1]).checked_sub(reach).ok_or(Flaw::Size)?;
        // Rounding up adds a window, unless it would start beyond the input.
        let rounds_up = call.int("ceil_mode", 0) != 0 && room.div_ceil(stride) * stride < input + pads[0];
        let output = 1 + if rounds_up { room.div_ceil(stride) } else { room / stride };
        slides[2 - rank + axis] = Slide { input, output, kernel, stride, dilation, pads };
        shape.push(output);
    }
    Ok((Window { channels, down: slides[0], across: slides[1] }, shape))
}

pub(super) fn convolution(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let ((layer, from), (weights, filters)) = (call.variable(0)?, call.weights(1)?);
    let (mut window, mut shape) = window(call, filters.get(2..).unwrap_or_default())?;
    let (groups, transposed) = (call.int("group", 1).clamp(0, MAX_PATCH as i64) as usize, call.is("ConvTranspose"));
    let mut channels = [groups.saturating_mul(filters[1]), filters[0]];
    channels.rotate_left(transposed.into());
    if channels[0] != window.channels || !filters[0].is_multiple_of(groups) {
        return Err(Flaw::Shapes(from.into(), filters.into()));
    }
    if transposed && call.attribute("output_shape").is_some() {
        return Err(Flaw::Unsupported("output_shape"));
    }
    (window.channels, shape[1]) = (filters[1], channels[1]);
    checked_size(&shape)?;
    let taps = window.taps().saturating_mul(window.positions());
    if (window.channels * window.taps()).max(filters[0]) > MAX_PATCH || taps > MAX_LINKS {
        return Err(Flaw::Size);
    }
    builder.spend(taps)?;
    let bias = if call.has_input(2) { call.constant(2)?.0 } else { &[0.0] };
    let bias = spread((bias, &[bias.len(), 1, 1][..shape.len() - 1]), &shape)?;
    let linear = Linear::new(Pattern::Convolution { window, groups, transposed }, weights);
    builder.affine(shape, vec![(layer, linear)], bias)
}

fn pool_window(call: &Call) -> Result<(Window, Vec<usize>), Flaw> {
    let rank = call.attribute("kernel_shape").ok_or(Flaw::Attribute("kernel_shape"))?.ints.len();
    let (window, shape) = window(call, &call.lengths("kernel_shape", rank, 1)?)?;
    let links = checked_size(&shape)?.saturating_mul(window.taps());
    if links <= MAX_LINKS { Ok((window, shape)) } else { Err(Flaw::Size) }
}

pub(super) fn max_pool(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (window, shape) = pool_window(call)?;
    builder.push(shape, Operation::MaxPool(call.variable(0)?.0, window))
}

pub(super) fn average_pool(builder: &mut Builder, call: &Call) -> Result<Value, Flaw> {
    let (window, shape) = pool_window(call)?;
    let (Window { down, across, .. }, mut pairs) = (window, Vec::new());
    window.pool(|to, from| pairs.push((to, from)));
    let counts_padding = call.int("count_include_pad", 0) != 0;
    let links = pairs.chunk_by(|a, b| a.0 == b.0).flat_map(|covered| {
        let (y, x) = (covered[0].0 / across.output % down.output, covered[0].0 % across.output);
        let count = if counts_padding { down.padded_taps(y) * across.padded_taps(x) } else { covered.len() };
        covered.iter().map(move |&(to, from)| (to, from, (count as f32).recip()))
    });
    builder.linear(shape, vec![(call.variable(0)?.0, Linear::sparse(links))])
}
