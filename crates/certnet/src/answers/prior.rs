//! The parameters' distributions: the model's own, or new ones from a problem file.

use certnet_problem::Problem;
use certnet_uq::Distribution;
use serde::Serialize;

use crate::{Error, Parameter, Source, Surrogate};

/// A parameter's distribution, checked against its range.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prior {
    /// The parameter's name.
    pub name: String,
    /// The field whose weight it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Its range, its family with the family's numbers, and the mass that truncation removed.
    #[serde(flatten)]
    pub distribution: Distribution,
}

impl Surrogate {
    /// The parameters' distributions. Those that `problem` names take its distribution, on the same range.
    pub fn priors(&self, problem: Option<&Source>) -> Result<Vec<Prior>, Error> {
        let mut parameters = self.parameters.clone();
        if let Some(source) = problem {
            let listed = self.listed_terms.unwrap_or(Problem::DEFAULT_LISTED);
            let changes = Problem::parse_parameters(source.text(), listed).map_err(|error| source.blame(error))?;
            for change in changes {
                let (path, line, name) = (source.path().to_owned(), change.span.line, change.name);
                let Some(parameter) = parameters.iter_mut().find(|parameter| parameter.name == name) else {
                    let known = crate::text::listed(&Vec::from_iter(self.parameter_names()));
                    return Err(Error::UnknownParameter { path, line, name, known });
                };
                if parameter.range != change.range {
                    let (low, high) = (parameter.range.low(), parameter.range.high());
                    return Err(Error::OtherRange { path, line, name, low, high });
                }
                parameter.distribution = change.distribution;
            }
        }
        parameters.into_iter().map(prior).collect()
    }
}

fn prior(Parameter { name, range, distribution, field }: Parameter) -> Result<Prior, Error> {
    match Distribution::new(range, distribution) {
        Ok(distribution) => Ok(Prior { name, field, distribution }),
        Err(cause) => Err(Error::About { name, cause }),
    }
}

/// The positions of each field's weights, in the order of the parameters.
pub(super) fn fields(priors: &[Prior]) -> (Vec<&str>, Vec<Vec<usize>>) {
    let (mut names, mut members) = (Vec::new(), Vec::<Vec<usize>>::new());
    for (position, field) in priors.iter().enumerate().filter_map(|(at, prior)| Some((at, prior.field.as_deref()?))) {
        match names.iter().position(|&known| known == field) {
            Some(known) => members[known].push(position),
            None => {
                names.push(field);
                members.push(vec![position]);
            }
        }
    }
    (names, members)
}

/// A sentence for each parameter, or field, whose distribution lost a visible mass to its range.
pub(super) fn truncation_notes(priors: &[Prior]) -> Vec<String> {
    let note = |run: &[Prior]| {
        let (first, mass) = (&run[0], run[0].distribution.removed_mass());
        let whose = match &first.field {
            Some(field) if run.len() > 1 => format!("each weight of `{field}`"),
            _ => format!("`{}`", first.name),
        };
        let percent = crate::text::number(100.0 * mass, 3);
        (mass >= 1e-12).then(|| format!("The range of {whose} cuts off {percent}% of its distribution."))
    };
    let same_field = |a: &Prior, b: &Prior| a.field.is_some() && a.field == b.field && a.distribution == b.distribution;
    priors.chunk_by(same_field).filter_map(note).collect()
}
