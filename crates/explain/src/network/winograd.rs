//! 3 × 3 convolution with a quarter of the multiplications: F(4 × 4, 3 × 3) of Lavin and Gray (2016).
//!
//! A tile d of 6 × 6 inputs and a filter g give the 4 × 4 outputs Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A. The sum over channels
//! is taken inside the brackets, as 36 matrix products. Rounding errors are about ten times those of plain sums.

use pulp::{Arch, Simd, WithSimd};

use super::memory::Arena;
use super::panel::{Packed, Row, WIDTH};
use super::taps::Taps;
use super::window::{Slide, Window};

/// With fewer channels on either side, the transforms cost more than they save.
const MIN_CHANNELS: usize = 16;
/// The channels that are gathered or scattered at a time.
const BUNCH: usize = 4;

const G: [[f32; 3]; 6] = [
    [1.0 / 4.0, 0.0, 0.0],
    [-1.0 / 6.0, -1.0 / 6.0, -1.0 / 6.0],
    [-1.0 / 6.0, 1.0 / 6.0, -1.0 / 6.0],
    [1.0 / 24.0, 1.0 / 12.0, 1.0 / 6.0],
    [1.0 / 24.0, -1.0 / 12.0, 1.0 / 6.0],
    [0.0, 0.0, 1.0],
];

/// A convolution or its transpose, ready to run.
#[derive(Clone, Debug)]
pub(super) struct Winograd {
    /// For the side that is read and the side that is written: its tiles, and its channels.
    sides: [(Taps, usize); 2],
    matrices: Vec<Packed>,
}

impl Winograd {
    /// Whether a convolution of one group, with this many weights, has the right form and gains by it.
    pub fn suits(window: &Window, weights: usize) -> bool {
        let plain = |slide: Slide| {
            (slide.kernel, slide.stride, slide.dilation) == (3, 1, 1) && slide.pads[0] <= 2 && slide.output >= 3
        };
        plain(window.down) && plain(window.across) && window.channels.min(weights / window.channels / 9) >= MIN_CHANNELS
    }

    /// The transpose is a convolution too, with each filter turned round and the channels' roles exchanged.
    pub fn new(window: &Window, weights: &[f32], transposed: bool) -> Self {
        let filters = weights.as_chunks::<9>().0;
        let mut channels = [window.channels, filters.len() / window.channels];
        channels.rotate_left(transposed.into());
        let [inputs, outputs] = channels;
        // A matrix for each tap, with a row for each output.
        let taps: [Vec<f32>; 9] = std::array::from_fn(|tap| match transposed {
            false => filters.iter().map(|filter| filter[tap]).collect(),
            true => super::transposed(&Vec::from_iter(filters.iter().map(|filter| filter[8 - tap])), inputs),
        });
        let mut sum = vec![0.0; filters.len()];
        let matrix = |at: usize| {
            sum.fill(0.0);
            let factors = (0..9).map(|tap| G[at / 6][tap / 3] * G[at % 6][tap % 3]);
            factors.zip(&taps).filter(|&(factor, _)| factor != 0.0).for_each(|(factor, tap)| {
                super::add_scaled(&mut sum, factor, tap);
            });
            Packed::new(outputs, inputs, |row, column| sum[row * inputs + column])
        };
        let [down, across] = [window.down, window.across].map(|slide| match transposed {
            false => slide,
            true => Slide { input: slide.output, output: slide.input, pads: [2 - slide.pads[0], 0], ..slide },
        });
        let read = |slide: Slide| Slide { output: slide.output.div_ceil(4), kernel: 6, stride: 4, ..slide };
        let (from, to) = (Taps::filled(read(down), read(across)), Taps::filled(down.tiles(4), across.tiles(4)));
        Self { sides: [(from, inputs), (to, outputs)], matrices: (0..36).map(matrix).collect() }
    }

    /// Adds to `y`.
    pub fn apply(&self, x: &[f32], y: &mut [f32], lanes: usize, arena: &mut Arena) {
        let [(ref from, inputs), (ref to, outputs)] = self.sides;
        // An odd distance keeps the panels out of each other's cache sets. A product replaces the panel before its own.
        let distance = inputs.max(outputs) | 1;
        let mut buffers = [37 * distance, 36 * BUNCH].map(|rows| arena.take(rows * WIDTH));
        let [panels, tiles] = buffers.each_mut().map(|buffer| buffer.as_chunks_mut().0);
        let arch = Arch::new();
        for [from, next, to] in from.steps(to, lanes) {
            for first in (0..inputs).step_by(BUNCH) {
                let tiles = &mut tiles[..36 * BUNCH.min(inputs - first)];
                from.gather(x, first, tiles);
                arch.dispatch(Spread { tiles, panels: &mut panels[distance + first..], distance });
            }
            let (mut fetch_input, mut fetch_output) = (next.fetcher(x, 0..inputs), to.fetcher(y, 0..outputs));
            for (at, matrix) in self.matrices.iter().enumerate() {
                let (product, panel) = panels[at * distance..].split_at_mut(distance);
                matrix.multiply(panel, &mut product[..outputs], &mut |share| {
                    fetch_input((at as f32 + share) / 36.0);
                    fetch_output((at as f32 + share) / 36.0);
                });
            }
            drop(fetch_output);
            for first in (0..outputs).step_by(BUNCH) {
                let tiles = &mut tiles[..16 * BUNCH.min(outputs - first)];
                arch.dispatch(Collect { products: &panels[first..], distance, tiles });
                to.scatter(tiles, first, y);
            }
        }
        buffers.into_iter().for_each(|buffer| arena.give(buffer));
    }
}

