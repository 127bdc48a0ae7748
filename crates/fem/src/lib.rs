//! Finite elements for −div(a ∇u) + c u = f, where a, c and the boundary data depend on y in [-1, 1]^d.
//!
//! Make a [`Mesh`] (a box, or [`read_gmsh`]) and a [`Space`] on it. Give each coefficient as a [`Field`] of values at
//! the space's *sites*, and [`Problem::discretise`] returns a [`certnet_affine::System`]. Its bounds hold against the
//! exact finite-element matrices for these `f64` node positions and site values.
//!
//! This crate knows nothing of formulas, and opens no files.
//!
//! ```
//! use certnet_affine::{Sampler, Symbolic};
//! use certnet_fem::{Boundary, Condition, Diffusion, Field, Mesh, Order, Problem, Quantity, Space, Values};
//!
//! // −((2 + y) u′)′ = 1 on [0, 1], with u = 0 at both ends, has u(1/2) = 1 / (8 (2 + y)).
//! let space = Space::new(Mesh::grid(&[0.0], &[1.0], &[10])?, Order::P1)?;
//! let problem = Problem {
//!     parameters: 1,
//!     resolutions: Vec::new(),
//!     diffusion: Diffusion::Isotropic(Field::affine(Values::Uniform(2.0), [Values::Uniform(1.0)])),
//!     reaction: Field::default(),
//!     source: Field::constant(1.0),
//!     boundaries: vec![Boundary { facets: space.mesh().exterior(), condition: Condition::Held(Field::default()) }],
//!     outputs: vec![Quantity::Point([0.5, 0.0, 0.0])],
//! };
//! let system = problem.discretise(&space)?.system;
//! let sampler = Sampler::new(&Symbolic::new(system.operator.pattern())?);
//! let middle = sampler.outputs(&system, faer::mat![[0.5]].as_ref())?[0];
//! assert!((middle - 0.05).abs() < 1e-15);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalogue;
mod element;
mod error;
mod field;
mod geometry;
mod gmsh;
mod lift;
mod load;
mod mesh;
mod numbering;
mod operator;
mod output;
mod probe;
mod problem;
mod space;
mod vtu;

pub use element::Order;
pub use error::{Error, Role};
pub use field::{Field, Values};
pub use gmsh::{GmshError, GmshFault, GmshMesh, Position, read_gmsh};
pub use lift::MIN_DIFFUSION;
pub use mesh::{Group, MAX_CELLS, Mesh};
pub use numbering::Numbering;
pub use problem::{Boundary, ComputedDiffusion, Condition, Diffusion, Discretisation, Problem, Quantity, Selection};
pub use space::{MAX_P2_CELLS, Space};
pub use vtu::write_vtu;

/// A position. Coordinates past the mesh's dimension are the same for every node, and play no part.
pub type Point = [f64; 3];
