//! Gauss quadrature with a proven error, for ∫ T_k(t(s)) w(s) ds where t and w are entire.

use std::f64::consts::LN_2;

use certnet_bound::{Bound, Interval, UNIT_ROUNDOFF};

/// The positive nodes of the 16-point Gauss-Legendre rule, and their weights, each rounded to nearest.
const GAUSS: [(f64, f64); 8] = [
    (0.09501250983763744, 0.1894506104550685),
    (0.2816035507792589, 0.18260341504492358),
    (0.45801677765722737, 0.16915651939500254),
    (0.6178762444026438, 0.14959598881657674),
    (0.755404408355003, 0.12462897125553388),
    (0.8656312023878318, 0.09515851168249279),
    (0.9445750230732326, 0.062253523938647894),
    (0.9894009349916499, 0.027152459411754096),
];

/// The rule's error per unit of length. Take the complex disc of 8 half-widths round a panel's centre. If its radius
/// is at most 1, then |w| ≤ 4 there. If t moves by at most δ = 50 / k² in it, then |T_k| ≤ exp(k √(2δ)) = e¹⁰. The
/// rule is exact to degree 31, so by Cauchy's estimate it errs by at most 2 · 4 e¹⁰ · 8⁻³² / (1 − 1/8) < 3e-24.
const TRUNCATION: f64 = 3e-24;
/// Panels are halved at most this often, so that their centres are exact.
const MOST_HALVINGS: i32 = 48;

/// The map t(s), whose real values stay in [-1, 1].
#[derive(Clone, Copy)]
pub(super) enum Map {
    /// offset + scale · s.
    Linear { offset: Interval, scale: Interval },
    /// offset + scale · exp(shift + rate · s).
    Exponential { offset: Interval, scale: Interval, shift: Interval, rate: Interval },
}

/// The weight w(s).
#[derive(Clone, Copy)]
pub(super) enum Weight {
    /// 1.
    Flat,
    /// This slope, which is at most 2, times s in [0, 1].
    Ramp(Interval),
    /// exp(−s² / 2).
    Bell,
}

/// A part of a distribution on which it is smooth.
pub(super) struct Piece {
    pub start: Interval,
    pub end: Interval,
    pub map: Map,
    pub weight: Weight,
}

impl Piece {
    /// Encloses ∫ T_k(t(s)) w(s) ds for k ≤ `degree`.
    pub fn integrate(&self, degree: usize) -> Vec<Interval> {
        self.panel(degree, 0.5, 1)
    }

    /// The same over the shares `centre` ± 2^−`halvings` of the piece.
    fn panel(&self, degree: usize, centre: f64, halvings: i32) -> Vec<Interval> {
        let (length, share) = (self.end - self.start, 0.5f64.powi(halvings));
        let (middle, half) = (self.start + length * Interval::point(centre), length * Interval::point(share));
        let radius = half.magnitude() * Bound::of(8.0);
        let allowed = (50.0 / (degree * degree) as f64).next_down();
        if radius.get() <= 1.0 && self.map.movement(middle, radius).get() <= allowed {
            return self.gauss(degree, middle, half);
        }
        if halvings == MOST_HALVINGS || half.contains(0.0) {
            return vec![Interval::ENTIRE; degree + 1];
        }
        let [left, right] = [-0.5, 0.5].map(|side| self.panel(degree, centre + side * share, halvings + 1));
        left.into_iter().zip(right).map(|(a, b)| a + b).collect()
    }

    fn gauss(&self, degree: usize, middle: Interval, half: Interval) -> Vec<Interval> {
        let mut sums = vec![0.0; degree + 1];
        // The error in ∫ T_k w is at most `fixed` + k² · `steep`.
        let (mut fixed, mut steep) = (half.magnitude() * Bound::of(2.0 * TRUNCATION), Bound::ZERO);
        for (node, weight) in GAUSS.into_iter().flat_map(|(node, weight)| [(-node, weight), (node, weight)]) {
            let s = middle + half * rounded(node);
            let (t, weight) = (self.map.at(s), half * rounded(weight) * self.weight.at(s));
            let (x, w) = (t.midpoint().clamp(-1.0, 1.0), weight.midpoint());
            let (mut previous, mut value) = (x, 1.0);
            for sum in &mut sums {
                *sum += w * value;
                (previous, value) = (value, 2.0 * x * value - previous);
            }
            // |T_k'| ≤ k². Each step of the recurrence errs by under 4u, and these add up to at most 2 k² u.
            steep += Bound::of(w) * (t.radius() + Bound::of(2.0 * UNIT_ROUNDOFF));
            fixed += weight.radius() + Bound::of(w) * Bound::gamma(18);
        }
        let enclose = |(k, sum): (usize, f64)| Interval::around(sum, fixed + Bound::of((k * k) as f64) * steep);
        sums.into_iter().enumerate().map(enclose).collect()
    }
}

