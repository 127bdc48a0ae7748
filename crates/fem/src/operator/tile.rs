//! A run of elements of one form, stored so that loops over its elements vectorise.

use super::coefficients::Coefficients;
use super::corner::Corner;
use super::lanes::{subtract, sum_products};
use super::rows::{Rows, Shape};
use crate::catalogue::NONE;

pub(super) struct Tile {
    pub(super) shape: Shape,
    pub(super) elements: usize,
    /// One for each node of the element.
    pub(super) corners: Vec<Corner>,
    pub(super) rows: Rows,
    pub(super) coefficients: Coefficients,
}

/// Memory that the kernels reuse from tile to tile.
#[derive(Default)]
pub(super) struct Scratch {
    /// The value at each element's first node.
    origins: Vec<f64>,
    /// d, by input and then element.
    pub(super) inputs: Vec<f64>,
    /// g, by row and then site.
    samples: Vec<f64>,
    /// Bᵀ Gᵀ g, by node of the element and then site.
    forces: Vec<f64>,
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
        self.corners[node].rows.iter().copied()
    }

    /// The system's number for every node of every element.
    pub(super) fn nodes(&self) -> impl Iterator<Item = u32> {
        self.corners.iter().flat_map(|corner| corner.rows.iter().copied())
    }

    /// One entry of G at each site.
    #[inline(always)]
    fn row_entry(&self, row: usize, input: usize) -> &[f64] {
        &self.rows.values[(row * self.shape.inputs + input) * self.sites()..][..self.sites()]
    }

    /// Sets the inputs of `vector`, and writes its samples by row and then site.
    #[inline(always)]
    pub(super) fn sample(&self, vector: &[f64], scratch: &mut Scratch, samples: &mut [f64]) {
        let Scratch { origins, inputs, .. } = scratch;
        let (shape, elements) = (self.shape, self.elements);
        inputs.resize(shape.inputs * elements, 0.0);
        if shape.takes_differences() {
            origins.resize(elements, 0.0);
            self.corners[0].gather(vector, origins);
        }
        for (corner, inputs) in self.corners[shape.nodes - shape.inputs..].iter().zip(inputs.chunks_exact_mut(elements))
        {
            corner.gather(vector, inputs);
            if shape.takes_differences() {
                subtract(inputs, origins);
            }
        }
        for (row, samples) in samples.chunks_exact_mut(self.sites()).enumerate() {
            for (run, samples) in samples.chunks_exact_mut(elements).enumerate() {
                let factors = |input| [&self.row_entry(row, input)[run * elements..], &inputs[input * elements..]];
                sum_products(samples, shape.inputs, factors);
            }
        }
    }

    /// Prepares for [`Tile::add_forces`].
    #[inline(always)]
    pub(super) fn find_forces(&self, vector: &[f64], scratch: &mut Scratch) {
        let (shape, sites) = (self.shape, self.sites());
        let mut samples = std::mem::take(&mut scratch.samples);
        samples.resize(shape.rows * sites, 0.0);
        self.sample(vector, scratch, &mut samples);
        scratch.forces.resize(shape.nodes * sites, 0.0);
        let (first, others) = scratch.forces.split_at_mut((shape.nodes - shape.inputs) * sites);
        first.fill(0.0);
        for (input, forces) in others.chunks_exact_mut(sites).enumerate() {
            sum_products(forces, shape.rows, |row| [self.row_entry(row, input), &samples[row * sites..]]);
            subtract(first, forces);
        }
        scratch.samples = samples;
    }

    /// Adds each site's force times its coefficient to the rows that `out` has.
    #[inline(always)]
    pub(super) fn add_forces(&self, coefficients: &[f64], scratch: &Scratch, out: &mut [f64]) {
        for (node, corner) in self.corners.iter().enumerate() {
            let mut first = 0;
            while first < self.sites() {
                corner.scatter(&coefficients[first..], &scratch.forces[node * self.sites() + first..], out);
                first += self.elements;
            }
        }
    }

    /// Prepares for [`Tile::matrix_entry`].
    #[inline(always)]
    pub(super) fn begin_matrix(&self, scratch: &mut Scratch) {
        scratch.first_column.clear();
        scratch.first_column.resize(self.shape.rows * self.sites(), 0.0);
        for (row, first) in scratch.first_column.chunks_exact_mut(self.sites()).enumerate() {
            for input in 0..self.shape.inputs {
                subtract(first, self.row_entry(row, input));
            }
        }
    }

    /// Sets the entry that joins two nodes of the element.
    #[inline(always)]
    pub(super) fn matrix_entry(&self, (i, k): (usize, usize), scratch: &mut Scratch) {
        let Scratch { entry, first_column, .. } = scratch;
        let column = |row: usize, node: usize| match node.checked_sub(self.shape.nodes - self.shape.inputs) {
            Some(input) => self.row_entry(row, input),
            None => &first_column[row * self.sites()..],
        };
        entry.resize(self.sites(), 0.0);
        sum_products(entry, self.shape.rows, |row| [column(row, i), column(row, k)]);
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
                    8 => scatter_run(slots, entries, coefficients, values, 8),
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
