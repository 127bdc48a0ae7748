//! A certificate as a sum of named upper bounds.

use crate::Bound;

/// One cause of error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// The product of the primal and dual residuals beyond the index sets.
    Remainder,
    /// How much that product grows with what the solves left inside the sets.
    Solver,
    /// Small products that never entered the corrected polynomial.
    Skipped,
    /// Small terms removed from the corrected polynomial.
    Dropped,
    /// The parameters of an infinite field that the model does not take.
    Tail,
    /// The nodes left out of a maximum or minimum.
    Nodes,
    /// The network's distance from the polynomial.
    Emulation,
    /// Floating point, in building and in evaluating.
    Rounding,
}

impl Line {
    /// Every line, in the order in which a ledger shows them.
    pub const ALL: [Self; 8] = [
        Self::Remainder,
        Self::Solver,
        Self::Skipped,
        Self::Dropped,
        Self::Tail,
        Self::Nodes,
        Self::Emulation,
        Self::Rounding,
    ];

    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Remainder => "remainder",
            Self::Solver => "solver",
            Self::Skipped => "skipped",
            Self::Dropped => "dropped",
            Self::Tail => "tail",
            Self::Nodes => "nodes",
            Self::Emulation => "emulation",
            Self::Rounding => "rounding",
        }
    }
}

/// A bound on an error, line by line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ledger([Bound; Line::ALL.len()]);

impl Ledger {
    /// Adds `amount` to a line.
    pub fn charge(&mut self, line: Line, amount: Bound) {
        self.0[line as usize] += amount;
    }

    /// What one line holds.
    pub fn line(&self, line: Line) -> Bound {
        self.0[line as usize]
    }

    /// Every line with its amount.
    pub fn lines(&self) -> impl Iterator<Item = (Line, Bound)> {
        Line::ALL.into_iter().zip(self.0)
    }

    /// The sum of the lines: the certificate.
    pub fn total(&self) -> Bound {
        self.0.into_iter().sum()
    }
}
