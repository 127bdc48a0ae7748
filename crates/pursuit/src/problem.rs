//! The data, and passes over the matrix.
//!
//! Inside the crate a complex problem is a real one of twice the size, with the block [a −b; b a] for the entry a + ib.

use rayon::prelude::*;

use crate::Error;

/// The fewest entries that are worth a thread.
const PIECE: usize = 1 << 17;
/// The entries of a row that stay in the nearest cache between two uses.
const CACHED: usize = 256;

/// The kind of numbers in a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// One double a number.
    Real,
    /// Two doubles a number: the real part, then the imaginary one. ‖x‖₁ is the sum of the moduli.
    Complex,
}

impl Field {
    /// The doubles in a number.
    pub fn parts(self) -> usize {
        if self == Self::Real { 1 } else { 2 }
    }
}

/// min ‖x‖₁ subject to ‖Ax − y‖₂ ≤ ε, for exactly the doubles that are given.
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    pub(crate) parts: usize,
    pub(crate) matrix: &'a [f64],
    pub(crate) measurements: &'a [f64],
    pub(crate) epsilon: f64,
    /// The doubles in a row of the matrix, and in x.
    pub(crate) width: usize,
}

impl<'a> Problem<'a> {
    /// The problem with the matrix A, row by row, and one measurement y_i for each row.
    pub fn new(field: Field, matrix: &'a [f64], measurements: &'a [f64], epsilon: f64) -> Result<Self, Error> {
        let parts = field.parts();
        if matrix.is_empty() || measurements.is_empty() {
            return Err(Error::Empty);
        }
        if !measurements.len().is_multiple_of(parts) || !matrix.len().is_multiple_of(measurements.len()) {
            return Err(Error::Shape { entries: matrix.len(), measurements: measurements.len() });
        }
        if let Some(at) = measurements.iter().position(|value| !value.is_finite()) {
            return Err(Error::Measurement { row: at / parts + 1, value: measurements[at] });
        }
        if !(epsilon >= 0.0 && epsilon.is_finite()) {
            return Err(Error::Epsilon { epsilon });
        }
        Ok(Self { parts, matrix, measurements, epsilon, width: matrix.len() / measurements.len() * parts })
    }

    /// The rows of the real matrix.
    pub(crate) fn height(&self) -> usize {
        self.measurements.len()
    }

    /// The entries of the real matrix's row `row`, by column.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> impl Fn(usize) -> f64 + use<'a> {
        let (stored, complex) = (&self.matrix[row / self.parts * self.width..][..self.width], self.parts == 2);
        move |column| match (complex, row % 2, column % 2) {
            (false, ..) | (_, 0, 0) => stored[column],
            (_, 0, _) => -stored[column],
            _ => stored[column ^ 1],
        }
    }

    /// Σ_i A_ij z_i for each column j of the real matrix.
    pub(crate) fn adjoint(&self, z: &[f64]) -> Vec<f64> {
        self.column_sums(z, |product| product, -1.0)
    }

    /// Σ_i `size`(A_ij z_i) for each column j of the real matrix, where `size` ignores the sign.
    pub(crate) fn column_sizes(&self, z: &[f64], size: impl Fn(f64) -> f64 + Sync) -> Vec<f64> {
        self.column_sums(z, size, 1.0)
    }

    /// Σ_i `term`(A_ij z_i), where term(−p) = `parity` term(p), in an order that the threads do not change.
    fn column_sums(&self, z: &[f64], term: impl Fn(f64) -> f64 + Sync, parity: f64) -> Vec<f64> {
        let Self { parts, width, .. } = *self;
        let share = width.div_ceil(rayon::current_num_threads()).max(PIECE / z.len()).next_multiple_of(16);
        let mut sums = vec![0.0; width];
        sums.par_chunks_mut(share).enumerate().for_each(|(piece, sums)| {
            let matrix = &self.matrix[piece * share..];
            if parts == 1 {
                return add_rows([sums], matrix, width, z.as_chunks().0, &term);
            }
            let mut with_imaginary = vec![0.0; sums.len()];
            add_rows([&mut *sums, &mut with_imaginary], matrix, width, z.as_chunks().0, &term);
            for (sum, other) in sums.chunks_exact_mut(2).zip(with_imaginary.chunks_exact(2)) {
                (sum[0], sum[1]) = (sum[0] + other[1], other[0] + parity * sum[1]);
            }
        });
        sums
    }
}

/// Adds Σ_i `term`(entry_ij weight_ik) to entry j of `sums[k]`. The rows start `width` apart.
fn add_rows<const K: usize>(
    mut sums: [&mut [f64]; K],
    matrix: &[f64],
    width: usize,
    weights: &[[f64; K]],
    term: &impl Fn(f64) -> f64,
) {
    let length = sums[0].len();
    pulp::Arch::new().dispatch(
        #[inline(always)]
        move || {
            for (rows, weights) in matrix.chunks(4 * width).zip(weights.chunks(4)) {
                // Four rows at a time. A missing one is the first with the weight zero, which adds exactly nothing.
                let row = |at: usize| weights.get(at).map_or((rows, [0.0; K]), |&weight| (&rows[at * width..], weight));
                let [(a, p), (b, q), (c, r), (d, s)] = [row(0), row(1), row(2), row(3)];
                for start in (0..length).step_by(CACHED) {
                    for (k, sums) in sums.iter_mut().enumerate() {
                        let entries = a[start..].iter().zip(&b[start..]).zip(&c[start..]).zip(&d[start..]);
                        let (p, q, r, s) = (p[k], q[k], r[k], s[k]);
                        for (sum, (((a, b), c), d)) in sums[start..length.min(start + CACHED)].iter_mut().zip(entries) {
                            *sum += (term(a * p) + term(b * q)) + (term(c * r) + term(d * s));
                        }
                    }
                }
            }
        },
    );
}
