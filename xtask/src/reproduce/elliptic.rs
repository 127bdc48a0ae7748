//! Section 4: Theorem 4.1, Corollary 4.2 and the posterior density, on the finite-element problem.

use certnet_construct::paper;
use certnet_eval::Derivatives;
use certnet_gpc::theory::{Holomorphy, Sequence, Weights, ranked};
use certnet_gpc::{Basis, IndexSet, MultiIndex, Polynomial};

use super::chart::{curve, sizes};
use super::diffusion::{AMPLITUDE, DECAY, Diffusion, Family, SENSORS, SETTING, Taylor, worst_error};
use super::finding::largest;
use super::{Chart, Finding, Kind, Settings, Verdict};
use crate::Result;

const PARAMETERS: [usize; 3] = [10, 100, 1000];
const WEIGHTS: &str =
    "β_j = j^−1.25 / 2 for sines, so p = 1/1.7, and β_j = j^−2.25 / 2 for Haar functions, so p = 1/2.7.";

/// The Taylor coefficients on Lemma 2.7's Λ_n.
fn leading(problem: &Diffusion, family: Family, count: usize) -> Result<Taylor> {
    Ok(problem.taylor(Weights::new(problem.beta.clone(), family.beta_decay().recip())?.indices().take(count).collect()))
}

fn truncated(dimension: usize, indices: &IndexSet, coefficients: &[f64]) -> Polynomial {
    Polynomial::new(Basis::Monomial, dimension, indices.members().iter().cloned().zip(coefficients.iter().copied()))
}

/// Theorem 4.1.
pub fn summability(settings: &Settings) -> Result<Finding> {
    let count = settings.size(500, 2000);
    let mut finding = Finding::new(format!("{SETTING} {WEIGHTS} S_k is the sum of (β^−ν ‖u_ν‖)² over all |ν| = k."));
    for family in Family::ALL {
        let (name, mut measured, mut holds) = (family.name(), Vec::new(), true);
        let mut chart = Chart::log_log(&format!("The largest coefficients, {name}"), "rank, n", "energy norm");
        let mut norms = Vec::new();
        for (d, degree) in PARAMETERS.into_iter().zip([settings.size(4, 6), 2, 1]) {
            let problem = Diffusion::new(family, d)?;
            let by_degree = ranked(Some(d), |index| -f64::from(index.total_degree()));
            let levels = problem.taylor(by_degree.take_while(|index| index.total_degree() <= degree).collect());
            let mut sums = vec![0.0; degree as usize + 1];
            for (index, energy) in levels.indices.members().iter().zip(levels.energies) {
                sums[index.total_degree() as usize] += energy / problem.beta.monomial(index).midpoint().powi(2);
            }
            let (ratio, limit) = (largest(sums.windows(2).map(|pair| pair[1] / pair[0])), problem.theta.powi(2));
            measured.push(format!("{ratio:.3} against {limit:.3} for d = {d} up to degree {degree}"));
            holds &= ratio <= limit && limit < 1.0;

            // Four times as many coefficients are computed as are shown, so that few large ones are missed.
            let mut energies = leading(&problem, family, 4 * count)?.energies;
            energies.sort_by(|a, b| b.total_cmp(a));
            norms = curve(count, |n| energies[n - 1].sqrt());
            chart = chart.series(&format!("d = {d}"), norms.clone());
        }
        let claim = format!("{name}: S_(k+1) / S_k ≤ θ² < 1, so the weighted sum is finite.");
        finding.check(Kind::Sampled, claim, measured.join("; ") + ".", holds);
        let claim = format!("{name}, d = 1000: the n-th largest ‖u_ν‖ is O(n^(−1/p)).");
        finding.rate(claim, &norms, -1.0 / family.p());
        finding.charts.push(chart.predicted(-1.0 / family.p()));
    }
    Ok(finding)
}

