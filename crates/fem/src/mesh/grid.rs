//! Boxes cut into simplices.

use super::{Group, MAX_CELLS, Mesh, check_cell_count};
use crate::{Error, Point};

/// Each simplex of a cube is a walk from its lowest corner to its highest, along the axes in one of these orders.
const WALKS: [&[&[usize]]; 3] =
    [&[&[0]], &[&[0, 1], &[1, 0]], &[&[0, 1, 2], &[0, 2, 1], &[1, 0, 2], &[1, 2, 0], &[2, 0, 1], &[2, 1, 0]]];

impl Mesh {
    /// The box from `min` to `max`, with `divisions[k]` equal steps along axis k, and boundaries `xmin` to `zmax`.
    ///
    /// Each square is cut from lower left to upper right, and each cube into six tetrahedra around that diagonal.
    /// Nodes run along x first. So do like cells, which lets the kernels take whole rows of nodes at once.
    pub fn grid(min: &[f64], max: &[f64], divisions: &[usize]) -> Result<Self, Error> {
        let dimension = divisions.len();
        let valid_axis = |k: usize| min[k] < max[k] && (max[k] - min[k]).is_finite() && divisions[k] > 0;
        if !(1..=3).contains(&dimension) || [min.len(), max.len()] != [dimension; 2] || !(0..dimension).all(valid_axis)
        {
            return Err(Error::InvalidBox);
        }
        let walks = WALKS[dimension - 1];
        check_cell_count(divisions.iter().fold(walks.len() as u64, |all, &n| all.saturating_mul(n as u64)), MAX_CELLS)?;

        let steps: [usize; 3] = std::array::from_fn(|k| divisions.get(k).copied().unwrap_or(0));
        let strides = [1, steps[0] + 1, (steps[0] + 1) * (steps[1] + 1)];
        let coordinate = |k: usize, step: usize| match step {
            _ if k >= dimension => 0.0,
            _ if step == steps[k] => max[k],
            _ => min[k] + (max[k] - min[k]) * step as f64 / steps[k] as f64,
        };
        let nodes: Vec<Point> =
            lattice(steps.map(|n| n + 1)).map(|at| std::array::from_fn(|k| coordinate(k, at[k]))).collect();
        let mut cells = Vec::with_capacity((dimension + 1) * walks.len() * divisions.iter().product::<usize>());
        for [_, j, k] in lattice([1, steps[1].max(1), steps[2].max(1)]) {
            for (walk, i) in walks.iter().flat_map(|walk| (0..steps[0]).map(move |i| (*walk, i))) {
                let mut node = i + j * strides[1] + k * strides[2];
                cells.push(node as u32);
                for &axis in walk {
                    node += strides[axis];
                    cells.push(node as u32);
                }
            }
        }

        let mut mesh = Self::new(dimension, nodes, cells, Vec::new(), &[], Vec::new())?;
        for (k, axis) in ["x", "y", "z"].into_iter().enumerate().take(dimension) {
            for (end, level) in [("min", min[k]), ("max", max[k])] {
                let lies_there = |facet: &[u32]| facet.iter().all(|&node| mesh.nodes[node as usize][k] == level);
                let members =
                    (0..).zip(mesh.facets()).filter(|(_, facet)| lies_there(facet)).map(|(at, _)| at).collect();
                mesh.boundaries.push(Group { name: format!("{axis}{end}"), number: None, members });
            }
        }
        Ok(mesh)
    }
}

/// Every triple below `counts`, with the first entry running fastest.
fn lattice(counts: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..counts[2]).flat_map(move |k| (0..counts[1]).flat_map(move |j| (0..counts[0]).map(move |i| [i, j, k])))
}
