//! The terms of a residual: r_ν = Σ w f_l − Σ w A_t V c_μ, for ν in the set or on its margin.

use certnet_gpc::{IndexSet, MultiIndex};
use faer::Mat;
use rayon::prelude::*;

use crate::dense::{add_scaled, gather, product, shortest_run};

/// One summand of the term numbered `row`. `source` numbers a term l of the load, or a member μ of the set.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub(crate) row: usize,
    pub(crate) source: usize,
    /// A dyadic number in (0, 1].
    pub(crate) weight: f64,
}

/// Rows 0..`inside` are the members of the set, and the margin follows.
#[derive(Clone)]
pub(crate) struct Terms {
    pub(crate) inside: usize,
    pub(crate) margin: IndexSet,
    pub(crate) loads: Vec<Part>,
    /// The parts that hold A_t, for each t.
    pub(crate) parts: Vec<Vec<Part>>,
}

impl Terms {
    pub(crate) fn rows(&self) -> usize {
        self.inside + self.margin.len()
    }

    /// The row of an index outside the set.
    pub(crate) fn margin_row(&mut self, index: &MultiIndex) -> usize {
        self.inside + self.margin.insert(index)
    }

    /// Wᵀ r_ν as column ν, given Wᵀ A_t V and Wᵀ f_l. Without `loads`, the load is left out.
    pub(crate) fn project(&self, matrices: &[Mat<f64>], loads: Option<&Mat<f64>>, coefficients: &Mat<f64>) -> Mat<f64> {
        let mut projected = Mat::zeros(matrices[0].nrows(), self.rows());
        if let Some(loads) = loads {
            for part in &self.loads {
                add_scaled(projected.col_as_slice_mut(part.row), part.weight, loads.col_as_slice(part.source));
            }
        }
        let multiply = |&(matrix, parts): &(&Mat<f64>, &Vec<Part>)| {
            product(matrix.as_ref(), gather(coefficients, parts.iter().map(|part| part.source)).as_ref())
        };
        let terms: Vec<_> = matrices.iter().zip(&self.parts).filter(|(_, parts)| !parts.is_empty()).collect();
        for wave in terms.chunks(8) {
            let work = wave.iter().map(|(matrix, parts)| matrix.nrows() * matrix.ncols() * parts.len()).sum();
            let images: Vec<_> = wave.par_iter().with_min_len(shortest_run(work)).map(multiply).collect();
            for ((_, parts), images) in wave.iter().zip(images) {
                for (at, part) in parts.iter().enumerate() {
                    add_scaled(projected.col_as_slice_mut(part.row), -part.weight, images.col_as_slice(at));
                }
            }
        }
        projected
    }
}
