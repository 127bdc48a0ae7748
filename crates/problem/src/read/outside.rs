//! `[system]` and `[model]`: models that come from outside.

use std::collections::HashSet;
use std::time::Duration;

use super::column_name;
use super::item::{Item, Table};
use crate::formula::{Context, Scope, Text};
use crate::{Cause, Error, MatrixSystem, Model, Output, Runner, Scaled, Simulator, Suggestion, limits};

pub(super) fn system(file: &Table, item: Item, scope: &mut Scope) -> Result<(Model, Vec<Output>), Error> {
    let table = item.table(&["matrices", "loads"])?;
    let matrices = sum(table.require("matrices", "matrices = [{ file = \"A.mtx\", factor = \"k\" }]")?, scope)?;
    let loads = sum(table.require("loads", "loads = [{ file = \"f.mtx\" }]")?, scope)?;
    let vectors = |table: &Table, scope: &mut Scope| {
        let vector = table.require("vector", "vector = \"q.mtx\"")?;
        if vector.as_str().is_some() {
            return Ok(vec![scaled(vector, table.get("factor"), scope)?]);
        }
        table.forbid(&["factor"], "beside a list of vectors")?;
        sum(vector, scope)
    };
    let example = "[outputs] t = { vector = \"q.mtx\" }";
    let (vectors, outputs) = super::outputs(file, scope, &["vector", "factor", "abs_tol"], example, vectors)?;
    Ok((Model::System(MatrixSystem { matrices, loads, outputs: vectors, span: item.span() }), outputs))
}

/// A list of files, each alone or with a factor.
fn sum(item: Item, scope: &mut Scope) -> Result<Vec<Scaled>, Error> {
    item.list(|term| {
        if !term.is_table() {
            return scaled(term, None, scope);
        }
        let table = term.table(&["file", "factor"])?;
        scaled(table.require("file", "file = \"A.mtx\"")?, table.get("factor"), scope)
    })
}

fn scaled(file: Item, factor: Option<Item>, scope: &mut Scope) -> Result<Scaled, Error> {
    let one = || Ok(Text { key: "factor".into(), formula: "1".into(), span: file.span(), verbatim: false });
    let factor = scope.compile(&factor.map_or_else(one, Item::text)?, Context::Factor)?;
    Ok(Scaled { file: file.locate(file.string()?.into()), factor })
}

pub(super) fn simulator(file: &Table, item: Item, scope: &mut Scope) -> Result<(Model, Vec<Output>), Error> {
    let table = item.table(&["command", "umbridge", "files", "outputs", "timeout", "parallel", "version", "store"])?;
    let runner = table.at_most_one(&["command", "umbridge", "files"])?;
    let runner = runner.map(|item| Ok::<_, Error>(item.locate(self::runner(item)?))).transpose()?;
    let timeout = table.optional("timeout", |item| {
        Duration::try_from_secs_f64(item.positive(scope)?)
            .ok()
            .filter(|time| time.as_secs() < 1 << 32)
            .ok_or_else(|| item.mistyped("a time in seconds, under a century"))
    })?;
    let parallel = table.optional("parallel", |item| match item.whole(1)? {
        runs if runs <= limits::PARALLEL_RUNS => Ok(runs),
        _ => Err(item.span().error(Cause::Limit {
            what: "`parallel`",
            limit: limits::PARALLEL_RUNS,
            remedy: "use fewer",
        })),
    })?;
    let store = table.optional("store", Item::string)?.map(String::from);
    let version = table.optional("version", |item| Ok(item.text()?.formula))?;

    let mut seen = HashSet::new();
    let mut outputs = table.require("outputs", "outputs = [\"drag\", \"lift\"]")?.list(|item| {
        let (name, span) = (item.string()?, item.span());
        if !seen.insert(name) {
            return Err(span.invalid(format!("the output `{name}` is listed twice"), "rename one of them"));
        }
        Ok(Output { name: column_name(name, span)?, abs_tol: None, span })
    })?;
    for entry in file.entries_of("outputs")? {
        let Some(position) = outputs.iter().position(|output| output.name == entry.key) else {
            let known = outputs.iter().map(|output| output.name.as_str());
            return Err(entry.key_span.error(Suggestion::unknown("output", entry.key, known)));
        };
        outputs[position].abs_tol = entry.table(&["abs_tol"])?.optional("abs_tol", |item| item.positive(scope))?;
    }
    Ok((Model::Simulator(Simulator { runner, timeout, parallel, version, store, span: item.span() }), outputs))
}

fn runner(item: Item) -> Result<Runner, Error> {
    Ok(match item.key {
        "command" if !item.is_list() => {
            return Err(item.mistyped("a list of the program and its arguments, as in [\"python3\", \"sim.py\"]"));
        }
        "command" => {
            let words =
                item.list(|word| word.as_str().map_or_else(|| Ok(word.text()?.formula), |word| Ok(word.into())))?;
            item.members()[0].string()?;
            Runner::Command(words)
        }
        "umbridge" => {
            let table = item.table(&["url", "name", "config"])?;
            let config = table.optional("config", |config| config.entries().and_then(|_| config.json()))?;
            Runner::UmBridge {
                url: table.require("url", "url = \"http://localhost:4242\"")?.string()?.into(),
                name: table.optional("name", Item::string)?.unwrap_or("forward").into(),
                config: config.unwrap_or_else(|| serde_json::json!({})),
            }
        }
        _ => {
            let table = item.table(&["points", "results"])?;
            let path = |key| table.require(key, "points = \"points.csv\", results = \"results.csv\"")?.string();
            let (points, results) = (path("points")?, path("results")?);
            if points == results {
                return Err(item.span().invalid("the points would overwrite the results", "name two different files"));
            }
            Runner::Files { points: points.into(), results: results.into() }
        }
    })
}
