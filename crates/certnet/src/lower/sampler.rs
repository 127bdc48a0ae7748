//! The problem at given parameter values, whatever its formulas.

use std::sync::Arc;

use certnet_fem::{Diffusion, Discretisation, Field, Role};
use certnet_gpc::MultiIndex;
use certnet_problem::{Leaf, Staged, Values};

use super::coefficient::{Coefficient, Patch};
use super::modes::Sites;
use super::sum::Sum;
use super::{Fault, Meshed};
use crate::Error;

/// Makes a system without parameters for each point. What depends on position alone is computed once.
///
/// A point has every parameter, in physical units. The unlisted terms of an infinite field are zero.
pub struct Sampler {
    meshed: Arc<Meshed>,
    /// For each patch of each coefficient.
    prepared: Vec<Vec<Prepared>>,
}

struct Prepared {
    formula: Staged,
    /// For each field, its modes at the patch's sites; none if the formula does not use it.
    modes: Vec<Vec<Values>>,
}

impl Sampler {
    /// Evaluates the modes, and the parts of formulas that hold no parameter.
    pub fn new(meshed: impl Into<Arc<Meshed>>) -> Result<Self, Error> {
        let meshed: Arc<Meshed> = meshed.into();
        let each = |coefficient: &Coefficient| {
            coefficient.patches.iter().map(|patch| Prepared::new(&meshed, coefficient, patch)).collect()
        };
        let prepared: Result<_, _> = meshed.plan.coefficients.iter().map(each).collect();
        Ok(Self { prepared: prepared.map_err(|fault| meshed.source.blame(fault))?, meshed })
    }

    /// The problem on its mesh.
    pub fn meshed(&self) -> &Meshed {
        &self.meshed
    }

    /// The system at `point`. Its matrix has the same pattern, and its nodes the same order, at every point.
    pub fn system(&self, point: &[f64]) -> Result<Discretisation, Error> {
        let field = |at| {
            let terms = self.sum(at, point)?.finish().map(|values| (MultiIndex::zero(), values));
            Ok(Field { terms: terms.into_iter().collect(), unlisted: None })
        };
        let mut axes: Vec<Field> = (0..self.prepared.len()).map(field).collect::<Result<_, Error>>()?;
        let others = axes.split_off(self.meshed.plan.axes());
        let diffusion = if axes.len() == 1 { Diffusion::Isotropic(axes.remove(0)) } else { Diffusion::ByAxis(axes) };
        let system = self.meshed.plan.fill(diffusion, others, 0).discretise(&self.meshed.space);
        system.map_err(|error| self.meshed.refusal(&error))
    }

    /// The diffusion (`diffusion`, or `diffusion_x` and so on), and any `reaction` and `source`, at the cells' sites.
    pub fn cell_values(&self, point: &[f64]) -> Result<Vec<(String, Vec<f64>)>, Error> {
        let coefficients = &self.meshed.plan.coefficients;
        let by_axis = self.meshed.plan.axes() > 1;
        let mut named = Vec::new();
        for (at, Coefficient { role, sites, patches }) in coefficients.iter().enumerate() {
            let name = match role {
                Role::Diffusion if by_axis => format!("diffusion_{}", ["x", "y", "z"][at]),
                Role::Diffusion | Role::Reaction | Role::Source if !patches.is_empty() => role.to_string(),
                _ => continue,
            };
            named.push((name, self.sum(at, point)?.into_vec(sites.len())));
        }
        Ok(named)
    }

    fn sum(&self, at: usize, point: &[f64]) -> Result<Sum, Error> {
        let Meshed { source, problem, fields, plan, .. } = &*self.meshed;
        let (coefficient, mut sum) = (&plan.coefficients[at], Sum::default());
        for (patch, Prepared { formula, modes }) in coefficient.patches.iter().zip(&self.prepared[at]) {
            let sites = patch.members.as_ref().map_or(coefficient.sites.len(), Vec::len);
            let values =
                formula.evaluate(point, |f| weighted(&modes[f], &point[problem.fields[f].weights.clone()], sites));
            if values.first_not_finite().is_some() {
                patch.check_finite(&values, &coefficient.points(patch), fields).map_err(|fault| source.blame(fault))?;
            }
            patch.add_to(&mut sum, values, coefficient.sites.len());
        }
        Ok(sum)
    }
}

impl Prepared {
    fn new(meshed: &Meshed, coefficient: &Coefficient, patch: &Patch) -> Result<Self, Fault> {
        let points = coefficient.points(patch);
        let mut sites = Sites::new(&meshed.problem, &meshed.fields, &points);
        let mut modes = vec![Vec::new(); meshed.problem.fields.len()];
        for leaf in patch.formula.leaves() {
            if let Leaf::Field(f) = leaf {
                modes[f] = meshed.problem.fields[f]
                    .weights
                    .clone()
                    .map(|weight| sites.mode(weight))
                    .collect::<Result<_, _>>()?;
            }
        }
        Ok(Self { formula: patch.formula.stage(|axis| sites.coordinate(axis)), modes })
    }
}

/// Σ_j weight_j · mode_j.
fn weighted(modes: &[Values], weights: &[f64], sites: usize) -> Values {
    let mut sum = vec![0.0; sites];
    for (mode, &weight) in modes.iter().zip(weights).filter(|&(_, &weight)| weight != 0.0) {
        match mode {
            Values::Uniform(value) => sum.iter_mut().for_each(|sum| *sum += weight * value),
            Values::Varying(values) => {
                sum.iter_mut().zip(values.iter()).for_each(|(sum, value)| *sum += weight * value)
            }
        }
    }
    sum.into()
}
