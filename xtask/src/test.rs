//! `cargo xtask test`: every test of the repository.

use crate::Result;
use crate::tools::{Environment, cargo, enter_root, execute, python};

/// Run the Rust tests, then install the Python package in .venv and run the Python tests
#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests in this language
    #[arg(long)]
    only: Option<Language>,
    #[command(flatten)]
    environment: Environment,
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
    enter_root()?;
    match args.only {
        // Some Python tests run the binary, which its own tests would build.
        Some(Language::Python) => cargo(&["build", "--release"])?,
        _ => cargo(&["test", "--release", "--workspace"])?,
    }
    if args.only == Some(Language::Rust) {
        return Ok(());
    }
    args.environment.install(&["tests/requirements.txt"])?;
    execute(python()?.args(["-m", "pytest"]).args(&args.pytest))
}
