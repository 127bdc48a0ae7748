//! Section 3.2: squares and products, in exact rationals.

use certnet_construct::paper::{self, Approximation};
use certnet_relu::{Network, Rational, rational};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::finding::largest;
use super::{Chart, Finding, Kind, Settings};
use crate::Result;

const ACCURACIES: [f64; 3] = [1e-1, 1e-4, 1e-10];

/// Units and weights together, as Corollary 3.3 counts them.
pub fn size(network: &Network) -> f64 {
    (network.units() + network.weights()) as f64
}

/// What Corollary 3.3 allows for n factors and the accuracy δ, as size and depth. Its constants follow from counting:
/// a product has 57 units and weights a level, and m + 1 layers, for m ≤ 1 + log₄(2n / δ).
pub fn allowance(n: f64, delta: f64) -> [f64; 2] {
    let precision = (n / delta).ln().max(3.0);
    [100.0 * n * precision, 5.0 * n.ln() * precision]
}

fn square_of_side(range: f64) -> [Vec<Rational>; 4] {
    [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|corner| corner.map(|x| rational(range * x)).into())
}

fn distance(a: &Rational, b: &Rational) -> f64 {
    (a - b).to_f64().value().abs()
}

/// A point of [-1, 1]^n with coordinates so near ±1 that their product, and each error in it, stays large.
fn hard_point(rng: &mut ChaCha8Rng, n: u32) -> Vec<Rational> {
    let coordinate = |_| {
        let sign = if rng.random() { 1.0 } else { -1.0 };
        rational(sign * (1.0 - rng.random_range(0.0..(2.0 / f64::from(n)))))
    };
    (0..n).map(coordinate).collect()
}

/// The largest distance of the outputs from the last of x_1, x_1 x_2, …, at some hard points.
fn sampled_error(n: u32, points: usize, outputs: impl Fn(&[Rational]) -> Vec<Rational>) -> f64 {
    let mut rng = ChaCha8Rng::seed_from_u64(n.into());
    largest((0..points).map(|_| {
        let x = hard_point(&mut rng, n);
        let mut products = x.clone();
        (1..x.len()).for_each(|at| products[at] = &products[at - 1] * &x[at]);
        largest(outputs(&x).iter().rev().zip(products.iter().rev()).map(|(found, exact)| distance(found, exact)))
    }))
}

/// (3.4) and (3.5).
pub fn square(settings: &Settings) -> Result<Finding> {
    let last = settings.size(8, 12);
    let (mut equal, mut shaped, mut errors) = (0, 0, Vec::new());
    for m in 0..=last {
        let network = (settings.constructions.square)(m)?.network;
        let error = network.pieces(&[vec![Rational::ZERO], vec![Rational::ONE]]).distance(|x| x[0].sqr());
        equal += u32::from(error == Rational::ONE / Rational::from(4u64 << (2 * m)));
        errors.push((f64::from(1 << m), error.to_f64().value()));
        let kinks = paper::sawtooth(m)?.breakpoints(Rational::ZERO, Rational::ONE);
        let is_sawtooth = kinks.len() == 1 + (1 << m)
            && kinks.iter().zip(0u32..).all(|(kink, k)| kink.values[0] == Rational::from(k % 2));
        shaped += u32::from(is_sawtooth && (network.depth(), network.units()) == (m as usize, 4 * m as usize));
    }
    let mut finding = Finding::new("The supremum is computed on each piece between the network's exact breakpoints.");
    let tally = |count| format!("for {count} of the {} values of m from 0 to {last}.", last + 1);
    finding.check(
        Kind::Exact,
        "sup |x² − f_m(x)| = 2^(−2m−2) on [0, 1].",
        format!("equal {}", tally(equal)),
        equal == last + 1,
    );
    let claim = "g_m is a sawtooth of 2^m pieces, and f_m has m layers of four units.";
    finding.check(Kind::Exact, claim, format!("true {}", tally(shaped)), shaped == last + 1);
    finding
        .charts
        .push(Chart::log_log("The error of the square", "pieces", "sup error").series("exact", errors).predicted(-2.0));
    Ok(finding)
}

