//! One thread's pass through the layers and back, for a few samples side by side.

use std::mem::take;

use super::lanes::{entries_mut, interleave, keep_entries_apart, separate, update, with_lanes};
use super::memory::{Arena, Buffer};
use super::taps::Taps;
use super::{Linear, Network, Operation, Pattern};

/// The values that outlast a forward pass, beside the output.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    Nothing,
    /// Those that the chain rule reads.
    ForSlopes,
    Everything,
}

pub(crate) struct Run<'a> {
    network: &'a Network,
    lanes: usize,
    arena: Arena,
    /// By layer. One that was not kept is empty.
    pub values: Vec<Buffer>,
    /// What the backward pass has given each layer so far, or empty.
    shares: Vec<Buffer>,
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.values.drain(..).for_each(|buffer| self.arena.give(buffer));
        self.network.arenas.give(self.lanes, take(&mut self.arena));
    }
}

/// For each layer, the layer after which its value is not needed, if there is one.
fn last_uses(network: &Network, keep: Keep) -> Vec<Option<usize>> {
    let mut uses = vec![None; network.layers.len()];
    for (at, layer) in network.layers.iter().enumerate().filter(|_| keep != Keep::Everything) {
        layer.operation.sources().into_iter().for_each(|from| uses[from] = Some(at));
    }
    for (at, layer) in network.layers.iter().enumerate().filter(|_| keep == Keep::ForSlopes) {
        match layer.operation {
            Operation::Input | Operation::Affine { .. } => {}
            Operation::Activation(_, activation) if activation.slope_reads_result() => uses[at] = None,
            Operation::Activation(from, _) => uses[from] = None,
            Operation::MaxPool(from, _) => (uses[from], uses[at]) = (None, None),
            Operation::Product([a, b]) => (uses[a], uses[b]) = (None, None),
        }
    }
    uses
}

#[inline(always)]
fn repeat<const L: usize>(bias: &[f32], value: &mut [f32]) {
    for (entry, &bias) in entries_mut::<L>(value).iter_mut().zip(bias) {
        *entry = [bias; L];
        keep_entries_apart::<L>();
    }
}

/// Whether the map leaves its input as it is, like each term of an Add.
fn is_identity(linear: &Linear) -> bool {
    matches!(linear.pattern, Pattern::Diagonal) && all_equal(&linear.weights, 1.0)
}

fn all_equal(entries: &[f32], value: f32) -> bool {
    entries.chunks(256).all(|piece| piece.iter().fold(true, |all, &entry| all & (entry == value)))
}

impl<'a> Run<'a> {
    /// Evaluates the network at `rows`, which are at most `lanes`.
    pub fn new(network: &'a Network, rows: &[f32], lanes: usize, keep: Keep) -> Self {
        let shares = network.layers.iter().map(|_| Buffer::default()).collect();
        let mut run = Self { network, lanes, arena: network.arenas.take(lanes), values: Vec::new(), shares };
        let uses = last_uses(network, keep);
        for (at, layer) in network.layers.iter().enumerate() {
            let sources = layer.operation.sources();
            let is_spent = |from: usize| uses[from] == Some(at);
            let is_free = |from| is_spent(from) && sources.iter().filter(|&&other| other == from).count() == 1;
            let value = run.evaluate(at, rows, &is_free);
            run.values.push(value);
            sources
                .iter()
                .filter(|&&from| is_spent(from))
                .for_each(|&from| run.arena.give(take(&mut run.values[from])));
        }
        run
    }

    /// The value of layer `at`, which may take the place of a source that `is_free`.
    fn evaluate(&mut self, at: usize, rows: &[f32], is_free: &dyn Fn(usize) -> bool) -> Buffer {
        let (layer, lanes) = (&self.network.layers[at], self.lanes);
        let mut start_from = |from: usize| {
            if is_free(from) { take(&mut self.values[from]) } else { self.arena.copy(&self.values[from]) }
        };
        let mut value;
        match &layer.operation {
            Operation::Input => value = self.side_by_side(rows, layer.size),
            Operation::Affine { terms, bias } => {
                let rest = match &terms[..] {
                    [(from, linear), rest @ ..] if is_identity(linear) && all_equal(bias, 0.0) => {
                        value = start_from(*from);
                        rest
                    }
                    all => {
                        value = self.arena.take(layer.size * lanes);
                        with_lanes!(lanes, repeat(bias, &mut value));
                        all
                    }
                };
                for (from, linear) in rest {
                    linear.multiply(false, &self.values[*from], &mut value, lanes, &mut self.arena);
                }
            }
            &Operation::Activation(from, activation) => {
                value = start_from(from);
                activation.apply(&mut value);
            }
            Operation::MaxPool(from, window) => {
                value = self.arena.take(layer.size * lanes);
                Taps::new(window.down, window.across).maxima(&self.values[*from], &mut value, lanes);
            }
            &Operation::Product([a, b]) => {
                value = start_from(a);
                update(&mut value, &self.values[b], |a, b| a * b);
            }
        }
        value
    }

