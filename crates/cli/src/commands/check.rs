//! `certnet check`.

use std::path::PathBuf;

use certnet::{Check, CheckOptions, Finding, Surrogate};

use super::arguments::{count, real};
use crate::text::{bound, columns, counted, listed, number, shortened};
use crate::{Console, Error, Status};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The model file
    model: PathBuf,
    /// The random points from which the search starts
    #[arg(long, value_name = "N", value_parser = count, default_value_t = CheckOptions::default().samples)]
    samples: usize,
    /// The seed of those points
    #[arg(long, default_value_t = CheckOptions::default().seed)]
    seed: u64,
    /// The search makes no new step after this time
    #[arg(long, value_name = "S", value_parser = real, default_value_t = CheckOptions::default().max_seconds)]
    #[arg(allow_negative_numbers = true)]
    max_seconds: f64,
    /// Do not estimate the mesh's own error on a refined mesh
    #[arg(long)]
    no_refine: bool,
    /// Run the simulator that the model file names; give this only for a file that you trust
    #[arg(long)]
    run_simulator: bool,
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let Args { model, samples, seed, max_seconds, no_refine, run_simulator } = args;
    let options = CheckOptions { samples, seed, max_seconds, refine: !no_refine, run_simulator };
    let model = Surrogate::load(&model)?;
    let check = console.with_progress(|progress| model.check(&options, progress))?;
    console.print(&describe_check(&check), &check.summary())?;
    Ok(if check.is_broken() { Status::Failed } else { Status::Done })
}

/// What `check` prints.
pub fn describe_check(check: &Check) -> String {
    let mut rows = vec![["output", "form", "worst error found", "bound", "bound / error"].map(String::from).to_vec()];
    let mut meshes = vec![["output", "tolerance", "the mesh's own error"].map(String::from).to_vec()];
    let mut verdicts = String::new();
    for output in &check.outputs {
        let name = shortened(&output.name);
        for finding in &output.findings {
            let label = if output.findings.first() == Some(finding) { name.clone() } else { String::new() };
            rows.push([label, finding.form.name().into()].into_iter().chain(figures(finding)).collect());
            if finding.is_broken() {
                let values = check.parameters.iter().zip(&finding.point).map(|(name, x)| format!("{name} = {x:?}"));
                let (form, point) = (finding.form.name(), listed(&Vec::from_iter(values)));
                verdicts += &format!("The certificate of `{name}` ({form}) is BROKEN at {point}.\n");
            }
        }
        if let Some(estimate) = output.mesh_error {
            meshes.push(vec![name, format!("{:.2e}", output.tolerance), format!("about {:.1e}", estimate.value)]);
        }
    }
    let (solves, mut findings) = (counted(check.solves, "true solve"), check.outputs.iter().flat_map(|o| &o.findings));
    verdicts += &if check.is_broken() {
        "Do not rely on this model. --json gives each point in full.\n".into()
    } else if findings.any(|finding| finding.bound.is_some()) {
        format!("The certificate held at every point tried ({solves}).\n")
    } else {
        format!("This model is estimated, so it has no certificate to break ({solves}).\n")
    };
    let mut text = format!("{}\n{verdicts}", columns(&rows, 2));
    if meshes.len() > 1 {
        text += &format!("\n{}\n", columns(&meshes, 1));
    }
    check.notes.iter().fold(text, |text, note| format!("{text}Note: {note}\n"))
}

fn figures(finding: &Finding) -> [String; 3] {
    let ratio = finding.bound.filter(|_| finding.error > finding.noise).map(|bound| bound.get() / finding.error);
    let ratio = if finding.is_broken() { "BROKEN".into() } else { ratio.map_or("-".into(), |ratio| number(ratio, 3)) };
    [format!("{:.2e}", finding.error), finding.bound.map_or("none".into(), bound), ratio]
}
