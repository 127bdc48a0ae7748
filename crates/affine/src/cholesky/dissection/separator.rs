//! A light set of nodes that cuts a graph in two: found on a coarse graph, and moved to a better place on each finer
//! one (Karypis and Kumar, SIAM J. Sci. Comput. 20, 1998).

use std::collections::BinaryHeap;

use super::graph::Graph;

/// The side of a node in the separator. The others are 0 and 1.
const BETWEEN: u8 = 2;

/// Coarsening stops at this many nodes.
const COARSEST: usize = 60;
/// The separators of larger graphs than this make most of a factorisation's work, and get a longer search.
const LARGE: u32 = 8000;
/// The most sweeps on each graph.
const SWEEPS: usize = 6;

/// Invariant: no edge joins sides 0 and 1.
pub(super) struct Cut {
    pub sides: Vec<u8>,
    /// The nodes between the sides.
    separator: Vec<u32>,
    /// The weight of each side, and of the separator.
    weights: [u32; 3],
}

impl Cut {
    /// A cut of a graph whose weights are 1. Side 0 is empty if no balanced one is found.
    pub fn new(graph: &Graph) -> Self {
        let (gains, queue, log) = (vec![0; graph.size()], BinaryHeap::new(), Vec::new());
        Search { total: graph.size() as u32, gains, queue, log }.cut(graph, 0)
    }

    /// Small for a light separator between sides of like weight.
    fn cost(&self) -> f64 {
        let [a, b, between] = self.weights.map(f64::from);
        (between + 0.5).powi(2) / (a * b * (a + b))
    }

    fn is_balanced(&self) -> bool {
        let [a, b, _] = self.weights;
        a.min(b) > a.max(b) / 5
    }
}

fn cheapest(cuts: impl Iterator<Item = Cut>) -> Cut {
    cuts.min_by(|a, b| a.cost().total_cmp(&b.cost())).expect("there is a cut")
}

/// Moves a separator towards one side at a time. A node that leaves it draws in its neighbours on that side.
struct Search {
    /// The weight of the whole graph.
    total: u32,
    /// For each node of the separator, its weight less that of the neighbours that it would draw in.
    gains: Vec<i32>,
    /// Gains with their nodes. A gain only rises during a sweep, so the latest of a node comes out first.
    queue: BinaryHeap<i64>,
    /// Each node that has changed sides, with the one that it had.
    log: Vec<(u32, u8)>,
}

impl Search {
    /// A cut of the graph that has been coarsened `level` times.
    fn cut(&mut self, graph: &Graph, level: usize) -> Cut {
        // Here the graph is small enough to try several ways down, and still fine enough to judge them.
        let cluster_sizes = if level == 2 && self.total > LARGE { 2..=5 } else { 4..=4 };
        cheapest(cluster_sizes.map(|most| self.cut_through_clusters(graph, level, most)))
    }

    fn cut_through_clusters(&mut self, graph: &Graph, level: usize, most: usize) -> Cut {
        let coarse = (graph.size() > COARSEST).then(|| graph.coarsened(most, 3 * self.total / COARSEST as u32 + 1));
        let Some((coarse, clusters)) = coarse.filter(|(coarse, _)| 10 * coarse.size() < 9 * graph.size()) else {
            let gaps = if self.total > LARGE { 3 } else { 1 };
            return cheapest((0..=gaps).map(|seed| self.grow(graph, (seed * (graph.size() - 1) / gaps) as u32)));
        };
        let cut = self.cut(&coarse, level + 1);
        let sides: Vec<u8> = clusters.iter().map(|&cluster| cut.sides[cluster as usize]).collect();
        let separator = (0..).zip(&sides).filter(|&(_, &side)| side == BETWEEN).map(|(node, _)| node).collect();
        self.improve(graph, Cut { sides, separator, weights: cut.weights })
    }

