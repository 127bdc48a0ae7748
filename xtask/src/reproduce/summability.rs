//! Section 2: holomorphy, summability and the sets Λ_n.

use std::f64::consts::FRAC_PI_2;

use certnet_bound::{Bound, Interval};
use certnet_gpc::MultiIndex;
use certnet_gpc::theory::{Sequence, Weights, ranked};

use super::chart::{curve, sizes};
use super::finding::largest;
use super::pole::{AMPLITUDES, EXPONENTS, Pole, SETTING, Series};
use super::{Chart, Finding, Kind, Settings};
use crate::Result;

/// Assumption 2.1.
pub fn holomorphy(settings: &Settings) -> Result<Finding> {
    let (pole, count) = (Pole::summable(0.2, 0.5)?, settings.size(1000, 20_000));
    let one = Interval::point(1.0);
    // On the polydisc of radii ρ, |w| is largest at z = ρ. A pole inside would give an infinite bound.
    let supremum = |index: MultiIndex| {
        let widen = |gap, (j, radius): (u32, f64)| gap - pole.b.enclose(j.into()) * (Interval::point(radius) - one);
        let gap: Interval = pole.holomorphy.best_radii(&index).into_iter().fold(pole.gap, widen);
        Bound::of(1.0).over(gap.low()).get()
    };
    let found = largest(pole.holomorphy.indices().take(count).map(supremum));
    let mut finding = Finding::new(format!("{SETTING} Here b_1 = 0.2 and p = 1/2."));
    finding.check(
        Kind::Rigorous,
        format!("On admissible polydiscs, w has no pole and |w| ≤ C_u = {:.4}.", pole.supremum),
        format!("|w| ≤ {found:.4} on the best polydiscs of {count} indices."),
        found <= pole.supremum,
    );
    Ok(finding)
}

/// Proposition 2.2.
pub fn cauchy_bound(settings: &Settings) -> Result<Finding> {
    let (pole, count) = (Pole::summable(0.2, 0.5)?, settings.size(1000, 20_000));
    let Series { indices, coefficients, .. } = pole.leading(count);
    let bounds: Vec<_> = indices.iter().map(|index| pole.holomorphy.cauchy_bound(index).get()).collect();
    let share = largest(coefficients.iter().zip(&bounds).map(|(coefficient, bound)| coefficient.high() / bound));
    let mut finding = Finding::new(format!("{SETTING} Here b_1 = 0.2 and p = 1/2."));
    finding.check(
        Kind::Rigorous,
        "(2.5): |u_ν| ≤ C_u ρ^−ν, even at the admissible ρ that makes this smallest.",
        format!("at most {share:.3} of the bound, on {count} indices."),
        share < 1.0,
    );
    let split = pole.holomorphy.split_bound(0.5)?;
    let split_bounds: Vec<_> = indices.iter().map(|index| split.coefficient(index).get()).collect();
    let share = largest(coefficients.iter().zip(&split_bounds).map(|(exact, bound)| exact.high() / bound));
    finding.check(
        Kind::Rigorous,
        "(2.12) follows, with Σ γ_j^p < 1.",
        format!("at most {share:.3} of the bound, with κ = {:.3} and J = {:.1e}.", split.kappa, split.leading as f64),
        share < 1.0 && split.gamma_power_sum.get() < 1.0,
    );
    let chart = Chart::log_log("Taylor coefficients and their bounds", "rank by (2.5)", "size")
        .series("(2.12)", curve(count, |n| split_bounds[n - 1]))
        .series("(2.5), minimised", curve(count, |n| bounds[n - 1]))
        .series("coefficient", curve(count, |n| coefficients[n - 1].high()));
    finding.charts.push(chart);
    Ok(finding)
}

/// Lemma 2.3.
pub fn monomial_sums(settings: &Settings) -> Result<Finding> {
    let (alpha, count) = (Sequence::algebraic(1.0 / 16.0, 4.0)?, settings.size(10_000, 100_000));
    let limit = alpha.monomial_power_sum(0.5)?;
    let indices = ranked(None, |index| alpha.monomial(index).midpoint()).take(count);
    let partial = indices.fold(Interval::point(0.0), |sum, index| sum + alpha.monomial(&index).sqrt());
    let mut finding = Finding::new("α_j = j⁻⁴ / 16 and p = 1/2, for which Wallis's product gives the sum as π/2.");
    finding.check(
        Kind::Rigorous,
        "Σ_ν (α^ν)^p is finite for α in ℓ^p below 1.",
        format!(
            "{:.10} ± {:.0e}; the {count} largest terms give {:.5}.",
            limit.midpoint(),
            limit.radius().get(),
            partial.high()
        ),
        limit.contains(FRAC_PI_2) && limit.high().is_finite() && partial.high() <= limit.low(),
    );
    Ok(finding)
}

/// Lemma 2.4.
pub fn multinomial_sums(settings: &Settings) -> Result<Finding> {
    let (pole, count) = (Pole::new(Sequence::algebraic(0.2, 4.0)?)?, settings.size(10_000, 100_000));
    let coefficients = pole.leading(count).coefficients;
    let mut finding = Finding::new("α_j = 0.2 j⁻⁴, whose sum is below 1.");
    for (p, power) in [(1.0, (|term| term) as fn(Interval) -> Interval), (0.5, Interval::sqrt)] {
        let bound = pole.b.multinomial_power_sum(p)?.get();
        let partial = coefficients.iter().rev().fold(Interval::point(0.0), |sum, &term| sum + power(term));
        finding.check(
            Kind::Rigorous,
            format!("Σ_ν (α^ν |ν|! / ν!)^p is finite for p = {p}."),
            format!("it is at least {:.8}, from {count} terms, and at most {bound:.8}.", partial.low()),
            partial.low() <= bound && bound.is_finite(),
        );
    }
    Ok(finding)
}

