//! Multi-indices with few non-zero degrees.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

/// One variable and its degree, which is positive inside a [`MultiIndex`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Factor {
    /// The variable's position, from 0.
    pub variable: u32,
    /// Its degree.
    pub degree: u32,
}

/// A degree for every variable, of which finitely many are not zero.
///
/// Invariant: the factors have positive degrees and strictly rising variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MultiIndex(pub(crate) SmallVec<[Factor; 5]>);

impl MultiIndex {
    /// The index of the constant term.
    pub fn zero() -> Self {
        Self::default()
    }

    /// e_j: degree one in `variable`.
    pub fn unit(variable: u32) -> Self {
        Self::zero().with_degree(variable, 1)
    }

    /// The index with `degrees[j]` in variable j.
    pub fn from_degrees(degrees: &[u32]) -> Self {
        Self::from_factors(degrees.iter().zip(0..).map(|(&degree, variable)| Factor { variable, degree }))
    }

    /// The index of a product of powers, in any order. Degrees of one variable add up.
    pub fn from_factors(factors: impl IntoIterator<Item = Factor>) -> Self {
        let mut index = Self::zero();
        for Factor { variable, degree } in factors {
            index.set_degree(variable, index.degree(variable) + degree);
        }
        index
    }

    /// The variables of positive degree, in rising order.
    pub fn factors(&self) -> &[Factor] {
        &self.0
    }

    /// Whether this is the constant term's index.
    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// ν_j.
    pub fn degree(&self, variable: u32) -> u32 {
        self.0.iter().find(|factor| factor.variable == variable).map_or(0, |factor| factor.degree)
    }

    /// |ν| = Σ ν_j.
    pub fn total_degree(&self) -> u32 {
        self.0.iter().map(|factor| factor.degree).sum()
    }

    /// Sets ν_j, which may be zero.
    pub fn set_degree(&mut self, variable: u32, degree: u32) {
        match (self.0.binary_search_by_key(&variable, |factor| factor.variable), degree) {
            (Ok(at), 0) => drop(self.0.remove(at)),
            (Ok(at), _) => self.0[at].degree = degree,
            (Err(_), 0) => {}
            (Err(at), _) => self.0.insert(at, Factor { variable, degree }),
        }
    }

    /// This index with ν_j replaced.
    pub fn with_degree(&self, variable: u32, degree: u32) -> Self {
        let mut index = Self(SmallVec::from_slice(&self.0));
        index.set_degree(variable, degree);
        index
    }

    /// ν + e_j.
    pub fn raised(&self, variable: u32) -> Self {
        self.with_degree(variable, self.degree(variable) + 1)
    }

    /// Each j with ν_j > 0, and ν − e_j.
    pub fn parents(&self) -> impl Iterator<Item = (u32, Self)> {
        self.0.iter().map(|factor| (factor.variable, self.with_degree(factor.variable, factor.degree - 1)))
    }
}

impl Hash for MultiIndex {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for factor in &self.0 {
            state.write_u64(u64::from(factor.variable) << 32 | u64::from(factor.degree));
        }
    }
}
