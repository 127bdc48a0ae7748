//! The mesh and the space that `[mesh]` describes.

use certnet_fem::{GmshMesh, Mesh, Order, Space, read_gmsh};
use certnet_problem::{Geometry, Located};

use super::Fault;
use super::blame::at;
use crate::{Error, Source};

/// The mesh in metres, with the file's own refinements.
pub(super) fn read(source: &Source, given: &certnet_problem::Mesh, notes: &mut Vec<String>) -> Result<Mesh, Error> {
    let blame = |span| move |error| source.blame(at(span, &error));
    let mut mesh = match &given.geometry.value {
        Geometry::Box { min, max, cells } => Mesh::grid(min, max, cells).map_err(blame(given.geometry.span))?,
        Geometry::File(file) => from_file(source, file, notes)?,
    };
    if given.unit != 1.0 {
        mesh = mesh.scaled(given.unit).map_err(blame(given.geometry.span))?;
    }
    refined(mesh, given.refine.value as u32).map_err(blame(given.refine.span))
}

pub(super) fn space(mesh: Mesh, given: &certnet_problem::Mesh, refinements: u32) -> Result<Space, Fault> {
    let mesh = refined(mesh, refinements).map_err(|error| at(given.refine.span, &error))?;
    let order = if given.order.value == 2 { Order::P2 } else { Order::P1 };
    Space::new(mesh, order).map_err(|error| at(given.order.span, &error))
}

fn refined(mesh: Mesh, times: u32) -> Result<Mesh, certnet_fem::Error> {
    if times == 0 { Ok(mesh) } else { mesh.refined(times) }
}

fn from_file(source: &Source, file: &Located<String>, notes: &mut Vec<String>) -> Result<Mesh, Error> {
    let bytes = source.file(&file.value).map_err(|error| match error {
        Error::Read { .. } => {
            source.blame(file.span.invalid(error.to_string(), "the path is relative to the problem file"))
        }
        _ => error,
    })?;
    let GmshMesh { mesh, higher_order, split_quadrilaterals } =
        read_gmsh(&bytes).map_err(|cause| Error::Gmsh { path: source.folder().join(&file.value), cause })?;
    if higher_order {
        notes.push("The mesh has cells of second or higher order: only their corners are used.".into());
    }
    if split_quadrilaterals > 0 {
        notes.push(format!("The mesh's {split_quadrilaterals} quadrilaterals are each split into two triangles."));
    }
    Ok(mesh)
}
