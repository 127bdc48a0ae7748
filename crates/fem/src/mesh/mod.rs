//! Meshes of lines, triangles or tetrahedra, with named regions and boundaries.

mod grid;
mod refine;

pub(crate) use refine::Midpoints;

use crate::catalogue::{Catalogue, NONE, key};
use crate::error::position;
use crate::geometry::{Simplex, mean};
use crate::{Error, Point};

/// The most cells that a mesh may have. With P2 elements the limit is a tenth of this.
pub const MAX_CELLS: usize = 10_000_000;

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
    facets: Vec<u32>,
    exterior: usize,
    regions: Vec<Group>,
    boundaries: Vec<Group>,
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
        let within = |items: &[u32], count: usize| items.iter().all(|&item| (item as usize) < count);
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
        let mut mesh = Self { dimension, nodes, cells, facets: Vec::new(), exterior: 0, regions, boundaries };
        mesh.check_cells()?;
        mesh.find_facets(sides)?;
        mesh.drop_unused_nodes();
        Ok(mesh)
    }

    /// The mesh with every coordinate multiplied by `factor`, as for a change of unit.
    pub fn scaled(mut self, factor: f64) -> Result<Self, Error> {
        self.nodes.iter_mut().flatten().for_each(|coordinate| *coordinate *= factor);
        self.check_cells().map(|()| self)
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
        self.cells().map(|cell| mean(&self.nodes, cell)).collect()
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
        self.cells().map(|cell| self.simplex(cell).measure().value).sum()
    }

    /// The length, area or volume of some cells.
    pub fn volume_of(&self, cells: &[u32]) -> f64 {
        let size = self.dimension + 1;
        cells.iter().map(|&cell| self.simplex(&self.cells[cell as usize * size..][..size]).measure().value).sum()
    }

    /// The number of parts that share no node.
    pub fn part_count(&self) -> usize {
        self.part_roots().iter().zip(0..).filter(|&(&root, node)| root == node).count()
    }

    /// For each node, the first node of its connected part.
    pub(crate) fn part_roots(&self) -> Vec<u32> {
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
            for &node in &cell[1..] {
                let (a, b) = (root(&mut parents, cell[0]), root(&mut parents, node));
                parents[a.max(b) as usize] = a.min(b);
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

    fn check_cells(&self) -> Result<(), Error> {
        self.cells().try_for_each(|cell| match self.simplex(cell).quality() {
            quality if quality >= 1e-12 => Ok(()),
            quality => Err(Error::DegenerateCell { position: self.place(cell), quality }),
        })
    }

    /// Lists the facets, and turns the boundaries' members from positions in `sides` into facets.
    fn find_facets(&mut self, sides: &[u32]) -> Result<(), Error> {
        let dimension = self.dimension;
        let mut list = Vec::with_capacity(self.cells.len());
        for cell in self.cells() {
            let [a, b, c, d] = key(cell.iter().copied());
            list.extend_from_slice(&[[b, c, d], [a, c, d], [a, b, d], [a, b, c]][..=dimension]);
        }
        let catalogue = Catalogue::new(self.nodes.len(), &list);
        let mut owners = vec![0u32; catalogue.keys.len()];
        catalogue.ids.iter().for_each(|&id| owners[id as usize] += 1);
        if let Some(id) = owners.iter().position(|&count| count > 2) {
            return Err(Error::OverlappingCells { position: self.place(&catalogue.keys[id][..dimension]) });
        }

        let (mut numbers, mut facets) = (vec![NONE; owners.len()], Vec::new());
        let mut number = |id: usize| {
            if numbers[id] == NONE {
                numbers[id] = (facets.len() / dimension) as u32;
                facets.extend_from_slice(&catalogue.keys[id][..dimension]);
            }
            numbers[id]
        };
        self.exterior = (0..owners.len()).filter(|&id| owners[id] == 1).map(&mut number).fold(0, |count, _| count + 1);
        let mut boundaries = std::mem::take(&mut self.boundaries);
        for boundary in &mut boundaries {
            for member in &mut boundary.members {
                let side = &sides[*member as usize * dimension..][..dimension];
                let loose = || Error::LooseFacet { name: boundary.name.clone(), position: self.place(side) };
                *member = number(catalogue.find(key(side.iter().copied())).ok_or_else(loose)?);
            }
            boundary.tidy();
        }
        (self.facets, self.boundaries) = (facets, boundaries);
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
        self.nodes.truncate(count);
        self.cells.iter_mut().chain(&mut self.facets).for_each(|node| *node = numbers[*node as usize]);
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
