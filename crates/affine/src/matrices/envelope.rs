//! A_min for given matrices: Σ_m (c_m0 K_m − r_m B_m), where −B_m ≤ K_m ≤ B_m is proven and r_m = Σ_j |c_mj|.

use certnet_bound::{Bound, Interval};
use faer::MatMut;

use super::operator::MatrixOperator;
use super::part::Part;
use crate::verify::Verifier;
use crate::{Cholesky, Pattern, Symbolic};

/// Semidefiniteness is tested up to each of these shares of a row's size in turn, and what is left is charged.
/// The later ones serve files that were written with few digits.
const SEMIDEFINITE_TOLERANCES: [f64; 4] = [2e-15, 1e-13, 1e-10, 1e-6];
/// Power iteration underestimates, so these multiples of its result are tried as ρ.
const RADIUS_MARGINS: [f64; 4] = [1.02, 1.1, 1.3, 2.0];
const POWER_STEPS: usize = 20;

pub(super) struct Enclosure {
    /// The entries of a matrix that is at most A(y) on the whole cube.
    pub below: Vec<f64>,
    pub contrast: f64,
}

pub(super) fn enclose(operator: &MatrixOperator) -> Enclosure {
    let pattern = &operator.pattern;
    let parts = || operator.parts.iter().zip(&operator.slots);
    let mut sum = Enclosed::zeros(pattern);
    parts().for_each(|(part, slots)| sum.add(part.coefficient(0), slots, points(&part.values)));
    let centre = sum.clone().below();

    let mut indefinite = Vec::new();
    for (part, slots) in parts().filter(|(part, _)| part.weight(1) > Bound::ZERO) {
        match semidefinite_majorant(part) {
            Some(majorant) => sum.add(-part.weight(1).get(), slots, majorant),
            None => indefinite.push((part, &slots[..])),
        }
    }
    let mut by_graph = sum.clone();
    indefinite.iter().for_each(|(part, slots)| by_graph.add(-part.weight(1).get(), slots, graph_majorant(part)));
    let below = by_graph.below();
    let Some(centre) = Symbolic::new(pattern).ok().and_then(|symbolic| Metric::new(pattern, symbolic, centre)) else {
        return Enclosure { below, contrast: f64::INFINITY };
    };
    let measured = |below: Vec<f64>| Enclosure { contrast: centre.radius(|e| centre.values[e] - below[e]), below };
    let by_graph = measured(below);
    if indefinite.is_empty() {
        return by_graph;
    }
    let floor = Metric::new(pattern, centre.symbolic.clone(), sum.below());
    let by_multiples = floor.and_then(|floor| floor.less_multiples(&indefinite, by_graph.contrast)).map(measured);
    by_multiples.filter(|other| other.contrast < by_graph.contrast).unwrap_or(by_graph)
}

fn points(values: &[f64]) -> impl Iterator<Item = Interval> {
    values.iter().copied().map(Interval::point)
}

/// B = ±K + 2 diag(d), if ±K ≥ −diag(d) can be proved for a tiny d.
fn semidefinite_majorant(part: &Part) -> Option<Vec<Interval>> {
    let sign = part.pattern.diagonal().map(|entry| part.values[entry]).sum::<f64>().signum();
    let values: Vec<f64> = part.values.iter().map(|value| sign * value).collect();
    let sizes = part.times(f64::abs, |_| 1.0);
    if part.pattern.diagonal().zip(&sizes).any(|(entry, size)| values[entry] < -1e-6 * size) {
        return None;
    }
    let symbolic = Symbolic::new(&part.pattern).ok()?;
    let verifier = Verifier::new(&symbolic, &part.pattern, &values, &sizes)?;
    let deficits = SEMIDEFINITE_TOLERANCES.into_iter().find_map(|tolerance| verifier.deficits(tolerance))?;
    let mut majorant: Vec<_> = points(&values).collect();
    for (entry, deficit) in part.pattern.diagonal().zip(deficits) {
        majorant[entry] = majorant[entry] + Interval::point(2.0 * deficit.get());
    }
    Some(majorant)
}

/// K = −Σ_{i<k} K_ik (e_i − e_k)(e_i − e_k)ᵀ + diag(Σ_k K_ik), and B has the absolute value of each coefficient.
fn graph_majorant(part: &Part) -> Vec<Interval> {
    let mut sums = vec![[Interval::point(0.0); 2]; part.support.len()];
    for ((row, column), value) in part.pattern.entries().zip(points(&part.values)) {
        if row == column {
            sums[row][0] = sums[row][0] + value;
        } else {
            [row, column]
                .into_iter()
                .for_each(|node| sums[node] = [sums[node][0] + value, sums[node][1] + value.abs()]);
        }
    }
    let entry = |((row, column), value): ((usize, usize), Interval)| {
        if row == column { sums[row][0].abs() + sums[row][1] } else { -value.abs() }
    };
    part.pattern.entries().zip(points(&part.values)).map(entry).collect()
}

/// A symmetric matrix whose entries are known to lie in intervals.
#[derive(Clone)]
struct Enclosed<'a> {
    pattern: &'a Pattern,
    entries: Vec<Interval>,
}

