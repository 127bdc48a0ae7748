//! Published benchmarks: our value beside theirs, from the problem files in `examples/`.
//!
//! The meshes differ from the published ones, so each comparison allows a stated share for discretisation.

use certnet::answers::StatsOptions;
use certnet::{BuildOptions, Form, Progress, Solver, Source};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Finding, Kind, Settings};
use crate::Result;

/// ∫ u for −Δu = 1 on the unit square with u = 0 around it, from its Fourier series.
const POISSON_INTEGRAL: f64 = 0.035_144_25;

/// An example with some of its text replaced.
fn example(text: &str, changes: &[(&str, &str)]) -> Result<Source> {
    let mut text = text.to_owned();
    for (old, new) in changes {
        if !text.contains(old) {
            return Err(format!("the example no longer holds `{old}`").into());
        }
        text = text.replacen(old, new, 1);
    }
    Ok(Source::new("example.toml", &text))
}

/// Records whether our value is within `share` of the `known` one.
fn compare(finding: &mut Finding, what: &str, known: f64, share: f64, ours: f64, remark: &str) {
    let difference = (ours / known - 1.0).abs();
    let measured = format!("{ours:.8}{remark}, which differs by {difference:.1e}.");
    finding.check(
        Kind::Compared,
        format!("{what} is {known:.8}, to {share:.0e} of it."),
        measured,
        difference <= share,
    );
}

/// An estimate of the mean for uniform parameters, with its standard error and the proven bracket in words.
///
/// A polynomial's mean is known exactly, but may be off by its whole bound. True solves estimate the difference.
fn mean(source: &Source, tolerance: f64) -> Result<(f64, String)> {
    const SAMPLES: usize = 128;
    let options = BuildOptions { tol: Some(tolerance), ..Default::default() };
    let surrogate = certnet::build(source, &options, Progress::SILENT)?;
    let options = StatsOptions { quantiles: Vec::new(), range: false, ..Default::default() };
    let bracket = surrogate.stats(&options, Progress::SILENT)?.outputs[0].mean;

    let (mut rng, ranges) = (ChaCha8Rng::seed_from_u64(1), surrogate.ranges());
    let draws = ranges.iter().cycle().take(SAMPLES * ranges.len());
    let points: Vec<f64> = draws.map(|range| range.from_unit(rng.random_range(-1.0..1.0))).collect();
    let values = solve(source, &points)?.into_iter().zip(surrogate.evaluate(Form::Polynomial, &points)?);
    let errors: Vec<f64> = values.map(|(exact, polynomial)| exact - polynomial).collect();
    let shift = errors.iter().sum::<f64>() / SAMPLES as f64;
    let variance = errors.iter().map(|error| (error - shift).powi(2)).sum::<f64>() / (SAMPLES * (SAMPLES - 1)) as f64;
    // Half a last digit keeps the printed limits outside the proven ones.
    let (error, low, high) = (variance.sqrt(), bracket.low - 5e-7, bracket.high + 5e-7);
    let remark = format!(
        " (an estimate with standard error {error:.0e}; on this mesh the mean is proven to be in [{low:.6}, {high:.6}])"
    );
    Ok((bracket.value + shift, remark))
}

fn solve(source: &Source, points: &[f64]) -> Result<Vec<f64>> {
    Ok(Solver::new(source)?.solve(points, Progress::SILENT)?)
}

pub fn cookies(settings: &Settings) -> Result<Finding> {
    const POINTS: [[f64; 8]; 3] = [
        [-0.595; 8],
        [-0.2, -0.2, -0.3, -0.4, -0.5, -0.6, -0.7, -0.8],
        [
            -0.239_397_864_733_73,
            -0.866_100_456_591_26,
            -0.210_862_753_156_87,
            -0.926_043_041_031_62,
            -0.600_025_316_121_12,
            -0.556_774_230_534_56,
            -0.775_464_084_416_58,
            -0.769_576_205_187_06,
        ],
    ];
    const PUBLISHED: [(&str, f64); 3] = [
        ("The published output at the centre of the box", 0.062_255_257_529_767),
        ("The published output at (-0.2, -0.2, -0.3, ..., -0.8)", 0.057_255_765_237_302_92),
        ("The published output at the test point (-0.239, -0.866, ..., -0.770)", 0.069_337_175_588_391_11),
    ];
    let (cells, share) = settings.size((120, 4e-3), (240, 1e-3));
    let source = example(include_str!("../../../examples/cookies.toml"), &[("30, 30", &format!("{cells}, {cells}"))])?;
    let mut finding = Finding::new(format!(
        "UM-Bridge's cookies problem, examples/cookies.toml, with P1 elements on {cells} x {cells} squares. The published \
         values are for Q1 elements on 400 x 400. Neither mesh follows the discs."
    ));
    for ((what, published), ours) in PUBLISHED.into_iter().zip(solve(&source, POINTS.as_flattened())?) {
        compare(&mut finding, what, published, share, ours, "");
    }
    let (ours, bracket) = mean(&source, settings.size(3e-2, 1e-2))?;
    compare(&mut finding, "The published mean", 0.064_202_367_186_117, share, ours, &bracket);
    Ok(finding)
}

pub fn cosine(settings: &Settings) -> Result<Finding> {
    let (count, tolerance, share) = settings.size((30, 1e-2, 2e-4), (100, 2e-3, 3e-5));
    let changes = [("[mesh]", "[mesh]\norder = 2"), ("count = 30", &format!("count = {count}"))];
    let source = example(include_str!("../../../examples/cosine.toml"), &changes)?;
    let mut finding = Finding::new(format!(
        "The cosine expansion of Eigel, Gittelson, Schwab and Zander (2014), examples/cosine.toml, with {count} terms and \
         P2 elements on 32 x 32 squares. Since the source is 1, the mean of the integral of u is the squared energy norm."
    ));
    let centre = solve(&source, &vec![0.0; count])?[0];
    compare(&mut finding, "By its Fourier series, the integral at y = 0", POISSON_INTEGRAL, 1e-5, centre, "");
    let (ours, bracket) = mean(&source, tolerance)?;
    compare(&mut finding, "The square of the published norm 0.190117", 0.190_117 * 0.190_117, share, ours, &bracket);
    Ok(finding)
}

pub fn thermal_blocks(_: &Settings) -> Result<Finding> {
    let mut finding = Finding::new(
        "pyMOR's thermal blocks with P2 elements, and that of RBniCS's first tutorial with P1, from examples/. \
         Neither source prints a value, so these are cases with closed forms.",
    );
    let blocks = [
        (2, include_str!("../../../examples/thermal-block-2x2.toml")),
        (3, include_str!("../../../examples/thermal-block-3x3.toml")),
    ];
    for (side, text) in blocks {
        let ours = solve(&example(text, &[("[mesh]", "[mesh]\norder = 2")])?, &vec![0.25; side * side])?[0];
        let what = format!("With {side} x {side} blocks of conductivity 0.25, the integral of u");
        compare(&mut finding, &what, POISSON_INTEGRAL / 0.25, 1e-5, ours, "");
    }
    let flux = 0.75;
    let base = solve(&example(include_str!("../../../examples/thermal-block-disc.toml"), &[])?, &[1.0, flux])?[0];
    compare(&mut finding, "With mu = (1, 0.75), RBniCS's output", 4.0 * flux * flux, 1e-12, flux * base, "");
    Ok(finding)
}
