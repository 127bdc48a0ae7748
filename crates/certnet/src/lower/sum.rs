//! Adds up values on parts of the sites, and keeps the sum sparse while it is mostly zero.

use certnet_affine::SparseVector;
use certnet_problem::Values;

/// A sum is dense once more than one site in this many has a value.
const SPARSE: usize = 4;

pub(super) enum Sum {
    Uniform(f64),
    Dense(Vec<f64>),
    /// Sites with values, in any order and perhaps repeated.
    Scattered(Vec<(u32, f64)>),
}

impl Default for Sum {
    fn default() -> Self {
        Self::Scattered(Vec::new())
    }
}

impl Sum {
    /// How many numbers it holds.
    pub fn len(&self) -> usize {
        match self {
            Self::Uniform(_) => 1,
            Self::Dense(values) => values.len(),
            Self::Scattered(entries) => entries.len(),
        }
    }

    /// Adds `values`, which are given at `members`, or else at all `sites`.
    pub fn add(&mut self, members: Option<&[u32]>, values: Values, sites: usize) {
        let count = members.map_or(sites, <[u32]>::len);
        let nonzero = match &values {
            Values::Uniform(value) => count * usize::from(*value != 0.0),
            // Past this count the sum is dense, whatever the rest holds.
            Values::Varying(values) => values.iter().filter(|&&value| value != 0.0).take(sites / SPARSE + 1).count(),
        };
        let site = |at: usize| members.map_or(at as u32, |members| members[at]);
        match self {
            _ if nonzero == 0 => {}
            Self::Scattered(entries) if SPARSE * (entries.len() + nonzero) <= sites => {
                entries.extend((0..count).map(|at| (site(at), values.at(at))).filter(|entry| entry.1 != 0.0));
            }
            Self::Scattered(entries) if entries.is_empty() && members.is_none() => {
                *self = if let Values::Uniform(value) = values {
                    Self::Uniform(value)
                } else {
                    Self::Dense(values.into_vec(sites))
                };
            }
            _ => {
                let mut dense = std::mem::take(self).into_vec(sites);
                (0..count).for_each(|at| dense[site(at) as usize] += values.at(at));
                *self = Self::Dense(dense);
            }
        }
    }

    pub fn into_vec(self, sites: usize) -> Vec<f64> {
        match self {
            Self::Uniform(value) => vec![value; sites],
            Self::Dense(values) => values,
            Self::Scattered(entries) => {
                let mut dense = vec![0.0; sites];
                entries.into_iter().for_each(|(site, value)| dense[site as usize] += value);
                dense
            }
        }
    }

    /// The sum, unless nothing but zero was added.
    pub fn finish(self) -> Option<certnet_fem::Values> {
        match self {
            Self::Uniform(value) => Some(certnet_fem::Values::Uniform(value)),
            Self::Dense(values) => Some(certnet_fem::Values::Dense(values)),
            Self::Scattered(entries) if entries.is_empty() => None,
            Self::Scattered(mut entries) => {
                entries.sort_by_key(|entry| entry.0);
                let merge = |run: &[(u32, f64)]| (run[0].0, run.iter().map(|entry| entry.1).sum::<f64>());
                let (nodes, values) = entries.chunk_by(|a, b| a.0 == b.0).map(merge).unzip();
                Some(certnet_fem::Values::Sparse(SparseVector { nodes, values }))
            }
        }
    }
}
