//! `[parameters]`, `[fields]` and `[definitions]`.

use certnet_gpc::Range;

use super::column_name;
use super::item::{Item, Table};
use crate::formula::{Context, Scope, is_name};
use crate::{Cause, Distribution, Error, Field, Kernel, Leaf, Modes, Parameter, limits};

const DEFAULT_TRUNCATE: f64 = 4.0;

/// Declares every name first, so that the order of the sections does not matter.
pub(super) fn read(file: &Table, scope: &mut Scope, listed: usize) -> Result<(Vec<Parameter>, Vec<Field>), Error> {
    let has_mesh = file.get("mesh").is_some();
    let singles = file.entries_of("parameters")?;
    for (position, item) in singles.iter().enumerate() {
        if has_mesh || file.get("system").is_some() {
            check_name(*item)?;
        }
        check_count(*item, position + 1)?;
        scope.declare(&column_name(item.key, item.key_span)?, Leaf::Parameter(position), item.key_span)?;
    }
    let (mut declared, mut count) = (Vec::new(), singles.len());
    for (position, item) in file.entries_of("fields")?.into_iter().enumerate() {
        check_name(item)?;
        let table = item.table(&["count", "basis", "amplitude", "decay", "covariance", "distribution", "truncate"])?;
        let size = table.require("count", "count = 20")?;
        let infinite = size.as_str().is_some_and(|word| word.trim().eq_ignore_ascii_case("infinite"));
        if infinite && (file.get("system").is_some() || file.get("model").is_some()) {
            return Err(size.span().invalid("an infinite field needs a [mesh]", "give `count` a number"));
        }
        let finite = || size.whole(1).map_err(|_| size.mistyped("a whole number, 1 or more, or \"infinite\""));
        let weights = count..count.saturating_add(if infinite { listed.max(1) } else { finite()? });
        count = weights.end;
        check_count(size, count)?;
        scope.declare(item.key, Leaf::Field(position), item.key_span)?;
        for (j, weight) in (1..).zip(weights.clone()) {
            scope.declare(&format!("{}{j}", item.key), Leaf::Parameter(weight), item.key_span)?;
        }
        declared.push((table, weights, infinite));
    }
    for item in file.entries_of("definitions")? {
        check_name(item)?;
        scope.define(item.text()?, item.key_span)?;
    }
    let reserved = ["x", "y", "z", "pi", "j"];
    scope.close(if has_mesh { &reserved[..4 + usize::from(!declared.is_empty())] } else { &[] })?;

    let mut parameters = singles.into_iter().map(|item| parameter(item, scope)).collect::<Result<Vec<_>, _>>()?;
    let mut fields = Vec::new();
    for (table, weights, infinite) in declared {
        let (name, span) = (table.item.key, table.item.key_span);
        let truncate = truncation(&table, scope)?;
        let distribution =
            truncate.map_or(Distribution::Uniform, |cut| Distribution::Normal { mean: 0.0, std: 1.0 / cut });
        let field = Some(fields.len());
        let weight = |j| Parameter { name: format!("{name}{j}"), range: Range::UNIT, distribution, field, span };
        parameters.extend((1..=weights.len()).map(weight));
        fields.push(Field {
            name: name.into(),
            weights,
            infinite,
            modes: modes(&table, scope, infinite)?,
            truncate,
            span,
        });
    }
    Ok((parameters, fields))
}

fn check_name(item: Item) -> Result<(), Error> {
    let remedy = "use letters, digits and _, start with a letter, and avoid `and`, `or` and `not`";
    if is_name(item.key) {
        Ok(())
    } else {
        Err(item.key_span.invalid(format!("a formula could not use the name {:?}", item.key), remedy))
    }
}

fn check_count(item: Item, count: usize) -> Result<(), Error> {
    let cause = || Cause::Limit { what: "the number of parameters", limit: limits::PARAMETERS, remedy: "use fewer" };
    if count <= limits::PARAMETERS { Ok(()) } else { Err(item.span().error(cause())) }
}

