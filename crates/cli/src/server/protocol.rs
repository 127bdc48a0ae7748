//! Version 1.0 of the UM-Bridge protocol. The model has one input vector and one output vector.

use certnet::{Form, Surrogate};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::text::shortened;

/// The model's name.
pub(crate) const NAME: &str = "forward";

/// A model in one of its forms.
pub(crate) struct Service {
    model: Surrogate,
    form: Form,
}

pub(super) struct Reply {
    pub status: u16,
    pub body: String,
}

impl Reply {
    fn error(kind: &str, message: &str) -> Self {
        Self { status: 400, body: json!({ "error": { "type": kind, "message": message } }).to_string() }
    }

    pub fn invalid(message: &str) -> Self {
        Self::error("InvalidInput", message)
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }
}

impl From<certnet::Error> for Reply {
    fn from(error: certnet::Error) -> Self {
        match error {
            certnet::Error::OutsideBox { outside, .. } => Self::invalid(&outside.to_string()),
            other => Self::invalid(&other.to_string()),
        }
    }
}

/// A request's keys, each parsed only when it is needed: the name is judged first, then the feature, then the rest.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
struct Question<'a> {
    name: String,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    in_wrt: Option<&'a RawValue>,
    out_wrt: Option<&'a RawValue>,
    sens: Option<&'a RawValue>,
    vec: Option<&'a RawValue>,
}

impl Service {
    /// Compiles the form, or says that the model lacks it.
    pub fn new(model: Surrogate, form: Form) -> Result<Self, certnet::Error> {
        model.evaluate(form, &[])?;
        Ok(Self { model, form })
    }

    pub(super) fn answer(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        // Clients join a URL that ends in a slash to a path that starts with one.
        let endpoint = path.trim_start_matches('/');
        let takes_a_body = matches!(
            endpoint,
            "ModelInfo" | "InputSizes" | "OutputSizes" | "Evaluate" | "Gradient" | "ApplyJacobian" | "ApplyHessian"
        );
        let answer = match (method, endpoint) {
            ("GET" | "HEAD", "Info" | "") => Ok(json!({ "protocolVersion": 1.0, "models": [NAME] }).to_string()),
            ("POST", _) if takes_a_body => self.answer_question(endpoint, body),
            _ if takes_a_body || endpoint == "Info" => {
                Err(Reply::invalid("use GET for /Info, and POST for the other endpoints").with_status(405))
            }
            _ => Err(Reply::invalid("UM-Bridge has no such endpoint; start at GET /Info").with_status(404)),
        };
        answer.map_or_else(|reply| reply, |body| Reply { status: 200, body })
    }

    fn answer_question(&self, endpoint: &str, body: &[u8]) -> Result<String, Reply> {
        let question: Question = serde_json::from_slice(body)
            .map_err(|cause| Reply::invalid(&format!("cannot read the body: {}", shortened(&cause.to_string()))))?;
        if question.name != NAME {
            let message = format!("there is no model `{}`; use `{NAME}`", shortened(&question.name));
            return Err(Reply::error("ModelNotFound", &message));
        }
        let (inputs, derivatives) = (self.model.parameters.len(), self.form != Form::Reduced);
        let answer = match endpoint {
            "ModelInfo" => json!({ "support": {
                "Evaluate": true, "Gradient": derivatives, "ApplyJacobian": derivatives, "ApplyHessian": false,
            } }),
            "InputSizes" => json!({ "inputSizes": [inputs] }),
            "OutputSizes" => json!({ "outputSizes": [self.model.columns(self.form).len()] }),
            "Evaluate" => return Ok(output([finite(self.model.evaluate(self.form, &self.point(&question)?)?)?])),
            "Gradient" if derivatives => {
                let weights = vector("sens", question.sens, self.model.outputs.len())?;
                let jacobian = self.jacobian(&question)?;
                let column = |j: usize| dot(jacobian[j..].iter().step_by(inputs), &weights);
                return Ok(output(finite((0..inputs).map(column).collect())?));
            }
            "ApplyJacobian" if derivatives => {
                let direction = vector("vec", question.vec, inputs)?;
                let jacobian = self.jacobian(&question)?;
                return Ok(output(finite(jacobian.chunks(inputs).map(|row| dot(row.iter(), &direction)).collect())?));
            }
            _ => return Err(Reply::error("UnsupportedFeature", &format!("this model does not support {endpoint}"))),
        };
        Ok(answer.to_string())
    }

    fn point(&self, question: &Question) -> Result<Vec<f64>, Reply> {
        let length = self.model.parameters.len();
        match parsed::<[Vec<f64>; 1]>(question.input) {
            Some([point]) if point.len() == length => Ok(point),
            _ => Err(Reply::invalid(&format!("`input` must be a list that holds one list of {length} numbers"))),
        }
    }

    /// The derivatives of each output in turn.
    fn jacobian(&self, question: &Question) -> Result<Vec<f64>, Reply> {
        if [question.in_wrt, question.out_wrt].map(parsed::<f64>) != [Some(0.0); 2] {
            return Err(Reply::invalid("`inWrt` and `outWrt` must be 0: there is one input and one output vector"));
        }
        Ok(self.model.gradient(self.form, &self.point(question)?)?.gradients)
    }
}

fn parsed<'a, T: Deserialize<'a>>(value: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(value?.get()).ok()
}

fn vector(key: &str, value: Option<&RawValue>, length: usize) -> Result<Vec<f64>, Reply> {
    let vector = parsed::<Vec<f64>>(value).filter(|vector| vector.len() == length);
    vector.ok_or_else(|| Reply::invalid(&format!("`{key}` must be a list of {length} numbers")))
}

fn dot<'a>(a: impl Iterator<Item = &'a f64>, b: &[f64]) -> f64 {
    a.zip(b).map(|(a, b)| a * b).sum()
}

/// `{"output": ...}`, without building a tree of values first.
fn output<T: Serialize>(output: T) -> String {
    #[derive(Serialize)]
    struct Answer<T> {
        output: T,
    }
    serde_json::to_string(&Answer { output }).expect("lists of numbers can be written")
}

/// JSON has no infinity.
fn finite(values: Vec<f64>) -> Result<Vec<f64>, Reply> {
    let overflow = || Reply::error("InvalidOutput", "the result is too large for a double").with_status(500);
    values.iter().all(|value| value.is_finite()).then_some(values).ok_or_else(overflow)
}
