//! Problem files: text in, a checked description and compiled formulas out. Start at [`Problem::parse`].
//!
//! Every item keeps its [`Span`], so that a later stage can blame a line. This crate opens no files and knows no mesh:
//! whether a region exists, or a point lies inside, is for its caller to check.
//!
//! ```
//! use certnet_problem::{Model, Problem};
//!
//! let problem = Problem::parse(r#"
//!     [parameters]
//!     k = { range = [1, 3] }
//!     [system]
//!     matrices = [{ file = "A.mtx", factor = "1 + k / 2" }]
//!     loads = [{ file = "f.mtx" }]
//!     [outputs]
//!     t = { vector = "q.mtx" }
//! "#)?;
//! let Model::System(system) = &problem.model else { unreachable!() };
//!
//! // With k = 2 + y, the factor is 2 + y / 2.
//! let terms = system.matrices[0].factor.uniform_terms(&problem, 1)?;
//! assert_eq!((terms[0].1, terms[1].1), (2.0, 0.5));
//! assert_eq!(system.matrices[0].factor.value(&[3.0]), 2.5);
//! # Ok::<(), certnet_problem::Error>(())
//! ```

mod description;
mod error;
mod formula;
pub mod limits;
mod parameter;
mod pde;
mod read;

pub use certnet_gpc::Law as Distribution;
pub use description::{MatrixSystem, Model, Output, Problem, Runner, Scaled, Simulator};
pub use error::{Cause, Error, Located, Span, Suggestion};
pub use formula::{Expansion, Formula, Leaf, Staged, Values};
pub use parameter::{Field, Kernel, Modes, Parameter};
pub use pde::{Boundary, BoundaryKind, Diffusion, Geometry, Mesh, Pde, Piece, Quantity, Selector, Support};
