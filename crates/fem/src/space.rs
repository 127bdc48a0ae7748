//! A finite-element space: its nodes, and the sites at which data are given.

use crate::element::Element;
use crate::geometry::{Measure, Simplex, mean};
use crate::mesh::{Midpoints, check_cell_count};
use crate::{Error, MAX_CELLS, Mesh, Order, Point};

/// The most cells that a mesh with P2 elements may have.
pub const MAX_P2_CELLS: usize = MAX_CELLS / 10;

/// Continuous piecewise polynomials on a mesh.
///
/// Data are given at *sites*: the centroid of each cell or facet with P1, and its quadrature points with P2.
/// The sites of one cell or facet are adjacent.
pub struct Space {
    mesh: Mesh,
    order: Order,
    /// The nodes of P2 elements. Those of P1 are the mesh's own.
    midpoints: Option<Midpoints>,
    cell: Element,
    facet: Element,
}

/// All cells or all facets.
#[derive(Clone, Copy)]
struct Family<'a> {
    element: &'a Element,
    nodes: &'a [u32],
    /// Empty for facets, whose measures are not kept.
    measures: &'a [Measure],
}

/// Some cells or facets, taken from a list at whose sites the data are given.
#[derive(Clone)]
pub(crate) struct Patch<'a> {
    space: &'a Space,
    family: Family<'a>,
    pub(crate) members: Vec<Member>,
    /// The number of sites of the whole list.
    pub(crate) sites: usize,
}

/// A cell or facet of a [`Patch`].
#[derive(Clone, Copy)]
pub(crate) struct Member {
    /// Its number in the mesh.
    pub(crate) number: u32,
    /// Its position in the list.
    pub(crate) listed: u32,
}

impl Space {
    /// The space of the given order.
    pub fn new(mesh: Mesh, order: Order) -> Result<Self, Error> {
        if order == Order::P2 {
            check_cell_count(mesh.cell_count() as u64, MAX_CELLS / 10)?;
        }
        let midpoints = (order == Order::P2).then(|| Midpoints::new(&mesh));
        let (cell, facet) = (Element::new(mesh.dimension() + 1, order), Element::new(mesh.dimension(), order));
        Ok(Self { mesh, order, midpoints, cell, facet })
    }

    /// The mesh.
    pub fn mesh(&self) -> &Mesh {
        &self.mesh
    }

    /// The order of the elements.
    pub fn order(&self) -> Order {
        self.order
    }

    /// The mesh's nodes, and with P2 then the midpoints of its edges.
    pub fn nodes(&self) -> &[Point] {
        self.midpoints.as_ref().map_or(self.mesh.nodes(), |midpoints| &midpoints.nodes)
    }

    /// The number of sites in each cell.
    pub fn sites_per_cell(&self) -> usize {
        self.cell.sites.len()
    }

    /// The number of sites on each facet.
    pub fn sites_per_facet(&self) -> usize {
        self.facet.sites.len()
    }

    /// The sites of all cells, for the diffusion, reaction and source.
    pub fn cell_sites(&self) -> Vec<Point> {
        if self.order == Order::P1 { self.mesh.cell_centroids() } else { self.all_cells().positions() }
    }

    /// The sites of these facets, in their order, for a flux, transfer or ambient value.
    pub fn facet_sites(&self, facets: &[u32]) -> Vec<Point> {
        self.facets(facets).positions()
    }

    /// The positions of the distinct nodes of these facets, for held values.
    pub fn held_sites(&self, facets: &[u32]) -> Vec<Point> {
        self.facet_nodes(facets).iter().map(|&node| self.nodes()[node as usize]).collect()
    }

    /// The integral over the mesh of `values`, which are given at the [`Space::cell_sites`].
    pub fn integral(&self, values: &[f64]) -> f64 {
        let volumes = self.mesh.measures().iter().map(|measure| measure.value);
        volumes.zip(self.cell_means(values)).map(|(volume, mean)| volume * mean).sum()
    }

    /// The mean over each cell of `values`, which are given at the [`Space::cell_sites`].
    pub(crate) fn cell_means(&self, values: &[f64]) -> impl Iterator<Item = f64> {
        let sites = &self.cell.sites;
        values.chunks_exact(sites.len()).map(move |cell| sites.iter().zip(cell).map(|(site, x)| site.weight * x).sum())
    }

