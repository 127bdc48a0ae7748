//! Figures with limits, and what the limits rest on.

use certnet_bound::{Bound, Estimate, Interval};
use serde::Serialize;

/// How far a surrogate's output is from the true model's, anywhere in the box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    /// Never further than this.
    Proven(Bound),
    /// About this far, as seen on samples.
    Estimated(Estimate),
}

impl Accuracy {
    /// The distance as a number.
    pub fn size(self) -> f64 {
        match self {
            Self::Proven(bound) => bound.get(),
            Self::Estimated(estimate) => estimate.value,
        }
    }

    /// The same kind of accuracy, with `more` added to the distance.
    pub(crate) fn plus(self, more: Bound) -> Self {
        match self {
            Self::Proven(bound) => Self::Proven(bound + more),
            Self::Estimated(estimate) => Self::Estimated(Estimate { value: estimate.value + more.get(), ..estimate }),
        }
    }

    /// `interval`, grown by the distance on both sides.
    pub(crate) fn widen(self, interval: Interval) -> Interval {
        interval + Interval::new(-self.size(), self.size())
    }

    /// Labels limits that were derived from this accuracy, and from samples if there is a `confidence`.
    pub(crate) fn bracket(self, value: f64, limits: Interval, confidence: Option<f64>) -> Bracket {
        let (kind, confidence) = match (self, confidence) {
            (Self::Estimated(_), _) => (Kind::Estimate, None),
            (Self::Proven(_), Some(_)) => (Kind::Confidence, confidence),
            (Self::Proven(_), None) => (Kind::Guaranteed, None),
        };
        let (low, high) = (limits.low(), limits.high());
        Bracket { value: value.clamp(low, high), low, high, kind, confidence }
    }
}

/// What the limits of a [`Bracket`] rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A proven bound alone: the true model's figure is inside.
    Guaranteed,
    /// A proven bound and random samples: the true model's figure is inside at the stated confidence.
    Confidence,
    /// An estimate, of the surrogate's error or of the sampling error: the true model's figure may be outside.
    Estimate,
}

/// A figure of the surrogate, with limits for the same figure of the true model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bracket {
    /// The best value, between the limits.
    pub value: f64,
    /// The lower limit.
    pub low: f64,
    /// The upper limit.
    pub high: f64,
    /// What the limits rest on.
    pub kind: Kind,
    /// The confidence level, if that is the kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
}

impl Bracket {
    /// Labels limits that nothing proves.
    pub(crate) fn estimate(value: f64, limits: Interval) -> Self {
        let (low, high) = (limits.low(), limits.high());
        Self { value: value.clamp(low, high), low, high, kind: Kind::Estimate, confidence: None }
    }

    /// Whether `x` is between the limits.
    pub fn contains(&self, x: f64) -> bool {
        self.low <= x && x <= self.high
    }

    /// The distance between the limits.
    pub fn width(&self) -> f64 {
        self.high - self.low
    }

    /// What the limits rest on, in a few words.
    pub fn basis(&self) -> String {
        match (self.kind, self.confidence) {
            (Kind::Estimate, _) => "estimate".into(),
            (_, Some(level)) => format!("{}% confidence", (level * 1e10).round() / 1e8),
            (_, None) => "guaranteed".into(),
        }
    }
}

/// The part of `interval` between `low` and `high`, for a quantity that is known to lie there.
pub(crate) fn clip(interval: Interval, low: f64, high: f64) -> Interval {
    Interval::new(interval.low().clamp(low, high), interval.high().clamp(low, high))
}

/// Encloses the true model's standard deviation, from the surrogate's `variance` and the L² `distance` of the two.
/// It serves every ANOVA part too: each is an orthogonal projection, so its norm moves by at most the distance.
pub(crate) fn deviation(variance: Interval, distance: f64) -> Interval {
    let root = clip(variance, 0.0, f64::INFINITY).sqrt();
    clip(root + Interval::new(-distance, distance), 0.0, f64::INFINITY)
}

/// Encloses the true model's share of the variance, where the surrogate has `part` of `whole`.
///
/// The share is sin² θ, for the angle θ of the vector (√part, √(whole − part)). The true vector is within `distance`
/// of it, so θ moves by at most arcsin(distance / √whole).
pub(crate) fn share(part: Interval, whole: Interval, distance: f64) -> Interval {
    let one = Interval::point(1.0);
    let turn = Interval::point((Interval::point(distance) / deviation(whole, 0.0)).high().min(1.0));
    let least = |share: Interval| {
        let share = Interval::point(share.low());
        let sine = share.sqrt() * (one - turn * turn).sqrt() - (one - share).sqrt() * turn;
        let sine = Interval::point(sine.low().max(0.0));
        Interval::point((sine * sine).low())
    };
    let share = clip(part / whole, 0.0, 1.0);
    clip(Interval::new(least(share).low(), (one - least(clip(one - share, 0.0, 1.0))).high()), 0.0, 1.0)
}