/// Corollary 4.2.
pub fn response(settings: &Settings) -> Result<Finding> {
    let counts: Vec<_> = sizes(settings.size(1000, 10_000)).collect();
    let mut finding = Finding::new(format!(
        "{SETTING} {WEIGHTS} G is the mean over a patch. The bound is that of the residual, up to rounding, plus the \
         proven emulation error."
    ));
    for family in Family::ALL {
        let (name, rate) = (family.name(), 1.0 - 1.0 / family.p());
        let mut bound_chart = Chart::log_log(&format!("The network's error bound, {name}"), "n", "sup error");
        let mut found_chart = Chart::log_log(&format!("The worst error found, {name}"), "n", "error");
        let (mut shares, mut constants) = (Vec::new(), Vec::new());
        for d in PARAMETERS {
            let problem = Diffusion::new(family, d)?;
            let taylor = leading(&problem, family, counts[counts.len() - 1])?;
            let coefficients = problem.coefficients(&taylor, 0);
            let (mut bounds, mut found) = (Vec::new(), Vec::new());
            for (&n, truncation) in counts.iter().zip(problem.truncation_bounds(&taylor, &counts)) {
                let polynomial = truncated(d, &taylor.indices, &coefficients[..n]);
                let built = (settings.constructions.holomorphic)(&polynomial, family.p())?;
                let worst = worst_error(|points| problem.truth(points, 0), &polynomial, &built.network)?;
                let bound = truncation + built.emulation[0].get();
                shares.push(worst / (bound + built.rounding[0].get()));
                bounds.push((n as f64, bound));
                found.push((n as f64, worst));
            }
            finding.rate(format!("{name}, d = {d}: the network's error is O(n^(1 − 1/p))."), &bounds, rate);
            constants.push(largest(bounds.iter().map(|(n, bound)| bound / n.powf(rate))));
            bound_chart = bound_chart.series(&format!("d = {d}"), bounds);
            found_chart = found_chart.series(&format!("d = {d}"), found);
        }
        let listed: Vec<_> = constants.iter().map(|constant| format!("{constant:.2e}")).collect();
        finding.record(
            Kind::Rate,
            format!("{name}: the constant does not depend on d. It less than doubles from 100 to 1,000 parameters."),
            format!("the largest error · n^(1/p − 1) is {} for d = 10, 100, 1000.", listed.join(", ")),
            if constants[2] < 2.0 * constants[1] { Verdict::Holds } else { Verdict::NotReached },
        );
        let share = largest(shares);
        let measured = format!("the worst error found is at most {share:.2} of it.");
        finding.check(Kind::Sampled, format!("{name}: no true solve breaks the bound."), measured, share <= 1.0);
        finding.charts.extend([bound_chart.predicted(rate), found_chart.predicted(rate)]);
    }
    Ok(finding)
}

/// The positions of μ and ν − μ for every μ ≤ ν.
fn splittings(indices: &IndexSet, index: &MultiIndex) -> Vec<(usize, usize)> {
    let mut parts = vec![(MultiIndex::zero(), index.clone())];
    for factor in index.factors() {
        let (j, degree) = (factor.variable, factor.degree);
        let split = |(low, high): (MultiIndex, MultiIndex)| {
            (0..=degree).map(move |k| (low.with_degree(j, k), high.with_degree(j, degree - k)))
        };
        parts = parts.into_iter().flat_map(split).collect();
    }
    let position = |index| indices.position(&index).expect("the set is downward closed");
    parts.into_iter().map(|(low, high)| (position(low), position(high))).collect()
}

/// The Taylor coefficients of exp(−½ Σ r²) from those of each misfit r, on a set whose parents come first.
fn density_coefficients(indices: &IndexSet, misfits: &[Vec<f64>]) -> Vec<f64> {
    let (mut exponent, mut density) = (Vec::new(), Vec::<f64>::new());
    for index in indices.members() {
        let parts = splittings(indices, index);
        exponent.push(-0.5 * misfits.iter().flat_map(|r| parts.iter().map(|&(a, b)| r[a] * r[b])).sum::<f64>());
        // The operator Σ y_j ∂_j multiplies y^ν by |ν|, and takes exp(e) to exp(e) times its image of e.
        let part = |&(a, b): &(usize, usize)| f64::from(indices[a].total_degree()) * exponent[a] * density[b];
        let sum: f64 = parts[1..].iter().map(part).sum();
        density.push(if index.is_zero() { exponent[0].exp() } else { sum / f64::from(index.total_degree()) });
    }
    density
}

