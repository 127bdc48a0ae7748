//! Sparse affine maps.

use crate::Error;
use crate::exact::exact_sum;

/// The map x ↦ W x + b, with W in compressed sparse rows. [`Network::new`](crate::Network::new) checks its entries.
///
/// Invariant: `starts` rises from 0 to the number of weights, and has one entry more than `biases`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    inputs: usize,
    starts: Vec<u32>,
    columns: Vec<u32>,
    weights: Vec<f64>,
    biases: Vec<f64>,
}

/// One row of a [`Layer`]: bias + Σ weights\[k\] · x\[columns\[k\]\].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row<'a> {
    /// The inputs that it reads. In a network they rise strictly.
    pub columns: &'a [u32],
    /// The weight of each.
    pub weights: &'a [f64],
    /// The constant.
    pub bias: f64,
}

impl<'a> Row<'a> {
    /// Each column with its weight.
    pub fn terms(self) -> impl Iterator<Item = (u32, f64)> + Clone + 'a {
        self.columns.iter().copied().zip(self.weights.iter().copied())
    }
}

impl Layer {
    /// A layer with no rows yet, which takes `inputs` values.
    pub fn new(inputs: usize) -> Self {
        Self { inputs, starts: vec![0], columns: Vec::new(), weights: Vec::new(), biases: Vec::new() }
    }

    /// The layer whose row r holds the entries `starts[r]..starts[r + 1]` of `columns` and `weights`.
    pub fn from_csr(
        inputs: usize,
        starts: Vec<u32>,
        columns: Vec<u32>,
        weights: Vec<f64>,
        biases: Vec<f64>,
    ) -> Result<Self, Error> {
        let valid = starts.len() == biases.len() + 1
            && starts[0] == 0
            && starts.is_sorted()
            && starts[biases.len()] as usize == weights.len()
            && columns.len() == weights.len();
        if valid { Ok(Self { inputs, starts, columns, weights, biases }) } else { Err(Error::BadRowStarts) }
    }

    /// Adds the row bias + Σ weight · x\[column\], with its terms in any order, and returns its number.
    ///
    /// Zero weights are left out. The weights of a repeated column are added if their sum is exact; if it is not,
    /// both stay, and [`Network::new`](crate::Network::new) refuses the layer.
    pub fn push(&mut self, terms: impl IntoIterator<Item = (u32, f64)>, bias: f64) -> u32 {
        let start = self.columns.len();
        self.append(terms);
        if !self.columns[start..].is_sorted_by(|a, b| a < b) {
            let mut terms: Vec<_> = self.columns.drain(start..).zip(self.weights.drain(start..)).collect();
            terms.sort_by_key(|term| term.0);
            terms.dedup_by(|later, kept| {
                later.0 == kept.0 && exact_sum(kept.1, later.1).map(|sum| kept.1 = sum).is_some()
            });
            self.append(terms);
        }
        self.starts.push(u32::try_from(self.columns.len()).expect("a layer of 2^32 weights does not fit in memory"));
        self.biases.push(bias);
        self.biases.len() as u32 - 1
    }

    fn append(&mut self, terms: impl IntoIterator<Item = (u32, f64)>) {
        for (column, weight) in terms.into_iter().filter(|term| term.1 != 0.0) {
            self.columns.push(column);
            self.weights.push(weight);
        }
    }

    /// The number of values that it takes.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of rows.
    pub fn outputs(&self) -> usize {
        self.biases.len()
    }

    /// One row.
    pub fn row(&self, row: usize) -> Row<'_> {
        let entries = self.starts[row] as usize..self.starts[row + 1] as usize;
        Row { columns: &self.columns[entries.clone()], weights: &self.weights[entries], bias: self.biases[row] }
    }

    /// The rows in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.outputs()).map(|row| self.row(row))
    }

    /// Where each row starts in [`Layer::columns`] and [`Layer::weights`], and where the last one ends.
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    /// The column of every weight.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// Every stored weight, row by row.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The bias of every row.
    pub fn biases(&self) -> &[f64] {
        &self.biases
    }
}
