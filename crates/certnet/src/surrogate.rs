//! A built model.

use std::ops::Deref;

use certnet_certify::Reduced;
use certnet_gpc::Polynomial;

use crate::evaluate::Evaluators;
use crate::{Contents, Error};

/// A polynomial and a ReLU network for each output of a problem, with what is known of their errors.
///
/// It dereferences to its [`Contents`], which cannot change.
///
/// Invariant: there is a parameter and an output, and every form takes those parameters and gives those outputs.
#[derive(Debug)]
pub struct Surrogate {
    contents: Contents,
    pub(crate) evaluators: Evaluators,
}

impl Surrogate {
    /// Checks that the parts fit together.
    pub fn new(contents: Contents) -> Result<Self, Error> {
        let Contents { parameters, outputs, network, reduced, .. } = &contents;
        let require = |holds: bool, cause| if holds { Ok(()) } else { Err(Error::Inconsistent { cause }) };
        require(!parameters.is_empty() && !outputs.is_empty(), "there is no parameter or no output")?;
        require(network.inputs() == parameters.len(), "the network does not take the parameters")?;
        require(network.outputs() == outputs.len(), "the network does not give the outputs")?;
        for pieces in outputs.iter().map(|output| output.response.pieces()) {
            let fits = |piece: &Polynomial| piece.dimension() == parameters.len() && piece.basis() == pieces[0].basis();
            require(!pieces.is_empty() && pieces.iter().all(fits), "a polynomial does not take the parameters")?;
        }
        if let Some(Reduced { form, largest_bounds }) = reduced {
            require(form.dimension() == parameters.len(), "the reduced form does not take the parameters")?;
            let counts = [form.outputs().len(), largest_bounds.len()];
            require(counts == [outputs.len(); 2], "the reduced form does not give the outputs")?;
        }
        Ok(Self { contents, evaluators: Evaluators::default() })
    }

    /// The position of the output called `name`, or else of the only one that is called so but for letter case.
    pub fn output_index(&self, name: &str) -> Result<usize, Error> {
        let names = || self.outputs.iter().map(|output| output.name.as_str());
        let unknown = || Error::UnknownOutput { name: name.into(), known: names().collect::<Vec<_>>().join(", ") };
        let alike = || {
            let mut alike = names().enumerate().filter(|(_, known)| known.to_lowercase() == name.to_lowercase());
            Some(alike.next().filter(|_| alike.next().is_none())?.0)
        };
        names().position(|known| known == name).or_else(alike).ok_or_else(unknown)
    }

    /// Whether every output has a proven bound.
    pub fn is_certified(&self) -> bool {
        self.outputs.iter().all(|output| output.guarantee.polynomial_bound().is_some())
    }
}

impl Deref for Surrogate {
    type Target = Contents;
    fn deref(&self) -> &Contents {
        &self.contents
    }
}