    fn side_by_side(&mut self, rows: &[f32], length: usize) -> Buffer {
        let mut value = self.arena.take(length * self.lanes);
        with_lanes!(self.lanes, interleave(rows, &mut value));
        value
    }

    /// Fills a row for each sample.
    pub fn outputs(&self, rows: &mut [f32]) {
        with_lanes!(self.lanes, separate(&self.values[self.values.len() - 1], rows));
    }

    /// Carries the rows of `seeds` from the output to `rows` at the input. `rule(run, layer, its share)` passes a
    /// share on, and returns the buffer that is left over.
    pub fn backward(
        &mut self,
        seeds: &[f32],
        rows: &mut [f32],
        mut rule: impl FnMut(&mut Self, usize, Buffer) -> Buffer,
    ) {
        let last = self.values.len() - 1;
        self.shares[last] = self.side_by_side(seeds, self.network.outputs());
        for at in (1..=last).rev() {
            let above = take(&mut self.shares[at]);
            if !above.is_empty() {
                let spare = rule(self, at, above);
                self.arena.give(spare);
            }
        }
        let share = self.take_share(0);
        with_lanes!(self.lanes, separate(&share, rows));
        self.arena.give(share);
    }

    fn take_share(&mut self, layer: usize) -> Buffer {
        let share = take(&mut self.shares[layer]);
        if share.is_empty() { self.arena.zeros(self.network.layers[layer].size * self.lanes) } else { share }
    }

    /// Adds to a layer's share, and returns the buffer that is left over.
    fn pass(&mut self, layer: usize, share: Buffer) -> Buffer {
        if self.shares[layer].is_empty() {
            return std::mem::replace(&mut self.shares[layer], share);
        }
        update(&mut self.shares[layer], &share, |sum, x| sum + x);
        share
    }

    /// Adds to a layer's share.
    pub fn pass_copy(&mut self, layer: usize, share: &[f32]) {
        let copy = self.arena.copy(share);
        let spare = self.pass(layer, copy);
        self.arena.give(spare);
    }

    /// The rule that passes on the derivatives by layer `at`.
    pub fn chain_rule(&mut self, at: usize, mut above: Buffer) -> Buffer {
        match &self.network.layers[at].operation {
            Operation::Input => above,
            Operation::Affine { terms, .. } => {
                for (position, (from, linear)) in terms.iter().enumerate().rev() {
                    if !is_identity(linear) {
                        self.shares[*from] = self.take_share(*from);
                        linear.multiply(true, &above, &mut self.shares[*from], self.lanes, &mut self.arena);
                    } else if position > 0 {
                        self.pass_copy(*from, &above);
                    } else {
                        return self.pass(*from, above);
                    }
                }
                above
            }
            &Operation::Activation(from, activation) => {
                activation.pull_back(&mut above, &self.values[if activation.slope_reads_result() { at } else { from }]);
                self.pass(from, above)
            }
            &Operation::MaxPool(from, window) => {
                self.shares[from] = self.take_share(from);
                let read = [&*self.values[from], &self.values[at], &above];
                Taps::new(window.down, window.across).credit_maxima(read, &mut self.shares[from], self.lanes);
                above
            }
            &Operation::Product([a, b]) => {
                let mut other = self.arena.copy(&above);
                for (share, factor) in [(&mut above, b), (&mut other, a)] {
                    update(share, &self.values[factor], |g, x| g * x);
                }
                let spare = self.pass(b, other);
                self.arena.give(spare);
                self.pass(a, above)
            }
        }
    }
}