    /// The best cut that is met while side 0 grows from `seed`.
    fn grow(&mut self, graph: &Graph, seed: u32) -> Cut {
        let mut cut = Cut { sides: vec![1; graph.size()], separator: Vec::new(), weights: [0, self.total, 0] };
        self.sweep(graph, &mut cut, 0, usize::MAX, (seed..graph.size() as u32).chain(0..seed));
        self.improve(graph, cut)
    }

    fn improve(&mut self, graph: &Graph, mut cut: Cut) -> Cut {
        let (mut to, mut failures) = (u8::from(cut.weights[1] < cut.weights[0]), 0);
        for _ in 0..SWEEPS {
            let (before, size) = (cut.cost(), cut.separator.len());
            let patience = if self.total > LARGE { 3 * size } else { 2 * size / 5 };
            self.sweep(graph, &mut cut, to, patience.clamp(8, 1000), std::iter::empty());
            failures = if cut.cost() < 0.995 * before { 0 } else { failures + 1 };
            if failures == 2 {
                break;
            }
            to = 1 - to;
        }
        cut
    }

    /// Gives nodes to side `to` until `patience` moves in a row gain nothing, and returns to the best cut that it met.
    /// Whenever the separator is empty, it starts again from one of the `seeds`.
    fn sweep(&mut self, graph: &Graph, cut: &mut Cut, to: u8, patience: usize, mut seeds: impl Iterator<Item = u32>) {
        let from = 1 - to;
        self.log.clear();
        self.queue.clear();
        for &node in &cut.separator {
            let drawn = |&other: &u32| graph.weights[other as usize] * u32::from(cut.sides[other as usize] == from);
            let drawn: u32 = graph.neighbours(node).iter().map(drawn).sum();
            self.offer(node, graph.weights[node as usize] as i32 - drawn as i32);
        }
        let (mut best, mut failures) = ((cut.cost(), cut.weights, 0), 0);
        while failures < patience && 4 * cut.weights[from as usize] > cut.weights[to as usize] {
            let Some(entry) = self.queue.pop() else {
                let Some(seed) = seeds.find(|&seed| cut.sides[seed as usize] == from) else { break };
                self.draw_in(graph, cut, seed, from);
                continue;
            };
            let node = entry as u32;
            if cut.sides[node as usize] != BETWEEN {
                continue;
            }
            self.set(graph, cut, node, to);
            for &other in graph.neighbours(node) {
                if cut.sides[other as usize] == from {
                    self.draw_in(graph, cut, other, from);
                }
            }
            failures += 1;
            if cut.cost() < best.0 && cut.is_balanced() {
                (best, failures) = ((cut.cost(), cut.weights, self.log.len()), 0);
            }
        }
        self.log.drain(best.2..).rev().for_each(|(node, side)| cut.sides[node as usize] = side);
        cut.weights = best.1;
        cut.separator.extend(self.log.iter().filter(|&&(_, side)| side == from).map(|&(node, _)| node));
        cut.separator.retain(|&node| cut.sides[node as usize] == BETWEEN);
    }

    #[inline]
    fn draw_in(&mut self, graph: &Graph, cut: &mut Cut, node: u32, from: u8) {
        self.set(graph, cut, node, BETWEEN);
        let (weight, mut drawn) = (graph.weights[node as usize] as i32, 0);
        for &other in graph.neighbours(node) {
            let side = cut.sides[other as usize];
            drawn += graph.weights[other as usize] * u32::from(side == from);
            if side == BETWEEN {
                self.offer(other, self.gains[other as usize] + weight);
            }
        }
        self.offer(node, weight - drawn as i32);
    }

    #[inline]
    fn offer(&mut self, node: u32, gain: i32) {
        self.gains[node as usize] = gain;
        self.queue.push(i64::from(gain) << 32 | i64::from(node));
    }

    #[inline]
    fn set(&mut self, graph: &Graph, cut: &mut Cut, node: u32, side: u8) {
        let old = std::mem::replace(&mut cut.sides[node as usize], side);
        cut.weights[old as usize] -= graph.weights[node as usize];
        cut.weights[side as usize] += graph.weights[node as usize];
        self.log.push((node, old));
    }
}
