//! From TOML to a checked [`Problem`].

mod inputs;
mod item;
mod outside;
mod pde;

use item::{Document, Item, Table};

use crate::formula::Scope;
use crate::{Error, Model, Output, Parameter, Problem};

const SECTIONS: [&str; 10] =
    ["mesh", "parameters", "fields", "definitions", "equation", "boundary", "outputs", "system", "model", "title"];

pub(crate) fn problem(text: &str, listed: usize) -> Result<Problem, Error> {
    let document = Document::new(text)?;
    let value = document.parse()?;
    let file = document.root(&value).table(&SECTIONS)?;
    file.optional("title", Item::string)?;
    let kind = file.at_most_one(&["mesh", "system", "model"])?.ok_or_else(|| {
        file.item.span().invalid("the file describes no model", "add a [mesh], a [system] or a [model] section")
    })?;
    if kind.key != "mesh" {
        file.forbid(&["equation", "boundary"], &format!("with [{}]", kind.key))?;
    }
    let mut scope = Scope::default();
    let (parameters, fields) = inputs::read(&file, &mut scope, listed)?;
    let (model, outputs) = match kind.key {
        "mesh" => pde::read(&file, kind, &mut scope).map(|(pde, outputs)| (Model::Pde(Box::new(pde)), outputs))?,
        "system" => outside::system(&file, kind, &mut scope)?,
        _ => outside::simulator(&file, kind, &mut scope)?,
    };
    Ok(Problem { text: text.into(), parameters, fields, model, outputs })
}

pub(crate) fn parameters(text: &str, listed: usize) -> Result<Vec<Parameter>, Error> {
    let document = Document::new(text)?;
    let value = document.parse()?;
    Ok(inputs::read(&document.root(&value).table(&SECTIONS)?, &mut Scope::default(), listed)?.0)
}

/// Reads each entry of `[outputs]`, which may have the `known` keys, into its measure and what all outputs have.
fn outputs<T>(
    file: &Table,
    scope: &mut Scope,
    known: &[&str],
    example: &'static str,
    mut measure: impl FnMut(&Table, &mut Scope) -> Result<T, Error>,
) -> Result<(Vec<T>, Vec<Output>), Error> {
    let section = file.require("outputs", example)?;
    let entries = section.entries()?;
    if entries.is_empty() {
        return Err(section.span().invalid("there are no outputs", format!("add one, as in: {example}")));
    }
    let read = |entry: Item| {
        let table = entry.table(known)?;
        let abs_tol = table.optional("abs_tol", |item| item.positive(scope))?;
        Ok((
            measure(&table, scope)?,
            Output { name: column_name(entry.key, entry.key_span)?, abs_tol, span: entry.key_span },
        ))
    };
    entries.into_iter().map(read).collect()
}

/// A name that can head a column of a table.
fn column_name(name: &str, span: crate::Span) -> Result<String, Error> {
    if name.is_empty() || name.trim() != name || name.contains(char::is_control) {
        return Err(
            span.invalid(format!("{name:?} cannot be a name"), "write it on one line, with no blanks at its ends")
        );
    }
    Ok(name.into())
}
