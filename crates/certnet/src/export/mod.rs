//! A surrogate as a file for other programs: the network as ONNX, the polynomial as JSON or C.

mod c;
mod json;
mod onnx;
mod single;

use std::path::Path;
use std::str::FromStr;

use certnet_construct::Format;
use certnet_gpc::{Basis, Response};
use serde_json::{Value, json};

use crate::options::choose;
use crate::{Error, Surrogate};

/// The kind of file that an export makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    /// The network, with standard operators.
    Onnx,
    /// The polynomial's terms.
    Json,
    /// The polynomial as one C function.
    C,
}

impl ExportFormat {
    /// The names that [`FromStr`] takes, which are also the files' extensions.
    pub const NAMES: [&str; 3] = ["onnx", "json", "c"];
}

impl FromStr for ExportFormat {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self, Error> {
        choose("export format", name, Self::NAMES, [Self::Onnx, Self::Json, Self::C])
    }
}

/// How an ONNX file stores the layers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layers {
    /// Dense up to 2²⁰ matrix entries in all, and sparse above.
    #[default]
    Auto,
    /// `Gemm` and `Relu`, which every tool reads. The file holds each zero.
    Dense,
    /// `Gather`, `Mul` and `ReduceSum`. The file holds little more than the weights.
    Sparse,
}

impl Layers {
    /// The names that [`FromStr`] takes.
    pub const NAMES: [&str; 3] = ["auto", "dense", "sparse"];
}

impl FromStr for Layers {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self, Error> {
        choose("kind of layers", name, Self::NAMES, [Self::Auto, Self::Dense, Self::Sparse])
    }
}

/// What to export.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExportOptions {
    /// The kind of file.
    pub format: ExportFormat,
    /// The name of the ONNX graph, and the start of each name in a C file.
    pub name: String,
    /// For ONNX: whether the network is made anew for `f32`, with a larger bound of its own.
    pub single: bool,
    /// For ONNX: how the layers are stored.
    pub layers: Layers,
}

impl ExportOptions {
    /// The defaults for a file at `path`, named after it, in `format` or else in the one that its extension names.
    pub fn for_path(path: impl AsRef<Path>, format: Option<ExportFormat>) -> Result<Self, Error> {
        let path = path.as_ref();
        let by_extension = || path.extension()?.to_str()?.parse().ok();
        let format = format.or_else(by_extension).ok_or_else(|| Error::ExportExtension { path: path.into() })?;
        let name = path.file_stem().unwrap_or("model".as_ref()).to_string_lossy().into_owned();
        Ok(Self { format, name, single: false, layers: Layers::Auto })
    }
}

/// An exported file.
#[derive(Clone, Debug)]
pub struct Export {
    /// Its contents.
    pub bytes: Vec<u8>,
    /// What is known of its error, as the file itself states it: `form`, `precision`, `covers`, `parameters`,
    /// `ranges`, and `outputs` with each one's `error_bound` or `error_estimate`.
    pub accuracy: Value,
}

impl Surrogate {
    /// The model as a file for other programs. It takes parameters in physical units.
    pub fn export(&self, options: &ExportOptions) -> Result<Export, Error> {
        if options.format != ExportFormat::Onnx && (options.single || options.layers != Layers::Auto) {
            return Err(Error::CannotExport { cause: "f32 and the kind of layers are options of ONNX only".into() });
        }
        let single = options.single.then(|| single::rebuild(self)).transpose()?;
        let accuracy = match (&single, options.format) {
            (Some(single), _) => single.restate(self, self.accuracy("network")),
            (None, ExportFormat::Onnx) => self.accuracy("network"),
            (None, _) => self.accuracy("polynomial"),
        };
        let bytes = match (&single, options.format) {
            (Some(single), _) => onnx::write(self, &single.network, Format::Single, options, &accuracy)?,
            (None, ExportFormat::Onnx) => onnx::write(self, &self.network, Format::Double, options, &accuracy)?,
            (None, ExportFormat::Json) => json::write(self, &accuracy),
            (None, ExportFormat::C) => c::write(self, &options.name).into_bytes(),
        };
        Ok(Export { bytes, accuracy })
    }

    /// The part of the summary that concerns one form's error.
    fn accuracy(&self, form: &str) -> Value {
        let summary = self.summary();
        let output = |at: usize| {
            let output = &summary["outputs"][at];
            let mut stated = json!({ "name": output["name"], "guarantee": output["guarantee"] });
            for key in ["error_bound", "ledger", "error_estimate", "samples", "distance_from_polynomial"] {
                if let Some(value) = output[form].get(key) {
                    stated[key] = value.clone();
                }
            }
            stated
        };
        json!({
            "form": form,
            "precision": "f64",
            "covers": summary["covers"],
            "parameters": summary["parameters"],
            "ranges": summary["ranges"],
            "outputs": Value::from_iter((0..self.outputs.len()).map(output)),
        })
    }
}

fn is_chebyshev(response: &Response) -> bool {
    response.pieces()[0].basis() == Basis::Chebyshev
}
