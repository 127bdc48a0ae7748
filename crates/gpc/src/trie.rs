//! A polynomial in nested form, with few products.

use std::ops::Range;

use crate::{Basis, Factor, IndexSet, MultiIndex, Polynomial};

/// A node of a [`Trie`]. Its value is φ_factor(y) · (coefficient + Σ values of its children).
#[derive(Clone, Debug, PartialEq)]
pub struct TrieNode {
    /// The factor that leads here from the parent. The root's has degree zero.
    pub factor: Factor,
    /// c_ν, where φ_ν is the product of the factors from the root to here. Zero for an ancestor that is no term.
    pub coefficient: f64,
    /// The positions of the children, sorted by factor.
    pub children: Range<usize>,
}

/// A polynomial as a tree over one-variable factors, whose root has the polynomial's value.
///
/// A leaf costs one multiplication by a constant; only a node with children needs a product of two variables, so
/// parents are chosen to keep such nodes few. A monomial's parent has one degree less, which makes every factor a
/// plain y_j. A Chebyshev term's parent lacks a whole variable.
///
/// Invariant: the root is node 0, and each node stands before its children.
#[derive(Clone, Debug, PartialEq)]
pub struct Trie {
    nodes: Vec<TrieNode>,
}

/// How a node hangs from the level above it.
#[derive(Clone, Copy)]
struct Link {
    parent: usize,
    factor: Factor,
}

/// The nodes at one distance from the root.
#[derive(Clone, Default)]
struct Level {
    indices: Vec<MultiIndex>,
    coefficients: Vec<f64>,
    links: Vec<Link>,
}

impl Trie {
    /// Nests `polynomial`, in time that is linear in its number of factors.
    pub fn new(polynomial: &Polynomial) -> Self {
        let basis = polynomial.basis();
        let constant = polynomial.coefficient(&MultiIndex::zero());
        let mut levels = vec![Level { indices: vec![MultiIndex::zero()], coefficients: vec![constant], links: vec![] }];
        for (index, coefficient) in polynomial.terms().iter().filter(|term| !term.0.is_zero()) {
            let depth = match basis {
                Basis::Monomial => index.total_degree() as usize,
                Basis::Chebyshev => index.factors().len(),
            };
            levels.resize_with(levels.len().max(depth + 1), Level::default);
            levels[depth].indices.push(index.clone());
            levels[depth].coefficients.push(*coefficient);
        }
        for depth in (1..levels.len()).rev() {
            let children = std::mem::take(&mut levels[depth].indices);
            levels[depth].links = adopt(basis, &children, &mut levels[depth - 1]);
        }
        Self::from_levels(&levels)
    }

    fn from_levels(levels: &[Level]) -> Self {
        let node = |factor, coefficient| TrieNode { factor, coefficient, children: 0..0 };
        let mut nodes = vec![node(Factor { variable: 0, degree: 0 }, levels[0].coefficients[0])];
        let mut positions = vec![0];
        for level in &levels[1..] {
            let keys = level.links.iter().enumerate().map(|(at, link)| (positions[link.parent], link.factor, at));
            let mut order: Vec<(usize, Factor, usize)> = keys.collect();
            order.sort_unstable();
            positions = vec![0; order.len()];
            for (parent, factor, at) in order {
                let position = nodes.len();
                let siblings = &mut nodes[parent].children;
                *siblings = position - siblings.len()..position + 1;
                positions[at] = position;
                nodes.push(node(factor, level.coefficients[at]));
            }
        }
        Self { nodes }
    }

    /// The nodes, root first.
    pub fn nodes(&self) -> &[TrieNode] {
        &self.nodes
    }

    /// Each node with its distance from the root, directly after the last of its descendants.
    pub fn children_first(&self) -> impl Iterator<Item = (&TrieNode, usize)> {
        let (mut order, mut pending) = (Vec::with_capacity(self.nodes.len()), vec![(&self.nodes[0], 0)]);
        while let Some((node, depth)) = pending.pop() {
            order.push((node, depth));
            pending.extend(self.nodes[node.children.clone()].iter().map(|child| (child, depth + 1)));
        }
        order.into_iter().rev()
    }

    /// The number of nodes below the root that have children.
    pub fn products(&self) -> usize {
        self.nodes[1..].iter().filter(|node| !node.children.is_empty()).count()
    }
}

/// Gives each of `children` a parent in `above`, adding the parents that it lacks.
fn adopt(basis: Basis, children: &[MultiIndex], above: &mut Level) -> Vec<Link> {
    let terms = above.indices.len();
    let mut candidates: IndexSet = above.indices.iter().cloned().collect();
    let mut offers = Vec::new();
    for (child, index) in children.iter().enumerate() {
        for &Factor { variable, degree } in index.factors() {
            let step = if basis == Basis::Monomial { 1 } else { degree };
            let parent = candidates.insert(&index.with_degree(variable, degree - step));
            offers.push((child, Link { parent, factor: Factor { variable, degree: step } }));
        }
    }
    let mut links = cover(&offers, children.len(), candidates.len(), terms);
    let mut added = vec![None; candidates.len() - terms];
    for link in links.iter_mut().filter(|link| link.parent >= terms) {
        link.parent = *added[link.parent - terms].get_or_insert_with(|| {
            above.indices.push(candidates[link.parent].clone());
            above.coefficients.push(0.0);
            above.indices.len() - 1
        });
    }
    links
}

/// Greedy set cover: accepts one offer for each child, always from the parent that can take the most orphans.
/// Among equals the first `terms` parents win, since they are nodes anyway.
fn cover(offers: &[(usize, Link)], children: usize, parents: usize, terms: usize) -> Vec<Link> {
    let mut starts = vec![0; parents + 1];
    for (_, link) in offers {
        starts[link.parent] += 1;
    }
    let most = starts.iter().copied().max().unwrap_or(0);
    for parent in 0..parents {
        starts[parent + 1] += starts[parent];
    }
    let mut by_parent = offers.to_vec();
    for offer in offers {
        starts[offer.1.parent] -= 1;
        by_parent[starts[offer.1.parent]] = *offer;
    }
    let offers_of = |parent: usize| &by_parent[starts[parent]..starts[parent + 1]];
    let rank = |parent: usize, orphans: usize| 2 * orphans + usize::from(parent < terms);

    let mut queues = vec![Vec::new(); 2 * most + 2];
    for parent in 0..parents {
        queues[rank(parent, offers_of(parent).len())].push(parent);
    }
    let mut links = vec![None; children];
    for current in (2..queues.len()).rev() {
        for parent in std::mem::take(&mut queues[current]) {
            let now = rank(parent, offers_of(parent).iter().filter(|offer| links[offer.0].is_none()).count());
            if now < current {
                queues[now].push(parent);
            } else {
                for &(child, link) in offers_of(parent) {
                    links[child].get_or_insert(link);
                }
            }
        }
    }
    links.into_iter().map(|link| link.expect("every child has an offer")).collect()
}