impl Map {
    fn at(self, s: Interval) -> Interval {
        match self {
            Self::Linear { offset, scale } => offset + scale * s,
            Self::Exponential { offset, scale, shift, rate } => offset + scale * exp(shift + rate * s),
        }
    }

    /// Bounds |t(z) − t(s)| for complex z within `radius` of `s`. For |z| ≤ 1, |e^z − 1| ≤ 2 |z|.
    fn movement(self, s: Interval, radius: Bound) -> Bound {
        match self {
            Self::Linear { scale, .. } => scale.magnitude() * radius,
            Self::Exponential { rate, .. } if (rate.magnitude() * radius).get() > 1.0 => Bound::INFINITE,
            Self::Exponential { scale, shift, rate, .. } => {
                (scale * rate * exp(shift + rate * s)).magnitude() * radius * Bound::of(2.0)
            }
        }
    }
}

impl Weight {
    fn at(self, s: Interval) -> Interval {
        match self {
            Self::Flat => Interval::point(1.0),
            Self::Ramp(slope) => slope * s,
            Self::Bell => exp(s * s * Interval::point(-0.5)),
        }
    }
}

/// The numbers that round to `x`.
fn rounded(x: f64) -> Interval {
    Interval::new(x.next_down(), x.next_up())
}

/// Encloses e^x without trusting a maths library: e^x = 2^n e^r, and Taylor's series for |r| ≤ 1.
fn exp(x: Interval) -> Interval {
    if x.high() < -700.0 {
        return Interval::new(0.0, 1e-300);
    }
    let n = (x.midpoint() / LN_2).round();
    let (r, one) = (x - Interval::point(n) * rounded(LN_2), Interval::point(1.0));
    if !(r.magnitude().get() <= 1.0 && n.abs() <= 1022.0) {
        return Interval::new(0.0, f64::INFINITY);
    }
    // Lagrange's remainder is r²⁰ e^ξ / 20!, with e^ξ in [0, 3].
    let series = (1..=20).rev().fold(Interval::new(0.0, 3.0), |sum, k| one + r * sum / Interval::point(f64::from(k)));
    series * Interval::point(libm::ldexp(1.0, n as i32))
}

/// Encloses ln x = y + ln z, where y is a guess, z = x e^−y, and 1 − 1/z ≤ ln z ≤ z − 1.
pub(super) fn ln(x: f64) -> Interval {
    let (guess, one) = (Interval::point(x.ln()), Interval::point(1.0));
    let z = Interval::point(x) * exp(-guess);
    guess + (one - one / z).hull(z - one)
}

#[cfg(test)]
mod tests {
    use dashu_ratio::RBig;

    use super::*;

    /// P_16 and its derivative, exactly.
    fn legendre(x: f64) -> (RBig, RBig) {
        let x = RBig::try_from(x).unwrap();
        let (mut previous, mut p) = (RBig::ONE, x.clone());
        for k in 1..16 {
            let next = (RBig::from(2 * k + 1) * &x * &p - RBig::from(k) * &previous) / RBig::from(k + 1);
            previous = std::mem::replace(&mut p, next);
        }
        let slope = RBig::from(16) * (&x * &p - previous) / (&x * &x - RBig::ONE);
        (p, slope)
    }

    #[test]
    fn the_rule_is_correctly_rounded() {
        for (node, weight) in GAUSS {
            assert!(legendre(node.next_down()).0 * legendre(node.next_up()).0 < RBig::ZERO);
            // One Newton step, with P'' = 2 x P' / (1 − x²) at a root, gives the weight to 30 digits.
            let ((p, slope), x) = (legendre(node), RBig::try_from(node).unwrap());
            let root = &x - &p / &slope;
            let slope = slope - RBig::from(2) * &x * p / (RBig::ONE - &x * &x);
            let exact = RBig::from(2) / ((RBig::ONE - &root * &root) * &slope * &slope);
            assert_eq!(exact.to_f64().value(), weight);
        }
    }

    #[test]
    fn exp_and_ln_enclose_the_library_values_tightly() {
        for x in (-300..300).map(|i| f64::from(i) * 0.37) {
            let power = exp(Interval::point(x));
            assert!(power.contains(x.exp()) && power.radius().get() <= 1e-13 * x.exp());
            assert!(ln(x.exp()).contains(x.exp().ln()) && ln(x.exp()).radius().get() <= 1e-12);
        }
    }
}
