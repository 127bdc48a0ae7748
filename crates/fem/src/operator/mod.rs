//! A(y) = Σ_s a_s(y) Bᵀ G_sᵀ G_s B, summed over the sites s of diffusion, reaction and transfer.
//!
//! B takes an element's nodal values to its *inputs* d: for a gradient, their differences from the first node, so that
//! a large constant in v causes no rounding. G_s is a small dense matrix, and g = G_s d is the site's *sample*.
//! The exact matrices use the exact G*_s, and each site has numbers S and η with
//!
//! ```text
//! ‖G‖, ‖G*‖ ≤ S,    ‖G − G*‖ ≤ η,    ‖computed g − exact g‖ ≤ η ‖d‖.
//! ```
//!
//! A_min is the exact matrix for the *floors* of the coefficients. No A_t is ever stored.

mod apply;
mod assembler;
mod coefficients;
mod corner;
mod inner;
mod lanes;
mod pattern;
mod profile;
mod project;
mod rows;
mod strength;
mod tile;

pub(crate) use assembler::Assembler;

use std::borrow::Cow;

use certnet_affine::{Entries, Envelope, Operator, Pattern, Profile};
use certnet_bound::Bound;
use faer::{ColRef, Mat, MatMut, MatRef};
use rayon::prelude::*;

use lanes::vectorised;
use profile::Weights;
use tile::{Scratch, Tile};

/// The number of tiles that one task sums.
const BATCH: usize = 8;

pub(crate) struct FiniteElements {
    nodes: usize,
    unknowns: usize,
    parameters: usize,
    tiles: Vec<Tile>,
    /// For each tile, where its element matrices go in the pattern.
    slots: Vec<Vec<u32>>,
    weights: Vec<Weights>,
    pattern: Pattern,
    envelope: Vec<f64>,
    contrast: f64,
}

impl Operator for FiniteElements {
    fn nodes(&self) -> usize {
        self.nodes
    }

    fn unknowns(&self) -> usize {
        self.unknowns
    }

    fn parameters(&self) -> usize {
        self.parameters
    }

    fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    fn assemble(&self, points: MatRef<'_, f64>, values: &mut [f64]) {
        values.fill(0.0);
        let (mut scratch, mut coefficients) = (Scratch::default(), Vec::new());
        for (tile, slots) in self.tiles.iter().zip(&self.slots) {
            tile.coefficients.at(points, &mut coefficients);
            vectorised(
                #[inline(always)]
                || tile.scatter(slots, &coefficients, values, &mut scratch),
            );
        }
    }

    fn envelope(&self) -> Envelope {
        // Each node's share of the rounding is already taken off its diagonal entry, so a sliver harms only its nodes.
        Envelope { values: self.envelope.clone(), slack: Bound::ZERO }
    }

    fn contrast(&self) -> f64 {
        self.contrast
    }

    fn strengths(&self, groups: &[Vec<usize>]) -> Vec<Bound> {
        strength::strengths(self, groups)
    }

    fn unlisted_share(&self) -> Bound {
        self.tiles.iter().map(strength::unlisted_share).fold(Bound::ZERO, Bound::max)
    }

    fn multiply(&self, y: &[f64], v: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.nodes];
        let (mut scratch, mut coefficients) = (Scratch::default(), Vec::new());
        for tile in &self.tiles {
            tile.coefficients.at(ColRef::from_slice(y).as_mat(), &mut coefficients);
            vectorised(
                #[inline(always)]
                || {
                    tile.find_forces(v, &mut scratch);
                    tile.add_forces(&coefficients, &scratch, &mut product);
                },
            );
        }
        product
    }

    fn apply(&self, vectors: MatRef<'_, f64>, pairs: &[(usize, usize)], out: MatMut<'_, f64>) {
        apply::apply(self, vectors, pairs, out);
    }

    fn project(&self, left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Vec<Mat<f64>> {
        let pairs = (0..right.ncols()).flat_map(|a| (0..left.ncols()).map(move |b| (b, a))).collect();
        let terms = self.parameters + 1;
        let values = self.project_some(left, right, &[Entries { terms: (0..terms).collect(), pairs, is_rough: false }]);
        let matrix = |t| Mat::from_fn(left.ncols(), right.ncols(), |b, a| values[(a * left.ncols() + b) * terms + t]);
        (0..terms).map(matrix).collect()
    }

    fn project_some(&self, left: MatRef<'_, f64>, right: MatRef<'_, f64>, wanted: &[Entries]) -> Vec<f64> {
        project::project(self, left, right, wanted)
    }

    fn roughness(&self) -> Bound {
        project::roughness(self)
    }

    fn profiles(&self, vectors: MatRef<'_, f64>) -> Vec<Profile> {
        profile::profiles(self, vectors)
    }
}

impl FiniteElements {
    /// The sum of what `add` puts into `length` zeros for each range of tiles. The order is fixed, whatever the threads.
    fn sum_over_tiles(&self, length: usize, add: &(dyn Fn(std::ops::Range<usize>, &mut [f64]) + Sync)) -> Vec<f64> {
        let mut total = vec![0.0; length];
        let firsts: Vec<usize> = (0..self.tiles.len()).step_by(BATCH).collect();
        // Short sums all run at once; long ones run in waves, which bounds the memory.
        let width = if length < 1 << 12 { 64 } else { 1 } * rayon::current_num_threads();
        let mut partials = vec![Vec::new(); width.min(firsts.len())];
        for wave in firsts.chunks(width) {
            let partials = &mut partials[..wave.len()];
            partials.par_iter_mut().zip(wave).for_each(|(partial, &first)| {
                partial.clear();
                partial.resize(length, 0.0);
                add(first..self.tiles.len().min(first + BATCH), partial);
            });
            for partial in partials {
                total.iter_mut().zip(partial).for_each(|(total, partial)| *total += *partial);
            }
        }
        total
    }
}

/// The most roundings behind one site's term in [`FiniteElements::sum_over_tiles`], if each tile adds one sum.
fn summation_depth(tiles: &[Tile]) -> usize {
    tiles.iter().map(Tile::sites).max().unwrap_or(0) + BATCH + tiles.len().div_ceil(BATCH)
}

/// Each column as a slice.
fn columns<'a>(block: MatRef<'a, f64>) -> Vec<Cow<'a, [f64]>> {
    let slice = |column: ColRef<'a, f64>| match column.try_as_col_major() {
        Some(contiguous) => Cow::Borrowed(contiguous.as_slice()),
        None => column.iter().copied().collect(),
    };
    block.col_iter().map(slice).collect()
}
