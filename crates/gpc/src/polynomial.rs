//! Sparse polynomials, and the outputs that are made of them.

use certnet_bound::Bound;

use crate::{Basis, MultiIndex};

/// Σ c_ν φ_ν(y) in a fixed number of variables.
///
/// Invariant: the indices are distinct and sorted, no coefficient is zero, and every variable is below the dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct Polynomial {
    basis: Basis,
    dimension: usize,
    terms: Vec<(MultiIndex, f64)>,
}

impl Polynomial {
    /// The sum of `terms`. Coefficients of one index are added in floating point.
    ///
    /// # Panics
    /// If a term holds a variable that is not below `dimension`.
    pub fn new(basis: Basis, dimension: usize, terms: impl IntoIterator<Item = (MultiIndex, f64)>) -> Self {
        let mut terms: Vec<_> = terms.into_iter().collect();
        let mut factors = terms.iter().flat_map(|(index, _)| index.factors());
        assert!(factors.all(|factor| (factor.variable as usize) < dimension), "a variable is past the dimension");
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|later, kept| {
            let repeated = later.0 == kept.0;
            if repeated {
                kept.1 += later.1;
            }
            repeated
        });
        terms.retain(|&(_, coefficient)| coefficient != 0.0);
        Self { basis, dimension, terms }
    }

    /// The family of the factors.
    pub fn basis(&self) -> Basis {
        self.basis
    }

    /// The number of variables.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// Each ν with c_ν, sorted by ν.
    pub fn terms(&self) -> &[(MultiIndex, f64)] {
        &self.terms
    }

    /// c_ν.
    pub fn coefficient(&self, index: &MultiIndex) -> f64 {
        self.terms.binary_search_by(|term| term.0.cmp(index)).map_or(0.0, |at| self.terms[at].1)
    }

    /// The value at one point, term by term. For batches, use `certnet-eval`.
    pub fn value(&self, y: &[f64]) -> f64 {
        self.terms.iter().map(|(index, coefficient)| coefficient * self.basis.value(index, y)).sum()
    }

    /// Σ |c_ν|, which bounds the polynomial on the cube.
    pub fn magnitude(&self) -> Bound {
        Bound::sum_abs(self.terms.iter().map(|term| term.1))
    }
}

/// One output of a surrogate. The polynomials of an extreme share a basis and a dimension, and there is at least one.
#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    /// A polynomial.
    Single(Polynomial),
    /// The largest of several polynomials.
    Max(Vec<Polynomial>),
    /// The smallest of several polynomials.
    Min(Vec<Polynomial>),
}

impl Response {
    /// The polynomials that the output is made of.
    pub fn pieces(&self) -> &[Polynomial] {
        match self {
            Self::Single(polynomial) => std::slice::from_ref(polynomial),
            Self::Max(pieces) | Self::Min(pieces) => pieces,
        }
    }

    /// The number of terms in all pieces.
    pub fn terms(&self) -> usize {
        self.pieces().iter().map(|piece| piece.terms().len()).sum()
    }

    /// The value at one point, term by term.
    pub fn value(&self, y: &[f64]) -> f64 {
        let values = self.pieces().iter().map(|piece| piece.value(y));
        match self {
            Self::Single(_) | Self::Max(_) => values.fold(f64::NEG_INFINITY, f64::max),
            Self::Min(_) => values.fold(f64::INFINITY, f64::min),
        }
    }
}
