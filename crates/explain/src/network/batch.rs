//! Outputs and derivatives for many inputs, on threads.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::lanes::MAX_LANES;
use super::run::{Keep, Run};
use super::{Network, Score};

/// The entries in all layers, past which a thread takes fewer samples, and past which fewer threads work.
const ENTRIES_PER_THREAD: usize = 1 << 26;
const ENTRIES_IN_ALL: usize = 1 << 30;

/// Scores with their gradients.
#[derive(Clone, Debug, PartialEq)]
pub struct Gradients {
    /// One for each sample.
    pub scores: Vec<f32>,
    /// A row for each sample, as long as the input.
    pub rows: Vec<f32>,
}

/// A forward pass through which derivatives can be carried back. Get one from [`Network::record`].
pub struct Recording<'a> {
    network: &'a Network,
    lanes: usize,
    runs: Vec<Run<'a>>,
    outputs: Vec<f32>,
}

impl Recording<'_> {
    /// A row of outputs for each row of the inputs.
    pub fn outputs(&self) -> &[f32] {
        &self.outputs
    }

    /// The vector-Jacobian products: for each row c of `cotangents`, the gradient of c · outputs by that row's inputs.
    ///
    /// # Panics
    /// Unless `cotangents` is as long as the outputs.
    pub fn pull_back(self, cotangents: &[f32]) -> Vec<f32> {
        assert_eq!(cotangents.len(), self.outputs.len(), "each output needs a cotangent");
        let Self { network, lanes, runs, .. } = self;
        let mut rows = vec![0.0; cotangents.len() / network.outputs() * network.inputs()];
        (runs, cotangents.par_chunks(lanes * network.outputs()), rows.par_chunks_mut(lanes * network.inputs()))
            .into_par_iter()
            .for_each(|(mut run, cotangents, rows)| run.backward(cotangents, rows, Run::chain_rule));
        rows
    }
}

/// How a batch is shared out.
struct Split {
    samples: usize,
    lanes: usize,
    threads: usize,
}

impl Split {
    fn new(network: &Network, inputs: &[f32]) -> Self {
        assert!(inputs.len().is_multiple_of(network.inputs()), "the inputs must be whole rows");
        let samples = inputs.len() / network.inputs();
        let entries: usize = network.layers.iter().map(|layer| layer.size).sum();
        let most = 1 << (ENTRIES_PER_THREAD / entries).clamp(4, MAX_LANES).min(ENTRIES_IN_ALL / entries).max(2).ilog2();
        let threads = rayon::current_num_threads();
        // One lane has its own arithmetic, so only the batch may decide on it.
        let lanes = if samples == 1 { 1 } else { samples.div_ceil(threads).next_power_of_two().clamp(2, most) };
        Self { samples, lanes, threads: (ENTRIES_IN_ALL / entries / lanes).clamp(1, threads) }
    }

    fn for_each<T>(&self, chunks: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
        let chunks = Mutex::new(chunks);
        let next = || chunks.lock().unwrap_or_else(PoisonError::into_inner).next();
        (0..self.threads).into_par_iter().for_each(|_| std::iter::from_fn(next).for_each(&work));
    }
}

impl Network {
    /// A row of outputs for each row of `inputs`.
    ///
    /// # Panics
    /// If `inputs` is no whole number of rows.
    pub fn evaluate(&self, inputs: &[f32]) -> Vec<f32> {
        let split @ Split { samples, lanes, .. } = Split::new(self, inputs);
        let mut outputs = vec![0.0; samples * self.outputs()];
        let chunks = inputs.chunks(lanes * self.inputs()).zip(outputs.chunks_mut(lanes * self.outputs()));
        split.for_each(chunks, |(inputs, outputs)| Run::new(self, inputs, lanes, Keep::Nothing).outputs(outputs));
        outputs
    }

    /// The score of each row of `inputs`.
    ///
    /// # Panics
    /// As [`Network::evaluate`], and if the network lacks the score's output.
    pub fn scores(&self, inputs: &[f32], score: Score) -> Vec<f32> {
        self.evaluate(inputs).chunks_mut(self.outputs()).map(|outputs| score.differentiate(outputs)).collect()
    }

    /// As [`Network::scores`], with the derivatives by each input.
    pub fn gradients(&self, inputs: &[f32], score: Score) -> Gradients {
        let split @ Split { samples, lanes, .. } = Split::new(self, inputs);
        let (mut scores, mut rows) = (vec![0.0; samples], vec![0.0; inputs.len()]);
        let chunks = inputs.chunks(lanes * self.inputs()).zip(rows.chunks_mut(lanes * self.inputs()));
        split.for_each(chunks.zip(scores.chunks_mut(lanes)), |((inputs, rows), scores)| {
            let mut run = Run::new(self, inputs, lanes, Keep::ForSlopes);
            let mut seeds = vec![0.0; scores.len() * self.outputs()];
            run.outputs(&mut seeds);
            scores.iter_mut().zip(seeds.chunks_mut(self.outputs())).for_each(|(x, row)| *x = score.differentiate(row));
            run.backward(&seeds, rows, Run::chain_rule);
        });
        Gradients { scores, rows }
    }

    /// As [`Network::evaluate`], but holds what the chain rule needs, for all the rows at once.
    pub fn record(&self, inputs: &[f32]) -> Recording<'_> {
        let Split { samples, lanes, .. } = Split::new(self, inputs);
        let mut outputs = vec![0.0; samples * self.outputs()];
        let run = |(inputs, outputs)| {
            let run = Run::new(self, inputs, lanes, Keep::ForSlopes);
            run.outputs(outputs);
            run
        };
        let chunks = inputs.par_chunks(lanes * self.inputs()).zip(outputs.par_chunks_mut(lanes * self.outputs()));
        Recording { network: self, lanes, runs: chunks.map(run).collect(), outputs }
    }
}
