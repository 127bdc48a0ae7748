//! What a surrogate is made of, as plain data.

use std::fmt;

use certnet_bound::{Bound, Estimate, Ledger};
use certnet_certify::Reduced;
use certnet_gpc::{Range, Response};
use certnet_problem::{Distribution, Problem};
use certnet_relu::Network;

use crate::Source;

/// The parts of a [`Surrogate`](crate::Surrogate). Polynomials and network take y in [-1, 1]^d.
#[derive(Clone, Debug)]
pub struct Contents {
    /// The problem that it was built from.
    pub source: Source,
    /// The inputs, in the order of y.
    pub parameters: Vec<Parameter>,
    /// The outputs, in the order of the network's.
    pub outputs: Vec<Output>,
    /// One network for all outputs.
    pub network: Network,
    /// The reduced form, if one was built.
    pub reduced: Option<Reduced>,
    /// How many terms of each infinite field are inputs. `None` if no field is infinite.
    pub listed_terms: Option<usize>,
    /// How the build went.
    pub record: Record,
}

/// An input.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its range in physical units, and so its map to y.
    pub range: Range,
    /// Its distribution, which only statistics use: the errors hold under any.
    pub distribution: Distribution,
    /// The field whose weight it is, if any.
    pub field: Option<String>,
}

impl Parameter {
    /// The parameters of a problem.
    pub fn all_of(problem: &Problem) -> Vec<Self> {
        let parameters = problem.parameters.iter().map(|parameter| Self {
            name: parameter.name.clone(),
            range: parameter.range,
            distribution: parameter.distribution,
            field: parameter.field.map(|field| problem.fields[field].name.clone()),
        });
        parameters.collect()
    }
}

/// An output.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Its name.
    pub name: String,
    /// Its value at the centre of the box.
    pub nominal: f64,
    /// The absolute error that the build aimed for.
    pub tolerance: f64,
    /// The polynomial form.
    pub response: Response,
    /// What is known of its error.
    pub guarantee: Guarantee,
}

/// What is known of an output's error.
#[derive(Clone, Debug, PartialEq)]
pub enum Guarantee {
    /// Proven over the whole box.
    Certified {
        /// Bounds the polynomial's error.
        polynomial: Ledger,
        /// Bounds the network's error: the polynomial's lines, with emulation and its own rounding.
        network: Ledger,
    },
    /// Seen on runs that the fit did not use.
    Estimated {
        /// The polynomial's error on those runs.
        polynomial: Estimate,
        /// The network's error on those runs.
        network: Estimate,
        /// The network's distance from the polynomial, which is proven.
        emulation: Bound,
        /// Why there is no proof, as a clause: "the diffusion `exp(w)` is not affine in the parameters".
        cause: String,
    },
}

impl Guarantee {
    /// The proven bound on the polynomial's error, if there is one.
    pub fn polynomial_bound(&self) -> Option<Bound> {
        match self {
            Self::Certified { polynomial, .. } => Some(polynomial.total()),
            Self::Estimated { .. } => None,
        }
    }

    /// The proven bound on the network's error, if there is one.
    pub fn network_bound(&self) -> Option<Bound> {
        match self {
            Self::Certified { network, .. } => Some(network.total()),
            Self::Estimated { .. } => None,
        }
    }

    /// The word that users see.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Certified { .. } => "certified",
            Self::Estimated { .. } => "estimated",
        }
    }
}

/// What a build cost, and what it has to tell the user.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The size of the linear system; zero for an outside simulator.
    pub unknowns: usize,
    /// How many right-hand sides were solved for, or how many runs were used.
    pub solves: usize,
    /// The wall-clock time.
    pub seconds: f64,
    /// The meshed part, if the problem has one.
    pub part: Option<Part>,
    /// Sentences for the user: the mesh has disconnected pieces, a field keeps 97% of its variance.
    pub notes: Vec<String>,
    /// Why the tolerance was missed, if it was.
    pub shortfall: Option<Shortfall>,
}

/// The facts about a meshed part that show a wrong unit at a glance. Lengths are in metres.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Part {
    /// The number of cells.
    pub cells: usize,
    /// The degree of the elements.
    pub order: usize,
    /// The sides of the bounding box, one for each dimension.
    pub size: Vec<f64>,
    /// The whole part's length, area or volume.
    pub volume: f64,
    /// Each named region with its length, area or volume.
    pub regions: Vec<(String, f64)>,
    /// The integral of the source at the centre of the box.
    pub power: f64,
}

/// Why a build stopped short of its tolerance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// The time ran out.
    TimeLimit,
    /// A larger model would not fit in memory.
    MemoryLimit,
    /// Floating point alone takes more than the tolerance.
    RoundingFloor,
    /// The unlisted terms of an infinite field take more than the tolerance.
    Tail,
    /// The runs ran out.
    RunLimit,
    /// More runs no longer reduce the error.
    NotFalling,
}

impl Shortfall {
    /// The cause in a few words.
    pub fn name(self) -> &'static str {
        match self {
            Self::TimeLimit => "time limit",
            Self::MemoryLimit => "memory limit",
            Self::RoundingFloor => "rounding floor",
            Self::Tail => "tail of an infinite field",
            Self::RunLimit => "run limit",
            Self::NotFalling => "error not falling",
        }
    }

    /// What a user can do about it.
    fn remedy(self) -> &'static str {
        match self {
            Self::TimeLimit => "allow more time with --max-seconds, or loosen the tolerance",
            Self::MemoryLimit => "loosen the tolerance, or narrow the parameters' ranges",
            Self::RoundingFloor => "double precision cannot prove so small an error, so loosen the tolerance",
            Self::Tail => "loosen the tolerance, or give the field a faster decay or a finite count",
            Self::RunLimit => "supply more runs or allow them with --max-runs, or loosen the tolerance",
            Self::NotFalling => "the model looks noisy or not smooth, so narrow the ranges or loosen the tolerance",
        }
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The tolerance was NOT reached ({}): {}.", self.name(), self.remedy())
    }
}
