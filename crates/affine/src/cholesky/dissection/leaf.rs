//! Minimum degree for a small part, with the separators around it counted in each degree.

use super::graph::Graph;
use crate::cholesky::ordering::NONE;

/// Sorts fewer than 2¹⁶ `nodes` of the whole `graph` into their order of elimination. `numbers` is [`NONE`] before and after.
#[inline(always)]
pub(super) fn order(graph: &Graph, nodes: &mut [u32], numbers: &mut [u32]) {
    let (size, mut known) = (nodes.len(), nodes.to_vec());
    (0..).zip(&known).for_each(|(number, &node)| numbers[node as usize] = number);
    for &other in nodes.iter().flat_map(|&node| graph.neighbours(node)) {
        if numbers[other as usize] == NONE {
            numbers[other as usize] = known.len() as u32;
            known.push(other);
        }
    }
    // Each row is the set of a node and its neighbours, as bits.
    let words = known.len().div_ceil(256).max(1);
    let mut rows = vec![[0u64; 4]; size * words];
    for (node, row) in nodes.iter().zip(rows.chunks_exact_mut(words)) {
        for number in graph.neighbours(*node).iter().chain([node]).map(|&other| numbers[other as usize] as usize) {
            row.as_flattened_mut()[number / 64] |= 1 << (number % 64);
        }
    }
    known.iter().for_each(|&node| numbers[node as usize] = NONE);

    // A degree and its node, in one number.
    let rank = |degree: u32, number: usize| degree.min(0xfffe) << 16 | number as u32;
    let mut ranks: Vec<u32> = (0..size).map(|at| rank(graph.neighbours(nodes[at]).len() as u32 + 1, at)).collect();
    let (mut pivot_row, mut done) = (vec![[0; 4]; words], 0);
    while done < size {
        let lowest = ranks.iter().copied().fold(NONE, u32::min);
        let pivot = lowest as usize & 0xffff;
        pivot_row.copy_from_slice(&rows[pivot * words..][..words]);
        (nodes[done], ranks[pivot]) = (known[pivot], NONE);
        done += 1;
        for word in 0..size.div_ceil(64) {
            let mut bits = pivot_row.as_flattened()[word];
            while bits != 0 {
                let other = 64 * word + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                if other >= size || other == pivot {
                    continue;
                }
                let (row, mut degree) = (&mut rows[other * words..][..words], 0);
                for (own, new) in row.iter_mut().zip(&pivot_row) {
                    *own = std::array::from_fn(|k| own[k] | new[k]);
                    degree += own.iter().map(|word| word.count_ones()).sum::<u32>();
                }
                row.as_flattened_mut()[pivot / 64] &= !(1 << (pivot % 64));
                ranks[other] = rank(degree - 1, other);
            }
        }
    }
}
