//! Decreasing sequences, and the sums of Lemmas 2.3 to 2.5.

use certnet_bound::{Bound, Interval};

use super::{Error, within};
use crate::MultiIndex;

/// Infinite sums and products take this many terms one by one, and bound the rest by an integral.
const HEAD: u64 = 4096;

/// Positive numbers x_0 ≥ x_1 ≥ …, finitely or infinitely many.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequence(Entries);

#[derive(Clone, Debug, PartialEq)]
enum Entries {
    Listed(Vec<f64>),
    Algebraic { scale: f64, decay: f64 },
}

/// base^exponent for a base that is not negative. It is monotone in each argument, so the corners hold its extremes.
pub(super) fn power(base: Interval, exponent: Interval) -> Interval {
    let corners = [base.low().max(0.0), base.high()].map(|x| [exponent.low(), exponent.high()].map(|e| x.powf(e)));
    let hull = corners.map(|[a, b]| Interval::new(a, b));
    hull[0].hull(hull[1]) * Interval::new(1.0 - 4.0 * f64::EPSILON, 1.0 + 4.0 * f64::EPSILON)
}

pub(super) fn point(x: impl Into<f64>) -> Interval {
    Interval::point(x.into())
}

impl Sequence {
    /// A finite sequence.
    pub fn listed(entries: Vec<f64>) -> Result<Self, Error> {
        entries.iter().try_for_each(|&entry| within("an entry", entry, 0.0, f64::INFINITY).map(drop))?;
        match entries.windows(2).position(|pair| pair[0] < pair[1]) {
            Some(before) => Err(Error::NotDecreasing { at: before + 1 }),
            None => Ok(Self(Entries::Listed(entries))),
        }
    }

    /// The infinite sequence x_j = `scale` · (j + 1)^−`decay`.
    pub fn algebraic(scale: f64, decay: f64) -> Result<Self, Error> {
        let scale = within("the scale", scale, 0.0, f64::INFINITY)?;
        Ok(Self(Entries::Algebraic { scale, decay: within("the decay", decay, 0.0, f64::INFINITY)? }))
    }

    /// The number of entries, if it is finite.
    pub fn count(&self) -> Option<usize> {
        match &self.0 {
            Entries::Listed(entries) => Some(entries.len()),
            Entries::Algebraic { .. } => None,
        }
    }

    /// x_j, up to rounding. It is zero past the end.
    pub fn get(&self, j: u32) -> f64 {
        match self.0 {
            Entries::Listed(ref entries) => entries.get(j as usize).copied().unwrap_or(0.0),
            Entries::Algebraic { scale, decay } => scale * (f64::from(j) + 1.0).powf(-decay),
        }
    }

    /// Encloses x_j, for j below 2⁵³.
    pub fn enclose(&self, j: u64) -> Interval {
        match self.0 {
            Entries::Listed(ref entries) => point(entries.get(j as usize).copied().unwrap_or(0.0)),
            Entries::Algebraic { scale, decay } => point(scale) * power(point(j as f64 + 1.0), point(-decay)),
        }
    }

    /// Encloses x^ν.
    pub fn monomial(&self, index: &MultiIndex) -> Interval {
        let powers = index.factors().iter().map(|f| power(self.enclose(f.variable.into()), point(f.degree)));
        powers.fold(point(1), |product, factor| product * factor)
    }

    /// Encloses x^ν |ν|! / ν!, the Taylor coefficient of 1 / (1 − Σ x_j y_j).
    pub fn multinomial(&self, index: &MultiIndex) -> Interval {
        let below = index.factors().iter().flat_map(|factor| 1..=factor.degree);
        below.zip(1u32..).fold(self.monomial(index), |product, (below, above)| product * point(above) / point(below))
    }

    /// Encloses Σ x_j^p.
    pub fn power_sum(&self, p: f64) -> Result<Interval, Error> {
        self.power_sum_from(0, p)
    }

    /// Where the terms that are taken one by one end, for a sum that starts at `first`.
    fn head_end(&self, first: u64) -> u64 {
        self.count().map_or(first.max(HEAD), |count| count as u64)
    }

