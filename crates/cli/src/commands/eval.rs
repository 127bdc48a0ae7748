//! `certnet eval`.

use std::path::PathBuf;

use certnet::{Form, Surrogate};

use super::one_of;
use super::points::Tables;
use crate::{Console, Error, Status};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    tables: Tables,
    /// The form to evaluate; `reduced` follows each output with its bound at that point
    #[arg(long, default_value = "polynomial", value_parser = one_of::<Form>(&Form::NAMES), ignore_case = true)]
    form: Form,
    /// Follow the outputs with the derivative of each by every parameter
    #[arg(long)]
    gradient: bool,
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let model = Surrogate::load(&args.model)?;
    let (outputs, parameters) = (model.outputs.len(), model.parameters.len());
    let evaluate = |points: &[f64]| {
        if !args.gradient {
            return model.evaluate(args.form, points);
        }
        let both = model.gradient(args.form, points)?;
        let rows = both.values.chunks(outputs).zip(both.gradients.chunks(outputs * parameters));
        Ok(Vec::from_iter(rows.flat_map(|(values, gradients)| [values, gradients])).concat())
    };
    // A form that the model lacks is refused before any point is read.
    evaluate(&[])?;
    let mut columns = model.columns(args.form);
    if args.gradient {
        for output in &model.outputs {
            columns.extend(model.parameters.iter().map(|parameter| format!("d{}/d{}", output.name, parameter.name)));
        }
    }
    args.tables.map(console, &[&args.model], &model.parameters, columns, |points, _| evaluate(points))?;
    Ok(Status::Done)
}
