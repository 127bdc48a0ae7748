//! Builds the operator: its tiles, its pattern and its envelope.

use certnet_affine::Pattern;
use certnet_bound::Bound;
use certnet_gpc::Factor;
use rayon::prelude::*;

use super::coefficients::{Affine, Coefficients};
use super::corner::Corner;
use super::lanes::vectorised;
use super::pattern::pattern;
use super::profile::Weights;
use super::rows::{Kind, Rows, Shape};
use super::tile::{Scratch, Tile};
use super::{FiniteElements, summation_depth};
use crate::error::position;
use crate::geometry::MARGIN;
use crate::space::{Member, Patch};
use crate::{ComputedDiffusion, Error, Field, Numbering, Role, Space, Values};

/// What to integrate on a run of elements, and with which coefficients.
type Forms = Vec<(Kind, Coefficients)>;

/// The tiles whose diffusion is asked for at once: enough to pay for the call, and few enough to stay in the cache.
const TILES_AT_ONCE: usize = 2;

/// Collects the forms whose sum is A(y).
pub(crate) struct Assembler<'a> {
    numbering: &'a Numbering,
    parameters: usize,
    tiles: Vec<Tile>,
}

impl<'a> Assembler<'a> {
    pub(crate) fn new(numbering: &'a Numbering, parameters: usize) -> Self {
        Self { numbering, parameters, tiles: Vec::new() }
    }

    /// Adds ∫ a |∇u|², where `fields` has a for all axes or for each.
    pub(crate) fn add_diffusion(&mut self, cells: &Patch<'_>, fields: &[Field]) -> Result<(), Error> {
        let fields = affine_diffusion(fields)?;
        let tiles = cells.members.par_chunks(tile_size(cells)).map(|run| self.diffusion_tiles(cells, run, &fields));
        self.extend(tiles.collect())
    }

    /// As [`Assembler::add_diffusion`], with the fields of only a few tiles in memory at a time.
    pub(crate) fn add_computed_diffusion(&mut self, cells: &Patch<'_>, a: &dyn ComputedDiffusion) -> Result<(), Error> {
        let block = |members: &[Member]| -> Result<Vec<_>, Error> {
            let (part, first) = (cells.part(members), members[0].listed as usize * cells.element().sites.len());
            let fields = a.fields(first..first + part.sites).filter(|fields| {
                [1, cells.element().corners - 1].contains(&fields.len())
                    && fields.iter().all(|field| field.fits(part.sites, self.parameters))
            });
            let fields = fields.ok_or(Error::Misfit { role: Role::Diffusion, sites: cells.sites })?;
            let fields = affine_diffusion(&fields)?;
            Ok(part.members.chunks(tile_size(cells)).map(|run| self.diffusion_tiles(&part, run, &fields)).collect())
        };
        let blocks: Result<Vec<_>, _> = cells.members.par_chunks(TILES_AT_ONCE * tile_size(cells)).map(block).collect();
        self.extend(blocks?.into_iter().flatten().collect())
    }

