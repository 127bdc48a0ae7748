//! A closed pipe, a full disk and Ctrl-C leave no partial file and no backtrace.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::Folder;

/// Several blocks of points.
fn many_points() -> String {
    "1.2345678901234,5.6789012345678\n".repeat(300_000)
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::with_rod();
    folder.write("points.csv", many_points());
    let mut command = folder.command("eval rod.certnet points.csv");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_failed_write_keeps_the_earlier_file() {
    let folder = Folder::with_rod();
    folder.write("points.csv", many_points());
    folder.write("values.csv", "earlier");
    let before = folder.names();
    let script = "ulimit -f 100 && exec \"$0\" eval rod.certnet points.csv -o values.csv";
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_certnet")]).current_dir(folder.path("")).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.starts_with("error: cannot write values.csv") && message.lines().count() == 1, "{message}");
    assert_eq!((output.status.code(), folder.read("values.csv"), folder.names()), (Some(1), "earlier".into(), before));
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
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(130), Vec::new()));
    assert_eq!((folder.read("values.csv"), folder.names()), ("earlier".into(), before));
}
