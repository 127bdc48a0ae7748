//! Evaluation at many sites at once: each operation is one pass over an array.

use std::collections::HashMap;
use std::sync::Arc;

use super::graph::{Id, Leaf, Node};
use super::operation::{Binary, choose};

/// A value at each of the caller's sites. Clones share their array.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// The same at every site.
    Uniform(f64),
    /// One for each site.
    Varying(Arc<Vec<f64>>),
}

impl From<Vec<f64>> for Values {
    fn from(values: Vec<f64>) -> Self {
        Self::Varying(Arc::new(values))
    }
}

impl Values {
    /// The value at one site.
    #[inline]
    pub fn at(&self, site: usize) -> f64 {
        match self {
            Self::Uniform(value) => *value,
            Self::Varying(values) => values[site],
        }
    }

    /// The values at all `sites`, without a copy unless the array is shared.
    pub fn into_vec(self, sites: usize) -> Vec<f64> {
        match self {
            Self::Uniform(value) => vec![value; sites],
            Self::Varying(values) => Arc::unwrap_or_clone(values),
        }
    }

    /// The first site whose value is NaN or infinite.
    pub fn first_not_finite(&self) -> Option<usize> {
        match self {
            Self::Uniform(value) => (!value.is_finite()).then_some(0),
            // The pass without an early exit vectorises.
            Self::Varying(values) if values.iter().fold(true, |all, value| all & (value.abs() <= f64::MAX)) => None,
            Self::Varying(values) => values.iter().position(|value| !value.is_finite()),
        }
    }

    /// Applies `f` at each site.
    pub fn map(self, f: impl Fn(f64) -> f64) -> Self {
        match self {
            Self::Uniform(value) => Self::Uniform(f(value)),
            Self::Varying(mut values) => {
                Arc::make_mut(&mut values).iter_mut().for_each(|value| *value = f(*value));
                Self::Varying(values)
            }
        }
    }

    fn zip(self, other: Self, f: impl Fn(f64, f64) -> f64) -> Self {
        match (self, other) {
            (a, Self::Uniform(b)) => a.map(|a| f(a, b)),
            (Self::Uniform(a), b) => b.map(|b| f(a, b)),
            (Self::Varying(mut a), Self::Varying(b)) => {
                Arc::make_mut(&mut a).iter_mut().zip(&*b).for_each(|(a, &b)| *a = f(*a, b));
                Self::Varying(a)
            }
        }
    }

    fn combine(self, operation: Binary, other: Self) -> Self {
        // The cheap operations get loops of their own, which vectorise.
        match operation {
            Binary::Add => self.zip(other, |a, b| a + b),
            Binary::Subtract => self.zip(other, |a, b| a - b),
            Binary::Multiply => self.zip(other, |a, b| a * b),
            Binary::Divide => self.zip(other, |a, b| a / b),
            _ => self.zip(other, |a, b| operation.apply(a, b)),
        }
    }

    fn select(self, a: Self, b: Self) -> Self {
        match self {
            Self::Uniform(0.0) => b,
            Self::Uniform(condition) if condition.is_nan() => self,
            Self::Uniform(_) => a,
            Self::Varying(conditions) => {
                let chosen = conditions.iter().enumerate().map(|(i, &condition)| choose(condition, a.at(i), b.at(i)));
                chosen.collect::<Vec<_>>().into()
            }
        }
    }
}

/// The nodes that some roots need, root by root, so that few values are alive at a time.
#[derive(Clone, Debug)]
pub(crate) struct Tape {
    pub nodes: Vec<Node>,
    pub roots: Vec<Id>,
    /// How often each node is an operand or a root.
    pub uses: Vec<u32>,
}

impl Tape {
    pub fn extract(graph: &[Node], roots: &[Id]) -> Self {
        let (mut nodes, mut moved) = (Vec::new(), HashMap::new());
        let mut pending: Vec<(Id, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((id, operands_done)) = pending.pop() {
            if operands_done {
                nodes.push(graph[id].with_operands(|operand| moved[&operand]));
                moved.insert(id, nodes.len() - 1);
            } else if !moved.contains_key(&id) {
                pending.push((id, true));
                // Leaves come last, and otherwise the oldest operand first: a long sum then keeps two values alive.
                let mut operands: Vec<Id> = graph[id].operands().collect();
                operands
                    .sort_by_key(|&operand| (graph[operand].operands().next().is_some(), std::cmp::Reverse(operand)));
                pending.extend(operands.into_iter().map(|operand| (operand, false)));
            }
        }
        let roots: Vec<Id> = roots.iter().map(|root| moved[root]).collect();
        let mut uses = vec![0; nodes.len()];
        for id in nodes.iter().flat_map(|node| node.operands()).chain(roots.iter().copied()) {
            uses[id] += 1;
        }
        Self { nodes, roots, uses }
    }

    pub fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.nodes.iter().filter_map(|node| if let Node::Leaf(leaf) = node { Some(*leaf) } else { None })
    }

    /// Hands each root's position and values to `sink`, in order, as soon as they are known.
    pub fn run<E>(
        &self,
        mut leaf: impl FnMut(Leaf) -> Result<Values, E>,
        mut sink: impl FnMut(usize, Values) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut slots = Slots::<Values>::new(self);
        let mut roots = self.roots.iter().enumerate().peekable();
        for (id, &node) in self.nodes.iter().enumerate() {
            let values = match node {
                Node::Number(bits) => Values::Uniform(f64::from_bits(bits)),
                Node::Leaf(which) => leaf(which)?,
                Node::Unary(operation, a) => slots.take(a).map(|a| operation.apply(a)),
                Node::Binary(operation, a, b) => slots.take(a).combine(operation, slots.take(b)),
                Node::If(condition, a, b) => slots.take(condition).select(slots.take(a), slots.take(b)),
            };
            slots.push(values);
            while let Some((position, &root)) = roots.next_if(|&(_, &root)| root <= id) {
                sink(position, slots.take(root))?;
            }
        }
        Ok(())
    }

    /// The values of a tape with one root.
    pub fn single(&self, mut leaf: impl FnMut(Leaf) -> Values) -> Values {
        let mut result = Values::Uniform(f64::NAN);
        let keep = |_, values| {
            result = values;
            Ok::<(), std::convert::Infallible>(())
        };
        let Ok(()) = self.run(|which| Ok(leaf(which)), keep);
        result
    }
}

/// The value of each node so far, kept until its last use.
pub(crate) struct Slots<T> {
    values: Vec<Option<T>>,
    uses: Vec<u32>,
}

impl<T: Clone> Slots<T> {
    pub fn new(tape: &Tape) -> Self {
        Self { values: Vec::with_capacity(tape.nodes.len()), uses: tape.uses.clone() }
    }

    pub fn push(&mut self, value: T) {
        self.values.push(Some(value));
    }

    pub fn peek(&self, id: Id) -> &T {
        self.values[id].as_ref().expect("a tape counts every use of a node")
    }

    pub fn take(&mut self, id: Id) -> T {
        self.uses[id] -= 1;
        let value = if self.uses[id] == 0 { self.values[id].take() } else { self.values[id].clone() };
        value.expect("a tape counts every use of a node")
    }
}
