//! The mesh and the space that `[mesh]` describes.

use std::io::ErrorKind;

use certnet_fem::{GmshMesh, MAX_CELLS, MAX_P2_CELLS, Mesh, Order, Space, read_gmsh};
use certnet_problem::{Field, Geometry, Located};

use super::Fault;
use super::blame::at;
use super::modes::check_size;
use crate::{Error, Source};

/// The mesh in metres, with the file's own refinements.
pub(super) fn read(
    source: &Source,
    given: &certnet_problem::Mesh,
    fields: &[Field],
    notes: &mut Vec<String>,
) -> Result<Mesh, Error> {
    let blame = |span| move |error| source.blame(at(span, &error));
    let check = |cells, dimension| check_sizes(given, fields, cells, dimension).map_err(|fault| source.blame(fault));
    let mut mesh = match &given.geometry.value {
        Geometry::Box { min, max, cells } => {
            // A cube in d dimensions is cut into d! simplices.
            check(cells.iter().copied().chain(1..=cells.len()).fold(1, usize::saturating_mul), cells.len())?;
            Mesh::grid(min, max, cells).map_err(blame(given.geometry.span))?
        }
        Geometry::File(file) => {
            let mesh = from_file(source, file, notes)?;
            check(mesh.cell_count(), mesh.dimension())?;
            mesh
        }
    };
    if given.unit != 1.0 {
        mesh = mesh.scaled(given.unit).map_err(blame(given.geometry.span))?;
    }
    refined(mesh, given.refine.value as u32).map_err(blame(given.refine.span))
}

/// Refuses too many `cells`, or fields that are too large for them, before memory is spent on either.
fn check_sizes(given: &certnet_problem::Mesh, fields: &[Field], cells: usize, dimension: usize) -> Result<(), Fault> {
    let refined = cells.saturating_mul(2usize.saturating_pow((dimension * given.refine.value) as u32));
    let limits = [
        (cells, MAX_CELLS, given.geometry.span),
        (refined, MAX_CELLS, given.refine.span),
        (if given.order.value == 2 { refined } else { 0 }, MAX_P2_CELLS, given.order.span),
    ];
    if let Some((cells, limit, span)) = limits.into_iter().find(|(cells, limit, _)| cells > limit) {
        return Err(at(span, &certnet_fem::Error::TooManyCells { cells: cells as u64, limit }));
    }
    fields.iter().try_for_each(|field| check_size(field, refined))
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
    let bytes = source.file(&file.value).map_err(|error| match &error {
        Error::Read { cause, .. } if cause.kind() == ErrorKind::NotFound => {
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
