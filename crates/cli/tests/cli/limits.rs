//! Input past a limit is refused before memory is spent on it.

use std::fs::File;

use crate::support::{Folder, ROD};

/// Far less than any of these inputs would take, in KiB.
const CAP: &str = "ulimit -v 400000";

#[track_caller]
fn assert_refused(folder: &Folder, arguments: &str, message: &str) {
    let output = folder.under(CAP, &format!("{arguments} --threads 1")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && stderr.contains(message), "{arguments}: {stderr}");
}

#[test]
fn a_problem_that_is_too_large_is_refused() {
    let folder = Folder::new();
    let mesh = |lines: &str| ROD.replace("box = { min = [0], max = [1], cells = [8] }", lines);
    let source = |formula: String| ROD.replace("source = \"f\"", &format!("source = \"{formula}\""));
    for (text, message) in [
        (mesh("box.cells = [4000, 4000]"), "the limit is 10000000;"),
        (mesh("box.cells = [100, 100, 100]\nrefine = 1"), "the limit is 10000000;"),
        (mesh("box.cells = [2000, 2000]\norder = 2"), "the limit is 1000000;"),
        (mesh("box.cells = [32, 32]\nrefine = 6\norder = 2"), "the limit is 1000000;"),
        (mesh("box.cells = [8]\nrefine = 25"), "`refine` exceeds the limit of 24"),
        (mesh("box.cells = [2000, 2000]") + "[fields.w]\ncount = 1000", "terms times the number of cells"),
        (format!("{ROD}[fields.w]\ncount = 1e9"), "parameters exceeds the limit of 100000"),
        (source("(".repeat(100_000)), "nesting of this formula exceeds the limit of 256"),
        (format!("{ROD}{}", "#".repeat(16 << 20)), "larger than the limit of 16 MiB"),
    ] {
        folder.write("large.toml", text);
        assert_refused(&folder, "build large.toml", message);
    }
}

#[test]
fn a_file_that_is_too_large_is_refused() {
    let folder = Folder::with_rod();
    folder.write("mesh.toml", ROD.replace("box = { min = [0], max = [1], cells = [8] }", "file = 'large'"));
    // The file is one hole, and takes no room on the disk.
    let file = File::create(folder.path("large")).unwrap();
    for (length, message) in [(3 << 30, "out of memory"), (5 << 30, "larger than the limit of 4096 MiB")] {
        file.set_len(length).unwrap();
        assert_refused(&folder, "build mesh.toml", message);
        assert_refused(&folder, "info large", "is not a certnet model");
        assert_refused(&folder, "eval rod.certnet large", "neither text nor");
    }
}

#[test]
fn a_table_that_is_larger_than_memory_is_streamed() {
    const ROWS: u64 = 600_000;
    let folder = Folder::new();
    let problem = r#"mesh.box.cells = [8]
        fields.w = { count = 100, basis = "sine", amplitude = 0.1, decay = 2 }
        equation = { diffusion = "1 + w", source = 1 }
        boundary = [{ on = "all", value = 0 }]
        outputs.middle.point = [0.5]"#;
    folder.write("wide.toml", problem);
    let header = format!("{:117}\n", format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({ROWS}, 100), }}"));
    folder.write("zeros.npy", [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes()].concat());
    File::options().write(true).open(folder.path("zeros.npy")).unwrap().set_len(128 + ROWS * 800).unwrap();
    for arguments in ["build wide.toml", "eval wide.certnet zeros.npy -o values.npy"] {
        let output = folder.under(CAP, &format!("{arguments} --threads 1")).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(folder.path("values.npy").metadata().unwrap().len(), 128 + ROWS * 8);
}
