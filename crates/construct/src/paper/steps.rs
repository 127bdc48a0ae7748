//! Remark 3.5: a product from ReLU and binary-step units.

use certnet_bound::Bound;
use certnet_relu::{Layer, Network, StepNetwork};

use super::gadgets::half_power;
use super::{Approximation, Error, within};

/// The units of a hidden layer. After k digits, with t = x + 1: what is left of t, its next digit, y + 1, the sum of
/// the earlier digits' parts, and digit k times y + 1.
const REST: u32 = 0;
const DIGIT: u32 = 1;
const FACTOR: u32 = 2;
const SUM: u32 = 3;
const GATED: u32 = 4;

/// x y on [-1, 1]² to within `accuracy` ≥ 10⁻¹⁵, in m + 1 layers of at most five units, for the least 2^−m that allows.
///
/// Step units read off m binary digits d_k of x + 1, so x is within 2^−m of Σ 2^(1−k) d_k + 2^−m − 1. The product of a
/// digit with y is exact: d y = relu(y + 2d − 1) − d.
pub fn step_product(accuracy: f64) -> Result<Approximation<StepNetwork>, Error> {
    within("the accuracy", accuracy, 1e-15, f64::MAX)?;
    let m = (1..50).find(|&m| half_power(m) <= accuracy).unwrap_or(50);
    let mut layers = vec![Layer::new(2)];
    for (input, bias) in [(0, 1.0), (0, 0.0), (1, 1.0)] {
        layers[0].push([(input, 1.0)], bias);
    }
    for k in 1..=m {
        let (mut layer, place) = (Layer::new(layers[k as usize - 1].outputs()), half_power(k - 1));
        let rest = [(REST, 1.0), (DIGIT, -place)];
        layer.push(rest, 0.0);
        layer.push(rest, -0.5 * place);
        layer.push([(FACTOR, 1.0)], 0.0);
        // Each part is place · (d y + 1), which is not negative.
        let earlier = [(SUM, 1.0), (GATED, 2.0 * place)].into_iter().filter(|_| k > 1);
        layer.push(earlier.chain([(DIGIT, -place)]), place);
        layer.push([(DIGIT, 2.0), (FACTOR, 1.0)], -2.0);
        layers.push(layer);
    }
    let (mut output, error) = (Layer::new(5), half_power(m));
    output.push([(FACTOR, error - 1.0), (SUM, 1.0), (GATED, 2.0 * error)], error - 1.0);
    layers.push(output);
    let network = Network::new(layers).expect("each row reads the layer before it");
    Ok(Approximation { network: StepNetwork::new(network, |_, unit| unit == DIGIT as usize), error: Bound::of(error) })
}
