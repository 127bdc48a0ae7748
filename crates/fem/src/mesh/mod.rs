//! Meshes of lines, triangles or tetrahedra, with named regions and boundaries.

mod facets;
mod grid;
mod refine;

use std::sync::OnceLock;

use rayon::prelude::*;
pub(crate) use refine::Midpoints;

use crate::catalogue::NONE;
use crate::error::position;
use crate::geometry::{Measure, Simplex, mean};
use crate::{Error, Point};

/// The most cells that a mesh may have. With P2 elements the limit is a tenth of this.
pub const MAX_CELLS: usize = 10_000_000;

/// The cells that one task takes.
const RUN: usize = 16_384;

/// A named or numbered set of cells or of facets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// Its name. A group of a mesh file that has only a number has that number here.
    pub name: String,
    /// Its number in the mesh file.
    pub number: Option<i32>,
    /// Its cells or facets. In a [`Mesh`] they are distinct and rise.
    pub members: Vec<u32>,
}

/// A conforming mesh of simplices.
///
/// Its *facets* are the sides that belong to only one cell, and then any inner sides that a boundary names.
/// Invariant: every node belongs to a cell, and no cell is degenerate.
#[derive(Clone, Debug)]
pub struct Mesh {
    dimension: usize,
    nodes: Vec<Point>,
    cells: Vec<u32>,
    /// The measure of each cell.
    measures: Vec<Measure>,
    facets: Vec<u32>,
    exterior: usize,
    regions: Vec<Group>,
    boundaries: Vec<Group>,
    part_roots: OnceLock<Vec<u32>>,
}

impl Mesh {
    /// A mesh with `dimension + 1` entries of `cells` for each cell, in either orientation. Unused nodes are dropped.
    ///
    /// The members of `boundaries` refer to `sides`, which has `dimension` nodes for each side.
    pub fn new(
        dimension: usize,
        nodes: Vec<Point>,
        cells: Vec<u32>,
        mut regions: Vec<Group>,
        sides: &[u32],
        boundaries: Vec<Group>,
    ) -> Result<Self, Error> {
        let within =
            |items: &[u32], count: usize| items.iter().copied().max().is_none_or(|item| (item as usize) < count);
        let valid = (1..=3).contains(&dimension)
            && !cells.is_empty()
            && cells.len().is_multiple_of(dimension + 1)
            && within(&cells, nodes.len())
            && within(sides, nodes.len())
            && regions.iter().all(|region| within(&region.members, cells.len() / (dimension + 1)))
            && boundaries.iter().all(|boundary| within(&boundary.members, sides.len() / dimension));
        if !valid {
            return Err(Error::InvalidMesh);
        }
        check_cell_count((cells.len() / (dimension + 1)) as u64, MAX_CELLS)?;
        regions.iter_mut().for_each(Group::tidy);
        let (measures, facets, part_roots) = Default::default();
        let mut mesh = Self { dimension, nodes, cells, measures, facets, exterior: 0, regions, boundaries, part_roots };
        mesh.measure_cells()?;
        mesh.find_facets(sides)?;
        mesh.drop_unused_nodes();
        Ok(mesh)
    }

    /// The mesh with every coordinate multiplied by `factor`, as for a change of unit.
    pub fn scaled(mut self, factor: f64) -> Result<Self, Error> {
        self.nodes.iter_mut().flatten().for_each(|coordinate| *coordinate *= factor);
        self.measure_cells().map(|()| self)
    }

    /// 1, 2 or 3.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The corners of the cells.
    pub fn nodes(&self) -> &[Point] {
        &self.nodes
    }

    /// The number of cells.
    pub fn cell_count(&self) -> usize {
        self.cells.len() / (self.dimension + 1)
    }

    /// The number of facets.
    pub fn facet_count(&self) -> usize {
        self.facets.len() / self.dimension
    }

