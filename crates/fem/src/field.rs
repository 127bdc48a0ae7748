//! Data at sites, as polynomials in the parameters.

use std::ops::Range;

use certnet_affine::SparseVector;
use certnet_gpc::{Basis, MultiIndex};

/// A number at each of a list of sites.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// The same number at every site.
    Uniform(f64),
    /// One number for each site.
    Dense(Vec<f64>),
    /// Zero but at some sites, which take the place of the vector's nodes, in rising order.
    Sparse(SparseVector),
}

/// Σ y^ν v_ν(site) + e(site), where e stands for the unlisted parameters of an infinite field. The default is zero.
///
/// A diffusion, reaction or transfer must be affine: each ν is zero or a unit index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Field {
    /// Each ν, at most once, with v_ν.
    pub terms: Vec<(MultiIndex, Values)>,
    /// A bound on |e|, if there are unlisted parameters.
    pub unlisted: Option<Values>,
}

impl Values {
    /// Calls `visit` with each site in `sites` whose value is not zero, and that value.
    #[inline(always)]
    pub(crate) fn for_each(&self, sites: Range<usize>, mut visit: impl FnMut(usize, f64)) {
        let visit = |(site, value): (usize, f64)| {
            if value != 0.0 {
                visit(site, value);
            }
        };
        match self {
            Self::Uniform(value) => sites.map(|site| (site, *value)).for_each(visit),
            Self::Dense(values) => sites.clone().zip(values[sites].iter().copied()).for_each(visit),
            Self::Sparse(sparse) => {
                entries_in(sparse, sites).map(|at| (sparse.nodes[at] as usize, sparse.values[at])).for_each(visit);
            }
        }
    }

    /// Whether any site in `sites` may have a value that is not zero.
    pub(crate) fn touches(&self, sites: Range<usize>) -> bool {
        match self {
            Self::Uniform(value) => *value != 0.0,
            Self::Dense(values) => values[sites].iter().any(|&value| value != 0.0),
            Self::Sparse(sparse) => !entries_in(sparse, sites).is_empty(),
        }
    }

    /// The value at one site.
    pub(crate) fn get(&self, site: usize) -> f64 {
        let mut found = 0.0;
        self.for_each(site..site + 1, |_, value| found = value);
        found
    }

    fn fits(&self, sites: usize) -> bool {
        match self {
            Self::Uniform(_) => true,
            Self::Dense(values) => values.len() == sites,
            Self::Sparse(SparseVector { nodes, values }) => {
                nodes.len() == values.len()
                    && nodes.is_sorted_by(|a, b| a < b)
                    && nodes.last().is_none_or(|&last| (last as usize) < sites)
            }
        }
    }
}

fn entries_in(sparse: &SparseVector, sites: Range<usize>) -> Range<usize> {
    let [first, end] = [sites.start, sites.end].map(|site| sparse.nodes.partition_point(|&at| (at as usize) < site));
    first..end
}

impl Field {
    /// The same number at every site, whatever the parameters.
    pub fn constant(value: f64) -> Self {
        Self::affine(Values::Uniform(value), [])
    }

    /// `mean` + Σ y_j ψ_j, where ψ_j is item j of `slopes`.
    pub fn affine(mean: Values, slopes: impl IntoIterator<Item = Values>) -> Self {
        let slopes = (0..).map(MultiIndex::unit).zip(slopes);
        Self { terms: std::iter::once((MultiIndex::zero(), mean)).chain(slopes).collect(), unlisted: None }
    }

    /// The value at each of `sites` sites, for the parameters `y` and with the unlisted ones at zero.
    pub fn at(&self, y: &[f64], sites: usize) -> Vec<f64> {
        let mut sum = vec![0.0; sites];
        for (index, values) in &self.terms {
            let monomial = Basis::Monomial.value(index, y);
            values.for_each(0..sites, |site, value| sum[site] += monomial * value);
        }
        sum
    }

    /// Σ |v_ν| at each site, up to one rounding for each term.
    pub(crate) fn magnitudes(&self, sites: usize) -> Vec<f64> {
        let mut sum = vec![0.0; sites];
        for (_, values) in &self.terms {
            values.for_each(0..sites, |site, value| sum[site] += value.abs());
        }
        sum
    }

    /// The bound on |e| at each site.
    pub(crate) fn unlisted_bounds(&self, sites: usize) -> Vec<f64> {
        let mut bounds = vec![0.0; sites];
        self.unlisted.iter().for_each(|values| values.for_each(0..sites, |site, value| bounds[site] = value.abs()));
        bounds
    }

    /// Whether the field is zero at each of `sites` sites, whatever the parameters.
    pub(crate) fn vanishes(&self, sites: usize) -> bool {
        !self.terms.iter().map(|term| &term.1).chain(&self.unlisted).any(|values| values.touches(0..sites))
    }

    /// Whether the field has `sites` sites, distinct indices, and no variable past `parameters`.
    pub(crate) fn fits(&self, sites: usize, parameters: usize) -> bool {
        let mut indices: Vec<_> = self.terms.iter().map(|term| &term.0).collect();
        indices.sort_unstable();
        indices.is_sorted_by(|a, b| a < b)
            && indices.iter().flat_map(|index| index.factors()).all(|factor| (factor.variable as usize) < parameters)
            && self.terms.iter().map(|term| &term.1).chain(&self.unlisted).all(|values| values.fits(sites))
    }
}
