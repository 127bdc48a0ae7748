//! The value of u at a point.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use certnet_affine::Load;
use certnet_bound::Interval;
use certnet_gpc::MultiIndex;

use crate::element::shapes;
use crate::numbering::sparse;
use crate::{Mesh, Numbering, Point, Space};

/// A point that is outside the mesh by less than this share of a cell takes that cell's polynomial.
const REACH: f64 = 1e-8;

/// q with qᵀ u = u(`point`), unless the point is outside the mesh.
pub(crate) fn probe(space: &Space, numbering: &Numbering, point: Point) -> Option<Load> {
    let (mesh, cells) = (space.mesh(), space.all_cells());
    let near = cells.members.iter().zip(mesh.cells()).filter(|(_, corners)| is_near(mesh, corners, point));
    let near: Vec<_> = near.map(|(&cell, corners)| (cells.nodes(cell), barycentric(mesh, corners, point))).collect();
    let depth = |lambda: &[Interval]| lambda.iter().map(|share| share.midpoint()).fold(f64::INFINITY, f64::min);
    let best =
        near.iter().max_by(|a, b| depth(&a.1).total_cmp(&depth(&b.1))).filter(|best| depth(&best.1) >= -REACH)?;
    let weights = |(nodes, lambda): &(&[u32], Vec<Interval>)| -> BTreeMap<u32, Interval> {
        nodes.iter().map(|&node| numbering.row(node)).zip(shapes(space.order(), lambda, Interval::point(1.0))).collect()
    };
    let values: BTreeMap<u32, f64> = weights(best).into_iter().map(|(row, weight)| (row, weight.midpoint())).collect();

    // Near a side, rounding leaves open which cell holds the point. The bound covers each neighbour that may.
    let may_hold = |(nodes, lambda): &&(&[u32], Vec<Interval>)| {
        lambda.iter().all(|share| share.high() >= 0.0) && nodes.iter().any(|node| best.0.contains(node))
    };
    let mut rounding = BTreeMap::<u32, f64>::new();
    for exact in near.iter().filter(may_hold).chain([best]).map(weights) {
        for row in exact.keys().chain(values.keys()) {
            let value = Interval::point(values.get(row).copied().unwrap_or(0.0));
            let distance = (exact.get(row).copied().unwrap_or(Interval::point(0.0)) - value).magnitude().get();
            rounding.entry(*row).and_modify(|most| *most = most.max(distance)).or_insert(distance);
        }
    }
    let terms = vec![(MultiIndex::zero(), sparse(values.into_iter().collect()))];
    Some(Load { terms, rounding: sparse(rounding.into_iter().collect()), ..Load::default() })
}

/// Whether the point is in the cell's bounding box, widened to its reach.
fn is_near(mesh: &Mesh, corners: &[u32], point: Point) -> bool {
    (0..mesh.dimension()).all(|axis| {
        let coordinates = corners.iter().map(|&corner| mesh.nodes()[corner as usize][axis]);
        let (low, high) = coordinates.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
        let margin = 4.0 * REACH * (high - low);
        low - margin <= point[axis] && point[axis] <= high + margin
    })
}

/// The barycentric coordinates of the point in a cell, by Cramer's rule.
fn barycentric(mesh: &Mesh, corners: &[u32], point: Point) -> Vec<Interval> {
    let (dimension, origin) = (mesh.dimension(), mesh.nodes()[corners[0] as usize]);
    let offset = |end: Point| -> [Interval; 3] {
        let difference = |k: usize| Interval::point(end[k]) - Interval::point(origin[k]);
        std::array::from_fn(|k| if k < dimension { difference(k) } else { Interval::point(0.0) })
    };
    let [a, b, c] = std::array::from_fn(|edge| match corners.get(edge + 1) {
        Some(&corner) => offset(mesh.nodes()[corner as usize]),
        None => std::array::from_fn(|k| Interval::point(f64::from(k == edge))),
    });
    let cofactors = [cross(b, c), cross(c, a), cross(a, b)];
    let shares = cofactors[..dimension].iter().map(|&cofactor| dot(offset(point), cofactor) / dot(a, cofactors[0]));
    let first = shares.clone().fold(Interval::point(1.0), |rest, share| rest - share);
    std::iter::once(first).chain(shares).collect()
}

fn dot<T: Copy + Add<Output = T> + Mul<Output = T>>(a: [T; 3], b: [T; 3]) -> T {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross<T: Copy + Sub<Output = T> + Mul<Output = T>>(a: [T; 3], b: [T; 3]) -> [T; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}
