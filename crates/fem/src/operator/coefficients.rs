//! The coefficient of a run of elements, as a dense matrix over the terms that act there.

use certnet_bound::Bound;
use faer::{Mat, MatRef};

use super::product;
use crate::problem::is_moderate;
use crate::space::{Member, Patch};
use crate::{Error, Role, Values};

/// How many terms the kernels take at a time.
pub(super) const LANES: usize = 8;

/// A coefficient whose least value is within this share of its mean, or is below [`TINY`], can reach zero.
const NEAR_ZERO: f64 = 1e-12;
const TINY: f64 = 1e-40;

/// An affine field, with its terms in rising order.
pub(super) struct Affine<'a> {
    pub(super) role: Role,
    pub(super) terms: Vec<(u32, &'a Values)>,
    pub(super) unlisted: Option<&'a Values>,
}

pub(super) struct Coefficients {
    /// The terms that act here, in rising order. The first is the mean, term 0.
    pub(super) terms: Vec<u32>,
    /// ψ_t by site and then term, and [`LANES`] zeros, so that any run of that many terms can be read.
    pub(super) values: Vec<f64>,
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
        // The tile's site for each listed one. Sites of elements that are not members go to a spare site at the end.
        let mut places = vec![sites; listed.len()];
        for (at, member) in members.iter().enumerate() {
            let places = &mut places[member.listed as usize * per_element - first..][..per_element];
            places.iter_mut().enumerate().for_each(|(site, place)| *place = site * members.len() + at);
        }

        let active: Vec<_> = field.terms.iter().filter(|term| term.0 == 0 || term.1.touches(listed.clone())).collect();
        let width = active.len();
        let mut values = vec![0.0; (sites + 1) * width + LANES];
        let mut unlisted = vec![0.0; sites + 1];
        for (column, (_, term)) in active.iter().enumerate() {
            term.for_each(listed.clone(), |site, value| values[places[site - first] * width + column] = value);
        }
        if let Some(bound) = field.unlisted {
            bound.for_each(listed, |site, value| unlisted[places[site - first]] = value.abs());
        }
        unlisted.truncate(sites);

        let terms = active.iter().map(|term| term.0).collect();
        let mut coefficients = Self { terms, values, floors: Vec::with_capacity(sites), unlisted };
        let place = |site: usize| patch.place(members[site % members.len()], site / members.len());
        coefficients.find_floors(field.role, place).map(|()| coefficients)
    }

    fn find_floors(&mut self, role: Role, place: impl Fn(usize) -> Vec<f64>) -> Result<(), Error> {
        let width = self.terms.len();
        let growth = (Bound::of(1.0) + Bound::gamma(width + 2)).get();
        let mut worst: Option<(f64, usize)> = None;
        for (site, (row, &unlisted)) in self.values.chunks_exact_mut(width).zip(&self.unlisted).enumerate() {
            let (mean, spread) = (row[0], sum_abs(&row[1..]) + unlisted);
            if !is_moderate(mean.abs() + spread) {
                return Err(Error::NotFinite { role, position: place(site) });
            }
            let (lowest, tolerance) = (mean - spread, TINY.max(NEAR_ZERO * mean));
            if lowest > tolerance {
                self.floors.push((mean - spread * growth).next_down().max(0.0));
            } else if lowest >= -tolerance && role != Role::Diffusion {
                // A range that starts at zero may end a few ulps below it once formulas are rounded. The mean takes
                // up that deficit, so that the coefficient is never negative.
                row[0] = mean.max(row[1..].iter().fold(unlisted, |sum, slope| add_upward(sum, slope.abs())));
                self.floors.push(0.0);
            } else if worst.is_none_or(|worst| lowest < worst.0) {
                worst = Some((lowest, site));
            }
        }
        let Some((lowest, site)) = worst else { return Ok(()) };
        let mut acting: Vec<_> =
            self.site(site).iter().zip(&self.terms).skip(1).filter(|term| *term.0 != 0.0).collect();
        acting.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        let parameters = acting.iter().map(|&(_, &term)| term as usize - 1).collect();
        Err(Error::NotPositive { role, position: place(site), lowest, parameters })
    }

    /// ψ_t at one site, for each term that acts here.
    #[inline(always)]
    pub(super) fn site(&self, site: usize) -> &[f64] {
        &self.values[site * self.terms.len()..][..self.terms.len()]
    }

    /// ψ, with a row for each term that acts here and a column for each site.
    pub(super) fn matrix(&self) -> MatRef<'_, f64> {
        let (terms, sites) = (self.terms.len(), self.floors.len());
        MatRef::from_column_major_slice(&self.values[..terms * sites], terms, sites)
    }

    /// Makes `out` the coefficient by site, and then by column of `points`.
    pub(super) fn at(&self, points: MatRef<'_, f64>, out: &mut Vec<f64>) {
        let factor = |point, at: usize| self.terms[at].checked_sub(1).map_or(1.0, |j| points[(j as usize, point)]);
        product(out, Mat::from_fn(points.ncols(), self.terms.len(), factor).as_ref(), self.matrix());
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

/// Σ |x|, in independent lanes.
#[inline(always)]
pub(super) fn sum_abs(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let lanes = chunks.iter().fold([0.0; LANES], |sums, chunk| std::array::from_fn(|k| sums[k] + chunk[k].abs()));
    lanes.iter().chain(rest).map(|x| x.abs()).sum()
}

/// A number that is at least a + b, and equals it if that is a double. Neither may be negative.
fn add_upward(a: f64, b: f64) -> f64 {
    let sum = a + b;
    // Taking the larger one off the sum is exact (Dekker).
    if sum - a.max(b) < a.min(b) { sum.next_up() } else { sum }
}
