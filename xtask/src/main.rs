//! The repository's own commands, run as `cargo xtask COMMAND`. Each has a module with its `Args` and its `run`.

mod avx2;
mod bench;
mod reproduce;
mod test;
mod tools;

use std::error::Error;
use std::process::ExitCode;

use clap::Parser;

/// What a command returns. An error is printed, and the exit status is then 1.
type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// The repository's own commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    Avx2(avx2::Args),
    Bench(bench::Args),
    Reproduce(reproduce::Args),
    Test(test::Args),
    #[command(hide = true)]
    TimeLibrary(bench::library::Args),
}

fn run(command: Command) -> Result {
    match command {
        Command::Avx2(args) => avx2::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Reproduce(args) => reproduce::run(args),
        Command::Test(args) => test::run(args),
        Command::TimeLibrary(args) => bench::library::run(args),
    }
}

fn main() -> ExitCode {
    match Command::try_parse().map(run) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        Err(usage) => usage.exit(),
    }
}
