//! Why there is no answer.

/// Why a question was refused, or its work stopped.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the distribution does not fit the range [{low}, {high}]: {cause}")]
    Misfit { low: f64, high: f64, cause: &'static str },
    #[error("{what} must be {rule}, not {value}")]
    Invalid { what: &'static str, rule: &'static str, value: f64 },
    #[error(transparent)]
    Points(#[from] certnet_eval::Error),
    /// The error that a [`Reference`](crate::Reference) returned.
    #[error(transparent)]
    Reference(Box<dyn std::error::Error + Send + Sync>),
    #[error("the sampler could not run ({cause}); check that the measurements are in the outputs' units")]
    Sampler { cause: String },
    #[error("cancelled")]
    Cancelled,
}

/// Fails with [`Error::Invalid`] unless the rule `holds`.
pub(crate) fn require(holds: bool, what: &'static str, rule: &'static str, value: f64) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid { what, rule, value }) }
}