    fn diffusion_tiles(&self, cells: &Patch<'_>, run: &[Member], fields: &[Affine<'_>]) -> Result<Vec<Tile>, Error> {
        let axes_each = (cells.element().corners - 1) / fields.len();
        // Axes with the same coefficient share a tile, so one layered material does not slow the whole mesh.
        let mut forms = Forms::new();
        for (at, field) in fields.iter().enumerate() {
            let (coefficients, end) = (Coefficients::new(cells, run, field)?, (at + 1) * axes_each);
            match forms.last_mut() {
                Some((Kind::Gradient(axes), last)) if *last == coefficients => axes.end = end,
                _ => forms.push((Kind::Gradient(end - axes_each..end), coefficients)),
            }
        }
        Ok(self.tiles_of(cells, run, forms))
    }

    /// Adds ∫ c u² over `patch`, with `field` as c.
    pub(crate) fn add_mass(&mut self, patch: &Patch<'_>, field: &Field, role: Role) -> Result<(), Error> {
        if field.vanishes(patch.sites) {
            return Ok(());
        }
        let field = affine(field, role)?;
        let tiles_of = |run| Ok(self.tiles_of(patch, run, vec![(Kind::Value, Coefficients::new(patch, run, &field)?)]));
        self.extend(patch.members.par_chunks(tile_size(patch)).map(tiles_of).collect())
    }

    fn tiles_of(&self, patch: &Patch<'_>, run: &[Member], forms: Forms) -> Vec<Tile> {
        let acting = forms.into_iter().filter(|form| form.1.means().iter().any(|&mean| mean != 0.0));
        acting.map(|(kind, coefficients)| self.tile(patch, run, &kind, coefficients)).collect()
    }

    /// Takes the tiles of each run, or gives the gravest of their errors.
    fn extend(&mut self, tiles: Vec<Result<Vec<Tile>, Error>>) -> Result<(), Error> {
        let lowest = |error: &Error| if let Error::NotPositive { lowest, .. } = error { *lowest } else { f64::MIN };
        let errors = tiles.iter().filter_map(|tile| tile.as_ref().err());
        if let Some(error) = errors.min_by(|a, b| lowest(a).total_cmp(&lowest(b))) {
            return Err(error.clone());
        }
        self.tiles.extend(tiles.into_iter().flatten().flatten());
        Ok(())
    }

    fn tile(&self, patch: &Patch<'_>, members: &[Member], kind: &Kind, coefficients: Coefficients) -> Tile {
        let shape = Shape::new(patch.element(), kind);
        let corner =
            |k: usize| Corner::new(members.iter().map(|&member| self.numbering.row(patch.nodes(member)[k])).collect());
        let (corners, rows) = ((0..shape.nodes).map(corner).collect(), Rows::new(patch, members, kind));
        Tile { shape, elements: members.len(), corners, rows, coefficients }
    }

    pub(crate) fn finish(self, space: &Space) -> Result<FiniteElements, Error> {
        self.check_anchored(space)?;
        let Self { numbering, parameters, tiles } = self;
        let (nodes, unknowns) = (numbering.nodes(), numbering.unknowns());
        let (pattern, slots) = pattern(&tiles, unknowns);

        let mut valences = vec![0.0; nodes];
        for tile in &tiles {
            let sites = (tile.sites() / tile.elements) as f64;
            tile.nodes().for_each(|row| valences[row as usize] += sites);
        }
        let defects: Vec<_> = tiles.par_iter().map(|tile| defects(tile, &valences)).collect();
        let envelope = envelope(&tiles, &slots, &defects, &pattern, nodes);

        // valence / D at each free node: how an error at one site is weighed in a profile.
        let mut exposures = vec![0.0; nodes];
        for (row, &start) in pattern.starts[..unknowns].iter().enumerate() {
            if envelope[start as usize] <= 0.0 {
                let node = (0..).take_while(|&node| numbering.row(node) as usize != row).count();
                return Err(Error::IllConditioned {
                    position: position(space.nodes()[node], space.mesh().dimension()),
                });
            }
            exposures[row] = valences[row] / envelope[start as usize];
        }
        let depth = summation_depth(&tiles);
        let weights: Vec<_> = tiles
            .par_iter()
            .zip(&defects)
            .map(|(tile, defects)| Weights::new(tile, defects, &exposures, depth))
            .collect();
        let contrast = tiles.iter().map(contrast).fold(0.0, f64::max);
        Ok(FiniteElements { nodes, unknowns, parameters, tiles, slots, weights, pattern, envelope, contrast })
    }

    /// A_min is positive definite if each connected part has a held node, or a site at which it weighs u itself.
    fn check_anchored(&self, space: &Space) -> Result<(), Error> {
        let mut anchors: Vec<bool> = (0..self.numbering.nodes()).map(|row| row >= self.numbering.unknowns()).collect();
        for tile in self.tiles.iter().filter(|tile| !tile.shape.takes_differences()) {
            for floors in tile.coefficients.floors.chunks_exact(tile.elements) {
                tile.corner(0).zip(floors).for_each(|(row, &floor)| anchors[row as usize] |= floor > 0.0);
            }
        }
        let (mesh, roots) = (space.mesh(), space.mesh().part_roots());
        let mut anchored = vec![false; roots.len()];
        for (node, &root) in (0..).zip(roots) {
            anchored[root as usize] |= anchors[self.numbering.row(node) as usize];
        }
        roots.iter().find(|&&root| !anchored[root as usize]).map_or(Ok(()), |&root| {
            let position = position(mesh.nodes()[root as usize], mesh.dimension());
            Err(Error::Floating { position, parts: mesh.part_count() })
        })
    }
}

