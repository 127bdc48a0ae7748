//! `certnet info`.

use std::path::PathBuf;

use certnet::Surrogate;

use crate::{Console, Error, Status, describe};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The model file
    model: PathBuf,
    /// Print the problem file that the model was built from
    #[arg(long)]
    problem: bool,
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let model = Surrogate::load(&args.model)?;
    if args.problem {
        console.print(model.source.text(), &serde_json::json!({ "text": model.source.text() }))?;
    } else {
        console.print(&describe(&model), &model.summary())?;
    }
    Ok(Status::Done)
}
