//! Claims, what was measured, and the rules that turn the two into a verdict.

use std::fmt::{self, Display};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Chart;
use super::chart::{Point, slope};

/// How much a check proves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Integers or rationals, with no rounding.
    Exact,
    /// An inequality between proven bounds.
    Rigorous,
    /// A least-squares slope, which can neither prove nor refute an asymptotic claim.
    Rate,
    /// Finitely many points or terms, of infinitely many.
    Sampled,
    /// Our value beside a published one or a closed form.
    Compared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Holds,
    /// A rate or a target is missed at these sizes, which contradicts no statement.
    NotReached,
    Fails,
}

pub struct Check {
    pub kind: Kind,
    pub claim: String,
    pub measured: String,
    pub verdict: Verdict,
}

/// What checking one statement found.
pub struct Finding {
    /// The example that was used.
    pub setting: String,
    pub checks: Vec<Check>,
    pub charts: Vec<Chart>,
    pub galleries: Vec<Gallery>,
}

/// Pictures in rows.
pub struct Gallery {
    pub title: &'static str,
    pub columns: usize,
    /// Each caption, with its PNG file in base 64.
    pub pictures: Vec<(String, String)>,
}

impl Gallery {
    pub fn new(title: &'static str, columns: usize) -> Self {
        Self { title, columns, pictures: Vec::new() }
    }

    pub fn add(&mut self, caption: impl Display, png: &[u8]) {
        self.pictures.push((caption.to_string(), BASE64_STANDARD.encode(png)));
    }
}

impl Finding {
    pub fn new(setting: impl Display) -> Self {
        Self { setting: setting.to_string(), checks: Vec::new(), charts: Vec::new(), galleries: Vec::new() }
    }

    /// The finding of a check that stopped with an error.
    pub fn broken(error: &str) -> Self {
        let mut finding = Self::new("");
        finding.check(Kind::Exact, "The check runs to its end.", error, false);
        finding
    }

    /// The worst verdict.
    pub fn verdict(&self) -> Verdict {
        self.checks.iter().map(|check| check.verdict).max().unwrap_or(Verdict::Fails)
    }

    /// Records a claim that holds or fails.
    pub fn check(&mut self, kind: Kind, claim: impl Display, measured: impl Display, holds: bool) {
        self.record(kind, claim, measured, if holds { Verdict::Holds } else { Verdict::Fails });
    }

    pub fn record(&mut self, kind: Kind, claim: impl Display, measured: impl Display, verdict: Verdict) {
        self.checks.push(Check { kind, claim: claim.to_string(), measured: measured.to_string(), verdict });
    }

    /// Records the claim that `points` fall at least like x^`predicted`, judged by the slope of their later half.
    /// A slower fall is "not reached", and one of less than half the rate fails.
    pub fn rate(&mut self, claim: impl Display, points: &[Point], predicted: f64) {
        let later = &points[(points.len() - 1) / 2..];
        let fitted = slope(later);
        let verdict = match fitted / predicted {
            1.0.. => Verdict::Holds,
            0.5.. => Verdict::NotReached,
            _ => Verdict::Fails,
        };
        let (first, last) = (later[0], later[later.len() - 1]);
        let measured = format!(
            "slope {fitted:.2} against {predicted:.2}, for n from {} to {}, ending at {:.1e}.",
            first.0, last.0, last.1
        );
        self.record(Kind::Rate, claim, measured, verdict);
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Exact => "exact",
            Self::Rigorous => "rigorous bound",
            Self::Rate => "fitted rate",
            Self::Sampled => "sampled",
            Self::Compared => "known value",
        })
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::NotReached => "not reached",
            Self::Fails => "FAILS",
        })
    }
}

/// The largest of `values`, or NaN if one is NaN or there are none, so that a comparison with it then fails.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().reduce(|a, b| if a.is_nan() || a > b { a } else { b }).unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_judged_by_its_slope() {
        let cases =
            [(-2.1, Verdict::Holds), (-1.5, Verdict::NotReached), (-0.9, Verdict::Fails), (f64::NAN, Verdict::Fails)];
        for (exponent, verdict) in cases {
            let mut finding = Finding::new("");
            finding.rate("", &[1.0, 10.0, 100.0, 1000.0].map(|n: f64| (n, 3.0 * n.powf(exponent))), -2.0);
            assert_eq!(finding.checks[0].verdict, verdict);
        }
    }
}
