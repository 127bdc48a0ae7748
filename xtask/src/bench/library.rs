//! `cargo xtask time-library`: the Rust library's side of `benches/peers/interfaces.py`.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use certnet::{BuildOptions, Form, Progress, Source};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::Result;

/// Print, as JSON, the seconds of a build and the points a second in batches of some sizes
#[derive(clap::Args)]
pub struct Args {
    problem: PathBuf,
    tol: f64,
    batches: Vec<usize>,
}

pub fn run(Args { problem, tol, batches }: Args) -> Result {
    let options = BuildOptions { tol: Some(tol), ..BuildOptions::default() };
    let build = || certnet::build(&Source::read(&problem)?, &options, Progress::SILENT);
    let model = build()?;
    let seconds = |_| {
        let start = Instant::now();
        black_box(build().is_ok());
        start.elapsed().as_secs_f64()
    };
    // Inside the pool, as the command and Python work.
    let mut figures = json!({ "build": rayon::scope(|_| (0..5).map(seconds).fold(f64::INFINITY, f64::min)) });
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for rows in batches {
        let parameters = model.parameters.iter().cycle().take(rows * model.parameters.len());
        let points = Vec::from_iter(parameters.map(|parameter| parameter.range.from_unit(rng.random_range(-1.0..1.0))));
        model.evaluate(Form::Polynomial, &points)?;
        let (start, mut done) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(300) {
            done += black_box(model.evaluate(Form::Polynomial, &points)?).len() / model.outputs.len();
        }
        figures[rows.to_string()] = json!(done as f64 / start.elapsed().as_secs_f64());
    }
    println!("{figures}");
    Ok(())
}
