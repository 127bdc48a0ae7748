//! Values and gradients of both forms: batches on each instruction set, and single points.

use std::cell::LazyCell;
use std::hint::black_box;

use certnet::Surrogate;
use certnet::eval::{Evaluator, InstructionSet, NetworkEvaluator, PolynomialEvaluator};
use criterion::{Criterion, Throughput};

use crate::{MODELS, example, random_points, surrogate};

const BATCH: usize = 16_384;

fn evaluator(model: &Surrogate, form: &str, set: InstructionSet) -> Evaluator {
    if form == "network" {
        return Evaluator::clone(&NetworkEvaluator::new(&model.network, &model.ranges()).with_instructions(set));
    }
    let responses = Vec::from_iter(model.outputs.iter().map(|output| output.response.clone()));
    Evaluator::clone(&PolynomialEvaluator::new(&responses, &model.ranges()).with_instructions(set))
}

pub fn run(criterion: &mut Criterion) {
    let batches = InstructionSet::available().into_iter().map(|set| (set, BATCH));
    let cases = Vec::from_iter(batches.chain([(InstructionSet::default(), 1)]));
    for (name, tol) in MODELS {
        let model = LazyCell::new(|| surrogate(&example(name), tol));
        for form in ["polynomial", "network"] {
            let mut group = criterion.benchmark_group(format!("evaluation/{name}/{tol:e}/{form}"));
            for &(set, rows) in &cases {
                let prepared = LazyCell::new(|| (evaluator(&model, form, set), random_points(&model.parameters, rows)));
                group.throughput(Throughput::Elements(rows as u64));
                group.bench_function(format!("values/{}/{rows}", set.name()), |bencher| {
                    let (evaluator, points) = &*prepared;
                    bencher.iter(|| evaluator.evaluate(black_box(points)).expect("the points are in the box"));
                });
                group.bench_function(format!("gradients/{}/{rows}", set.name()), |bencher| {
                    let (evaluator, points) = &*prepared;
                    bencher.iter(|| evaluator.differentiate(black_box(points)).expect("the points are in the box"));
                });
            }
        }
    }
}
