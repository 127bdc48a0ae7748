//! The loops over sites that the kernels are made of.

use faer::MatRef;
use pulp::{Arch, Simd, WithSimd};

/// The number of doubles in the widest SIMD vector.
const LANES: usize = 8;

/// [`inner_products`] is fastest for a right block with a multiple of this many columns.
pub(super) const PANEL: usize = 6;

/// Runs `kernel`, which must be inlined with all that it calls, with the widest SIMD that the processor has.
#[inline(always)]
pub(super) fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(kernel)
}

/// Asks the cache for the entry `at` of `values`, which may lie past their end. The columns of a tile are too short for
/// the processor to foresee.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(super) fn fetch(values: &[f64], at: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(values.as_ptr().wrapping_add(at).cast());
    }
}

/// out += a ∘ b, in a form that suits short slices too.
#[inline(always)]
pub(super) fn add_products(out: &mut [f64], a: &[f64], b: &[f64]) {
    #[inline(always)]
    fn sums(out: &[f64; LANES], a: &[f64; LANES], b: &[f64; LANES]) -> [f64; LANES] {
        std::array::from_fn(|lane| out[lane] + a[lane] * b[lane])
    }
    let (a, b) = (&a[..out.len()], &b[..out.len()]);
    let (Some(last), Some(last_a), Some(last_b)) = (out.last_chunk(), a.last_chunk(), b.last_chunk()) else {
        return out.iter_mut().zip(a).zip(b).for_each(|((out, a), b)| *out += a * b);
    };
    // The last vector may overlap the one before it, so it is computed first.
    let (last, whole) = (sums(last, last_a, last_b), out.len() - 1);
    for ((out, a), b) in out[..whole].as_chunks_mut().0.iter_mut().zip(a.as_chunks().0).zip(b.as_chunks().0) {
        *out = sums(out, a, b);
    }
    out[whole + 1 - LANES..].copy_from_slice(&last);
}

/// out = Σ_k a_k ∘ b_k over `count` pairs of `factors`. Up to three pairs take one pass.
#[inline(always)]
pub(super) fn sum_products<'a>(out: &mut [f64], count: usize, factors: impl Fn(usize) -> [&'a [f64]; 2]) {
    #[inline(always)]
    fn fused<const N: usize>(out: &mut [f64], factors: [[&[f64]; 2]; N]) {
        let mut factors = factors;
        for factor in factors.as_flattened_mut() {
            *factor = &factor[..out.len()];
        }
        for (at, out) in out.iter_mut().enumerate() {
            let mut sum = factors[0][0][at] * factors[0][1][at];
            for [a, b] in &factors[1..] {
                sum += a[at] * b[at];
            }
            *out = sum;
        }
    }
    match count {
        0 => out.fill(0.0),
        1 => fused(out, [factors(0)]),
        2 => fused(out, [factors(0), factors(1)]),
        _ => fused(out, [factors(0), factors(1), factors(2)]),
    }
    for [a, b] in (3..count).map(factors) {
        add_products(out, a, b);
    }
}

/// out −= values.
#[inline(always)]
pub(super) fn subtract(out: &mut [f64], values: &[f64]) {
    for (out, value) in out.iter_mut().zip(values) {
        *out -= value;
    }
}

/// out += |values|.
#[inline(always)]
pub(super) fn add_magnitudes(out: &mut [f64], values: &[f64]) {
    for (out, value) in out.iter_mut().zip(values) {
        *out += value.abs();
    }
}

/// The largest of zero and the entries of a ∘ b that are not NaN.
#[inline(always)]
pub(super) fn largest_product(a: &[f64], b: &[f64]) -> f64 {
    let larger = |largest: f64, value: f64| if value > largest { value } else { largest };
    let mut lanes = [0.0; LANES];
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        lanes = std::array::from_fn(|lane| larger(lanes[lane], a[lane] * b[lane]));
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(lanes).fold(0.0, larger)
}

