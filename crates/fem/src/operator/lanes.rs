//! The loops over sites that the kernels are made of.

use pulp::Arch;

use super::inner::Real;

/// The number of doubles in the widest SIMD vector.
const LANES: usize = 8;

/// Runs `kernel`, which must be inlined with all that it calls, with the widest SIMD that the processor has.
#[inline(always)]
pub(super) fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(kernel)
}

/// out += a ∘ b, in a form that suits short slices too.
#[inline(always)]
pub(super) fn add_products<T: Real>(out: &mut [T], a: &[T], b: &[T]) {
    #[inline(always)]
    fn sums<T: Real>(out: &[T; LANES], a: &[T; LANES], b: &[T; LANES]) -> [T; LANES] {
        std::array::from_fn(|lane| out[lane] + a[lane] * b[lane])
    }
    let (a, b) = (&a[..out.len()], &b[..out.len()]);
    let (Some(last), Some(last_a), Some(last_b)) = (out.last_chunk(), a.last_chunk(), b.last_chunk()) else {
        return out.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out += a * b);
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
pub(super) fn sum_products<'a, T: Real>(out: &mut [T], count: usize, factors: impl Fn(usize) -> [&'a [T]; 2]) {
    #[inline(always)]
    fn fused<T: Real, const N: usize>(out: &mut [T], factors: [[&[T]; 2]; N]) {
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
        0 => out.fill(T::default()),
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
