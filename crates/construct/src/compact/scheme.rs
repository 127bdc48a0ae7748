//! Which products a set of responses needs, before any precision is chosen.

use std::ops::Range;

use certnet_bound::Bound;
use certnet_gpc::{Basis, Factor, IndexSet, MultiIndex, Polynomial, Response, Trie, TrieNode};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::Format;

/// How a basis function that all outputs share comes from earlier *features*, of which the first are the y_j.
#[derive(Clone, Copy, Debug)]
pub(super) struct Recipe {
    pub left: usize,
    pub right: usize,
    pub rule: Rule,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Rule {
    /// left · right
    Product,
    /// T_{2k} = 2 T_k² − 1
    Even,
    /// T_{2k+1} = 2 T_k T_{k+1} − y_j, for this j
    Odd(usize),
}

impl Rule {
    /// The weight of left · right.
    pub fn gain(self) -> f64 {
        if matches!(self, Self::Product) { 1.0 } else { 2.0 }
    }
}

/// A node whose value is feature · (coefficient + Σ values of its children).
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub feature: usize,
    pub coefficient: f64,
    pub children: Range<usize>,
}

/// One polynomial as a tree over features. The root is node 0 and has no feature; parents stand before children.
#[derive(Clone, Debug)]
pub(super) struct Nest {
    pub output: usize,
    pub nodes: Vec<Node>,
    /// Bounds a polynomial that is too large for the format, and so has no nodes but the root.
    pub lost: Bound,
}

/// The features and the pieces of all outputs, in order. A minimum's pieces are negated, which makes it a maximum.
#[derive(Debug)]
pub(super) struct Scheme {
    pub dimension: usize,
    /// Feature `dimension + i` comes from recipe i.
    pub recipes: Vec<Recipe>,
    pub nests: Vec<Nest>,
    known: HashMap<(bool, MultiIndex), usize>,
}

impl Scheme {
    /// Nests each polynomial along its own trie, unless it takes fewer products to form each basis function once
    /// and let every polynomial be a plain sum of them, as it does for many outputs with the same terms.
    pub fn new(responses: &[Response], format: Format) -> Self {
        let pieces: Vec<&Polynomial> = responses.iter().flat_map(Response::pieces).collect();
        let tries: Vec<Trie> = pieces.par_iter().copied().map(Trie::new).collect();
        let share = sharing_pays(&pieces, tries.iter().map(Trie::products).sum());
        let dimension = pieces.iter().map(|piece| piece.dimension()).max().unwrap_or(0);
        let mut scheme = Self { dimension, recipes: Vec::new(), nests: Vec::new(), known: HashMap::new() };
        let mut tries = tries.iter();
        for (output, response) in responses.iter().enumerate() {
            for (piece, trie) in response.pieces().iter().zip(&mut tries) {
                let magnitude = piece.magnitude();
                let (mut nodes, lost) = match (magnitude.get() <= format.largest_magnitude(), share) {
                    (false, _) => (vec![Node { feature: 0, coefficient: 0.0, children: 0..0 }], magnitude),
                    (true, false) => (scheme.nested(piece.basis(), trie), Bound::ZERO),
                    (true, true) => (scheme.flat(piece), Bound::ZERO),
                };
                if matches!(response, Response::Min(_)) {
                    nodes.iter_mut().for_each(|node| node.coefficient = -node.coefficient);
                }
                scheme.nests.push(Nest { output, nodes, lost });
            }
        }
        scheme
    }

    fn nested(&mut self, basis: Basis, trie: &Trie) -> Vec<Node> {
        let node = |node: &TrieNode| Node {
            feature: if node.factor.degree == 0 { 0 } else { self.feature(basis, &[node.factor]) },
            coefficient: node.coefficient,
            children: node.children.clone(),
        };
        trie.nodes().iter().map(node).collect()
    }

    fn flat(&mut self, polynomial: &Polynomial) -> Vec<Node> {
        let mut nodes =
            vec![Node { feature: 0, coefficient: polynomial.coefficient(&MultiIndex::zero()), children: 0..0 }];
        for (index, coefficient) in polynomial.terms().iter().filter(|term| !term.0.is_zero()) {
            let feature = self.feature(polynomial.basis(), index.factors());
            nodes.push(Node { feature, coefficient: *coefficient, children: 0..0 });
        }
        nodes[0].children = 1..nodes.len();
        nodes
    }

    /// The feature that is the product of `factors`, of which there is at least one.
    fn feature(&mut self, basis: Basis, factors: &[Factor]) -> usize {
        if let [Factor { variable, degree: 1 }] = factors {
            return *variable as usize;
        }
        let key = (basis == Basis::Chebyshev, MultiIndex::from_factors(factors.iter().copied()));
        if let Some(&feature) = self.known.get(&key) {
            return feature;
        }
        let recipe = if let &[Factor { variable, degree }] = factors {
            let [left, right] =
                [degree / 2, degree.div_ceil(2)].map(|degree| self.feature(basis, &[Factor { variable, degree }]));
            let rule = match (basis, degree % 2) {
                (Basis::Monomial, _) => Rule::Product,
                (Basis::Chebyshev, 0) => Rule::Even,
                (Basis::Chebyshev, _) => Rule::Odd(variable as usize),
            };
            Recipe { left, right, rule }
        } else {
            let (first, rest) = factors.split_at(factors.len() / 2);
            Recipe { left: self.feature(basis, first), right: self.feature(basis, rest), rule: Rule::Product }
        };
        self.recipes.push(recipe);
        *self.known.entry(key).or_insert(self.dimension + self.recipes.len() - 1)
    }
}

/// Whether the pieces have fewer distinct non-linear terms than their tries have products.
fn sharing_pays(pieces: &[&Polynomial], nested_products: usize) -> bool {
    let mut distinct = IndexSet::default();
    let mut non_linear = pieces.iter().flat_map(|piece| piece.terms()).filter(|term| term.0.total_degree() > 1);
    pieces.len() > 1 && non_linear.all(|term| distinct.insert(&term.0) + 1 < nested_products)
}
