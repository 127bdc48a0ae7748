//! `certnet infer`.

use std::path::{Path, PathBuf};

use certnet::answers::{Datum, InferOptions, Inference, Named};
use certnet::uq::{Chains, Marginal};
use certnet::{Source, Surrogate};

use super::arguments::count;
use crate::table::{self, Cause, Place, Reader, Writer};
use crate::text::{columns, counted, grouped, number, resolved, shortened};
use crate::{Console, Error, OutputFile, Status};

/// The most parameters that are printed.
const SHOWN: usize = 25;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The model file
    model: PathBuf,
    /// A table of measurements, with the columns output, value and sigma
    data: PathBuf,
    /// Where the samples go, as CSV or .npy: the parameters, then the outputs
    #[arg(short, long, value_name = "SAMPLES")]
    output: Option<PathBuf>,
    /// Correct the samples with true solves, one for each
    #[arg(long)]
    exact: bool,
    /// A problem file with new distributions for the prior, on the same ranges
    #[arg(long, value_name = "FILE")]
    problem: Option<PathBuf>,
    /// The number of chains
    #[arg(long, value_name = "N", default_value_t = Chains::default().chains)]
    chains: usize,
    /// The samples that each chain keeps
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Chains::default().draws)]
    draws: usize,
    /// The steps with which each chain first tunes itself
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Chains::default().warmup)]
    warmup: usize,
    /// The seed of the chains
    #[arg(long, default_value_t = Chains::default().seed)]
    seed: u64,
    /// Run the simulator that the model file names; give this only for a file that you trust
    #[arg(long)]
    run_simulator: bool,
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let Args { model, data, output, exact, problem, chains, draws, warmup, seed, run_simulator } = args;
    let inputs = Vec::from_iter([&model, &data].into_iter().chain(&problem).map(PathBuf::as_path));
    let model = Surrogate::load(&model)?;
    let data = read_data(&data, &model, |note| console.note(note))?;
    let file = OutputFile::optional(output.as_deref(), &inputs)?;
    let problem = problem.map(Source::read).transpose()?;
    let options = InferOptions { chains: Chains { chains, warmup, draws, seed }, problem, exact, run_simulator };
    let inference = console.with_progress(|progress| model.infer(&data, &options, progress))?;
    let mut text = describe_inference(&inference);
    if let Some(path) = output {
        let mut writer = Writer::new(console, file, inference.columns());
        writer.write(&inference.samples)?;
        if writer.finish()?.is_none() {
            // The samples have taken standard output.
            inference.warnings.iter().for_each(|warning| console.note(warning));
            return Ok(Status::Done);
        }
        text += &format!("wrote {} to {}\n", counted(inference.draws, "sample"), path.display());
    }
    console.print(&text, &serde_json::json!(inference))?;
    Ok(Status::Done)
}

/// Reads the measurements, and names the line of any that is wrong.
pub fn read_data(path: &Path, model: &Surrogate, note: impl Fn(&str)) -> Result<Vec<Datum>, Error> {
    let mut reader = Reader::open_labelled(path, &["output", "value", "sigma"])?;
    reader.notes().iter().for_each(|text| note(text));
    let block = reader.read_all()?;
    if block.labels.is_empty() {
        return Err(
            table::Error { path: path.into(), place: Place::default(), cause: Cause::NoMeasurements.into() }.into()
        );
    }
    let rows = block.labels.iter().zip(block.values.chunks_exact(2)).enumerate();
    let datum = |(row, (label, numbers)): (usize, (&String, &[f64]))| {
        let datum = Datum { output: label.clone(), value: numbers[0], sigma: numbers[1] };
        let blame = |error| table::Error {
            path: path.into(),
            place: block.place(row),
            cause: Cause::Refused(Box::new(error)).into(),
        };
        model.measurement(&datum).map_err(blame)?;
        Ok(datum)
    };
    rows.map(datum).collect()
}

/// What `infer` prints.
pub fn describe_inference(inference: &Inference) -> String {
    let section = |title: &str, marginals: &Named<Marginal>, most: usize| {
        let heading = [title, "mean", "std", "2.5%", "97.5%", "effective samples", "R-hat"].map(String::from).to_vec();
        let rows = marginals.0.iter().take(most).map(|(name, marginal)| {
            let [mean, low, high] = [marginal.mean, marginal.low, marginal.high].map(|x| resolved(x, marginal.std));
            let (worth, r_hat) =
                (grouped(marginal.effective_samples as usize), format!("{:.3}", marginal.r_hat.min(999.0)));
            vec![shortened(name), mean, number(marginal.std, 3), low, high, worth, r_hat]
        });
        let rest = Some(marginals.0.len().saturating_sub(most)).filter(|&rest| rest > 0);
        let rest = rest.map_or(String::new(), |rest| format!("and {} more, which --json lists\n", grouped(rest)));
        format!("{}{rest}\n", columns(&Vec::from_iter([heading].into_iter().chain(rows)), 1))
    };
    let correction = inference.correction.map_or(String::new(), |correction| {
        let means = if inference.form == "exact" { "true solve" } else { "reduced solve" };
        let kept = number(100.0 * correction.efficiency, 3);
        format!(", corrected with {}, which kept {kept}% of their worth", counted(correction.evaluations, means))
    });
    let mut text =
        section("parameter", &inference.parameters, SHOWN) + &section("output", &inference.outputs, usize::MAX);
    let (samples, chains) = (counted(inference.draws, "sample"), counted(inference.chains, "chain"));
    text += &format!("{samples} in {chains}{correction}.\n{}\n", inference.covers);
    text.extend(inference.notes.iter().map(|note| format!("Note: {note}\n")));
    text.extend(inference.warnings.iter().map(|warning| format!("Warning: {warning}\n")));
    text
}
