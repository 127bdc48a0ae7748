//! The subcommands. Each module has its `Args` and its `run`.

mod arguments;
mod build;
mod check;
mod eval;
#[cfg(feature = "explain")]
pub mod explain;
mod export;
mod fixing;
mod infer;
mod info;
mod new;
mod points;
#[cfg(feature = "explain")]
mod pursuit;
mod report;
mod runs;
mod serve;
mod solve;
mod stats;

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};

pub use self::check::describe_check;
pub use self::fixing::fix_output;
pub use self::infer::{describe_inference, read_data};
#[cfg(feature = "explain")]
pub use self::pursuit::PursuitError;
pub use self::stats::describe_stats;
use crate::{Console, Error, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write a commented problem file that runs as it is
    New(new::Args),
    /// Build a polynomial and a ReLU network, with their error bounds
    Build(build::Args),
    /// Print what `build` printed, from a model file
    Info(info::Args),
    /// Evaluate a model at each point of a table
    Eval(eval::Args),
    /// Answer UM-Bridge requests for a model's values and derivatives
    Serve(serve::Args),
    /// Solve a problem itself at each point of a table
    Solve(solve::Args),
    /// Hunt for a model's worst error with true solves, and compare it with the certificate
    Check(check::Args),
    /// Write the network as ONNX, or the polynomial as JSON or C
    Export(export::Args),
    /// Build an estimated model from a table of runs that you already have
    Fit(runs::FitArgs),
    /// Write the points that a batch system should run next
    Points(runs::PointsArgs),
    /// Store the results of those runs
    Results(runs::ResultsArgs),
    /// Give each output's moments, Sobol indices, range and probabilities, with limits
    Stats(stats::Args),
    /// Find the posterior of the parameters and outputs, given noisy measurements
    Infer(infer::Args),
    /// Write one self-contained HTML page about a model
    Report(report::Args),
    /// Show which entries of an input an ONNX model relies on, or which parameters fix a surrogate's output
    #[cfg(feature = "explain")]
    Explain(Box<explain::Args>),
    /// Enclose the least |x|_1 with |Ax - y|_2 <= epsilon (basis pursuit), with a proof
    #[cfg(feature = "explain")]
    Pursuit(pursuit::Args),
}

impl Command {
    pub(crate) fn run(self, console: &Console) -> Result<Status, Error> {
        match self {
            Self::New(args) => new::run(args, console),
            Self::Build(args) => build::run(args, console),
            Self::Info(args) => info::run(args, console),
            Self::Eval(args) => eval::run(args, console),
            Self::Serve(args) => serve::run(args, console),
            Self::Solve(args) => solve::run(args, console),
            Self::Check(args) => check::run(args, console),
            Self::Export(args) => export::run(args, console),
            Self::Fit(args) => runs::fit(args, console),
            Self::Points(args) => runs::points(args, console),
            Self::Results(args) => runs::results(args, console),
            Self::Stats(args) => stats::run(args, console),
            Self::Infer(args) => infer::run(args, console),
            Self::Report(args) => report::run(args, console),
            #[cfg(feature = "explain")]
            Self::Explain(args) => explain::run(*args, console),
            #[cfg(feature = "explain")]
            Self::Pursuit(args) => pursuit::run(args, console),
        }
    }
}

/// An argument that is one of the library's named choices.
fn one_of<T>(names: &'static [&str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = certnet::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}
