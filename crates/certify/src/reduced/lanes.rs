//! Small dense algebra with another problem in each SIMD lane.

use pulp::{Arch, Simd, WithSimd};

use crate::lanes::{LANES, Lanes, sum_products};

/// The rows and columns that a factorisation works on at once: their sums fit in registers.
const ROWS: usize = 4;

/// Σ_k a_k b_k in each lane.
pub(super) fn dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    Arch::new().dispatch(Dot(a, b))
}

/// Solves in place for the entries of `x` after the first `known`, whose right-hand sides they hold.
/// `matrix` is the lower triangle by rows.
pub(super) fn solve(matrix: &[Lanes], x: &mut [Lanes], known: usize) {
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
    matrix: &'a [Lanes],
    x: &'a mut [Lanes],
    known: usize,
}

impl WithSimd for Solve<'_> {
    type Output = ();

    /// One SIMD vector of the lanes at a time, so that the factor stays in the cache.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { matrix, x, known } = self;
        let (size, zero) = (x.len() - known, simd.splat_f64s(0.0));
        // The right-hand side is one more row, which the factorisation turns into the forward solution.
        let mut blocks = vec![vec![[zero; ROWS]; size.next_multiple_of(ROWS)]; (size + 1).div_ceil(ROWS)];
        for at in 0..LANES / S::F64_LANES {
            let part = |lanes: &Lanes| S::as_simd_f64s(lanes).0[at];
            for i in 0..size {
                let row = &matrix[(known + i) * (known + i + 1) / 2..][..=known + i];
                for (column, entry) in blocks[i / ROWS].iter_mut().zip(&row[known..]) {
                    column[i % ROWS] = part(entry);
                }
                let mut right = part(&x[known + i]);
                for (entry, value) in row.iter().zip(&x[..known]) {
                    right = simd.mul_add_e_f64s(simd.neg_f64s(part(entry)), part(value), right);
                }
                blocks[size / ROWS][i][size % ROWS] = right;
            }
            let scales = factor(simd, &mut blocks);
            let mut rest: Vec<S::f64s> = blocks[size / ROWS].iter().map(|column| column[size % ROWS]).collect();
            for i in (0..size).rev() {
                let value = simd.mul_f64s(rest[i], scales[i]);
                S::as_mut_simd_f64s(&mut x[known + i]).0[at] = value;
                for (rest, column) in rest[..i].iter_mut().zip(&blocks[i / ROWS]) {
                    *rest = simd.mul_add_e_f64s(simd.neg_f64s(value), column[i % ROWS], *rest);
                }
            }
        }
    }
}

/// Cholesky's method on blocks of [`ROWS`] rows, each stored by columns, and as many columns at a time.
/// Returns the reciprocals of the diagonal. Entries above it, and in the padding, get values of no meaning.
#[inline(always)]
fn factor<S: Simd>(simd: S, blocks: &mut [Vec<[S::f64s; ROWS]>]) -> Vec<S::f64s> {
    let (mut scales, mut pivots) = (Vec::new(), Vec::new());
    for first in (0..blocks[0].len()).step_by(ROWS) {
        // The negated rows of the diagonal block, as far as they are known.
        pivots.clear();
        for column in &blocks[first / ROWS][..first] {
            pivots.push(negated(simd, *column));
        }
        for block in &mut blocks[first / ROWS..] {
            let mut sums: [_; ROWS] = std::array::from_fn(|c| block[first + c]);
            for (column, pivot) in block[..first].iter().zip(&pivots) {
                for c in 0..ROWS {
                    add_multiple(simd, &mut sums[c], pivot[c], column);
                }
            }
            for (c, mut sum) in sums.into_iter().enumerate() {
                for earlier in first..first + c {
                    add_multiple(simd, &mut sum, pivots[earlier][c], &block[earlier]);
                }
                let is_diagonal = scales.len() == first + c;
                if is_diagonal {
                    scales.push(simd.div_f64s(simd.splat_f64s(1.0), simd.sqrt_f64s(sum[c])));
                }
                block[first + c] = [simd.splat_f64s(0.0); ROWS];
                add_multiple(simd, &mut block[first + c], scales[first + c], &sum);
                if is_diagonal {
                    pivots.push(negated(simd, block[first + c]));
                }
            }
        }
    }
    scales
}

#[inline(always)]
fn add_multiple<S: Simd>(simd: S, sums: &mut [S::f64s; ROWS], factor: S::f64s, column: &[S::f64s; ROWS]) {
    for (sum, &entry) in sums.iter_mut().zip(column) {
        *sum = simd.mul_add_e_f64s(factor, entry, *sum);
    }
}

#[inline(always)]
fn negated<S: Simd>(simd: S, mut column: [S::f64s; ROWS]) -> [S::f64s; ROWS] {
    for entry in &mut column {
        *entry = simd.neg_f64s(*entry);
    }
    column
}
