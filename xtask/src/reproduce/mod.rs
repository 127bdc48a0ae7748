//! `cargo xtask reproduce`: each statement of Schwab and Zech (2018), constructed and checked through the public APIs.
//! With `--lecture` it runs the experiments of Kutyniok's lecture instead.
//!
//! To add a statement, write a `fn(&Settings) -> Result<Finding>` and give it a line in [`STATEMENTS`].

mod benchmarks;
mod chart;
mod comparison;
mod diffusion;
mod elliptic;
mod expression;
mod finding;
mod lecture;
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
use self::finding::{Finding, Gallery, Kind, Verdict};
use crate::Result;
use crate::tools::{Environment, enter_root};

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
    /// The statements to check; all by default. Those from `digits` on need --lecture.
    #[arg(ignore_case = true)]
    #[arg(value_parser = STATEMENTS.iter().chain(lecture::STATEMENTS).map(|statement| statement.0).collect::<Vec<_>>())]
    statements: Vec<String>,
    /// Run the lecture's experiments instead. This installs PyTorch in .venv, and downloads ResNet-18 unless --quick.
    #[arg(long)]
    lecture: bool,
    /// Use small sizes.
    #[arg(long)]
    quick: bool,
    /// The folder for the page and the data [default: target/reproduce, or target/reproduce/lecture]
    #[arg(short, long)]
    output: Option<PathBuf>,
    #[command(flatten)]
    environment: Environment,
}

impl Args {
    fn chosen(&self) -> Result<Vec<&'static Statement>> {
        let all = if self.lecture { lecture::STATEMENTS } else { STATEMENTS };
        let is_known = |name: &&String| all.iter().any(|statement| name.eq_ignore_ascii_case(statement.0));
        if let Some(name) = self.statements.iter().find(|name| !is_known(name)) {
            return Err(
                format!("`{name}` runs only {} --lecture", if self.lecture { "without" } else { "with" }).into()
            );
        }
        let is_chosen = |statement: &&Statement| match &self.statements[..] {
            [] => !(self.quick && lecture::COSTLY.contains(&statement.0)),
            names => names.iter().any(|name| name.eq_ignore_ascii_case(statement.0)),
        };
        Ok(all.iter().filter(is_chosen).collect())
    }
}

/// What a check is given.
struct Settings {
    quick: bool,
    constructions: Constructions,
    environment: Environment,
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
    reproduce(&args, LIBRARY)
}

fn reproduce(args: &Args, constructions: Constructions) -> Result {
    let settings = &Settings { quick: args.quick, constructions, environment: args.environment.clone() };
    let usual = if args.lecture { "target/reproduce/lecture" } else { "target/reproduce" };
    let (chosen, output) = (args.chosen()?, std::path::absolute(args.output.clone().unwrap_or(usual.into()))?);
    std::fs::create_dir_all(&output).map_err(|error| format!("{}: {error}", output.display()))?;
    if args.lecture {
        enter_root()?;
    }
    let mut sections = Vec::new();
    for &Statement(name, title, check) in chosen {
        let finding = check(settings).unwrap_or_else(|error| Finding::broken(&error.to_string()));
        for check in &finding.checks {
            println!("{:<11}  {title} [{}]  {}  Measured: {}", check.verdict, check.kind, check.claim, check.measured);
        }
        sections.push(page::Section { name, title, finding });
    }
    let page = page::write(&output, &sections, args.quick, args.lecture)?;
    let checks = || sections.iter().flat_map(|section| &section.finding.checks);
    let [held, not_reached, failed] = [Verdict::Holds, Verdict::NotReached, Verdict::Fails]
        .map(|verdict| checks().filter(|check| check.verdict == verdict).count());
    println!("\n{held} hold, {not_reached} not reached, {failed} fail. The page is {}", page.display());
    if failed == 0 { Ok(()) } else { Err(format!("{failed} of {} checks failed", checks().count()).into()) }
}
