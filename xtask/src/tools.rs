//! Running cargo, and Python in the repository's own environment.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;

const INSTALL: [&str; 6] = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"];

/// Makes the repository's root the working directory.
pub fn enter_root() -> Result {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().ok_or("xtask is not inside the repository")?;
    Ok(env::set_current_dir(root)?)
}

pub fn cargo(arguments: &[&str]) -> Result {
    execute(command(env!("CARGO")).args(arguments))
}

/// The Python environment `.venv`.
#[derive(Clone, clap::Args)]
pub struct Environment {
    /// The Python that makes .venv
    #[arg(long, default_value = if cfg!(windows) { "python" } else { "python3" })]
    python: PathBuf,
}

impl Environment {
    /// Makes the environment if need be, and installs the `requirements` files.
    pub fn require(&self, requirements: &[impl AsRef<str>]) -> Result {
        if !fs::exists(program("pip")?)? {
            execute(command(&self.python).args(["-m", "venv", "--clear", ".venv"]))?;
        }
        execute(python()?.args(INSTALL).args(requirements.iter().flat_map(|file| ["--requirement", file.as_ref()])))
    }

    /// As [`Environment::require`], with this repository's package too.
    pub fn install(&self, requirements: &[&str]) -> Result {
        self.require(requirements)?;
        // Without isolation the wheel is built in target/, from the libraries that are compiled already.
        execute(python()?.args(INSTALL).args(["--no-build-isolation", "--no-deps", "--force-reinstall", "."]))
    }
}

/// The environment's Python, with the environment active.
pub fn python() -> Result<Command> {
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([scripts()?].into_iter().chain(env::split_paths(&path)))?;
    let mut python = command(program("python")?);
    python.env("PATH", path).env("VIRTUAL_ENV", env::current_dir()?.join(".venv"));
    Ok(python)
}

fn scripts() -> Result<PathBuf> {
    Ok(env::current_dir()?.join(".venv").join(if cfg!(windows) { "Scripts" } else { "bin" }))
}

fn program(name: &str) -> Result<PathBuf> {
    Ok(scripts()?.join(name).with_extension(env::consts::EXE_EXTENSION))
}

/// A command without the variables that `cargo run` sets. Build scripts that watch those would run again.
pub fn command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

pub fn execute(command: &mut Command) -> Result {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = Vec::from_iter(words.map(|word| word.to_string_lossy())).join(" ");
    eprintln!("$ {line}");
    let status = command.status().map_err(|cause| format!("cannot run `{line}`: {cause}"))?;
    if status.success() { Ok(()) } else { Err(format!("`{line}` failed ({status})").into()) }
}
