//! `cargo xtask test`: every test of the repository.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;

/// Run the Rust tests, then install the Python package in .venv and run the Python tests
#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests in this language
    #[arg(long)]
    only: Option<Language>,
    /// The Python that makes .venv
    #[arg(long, default_value = if cfg!(windows) { "python" } else { "python3" })]
    python: PathBuf,
    /// Arguments for pytest
    #[arg(last = true)]
    pytest: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Language {
    Rust,
    Python,
}

pub fn run(args: Args) -> Result {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().ok_or("xtask is not inside the repository")?;
    env::set_current_dir(root)?;
    let mut cargo = command(env!("CARGO"));
    match args.only {
        // Some Python tests run the binary, which its own tests would build.
        Some(Language::Python) => execute(cargo.args(["build", "--release"]))?,
        _ => execute(cargo.args(["test", "--release", "--workspace"]))?,
    }
    if args.only == Some(Language::Rust) {
        return Ok(());
    }

    let venv = root.join(".venv");
    let scripts = venv.join(if cfg!(windows) { "Scripts" } else { "bin" });
    let program = |name: &str| scripts.join(name).with_extension(env::consts::EXE_EXTENSION);
    if !fs::exists(program("pip"))? {
        execute(command(&args.python).args(["-m", "venv", "--clear"]).arg(&venv))?;
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([scripts.clone()].into_iter().chain(env::split_paths(&path)))?;
    let python = |module: &str| {
        let mut python = command(program("python"));
        python.env("PATH", &path).env("VIRTUAL_ENV", &venv).args(["-m", module]);
        python
    };
    let install = ["install", "--quiet", "--disable-pip-version-check", "--no-compile"];
    execute(python("pip").args(install).args(["--requirement", "tests/requirements.txt"]))?;
    // Without isolation the wheel is built in target/, from the libraries that the Rust tests have compiled.
    execute(python("pip").args(install).args(["--no-build-isolation", "--no-deps", "--force-reinstall", "."]))?;
    execute(python("pytest").args(&args.pytest))
}

/// A command without the variables that `cargo run` sets. Build scripts that watch those would run again.
fn command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

fn execute(command: &mut Command) -> Result {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = Vec::from_iter(words.map(|word| word.to_string_lossy())).join(" ");
    eprintln!("$ {line}");
    let status = command.status().map_err(|cause| format!("cannot run `{line}`: {cause}"))?;
    if status.success() { Ok(()) } else { Err(format!("`{line}` failed ({status})").into()) }
}
