//! A_t v for many terms: in each tile, the forces of v are found once.

use std::borrow::Cow;

use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use super::lanes::vectorised;
use super::tile::Scratch;
use super::{FiniteElements, columns};

/// The most pairs in one task.
const TASK: usize = 16;

pub(super) fn apply(
    operator: &FiniteElements,
    vectors: MatRef<'_, f64>,
    pairs: &[(usize, usize)],
    mut out: MatMut<'_, f64>,
) {
    if out.row_stride() != 1 {
        let mut contiguous = Mat::zeros(out.nrows(), out.ncols());
        apply(operator, vectors, pairs, contiguous.as_mut());
        return out.copy_from(contiguous);
    }
    let vectors = columns(vectors);
    let images = out.col_iter_mut().filter_map(|column| Some(column.try_as_col_major_mut()?.as_slice_mut()));
    let mut jobs: Vec<_> = pairs.iter().copied().zip(images).collect();
    // No image depends on which others share its task.
    let share = pairs.len().div_ceil(rayon::current_num_threads()).clamp(1, TASK);
    jobs.par_chunks_mut(share).for_each(|jobs| apply_pairs(operator, &vectors, jobs));
}

/// Sets each job's image to A_t v, for its term and vector. Each tile is read from memory once for all of them.
fn apply_pairs(operator: &FiniteElements, vectors: &[Cow<'_, [f64]>], jobs: &mut [((usize, usize), &mut [f64])]) {
    jobs.iter_mut().for_each(|(_, image)| image.fill(0.0));
    let mut scratch = Scratch::default();
    vectorised(
        #[inline(always)]
        || {
            for tile in &operator.tiles {
                let mut sampled = None;
                for ((term, vector), image) in &mut *jobs {
                    let Some(column) = tile.coefficients.column(*term) else { continue };
                    if sampled.replace(*vector) != Some(*vector) {
                        tile.find_forces(&vectors[*vector], &mut scratch);
                    }
                    tile.add_forces(tile.coefficients.values.col_as_slice(column), &scratch, image);
                }
            }
        },
    );
}
