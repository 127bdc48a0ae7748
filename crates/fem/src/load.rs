//! Vectors ∫ ρ φ_i, for densities ρ that are polynomial in the parameters.

use std::collections::BTreeMap;

use certnet_affine::{Load, SparseVector};
use certnet_bound::Bound;
use certnet_gpc::MultiIndex;

use crate::geometry::MARGIN;
use crate::numbering::sparse;
use crate::space::{Member, Patch};
use crate::{Condition, Field, Numbering};

/// A field, or the product of two, on some cells or facets.
pub(crate) struct Density<'a> {
    patch: &'a Patch<'a>,
    field: &'a Field,
    factor: Option<&'a Field>,
    /// The share by which the field may differ from the exact one.
    pub(crate) error: f64,
}

impl<'a> Density<'a> {
    pub(crate) fn new(patch: &'a Patch<'a>, field: &'a Field) -> Self {
        Self { patch, field, factor: None, error: 0.0 }
    }

    /// What a boundary condition puts in, whatever u is.
    pub(crate) fn inflow(patch: &'a Patch<'a>, condition: &'a Condition) -> Option<Self> {
        match condition {
            Condition::Held(_) => None,
            Condition::Flux(flux) => Some(Self::new(patch, flux)),
            Condition::Robin { transfer, ambient } => {
                Some(Self { factor: Some(ambient), ..Self::new(patch, transfer) })
            }
        }
    }

    /// At each site, a bound on the listed part over the cube, and one on what unlisted parameters add.
    fn sizes(&self) -> Vec<(f64, f64)> {
        let sites = self.patch.sites;
        let sizes = |field: &Field| field.magnitudes(sites).into_iter().zip(field.unlisted_bounds(sites));
        let product = |((a, da), (b, db)): ((f64, f64), (f64, f64))| (a * b, da * (b + db) + a * db);
        match self.factor {
            None => sizes(self.field).collect(),
            Some(factor) => sizes(self.field).zip(sizes(factor)).map(product).collect(),
        }
    }

    /// The member at this position in the list, if the patch has it.
    #[inline]
    fn member(&self, listed: usize) -> Option<Member> {
        let members = &self.patch.members;
        let in_place = members.get(listed).filter(|member| member.listed as usize == listed);
        let search = || members.binary_search_by_key(&listed, |member| member.listed as usize).ok();
        in_place.copied().or_else(|| Some(members[search()?]))
    }
}

/// Σ ∫ ρ φ_i over the densities.
pub(crate) fn integrate(densities: &[Density<'_>], numbering: &Numbering) -> Load {
    let densities: Vec<_> = densities.iter().filter(|density| !density.field.vanishes(density.patch.sites)).collect();
    let mut products = BTreeMap::<MultiIndex, Vec<_>>::new();
    for &density in &densities {
        for (index, values) in &density.field.terms {
            let mut add = |index, factor| products.entry(index).or_default().push((density, values, factor));
            match density.factor {
                None => add(index.clone(), None),
                Some(factor) => factor.terms.iter().for_each(|(other, factor)| {
                    add(MultiIndex::from_factors(index.factors().iter().chain(other.factors()).copied()), Some(factor));
                }),
            }
        }
    }

    let overlap = products.values().map(Vec::len).max().unwrap_or(0);
    let (mut terms, mut sums) = (Vec::new(), vec![0.0; numbering.nodes()]);
    for (index, products) in products {
        for (density, values, factor) in products {
            let (patch, tables) = (density.patch, &density.patch.element().sites);
            values.for_each(0..patch.sites, |site, value| {
                let (listed, at) =
                    if tables.len() == 1 { (site, 0) } else { (site / tables.len(), site % tables.len()) };
                let Some(member) = density.member(listed) else { return };
                let measure = patch.measure(member);
                let amount = value * factor.map_or(1.0, |factor| factor.get(site)) * measure.value * tables[at].weight;
                for (&node, shape) in patch.nodes(member).iter().zip(&tables[at].shapes) {
                    sums[numbering.row(node) as usize] += amount * shape;
                }
            });
        }
        let vector = SparseVector::from_dense(&sums);
        vector.nodes.iter().for_each(|&node| sums[node as usize] = 0.0);
        terms.extend((!vector.nodes.is_empty()).then_some((index, vector)));
    }

    let mut shares = vec![Share::default(); numbering.nodes()];
    for density in &densities {
        add_shares(density, numbering, &mut shares);
    }
    let terms_at_a_site = densities.iter().flat_map(|density| density.factor.into_iter().chain([density.field]));
    let own_roundings = terms_at_a_site.map(|field| field.terms.len()).sum::<usize>() + 16;
    let (mut rounding, mut unlisted) = (Vec::new(), Vec::new());
    for (row, share) in (0..).zip(&shares).filter(|(_, share)| share.sites > 0) {
        // Each site adds to an entry of one term at most `overlap` times. The last summand covers underflow.
        let summation = Bound::gamma(share.sites * overlap).get() * share.magnitude;
        rounding.push((row, MARGIN * (share.error + summation) + f64::MIN_POSITIVE));
        unlisted.push((row, Bound::after_rounding(share.unlisted, share.sites + own_roundings).get()));
    }
    Load { terms, rounding: sparse(rounding), unlisted: sparse(unlisted) }
}

/// What the sites around one node put into its entry, over all terms.
#[derive(Clone, Default)]
struct Share {
    sites: usize,
    /// The sum of the summands' sizes.
    magnitude: f64,
    /// The sum of their errors.
    error: f64,
    unlisted: f64,
}

fn add_shares(density: &Density<'_>, numbering: &Numbering, shares: &mut [Share]) {
    let (element, sizes) = (density.patch.element(), density.sizes());
    let rounding = Bound::gamma(element.roundings).get() + density.error;
    for &member in &density.patch.members {
        let measure = density.patch.measure(member);
        let sizes = &sizes[member.listed as usize * element.sites.len()..];
        for (table, &(size, unlisted)) in element.sites.iter().zip(sizes).filter(|(_, size)| **size != (0.0, 0.0)) {
            let (weight, error) = (table.weight * measure.value, measure.error + rounding);
            for (&node, shape) in density.patch.nodes(member).iter().zip(&table.shapes) {
                let (share, padded) = (&mut shares[numbering.row(node) as usize], shape.abs() + element.padding);
                share.sites += 1;
                share.magnitude += size * weight * padded;
                share.error += size * weight * padded * error;
                share.unlisted += unlisted * weight * (shape.abs() + MARGIN * padded * error);
            }
        }
    }
}
