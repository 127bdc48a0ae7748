//! Polynomial and ReLU-network surrogates of parametric PDEs, with a proven bound on their error over the whole
//! parameter box. Start at [`build()`], [`Source`] and [`Surrogate`].
//!
//! This crate joins the others: it holds no mathematics of its own, and prints nothing.
//!
//! ```
//! use certnet::{BuildOptions, Form, Progress, Source};
//!
//! // −(k u')' = 1 with u = 0 at both ends, so u(1/2) = 1 / (8 k).
//! let source = Source::new("rod.toml", r#"
//!     mesh.box = { min = [0], max = [1], cells = [8] }
//!     parameters.k.range = [1, 2]
//!     equation = { diffusion = "k", source = 1 }
//!     boundary = [{ on = "all", value = 0 }]
//!     outputs.middle.point = [0.5]
//! "#);
//! let options = BuildOptions { tol: Some(1e-6), ..BuildOptions::default() };
//! let model = certnet::build(&source, &options, Progress::SILENT)?;
//!
//! let bound = model.outputs[0].guarantee.network_bound().expect("the problem is affine").get();
//! assert!((model.evaluate(Form::Network, &[1.25])?[0] - 0.1).abs() <= bound && bound < 1e-7);
//! # Ok::<(), certnet::Error>(())
//! ```

pub mod answers;
mod atomic;
mod build;
mod check;
mod contents;
mod error;
mod estimate;
mod evaluate;
mod export;
mod file;
pub mod lower;
mod matrices;
mod options;
mod progress;
mod solve;
mod source;
mod summary;
mod surrogate;
pub mod text;

pub use atomic::{AtomicFile, write_file};
pub use build::build;
pub use certnet_bound as bound;
pub use certnet_certify::Reduced;
pub use certnet_eval as eval;
pub use certnet_fem as fem;
pub use certnet_gpc as gpc;
pub use certnet_problem as problem;
pub use certnet_relu as relu;
pub use certnet_uq as uq;
pub use check::{Check, CheckOptions, Finding, OutputCheck};
pub use contents::{Contents, Guarantee, Output, Parameter, Part, Record, Shortfall};
pub use error::{Error, Fault, Outside};
pub use estimate::{
    Finished, SampleError, build_from_function, build_from_table, build_from_tasks, next_points, record_results,
};
pub use evaluate::{Form, check_points};
pub use export::{Export, ExportFormat, ExportOptions, Layers};
pub use file::is_model_file;
pub use options::{BuildOptions, Construction};
pub use progress::{Progress, Step};
pub use solve::Solver;
pub use source::Source;
pub use surrogate::Surrogate;
