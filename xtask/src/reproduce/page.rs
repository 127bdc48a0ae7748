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

/// Writes `index.html`, `checks.csv` and the curves of each section, and returns the page's path.
pub fn write(folder: &Path, sections: &[Section], quick: bool) -> Result<PathBuf> {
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
    save(folder.join("index.html"), Page { sections, quick }.render()?.as_bytes())
}

fn save(path: PathBuf, bytes: &[u8]) -> Result<PathBuf> {
    std::fs::write(&path, bytes).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(path)
}
