//! Whole builds, and the network's share of them.

use std::cell::LazyCell;
use std::hint::black_box;

use certnet_construct::compact;
use criterion::{Criterion, SamplingMode};

use crate::{MODELS, example, surrogate};

pub fn run(criterion: &mut Criterion) {
    for (name, tol) in MODELS {
        let mut group = criterion.benchmark_group(format!("build/{name}/{tol:e}"));
        group.sampling_mode(SamplingMode::Flat);
        let source = example(name);
        let model = LazyCell::new(|| surrogate(&source, tol));
        group.bench_function("whole", |bencher| bencher.iter(|| surrogate(black_box(&source), tol)));
        group.bench_function("network", |bencher| {
            let outputs = model.outputs.iter().map(|output| (output.response.clone(), 0.15 * output.tolerance));
            let (responses, budgets): (Vec<_>, Vec<_>) = outputs.unzip();
            bencher.iter(|| compact(black_box(&responses), &budgets));
        });
    }
}
