//! A ReLU network by itself.

use certnet::eval::NetworkEvaluator;
use certnet::gpc::Range;
use certnet::relu::{self, Layer};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::error::bad_input;
use crate::model::{Array, Flat, numbers};
use crate::work::evaluation;

/// A layer's inputs, then its weights, columns and row starts in compressed rows, then its biases.
type Parts<'py> = (usize, Flat<'py>, Flat<'py, u32>, Flat<'py, u32>, Flat<'py>);

#[pyclass(frozen, module = "certnet._native")]
pub(crate) struct Network {
    network: relu::Network,
    evaluator: NetworkEvaluator,
}

impl Network {
    /// A network whose inputs are at most `reach` in size.
    pub(crate) fn new(network: relu::Network, reach: f64) -> Self {
        // The evaluator divides each input by its range's radius. A power of two undoes that exactly.
        let radius = reach.log2().ceil().exp2();
        let mut scaling = Layer::new(network.inputs());
        for input in 0..network.inputs() as u32 {
            scaling.push([(input, radius)], 0.0);
        }
        let scaled = relu::Network::new(vec![scaling]).and_then(|scaling| scaling.then(&network));
        let range = Range::new(-radius, radius).expect("the constructions take only moderate ranges");
        let evaluator = NetworkEvaluator::new(&scaled.expect("the widths match"), &vec![range; network.inputs()]);
        Self { network, evaluator }
    }
}

#[pymethods]
impl Network {
    /// Inputs, outputs, weights, units and depth.
    fn sizes(&self) -> [usize; 5] {
        let network = &self.network;
        [network.inputs(), network.outputs(), network.weights(), network.units(), network.depth()]
    }

    fn layers<'py>(&self, py: Python<'py>) -> Vec<Parts<'py>> {
        let parts = |layer: &Layer| {
            let [weights, biases] = [layer.weights(), layer.biases()].map(|part| PyArray1::from_slice(py, part));
            let [columns, starts] = [layer.columns(), layer.starts()].map(|part| PyArray1::from_slice(py, part));
            (layer.inputs(), weights, columns, starts, biases)
        };
        self.network.layers().iter().map(parts).collect()
    }

    fn evaluate<'py>(&self, points: Array<'py>) -> PyResult<Flat<'py>> {
        let (py, points) = (points.py(), numbers(&points)?);
        let values = evaluation(py, |_| Ok(self.evaluator.evaluate(points)))?;
        Ok(PyArray1::from_vec(py, values.map_err(bad_input)?))
    }
}
