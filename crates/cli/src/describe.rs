//! A model as text that a person reads at a glance.

use certnet::bound::{Bound, Ledger, Line};
use certnet::{Guarantee, Output, Part, Surrogate};

use crate::text::{bound, columns, counted, grouped, listed, number, shortened};

/// What `build` and `info` print.
pub fn describe(model: &Surrogate) -> String {
    let record = &model.record;
    let names: Vec<_> = model.parameters.iter().map(|parameter| &parameter.name).collect();
    let work = match record.unknowns {
        0 => counted(record.solves, "run"),
        unknowns => format!("{}, {}", counted(unknowns, "unknown"), counted(record.solves, "solve")),
    };
    let network = &model.network;
    let (weights, units) = (counted(network.weights(), "weight"), counted(network.units(), "unit"));
    let mut facts = vec![
        ("problem", model.source.path().display().to_string()),
        ("parameters", format!("{}: {}", grouped(names.len()), listed(&names))),
    ];
    facts.extend(record.part.iter().flat_map(part_facts));
    facts.push(("build", format!("{work}, {} s", number(record.seconds, 2))));
    facts.push(("network", format!("{weights}, {units}, depth {}", network.depth())));

    let mut text: String = facts.iter().map(|(label, fact)| format!("{label:12}{fact}\n")).collect();
    for table in [output_table(model), ledger_table(model)].iter().filter(|table| !table.is_empty()) {
        text += &format!("\n{table}");
    }
    text += &format!("\n{}\n", model.coverage());
    for note in &record.notes {
        text += &format!("Note: {note}\n");
    }
    if let Some(shortfall) = record.shortfall {
        text += &format!("{shortfall}\n");
    }
    text + &reduced_advice(model)
}

fn reduced_advice(model: &Surrogate) -> String {
    let Some(reduced) = &model.reduced else { return String::new() };
    let seen = model.outputs.iter().zip(&reduced.largest_bounds);
    let seen = seen.map(|(output, seen)| format!("{} {:.1e}", shortened(&output.name), seen.value));
    format!(
        "The model has a reduced form, with a proven bound at each point: certnet eval MODEL POINTS --form reduced\n\
         Its largest bounds at {} were: {}.\n",
        counted(reduced.largest_bounds[0].samples, "fresh point"),
        listed(&Vec::from_iter(seen)),
    )
}

fn part_facts(part: &Part) -> Vec<(&'static str, String)> {
    let (measure, unit) = [("length", "m"), ("area", "m^2"), ("volume", "m^3")][part.size.len().clamp(1, 3) - 1];
    let size = Vec::from_iter(part.size.iter().map(|&side| number(side, 4))).join(" x ");
    let (volume, cells, power) = (number(part.volume, 4), counted(part.cells, "cell"), number(part.power, 4));
    let mut facts =
        vec![("part", format!("{size} m, {measure} {volume} {unit}, {cells} (P{}), total power {power}", part.order))];
    if !part.regions.is_empty() {
        let regions = part.regions.iter().map(|(name, volume)| format!("{name} {} {unit}", number(*volume, 4)));
        facts.push(("regions", listed(&Vec::from_iter(regions))));
    }
    facts
}

/// A heading, then for each output its name, guarantee, nominal value, tolerance, terms and the two forms' errors.
pub fn output_rows(model: &Surrogate) -> Vec<Vec<String>> {
    let heading = ["output", "guarantee", "nominal", "tolerance", "terms", "polynomial error", "network error"];
    let row = |output: &Output| {
        let errors = match &output.guarantee {
            Guarantee::Certified { polynomial, network } => {
                [polynomial, network].map(|ledger| format!("<= {}", bound(ledger.total())))
            }
            Guarantee::Estimated { polynomial, network, .. } => {
                [polynomial, network].map(|estimate| format!("about {:.1e}", estimate.value))
            }
        };
        let figures =
            [number(output.nominal, 7), format!("{:.2e}", output.tolerance), grouped(output.response.terms())];
        [shortened(&output.name), output.guarantee.name().into()].into_iter().chain(figures).chain(errors).collect()
    };
    [heading.map(String::from).into()].into_iter().chain(model.outputs.iter().map(row)).collect()
}

fn output_table(model: &Surrogate) -> String {
    columns(&output_rows(model), 2)
}

/// A row for each certified form, and a column for each line that some form is charged.
fn ledger_table(model: &Surrogate) -> String {
    let mut ledgers: Vec<(String, &str, &Ledger)> = Vec::new();
    for output in &model.outputs {
        if let Guarantee::Certified { polynomial, network } = &output.guarantee {
            ledgers.extend([(shortened(&output.name), "polynomial", polynomial), (String::new(), "network", network)]);
        }
    }
    if ledgers.is_empty() {
        return String::new();
    }
    let charged = |line: &Line| ledgers.iter().any(|(_, _, ledger)| ledger.line(*line) > Bound::ZERO);
    let lines: Vec<Line> = Line::ALL.into_iter().filter(charged).collect();
    let heading = ["ledger", ""].into_iter().chain(lines.iter().map(|line| line.name())).chain(["bound"]);
    let mut rows = vec![heading.map(String::from).collect()];
    for (name, form, ledger) in ledgers {
        let amounts = lines.iter().map(|&line| ledger.line(line)).chain([ledger.total()]).map(bound);
        rows.push([name, form.into()].into_iter().chain(amounts).collect());
    }
    columns(&rows, 2)
}
