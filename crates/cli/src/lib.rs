//! The `certnet` command as a library: arguments, tables, printing and progress. Start at [`run`].
//!
//! It holds no mathematics. Each subcommand is one file in `commands/`.
//!
//! ```
//! let status = certnet_cli::run(["certnet", "info", "no-such-model.certnet"]);
//! assert_eq!(status, certnet_cli::Status::BadInput as u8);
//! ```

mod commands;
mod console;
mod describe;
mod error;
mod interrupt;
mod output;
mod server;
pub mod table;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};

use clap::Parser;
use rayon::ThreadPoolBuilder;

pub use certnet::text;
#[cfg(feature = "explain")]
pub use commands::PursuitError;
#[cfg(feature = "explain")]
pub use commands::explain::{self, ExplainError};
pub use commands::{describe_check, describe_inference, describe_stats, fix_output, read_data};
pub use console::Console;
pub use describe::{describe, output_rows};
pub use error::{Error, Status};
pub use output::OutputFile;

/// The stack of each thread: what a main thread has on Linux.
pub const STACK: usize = 8 << 20;

/// Polynomial and ReLU-network surrogates of parametric PDEs, with a proven bound on their error.
#[derive(Parser)]
#[command(name = "certnet", bin_name = "certnet", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print the result as one JSON object
    #[arg(long, global = true, display_order = 101)]
    json: bool,
}

const AFTER_HELP: &str = "\
To start:
  certnet new plate
  certnet build plate.toml

Exit status: 0 done, 2 bad input, 3 tolerance not reached, 1 anything else.";

/// Runs a command line, whose first word is the program's name, and returns the exit status.
///
/// It acts as the whole process: it takes over Ctrl-C, and sizes the global thread pool.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { Status::BadInput } else { Status::Done } as u8;
        }
    };
    interrupt::listen();
    reuse_freed_memory();
    // A panic has printed its own message.
    let status = match panic::catch_unwind(AssertUnwindSafe(|| execute(arguments))).unwrap_or(Ok(Status::Failed)) {
        Ok(status) => status,
        Err(error) if error.is_closed_pipe() || interrupt::status().is_some() => Status::Done,
        Err(error) => {
            let _ = writeln!(io::stderr(), "{}", error.render(in_colour()));
            error.status()
        }
    };
    interrupt::status().unwrap_or(status as u8)
}

/// glibc returns each freed block of over 128 KiB to the system, and pays a page fault for every 4 KiB of the next one,
/// until it has seen a larger block freed (`man mallopt`, `M_MMAP_THRESHOLD`). This one is never touched.
fn reuse_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(16 << 20)));
}

fn in_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

fn execute(Arguments { command, threads, json }: Arguments) -> Result<Status, Error> {
    let pool = || ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).stack_size(STACK);
    if threads.is_some() {
        // Threads that a command starts itself use the global pool. It can be sized only once in a process.
        let _ = pool().build_global();
    }
    // Inside a pool, a parallel loop starts on the calling thread, and does not wait for another to wake.
    pool().build()?.install(|| command.run(&Console::new(json)))
}
