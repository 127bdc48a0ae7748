//! A folder to run the command in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

/// A rod whose middle is at exactly f / (8 k).
pub const ROD: &str = r#"
[mesh]
box = { min = [0], max = [1], cells = [8] }
[parameters]
k = { range = [1, 2] }
f = { range = [4, 8] }
[equation]
diffusion = "k"
source = "f"
[[boundary]]
on = "all"
value = 0
[outputs]
middle = { point = [0.5] }
"#;

/// An empty working directory that is removed after the test.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// A folder with `rod.toml` and `rod.certnet`.
    pub fn with_rod() -> Self {
        let folder = Self::new();
        folder.write("rod.toml", ROD);
        folder.succeed("build rod.toml --tol 1e-6");
        folder
    }

    /// The names in the folder, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `certnet` with these arguments, which are split at blanks.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_certnet"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// As [`Folder::command`], after a shell has run `setup`.
    #[cfg(unix)]
    pub fn under(&self, setup: &str, arguments: &str) -> Command {
        let mut shell = Command::new("sh");
        let script = format!("{setup} && exec \"$0\" {arguments}");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_certnet")]).current_dir(self.0.path());
        shell
    }

    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    /// Standard output of a command that must succeed.
    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> String {
        String::from_utf8(self.run(arguments, 0).stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.succeed(&format!("{arguments} --json"))).unwrap()
    }

    /// Checks that a command refuses its input with `message`, and prints no result.
    #[track_caller]
    pub fn refuse(&self, arguments: &str, message: &str) {
        let Output { stdout, stderr, .. } = self.run(arguments, 2);
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(stdout.is_empty() && stderr.contains(message), "{arguments}: {stderr}");
    }
}