/// The elements in a tile.
fn tile_size(patch: &Patch<'_>) -> usize {
    if patch.element().sites.len() == 1 { 256 } else { 32 }
}

fn affine_diffusion(fields: &[Field]) -> Result<Vec<Affine<'_>>, Error> {
    fields.iter().map(|field| affine(field, Role::Diffusion)).collect()
}

fn affine(field: &Field, role: Role) -> Result<Affine<'_>, Error> {
    let mut terms = vec![(0, &Values::Uniform(0.0))];
    for (index, values) in &field.terms {
        match index.factors() {
            [] => terms[0].1 = values,
            [Factor { variable, degree: 1 }] => terms.push((variable + 1, values)),
            _ => return Err(Error::NotAffine { role }),
        }
    }
    terms.sort_unstable_by_key(|term| term.0);
    Ok(Affine { role, terms, unlisted: field.unlisted.as_ref() })
}

/// 2 η S + γ S² at each site, where γ covers the sums that carry Gᵀ G or Gᵀ g into a node's total.
/// So ‖computed − exact Gᵀ G d‖ is at most this times ‖d‖.
fn defects(tile: &Tile, valences: &[f64]) -> Vec<f64> {
    let valence = tile.nodes().map(|node| valences[node as usize]).fold(0.0, f64::max);
    let gamma = Bound::gamma(tile.shape.rows + tile.shape.inputs + 2 + valence as usize).get();
    tile.rows.sizes.iter().zip(&tile.rows.errors).map(|(size, error)| (2.0 * error + gamma * size) * size).collect()
}

/// A matrix below the exact A_min. A site's matrix errs by at most floor · ‖B‖² · defect in norm, and so lies above
/// the computed one less that much on each of its diagonal entries.
fn envelope(tiles: &[Tile], slots: &[Vec<u32>], defects: &[Vec<f64>], pattern: &Pattern, nodes: usize) -> Vec<f64> {
    let (mut values, mut errors) = (vec![0.0; pattern.rows.len()], vec![0.0; nodes]);
    let mut scratch = Scratch::default();
    for ((tile, slots), defects) in tiles.iter().zip(slots).zip(defects) {
        let floors = &tile.coefficients.floors;
        vectorised(
            #[inline(always)]
            || tile.scatter(slots, floors, &mut values, &mut scratch),
        );
        let gain = MARGIN * tile.shape.input_gain();
        for node in 0..tile.shape.nodes {
            for (floors, defects) in floors.chunks_exact(tile.elements).zip(defects.chunks_exact(tile.elements)) {
                for ((row, floor), defect) in tile.corner(node).zip(floors).zip(defects) {
                    errors[row as usize] += gain * floor * defect;
                }
            }
        }
    }
    for (&start, error) in pattern.starts[..pattern.starts.len() - 1].iter().zip(errors) {
        values[start as usize] = (values[start as usize] - error).next_down();
    }
    values
}

/// The largest share of its mean by which the listed parameters move the coefficient.
fn contrast(tile: &Tile) -> f64 {
    let coefficients = &tile.coefficients;
    let share =
        |site: usize| 1.0 - (coefficients.floors[site] + coefficients.unlisted[site]) / coefficients.means()[site];
    (0..tile.sites()).map(share).fold(0.0, f64::max)
}
