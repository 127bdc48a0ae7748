//! Some columns of the real matrix.

use certnet_bound::add_scaled;
use faer::MatRef;

use crate::dense::{apply, columns, dot};

/// `parts` columns for each unknown. Of a complex one the second is i times the first, so products skip it.
pub(super) struct Columns {
    pub(super) parts: usize,
    pub(super) height: usize,
    pub(super) values: Vec<f64>,
}

/// i times a complex vector.
fn turned(vector: &[f64]) -> Vec<f64> {
    vector.chunks_exact(2).flat_map(|number| [-number[1], number[0]]).collect()
}

impl Columns {
    pub(super) fn matrix(&self) -> MatRef<'_, f64> {
        columns(&self.values, self.height)
    }

    /// Bᵀ z.
    pub(super) fn correlations(&self, z: &[f64]) -> Vec<f64> {
        if self.parts == 1 {
            return apply(self.matrix().transpose(), z);
        }
        let firsts = self.values.chunks_exact(self.height).step_by(2);
        let turned = turned(z);
        firsts.flat_map(|column| [dot(column, z), -dot(column, &turned)]).collect()
    }

    /// B x.
    pub(super) fn combine(&self, x: &[f64]) -> Vec<f64> {
        if self.parts == 1 {
            return apply(self.matrix(), x);
        }
        let firsts = columns(&self.values, 2 * self.height).subrows(0, self.height);
        let [mut sum, other] = [0, 1].map(|part| apply(firsts, &Vec::from_iter(x.chunks_exact(2).map(|x| x[part]))));
        add_scaled(&mut sum, 1.0, &turned(&other));
        sum
    }
}
