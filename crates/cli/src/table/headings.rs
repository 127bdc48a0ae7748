//! What the words above a table's columns mean.

use std::collections::HashMap;

use super::number::is_number;

/// The headings of each name: those equal to it or, failing that, equal but for case and a unit.
pub(super) fn match_names(names: &[&str], headings: &[String]) -> Vec<Vec<usize>> {
    let exact: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let mut matches = vec![Vec::new(); names.len()];
    let mut inexact = Vec::new();
    for (cell, heading) in headings.iter().enumerate() {
        match exact.get(heading.as_str()) {
            Some(&name) => matches[name].push(cell),
            None => inexact.push((cell, fold(heading))),
        }
    }
    // Where two names that are still unmatched differ only in case, a heading cannot choose between them.
    let mut folded = HashMap::new();
    for (position, name) in names.iter().enumerate().filter(|&(position, _)| matches[position].is_empty()) {
        folded.entry(fold(name)).and_modify(|unique| *unique = None).or_insert(Some(position));
    }
    for (cell, heading) in inexact {
        if let Some(&Some(name)) = folded.get(&heading) {
            matches[name].push(cell);
        }
    }
    matches
}

/// Whether these are the names that R, MATLAB or Excel give to columns that have none.
pub(super) fn is_generic(headings: &[String]) -> bool {
    let numbered = |stem| headings.iter().zip(1..).all(|(heading, number)| *heading == format!("{stem}{number}"));
    ["V", "X", "Var", "Column"].into_iter().any(numbered)
}

/// Whether the cells above `width` columns of numbers are their names, and not a title.
pub(super) fn is_header_like(headings: &[String], width: usize) -> bool {
    match headings {
        [lone] => width == 1 && !lone.contains([' ', '=']),
        _ => headings.len() == width || headings.len() + 1 == width,
    }
}

/// A name in small letters, without its unit as in `k (W/mK)`, `k [W/mK]`, `k / (W/mK)` or `k in W/mK`.
fn fold(name: &str) -> String {
    let end = ["(", "[", " / ", " in "].into_iter().filter_map(|mark| name.find(mark)).min().unwrap_or(name.len());
    name[..end].trim().to_lowercase().replace([' ', '-'], "_")
}

/// The words of a header that blanks separate, without the units in brackets between them.
pub(super) fn without_units(mut words: Vec<String>) -> Vec<String> {
    let mut depth = 0;
    words.retain(|word| {
        let is_unit = depth > 0 || word.starts_with(['(', '[']);
        depth = (depth + word.matches(['(', '[']).count()).saturating_sub(word.matches([')', ']']).count());
        !is_unit
    });
    words
}

/// Whether a cell could be a unit, and is neither a mistyped number nor the mark of a missing one.
pub(super) fn is_unit(cell: &str) -> bool {
    const MISSING: [&str; 6] = ["na", "n/a", "null", "none", "missing", "?"];
    let is_numeric = cell.trim_start_matches(['+', '-', '.']).starts_with(char::is_numeric) && !cell.starts_with("1/");
    !(is_numeric
        || is_number(cell)
        || cell.starts_with('#')
        || MISSING.iter().any(|mark| cell.eq_ignore_ascii_case(mark)))
}
