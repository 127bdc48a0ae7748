//! From an ONNX file to a [`Network`]. Every shape is checked here, so that running the network cannot fail.

mod arithmetic;
mod constant;
mod fold;
mod node;
mod shapes;
mod sliding;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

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

type Lowering = fn(&mut Builder, &Call) -> Result<Value, Flaw>;

const OPERATORS: [(&str, Lowering); 27] = [
    ("Add", arithmetic::sum),
    ("AveragePool", sliding::average_pool),
    ("BatchNormalization", arithmetic::batch_normalisation),
    ("Concat", shapes::concat),
    ("Constant", shapes::constant),
    ("Conv", sliding::convolution),
    ("Div", arithmetic::scale),
    ("Dropout", |_, call| call.input(0).cloned()),
    ("Flatten", shapes::flatten),
    ("Gather", shapes::gather),
    ("Gemm", arithmetic::dense),
    ("GlobalAveragePool", shapes::mean),
    ("Identity", |_, call| call.input(0).cloned()),
    ("LeakyRelu", |builder, call| builder.activation(call, Activation::Relu(call.float("alpha", 0.01)))),
    ("MatMul", arithmetic::dense),
    ("MaxPool", sliding::max_pool),
    ("Mul", arithmetic::scale),
    ("ReduceMean", shapes::mean),
    ("Relu", |builder, call| builder.activation(call, Activation::Relu(0.0))),
    ("Reshape", shapes::reshape),
    ("Shape", shapes::shape),
    ("Sigmoid", |builder, call| builder.activation(call, Activation::Sigmoid)),
    ("Squeeze", shapes::squeeze),
    ("Sub", arithmetic::sum),
    ("Tanh", |builder, call| builder.activation(call, Activation::Tanh)),
    ("Transpose", shapes::transpose),
    ("Unsqueeze", shapes::unsqueeze),
];

#[derive(Clone)]
enum Data {
    Constant(Rc<[f32]>),
    Layer(usize),
}

#[derive(Clone)]
struct Value {
    shape: Vec<usize>,
    data: Data,
}

impl Value {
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
        self.layers.push(Layer { operation, size });
        Ok(Value { shape, data: Data::Layer(self.layers.len() - 1) })
    }

    fn affine(&mut self, shape: Vec<usize>, terms: Vec<(usize, Linear)>, bias: Vec<f32>) -> Result<Value, Flaw> {
        self.spend(terms.iter().map(|(_, linear)| linear.weights.len()).sum())?;
        self.push(shape, Operation::Affine { terms, bias })
    }

    fn linear(&mut self, shape: Vec<usize>, terms: Vec<(usize, Linear)>) -> Result<Value, Flaw> {
        let bias = vec![0.0; checked_size(&shape)?];
        self.affine(shape, terms, bias)
    }

    fn activation(&mut self, call: &Call, activation: Activation) -> Result<Value, Flaw> {
        let (from, shape) = call.variable(0)?;
        self.push(shape.into(), Operation::Activation(from, activation))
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
        node.op_type == "Softmax" && node.output.iter().eq(graph.output.iter().map(|output| &output.name))
    });
    let lowerings = lowerings(&graph.node)?;
    let ([input], [output]) = (&graph.input[..], &graph.output[..]) else {
        return Err(ModelError::Signature { inputs: graph.input.len(), outputs: graph.output.len() });
    };

    let (batch, shape) = input_shape(input).ok_or_else(|| ModelError::Input { name: input.name.clone() })?;
    let mut builder = Builder { layers: Vec::new(), batch, entries: 0 };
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
    for (position, (node, lowering)) in graph.node.iter().zip(lowerings).enumerate() {
        let value = lowering(&mut builder, &Call { node, values: &values });
        let value = value.map_err(|cause| blame(position, node, cause))?;
        values.extend(node.output.first().map(|name| (name.clone(), value)));
    }
    let last = match &softmax {
        Some(node) => logits(&Call { node, values: &values }).map_err(|cause| blame(graph.node.len(), node, cause))?,
        None => match values.get(&output.name) {
            Some(&Value { data: Data::Layer(last), .. }) => last,
            _ => return Err(ModelError::Output { name: output.name.clone() }),
        },
    };
    builder.layers.truncate(last + 1);
    Ok(Network { layers: fold::fold(builder.layers), shape, ends_in_softmax: softmax.is_some() })
}

/// Each node's lowering, or the names of all operators that have none.
fn lowerings(nodes: &[Node]) -> Result<Vec<Lowering>, ModelError> {
    let standard = |node: &Node| matches!(node.domain.as_str(), "" | "ai.onnx");
    let find = |node: &Node| OPERATORS.iter().find(|(name, _)| standard(node) && *name == node.op_type);
    nodes.iter().map(|node| Some(find(node)?.1)).collect::<Option<_>>().ok_or_else(|| {
        let name = |node: &Node| match standard(node) {
            true => node.op_type.clone(),
            false => format!("{}.{}", node.domain, node.op_type),
        };
        let names = BTreeSet::from_iter(nodes.iter().filter(|node| find(node).is_none()).map(name));
        let known = OPERATORS.map(|(name, _)| name).join(", ") + ", and a final Softmax";
        ModelError::UnknownOperators { names: Vec::from_iter(names).join(", "), known }
    })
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
