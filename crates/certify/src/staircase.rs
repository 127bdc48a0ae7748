//! Which entries of Wᵀ A_t V the corrected value needs.
//!
//! For a group g of terms, leaving out the entries of some dual vectors B against some primal vectors O changes Zᵀ A U
//! by at most θ_g ‖Σ_B e_b w_b‖ ‖Σ_O c_a v_a‖, in the energy of A_0. Each group leaves out a few such rectangles: a
//! run of primal vectors in order of size, against a tail of the dual's. What stays is a staircase. Its entries between
//! small vectors may be rough.

use certnet_bound::Bound;
use faer::Mat;

use crate::dense::entries;
use crate::groups::last_price_with;
use crate::histogram::Histogram;
use crate::setting::Setting;
use crate::sizes::Sizes;

/// The share of the budget for roughness.
const ROUGH_SHARE: f64 = 0.25;

pub(crate) struct Staircase {
    /// For each group and each primal vector, how many of the largest dual vectors it meets.
    heights: Vec<Vec<usize>>,
    /// Where each dual vector is in order of size.
    places: Vec<usize>,
    /// Which entries (b, a) may be rough.
    pub(crate) rough: Mat<bool>,
    /// Bounds what the entries outside, and the roughness, change in Zᵀ A U.
    pub(crate) charge: Bound,
}

/// The primal vectors between two cuts, against the dual's tail from one cut.
#[derive(Clone, Copy)]
struct Step {
    from: usize,
    to: usize,
    tail: usize,
}

impl Staircase {
    /// The fewest entries whose charge is about `budget`, for Z = `scale` · W e.
    pub(crate) fn new(setting: &Setting<'_>, primal: &Sizes<'_>, dual: &Sizes<'_>, scale: f64, budget: f64) -> Self {
        let tails = |sizes: &Sizes<'_>| Vec::from_iter(sizes.cuts.iter().map(|&cut| sizes.norm(&sizes.order[cut..])));
        let (primal_tails, dual_tails) = (tails(primal), tails(dual));
        let charge = |group: usize, step: Step| {
            setting.groups[group].strength * Bound::of(scale) * primal_tails[step.from] * dual_tails[step.tail]
        };
        // At a price for each entry, the cheapest steps from each cut on, by dynamic programming.
        let steps = |group: usize, price: f64| {
            let (last, price) = (primal.cuts.len() - 1, price * setting.groups[group].terms.len() as f64);
            let mut best = vec![(0.0, Step { from: last, to: last, tail: 0 }); last + 1];
            for from in (0..last).rev() {
                best[from] = (f64::INFINITY, Step { from, to: last, tail: dual.cuts.len() - 1 });
                for tail in 0..dual.cuts.len() {
                    let charge = charge(group, Step { from, to: last, tail }).get();
                    for to in from + 1..=last {
                        let entries = (primal.cuts[to] - primal.cuts[from]) * dual.cuts[tail];
                        let cost = charge + price * entries as f64 + best[to].0;
                        if cost < best[from].0 {
                            best[from] = (cost, Step { from, to, tail });
                        }
                    }
                }
            }
            let path = std::iter::successors(Some(best[0].1), |step| Some(best[step.to].1));
            path.take_while(|step| step.from < last).collect::<Vec<_>>()
        };
        let groups = 0..setting.groups.len();
        let total = |price| -> Bound {
            groups.clone().flat_map(|group| steps(group, price).into_iter().map(move |step| charge(group, step))).sum()
        };
        let (rough, rough_charge) = roughen(primal, dual, scale, ROUGH_SHARE * budget);
        let budget = (budget - rough_charge.get()).max(0.5 * budget);
        let price = last_price_with(budget, &|price| total(price).get() <= budget).0;

        let mut heights = vec![vec![0; primal.order.len()]; groups.len()];
        for (group, heights) in heights.iter_mut().enumerate() {
            for step in steps(group, price) {
                let run = &primal.order[primal.cuts[step.from]..primal.cuts[step.to]];
                run.iter().for_each(|&a| heights[a] = dual.cuts[step.tail]);
            }
        }
        Self { heights, places: dual.places.clone(), rough, charge: total(price) + rough_charge }
    }

    /// The depth that entry (b, a) needs.
    pub(crate) fn depth(&self, b: usize, a: usize) -> usize {
        self.heights.iter().rposition(|heights| self.places[b] < heights[a]).map_or(0, |group| group + 1)
    }

    /// Zeroes all entries outside, since the charge is for whole rectangles.
    pub(crate) fn trim(&self, setting: &Setting<'_>, matrices: &mut [Mat<f64>]) {
        for (group, heights) in setting.groups.iter().zip(&self.heights) {
            for (&t, (a, &height)) in group.terms.iter().flat_map(|t| heights.iter().enumerate().map(move |a| (t, a))) {
                for (entry, &place) in matrices[t].col_as_slice_mut(a).iter_mut().zip(&self.places) {
                    *entry = if place < height { *entry } else { 0.0 };
                }
            }
        }
    }
}

/// As many entries (b, a) as may be rough within `budget`, and the charge for them.
fn roughen(primal: &Sizes<'_>, dual: &Sizes<'_>, scale: f64, budget: f64) -> (Mat<bool>, Bound) {
    let [primal_sizes, dual_sizes] =
        [primal, dual].map(|side| Vec::from_iter((0..side.order.len()).map(|a| side.rough_size(a))));
    let factor = primal.space.roughness * Bound::of(scale);
    let charges =
        Mat::from_fn(dual_sizes.len(), primal_sizes.len(), |b, a| (factor * dual_sizes[b] * primal_sizes[a]).get());
    let threshold = Histogram::of(entries(&charges), budget).within_budget();
    let is_rough = |charge: f64| 0.0 < charge && charge < threshold;
    let rough = Mat::from_fn(charges.nrows(), charges.ncols(), |b, a| is_rough(charges[(b, a)]));
    (rough, Bound::sum_abs(entries(&charges).filter(|&charge| is_rough(charge))))
}