fn parameter(item: Item, scope: &mut Scope) -> Result<Parameter, Error> {
    let name = item.key;
    let (range, distribution) = if item.is_table() {
        let table = item.table(&[["range", "distribution"].as_slice(), &SHAPE_KEYS].concat())?;
        let range = range(name, table.require("range", "range = [0.5, 2]")?, scope)?;
        (range, distribution(&table, range, scope)?)
    } else if item.is_list() {
        (range(name, item, scope)?, Distribution::Uniform)
    } else {
        let remedy = format!("write {name} = {{ range = [low, high] }}, or put a fixed value under [definitions]");
        return Err(item.span().invalid(format!("the parameter `{name}` has no range"), remedy));
    };
    Ok(Parameter { name: name.into(), range, distribution, field: None, span: item.key_span })
}

fn range(name: &str, item: Item, scope: &mut Scope) -> Result<Range, Error> {
    let [low, high] = item.members()[..] else {
        return Err(item.mistyped("two numbers with decimal points, [low, high]"));
    };
    let (low, high) = (low.number(scope)?, high.number(scope)?);
    Range::new(low, high).ok_or_else(|| {
        let (fault, remedy) = if low > high {
            ("reversed", format!("write [{high}, {low}]"))
        } else if low == high {
            ("a single value", "widen it, or put a fixed value under [definitions]".into())
        } else {
            ("too narrow or too wide for double precision", "rescale the parameter".into())
        };
        item.span().invalid(format!("the range of `{name}` is {fault}"), remedy)
    })
}

const SHAPE_KEYS: [&str; 7] = ["mean", "std", "mu", "sigma", "mode", "alpha", "beta"];

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Uniform,
    LogUniform,
    Triangular,
    Beta,
    Normal,
    LogNormal,
}

const FAMILIES: [(&str, Family); 6] = [
    ("uniform", Family::Uniform),
    ("normal", Family::Normal),
    ("loguniform", Family::LogUniform),
    ("lognormal", Family::LogNormal),
    ("triangular", Family::Triangular),
    ("beta", Family::Beta),
];

fn distribution(table: &Table, range: Range, scope: &mut Scope) -> Result<Distribution, Error> {
    let family =
        table.optional("distribution", |item| item.choice("distribution", &FAMILIES))?.unwrap_or(Family::Uniform);
    let word = table.get("distribution").and_then(Item::as_str).unwrap_or("uniform");
    let of_logarithm = family == Family::LogNormal && (table.get("mu").is_some() || table.get("sigma").is_some());
    let used: &[&str] = match family {
        Family::Uniform | Family::LogUniform => &[],
        Family::Triangular => &["mode"],
        Family::Beta => &["alpha", "beta"],
        Family::LogNormal if of_logarithm => &["mu", "sigma"],
        Family::Normal | Family::LogNormal => &["mean", "std"],
    };
    if let Some(item) = SHAPE_KEYS.iter().filter(|key| !used.contains(key)).find_map(|key| table.get(key)) {
        let remedy = if used.is_empty() {
            "remove it, or set `distribution`".into()
        } else {
            format!("give {}", used.join(" and "))
        };
        return Err(item
            .key_span
            .invalid(format!("`{}` does not belong to this {word} distribution", item.key), remedy));
    }
    let misfit = |remedy: &str| {
        let fault = format!(
            "the {word} distribution of `{}` does not fit its range [{}, {}]",
            table.item.key,
            range.low(),
            range.high()
        );
        Err(table.item.span().invalid(fault, remedy))
    };
    let mean = || table.require("mean", "mean = 15, std = 3");
    let std = || table.require("std", "mean = 15, std = 3");
    Ok(match family {
        Family::Uniform => Distribution::Uniform,
        Family::LogUniform if range.low() <= 0.0 => return misfit("start the range above zero"),
        Family::LogUniform => Distribution::LogUniform,
        Family::Triangular => match table.optional("mode", |item| item.number(scope))?.unwrap_or(range.centre()) {
            mode if range.contains(mode) => Distribution::Triangular { mode },
            _ => return misfit("put `mode` inside the range"),
        },
        Family::Beta => {
            let [alpha, beta] = ["alpha", "beta"].map(|key| table.require(key, "alpha = 2, beta = 5")?.positive(scope));
            Distribution::Beta { alpha: alpha?, beta: beta? }
        }
        Family::Normal => Distribution::Normal { mean: mean()?.number(scope)?, std: std()?.positive(scope)? },
        Family::LogNormal if range.low() < 0.0 => return misfit("start the range at zero or above"),
        Family::LogNormal if of_logarithm => {
            let [mu, sigma] = ["mu", "sigma"].map(|key| table.require(key, "mu = 0, sigma = 0.5"));
            Distribution::LogNormal { mu: mu?.number(scope)?, sigma: sigma?.positive(scope)? }
        }
        Family::LogNormal => {
            let (mean, std) = (mean()?.positive(scope)?, std()?.positive(scope)?);
            let variance = (std / mean).powi(2).ln_1p();
            if !variance.is_normal() {
                return misfit("bring `mean` and `std` nearer in size");
            }
            Distribution::LogNormal { mu: mean.ln() - variance / 2.0, sigma: variance.sqrt() }
        }
    })
}

