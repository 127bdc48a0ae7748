//! Forward selection for least squares: which columns of a matrix are worth keeping, and their coefficients.

use certnet_bound::dot;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

/// Each chosen column needs this many rows.
const COST: f64 = 1.5;

/// The best of many useless columns still explains several times the noise's variance. A column must beat that.
const SEARCH: f64 = 7.0;

/// A column whose part outside the chosen ones is below this share of its squared norm adds nothing safely.
const DEPENDENT: f64 = 1e-7;

pub(crate) struct Selection {
    /// The chosen columns, each with its coefficient.
    pub terms: Vec<(usize, f64)>,
    pub residual: Vec<f64>,
    /// The squared residual with a penalty for each term, as in generalised cross-validation.
    pub score: f64,
}

/// aᵀ b.
pub(crate) fn cross(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(a.ncols(), b.ncols());
    matmul(&mut product, Accum::Replace, a.transpose(), b, 1.0, Par::Seq);
    product
}

/// Takes column 0, then always the column that lowers the residual most, and keeps the prefix with the best score.
pub(crate) fn select(columns: &Mat<f64>, values: &[f64]) -> Selection {
    let rows = values.len() as f64;
    let path = Path::new(columns, values, ((rows - 1.0) / COST) as usize);
    let score = |squares: f64, count: usize| {
        let share = count as f64 / rows;
        squares * (SEARCH * share).exp() / (1.0 - COST * share).powi(2)
    };
    // Summing the gains backward from a true residual avoids the cancellation in |values|² − Σ gains.
    let (_, residual) = path.solve(columns, values, path.order.len());
    let rounding = (8.0 * f64::EPSILON).powi(2) * dot(values, values);
    let mut squares = dot(&residual, &residual) + rounding;
    let mut best = (f64::INFINITY, 1);
    for count in (1..=path.order.len()).rev() {
        if score(squares, count) <= best.0 {
            best = (score(squares, count), count);
        }
        squares += path.gains[count - 1];
    }
    let (coefficients, residual) = path.solve(columns, values, best.1);
    Selection { terms: path.order.iter().copied().zip(coefficients).collect(), residual, score: best.0 }
}

/// A Cholesky factorisation of the Gram matrix, pivoted by the fall in the squared residual.
struct Path {
    order: Vec<usize>,
    gains: Vec<f64>,
    /// For each column, its row of the factor, up to the step that chose it.
    factor: Vec<Vec<f64>>,
}

impl Path {
    fn new(columns: &Mat<f64>, values: &[f64], most: usize) -> Self {
        let gram = cross(columns.as_ref(), columns.as_ref());
        let count = columns.ncols();
        let mut correlations: Vec<f64> = (0..count).map(|j| dot(columns.col_as_slice(j), values)).collect();
        let mut norms: Vec<f64> = (0..count).map(|j| gram[(j, j)]).collect();
        let mut path = Self { order: vec![], gains: vec![], factor: vec![vec![]; count] };
        let mut open: Vec<usize> = (1..count).collect();
        let mut next = Some(0);
        while let Some(pivot) = next.filter(|_| path.order.len() < most) {
            let norm = norms[pivot].sqrt();
            let step = correlations[pivot] / norm;
            for &j in &open {
                let entry = (gram[(j, pivot)] - dot(&path.factor[j], &path.factor[pivot])) / norm;
                path.factor[j].push(entry);
                norms[j] -= entry * entry;
                correlations[j] -= entry * step;
            }
            path.factor[pivot].push(norm);
            path.order.push(pivot);
            path.gains.push(step * step);
            open.retain(|&j| norms[j] > DEPENDENT * gram[(j, j)]);
            let gain = |at: &usize| correlations[open[*at]].powi(2) / norms[open[*at]];
            next = (0..open.len()).rev().max_by(|a, b| gain(a).total_cmp(&gain(b))).map(|at| open.remove(at));
        }
        path
    }

    /// Least squares on the first `count` chosen columns. A second pass wins back what the Gram matrix loses.
    fn solve(&self, columns: &Mat<f64>, values: &[f64], count: usize) -> (Vec<f64>, Vec<f64>) {
        let order = &self.order[..count];
        let (mut coefficients, mut residual) = (vec![0.0; count], values.to_vec());
        for _ in 0..2 {
            let mut step = Vec::with_capacity(count);
            for (k, &j) in order.iter().enumerate() {
                let row = &self.factor[j];
                step.push((dot(columns.col_as_slice(j), &residual) - dot(&row[..k], &step)) / row[k]);
            }
            for (k, &j) in order.iter().enumerate().rev() {
                let change = step[k] / self.factor[j][k];
                step[..k].iter_mut().zip(&self.factor[j]).for_each(|(step, entry)| *step -= change * entry);
                residual.iter_mut().zip(columns.col_as_slice(j)).for_each(|(r, entry)| *r -= change * entry);
                coefficients[k] += change;
            }
        }
        (coefficients, residual)
    }
}
