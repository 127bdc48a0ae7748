//! Numbers the distinct edges, facets or cells in a list.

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

/// The distinct keys of a list, in lexicographic order.
pub(crate) struct Catalogue<const N: usize> {
    /// The keys that begin with node k are `keys[starts[k]..starts[k + 1]]`.
    pub(crate) starts: Vec<u32>,
    pub(crate) keys: Vec<[u32; N]>,
    /// For each item of the list, its position in `keys`.
    pub(crate) ids: Vec<u32>,
}

impl<const N: usize> Catalogue<N> {
    /// Every key must begin with a node below `nodes`. A counting sort on that node keeps the time near linear.
    pub(crate) fn new(nodes: usize, list: &[[u32; N]]) -> Self {
        let mut next = vec![0u32; nodes + 1];
        list.iter().for_each(|key| next[key[0] as usize + 1] += 1);
        (0..nodes).for_each(|node| next[node + 1] += next[node]);
        let mut sorted = vec![([0; N], 0); list.len()];
        for (key, item) in list.iter().zip(0u32..) {
            let at = &mut next[key[0] as usize];
            sorted[*at as usize] = (*key, item);
            *at += 1;
        }

        let (mut starts, mut keys, mut ids) = (vec![0], Vec::new(), vec![0; list.len()]);
        let mut first = 0;
        for &end in &next[..nodes] {
            let bucket = &mut sorted[first..end as usize];
            bucket.sort_unstable_by_key(|(key, _)| key[1..].iter().fold(0, |all, &node| all << 32 | u128::from(node)));
            for &(key, item) in &*bucket {
                if keys.last() != Some(&key) {
                    keys.push(key);
                }
                ids[item as usize] = keys.len() as u32 - 1;
            }
            starts.push(keys.len() as u32);
            first = end as usize;
        }
        Self { starts, keys, ids }
    }

    /// The position of `key` in `keys`.
    pub(crate) fn find(&self, key: [u32; N]) -> Option<usize> {
        let bucket = self.starts.get(key[0] as usize..)?.first_chunk::<2>()?;
        let [first, end] = bucket.map(|at| at as usize);
        self.keys[first..end].binary_search(&key).ok().map(|at| first + at)
    }
}
