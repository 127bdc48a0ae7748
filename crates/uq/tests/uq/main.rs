//! Each answer against closed forms, and against quadrature of a true model that is not a polynomial.

mod extremes;
mod fixing;
mod infer;
mod moments;
mod sampling;

use std::f64::consts::PI;
use std::sync::atomic::{AtomicUsize, Ordering};

use certnet_bound::Bound;
use certnet_gpc::{Basis, MultiIndex, Polynomial, Range, Response};
use certnet_uq::{Accuracy, Distribution, Law, Model, Reading, Reference, Request, SILENT, Statistics};

fn polynomial(basis: Basis, terms: &[(&[u32], f64)]) -> Polynomial {
    Polynomial::new(basis, terms[0].0.len(), terms.iter().map(|(degrees, c)| (MultiIndex::from_degrees(degrees), *c)))
}

fn model(response: Response, error: f64, distributions: &[Distribution]) -> Model {
    Model::new([(response, Accuracy::Proven(Bound::of(error)))], distributions.to_vec())
}

fn on(low: f64, high: f64, law: Law) -> Distribution {
    Distribution::new(Range::new(low, high).unwrap(), law).unwrap()
}

fn uniform(count: usize) -> Vec<Distribution> {
    vec![Distribution::uniform(Range::UNIT); count]
}

fn answer(model: &Model, request: &Request) -> Statistics {
    model.statistics(request, SILENT).unwrap().remove(0)
}

/// One of each family, and some that are narrow, lopsided or singular.
fn families() -> Vec<Distribution> {
    vec![
        on(0.5, 2.0, Law::Uniform),
        on(1e-3, 10.0, Law::LogUniform),
        on(-1.0, 3.0, Law::Triangular { mode: 0.0 }),
        on(-1.0, 3.0, Law::Triangular { mode: 3.0 }),
        on(0.0, 1.0, Law::Beta { alpha: 2.5, beta: 40.0 }),
        on(0.0, 1.0, Law::Beta { alpha: 0.6, beta: 1.5 }),
        on(5.0, 25.0, Law::Normal { mean: 12.0, std: 3.0 }),
        on(5.0, 25.0, Law::Normal { mean: 12.0, std: 0.2 }),
        on(5.0, 25.0, Law::Normal { mean: -7.0, std: 3.0 }),
        on(0.0, 8.0, Law::LogNormal { mu: 0.3, sigma: 0.6 }),
    ]
}

/// Nodes and weights for a distribution: the tanh-sinh rule on its density, split where that has a kink.
fn quadrature(distribution: &Distribution, nodes: i32) -> Vec<(f64, f64)> {
    let (low, high) = (distribution.range().low(), distribution.range().high());
    let density = |x: f64| match distribution.law() {
        Law::Uniform => 1.0,
        Law::LogUniform => 1.0 / x,
        Law::Triangular { mode } => ((x - low) / (mode - low)).min((high - x) / (high - mode)),
        Law::Beta { alpha, beta } => (x - low).powf(alpha - 1.0) * (high - x).max(0.0).powf(beta - 1.0),
        Law::Normal { mean, std } => (-0.5 * ((x - mean) / std).powi(2)).exp(),
        Law::LogNormal { mu, sigma } => (-0.5 * ((x.ln() - mu) / sigma).powi(2)).exp() / x,
    };
    let parts = match distribution.law() {
        Law::Triangular { mode } if mode < high => vec![(low, mode), (mode, high)],
        _ => vec![(low, high)],
    };
    let node = |(a, b): (f64, f64), i: i32| {
        let s = 3.8 * f64::from(i) / f64::from(nodes);
        let x = a + (b - a) / (1.0 + (-PI * s.sinh()).exp());
        (x, density(x) * (b - a) * s.cosh() / (0.5 * PI * s.sinh()).cosh().powi(2))
    };
    let rule: Vec<_> = parts.iter().flat_map(|&part| (-nodes..=nodes).map(move |i| node(part, i))).collect();
    let mass: f64 = rule.iter().map(|node| node.1).sum();
    rule.into_iter().map(|(x, weight)| (x, weight / mass)).collect()
}

/// The true model 1 / (2 + y_0 + y_1 / 2).
fn truth(y: &[f64]) -> f64 {
    1.0 / (2.0 + y[0] + 0.5 * y[1])
}

/// Its Taylor polynomial, and the sum of the terms left out, which is its exact worst error.
fn taylor(order: u32) -> (Response, f64) {
    let choose = |n: u32, k: u32| (0..k).map(|i| f64::from(n - i) / f64::from(i + 1)).product::<f64>();
    let term = |a: u32, b: u32| {
        (
            MultiIndex::from_degrees(&[a, b]),
            0.5 * choose(a + b, a) * (-0.5f64).powi(a as i32) * (-0.25f64).powi(b as i32),
        )
    };
    let terms = (0..=order).flat_map(|a| (0..=order - a).map(move |b| term(a, b)));
    (Response::Single(Polynomial::new(Basis::Monomial, 2, terms)), 2.0 * 0.75f64.powi(order as i32 + 1) + 1e-13)
}

/// [`truth`] with a stated error that it really makes, and a count of its uses.
#[derive(Default)]
struct Solver {
    error: f64,
    points: AtomicUsize,
}

impl Reference for Solver {
    fn read(&self, points: &[f64]) -> Result<Vec<Reading>, Box<dyn std::error::Error + Send + Sync>> {
        self.points.fetch_add(points.len() / 2, Ordering::Relaxed);
        Ok(points.chunks(2).map(|y| Reading { value: truth(y) + 0.99 * self.error, error: self.error }).collect())
    }
}

fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
