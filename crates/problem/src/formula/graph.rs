//! Formulas as a graph in which equal parts are one node, so that definitions are shared and never copied.

use std::collections::HashMap;

use super::operation::{Binary, Unary};

/// The position of a node. Operands come before their users.
pub(crate) type Id = usize;

/// A value that a formula takes from its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Leaf {
    /// x, y or z, in metres, for 0, 1 or 2.
    Coordinate(usize),
    /// j, in a field's basis.
    Index,
    /// The parameter at this position, in physical units.
    Parameter(usize),
    /// The field at this position.
    Field(usize),
    /// The ψ_j that the weight at this position among the parameters multiplies. Only an expansion has these.
    Mode(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// The bits of a double.
    Number(u64),
    Leaf(Leaf),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    If(Id, Id, Id),
}

impl Node {
    pub fn operands(self) -> impl DoubleEndedIterator<Item = Id> {
        let (operands, count) = match self {
            Self::Number(_) | Self::Leaf(_) => ([0; 3], 0),
            Self::Unary(_, a) => ([a, 0, 0], 1),
            Self::Binary(_, a, b) => ([a, b, 0], 2),
            Self::If(condition, a, b) => ([condition, a, b], 3),
        };
        operands.into_iter().take(count)
    }

    pub fn with_operands(self, mut new: impl FnMut(Id) -> Id) -> Self {
        match self {
            Self::Number(_) | Self::Leaf(_) => self,
            Self::Unary(operation, a) => Self::Unary(operation, new(a)),
            Self::Binary(operation, a, b) => Self::Binary(operation, new(a), new(b)),
            Self::If(condition, a, b) => Self::If(new(condition), new(a), new(b)),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    ids: HashMap<Node, Id>,
}

impl Graph {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn number(&mut self, value: f64) -> Id {
        self.insert(Node::Number(value.to_bits()))
    }

    pub fn constant(&self, id: Id) -> Option<f64> {
        if let Node::Number(bits) = self.nodes[id] { Some(f64::from_bits(bits)) } else { None }
    }

    pub fn binary(&mut self, operation: Binary, a: Id, b: Id) -> Id {
        self.add(Node::Binary(operation, a, b))
    }

    /// Adds a node, after those simplifications that change no value.
    pub fn add(&mut self, node: Node) -> Id {
        match node {
            Node::Unary(operation, a) => match self.constant(a) {
                Some(a) => self.number(operation.apply(a)),
                None => self.insert(node),
            },
            Node::Binary(operation, a, b) => match (operation, self.constant(a), self.constant(b)) {
                (_, Some(a), Some(b)) => self.number(operation.apply(a, b)),
                (Binary::Multiply, Some(1.0), _) => b,
                (Binary::Multiply | Binary::Divide | Binary::Power, _, Some(1.0)) => a,
                (Binary::Add | Binary::Multiply, ..) => self.insert(Node::Binary(operation, a.min(b), a.max(b))),
                _ => self.insert(node),
            },
            Node::If(condition, a, b) => match self.constant(condition) {
                Some(0.0) => b,
                Some(value) if value.is_nan() => condition,
                Some(_) => a,
                None => self.insert(node),
            },
            Node::Number(_) | Node::Leaf(_) => self.insert(node),
        }
    }

    fn insert(&mut self, node: Node) -> Id {
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }
}
