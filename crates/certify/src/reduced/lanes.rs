//! Small dense algebra with another problem in each SIMD lane.

use std::array::from_fn;

use pulp::{Arch, Simd, WithSimd};

use crate::sparse::{LANES, Lanes, sum_products};

/// Σ_k a_k b_k in each lane.
pub(super) fn dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    Arch::new().dispatch(Dot(a, b))
}

/// Solves in place for the entries of `x` after the first `known`, whose right-hand sides they hold.
/// `matrix` is the lower triangle by rows, and is overwritten.
pub(super) fn solve(matrix: &mut [Lanes], x: &mut [Lanes], known: usize) {
    Arch::new().dispatch(Solve { matrix, x, known });
}

struct Dot<'a>(&'a [Lanes], &'a [Lanes]);

impl WithSimd for Dot<'_> {
    type Output = Lanes;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Lanes {
        sum_products(
            simd,
            self.0.iter().zip(self.1),
            #[inline(always)]
            |(a, b), at| [S::as_simd_f64s(*a).0[at], S::as_simd_f64s(*b).0[at]],
        )
    }
}

struct Solve<'a> {
    matrix: &'a mut [Lanes],
    x: &'a mut [Lanes],
    known: usize,
}

impl WithSimd for Solve<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { matrix, x, known } = self;
        let start = |row: usize| row * (row + 1) / 2;
        // Row i becomes row i of L, with the reciprocal on the diagonal. Its entries for the known values stay, so the
        // forward solve also moves those to the right-hand side.
        for i in known..x.len() {
            let (above, row) = matrix[..start(i + 1)].split_at_mut(start(i));
            for k in known..i {
                let earlier = &above[start(k)..start(k + 1)];
                let sum = Dot(&row[known..k], &earlier[known..k]).with_simd(simd);
                eliminate(simd, &mut row[k], &sum, &earlier[k]);
            }
            let squares = Dot(&row[known..i], &row[known..i]).with_simd(simd);
            row[i] = from_fn(|lane| (row[i][lane] - squares[lane]).sqrt().recip());
            let sum = Dot(&row[..i], &x[..i]).with_simd(simd);
            eliminate(simd, &mut x[i], &sum, &row[i]);
        }
        let mut column = Vec::new();
        for i in (known..x.len()).rev() {
            column.clear();
            column.extend((i + 1..x.len()).map(|k| matrix[start(k) + i]));
            let sum = Dot(&column, &x[i + 1..]).with_simd(simd);
            eliminate(simd, &mut x[i], &sum, &matrix[start(i) + i]);
        }
    }
}

/// `value` becomes (`value` − `sum`) · `scale`.
#[inline(always)]
fn eliminate<S: Simd>(simd: S, value: &mut Lanes, sum: &Lanes, scale: &Lanes) {
    let (value, sum, scale) = (S::as_mut_simd_f64s(value).0, S::as_simd_f64s(sum).0, S::as_simd_f64s(scale).0);
    for at in 0..LANES / S::F64_LANES {
        value[at] = simd.mul_f64s(simd.sub_f64s(value[at], sum[at]), scale[at]);
    }
}