/// Proposition 3.1.
pub fn product(settings: &Settings) -> Result<Finding> {
    let build = settings.constructions.product;
    let mut finding = Finding::new(
        "The square is cut into the polygons on which the network is affine. Since a b is a saddle, the supremum lies \
         on their edges, where it is computed.",
    );
    for (range, delta) in [(2.0, settings.size(0.04, 0.002)), (5.0, 0.5)] {
        let Approximation { network, error: bound } = build(range, delta)?;
        let pieces = network.pieces(&square_of_side(range));
        let (error, count) = (pieces.distance(|x| &x[0] * &x[1]), pieces.corners().len());
        finding.check(
            Kind::Exact,
            format!("|×̃(a, b) − a b| ≤ δ = {delta} for |a|, |b| ≤ M = {range}."),
            format!("{error} over {count} polygons, against a proven {}.", rational(bound.get())),
            error <= rational(bound.get()) && bound.get() <= delta,
        );
    }
    let networks = (1..=30).map(|digits| Ok((f64::from(digits), build(1.0, 0.1f64.powi(digits))?.network)));
    let networks = networks.collect::<Result<Vec<_>>>()?;
    let share = largest(networks.iter().map(|(digits, network)| size(network) / (digits * 10f64.ln())));
    finding.check(
        Kind::Exact,
        "Units and weights, and so layers, are at most 100 log(1 / δ).",
        format!("at most {share:.0} log(1 / δ), for δ from 1e-1 to 1e-30."),
        share <= 100.0,
    );
    let sizes = networks.iter().map(|(digits, network)| (*digits, size(network)));
    let chart = Chart::log_log("The size of a product", "digits, log₁₀(1 / δ)", "units and weights");
    finding.charts.push(chart.series("counted", sizes).predicted(1.0));
    Ok(finding)
}

/// Lemma 3.2.
pub fn growth(settings: &Settings) -> Result<Finding> {
    let (steps, mut cases, mut held) = (settings.size(6, 10), 0, 0);
    for epsilon in [0.0, 3.0 / 1024.0, 0.01, 0.5, 7.0].map(rational) {
        let (mut a, mut bound) = (Rational::ONE, Rational::ONE + &epsilon + &epsilon);
        for _ in 0..steps {
            (a, bound) = (a.sqr() + &epsilon, bound.sqr());
            (cases, held) = (cases + 1, held + u32::from(a <= &bound - &epsilon));
        }
    }
    let mut finding = Finding::new("a_0 = 1 and a_(j+1) = a_j² + ε, for five ε from 0 to 7.");
    let measured = format!("true in {held} of {cases} cases, up to j = {steps}.");
    finding.check(Kind::Exact, "a_j ≤ (1 + 2ε)^(2^j) − ε.", measured, held == cases);
    Ok(finding)
}

