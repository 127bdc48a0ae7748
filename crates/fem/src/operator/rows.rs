//! The matrices G_s of a run of elements, with the numbers S and η that bound them.

use std::ops::Range;

use certnet_bound::Bound;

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
        let measures: Vec<_> = members.iter().map(|&member| patch.measure(member)).collect();
        let frames = match kind {
            Kind::Gradient(_) => Frames::new(patch, members),
            Kind::Value => Frames::default(),
        };
        // Let H be G's formula with every term made positive. Then |G − G*| ≤ (measure's error + γ_roundings) H, and
        // forming d and G d adds γ_(inputs + 1) H |d|.
        let rounding = Bound::gamma(element.roundings + shape.inputs + 1).get();
        let mut values = vec![0.0; shape.rows * shape.inputs * sites];
        // These first hold the sums of the squares of G and of H.
        let (mut sizes, mut errors) = (vec![0.0; sites], vec![0.0; sites]);
        let count = members.len();
        for (first, table) in (0..).step_by(count).zip(&element.sites) {
            let (squares, magnitudes) = (&mut sizes[first..][..count], &mut errors[first..][..count]);
            let mut entries = values.chunks_exact_mut(sites).map(|entry| &mut entry[first..][..count]);
            let mut next = || entries.next().expect("G has an entry for each row and input");
            let mut scales: Vec<f64> = measures.iter().map(|measure| (table.weight * measure.value).sqrt()).collect();
            if let Kind::Gradient(axes) = kind {
                scales.iter_mut().zip(&frames.determinants).for_each(|(scale, size)| *scale /= size.abs());
                for axis in axes.clone() {
                    for &slope in &table.slopes {
                        let padded = slope.map(|x| x.abs() + element.padding);
                        let of_frames = combination(slope, &frames.cofactors, axis).zip(combination(
                            padded,
                            &frames.magnitudes,
                            axis,
                        ));
                        add_entry(next(), &scales, of_frames, squares, magnitudes);
                    }
                }
            } else {
                for &x in table.mass_root.iter().flatten() {
                    let same = scales.iter().map(|_| (x, x.abs() + element.padding));
                    add_entry(next(), &scales, same, squares, magnitudes);
                }
            }
            for ((size, error), measure) in squares.iter_mut().zip(magnitudes).zip(&measures) {
                *error = MARGIN * (measure.error + rounding) * error.sqrt();
                *size = MARGIN * size.sqrt() + *error;
            }
        }
        Self { values, sizes, errors }
    }
}

/// The frames of some cells. Entry `[k][axis]` of a frame is array `3 * axis + k` here.
#[derive(Default)]
struct Frames {
    cofactors: Vec<f64>,
    magnitudes: Vec<f64>,
    determinants: Vec<f64>,
}

impl Frames {
    fn new(patch: &Patch<'_>, members: &[Member]) -> Self {
        let count = members.len();
        let (mut cofactors, mut magnitudes) = (vec![0.0; 9 * count], vec![0.0; 9 * count]);
        let mut determinants = Vec::with_capacity(count);
        for (at, &member) in members.iter().enumerate() {
            let frame = patch.simplex(member).frame();
            for entry in 0..9 {
                cofactors[entry * count + at] = frame.cofactors[entry % 3][entry / 3];
                magnitudes[entry * count + at] = frame.magnitudes[entry % 3][entry / 3];
            }
            determinants.push(frame.determinant);
        }
        Self { cofactors, magnitudes, determinants }
    }
}

/// Σ_k `weights[k]` times entry `[k][axis]`, for each of some [`Frames`].
#[inline(always)]
fn combination(weights: [f64; 3], entries: &[f64], axis: usize) -> impl Iterator<Item = f64> {
    let count = entries.len() / 9;
    let [a, b, c] = [0, 1, 2].map(|k| &entries[(3 * axis + k) * count..][..count]);
    a.iter().zip(b).zip(c).map(move |((a, b), c)| weights[0] * a + weights[1] * b + weights[2] * c)
}

/// Sets one entry of G for each element, and adds to the sums of the squares of G and H. `unscaled` has both entries.
#[inline(always)]
fn add_entry(
    entry: &mut [f64],
    scales: &[f64],
    unscaled: impl Iterator<Item = (f64, f64)>,
    squares: &mut [f64],
    magnitudes: &mut [f64],
) {
    let targets = entry.iter_mut().zip(squares).zip(magnitudes);
    for (((entry, squares), magnitudes), (scale, (value, magnitude))) in targets.zip(scales.iter().zip(unscaled)) {
        *entry = scale * value;
        *squares += *entry * *entry;
        *magnitudes += (scale * magnitude) * (scale * magnitude);
    }
}
