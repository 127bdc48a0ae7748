//! The part of a report that is about one output.

use certnet::answers::{Chance, OutputStats};
use certnet::bound::{Bound, Line};
use certnet::text::{bound, counted, grouped, limits, number, shares};
use certnet::uq::{Bracket, Model};
use certnet::{Error, Guarantee, Output, Surrogate};

use super::Table;
use crate::{Bar, Figure, Plot, bars};

/// The most parameters in a table or among bars, and the most curves or drivers.
const SHOWN: usize = 10;
const FEW: usize = 4;
/// The steps along each main-effect curve.
const STEPS: u32 = 40;

pub(super) struct Section {
    pub name: String,
    pub figures: Table,
    /// A sentence on each threshold.
    pub events: Vec<String>,
    pub plots: Vec<Figure>,
    /// What the limits rest on, and the indices.
    pub sobol: Option<(String, Table)>,
    pub worst: Table,
    pub errors: Table,
}

impl Section {
    /// `independent` is the model under its distributions, unless the statistics came from the user's samples.
    pub fn new(
        model: &Surrogate,
        output: usize,
        found: &OutputStats,
        independent: Option<&Model>,
    ) -> Result<Self, Error> {
        let mut leaders: Vec<usize> = (0..model.parameters.len()).collect();
        let total = |parameter: usize| found.sobol_total.0.get(parameter).map_or(0.0, |entry| entry.1.value);
        leaders.sort_by(|&a, &b| total(b).total_cmp(&total(a)));
        let effects = independent.map(|under| main_effects(model, under, output, &leaders)).transpose()?;
        let figures = found.figures().into_iter().map(|(name, b)| [&[name, b.basis()][..], &limits(&b)].concat());
        Ok(Self {
            name: found.name.clone(),
            figures: Table::new(&["", "limits are", "value", "low", "high"], 2, figures),
            events: found.chances().map(|chance| event(&found.name, chance)).collect(),
            plots: [distribution(found), sobol_bars(found), effects].into_iter().flatten().collect(),
            sobol: sobol_table(found),
            worst: worst_cases(model, found, &leaders),
            errors: errors(&model.outputs[output]),
        })
    }
}

fn event(output: &str, chance: &Chance) -> String {
    let drivers = chance.drivers.iter().take(FEW).map(|driver| {
        format!(
            "{} (mean {} there, against {})",
            driver.parameter,
            number(driver.mean_in_event, 4),
            number(driver.mean, 4)
        )
    });
    let drivers = Vec::from_iter(drivers).join(", ");
    let drivers = if drivers.is_empty() { drivers } else { format!(" Its estimated drivers are {drivers}.") };
    format!("{}: {}.{drivers}", chance.label(output), chance.account())
}

fn distribution(found: &OutputStats) -> Option<Figure> {
    let histogram = found.histogram.as_ref()?;
    let (bins, width) = (histogram.density.len(), histogram.high - histogram.low);
    let edges = Vec::from_iter((0..=bins).map(|edge| histogram.low + width * edge as f64 / bins as f64));
    let plot = Plot::new("Distribution", &found.name, "density").histogram("samples", &edges, &histogram.density);
    // A distant threshold would squeeze the histogram out of sight.
    let near = found.chances().filter(|chance| (chance.threshold - found.mean.value).abs() < 3.0 * width);
    let mark =
        |plot: Plot, chance: &Chance| plot.vertical(&format!("threshold {}", chance.threshold), chance.threshold);
    Some(near.fold(plot.vertical("mean", found.mean.value), mark).figure())
}

fn sobol_bars(found: &OutputStats) -> Option<Figure> {
    let bar = |label, Bracket { value, low, high, .. }| Bar { label, value, bracket: Some((low, high)) };
    let totals =
        Vec::from_iter(found.ranking().into_iter().take(SHOWN).map(|(name, indices)| bar(name, indices.total)));
    (!totals.is_empty()).then(|| bars("Total Sobol indices, with their limits", "share of the variance", &totals))
}

