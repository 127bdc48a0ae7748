//! A check as JSON: what `check --json` prints.

use certnet_bound::Bound;
use serde_json::{Value, json};

use super::{Check, Finding, OutputCheck};

impl Check {
    /// The worst points with their errors and bounds. Errors are absolute, and what is absent or infinite is `null`.
    pub fn summary(&self) -> Value {
        json!({
            "broken": self.is_broken(),
            "solves": self.solves,
            "parameters": self.parameters,
            "outputs": Value::from_iter(self.outputs.iter().map(output_summary)),
            "notes": self.notes,
        })
    }
}

fn output_summary(output: &OutputCheck) -> Value {
    let mesh_error = output.mesh_error.map(|estimate| estimate.value);
    let mut summary = json!({ "name": output.name, "tolerance": output.tolerance, "mesh_error_estimate": mesh_error });
    for finding @ Finding { form, point, error, bound, .. } in &output.findings {
        summary[form.name()] = json!({
            "worst_error": error,
            "error_bound": bound.map(Bound::get),
            "broken": finding.is_broken(),
            "point": point,
        });
    }
    summary
}
