//! Why a model or an input cannot be explained.

use std::io;

/// Why a model file cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ModelError {
    #[error("cannot read it: {0}")]
    Read(#[from] io::Error),
    #[error("this is not an ONNX model, or it is cut short; export it again")]
    NotOnnx,
    #[error("the model uses operators that are not supported: {names}; those that are: {known}")]
    UnknownOperators { names: String, known: String },
    #[error("the model has {inputs} inputs and {outputs} outputs; export it with one of each")]
    Signature { inputs: usize, outputs: usize },
    #[error("the input `{name}` must be float32, with a fixed length on each axis after the first; export it so")]
    Input { name: String },
    #[error("the output `{name}` is not computed from the input")]
    Output { name: String },
    #[error("the tensor `{name}` {cause}")]
    Tensor { name: String, cause: Flaw },
    #[error("node {position} ({operator} `{name}`) {cause}")]
    Node { position: usize, operator: String, name: String, cause: Flaw },
}

/// What is wrong with one node or tensor.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Flaw {
    #[error("reads `{0}`, which nothing before it defines")]
    Undefined(String),
    #[error("needs its input {0} to be a constant")]
    NotConstant(usize),
    #[error("needs its input {0} to depend on the model's input; export with constant folding")]
    NotVariable(usize),
    #[error("has a missing or invalid `{0}`")]
    Attribute(&'static str),
    #[error("has the shapes {0:?} and {1:?}, which do not fit together")]
    Shapes(Vec<usize>, Vec<usize>),
    #[error("is empty, or passes the limit on a model's size")]
    Size,
    #[error("uses {0}, which is not supported")]
    Unsupported(&'static str),
    #[error("cannot be read: {0}")]
    Values(#[from] certnet_onnx::TensorError),
    #[error("holds a value that is not finite")]
    NotFinite,
    #[error("keeps its values in `{0}`, which is not a file in the model's own folder; put it beside the model")]
    Elsewhere(String),
    #[error("keeps its values in `{file}`, which cannot be read: {cause}")]
    External { file: String, cause: io::Error },
}

/// Why an explanation was not found.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the input has {found} entries, but the model takes {needed}")]
    InputLength { found: usize, needed: usize },
    #[error("entry {0} of the input, counting from 0, is not a finite number")]
    InputNotFinite(usize),
    #[error("the model gives a value that is not finite; check the input's scaling")]
    OutputNotFinite,
    #[error("there is no output {index}; the model has {outputs}, which count from 0")]
    NoSuchOutput { index: usize, outputs: usize },
    #[error("the noise has no spread, as when all the input's entries are equal; give its range")]
    FlatNoise,
    #[error("{method} has no rule for these operators as the model uses them: {operators}; choose another method")]
    NoRule { method: &'static str, operators: String },
    #[error("{name} must be {allowed}")]
    Setting { name: &'static str, allowed: &'static str },
    #[error(
        "the inpainter takes the shape {shape:?} and gives {outputs} values; it must take {} channels of {} x {} \
         (the values, the mask, and perhaps noise), and give {} such channels with no softmax",
        Vec::from_iter(channels.iter().map(usize::to_string)).join(" or "), layout.height, layout.width, layout.channels
    )]
    Inpainter { shape: Vec<usize>, outputs: usize, channels: Vec<usize>, layout: crate::Layout },
    #[error("the picture cannot be read: {0}; save it again as PNG or JPEG")]
    Picture(String),
    #[error("the sound cannot be read: {0}; save it again as WAV, with integers or 32-bit floats")]
    Sound(String),
    #[error("cancelled")]
    Cancelled,
}

/// Fails with [`Error::Setting`] unless the setting is `valid`.
pub(crate) fn require(valid: bool, name: &'static str, allowed: &'static str) -> Result<(), Error> {
    if valid { Ok(()) } else { Err(Error::Setting { name, allowed }) }
}
