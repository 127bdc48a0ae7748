//! Enclosures of E[φ_a(t) φ_b(t)] under a distribution.

use certnet_bound::Interval;
use certnet_gpc::Basis;
use dashu_ratio::RBig;

use super::quadrature::{Map, Piece, Weight, ln};
use super::{Distribution, Law};

/// Normal weights are integrated up to this many deviations, and the rest is charged as an error.
const REACH: f64 = 13.0;

impl Distribution {
    /// Row a encloses E[φ_a φ_b] for b ≤ a ≤ `degree`.
    pub(crate) fn gram(&self, basis: Basis, degree: usize) -> Vec<Vec<Interval>> {
        let half = Interval::point(0.5);
        let mut moments = self.chebyshev_moments(2 * degree);
        if basis == Basis::Monomial {
            // `mixed[m]` is E[t^k T_m], and t T_m = (T_{m+1} + T_{|m−1|}) / 2.
            let mut mixed = moments.clone();
            for moment in &mut moments[1..] {
                mixed = (0..mixed.len() - 1).map(|m| (mixed[m + 1] + mixed[m.abs_diff(1)]) * half).collect();
                *moment = mixed[0];
            }
        }
        let entry = |a: usize, b: usize| match basis {
            Basis::Chebyshev if b > 0 => (moments[a + b] + moments[a - b]) * half,
            _ => moments[a + b],
        };
        (0..=degree).map(|a| (0..=a).map(|b| entry(a, b)).collect()).collect()
    }

    /// Encloses E[T_k(t)] for k ≤ `degree`.
    fn chebyshev_moments(&self, degree: usize) -> Vec<Interval> {
        let [zero, one, two, low, high] = [0.0, 1.0, 2.0, self.range.low(), self.range.high()].map(Interval::point);
        let scale = two / (high - low);
        let unit = |x: f64| (Interval::point(x) - low) * scale - one;
        let exponential = |shift, rate| Map::Exponential { shift, rate, scale, offset: -(low * scale) - one };
        let bell = |start: Interval, end: Interval, map| {
            let start = if start.high() < -REACH { Interval::point(-REACH) } else { start };
            let end = if end.low() > REACH { Interval::point(REACH) } else { end };
            Piece { start, end, map, weight: Weight::Bell }
        };
        let pieces = match self.law {
            Law::Uniform => return beta_moments(1.0, 1.0, degree),
            Law::Beta { alpha, beta } => return beta_moments(alpha, beta, degree),
            Law::LogUniform => {
                let (start, end) = (ln(self.range.low()), ln(self.range.high()));
                vec![Piece { start, end, map: exponential(zero, one), weight: Weight::Flat }]
            }
            Law::Triangular { mode } => {
                let side = |end: Interval| {
                    let scale = unit(mode) - end;
                    Piece {
                        start: zero,
                        end: one,
                        map: Map::Linear { offset: end, scale },
                        weight: Weight::Ramp(scale.abs()),
                    }
                };
                vec![side(-one), side(one)]
            }
            Law::Normal { mean, std } => {
                let score = |x: Interval| (x - Interval::point(mean)) / Interval::point(std);
                let map = Map::Linear { offset: unit(mean), scale: Interval::point(std) * scale };
                vec![bell(score(low), score(high), map)]
            }
            Law::LogNormal { mu, sigma } => {
                let [mu, sigma] = [mu, sigma].map(Interval::point);
                let score = |x: f64| if x > 0.0 { (ln(x) - mu) / sigma } else { Interval::point(-REACH) };
                vec![bell(score(self.range.low()), score(self.range.high()), exponential(mu, sigma))]
            }
        };
        // ∫ exp(−s² / 2) over |s| > REACH is below this.
        let mut sums = vec![Interval::new(-1e-36, 1e-36); degree + 1];
        for piece in pieces {
            sums.iter_mut().zip(piece.integrate(degree)).for_each(|(sum, part)| *sum = *sum + part);
        }
        let rest = sums[1..].iter().map(|&sum| crate::bracket::clip(sum / sums[0], -1.0, 1.0));
        std::iter::once(one).chain(rest).collect()
    }
}

/// E[T_k] from (α + β + k) m_{k+1} = 2 (α − β) m_k − (α + β − k) m_{k−1}, which follows from integrating by parts.
/// The recurrence can be unstable, so it runs in exact rationals.
fn beta_moments(alpha: f64, beta: f64, degree: usize) -> Vec<Interval> {
    let [alpha, beta] = [alpha, beta].map(|x| RBig::try_from(x).expect("shapes are finite"));
    let (sum, difference) = (&alpha + &beta, &alpha - &beta);
    let (mut previous, mut moment) = (RBig::ONE, &difference / &sum);
    let mut moments = vec![Interval::point(1.0)];
    for k in (1..=degree).map(RBig::from) {
        let rounded = moment.to_f64().value();
        moments.push(Interval::new(rounded.next_down(), rounded.next_up()));
        let next = (RBig::from(2) * &difference * &moment - (&sum - &k) * &previous) / (&sum + &k);
        previous = std::mem::replace(&mut moment, next);
    }
    moments
}
