//! The HTML page and the CSV files.

use std::path::{Path, PathBuf};

use askama::Template;

use super::{Finding, Verdict};
use crate::Result;

pub struct Section {
    pub name: &'static str,
    pub title: &'static str,
    pub finding: Finding,
}

#[derive(Template)]
#[template(path = "reproduce.html")]
struct Page<'a> {
    sections: &'a [Section],
    quick: bool,
    lecture: bool,
}

impl Verdict {
    /// Its class in the style sheet.
    fn class(self) -> &'static str {
        match self {
            Self::Holds => "good",
            Self::NotReached => "caution",
            Self::Fails => "bad",
        }
    }
}

/// Text cut into its plain parts and the scripts after `_` and `^`, each with the name of its HTML element.
///
/// A script is a group in parentheses, or else a signed number or one letter.
fn scripts(mut text: &str) -> Vec<(&'static str, &str)> {
    let mut parts = Vec::new();
    while let Some(at) = text.find(['_', '^']) {
        let (element, rest) = (if text[at..].starts_with('_') { "sub" } else { "sup" }, &text[at + 1..]);
        let (script, after) = rest.strip_prefix('(').and_then(|group| group.split_once(')')).unwrap_or_else(|| {
            let unsigned = rest.trim_start_matches('−');
            let digits = unsigned.len() - unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.').len();
            let number = unsigned[..digits].trim_end_matches('.').len();
            rest.split_at(rest.len() - unsigned.len() + unsigned.ceil_char_boundary(number.max(1)))
        });
        parts.extend([("span", &text[..at]), (element, script)]);
        text = after;
    }
    parts.push(("span", text));
    parts
}

/// Writes `index.html`, `checks.csv` and the curves of each section, and returns the page's path.
pub fn write(folder: &Path, sections: &[Section], quick: bool, lecture: bool) -> Result<PathBuf> {
    let mut checks = csv::Writer::from_writer(Vec::new());
    checks.write_record(["statement", "kind", "claim", "measured", "verdict"])?;
    for Section { name, finding, .. } in sections {
        for check in &finding.checks {
            checks.serialize((
                name,
                check.kind.to_string(),
                &check.claim,
                &check.measured,
                check.verdict.to_string(),
            ))?;
        }
        let mut curves = csv::Writer::from_writer(Vec::new());
        curves.write_record(["figure", "x_name", "y_name", "series", "x", "y"])?;
        for chart in &finding.charts {
            for (label, points) in &chart.series {
                points.iter().try_for_each(|point| curves.serialize((&chart.names, label, point)))?;
            }
        }
        if !finding.charts.is_empty() {
            save(folder.join(format!("{name}.csv")), &curves.into_inner()?)?;
        }
    }
    save(folder.join("checks.csv"), &checks.into_inner()?)?;
    save(folder.join("index.html"), Page { sections, quick, lecture }.render()?.as_bytes())
}

fn save(path: PathBuf, bytes: &[u8]) -> Result<PathBuf> {
    std::fs::write(&path, bytes).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    #[test]
    fn scripts_end_where_a_reader_expects() {
        let parts = super::scripts("b_1 j^−2.5. n^(1 − 1/p) ρ^−νx_");
        let scripts: Vec<_> = parts.iter().filter(|part| part.0 != "span").map(|part| part.1).collect();
        assert_eq!(scripts, ["1", "−2.5", "1 − 1/p", "−ν", ""]);
    }
}