fn truncation(field: &Table, scope: &mut Scope) -> Result<Option<f64>, Error> {
    let choices = [("uniform", false), ("normal", true)];
    if field.optional("distribution", |item| item.choice("distribution of weights", &choices))? != Some(true) {
        return field.forbid(&["truncate"], "without distribution = \"normal\"").map(|()| None);
    }
    let cut = |item: Item| {
        Some(item.number(scope)?)
            .filter(|cut| (0.1..=40.0).contains(cut))
            .ok_or_else(|| item.mistyped("from 0.1 to 40"))
    };
    Ok(Some(field.optional("truncate", cut)?.unwrap_or(DEFAULT_TRUNCATE)))
}

fn modes(field: &Table, scope: &mut Scope, infinite: bool) -> Result<Modes, Error> {
    if let Some(item) = field.get("covariance") {
        field.forbid(&["basis", "amplitude", "decay"], "with `covariance`")?;
        if infinite {
            let fault = "no bound is known on the sum of infinitely many Karhunen-Loeve modes";
            return Err(item
                .key_span
                .invalid(fault, "give `count` a number; the build reports the variance that it keeps"));
        }
        let table = item.table(&["kind", "length", "std"])?;
        let kernels = [
            ("exponential", Kernel::Exponential),
            ("matern32", Kernel::Matern32),
            ("matern52", Kernel::Matern52),
            ("gaussian", Kernel::Gaussian),
        ];
        return Ok(Modes::Covariance {
            kernel: table.require("kind", "kind = \"matern32\"")?.choice("covariance", &kernels)?,
            lengths: table.require("length", "length = 0.3")?.list(|length| length.positive(scope))?,
            std: table.require("std", "std = 0.05")?.positive(scope)?,
        });
    }
    let sine = |item: &Item| item.as_str().is_some_and(|word| word.trim().eq_ignore_ascii_case("sine"));
    let basis =
        field.get("basis").filter(|item| !sine(item)).map(|item| item.formula(scope, Context::Basis)).transpose()?;
    let amplitude = field.optional("amplitude", |item| item.number(scope))?.unwrap_or(1.0);
    let decay = field.optional("decay", |item| item.number(scope))?.unwrap_or(0.0);
    if infinite && decay <= 1.0 {
        let fault =
            format!("with decay = {decay}, the terms of the infinite field `{}` have no finite sum", field.item.key);
        return Err(field
            .get("decay")
            .unwrap_or(field.item)
            .span()
            .invalid(fault, "set `decay` above 1, or give `count` a number"));
    }
    Ok(Modes::Series { basis, amplitude, decay })
}
