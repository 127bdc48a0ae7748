//! Which entries of its input a network relies on. Start at [`Network::load`], then [`Subject`].
//!
//! [`Subject::rate_distortion`] finds a mask and measures it on fresh noise: [`Masked`] says what it covers,
//! [`Obfuscation`] what replaces the rest, and [`Search`] how it is found. [`Subject::baseline`] gives the usual
//! relevance maps, and [`Subject::ordering_test`] compares any of them. Every figure is an estimate, not a proof.
//! The only files that this crate opens are a model and its external weights.
//!
//! ```
//! use certnet_explain::{Layout, Network, Noise, Options, SILENT, Score, Subject};
//! use certnet_onnx::*;
//!
//! // y = 3 x₁, whatever x₀ and x₂ are.
//! let dim = vec![Dimension { dim_value: Some(3), dim_param: None }];
//! let tensor_type = Some(TensorType { elem_type: DataType::Float.into(), shape: Some(Shape { dim }) });
//! let r#type = Some(Type { tensor_type, ..Type::default() });
//! let (input, output) = (vec!["x".into(), "w".into()], vec!["y".into()]);
//! let graph = Graph {
//!     node: vec![Node { op_type: "MatMul".into(), input, output, ..Node::default() }],
//!     initializer: vec![Tensor::new("w", &[3, 1], &[0.0_f32, 3.0, 0.0])],
//!     input: vec![ValueInfo { name: "x".into(), r#type, ..ValueInfo::default() }],
//!     output: vec![ValueInfo { name: "y".into(), ..ValueInfo::default() }],
//!     ..Graph::default()
//! };
//! let network = Network::new(Model { graph: Some(graph), ..Model::default() })?;
//!
//! let subject = Subject::new(&network, vec![0.2, 0.9, 0.5], Layout::of(network.shape()), Score::Raw(0))?;
//! let noise = Noise::Uniform { low: 0.0, high: 1.0 };
//! let found = subject.rate_distortion(noise, &Options::usual(&subject), SILENT)?;
//! assert!(found.map[1] > 0.5 && found.map[0] == 0.0 && found.map[2] == 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod layout;
mod load;
mod methods;
mod network;
mod noise;
mod picture;
mod sound;
mod subject;

pub use error::{Error, Flaw, ModelError};
pub use layout::Layout;
pub use methods::*;
pub use network::{Gradients, Network, Recording, Score};
pub use noise::Noise;
pub use picture::{Picture, heat_map};
pub use sound::Sound;
pub use subject::{SILENT, Subject, Watcher};

// The unit tests build their models as the others do.
#[cfg(test)]
extern crate self as certnet_explain;
#[cfg(test)]
#[path = "../tests/explain/support.rs"]
#[allow(dead_code, reason = "the unit tests need only part of it")]
mod support;