impl<'a> Enclosed<'a> {
    fn zeros(pattern: &'a Pattern) -> Self {
        Self { pattern, entries: vec![Interval::point(0.0); pattern.rows.len()] }
    }

    fn add(&mut self, scale: f64, slots: &[u32], entries: impl IntoIterator<Item = Interval>) {
        for (&slot, entry) in slots.iter().zip(entries).filter(|_| scale != 0.0) {
            self.entries[slot as usize] = self.entries[slot as usize] + Interval::point(scale) * entry;
        }
    }

    fn add_all(&mut self, scale: f64, values: &[f64]) {
        self.entries
            .iter_mut()
            .zip(points(values))
            .for_each(|(sum, value)| *sum = *sum + Interval::point(scale) * value);
    }

    /// A matrix of doubles that is at most every member: an error δ off the diagonal is at least
    /// −|δ| diag(s, 1 / s) for any s > 0, and s² is taken as the ratio of the two diagonal entries.
    fn below(self) -> Vec<f64> {
        let size = |entry: usize| self.entries[entry].magnitude().sqrt().get().max(f64::MIN_POSITIVE.sqrt());
        let sizes: Vec<f64> = self.pattern.diagonal().map(size).collect();
        let mut values: Vec<f64> = self.entries.iter().map(|entry| entry.midpoint()).collect();
        let mut errors = vec![Bound::ZERO; sizes.len()];
        for ((i, k), entry) in self.pattern.entries().zip(&self.entries).filter(|((i, k), _)| i != k) {
            errors[i] += entry.radius() * Bound::of(sizes[i]).over(sizes[k]);
            errors[k] += entry.radius() * Bound::of(sizes[k]).over(sizes[i]);
        }
        for (entry, error) in self.pattern.diagonal().zip(errors) {
            values[entry] = (self.entries[entry].low() - error.get()).next_down();
        }
        values
    }
}

/// A matrix H of doubles against which others are measured, with its factor.
struct Metric<'a> {
    pattern: &'a Pattern,
    values: Vec<f64>,
    symbolic: Symbolic,
    factor: Cholesky,
}

impl<'a> Metric<'a> {
    fn new(pattern: &'a Pattern, symbolic: Symbolic, values: Vec<f64>) -> Option<Self> {
        Some(Self { pattern, factor: symbolic.factor(&values).ok()?, symbolic, values })
    }

    /// Estimates the largest |eigenvalue| of H⁻¹ X, from below, for the matrix X with entries `value(e)`.
    fn radius(&self, value: impl Fn(usize) -> f64 + Copy) -> f64 {
        let size = self.pattern.size();
        let mut v: Vec<f64> = (1..=size).map(|node| ((node * node) as f64).sin()).collect();
        let mut growth = 0.0;
        for _ in 0..POWER_STEPS {
            let image = self.pattern.times(value, &v);
            v.copy_from_slice(&image);
            self.factor.solve(MatMut::from_column_major_slice_mut(&mut v, size, 1));
            growth = v.iter().zip(&image).map(|(v, image)| v * image).sum::<f64>().max(0.0).sqrt();
            if growth == 0.0 {
                break;
            }
            v.iter_mut().for_each(|entry| *entry /= growth);
        }
        growth
    }

    /// A matrix below H − Σ r_m ρ_m H, for B_m = ρ_m H, unless Σ r_m ρ_m is sure to pass `to_beat`.
    fn less_multiples(&self, indefinite: &[(&Part, &[u32])], to_beat: f64) -> Option<Vec<f64>> {
        let (mut estimates, mut expected) = (Vec::new(), 0.0);
        for &(part, slots) in indefinite {
            let mut values = vec![0.0; self.values.len()];
            slots.iter().zip(&part.values).for_each(|(&slot, &value)| values[slot as usize] = value);
            let estimate = self.radius(|entry| values[entry]);
            estimates.push(estimate);
            expected += estimate * part.weight(1).get();
            if expected >= to_beat.min(1.0) {
                return None;
            }
        }
        let mut total = Bound::ZERO;
        for (&(part, slots), estimate) in indefinite.iter().zip(estimates) {
            let proven = |&radius: &f64| [1.0, -1.0].into_iter().all(|sign| self.dominates(radius, sign, part, slots));
            let radius = RADIUS_MARGINS.map(|margin| margin * estimate).into_iter().find(proven)?;
            total += Bound::of(radius) * part.weight(1);
        }
        // ρ H ≥ ±K gives H ≥ 0, so rounding what is left of it down is safe.
        let mut rest = Enclosed::zeros(self.pattern);
        rest.add_all((1.0 - total.get()).next_down(), &self.values);
        Some(rest.below())
    }

    /// Whether ρ H + `sign` · K ≥ 0 can be proved.
    fn dominates(&self, radius: f64, sign: f64, part: &Part, slots: &[u32]) -> bool {
        let mut sum = Enclosed::zeros(self.pattern);
        sum.add_all(radius, &self.values);
        sum.add(sign, slots, points(&part.values));
        let values = sum.below();
        let diagonal: Vec<f64> = self.pattern.diagonal().map(|entry| values[entry]).collect();
        Verifier::new(&self.symbolic, self.pattern, &values, &diagonal).and_then(|mut v| v.attempt(0.0, 0.0)).is_some()
    }
}
