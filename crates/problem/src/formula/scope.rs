//! The names of a problem, and the compiling of formulas that use them.

use std::collections::HashMap;
use std::f64::consts::PI;

use super::graph::{Graph, Id, Leaf, Node};
use super::operation::Unary;
use super::parse::{parse, words};
use super::{Formula, Tape};
use crate::error::shortened;
use crate::{Cause, Error, Span, limits};

/// A formula as the file has it.
#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub key: String,
    pub formula: String,
    pub span: Span,
    /// Whether `span` covers exactly `formula`, as it does without escapes.
    pub verbatim: bool,
}

impl Text {
    /// The place of a part of the formula, or of all of it if the part is empty or cannot be traced.
    pub(super) fn span_of(&self, offset: usize, length: usize) -> Span {
        if !self.verbatim || length == 0 {
            return self.span;
        }
        let (start, line) = (self.span.start + offset, self.span.line + self.formula[..offset].matches('\n').count());
        Span { start, end: start + length, line }
    }
}

/// What a formula may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Context {
    Constant,
    Condition,
    Basis,
    Factor,
    Coefficient,
}

impl Context {
    fn allows(self, leaf: Leaf) -> bool {
        match leaf {
            Leaf::Coordinate(_) => matches!(self, Self::Condition | Self::Basis | Self::Coefficient),
            Leaf::Index => self == Self::Basis,
            Leaf::Parameter(_) => matches!(self, Self::Factor | Self::Coefficient),
            Leaf::Field(_) | Leaf::Mode(_) => self == Self::Coefficient,
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Constant => "write a number, or a formula in numbers alone",
            Self::Condition => "a condition that picks a part of the mesh may depend on x, y and z alone",
            Self::Basis => "a basis may depend on x, y, z and j alone",
            Self::Factor => "it may depend on single parameters alone",
            Self::Coefficient => "j has a value only in a field's `basis`",
        }
    }
}

#[derive(Clone, Debug)]
enum Meaning {
    Leaf(Leaf),
    Defined(Id),
    Unread(Box<Text>),
}

#[derive(Debug, Default)]
pub(crate) struct Scope {
    pub(super) graph: Graph,
    /// Each name with its meaning and its place, which a built-in name lacks.
    entries: Vec<(String, Meaning, Option<Span>)>,
    positions: HashMap<String, usize>,
    /// The definitions that are being read, outermost first.
    reading: Vec<String>,
    operations: usize,
}

impl Scope {
    const BUILT_IN: [(&str, Leaf); 4] =
        [("x", Leaf::Coordinate(0)), ("y", Leaf::Coordinate(1)), ("z", Leaf::Coordinate(2)), ("j", Leaf::Index)];

    pub fn declare(&mut self, name: &str, leaf: Leaf, span: Span) -> Result<(), Error> {
        self.insert(name, Meaning::Leaf(leaf), Some(span))
    }

    pub fn define(&mut self, text: Text, span: Span) -> Result<(), Error> {
        self.insert(&text.key.clone(), Meaning::Unread(Box::new(text)), Some(span))
    }

    fn insert(&mut self, name: &str, meaning: Meaning, span: Option<Span>) -> Result<(), Error> {
        if let Some(first) = self.positions.insert(name.into(), self.entries.len()) {
            let first = self.entries[first].2.unwrap_or_default();
            let Some(span) = span else {
                return Err(first.invalid(format!("`{name}` has a fixed meaning in formulas"), "choose another name"));
            };
            let fault = format!("the name `{name}` is given twice, here and on line {}", first.line);
            return Err(span.invalid(fault, "rename one of them"));
        }
        self.entries.push((name.into(), meaning, span));
        Ok(())
    }

    /// Adds the built-in names, then reads every definition. The file may take those that are not `reserved`.
    pub fn close(&mut self, reserved: &[&str]) -> Result<(), Error> {
        let pi = ("pi", Meaning::Defined(self.graph.number(PI)));
        for (name, meaning) in Self::BUILT_IN.map(|(name, leaf)| (name, Meaning::Leaf(leaf))).into_iter().chain([pi]) {
            if reserved.contains(&name) || !self.positions.contains_key(name) {
                self.insert(name, meaning, None)?;
            }
        }
        for position in 0..self.entries.len() {
            if let (name, Meaning::Unread(_), _) = &self.entries[position] {
                self.resolve(&name.clone(), 0)?;
            }
        }
        Ok(())
    }

