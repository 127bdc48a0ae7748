//! A closed pipe, a full disk and Ctrl-C leave no partial file and no backtrace.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::Folder;

/// Several blocks of points.
fn many_points() -> String {
    "1.2345678901234,5.6789012345678\n".repeat(300_000)
}

/// Each command that writes files, of which it would replace `out` or `point-1.vtu`.
const WRITERS: &[&str] = &[
    "new fresh --example chip",
    "build rod.toml -o out",
    "eval rod.certnet points.csv -o out",
    "eval rod.certnet points.csv -o out.npy",
    "solve rod.toml points.csv -o out",
    "solve rod.toml points.csv --vtu .",
    "export rod.certnet --format onnx -o out",
    "export rod.certnet --format c -o out",
    "report rod.certnet --draws 100 -o out",
    "infer rod.certnet data.csv --draws 50 --warmup 50 -o out",
    "fit runs.toml runs.csv --tol 1 -o out",
    "points runs.toml -o out",
    #[cfg(feature = "explain")]
    "explain rod.certnet points.csv --row 1 -o held.csv",
    #[cfg(feature = "explain")]
    "pursuit points.csv measured.csv -o out",
];

fn folder_with_inputs() -> Folder {
    let folder = Folder::with_rod();
    folder.write("points.csv", "1.5,5\n".repeat(2));
    folder.write("data.csv", "middle,0.5,0.1\n");
    folder.write("measured.csv", "2.5\n2.5\n");
    folder.write("runs.toml", "parameters.k.range = [0, 40]\nmodel.outputs = ['y']");
    folder.write("runs.csv", String::from_iter((0..40).map(|k| format!("{k}.5,{}\n", k * k))));
    folder.succeed("points runs.toml");
    folder
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let folder = folder_with_inputs();
    folder.write("many.csv", many_points());
    let printers = [
        "eval rod.certnet many.csv",
        "solve rod.toml points.csv",
        "info rod.certnet",
        "check rod.certnet",
        "stats rod.certnet --draws 100",
        "report rod.certnet --draws 100 -o -",
        "--help",
    ];
    for arguments in printers.into_iter().chain(WRITERS.iter().copied()) {
        let (_, writer) = std::io::pipe().unwrap();
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8(output.stderr).unwrap()),
            (Some(0), "".into()),
            "{arguments}"
        );
    }
}

#[test]
fn a_failed_write_keeps_the_earlier_files() {
    let folder = folder_with_inputs();
    let earlier = ["out", "point-1.vtu"];
    earlier.iter().for_each(|name| drop(folder.write(name, "earlier")));
    let before = folder.names();
    // With room for 20 blocks, `new` can write its problem file but not its mesh.
    for (blocks, arguments) in WRITERS.iter().map(|&arguments| (0, arguments)).chain([(20, WRITERS[0])]) {
        let output = folder.under(&format!("ulimit -f {blocks}"), arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.starts_with("error: cannot ") && message.lines().count() == 1, "{arguments}: {message}");
        assert_eq!((output.status.code(), folder.names()), (Some(1), before.clone()), "{arguments}");
        assert_eq!(earlier.map(|name| folder.read(name)), [b"earlier"; 2]);
    }
}

#[test]
fn ctrl_c_leaves_nothing_of_long_work() {
    let folder = folder_with_inputs();
    folder.write("many.csv", many_points());
    folder.write("slow.toml", crate::support::ROD.replace("cells = [8]", "cells = [20000]"));
    for arguments in [
        "solve slow.toml many.csv -o out",
        "solve slow.toml many.csv --vtu . -o out",
        "report rod.certnet --draws 4e9 -o out",
        "infer rod.certnet data.csv --warmup 1e7 -o out",
    ] {
        let kept = || Vec::from_iter(folder.names().into_iter().filter(|name| !name.ends_with(".vtu")));
        let before = kept();
        let mut child = folder.command(arguments).stderr(Stdio::piped()).spawn().unwrap();
        while kept() == before && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(5));
        }
        assert_interrupted(child);
        assert_eq!(kept(), before, "{arguments}");
    }
}

#[track_caller]
fn assert_interrupted(child: Child) {
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(130), Vec::new()));
}

#[test]
fn ctrl_c_keeps_the_earlier_file_even_while_waiting_for_input() {
    let folder = Folder::with_rod();
    folder.write("values.csv", "earlier");
    let before = folder.names();
    let mut command = folder.command("eval rod.certnet - -o values.csv");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // Once this much has been taken from the pipe, the output has been started. The pipe stays open.
    let mut input = child.stdin.take().unwrap();
    input.write_all(many_points().as_bytes()).unwrap();
    assert_eq!(folder.names().len(), before.len() + 1);
    assert_interrupted(child);
    assert_eq!((folder.read("values.csv"), folder.names()), ("earlier".into(), before));
}