    pub(crate) fn facet_nodes(&self, facets: &[u32]) -> Vec<u32> {
        self.facets(facets).distinct_nodes()
    }

    pub(crate) fn all_cells(&self) -> Patch<'_> {
        self.patch(self.cell_family(), 0..self.mesh.cell_count() as u32)
    }

    pub(crate) fn cells(&self, cells: &[u32]) -> Patch<'_> {
        self.patch(self.cell_family(), cells.iter().copied())
    }

    pub(crate) fn facets(&self, facets: &[u32]) -> Patch<'_> {
        let nodes = self.midpoints.as_ref().map_or(self.mesh.corners()[1], |midpoints| &midpoints.facets);
        self.patch(Family { element: &self.facet, nodes, measures: &[] }, facets.iter().copied())
    }

    fn cell_family(&self) -> Family<'_> {
        let nodes = self.midpoints.as_ref().map_or(self.mesh.corners()[0], |midpoints| &midpoints.cells);
        Family { element: &self.cell, nodes, measures: self.mesh.measures() }
    }

    fn patch<'a>(&'a self, family: Family<'a>, numbers: impl Iterator<Item = u32>) -> Patch<'a> {
        let members: Vec<_> = numbers.zip(0..).map(|(number, listed)| Member { number, listed }).collect();
        Patch { space: self, family, sites: members.len() * family.element.sites.len(), members }
    }
}

impl<'a> Patch<'a> {
    /// The members whose number in the mesh passes `keep`.
    pub(crate) fn filter(mut self, keep: impl Fn(usize) -> bool) -> Self {
        self.members.retain(|member| keep(member.number as usize));
        self
    }

    /// A run of members with no gap in the list, as a list of its own.
    pub(crate) fn part(&self, members: &[Member]) -> Self {
        self.space.patch(self.family, members.iter().map(|member| member.number))
    }

    pub(crate) fn element(&self) -> &'a Element {
        self.family.element
    }

    /// A member's nodes, corners first.
    #[inline]
    pub(crate) fn nodes(&self, member: Member) -> &'a [u32] {
        let size = self.element().nodes;
        &self.family.nodes[member.number as usize * size..][..size]
    }

    #[inline]
    pub(crate) fn simplex(&self, member: Member) -> Simplex {
        self.space.mesh.simplex(&self.nodes(member)[..self.element().corners])
    }

    #[inline]
    pub(crate) fn measure(&self, member: Member) -> Measure {
        self.family.measures.get(member.number as usize).copied().unwrap_or_else(|| self.simplex(member).measure())
    }

    /// The nodes of all members, in rising order.
    pub(crate) fn distinct_nodes(&self) -> Vec<u32> {
        let mut used = vec![false; self.space.nodes().len()];
        self.members.iter().flat_map(|&member| self.nodes(member)).for_each(|&node| used[node as usize] = true);
        (0..).zip(used).filter_map(|(node, used)| used.then_some(node)).collect()
    }

    /// Where one site of a member lies, with a coordinate for each dimension.
    pub(crate) fn place(&self, member: Member, site: usize) -> Vec<f64> {
        crate::error::position(self.position(member, site), self.space.mesh.dimension())
    }

    fn position(&self, member: Member, site: usize) -> Point {
        let (nodes, corners) = (self.space.nodes(), &self.nodes(member)[..self.element().corners]);
        if self.space.order == Order::P1 {
            return mean(nodes, corners);
        }
        // Offsets from one corner keep a coordinate that all corners share, so a site on x = 1 has x = 1.
        let (origin, shares) = (nodes[corners[0] as usize], self.element().sites[site].barycentric);
        std::array::from_fn(|k| {
            origin[k]
                + corners.iter().zip(shares).map(|(&n, share)| share * (nodes[n as usize][k] - origin[k])).sum::<f64>()
        })
    }

    fn positions(&self) -> Vec<Point> {
        let sites = self.element().sites.len();
        self.members.iter().flat_map(|&member| (0..sites).map(move |site| self.position(member, site))).collect()
    }
}
