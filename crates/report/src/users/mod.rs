//! The page that an engineer hands to a reviewer.

mod overview;
mod picture;
mod section;

use askama::Template;
use certnet::answers::{Stats, StatsOptions};
use certnet::text::counted;
use certnet::{Check, CheckOptions, Error, Progress, Solver, Step, Surrogate};

use self::picture::{Picture, pictures};
use self::section::Section;
use crate::{Figure, Plot};

/// The bins of each output's histogram.
const BINS: usize = 60;
/// The most points in the plot of a solution on a line.
const PROFILE_POINTS: usize = 1000;

/// What a report holds beyond the model itself.
#[derive(Clone, Debug, Default)]
pub struct ReportOptions {
    /// The thresholds, quantiles and distributions. The range and a histogram are always included.
    pub stats: StatsOptions,
    /// Whether to add what [`Surrogate::check`] finds.
    pub check: bool,
}

/// Text in rows. The first `left` columns are words, and the others numbers.
#[derive(Template)]
#[template(path = "table.html")]
struct Table {
    heading: Vec<&'static str>,
    rows: Vec<Vec<String>>,
    left: usize,
}

impl askama::filters::HtmlSafe for Table {}

impl Table {
    fn new(heading: &[&'static str], left: usize, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self { heading: heading.to_vec(), rows: rows.into_iter().collect(), left }
    }
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    model: &'a Surrogate,
    stats: &'a Stats,
    title: String,
    subtitle: String,
    summary: Table,
    notes: Vec<String>,
    parameters: Table,
    check: Option<Table>,
    solves: String,
    is_broken: bool,
    part: String,
    pictures: Vec<Picture>,
    profile: Option<Figure>,
    sections: Vec<Section>,
}

/// One self-contained HTML page: what is known of the model's error, its statistics with plots, and its mesh.
pub fn report(model: &Surrogate, options: &ReportOptions, progress: Progress<'_>) -> Result<String, Error> {
    let stats = model.stats(&StatsOptions { range: true, bins: BINS, ..options.stats.clone() }, progress)?;
    let hunt = CheckOptions { run_simulator: options.stats.run_simulator, ..CheckOptions::default() };
    let check = options.check.then(|| model.check(&hunt, progress)).transpose()?;
    let independent = (!stats.parameters.is_empty()).then(|| model.under(&stats.parameters));
    let section = |output: usize| {
        progress.report(Step::of("drawing", output, model.outputs.len()))?;
        Section::new(model, output, &stats.outputs[output], independent.as_ref())
    };
    let (pictures, profile) = if model.record.part.is_some() { solution(model)? } else { Default::default() };
    let shortfall = model.record.shortfall.map(|shortfall| shortfall.to_string());
    let page = Page {
        model,
        stats: &stats,
        title: model.source.path().file_stem().unwrap_or_default().to_string_lossy().into(),
        subtitle: overview::subtitle(model),
        summary: overview::summary(model, &stats),
        notes: shortfall.iter().chain(&model.record.notes).chain(&stats.notes).cloned().collect(),
        parameters: overview::parameters(model, &stats),
        check: check.as_ref().map(|check| overview::findings(model, check)),
        solves: counted(check.as_ref().map_or(0, |check| check.solves), "true solve"),
        is_broken: check.as_ref().is_some_and(Check::is_broken),
        part: model.record.part.as_ref().map(overview::part).unwrap_or_default(),
        pictures,
        profile,
        sections: (0..model.outputs.len()).map(section).collect::<Result<_, _>>()?,
    };
    Ok(page.to_string())
}

/// The true solution at the centre of the box: as pictures, or on a line as a plot.
fn solution(model: &Surrogate) -> Result<(Vec<Picture>, Option<Figure>), Error> {
    let solver = Solver::of(model, false)?;
    let u = solver.solution(&Vec::from_iter(model.parameters.iter().map(|parameter| parameter.range.centre())))?;
    let mesh = solver.meshed().ok_or(Error::NoMesh)?.space().mesh();
    let u = &u[..mesh.nodes().len()];
    if mesh.dimension() > 1 {
        return Ok((pictures(mesh, u), None));
    }
    let mut nodes: Vec<_> = mesh.nodes().iter().map(|node| node[0]).zip(u.iter().copied()).collect();
    nodes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let plot = Plot::new("The solution u, with each parameter at mid-range", "x", "u");
    let plot = match nodes.len().div_ceil(PROFILE_POINTS) {
        1 => plot.line_with_points("nodes", nodes),
        step => plot.line("", nodes.iter().step_by(step).chain(nodes.last()).copied()),
    };
    Ok((Vec::new(), Some(plot.figure())))
}
