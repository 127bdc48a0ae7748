//! Which few parameters fix an output at a point.

use certnet_uq::Bracket;
use serde::Serialize;

use super::ask;
use crate::{Error, Progress, Surrogate, check_points};

/// A few parameters that, held at a point, keep an output near its value there whatever the others do.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// The output's name.
    pub output: String,
    /// The root mean square of the output's distance from its value at the point, with no parameter held.
    pub deviation: Bracket,
    /// The parameters, in the order of their choice. That is greedy, so fewer might do.
    pub held: Vec<Held>,
    /// Whether the last deviation's upper limit is within the tolerance. It is as sure as that bracket.
    pub tolerance_met: bool,
    /// What the brackets are about, and what they leave out.
    pub covers: String,
}

/// One parameter of an [`Explanation`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Held {
    /// Its name.
    pub parameter: String,
    /// The deviation that is left when it and those before it are held.
    pub deviation: Bracket,
}

impl Surrogate {
    /// Finds a few parameters that fix `output` at `point` to within `tolerance`, in the root mean square over the
    /// distributions of the others. The tolerance must be more than twice the output's own error.
    pub fn explain(
        &self,
        output: &str,
        point: &[f64],
        tolerance: f64,
        progress: Progress<'_>,
    ) -> Result<Explanation, Error> {
        let (position, model) = (self.output_index(output)?, self.under(&self.priors(None)?));
        check_points(&self.parameters, point)?;
        let steps = ask(progress, |watcher| model.fixing(position, point, tolerance, watcher))?;
        let held = steps.iter().filter_map(|step| {
            Some(Held { parameter: self.parameters[step.parameter?].name.clone(), deviation: step.deviation })
        });
        Ok(Explanation {
            output: output.into(),
            deviation: steps[0].deviation,
            held: held.collect(),
            tolerance_met: steps.iter().any(|step| step.deviation.high <= tolerance),
            covers: self.subject(),
        })
    }
}
