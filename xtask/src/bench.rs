//! `cargo xtask bench`: runs the scripts in `benches/peers`, and writes their results into `docs/figures.md`.

use std::fmt::Write;
use std::fs;
use std::process::Stdio;

use serde::Deserialize;

use crate::Result;
use crate::tools::{Environment, cargo, enter_root, python};

const PAGE: &str = "docs/figures.md";

/// Time certnet beside its peers, and rewrite the tables of docs/figures.md
#[derive(clap::Args)]
pub struct Args {
    /// Scripts in benches/peers, without .py [default: all that the page has a table for]
    topics: Vec<String>,
    /// Build and install nothing first
    #[arg(long)]
    no_install: bool,
    #[command(flatten)]
    environment: Environment,
}

/// One line of a script's output.
#[derive(Deserialize)]
struct Measurement {
    what: String,
    unit: String,
    ours: f64,
    peer: f64,
    peer_name: String,
    higher_is_better: bool,
}

pub fn run(args: Args) -> Result {
    enter_root()?;
    if !args.no_install {
        cargo(&["build", "--release"])?;
        args.environment.install(&["tests/requirements.txt", "benches/peers/requirements.txt"])?;
    }
    let topics = if args.topics.is_empty() { topics(&fs::read_to_string(PAGE)?) } else { args.topics };
    for topic in topics {
        let script = format!("benches/peers/{topic}.py");
        eprintln!("running {script}");
        // These two pin OpenBLAS to slower kernels on some machines, which would flatter us.
        let mut python = python()?;
        let python = python.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        let output = python.arg(&script).stderr(Stdio::inherit()).output()?;
        if !output.status.success() {
            return Err(format!("{script} failed ({})", output.status).into());
        }
        let table = table(&String::from_utf8(output.stdout)?)?;
        println!("{table}");
        certnet::write_file(PAGE, replace(&fs::read_to_string(PAGE)?, &topic, &table)?)?;
    }
    Ok(())
}

/// A topic's table stands between `<!-- topic -->` and `<!-- end -->`.
fn topics(page: &str) -> Vec<String> {
    let marks = page.lines().filter_map(|line| line.strip_prefix("<!-- ")?.strip_suffix(" -->"));
    marks.filter(|&mark| mark != "end").map(String::from).collect()
}

fn replace(page: &str, topic: &str, table: &str) -> Result<String> {
    let (start, end) = (format!("<!-- {topic} -->\n"), "<!-- end -->");
    let missing = || format!("{PAGE} has no place for `{topic}`; add `{}` and `{end}`", start.trim_end());
    let (before, rest) = page.split_once(&start).ok_or_else(missing)?;
    Ok(format!("{before}{start}{table}{end}{}", rest.split_once(end).ok_or_else(missing)?.1))
}

fn table(lines: &str) -> Result<String> {
    let mut table = String::from("| what | unit | certnet | peer | ratio | the peer |\n|---|---|--:|--:|--:|---|\n");
    for line in lines.lines().filter(|line| !line.is_empty()) {
        let Measurement { what, unit, ours, peer, peer_name, higher_is_better } = serde_json::from_str(line)?;
        let ratio = if higher_is_better { ours / peer } else { peer / ours };
        let [ours, peer, ratio] = [ours, peer, ratio].map(three_digits);
        writeln!(table, "| {what} | {unit} | {ours} | {peer} | **{ratio}** | {peer_name} |")?;
    }
    Ok(table)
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
        let written = replace(page, "a", &table(line).unwrap()).unwrap();
        assert!(written.ends_with(
            "| w | s | 0.250 | 3.00 | **12.0** | p |\n<!-- end -->\ntext\n<!-- b -->\nkept\n<!-- end -->\n"
        ));
        assert!(!written.contains("old"));
        assert_eq!(topics(&written), ["a", "b"]);
        assert!(replace(page, "c", "").is_err());
    }
}
