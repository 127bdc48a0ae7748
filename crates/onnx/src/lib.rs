//! ONNX messages and tensors, for writing models and for reading any that is meant for inference. Start at [`Model`].
//!
//! The types mirror `onnx.proto`, with its field names and without the suffix `Proto`. Training, quantisation and
//! device annotations are left out, and skipped when read. This crate opens no files and runs no models.
//!
//! ```
//! use certnet_onnx::{Graph, Message, Model, Tensor};
//!
//! let graph = Graph { initializer: vec![Tensor::new("w", &[1, 2], &[0.5_f32, 2.0])], ..Graph::default() };
//! let bytes = Model { graph: Some(graph), ..Model::default() }.encode_to_vec();
//!
//! let graph = Model::decode(&bytes[..])?.graph.unwrap();
//! assert_eq!(graph.initializer[0].values::<f32>()?, [0.5, 2.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod messages;
mod tensor;

pub use messages::*;
pub use prost::{DecodeError, Message};
pub use tensor::{Element, TensorError};
