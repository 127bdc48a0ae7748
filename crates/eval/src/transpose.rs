//! Transposes a square of vectors in registers. pulp has no shuffles that serve every instruction set.

use pulp::Simd;
use pulp::bytemuck::cast_slice_mut;

/// Lane j of vector i changes places with lane i of vector j. There are as many vectors as lanes.
#[inline(always)]
pub(crate) fn transpose<S: Simd>(simd: S, square: &mut [S::f64s]) {
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    let any: &dyn std::any::Any = &simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(&simd) = any.downcast_ref() {
        return x86::eight(simd, &mut cast_slice_mut(square).as_chunks_mut().0[0]);
    } else if let Some(&simd) = any.downcast_ref() {
        return x86::four(simd, &mut cast_slice_mut(square).as_chunks_mut().0[0]);
    }
    let numbers: &mut [f64] = cast_slice_mut(square);
    for i in 0..S::F64_LANES {
        (0..i).for_each(|j| numbers.swap(i * S::F64_LANES + j, j * S::F64_LANES + i));
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256d, __m512d};

    use pulp::x86::{V3, V4};
    use pulp::{cast, f64x4, f64x8};

    #[inline(always)]
    pub fn eight(V4 { avx512f: f, .. }: V4, square: &mut [f64x8; 8]) {
        let mut v: [__m512d; 8] = cast(*square);
        for i in [0, 2, 4, 6] {
            (v[i], v[i + 1]) = (f._mm512_unpacklo_pd(v[i], v[i + 1]), f._mm512_unpackhi_pd(v[i], v[i + 1]));
        }
        // The even pairs of lanes of two vectors, and the odd ones.
        for (i, k) in [(0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7)] {
            (v[i], v[k]) = (f._mm512_shuffle_f64x2::<0x88>(v[i], v[k]), f._mm512_shuffle_f64x2::<0xdd>(v[i], v[k]));
        }
        *square = cast(v);
    }

    #[inline(always)]
    pub fn four(V3 { avx: f, .. }: V3, square: &mut [f64x4; 4]) {
        let mut v: [__m256d; 4] = cast(*square);
        for i in [0, 2] {
            (v[i], v[i + 1]) = (f._mm256_unpacklo_pd(v[i], v[i + 1]), f._mm256_unpackhi_pd(v[i], v[i + 1]));
        }
        for (i, k) in [(0, 2), (1, 3)] {
            (v[i], v[k]) = (f._mm256_permute2f128_pd::<0x20>(v[i], v[k]), f._mm256_permute2f128_pd::<0x31>(v[i], v[k]));
        }
        *square = cast(v);
    }
}
