//! Gmsh files, and refinement. `meshes/make.sh` makes the files.

use certnet_fem::{Error, GmshFault, Mesh, Order, Position, Problem, Quantity, Space, read_gmsh};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::*;

const PLATES: [&str; 6] =
    ["plate-22", "plate-22-binary", "plate-22-parametric", "plate-41", "plate-41-binary", "plate-41-quadratic"];

fn file(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fem/meshes/{name}.msh", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn mesh(name: &str) -> Mesh {
    read_gmsh(&file(name)).unwrap().mesh
}

fn region_volumes(mesh: &Mesh) -> Vec<f64> {
    mesh.regions().iter().map(|region| mesh.volume_of(&region.members)).collect()
}

/// The flow from `west` at u = 1 to `east` at u = 0, with `others` held too.
fn conductance(mesh: Mesh, others: &[&str]) -> Result<f64, Error> {
    let space = Space::new(mesh, Order::P1)?;
    let mut boundaries = vec![held(side(&space, "west"), 1.0), held(side(&space, "east"), 0.0)];
    boundaries.extend(others.iter().map(|name| held(side(&space, name), 0.0)));
    let problem = Problem { boundaries, outputs: vec![Quantity::Outflow(side(&space, "east"))], ..laplace() };
    problem.clone().discretise(&space).map(|_| solve(problem, &space, &[])[0])
}

