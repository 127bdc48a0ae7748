//! Systems made of given sparse matrices.

mod envelope;
mod market;
mod operator;
mod part;

use std::collections::BTreeMap;

use certnet_bound::Bound;
use certnet_gpc::{Basis, MultiIndex, Polynomial};

pub use market::{MAX_MATRIX_SIZE, MarketError, MarketFault, SparseMatrix};

use crate::{Drive, Functional, Load, Output, SparseVector, System};
use operator::MatrixOperator;
use part::Part;

/// No entry or factor may pass this, so that products of a few of them stay finite.
const LARGEST: f64 = 1e40;

/// (Σ factor · matrix) u = Σ factor · load, with the outputs (Σ factor · vector)ᵀ u.
///
/// The exact system, against which bounds hold, has these factors and entries as real numbers, once entries at one
/// place are added and each matrix is averaged with its transpose, both in floating point.
#[derive(Clone, Debug)]
pub struct MatrixProblem {
    /// The number of variables y.
    pub parameters: usize,
    /// At least one square matrix, symmetric up to rounding. Their factors are affine.
    pub matrices: Vec<Scaled>,
    /// Vectors, each a single column or row.
    pub loads: Vec<Scaled>,
    /// The vectors of each output.
    pub outputs: Vec<Vec<Scaled>>,
}

/// A matrix or a vector times a sum of monomials y^ν.
#[derive(Clone, Debug)]
pub struct Scaled {
    /// The matrix or vector.
    pub matrix: SparseMatrix,
    /// Its factor.
    pub factor: Polynomial,
}

/// A position in a [`MatrixProblem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// One of the matrices.
    Matrix(usize),
    /// One of the loads.
    Load(usize),
    /// An output, and one of its vectors.
    Output(usize, usize),
}

/// Why a [`MatrixProblem`] is not a system.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{fault}")]
pub struct MatrixError {
    /// The matrix or vector at fault.
    pub place: Place,
    /// The cause.
    pub fault: MatrixFault,
}

/// What is wrong with a matrix or a vector. Rows and columns count from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum MatrixFault {
    #[error("it is {rows} x {columns}, but the system needs a {size} x {size} matrix here")]
    MatrixShape { rows: usize, columns: usize, size: usize },
    #[error("it is {rows} x {columns}, but the system needs a vector of {size} entries here")]
    VectorShape { rows: usize, columns: usize, size: usize },
    #[error(
        "it is not symmetric: entry ({row}, {column}) is {value:e}, and ({column}, {row}) is {mirror:e}; remove held \
         unknowns from the columns as well as the rows, and mark a file that lists one triangle as `symmetric`"
    )]
    NotSymmetric { row: usize, column: usize, value: f64, mirror: f64 },
    #[error("no matrix has a diagonal entry in row {row}, so the system is singular; remove held and unused unknowns")]
    EmptyDiagonal { row: usize },
    #[error("its factor is not affine in the parameters")]
    NotAffine,
    #[error("an entry or its factor is larger than {LARGEST:e}; use other units")]
    TooLarge,
}

impl MatrixProblem {
    /// Checks the shapes and the symmetry. Definiteness is left to the factorisations.
    ///
    /// # Panics
    /// If there is no matrix, or a factor is not a sum of monomials in `parameters` variables.
    pub fn system(&self) -> Result<System, MatrixError> {
        let size = self.matrices[0].matrix.shape().0;
        let part = |(index, scaled): (usize, &Scaled)| {
            let part = self.check(scaled).and_then(|()| Part::new(scaled, size));
            part.map_err(|fault| MatrixError { place: Place::Matrix(index), fault })
        };
        let parts = self.matrices.iter().enumerate().map(part).collect::<Result<_, _>>()?;
        // This refuses a false size before anything of that size is allocated.
        let operator = MatrixOperator::new(parts, size, self.parameters)
            .map_err(|fault| MatrixError { place: Place::Matrix(0), fault })?;
        let output = |(index, vectors): (usize, &Vec<Scaled>)| {
            let drive = self.drive(vectors, size, |vector| Place::Output(index, vector))?;
            let constant = Polynomial::new(Basis::Monomial, self.parameters, []);
            Ok(Output::Linear(Functional {
                drive,
                constant,
                constant_error: Bound::ZERO,
                constant_unlisted: Bound::ZERO,
            }))
        };
        Ok(System {
            operator: Box::new(operator),
            drive: self.drive(&self.loads, size, Place::Load)?,
            outputs: self.outputs.iter().enumerate().map(output).collect::<Result<_, _>>()?,
        })
    }

    fn check(&self, Scaled { matrix, factor }: &Scaled) -> Result<(), MatrixFault> {
        assert!(factor.basis() == Basis::Monomial && factor.dimension() == self.parameters, "a factor does not fit");
        let moderate = factor.magnitude().get() <= LARGEST && matrix.entries().iter().all(|e| e.2.abs() <= LARGEST);
        if moderate { Ok(()) } else { Err(MatrixFault::TooLarge) }
    }

    fn drive(&self, vectors: &[Scaled], size: usize, place: impl Fn(usize) -> Place) -> Result<Drive, MatrixError> {
        let mut products: BTreeMap<&MultiIndex, Vec<(u32, f64)>> = BTreeMap::new();
        let (mut magnitudes, mut counts) = (vec![Bound::ZERO; size], vec![0; size]);
        for (index, scaled) in vectors.iter().enumerate() {
            let at = |fault| MatrixError { place: place(index), fault };
            let (rows, columns) = scaled.matrix.shape();
            if (rows, columns) != (size, 1) && (rows, columns) != (1, size) {
                return Err(at(MatrixFault::VectorShape { rows, columns, size }));
            }
            self.check(scaled).map_err(at)?;
            let entries = || scaled.matrix.entries().iter().map(|&(row, column, value)| (row + column, value));
            for (monomial, coefficient) in scaled.factor.terms() {
                products.entry(monomial).or_default().extend(entries().map(|(node, f)| (node, coefficient * f)));
            }
            let weight = scaled.factor.magnitude();
            for (node, value) in entries() {
                // The smallest normal number covers a product that underflows.
                magnitudes[node as usize] += weight * Bound::of(value) + Bound::of(f64::MIN_POSITIVE);
                counts[node as usize] += 1;
            }
        }
        let term = |(monomial, products): (&MultiIndex, _)| {
            let (nodes, values) = sum_equal_keys(products).into_iter().unzip();
            (monomial.clone(), SparseVector { nodes, values })
        };
        let rounding: Vec<f64> =
            magnitudes.iter().zip(counts).map(|(&m, count)| (m * Bound::gamma(count)).get()).collect();
        let (terms, rounding) = (products.into_iter().map(term).collect(), SparseVector::from_dense(&rounding));
        Ok(Drive { load: Load { terms, rounding, ..Load::default() }, held: Vec::new() })
    }
}

/// Sorts by key, and adds the values of equal keys in their given order.
fn sum_equal_keys<K: Ord + Copy>(mut entries: Vec<(K, f64)>) -> Vec<(K, f64)> {
    entries.sort_by_key(|entry| entry.0);
    entries.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.iter().map(|entry| entry.1).sum())).collect()
}