/// a + factor · b.
#[inline(always)]
fn plus<S: Simd>(simd: S, a: S::f32s, factor: f32, b: S::f32s) -> S::f32s {
    simd.mul_add_e_f32s(simd.splat_f32s(factor), b, a)
}

/// Bᵀ d.
#[inline(always)]
fn spread<S: Simd>(simd: S, d: [S::f32s; 6]) -> [S::f32s; 6] {
    let (even, odd) = (plus(simd, d[4], -4.0, d[2]), plus(simd, d[3], -4.0, d[1]));
    let (even_gap, odd_gap) = (simd.sub_f32s(d[4], d[2]), simd.sub_f32s(d[3], d[1]));
    [
        plus(simd, even_gap, 4.0, simd.sub_f32s(d[0], d[2])),
        simd.add_f32s(even, odd),
        simd.sub_f32s(even, odd),
        plus(simd, even_gap, 2.0, odd_gap),
        plus(simd, even_gap, -2.0, odd_gap),
        plus(simd, simd.sub_f32s(d[5], d[3]), -4.0, odd_gap),
    ]
}

/// Aᵀ m.
#[inline(always)]
fn collect<S: Simd>(simd: S, m: [S::f32s; 6]) -> [S::f32s; 4] {
    let (near_sum, near_gap) = (simd.add_f32s(m[1], m[2]), simd.sub_f32s(m[1], m[2]));
    let (far_sum, far_gap) = (simd.add_f32s(m[3], m[4]), simd.sub_f32s(m[3], m[4]));
    [
        simd.add_f32s(simd.add_f32s(m[0], near_sum), far_sum),
        plus(simd, near_gap, 2.0, far_gap),
        plus(simd, near_sum, 4.0, far_sum),
        simd.add_f32s(plus(simd, near_gap, 8.0, far_gap), m[5]),
    ]
}

/// M t Mᵀ for a 6 × 6 matrix t of vectors, where `$transform` multiplies by M, which has `$side` rows.
macro_rules! on_both_axes {
    ($simd:ident, $transform:ident, $side:literal, |$at:ident| $read:expr => $write:expr) => {
        for vector in 0..WIDTH / S::F32_LANES {
            let mut rows = [[$simd.splat_f32s(0.0); 6]; $side];
            for column in 0..6 {
                let mut line = rows[0];
                for (row, entry) in line.iter_mut().enumerate() {
                    let $at = 6 * row + column;
                    *entry = S::as_simd_f32s(&$read).0[vector];
                }
                for (row, entry) in $transform($simd, line).into_iter().enumerate() {
                    rows[row][column] = entry;
                }
            }
            for (row, line) in rows.into_iter().enumerate() {
                for (column, entry) in $transform($simd, line).into_iter().enumerate() {
                    let $at = $side * row + column;
                    S::as_mut_simd_f32s(&mut $write).0[vector] = entry;
                }
            }
        }
    };
}

/// Puts Bᵀ d B, for each channel's tiles d, in that channel's row of the 36 panels.
struct Spread<'a> {
    tiles: &'a [Row],
    panels: &'a mut [Row],
    distance: usize,
}

impl WithSimd for Spread<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (channel, tile) in self.tiles.as_chunks::<36>().0.iter().enumerate() {
            on_both_axes!(simd, spread, 6, |at| tile[at] => self.panels[at * self.distance + channel]);
        }
    }
}

/// Puts Aᵀ m A in each channel's tiles, where m is that channel's row of the 36 products.
struct Collect<'a> {
    products: &'a [Row],
    distance: usize,
    tiles: &'a mut [Row],
}

impl WithSimd for Collect<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (channel, tile) in self.tiles.as_chunks_mut::<16>().0.iter_mut().enumerate() {
            on_both_axes!(simd, collect, 4, |at| self.products[at * self.distance + channel] => tile[at]);
        }
    }
}
