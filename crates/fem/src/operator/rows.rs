//! The matrices G_s of a run of elements, with the numbers S and η that bound them.

use std::ops::Range;

use certnet_bound::Bound;
use nalgebra::Vector3;

use crate::element::Element;
use crate::geometry::MARGIN;
use crate::space::{Member, Patch};

/// What a form squares and integrates.
pub(super) enum Kind {
    /// The derivatives of u along some axes.
    Gradient(Range<usize>),
    /// u itself.
    Value,
}

/// The dimensions of a form's elements.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) nodes: usize,
    /// The columns of G: one less than `nodes` for a gradient.
    pub(super) inputs: usize,
    /// The rows of G.
    pub(super) rows: usize,
}

impl Shape {
    pub(super) fn new(element: &Element, kind: &Kind) -> Self {
        let nodes = element.nodes;
        match kind {
            Kind::Gradient(axes) => Self { nodes, inputs: nodes - 1, rows: axes.len() },
            Kind::Value => Self { nodes, inputs: nodes, rows: element.sites[0].mass_root.len() },
        }
    }

    #[inline(always)]
    pub(super) fn takes_differences(self) -> bool {
        self.inputs < self.nodes
    }

    /// ‖B‖².
    pub(super) fn input_gain(self) -> f64 {
        if self.takes_differences() { self.nodes as f64 } else { 1.0 }
    }

    /// The entries on and below the diagonal of an element matrix.
    #[inline(always)]
    pub(super) fn entries(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.nodes).flat_map(|i| (0..=i).map(move |k| (i, k)))
    }
}

/// Site q of element e is site `q * elements + e`, here and in every array of a tile.
pub(super) struct Rows {
    /// The entries of each G, by row, then input, then site.
    pub(super) values: Vec<f64>,
    /// S at each site.
    pub(super) sizes: Vec<f64>,
    /// η at each site.
    pub(super) errors: Vec<f64>,
}

impl Rows {
    pub(super) fn new(patch: &Patch<'_>, members: &[Member], kind: &Kind) -> Self {
        let (element, shape) = (patch.element(), Shape::new(patch.element(), kind));
        let sites = members.len() * element.sites.len();
        let mut rows = Self {
            values: vec![0.0; shape.rows * shape.inputs * sites],
            sizes: vec![0.0; sites],
            errors: vec![0.0; sites],
        };
        // Let H be G's formula with every term made positive. Then |G − G*| ≤ (measure's error + γ_roundings) H, and
        // forming d and G d adds γ_(inputs + 1) H |d|.
        let rounding = Bound::gamma(element.roundings + shape.inputs + 1).get();
        for (at, &member) in members.iter().enumerate() {
            let simplex = patch.simplex(member);
            let measure = simplex.measure();
            for (site, table) in (at..).step_by(members.len()).zip(&element.sites) {
                let (mut next, mut squares, mut magnitudes) = (site, 0.0, 0.0);
                let mut push = |value: f64, magnitude: f64| {
                    rows.values[next] = value;
                    next += sites;
                    squares += value * value;
                    magnitudes += magnitude * magnitude;
                };
                let root = (table.weight * measure.value).sqrt();
                if let Kind::Gradient(axes) = kind {
                    let frame = simplex.frame();
                    let scale = root / frame.determinant.abs();
                    for axis in axes.clone() {
                        let (cofactors, magnitudes) =
                            (frame.cofactors.map(|c| c[axis]), frame.magnitudes.map(|m| m[axis]));
                        for &slope in &table.slopes {
                            let padded = slope.map(|x| x.abs() + element.padding);
                            push(
                                scale * Vector3::from(slope).dot(&Vector3::from(cofactors)),
                                scale * Vector3::from(padded).dot(&Vector3::from(magnitudes)),
                            );
                        }
                    }
                } else {
                    table.mass_root.iter().flatten().for_each(|x| push(root * x, root * (x.abs() + element.padding)));
                }
                rows.errors[site] = MARGIN * (measure.error + rounding) * magnitudes.sqrt();
                rows.sizes[site] = MARGIN * squares.sqrt() + rows.errors[site];
            }
        }
        rows
    }
}
