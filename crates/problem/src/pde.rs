//! −div(diffusion grad u) + reaction u = source on a mesh.

use crate::{Formula, Located, Span};

/// The equation with its mesh, boundary conditions and outputs.
#[derive(Clone, Debug)]
pub struct Pde {
    /// The mesh.
    pub mesh: Mesh,
    /// Every cell needs a diffusion. Here and in the next two, the later of two overlapping pieces wins.
    pub diffusion: Located<Vec<Piece<Diffusion>>>,
    /// Zero where no piece gives it.
    pub reaction: Vec<Piece<Formula>>,
    /// Zero where no piece gives it.
    pub source: Vec<Piece<Formula>>,
    /// Totals that are spread evenly over their regions, and add to the source. They do not vary in space.
    pub power: Vec<Piece<Formula>>,
    /// Where entries overlap, the later one wins. The rest of the boundary is insulated.
    pub boundaries: Vec<Boundary>,
    /// What each output measures.
    pub quantities: Vec<Quantity>,
}

/// `[mesh]`.
#[derive(Clone, Debug)]
pub struct Mesh {
    /// Its cells before refinement.
    pub geometry: Located<Geometry>,
    /// Metres for each unit of its coordinates.
    pub unit: f64,
    /// The number of uniform refinements.
    pub refine: Located<usize>,
    /// The elements' degree, 1 or 2.
    pub order: Located<usize>,
}

/// Where a mesh comes from.
#[derive(Clone, Debug)]
pub enum Geometry {
    /// A box, with one to three entries in each list.
    Box {
        /// Its lower corner.
        min: Vec<f64>,
        /// Its upper corner, above `min` on every axis.
        max: Vec<f64>,
        /// The positive number of divisions of each axis.
        cells: Vec<usize>,
    },
    /// A Gmsh file, relative to the problem file.
    File(Located<String>),
}

/// A value on a part of the mesh.
#[derive(Clone, Debug)]
pub struct Piece<T> {
    /// The cells; all of them if `None`.
    pub region: Option<Selector>,
    /// The value there.
    pub value: T,
}

/// A diffusion coefficient.
#[derive(Clone, Debug)]
pub enum Diffusion {
    /// The same along every axis.
    Isotropic(Formula),
    /// One for each axis.
    Diagonal(Located<Vec<Formula>>),
}

/// Picks cells or facets.
#[derive(Clone, Debug)]
pub struct Selector {
    /// As written: a group's name or number, a box's side, `all`, or a condition.
    pub text: String,
    /// The condition in x, y and z, if `text` is one.
    pub condition: Option<Formula>,
    /// Where it stands.
    pub span: Span,
}

/// One `[[boundary]]`.
#[derive(Clone, Debug)]
pub struct Boundary {
    /// The facets that any of these picks.
    pub on: Vec<Selector>,
    /// What holds there.
    pub kind: BoundaryKind,
    /// Its header.
    pub span: Span,
}

/// A boundary condition, with n pointing outward.
#[derive(Clone, Debug)]
pub enum BoundaryKind {
    /// u = value.
    Value(Formula),
    /// diffusion ∂u/∂n = flux.
    Flux(Formula),
    /// diffusion ∂u/∂n = transfer · (ambient − u).
    Transfer {
        /// The transfer coefficient.
        transfer: Formula,
        /// The value outside.
        ambient: Formula,
    },
}

/// What an output of the equation measures.
#[derive(Clone, Debug)]
pub enum Quantity {
    /// The mean of u.
    Mean(Support),
    /// The integral of u.
    Integral(Support),
    /// The largest u.
    Max(Support),
    /// The smallest u.
    Min(Support),
    /// u at a point, in metres.
    Point(Located<Vec<f64>>),
    /// −∫ diffusion ∂u/∂n over the facets that any of these picks.
    Outflow(Vec<Selector>),
}

/// Where an output looks.
#[derive(Clone, Debug)]
pub enum Support {
    /// Every cell.
    Everywhere,
    /// `where`: the cells that any of these picks.
    Cells(Vec<Selector>),
    /// `on`: the facets that any of these picks.
    Facets(Vec<Selector>),
}
