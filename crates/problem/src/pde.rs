//! −div(diffusion grad u) + reaction u = source on a mesh.

use crate::{Formula, Located, Span, limits};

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
    /// Totals that are spread evenly over their regions. All of them add to the source, and none varies in space.
    pub power: Vec<Piece<Formula>>,
    /// Where entries overlap, the later one wins. The rest of the boundary is insulated.
    pub boundaries: Vec<Boundary>,
    /// What each output measures.
    pub quantities: Vec<Quantity>,
}

impl Pde {
    /// Each coefficient's formula, with the highest degree in the parameters that a certificate allows it.
    pub fn formulas(&self) -> Vec<(&Formula, u32)> {
        let mut affine: Vec<&Formula> = self.diffusion.value.iter().flat_map(|piece| piece.value.formulas()).collect();
        affine.extend(self.reaction.iter().map(|piece| &piece.value));
        let mut loads: Vec<&Formula> = self.source.iter().chain(&self.power).map(|piece| &piece.value).collect();
        for boundary in &self.boundaries {
            match &boundary.kind {
                BoundaryKind::Value(formula) | BoundaryKind::Flux(formula) => loads.push(formula),
                BoundaryKind::Transfer { transfer, ambient } => {
                    affine.push(transfer);
                    loads.push(ambient);
                }
            }
        }
        let affine = affine.into_iter().map(|formula| (formula, 1));
        affine.chain(loads.into_iter().map(|formula| (formula, limits::DEGREE))).collect()
    }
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

impl Diffusion {
    /// Its one formula, or one for each axis.
    pub fn formulas(&self) -> &[Formula] {
        match self {
            Self::Isotropic(formula) => std::slice::from_ref(formula),
            Self::Diagonal(formulas) => &formulas.value,
        }
    }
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
