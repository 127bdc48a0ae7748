//! The tables of the page, from the lines that the scripts print.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::PAGE;
use crate::Result;

/// One line of a script's output.
#[derive(Deserialize)]
#[serde(untagged)]
enum Line {
    Comparison { what: String, unit: String, ours: f64, peer: f64, peer_name: String, higher_is_better: bool },
    Row { cells: Map<String, Value> },
}

impl Line {
    /// Each cell's heading and value.
    fn cells(self) -> Vec<(String, Value)> {
        match self {
            Self::Row { cells } => cells.into_iter().collect(),
            Self::Comparison { what, unit, ours, peer, peer_name, higher_is_better } => {
                let ratio = if higher_is_better { ours / peer } else { peer / ours };
                let values = [what.into(), unit.into(), ours.into(), peer.into(), ratio.into(), peer_name.into()];
                ["what", "unit", "certnet", "peer", "ratio", "the peer"]
                    .map(String::from)
                    .into_iter()
                    .zip(values)
                    .collect()
            }
        }
    }
}

/// A topic's table stands between `<!-- topic -->` and `<!-- end -->`.
pub fn topics(page: &str) -> Vec<String> {
    let marks = page.lines().filter_map(|line| line.strip_prefix("<!-- ")?.strip_suffix(" -->"));
    marks.filter(|&mark| mark != "end").map(String::from).collect()
}

pub fn replace(page: &str, topic: &str, table: &str) -> Result<String> {
    let (start, end) = (format!("<!-- {topic} -->\n"), "<!-- end -->");
    let missing = || format!("{PAGE} has no place for `{topic}`; add `{}` and `{end}`", start.trim_end());
    let (before, rest) = page.split_once(&start).ok_or_else(missing)?;
    Ok(format!("{before}{start}{table}{end}{}", rest.split_once(end).ok_or_else(missing)?.1))
}

/// Markdown, with a new table wherever the headings change.
pub fn tables(lines: &str) -> Result<String> {
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let (mut text, mut last_headings) = (String::new(), String::new());
    for line in lines.lines().filter(|line| !line.is_empty()) {
        let cells = serde_json::from_str::<Line>(line).map_err(|_| format!("cannot read the line {line}"))?.cells();
        let headings = row(cells.iter().map(|(heading, _)| heading.clone()).collect());
        if headings != last_headings {
            let rules = cells.iter().map(|(_, value)| if value.is_string() { "---|" } else { "--:|" });
            text += &format!("{}{headings}|{}\n", if text.is_empty() { "" } else { "\n" }, String::from_iter(rules));
            last_headings = headings;
        }
        text += &row(cells.iter().map(|(heading, value)| cell(heading, value)).collect());
    }
    Ok(text)
}

fn cell(heading: &str, value: &Value) -> String {
    match (value, value.as_f64()) {
        (Value::String(text), _) => text.clone(),
        (_, Some(number)) if heading.starts_with("ratio") => format!("**{}**", three_digits(number)),
        (_, Some(number)) if value.is_f64() => three_digits(number),
        _ => value.to_string(),
    }
}

fn three_digits(value: f64) -> String {
    if (1e-3..1e5).contains(&value) {
        format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize)
    } else {
        format!("{value:.2e}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_replaces_its_own_table_only() {
        let page = "<!-- a -->\nold\n<!-- end -->\ntext\n<!-- b -->\nkept\n<!-- end -->\n";
        let line =
            r#"{"what": "w", "unit": "s", "ours": 0.25, "peer": 3, "peer_name": "p", "higher_is_better": false}"#;
        let written = replace(page, "a", &tables(line).unwrap()).unwrap();
        assert!(written.ends_with(
            "| w | s | 0.250 | 3.00 | **12.0** | p |\n<!-- end -->\ntext\n<!-- b -->\nkept\n<!-- end -->\n"
        ));
        assert!(!written.contains("old"));
        assert_eq!(topics(&written), ["a", "b"]);
        assert!(replace(page, "c", "").is_err());
    }

    #[test]
    fn other_headings_start_another_table() {
        let lines =
            [r#"{"cells": {"a": "x", "b": 12}}"#, r#"{"cells": {"a": "y", "b": 0.5}}"#, r#"{"cells": {"c": 1}}"#];
        let expected = "| a | b |\n|---|--:|\n| x | 12 |\n| y | 0.500 |\n\n| c |\n|--:|\n| 1 |\n";
        assert_eq!(tables(&lines.join("\n")).unwrap(), expected);
    }
}
