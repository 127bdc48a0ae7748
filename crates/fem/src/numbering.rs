//! The order of the nodes in a system: free ones first, then held ones.

use std::collections::BTreeMap;

use certnet_affine::SparseVector;
use certnet_gpc::MultiIndex;

use crate::catalogue::NONE;
use crate::problem::Governed;
use crate::{Boundary, Condition, Error, Space};

/// Where each node of a space stands in a system.
#[derive(Clone, Debug)]
pub struct Numbering {
    rows: Vec<u32>,
    unknowns: usize,
}

impl Numbering {
    pub(crate) fn new(space: &Space, governed: &[Governed<'_>]) -> Result<Self, Error> {
        let holders = holders(space, governed);
        let unknowns = holders.iter().filter(|&&holder| holder == NONE).count();
        let mut next = [0, unknowns as u32];
        let row = |&holder: &u32| {
            let next = &mut next[usize::from(holder != NONE)];
            *next += 1;
            *next - 1
        };
        if unknowns == 0 {
            Err(Error::NoUnknowns)
        } else {
            Ok(Self { rows: holders.iter().map(row).collect(), unknowns })
        }
    }

    /// A vector over all nodes of the system, in the order of [`Space::nodes`].
    pub fn to_space(&self, vector: &[f64]) -> Vec<f64> {
        self.rows.iter().map(|&row| vector[row as usize]).collect()
    }

    /// The system's number for a node of the space.
    #[inline]
    pub fn row(&self, node: u32) -> u32 {
        self.rows[node as usize]
    }

    pub(crate) fn nodes(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn unknowns(&self) -> usize {
        self.unknowns
    }

    /// The values at held nodes, as Σ y^ν v_ν.
    pub(crate) fn held_values(
        &self,
        space: &Space,
        boundaries: &[Boundary],
        governed: &[Governed<'_>],
    ) -> Vec<(MultiIndex, SparseVector)> {
        let holders = holders(space, governed);
        let mut terms = BTreeMap::<MultiIndex, Vec<(u32, f64)>>::new();
        for (at, Boundary { facets, condition }) in (0..).zip(boundaries) {
            let Condition::Held(field) = condition else { continue };
            let nodes = space.facet_nodes(facets);
            for (index, values) in &field.terms {
                values.for_each(0..nodes.len(), |site, value| {
                    if holders[nodes[site] as usize] == at {
                        terms.entry(index.clone()).or_default().push((self.row(nodes[site]), value));
                    }
                });
            }
        }
        terms.into_iter().map(|(index, entries)| (index, sparse(entries))).collect()
    }
}

/// The vector with these entries, whose nodes are distinct.
pub(crate) fn sparse(mut entries: Vec<(u32, f64)>) -> SparseVector {
    entries.sort_unstable_by_key(|entry| entry.0);
    let (nodes, values) = entries.into_iter().filter(|entry| entry.1 != 0.0).unzip();
    SparseVector { nodes, values }
}

/// For each node, the last boundary that holds it, or [`NONE`].
fn holders(space: &Space, governed: &[Governed<'_>]) -> Vec<u32> {
    let mut holders = vec![NONE; space.nodes().len()];
    for (at, Governed { patch, condition }) in (0..).zip(governed) {
        if let Condition::Held(_) = condition {
            patch.members.iter().flat_map(|&facet| patch.nodes(facet)).for_each(|&node| holders[node as usize] = at);
        }
    }
    holders
}
