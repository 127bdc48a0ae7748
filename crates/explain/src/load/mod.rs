//! From an ONNX file to a [`Network`]. Every shape is checked here, so that running the network cannot fail.

mod arithmetic;
mod axes;
mod constant;
mod fold;
mod node;
mod operators;
mod shapes;
mod sliding;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use certnet_onnx::{DataType, Message, Model, Node, ValueInfo};

use self::node::Call;
use crate::network::{Activation, Layer, Linear, Operation};
use crate::{Flaw, ModelError, Network};

/// The most bytes in a model file, as in Protocol Buffers, and in one external tensor.
const MAX_FILE: u64 = 1 << 31;
/// The most entries in one value. VGG-16 has 3.2 million.
const MAX_VALUE: usize = 1 << 24;
/// The most entries in all constants, values and weights together. VGG-16 has 305 million.
const MAX_TOTAL: usize = 1 << 30;
const MAX_RANK: usize = 8;
/// The most outputs of a Split.
const MAX_PARTS: usize = 4096;

#[derive(Clone)]
enum Data {
    Constant(Arc<Vec<f32>>),
    Layer(usize),
}

#[derive(Clone)]
struct Value {
    shape: Vec<usize>,
    data: Data,
    /// Whether the file holds it as integers, whose quotients are rounded.
    is_whole: bool,
}

impl Value {
    fn constant(shape: Vec<usize>, entries: Vec<f32>) -> Self {
        Self { shape, data: Data::Constant(entries.into()), is_whole: false }
    }

    fn scalar(entry: f32) -> Self {
        Self::constant(Vec::new(), vec![entry])
    }

    fn layer(&self) -> Result<usize, Flaw> {
        if let Data::Layer(layer) = self.data { Ok(layer) } else { Err(Flaw::NotVariable(0)) }
    }

    fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

/// The layers so far.
struct Builder {
    layers: Vec<Layer>,
    /// The batch size that the file fixes, or 1. The layers are built for one sample either way.
    batch: usize,
    entries: usize,
    /// That of the node in hand.
    operator: &'static str,
}

/// The entries of a value with this shape, within the limits.
fn checked_size(shape: &[usize]) -> Result<usize, Flaw> {
    let size = shape.iter().try_fold(1_usize, |size, &length| size.checked_mul(length));
    size.filter(|size| (1..=MAX_VALUE).contains(size) && shape.len() <= MAX_RANK).ok_or(Flaw::Size)
}

impl Builder {
    fn spend(&mut self, entries: usize) -> Result<(), Flaw> {
        self.entries = self.entries.saturating_add(entries);
        if self.entries <= MAX_TOTAL { Ok(()) } else { Err(Flaw::Size) }
    }

    fn push(&mut self, shape: Vec<usize>, operation: Operation) -> Result<Value, Flaw> {
        let size = checked_size(&shape)?;
        self.keep_samples_apart(shape.first().is_some_and(|&samples| samples != 1))?;
        self.spend(size)?;
        self.layers.push(Layer { operation, size, operator: self.operator });
        Ok(Value { shape, data: Data::Layer(self.layers.len() - 1), is_whole: false })
    }

    fn constant(&mut self, shape: Vec<usize>, entries: Vec<f32>) -> Result<Value, Flaw> {
        self.spend(entries.len())?;
        Ok(Value::constant(shape, entries))
    }

    /// A value's shape as the file means it, with its own batch size.
    fn lengths(&self, value: &Value) -> Vec<usize> {
        let mut shape = value.shape.clone();
        if let (Data::Layer(_), Some(first @ 1)) = (&value.data, shape.first_mut()) {
            *first = self.batch;
        }
        shape
    }

    fn affine(&mut self, shape: Vec<usize>, terms: Vec<(usize, Linear)>, bias: Vec<f32>) -> Result<Value, Flaw> {
        self.spend(terms.iter().map(|(_, linear)| linear.weights.len()).sum())?;
        self.push(shape, Operation::Affine { terms, bias })
    }

    fn linear(&mut self, shape: Vec<usize>, terms: Vec<(usize, Linear)>) -> Result<Value, Flaw> {
        let bias = vec![0.0; checked_size(&shape)?];
        self.affine(shape, terms, bias)
    }

    fn activate(&mut self, value: &Value, activation: Activation) -> Result<Value, Flaw> {
        match &value.data {
            &Data::Layer(from) => self.push(value.shape.clone(), Operation::Activation(from, activation)),
            Data::Constant(entries) => {
                let mut entries = entries.to_vec();
                activation.apply(&mut entries);
                self.constant(value.shape.clone(), entries)
            }
        }
    }

    fn activation(&mut self, call: &Call, activation: Activation) -> Result<Value, Flaw> {
        self.activate(call.input(0)?, activation)
    }

