//! The sides that belong to only one cell, and the inner ones that boundaries name.

use super::Mesh;
use crate::Error;
use crate::catalogue::{Buckets, NONE, by_runs, key};

/// The nodes of a side in rising order, padded with [`NONE`].
type Side = [u32; 3];

impl Mesh {
    /// Lists the facets, and turns the boundaries' members from positions in `sides` into facets.
    pub(super) fn find_facets(&mut self, sides: &[u32]) -> Result<(), Error> {
        let dimension = self.dimension;
        let side = |member: u32| key(sides[member as usize * dimension..][..dimension].iter().copied());
        let mut facets = self.outer_sides()?;
        self.exterior = facets.len();

        let members = self.boundaries.iter().flat_map(|boundary| &boundary.members);
        let mut inner: Vec<Side> =
            members.map(|&member| side(member)).filter(|side| facets.binary_search(side).is_err()).collect();
        inner.sort_unstable();
        inner.dedup();
        let (exists, mut numbers) = (self.has_sides(&inner), vec![NONE; inner.len()]);
        let mut boundaries = std::mem::take(&mut self.boundaries);
        for boundary in &mut boundaries {
            for member in &mut boundary.members {
                let side = side(*member);
                *member = match facets[..self.exterior].binary_search(&side) {
                    Ok(facet) => facet as u32,
                    Err(_) => {
                        let at = inner.partition_point(|&other| other < side);
                        if !exists[at] {
                            let position = self.place(&side[..dimension]);
                            return Err(Error::LooseFacet { name: boundary.name.clone(), position });
                        }
                        if numbers[at] == NONE {
                            numbers[at] = facets.len() as u32;
                            facets.push(side);
                        }
                        numbers[at]
                    }
                };
            }
            boundary.tidy();
        }
        self.facets = facets.iter().flat_map(|side| &side[..dimension]).copied().collect();
        self.boundaries = boundaries;
        Ok(())
    }

    /// The sides of only one cell, in lexicographic order.
    fn outer_sides(&self) -> Result<Vec<Side>, Error> {
        let unpaired = match self.dimension {
            1 => unpaired_sides::<2>(self.nodes.len(), self.cells.as_chunks().0),
            2 => unpaired_sides::<3>(self.nodes.len(), self.cells.as_chunks().0),
            _ => unpaired_sides::<4>(self.nodes.len(), self.cells.as_chunks().0),
        };
        let outer = |(side, owners): (Side, usize)| match owners {
            1 => Ok(side),
            _ => Err(Error::OverlappingCells { position: self.place(&side[..self.dimension]) }),
        };
        unpaired.into_iter().map(outer).collect()
    }

    /// Whether each of the sorted `sides` belongs to a cell.
    fn has_sides(&self, sides: &[Side]) -> Vec<bool> {
        let mut exists = vec![false; sides.len()];
        if sides.is_empty() {
            return exists;
        }
        let mut begins_one = vec![false; self.nodes.len()];
        sides.iter().for_each(|side| begins_one[side[0] as usize] = true);
        for cell in self.cells() {
            let [a, b, c, d] = key(cell.iter().copied());
            for side in &[[b, c, d], [a, c, d], [a, b, d], [a, b, c]][..=self.dimension] {
                if begins_one[side[0] as usize]
                    && let Ok(at) = sides.binary_search(side)
                {
                    exists[at] = true;
                }
            }
        }
        exists
    }
}

/// Each side that does not belong to exactly two cells, with the number of its cells.
fn unpaired_sides<const CORNERS: usize>(nodes: usize, cells: &[[u32; CORNERS]]) -> Vec<(Side, usize)> {
    // A side begins with its cell's lowest node, or if it lies opposite to that, with the second lowest.
    let sorted = |cell: &[u32; CORNERS]| key::<4>(*cell);
    let by_corner = |k: usize| Buckets::new(nodes, cells.iter().zip(0u32..).map(|(cell, at)| (sorted(cell)[k], at)));
    let (by_lowest, by_second) = rayon::join(|| by_corner(0), || by_corner(1));
    let pair = |a: u32, b: u32| u64::from(a) << 32 | u64::from(b);
    by_runs(nodes, |run, unpaired| {
        let mut rests = Vec::new();
        for node in run {
            rests.clear();
            for &cell in by_lowest.get(node) {
                let [_, b, c, d] = sorted(&cells[cell as usize]);
                rests.extend_from_slice(&[pair(c, d), pair(b, d), pair(b, c)][..CORNERS - 1]);
            }
            rests.extend(by_second.get(node).iter().map(|&cell| {
                let [_, _, c, d] = sorted(&cells[cell as usize]);
                pair(c, d)
            }));
            rests.sort_unstable();
            for equal in rests.chunk_by(|a, b| a == b).filter(|equal| equal.len() != 2) {
                unpaired.push(([node as u32, (equal[0] >> 32) as u32, equal[0] as u32], equal.len()));
            }
        }
    })
}
