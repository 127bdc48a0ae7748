//! The network as an ONNX graph.

use certnet_construct::Format;
use certnet_onnx::{
    Attribute, AttributeType, DataType, Dimension, Entry, Graph, Message, Model, Node, OperatorSetId, Shape, Tensor,
    TensorType, Type, ValueInfo,
};
use certnet_relu::{Layer, Network};
use serde_json::Value;

use super::{ExportOptions, Layers};
use crate::{Error, Surrogate};

const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;
/// The most matrix entries that [`Layers::Auto`] stores densely: 8 MiB of doubles.
const DENSE_ENTRIES: usize = 1 << 20;
/// A protobuf message must stay under 2 GiB.
const MOST_BYTES: usize = 2_000_000_000;

pub(super) fn write(
    model: &Surrogate,
    network: &Network,
    format: Format,
    options: &ExportOptions,
    accuracy: &Value,
) -> Result<Vec<u8>, Error> {
    let entries: usize = network.layers().iter().map(|layer| layer.inputs() * layer.outputs()).sum();
    let dense = options.layers == Layers::Dense || options.layers == Layers::Auto && entries <= DENSE_ENTRIES;
    let (entry_bytes, element) = if format == Format::Single { (4, DataType::Float) } else { (8, DataType::Double) };
    let bytes = if dense { entries * entry_bytes } else { network.weights() * 2 * (entry_bytes + 4) };
    if bytes > MOST_BYTES {
        let remedy = if dense { "use sparse layers" } else { "build with a looser tolerance" };
        return Err(Error::CannotExport { cause: format!("the layers would pass ONNX's limit of 2 GB; {remedy}") });
    }

    let mut builder = Builder { graph: Graph::default(), format, value: "parameters".into() };
    builder.map_to_unit(model);
    if dense {
        builder.dense(network)
    } else {
        builder.sparse(network)
    }
    let mut graph = builder.graph;
    graph.node.last_mut().expect("the output layer has a node").output = vec!["outputs".into()];
    graph.name = if options.name.is_empty() { "model".into() } else { options.name.clone() };
    graph.input = vec![batch_of("parameters", element, network.inputs())];
    graph.output = vec![batch_of("outputs", element, network.outputs())];

    let onnx = Model {
        ir_version: IR_VERSION,
        opset_import: vec![OperatorSetId { domain: Some(String::new()), version: OPSET }],
        producer_name: "certnet".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        doc_string: model.coverage(),
        metadata_props: metadata(accuracy),
        graph: Some(graph),
        ..Model::default()
    };
    Ok(onnx.encode_to_vec())
}

/// The whole statement under `certnet`, and its main figures as lists, one entry for each parameter or output.
fn metadata(accuracy: &Value) -> Vec<Entry> {
    let entry = |key: &str, value: &Value| Entry { key: key.into(), value: value.to_string() };
    let outputs = accuracy["outputs"].as_array().map_or(&[][..], Vec::as_slice);
    let of_each_output = |key: &str| outputs.iter().map(|output| output.get(key).cloned()).collect::<Option<Value>>();
    let mut entries = vec![entry("parameters", &accuracy["parameters"]), entry("ranges", &accuracy["ranges"])];
    entries.extend(of_each_output("name").map(|names| entry("outputs", &names)));
    for key in ["guarantee", "error_bound", "error_estimate"] {
        entries.extend(of_each_output(key).map(|values| entry(key, &values)));
    }
    entries.push(entry("certnet", accuracy));
    entries
}

