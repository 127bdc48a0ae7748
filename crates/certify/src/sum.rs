//! A polynomial under construction, into which millions of products of basis functions are added.
//!
//! The degrees of the commonest variables are packed into one word, so that multiplying is adding. The rest of an
//! index, its *tail*, is numbered in a set. Both are exact: no two indices share a key.

use std::ops::Range;

use certnet_bound::{Bound, UNIT_ROUNDOFF};
use certnet_gpc::{Basis, Factor, IndexSet, MultiIndex};
use hashbrown::{HashMap, HashTable};

use crate::dense::largest_first;

/// How many terms wait, at least, before they enter the table.
const QUEUE: usize = 512;

/// Where a variable's degree lies in the word.
#[derive(Clone, Copy)]
struct Slot {
    variable: u32,
    shift: u32,
    mask: u64,
}

impl Slot {
    fn degree(self, head: u64) -> u64 {
        head >> self.shift & self.mask
    }
}

/// An index as a [`Sum`] holds it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    head: u64,
    tail: usize,
}

impl Key {
    fn mixed(self) -> u64 {
        let product = u128::from(self.head ^ 0x243F_6A88_85A3_08D3)
            * u128::from(0x9E37_79B9_7F4A_7C15u64.wrapping_mul(2 * self.tail as u64 + 1));
        product as u64 ^ (product >> 64) as u64
    }
}

/// A factor of a product.
#[derive(Clone, Copy)]
pub(crate) struct Packed {
    key: Key,
    /// The slots in which a product branches if the other factor has them too. Monomials have none.
    pub(crate) branching: u64,
}

impl Packed {
    /// About how many terms the product has.
    #[inline]
    pub(crate) fn branches(self, other: Self) -> f64 {
        branches(self.branching, other.branching)
    }
}

/// [`Packed::branches`], from the two masks.
#[inline(always)]
pub(crate) fn branches(a: u64, b: u64) -> f64 {
    f64::from_bits(u64::from(1023 + (a & b).count_ones()) << 52)
}

/// The terms of even and of odd total degree. In both bases a product has the parity of its factors together, so two
/// threads can fill the halves without sharing a term.
pub(crate) type Halves = [Sum; 2];

/// The half that an index belongs to.
pub(crate) fn parity(index: &MultiIndex) -> usize {
    index.total_degree() as usize % 2
}

#[derive(Clone)]
pub(crate) struct Sum {
    basis: Basis,
    slots: Vec<Slot>,
    /// The slot of each variable that has one.
    slot_of: Vec<Option<usize>>,
    /// Begins with the empty tail.
    tails: IndexSet,
    /// The terms of each product of two tails that has occurred, with their weights.
    tail_products: HashMap<(usize, usize), Range<usize>>,
    tail_terms: Vec<(usize, f64)>,
    terms: HashTable<(Key, f64)>,
    /// Terms on their way into the table. Entering them together lets their cache misses overlap.
    queue: Vec<(Key, f64)>,
    /// Σ |partial sums|, since each addition errs by at most u times its result.
    partial_sums: f64,
    additions: usize,
}

impl Sum {
    /// An empty sum, with room for the product of any one of the first `factors` with any one of the second.
    pub(crate) fn new(basis: Basis, dimension: usize, factors: [&[&MultiIndex]; 2]) -> Self {
        let (mut uses, mut degrees) = (vec![0.0; dimension], vec![[0; 2]; dimension]);
        for (side, indices) in factors.into_iter().enumerate() {
            for &Factor { variable, degree } in indices.iter().flat_map(|index| index.factors()) {
                uses[variable as usize] += 1.0;
                degrees[variable as usize][side] = degrees[variable as usize][side].max(degree);
            }
        }
        let (mut slots, mut slot_of, mut shift) = (Vec::new(), vec![None; dimension], 0);
        for variable in largest_first(&uses) {
            let bits = u32::BITS - (degrees[variable][0] + degrees[variable][1]).leading_zeros();
            if bits > 0 && shift + bits <= u64::BITS {
                slot_of[variable] = Some(slots.len());
                slots.push(Slot { variable: variable as u32, shift, mask: (1 << bits) - 1 });
                shift += bits;
            }
        }
        let tails = IndexSet::from_iter([MultiIndex::zero()]);
        let (tail_products, tail_terms, terms, queue) = Default::default();
        Self { basis, slots, slot_of, tails, tail_products, tail_terms, terms, queue, partial_sums: 0.0, additions: 0 }
    }

    /// The number of distinct indices.
    pub(crate) fn len(&self) -> usize {
        self.terms.len()
    }

    /// Packs one of the indices that [`Sum::new`] was given.
    pub(crate) fn pack(&mut self, index: &MultiIndex) -> Packed {
        let (mut head, mut present, mut tail) = (0, 0, MultiIndex::zero());
        for &Factor { variable, degree } in index.factors() {
            match self.slot_of[variable as usize] {
                Some(slot) => {
                    (head, present) = (head | u64::from(degree) << self.slots[slot].shift, present | 1 << slot)
                }
                None => tail.set_degree(variable, degree),
            }
        }
        let tail = if tail.is_zero() { 0 } else { self.tails.insert(&tail) };
        Packed { key: Key { head, tail }, branching: if self.basis == Basis::Chebyshev { present } else { 0 } }
    }

