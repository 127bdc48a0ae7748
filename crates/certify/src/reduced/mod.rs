//! The reduced form: Galerkin solutions in small spatial bases, with a proven bound at each point.
//!
//! Its parts are plain numbers, so that a file can hold them. Every matrix is stored by columns.

mod evaluate;
mod grow;
mod lanes;
mod parts;

use certnet_affine::Extreme;
use certnet_bound::Estimate;
use certnet_gpc::{MultiIndex, Polynomial};

pub(crate) use grow::grow;

use crate::MAX_DEGREE;

/// A reduced form, and how it did while it grew.
#[derive(Clone, Debug)]
pub struct Reduced {
    /// The form.
    pub form: ReducedForm,
    /// For each output, the largest bound at the last fresh points. Other points may have larger ones.
    pub largest_bounds: Vec<Estimate>,
}

/// Values with their own error bounds. The cost of a point does not depend on the mesh, but for an extreme.
///
/// Invariant: the parts' sizes fit together.
#[derive(Clone, Debug, PartialEq)]
pub struct ReducedForm {
    dimension: usize,
    primal: ReducedSide,
    outputs: Vec<ReducedOutput>,
}

/// The small system for the coefficients c(y) of one solution V c(y).
#[derive(Clone, Debug, PartialEq)]
pub struct Galerkin {
    /// The number of vectors in V.
    pub rank: usize,
    /// The monomials that are the first coefficients, whose vectors carry the held values.
    pub lifts: Vec<MultiIndex>,
    /// The monomial of each term of the load.
    pub monomials: Vec<MultiIndex>,
    /// For each term t, the upper triangle of Vᵀ A_t V.
    pub matrices: Vec<f64>,
    /// Vᵀ f_l for each term of the load.
    pub loads: Vec<f64>,
}

/// One solution with the norm of its residual: η = √(xᵀ H x) + allowance · (|c|, 1), where x holds the load's
/// monomials and then −y_t c_a for each pair.
#[derive(Clone, Debug, PartialEq)]
pub struct ReducedSide {
    /// The system for c.
    pub galerkin: Galerkin,
    /// Each (t, a).
    pub pairs: Vec<(usize, usize)>,
    /// H.
    pub gram: Vec<f64>,
    /// A number for each coefficient, and one more.
    pub allowance: Vec<f64>,
}

/// The dual solution of an output.
#[derive(Clone, Debug, PartialEq)]
pub enum ReducedDual {
    /// It has a basis of its own.
    Own(Box<ReducedSide>),
    /// It is `scale` times the primal, with η_z = |scale| η_u + `defect`.
    Mirror {
        /// The ratio of the output's weights to the load.
        scale: f64,
        /// How far they are from that ratio.
        defect: f64,
    },
}

/// One output of a reduced form, for the primal V c and the dual W e.
#[derive(Clone, Debug, PartialEq)]
pub enum ReducedOutput {
    /// constant + qᵀ V c + eᵀ Wᵀ (f − A V c), within η_u η_z + (|e|, 1)ᵀ allowance (|c|, 1).
    Linear {
        /// The dual solution.
        dual: ReducedDual,
        /// Wᵀ A_t V for each term t.
        matrices: Vec<f64>,
        /// Wᵀ f_l for each term of the primal load.
        loads: Vec<f64>,
        /// Vᵀ q_l for each term of the dual load.
        outputs: Vec<f64>,
        /// In monomials.
        constant: Polynomial,
        /// A row for each dual coefficient and a column for each primal one, and one more of each.
        allowance: Vec<f64>,
    },
    /// The extreme of V c over some nodes, within reach · η_u + allowance · (|c|, 1).
    Extreme {
        /// Which end.
        extreme: Extreme,
        /// Each node's row of V, one after the other.
        rows: Vec<f64>,
        /// The largest ‖e_i‖_* of a node.
        reach: f64,
        /// A number for each coefficient, and one more.
        allowance: Vec<f64>,
    },
}

impl ReducedForm {
    /// Joins the parts of a form in `dimension` variables, unless their sizes disagree.
    pub fn new(dimension: usize, primal: ReducedSide, outputs: Vec<ReducedOutput>) -> Option<Self> {
        let (rank, terms) = (primal.galerkin.rank, dimension + 1);
        let fits = |output: &ReducedOutput| match output {
            ReducedOutput::Linear { dual, matrices, loads, outputs, constant, allowance } => {
                let dual = if let ReducedDual::Own(side) = dual { side } else { &primal };
                dual.fits(dimension)
                    && has_shape(matrices, &[dual.galerkin.rank, rank, terms])
                    && has_shape(loads, &[dual.galerkin.rank, primal.galerkin.monomials.len()])
                    && has_shape(outputs, &[rank, dual.galerkin.monomials.len()])
                    && has_shape(allowance, &[dual.galerkin.rank + 1, rank + 1])
                    && constant.terms().iter().all(|term| is_monomial(&term.0, dimension))
            }
            ReducedOutput::Extreme { rows, allowance, .. } => {
                rows.len().is_multiple_of(rank) && rows.len() >= rank && has_shape(allowance, &[rank + 1])
            }
        };
        let is_whole = primal.fits(dimension) && outputs.iter().all(fits);
        is_whole.then_some(Self { dimension, primal, outputs })
    }

    /// The number of variables.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The solution that all outputs share.
    pub fn primal(&self) -> &ReducedSide {
        &self.primal
    }

    /// The outputs.
    pub fn outputs(&self) -> &[ReducedOutput] {
        &self.outputs
    }
}

impl ReducedSide {
    fn fits(&self, dimension: usize) -> bool {
        let Galerkin { rank, ref lifts, ref monomials, ref matrices, ref loads } = self.galerkin;
        let columns = monomials.len() + self.pairs.len();
        self.allowance.len().checked_sub(1) == Some(rank)
            && lifts.len() <= rank
            && has_shape(matrices, &[rank * (rank + 1) / 2, dimension + 1])
            && has_shape(loads, &[rank, monomials.len()])
            && has_shape(&self.gram, &[columns, columns])
            && self.pairs.iter().all(|&(t, a)| t <= dimension && a < rank)
            && lifts.iter().chain(monomials).all(|monomial| is_monomial(monomial, dimension))
    }
}

fn has_shape(numbers: &[f64], shape: &[usize]) -> bool {
    shape.iter().try_fold(1, |size: usize, &extent| size.checked_mul(extent)) == Some(numbers.len())
}

fn is_monomial(index: &MultiIndex, dimension: usize) -> bool {
    index.factors().iter().all(|factor| (factor.variable as usize) < dimension && factor.degree <= MAX_DEGREE)
}
