//! A run of elements of one form, stored so that loops over its elements vectorise.

use std::ops::Range;

use faer::ColRef;

use super::coefficients::{Coefficients, LANES};
use super::rows::{Rows, Shape};
use crate::catalogue::NONE;

pub(super) struct Tile {
    pub(super) shape: Shape,
    pub(super) elements: usize,
    /// The distinct nodes of the elements, as the system numbers them.
    pub(super) nodes: Vec<u32>,
    /// Positions in `nodes`, by node of the element and then element.
    pub(super) locals: Vec<u16>,
    pub(super) rows: Rows,
    pub(super) coefficients: Coefficients,
}

/// Memory that the kernels reuse from tile to tile.
#[derive(Default)]
pub(super) struct Scratch {
    nodal: Vec<f64>,
    /// d, by input and then element.
    pub(super) inputs: Vec<f64>,
    /// g, by row and then site.
    pub(super) samples: Vec<f64>,
    /// Bᵀ Gᵀ g, by node of the element and then site.
    pub(super) forces: Vec<f64>,
    /// −Σ of the columns of G, by row and then site: the column of G B for the first node.
    first_column: Vec<f64>,
    /// One entry of Bᵀ Gᵀ G B at each site.
    pub(super) entry: Vec<f64>,
}

impl Tile {
    #[inline(always)]
    pub(super) fn sites(&self) -> usize {
        self.rows.sizes.len()
    }

    /// The system's number for one node of each element.
    pub(super) fn corner(&self, node: usize) -> impl Iterator<Item = u32> {
        self.locals[node * self.elements..][..self.elements].iter().map(|&local| self.nodes[local as usize])
    }

    /// One entry of G at each site.
    #[inline(always)]
    fn row_entry(&self, row: usize, input: usize) -> &[f64] {
        &self.rows.values[(row * self.shape.inputs + input) * self.sites()..][..self.sites()]
    }

    /// Sets the inputs and samples of `vector`.
    #[inline(always)]
    pub(super) fn sample(&self, vector: ColRef<'_, f64>, scratch: &mut Scratch) {
        let Scratch { nodal, inputs, samples, .. } = scratch;
        let (shape, elements) = (self.shape, self.elements);
        nodal.clear();
        nodal.extend(self.nodes.iter().map(|&node| vector[node as usize]));
        inputs.clear();
        if shape.takes_differences() {
            let (origins, others) = self.locals.split_at(elements);
            for ends in others.chunks_exact(elements) {
                inputs.extend(
                    ends.iter().zip(origins).map(|(&end, &origin)| nodal[end as usize] - nodal[origin as usize]),
                );
            }
        } else {
            inputs.extend(self.locals.iter().map(|&local| nodal[local as usize]));
        }

        zeros(samples, shape.rows * self.sites());
        for (row, samples) in samples.chunks_exact_mut(self.sites()).enumerate() {
            for (input, values) in inputs.chunks_exact(elements).enumerate() {
                let entries = self.row_entry(row, input).chunks_exact(elements);
                for (samples, entries) in samples.chunks_exact_mut(elements).zip(entries) {
                    add_products(samples, entries, values);
                }
            }
        }
    }

    /// Sets the inputs, samples and forces of `vector`.
    #[inline(always)]
    pub(super) fn forces(&self, vector: ColRef<'_, f64>, scratch: &mut Scratch) {
        self.sample(vector, scratch);
        let (shape, sites) = (self.shape, self.sites());
        zeros(&mut scratch.forces, shape.nodes * sites);
        let (first, others) = scratch.forces.split_at_mut((shape.nodes - shape.inputs) * sites);
        for (input, forces) in others.chunks_exact_mut(sites).enumerate() {
            for (row, samples) in scratch.samples.chunks_exact(sites).enumerate() {
                add_products(forces, self.row_entry(row, input), samples);
            }
            subtract(first, forces);
        }
    }