/// Lemma 2.5.
pub fn decay(settings: &Settings) -> Result<Finding> {
    let count = settings.size(1000, 20_000);
    let mut entries: Vec<_> =
        Pole::summable(0.2, 0.5)?.leading(count).coefficients.iter().map(|c| c.midpoint()).collect();
    entries.sort_by(|a, b| b.total_cmp(a));
    let sequence = Sequence::listed(entries.clone())?;
    let mut shares = Vec::new();
    for p in [0.5, 1.0, 2.0] {
        shares.push(largest(entries.iter().zip(sequence.decay_bounds(p)?).map(|(entry, bound)| entry / bound.get())));
    }
    let mut finding = Finding::new(format!("x is {count} Taylor coefficients of 1 / (1 − Σ 0.2 j^−2.2 y_j), sorted."));
    finding.check(
        Kind::Rigorous,
        "x_j ≤ ‖x‖_p j^(−1/p) for a decreasing x.",
        format!("at most {shares:.3?} of the bound, for p = 1/2, 1 and 2."),
        largest(shares.clone()) < 1.0,
    );
    Ok(finding)
}

/// Theorem 2.6.
pub fn truncation(settings: &Settings) -> Result<Finding> {
    let count = settings.size(10_000, 100_000);
    let mut finding = Finding::new(format!("{SETTING} Λ_n holds the n indices with the largest bounds (2.5)."));
    let (mut nested, mut share) = (true, 0.0);
    for amplitude in AMPLITUDES {
        let mut errors = Chart::log_log(&format!("The exact error of n terms, b₁ = {amplitude}"), "n", "sup error");
        for (name, p) in EXPONENTS {
            let pole = Pole::summable(amplitude, p)?;
            let series = pole.leading(count);
            let points = curve(count, |n| series.errors[n].high());
            finding.rate(
                format!("(i), b_1 = {amplitude}, {name}: the error is O(n^(1 − 1/p))."),
                &points,
                1.0 - 1.0 / p,
            );
            errors = errors.series(name, points).predicted(1.0 - 1.0 / p);
            nested &= series.is_nested();
            // Equal radii are admissible, and no bound in Λ_n is below that of e_n.
            let growth = |b: f64| (pole.epsilon / b).ln_1p();
            let limit = |n: usize| growth(pole.b.get(n as u32 - 1)) / growth(1.0 - pole.gap.low());
            share = largest(sizes(count).map(|n| series.degree(n) / limit(n)).chain([share]));
        }
        finding.charts.push(errors);
    }
    finding.check(
        Kind::Exact,
        "The sets are nested and downward closed, and (ii): |ν| ≤ log(1 + ε / b_n) / log(1 + ε / Σ b_j) = O(log n).",
        format!("closed: {nested}; degrees reach {share:.2} of the limit, up to n = {count}."),
        nested && share <= 1.0,
    );
    Ok(finding)
}

/// Lemma 2.7.
pub fn weighted_truncation(settings: &Settings) -> Result<Finding> {
    let count = settings.size(10_000, 1_000_000);
    let weights = Weights::new(Sequence::algebraic(0.5, 1.5)?, 0.8)?;
    let series = Pole::new(Sequence::algebraic(0.125, 3.0)?)?.series(weights.indices().take(count).collect());
    // Σ β^−ν u_ν is the sum of Lemma 2.4 for b / β, and p r / (r − p) = 1.
    let constant = (Sequence::algebraic(0.25, 1.5)?.multinomial_power_sum(1.0)? * weights.norm(1.0)?).get();
    let share = largest((1..=count).map(|n| series.errors[n].high() * n as f64 / constant));
    let mut finding = Finding::new(
        "u = 1 / (1 − Σ j⁻³ y_j / 8), with β_j = j^−1.5 / 2, r = 1, p = 1/2 and q = 0.8. Λ_n holds the n largest ζ_ν.",
    );
    finding.check(
        Kind::Rigorous,
        format!("(i): the error is at most C / n, with the proof's C = ‖β^−ν u_ν‖₁ ‖ζ‖₁ = {constant:.1}."),
        format!("at most {share:.3} of the bound, for every n up to {count}."),
        share < 1.0,
    );
    let (nested, degree) = (series.is_nested(), series.degree(count));
    finding.check(
        Kind::Exact,
        "The sets are downward closed, and (ii): |ν| ≤ max(1, log n / (q log(1 / β_1))).",
        format!("closed: {nested}; degree {degree} against {:.1} at n = {count}.", weights.degree_limit(count as u32)),
        nested && sizes(count).all(|n| series.degree(n) <= weights.degree_limit(n as u32)),
    );
    let chart = Chart::log_log("The exact error of n terms", "n", "sup error")
        .series("C / n", curve(count, |n| constant / n as f64))
        .series("error", curve(count, |n| series.errors[n].high()));
    finding.charts.push(chart);
    Ok(finding)
}
