//! A surrogate described as JSON: what `build --json` and `info --json` print.

use certnet_bound::{Estimate, Ledger};
use certnet_certify::Reduced;
use certnet_construct::{Size, output_sizes};
use certnet_gpc::Basis;
use serde_json::{Map, Value, json};

use crate::{Guarantee, Output, Part, Surrogate};

impl Surrogate {
    /// The model's sizes, errors and cost. Errors are absolute; an infinite bound is `null`.
    pub fn summary(&self) -> Value {
        let (record, outputs) = (&self.record, self.outputs.iter().zip(output_sizes(&self.network)));
        json!({
            "problem": self.source.path().to_string_lossy(),
            "parameters": Value::from_iter(self.parameters.iter().map(|p| p.name.as_str())),
            "ranges": Value::from_iter(self.parameters.iter().map(|p| [p.range.low(), p.range.high()])),
            "unknowns": record.unknowns,
            "solves": record.solves,
            "seconds": record.seconds,
            "outputs": Value::from_iter(outputs.map(|(output, size)| self.output_summary(output, size))),
            "reduced": self.reduced.as_ref().map(reduced_summary),
            "tolerance_met": record.shortfall.is_none(),
            "shortfall": record.shortfall.map(|shortfall| shortfall.name()),
            "covers": self.coverage(),
            "part": record.part.as_ref().map(part_summary),
            "notes": record.notes,
        })
    }

    /// One sentence on what the error figures cover, and what they leave out.
    pub fn coverage(&self) -> String {
        let cause = self.outputs.iter().find_map(|output| match &output.guarantee {
            Guarantee::Estimated { cause, .. } => Some(cause),
            Guarantee::Certified { .. } => None,
        });
        if let Some(cause) = cause {
            return format!("The errors are estimates from samples, and the true error may be larger: {cause}.");
        }
        let tail = if self.listed_terms.is_some() { " and every value of the fields' further terms" } else { "" };
        let against = match self.record.part {
            Some(_) => "the exact finite-element solution; the mesh's own error is not included",
            None => "the exact solution of the given matrices",
        };
        format!("The bounds hold for every point of the parameter box{tail}, against {against}.")
    }

    fn output_summary(&self, output: &Output, size: Size) -> Value {
        let basis = match output.response.pieces()[0].basis() {
            Basis::Monomial => "monomial",
            Basis::Chebyshev => "chebyshev",
        };
        let mut summary = json!({
            "name": output.name,
            "guarantee": output.guarantee.name(),
            "nominal": output.nominal,
            "tolerance": output.tolerance,
            "polynomial": { "terms": output.response.terms(), "basis": basis },
            "network": { "weights": size.weights, "units": size.units, "depth": size.depth },
        });
        match &output.guarantee {
            Guarantee::Certified { polynomial, network } => {
                add_bound(&mut summary["polynomial"], polynomial);
                add_bound(&mut summary["network"], network);
            }
            Guarantee::Estimated { polynomial, network, emulation, cause } => {
                add_estimate(&mut summary["polynomial"], polynomial);
                add_estimate(&mut summary["network"], network);
                summary["network"]["distance_from_polynomial"] = emulation.get().into();
                summary["cause"] = cause.as_str().into();
            }
        }
        summary
    }
}

pub(crate) fn add_bound(form: &mut Value, ledger: &Ledger) {
    form["error_bound"] = ledger.total().get().into();
    form["ledger"] = ledger.lines().map(|(line, amount)| (line.name(), amount.get())).collect();
}

fn add_estimate(form: &mut Value, estimate: &Estimate) {
    form["error_estimate"] = estimate.value.into();
    form["samples"] = estimate.samples.into();
}

/// The largest bounds are those seen at fresh points; each point has its own.
fn reduced_summary(reduced: &Reduced) -> Value {
    json!({
        "rank": reduced.form.primal().galerkin.rank,
        "largest_bounds_seen": Value::from_iter(reduced.largest_bounds.iter().map(|seen| seen.value)),
        "samples": reduced.largest_bounds[0].samples,
    })
}

fn part_summary(part: &Part) -> Value {
    let regions: Map<_, _> = part.regions.iter().map(|(name, volume)| (name.clone(), json!(volume))).collect();
    json!({
        "cells": part.cells,
        "order": part.order,
        "size": part.size,
        "volume": part.volume,
        "regions": regions,
        "power": part.power,
    })
}
