//! The few points that are solved together.

use faer::{Mat, MatMut, MatRef};

use super::{iterate, lanes};
use crate::cholesky::Aligned;
use crate::{Cholesky, Drive, Operator, SolveError, Symbolic, System};

/// A solution is refined while rounding may have changed it by more than this share.
const ACCURACY: f64 = 1e-11;
const MOST_REFINEMENTS: usize = 3;

/// How a group's matrices are inverted.
#[derive(Clone, Copy)]
pub(super) enum Method<'a> {
    /// One factorisation of one matrix.
    Single,
    /// One factorisation in each SIMD lane.
    Lanes,
    /// Preconditioned conjugate gradients.
    Iterate { preconditioner: &'a Cholesky, most_steps: usize },
}

impl Method<'_> {
    /// The points in a full group.
    pub fn width(self) -> usize {
        match self {
            Self::Single => 1,
            Self::Lanes => lanes::count(),
            Self::Iterate { .. } => iterate::WIDTH,
        }
    }
}

/// Arrays in which the points of a group lie side by side.
#[derive(Default)]
pub(super) struct Workspace {
    matrices: Aligned,
    factors: Aligned,
    vectors: Aligned,
}

pub(super) struct Group<'a> {
    pub points: Vec<Vec<f64>>,
    symbolic: &'a Symbolic,
    operator: &'a dyn Operator,
    method: Method<'a>,
    matrices: &'a [f64],
    /// The factors of [`Method::Lanes`].
    factors: &'a [f64],
    /// The factor of [`Method::Single`].
    single: Option<Cholesky>,
    vectors: &'a mut [f64],
}

impl<'a> Group<'a> {
    /// Assembles and factors A(y). Spare lanes repeat the last point.
    pub fn new(
        symbolic: &'a Symbolic,
        operator: &'a dyn Operator,
        method: Method<'a>,
        points: MatRef<'_, f64>,
        workspace: &'a mut Workspace,
    ) -> Result<Self, SolveError> {
        let width = method.width();
        let padded = Mat::from_fn(points.nrows(), width, |j, lane| points[(j, lane.min(points.ncols() - 1))]);
        let matrices = workspace.matrices.take(operator.pattern().rows.len() * width);
        operator.assemble(padded.as_ref(), matrices);
        let (mut factors, mut single) = (&mut [][..], None);
        match method {
            Method::Single => single = Some(symbolic.factor(matrices)?),
            Method::Lanes => {
                factors = workspace.factors.take(symbolic.0.values() * width);
                lanes::factor(&symbolic.0, matrices, factors)?;
            }
            Method::Iterate { .. } => {}
        }
        let points = points.col_iter().map(|y| y.iter().copied().collect()).collect();
        let vectors = workspace.vectors.take(operator.unknowns() * width);
        Ok(Self { points, symbolic, operator, method, matrices, factors, single, vectors })
    }

