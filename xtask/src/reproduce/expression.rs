//! Theorem 3.6, and its counterpart for other bases.

use certnet_bound::Bound;
use certnet_construct::Construction;
use certnet_construct::paper::{self, Jacobi};
use certnet_eval::NetworkEvaluator;
use certnet_gpc::{Basis, MultiIndex, Polynomial, Range, Response};
use certnet_relu::Network;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::chart::sizes;
use super::finding::largest;
use super::pole::{AMPLITUDES, EXPONENTS, Pole, SETTING, Series};
use super::products::{allowance, size};
use super::{Chart, Finding, Kind, Settings};
use crate::Result;

/// The network's outputs at points of the cube, row by row.
pub fn evaluate(network: &Network, points: &[f64]) -> Result<Vec<f64>> {
    Ok(NetworkEvaluator::new(network, &vec![Range::UNIT; network.inputs()]).evaluate(points)?)
}

/// The network of Theorem 3.6 for one n.
struct Measured {
    n: f64,
    /// Proven, for every value of all the parameters.
    error: f64,
    /// The largest error that was found, as a share of that and the rounding.
    found: f64,
    size: f64,
    depth: f64,
    /// The size, depth and number of inputs, as a share of what the theorem allows.
    allowed: f64,
}

fn measure(settings: &Settings, pole: &Pole, series: &Series, p: f64, n: usize) -> Result<Measured> {
    let (indices, coefficients) = (&series.indices[..n], &series.coefficients[..n]);
    let inputs = indices.iter().flat_map(MultiIndex::factors).map(|factor| factor.variable + 1).max().unwrap_or(1);
    let terms = indices.iter().cloned().zip(coefficients.iter().map(|coefficient| coefficient.midpoint()));
    let polynomial = Polynomial::new(Basis::Monomial, inputs as usize, terms);
    let Construction { network, emulation, rounding } = (settings.constructions.holomorphic)(&polynomial, p)?;
    let stored: Bound = coefficients.iter().map(|coefficient| coefficient.radius()).sum();
    let error = series.errors[n].magnitude() + stored + emulation[0];

    // The truncation errs most at y = (1, 1, …), and the products inside the cube. Later parameters stay at 1.
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let coordinate = |at: u32| 1.0 - f64::from(at / inputs).powi(2) / 256.0 * rng.random_range(0.0..2.0);
    let points: Vec<f64> = (0..16 * inputs).map(coordinate).collect();
    let exact = |y: &[f64]| {
        let slack: f64 = (0..inputs).rev().map(|j| pole.b.get(j) * (1.0 - y[j as usize])).sum();
        (pole.gap.midpoint() + slack).recip()
    };
    let values = evaluate(&network, &points)?;
    let found = largest(points.chunks(inputs as usize).zip(values).map(|(y, value)| (exact(y) - value).abs()));

    // (3.18) and (3.19): the accuracies ε_j have a geometric mean above e^(−1/p), and none is below n^(−1/p).
    let (n, degree) = (n as f64, series.degree(n).max(2.0));
    let most = [n * allowance(degree, (-1.0 / p).exp())[0], allowance(degree, n.powf(-1.0 / p))[1], n];
    let counted = [size(&network), network.depth() as f64, f64::from(inputs)];
    let allowed = largest(counted.iter().zip(most).map(|(counted, most)| counted / most));
    // The last term is for the doubles of `exact`.
    let found = found / (error + rounding[0] + pole.gap.radius() * Bound::of(4.0) + Bound::gamma(64)).get();
    Ok(Measured { n, error: error.get(), found, size: counted[0], depth: counted[1], allowed })
}

/// Theorem 3.6.
pub fn holomorphic(settings: &Settings) -> Result<Finding> {
    let count = settings.size(1000, 10_000);
    let mut finding =
        Finding::new(format!("{SETTING} The error is the exact one of Λ_n plus the proven emulation error."));
    let mut size_chart = Chart::log_log(&format!("Size, b₁ = {}", AMPLITUDES[0]), "n", "units and weights");
    let mut depth_chart = Chart::log_log(&format!("Depth, b₁ = {}", AMPLITUDES[0]), "n", "layers");
    let mut all = Vec::new();
    for amplitude in AMPLITUDES {
        let mut errors = Chart::log_log(&format!("The network's proven error, b₁ = {amplitude}"), "n", "sup error");
        for (name, p) in EXPONENTS {
            let pole = Pole::summable(amplitude, p)?;
            let (series, counts) = (pole.leading(count), sizes(count).collect::<Vec<_>>());
            let runs =
                counts.par_iter().map(|&n| measure(settings, &pole, &series, p, n)).collect::<Result<Vec<_>>>()?;
            let curve = |value: fn(&Measured) -> f64| runs.iter().map(|run| (run.n, value(run))).collect::<Vec<_>>();
            let claim = format!("b_1 = {amplitude}, {name}: the error is O(n^(1 − 1/p)).");
            finding.rate(claim, &curve(|run| run.error), 1.0 - 1.0 / p);
            errors = errors.series(name, curve(|run| run.error)).predicted(1.0 - 1.0 / p);
            if amplitude == AMPLITUDES[0] {
                size_chart = size_chart.series(name, curve(|run| run.size));
                depth_chart = depth_chart.series(name, curve(|run| run.depth));
            }
            all.extend(runs);
        }
        finding.charts.push(errors);
    }
    let found = largest(all.iter().map(|run| run.found));
    let measured = format!("at most {found:.4} of it, from y = (1, 1, …) inward, for {} networks.", all.len());
    finding.check(Kind::Sampled, "No point breaks the proven error.", measured, found <= 1.0);

    let logs = |n: f64| n.ln() * n.ln().ln();
    let of_size = largest(all.iter().map(|run| run.size / (run.n * logs(run.n))));
    let of_depth = largest(all.iter().map(|run| run.depth / logs(run.n)));
    finding.check(
        Kind::Exact,
        "At most n inputs, with the size and depth that (3.18) takes from Corollary 3.3 and the degrees in Λ_n.",
        format!("size ≤ {of_size:.0} n log n log log n and depth ≤ {of_depth:.1} log n log log n, up to n = {count}."),
        largest(all.iter().map(|run| run.allowed)) <= 1.0,
    );
    let shape = |scale: fn(f64) -> f64| sizes(count).map(move |n| (n as f64, scale(n as f64) * logs(n as f64)));
    let times = |constant: f64| move |(n, value): (f64, f64)| (n, constant * value);
    finding.charts.push(size_chart.series("C n log n log log n", shape(|n| n).map(times(of_size))));
    finding.charts.push(depth_chart.series("C log n log log n", shape(|_| 1.0).map(times(of_depth))));
    Ok(finding)
}

