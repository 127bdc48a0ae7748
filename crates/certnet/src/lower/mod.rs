//! From a `[mesh]` problem to the systems that are solved. Start at [`Meshed`].
//!
//! ```
//! use certnet::Source;
//! use certnet::lower::Meshed;
//!
//! let source = Source::new("rod.toml", r#"
//!     mesh.box.cells = [10]
//!     parameters.k.range = [1, 2]
//!     equation = { diffusion = "k", source = 1 }
//!     boundary = [{ on = "all", value = 0 }]
//!     outputs.middle.point = [0.5]
//! "#);
//! let meshed = Meshed::new(&source, &source.parse(None)?, 0)?;
//! let operator = meshed.system()?.system.operator;
//! assert_eq!((operator.unknowns(), operator.parameters()), (9, 1));
//! # Ok::<(), certnet::Error>(())
//! ```

mod blame;
mod coefficient;
mod diffusion;
mod facts;
mod mesh;
mod modes;
mod plan;
mod sampler;
mod select;
mod sum;
mod tail;

use std::sync::Arc;

use certnet_fem::{Diffusion, Discretisation, Field, Role, Space};
use certnet_problem::{Model, Problem};
pub use sampler::Sampler;
pub use tail::listed_terms;

use crate::{Error, Source};

/// The most values that a coefficient may have: its terms times the sites where they are not zero. They take 2 GiB.
pub const MAX_FIELD_VALUES: usize = 1 << 28;

/// A fault in the problem's text, before it gains the file's name.
type Fault = certnet_problem::Error;

/// A problem on its mesh, with every region and boundary found, and no coefficient evaluated yet.
pub struct Meshed {
    source: Source,
    problem: Arc<Problem>,
    space: Space,
    fields: Arc<modes::Fields>,
    plan: plan::Plan,
    notes: Vec<String>,
}

impl Meshed {
    /// Reads or makes the mesh of `problem`, which is `source` parsed, and refines it `extra_refinements` more times
    /// than the file asks. The fields' modes are the same functions for any number of those.
    pub fn new(source: &Source, problem: &Problem, extra_refinements: u32) -> Result<Self, Error> {
        let blame = |fault| source.blame(fault);
        let Model::Pde(pde) = &problem.model else {
            let fault = problem.outputs[0].span.invalid("this problem has no mesh", "give one with a [mesh] section");
            return Err(blame(fault));
        };
        let mut notes = Vec::new();
        let mesh = mesh::read(source, &pde.mesh, &problem.fields, &mut notes)?;
        let fields = Arc::new(modes::Fields::new(problem, &mesh).map_err(blame)?);
        let space = mesh::space(mesh, &pde.mesh, extra_refinements).map_err(blame)?;
        let plan = plan::Plan::new(problem, pde, &space, &mut notes).map_err(blame)?;
        Ok(Self { source: source.clone(), problem: Arc::new(problem.clone()), space, fields, plan, notes })
    }

    /// The problem.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The mesh and its elements.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The system for all parameters at once. It is refused if [`Problem::obstacle`] finds one: use a [`Sampler`] then.
    pub fn system(&self) -> Result<Discretisation, Error> {
        let (axes, others) = self.plan.coefficients.split_at(self.plan.axes());
        let diffusion = diffusion::Computed::new(axes, self).map_err(|fault| self.source.blame(fault))?;
        let diffusion = Diffusion::Computed(Arc::new(diffusion));
        let problem = self.plan.fill(diffusion, self.expanded(others)?, self.problem.parameters.len());
        problem.discretise(&self.space).map_err(|error| match error {
            // Threads meet a formula's faults in any order, so the first is sought afresh.
            certnet_fem::Error::Misfit { role: Role::Diffusion, .. } => {
                // Without one, the blocks together held too many values.
                let too_many = |patch: &coefficient::Patch| {
                    self.source.blame(patch.formula.span().error(coefficient::too_many_values()))
                };
                let first_patch = axes.iter().flat_map(|axis| &axis.patches).next();
                self.expanded(axes).err().or_else(|| first_patch.map(too_many)).unwrap_or_else(|| self.refusal(&error))
            }
            _ => self.refusal(&error),
        })
    }

    /// Each of `coefficients`, as a polynomial in the unit variables.
    fn expanded(&self, coefficients: &[coefficient::Coefficient]) -> Result<Vec<Field>, Error> {
        let fields = coefficients.iter().map(|coefficient| coefficient.expand(&self.problem, &self.fields));
        fields.collect::<Result<_, _>>().map_err(|fault| self.source.blame(fault))
    }

    fn refusal(&self, error: &certnet_fem::Error) -> Error {
        self.source.blame(blame::locate(self, error))
    }
}