    /// Every name, with the many weights of fields last.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let first_field = self.entries.iter().position(|entry| matches!(entry.1, Meaning::Leaf(Leaf::Field(_))));
        let (mut names, mut weights) = (Vec::new(), Vec::new());
        for (position, (name, meaning, _)) in self.entries.iter().enumerate() {
            let weight =
                matches!(meaning, Meaning::Leaf(Leaf::Parameter(_))) && first_field.is_some_and(|f| f < position);
            if weight { weights.push(name.as_str()) } else { names.push(name.as_str()) }
        }
        names.into_iter().chain(weights)
    }

    pub(super) fn resolve(&mut self, name: &str, depth: usize) -> Result<Option<Id>, Error> {
        let Some(&position) = self.positions.get(name) else { return Ok(None) };
        let id = match self.entries[position].1.clone() {
            Meaning::Leaf(leaf) => self.graph.add(Node::Leaf(leaf)),
            Meaning::Defined(id) => id,
            Meaning::Unread(text) => {
                let start = self.reading.iter().position(|open| open == name);
                self.reading.push(name.into());
                if let Some(start) = start {
                    return Err(text.span.error(Cause::Cycle { names: self.reading.split_off(start) }));
                }
                let id = parse(self, &text, depth)?;
                self.reading.pop();
                self.entries[position].1 = Meaning::Defined(id);
                id
            }
        };
        Ok(Some(id))
    }

    pub(super) fn too_many_operations() -> Cause {
        let what = "the number of operations in the formulas, with their definitions written out,";
        Cause::Limit { what, limit: limits::OPERATIONS, remedy: "shorten them, or give values by region" }
    }

    pub fn compile(&mut self, text: &Text, context: Context) -> Result<Formula, Error> {
        let root = parse(self, text, 0)?;
        self.finish(root, text, context)
    }

    /// The condition that `text` is, if it compares, or is a truth value made of definitions. Otherwise it is a name.
    pub fn condition(&mut self, text: &Text) -> Result<Option<Formula>, Error> {
        let defined =
            |word| self.positions.get(word).is_some_and(|&at| matches!(self.entries[at].1, Meaning::Defined(_)));
        let compares = text.formula.contains(['<', '>', '=']);
        if !compares && !words(&text.formula).any(defined) {
            return Ok(None);
        }
        let root = match parse(self, text, 0) {
            Err(_) if !compares => return Ok(None),
            root => root?,
        };
        let truth = match self.graph.nodes()[root] {
            Node::Binary(operation, ..) => operation.gives_truth(),
            node => matches!(node, Node::Unary(Unary::Not, _)),
        };
        (compares || truth).then(|| self.finish(root, text, Context::Condition)).transpose()
    }

    fn finish(&mut self, root: Id, text: &Text, context: Context) -> Result<Formula, Error> {
        let (label, span) = (format!("{} = {}", text.key, shortened(&text.formula)), text.span);
        let formula = Formula { tape: Tape::extract(self.graph.nodes(), &[root]), label, span };
        self.operations += formula.tape.nodes.len();
        if self.operations > limits::OPERATIONS {
            return Err(span.error(Self::too_many_operations()));
        }
        if let Some(leaf) = formula.leaves().find(|&leaf| !context.allows(leaf)) {
            let entry = self.entries.iter().find(|entry| matches!(entry.1, Meaning::Leaf(known) if known == leaf));
            let name = entry.map_or("", |entry| &entry.0);
            return Err(span.invalid(format!("{formula} depends on `{name}`"), context.remedy()));
        }
        match self.graph.constant(root) {
            Some(value) if !value.is_finite() => Err(formula.not_finite(value, "")),
            _ => Ok(formula),
        }
    }
}
