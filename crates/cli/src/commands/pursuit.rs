//! `certnet pursuit`.

use std::path::{Path, PathBuf};

use certnet::Step;
use certnet_pursuit::{DEFAULT_TOLERANCE, Field, Problem, Solution, Value};
use serde_json::json;

use crate::table::{Place, Reader, Writer};
use crate::text::{bound, counted, grouped, number};
use crate::{Console, Error, OutputFile, Status};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Args {
    /// The matrix A, as CSV or .npy
    matrix: PathBuf,
    /// The measurements y, one for each row of A
    measurements: PathBuf,
    /// The most that |Ax - y|_2 may be
    #[arg(long, alias = "eps", value_name = "E", default_value_t = 0.0)]
    epsilon: f64,
    /// The width of the enclosure, as a share of the value
    #[arg(long, value_name = "X", default_value_t = DEFAULT_TOLERANCE)]
    tol: f64,
    /// Each number takes two columns: its real part, then its imaginary part
    #[arg(long)]
    complex: bool,
    /// Write the point x that was found, as CSV or .npy. It is not certified to be near a minimiser
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

/// Why `pursuit` cannot use its input.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum PursuitError {
    #[error(transparent)]
    Problem(#[from] certnet_pursuit::Error),
    #[error("{path}{place}: column {column} is {value}; give finite numbers")]
    NotFinite { path: PathBuf, place: Place, column: usize, value: f64 },
    #[error("{path} has {columns}; with --complex each number takes two, its real and its imaginary part")]
    OddColumns { path: PathBuf, columns: String },
    #[error("{matrix} has {rows}, but {measurements} has {found}; give one measurement for each row of the matrix")]
    Rows { matrix: PathBuf, rows: String, measurements: PathBuf, found: String },
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let field = if args.complex { Field::Complex } else { Field::Real };
    let parts = field.parts();
    let output = args.output.as_deref().map(|path| OutputFile::create(path, &[&args.matrix, &args.measurements]));
    let output = output.transpose()?;
    let (matrix, width) = read(&args.matrix, parts, console)?;
    let (y, across) = read(&args.measurements, parts, console)?;
    let (rows, columns) = (matrix.len() / width, width / parts);
    if y.len() != rows * parts || (across != parts && across != y.len()) {
        let found = format!("{} of {}", counted(y.len() / across, "row"), counted(across / parts, "number"));
        let Args { matrix, measurements, .. } = args;
        return Err(PursuitError::Rows { matrix, rows: counted(rows, "row"), measurements, found }.into());
    }

    let solution = console.with_progress(|progress| {
        let problem = Problem::new(field, &matrix, &y, args.epsilon)?;
        problem.solve_with_progress(args.tol, |steps| progress.tell(Step::new("steps", steps)))
    });
    let solution = solution.map_err(PursuitError::from)?;
    let (low, high) = solution.value.limits();
    let mut json = json!({
        "status": solution.value.status(args.tol), "rows": rows, "columns": columns, "epsilon": args.epsilon,
        "value": { "low": low, "high": high }, "residual_bound": solution.residual.get(),
    });
    match output {
        _ if solution.value == Value::Infeasible => {}
        None => json["minimiser_estimate"] = json!(solution.minimiser_estimate),
        Some(file) => {
            json["output"] = json!(file.path().to_string_lossy());
            let names = if args.complex { vec!["re".into(), "im".into()] } else { vec!["x".into()] };
            let mut writer = Writer::new(console, Some(file), names);
            writer.write(&solution.minimiser_estimate)?;
            writer.finish()?;
        }
    }
    let kind = if args.complex { "complex" } else { "real" };
    let problem = format!("{} x {}, {kind}, epsilon {}", grouped(rows), grouped(columns), number(args.epsilon, 17));
    console.print(&format!("problem     {problem}\n{}", describe(&solution, parts, args.tol)), &json)?;
    Ok(if solution.value.meets(args.tol) { Status::Done } else { Status::ToleranceMissed })
}

/// A table's numbers, and how many are in a row.
fn read(path: &Path, parts: usize, console: &Console) -> Result<(Vec<f64>, usize), Error> {
    let mut reader = Reader::open_grid(path)?;
    reader.notes().iter().for_each(|note| console.note(note));
    let (block, width) = (reader.read_all()?, reader.width());
    if let Some(at) = block.values.iter().position(|value| !value.is_finite()) {
        let (place, column, value) = (block.place(at / width), at % width + 1, block.values[at]);
        return Err(PursuitError::NotFinite { path: path.into(), place, column, value }.into());
    }
    if !width.is_multiple_of(parts) {
        return Err(PursuitError::OddColumns { path: path.into(), columns: counted(width, "column") }.into());
    }
    Ok((block.values, width))
}

fn describe(solution: &Solution, parts: usize, tolerance: f64) -> String {
    // A decimal that reads as the next double outward lies outside the limit.
    let (low, high) = solution.value.limits();
    let from = number(low.next_down().max(0.0), 17);
    let value = match solution.value {
        Value::Infeasible => {
            return "value       none: it is proven that no x meets the constraint; raise --epsilon\n".into();
        }
        Value::AtLeast(_) => {
            format!("at least {from}, proven. No x was proved to meet the constraint; raise --epsilon")
        }
        Value::Within(_) if high == 0.0 => "exactly 0, proven".into(),
        within => {
            let missed = if within.meets(tolerance) { "" } else { ", but wider than --tol" };
            format!("from {from} to {}, proven{missed}", number(high.next_up(), 17))
        }
    };
    let used = solution.minimiser_estimate.chunks(parts).filter(|entry| entry.iter().any(|&part| part != 0.0));
    let (used, residual) = (grouped(used.count()), bound(solution.residual));
    format!(
        "value       {value}\n\
         x           {used} not zero, with |Ax - y| at most {residual}\n\n\
         Only the value is certified: x may be far from every minimiser.\n"
    )
}
