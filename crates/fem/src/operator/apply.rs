//! A_t v for many terms at once: the forces of v are found once, and the terms lie across SIMD lanes.

use faer::prelude::ReborrowMut;
use faer::{ColRef, MatMut, MatRef};
use rayon::prelude::*;

use super::coefficients::LANES;
use super::tile::{Scratch, Tile};
use super::{FiniteElements, vectorised};

/// The most pairs in one task.
const TASK: usize = 64;

pub(super) fn apply(
    operator: &FiniteElements,
    vectors: MatRef<'_, f64>,
    pairs: &[(usize, usize)],
    mut out: MatMut<'_, f64>,
) {
    let mut tasks = Vec::new();
    for pairs in pairs.chunk_by(|a, b| a.1 == b.1).flat_map(|run| run.chunks(TASK)) {
        let columns;
        (columns, out) = out.split_at_col_mut(pairs.len());
        tasks.push((pairs, columns));
    }
    tasks.into_par_iter().for_each(|(pairs, out)| apply_terms(operator, vectors.col(pairs[0].1), pairs, out));
}

fn apply_terms(operator: &FiniteElements, vector: ColRef<'_, f64>, pairs: &[(usize, usize)], mut out: MatMut<'_, f64>) {
    out.fill(0.0);
    let mut requests: Vec<(u32, usize)> = pairs.iter().map(|pair| pair.0 as u32).zip(0..).collect();
    requests.sort_unstable();
    let (mut scratch, mut sums, mut wanted) = (Scratch::default(), Vec::new(), Vec::new());
    vectorised(
        #[inline(always)]
        || {
            for tile in &operator.tiles {
                // Each requested term that acts here: its position in the tile's terms, and its column of `out`.
                wanted.clear();
                let terms = &tile.coefficients.terms;
                wanted.extend(
                    requests.iter().filter_map(|(term, column)| Some((terms.binary_search(term).ok()?, *column))),
                );
                if !wanted.is_empty() {
                    tile.forces(vector, &mut scratch);
                }
                let mut rest = &wanted[..];
                while let Some(&(first, _)) = rest.first() {
                    let window;
                    (window, rest) = rest.split_at(rest.partition_point(|&(at, _)| at < first + LANES));
                    sum_forces(tile, first, &scratch.forces, &mut sums);
                    for &(at, column) in window {
                        let mut column = out.rb_mut().col_mut(column);
                        for (&node, sums) in tile.nodes.iter().zip(&sums) {
                            if (node as usize) < operator.unknowns {
                                column[node as usize] += sums.0[at - first];
                            }
                        }
                    }
                }
            }
        },
    );
}

/// One cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

/// Makes `sums` hold Σ_s ψ_t · force at each node of the tile, for the [`LANES`] terms from position `first` on.
#[inline(always)]
fn sum_forces(tile: &Tile, first: usize, forces: &[f64], sums: &mut Vec<Lanes>) {
    sums.clear();
    sums.resize(tile.nodes.len(), Lanes([0.0; LANES]));
    let (width, sums) = (tile.coefficients.terms.len(), &mut sums[..]);
    let values = &tile.coefficients.values[first..];
    for (locals, forces, sites) in tile.force_runs(forces) {
        for ((&local, force), site) in locals.iter().zip(forces).zip(sites) {
            let (sum, coefficients) = (&mut sums[local as usize].0, &values[site * width..][..LANES]);
            *sum = std::array::from_fn(|lane| sum[lane] + coefficients[lane] * force);
        }
    }
}
