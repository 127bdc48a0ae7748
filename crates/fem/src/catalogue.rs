//! Finds equal edges, facets or cells, in near linear time: by sorting only among those that share their first node.

use std::ops::Range;

use rayon::prelude::*;

/// Pads a key that has fewer nodes than its type.
pub(crate) const NONE: u32 = u32::MAX;

/// The nodes in rising order, padded with [`NONE`]: the same for every orientation of a simplex.
#[inline]
pub(crate) fn key<const N: usize>(nodes: impl IntoIterator<Item = u32>) -> [u32; N] {
    let mut key = [NONE; N];
    key.iter_mut().zip(nodes).for_each(|(slot, node)| *slot = node);
    for end in (1..N).rev() {
        for at in 0..end {
            (key[at], key[at + 1]) = (key[at].min(key[at + 1]), key[at].max(key[at + 1]));
        }
    }
    key
}

/// Items sorted into numbered buckets, within which they keep their order.
pub(crate) struct Buckets<T> {
    starts: Vec<u32>,
    pub(crate) items: Vec<T>,
}

impl<T: Copy + Default> Buckets<T> {
    /// Puts each item of `entries` in its bucket, which must be below `count`.
    #[inline]
    pub(crate) fn new(count: usize, entries: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        // Entry k + 1 is where the next item of bucket k goes, and so ends as the start of bucket k + 1.
        let mut starts = vec![0u32; count + 2];
        entries.clone().for_each(|(bucket, _)| starts[bucket as usize + 2] += 1);
        (1..=count).for_each(|at| starts[at + 1] += starts[at]);
        let mut items = vec![T::default(); starts[count + 1] as usize];
        entries.for_each(|(bucket, item)| {
            let next = &mut starts[bucket as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    /// Where a bucket is among the items.
    #[inline]
    pub(crate) fn span(&self, bucket: usize) -> Range<usize> {
        self.starts[bucket] as usize..self.starts[bucket + 1] as usize
    }

    #[inline]
    pub(crate) fn get(&self, bucket: usize) -> &[T] {
        &self.items[self.span(bucket)]
    }
}

/// What `find` appends for each run of nodes, joined in order. The runs share the threads.
pub(crate) fn by_runs<T: Send>(nodes: usize, find: impl Fn(Range<usize>, &mut Vec<T>) + Sync) -> Vec<T> {
    const RUN: usize = 8192;
    let run = |number: usize| {
        let mut found = Vec::new();
        find(number * RUN..nodes.min((number + 1) * RUN), &mut found);
        found
    };
    (0..nodes.div_ceil(RUN)).into_par_iter().map(run).collect::<Vec<_>>().into_iter().flatten().collect()
}

/// The distinct edges of `list` in lexicographic order, and the position among them of each edge in the list.
pub(crate) fn distinct_edges(nodes: usize, list: &[[u32; 2]]) -> (Vec<[u32; 2]>, Vec<u32>) {
    let mut buckets = Buckets::new(nodes, list.iter().zip(0u32..).map(|(edge, item)| (edge[0], (edge[1], item))));
    let (mut edges, mut positions) = (Vec::new(), vec![0; list.len()]);
    for node in 0..nodes {
        let span = buckets.span(node);
        buckets.items[span].sort_unstable();
        for equal in buckets.get(node).chunk_by(|a, b| a.0 == b.0) {
            equal.iter().for_each(|&(_, item)| positions[item as usize] = edges.len() as u32);
            edges.push([node as u32, equal[0].0]);
        }
    }
    (edges, positions)
}
