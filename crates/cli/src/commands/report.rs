//! `certnet report`.

use std::path::PathBuf;

use certnet::Surrogate;
use certnet_report::{ReportOptions, report};

use super::stats::Questions;
use crate::{Console, Error, OutputFile, Status};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The model file
    model: PathBuf,
    /// Where the page goes [default: the model's name, with .html]
    #[arg(short, long, value_name = "PAGE")]
    output: Option<PathBuf>,
    /// Add what `check` finds with true solves: the worst error, and the mesh's own
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    questions: Questions,
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let model = Surrogate::load(&args.model)?;
    let path = args.output.unwrap_or_else(|| args.model.with_extension("html"));
    let file =
        OutputFile::optional(Some(&path), &Vec::from_iter(args.questions.files().chain([args.model.as_path()])))?;
    let options = ReportOptions { stats: args.questions.options(&model, console)?, check: args.check };
    let page = console.with_progress(|progress| report(&model, &options, progress))?;
    match file {
        Some(file) => {
            file.finish(page.as_bytes())?;
            let summary = serde_json::json!({ "output": path.to_string_lossy(), "bytes": page.len() });
            console.print(&format!("wrote {}\n", path.display()), &summary)?;
        }
        None => console.print(&page, &serde_json::json!({ "html": page }))?,
    }
    Ok(Status::Done)
}
