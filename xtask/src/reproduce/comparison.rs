//! The paper's network against the compact one at equal error, and both against a trained network.

use certnet::{BuildOptions, Construction, Form, Progress, Solver, Source, Surrogate};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::finding::largest;
use super::training::{Samples, Trainer};
use super::{Chart, Finding, Kind, Settings, Verdict};
use crate::Result;

const PROBLEM: &str = include_str!("../../../examples/fourier-2d.toml");
/// Larger dense networks cannot be trained well in the time that this command has.
const LARGEST_TRAINED: usize = 100_000;

/// One network of the comparison. Errors are relative to the output at the centre.
struct Entry {
    weights: usize,
    depth: usize,
    bound: f64,
    found: f64,
}

/// Points of the cube: every other one is uniform, and the rest are corners, where errors are largest.
fn points(count: usize, dimension: usize, seed: u64) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let coordinate = |at: usize| {
        let y: f64 = rng.random_range(-1.0..1.0);
        if (at / dimension).is_multiple_of(2) { y } else { y.signum() }
    };
    (0..count * dimension).map(coordinate).collect()
}

fn entry(model: &Surrogate, test: Samples) -> Result<Entry> {
    let (output, network) = (&model.outputs[0], &model.network);
    let bound = output.guarantee.network_bound().ok_or("the problem is not certified")?.get() / output.nominal;
    let found = test.error(&model.evaluate(Form::Network, test.points)?) / output.nominal;
    Ok(Entry { weights: network.weights(), depth: network.depth(), bound, found })
}

pub fn networks(settings: &Settings) -> Result<Finding> {
    let source = Source::new("fourier-2d.toml", PROBLEM);
    let solver = Solver::new(&source)?;
    let (d, tested, trained_on) = (solver.parameters().len(), settings.size(512, 4096), settings.size(8192, 131_072));
    let test_points = points(tested, d, 1);
    let test = Samples { points: &test_points, values: &solver.solve(&test_points, Progress::SILENT)? };
    let build = |tol, construction| {
        certnet::build(&source, &BuildOptions { tol: Some(tol), construction, ..Default::default() }, Progress::SILENT)
    };
    let mut finding = Finding::new(format!(
        "examples/fourier-2d.toml, with {d} parameters. Errors are relative to the output at the centre, and are found \
         with true solves at {tested} points, half uniform and half corners. Trained networks are dense, with an affine \
         term, and learn {trained_on} such points from the finest polynomial. Each is the best of up to 48 designs, gets \
         about the same arithmetic, and has no proven error. Those over {LARGEST_TRAINED} weights are not trained."
    ));

    let tolerances = settings.size(&[1e-2, 1e-3, 1e-4][..], &[1e-2, 1e-3, 1e-4, 1e-5]);
    let (mut compact, mut paper, mut finest) = (Vec::new(), Vec::new(), None);
    for &tol in tolerances {
        let large = entry(&build(tol, Construction::Paper)?, test)?;
        let small = entry(finest.insert(build(tol, Construction::Compact)?), test)?;
        let ratio = large.weights as f64 / small.weights as f64;
        let (times, goal) = if tol <= 1e-4 { ("50 times fewer", 50.0) } else { ("fewer", 1.0) };
        finding.record(
            Kind::Exact,
            format!("At a proven error of {tol:e}, the compact network has {times} weights than the paper's."),
            format!(
                "{ratio:.1} times: {} weights in {} layers, against {} in {}.",
                small.weights, small.depth, large.weights, large.depth
            ),
            if ratio >= goal { Verdict::Holds } else { Verdict::NotReached },
        );
        compact.push(small);
        paper.push(large);
    }
    let entries = || compact.iter().zip(tolerances).chain(paper.iter().zip(tolerances));
    let [met, found] =
        [largest(entries().map(|(e, tol)| e.bound / tol)), largest(entries().map(|(e, _)| e.found / e.bound))];
    finding.check(
        Kind::Sampled,
        "Both networks meet each tolerance, and no true solve breaks their certificates.",
        format!("certificates are at most {met:.3} of the tolerance, and errors {found:.2} of the certificate."),
        met <= 1.0 && found <= 1.0,
    );

    let teacher = finest.ok_or("there is no tolerance")?;
    let all_points = points(trained_on + tested, d, 2);
    let samples = Samples { points: &all_points, values: &teacher.evaluate(Form::Polynomial, &all_points)? };
    let (training, validation) = samples.split(trained_on);
    let rivals = compact.iter().map(|entry| ("compact", entry)).chain(paper.iter().map(|entry| ("paper's", entry)));
    let mut rivals: Vec<_> =
        rivals.filter(|(_, entry)| entry.weights <= settings.size(5000, LARGEST_TRAINED)).collect();
    rivals.sort_by_key(|(_, entry)| entry.weights);
    let (mut trained, mut best) = (Vec::new(), f64::INFINITY);
    for (name, rival) in rivals {
        let steps = settings.size(5_000_000, 150_000_000) / (rival.weights + 4000);
        let (design, error) = Trainer::new(training, rival.weights).tune(steps, validation, test);
        let error = error / teacher.outputs[0].nominal;
        trained.push((rival.weights as f64, error));
        best = best.min(error);
        finding.record(
            Kind::Sampled,
            format!(
                "The {name} network of {} weights errs less than a trained one of at most that size.",
                rival.weights
            ),
            format!(
                "{:.1e} (proven: {:.1e}) against {best:.1e}. This size gave {error:.1e} with {design}, {steps} steps.",
                rival.found, rival.bound
            ),
            if rival.found < best { Verdict::Holds } else { Verdict::NotReached },
        );
    }
    let mut chart = Chart::log_log("Error against size", "weights", "relative error");
    for (name, entries) in [("compact", &compact), ("paper", &paper)] {
        chart = chart.series(&format!("{name}, proven"), entries.iter().map(|e| (e.weights as f64, e.bound)));
        chart = chart.series(&format!("{name}, found"), entries.iter().map(|e| (e.weights as f64, e.found)));
    }
    finding.charts.push(chart.series("trained, found", trained));
    Ok(finding)
}
