//! Section 3.2: squares and products.

use certnet_bound::Bound;
use certnet_relu::Network;

use super::gadgets::{Value, half_power, levels, product_error};
use super::{Approximation, Error, affordable, product_weights, within};
use crate::Format;
use crate::circuit::{Affine, Circuit};

/// 4^−m stays far from underflow up to this m.
const MOST_LEVELS: u32 = 400;

/// The network from `inputs` inputs to the values that `emit` returns, of which the last is the deepest.
fn build(inputs: u32, emit: impl FnOnce(&mut Circuit, Vec<Value>) -> Vec<Value>) -> Network {
    let mut circuit = Circuit::new(Format::Double);
    let outputs = emit(&mut circuit, (0..inputs).map(|index| Value::input(index, Bound::ZERO)).collect());
    let depth = outputs.last().map_or(0, Value::layer);
    for output in outputs {
        let Value { terms, bias, .. } = output.at(&mut circuit, depth);
        circuit.unit(depth, Affine::of(&terms, bias), f64::INFINITY);
    }
    circuit.into_network(inputs as usize)
}

/// (3.5b): g_m, the m-fold composition of the hat, which has 2^(m−1) teeth on [0, 1]. Here m ≤ 400.
pub fn sawtooth(m: u32) -> Result<Network, Error> {
    within("m", m.into(), 0.0, MOST_LEVELS.into())?;
    Ok(build(1, |circuit, x| vec![(0..m).fold(x[0].clone(), |g, _| g.hat(circuit))]))
}

/// (3.5a): f_m, which interpolates x² on [0, 1] at the multiples of 2^−m, in m layers of four units. Here m ≤ 400.
pub fn square(m: u32) -> Result<Approximation, Error> {
    within("m", m.into(), 0.0, MOST_LEVELS.into())?;
    let network = build(1, |circuit, x| vec![x[0].square(circuit, m)]);
    Ok(Approximation { network, error: Bound::of(half_power(2 * m + 2)) })
}

/// The levels with which `gain` times the error of a product is at most `accuracy`, and that error.
fn levels_for(accuracy: f64, gain: f64) -> Result<(u32, Bound), Error> {
    within("the accuracy", accuracy, 1e-100, f64::MAX)?;
    let m = levels((accuracy / gain).next_down(), MOST_LEVELS);
    // A power of four times a whole number or a power of two is exact.
    Ok((m, Bound::of(gain * product_error(m))))
}

/// Proposition 3.1: a b to within `accuracy` for |a|, |b| ≤ `range`, in O(log(`range` / `accuracy`)) layers and units.
pub fn product(range: f64, accuracy: f64) -> Result<Approximation, Error> {
    within("the range", range, 1e-30, 1e30)?;
    // a b = s² (a / s) (b / s), with the least power of two s that brings both factors into [-2, 2].
    let scale = f64::from_bits(range.next_down().to_bits() & (0x7ff << 52));
    let (m, error) = levels_for(accuracy, scale * scale)?;
    let network = build(2, |circuit, inputs| {
        let [a, b] = [0, 1].map(|at| Value::combine(&[(&inputs[at], scale.recip())], 0.0));
        vec![Value::combine(&[(&a.times(&b, circuit, m), scale * scale)], 0.0)]
    });
    Ok(Approximation { network, error })
}

/// The levels for a product of `factors` numbers, whose errors add up, and its error.
fn levels_for_factors(factors: u32, accuracy: f64) -> Result<(u32, Bound), Error> {
    within("the number of factors", factors.into(), 1.0, u32::MAX.into())?;
    let (m, error) = levels_for(accuracy, f64::from(factors - 1))?;
    affordable(factors as usize * product_weights(m)).map(|()| (m, error))
}

/// Corollary 3.3: the product of n = `factors` numbers in [-1, 1] to within δ = `accuracy`, by a binary tree.
///
/// It has O(n log(n / δ)) units in O(log n · log(n / δ)) layers.
pub fn product_tree(factors: u32, accuracy: f64) -> Result<Approximation, Error> {
    let (m, error) = levels_for_factors(factors, accuracy)?;
    Ok(Approximation { network: build(factors, |circuit, inputs| vec![Value::tree(inputs, circuit, m)]), error })
}

/// Remark 3.4: all of x_1, x_1 x_2, …, x_1 ⋯ x_n to within δ = `accuracy`, by a chain of O(n log(n / δ)) layers.
///
/// Each input and each output crosses the other products' layers, which takes O(n² log(n / δ)) units.
pub fn product_chain(factors: u32, accuracy: f64) -> Result<Approximation, Error> {
    let (m, error) = levels_for_factors(factors, accuracy)?;
    affordable(2 * (factors as usize).pow(2) * (m as usize + 1))?;
    let chain = |circuit: &mut Circuit, mut values: Vec<Value>| {
        (1..values.len()).for_each(|at| values[at] = values[at - 1].times(&values[at], circuit, m));
        values
    };
    Ok(Approximation { network: build(factors, chain), error })
}
