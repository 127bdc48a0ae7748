//! Networks of conductances on grids, as test matrices.

use certnet_affine::{Pattern, Scaled, SparseMatrix};
use certnet_gpc::{Basis, MultiIndex, Polynomial};
use dashu_ratio::RBig;
use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub struct Grid {
    pub pattern: Pattern,
    pub values: Vec<f64>,
}

impl Grid {
    /// Joins neighbours by `conductance(node)`, and grounds each missing neighbour by `leak`.
    pub fn new(shape: &[usize], leak: f64, mut conductance: impl FnMut(usize) -> f64) -> Self {
        let size: usize = shape.iter().product();
        let (mut starts, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
        let mut diagonal = vec![0.0; size];
        for node in 0..size {
            let first = rows.len();
            rows.push(node as u32);
            values.push(0.0);
            let mut stride = 1;
            for &length in shape {
                let along = node / stride % length;
                diagonal[node] += leak * f64::from(u8::from(along == 0) + u8::from(along + 1 == length));
                if along + 1 < length {
                    let k = conductance(node);
                    rows.push((node + stride) as u32);
                    values.push(-k);
                    diagonal[node] += k;
                    diagonal[node + stride] += k;
                }
                stride *= length;
            }
            values[first] = diagonal[node];
            starts.push(rows.len() as u32);
        }
        Self { pattern: Pattern { starts, rows }, values }
    }

    pub fn matrix(&self) -> SparseMatrix {
        let lower = self.pattern.entries().zip(&self.values).map(|((i, k), &value)| (i as u32, k as u32, value));
        let upper = lower.clone().filter(|(i, k, _)| i != k).map(|(i, k, value)| (k, i, value));
        SparseMatrix::new(self.pattern.size(), self.pattern.size(), lower.chain(upper).collect()).unwrap()
    }

    pub fn times(&self, x: &Mat<f64>) -> Mat<f64> {
        let mut product = Mat::zeros(x.nrows(), x.ncols());
        for k in 0..x.ncols() {
            for ((row, column), value) in self.pattern.entries().zip(&self.values) {
                product[(row, k)] += value * x[(column, k)];
                if row != column {
                    product[(column, k)] += value * x[(row, k)];
                }
            }
        }
        product
    }
}

pub fn random(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn random_block(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut rng = random(seed);
    Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// `matrix` times c_0 + Σ c_j y_j.
pub fn scaled(matrix: SparseMatrix, coefficients: &[f64]) -> Scaled {
    let indices = std::iter::once(MultiIndex::zero()).chain((0..).map(MultiIndex::unit));
    let terms = indices.zip(coefficients.iter().copied());
    Scaled { matrix, factor: Polynomial::new(Basis::Monomial, coefficients.len() - 1, terms) }
}

pub fn vector(size: usize, mut value: impl FnMut(usize) -> f64) -> SparseMatrix {
    SparseMatrix::new(size, 1, (0..size).map(|node| (node as u32, 0, value(node))).collect()).unwrap()
}

pub fn exact(x: f64) -> RBig {
    RBig::try_from(x).unwrap()
}

/// Eliminates the first `pivots` unknowns from the lower triangle of a symmetric matrix, unless a pivot is not positive.
pub fn eliminate(mut rows: Vec<Vec<RBig>>, pivots: usize) -> Option<Vec<Vec<RBig>>> {
    for pivot in 0..pivots {
        let column: Vec<RBig> = rows.iter().map(|row| row[pivot].clone()).collect();
        if column[pivot] <= RBig::ZERO {
            return None;
        }
        for row in (pivot + 1..rows.len()).filter(|&row| column[row] != RBig::ZERO) {
            let multiple = &column[row] / &column[pivot];
            (pivot + 1..=row).for_each(|k| rows[row][k] -= &multiple * &column[k]);
        }
    }
    Some(rows)
}
