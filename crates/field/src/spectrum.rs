//! Eigenpairs of a symmetric matrix that are the same, bit for bit, on every processor.
//!
//! A model file does not hold its modes, and a small eigenvalue magnifies rounding 100,000 times. With a library's
//! kernels, which follow the processor, another machine would pose another problem than the one that was certified.
//! Here there is only + − × ÷ and √, in a fixed order: Householder's reduction, then QR steps with Wilkinson's shift
//! (Golub and Van Loan, section 8.3).

use certnet_bound::{add_scaled, dot};
use faer::Mat;
use pulp::Arch;
use rayon::prelude::*;

/// In a matrix of trace 1, a length under this counts as zero. That keeps out subnormal numbers.
const NEGLIGIBLE: f64 = 1e-40;
/// The eigenvectors that are formed side by side.
const TILE: usize = 32;

/// A = Q Λ Qᵀ, where Q is kept as a product of reflections and then rotations.
pub(crate) struct Spectrum {
    /// The falling eigenvalues.
    pub values: Vec<f64>,
    /// The column of Q for each.
    columns: Vec<usize>,
    /// Below the diagonal, column k holds the v of reflection k, I − v vᵀ.
    reflections: Mat<f64>,
    sweeps: Vec<Sweep>,
}

/// The cosines and sines of one QR step, which turns rows `first` and `first + 1`, then the next pair, and so on.
struct Sweep {
    first: usize,
    rotations: Vec<[f64; 2]>,
}

impl Spectrum {
    /// From the lower triangle of a positive semidefinite matrix. There is none if it is zero or not finite.
    pub fn new(mut matrix: Mat<f64>) -> Option<Self> {
        let size = matrix.nrows();
        let trace: f64 = (0..size).map(|k| matrix[(k, k)]).sum();
        (0..size).for_each(|k| matrix.col_as_slice_mut(k).iter_mut().for_each(|entry| *entry /= trace));
        let (mut diagonal, beside) = vectorised(
            #[inline(always)]
            || tridiagonalise(&mut matrix),
        );
        let sweeps = diagonalise(&mut diagonal, beside)?;
        let mut columns = Vec::from_iter(0..size);
        columns.sort_by(|&a, &b| diagonal[b].total_cmp(&diagonal[a]));
        let values = columns.iter().map(|&column| trace * diagonal[column]).collect();
        Some(Self { values, columns, reflections: matrix, sweeps })
    }

    /// Unit eigenvectors for the first `count` values.
    pub fn vectors(&self, count: usize) -> Vec<Vec<f64>> {
        let tile = |columns: &[usize]| {
            let rows = vectorised(
                #[inline(always)]
                || self.tile(columns),
            );
            (0..columns.len()).map(move |lane| rows.iter().map(|row| row[lane]).collect())
        };
        self.columns[..count].par_chunks(TILE).flat_map_iter(tile).collect()
    }

    /// These columns of Q, by rows.
    #[inline(always)]
    fn tile(&self, columns: &[usize]) -> Vec<[f64; TILE]> {
        let mut rows = vec![[0.0; TILE]; self.columns.len()];
        columns.iter().enumerate().for_each(|(lane, &column)| rows[column][lane] = 1.0);
        for Sweep { first, rotations } in self.sweeps.iter().rev() {
            let mut lower = rows[first + rotations.len()];
            for (at, [cosine, sine]) in rotations.iter().enumerate().rev() {
                let (upper, mut turned) = (rows[first + at], [0.0; TILE]);
                for lane in 0..TILE {
                    turned[lane] = sine * upper[lane] + cosine * lower[lane];
                    lower[lane] = cosine * upper[lane] - sine * lower[lane];
                }
                rows[first + at + 1] = turned;
            }
            rows[*first] = lower;
        }
        for k in (0..rows.len()).rev() {
            let (v, rows, mut sums) = (&self.reflections.col_as_slice(k)[k + 1..], &mut rows[k + 1..], [0.0; TILE]);
            for (row, &v) in rows.iter().zip(v) {
                add_scaled(&mut sums, v, row);
            }
            for (row, &v) in rows.iter_mut().zip(v) {
                add_scaled(row, -v, &sums);
            }
        }
        rows
    }
}

/// Runs `kernel` on the widest SIMD. A closure that is not declared `FnOnce` would be called, and not inlined.
#[inline(always)]
fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(kernel)
}

