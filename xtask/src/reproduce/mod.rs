//! `cargo xtask reproduce`: each statement of Schwab and Zech (2018), constructed and checked through the public APIs.
//!
//! To add a statement, write a `fn(&Settings) -> Result<Finding>` and give it a line in [`STATEMENTS`].

mod benchmarks;
mod chart;
mod comparison;
mod diffusion;
mod elliptic;
mod expression;
mod finding;
mod page;
mod pole;
mod products;
mod summability;
#[cfg(test)]
mod tests;
mod training;

use std::path::PathBuf;

use certnet_construct::Construction;
use certnet_construct::paper::{self, Approximation};
use certnet_gpc::Polynomial;

use self::chart::Chart;
use self::finding::{Finding, Kind, Verdict};
use crate::Result;

/// A name for the command line and for the CSV file, a title, and the check.
struct Statement(&'static str, &'static str, fn(&Settings) -> Result<Finding>);

const STATEMENTS: &[Statement] = &[
    Statement("assumption-2.1", "Assumption 2.1", summability::holomorphy),
    Statement("proposition-2.2", "Proposition 2.2", summability::cauchy_bound),
    Statement("lemma-2.3", "Lemma 2.3", summability::monomial_sums),
    Statement("lemma-2.4", "Lemma 2.4", summability::multinomial_sums),
    Statement("lemma-2.5", "Lemma 2.5", summability::decay),
    Statement("theorem-2.6", "Theorem 2.6", summability::truncation),
    Statement("lemma-2.7", "Lemma 2.7", summability::weighted_truncation),
    Statement("equation-3.4", "Equation (3.4)", products::square),
    Statement("proposition-3.1", "Proposition 3.1", products::product),
    Statement("lemma-3.2", "Lemma 3.2", products::growth),
    Statement("corollary-3.3", "Corollary 3.3", products::tree),
    Statement("remark-3.4", "Remark 3.4", products::chain),
    Statement("remark-3.5", "Remark 3.5", products::steps),
    Statement("theorem-3.6", "Theorem 3.6", expression::holomorphic),
    Statement("other-bases", "Other bases", expression::other_bases),
    Statement("theorem-4.1", "Theorem 4.1", elliptic::summability),
    Statement("corollary-4.2", "Corollary 4.2", elliptic::response),
    Statement("posterior", "Posterior density", elliptic::posterior),
    Statement("comparison", "Three kinds of network", comparison::networks),
    Statement("cookies", "Cookies benchmark", benchmarks::cookies),
    Statement("cosine", "Cosine benchmark", benchmarks::cosine),
    Statement("thermal-blocks", "Thermal blocks", benchmarks::thermal_blocks),
];

/// Constructs and checks each statement of the paper, and writes an HTML page and CSV files.
#[derive(clap::Args)]
pub struct Args {
    /// The statements to check; all by default.
    #[arg(ignore_case = true, value_parser = STATEMENTS.iter().map(|statement| statement.0).collect::<Vec<_>>())]
    statements: Vec<String>,
    /// Use small sizes.
    #[arg(long)]
    quick: bool,
    /// The folder for the page and the data.
    #[arg(short, long, default_value = "target/reproduce")]
    output: PathBuf,
}

/// What a check is given.
struct Settings {
    quick: bool,
    constructions: Constructions,
}

type Built<T = Approximation> = std::result::Result<T, paper::Error>;

/// The constructions under test.
struct Constructions {
    square: fn(u32) -> Built,
    product: fn(f64, f64) -> Built,
    product_tree: fn(u32, f64) -> Built,
    holomorphic: fn(&Polynomial, f64) -> Built<Construction>,
}

const LIBRARY: Constructions = Constructions {
    square: paper::square,
    product: paper::product,
    product_tree: paper::product_tree,
    holomorphic: paper::holomorphic,
};

impl Settings {
    /// One of two sizes.
    fn size<T>(&self, quick: T, full: T) -> T {
        if self.quick { quick } else { full }
    }
}

pub fn run(args: Args) -> Result {
    reproduce(&args, &Settings { quick: args.quick, constructions: LIBRARY })
}

fn reproduce(args: &Args, settings: &Settings) -> Result {
    std::fs::create_dir_all(&args.output).map_err(|error| format!("{}: {error}", args.output.display()))?;
    let chosen = |statement: &&Statement| {
        args.statements.is_empty() || args.statements.iter().any(|name| name.eq_ignore_ascii_case(statement.0))
    };
    let mut sections = Vec::new();
    for &Statement(name, title, check) in STATEMENTS.iter().filter(chosen) {
        let finding = check(settings).unwrap_or_else(|error| Finding::broken(&error.to_string()));
        for check in &finding.checks {
            println!("{:<11}  {title} [{}]  {}  Measured: {}", check.verdict, check.kind, check.claim, check.measured);
        }
        sections.push(page::Section { name, title, finding });
    }
    let page = page::write(&args.output, &sections, settings.quick)?;
    let checks = || sections.iter().flat_map(|section| &section.finding.checks);
    let [held, not_reached, failed] = [Verdict::Holds, Verdict::NotReached, Verdict::Fails]
        .map(|verdict| checks().filter(|check| check.verdict == verdict).count());
    println!("\n{held} hold, {not_reached} not reached, {failed} fail. The page is {}", page.display());
    if failed == 0 { Ok(()) } else { Err(format!("{failed} of {} checks failed", checks().count()).into()) }
}