    /// Fails if a node `mixes` the samples of a fixed batch.
    fn keep_samples_apart(&self, mixes: bool) -> Result<(), Flaw> {
        if mixes && self.batch > 1 { Err(Flaw::Unsupported("an operation across the batch")) } else { Ok(()) }
    }
}

impl Network {
    /// Reads an ONNX file. External weights must be in its folder, or below it.
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE).read_to_end(&mut bytes)?;
        let model = Model::decode(&bytes[..]).map_err(|_| ModelError::NotOnnx)?;
        drop(bytes);
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        lower(model, Some(&folder.canonicalize()?))
    }

    /// The network of an ONNX file's bytes, which hold all its weights.
    pub fn decode(file: &[u8]) -> Result<Self, ModelError> {
        Self::new(Model::decode(file).map_err(|_| ModelError::NotOnnx)?)
    }

    /// The network of a model that holds all its weights.
    pub fn new(model: Model) -> Result<Self, ModelError> {
        lower(model, None)
    }
}

fn lower(model: Model, folder: Option<&Path>) -> Result<Network, ModelError> {
    let mut graph = model.graph.ok_or(ModelError::NotOnnx)?;
    // Old files list their weights among the inputs.
    let weights = BTreeSet::from_iter(graph.initializer.iter().map(|tensor| &tensor.name));
    graph.input.retain(|input| !weights.contains(&input.name));
    let softmax = graph.node.pop_if(|node| {
        matches!(node.op_type.as_str(), "Softmax" | "LogSoftmax")
            && node.output.iter().eq(graph.output.iter().map(|output| &output.name))
    });
    let operators = operators::of(&graph.node)?;
    let ([input], [output]) = (&graph.input[..], &graph.output[..]) else {
        return Err(ModelError::Signature { inputs: graph.input.len(), outputs: graph.output.len() });
    };

    let (batch, shape) = input_shape(input).ok_or_else(|| ModelError::Input { name: input.name.clone() })?;
    let mut builder = Builder { layers: Vec::new(), batch, entries: 0, operator: "" };
    let blame = |name: &str, cause| ModelError::Tensor { name: name.into(), cause };
    let first = builder.push(shape.clone(), Operation::Input).map_err(|cause| blame(&input.name, cause))?;
    let mut values = HashMap::from([(input.name.clone(), first)]);
    for tensor in graph.initializer {
        let name = tensor.name.clone();
        let value = constant::read(tensor, folder).map_err(|cause| blame(&name, cause))?;
        builder.spend(value.size()).map_err(|cause| blame(&name, cause))?;
        values.insert(name, value);
    }

    let blame = |position, node: &Node, cause| ModelError::Node {
        position,
        operator: node.op_type.clone(),
        name: node.name.clone(),
        cause,
    };
    for (position, (node, (operator, lowering))) in graph.node.iter().zip(operators).enumerate() {
        builder.operator = operator;
        for (output, name) in node.output.iter().enumerate().take(if operator == "Split" { MAX_PARTS } else { 1 }) {
            let call = Call { node, values: &values, output };
            let mut value = lowering(&mut builder, &call).map_err(|cause| blame(position, node, cause))?;
            let sets_type = matches!(operator, "Cast" | "ConstantOfShape");
            value.is_whole |= !sets_type && call.input(0).is_ok_and(|input| input.is_whole);
            values.insert(name.clone(), value);
        }
    }
    let last = match &softmax {
        Some(node) => {
            logits(&Call { node, values: &values, output: 0 }).map_err(|cause| blame(graph.node.len(), node, cause))?
        }
        None => match values.get(&output.name) {
            Some(&Value { data: Data::Layer(last), .. }) => last,
            _ => return Err(ModelError::Output { name: output.name.clone() }),
        },
    };
    builder.layers.truncate(last + 1);
    drop(values);
    Ok(Network::of_layers(fold::fold(builder.layers), shape, softmax.is_some()))
}

/// The batch size, and the shape for one sample. A vector has no batch axis.
fn input_shape(input: &ValueInfo) -> Option<(usize, Vec<usize>)> {
    let tensor = input.r#type.as_ref()?.tensor_type.as_ref().filter(|tensor| tensor.elem_type() == DataType::Float)?;
    let lengths =
        tensor.shape.as_ref()?.dim.iter().map(|axis| usize::try_from(axis.dim_value?).ok().filter(|&n| n > 0));
    let mut lengths = Vec::from_iter(lengths);
    let batch = if lengths.len() > 1 { lengths[0].replace(1).unwrap_or(1) } else { 1 };
    Some((batch, lengths.into_iter().collect::<Option<_>>()?))
}

/// The layer that a final softmax reads.
fn logits(call: &Call) -> Result<usize, Flaw> {
    let (layer, shape) = call.variable(0)?;
    let whole = shape[call.axis(call.int("axis", -1), shape.len())?] == shape.iter().product::<usize>();
    whole.then_some(layer).ok_or(Flaw::Unsupported("a softmax over part of the output"))
}
