//! True solutions and outputs of a system at given points.

mod group;
mod iterate;
mod lanes;
mod terms;

use std::sync::{Mutex, OnceLock, PoisonError};

use faer::MatRef;
use rayon::prelude::*;

use crate::{Cholesky, Operator, SolveError, Symbolic, System};
use group::{Group, Method, Workspace};

/// Matrices are factored side by side in SIMD lanes while one factor is smaller than this, and has fewer
/// multiplications for each of its entries than the next. Past that, memory traffic costs more than lanes save.
const LANES_FACTOR_BYTES: usize = 48 << 20;
const LANES_WORK: f64 = 160.0;
/// A step of conjugate gradients costs each point about as much as this many multiplications for each entry of the
/// factor cost a factorisation.
const STEP_WORK: f64 = 6.0;
/// Fewer points than this are solved one by one.
const FEWEST_IN_GROUP: usize = 3;

/// Solves any [`System`] whose matrix has a given pattern, at points y that are the columns of a matrix.
///
/// It keeps its work space between calls. Solutions are direct, or iterated to rounding level, and are refined where
/// the matrix is ill-conditioned. For a matrix that is not affine, pass a new system without parameters each time.
pub struct Sampler {
    symbolic: Symbolic,
    /// The factor of A_0, for the first system that was solved by iteration.
    preconditioner: OnceLock<Option<Cholesky>>,
    idle: Mutex<Vec<Workspace>>,
}

/// The solution at one point.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// Its value on all nodes.
    pub u: Vec<f64>,
    /// Every output.
    pub outputs: Vec<f64>,
}

/// The outputs at one point, and the gradient of one of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Sensitivity {
    /// Every output.
    pub outputs: Vec<f64>,
    /// ∂g/∂y_j. For an extreme, it is that of the node that attains it.
    pub gradient: Vec<f64>,
}

impl Sampler {
    /// A sampler for the pattern that `symbolic` was made from.
    pub fn new(symbolic: &Symbolic) -> Self {
        Self { symbolic: symbolic.clone(), preconditioner: OnceLock::new(), idle: Mutex::default() }
    }

    /// All outputs of the first point, then all of the second, and so on.
    pub fn outputs(&self, system: &System, points: MatRef<'_, f64>) -> Result<Vec<f64>, SolveError> {
        self.by_group(system, points, |group, _| {
            let solutions = group.solve(|_| &system.drive)?;
            Ok(group.outputs(system, &solutions)?.concat())
        })
    }

    /// The whole solution at each point.
    pub fn solutions(&self, system: &System, points: MatRef<'_, f64>) -> Result<Vec<Solution>, SolveError> {
        self.by_group(system, points, |group, _| {
            let solutions = group.solve(|_| &system.drive)?;
            let outputs = group.outputs(system, &solutions)?;
            Ok(solutions.into_iter().zip(outputs).map(|(u, outputs)| Solution { u, outputs }).collect())
        })
    }

    /// The outputs at each point p, with the gradient of output `chosen[p]` from one dual solve.
    pub fn sensitivities(
        &self,
        system: &System,
        points: MatRef<'_, f64>,
        chosen: &[usize],
    ) -> Result<Vec<Sensitivity>, SolveError> {
        self.by_group(system, points, |group, first| {
            let primal = group.solve(|_| &system.drive)?;
            let linear = |(u, &output): (&Vec<f64>, &usize)| system.outputs[output].linearised(u, system);
            let functionals: Vec<_> = primal.iter().zip(&chosen[first..]).map(linear).collect();
            let dual = group.solve(|point| &functionals[point].drive)?;
            let outputs = group.outputs(system, &primal)?;
            let at = |(point, outputs): (usize, Vec<f64>)| Sensitivity {
                outputs,
                gradient: functionals[point].gradient(system, &group.points[point], &primal[point], &dual[point]),
            };
            Ok(outputs.into_iter().enumerate().map(at).collect())
        })
    }

    /// Runs `work` on each group of points and the position of its first point. Groups do not depend on threads.
    fn by_group<T: Send>(
        &self,
        system: &System,
        points: MatRef<'_, f64>,
        work: impl Fn(&mut Group<'_>, usize) -> Result<Vec<T>, SolveError> + Sync,
    ) -> Result<Vec<T>, SolveError> {
        let operator = &*system.operator;
        assert_eq!(points.nrows(), operator.parameters(), "one row for each parameter");
        let (method, count) = (self.method(operator, points.ncols()), points.ncols());
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let run = |first: usize| {
            let mut workspace = idle().pop().unwrap_or_default();
            let points = points.subcols(first, method.width().min(count - first));
            let group = Group::new(&self.symbolic, operator, method, points, &mut workspace);
            let results = group.and_then(|mut group| work(&mut group, first));
            idle().push(workspace);
            results
        };
        let groups: Vec<_> = (0..count).into_par_iter().step_by(method.width()).with_max_len(1).map(run).collect();
        Ok(groups.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    fn method(&self, operator: &dyn Operator, points: usize) -> Method<'_> {
        let work = self.symbolic.factor_work() / self.symbolic.0.values().max(1) as f64;
        if points < FEWEST_IN_GROUP {
            return Method::Single;
        }
        if self.symbolic.factor_bytes() < LANES_FACTOR_BYTES && work < LANES_WORK {
            return Method::Lanes;
        }
        let steps = iterate::expected_steps(operator.contrast());
        let factor_centre = || {
            let mut values = vec![0.0; operator.pattern().rows.len()];
            operator.assemble(faer::Mat::zeros(operator.parameters(), 1).as_ref(), &mut values);
            self.symbolic.factor(&values).ok()
        };
        // Assembly may use threads, so it must not run while the cell is locked.
        if STEP_WORK * steps < work && self.preconditioner.get().is_none() {
            let factor = factor_centre();
            self.preconditioner.get_or_init(|| factor);
        }
        match self.preconditioner.get() {
            Some(Some(preconditioner)) if STEP_WORK * steps < work => {
                Method::Iterate { preconditioner, most_steps: 20 + 2 * steps as usize }
            }
            _ => Method::Single,
        }
    }
}
