//! The sections that hold the numbers: polynomials with their guarantees, and the network.

use std::borrow::Cow;

use certnet_bound::{Bound, Estimate, Ledger, Line};
use certnet_gpc::{Basis, Factor, MultiIndex, Polynomial, Response};
use certnet_relu::{Layer, Network};
use serde::{Deserialize, Serialize};

use super::container::{Defect, require};
use crate::{Guarantee, Output};

/// The largest total degree of a term. Evaluation takes time and memory in proportion to it.
const MAX_DEGREE: u64 = 10_000;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredOutput<'a> {
    name: &'a str,
    nominal: f64,
    tolerance: f64,
    response: StoredResponse,
    guarantee: StoredGuarantee<'a>,
}

#[derive(Serialize, Deserialize)]
enum StoredResponse {
    Single(StoredPolynomial),
    Max(Vec<StoredPolynomial>),
    Min(Vec<StoredPolynomial>),
}

#[derive(Serialize, Deserialize)]
enum StoredGuarantee<'a> {
    Certified {
        #[serde(borrow)]
        polynomial: StoredLedger<'a>,
        network: StoredLedger<'a>,
    },
    Estimated {
        polynomial: (f64, usize),
        network: (f64, usize),
        emulation: f64,
        cause: &'a str,
    },
}

/// Each line by its name.
type StoredLedger<'a> = Vec<(&'a str, f64)>;

impl<'a> StoredOutput<'a> {
    pub(super) fn new(output: &'a Output) -> Self {
        let store = |pieces: &[Polynomial]| pieces.iter().map(StoredPolynomial::new).collect();
        let response = match &output.response {
            Response::Single(polynomial) => StoredResponse::Single(StoredPolynomial::new(polynomial)),
            Response::Max(pieces) => StoredResponse::Max(store(pieces)),
            Response::Min(pieces) => StoredResponse::Min(store(pieces)),
        };
        let lines = |ledger: &Ledger| ledger.lines().map(|(line, amount)| (line.name(), amount.get())).collect();
        let guarantee = match &output.guarantee {
            Guarantee::Certified { polynomial, network } => {
                StoredGuarantee::Certified { polynomial: lines(polynomial), network: lines(network) }
            }
            Guarantee::Estimated { polynomial, network, emulation, cause } => StoredGuarantee::Estimated {
                polynomial: (polynomial.value, polynomial.samples),
                network: (network.value, network.samples),
                emulation: emulation.get(),
                cause,
            },
        };
        Self { name: &output.name, nominal: output.nominal, tolerance: output.tolerance, response, guarantee }
    }

    pub(super) fn restore(self, dimension: usize) -> Result<Output, Defect> {
        let Self { name, nominal, tolerance, response, guarantee } = self;
        require(nominal.is_finite() && tolerance >= 0.0, "a nominal value or tolerance is not a number")?;
        let restore = |pieces: Vec<StoredPolynomial>| -> Result<_, _> {
            pieces.into_iter().map(|piece| piece.restore(dimension)).collect()
        };
        let response = match response {
            StoredResponse::Single(polynomial) => Response::Single(polynomial.restore(dimension)?),
            StoredResponse::Max(pieces) => Response::Max(restore(pieces)?),
            StoredResponse::Min(pieces) => Response::Min(restore(pieces)?),
        };
        let estimate = |(value, samples)| Ok(Estimate { value: error_size(value)?, samples });
        let guarantee = match guarantee {
            StoredGuarantee::Certified { polynomial, network } => {
                Guarantee::Certified { polynomial: restore_ledger(polynomial)?, network: restore_ledger(network)? }
            }
            StoredGuarantee::Estimated { polynomial, network, emulation, cause } => Guarantee::Estimated {
                polynomial: estimate(polynomial)?,
                network: estimate(network)?,
                emulation: Bound::of(error_size(emulation)?),
                cause: cause.into(),
            },
        };
        Ok(Output { name: name.into(), nominal, tolerance, response, guarantee })
    }
}

fn error_size(value: f64) -> Result<f64, Defect> {
    require(value >= 0.0, "an error is negative or not a number").map(|()| value)
}

fn restore_ledger(lines: StoredLedger) -> Result<Ledger, Defect> {
    let mut ledger = Ledger::default();
    for (name, amount) in lines {
        let unknown = || Defect::Unsupported(format!("a ledger line `{}`", name.escape_debug()));
        let line = Line::ALL.into_iter().find(|line| line.name() == name).ok_or_else(unknown)?;
        ledger.charge(line, Bound::of(error_size(amount)?));
    }
    Ok(ledger)
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredPolynomial {
    chebyshev: bool,
    /// For each term, its number of factors and its coefficient.
    terms: Vec<(u32, f64)>,
    /// The variable and degree of each factor, term after term.
    factors: Vec<(u32, u32)>,
}

impl StoredPolynomial {
    pub(super) fn new(polynomial: &Polynomial) -> Self {
        let factors = polynomial.terms().iter().flat_map(|(index, _)| index.factors());
        Self {
            chebyshev: polynomial.basis() == Basis::Chebyshev,
            terms: polynomial.terms().iter().map(|(index, c)| (index.factors().len() as u32, *c)).collect(),
            factors: factors.map(|factor| (factor.variable, factor.degree)).collect(),
        }
    }

    pub(super) fn restore(self, dimension: usize) -> Result<Polynomial, Defect> {
        let mut rest = self.factors.as_slice();
        let mut terms: Vec<(MultiIndex, f64)> = Vec::with_capacity(self.terms.len());
        for (count, coefficient) in self.terms {
            let factors = rest.split_off(..count as usize).ok_or_else(|| Defect::damaged("a term is cut short"))?;
            let valid = coefficient.is_finite()
                && factors.is_sorted_by(|a, b| a.0 < b.0)
                && factors.iter().all(|&(variable, degree)| (variable as usize) < dimension && degree > 0)
                && factors.iter().map(|factor| u64::from(factor.1)).sum::<u64>() <= MAX_DEGREE;
            require(valid, "a term is not valid")?;
            let index = MultiIndex::from_factors(factors.iter().map(|&(variable, degree)| Factor { variable, degree }));
            require(terms.last().is_none_or(|last| last.0 < index), "the terms are out of order")?;
            terms.push((index, coefficient));
        }
        require(rest.is_empty(), "a polynomial has factors without a term")?;
        Ok(Polynomial::new(if self.chebyshev { Basis::Chebyshev } else { Basis::Monomial }, dimension, terms))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredNetwork<'a>(Vec<StoredLayer<'a>>);

#[derive(Serialize, Deserialize)]
struct StoredLayer<'a> {
    inputs: usize,
    starts: Cow<'a, [u32]>,
    columns: Cow<'a, [u32]>,
    weights: Cow<'a, [f64]>,
    biases: Cow<'a, [f64]>,
}

impl<'a> StoredNetwork<'a> {
    pub(super) fn new(network: &'a Network) -> Self {
        let store = |layer: &'a Layer| StoredLayer {
            inputs: layer.inputs(),
            starts: layer.starts().into(),
            columns: layer.columns().into(),
            weights: layer.weights().into(),
            biases: layer.biases().into(),
        };
        Self(network.layers().iter().map(store).collect())
    }

    pub(super) fn restore(self) -> Result<Network, Defect> {
        let layers = self.0.into_iter().map(|StoredLayer { inputs, starts, columns, weights, biases }| {
            Layer::from_csr(inputs, starts.into(), columns.into(), weights.into(), biases.into())
        });
        layers.collect::<Result<_, _>>().and_then(Network::new).map_err(Defect::damaged)
    }
}
