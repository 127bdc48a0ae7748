//! Loops over values that hold some samples side by side. A lane never meets another, and its arithmetic is the same
//! however many there are, so the number of lanes changes no result.

use pulp::Arch;

/// The most samples side by side. Their number is a power of two.
pub(super) const MAX_LANES: usize = 16;

/// Runs `work` with the processor's widest instructions. It must be inlined, and so must all that it calls.
#[inline(always)]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// Calls a function whose constant parameter is the number of lanes.
macro_rules! with_lanes {
    ($lanes:expr, $function:ident $arguments:tt) => {
        $crate::network::lanes::vectorised(
            #[inline(always)]
            || match $lanes {
                1 => $function::<1> $arguments,
                2 => $function::<2> $arguments,
                4 => $function::<4> $arguments,
                8 => $function::<8> $arguments,
                _ => $function::<{ $crate::network::lanes::MAX_LANES }> $arguments,
            },
        )
    };
}
pub(super) use with_lanes;

/// A value's entries, each with its `L` lanes.
#[inline(always)]
pub(super) fn entries<const L: usize>(value: &[f32]) -> &[[f32; L]] {
    value.as_chunks().0
}

#[inline(always)]
pub(super) fn entries_mut<const L: usize>(value: &mut [f32]) -> &mut [[f32; L]] {
    value.as_chunks_mut().0
}

/// In a loop over entries, keeps the compiler from making vectors across them, which needs slow gathers.
#[inline(always)]
pub(super) fn keep_entries_apart<const L: usize>() {
    if L > 1 {
        std::hint::black_box(());
    }
}

/// Joins two entries, lane by lane.
#[inline(always)]
pub(super) fn join<const L: usize>(mut a: [f32; L], b: [f32; L], join: impl Fn(f32, f32) -> f32) -> [f32; L] {
    for lane in 0..L {
        a[lane] = join(a[lane], b[lane]);
    }
    a
}

/// y + weight · x.
#[inline(always)]
pub(super) fn plus_scaled<const L: usize>(y: [f32; L], weight: f32, x: [f32; L]) -> [f32; L] {
    join(y, x, |y, x| y + weight * x)
}

/// y = change(y, x), entry by entry.
#[inline(always)]
pub(super) fn update(y: &mut [f32], x: &[f32], change: impl Fn(f32, f32) -> f32) {
    vectorised(
        #[inline(always)]
        || {
            for (y, &x) in y.iter_mut().zip(x) {
                *y = change(*y, x);
            }
        },
    );
}

/// Puts the `rows` side by side in `value`. Spare lanes repeat the last row.
#[inline(always)]
pub(super) fn interleave<const L: usize>(rows: &[f32], value: &mut [f32]) {
    let length = value.len() / L;
    let rows: [_; L] = std::array::from_fn(|lane| &rows[(lane * length).min(rows.len() - length)..][..length]);
    for (at, entry) in entries_mut::<L>(value).iter_mut().enumerate() {
        for lane in 0..L {
            entry[lane] = rows[lane][at];
        }
        keep_entries_apart::<L>();
    }
}

/// Fills the `rows` from the first lanes of `value`.
#[inline(always)]
pub(super) fn separate<const L: usize>(value: &[f32], rows: &mut [f32]) {
    /// The entries that stay in the cache while each lane is copied.
    const PIECE: usize = 256;
    let length = value.len() / L;
    for (piece, entries) in entries::<L>(value).chunks(PIECE).enumerate() {
        for (lane, row) in rows.chunks_mut(length).enumerate() {
            row[piece * PIECE..].iter_mut().zip(entries).for_each(|(x, entry)| *x = entry[lane % L]);
        }
    }
}