/// The diagonal, and the entries beside it, after the reflections, which are left in `matrix`.
///
/// A reflection takes A to A − v wᵀ − w vᵀ, with p = A v and w = p − (vᵀ p / 2) v. One pass over the matrix makes that
/// change and finds the next p.
#[inline(always)]
fn tridiagonalise(matrix: &mut Mat<f64>) -> (Vec<f64>, Vec<f64>) {
    let size = matrix.nrows();
    let [mut diagonal, mut beside, mut v, mut w] = [(); 4].map(|()| vec![0.0; size]);
    for k in 0..size {
        let (mut next, mut p) = (vec![0.0; size], vec![0.0; size]);
        for j in k..size {
            let column = &mut matrix.col_as_slice_mut(j)[j..];
            for ((entry, v_i), w_i) in column.iter_mut().zip(&v[j..]).zip(&w[j..]) {
                *entry -= v_i * w[j] + w_i * v[j];
            }
            if j == k {
                (diagonal[k], beside[k]) = (column[0], reflect(&mut column[1..]));
                next[k + 1..].copy_from_slice(&column[1..]);
            } else {
                p[j] += dot(column, &next[j..]);
                add_scaled(&mut p[j + 1..], next[j], &column[1..]);
            }
        }
        let half = 0.5 * dot(&next, &p);
        add_scaled(&mut p, -half, &next);
        (v, w) = (next, p);
    }
    (diagonal, beside)
}

/// Replaces x by the v for which (I − v vᵀ) x is zero past its first entry, and returns that entry.
fn reflect(x: &mut [f64]) -> f64 {
    let length = dot(x, x).sqrt();
    if length < NEGLIGIBLE {
        x.fill(0.0);
        return 0.0;
    }
    let signed = length.copysign(x[0]);
    x[0] += signed;
    let scale = (signed * x[0]).sqrt();
    x.iter_mut().for_each(|entry| *entry /= scale);
    -signed
}

/// Turns `diagonal` into the eigenvalues of the tridiagonal matrix.
fn diagonalise(diagonal: &mut [f64], mut beside: Vec<f64>) -> Option<Vec<Sweep>> {
    if !diagonal.iter().chain(&beside).all(|entry| entry.is_finite()) {
        return None;
    }
    let floor = 0.25 * diagonal.iter().copied().fold(0.0, f64::max);
    let (mut sweeps, mut last) = (Vec::new(), diagonal.len().checked_sub(1)?);
    while last > 0 {
        // A shift cannot resolve less than a rounding of the entries beside it.
        let is_cut = |&at: &usize| beside[at].abs() <= f64::EPSILON * floor.max(diagonal[at] + diagonal[at + 1]);
        let first = (0..last).rfind(is_cut).map_or(0, |at| at + 1);
        if first == last {
            last -= 1;
        } else if sweeps.len() < 30 * diagonal.len() {
            sweeps.push(Sweep { first, rotations: qr_step(&mut diagonal[first..=last], &mut beside[first..last]) });
        } else {
            return None;
        }
    }
    Some(sweeps)
}

/// One implicit step on a block whose entries `e` beside the diagonal `d` are not zero.
fn qr_step(d: &mut [f64], e: &mut [f64]) -> Vec<[f64; 2]> {
    let last = e.len();
    let (gap, square) = (0.5 * (d[last - 1] - d[last]), e[last - 1] * e[last - 1]);
    let shift = d[last] - square / (gap + (gap * gap + square).sqrt().copysign(gap));
    let (mut x, mut bulge) = (d[0] - shift, e[0]);
    let rotate = |k: usize| {
        let length = (x * x + bulge * bulge).sqrt();
        let [c, s] = if length < NEGLIGIBLE { [1.0, 0.0] } else { [x / length, bulge / length] };
        if k > 0 {
            e[k - 1] = length;
        }
        let turn = s * (d[k + 1] - d[k]) + 2.0 * c * e[k];
        (d[k], d[k + 1], e[k]) = (d[k] + s * turn, d[k + 1] - s * turn, c * turn - e[k]);
        x = e[k];
        if let Some(next) = e.get_mut(k + 1) {
            (bulge, *next) = (s * *next, c * *next);
        }
        [c, s]
    };
    (0..last).map(rotate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pairs_are_orthonormal_and_fit_the_matrix() {
        type Entry = fn(f64, f64) -> f64;
        let matrices: [Entry; 5] = [
            |i, j| i.min(j) + 1.0,
            |i, j| 1.0 / (1.0 + i + j),
            |i, j| f64::from(i == j),
            |i, j| f64::from(i == j) + 1e-16 * f64::from((i - j).abs() == 1.0),
            |i, j| f64::from(i % 3.0 == j % 3.0),
        ];
        for (entry, size) in matrices.into_iter().flat_map(|entry| [1, 2, 3, 75].map(|size| (entry, size))) {
            let matrix = Mat::from_fn(size, size, |i, j| entry(i as f64, j as f64));
            let spectrum = Spectrum::new(matrix.clone()).unwrap();
            let (vectors, rounding) = (spectrum.vectors(size), 4.0 * size as f64 * f64::EPSILON);
            assert!(spectrum.values.is_sorted_by(|a, b| a >= b));
            for (j, (vector, value)) in vectors.iter().zip(&spectrum.values).enumerate() {
                for i in 0..size {
                    let residual = dot(matrix.col_as_slice(i), vector) - value * vector[i];
                    assert!(residual.abs() <= rounding * spectrum.values[0]);
                    assert!((dot(&vectors[i], vector) - f64::from(i == j)).abs() <= rounding);
                }
            }
        }
        assert!(Spectrum::new(Mat::zeros(3, 3)).is_none());
    }
}