    /// Cuts `forces` into runs with an entry for each element, and gives each with its local nodes and its sites.
    #[inline(always)]
    pub(super) fn force_runs<'a>(
        &'a self,
        forces: &'a [f64],
    ) -> impl Iterator<Item = (&'a [u16], &'a [f64], Range<usize>)> {
        let elements = self.elements;
        self.locals.chunks_exact(elements).zip(forces.chunks_exact(self.sites())).flat_map(move |(locals, forces)| {
            let runs = forces.chunks_exact(elements).enumerate();
            runs.map(move |(run, forces)| (locals, forces, run * elements..(run + 1) * elements))
        })
    }

    /// Prepares for [`Tile::matrix_entry`].
    #[inline(always)]
    pub(super) fn begin_matrix(&self, scratch: &mut Scratch) {
        zeros(&mut scratch.first_column, self.shape.rows * self.sites());
        for (row, first) in scratch.first_column.chunks_exact_mut(self.sites()).enumerate() {
            for input in 0..self.shape.inputs {
                subtract(first, self.row_entry(row, input));
            }
        }
    }

    /// Sets the entry that joins two nodes of the element.
    #[inline(always)]
    pub(super) fn matrix_entry(&self, (i, k): (usize, usize), scratch: &mut Scratch) {
        zeros(&mut scratch.entry, self.sites());
        for (row, first) in scratch.first_column.chunks_exact(self.sites()).enumerate() {
            let column = |node: usize| match node.checked_sub(self.shape.nodes - self.shape.inputs) {
                Some(input) => self.row_entry(row, input),
                None => first,
            };
            add_products(&mut scratch.entry, column(i), column(k));
        }
    }

    /// Adds the element matrices to `values`, for several coefficients side by side at each site.
    /// `slots` has the pattern's entry, or [`NONE`], by entry of the element matrix and then element.
    #[inline(always)]
    pub(super) fn scatter(&self, slots: &[u32], coefficients: &[f64], values: &mut [f64], scratch: &mut Scratch) {
        self.begin_matrix(scratch);
        let width = coefficients.len() / self.sites();
        for (entry, slots) in self.shape.entries().zip(slots.chunks_exact(self.elements)) {
            self.matrix_entry(entry, scratch);
            for (run, entries) in scratch.entry.chunks_exact(self.elements).enumerate() {
                let coefficients = &coefficients[run * self.elements * width..];
                match width {
                    1 => scatter_run(slots, entries, coefficients, values, 1),
                    LANES => scatter_run(slots, entries, coefficients, values, LANES),
                    16 => scatter_run(slots, entries, coefficients, values, 16),
                    0 => {}
                    _ => scatter_run(slots, entries, coefficients, values, width),
                }
            }
        }
    }
}

#[inline(always)]
fn scatter_run(slots: &[u32], entries: &[f64], coefficients: &[f64], values: &mut [f64], width: usize) {
    for ((&slot, entry), coefficients) in slots.iter().zip(entries).zip(coefficients.chunks_exact(width)) {
        if slot != NONE {
            for (value, coefficient) in values[slot as usize * width..][..width].iter_mut().zip(coefficients) {
                *value += entry * coefficient;
            }
        }
    }
}

/// Makes `buffer` hold `length` zeros.
#[inline(always)]
pub(super) fn zeros(buffer: &mut Vec<f64>, length: usize) {
    buffer.clear();
    buffer.resize(length, 0.0);
}

/// out += a ∘ b.
#[inline(always)]
pub(super) fn add_products(out: &mut [f64], a: &[f64], b: &[f64]) {
    for ((out, a), b) in out.iter_mut().zip(a).zip(b) {
        *out += a * b;
    }
}

#[inline(always)]
fn subtract(out: &mut [f64], values: &[f64]) {
    for (out, value) in out.iter_mut().zip(values) {
        *out -= value;
    }
}
