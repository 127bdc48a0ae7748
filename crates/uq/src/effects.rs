//! An output when some parameters are held and the others stay random.

use certnet_gpc::{MultiIndex, Polynomial};

use crate::confidence::Average;
use crate::expansion::Bases;
use crate::{Error, Model};

/// The main effects of a maximum are averages over this many draws.
const DRAWS: usize = 4096;

impl Model {
    /// The surrogate's mean of `output` when `parameter` is held at each of `values`, which must be in its range.
    ///
    /// For one polynomial this comes from the coefficients, and is as accurate as the output. For a maximum or
    /// minimum of several it is an average over the same 4,096 draws at each value.
    pub fn main_effect(&self, output: usize, parameter: usize, values: &[f64]) -> Result<Vec<f64>, Error> {
        let range = self.distributions[parameter].range();
        certnet_eval::check_points(values, &[range])?;
        if let [polynomial] = self.responses[output].pieces() {
            let bases = Bases::new(polynomial, &self.distributions);
            let averaged = polynomial.terms().iter().map(|(index, coefficient)| {
                let others = index.factors().iter().filter(|factor| factor.variable as usize != parameter);
                let weight: f64 = others.map(|factor| bases.mean(factor.variable, factor.degree)).product();
                (MultiIndex::from_degrees(&[index.degree(parameter as u32)]), coefficient * weight)
            });
            let curve = Polynomial::new(polynomial.basis(), 1, averaged);
            return Ok(values.iter().map(|&x| curve.value(&[range.to_unit(x)])).collect());
        }
        let mut points = self.draws(0, 0).select(0..DRAWS);
        let average = |&x: &f64| {
            points[parameter..].iter_mut().step_by(self.parameters()).for_each(|held| *held = x);
            let values = self.evaluator().evaluate(&points)?;
            Ok(values.into_iter().skip(output).step_by(self.outputs()).collect::<Average>().mean())
        };
        values.iter().map(average).collect()
    }
}