    /// The nodes of each cell.
    pub fn cells(&self) -> std::slice::ChunksExact<'_, u32> {
        self.cells.chunks_exact(self.dimension + 1)
    }

    /// The nodes of each facet.
    pub fn facets(&self) -> std::slice::ChunksExact<'_, u32> {
        self.facets.chunks_exact(self.dimension)
    }

    /// The facets that belong to only one cell.
    pub fn exterior(&self) -> Vec<u32> {
        (0..self.exterior as u32).collect()
    }

    /// The centroid of each cell.
    pub fn cell_centroids(&self) -> Vec<Point> {
        let cells = self.cells.par_chunks_exact(self.dimension + 1).with_min_len(RUN);
        cells.map(|cell| mean(&self.nodes, cell)).collect()
    }

    /// The centroid of each facet.
    pub fn facet_centroids(&self) -> Vec<Point> {
        self.facets().map(|facet| mean(&self.nodes, facet)).collect()
    }

    /// The groups of cells. They may overlap, and need not cover the mesh.
    pub fn regions(&self) -> &[Group] {
        &self.regions
    }

    /// The groups of facets.
    pub fn boundaries(&self) -> &[Group] {
        &self.boundaries
    }

    /// The region with this name, or else this number.
    pub fn region(&self, name: &str) -> Option<&Group> {
        Group::find(&self.regions, name)
    }

    /// The boundary with this name, or else this number.
    pub fn boundary(&self, name: &str) -> Option<&Group> {
        Group::find(&self.boundaries, name)
    }

    /// The lowest and the highest corner of the bounding box.
    pub fn bounding_box(&self) -> [Point; 2] {
        let corner = |pick: fn(f64, f64) -> f64| {
            self.nodes.iter().fold(self.nodes[0], |corner, node| std::array::from_fn(|k| pick(corner[k], node[k])))
        };
        [corner(f64::min), corner(f64::max)]
    }

    /// The length, area or volume of the whole mesh.
    pub fn volume(&self) -> f64 {
        self.measures.iter().map(|measure| measure.value).sum()
    }

    /// The length, area or volume of some cells.
    pub fn volume_of(&self, cells: &[u32]) -> f64 {
        cells.iter().map(|&cell| self.measures[cell as usize].value).sum()
    }

    pub(crate) fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// The nodes of all cells, and those of all facets.
    pub(crate) fn corners(&self) -> [&[u32]; 2] {
        [&self.cells, &self.facets]
    }

    /// The number of parts that share no node.
    pub fn part_count(&self) -> usize {
        self.part_roots().iter().zip(0..).filter(|&(&root, node)| root == node).count()
    }

    /// For each node, the first node of its connected part.
    pub(crate) fn part_roots(&self) -> &[u32] {
        self.part_roots.get_or_init(|| self.find_part_roots())
    }

    fn find_part_roots(&self) -> Vec<u32> {
        // Union-find in which a parent never comes after its child.
        let mut parents: Vec<u32> = (0..self.nodes.len() as u32).collect();
        let root = |parents: &mut [u32], mut node: u32| {
            while parents[node as usize] != node {
                parents[node as usize] = parents[parents[node as usize] as usize];
                node = parents[node as usize];
            }
            node
        };
        for cell in self.cells() {
            let mut joined = root(&mut parents, cell[0]);
            for &node in &cell[1..] {
                let other = root(&mut parents, node);
                if other != joined {
                    parents[joined.max(other) as usize] = joined.min(other);
                    joined = joined.min(other);
                }
            }
        }
        (0..parents.len()).for_each(|node| parents[node] = parents[parents[node] as usize]);
        parents
    }

    /// The simplex with these corners.
    #[inline]
    pub(crate) fn simplex(&self, corners: &[u32]) -> Simplex {
        Simplex::new(&self.nodes, corners, self.dimension)
    }

    fn place(&self, corners: &[u32]) -> Vec<f64> {
        position(mean(&self.nodes, corners), self.dimension)
    }

    /// Finds each cell's measure, and refuses the first that is degenerate.
    fn measure_cells(&mut self) -> Result<(), Error> {
        let mut measures = std::mem::take(&mut self.measures);
        measures.resize(self.cell_count(), Measure::default());
        let runs = self.cells.par_chunks(RUN * (self.dimension + 1)).zip(measures.par_chunks_mut(RUN));
        let fault = runs.find_map_first(|(cells, measures)| match self.dimension {
            1 => self.measure::<2>(cells, measures).err(),
            2 => self.measure::<3>(cells, measures).err(),
            _ => self.measure::<4>(cells, measures).err(),
        });
        self.measures = measures;
        fault.map_or(Ok(()), Err)
    }

    fn measure<const CORNERS: usize>(&self, cells: &[u32], measures: &mut [Measure]) -> Result<(), Error> {
        for (cell, measure) in cells.as_chunks::<CORNERS>().0.iter().zip(measures) {
            let simplex = Simplex::new(&self.nodes, cell, CORNERS - 1);
            *measure = simplex.measure();
            match simplex.quality(*measure) {
                1e-12.. => {}
                quality => return Err(Error::DegenerateCell { position: self.place(cell), quality }),
            }
        }
        Ok(())
    }

    fn drop_unused_nodes(&mut self) {
        let mut numbers = vec![NONE; self.nodes.len()];
        self.cells.iter().for_each(|&node| numbers[node as usize] = 0);
        let mut count = 0;
        for (node, number) in numbers.iter_mut().enumerate().filter(|(_, number)| **number != NONE) {
            (self.nodes[count], *number) = (self.nodes[node], count as u32);
            count += 1;
        }
        if count < self.nodes.len() {
            self.nodes.truncate(count);
            self.cells.iter_mut().chain(&mut self.facets).for_each(|node| *node = numbers[*node as usize]);
        }
    }
}

impl Group {
    fn find<'a>(groups: &'a [Self], name: &str) -> Option<&'a Self> {
        let numbered = || name.parse().ok().and_then(|number| groups.iter().find(|group| group.number == Some(number)));
        groups.iter().find(|group| group.name == name).or_else(numbered)
    }

    fn tidy(&mut self) {
        self.members.sort_unstable();
        self.members.dedup();
    }
}

pub(crate) fn check_cell_count(cells: u64, limit: usize) -> Result<(), Error> {
    if cells <= limit as u64 { Ok(()) } else { Err(Error::TooManyCells { cells, limit }) }
}
