//! A whole problem, and the two kinds of model that have no mesh.

use std::time::Duration;

use crate::{Error, Field, Formula, Located, Parameter, Pde, Span, limits, read};

/// A checked problem file.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The text that every [`Span`] refers to.
    pub text: String,
    /// Those of `[parameters]`, then each field's weights. Parameter i is variable i of every polynomial.
    pub parameters: Vec<Parameter>,
    /// The fields, in the file's order.
    pub fields: Vec<Field>,
    /// What maps the parameters to the outputs.
    pub model: Model,
    /// At least one output, in the file's order.
    pub outputs: Vec<Output>,
}

impl Problem {
    /// How many weights of an infinite field are parameters, unless the caller chooses.
    pub const DEFAULT_LISTED: usize = 100;

    /// Reads and checks a problem file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_listing(text, Self::DEFAULT_LISTED)
    }

    /// As [`Problem::parse`], with the first `listed` weights of each infinite field as parameters.
    pub fn parse_listing(text: &str, listed: usize) -> Result<Self, Error> {
        read::problem(text, listed)
    }

    /// The parameters alone, from a file that may lack a model and outputs.
    pub fn parse_parameters(text: &str, listed: usize) -> Result<Vec<Parameter>, Error> {
        read::parameters(text, listed)
    }

    /// The first formula that rules out a certificate, as a [`Cause::NotAffine`](crate::Cause). A simulator has none.
    pub fn obstacle(&self) -> Option<Error> {
        let formulas = match &self.model {
            Model::Pde(pde) => pde.formulas(),
            Model::System(system) => {
                let vectors = system.loads.iter().chain(system.outputs.iter().flatten());
                let matrices = system.matrices.iter().map(|term| (&term.factor, 1));
                matrices.chain(vectors.map(|term| (&term.factor, limits::DEGREE))).collect()
            }
            Model::Simulator(_) => Vec::new(),
        };
        formulas.into_iter().find_map(|(formula, degree)| formula.expand(self, degree).err())
    }
}

/// What all outputs have. The model says what output i measures.
#[derive(Clone, Debug)]
pub struct Output {
    /// Its name.
    pub name: String,
    /// Its own absolute tolerance, which is positive.
    pub abs_tol: Option<f64>,
    /// Where it is declared.
    pub span: Span,
}

/// The three kinds of model.
#[derive(Clone, Debug)]
pub enum Model {
    /// `[mesh]`, `[equation]` and `[[boundary]]`.
    Pde(Box<Pde>),
    /// `[system]`.
    System(MatrixSystem),
    /// `[model]`.
    Simulator(Simulator),
}

/// (Σ factor · matrix) u = Σ factor · load.
#[derive(Clone, Debug)]
pub struct MatrixSystem {
    /// At least one matrix.
    pub matrices: Vec<Scaled>,
    /// At least one load.
    pub loads: Vec<Scaled>,
    /// Output i is (Σ factor · vector)ᵀ u over `outputs[i]`, which is not empty.
    pub outputs: Vec<Vec<Scaled>>,
    /// The `[system]` header.
    pub span: Span,
}

/// A Matrix Market file times a formula in the parameters alone.
#[derive(Clone, Debug)]
pub struct Scaled {
    /// The path, relative to the problem file.
    pub file: Located<String>,
    /// 1 unless given. See [`Formula::uniform_terms`] and [`Formula::value`].
    pub factor: Formula,
}

/// An outside simulator.
#[derive(Clone, Debug)]
pub struct Simulator {
    /// How to run it. Without one, the caller brings a function or a table of runs.
    pub runner: Option<Located<Runner>>,
    /// The longest that one run may take (`timeout`, in seconds).
    pub timeout: Option<Duration>,
    /// How many copies or requests run at one time (`parallel`); at least one.
    pub parallel: Option<usize>,
    /// Any text; changing it discards stored runs.
    pub version: Option<String>,
    /// The file of finished runs (`store`), relative to the problem file.
    pub store: Option<String>,
    /// The `[model]` header.
    pub span: Span,
}

/// A way to run a simulator.
#[derive(Clone, Debug, PartialEq)]
pub enum Runner {
    /// A program and its arguments; not empty.
    Command(Vec<String>),
    /// A UM-Bridge server.
    UmBridge {
        /// Its address.
        url: String,
        /// The model's name; `forward` unless given.
        name: String,
        /// The JSON object that goes with each request; empty unless given.
        config: serde_json::Value,
    },
    /// Tables that a batch system works through.
    Files {
        /// Where the next points are written, relative to the problem file.
        points: String,
        /// Where their results are read.
        results: String,
    },
}