fn batch_of(name: &str, element: DataType, width: usize) -> ValueInfo {
    let dim = vec![
        Dimension { dim_value: None, dim_param: Some("batch".into()) },
        Dimension { dim_value: Some(width as i64), dim_param: None },
    ];
    let tensor_type = Some(TensorType { elem_type: element.into(), shape: Some(Shape { dim }) });
    ValueInfo { name: name.into(), r#type: Some(Type { tensor_type, ..Type::default() }), ..ValueInfo::default() }
}

/// A graph that grows from its input.
struct Builder {
    graph: Graph,
    format: Format,
    /// The name of the latest value.
    value: String,
}

impl Builder {
    /// Adds a constant in the graph's format, and returns its name.
    fn constant(&mut self, name: String, shape: &[usize], values: &[f64]) -> String {
        self.graph.initializer.push(match self.format {
            Format::Double => Tensor::new(&name, shape, values),
            Format::Single => Tensor::new(&name, shape, &Vec::from_iter(values.iter().map(|&value| value as f32))),
        });
        name
    }

    /// Applies an operator to the latest value and `arguments`.
    fn apply(&mut self, operator: &str, arguments: &[String], attribute: Option<(&str, i64)>) {
        let name = format!("{operator}_{}", self.graph.node.len());
        let first = std::mem::replace(&mut self.value, format!("{name}_output"));
        let attribute = attribute.map(|(name, value)| Attribute {
            name: name.into(),
            i: Some(value),
            r#type: AttributeType::Int.into(),
            ..Attribute::default()
        });
        self.graph.node.push(Node {
            input: [&[first], arguments].concat(),
            output: vec![self.value.clone()],
            name,
            op_type: operator.into(),
            attribute: attribute.into_iter().collect(),
            ..Node::default()
        });
    }

    /// Applies `Add` or `Mul` with a constant.
    ///
    /// ONNX Runtime removes such a node if its constant is one number that an f32 cannot tell from 0 or 1, even in a
    /// graph of doubles. Those are written as −(−c − x) and −(x · −c), which round in the same way.
    fn elementwise(&mut self, operator: &str, name: String, shape: &[usize], values: &[f64]) {
        let neutral = if operator == "Mul" { 1.0 } else { 0.0 };
        match *values {
            [value] if value != neutral && Format::Single.round(value) == neutral => {
                let constant = self.constant(format!("{name}.negated"), shape, &[-value]);
                self.apply(if operator == "Mul" { "Mul" } else { "Sub" }, &[constant], None);
                self.graph.node.last_mut().expect("it was just added").input.reverse();
                self.apply("Neg", &[], None);
            }
            _ => {
                let constant = self.constant(name, shape, values);
                self.apply(operator, &[constant], None);
            }
        }
    }

    /// The operations of `Range::to_unit`. They stay apart from the first layer, where a large centre would cancel.
    fn map_to_unit(&mut self, model: &Surrogate) {
        let ranges = || model.parameters.iter().map(|parameter| parameter.range);
        let shifts = Vec::from_iter(ranges().map(|range| -range.centre()));
        let scales = Vec::from_iter(ranges().map(|range| range.radius().recip()));
        self.elementwise("Add", "shift".into(), &[shifts.len()], &shifts);
        self.elementwise("Mul", "scale".into(), &[scales.len()], &scales);
        if self.format == Format::Single {
            let ends = [("lowest", -1.0), ("highest", 1.0)].map(|(name, end)| self.constant(name.into(), &[], &[end]));
            self.apply("Clip", &ends, None);
        }
    }

    fn dense(&mut self, network: &Network) {
        for (at, layer) in network.layers().iter().enumerate() {
            let mut matrix = vec![0.0; layer.outputs() * layer.inputs()];
            for (unit, row) in layer.rows().enumerate() {
                row.terms().for_each(|(column, weight)| matrix[unit * layer.inputs() + column as usize] = weight);
            }
            let weight = self.constant(format!("layers.{at}.weight"), &[layer.outputs(), layer.inputs()], &matrix);
            let bias = self.constant(format!("layers.{at}.bias"), &[layer.outputs()], layer.biases());
            self.apply("Gemm", &[weight, bias], Some(("transB", 1)));
            if at < network.depth() {
                self.apply("Relu", &[], None);
            }
        }
    }

    /// Values are held as [unit, batch], so that a gather copies whole rows.
    fn sparse(&mut self, network: &Network) {
        self.graph.initializer.push(Tensor::new("terms_axis", &[1], &[1_i64]));
        self.apply("Transpose", &[], None);
        let mut positions: Vec<i32> = (0..network.inputs() as i32).collect();
        for (at, layer) in network.layers().iter().enumerate() {
            positions = self.sparse_layer(at, layer, &positions);
            if at < network.depth() {
                self.apply("Relu", &[], None);
            }
        }
        self.graph.initializer.push(Tensor::new("output_order", &[positions.len()], &positions));
        self.apply("Gather", &["output_order".into()], None);
        self.apply("Transpose", &[], None);
    }

    /// Rows are grouped by their number of terms, which zeros pad to a power of two. A group is one gather of shape
    /// [rows, terms, batch], weighted and summed. Takes and returns the position of each unit.
    fn sparse_layer(&mut self, at: usize, layer: &Layer, inputs: &[i32]) -> Vec<i32> {
        let padded = |unit: &usize| layer.row(*unit).columns.len().next_power_of_two();
        let mut order: Vec<usize> = (0..layer.outputs()).collect();
        order.sort_by_key(padded);
        let (input, mut groups) = (self.value.clone(), Vec::new());
        for group in order.chunk_by(|a, b| padded(a) == padded(b)) {
            let terms = padded(&group[0]);
            let (mut columns, mut weights) = (vec![0; group.len() * terms], vec![0.0; group.len() * terms]);
            for (row, &unit) in group.iter().enumerate() {
                for (entry, (column, weight)) in (row * terms..).zip(layer.row(unit).terms()) {
                    (columns[entry], weights[entry]) = (inputs[column as usize], weight);
                }
            }
            let name = |part: &str| format!("layers.{at}.{terms}.{part}");
            self.graph.initializer.push(Tensor::new(&name("index"), &[group.len(), terms], &columns));
            self.value = input.clone();
            self.apply("Gather", &[name("index")], None);
            self.elementwise("Mul", name("weight"), &[group.len(), terms, 1], &weights);
            self.apply("ReduceSum", &["terms_axis".into()], Some(("keepdims", 0)));
            groups.push(self.value.clone());
        }
        if let [first, others @ ..] = &groups[..]
            && !others.is_empty()
        {
            self.value = first.clone();
            self.apply("Concat", others, Some(("axis", 0)));
        }
        let biases = Vec::from_iter(order.iter().map(|&unit| layer.biases()[unit]));
        self.elementwise("Add", format!("layers.{at}.bias"), &[order.len(), 1], &biases);

        let mut positions = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&unit, position)| positions[unit] = position);
        positions
    }
}
