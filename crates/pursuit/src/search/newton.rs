//! One proximal step from (x₀, z₀), by a semismooth Newton method on its dual.
//!
//! With x(z) = shrink(x₀ + σ Aᵀz, σ w), it maximises the concave function whose gradient is
//! g(z) = y − A x(z) − ε z / ‖z‖ − δ (z − z₀).

use certnet_bound::UNIT_ROUNDOFF;
use certnet_bound::add_scaled;

use super::active::Active;
use super::shrinkage::Shrinkage;
use super::{Working, divided};
use crate::dense::{dot, length};
use crate::{Error, Progress, carry_on};

const MAX_STEPS: usize = 40;
/// The first steps may skip the line search, which would let only a few columns in at a time.
const BOLD_STEPS: usize = 4;
/// σ ‖z₀‖ and δ ‖z₀‖ at first, and the limits past which the Newton systems would be too ill conditioned.
const SIGMA: (f64, f64) = (2.5, 1e8);
const DELTA: (f64, f64) = (0.08, 1e-10);
/// A proximal step is easy if it takes fewer Newton steps than this. Then σ grows and δ falls by `GROWTH`.
const EASY: usize = 10;
const GROWTH: f64 = 6.0;
/// Newton's method stops when its gradient is this share of the proximal step's length.
const ACCURACY: f64 = 0.7;

/// The centre of a proximal step, with σ ‖z₀‖ and δ ‖z₀‖.
pub(super) struct Proximal {
    x: Vec<f64>,
    z: Vec<f64>,
    sigma: f64,
    delta: f64,
}

pub(super) struct Step {
    pub(super) x: Vec<f64>,
    /// ‖Ax − y‖.
    pub(super) residual: f64,
    newton_steps: usize,
    /// ‖x − x₀‖² / σ over δ ‖z − z₀‖².
    balance: f64,
}

struct Dual<'a> {
    working: &'a Working,
    centre: &'a Proximal,
    sigma: f64,
    delta: f64,
}

impl Proximal {
    pub(super) fn new(z: Vec<f64>) -> Self {
        Self { x: Vec::new(), z, sigma: SIGMA.0, delta: DELTA.0 }
    }

    /// Moves the centre to the end of `step`, and says whether the next step is a longer or an easier one.
    pub(super) fn advance(&mut self, step: Step, z: &[f64]) -> bool {
        let (mut sigma, mut delta) = (self.sigma, self.delta);
        if step.newton_steps < EASY {
            (sigma, delta) = ((sigma * GROWTH).min(SIGMA.1), (delta / GROWTH).max(DELTA.1));
        } else if step.balance < 0.01 {
            // Only tiny entries of x are unsettled, and z has far to go. A stiff σ would stop it at each constraint.
            sigma *= (10.0 * step.balance).max(1e-3);
        }
        let has_changed = (sigma, delta) != (self.sigma, self.delta);
        *self = Self { x: step.x, z: z.to_vec(), sigma, delta };
        has_changed
    }

    /// Improves `z`, and leaves `active` at the support of the result.
    pub(super) fn step(
        &mut self,
        working: &Working,
        active: &mut Active,
        z: &mut [f64],
        progress: Progress<'_>,
    ) -> Result<Step, Error> {
        self.x.resize(working.unknowns.len() * working.parts, 0.0);
        let size = length(&self.z);
        let (sigma, delta) = (self.sigma / size, self.delta / size);
        let dual = Dual { working, centre: self, sigma, delta };
        let mut unshrunk = self.x.clone();
        add_scaled(&mut unshrunk, sigma, &working.columns.correlations(z));
        let mut shrinkage =
            Shrinkage::new(working.parts, unshrunk, working.weights.iter().map(|weight| sigma * weight));
        let mut newton_steps = 0;
        loop {
            carry_on(progress)?;
            let x = shrinkage.shrunk();
            active.follow(working, &x);
            let mut gradient = active.residual(working, &x);
            let residual = length(&gradient);
            add_scaled(&mut gradient, -working.epsilon / length(z) - delta, z);
            add_scaled(&mut gradient, delta, &self.z);
            let (primal, dual_part) = (squared_distance(&x, &self.x) / sigma, delta * squared_distance(z, &self.z));
            let moved = (delta * (primal + dual_part)).sqrt();
            let is_small = length(&gradient) <= (ACCURACY * moved).max(32.0 * UNIT_ROUNDOFF);
            let is_done = newton_steps == MAX_STEPS || (newton_steps > 0 && is_small);
            let Some(direction) = (!is_done).then(|| dual.direction(active, &shrinkage, z, &gradient)).flatten() else {
                return Ok(Step { x, residual, newton_steps, balance: primal / dual_part });
            };
            let change = working.columns.correlations(&direction);
            let is_bold = newton_steps < BOLD_STEPS && stays_sparse(active, &shrinkage.moved(sigma, &change).shrunk());
            let t = if is_bold { 1.0 } else { dual.line_search(&shrinkage, z, &direction, &change) };
            add_scaled(z, t, &direction);
            shrinkage = shrinkage.moved(t * sigma, &change);
            newton_steps += 1;
        }
    }
}

/// Whether `x` would make the active columns at most half as many again, and leave them far fewer than the rows.
fn stays_sparse(active: &Active, x: &[f64]) -> bool {
    let (count, now) = (x.iter().filter(|&&part| part != 0.0).count(), active.columns().matrix());
    2 * count <= (3 * now.ncols() + 16).min(now.nrows())
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

impl Dual<'_> {
    /// Solves (σ B D Bᵀ + (δ + ρ) I − ρ n nᵀ) d = g, for the active columns B, n = z / ‖z‖ and ρ = ε / ‖z‖.
    fn direction(&self, active: &mut Active, shrinkage: &Shrinkage, z: &[f64], gradient: &[f64]) -> Option<Vec<f64>> {
        let (derivatives, rho) = (shrinkage.derivatives(active.unknowns()), self.working.epsilon / length(z));
        let system = active.factor(&derivatives, (self.delta + rho) / self.sigma)?;
        let solve = |right: &[f64]| divided(&system.solve(right), self.sigma);
        let mut direction = solve(gradient);
        if rho > 0.0 {
            // The Sherman-Morrison formula.
            let normal = divided(z, length(z));
            let solved = solve(&normal);
            let factor = rho * dot(&normal, &direction) / (1.0 - rho * dot(&normal, &solved)).max(UNIT_ROUNDOFF);
            add_scaled(&mut direction, factor, &solved);
        }
        length(&direction).is_finite().then_some(direction)
    }

    /// The t in (0, 1] that is best for z + t d, to about 3%. `change` is Aᵀd.
    fn line_search(&self, shrinkage: &Shrinkage, z: &[f64], direction: &[f64], change: &[f64]) -> f64 {
        let Working { ref y, epsilon, .. } = *self.working;
        let (zz, dz, dd) = (dot(z, z), dot(direction, z), dot(direction, direction));
        let fixed = dot(direction, y) + self.delta * dot(direction, &self.centre.z);
        let rises = |t: f64| {
            let pull = epsilon / (zz + t * (2.0 * dz + t * dd)).sqrt() + self.delta;
            fixed - pull * (dz + t * dd) >= dot(change, &shrinkage.moved(t * self.sigma, change).shrunk())
        };
        let (mut low, mut high) = (if rises(1.0) { 1.0 } else { 0.0 }, 1.0);
        while low < 0.97 * high && high > UNIT_ROUNDOFF {
            let middle = 0.5 * (low + high);
            *(if rises(middle) { &mut low } else { &mut high }) = middle;
        }
        high
    }
}
