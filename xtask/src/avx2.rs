//! `cargo xtask avx2`: runs a program as on a processor that has AVX2 and no AVX-512.
//!
//! Our kernels, faer's and the peers' each choose their instructions by asking the processor, so `avx2.c` changes the
//! processor's answer.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Result;
use crate::tools::{command, execute};

/// Run a program with AVX-512 hidden, so that it and its children take their AVX2 paths
#[derive(clap::Args)]
pub struct Args {
    program: PathBuf,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Result {
    let library = library()?.ok_or(UNAVAILABLE)?;
    execute(command(args.program).args(args.arguments).env("LD_PRELOAD", library))
}

/// Why there may be no [`library`].
pub const UNAVAILABLE: &str = "hiding AVX-512 needs Linux, and `avx512f` and `cpuid_fault` in /proc/cpuinfo";

/// Compiles the library that hides AVX-512 when it is in `LD_PRELOAD`, if this machine can use it.
pub fn library() -> Result<Option<PathBuf>> {
    let processor = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    if !["avx512f", "cpuid_fault"].iter().all(|&flag| processor.split_whitespace().any(|word| word == flag)) {
        return Ok(None);
    }
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/avx2.c");
    let library = env::current_exe()?.with_file_name("hide-avx512.so");
    execute(command("cc").args(["-O2", "-shared", "-fPIC", "-o"]).args([&library, &source]))?;
    Ok(Some(library))
}
