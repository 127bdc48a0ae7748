//! The polynomial as JSON.

use certnet_gpc::{Polynomial, Response};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::is_chebyshev;
use crate::{Output, Surrogate};

#[derive(Serialize)]
struct File<'a> {
    format: &'static str,
    version: u32,
    covers: &'a Value,
    parameters: Vec<Input<'a>>,
    outputs: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Input<'a> {
    name: &'a str,
    range: [f64; 2],
    centre: f64,
    radius: f64,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    accuracy: &'a Value,
    basis: &'static str,
    combine: &'static str,
    polynomials: Vec<Terms<'a>>,
}

/// A list of `[coefficient, [[variable, degree], ...]]`.
struct Terms<'a>(&'a Polynomial);

impl Serialize for Terms<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.terms().iter().map(|(index, coefficient)| {
            (coefficient, Vec::from_iter(index.factors().iter().map(|factor| [factor.variable, factor.degree])))
        }))
    }
}

pub(super) fn write(model: &Surrogate, accuracy: &Value) -> Vec<u8> {
    let parameters = model.parameters.iter().map(|parameter| Input {
        name: &parameter.name,
        range: [parameter.range.low(), parameter.range.high()],
        centre: parameter.range.centre(),
        radius: parameter.range.radius(),
    });
    let outputs = model.outputs.iter().enumerate().map(|(at, Output { response, .. })| Entry {
        accuracy: &accuracy["outputs"][at],
        basis: if is_chebyshev(response) { "chebyshev" } else { "monomial" },
        combine: match response {
            Response::Single(_) => "single",
            Response::Max(_) => "max",
            Response::Min(_) => "min",
        },
        polynomials: response.pieces().iter().map(Terms).collect(),
    });
    let (parameters, outputs) = (parameters.collect(), outputs.collect());
    let file = File { format: "certnet-polynomial", version: 1, covers: &accuracy["covers"], parameters, outputs };
    let mut bytes = serde_json::to_vec(&file).expect("every key is a string");
    bytes.push(b'\n');
    bytes
}
