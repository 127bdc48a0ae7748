//! The network made anew for single precision.

use certnet_bound::{Bound, Line};
use certnet_construct::{Format, compact_in};
use certnet_relu::Network;
use serde_json::{Value, json};

use crate::summary::add_bound;
use crate::{Error, Guarantee, Parameter, Surrogate};

/// A network whose weights are singles, with the bounds of each output's distance from its polynomial.
pub(super) struct Single {
    pub network: Network,
    emulation: Vec<Bound>,
    rounding: Vec<Bound>,
}

/// The compact network in singles, with the emulation error of the model's own network as its budget.
pub(super) fn rebuild(model: &Surrogate) -> Result<Single, Error> {
    let input_error = model.parameters.iter().try_fold(Bound::ZERO, |most, p| map_error(p).map(|e| most.max(e)))?;
    let responses: Vec<_> = model.outputs.iter().map(|output| output.response.clone()).collect();
    let budgets = model.outputs.iter().map(|output| match &output.guarantee {
        Guarantee::Certified { network, .. } => network.line(Line::Emulation).get(),
        Guarantee::Estimated { emulation, .. } => emulation.get(),
    });
    let built = compact_in(Format::Single, input_error, &responses, &Vec::from_iter(budgets));
    Ok(Single { network: built.network, emulation: built.emulation, rounding: built.rounding })
}

/// Bounds the error of y = (x − centre) · (1 / radius) in singles, for an x in the range that was itself rounded to a
/// single. After x and the centre, four roundings remain: the reciprocal's two, the difference and the product.
/// Clipping y to [-1, 1] then only brings it closer.
fn map_error(Parameter { name, range, .. }: &Parameter) -> Result<Bound, Error> {
    let format = Format::Single;
    let underflow = Bound::of(f32::MIN_POSITIVE.into());
    let of_x = Bound::of(range.low()).max(Bound::of(range.high())) * format.gamma(1) + underflow;
    let of_centre = Bound::of(format.round(range.centre()) - range.centre());
    let moved = (of_x + of_centre).over(range.radius());
    let fits = [range.low(), range.high()].iter().all(|&end| format.round(2.0 * end).is_finite());
    if !(fits && (range.radius().recip() as f32).is_normal() && moved.get() < 1.0) {
        return Err(Error::CannotExport { cause: format!("f32 cannot resolve the range of `{name}`; use f64") });
    }
    Ok(moved + (moved + Bound::of(1.0)) * format.gamma(4) + underflow)
}

impl Single {
    /// `accuracy` with this network's errors in place of those of the model's own.
    pub fn restate(&self, model: &Surrogate, mut accuracy: Value) -> Value {
        accuracy["precision"] = "f32".into();
        for (at, output) in model.outputs.iter().enumerate() {
            let stated = &mut accuracy["outputs"][at];
            *stated = json!({ "name": output.name, "guarantee": output.guarantee.name() });
            match &output.guarantee {
                Guarantee::Certified { polynomial, .. } => {
                    let mut ledger = *polynomial;
                    ledger.charge(Line::Emulation, self.emulation[at]);
                    ledger.charge(Line::Rounding, self.rounding[at]);
                    add_bound(stated, &ledger);
                }
                Guarantee::Estimated { polynomial, .. } => {
                    stated["polynomial_error_estimate"] = polynomial.value.into();
                    stated["distance_from_polynomial"] = (self.emulation[at] + self.rounding[at]).get().into();
                }
            }
        }
        accuracy
    }
}
