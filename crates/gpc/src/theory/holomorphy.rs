//! (b, ε)-holomorphy, and the bounds (2.5) and (2.12) on Taylor coefficients.

use certnet_bound::{Bound, Interval};
use smallvec::SmallVec;

use super::sequence::{point, power};
use super::{Error, Sequence, ranked, within};
use crate::{Factor, MultiIndex};

/// Assumption 2.1: u is holomorphic, with |u| ≤ C_u, on each polydisc whose radii ρ_j ≥ 1 have Σ b_j (ρ_j − 1) ≤ ε.
#[derive(Clone, Debug, PartialEq)]
pub struct Holomorphy {
    b: Sequence,
    epsilon: f64,
    supremum: f64,
}

impl Holomorphy {
    /// The assumption for a summable `b`, with C_u = `supremum`.
    pub fn new(b: Sequence, epsilon: f64, supremum: f64) -> Result<Self, Error> {
        b.power_sum(1.0)?;
        let epsilon = within("epsilon", epsilon, 0.0, f64::INFINITY)?;
        Ok(Self { b, epsilon, supremum: within("the supremum", supremum, 0.0, f64::INFINITY)? })
    }

    /// Whether (2.2) is proved for these radii, each given once with its variable. All other radii are 1.
    pub fn is_admissible(&self, radii: &[(u32, f64)]) -> bool {
        let widened = radii.iter().filter(|&&(_, radius)| radius != 1.0);
        let costs = widened.map(|&(j, radius)| (self.b.enclose(j.into()) * (point(radius) - point(1))).magnitude());
        radii.iter().all(|&(_, radius)| radius >= 1.0) && costs.sum::<Bound>().get() <= self.epsilon
    }

    /// The admissible radii that minimise ρ^−ν, to about twelve digits, for the variables of ν.
    pub fn best_radii(&self, index: &MultiIndex) -> Vec<(u32, f64)> {
        let radii = self.fill(index);
        let mut margin = 1e-14;
        loop {
            // Ends at the latest when every radius is 1.
            let shrunk = radii.iter().map(|(factor, radius)| (factor.variable, (radius * (1.0 - margin)).max(1.0)));
            let shrunk: Vec<_> = shrunk.collect();
            if self.is_admissible(&shrunk) {
                return shrunk;
            }
            margin *= 16.0;
        }
    }

    /// Water filling: at the optimum, ρ_j = max(1, λ ν_j / b_j), with the level λ that spends all of ε.
    fn fill(&self, index: &MultiIndex) -> SmallVec<[(Factor, f64); 8]> {
        let weights: SmallVec<[(f64, f64); 8]> =
            index.factors().iter().map(|factor| (self.b.get(factor.variable), f64::from(factor.degree))).collect();
        // Each pass leaves out the variables that stay dry, which lowers the level.
        let mut level = f64::INFINITY;
        for _ in &weights {
            let wet = weights.iter().filter(|(b, degree)| level * degree >= *b);
            let (volume, width) = wet.fold((self.epsilon, 0.0), |sums, (b, degree)| (sums.0 + b, sums.1 + degree));
            level = level.min(volume / width);
        }
        let radii = weights.iter().map(|(b, degree)| (level * degree / b).clamp(1.0, f64::MAX));
        index.factors().iter().copied().zip(radii).collect()
    }

    /// (2.5) at the best radii: bounds the Taylor coefficient |u_ν| by C_u ρ^−ν.
    pub fn cauchy_bound(&self, index: &MultiIndex) -> Bound {
        let shrink = |(j, radius): (u32, f64)| power(point(radius), -point(index.degree(j))).magnitude();
        self.best_radii(index).into_iter().map(shrink).fold(Bound::of(self.supremum), |bound, factor| bound * factor)
    }

    /// Every index, by falling [`Holomorphy::cauchy_bound`]. The first n are a set Λ_n for Theorem 2.6.
    pub fn indices(&self) -> impl Iterator<Item = MultiIndex> + '_ {
        let log_bound = |index: &MultiIndex| {
            self.fill(index).iter().map(|(factor, radius)| -f64::from(factor.degree) * radius.ln()).sum()
        };
        ranked(self.b.count(), log_bound)
    }

    /// The bound (2.12), with the fewest leading variables for which Σ γ_j^p < 1.
    pub fn split_bound(&self, p: f64) -> Result<SplitBound, Error> {
        // Half of ε gives each leading variable the radius 1 / κ, and the rest gives the others
        // ρ_j = 1 + ε ν_j / (2 b_j |ν_F|). Then n! ≤ nⁿ ≤ eⁿ n! leads to γ = 2 e b / ε.
        let half = point(0.5) * point(self.epsilon);
        let kappa = (point(1) / (point(1) + half / self.b.power_sum(1.0)?)).high();
        let stretch = point(std::f64::consts::E.next_up()) / half;
        let norm = |leading| Ok((power(stretch, point(p)) * self.b.power_sum_from(leading, p)?).magnitude());
        let (mut low, mut leading) = (0, 1 << 52);
        if norm(leading)?.get() >= 1.0 {
            return Err(Error::NotSummable { p });
        }
        while low < leading {
            let middle = low.midpoint(leading);
            if norm(middle)?.get() < 1.0 { leading = middle } else { low = middle + 1 }
        }
        Ok(SplitBound { leading, kappa, gamma_power_sum: norm(leading)?, stretch, function: self.clone() })
    }
}

/// (2.12): |u_ν| ≤ C_u κ^|ν_E| γ^ν_F |ν_F|! / ν_F!, where E is the first J variables and F is the others.
///
/// It proves that the coefficients are p-summable. It is far too large to rank them: use [`Holomorphy::cauchy_bound`].
#[derive(Clone, Debug, PartialEq)]
pub struct SplitBound {
    /// J.
    pub leading: u64,
    /// κ.
    pub kappa: f64,
    /// Σ γ_j^p, which is below one.
    pub gamma_power_sum: Bound,
    /// γ_j / b_{J+j}.
    stretch: Interval,
    function: Holomorphy,
}

impl SplitBound {
    /// Bounds |u_ν|.
    pub fn coefficient(&self, index: &MultiIndex) -> Bound {
        let later = index.factors().iter().filter(|factor| u64::from(factor.variable) >= self.leading);
        let later = MultiIndex::from_factors(later.copied());
        let leading = power(point(self.kappa), point(index.total_degree() - later.total_degree()));
        let others = power(self.stretch, point(later.total_degree())) * self.function.b.multinomial(&later);
        (point(self.function.supremum) * leading * others).magnitude()
    }
}
