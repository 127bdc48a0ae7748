//! The polynomial as one C file: `polynomial.c` with its tables filled in.

use certnet_gpc::{Response, Trie};

use super::is_chebyshev;
use crate::{Guarantee, Surrogate};

pub(super) fn write(model: &Surrogate, name: &str) -> String {
    let (parameters, outputs) = (&model.parameters, &model.outputs);
    let mut degrees = vec![1; parameters.len()];
    let chebyshev = outputs.iter().map(|output| &output.response).filter(|response| is_chebyshev(response));
    for factor in chebyshev.flat_map(Response::pieces).flat_map(|piece| piece.terms()).flat_map(|term| term.0.factors())
    {
        degrees[factor.variable as usize] = factor.degree.max(degrees[factor.variable as usize]);
    }
    let first_factors = degrees.iter().scan(1, |next, degree| Some(std::mem::replace(next, *next + degree)));
    let first_factors: Vec<u32> = first_factors.collect();
    let (mut nodes, mut ends, mut deepest) = (Vec::new(), Vec::new(), 0);
    for output in outputs {
        for trie in output.response.pieces().iter().map(Trie::new) {
            for (node, depth) in trie.children_first() {
                let first = first_factors[node.factor.variable as usize];
                let factor = node.factor.degree.checked_sub(1).map_or(0, |further| first + further);
                nodes.push(format!("{{{}, {factor}, {}}}", number(node.coefficient), depth + 1));
                deepest = deepest.max(depth + 1);
            }
        }
        let sign = if matches!(output.response, Response::Min(_)) { -1 } else { 1 };
        ends.push(format!("{{{}, {sign}}}", nodes.len()));
    }
    let ranges = || parameters.iter().map(|parameter| parameter.range);
    let axes = ranges()
        .zip(&degrees)
        .map(|(range, degree)| format!("{{{}, {}, {degree}}}", number(range.centre()), number(range.radius().recip())));
    let errors = outputs.iter().map(|output| match &output.guarantee {
        Guarantee::Certified { polynomial, .. } => number(polynomial.total().get()),
        Guarantee::Estimated { polynomial, .. } => number(polynomial.value),
    });
    let (error, meaning) = if model.is_certified() {
        ("error_bound", "error_bound[k] is proven for every point in the ranges, against the discrete model.")
    } else {
        ("error_estimate", "error_estimate[k] was seen on samples, and the true error may be larger.")
    };
    let fields = [
        ("@VERSION@", env!("CARGO_PKG_VERSION").into()),
        ("@MEANING@", format!("@_{meaning}")),
        ("@ERROR@", error.into()),
        ("@_", identifier(name) + "_"),
        ("@PARAMETERS@", parameters.len().to_string()),
        ("@OUTPUTS@", outputs.len().to_string()),
        ("@FACTORS@", (1 + degrees.iter().sum::<u32>()).to_string()),
        ("@DEPTHS@", (deepest + 1).to_string()),
        ("@PARAMETER_NAMES@", table(parameters.iter().map(|parameter| literal(&parameter.name)))),
        ("@OUTPUT_NAMES@", table(outputs.iter().map(|output| literal(&output.name)))),
        ("@RANGES@", table(ranges().map(|range| format!("{{{}, {}}}", number(range.low()), number(range.high()))))),
        ("@ERRORS@", table(errors)),
        ("@AXES@", table(axes)),
        ("@ENDS@", table(ends)),
        ("@NODES@", table(nodes)),
    ];
    fields.iter().fold(include_str!("polynomial.c").into(), |text: String, (field, value)| text.replace(field, value))
}

fn table(rows: impl IntoIterator<Item = String>) -> String {
    rows.into_iter().map(|row| format!("    {row},\n")).collect()
}

/// The shortest decimal that reads back as `value`. Only an infinite bound is not finite.
fn number(value: f64) -> String {
    if value.is_finite() { format!("{value:?}") } else { "1e308 * 1e308".into() }
}

/// A string literal with all but plain characters in octal, so that no name can end it or form a trigraph or a field.
fn literal(text: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b" _-+.,()[]".contains(&byte);
    let escaped = text.bytes().map(|byte| if plain(byte) { char::from(byte).into() } else { format!("\\{byte:03o}") });
    format!("\"{}\"", String::from_iter(escaped))
}

fn identifier(name: &str) -> String {
    let start = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "model_" };
    start.chars().chain(name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })).collect()
}