    pub(crate) fn unpack(&self, key: Key) -> MultiIndex {
        let head =
            self.slots.iter().map(|slot| Factor { variable: slot.variable, degree: slot.degree(key.head) as u32 });
        MultiIndex::from_factors(
            head.filter(|factor| factor.degree > 0).chain(self.tails[key.tail].factors().iter().copied()),
        )
    }

    /// Splits any index so far into the factor of one rare variable and the rest.
    pub(crate) fn splitter(&mut self) -> impl Fn(Key) -> [Key; 2] + use<> {
        let count = self.tails.len();
        let split_tail = |tail: usize| {
            let factors = self.tails[tail].factors().to_vec();
            let (rest, last) = factors.split_at(factors.len().saturating_sub(1));
            [last, rest].map(|part| self.tails.insert(&MultiIndex::from_factors(part.iter().copied())))
        };
        let tails: Vec<[usize; 2]> = (0..count).map(split_tail).collect();
        // Slots rise in the word from the commonest variable to the rarest.
        let mut starts = [0; u64::BITS as usize];
        self.slots.iter().for_each(|slot| starts[slot.shift as usize..].fill(slot.shift));
        move |Key { head, tail }| {
            let last = if tail == 0 { head & u64::MAX << starts[head.max(1).ilog2() as usize] } else { 0 };
            [Key { head: last, tail: tails[tail][0] }, Key { head: head - last, tail: tails[tail][1] }]
        }
    }

    /// Adds `value` · φ_index.
    pub(crate) fn add(&mut self, index: &MultiIndex, value: f64) {
        let key = self.pack(index).key;
        self.queue.push((key, value));
        self.settle();
    }

    /// Adds `value` · φ_a φ_b for each of the `products`.
    #[inline(always)]
    pub(crate) fn add_products(&mut self, products: &[(Packed, Packed, f64)]) {
        for &(a, b, value) in products {
            if a.key.tail == 0 || b.key.tail == 0 {
                self.queue_heads(a, b, a.key.tail + b.key.tail, value);
            } else {
                for term in self.multiply_tails(a.key.tail, b.key.tail) {
                    let (tail, weight) = self.tail_terms[term];
                    self.queue_heads(a, b, tail, weight * value);
                }
            }
            if self.queue.len() > QUEUE {
                self.settle();
            }
        }
        self.settle();
    }

    fn multiply_tails(&mut self, a: usize, b: usize) -> Range<usize> {
        let Self { basis, tails, tail_products, tail_terms, .. } = self;
        let multiply = || {
            let (first, start) = (tails[a].clone(), tail_terms.len());
            basis.multiply(&first, &tails[b].clone(), |tail, weight| tail_terms.push((tails.insert(tail), weight)));
            start..tail_terms.len()
        };
        tail_products.entry((a, b)).or_insert_with(multiply).clone()
    }

    /// In a slot that branches, the degree is m + n or that less 2 min(m, n). A Gray code visits every choice.
    #[inline(always)]
    fn queue_heads(&mut self, a: Packed, b: Packed, tail: usize, value: f64) {
        let (mut head, value) = (a.key.head + b.key.head, value / a.branches(b));
        self.queue.push((Key { head, tail }, value));
        let (mut shared, mut changes, mut count) = (a.branching & b.branching, [0u64; 32], 0);
        while shared != 0 {
            let slot = self.slots[shared.trailing_zeros() as usize];
            changes[count] = (2 * slot.degree(a.key.head).min(slot.degree(b.key.head))) << slot.shift;
            (shared, count) = (shared & (shared - 1), count + 1);
        }
        for step in 1..1u64 << count {
            let change = &mut changes[step.trailing_zeros() as usize];
            (head, *change) = (head.wrapping_sub(*change), change.wrapping_neg());
            self.queue.push((Key { head, tail }, value));
        }
    }

    fn settle(&mut self) {
        let mut partial_sums = 0.0;
        self.additions += self.queue.len() + 1;
        for (key, value) in self.queue.drain(..) {
            match self.terms.find_mut(key.mixed(), |term| term.0 == key) {
                Some(term) => {
                    term.1 += value;
                    partial_sums += term.1.abs();
                }
                None => drop(self.terms.insert_unique(key.mixed(), (key, value), |term| term.0.mixed())),
            }
        }
        self.partial_sums += partial_sums;
    }

    /// The total error of the additions.
    pub(crate) fn rounding(&self) -> Bound {
        Bound::of(UNIT_ROUNDOFF) * Bound::after_rounding(self.partial_sums, self.additions)
    }

    /// The terms, in no order.
    pub(crate) fn terms(&self) -> impl Iterator<Item = (Key, f64)> {
        self.terms.iter().copied()
    }
}
