//! Nodes at the midpoints of edges, for P2 elements and uniform refinement.

use super::{Group, MAX_CELLS, Mesh, check_cell_count};
use crate::catalogue::{distinct_edges, key};
use crate::element::edges;
use crate::geometry::mean;
use crate::{Error, Point};

/// A mesh's nodes and then its midpoints. Each cell and facet lists its corners, and then the midpoints of its [`edges`].
pub(crate) struct Midpoints {
    pub(crate) nodes: Vec<Point>,
    pub(crate) cells: Vec<u32>,
    pub(crate) facets: Vec<u32>,
}

impl Midpoints {
    pub(crate) fn new(mesh: &Mesh) -> Self {
        let ends = |simplex: &[u32], [a, b]: [usize; 2]| key::<2>([simplex[a], simplex[b]]);
        let simplices = || mesh.cells().chain(mesh.facets());
        let list: Vec<_> = simplices().flat_map(|s| edges(s.len()).iter().map(move |&edge| ends(s, edge))).collect();
        let (distinct, positions) = distinct_edges(mesh.nodes.len(), &list);
        let mut midpoints = positions.iter().map(|id| mesh.nodes.len() as u32 + id);
        let [cells, facets] = [mesh.cells(), mesh.facets()].map(|simplices| {
            let mut all = Vec::new();
            for simplex in simplices {
                all.extend_from_slice(simplex);
                all.extend(midpoints.by_ref().take(edges(simplex.len()).len()));
            }
            all
        });
        let nodes = mesh.nodes.iter().copied().chain(distinct.iter().map(|edge| mean(&mesh.nodes, edge)));
        Self { nodes: nodes.collect(), cells, facets }
    }

    /// The corners of the 2^k children of each k-simplex.
    fn split(&self, simplices: &[u32], corners: usize) -> Vec<u32> {
        let mut children = Vec::new();
        for simplex in simplices.chunks_exact(corners + edges(corners).len()) {
            let mut add = |locals: &[usize]| children.extend(locals.iter().map(|&local| simplex[local]));
            match corners {
                1 => add(&[0]),
                2 => add(&[0, 2, 2, 1]),
                3 => add(&[0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]),
                _ => {
                    add(&[0, 4, 6, 7, 4, 1, 5, 8, 6, 5, 2, 9, 7, 8, 9, 3]);
                    // The octahedron that is left is cut around its shortest diagonal, which keeps cells well shaped.
                    let length = |[a, b]: [usize; 2]| {
                        let [a, b] = [a, b].map(|local| self.nodes[simplex[local] as usize]);
                        (0..3).map(|k| (a[k] - b[k]).powi(2)).sum::<f64>()
                    };
                    let cuts = [([6, 8], [4, 5, 9, 7]), ([5, 7], [4, 6, 9, 8]), ([4, 9], [5, 6, 7, 8])];
                    let ([a, b], ring) = cuts
                        .into_iter()
                        .fold(cuts[0], |best, cut| if length(cut.0) < length(best.0) { cut } else { best });
                    (0..4).for_each(|k| add(&[a, b, ring[k], ring[(k + 1) % 4]]));
                }
            }
        }
        children
    }
}

impl Mesh {
    /// The mesh with every edge halved, `times` times over. New nodes lie on the old edges, so a curved boundary
    /// keeps its corners. Each time, cell k becomes the 2^dimension cells from 2^dimension · k on.
    pub fn refined(&self, times: u32) -> Result<Self, Error> {
        let growth = (1u64 << self.dimension).saturating_pow(times);
        check_cell_count(growth.saturating_mul(self.cell_count() as u64), MAX_CELLS)?;
        (0..times).try_fold(self.clone(), |mesh, _| mesh.halved())
    }

    fn halved(&self) -> Result<Self, Error> {
        let inherit = |groups: &[Group], children: u32| {
            let members =
                |group: &Group| group.members.iter().flat_map(|&k| k * children..(k + 1) * children).collect();
            groups.iter().map(|group| Group { members: members(group), name: group.name.clone(), ..*group }).collect()
        };
        let (dimension, midpoints) = (self.dimension, Midpoints::new(self));
        let cells = midpoints.split(&midpoints.cells, dimension + 1);
        let sides = midpoints.split(&midpoints.facets, dimension);
        let (regions, boundaries) =
            (inherit(&self.regions, 1 << dimension), inherit(&self.boundaries, 1 << (dimension - 1)));
        Self::new(dimension, midpoints.nodes, cells, regions, &sides, boundaries)
    }
}
