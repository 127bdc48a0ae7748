//! Compiled formulas.

mod enclose;
mod expand;
mod graph;
mod operation;
mod parse;
mod scope;
mod tape;

use std::convert::Infallible;

use certnet_bound::Interval;
use certnet_gpc::MultiIndex;

pub use expand::Expansion;
pub use graph::Leaf;
use graph::Node;
pub(crate) use parse::is_name;
pub(crate) use scope::{Context, Scope, Text};
use tape::Tape;
pub use tape::Values;

use crate::{Cause, Error, Problem, Span};

/// A formula with its definitions written out. It prints as it stands in the file, with its key.
#[derive(Clone, Debug)]
pub struct Formula {
    tape: Tape,
    label: String,
    span: Span,
}

impl std::fmt::Display for Formula {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", self.label)
    }
}

impl Formula {
    /// Where it stands.
    pub fn span(&self) -> Span {
        self.span
    }

    /// What it takes from its caller, each once.
    pub fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.tape.leaves()
    }

    /// Its values at the sites for which `leaf` answers. They may be NaN: see [`Formula::not_finite`].
    pub fn evaluate(&self, leaf: impl FnMut(Leaf) -> Values) -> Values {
        self.tape.single(leaf)
    }

    /// The value of a formula in the parameters alone, for all of them in physical units. It may be NaN.
    pub fn value(&self, parameters: &[f64]) -> f64 {
        let leaf = |leaf| Values::Uniform(if let Leaf::Parameter(i) = leaf { parameters[i] } else { f64::NAN });
        self.evaluate(leaf).at(0)
    }

    /// Evaluates once the parts that depend on position alone, for many evaluations at the same sites.
    pub fn stage(&self, mut coordinate: impl FnMut(usize) -> Values) -> Staged {
        let mut nodes = self.tape.nodes.clone();
        let mut fixed = Vec::with_capacity(nodes.len());
        for &node in &nodes {
            let uncertain = matches!(node, Node::Leaf(Leaf::Parameter(_) | Leaf::Field(_)));
            fixed.push(!uncertain && node.operands().all(|operand| fixed[operand]));
        }
        let users = nodes.iter().zip(&fixed).filter(|&(_, &fixed)| !fixed);
        let mut parts: Vec<_> = users.flat_map(|(node, _)| node.operands()).chain(self.tape.roots.clone()).collect();
        parts.retain(|&id| fixed[id]);
        parts.sort_unstable();
        parts.dedup();

        let mut stored = Vec::with_capacity(parts.len());
        let Ok(()) = Tape::extract(&nodes, &parts).run::<Infallible>(
            |leaf| Ok(if let Leaf::Coordinate(axis) = leaf { coordinate(axis) } else { Values::Uniform(f64::NAN) }),
            |_, values| {
                stored.push(values);
                Ok(())
            },
        );
        for (position, &id) in parts.iter().enumerate() {
            nodes[id] = Node::Leaf(Leaf::Coordinate(position));
        }
        Staged { tape: Tape::extract(&nodes, &self.tape.roots), stored }
    }

    /// The formula as a polynomial of total degree at most `degree` in the unit variables y, where parameter i is
    /// centre + radius · y_i. If it is none, the error is a [`Cause::NotAffine`] that says why.
    pub fn expand(&self, problem: &Problem, degree: u32) -> Result<Expansion, Error> {
        expand::expand(&self.tape, problem, degree).map_err(|reason| {
            let required = if degree == 1 { "affine" } else { "polynomial" };
            self.span.error(Cause::NotAffine { formula: self.to_string(), required, reason })
        })
    }

    /// [`Formula::expand`] for a formula in the parameters alone: each monomial with its finite coefficient.
    pub fn uniform_terms(&self, problem: &Problem, degree: u32) -> Result<Vec<(MultiIndex, f64)>, Error> {
        let mut terms = Vec::new();
        self.expand(problem, degree)?.evaluate(
            |_| Ok(Values::Uniform(f64::NAN)),
            |index, values| {
                let value = values.at(0);
                terms.push((index.clone(), value));
                if value.is_finite() { Ok(()) } else { Err(self.not_finite(value, "")) }
            },
        )?;
        Ok(terms)
    }

    /// An interval that holds the formula's value wherever it has one, for all leaves in the given intervals.
    pub fn enclose(&self, leaf: impl FnMut(Leaf) -> Interval) -> Interval {
        enclose::enclose(&self.tape, leaf)
    }

    /// The error for a `value` that is NaN or infinite at `place`, such as `at (0.5, 1)`.
    pub fn not_finite(&self, value: f64, place: &str) -> Error {
        let place = if place.is_empty() { String::new() } else { format!(" {place}") };
        self.span.error(Cause::NotFinite { formula: self.to_string(), value, place })
    }
}

/// A formula at fixed sites.
#[derive(Clone, Debug)]
pub struct Staged {
    /// Coordinate i stands for `stored[i]`.
    tape: Tape,
    stored: Vec<Values>,
}

impl Staged {
    /// Its values for the parameters in physical units, and the values that `field` gives for each field.
    pub fn evaluate(&self, parameters: &[f64], mut field: impl FnMut(usize) -> Values) -> Values {
        self.tape.single(|leaf| match leaf {
            Leaf::Coordinate(position) => self.stored[position].clone(),
            Leaf::Parameter(i) => Values::Uniform(parameters[i]),
            Leaf::Field(i) => field(i),
            Leaf::Index | Leaf::Mode(_) => Values::Uniform(f64::NAN),
        })
    }
}
