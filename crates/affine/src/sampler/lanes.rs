//! Direct solves with a different matrix in each SIMD lane.

use pulp::{Arch, Simd, WithSimd};

use crate::SolveError;
use crate::cholesky::{ByLane, Structure, Triangle, eliminate, rows_of};

/// The lanes of this processor's widest vector.
pub(super) fn count() -> usize {
    struct Count;
    impl WithSimd for Count {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::F64_LANES
        }
    }
    Arch::new().dispatch(Count)
}

pub(super) fn factor(structure: &Structure, matrices: &[f64], factors: &mut [f64]) -> Result<(), SolveError> {
    struct Factor<'a>(&'a Structure, &'a [f64], &'a mut [f64]);
    impl WithSimd for Factor<'_> {
        type Output = f64;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            simd.reduce_sum_f64s(eliminate(simd, self.0, S::as_simd_f64s(self.1).0, S::as_mut_simd_f64s(self.2).0))
        }
    }
    let health = Arch::new().dispatch(Factor(structure, matrices, factors));
    if health.is_finite() { Ok(()) } else { Err(SolveError::NotPositiveDefinite) }
}

/// Solves in place, for `vectors` whose rows are in the factor's order.
pub(super) fn solve(structure: &Structure, factors: &[f64], vectors: &mut [f64]) {
    struct Solve<'a>(&'a Structure, &'a [f64], &'a mut [f64]);
    impl WithSimd for Solve<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let triangle = Triangle::<S, ByLane> { simd, values: S::as_simd_f64s(self.1).0 };
            triangle.forward(self.0, rows_of::<S, 1>(self.2));
            triangle.backward(self.0, rows_of::<S, 1>(self.2));
        }
    }
    Arch::new().dispatch(Solve(structure, factors, vectors));
}
