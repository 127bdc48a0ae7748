//! Interval arithmetic on a formula. It serves to bound a basis for all j, so it favours simplicity over sharpness.

use std::f64::consts::PI;

use certnet_bound::Interval;

use super::graph::{Leaf, Node};
use super::operation::{Binary, Unary};
use super::tape::Tape;

pub(super) fn enclose(tape: &Tape, mut leaf: impl FnMut(Leaf) -> Interval) -> Interval {
    let mut values: Vec<Interval> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        values.push(match node {
            Node::Number(bits) => Interval::point(f64::from_bits(bits)),
            Node::Leaf(which) => leaf(which),
            Node::Unary(operation, a) => unary(operation, values[a]),
            Node::Binary(operation, a, b) => binary(operation, values[a], values[b]),
            Node::If(_, a, b) => values[a].hull(values[b]),
        });
    }
    values[tape.roots[0]]
}

/// The hull of results from the maths library, which errs by a few units in the last place. This allows 4,000.
fn library(results: &[f64]) -> Interval {
    const MARGIN: f64 = 1.0 / (1u64 << 40) as f64;
    let around = |&x: &f64| Interval::new(x * (1.0 - MARGIN), x * (1.0 + MARGIN));
    let hull = results.iter().map(around).reduce(Interval::hull).unwrap_or(Interval::ENTIRE);
    Interval::new(hull.low().next_down(), hull.high().next_up())
}

fn not_negative(x: Interval) -> Interval {
    Interval::new(x.low().max(0.0), x.high().max(0.0))
}

fn unary(operation: Unary, x: Interval) -> Interval {
    let ends = |x: Interval| [operation.apply(x.low()), operation.apply(x.high())];
    match operation {
        Unary::Negate => -x,
        Unary::Abs => x.abs(),
        Unary::Sqrt => x.sqrt(),
        Unary::Not => Interval::new(0.0, 1.0),
        Unary::Sin | Unary::Cos | Unary::Tanh | Unary::Sign => Interval::new(-1.0, 1.0),
        Unary::Asin | Unary::Acos => library(&[-PI / 2.0, PI]),
        Unary::Floor | Unary::Ceil | Unary::Round => Interval::new(ends(x)[0], ends(x)[1]),
        Unary::Exp => not_negative(library(&ends(x))),
        Unary::Cosh => library(&ends(x.abs())),
        Unary::Log | Unary::Log2 | Unary::Log10 => library(&ends(not_negative(x))),
        Unary::Cbrt | Unary::Atan | Unary::Sinh => library(&ends(x)),
        Unary::Tan | Unary::Asinh | Unary::Acosh | Unary::Atanh | Unary::Zeta => Interval::ENTIRE,
    }
}

fn binary(operation: Binary, a: Interval, b: Interval) -> Interval {
    match operation {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => with_known_sign(a * b, a, b),
        Binary::Divide => with_known_sign(a / b, a, b),
        Binary::Power => power(a, b),
        Binary::Mod => b.hull(Interval::point(0.0)),
        Binary::Min | Binary::Max => {
            Interval::new(operation.apply(a.low(), b.low()), operation.apply(a.high(), b.high()))
        }
        Binary::Atan2 => library(&[-PI, PI]),
        Binary::Hypot => not_negative(a.abs() + b.abs()).hull(Interval::point(0.0)),
        Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::NotEqual | Binary::And | Binary::Or => {
            Interval::new(0.0, 1.0)
        }
    }
}

/// Restores the sign of a product or quotient, which 0 · ∞ at an end loses.
fn with_known_sign(result: Interval, a: Interval, b: Interval) -> Interval {
    let positive = |x: Interval| (x.low() >= 0.0 || x.high() <= 0.0).then_some(x.low() >= 0.0);
    match (positive(a), positive(b)) {
        (Some(a), Some(b)) if a == b => not_negative(result),
        (Some(_), Some(_)) => -not_negative(-result),
        _ => result,
    }
}

/// |a|^b is monotone in each of |a| and b, so its extremes are at corners. A negative base may flip the sign.
fn power(a: Interval, b: Interval) -> Interval {
    let size = a.abs();
    let corners = [size.low(), size.high()].map(|base| [base.powf(b.low()), base.powf(b.high())]);
    let magnitude = not_negative(library(corners.as_flattened()));
    let even = b.low() == b.high() && b.low() % 2.0 == 0.0;
    if a.low() >= 0.0 || even { magnitude } else { magnitude.hull(-magnitude) }
}
