//! Which few parameters fix a surrogate's output. The Python package has this even without the feature `explain`.

use certnet::answers::Explanation;
use certnet::{Progress, Surrogate};
use serde_json::{Value, json};

use crate::Error;
use crate::text::{columns, limits, listed, number, shortened};

/// The parameters that keep `output`, or the only one, `within` its value at `point`; also as text and as JSON.
///
/// The tolerance is by default a tenth of the deviation with nothing held.
pub fn fix_output(
    model: &Surrogate,
    output: Option<&str>,
    point: &[f64],
    within: Option<f64>,
    progress: Progress<'_>,
) -> Result<(Explanation, String, Value), Error> {
    let output = match (output, &Vec::from_iter(model.outputs.iter().map(|output| output.name.as_str()))[..]) {
        (Some(name), _) | (None, &[name]) => name,
        (None, names) => return Err(Error::WhichOutput { known: listed(names) }),
    };
    let within = match within {
        Some(within) => within,
        None => {
            let tenth = model.explain(output, point, f64::MAX, progress)?.deviation.high / 10.0;
            number(tenth, 3).parse().unwrap_or(tenth)
        }
    };
    let found = model.explain(output, point, within, progress)?;

    let title = format!("deviation of {} ({})", shortened(output), found.deviation.basis());
    let mut rows = vec![[title.as_str(), "value", "low", "high"].map(String::from).to_vec()];
    let steps = found.held.iter().map(|held| (format!("+ {}", shortened(&held.parameter)), &held.deviation));
    for (name, deviation) in [("nothing held".into(), &found.deviation)].into_iter().chain(steps) {
        rows.push([&[name][..], &limits(deviation)].concat());
    }
    let text = format!(
        "{}Holding these {} of {} parameters {} the output within {}, in the root mean square over the others.\n{}\n",
        columns(&rows, 1),
        found.held.len(),
        model.parameters.len(),
        if found.tolerance_met { "keeps" } else { "does not keep" },
        // In full, since the sentence is a guarantee.
        number(within, 17),
        found.covers,
    );
    let mut summary = json!(found);
    summary["within"] = json!(within);
    Ok((found, text, summary))
}
