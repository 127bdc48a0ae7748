//! The coefficient of a run of elements, as a dense matrix over the terms that act there.

use certnet_bound::Bound;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::lanes::{add_magnitudes, vectorised};
use crate::lift::{MIN_DIFFUSION, NEAR_ZERO, add_upward};
use crate::problem::is_moderate;
use crate::space::{Member, Patch};
use crate::{Error, Role, Values};

/// An affine field, with its terms in rising order.
pub(super) struct Affine<'a> {
    pub(super) role: Role,
    pub(super) terms: Vec<(u32, &'a Values)>,
    pub(super) unlisted: Option<&'a Values>,
}

#[derive(PartialEq)]
pub(super) struct Coefficients {
    /// The terms that act here, in rising order. The first is the mean, term 0.
    pub(super) terms: Vec<u32>,
    /// ψ, with a row for each site and a column for each of those terms.
    pub(super) values: Mat<f64>,
    /// Σ |ψ_t| over those terms but the mean, at each site, up to a rounding for each.
    pub(super) spreads: Vec<f64>,
    /// A number that the coefficient never falls below, at each site. It is not negative.
    pub(super) floors: Vec<f64>,
    /// A bound on the unlisted part at each site.
    pub(super) unlisted: Vec<f64>,
}

impl Coefficients {
    /// Of several sites at which the coefficient is too low, the error names the lowest.
    pub(super) fn new(patch: &Patch<'_>, members: &[Member], field: &Affine<'_>) -> Result<Self, Error> {
        let per_element = patch.element().sites.len();
        let sites = members.len() * per_element;
        let first = members[0].listed as usize * per_element;
        let listed = first..(members[members.len() - 1].listed as usize + 1) * per_element;
        // Where each site of the tile is among the listed ones.
        let places = (0..per_element)
            .flat_map(|site| members.iter().map(move |member| member.listed as usize * per_element + site));
        let places: Vec<usize> = places.map(|place| place - first).collect();
        let in_order = per_element == 1 && listed.len() == sites;
        let mut buffer = vec![0.0; listed.len()];
        let mut copy = |values: &Values, out: &mut [f64]| match values {
            Values::Dense(values) if in_order => out.copy_from_slice(&values[listed.clone()]),
            _ => {
                buffer.fill(0.0);
                values.for_each(listed.clone(), |site, value| buffer[site - first] = value);
                out.iter_mut().zip(&places).for_each(|(out, &place)| *out = buffer[place]);
            }
        };

        let active: Vec<_> = field.terms.iter().filter(|term| term.0 == 0 || term.1.touches(listed.clone())).collect();
        let (mut values, mut spreads, mut unlisted) =
            (Mat::zeros(sites, active.len()), vec![0.0; sites], vec![0.0; sites]);
        for (column, (_, term)) in active.iter().enumerate() {
            copy(term, values.col_as_slice_mut(column));
            if column > 0 {
                vectorised(
                    #[inline(always)]
                    || add_magnitudes(&mut spreads, values.col_as_slice(column)),
                );
            }
        }
        if let Some(bound) = field.unlisted {
            copy(bound, &mut unlisted);
            unlisted.iter_mut().for_each(|bound| *bound = bound.abs());
        }

        let terms = active.iter().map(|term| term.0).collect();
        let mut coefficients = Self { terms, values, spreads, floors: Vec::with_capacity(sites), unlisted };
        let place = |site: usize| patch.place(members[site % members.len()], site / members.len());
        coefficients.find_floors(field.role, place).map(|()| coefficients)
    }

    fn find_floors(&mut self, role: Role, place: impl Fn(usize) -> Vec<f64>) -> Result<(), Error> {
        let growth = (Bound::of(1.0) + Bound::gamma(self.terms.len() + 2)).get();
        let mut worst: Option<(f64, usize)> = None;
        for (site, (&listed, &unlisted)) in self.spreads.iter().zip(&self.unlisted).enumerate() {
            let (mean, spread) = (self.values[(site, 0)], listed + unlisted);
            if !is_moderate(mean.abs() + spread) {
                return Err(Error::NotFinite { role, position: place(site) });
            }
            let (lowest, slopes) = (mean - spread, self.values.row(site).iter().skip(1));
            if lowest > MIN_DIFFUSION.max(NEAR_ZERO * mean) {
                self.floors.push((mean - spread * growth).next_down().max(0.0));
            } else if role != Role::Diffusion
                && mean >= slopes.fold(unlisted, |sum, slope| add_upward(sum, slope.abs()))
            {
                self.floors.push(0.0);
            } else if worst.is_none_or(|worst| lowest < worst.0) {
                worst = Some((lowest, site));
            }
        }
        let Some((lowest, site)) = worst else { return Ok(()) };
        let mut acting: Vec<_> =
            self.values.row(site).iter().zip(&self.terms).skip(1).filter(|term| *term.0 != 0.0).collect();
        acting.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        let parameters = acting.iter().map(|&(_, &term)| term as usize - 1).collect();
        Err(Error::NotPositive { role, position: place(site), lowest, parameters })
    }

    /// ψ_0 at each site.
    pub(super) fn means(&self) -> &[f64] {
        self.values.col_as_slice(0)
    }

    /// The column of `values` for a term, if it acts here.
    #[inline(always)]
    pub(super) fn column(&self, term: usize) -> Option<usize> {
        let is_in_place = self.terms.get(term) == Some(&(term as u32));
        if is_in_place { Some(term) } else { self.terms.binary_search(&(term as u32)).ok() }
    }

    /// Makes `out` the coefficient by site, and then by column of `points`.
    pub(super) fn at(&self, points: MatRef<'_, f64>, out: &mut Vec<f64>) {
        if points.ncols() == 1 && points.col(0).iter().all(|&y| y == 0.0) {
            return self.means().clone_into(out);
        }
        let factor = |point, at: usize| self.terms[at].checked_sub(1).map_or(1.0, |j| points[(j as usize, point)]);
        let factors = Mat::from_fn(points.ncols(), self.terms.len(), factor);
        out.resize(points.ncols() * self.floors.len(), 0.0);
        let out = MatMut::from_column_major_slice_mut(out, points.ncols(), self.floors.len());
        matmul(out, Accum::Replace, factors.as_ref(), self.values.transpose(), 1.0, Par::Seq);
    }

    /// Adds `sums`, which has an entry for each term that acts here, to `totals`, which has one for every term.
    #[inline(always)]
    pub(super) fn add_by_term(&self, sums: &[f64], totals: &mut [f64]) {
        if self.terms[self.terms.len() - 1] as usize == self.terms.len() - 1 {
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        } else {
            self.terms.iter().zip(sums).for_each(|(&term, sum)| totals[term as usize] += sum);
        }
    }
}
