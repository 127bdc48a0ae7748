//! From the outputs' polynomials to their network.

use certnet_gpc::Response;

use crate::{Construction, Error};

/// The share of a tolerance that the polynomial leaves for the network's emulation.
pub(crate) const EMULATION_SHARE: f64 = 0.1;

/// The network of `responses`, whose own errors are `errors`. It spends what those leave of the `tolerances`; where a
/// polynomial missed, it adds the usual share of that polynomial's error.
pub(crate) fn emulate(
    construction: Construction,
    responses: &[Response],
    errors: &[f64],
    tolerances: &[f64],
) -> Result<certnet_construct::Construction, Error> {
    let budget = |(error, tolerance): (&f64, &f64)| {
        // A fiftieth is kept for the network's own rounding.
        if error < tolerance { 0.98 * (tolerance - error) } else { EMULATION_SHARE * error }
    };
    let budgets: Vec<f64> = errors.iter().zip(tolerances).map(budget).collect();
    match construction {
        Construction::Compact => Ok(certnet_construct::compact(responses, &budgets)),
        Construction::Paper => certnet_construct::paper(responses, &budgets).map_err(Error::PaperNetwork),
    }
}
