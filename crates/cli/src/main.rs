//! The `certnet` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    certnet_cli::run(std::env::args_os()).into()
}
