//! `cargo xtask test`: every test of the repository.

use crate::tools::{Environment, cargo, enter_root, execute, python};
use crate::{Result, avx2};

/// Run the Rust tests, on AVX2 too, then install the Python package in .venv and run the Python tests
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
        _ => test_rust()?,
    }
    if args.only == Some(Language::Rust) {
        return Ok(());
    }
    args.environment.install(&["tests/requirements.txt"])?;
    execute(python()?.args(["-m", "pytest"]).args(&args.pytest))
}

fn test_rust() -> Result {
    cargo(&["test", "--release", "--workspace"])?;
    let Some(library) = avx2::library()? else {
        eprintln!("note: only this processor's widest instructions were tested; {}", avx2::UNAVAILABLE);
        return Ok(());
    };
    let runner = serde_json::json!(["env", format!("LD_PRELOAD={}", library.display())]);
    let runner = format!("target.'cfg(all())'.runner = {runner}");
    cargo(&["test", "--release", "--workspace", "--tests", "--quiet", "--config", &runner])
}
