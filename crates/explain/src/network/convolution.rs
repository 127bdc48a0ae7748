//! Convolution as matrix products, on one panel of patches at a time.

use super::memory::Arena;
use super::panel::{Packed, WIDTH};
use super::taps::Taps;
use super::window::Window;

/// A convolution or its transpose, ready to run. Each product is a plain sum, so what should be zero is zero.
#[derive(Clone, Debug)]
pub(super) struct Direct {
    /// For the side that is read and the side that is written: its windows, and its planes in one group.
    sides: [(Taps, usize); 2],
    groups: Vec<Packed>,
}

impl Direct {
    /// `weights` has a row for each output channel, and a column for each channel and tap of the window.
    pub fn new(window: &Window, groups: usize, weights: &[f32], transposed: bool) -> Self {
        let depth = window.channels * window.taps();
        let filters = weights.len() / groups / depth;
        let pack = |weights: &[f32]| match transposed {
            false => Packed::new(filters, depth, |row, column| weights[row * depth + column]),
            true => Packed::new(depth, filters, |row, column| weights[column * depth + row]),
        };
        let points = Taps::filled(window.down.tiles(1), window.across.tiles(1));
        let mut sides = [(Taps::filled(window.down, window.across), window.channels), (points, filters)];
        sides.rotate_left(transposed.into());
        Self { sides, groups: weights.chunks(filters * depth).map(pack).collect() }
    }

    /// Adds to `y`.
    pub fn apply(&self, x: &[f32], y: &mut [f32], lanes: usize, arena: &mut Arena) {
        let [(from, inputs), (to, outputs)] = &self.sides;
        let mut buffers = self.sides.each_ref().map(|(taps, planes)| arena.take(taps.rows(*planes) * WIDTH));
        let [panel, product] = buffers.each_mut().map(|buffer| buffer.as_chunks_mut().0);
        for (group, weights) in self.groups.iter().enumerate() {
            for [from, next, to] in from.steps(to, lanes) {
                from.gather(x, group * inputs, panel);
                let mut fetch_input = next.fetcher(x, group * inputs..(group + 1) * inputs);
                let mut fetch_output = to.fetcher(y, group * outputs..(group + 1) * outputs);
                weights.multiply(panel, product, &mut move |share| {
                    fetch_input(share);
                    fetch_output(share);
                });
                to.scatter(product, group * outputs, y);
            }
        }
        buffers.into_iter().for_each(|buffer| arena.give(buffer));
    }
}
