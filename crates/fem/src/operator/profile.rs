//! The proven facts about a vector. Each is the root of a sum over sites of a weight times ‖g‖² or ‖d‖².
//!
//! Write x = ‖g‖ for the computed sample and z = η ‖d‖, so that the exact sample has norm at most x + z.
//!
//! - **Actions.** For a free w, wᵀ A_t v = Σ ψ_t g_w · g_v, so by Cauchy-Schwarz ‖A_t v‖_*² ≤ Σ ψ_t² (x + z)² / floor.
//!   The unlisted part is bounded likewise.
//! - **Application.** A site's force errs by at most |ψ_t| ‖B‖ defect ‖d‖. The square of a sum over the sites at a node
//!   is at most their number times the sum of their squares. A sum of roots over the T terms that act is at most √T
//!   times the root of the sum, in which Σ ψ_t² ≤ (Σ |ψ_t|)².
//! - **Projection.** A site's term errs by at most |ψ_t| (γ x_w x_v + x_w z_v + z_w x_v + z_w z_v). For any κ in [γ, 1]
//!   that is at most |ψ_t| e_w e_v with e = √κ x + z / √κ, and e² ≤ 2 κ x² + 2 z² / κ.

use std::borrow::Cow;

use certnet_affine::Profile;
use certnet_bound::{Bound, dot};
use faer::MatRef;

use super::inner::inner_products;
use super::lanes::{sum_products, vectorised};
use super::tile::{Scratch, Tile};
use super::{FiniteElements, columns, summation_depth};
use crate::geometry::MARGIN;

/// τ in (x + z)² ≤ (1 + τ) x² + (1 + 1 / τ) z².
const SPLIT: f64 = 1.0 / (1 << 24) as f64;

/// Exceeds what underflow can take from a tile's sum, while coefficients, lengths and nodal values are moderate.
const UNDERFLOW: f64 = 1e-200;

/// The sums of one vector that belong to no term: for the projection, the unlisted action and energy, and the application.
const SCALARS: usize = 4;

/// What a tile's sites weigh.
pub(super) struct Weights {
    /// 1 / floor, or 0 where the floor is.
    compliances: Vec<f64>,
    /// The weight of ‖d‖² in the squared application error.
    application: Vec<f64>,
    /// The weights of x² and of ‖d‖² in the squared projection error.
    projection: [Vec<f64>; 2],
    /// For each term, [`UNDERFLOW`], or infinity if it acts at a site whose floor is zero.
    surcharges: Vec<f64>,
    /// The same for the unlisted part, if there is one.
    unlisted_surcharge: Option<f64>,
}

impl Weights {
    pub(super) fn new(tile: &Tile, defects: &[f64], exposures: &[f64], depth: usize) -> Self {
        let (coefficients, sites) = (&tile.coefficients, 0..tile.sites());
        let mut exposure = vec![0.0f64; tile.elements];
        for node in 0..tile.shape.nodes {
            exposure
                .iter_mut()
                .zip(tile.corner(node))
                .for_each(|(most, row)| *most = most.max(exposures[row as usize]));
        }
        let gain = MARGIN * tile.shape.input_gain();
        let total = |site: usize| MARGIN * (coefficients.means()[site] + coefficients.spreads[site]);
        let application = (sites.clone().zip(exposure.iter().cycle()))
            .map(|(site, most)| gain * most * (total(site) * defects[site]).powi(2));

        let gamma = Bound::gamma(depth + tile.shape.rows + 1).get();
        let weigh = |site: usize| {
            let (size, error) = (tile.rows.sizes[site], tile.rows.errors[site]);
            let kappa = (gamma + 8.0 * error / size.max(f64::MIN_POSITIVE)).min(1.0);
            let weight = 2.0 * total(site);
            (weight * kappa, weight * error * error / kappa)
        };
        let (of_samples, of_inputs) = sites.clone().map(weigh).unzip();

        let bare: Vec<usize> = sites.filter(|&site| coefficients.floors[site] == 0.0).collect();
        let surcharge = |values: &[f64]| {
            if bare.iter().any(|&site| values[site] != 0.0) { f64::INFINITY } else { UNDERFLOW }
        };
        let has_unlisted = coefficients.unlisted.iter().any(|&bound| bound != 0.0);
        Self {
            compliances: coefficients.floors.iter().map(|&floor| if floor > 0.0 { 1.0 / floor } else { 0.0 }).collect(),
            application: application.collect(),
            projection: [of_samples, of_inputs],
            surcharges: (0..coefficients.terms.len())
                .map(|at| surcharge(coefficients.values.col_as_slice(at)))
                .collect(),
            unlisted_surcharge: has_unlisted.then(|| surcharge(&coefficients.unlisted)),
        }
    }
}

