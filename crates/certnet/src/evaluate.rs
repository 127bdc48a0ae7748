//! A surrogate's values and gradients.

use std::str::FromStr;
use std::sync::OnceLock;

use certnet_eval::{Derivatives, Evaluator, NetworkEvaluator, PolynomialEvaluator};
use certnet_gpc::Range;

use crate::{Error, Outside, Parameter, Surrogate};

/// The ways in which a surrogate can be evaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The fastest.
    #[default]
    Polynomial,
    /// The ReLU network.
    Network,
    /// A small linear system at each point, which follows each output with its bound at that point.
    Reduced,
}

impl Form {
    /// The names that [`FromStr`] takes.
    pub const NAMES: [&str; 3] = ["polynomial", "network", "reduced"];

    /// The name that users see.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

impl FromStr for Form {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self, Error> {
        crate::options::choose("form", name, Self::NAMES, [Self::Polynomial, Self::Network, Self::Reduced])
    }
}

/// Each form, compiled on its first use.
#[derive(Debug, Default)]
pub(crate) struct Evaluators {
    polynomial: OnceLock<PolynomialEvaluator>,
    network: OnceLock<NetworkEvaluator>,
}

/// Compiling uses rayon, where a waiting thread takes on other tasks. One of those could ask for the same cell, so the
/// cell is not held meanwhile.
pub(crate) fn cached<T>(cell: &OnceLock<T>, compile: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let compiled = compile();
        cell.get_or_init(|| compiled)
    })
}

impl Surrogate {
    /// The names of the values that [`Surrogate::evaluate`] gives for each point.
    pub fn columns(&self, form: Form) -> Vec<String> {
        let names = self.outputs.iter().map(|output| output.name.clone());
        match form {
            Form::Polynomial | Form::Network => names.collect(),
            Form::Reduced => names.flat_map(|name| [name.clone(), name + "_bound"]).collect(),
        }
    }

    /// The [`Surrogate::columns`] at each point. Points and values go row by row, in physical units.
    ///
    /// A point outside the box is refused.
    pub fn evaluate(&self, form: Form, points: &[f64]) -> Result<Vec<f64>, Error> {
        match form {
            Form::Reduced => {
                let form = &self.reduced.as_ref().ok_or(Error::NoReducedForm)?.form;
                check_points(&self.parameters, points)?;
                let ranges = self.parameters.iter().map(|parameter| parameter.range).cycle();
                let y: Vec<f64> = points.iter().zip(ranges).map(|(&x, range)| range.to_unit(x)).collect();
                Ok(form.evaluate(&y).into_iter().flat_map(|(value, bound)| [value, bound.get()]).collect())
            }
            _ => self.evaluator(form)?.evaluate(points).map_err(|error| named(&self.parameters, error)),
        }
    }

    /// The outputs at each point, with their derivatives by each parameter.
    pub fn gradient(&self, form: Form, points: &[f64]) -> Result<Derivatives, Error> {
        self.evaluator(form)?.differentiate(points).map_err(|error| named(&self.parameters, error))
    }

    /// The compiled polynomial or network.
    pub fn evaluator(&self, form: Form) -> Result<&Evaluator, Error> {
        match form {
            Form::Polynomial => Ok(cached::<PolynomialEvaluator>(&self.evaluators.polynomial, || {
                let responses = Vec::from_iter(self.outputs.iter().map(|output| output.response.clone()));
                PolynomialEvaluator::new(&responses, &self.ranges())
            })),
            Form::Network => Ok(cached::<NetworkEvaluator>(&self.evaluators.network, || {
                NetworkEvaluator::new(&self.network, &self.ranges())
            })),
            Form::Reduced => Err(Error::NoReducedGradient),
        }
    }

    /// The box.
    pub fn ranges(&self) -> Vec<Range> {
        ranges(&self.parameters)
    }
}

fn ranges(parameters: &[Parameter]) -> Vec<Range> {
    parameters.iter().map(|parameter| parameter.range).collect()
}

/// Checks that `points`, row by row in physical units, are whole points inside the box, and counts them.
pub fn check_points(parameters: &[Parameter], points: &[f64]) -> Result<usize, Error> {
    certnet_eval::check_points(points, &ranges(parameters)).map_err(|error| named(parameters, error))?;
    Ok(points.len() / parameters.len().max(1))
}

fn named(parameters: &[Parameter], error: certnet_eval::Error) -> Error {
    match error {
        certnet_eval::Error::Outside { row, parameter, value, low, high } => Error::OutsideBox {
            row,
            outside: Outside { parameter: parameters[parameter].name.clone(), value, low, high },
        },
        certnet_eval::Error::Ragged { numbers, parameters } => Error::PointShape { numbers, parameters },
    }
}
