//! Sums of products, on rows of SIMD lanes, and the dispatch of kernels.

use pulp::Simd;

/// The width of a tile: four AVX-512 registers.
pub(crate) const LANES: usize = 32;

/// One row of a tile.
pub(crate) type Lanes = [f64; LANES];

/// The sum over `items` of the product of two `factors`, which are asked for one SIMD vector of the lanes at a time.
#[inline(always)]
pub(crate) fn sum_products<S: Simd, T>(
    simd: S,
    items: impl Iterator<Item = T>,
    factors: impl Fn(&T, usize) -> [S::f64s; 2],
) -> Lanes {
    // The inner loop has a fixed length, so the sums stay in registers.
    let (mut sums, vectors) = ([simd.splat_f64s(0.0); LANES], LANES / S::F64_LANES);
    for item in items {
        for (at, sum) in sums[..vectors].iter_mut().enumerate() {
            let [a, b] = factors(&item, at);
            *sum = simd.mul_add_e_f64s(a, b, *sum);
        }
    }
    let mut lanes = [0.0; LANES];
    S::as_mut_simd_f64s(&mut lanes).0.copy_from_slice(&sums[..vectors]);
    lanes
}

/// Runs `kernel`, which must be inlined with all that it calls, with the widest SIMD that the processor has.
#[inline(always)]
pub(crate) fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(kernel)
}
