//! Which few parameters fix a surrogate's output.

use certnet::{Surrogate, check_points};
use serde_json::json;

use super::{Args, refuse, wrote};
use crate::commands::points::open_points;
use crate::table::Writer;
use crate::text::{columns, limits, number, shortened};
use crate::{Console, Error, Status};

pub(super) fn run(args: &Args, console: &Console) -> Result<Status, Error> {
    if args.settings != Default::default() || args.reading != Default::default() {
        return refuse("a surrogate", "is explained in closed form, and takes only --target, --within, --row and -o");
    }
    let model = Surrogate::load(&args.model)?;
    let output = match (&args.target, &model.outputs[..]) {
        (Some(name), _) => name,
        (None, [only]) => &only.name,
        _ => return refuse("--target", "must name one of the model's outputs, which `certnet info` lists"),
    };
    let block = open_points(console, &args.input, &model.parameters)?.read_all()?;
    check_points(&model.parameters, &block.values).map_err(|error| block.blame(&args.input, error))?;
    let width = model.parameters.len();
    let point = &block.values[args.chosen_row(block.values.len() / width)? * width..][..width];
    let file = args.create_output(&["csv", "npy"])?;

    let explain = |tolerance| console.with_progress(|progress| model.explain(output, point, tolerance, progress));
    let within = match args.within {
        Some(within) => within,
        None => explain(f64::MAX)?.deviation.high / 10.0,
    };
    let found = explain(within)?;

    if let Some((file, _)) = file {
        let names = Vec::from_iter(model.parameters.iter().map(|parameter| parameter.name.clone()));
        let mask =
            Vec::from_iter(names.iter().map(|name| f64::from(found.held.iter().any(|held| held.parameter == *name))));
        let mut writer = Writer::new(console, Some(file), names);
        writer.write(&mask)?;
        writer.finish()?;
    }
    let title = format!("deviation of {} ({})", shortened(output), found.deviation.basis());
    let mut rows = vec![[title.as_str(), "value", "low", "high"].map(String::from).to_vec()];
    let steps = found.held.iter().map(|held| (format!("+ {}", shortened(&held.parameter)), &held.deviation));
    for (name, deviation) in [("nothing held".into(), &found.deviation)].into_iter().chain(steps) {
        rows.push([&[name][..], &limits(deviation)].concat());
    }
    let text = format!(
        "{}Holding these {} of {width} parameters {} the output within {}, in the root mean square over the others.\n{}\n{}",
        columns(&rows, 1),
        found.held.len(),
        if found.tolerance_met { "keeps" } else { "does not keep" },
        number(within, 3),
        found.covers,
        wrote(args.output.as_deref()),
    );
    let mut summary = json!(found);
    summary["within"] = json!(within);
    console.print(&text, &summary)?;
    Ok(if found.tolerance_met { Status::Done } else { Status::ToleranceMissed })
}
