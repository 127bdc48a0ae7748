//! Inner products of a tile's columns, in single or double precision.

use std::ops::{Add, AddAssign, Mul};

use faer::MatRef;
use pulp::{Arch, Simd, WithSimd};

/// [`inner_products`] is fastest for a right block with a multiple of this many columns.
pub(super) const PANEL: usize = 6;

/// `f32` or `f64`, with its SIMD vectors.
pub(super) trait Real:
    Copy + Default + Into<f64> + Add<Output = Self> + AddAssign + Mul<Output = Self> + 'static
{
    type Lanes<S: Simd>: Copy;
    /// Whole vectors, and the rest.
    fn split<S: Simd>(values: &[Self]) -> (&[Self::Lanes<S>], &[Self]);
    fn zero<S: Simd>(simd: S) -> Self::Lanes<S>;
    /// Less than a vector, padded with zeros.
    fn load<S: Simd>(simd: S, values: &[Self]) -> Self::Lanes<S>;
    fn mul_add<S: Simd>(simd: S, a: Self::Lanes<S>, b: Self::Lanes<S>, c: Self::Lanes<S>) -> Self::Lanes<S>;
    fn total<S: Simd>(simd: S, lanes: Self::Lanes<S>) -> Self;
}

macro_rules! real {
    ($real:ty: $lanes:ident, $split:ident, $splat:ident, $load:ident, $mul_add:ident, $total:ident) => {
        impl Real for $real {
            type Lanes<S: Simd> = S::$lanes;
            #[inline(always)]
            fn split<S: Simd>(values: &[Self]) -> (&[S::$lanes], &[Self]) {
                S::$split(values)
            }
            #[inline(always)]
            fn zero<S: Simd>(simd: S) -> S::$lanes {
                simd.$splat(0.0)
            }
            #[inline(always)]
            fn load<S: Simd>(simd: S, values: &[Self]) -> S::$lanes {
                simd.$load(values)
            }
            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, a: S::$lanes, b: S::$lanes, c: S::$lanes) -> S::$lanes {
                simd.$mul_add(a, b, c)
            }
            #[inline(always)]
            fn total<S: Simd>(simd: S, lanes: S::$lanes) -> Self {
                simd.$total(lanes)
            }
        }
    };
}

real!(f32: f32s, as_simd_f32s, splat_f32s, partial_load_f32s, mul_add_e_f32s, reduce_sum_f32s);
real!(f64: f64s, as_simd_f64s, splat_f64s, partial_load_f64s, mul_add_e_f64s, reduce_sum_f64s);

/// The most roundings behind a term of [`inner_products`] in single precision, for columns of this `length`.
pub(super) fn single_roundings(length: usize) -> usize {
    struct Width;
    impl WithSimd for Width {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::F32_LANES
        }
    }
    let lanes = Arch::new().dispatch(Width);
    length.div_ceil(lanes) + lanes
}

/// Makes `out` hold `left`ᵀ `right` by columns, with the entries of `left` squared if `SQUARED`.
///
/// Both blocks have contiguous columns. A general matrix product would first transpose `left`, which costs more than
/// the product itself when `right` is narrow.
#[inline(never)]
pub(super) fn inner_products<T: Real, const SQUARED: bool>(out: &mut Vec<T>, left: &[&[T]], right: MatRef<'_, T>) {
    out.resize(left.len() * right.ncols(), T::default());
    Arch::new().dispatch(InnerProducts::<T, SQUARED> { out, left, right });
}

struct InnerProducts<'a, T, const SQUARED: bool> {
    out: &'a mut [T],
    left: &'a [&'a [T]],
    right: MatRef<'a, T>,
}

impl<T: Real, const SQUARED: bool> WithSimd for InnerProducts<'_, T, SQUARED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // The sums of a block fill three quarters of the registers.
        if S::REGISTER_COUNT >= 32 { self.by_blocks::<S, 4>(simd) } else { self.by_blocks::<S, 2>(simd) }
    }
}

