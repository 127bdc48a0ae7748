//! Why a mesh or a problem is refused.

use std::fmt;

use crate::Point;

/// The part that a [`Field`](crate::Field) plays. A number is a position in [`Problem::boundaries`](crate::Problem).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// a.
    Diffusion,
    /// c.
    Reaction,
    /// f.
    Source,
    /// The value of u on a held boundary.
    Held(usize),
    /// An inward flux.
    Flux(usize),
    /// A transfer coefficient.
    Transfer(usize),
    /// An ambient value.
    Ambient(usize),
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Diffusion => "diffusion",
            Self::Reaction => "reaction",
            Self::Source => "source",
            Self::Held(_) => "boundary value",
            Self::Flux(_) => "flux",
            Self::Transfer(_) => "transfer coefficient",
            Self::Ambient(_) => "ambient value",
        })
    }
}

/// Why a mesh or a problem is refused. Each position has one coordinate for each dimension of the mesh.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("a box needs 1 to 3 axes, each with a finite `min` below its `max` and at least one cell")]
    InvalidBox,
    #[error("a mesh needs 1 to 3 dimensions and at least one cell, and may refer only to nodes and cells that it has")]
    InvalidMesh,
    #[error("the mesh would have {cells} cells, and the limit is {limit}; use a coarser mesh")]
    TooManyCells { cells: u64, limit: usize },
    #[error("the cell at {} is degenerate: {}; mesh the part again", place(position), degeneracy(*quality))]
    DegenerateCell { position: Vec<f64>, quality: f64 },
    #[error("more than two cells share the facet at {}, so cells overlap; mesh the part again", place(position))]
    OverlappingCells { position: Vec<f64> },
    #[error("the element at {} of boundary `{name}` is not a side of any cell; embed it in the part", place(position))]
    LooseFacet { name: String, position: Vec<f64> },
    #[error("the {role} needs a value at each of {sites} sites, and distinct terms in the problem's parameters")]
    Misfit { role: Role, sites: usize },
    #[error("the {role} must be affine in the parameters")]
    NotAffine { role: Role },
    #[error("the {role} at {} is not a number, or is above 1e40 in size", place(position))]
    NotFinite { role: Role, position: Vec<f64> },
    /// `parameters` are those that act at the position, the strongest first. A diffusion must stay above zero, and
    /// a reaction or transfer must not go below it.
    #[error("the {role} can fall to {lowest:.4e} at {}; raise it, or narrow the parameters' ranges", place(position))]
    NotPositive { role: Role, position: Vec<f64>, lowest: f64, parameters: Vec<usize> },
    #[error("a boundary value cannot depend on a field with infinitely many parameters; give the field a count")]
    UnlistedHeld { boundary: usize },
    #[error(
        "nothing fixes the level of u in {}: it has no held boundary, and no cooling or reaction that stays above \
         zero; add a boundary with a `value` or a `transfer`",
        part(position, *parts)
    )]
    Floating { position: Vec<f64>, parts: usize },
    #[error("the cells at {} are too thin for double precision; mesh the part again", place(position))]
    IllConditioned { position: Vec<f64> },
    #[error("every node of the mesh is held, so there is nothing to solve for; use a finer mesh")]
    NoUnknowns,
    #[error("the boundary selects no facet of the mesh")]
    EmptyBoundary { boundary: usize },
    #[error("the output selects no part of the mesh")]
    EmptySelection { output: usize },
    #[error(
        "the outflow is taken at {}, inside the mesh, where no boundary condition holds; take it through the \
         boundaries on one side of that surface instead",
        place(position)
    )]
    InnerOutflow { output: usize, position: Vec<f64> },
    #[error("the point {} is outside the mesh", place(position))]
    PointOutside { output: usize, position: Vec<f64> },
    #[error("a maximum or minimum needs P1 elements, for which it lies at a node; set `order = 1`")]
    ExtremeNeedsP1 { output: usize },
}

/// The first `dimension` coordinates.
pub(crate) fn position(point: Point, dimension: usize) -> Vec<f64> {
    point[..dimension].to_vec()
}

fn place(position: &[f64]) -> String {
    let short = |x: &f64| format!("{x:.5e}").parse::<f64>().unwrap_or(*x).to_string();
    format!("({})", position.iter().map(short).collect::<Vec<_>>().join(", "))
}

fn degeneracy(quality: f64) -> String {
    if quality.is_nan() {
        "its size is not between 1e-20 and 1e20".to_owned()
    } else {
        format!("its volume is {quality:.1e} of its longest edge to the power of the dimension, and the least is 1e-12")
    }
}

fn part(position: &[f64], parts: usize) -> String {
    match parts {
        1 => "the mesh".to_owned(),
        _ => format!("the part at {}, one of the mesh's {parts} disconnected parts", place(position)),
    }
}
