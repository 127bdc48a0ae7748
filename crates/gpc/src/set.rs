//! Numbered sets of multi-indices.

use std::hash::BuildHasher;
use std::ops::Index;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::MultiIndex;

/// Distinct multi-indices, numbered in the order of their insertion.
///
/// A set that grows only through [`IndexSet::insert_with_ancestors`] is downward closed, with parents first.
#[derive(Clone, Debug, Default)]
pub struct IndexSet {
    members: Vec<MultiIndex>,
    positions: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl IndexSet {
    /// The number of members.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The members in order.
    pub fn members(&self) -> &[MultiIndex] {
        &self.members
    }

    /// The members in order.
    pub fn into_members(self) -> Vec<MultiIndex> {
        self.members
    }

    /// The number of `index`, if it is a member.
    pub fn position(&self, index: &MultiIndex) -> Option<usize> {
        let is_index = |&at: &u32| self.members[at as usize] == *index;
        self.positions.find(self.hasher.hash_one(index), is_index).map(|&at| at as usize)
    }

    /// Adds `index` unless it is a member, and returns its number.
    pub fn insert(&mut self, index: &MultiIndex) -> usize {
        let Self { members, positions, hasher } = self;
        let rehash = |&at: &u32| hasher.hash_one(&members[at as usize]);
        match positions.entry(hasher.hash_one(index), |&at| members[at as usize] == *index, rehash) {
            Entry::Occupied(entry) => *entry.get() as usize,
            Entry::Vacant(entry) => {
                entry.insert(u32::try_from(members.len()).expect("a set of 2^32 indices does not fit in memory"));
                members.push(index.clone());
                members.len() - 1
            }
        }
    }

    /// Adds every μ ≤ `index` that is missing from a downward-closed set, and returns the number of `index`.
    pub fn insert_with_ancestors(&mut self, index: &MultiIndex) -> usize {
        self.position(index).unwrap_or_else(|| {
            for (_, parent) in index.parents() {
                self.insert_with_ancestors(&parent);
            }
            self.insert(index)
        })
    }

    /// Whether the set holds every μ ≤ ν of each member ν.
    pub fn is_downward_closed(&self) -> bool {
        self.members.iter().flat_map(MultiIndex::parents).all(|(_, parent)| self.position(&parent).is_some())
    }
}

impl Index<usize> for IndexSet {
    type Output = MultiIndex;
    fn index(&self, position: usize) -> &MultiIndex {
        &self.members[position]
    }
}

impl FromIterator<MultiIndex> for IndexSet {
    fn from_iter<I: IntoIterator<Item = MultiIndex>>(indices: I) -> Self {
        let mut set = Self::default();
        for index in indices {
            set.insert(&index);
        }
        set
    }
}
