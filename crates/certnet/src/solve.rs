//! The true outputs of a problem at given points.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use certnet_affine::{Pattern, Sampler, Sensitivity, Solution, SolveError, Symbolic, System};
use certnet_fem::{Discretisation, Numbering, write_vtu};
use certnet_problem::{Model, Problem};
use faer::{Mat, MatRef};
use rayon::prelude::*;

use crate::estimate::Simulation;
use crate::evaluate::cached;
use crate::lower::{self, Meshed};
use crate::matrices::Matrices;
use crate::{AtomicFile, Error, Parameter, Progress, Source, Step, Surrogate, check_points};

/// Progress is reported after about this many multiplications, which take a second or so.
const BATCH_WORK: f64 = 2e10;

/// A model that is run elsewhere: rows of parameters in, rows of outputs out.
type Function = Box<dyn Fn(&[f64], Progress<'_>) -> Result<Vec<f64>, Error> + Send + Sync>;

/// Solves a problem itself, with no surrogate.
///
/// ```
/// use certnet::{Progress, Solver, Source};
///
/// let source = Source::new("rod.toml", r#"
///     mesh.box = { min = [0], max = [1], cells = [10] }
///     parameters.k.range = [1, 2]
///     equation = { diffusion = "k", source = 1 }
///     boundary = [{ on = "all", value = 0 }]
///     outputs.middle.point = [0.5]
/// "#);
/// let values = Solver::new(&source)?.solve(&[1.0, 2.0], Progress::SILENT)?;
/// assert!((values[0] - 1.0 / 8.0).abs() < 1e-15 && (values[1] - 1.0 / 16.0).abs() < 1e-15);
/// # Ok::<(), certnet::Error>(())
/// ```
pub struct Solver {
    source: Source,
    problem: Problem,
    parameters: Vec<Parameter>,
    outputs: Vec<String>,
    meshed: Option<Arc<Meshed>>,
    /// The coefficients at a point, which an affine problem needs only for pictures.
    coefficients: OnceLock<Arc<lower::Sampler>>,
    engine: Engine,
}

enum Engine {
    Linear(Box<Linear>),
    Outside(Function),
}

struct Linear {
    /// The system in y, or without parameters at the centre of the box.
    system: System,
    numbering: Option<Numbering>,
    sampler: Sampler,
    /// The multiplications of one solve, roughly.
    work: f64,
    /// Makes the system at a point, for a problem that is not affine.
    by_point: Option<Maker>,
}

type Maker = Box<dyn Fn(&[f64]) -> Result<(System, Option<Numbering>), Error> + Send + Sync>;

impl Solver {
    /// Reads the problem and its files, and prepares its solves.
    pub fn new(source: &Source) -> Result<Self, Error> {
        Self::listing(source, None, !source.is_stored())
    }

    /// The solver of the problem that `model` holds, with the same parameters. A simulator that the model names is
    /// refused unless `run_simulator` allows it.
    pub fn of(model: &Surrogate, run_simulator: bool) -> Result<Self, Error> {
        Self::listing(&model.source, model.listed_terms, run_simulator)
    }

    /// A solver whose outputs come from `function`, which is given rows of parameters that are inside the box.
    pub fn from_function(
        source: &Source,
        function: impl Fn(&[f64], Progress<'_>) -> Result<Vec<f64>, Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Ok(Self::with_engine(source, source.parse(None)?, None, Engine::Outside(Box::new(function))))
    }

    pub(crate) fn listing(source: &Source, listed_terms: Option<usize>, run_simulator: bool) -> Result<Self, Error> {
        let problem = source.parse(listed_terms)?;
        match &problem.model {
            Model::Pde(_) => Self::on_mesh(source, problem, 0),
            Model::System(section) => {
                let matrices = Matrices::read(source, section)?;
                let linear = match problem.obstacle() {
                    None => Linear::new((matrices.affine(&problem)?, None), None),
                    Some(_) => Linear::by_point(&problem, Box::new(move |point| Ok((matrices.at(point)?, None)))),
                };
                Ok(Self::with_engine(source, problem, None, Engine::Linear(Box::new(linear?))))
            }
            Model::Simulator(model) => {
                let simulation = Mutex::new(Simulation::runnable(source, &problem, model, run_simulator)?);
                Self::from_function(source, move |points, progress| {
                    simulation.lock().unwrap_or_else(PoisonError::into_inner).run(points, 0, progress)
                })
            }
        }
    }

    fn on_mesh(source: &Source, problem: Problem, refinements: u32) -> Result<Self, Error> {
        let meshed = Arc::new(Meshed::new(source, &problem, refinements)?);
        let split = |Discretisation { system, numbering }| (system, Some(numbering));
        let (linear, coefficients) = if problem.obstacle().is_none() {
            (Linear::new(split(meshed.system()?), None)?, OnceLock::new())
        } else {
            let coefficients = Arc::new(lower::Sampler::new(Arc::clone(&meshed))?);
            let shared = Arc::clone(&coefficients);
            (Linear::by_point(&problem, Box::new(move |point| shared.system(point).map(split)))?, coefficients.into())
        };
        Ok(Self { coefficients, ..Self::with_engine(source, problem, Some(meshed), Engine::Linear(Box::new(linear))) })
    }

    fn with_engine(source: &Source, problem: Problem, meshed: Option<Arc<Meshed>>, engine: Engine) -> Self {
        let parameters = Parameter::all_of(&problem);
        let outputs = problem.outputs.iter().map(|output| output.name.clone()).collect();
        Self { source: source.clone(), problem, parameters, outputs, meshed, coefficients: OnceLock::new(), engine }
    }

    /// The same problem on a mesh with half the cell size. This solver's memory is freed first.
    pub(crate) fn refined(self) -> Result<Self, Error> {
        let (source, problem) = (self.source.clone(), self.problem.clone());
        drop(self);
        Self::on_mesh(&source, problem, 1)
    }

    /// The inputs, in the file's order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The outputs' names, in the file's order.
    pub fn outputs(&self) -> &[String] {
        &self.outputs
    }

    /// The size of the linear system; zero for an outside simulator.
    pub fn unknowns(&self) -> usize {
        self.linear().map_or(0, |linear| linear.system.operator.unknowns())
    }

    /// The problem on its mesh, if it has one.
    pub fn meshed(&self) -> Option<&Meshed> {
        self.meshed.as_deref()
    }

    /// The outputs at each point. Points and values go row by row, in physical units.
    ///
    /// A point outside the box is refused. The unlisted terms of an infinite field are zero.
    pub fn solve(&self, points: &[f64], progress: Progress<'_>) -> Result<Vec<f64>, Error> {
        let (count, width) = (check_points(&self.parameters, points)?, self.parameters.len());
        let linear = match &self.engine {
            Engine::Linear(linear) => linear,
            Engine::Outside(function) => return function(points, progress),
        };
        let mut values = Vec::with_capacity(count * self.outputs.len());
        for points in points.chunks(self.batch() * width) {
            if let Some(make) = &linear.by_point {
                let solve = |point| linear.alone(&make(point)?.0, Sampler::outputs);
                let rows: Vec<_> = points.par_chunks(width).map(solve).collect();
                values.extend(rows.into_iter().collect::<Result<Vec<_>, _>>()?.concat());
            } else {
                values.extend(linear.sampler.outputs(&linear.system, self.to_unit(points).as_ref())?);
            }
            progress.report(Step::of("solving", values.len() / self.outputs.len(), count))?;
        }
        Ok(values)
    }

    /// The solution at one point, at each node of the space. The mesh's vertices come first.
    pub fn solution(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.solution_and_outputs(point)?.0)
    }

    fn solution_and_outputs(&self, point: &[f64]) -> Result<(Vec<f64>, Vec<f64>), Error> {
        let linear = self.linear().ok_or(Error::NoMesh)?;
        if check_points(&self.parameters, point)? != 1 {
            return Err(Error::PointShape { numbers: point.len(), parameters: self.parameters.len() });
        }
        let made = linear.by_point.as_ref().map(|make| make(point)).transpose()?;
        let (system, numbering, y) = match &made {
            Some((system, numbering)) => (system, numbering, Mat::zeros(0, 1)),
            None => (&linear.system, &linear.numbering, self.to_unit(point)),
        };
        let Solution { u, outputs } =
            linear.alone(system, |sampler, system, _| sampler.solutions(system, y.as_ref()))?.remove(0);
        let nodal = numbering.as_ref().ok_or(Error::NoMesh)?.to_space(&u);
        Ok((nodal, outputs))
    }

    /// Writes the solution and the coefficients at one point as a `.vtu` file for ParaView, and returns the outputs.
    pub fn solve_to_vtu(&self, point: &[f64], path: &Path) -> Result<Vec<f64>, Error> {
        let meshed = self.meshed.as_ref().ok_or(Error::NoMesh)?;
        let (nodal, outputs) = self.solution_and_outputs(point)?;
        let prepared = self.coefficients.get().cloned();
        let prepared = prepared.map_or_else(|| lower::Sampler::new(Arc::clone(meshed)).map(Arc::new), Ok)?;
        let cells = cached(&self.coefficients, || prepared).cell_values(point)?;
        let cells: Vec<_> = cells.iter().map(|(name, values)| (name.as_str(), values.as_slice())).collect();
        let mut file = AtomicFile::create(path)?;
        let mut writer = BufWriter::new(&mut file);
        let written = write_vtu(&mut writer, meshed.space(), &[("u", &nodal)], &cells).and_then(|()| writer.flush());
        drop(writer);
        written.map_err(|cause| Error::write(path, cause))?;
        file.commit()?;
        Ok(outputs)
    }

    /// Whether [`Solver::sensitivities`] works: the problem is affine.
    pub(crate) fn has_gradients(&self) -> bool {
        self.linear().is_some_and(|linear| linear.by_point.is_none())
    }

    /// The outputs at each point p, with the gradient in y of output `chosen[p]`.
    pub(crate) fn sensitivities(&self, points: &[f64], chosen: &[usize]) -> Result<Vec<Sensitivity>, Error> {
        let linear = self.linear().filter(|_| self.has_gradients()).expect("the caller has checked");
        Ok(linear.sampler.sensitivities(&linear.system, self.to_unit(points).as_ref(), chosen)?)
    }

    /// The points that are solved between two reports. It does not depend on the threads, so no result does.
    pub(crate) fn batch(&self) -> usize {
        self.linear().map_or(64, |linear| ((BATCH_WORK / linear.work) as usize).clamp(16, 4096).next_power_of_two())
    }

    fn linear(&self) -> Option<&Linear> {
        if let Engine::Linear(linear) = &self.engine { Some(linear) } else { None }
    }

    /// A column of y for each row of `points`.
    fn to_unit(&self, points: &[f64]) -> Mat<f64> {
        let width = self.parameters.len();
        Mat::from_fn(width, points.len() / width, |j, row| self.parameters[j].range.to_unit(points[row * width + j]))
    }
}

impl Linear {
    fn new((system, numbering): (System, Option<Numbering>), by_point: Option<Maker>) -> Result<Self, Error> {
        let operator = &system.operator;
        let symbolic = Symbolic::new(operator.pattern())?;
        let assembly = if by_point.is_some() { 10_000 } else { 300 + 2 * operator.parameters() };
        let work = symbolic.factor_work() + (assembly * operator.nodes()) as f64;
        Ok(Self { system, numbering, sampler: Sampler::new(&symbolic), work, by_point })
    }

    fn by_point(problem: &Problem, make: Maker) -> Result<Self, Error> {
        let centre: Vec<f64> = problem.parameters.iter().map(|parameter| parameter.range.centre()).collect();
        Self::new(make(&centre)?, Some(make))
    }

    /// Calls `solve` with a sampler that suits `system`, and one point without parameters. A coefficient that is
    /// zero at some points can change the pattern.
    fn alone<T>(
        &self,
        system: &System,
        solve: impl FnOnce(&Sampler, &System, MatRef<'_, f64>) -> Result<T, SolveError>,
    ) -> Result<T, Error> {
        let (pattern, Pattern { starts, rows }) = (system.operator.pattern(), self.system.operator.pattern());
        let differs = pattern.starts != *starts || pattern.rows != *rows;
        let own = differs.then(|| Symbolic::new(pattern)).transpose()?.map(|symbolic| Sampler::new(&symbolic));
        Ok(solve(own.as_ref().unwrap_or(&self.sampler), system, Mat::zeros(0, 1).as_ref())?)
    }
}
