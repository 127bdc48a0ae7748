//! The geometry of one simplex, with a priori bounds on its rounding.

use certnet_bound::UNIT_ROUNDOFF;
use nalgebra::Vector3;

use crate::Point;

/// A factor on error bounds that covers their own rounding and their terms of second order. It suffices because no
/// relative error here exceeds 10⁻³, as a cell's quality is at least 10⁻¹².
pub(crate) const MARGIN: f64 = 1.01;

const FACTORIALS: [f64; 4] = [1.0, 1.0, 2.0, 6.0];

/// The edges from a simplex's first corner, each rounded once. Unit vectors fill the dimensions that the mesh lacks,
/// so that the formulas of three dimensions serve for all.
pub(crate) struct Simplex {
    edges: [Vector3<f64>; 3],
    rank: usize,
    dimension: usize,
}

/// A length, area or volume. The exact one is `value` · (1 + δ), with |δ| ≤ `error`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measure {
    pub(crate) value: f64,
    pub(crate) error: f64,
}

/// ∇λ_k = `cofactors[k − 1]` / `determinant`. A cofactor errs by at most γ_4 times its entry in `magnitudes`.
pub(crate) struct Frame {
    pub(crate) cofactors: [Point; 3],
    pub(crate) magnitudes: [Point; 3],
    pub(crate) determinant: f64,
}

impl Simplex {
    #[inline(always)]
    pub(crate) fn new(nodes: &[Point], corners: &[u32], dimension: usize) -> Self {
        let origin = nodes[corners[0] as usize];
        let mut edges = [Vector3::x(), Vector3::y(), Vector3::z()];
        for (edge, &corner) in edges.iter_mut().zip(&corners[1..]) {
            let end = nodes[corner as usize];
            *edge = std::array::from_fn(|k| if k < dimension { end[k] - origin[k] } else { 0.0 }).into();
        }
        Self { edges, rank: corners.len() - 1, dimension }
    }

    #[inline(always)]
    pub(crate) fn measure(&self) -> Measure {
        let [a, b, c] = self.edges;
        // Each term of these formulas has at most 9 roundings, and `magnitude` is the sum of the terms' sizes.
        let (size, magnitude) = match self.rank {
            rank if rank == self.dimension => (a.dot(&b.cross(&c)).abs(), a.abs().dot(&cross_magnitude(b, c))),
            0 => (1.0, 0.0),
            1 => (a.norm(), a.norm()),
            _ => (a.cross(&b).norm(), cross_magnitude(a, b).norm()),
        };
        Measure { value: size / FACTORIALS[self.rank], error: 10.0 * UNIT_ROUNDOFF * magnitude / size }
    }

    /// The frame of a cell.
    #[inline(always)]
    pub(crate) fn frame(&self) -> Frame {
        let [a, b, c] = self.edges;
        let cofactors = [b.cross(&c), c.cross(&a), a.cross(&b)];
        let magnitudes = [cross_magnitude(b, c), cross_magnitude(c, a), cross_magnitude(a, b)];
        let determinant = a.dot(&cofactors[0]);
        Frame { cofactors: cofactors.map(Point::from), magnitudes: magnitudes.map(Point::from), determinant }
    }

    /// A cell's `measure` over its longest edge to the power of the dimension. It is NaN if that edge is not between
    /// 10⁻²⁰ and 10²⁰, which keeps all geometry far from underflow and overflow.
    #[inline(always)]
    pub(crate) fn quality(&self, measure: Measure) -> f64 {
        let mut longest = 0.0f64;
        for (at, &edge) in self.edges[..self.rank].iter().enumerate() {
            longest = longest.max(edge.norm_squared());
            for other in &self.edges[..at] {
                longest = longest.max((edge - other).norm_squared());
            }
        }
        match longest.sqrt() {
            0.0 => 0.0,
            length @ 1e-20..=1e20 => measure.value / (0..self.rank).map(|_| length).product::<f64>(),
            _ => f64::NAN,
        }
    }
}

/// The centroid of some nodes. A coordinate that they all share is kept exactly.
#[inline]
pub(crate) fn mean(nodes: &[Point], corners: &[u32]) -> Point {
    let first = nodes[corners[0] as usize];
    let (mut sums, mut shared) = (first, [true; 3]);
    for node in corners[1..].iter().map(|&corner| nodes[corner as usize]) {
        for k in 0..3 {
            sums[k] += node[k];
            shared[k] &= node[k] == first[k];
        }
    }
    std::array::from_fn(|k| if shared[k] { first[k] } else { sums[k] / corners.len() as f64 })
}

#[inline(always)]
fn cross_magnitude(a: Vector3<f64>, b: Vector3<f64>) -> Vector3<f64> {
    let entry = |i: usize, k: usize| (a[i] * b[k]).abs() + (a[k] * b[i]).abs();
    Vector3::new(entry(1, 2), entry(2, 0), entry(0, 1))
}
