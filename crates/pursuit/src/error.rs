//! Why a problem gets no answer.

/// A problem that cannot be posed, or work that was cancelled. Rows and columns count from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("there are no measurements or no unknowns; give a matrix with at least one row and one column")]
    Empty,
    #[error("{entries} numbers of a matrix do not fit {measurements} of the measurements; give a whole row for each")]
    Shape { entries: usize, measurements: usize },
    #[error("row {row}, column {column} of the matrix is {value}; give finite numbers")]
    Entry { row: usize, column: usize, value: f64 },
    #[error("measurement {row} is {value}; give finite numbers")]
    Measurement { row: usize, value: f64 },
    #[error("epsilon is {epsilon}; give a finite number that is not negative")]
    Epsilon { epsilon: f64 },
    #[error("the tolerance is {tolerance}; give a finite number above zero")]
    Tolerance { tolerance: f64 },
    #[error("cancelled")]
    Cancelled,
}