/// Corollary 3.3.
pub fn tree(settings: &Settings) -> Result<Finding> {
    let build = settings.constructions.product_tree;
    let counts = settings.size(&[2, 3, 8, 33][..], &[2, 3, 8, 33, 100, 1000]);
    let mut chart = Chart::log_log("The size of a tree", "factors, n", "units and weights");
    let (mut proven, mut found, mut shares) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    for delta in ACCURACIES {
        let mut sizes = Vec::new();
        for &n in counts {
            let Approximation { network, error } = build(n, delta)?;
            proven.push(error.get() / delta);
            if n <= 100 {
                found.push(sampled_error(n, 100usize.div_ceil(n as usize), |x| network.exact(x)) / error.get());
            }
            let [most_size, most_depth] = allowance(n.into(), delta);
            shares[0].push(size(&network) / most_size);
            shares[1].push(network.depth() as f64 / most_depth);
            sizes.push((f64::from(n), size(&network)));
        }
        chart = chart.series(&format!("δ = {delta:e}"), sizes);
    }
    let last = counts[counts.len() - 1];
    let mut finding = Finding::new(format!("n from 2 to {last}, and δ from 1e-1 to 1e-10."));
    let corners = build(2, 0.01)?.network.pieces(&square_of_side(1.0));
    let magnitude =
        largest(corners.corners().iter().flatten().map(|corner| distance(&corner.values[0], &Rational::ZERO)));
    let proven = largest(proven);
    finding.check(
        Kind::Rigorous,
        "The error is at most δ, since each product keeps [-1, 1] and so the errors only add up.",
        format!("the proven error is at most {proven:.2} δ; the largest product on [-1, 1]² is {magnitude}."),
        proven <= 1.0 && magnitude <= 1.0,
    );
    let found = largest(found);
    let measured = format!("at most {found:.2} of it, in rationals at points near the corners, for n ≤ 100.");
    finding.check(Kind::Sampled, "No point breaks the proven error.", measured, found <= 1.0);
    let [of_size, of_depth] = shares.map(largest);
    finding.check(
        Kind::Exact,
        "Size ≤ 100 n log(n / δ), and depth ≤ 5 log n · log(n / δ).",
        format!("at most {of_size:.2} and {of_depth:.2} of those."),
        of_size <= 1.0 && of_depth <= 1.0,
    );
    finding.charts.push(chart.predicted(1.0));
    Ok(finding)
}

/// Remark 3.4.
pub fn chain(settings: &Settings) -> Result<Finding> {
    let (delta, counts) = (1e-4, settings.size(&[2, 4, 8, 16][..], &[2, 4, 8, 16, 32, 64]));
    let (mut found, mut shares, mut depths) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    for &n in counts {
        let (Approximation { network, error }, factors) = (paper::product_chain(n, delta)?, f64::from(n));
        let complete = network.outputs() == n as usize && error.get() <= delta;
        found.push(if complete { sampled_error(n, 3, |x| network.exact(x)) / error.get() } else { f64::NAN });
        shares.push(network.depth() as f64 / (factors * (factors / delta).ln()));
        depths[0].push((factors, network.depth() as f64));
        depths[1].push((factors, paper::product_tree(n, delta)?.network.depth() as f64));
    }
    let ([chain, tree], found, share) = (depths, largest(found), largest(shares));
    let mut finding = Finding::new(format!("n from 2 to {}, and δ = 1e-4.", counts[counts.len() - 1]));
    let measured = format!("at most {found:.2} of the proven error, in rationals at points near the corners.");
    finding.check(Kind::Sampled, "The chain gives every partial product to within δ.", measured, found <= 1.0);
    let measured = format!(
        "{share:.2} of that; {} layers against the tree's {}.",
        chain[chain.len() - 1].1,
        tree[tree.len() - 1].1
    );
    finding.check(Kind::Exact, "Its depth is at most n log(n / δ).", measured, share <= 1.0);
    let chart = Chart::log_log("Depth at equal error", "factors, n", "layers");
    finding.charts.push(chart.series("chain", chain).predicted(1.0).series("tree", tree));
    Ok(finding)
}

/// Remark 3.5.
pub fn steps(settings: &Settings) -> Result<Finding> {
    let (mut found, mut shares) = (Vec::new(), Vec::new());
    for delta in ACCURACIES {
        let Approximation { network, error } = paper::step_product(delta)?;
        found.push(sampled_error(2, settings.size(100, 1000), |x| network.exact(x)) / error.get().min(delta));
        shares.push(network.wiring().units() as f64 / (5.0 * (2.0 - delta.log2())));
    }
    let (found, share) = (largest(found), largest(shares));
    let mut finding = Finding::new("a b on [-1, 1]², from the binary digits of a, for δ from 1e-1 to 1e-10.");
    let measured = format!("at most {found:.2} of the proven error, in rationals at random points.");
    finding.check(Kind::Sampled, "ReLU and binary-step units multiply to within δ.", measured, found <= 1.0);
    finding.check(
        Kind::Exact,
        "It takes at most 5 (2 + log₂(1 / δ)) units.",
        format!("{share:.2} of that."),
        share <= 1.0,
    );
    Ok(finding)
}
