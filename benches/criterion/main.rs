//! `cargo bench -p certnet-benches [FILTER]`: the library alone, for comparing one commit with another.
//!
//! `RAYON_NUM_THREADS` sets the number of threads. The scripts in `peers/` compare with other programs.

mod build;
mod evaluation;
mod solves;

use std::path::Path;
use std::time::Duration;

use certnet::{BuildOptions, Parameter, Progress, Source, Surrogate};
use criterion::Criterion;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Examples with their tolerances: a small and a large Taylor polynomial, and a Chebyshev one.
const MODELS: [(&str, f64); 3] = [("fourier-2d", 1e-4), ("fourier-2d", 1e-5), ("thermal-block-2x2", 1e-3)];

fn example(name: &str) -> Source {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
    Source::read(examples.join(name).with_extension("toml")).expect("the example is in the repository")
}

fn surrogate(source: &Source, tol: f64) -> Surrogate {
    let options = BuildOptions { tol: Some(tol), ..BuildOptions::default() };
    certnet::build(source, &options, Progress::SILENT).expect("the example builds")
}

fn random_points(parameters: &[Parameter], rows: usize) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let values = parameters.iter().cycle().take(rows * parameters.len());
    values.map(|parameter| parameter.range.from_unit(rng.random_range(-1.0..1.0))).collect()
}

fn main() {
    let quick = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200));
    let mut criterion = quick.measurement_time(Duration::from_secs(1)).configure_from_args();
    build::run(&mut criterion);
    evaluation::run(&mut criterion);
    solves::run(&mut criterion);
    criterion.final_summary();
}
