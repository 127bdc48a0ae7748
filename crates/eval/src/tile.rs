//! Tiles: one value at several points, across the lanes of a few vectors.

use std::cell::Cell;

use certnet_gpc::Range;
use pulp::Simd;
use pulp::bytemuck::{cast_slice, cast_slice_mut};

use crate::transpose::transpose;

const MOST_LANES: usize = 16;

/// One value at `N` vectors' worth of points.
pub(crate) type Tile<S, const N: usize> = [<S as Simd>::f64s; N];

/// The tile whose vector `i` is the expression. A closure could be compiled without the caller's SIMD features.
macro_rules! tile {
    ($i:ident => $vector:expr) => {{
        let mut tile: $crate::tile::Tile<S, N> = [pulp::bytemuck::Zeroable::zeroed(); N];
        #[allow(clippy::needless_range_loop)]
        for $i in 0..N {
            tile[$i] = $vector;
        }
        tile
    }};
}
pub(crate) use tile;

thread_local! {
    static SPARE: Cell<Vec<f64>> = const { Cell::new(Vec::new()) };
}

/// Working memory that each thread keeps between calls.
pub(crate) struct Scratch(Vec<f64>);

impl Scratch {
    pub fn take() -> Self {
        Self(SPARE.take())
    }

    /// `count` tiles that hold anything. They start on a cache line, which pulp's vector types do not ask for.
    #[inline(always)]
    pub fn tiles<S: Simd, const N: usize>(&mut self, count: usize) -> &mut [Tile<S, N>] {
        const LINE: usize = 8;
        let length = count * N * S::F64_LANES;
        if self.0.len() < length + LINE {
            self.0 = vec![0.0; length + LINE];
        }
        let start = self.0.as_ptr().align_offset(LINE * size_of::<f64>()).min(LINE);
        cast_slice_mut(&mut self.0[start..][..length]).as_chunks_mut().0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        SPARE.set(std::mem::take(&mut self.0));
    }
}

/// The numbers of one tile, by point.
#[inline(always)]
pub(crate) fn lanes<S: Simd, const N: usize>(tile: &Tile<S, N>) -> &[f64] {
    cast_slice(tile)
}

/// A parameter's range, with the reciprocal that [`Range::to_unit`] multiplies by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub range: Range,
    pub scale: f64,
}

impl Axis {
    pub fn new(range: Range) -> Self {
        Self { range, scale: range.radius().recip() }
    }

    /// The y of each `x`. The lanes whose `x` is out of range are cleared in `inside`.
    #[inline(always)]
    fn to_unit<S: Simd>(self, simd: S, x: S::f64s, inside: &mut S::m64s) -> S::f64s {
        let above = simd.less_than_or_equal_f64s(simd.splat_f64s(self.range.low()), x);
        let below = simd.less_than_or_equal_f64s(x, simd.splat_f64s(self.range.high()));
        *inside = simd.and_m64s(*inside, simd.and_m64s(above, below));
        simd.mul_f64s(simd.sub_f64s(x, simd.splat_f64s(self.range.centre())), simd.splat_f64s(self.scale))
    }
}

/// Puts the y of the first `rows` rows of `points` into the first tiles, and tells whether all are in the box.
/// Lanes past the last row repeat it.
#[inline(always)]
pub(crate) fn load<S: Simd, const N: usize>(
    simd: S,
    axes: &[Axis],
    points: &[f64],
    rows: usize,
    tiles: &mut [Tile<S, N>],
) -> bool {
    let (dimension, zero) = (axes.len(), simd.splat_f64s(0.0));
    let tiles = &mut tiles[..dimension];
    let mut inside = simd.equal_f64s(zero, zero);
    for vector in 0..N {
        let mut sources = [&points[..dimension]; MOST_LANES];
        for (lane, source) in sources[..S::F64_LANES].iter_mut().enumerate() {
            *source = &points[(vector * S::F64_LANES + lane).min(rows - 1) * dimension..][..dimension];
        }
        let whole_squares = dimension - dimension % S::F64_LANES;
        for first in (0..whole_squares).step_by(S::F64_LANES) {
            let (axes, tiles) = (&axes[first..][..S::F64_LANES], &mut tiles[first..][..S::F64_LANES]);
            let mut square = [zero; MOST_LANES];
            for lane in 0..S::F64_LANES {
                square[lane] = S::as_simd_f64s(&sources[lane][first..][..S::F64_LANES]).0[0];
            }
            transpose(simd, &mut square[..S::F64_LANES]);
            for lane in 0..S::F64_LANES {
                tiles[lane][vector] = axes[lane].to_unit(simd, square[lane], &mut inside);
            }
        }
        for variable in whole_squares..dimension {
            let mut x = [zero];
            for (lane, source) in cast_slice_mut::<_, f64>(&mut x).iter_mut().zip(&sources) {
                *lane = source[variable];
            }
            tiles[variable][vector] = axes[variable].to_unit(simd, x[0], &mut inside);
        }
    }
    simd.reduce_max_f64s(simd.select_f64s(inside, zero, simd.splat_f64s(1.0))) == 0.0
}

/// Writes a tile into one column of `rows`, which are `width` numbers long.
#[inline(always)]
pub(crate) fn store<S: Simd, const N: usize>(tile: &Tile<S, N>, rows: &mut [f64], width: usize, column: usize) {
    for (target, &value) in rows[column..].iter_mut().step_by(width).zip(lanes::<S, N>(tile)) {
        *target = value;
    }
}

/// How many of `rows` go into tiles of `N` vectors. A rest that fits in one vector is cheaper in a tile of one.
#[inline(always)]
pub(crate) fn rows_in_wide_tiles<S: Simd, const N: usize>(rows: usize) -> usize {
    let rest = rows % (N * S::F64_LANES);
    if rest <= S::F64_LANES { rows - rest } else { rows }
}