impl<T: Real, const SQUARED: bool> InnerProducts<'_, T, SQUARED> {
    #[inline(always)]
    fn by_blocks<S: Simd, const WIDTH: usize>(self, simd: S) {
        let Self { out, left, right } = self;
        for first_right in (0..right.ncols()).step_by(PANEL) {
            let rights = columns::<T, PANEL>(right, first_right);
            for first_left in (0..left.len()).step_by(WIDTH) {
                let mut lefts: [&[T]; WIDTH] = [&[]; WIDTH];
                for (at, column) in (first_left..).zip(&mut lefts) {
                    *column = &left[at.min(left.len() - 1)][..right.nrows()];
                }
                let totals = Self::block(simd, lefts, rights);
                for (out, totals) in out[first_right * left.len()..].chunks_exact_mut(left.len()).zip(totals) {
                    match out[first_left..].first_chunk_mut() {
                        Some(out) => *out = totals,
                        None => out[first_left..].copy_from_slice(&totals[..left.len() - first_left]),
                    }
                }
            }
        }
    }

    /// The loops are plain so that they unroll, which keeps the sums in registers.
    #[inline(always)]
    fn block<S: Simd, const WIDTH: usize>(simd: S, left: [&[T]; WIDTH], right: [&[T]; PANEL]) -> [[T; WIDTH]; PANEL] {
        let zero = T::zero(simd);
        let (mut sums, mut a, mut b) = ([[zero; WIDTH]; PANEL], [zero; WIDTH], [zero; PANEL]);
        let (vectors, rest) = T::split::<S>(left[0]);
        for at in 0..vectors.len() {
            for i in 0..WIDTH {
                a[i] = T::split::<S>(left[i]).0[at];
                // As a rule, the next block of columns follows this one in memory.
                fetch(left[i], WIDTH * left[i].len() + at * size_of::<T::Lanes<S>>() / size_of::<T>());
            }
            for k in 0..PANEL {
                b[k] = T::split::<S>(right[k]).0[at];
            }
            Self::accumulate(simd, &mut sums, a, b);
        }
        if !rest.is_empty() {
            for i in 0..WIDTH {
                a[i] = T::load(simd, T::split::<S>(left[i]).1);
            }
            for k in 0..PANEL {
                b[k] = T::load(simd, T::split::<S>(right[k]).1);
            }
            Self::accumulate(simd, &mut sums, a, b);
        }
        let mut totals = [[T::default(); WIDTH]; PANEL];
        for k in 0..PANEL {
            for i in 0..WIDTH {
                totals[k][i] = T::total(simd, sums[k][i]);
            }
        }
        totals
    }

    #[inline(always)]
    fn accumulate<S: Simd, const WIDTH: usize>(
        simd: S,
        sums: &mut [[T::Lanes<S>; WIDTH]; PANEL],
        mut left: [T::Lanes<S>; WIDTH],
        right: [T::Lanes<S>; PANEL],
    ) {
        if SQUARED {
            for a in &mut left {
                *a = T::mul_add(simd, *a, *a, T::zero(simd));
            }
        }
        for (sums, &b) in sums.iter_mut().zip(&right) {
            for (sum, &a) in sums.iter_mut().zip(&left) {
                *sum = T::mul_add(simd, a, b, *sum);
            }
        }
    }
}

/// `N` columns from `first` on. The last column stands in for any past the end.
#[inline(always)]
fn columns<'a, T, const N: usize>(block: MatRef<'a, T>, first: usize) -> [&'a [T]; N] {
    let mut columns: [&[T]; N] = [&[]; N];
    for (at, column) in (first..).zip(&mut columns) {
        let contiguous = block.col(at.min(block.ncols() - 1)).try_as_col_major().expect("columns are contiguous");
        *column = &contiguous.as_slice()[..block.nrows()];
    }
    columns
}

/// Asks the cache for the entry `at` of `values`, which may lie past their end. The columns of a tile are too short for
/// the processor to foresee.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn fetch<T>(values: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(values.as_ptr().wrapping_add(at).cast());
    }
}