fn sobol_table(found: &OutputStats) -> Option<(String, Table)> {
    let cell = |bracket: &Bracket| {
        let [value, low, high] = shares(bracket);
        format!("{value} [{low}, {high}]")
    };
    let ranking = found.ranking();
    let singles = ranking
        .iter()
        .take(SHOWN)
        .map(|(name, indices)| vec![name.clone(), cell(&indices.first), cell(&indices.total)]);
    let pairs =
        found.notable_pairs().map(|pair| vec![pair.parameters.join(" with "), cell(&pair.bracket), String::new()]);
    Some((
        ranking.first()?.1.total.basis(),
        Table::new(&["", "alone", "with all interactions"], 1, singles.chain(pairs)),
    ))
}

fn main_effects(model: &Surrogate, under: &Model, output: usize, leaders: &[usize]) -> Result<Figure, Error> {
    let title = "Main effects: the mean, with one parameter held";
    let mut plot = Plot::new(title, "position in the parameter's range, %", &model.outputs[output].name);
    let places = Vec::from_iter((0..=STEPS).map(|step| f64::from(step) / f64::from(STEPS)));
    for &leader in leaders.iter().take(FEW) {
        let (name, range) = (&model.parameters[leader].name, model.parameters[leader].range);
        let values = Vec::from_iter(places.iter().map(|place| range.from_unit(2.0 * place - 1.0)));
        let curve = places.iter().map(|place| 100.0 * place).zip(under.main_effect(output, leader, &values)?);
        plot = plot.line(&format!("{name}, {} to {}", number(range.low(), 6), number(range.high(), 6)), curve);
    }
    Ok(plot.figure())
}

fn worst_cases(model: &Surrogate, found: &OutputStats, leaders: &[usize]) -> Table {
    let ends = || found.min.iter().chain(&found.max);
    let values = ends().map(|end| limits(&end.bracket)[0].clone());
    let mut rows = vec![[found.name.clone()].into_iter().chain(values).collect()];
    for &leader in leaders.iter().take(SHOWN) {
        let values = ends().map(|end| number(end.point.0[leader].1, 6));
        rows.push([format!("at {}", model.parameters[leader].name)].into_iter().chain(values).collect());
    }
    if leaders.len() > SHOWN {
        rows.push(vec![format!("and {} more", grouped(leaders.len() - SHOWN)), "…".into(), "…".into()]);
    }
    Table::new(&["", "smallest", "largest"], 1, rows)
}

fn errors(output: &Output) -> Table {
    let rows = match &output.guarantee {
        Guarantee::Certified { polynomial, network } => {
            let lines = Line::ALL
                .into_iter()
                .map(|line| (line.name(), meaning(line), [polynomial, network].map(|l| l.line(line))));
            let charged = lines.filter(|line| line.2.iter().any(|&amount| amount > Bound::ZERO));
            let all = charged.chain([("certificate", "the sum", [polynomial.total(), network.total()])]);
            all.map(|(name, meaning, amounts)| [[name, meaning].map(String::from), amounts.map(bound)].concat())
                .collect()
        }
        Guarantee::Estimated { polynomial, network, .. } => {
            let seen = format!("on {} that the fit did not use", counted(polynomial.samples, "run"));
            vec![
                [["error".into(), seen], [polynomial, network].map(|estimate| format!("about {:.1e}", estimate.value))]
                    .concat(),
            ]
        }
    };
    Table::new(&["", "", "polynomial", "network"], 2, rows)
}

fn meaning(line: Line) -> &'static str {
    match line {
        Line::Remainder => "terms beyond the expansion",
        Line::Solver => "what the linear solves left",
        Line::Skipped => "small products never formed",
        Line::Dropped => "small terms removed",
        Line::Tail => "the rest of an infinite field",
        Line::Nodes => "nodes left out of an extreme",
        Line::Emulation => "network against polynomial",
        Line::Rounding => "floating point",
    }
}