/// A family's name, its α = β if it is not Chebyshev's, and its generating function Σ t^k φ_k(y).
type Family = (&'static str, Option<f64>, fn(f64, f64) -> f64);

const FAMILIES: [Family; 3] = [
    ("Chebyshev", None, |t, y| (1.0 - t * y) / (1.0 - 2.0 * t * y + t * t)),
    ("Legendre", Some(0.0), |t, y| (1.0 - 2.0 * t * y + t * t).sqrt().recip()),
    ("Jacobi, α = β = 1", Some(1.0), |t, y| {
        let root = (1.0 - 2.0 * t * y + t * t).sqrt();
        4.0 / (root * (1.0 - t + root) * (1.0 + t + root))
    }),
];

/// Section 4: Chebyshev, Legendre and Jacobi expansions.
pub fn other_bases(settings: &Settings) -> Result<Finding> {
    const RATIOS: [f64; 3] = [0.3, 0.1, 0.03];
    let count = settings.size(100, 500);
    let coefficient = |index: &MultiIndex| Basis::Monomial.value(index, &RATIOS);
    let terms: Vec<_> = certnet_gpc::theory::ranked(Some(3), coefficient)
        .take(count)
        .map(|index| {
            let value = coefficient(&index);
            (index, value)
        })
        .collect();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let points: Vec<f64> =
        (0..3 * 256).map(|_| rng.random_range(-1.3..1.3f64).clamp(-1.0, 1.0)).chain([1.0; 3]).collect();

    let mut finding = Finding::new(
        "Σ t^ν φ_ν(y) with t = (0.3, 0.1, 0.03), which the generating function of each family gives in closed form. \
         Each |φ_ν| is largest at y = 1, so the error of a truncation is known. The network may add as much again.",
    );
    let mut chart = Chart::log_log("The proven error", "units and weights", "sup error");
    for (name, exponent, generating) in FAMILIES {
        let exact = |y: &[f64]| RATIOS.iter().zip(y).map(|(&t, &y)| generating(t, y)).product::<f64>();
        // φ_k(1) is k + 1 for α = 1, and otherwise 1.
        let peak = |index: &MultiIndex| {
            index
                .factors()
                .iter()
                .map(|factor| 1.0 + exponent.unwrap_or(0.0) * f64::from(factor.degree))
                .product::<f64>()
        };
        let (mut curve, mut shares) = (Vec::new(), Vec::new());
        for kept in sizes(count).map(|n| &terms[..n]) {
            let truncation = exact(&[1.0; 3]) - kept.iter().rev().map(|(index, c)| c * peak(index)).sum::<f64>();
            let (network, error) = if let Some(exponent) = exponent {
                let built = Jacobi::new(exponent, exponent)?.network(3, kept, truncation)?;
                (built.network, built.error)
            } else {
                let response = Response::Single(Polynomial::new(Basis::Chebyshev, 3, kept.iter().cloned()));
                let built = paper::paper(&[response], &[truncation])?;
                (built.network, built.emulation[0])
            };
            let values = evaluate(&network, &points)?;
            let found = largest(points.chunks(3).zip(values).map(|(y, value)| (exact(y) - value).abs()));
            shares.push(found / (truncation + error.get().min(truncation)));
            curve.push((size(&network), truncation + error.get()));
        }
        let (share, (size, error)) = (largest(shares), curve[curve.len() - 1]);
        finding.check(
            Kind::Sampled,
            format!("{name}: a network keeps the expansion's accuracy."),
            format!(
                "errors reach {share:.2} of the bound, which falls to {error:.1e} at {count} terms and size {size}."
            ),
            share <= 1.0,
        );
        chart = chart.series(name, curve);
    }
    finding.charts.push(chart);
    Ok(finding)
}
