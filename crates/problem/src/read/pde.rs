//! `[mesh]`, `[equation]`, `[[boundary]]` and their outputs.

use super::item::{Item, Table};
use crate::formula::{Context, Scope, Text};
use crate::{
    Boundary, BoundaryKind, Cause, Diffusion, Error, Geometry, Located, Mesh, Output, Pde, Piece, Quantity, Selector,
    Support, limits,
};

const UNITS: [(&str, f64); 9] = [
    ("m", 1.0),
    ("km", 1e3),
    ("cm", 1e-2),
    ("mm", 1e-3),
    ("um", 1e-6),
    ("µm", 1e-6),
    ("nm", 1e-9),
    ("in", 0.0254),
    ("ft", 0.3048),
];
const MEASURES: [&str; 6] = ["mean", "integral", "max", "min", "point", "outflow"];

pub(super) fn read(file: &Table, mesh_item: Item, scope: &mut Scope) -> Result<(Pde, Vec<Output>), Error> {
    let mesh = mesh(mesh_item, scope)?;
    let equation = file.require("equation", "[equation] diffusion = 1")?;
    let equation = equation.table(&["diffusion", "reaction", "source", "power"])?;
    let given = equation.require("diffusion", "diffusion = 1")?;
    let diffusion = given.locate(pieces(given, scope, diffusion)?);
    let mut formulas = |key, context| {
        let read = |item| pieces(item, scope, |item, scope| item.formula(scope, context));
        equation.optional(key, read).map(Option::unwrap_or_default)
    };
    let reaction = formulas("reaction", Context::Coefficient)?;
    let source = formulas("source", Context::Coefficient)?;
    let power = formulas("power", Context::Factor)?;
    let entries = file.get("boundary").map(Item::members).unwrap_or_default();
    let boundaries = entries.into_iter().map(|item| boundary(item, scope)).collect::<Result<_, _>>()?;
    let keys = [MEASURES.as_slice(), &["where", "on", "abs_tol"]].concat();
    let (quantities, outputs) = super::outputs(file, scope, &keys, "[outputs] average = { mean = \"u\" }", quantity)?;
    Ok((Pde { mesh, diffusion, reaction, source, power, boundaries, quantities }, outputs))
}

fn mesh(item: Item, scope: &mut Scope) -> Result<Mesh, Error> {
    let table = item.table(&["box", "file", "unit", "refine", "order"])?;
    let given = table.exactly_one(&["box", "file"])?;
    let geometry =
        if given.key == "box" { box_mesh(given, scope)? } else { Geometry::File(given.locate(given.string()?.into())) };
    let unit = |item: Item| if item.as_str().is_some() { item.choice("unit", &UNITS) } else { item.positive(scope) };
    let unit = table.optional("unit", unit)?.unwrap_or(1.0);
    let whole = |key, least| {
        let value = table.optional(key, |item| Ok(item.locate(item.whole(least)?)))?;
        Ok::<_, Error>(value.unwrap_or(Located { value: least, span: given.span() }))
    };
    let (refine, order) = (whole("refine", 0)?, whole("order", 1)?);
    if refine.value > limits::REFINEMENTS {
        let remedy = "each refinement multiplies the cells by 2, 4 or 8, so a few are enough";
        return Err(refine.span.error(Cause::Limit { what: "`refine`", limit: limits::REFINEMENTS, remedy }));
    }
    if order.value > 2 {
        return Err(order.span.invalid(format!("there are no elements of order {}", order.value), "use 1 or 2"));
    }
    Ok(Mesh { geometry: given.locate(geometry), unit, refine, order })
}

