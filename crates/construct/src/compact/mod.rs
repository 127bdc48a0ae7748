//! The compact network: nested polynomials, with each product only as precise as the budget needs.
//!
//! [`scheme`] says which products there are, [`plan`] chooses their precisions by a heuristic, and [`assemble`] emits
//! the units and proves the bounds of whatever was planned. `docs/networks.md` has the argument.

mod assemble;
mod plan;
mod product;
mod scheme;

use certnet_bound::Bound;
use certnet_gpc::{Range, Response};
use certnet_relu::Network;
use rayon::prelude::*;

use plan::Plan;
use scheme::Scheme;

use crate::Format;

/// A network with input y and one output for each response, and how far each output can be from its response.
#[derive(Clone, Debug)]
pub struct Construction {
    /// The network.
    pub network: Network,
    /// Bounds |network − response| on the cube, both in exact arithmetic.
    pub emulation: Vec<Bound>,
    /// Bounds |network in floating point at a computed y − exact network at the exact y|, for any order of summation.
    pub rounding: Vec<Bound>,
}

/// The smallest network that this construction finds with `emulation[k] ≤ budgets[k]`, for evaluation in doubles
/// from [`Range::to_unit`].
///
/// A budget that rounding puts out of reach (near 10⁻¹⁴ Σ |c_ν|) gives the most precise network, with its true bound.
/// At most a twentieth of a polynomial's Σ_{ν ≠ 0} |c_ν| is spent, however large the budget.
///
/// # Panics
/// If there is not one budget for each response.
pub fn compact(responses: &[Response], budgets: &[f64]) -> Construction {
    compact_in(Format::Double, Bound::of(Range::MAP_ERROR), responses, budgets)
}

/// [`compact`] with weights and arithmetic in `format`, for a computed y in the cube that is within `input_error` of
/// the exact one.
pub fn compact_in(format: Format, input_error: Bound, responses: &[Response], budgets: &[f64]) -> Construction {
    assert_eq!(responses.len(), budgets.len(), "each response needs a budget");
    let scheme = Scheme::new(responses, format);
    let build = |targets: &[f64]| {
        let plan = |nest: &scheme::Nest| Plan::within(targets[nest.output], nest, &scheme, format);
        let plans: Vec<Plan> = scheme.nests.par_iter().map(plan).collect();
        assemble::assemble(responses, &scheme, &plans, format, input_error)
    };
    // A plan only predicts its error, and knows nothing of rounded weights. An output that misses aims lower.
    let mut targets: Vec<f64> = budgets.iter().map(|budget| 0.995 * budget.max(0.0)).collect();
    let mut built = build(&targets);
    for shrink in [0.9, 0.5, 0.0] {
        let mut changed = false;
        for ((target, budget), emulation) in targets.iter_mut().zip(budgets).zip(&built.emulation) {
            if emulation.get() > *budget && *target > 0.0 {
                *target *= shrink;
                changed = true;
            }
        }
        if !changed {
            break;
        }
        built = build(&targets);
    }
    built
}
