//! The `certnet` command.

use std::process::ExitCode;

/// A build takes and frees large blocks in quick turns. This allocator keeps them, which spares a tenth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    certnet_cli::run(std::env::args_os()).into()
}
