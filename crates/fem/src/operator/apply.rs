//! A_t v for many terms: in each tile, the forces of v are found once.

use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use super::lanes::vectorised;
use super::tile::Scratch;
use super::{FiniteElements, columns};

/// The most pairs in one task.
const TASK: usize = 32;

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
    let mut images = out.col_iter_mut().filter_map(|column| Some(column.try_as_col_major_mut()?.as_slice_mut()));
    let tasks: Vec<(usize, Vec<_>)> = (pairs.chunk_by(|a, b| a.1 == b.1).flat_map(|run| run.chunks(TASK)))
        .map(|pairs| (pairs[0].1, pairs.iter().map(|pair| pair.0 as u32).zip(&mut images).collect()))
        .collect();
    tasks.into_par_iter().for_each(|(vector, mut images)| apply_terms(operator, &vectors[vector], &mut images));
}

/// Sets each of `images` to its term's matrix times `vector`.
fn apply_terms(operator: &FiniteElements, vector: &[f64], images: &mut [(u32, &mut [f64])]) {
    images.iter_mut().for_each(|(_, image)| image.fill(0.0));
    let mut scratch = Scratch::default();
    vectorised(
        #[inline(always)]
        || {
            for tile in &operator.tiles {
                let mut has_forces = false;
                for (term, image) in &mut *images {
                    let Ok(column) = tile.coefficients.terms.binary_search(term) else { continue };
                    if !std::mem::replace(&mut has_forces, true) {
                        tile.find_forces(vector, &mut scratch);
                    }
                    tile.add_forces(tile.coefficients.values.col_as_slice(column), &scratch, image);
                }
            }
        },
    );
}