fn box_mesh(item: Item, scope: &mut Scope) -> Result<Geometry, Error> {
    let table = item.table(&["min", "max", "cells"])?;
    let divisions = table.require("cells", "cells = [32, 32]")?;
    let mut cells = divisions.list(|item| item.whole(1))?;
    let [min, max] = ["min", "max"].map(|key| table.optional(key, |item| item.list(|item| item.number(scope))));
    let (min, max) = (min?, max?);
    let dimension = min.as_ref().or(max.as_ref()).map_or(cells.len(), Vec::len);
    if !divisions.is_list() {
        cells = vec![cells[0]; dimension];
    }
    let (min, max) = (min.unwrap_or(vec![0.0; dimension]), max.unwrap_or(vec![1.0; dimension]));
    if dimension > 3 || max.len() != dimension || cells.len() != dimension {
        let fault = format!("`min`, `max` and `cells` have {}, {} and {} numbers", min.len(), max.len(), cells.len());
        return Err(item.span().invalid(fault, "give each one number for each of 1, 2 or 3 axes, with decimal points"));
    }
    if let Some(axis) = (0..dimension).find(|&axis| min[axis] >= max[axis]) {
        let fault = format!("the box runs from {} to {} along {}", min[axis], max[axis], ["x", "y", "z"][axis]);
        return Err(item.span().invalid(fault, "put `min` below `max`"));
    }
    Ok(Geometry::Box { min, max, cells })
}

/// One value for the whole mesh, or a table of them by region.
fn pieces<T>(
    item: Item,
    scope: &mut Scope,
    read: impl Fn(Item, &mut Scope) -> Result<T, Error>,
) -> Result<Vec<Piece<T>>, Error> {
    if !item.is_table() {
        return Ok(vec![Piece { region: None, value: read(item, scope)? }]);
    }
    let piece = |entry: Item| {
        let region = Text { key: item.key.into(), formula: entry.key.into(), span: entry.key_span, verbatim: false };
        let key = format!("{}.{}", item.key, entry.key);
        Ok(Piece { region: Some(selector(region, scope)?), value: read(entry.with_key(&key), scope)? })
    };
    item.entries()?.into_iter().map(piece).collect()
}

fn diffusion(item: Item, scope: &mut Scope) -> Result<Diffusion, Error> {
    let mut formula = |item: Item| item.formula(scope, Context::Coefficient);
    Ok(if item.is_list() {
        Diffusion::Diagonal(item.locate(item.list(formula)?))
    } else {
        Diffusion::Isotropic(formula(item)?)
    })
}

fn selector(text: Text, scope: &mut Scope) -> Result<Selector, Error> {
    Ok(Selector { condition: scope.condition(&text)?, text: text.formula, span: text.span })
}

fn selectors(item: Item, scope: &mut Scope) -> Result<Vec<Selector>, Error> {
    item.list(|member| selector(member.text()?, scope))
}

fn boundary(item: Item, scope: &mut Scope) -> Result<Boundary, Error> {
    let table = item.table(&["on", "value", "flux", "transfer", "ambient"])?;
    let on = selectors(table.require("on", "on = \"all\"")?, scope)?;
    let given = table.exactly_one(&["value", "flux", "transfer"])?;
    if given.key != "transfer" {
        table.forbid(&["ambient"], &format!("with `{}`", given.key))?;
    }
    let mut formula = |item: Item| item.formula(scope, Context::Coefficient);
    let kind = match given.key {
        "value" => BoundaryKind::Value(formula(given)?),
        "flux" => BoundaryKind::Flux(formula(given)?),
        _ => BoundaryKind::Transfer {
            transfer: formula(given)?,
            ambient: formula(table.require("ambient", "ambient = 20")?)?,
        },
    };
    Ok(Boundary { on, kind, span: item.span() })
}

fn quantity(table: &Table, scope: &mut Scope) -> Result<Quantity, Error> {
    let measure = table.exactly_one(&MEASURES)?;
    if matches!(measure.key, "point" | "outflow") {
        table.forbid(&["where", "on"], &format!("with `{}`", measure.key))?;
    } else if measure.as_str().map(str::trim) != Some("u") {
        return Err(measure.mistyped("\"u\", the solution (a region goes in `where`, a boundary in `on`)"));
    }
    let support = match table.at_most_one(&["where", "on"])? {
        None => Support::Everywhere,
        Some(item) if item.key == "where" => Support::Cells(selectors(item, scope)?),
        Some(item) => Support::Facets(selectors(item, scope)?),
    };
    Ok(match measure.key {
        "mean" => Quantity::Mean(support),
        "integral" => Quantity::Integral(support),
        "max" => Quantity::Max(support),
        "min" => Quantity::Min(support),
        "point" => Quantity::Point(measure.locate(measure.list(|item| item.number(scope))?)),
        _ => Quantity::Outflow(selectors(measure, scope)?),
    })
}
