//! Networks in which some units are binary steps.

use crate::{Network, Rational};

/// A network in which some hidden units give 1 for t ≥ 0 and 0 otherwise, in place of relu(t). It is not continuous.
#[derive(Clone, Debug, PartialEq)]
pub struct StepNetwork {
    wiring: Network,
    steps: Vec<Vec<bool>>,
}

impl StepNetwork {
    /// The layers of `wiring`, with a step at each hidden unit for which `is_step(layer, unit)` holds.
    pub fn new(wiring: Network, is_step: impl Fn(usize, usize) -> bool) -> Self {
        let hidden = wiring.hidden().iter().enumerate();
        let steps = hidden.map(|(at, layer)| (0..layer.outputs()).map(|unit| is_step(at, unit)).collect()).collect();
        Self { wiring, steps }
    }

    /// The network with the same layers and no steps, which has the same size and depth.
    pub fn wiring(&self) -> &Network {
        &self.wiring
    }

    /// The outputs at `x`, exactly.
    ///
    /// # Panics
    /// If `x` does not hold one number for each input.
    pub fn exact(&self, x: &[Rational]) -> Vec<Rational> {
        self.wiring.activated(x, |layer, unit, t| match self.steps[layer][unit] {
            true => Rational::from(u8::from(t >= Rational::ZERO)),
            false => t.max(Rational::ZERO),
        })
    }
}
