//! Networks: their program.

use std::ops::Deref;
use std::sync::Arc;

use certnet_gpc::Range;
use certnet_relu::{Layer, Network, Row};
use faer::Mat;

use crate::program::Stage;
use crate::tape::{Finish, Tape, Term};
use crate::{Evaluator, InstructionSet};

/// Evaluates a ReLU network in doubles: dense layers with faer, and the others unit by unit.
#[derive(Clone, Debug)]
pub struct NetworkEvaluator(Evaluator);

impl NetworkEvaluator {
    /// Compiles `network`, whose input j is parameter j mapped from `ranges[j]` to [-1, 1].
    ///
    /// # Panics
    /// If the network has more inputs than there are ranges.
    pub fn new(network: &Network, ranges: &[Range]) -> Self {
        assert!(network.inputs() <= ranges.len(), "each input needs a range");
        let layers = network.layers();
        let whole = compile(layers, ranges.len(), Finish::Plain);
        let (mut stages, mut done) = (Vec::new(), 0);
        for run in layers.chunk_by(|a, b| !is_dense(a) && !is_dense(b)) {
            let inputs = if done == 0 { ranges.len() } else { run[0].inputs() };
            done += run.len();
            let finish = if done == layers.len() { Finish::Plain } else { Finish::Relu };
            stages.push(match run {
                [layer] if is_dense(layer) && layer.inputs() == inputs => dense(layer, finish),
                _ if run.len() == layers.len() => Stage::Sparse(whole.clone()),
                _ => Stage::Sparse(compile(run, inputs, finish)),
            });
        }
        Self(Evaluator::new(whole, stages, ranges))
    }

    /// This evaluator on other instructions than the widest, for tests and timing. faer chooses its own.
    pub fn with_instructions(mut self, instructions: InstructionSet) -> Self {
        self.0.instructions = instructions;
        self
    }
}

impl Deref for NetworkEvaluator {
    type Target = Evaluator;
    fn deref(&self) -> &Evaluator {
        &self.0
    }
}

/// Whether a matrix product is faster than the sparse rows.
fn is_dense(layer: &Layer) -> bool {
    layer.inputs().min(layer.outputs()) >= 32 && 2 * layer.weights().len() >= layer.inputs() * layer.outputs()
}

fn dense(layer: &Layer, finish: Finish) -> Stage {
    let mut weights = Mat::zeros(layer.inputs(), layer.outputs());
    for (unit, row) in layer.rows().enumerate() {
        row.terms().for_each(|(column, weight)| weights[(column as usize, unit)] = weight);
    }
    Stage::Dense { weights, biases: layer.biases().to_vec(), finish }
}

/// The units in depth-first order from the outputs, so that few values are alive at a time. A unit that only
/// carries an earlier one across a layer needs no step.
fn compile(layers: &[Layer], inputs: usize, last: Finish) -> Arc<Tape> {
    let mut tape = Tape::new(inputs);
    let mut places: Vec<Vec<Option<u32>>> = vec![(0..inputs as u32).map(Some).collect()];
    places.extend(layers.iter().map(|layer| vec![None; layer.outputs()]));
    for output in 0..places[layers.len()].len() {
        // Each entry is a layer, a unit of it, and how many of its columns are known to have a place.
        let mut pending = vec![(layers.len() - 1, output, 0)];
        while let Some((layer, unit, known)) = pending.pop() {
            let (row, below) = (layers[layer].row(unit), &places[layer]);
            if let Some(at) = (known..row.columns.len()).find(|&at| below[row.columns[at] as usize].is_none()) {
                pending.extend([(layer, unit, at + 1), (layer - 1, row.columns[at] as usize, 0)]);
                continue;
            }
            let place = |column: u32| below[column as usize].expect("the operands come first");
            places[layer + 1][unit] = Some(match row {
                Row { columns: &[column], weights: [1.0], bias: 0.0 } if layer > 0 => place(column),
                _ => {
                    let terms = row.terms().map(|(column, weight)| Term { place: place(column), weight });
                    tape.push(row.bias, terms, if layer + 1 == layers.len() { last } else { Finish::Relu })
                }
            });
        }
    }
    tape.outputs = places[layers.len()].iter().flatten().copied().collect();
    tape.reusing_places()
}