#[test]
fn every_format_gives_the_same_plate() {
    let reference = mesh("plate-41");
    for name in PLATES {
        let read = read_gmsh(&file(name)).unwrap();
        let plate = &read.mesh;
        assert_eq!((read.split_quadrilaterals, read.higher_order), (4, name.ends_with("quadratic")), "{name}");
        assert_eq!((plate.cell_count(), plate.nodes().len()), (reference.cell_count(), reference.nodes().len()));
        assert_eq!(plate.bounding_box(), [[0.0; 3], [2.0, 1.0, 0.0]]);
        assert_eq!(plate.regions().iter().map(|region| &region.name).collect::<Vec<_>>(), ["left half", "2", "all"]);
        assert_eq!(plate.region("1"), plate.region("left half"));
        assert_close(&region_volumes(plate), &[1.0, 1.0, 2.0], 1e-14);
        assert_eq!(plate.boundary("rim").unwrap().members, plate.exterior());
        assert_eq!(plate.boundary("seam").unwrap().members, [12, 13]);
        assert_close(&[conductance(read.mesh, &[]).unwrap()], &[0.5], 1e-13);
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let text = String::from_utf8(file("plate-41")).unwrap();
    let saved = format!("\u{feff}$Comments\nby hand\n$EndComments\n{text}\n\n").replace('\n', "\r\n");
    let (found, expected) = (read_gmsh(saved.as_bytes()).unwrap().mesh, mesh("plate-41"));
    assert_eq!(
        (found.nodes(), found.regions(), found.boundaries()),
        (expected.nodes(), expected.regions(), expected.boundaries())
    );
}

#[test]
fn a_big_endian_file_is_read() {
    let ints = |values: &[i32]| values.iter().flat_map(|value| value.to_be_bytes()).collect::<Vec<_>>();
    let node = |tag: i32, x: f64| [ints(&[tag]), x.to_be_bytes().to_vec(), vec![0; 16]].concat();
    let parts: [&[u8]; 8] = [
        b"$MeshFormat\n2.2 1 8\n",
        &ints(&[1]),
        b"\n$EndMeshFormat\n$Nodes\n2\n",
        &node(7, 1.0),
        &node(9, 3.5),
        b"\n$EndNodes\n$Elements\n1\n",
        &ints(&[1, 1, 0, 1, 9, 7]),
        b"\n$EndElements\n",
    ];
    assert_eq!(read_gmsh(&parts.concat()).unwrap().mesh.volume(), 2.5);
}

#[test]
fn a_part_that_nothing_holds_is_found() {
    let blocks = mesh("blocks-41-binary");
    assert_eq!(blocks.part_count(), 2);
    assert_close(&region_volumes(&blocks.clone().scaled(1e-3).unwrap()), &[1e-9, 5e-10, 2.5e-10], 1e-23);
    let error = conductance(blocks.clone(), &[]).unwrap_err();
    assert!(matches!(error, Error::Floating { parts: 2, position } if position[0] >= 3.0));
    assert_close(&[conductance(blocks, &["shore"]).unwrap()], &[1.0 / 1.5], 1e-13);
}

#[test]
fn refinement_keeps_groups_and_conformity() {
    for (name, others, flow) in
        [("rod-41", &[][..], 1.0 / 3.0), ("plate-22", &[], 0.5), ("blocks-41-binary", &["shore"], 1.0 / 1.5)]
    {
        let coarse = mesh(name);
        let (fine, dimension) = (coarse.refined(2).unwrap(), coarse.dimension());
        assert_eq!(fine.cell_count(), coarse.cell_count() << (2 * dimension));
        assert_eq!(fine.exterior().len(), coarse.exterior().len() << (2 * (dimension - 1)));
        assert_close(&region_volumes(&fine), &region_volumes(&coarse), 1e-12);
        assert_close(&[conductance(fine, others).unwrap()], &[flow], 1e-12);
    }
}

fn one_element(nodes: &str, element: &str) -> Vec<u8> {
    let count = nodes.lines().count();
    let nodes = format!("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{count}\n{nodes}\n$EndNodes\n");
    format!("{nodes}$Elements\n1\n1 {element}\n$EndElements\n").into_bytes()
}

#[test]
fn a_concave_quadrilateral_is_split_inside_itself() {
    let dart = one_element("1 0 0 0\n2 2 1 0\n3 4 0 0\n4 2 3 0", "3 0 1 2 3 4");
    assert_eq!(read_gmsh(&dart).unwrap().mesh.volume(), 4.0);
}

#[test]
fn faults_have_their_cause_and_place() {
    let fault = |bytes: &[u8]| read_gmsh(bytes).map(drop).map_err(|error| (error.position, error.fault)).unwrap_err();
    assert_eq!(fault(&file("brick-41")).1, GmshFault::Unsupported { shapes: "hexahedra" });
    assert_eq!(fault(b"solid part").1, GmshFault::NotGmsh);
    assert_eq!(fault(b"$MeshFormat\n4 0 8").1, GmshFault::Version { version: "4.0".to_owned() });

    let nodes = "1 0 0 0\n2 1 0 0\n3 0 1 0.5";
    assert!(matches!(fault(&one_element(nodes, "2 0 1 2 3")), (None, GmshFault::CurvedSurface { axis: 'z', .. })));
    assert_eq!(fault(&one_element(nodes, "2 0 1 2 4")), (Some(Position::Line(12)), GmshFault::UnknownNode { tag: 4 }));
    assert_eq!(fault(&one_element(nodes, "15 0 1")).1, GmshFault::NoCells);
    assert_eq!(
        fault(&one_element("1 0 0 0\n1 1 0 0", "")),
        (Some(Position::Line(7)), GmshFault::RepeatedNode { tag: 1 })
    );
    let message = read_gmsh(&one_element("1 0,5 0 0", "")).unwrap_err().to_string();
    assert_eq!(message, "line 6: expected a coordinate, but found `0,5`");
    let boast = b"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n99999999999999\n1 0 0 0\n";
    assert!(matches!(fault(boast), (Some(Position::Line(5)), GmshFault::FalseCount { .. })));
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for name in PLATES {
        let bytes = file(name);
        assert!((0..bytes.trim_ascii_end().len()).all(|length| read_gmsh(&bytes[..length]).is_err()), "{name}");
    }
}

/// A damaged file is refused, or is a mesh on which a problem can be set up or refused. Nothing panics.
#[test]
fn damaged_files_never_panic() {
    let words: [&[u8]; 9] = [b"0", b"-1", b" ", b"\n", b"4294967295", b"18446744073709551615", b"1e308", b"nan", b"$"];
    let (mut random, mut accepted) = (ChaCha8Rng::seed_from_u64(4), 0);
    for name in PLATES.into_iter().chain(["blocks-41-binary", "rod-41"]) {
        let original = file(name);
        for _ in 0..3000 {
            let mut bytes = original.clone();
            for _ in 0..random.random_range(1..4) {
                let at = random.random_range(0..bytes.len() - 8);
                match random.random_range(0..5) {
                    0 => bytes[at] = random.random(),
                    1 => bytes[at] = random.random_range(b'0'..=b'9'),
                    2 => bytes[at..at + 8].fill(0xff),
                    3 => drop(bytes.drain(at..at + random.random_range(1..8))),
                    _ => drop(bytes.splice(at..=at, words[random.random_range(0..words.len())].iter().copied())),
                }
            }
            if let Ok(read) = read_gmsh(&bytes) {
                let space = Space::new(read.mesh, Order::P1).unwrap();
                let problem = Problem { boundaries: vec![cooled(space.mesh().exterior(), 1.0, 0.0)], ..laplace() };
                accepted += usize::from(problem.discretise(&space).is_ok());
            }
        }
    }
    assert!((1000..12_000).contains(&accepted), "the damage should reach every stage, but {accepted} files passed");
}
