//! Graphs, their parts, and coarser graphs that stand for them.

use crate::Pattern;
use crate::cholesky::ordering::NONE;

/// An undirected graph without loops, whose nodes and edges may each stand for several of a finer one.
pub(in crate::cholesky) struct Graph {
    starts: Vec<u32>,
    neighbours: Vec<u32>,
    /// For each entry of `neighbours`, the edges that it stands for. Empty if that is one for all.
    strengths: Vec<u32>,
    /// For each node, the nodes that it stands for.
    pub(super) weights: Vec<u32>,
}

impl Graph {
    /// The graph whose edges are the entries off the diagonal.
    pub fn of(pattern: &Pattern) -> Self {
        let mut starts = vec![0; pattern.size() + 2];
        let edges = || pattern.entries().filter(|(row, column)| row != column);
        edges().for_each(|(row, column)| [row, column].into_iter().for_each(|node| starts[node + 2] += 1));
        (1..=pattern.size()).for_each(|node| starts[node + 1] += starts[node]);
        let mut neighbours = vec![0; starts.pop().unwrap_or(0) as usize];
        edges().for_each(|(row, column)| {
            for (node, other) in [(row, column), (column, row)] {
                neighbours[starts[node + 1] as usize] = other as u32;
                starts[node + 1] += 1;
            }
        });
        Self::new(starts, neighbours)
    }

    /// Node k has `neighbours[starts[k]..starts[k + 1]]`.
    fn new(starts: Vec<u32>, neighbours: Vec<u32>) -> Self {
        Self { weights: vec![1; starts.len() - 1], starts, neighbours, strengths: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.weights.len()
    }

    #[inline]
    fn span(&self, node: u32) -> std::ops::Range<usize> {
        self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize
    }

    #[inline]
    pub fn neighbours(&self, node: u32) -> &[u32] {
        &self.neighbours[self.span(node)]
    }

    #[inline]
    fn edges(&self, node: u32) -> impl Iterator<Item = (u32, u32)> {
        let strength = |edge: usize| self.strengths.get(edge).copied().unwrap_or(1);
        self.neighbours(node).iter().zip(self.span(node)).map(move |(&other, edge)| (other, strength(edge)))
    }

    /// The most nodes at one distance from node 0: a rough size for the largest separator.
    pub fn breadth(&self) -> usize {
        let (mut seen, mut reached, mut first, mut breadth) = (vec![false; self.size()], vec![0], 0, 0);
        seen[0] = true;
        while first < reached.len() {
            let level = std::mem::replace(&mut first, reached.len())..reached.len();
            breadth = breadth.max(level.len());
            for at in level {
                let unseen = |other: &&u32| !std::mem::replace(&mut seen[**other as usize], true);
                reached.extend(self.neighbours(reached[at]).iter().filter(unseen));
            }
        }
        breadth
    }

    /// The graph on `nodes` alone.
    pub fn part(&self, nodes: &[u32]) -> Self {
        let mut numbers = vec![NONE; self.size()];
        (0..).zip(nodes).for_each(|(number, &node)| numbers[node as usize] = number);
        let mut neighbours = vec![0; nodes.iter().map(|&node| self.span(node).len()).sum()];
        let (mut starts, mut end) = (Vec::with_capacity(nodes.len() + 1), 0);
        starts.push(0);
        for &node in nodes {
            for &other in self.neighbours(node) {
                neighbours[end] = numbers[other as usize];
                end += usize::from(numbers[other as usize] != NONE);
            }
            starts.push(end as u32);
        }
        Self::new(starts, neighbours)
    }

    /// Joins strongly tied nodes into clusters of `most` nodes and of the weight `heaviest` at most. Returns the graph of
    /// those clusters, and the cluster of each node.
    pub fn coarsened(&self, most: usize, heaviest: u32) -> (Self, Vec<u32>) {
        let (mut clusters, mut members) = (vec![NONE; self.size()], Vec::with_capacity(self.size()));
        let (mut weights, mut ends) = (Vec::new(), vec![0]);
        let (mut ties, mut near) = (vec![0u32; self.size()], Vec::new());
        for seed in 0..self.size() as u32 {
            if clusters[seed as usize] != NONE {
                continue;
            }
            let (mut node, mut weight) = (seed, 0);
            for count in 1.. {
                clusters[node as usize] = weights.len() as u32;
                members.push(node);
                weight += self.weights[node as usize];
                ties[node as usize] = 0;
                if count == most {
                    break;
                }
                for (other, strength) in self.edges(node).filter(|edge| clusters[edge.0 as usize] == NONE) {
                    if ties[other as usize] == 0 {
                        near.push(other);
                    }
                    ties[other as usize] += strength;
                }
                let mut best = (0.0, NONE);
                for &other in &near {
                    let own = self.weights[other as usize];
                    let score = ties[other as usize] as f32 / own as f32;
                    if score > best.0 && weight + own <= heaviest {
                        best = (score, other);
                    }
                }
                if best.1 == NONE {
                    break;
                }
                node = best.1;
            }
            near.drain(..).for_each(|other| ties[other as usize] = 0);
            weights.push(weight);
            ends.push(members.len());
        }
        (self.contracted(&clusters, ends.windows(2).map(|ends| &members[ends[0]..ends[1]]), weights), clusters)
    }

    fn contracted<'a>(&self, clusters: &[u32], members: impl Iterator<Item = &'a [u32]>, weights: Vec<u32>) -> Self {
        let (mut starts, mut neighbours, mut strengths) = (vec![0], Vec::new(), Vec::new());
        let mut ties = vec![0; weights.len()];
        for (cluster, members) in members.enumerate() {
            let (first, mut end) = (neighbours.len(), neighbours.len());
            neighbours.resize(first + members.iter().map(|&node| self.span(node).len()).sum::<usize>(), 0);
            // So the cluster is not its own neighbour.
            ties[cluster] = 1;
            for &node in members {
                for (other, strength) in self.edges(node) {
                    let other = clusters[other as usize];
                    neighbours[end] = other;
                    end += usize::from(ties[other as usize] == 0);
                    ties[other as usize] += strength;
                }
            }
            neighbours.truncate(end);
            strengths.extend(neighbours[first..].iter().map(|&other| std::mem::take(&mut ties[other as usize])));
            ties[cluster] = 0;
            starts.push(end as u32);
        }
        Self { starts, neighbours, strengths, weights }
    }
}
