//! `explain` on a model file from `build`.

use certnet::{Surrogate, check_points};

use super::{Args, refuse, wrote};
use crate::commands::points::open_points;
use crate::table::Writer;
use crate::{Console, Error, Status, fix_output};

pub(super) fn run(args: &Args, console: &Console) -> Result<Status, Error> {
    let request = &args.request;
    if request.settings != Default::default() || request.reading != Default::default() {
        return refuse("a surrogate", "is explained in closed form, and takes only --target, --within, --row and -o");
    }
    let [input] = &request.inputs[..] else { return refuse("a surrogate", "takes one table of points") };
    let model = Surrogate::load(&request.model)?;
    let block = open_points(console, input, &model.parameters)?.read_all()?;
    check_points(&model.parameters, &block.values).map_err(|error| block.blame(input, error))?;
    let width = model.parameters.len();
    let point = &block.values[request.chosen_rows(input, block.values.len() / width)?[0] * width..][..width];
    let file = args.create_output(&["csv", "npy"])?;

    let target = request.target.as_deref();
    let (found, text, summary) =
        console.with_progress(|progress| fix_output(&model, target, point, args.within, progress))?;
    if let Some((file, _)) = file {
        let names = Vec::from_iter(model.parameters.iter().map(|parameter| parameter.name.clone()));
        let mask =
            Vec::from_iter(names.iter().map(|name| f64::from(found.held.iter().any(|held| held.parameter == *name))));
        let mut writer = Writer::new(console, Some(file), names);
        writer.write(&mask)?;
        writer.finish()?;
    }
    console.print(&(text + &wrote(args.output.as_deref())), &summary)?;
    Ok(if found.tolerance_met { Status::Done } else { Status::ToleranceMissed })
}
