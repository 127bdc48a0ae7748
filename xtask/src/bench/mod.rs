//! `cargo xtask bench`: runs the scripts in `benches/peers`, and writes their results into `docs/figures.md`.

pub mod library;
mod page;
mod peers;

use std::fs;
use std::process::Stdio;
use std::time::Instant;

use crate::tools::{Environment, cargo, enter_root, python};
use crate::{Result, avx2};

const PAGE: &str = "docs/figures.md";
/// The status with which a script ends when it has said what it lacks.
const LACKS_A_PEER: i32 = 77;

/// Time certnet beside its peers, and rewrite the tables of docs/figures.md
#[derive(clap::Args)]
pub struct Args {
    /// Scripts in benches/peers, without .py [default: all that the page has a table for]
    topics: Vec<String>,
    /// Build and install nothing first
    #[arg(long)]
    no_install: bool,
    #[command(flatten)]
    environment: Environment,
}

pub fn run(args: Args) -> Result {
    enter_root()?;
    let known = page::topics(&fs::read_to_string(PAGE)?);
    if let Some(topic) = args.topics.iter().find(|topic| !known.contains(topic)) {
        return Err(format!("{PAGE} has no table `<!-- {topic} -->`; use one of: {}", known.join(", ")).into());
    }
    if !args.no_install {
        cargo(&["build", "--release"])?;
        args.environment.install(&["tests/requirements.txt", "benches/peers/requirements.txt"])?;
        peers::compile()?;
    }
    let mut faults = Vec::new();
    for topic in if args.topics.is_empty() { known } else { args.topics } {
        let start = Instant::now();
        match measure(&topic) {
            Ok(tables) => {
                println!("{topic}, in {:.0} s:\n{tables}", start.elapsed().as_secs_f64());
                certnet::write_file(PAGE, page::replace(&fs::read_to_string(PAGE)?, &topic, &tables)?)?;
            }
            Err(fault) => faults.push(format!("{topic} ({fault})")),
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(format!("these tables are unchanged: {}", faults.join(", ")).into()) }
}

/// Runs a topic's script, and returns its tables.
fn measure(topic: &str) -> Result<String> {
    let script = format!("benches/peers/{topic}.py");
    eprintln!("running {script}");
    let mut python = python()?;
    // These two pin OpenBLAS to slower kernels on some machines, which would flatter us.
    python.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
    if topic == "avx2" {
        python.envs(avx2::library()?.map(|library| ("LD_PRELOAD", library)));
    }
    let output = python.arg(&script).stderr(Stdio::inherit()).output();
    let output = output.map_err(|cause| format!("cannot run .venv's Python: {cause}; leave out --no-install"))?;
    match output.status.code() {
        Some(0) => page::tables(&String::from_utf8(output.stdout)?),
        Some(LACKS_A_PEER) => Err("it lacks what is named above".into()),
        _ => Err(output.status.to_string().into()),
    }
}
