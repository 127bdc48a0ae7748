//! Small models.

use certnet_explain::{Layout, Network, Noise, Score, Subject};
use certnet_onnx::{Attribute, DataType, Dimension, Graph, Model, Node, Shape, Tensor, TensorType, Type, ValueInfo};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const UNIT_NOISE: Noise = Noise::Uniform { low: 0.0, high: 1.0 };

pub fn uniform(count: usize, low: f32, high: f32) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(count as u64);
    (0..count).map(|_| random.random_range(low..high)).collect()
}

/// A node from `"Operator input input output"`.
pub fn node(words: &str, lists: &[(&str, &[i64])]) -> Node {
    let mut input = Vec::from_iter(words.split(' ').map(String::from));
    let (op_type, output) = (input.remove(0), Vec::from_iter(input.pop()));
    let list =
        |&(name, ints): &(&str, &[i64])| Attribute { name: name.into(), ints: ints.into(), ..Attribute::default() };
    Node { op_type, input, output, attribute: lists.iter().map(list).collect(), ..Node::default() }
}

/// A model from `x` to `y`.
pub fn model(shape: &[i64], node: Vec<Node>, initializer: Vec<Tensor>) -> Model {
    let dim = shape.iter().map(|&length| Dimension { dim_value: Some(length), dim_param: None }).collect();
    let tensor_type = Some(TensorType { elem_type: DataType::Float.into(), shape: Some(Shape { dim }) });
    let r#type = Some(Type { tensor_type, ..Type::default() });
    let input = vec![ValueInfo { name: "x".into(), r#type, ..ValueInfo::default() }];
    let output = vec![ValueInfo { name: "y".into(), ..ValueInfo::default() }];
    Model { graph: Some(Graph { node, initializer, input, output, ..Graph::default() }), ..Model::default() }
}

/// y = w · x.
pub fn linear_model(shape: &[i64], weights: &[f32]) -> Model {
    let nodes = vec![node("Flatten x f", &[]), node("MatMul f w y", &[])];
    model(shape, nodes, vec![Tensor::new("w", &[weights.len(), 1], weights)])
}

pub fn linear(shape: &[i64], weights: &[f32]) -> Network {
    Network::new(linear_model(shape, weights)).unwrap()
}

/// The entries of the input of [`residual_model`].
pub const ENTRIES: usize = 2 * 7 * 6;

/// Convolutions, a skip, both pools and a dense layer, with no biases and with weights from `least` up.
pub fn residual_model(activation: &str, least: f32) -> Model {
    let nodes = vec![
        node("Conv x k a", &[("pads", &[1, 0, 1, 2])]),
        node(&format!("{activation} a b"), &[]),
        node("Conv b l c", &[("pads", &[1, 1, 1, 1])]),
        node("Add b c d", &[]),
        node("MaxPool d e", &[("kernel_shape", &[2, 2])]),
        node("Conv e l f", &[("pads", &[1, 1, 1, 1]), ("strides", &[2, 2])]),
        node(&format!("{activation} f g"), &[]),
        node("AveragePool g h", &[("kernel_shape", &[2, 2])]),
        node("Flatten h i", &[]),
        node("Gemm i w y", &[]),
    ];
    let tensor = |name, shape: &[usize]| Tensor::new(name, shape, &uniform(shape.iter().product(), least, 0.4));
    model(&[1, 2, 7, 6], nodes, vec![tensor("k", &[3, 2, 3, 3]), tensor("l", &[3, 3, 3, 3]), tensor("w", &[12, 4])])
}

pub fn subject<'a>(network: &'a Network, input: &[f32]) -> Subject<'a> {
    Subject::new(network, input.into(), Layout::of(network.shape()), Score::Raw(0)).unwrap()
}

/// Checks each entry to within `tolerance` times the largest, which is not zero.
#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    let scale = expected.iter().fold(0.0, |most, x| x.abs().max(most));
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * scale);
    assert!(scale > 0.0 && found.len() == expected.len() && close, "{found:?}\n{expected:?}");
}

pub fn product(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}
