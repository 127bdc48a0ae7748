//! A formula as a polynomial in the unit variables, whose coefficients are formulas in position.

use std::collections::BTreeMap;

use certnet_gpc::MultiIndex;

use super::graph::{Graph, Id, Leaf, Node};
use super::operation::{Binary, Unary, name_of};
use super::tape::{Slots, Tape, Values};
use crate::{Problem, limits};

/// Σ_ν c_ν(x) y^ν.
///
/// With d parameters, variable d + f stands for the *value* of all unlisted terms of the infinite field f.
#[derive(Clone, Debug)]
pub struct Expansion {
    indices: Vec<MultiIndex>,
    coefficients: Tape,
}

impl Expansion {
    /// Each ν whose coefficient may not be zero, in rising order.
    pub fn indices(&self) -> &[MultiIndex] {
        &self.indices
    }

    /// Hands each ν with the values of c_ν to `sink`, one at a time. `leaf` is asked for coordinates and modes.
    pub fn evaluate<E>(
        &self,
        leaf: impl FnMut(Leaf) -> Result<Values, E>,
        mut sink: impl FnMut(&MultiIndex, Values) -> Result<(), E>,
    ) -> Result<(), E> {
        self.coefficients.run(leaf, |term, values| sink(&self.indices[term], values))
    }
}

/// The coefficient of each monomial; none is the number zero.
type Terms = BTreeMap<MultiIndex, Id>;

/// The expansion, or the reason why there is none.
pub(super) fn expand(tape: &Tape, problem: &Problem, degree: u32) -> Result<Expansion, String> {
    let mut algebra = Algebra { graph: Graph::default(), problem };
    let mut slots = Slots::<Terms>::new(tape);
    let mut work = 0;
    // Each part without a parameter as it is written, for algebra would lose the sign of a zero, which `atan2` sees.
    let mut written: Vec<Option<Id>> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        work += node.operands().filter(|&operand| tape.uses[operand] > 1).map(|id| slots.peek(id).len()).sum::<usize>();
        let mut terms = match node {
            Node::Leaf(Leaf::Parameter(i)) => algebra.parameter(i),
            Node::Leaf(Leaf::Field(i)) => algebra.field(i),
            Node::Number(_) | Node::Leaf(_) => algebra.fixed(node),
            Node::Unary(operation, a) => algebra.unary(operation, slots.take(a))?,
            Node::Binary(operation, a, b) => algebra.binary(operation, slots.take(a), slots.take(b))?,
            Node::If(condition, a, b) => algebra.select(&slots.take(condition), &slots.take(a), &slots.take(b))?,
        };
        let copy = algebra.copy(node, &written);
        // A sum or product that vanishes stays without terms, so that `0 * x * k^2` is affine.
        let vanishes = terms.is_empty() && is_arithmetic(node);
        if let Some(id) = copy.filter(|_| !vanishes) {
            terms = algebra.term(id);
        }
        written.push(copy);
        if !matches!(node, Node::Binary(Binary::Add | Binary::Subtract, ..)) {
            work += terms.len();
        }
        if terms.len() > algebra.most_terms() || work.max(algebra.graph.nodes().len()) > limits::OPERATIONS {
            return Err(TOO_LARGE.into());
        }
        slots.push(terms);
    }
    let (indices, roots): (Vec<_>, Vec<_>) = slots.take(tape.roots[0]).into_iter().unzip();
    match indices.iter().find(|index| index.total_degree() > degree) {
        Some(index) => Err(format!("it has a term in {}", algebra.monomial(index))),
        None => Ok(Expansion { indices, coefficients: Tape::extract(algebra.graph.nodes(), &roots) }),
    }
}

fn is_arithmetic(node: Node) -> bool {
    matches!(node, Node::Unary(Unary::Negate, _) | Node::Binary(Binary::Add | Binary::Subtract | Binary::Multiply, ..))
}

const TOO_LARGE: &str = "its products of parameters have too many terms, or too high a degree, to write out";

struct Algebra<'a> {
    graph: Graph,
    problem: &'a Problem,
}