    /// The solution on all nodes at each point p, under `drive(p)`.
    pub fn solve<'d>(&mut self, drive: impl Fn(usize) -> &'d Drive) -> Result<Vec<Vec<f64>>, SolveError> {
        let nodes = self.operator.nodes();
        let (loads, mut solutions): (Vec<_>, Vec<_>) = (self.points.iter().enumerate())
            .map(|(point, y)| (drive(point).load_at(y, nodes), drive(point).held_at(y, nodes)))
            .unzip();
        let mut error = self.correct(&self.residuals(&loads, &solutions), &mut solutions)?;
        let contraction = error;
        for _ in 0..MOST_REFINEMENTS {
            if error > ACCURACY {
                self.correct(&self.residuals(&loads, &solutions), &mut solutions)?;
                error *= contraction;
            }
        }
        Ok(solutions)
    }

    /// The outputs at each point, from the `solutions` under the system's own drive.
    ///
    /// An outflow from a part at 300 K is a small difference of large numbers, which rounding u to doubles spoils. So
    /// for such an output, what u lacks is solved for and kept apart from it.
    pub fn outputs(&mut self, system: &System, solutions: &[Vec<f64>]) -> Result<Vec<Vec<f64>>, SolveError> {
        let pairs = || self.points.iter().zip(solutions);
        let mut outputs: Vec<_> = pairs().map(|(y, u)| system.outputs_at(y, u)).collect();
        if pairs().zip(&outputs).any(|((y, u), values)| system.cancels(y, u, values)) {
            let nodes = self.operator.nodes();
            let loads: Vec<_> = self.points.iter().map(|y| system.drive.load_at(y, nodes)).collect();
            let mut remainders: Vec<_> = self.points.iter().map(|y| system.drive.held_rounding(y, nodes)).collect();
            let mut residuals = self.residuals(&loads, solutions);
            if remainders.iter().flatten().any(|&entry| entry != 0.0) {
                residuals = self.residuals(&residuals, &remainders);
            }
            self.correct(&residuals, &mut remainders)?;
            for ((y, remainder), values) in self.points.iter().zip(&remainders).zip(&mut outputs) {
                system.add_change(y, remainder, values);
            }
        }
        Ok(outputs)
    }

    /// f − A u at each point.
    fn residuals(&self, loads: &[Vec<f64>], solutions: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let mut residuals = loads.to_vec();
        for ((y, u), residual) in self.points.iter().zip(solutions).zip(&mut residuals) {
            if u.iter().rev().any(|&value| value != 0.0) {
                residual.iter_mut().zip(self.operator.multiply(y, u)).for_each(|(r, product)| *r -= product);
            }
        }
        residuals
    }

    /// Adds x = A⁻¹ r to the free rows of each solution. Returns the largest ε xᵀ D x / xᵀ A x, which is about the
    /// share of x that rounding in the matrix's entries can make wrong.
    fn correct(&mut self, residuals: &[Vec<f64>], solutions: &mut [Vec<f64>]) -> Result<f64, SolveError> {
        let (width, position) = (self.method.width(), &self.symbolic.0.position);
        let permuted = matches!(self.method, Method::Lanes);
        let row = |node: usize| width * if permuted { position[node] as usize } else { node };
        for node in 0..position.len() {
            let lanes = &mut self.vectors[row(node)..][..width];
            lanes.fill(0.0);
            lanes.iter_mut().zip(residuals).for_each(|(lane, residual)| *lane = residual[node]);
        }
        self.invert()?;
        let mut energies = vec![[0.0; 2]; solutions.len()];
        for (node, entry) in self.operator.pattern().diagonal().enumerate() {
            let (lanes, diagonal) = (&self.vectors[row(node)..], &self.matrices[entry * width..]);
            for (lane, [scaled, energy]) in energies.iter_mut().enumerate() {
                let x = lanes[lane];
                solutions[lane][node] += x;
                *scaled += diagonal[lane] * x * x;
                *energy += residuals[lane][node] * x;
            }
        }
        Ok(energies.iter().map(|[scaled, energy]| f64::EPSILON * scaled / energy).fold(0.0, f64::max))
    }

    /// Replaces each lane b of `vectors` by A⁻¹ b.
    fn invert(&mut self) -> Result<(), SolveError> {
        let (size, width, pattern) = (self.operator.unknowns(), self.method.width(), self.operator.pattern());
        if let Method::Iterate { preconditioner, most_steps } = self.method {
            let (matrices, vectors) = (self.matrices.as_chunks().0, self.vectors.as_chunks_mut().0);
            if !iterate::solve(pattern, matrices, preconditioner, most_steps, vectors) {
                let mut block = MatMut::from_row_major_slice_mut(self.vectors, size, width);
                for lane in 0..self.points.len() {
                    let values: Vec<f64> = matrices.iter().map(|entry| entry[lane]).collect();
                    self.symbolic.factor(&values)?.solve(block.as_mut().subcols_mut(lane, 1));
                }
            }
        } else if let Some(factor) = &self.single {
            factor.solve(MatMut::from_column_major_slice_mut(self.vectors, size, 1));
        } else {
            lanes::solve(&self.symbolic.0, self.factors, self.vectors);
        }
        Ok(())
    }
}
