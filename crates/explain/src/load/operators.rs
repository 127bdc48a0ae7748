//! The operators that are supported.

use std::collections::BTreeSet;

use certnet_onnx::Node;

use super::{Builder, Call, Value, arithmetic, axes, shapes, sliding};
use crate::network::Activation;
use crate::{Flaw, ModelError};

/// An operator's name, and what adds its layers.
pub(super) type Operator = (&'static str, fn(&mut Builder, &Call) -> Result<Value, Flaw>);

const OPERATORS: &[Operator] = &[
    ("Abs", |builder, call| builder.activation(call, Activation::Abs)),
    ("Add", arithmetic::binary),
    ("AveragePool", sliding::average_pool),
    ("BatchNormalization", arithmetic::batch_normalisation),
    ("Cast", shapes::cast),
    ("Clip", arithmetic::clip),
    ("Concat", shapes::concat),
    ("Constant", shapes::constant),
    ("ConstantOfShape", shapes::constant_of_shape),
    ("Conv", sliding::convolution),
    ("ConvTranspose", sliding::convolution),
    ("DepthToSpace", shapes::depth_to_space),
    ("Div", arithmetic::binary),
    ("Dropout", |_, call| call.input(0).cloned()),
    ("Elu", |builder, call| builder.activation(call, Activation::Elu(call.float("alpha", 1.0)))),
    ("Exp", |builder, call| builder.activation(call, Activation::Exp)),
    ("Expand", shapes::expand),
    ("Flatten", shapes::flatten),
    ("Gather", axes::gather),
    ("Gelu", arithmetic::gelu),
    ("Gemm", arithmetic::dense),
    ("GlobalAveragePool", shapes::reduce),
    ("GlobalMaxPool", shapes::reduce),
    ("HardSigmoid", arithmetic::hard_sigmoid),
    ("HardSwish", |builder, call| builder.activation(call, Activation::HardSwish)),
    ("Identity", |_, call| call.input(0).cloned()),
    ("InstanceNormalization", arithmetic::instance_normalisation),
    ("LayerNormalization", arithmetic::layer_normalisation),
    ("LeakyRelu", arithmetic::leaky_relu),
    ("Log", |builder, call| builder.activation(call, Activation::Log)),
    ("MatMul", arithmetic::dense),
    ("MaxPool", sliding::max_pool),
    ("Mul", arithmetic::binary),
    ("Neg", arithmetic::negative),
    ("PRelu", arithmetic::leaky_relu),
    ("Pad", axes::pad),
    ("Pow", arithmetic::power),
    ("Reciprocal", |builder, call| builder.activation(call, Activation::Power(-1.0))),
    ("ReduceMax", shapes::reduce),
    ("ReduceMean", shapes::reduce),
    ("ReduceSum", shapes::reduce),
    ("Relu", |builder, call| builder.activation(call, Activation::Relu(0.0))),
    ("Reshape", shapes::reshape),
    ("Resize", axes::resize),
    ("Shape", shapes::shape),
    ("Sigmoid", |builder, call| builder.activation(call, Activation::Sigmoid)),
    ("Slice", axes::slice),
    ("Softplus", |builder, call| builder.activation(call, Activation::Softplus)),
    ("Split", axes::split),
    ("Sqrt", |builder, call| builder.activation(call, Activation::Power(0.5))),
    ("Squeeze", shapes::squeeze),
    ("Sub", arithmetic::binary),
    ("Tanh", |builder, call| builder.activation(call, Activation::Tanh)),
    ("Transpose", shapes::transpose),
    ("Unsqueeze", shapes::unsqueeze),
    ("Upsample", axes::resize),
];

/// Each node's operator, or the names of all those that are not supported.
pub(super) fn of(nodes: &[Node]) -> Result<Vec<Operator>, ModelError> {
    let standard = |node: &Node| matches!(node.domain.as_str(), "" | "ai.onnx");
    let find = |node: &Node| OPERATORS.iter().copied().find(|(name, _)| standard(node) && *name == node.op_type);
    nodes.iter().map(find).collect::<Option<_>>().ok_or_else(|| {
        let name = |node: &Node| match standard(node) {
            true => node.op_type.clone(),
            false => format!("{}.{}", node.domain, node.op_type),
        };
        let names = BTreeSet::from_iter(nodes.iter().filter(|node| find(node).is_none()).map(name));
        let known = Vec::from_iter(OPERATORS.iter().map(|(name, _)| *name)).join(", ");
        let known = known + ", and a final Softmax or LogSoftmax";
        ModelError::UnknownOperators { names: Vec::from_iter(names).join(", "), known }
    })
}
