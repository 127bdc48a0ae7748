//! Fields for ParaView, as a VTK unstructured grid.

use std::fmt::Display;
use std::io::{self, Write};

use crate::{Order, Space};

/// Writes a `.vtu` file in ASCII, with numbers that read back exactly. Give it a buffered writer.
///
/// Each of `node_fields` has a name and a value at each of [`Space::nodes`] (see [`crate::Numbering::to_space`]).
/// Each of `site_fields` has a value at each of [`Space::cell_sites`], and is written as its mean over each cell.
/// The cell array `region` holds the position of each cell's first region, or −1.
pub fn write_vtu(
    out: &mut dyn Write,
    space: &Space,
    node_fields: &[(&str, &[f64])],
    site_fields: &[(&str, &[f64])],
) -> io::Result<()> {
    let (mesh, cells) = (space.mesh(), space.all_cells());
    let (count, size) = (mesh.cell_count(), cells.element().nodes);
    let cell_type = match space.order() {
        Order::P1 => [3, 5, 10],
        Order::P2 => [21, 22, 24],
    }[mesh.dimension() - 1];
    let exact = |value: f64| format!("{value:e}");

    writeln!(out, "<?xml version=\"1.0\"?>\n<VTKFile type=\"UnstructuredGrid\" version=\"1.0\">\n<UnstructuredGrid>")?;
    writeln!(out, "<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{count}\">\n<Points>", space.nodes().len())?;
    array(out, "Float64\" NumberOfComponents=\"3", "Points", space.nodes().iter().flatten().copied().map(exact))?;
    writeln!(out, "</Points>\n<Cells>")?;
    let connectivity = cells.members.iter().flat_map(|&cell| {
        // VTK takes a tetrahedron's signed volume, so one that is inside out has corners 1 and 2 swapped.
        let mirrored = mesh.dimension() == 3 && cells.simplex(cell).frame().determinant < 0.0;
        let nodes = cells.nodes(cell);
        (0..size).map(move |k| nodes[if mirrored { [0, 2, 1, 3, 6, 5, 4, 7, 9, 8][k] } else { k }])
    });
    array(out, "Int64", "connectivity", connectivity)?;
    array(out, "Int64", "offsets", (1..=count).map(|cell| cell * size))?;
    array(out, "UInt8", "types", std::iter::repeat_n(cell_type, count))?;
    writeln!(out, "</Cells>\n<PointData>")?;
    for (name, values) in node_fields {
        array(out, "Float64", name, values.iter().copied().map(exact))?;
    }
    writeln!(out, "</PointData>\n<CellData>")?;
    for (name, values) in site_fields {
        array(out, "Float64", name, space.cell_means(values).map(exact))?;
    }
    let mut regions = vec![-1; count];
    for (at, region) in mesh.regions().iter().enumerate().rev() {
        region.members.iter().for_each(|&cell| regions[cell as usize] = at as i32);
    }
    array(out, "Int32", "region", regions.iter())?;
    writeln!(out, "</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>")
}

fn array(out: &mut dyn Write, kind: &str, name: &str, mut values: impl Iterator<Item: Display>) -> io::Result<()> {
    let name = name.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    writeln!(out, "<DataArray type=\"{kind}\" Name=\"{name}\" format=\"ascii\">")?;
    values.try_for_each(|value| writeln!(out, "{value}"))?;
    writeln!(out, "</DataArray>")
}
