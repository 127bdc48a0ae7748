//! Finite elements for −div(a ∇u) + c u = f, where a, c and the boundary data depend on y in [-1, 1]^d.
//!
//! Make a [`Mesh`] (a box, or [`read_gmsh`]) and a [`Space`] on it. Give each coefficient as a [`Field`] of values at
//! the space's *sites*, and [`Problem::discretise`] returns a [`certnet_affine::System`]. Its bounds hold against the
//! exact finite-element matrices for these `f64` node positions and site values.
//!
//! This crate knows nothing of formulas, and opens no files.

mod catalogue;
mod element;
mod error;
mod field;
mod geometry;
mod gmsh;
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
pub use mesh::{Group, MAX_CELLS, Mesh};
pub use numbering::Numbering;
pub use problem::{Boundary, Condition, Diffusion, Discretisation, Problem, Quantity, Selection};
pub use space::Space;
pub use vtu::write_vtu;

/// A position. Coordinates past the mesh's dimension are the same for every node, and play no part.
pub type Point = [f64; 3];