pub(super) fn profiles(operator: &FiniteElements, vectors: MatRef<'_, f64>) -> Vec<Profile> {
    let terms = operator.parameters + 1;
    let (stride, vectors) = (terms + SCALARS, columns(vectors));
    let totals = operator.sum_over_tiles(stride * vectors.len(), &|tiles, totals| {
        let mut work = Work::default();
        vectorised(
            #[inline(always)]
            || {
                for at in tiles {
                    work.add_tile(&operator.tiles[at], &operator.weights[at], &vectors, terms, totals);
                }
            },
        );
    });
    // Every sum has non-negative terms, each with fewer than 32 roundings of its own.
    let roundings = 2 * summation_depth(&operator.tiles) + 32;
    let root = |sum: &f64| Bound::after_rounding(*sum, roundings).sqrt();
    let profile = |sums: &[f64]| Profile {
        actions: sums[..terms].iter().map(root).collect(),
        application_error: Bound::of(sums[..terms].iter().filter(|&&sum| sum != 0.0).count() as f64).sqrt()
            * root(&sums[terms + 3]),
        projection_error: root(&sums[terms]),
        unlisted_action: root(&sums[terms + 1]),
        unlisted_energy: root(&sums[terms + 2]),
    };
    totals.chunks_exact(stride).map(profile).collect()
}

#[derive(Default)]
struct Work {
    scratch: Scratch,
    samples: Vec<f64>,
    /// x², and then a bound on (x + z)², at each site.
    energies: Vec<f64>,
    /// ‖d‖² at each site.
    inputs: Vec<f64>,
    /// The vectors whose inputs are not all zero.
    live: Vec<usize>,
    /// For each of them, the weights of ψ_t² in its action.
    panel: Vec<f64>,
    sums: Vec<f64>,
}

impl Work {
    /// Adds the tile's part to `totals`, which has for each vector its actions and [`SCALARS`].
    #[inline(always)]
    fn add_tile(
        &mut self,
        tile: &Tile,
        weights: &Weights,
        vectors: &[Cow<'_, [f64]>],
        terms: usize,
        totals: &mut [f64],
    ) {
        let (coefficients, sites, stride) = (&tile.coefficients, tile.sites(), terms + SCALARS);
        self.live.clear();
        self.samples.resize(tile.shape.rows * sites, 0.0);
        self.panel.resize(vectors.len() * sites, 0.0);
        for (at, vector) in vectors.iter().enumerate() {
            tile.sample(vector, &mut self.scratch, &mut self.samples);
            if self.scratch.inputs.iter().any(|&input| input != 0.0) {
                self.weigh(tile, weights, &mut totals[at * stride + terms..][..SCALARS]);
                self.live.push(at);
            }
        }

        let (active, width) = (coefficients.terms.len(), self.live.len());
        let panel = MatRef::from_column_major_slice(&self.panel[..sites * width], sites, width);
        let terms_here: Vec<&[f64]> = (0..active).map(|at| coefficients.values.col_as_slice(at)).collect();
        inner_products::<_, true>(&mut self.sums, &terms_here, panel);
        for (&at, actions) in self.live.iter().zip(self.sums.chunks_exact_mut(active)) {
            actions.iter_mut().zip(&weights.surcharges).for_each(|(action, surcharge)| *action += surcharge);
            coefficients.add_by_term(actions, &mut totals[at * stride..][..terms]);
        }
    }

    /// Extends the panel for the vector that was just sampled, and adds to its `scalars`.
    #[inline(always)]
    fn weigh(&mut self, tile: &Tile, weights: &Weights, scalars: &mut [f64]) {
        let (energies, inputs, sites) = (&mut self.energies, &mut self.inputs, tile.sites());
        energies.resize(sites, 0.0);
        sum_products(energies, tile.shape.rows, |row| [&self.samples[row * sites..]; 2]);
        inputs.resize(tile.elements, 0.0);
        sum_products(inputs, tile.shape.inputs, |input| [&self.scratch.inputs[input * tile.elements..]; 2]);
        while inputs.len() < sites {
            inputs.extend_from_within(..tile.elements);
        }
        scalars[0] += dot(&weights.projection[0], energies) + dot(&weights.projection[1], inputs) + UNDERFLOW;

        for ((energy, input), error) in energies.iter_mut().zip(&*inputs).zip(&tile.rows.errors) {
            *energy = (1.0 + SPLIT) * *energy + (1.0 + 1.0 / SPLIT) * error * error * input;
        }
        let actions = &mut self.panel[self.live.len() * sites..][..sites];
        sum_products(actions, 1, |_| [&weights.compliances, energies]);
        scalars[3] += dot(&weights.application, inputs) + UNDERFLOW;
        if let Some(surcharge) = weights.unlisted_surcharge {
            let bounds = &tile.coefficients.unlisted;
            scalars[2] += dot(bounds, energies) + UNDERFLOW;
            sum_products(inputs, 1, |_| [bounds, bounds]);
            scalars[1] += dot(inputs, actions) + surcharge;
        }
    }
}