impl Algebra<'_> {
    fn most_terms(&self) -> usize {
        limits::MONOMIALS + 2 * self.problem.parameters.len()
    }

    /// The node on the copies of its operands, unless it holds a parameter.
    fn copy(&mut self, node: Node, copies: &[Option<Id>]) -> Option<Id> {
        let uncertain = matches!(node, Node::Leaf(Leaf::Parameter(_) | Leaf::Field(_)))
            || node.operands().any(|operand| copies[operand].is_none());
        (!uncertain).then(|| self.graph.add(node.with_operands(|operand| copies[operand].expect("it has a copy"))))
    }

    fn fixed(&mut self, node: Node) -> Terms {
        let id = self.graph.add(node);
        self.term(id)
    }

    fn term(&mut self, id: Id) -> Terms {
        let mut terms = Terms::new();
        self.accumulate(&mut terms, MultiIndex::zero(), Binary::Add, id);
        terms
    }

    fn parameter(&mut self, i: usize) -> Terms {
        let range = self.problem.parameters[i].range;
        let mut terms = self.fixed(Node::Number(range.centre().to_bits()));
        terms.insert(MultiIndex::unit(i as u32), self.graph.number(range.radius()));
        terms
    }

    fn field(&mut self, f: usize) -> Terms {
        let field = &self.problem.fields[f];
        let mode = |i| (MultiIndex::unit(i as u32), self.graph.add(Node::Leaf(Leaf::Mode(i))));
        let mut terms: Terms = field.weights.clone().map(mode).collect();
        if field.infinite {
            terms.insert(MultiIndex::unit((self.problem.parameters.len() + f) as u32), self.graph.number(1.0));
        }
        terms
    }

    /// Adds or subtracts one term. Equal coefficients are one node, so `k - k` cancels.
    fn accumulate(&mut self, terms: &mut Terms, index: MultiIndex, operation: Binary, id: Id) {
        let sum = match terms.remove(&index) {
            Some(old) if operation == Binary::Subtract && old == id && self.graph.constant(id).is_none() => return,
            Some(old) => self.graph.binary(operation, old, id),
            None if operation == Binary::Subtract => {
                let zero = self.graph.number(0.0);
                self.graph.binary(operation, zero, id)
            }
            None => id,
        };
        if self.graph.constant(sum) != Some(0.0) {
            terms.insert(index, sum);
        }
    }

    /// The one coefficient of terms that hold no parameter; otherwise the name of one that they hold.
    fn certain(&mut self, terms: &Terms) -> Result<Id, String> {
        match terms.keys().find_map(|index| index.factors().first()) {
            Some(factor) => Err(self.owner(factor.variable).to_owned()),
            None => Ok(terms.values().next().copied().unwrap_or_else(|| self.graph.number(0.0))),
        }
    }

    fn unary(&mut self, operation: Unary, a: Terms) -> Result<Terms, String> {
        if operation == Unary::Negate {
            return Ok(a.into_iter().map(|(index, id)| (index, self.graph.add(Node::Unary(operation, id)))).collect());
        }
        let function = name_of(&Unary::FUNCTIONS, &operation).unwrap_or("not");
        let a = self.certain(&a).map_err(|name| format!("`{name}` is inside `{function}`"))?;
        Ok(self.fixed(Node::Unary(operation, a)))
    }

    fn binary(&mut self, operation: Binary, mut a: Terms, mut b: Terms) -> Result<Terms, String> {
        match operation {
            Binary::Add | Binary::Subtract => {
                if operation == Binary::Add && a.len() < b.len() {
                    std::mem::swap(&mut a, &mut b);
                }
                b.into_iter().for_each(|(index, id)| self.accumulate(&mut a, index, operation, id));
                Ok(a)
            }
            Binary::Multiply => self.product(&a, &b),
            Binary::Divide => {
                let divisor = self.certain(&b).map_err(|name| format!("it divides by `{name}`"))?;
                if a.is_empty() {
                    a.insert(MultiIndex::zero(), self.graph.number(0.0));
                }
                Ok(a.into_iter().map(|(index, id)| (index, self.graph.binary(operation, id, divisor))).collect())
            }
            Binary::Power => self.power(&a, &b),
            _ => {
                let blame = |name| match name_of(&Binary::FUNCTIONS, &operation) {
                    Some(function) => format!("`{name}` is inside `{function}`"),
                    None => format!("a condition depends on `{name}`"),
                };
                let (a, b) = (self.certain(&a).map_err(blame)?, self.certain(&b).map_err(blame)?);
                Ok(self.fixed(Node::Binary(operation, a, b)))
            }
        }
    }

    fn product(&mut self, a: &Terms, b: &Terms) -> Result<Terms, String> {
        let degree = |terms: &Terms| terms.keys().map(MultiIndex::total_degree).max().unwrap_or(0);
        if a.len() * b.len() > 4 * self.most_terms() || degree(a) + degree(b) > limits::DEGREE {
            return Err(TOO_LARGE.into());
        }
        let mut terms = Terms::new();
        for (left, &p) in a {
            for (right, &q) in b {
                let index = MultiIndex::from_factors(left.factors().iter().chain(right.factors()).copied());
                let coefficient = self.graph.binary(Binary::Multiply, p, q);
                self.accumulate(&mut terms, index, Binary::Add, coefficient);
            }
        }
        Ok(terms)
    }

    fn power(&mut self, base: &Terms, exponent: &Terms) -> Result<Terms, String> {
        let exponent = self.certain(exponent).map_err(|name| format!("`{name}` is in an exponent"))?;
        match (self.certain(base), self.graph.constant(exponent)) {
            (Ok(base), _) => Ok(self.fixed(Node::Binary(Binary::Power, base, exponent))),
            (Err(_), Some(n)) if n >= 0.0 && n.fract() == 0.0 => {
                let one = self.fixed(Node::Number(1f64.to_bits()));
                (0..(n as u32).min(limits::DEGREE + 1)).try_fold(one, |power, _| self.product(&power, base))
            }
            (Err(name), _) => Err(format!("`{name}` is raised to a power other than 0, 1, 2, ...")),
        }
    }

    fn select(&mut self, condition: &Terms, a: &Terms, b: &Terms) -> Result<Terms, String> {
        let condition = self.certain(condition).map_err(|name| format!("a condition depends on `{name}`"))?;
        let zero = self.graph.number(0.0);
        let select = |index: &MultiIndex| {
            let [a, b] = [a, b].map(|terms| terms.get(index).copied().unwrap_or(zero));
            (index.clone(), self.graph.add(Node::If(condition, a, b)))
        };
        Ok(a.keys().chain(b.keys()).map(select).collect())
    }

    /// The name of a variable's parameter, or of the field that it belongs to.
    fn owner(&self, variable: u32) -> &str {
        let Problem { parameters, fields, .. } = self.problem;
        match parameters.get(variable as usize) {
            Some(parameter) => parameter.field.map_or(&parameter.name, |field| &fields[field].name),
            None => &fields[variable as usize - parameters.len()].name,
        }
    }

    fn monomial(&self, index: &MultiIndex) -> String {
        let power = |factor: &certnet_gpc::Factor| match factor.degree {
            1 => self.owner(factor.variable).to_owned(),
            degree => format!("{}^{degree}", self.owner(factor.variable)),
        };
        format!("`{}`", index.factors().iter().map(power).collect::<Vec<_>>().join(" * "))
    }
}
