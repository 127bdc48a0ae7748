//! The parts of a report that are about the whole model.

use certnet::answers::{OutputStats, Stats};
use certnet::text::{bound, counted, limits, number};
use certnet::uq::{Distribution, Law};
use certnet::{Check, Guarantee, Output, Part, Surrogate};

use super::Table;

pub(super) fn subtitle(model: &Surrogate) -> String {
    let (outputs, parameters) = (counted(model.outputs.len(), "output"), counted(model.parameters.len(), "parameter"));
    let work = counted(model.record.solves, if model.record.unknowns == 0 { "run" } else { "solve" });
    let (weights, version) = (counted(model.network.weights(), "weight"), env!("CARGO_PKG_VERSION"));
    format!(
        "A surrogate of {outputs} in {parameters}, from {work}: polynomials, and a ReLU network of {weights}. Report by certnet {version}."
    )
}

pub(super) fn summary(model: &Surrogate, stats: &Stats) -> Table {
    let row = |(output, found): (&Output, &OutputStats)| {
        let error = match &output.guarantee {
            Guarantee::Certified { polynomial, .. } => format!("≤ {}", bound(polynomial.total())),
            Guarantee::Estimated { polynomial, .. } => format!("about {:.1e}", polynomial.value),
        };
        let ends = found.min.iter().chain(&found.max).map(|extreme| extreme.bracket);
        let figures = [found.mean, found.std].into_iter().chain(ends).map(|bracket| limits(&bracket)[0].clone());
        [output.name.clone(), format!("{:.2e}", output.tolerance), error].into_iter().chain(figures).collect()
    };
    let heading = ["output", "tolerance", "polynomial's error", "mean", "std", "min", "max"];
    Table::new(&heading, 1, model.outputs.iter().zip(&stats.outputs).map(row))
}

/// A row for each parameter, and one for all weights of a field.
pub(super) fn parameters(model: &Surrogate, stats: &Stats) -> Table {
    let law = |at: usize| stats.parameters.get(at).map_or("as sampled".into(), |prior| describe(&prior.distribution));
    let all: Vec<_> = model.parameters.iter().enumerate().map(|(at, parameter)| (parameter, law(at))).collect();
    let rows = all.chunk_by(|a, b| a.0.field.is_some() && a.0.field == b.0.field && a.1 == b.1).map(|run| {
        let ((first, law), (last, _)) = (&run[0], &run[run.len() - 1]);
        let name = if run.len() > 1 { format!("{} … {}", first.name, last.name) } else { first.name.clone() };
        vec![name, law.clone(), number(first.range.low(), 9), number(first.range.high(), 9)]
    });
    Table::new(&["name", "distribution", "from", "to"], 2, rows)
}

fn describe(distribution: &Distribution) -> String {
    let short = |x: f64| number(x, 6);
    match distribution.law() {
        Law::Uniform => "uniform".into(),
        Law::LogUniform => "log-uniform".into(),
        Law::Triangular { mode } => format!("triangular, mode {}", short(mode)),
        Law::Beta { alpha, beta } => format!("beta, α {}, β {}", short(alpha), short(beta)),
        Law::Normal { mean, std } => format!("truncated normal, mean {}, std {}", short(mean), short(std)),
        Law::LogNormal { mu, sigma } => format!("truncated lognormal, μ {}, σ {}", short(mu), short(sigma)),
    }
}

pub(super) fn part(part: &Part) -> String {
    let size = Vec::from_iter(part.size.iter().map(|&side| number(side, 4))).join(" × ");
    let regions = Vec::from_iter(part.regions.iter().map(|region| region.0.as_str())).join(", ");
    let regions = if regions.is_empty() { regions } else { format!(" Its regions are {regions}.") };
    format!("The part measures {size} m, in {} (P{}).{regions}", counted(part.cells, "cell"), part.order)
}

pub(super) fn findings(model: &Surrogate, check: &Check) -> Table {
    let columns = [
        ("output", true),
        ("form", true),
        ("worst error found", true),
        ("bound there", model.is_certified()),
        ("the mesh's own error", check.outputs.iter().any(|output| output.mesh_error.is_some())),
    ];
    let mut rows = Vec::new();
    for output in &check.outputs {
        for finding in &output.findings {
            let cells = [
                output.name.clone(),
                finding.form.name().into(),
                format!("{:.2e}", finding.error),
                finding.bound.map(bound).unwrap_or_default(),
                output.mesh_error.map(|estimate| format!("about {:.1e}", estimate.value)).unwrap_or_default(),
            ];
            rows.push(cells.into_iter().zip(columns).filter_map(|(cell, (_, shown))| shown.then_some(cell)).collect());
        }
    }
    Table::new(&Vec::from_iter(columns.into_iter().filter_map(|(name, shown)| shown.then_some(name))), 2, rows)
}
