//! Networks of conductances on grids, as test matrices.

use certnet_affine::Pattern;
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