/// Makes `out` hold `left`ᵀ `right` by columns, with the entries of `left` squared if `SQUARED`.
///
/// Both blocks have contiguous columns. A general matrix product would first transpose `left`, which costs more than
/// the product itself when `right` is narrow.
#[inline(never)]
pub(super) fn inner_products<const SQUARED: bool>(out: &mut Vec<f64>, left: &[&[f64]], right: MatRef<'_, f64>) {
    out.resize(left.len() * right.ncols(), 0.0);
    Arch::new().dispatch(InnerProducts::<SQUARED> { out, left, right });
}

struct InnerProducts<'a, const SQUARED: bool> {
    out: &'a mut [f64],
    left: &'a [&'a [f64]],
    right: MatRef<'a, f64>,
}

impl<const SQUARED: bool> WithSimd for InnerProducts<'_, SQUARED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // The sums of a block fill three quarters of the registers.
        if S::REGISTER_COUNT >= 32 { self.by_blocks::<S, 4>(simd) } else { self.by_blocks::<S, 2>(simd) }
    }
}

impl<const SQUARED: bool> InnerProducts<'_, SQUARED> {
    #[inline(always)]
    fn by_blocks<S: Simd, const WIDTH: usize>(self, simd: S) {
        let Self { out, left, right } = self;
        for first_right in (0..right.ncols()).step_by(PANEL) {
            let rights = columns::<PANEL>(right, first_right);
            for first_left in (0..left.len()).step_by(WIDTH) {
                let mut lefts: [&[f64]; WIDTH] = [&[]; WIDTH];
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
    fn block<S: Simd, const WIDTH: usize>(
        simd: S,
        left: [&[f64]; WIDTH],
        right: [&[f64]; PANEL],
    ) -> [[f64; WIDTH]; PANEL] {
        let zero = simd.splat_f64s(0.0);
        let (mut sums, mut a, mut b) = ([[zero; WIDTH]; PANEL], [zero; WIDTH], [zero; PANEL]);
        let (vectors, rest) = S::as_simd_f64s(left[0]);
        for at in 0..vectors.len() {
            for i in 0..WIDTH {
                a[i] = S::as_simd_f64s(left[i]).0[at];
                // As a rule, the next block of columns follows this one in memory.
                fetch(left[i], WIDTH * left[i].len() + at * S::F64_LANES);
            }
            for k in 0..PANEL {
                b[k] = S::as_simd_f64s(right[k]).0[at];
            }
            Self::accumulate(simd, &mut sums, a, b);
        }
        if !rest.is_empty() {
            for i in 0..WIDTH {
                a[i] = simd.partial_load_f64s(S::as_simd_f64s(left[i]).1);
            }
            for k in 0..PANEL {
                b[k] = simd.partial_load_f64s(S::as_simd_f64s(right[k]).1);
            }
            Self::accumulate(simd, &mut sums, a, b);
        }
        let mut totals = [[0.0; WIDTH]; PANEL];
        for k in 0..PANEL {
            for i in 0..WIDTH {
                totals[k][i] = simd.reduce_sum_f64s(sums[k][i]);
            }
        }
        totals
    }

    #[inline(always)]
    fn accumulate<S: Simd, const WIDTH: usize>(
        simd: S,
        sums: &mut [[S::f64s; WIDTH]; PANEL],
        mut left: [S::f64s; WIDTH],
        right: [S::f64s; PANEL],
    ) {
        if SQUARED {
            for a in &mut left {
                *a = simd.mul_f64s(*a, *a);
            }
        }
        for (sums, &b) in sums.iter_mut().zip(&right) {
            for (sum, &a) in sums.iter_mut().zip(&left) {
                *sum = simd.mul_add_e_f64s(a, b, *sum);
            }
        }
    }
}

/// `N` columns from `first` on. The last column stands in for any past the end.
#[inline(always)]
fn columns<'a, const N: usize>(block: MatRef<'a, f64>, first: usize) -> [&'a [f64]; N] {
    let mut columns: [&[f64]; N] = [&[]; N];
    for (at, column) in (first..).zip(&mut columns) {
        let contiguous = block.col(at.min(block.ncols() - 1)).try_as_col_major().expect("columns are contiguous");
        *column = &contiguous.as_slice()[..block.nrows()];
    }
    columns
}