    /// Encloses Σ_{j ≥ first} x_j^p.
    pub(super) fn power_sum_from(&self, first: u64, p: f64) -> Result<Interval, Error> {
        within("the power", p, 0.0, f64::INFINITY)?;
        let end = self.head_end(first);
        let mut tail = point(0);
        if let Entries::Algebraic { scale, decay } = self.0 {
            let (rate, start) = (point(decay) * point(p), point(end as f64 + 1.0));
            if (rate - point(1)).low() <= 0.0 {
                return Err(Error::NotSummable { p });
            }
            // t^−rate is convex, so the trapezoid and midpoint rules enclose its sum from t = start.
            let integral = |from| power(from, point(1) - rate) / (rate - point(1));
            let trapezoid = integral(start) + point(0.5) * power(start, -rate);
            tail = power(point(scale), point(p)) * trapezoid.hull(integral(start - point(0.5)));
        }
        Ok((first..end).rev().fold(tail, |sum, j| sum + power(self.enclose(j), point(p))))
    }

    /// Lemma 2.3: encloses Σ_ν (x^ν)^p = Π 1 / (1 − x_j^p). The errors are the cases in which it diverges.
    pub fn monomial_power_sum(&self, p: f64) -> Result<Interval, Error> {
        within("the largest entry", self.get(0), f64::NEG_INFINITY, 1.0)?;
        let end = self.head_end(0);
        Ok(geometric_product(end, |j| power(self.enclose(j), point(p)), self.power_sum_from(end, p)?))
    }

    /// Lemma 2.4: bounds Σ_ν (x^ν |ν|! / ν!)^p for p ≤ 1. The errors are the cases in which it diverges.
    ///
    /// For p = 1 the sum is 1 / (1 − Σ x_j). Otherwise, write x_j = γ_j δ_j with γ_j = x_j + t x_j^p and Σ γ_j < 1. By
    /// Hölder's inequality the sum is at most (1 − Σ γ_j)^−p Π (1 − δ_j^s)^(p − 1), with s = p / (1 − p).
    pub fn multinomial_power_sum(&self, p: f64) -> Result<Bound, Error> {
        within("the power", p, 0.0, 1f64.next_up())?;
        let sum = self.power_sum(1.0)?;
        within("the sum of the entries", sum.high(), f64::NEG_INFINITY, 1.0)?;
        if p == 1.0 {
            return Ok((point(1) / (point(1) - sum)).magnitude());
        }
        let end = self.head_end(0);
        let (powers, tail) = (self.power_sum(p)?, self.power_sum_from(end, p)?);
        let (complement, room) = (point(1) - point(p), point(1) - sum);
        let s = point(p) / complement;
        let holder = |share: f64| {
            let t = point(share * room.low() / powers.high());
            let delta = |j| point(1) / (point(1) + t * power(self.enclose(j), -complement));
            // δ_j ≤ x_j^(1 − p) / t bounds the tail.
            let product = geometric_product(end, |j| power(delta(j), s), (tail / power(t, s)).hull(point(0)));
            (power(room - t * powers, point(-p)) * power(product, complement)).magnitude()
        };
        Ok([0.5, 0.8, 0.95, 0.99].map(holder).into_iter().fold(Bound::INFINITE, Bound::min))
    }

    /// Lemma 2.5: bounds ‖x‖_p (j + 1)^(−1/p), and so x_j, for j = 0, 1, ….
    pub fn decay_bounds(&self, p: f64) -> Result<impl Iterator<Item = Bound> + use<>, Error> {
        let sum = self.power_sum(p)?;
        Ok((1u32..).map(move |rank| power(sum / point(rank), point(1) / point(p)).magnitude()))
    }
}

/// Encloses Π_j 1 / (1 − r_j) for falling r_j ≥ 0, where `tail` encloses Σ_{j ≥ end} r_j.
fn geometric_product(end: u64, ratio: impl Fn(u64) -> Interval, tail: Interval) -> Interval {
    // r ≤ −ln(1 − r) ≤ r / (1 − r)
    let e = Interval::new(std::f64::consts::E, std::f64::consts::E.next_up());
    let rest = power(e, tail.hull(tail / (point(1) - ratio(end))));
    (0..end).fold(rest, |product, j| product / (point(1) - ratio(j)))
}