/// The posterior density, which inherits the holomorphy of the response.
pub fn posterior(settings: &Settings) -> Result<Finding> {
    const SIGMA: f64 = 2e-3;
    let (d, count, p) = (100, settings.size(1000, 10_000), 1.1 / DECAY);
    let problem = Diffusion::new(Family::Sine, d)?;
    let hidden: Vec<f64> = (0..d).map(|j| if j % 2 == 0 { 0.6 } else { -0.6 }).collect();
    let sensors = 1..=SENSORS.len();
    let data =
        sensors.clone().map(|sensor| Ok(problem.truth(&hidden, sensor)?.values[0])).collect::<Result<Vec<_>>>()?;
    let truth = |points: &[f64]| {
        let mut density = Derivatives { values: vec![1.0; points.len() / d], gradients: vec![0.0; points.len()] };
        for (sensor, datum) in sensors.clone().zip(&data) {
            let Derivatives { values, gradients } = problem.truth(points, sensor)?;
            let misfit = |row: usize| (values[row] - datum) / SIGMA;
            (0..values.len()).for_each(|row| density.values[row] *= (-0.5 * misfit(row).powi(2)).exp());
            (0..points.len()).for_each(|at| density.gradients[at] -= misfit(at / d) * gradients[at] / SIGMA);
        }
        (0..points.len()).for_each(|at| density.gradients[at] *= density.values[at / d]);
        Ok(density)
    };

    // On a polydisc, |Im u| is about ε |u|, and the density grows like exp((Im u / σ)² / 2). So C_u stays near one
    // for ε = σ / |u|, though any ε < 1 − Σ b_j is valid. The order of the indices does not depend on C_u.
    let b = Sequence::algebraic(AMPLITUDE, DECAY)?;
    let b = Sequence::listed((0..d as u32).map(|j| b.get(j)).collect())?;
    let epsilon = SIGMA / largest(data.iter().copied());
    let taylor = problem.taylor(Holomorphy::new(b, epsilon, 1.0)?.indices().take(count).collect());
    let misfit = |(sensor, datum): (usize, &f64)| {
        let mut coefficients = problem.coefficients(&taylor, sensor);
        coefficients[0] -= datum;
        coefficients.iter().map(|coefficient| coefficient / SIGMA).collect()
    };
    let coefficients =
        density_coefficients(&taylor.indices, &sensors.clone().zip(&data).map(misfit).collect::<Vec<_>>());
    let error = |n: usize| {
        let polynomial = truncated(d, &taylor.indices, &coefficients[..n]);
        Ok((n as f64, worst_error(truth, &polynomial, &paper::holomorphic(&polynomial, p)?.network)?))
    };
    let errors = sizes(count).map(error).collect::<Result<Vec<_>>>()?;
    let mut finding = Finding::new(format!(
        "{SETTING} There are 100 sines, and u is observed at three points with Gaussian noise of deviation {SIGMA}. The \
         density is taken against the uniform prior and has the peak 1. p = {p:.2}. The errors are the worst found with \
         true solves, so they are estimates."
    ));
    finding.rate("A network expresses the posterior density with an error of O(n^(1 − 1/p)).", &errors, 1.0 - 1.0 / p);
    let chart = Chart::log_log("The density's worst error found", "n", "error");
    finding.charts.push(chart.series("network", errors).predicted(1.0 - 1.0 / p));
    Ok(finding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_density_series_sums_to_the_density() {
        let indices: IndexSet = ranked(Some(2), |_| 0.0).take_while(|index| index.total_degree() <= 16).collect();
        let misfit = Polynomial::new(
            Basis::Monomial,
            2,
            [([0, 0], 0.4), ([1, 0], 0.7), ([1, 1], -0.5)].map(|(degrees, c)| (MultiIndex::from_degrees(&degrees), c)),
        );
        let series =
            density_coefficients(&indices, &[indices.members().iter().map(|nu| misfit.coefficient(nu)).collect()]);
        let y = [0.3, -0.4];
        assert!((truncated(2, &indices, &series).value(&y) - (-0.5 * misfit.value(&y).powi(2)).exp()).abs() < 1e-9);
    }
}
