//! Polynomials: their program, and what rounding does to it.

use std::ops::Deref;

use certnet_bound::{Bound, UNIT_ROUNDOFF};
use certnet_gpc::{Basis, Factor, Polynomial, Range, Response, Trie};
use rayon::prelude::*;

use crate::program::Stage;
use crate::tape::{Finish, Tape, Term};
use crate::{Evaluator, InstructionSet};

/// Evaluates polynomials, and maxima and minima of them, in nested form. See [`polynomial_rounding`] for its error.
#[derive(Clone, Debug)]
pub struct PolynomialEvaluator(Evaluator);

impl PolynomialEvaluator {
    /// Compiles one output for each response, whose variable j is parameter j mapped from `ranges[j]`.
    ///
    /// # Panics
    /// If a polynomial has more variables than there are ranges.
    pub fn new(responses: &[Response], ranges: &[Range]) -> Self {
        let pieces: Vec<&Polynomial> = responses.iter().flat_map(Response::pieces).collect();
        assert!(pieces.iter().all(|piece| piece.dimension() <= ranges.len()), "each variable needs a range");
        let mut tries = pieces.into_par_iter().map(Trie::new).collect::<Vec<_>>().into_iter();
        let mut compiler = Compiler { tape: Tape::new(ranges.len()), chebyshev: vec![Vec::new(); ranges.len()] };
        for response in responses {
            let mut best = None;
            for trie in tries.by_ref().take(response.pieces().len()) {
                let finish = match response {
                    Response::Min(_) => best.map(Finish::Min),
                    _ => best.map(Finish::Max),
                };
                best = Some(compiler.polynomial(&trie, finish.unwrap_or(Finish::Plain)));
            }
            compiler.tape.outputs.push(best.expect("a response has a polynomial"));
        }
        let tape = compiler.tape.reusing_places();
        Self(Evaluator::new(tape.clone(), vec![Stage::Sparse(tape)], ranges))
    }

    /// This evaluator on other instructions than the widest, for tests and timing.
    pub fn with_instructions(mut self, instructions: InstructionSet) -> Self {
        self.0.instructions = instructions;
        self
    }
}

impl Deref for PolynomialEvaluator {
    type Target = Evaluator;
    fn deref(&self) -> &Evaluator {
        &self.0
    }
}

struct Compiler {
    tape: Tape,
    /// For each variable, the places of T_2, T_3, ..., which all outputs share.
    chebyshev: Vec<Vec<u32>>,
}

impl Compiler {
    /// The place of a trie's factor. Only a Chebyshev factor can have a degree above one.
    fn factor(&mut self, Factor { variable, degree }: Factor) -> u32 {
        let known = &mut self.chebyshev[variable as usize];
        let twice = [Term { place: variable, weight: 2.0 }];
        while known.len() + 1 < degree as usize {
            let (before, last) = match known[..] {
                [] => (self.tape.push(1.0, [], Finish::Plain), variable),
                [last] => (variable, last),
                [.., before, last] => (before, last),
            };
            known.push(self.tape.push(0.0, twice, Finish::TimesMinus(last, before)));
        }
        if degree == 1 { variable } else { known[degree as usize - 2] }
    }

    /// Adds the steps of finish(polynomial): one for each node with children. Such siblings form a running sum.
    fn polynomial(&mut self, trie: &Trie, finish: Finish) -> u32 {
        let (mut running, mut terms) = (Vec::new(), Vec::new());
        for (node, depth) in trie.children_first().filter(|(node, depth)| *depth == 0 || !node.children.is_empty()) {
            running.resize(depth + 2, None);
            for leaf in trie.nodes()[node.children.clone()].iter().filter(|child| child.children.is_empty()) {
                terms.push(Term { place: self.factor(leaf.factor), weight: leaf.coefficient });
            }
            terms.extend(running[depth + 1].take().map(|place| Term { place, weight: 1.0 }));
            let finish = match running[depth] {
                _ if depth == 0 => finish,
                None => Finish::Times(self.factor(node.factor)),
                Some(sum) => Finish::TimesPlus(self.factor(node.factor), sum),
            };
            running[depth] = Some(self.tape.push(node.coefficient, terms.drain(..), finish));
        }
        running[0].expect("the root comes last")
    }
}

/// Bounds |computed value − exact value at the exact y| over the box, for [`PolynomialEvaluator`] and for any other
/// evaluation in doubles that maps with [`Range::to_unit`], takes T_k from its recurrence, and multiplies and adds
/// in any order, nested or not, with or without FMA.
pub fn polynomial_rounding(response: &Response) -> Bound {
    // An extreme is exact, and moves no further than its pieces do.
    response.pieces().iter().map(piece_rounding).fold(Bound::ZERO, Bound::max)
}

/// A term passes at most one addition for each other term, since adding zero is exact, and one multiplication for
/// each degree. A factor that is off by at most n u counts as n roundings, since |φ| ≤ 1. The map moves φ_k by
/// slope · MAP_ERROR. A step of T_k's recurrence errs by at most 4u while the error so far is under 1/3, and step i
/// reaches T_k through |U_{k−i}| ≤ k − i + 1: in all 2 k (k − 1) u, which is under 1/3 wherever γ is finite.
fn piece_rounding(polynomial: &Polynomial) -> Bound {
    let (basis, terms) = (polynomial.basis(), polynomial.terms());
    let factor_roundings = |factor: &Factor| {
        let degree = f64::from(factor.degree);
        let recurrence = if basis == Basis::Chebyshev { 2.0 * degree * (degree - 1.0) } else { 0.0 };
        degree + recurrence + basis.slope(factor.degree) * (Range::MAP_ERROR / UNIT_ROUNDOFF)
    };
    let (mut relative, mut operations) = (Bound::ZERO, 0.0);
    for (index, coefficient) in terms {
        let roundings: f64 = index.factors().iter().map(factor_roundings).sum();
        let additions = terms.len() as f64 - 1.0;
        relative += Bound::of(*coefficient) * Bound::gamma((roundings + additions) as usize);
        operations += roundings;
    }
    // An operation that underflows loses less than the smallest normal number, which a coefficient may then multiply.
    let magnitude = polynomial.magnitude();
    let underflow = Bound::of(4.0 * operations * f64::MIN_POSITIVE) * magnitude.max(Bound::of(1.0));
    if (magnitude + relative).get().is_finite() { relative + underflow } else { Bound::INFINITE }
}
