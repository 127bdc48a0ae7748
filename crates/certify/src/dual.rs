//! An output's dual solution, and how it shares the work with the primal.

use certnet_bound::Bound;

use crate::correction::Solution;
use crate::expansion::Expansion;
use crate::mirror::Mirror;
use crate::setting::Setting;
use crate::space::Space;
use crate::{Error, Limits, Shortfall};

/// [`Dual::remainder_share`] as a rule, for a mirror, and for small sets.
pub(crate) const REMAINDER_SHARE: f64 = 0.42;
const MIRROR_SHARE: f64 = 0.5;
const EASY_SHARE: f64 = 0.62;

/// Steps aim at this share of the target, and one that ends within the next factor of it is the last.
const AIM: f64 = 0.9;
const NEAR_MISS: f64 = 1.15;
/// A side that is within this factor of its fair goal leaves the rest to the other.
const UNFAIRNESS: f64 = 1.4;

const SMALL_SET: f64 = 140.0;
const LARGE_SET: usize = 1000;

pub(crate) enum Dual<'a> {
    Own(Box<Expansion<'a>>),
    Mirror(Mirror),
}

impl<'a> Dual<'a> {
    pub(crate) fn own(setting: &Setting<'_>, space: Space<'a>, primal: &Expansion<'_>) -> Self {
        Self::Own(Box::new(Expansion::new(setting, space, primal.series.basis)))
    }

    /// The share of a budget for the remainder. With more, the build is faster, but the polynomial longer and the bound
    /// less sharp. That costs little for a short polynomial, or for a mirror, whose remainder is nearly attained.
    /// The remainder is now `excess` times the budget, and the sets will grow by about the root of that.
    fn remainder_share(&self, primal: &Expansion<'_>, excess: f64) -> f64 {
        let members = |dual: &Expansion<'_>| dual.series.set.len().max(primal.series.set.len()) as f64;
        match self {
            Self::Own(dual) if members(dual) * excess.max(1.0).sqrt() > SMALL_SET => REMAINDER_SHARE,
            Self::Own(_) => EASY_SHARE,
            Self::Mirror(_) => MIRROR_SHARE,
        }
    }

    /// Z.
    pub(crate) fn solution<'s>(&'s self, primal: &'s Expansion<'a>) -> Solution<'s, 'a> {
        let (side, scale) = match self {
            Self::Own(dual) => (&**dual, 1.0),
            Self::Mirror(mirror) => (primal, mirror.scale),
        };
        Solution { space: &side.space, series: &side.series, scale }
    }

    /// Bounds the remainder, given a bound on each side's residual.
    pub(crate) fn remainder(&self, primal: &Expansion<'_>, eta: fn(&Expansion<'_>) -> Bound) -> Bound {
        match self {
            Self::Own(dual) => eta(primal) * eta(dual),
            Self::Mirror(mirror) => mirror.remainder(primal, eta(primal)),
        }
    }

    /// Refines both sides until the remainder is within its share of `budget`, or says what stops them. `sharing` polynomials
    /// will use the primal.
    pub(crate) fn refine(
        &mut self,
        setting: &Setting<'_>,
        primal: &mut Expansion<'_>,
        budget: f64,
        sharing: usize,
        limits: Limits<'_>,
    ) -> Result<Option<Shortfall>, Error> {
        // The products of large sets take as long as the sets did, and those of small ones next to no time.
        let deadlines = [0.9, 0.5].map(|share| limits.share(share).deadline);
        let obstacle_of =
            |side: &Expansion<'_>| side.obstacle(deadlines[usize::from(side.series.set.len() > LARGE_SET)]);
        loop {
            let remainder = self.remainder(primal, |side| side.eta).get();
            let target = self.remainder_share(primal, remainder / budget) * budget;
            limits.report(remainder / budget)?;
            if remainder <= NEAR_MISS * target {
                return Ok(None);
            } else if !remainder.is_finite() {
                return Err(Error::Overflow);
            }
            let (aim, eta_u, obstacle) = (AIM * target, primal.eta.get(), obstacle_of(primal));
            let Self::Own(dual) = self else {
                if obstacle.is_some() {
                    return Ok(obstacle);
                }
                primal.step(setting, eta_u * (aim / remainder).sqrt());
                continue;
            };
            // Both fall by the same factor from where they began, but a shared primal is worth more work.
            let fair = (aim * primal.first_eta.get() / dual.first_eta.get()).sqrt() / (sharing as f64).powf(0.3);
            let eta_z = dual.eta.get();
            let (goal_u, goal_z) = match (obstacle, obstacle_of(dual)) {
                (Some(_), Some(Shortfall::Time)) => return Ok(Some(Shortfall::Time)),
                (Some(_), Some(_)) => return Ok(obstacle),
                (Some(_), None) => (None, Some(aim / eta_u)),
                (None, Some(_)) => (Some(aim / eta_z), None),
                _ if eta_u <= UNFAIRNESS * fair => (None, Some(aim / eta_u)),
                _ if eta_z <= UNFAIRNESS * aim / fair => (Some(aim / eta_z), None),
                _ => (Some(fair), Some(aim / fair)),
            };
            rayon::join(
                || goal_u.map(|goal| primal.step(setting, goal)),
                || goal_z.map(|goal| dual.step(setting, goal)),
            );
        }
    }
}
