//! `certnet export`.

use std::path::PathBuf;

use certnet::bound::Bound;
use certnet::{ExportFormat, ExportOptions, Layers, Surrogate};
use serde_json::Value;

use super::one_of;
use crate::{Console, Error, OutputFile, Status, text};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The model file
    model: PathBuf,
    /// The file to write: .onnx for the network, .json or .c for the polynomial
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format [default: the one that the file's extension names]
    #[arg(long, value_parser = one_of::<ExportFormat>(&ExportFormat::NAMES), ignore_case = true)]
    format: Option<ExportFormat>,
    /// ONNX in single precision, with a larger bound of its own
    #[arg(long = "f32")]
    single: bool,
    /// How ONNX layers are stored: `dense` is plain Gemm and Relu, `sparse` keeps a large network's file small
    #[arg(long, default_value = "auto", value_parser = one_of::<Layers>(&Layers::NAMES), ignore_case = true)]
    layers: Layers,
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let Args { single, layers, .. } = args;
    let options = ExportOptions { single, layers, ..ExportOptions::for_path(&args.output, args.format)? };
    let model = Surrogate::load(&args.model)?;
    let file = OutputFile::create(&args.output, &[&args.model])?;
    let export = model.export(&options)?;
    file.finish(&export.bytes)?;

    let mut result = export.accuracy;
    let word = |key: &str| result[key].as_str().unwrap_or_default();
    let (path, size) = (args.output.display(), text::counted(export.bytes.len(), "byte"));
    let heading = format!("Wrote the {} in {} to {path} ({size}).\n", word("form"), word("precision"));
    let row = |(at, output): (usize, &certnet::Output)| {
        vec![format!("  {}", text::shortened(&output.name)), error(&result["outputs"][at], output.tolerance)]
    };
    let lines = heading + &text::columns(&Vec::from_iter(model.outputs.iter().enumerate().map(row)), 2);
    result["file"] = args.output.to_string_lossy().into();
    result["bytes"] = export.bytes.len().into();
    console.print(&lines, &result)?;
    Ok(Status::Done)
}

/// What the file states of one output's error. An infinite bound is `null` there.
fn error(stated: &Value, tolerance: f64) -> String {
    let number = |key: &str| Some(stated.get(key)?.as_f64().unwrap_or(f64::INFINITY));
    let proven = |key| text::bound(number(key).map_or(Bound::INFINITE, Bound::of));
    let estimate = |value| text::number(value, 3);
    match (number("error_bound"), number("error_estimate"), number("polynomial_error_estimate")) {
        (Some(bound), ..) if bound > tolerance => {
            format!("error at most {}, ABOVE the tolerance of {}", proven("error_bound"), estimate(tolerance))
        }
        (_, Some(value), _) => format!("estimated error {}", estimate(value)),
        (_, _, Some(value)) => format!(
            "within {} of the polynomial, whose estimated error is {}",
            proven("distance_from_polynomial"),
            estimate(value)
        ),
        _ => format!("error at most {}", proven("error_bound")),
    }
}
