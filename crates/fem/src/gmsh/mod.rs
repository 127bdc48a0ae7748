//! Gmsh's mesh files: versions 2.x and 4.1, ASCII and binary.

mod content;
mod scanner;
mod sections;

use std::fmt;

use crate::{Error, Mesh};

/// A mesh from a Gmsh file, with what was changed on the way.
#[derive(Clone, Debug)]
pub struct GmshMesh {
    /// The mesh, with the file's physical groups as its regions and boundaries. Nodes and cells are in a new order.
    pub mesh: Mesh,
    /// Whether the file has cells of second or higher order, of which only the corners were taken.
    pub higher_order: bool,
    /// How many quadrilaterals were split into two triangles.
    pub split_quadrilaterals: usize,
}

/// Reads the contents of a `.msh` file.
pub fn read_gmsh(bytes: &[u8]) -> Result<GmshMesh, GmshError> {
    sections::read(bytes)?.into_mesh().map_err(|fault| GmshError { position: None, fault })
}

/// Why a Gmsh file is refused, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}{fault}", position.map(|position| format!("{position}: ")).unwrap_or_default())]
pub struct GmshError {
    /// Where the fault is, unless it concerns the mesh as a whole.
    pub position: Option<Position>,
    /// What is wrong.
    pub fault: GmshFault,
}

/// A place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// A line of an ASCII file, from 1.
    Line(usize),
    /// An offset into a binary file, from 0.
    Byte(usize),
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(formatter, "line {line}"),
            Self::Byte(offset) => write!(formatter, "byte {offset}"),
        }
    }
}

/// What is wrong with a Gmsh file.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum GmshFault {
    #[error("this is not a Gmsh mesh, which begins with `$MeshFormat`; save the mesh from Gmsh as a .msh file")]
    NotGmsh,
    #[error("version {version} of the format is not supported; save the mesh as version 4.1 or 2.2")]
    Version { version: String },
    #[error("expected {expected}, but found `{found}`")]
    Unexpected { expected: &'static str, found: String },
    #[error("the file ends where {expected} should be; it is cut short")]
    Truncated { expected: &'static str },
    #[error("{count} {what} are announced, more than the rest of the file can hold; it is damaged or cut short")]
    FalseCount { what: &'static str, count: u64 },
    #[error("node {tag} is defined twice")]
    RepeatedNode { tag: u64 },
    #[error("an element uses node {tag}, which the file does not define")]
    UnknownNode { tag: u64 },
    #[error("element type {number} is not supported; use lines, triangles, quadrilaterals or tetrahedra")]
    UnknownElement { number: i32 },
    #[error("the mesh has {shapes}, which are not supported; mesh the part with tetrahedra only")]
    Unsupported { shapes: &'static str },
    #[error("the mesh is partitioned; save it without partitions")]
    Partitioned,
    #[error("the average element is in more than {limit} physical groups, which is the limit")]
    TooManyGroups { limit: usize },
    #[error("the file has no lines, triangles or tetrahedra; mesh the part, and put it in a physical group")]
    NoCells,
    #[error(
        "the mesh is a curved or tilted surface ({axis} runs from {low} to {high}); a 2D mesh must lie in a plane of \
         constant z, and a solid needs a 3D mesh with its volume in a physical group"
    )]
    CurvedSurface { axis: char, low: f64, high: f64 },
    #[error(
        "the mesh is a curved or tilted line ({axis} runs from {low} to {high}); a 1D mesh must lie along x, and a \
         plate needs a 2D mesh with its surface in a physical group"
    )]
    CurvedLine { axis: char, low: f64, high: f64 },
    #[error(transparent)]
    Mesh(#[from] Error),
}
