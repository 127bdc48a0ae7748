//! True solves of fourier-2d, on its own mesh and on a finer one.

use std::cell::LazyCell;
use std::hint::black_box;

use certnet::{Progress, Solver, Source};
use criterion::{Criterion, SamplingMode, Throughput};

use crate::{example, random_points};

pub fn run(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("solves/fourier-2d");
    group.sampling_mode(SamplingMode::Flat);
    let original = example("fourier-2d");
    assert!(original.text().contains("[64, 64]"), "the mesh is set by replacing this text");
    for (cells, rows) in [(64, 256), (256, 32)] {
        let source = Source::new(original.path(), &original.text().replace("[64, 64]", &format!("[{cells}, {cells}]")));
        let solver = LazyCell::new(|| Solver::new(&source).expect("the example is well posed"));
        group.throughput(Throughput::Elements(rows as u64));
        group.bench_function(format!("{cells}x{cells}"), |bencher| {
            let points = random_points(solver.parameters(), rows);
            bencher.iter(|| solver.solve(black_box(&points), Progress::SILENT).expect("the points are in the box"));
        });
    }
}
