//! From a problem's text to the systems that are solved. Start at [`Source::problem`].

use certnet_problem::Problem;

use crate::{Error, Parameter, Source};

impl Source {
    /// The checked problem, with `listed` terms of each infinite field as parameters, or else the default number.
    pub fn problem(&self, listed: Option<usize>) -> Result<Problem, Error> {
        Problem::parse_listing(self.text(), listed.unwrap_or(Problem::DEFAULT_LISTED))
            .map_err(|cause| self.blame(cause))
    }

    /// A fault in this problem's text, with the file's name.
    pub fn blame(&self, error: certnet_problem::Error) -> Error {
        Error::Problem { path: self.path().into(), error }
    }
}

/// The problem's parameters, as a surrogate holds them.
pub fn parameters(problem: &Problem) -> Vec<Parameter> {
    let parameter = |parameter: &certnet_problem::Parameter| Parameter {
        name: parameter.name.clone(),
        range: parameter.range,
        field: parameter.field.map(|field| problem.fields[field].name.clone()),
    };
    problem.parameters.iter().map(parameter).collect()
}
