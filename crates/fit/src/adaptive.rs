//! Dimension-adaptive interpolation: run the candidates that promise most, test, and repeat.

use std::collections::BTreeMap;

use certnet_gpc::MultiIndex;

use crate::forecast::forecast;
use crate::grid::Grid;
use crate::holdout::Holdout;
use crate::leja::MAX_DEGREE;
use crate::rank::{best_first, largest};
use crate::{FitError, Fitted, Model, Progress, bits, check_shape, check_values};

/// An error below this share of a polynomial's size is rounding, which no further run removes.
const ROUNDING: f64 = 256.0 * f64::EPSILON;

/// An output that has not moved yet is tested on this many runs before it is taken for a constant.
const RUNS_FOR_A_CONSTANT: usize = 64;

/// Each time an estimate halves, this many fresh runs test whether that was luck.
const CONFIRMATIONS: usize = 4;

/// The shape of a model, and the limits of its fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The number of parameters.
    pub dimension: usize,
    /// The number of outputs.
    pub outputs: usize,
    /// The most runs to ask for, those that test the fit included.
    pub max_runs: usize,
    /// The least number of runs to ask for at once, where that many are possible. Larger batches fill a cluster;
    /// smaller ones waste fewer runs.
    pub batch: usize,
    /// Chooses the points that test the fit.
    pub seed: u64,
}

impl Options {
    /// At most 10,000 runs, in batches that grow with the fit.
    pub fn new(dimension: usize, outputs: usize) -> Self {
        Self { dimension, outputs, max_runs: 10_000, batch: 1, seed: 0 }
    }
}

/// Why a fit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Every estimate met its target, or is down to rounding.
    Converged,
    /// The runs ran out while the error was still falling.
    MaxRuns,
    /// More runs have stopped helping, as happens with a kink, a jump or noise.
    NotFalling {
        /// The output that is furthest from its target.
        output: usize,
    },
}

/// The result of [`interpolate`].
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The best fit found for each output.
    pub outputs: Vec<Fitted>,
    /// All the runs asked for, those that test the fit included.
    pub runs: usize,
    /// Why it ended.
    pub stop: Stop,
}

/// Interpolates `model` on a sparse grid of Leja points, which grows until each estimate meets its target.
///
/// The points depend only on the model's values, the options, and the ratios of the targets. So a fit with tighter
/// targets asks for the same points first, and stored runs can replay an interrupted one.
pub fn interpolate<M: Model>(model: &mut M, options: &Options) -> Result<Fit, M::Error> {
    let Options { dimension, outputs, max_runs, seed, .. } = *options;
    check_shape(dimension, outputs)?;
    let tests = Holdout::size_for(dimension + 1);
    let needed = dimension + 1 + tests;
    if max_runs < needed {
        return Err(FitError::TooFewRuns { available: max_runs, needed }.into());
    }
    let (grid, holdout) = (Grid::new(dimension, outputs), Holdout::new(outputs, seed));
    let mut search = Search {
        model,
        options,
        grid,
        holdout,
        runs: 0,
        history: vec![],
        confirmed: vec![f64::INFINITY; outputs],
        lead: None,
        probes: BTreeMap::new(),
    };
    let axes = (0..dimension as u32).map(MultiIndex::unit);
    search.run(&std::iter::once(MultiIndex::zero()).chain(axes).collect::<Vec<_>>(), tests.div_ceil(2), 0)?;
    let stop = loop {
        if let Some(stop) = search.step()? {
            break stop;
        }
    };
    let outputs = (0..outputs).map(|output| search.best(output, stop)).collect();
    Ok(Fit { outputs, runs: search.runs, stop })
}

struct Search<'a, M> {
    model: &'a mut M,
    options: &'a Options,
    grid: Grid,
    holdout: Holdout,
    runs: usize,
    /// After each batch, the number of terms and each output's estimate.
    history: Vec<(usize, Vec<f64>)>,
    /// Each output's estimate when it was last put to extra tests.
    confirmed: Vec<f64>,
    lead: Option<Lead>,
    /// The outputs at the points that were run to find leads.
    probes: BTreeMap<Vec<u64>, Vec<f64>>,
}

/// The variables behind an error that no forecast explains.
struct Lead {
    suspects: Vec<bool>,
    /// The size of the grid when they were found.
    since: usize,
}

impl<M: Model> Search<'_, M> {
    /// Judges the fit, and either ends it or runs one more batch.
    fn step(&mut self) -> Result<Option<Stop>, M::Error> {
        let (terms, left) = (self.grid.len(), self.options.max_runs - self.runs);
        let (excess, constant) = self.excess();
        let worst = largest(&excess);
        self.model.progress(Progress { runs: self.runs, excess: excess[worst] })?;
        let estimate = self.holdout.estimate(worst).value;
        if estimate < 0.5 * self.confirmed[worst] && left > 0 {
            self.confirmed[worst] = estimate;
            return self.run(&[], CONFIRMATIONS.min(left), worst).map(|()| None);
        }
        let missing_tests = |wanted: usize, holdout: &Holdout| wanted.saturating_sub(holdout.points.len());
        if excess[worst] <= 1.0 {
            let wanted = Holdout::size_for(terms).max(if constant { RUNS_FOR_A_CONSTANT } else { 0 });
            return match missing_tests(wanted, &self.holdout).min(left) {
                0 => Ok(Some(Stop::Converged)),
                tests => self.run(&[], tests, worst).map(|()| None),
            };
        }
        let exhausted = left == 0 || self.grid.margin.is_empty();
        if self.is_hopeless(worst) || (exhausted && self.has_stalled(worst)) {
            return Ok(Some(Stop::NotFalling { output: worst }));
        }
        if exhausted {
            return Ok(Some(if left == 0 { Stop::MaxRuns } else { Stop::NotFalling { output: worst } }));
        }
        let mut chosen = self.choose(&excess, worst)?;
        let left = self.options.max_runs - self.runs;
        let tests = missing_tests(Holdout::size_for(terms + chosen.len().min(left)), &self.holdout).min(left);
        chosen.truncate(left - tests);
        let indices = self.grid.take(&chosen);
        self.run(&indices, tests, worst).map(|()| None)
    }

    /// Each output's estimate over its target, and whether some output looks constant.
    fn excess(&self) -> (Vec<f64>, bool) {
        let mut constant = false;
        let of_output = |output| {
            let polynomial = self.grid.polynomial(output, self.grid.len());
            let rounding = (ROUNDING * polynomial.magnitude().get()).max(f64::MIN_POSITIVE);
            let fitted = Fitted { polynomial, estimate: self.holdout.estimate(output) };
            constant |= fitted.is_constant();
            (fitted.estimate.value / self.model.target(output, &fitted).max(rounding)).min(f64::MAX)
        };
        ((0..self.options.outputs).map(of_output).collect(), constant)
    }

    fn evaluate(&mut self, points: &[Vec<f64>]) -> Result<Vec<f64>, M::Error> {
        let values = if points.is_empty() { Vec::new() } else { self.model.run(points)? };
        check_values(points, &values, self.options.outputs)?;
        self.runs += points.len();
        Ok(values)
    }

    /// Runs new terms and `tests` new test points, aimed at `output`, as one batch.
    fn run(&mut self, indices: &[MultiIndex], tests: usize, output: usize) -> Result<(), M::Error> {
        let outputs = self.options.outputs;
        let mut points: Vec<_> = indices.iter().map(|index| self.grid.point(index)).collect();
        points.extend(self.holdout.propose(tests, &self.grid, output));
        let values = self.evaluate(&points)?;
        for (index, row) in indices.iter().zip(values.chunks(outputs)) {
            self.grid.insert(index, row);
        }
        self.holdout.update(&self.grid, &points[indices.len()..], &values[indices.len() * outputs..]);
        self.history.push((self.grid.len(), (0..outputs).map(|output| self.holdout.estimate(output).value).collect()));
        Ok(())
    }

    /// The positions in the margin of the next batch, best first.
    fn choose(&mut self, excess: &[f64], worst: usize) -> Result<Vec<usize>, M::Error> {
        let terms = self.grid.len();
        let mut scores = forecast(&self.grid, worst);
        let error = self.holdout.worst(worst).1.abs();
        let moving: f64 = self.grid.surpluses[worst][self.grid.recent()].iter().map(|s| s.abs()).sum();
        let explained = (0.2 * moving).max(scores.iter().sum());
        let explored = if error > 2.0 * explained {
            self.explore(worst)?
        } else {
            self.lead = None;
            Vec::new()
        };
        // The few outputs that lag most share the batch, each by how much a term would do for it.
        let lagging = best_first(excess, 4).into_iter().filter(|&k| k != worst && excess[k] > 0.25 * excess[worst]);
        for output in lagging {
            let weight = excess[output] / excess[worst] * error / self.holdout.worst(output).1.abs();
            scores.iter_mut().zip(forecast(&self.grid, output)).for_each(|(s, size)| *s = s.max(weight * size));
        }
        let least = self.options.batch.max(terms / 50).max(1);
        let mut chosen = best_first(&scores, least.max(terms / 14).max(4));
        let worthwhile = chosen.partition_point(|&at| scores[at] >= 0.1 * scores[chosen[0]]);
        chosen.truncate(worthwhile.max(least));
        if !explored.is_empty() {
            chosen.retain(|&at| scores[at] * terms as f64 > 0.1 * error && !explored.contains(&at));
            chosen.extend(explored);
        }
        Ok(chosen)
    }

    /// A term can hide behind parents that vanish, as y_0 y_1 does. Then the lowest terms in the variables that the
    /// error depends on are run, whatever their forecast.
    fn explore(&mut self, output: usize) -> Result<Vec<usize>, M::Error> {
        let (terms, dimension) = (self.grid.len(), self.options.dimension);
        if self.lead.as_ref().is_none_or(|lead| terms > 2 * lead.since + dimension) {
            self.lead = Some(Lead { suspects: self.suspects(output)?, since: terms });
        }
        let Some(Lead { suspects, since }) = &self.lead else { return Ok(Vec::new()) };
        let lowness = |index: &MultiIndex| {
            let suspected = index.factors().iter().all(|factor| suspects[factor.variable as usize]);
            if suspected { 1.0 / f64::from(2 * index.total_degree() - index.factors().len() as u32) } else { 0.0 }
        };
        let scores: Vec<f64> = self.grid.margin.iter().map(|candidate| lowness(&candidate.index)).collect();
        let mut chosen = best_first(&scores, self.options.batch.max((terms - since) / 2).max(terms / 50).max(2));
        chosen.retain(|&at| scores[at] > 0.0);
        Ok(chosen)
    }

    /// The variables that change the error at the worst test point when each in turn is moved to the centre. With
    /// one variable, or too few runs left, all are suspects.
    fn suspects(&mut self, output: usize) -> Result<Vec<bool>, M::Error> {
        let Options { dimension, outputs, max_runs, .. } = *self.options;
        let (point, residual) = self.holdout.worst(output);
        let point = point.to_vec();
        let centred = |j| point.iter().enumerate().map(|(i, &y)| if i == j { 0.0 } else { y }).collect();
        let probes: Vec<Vec<f64>> = (0..dimension).map(centred).collect();
        let new: Vec<_> = probes.iter().filter(|probe| !self.probes.contains_key(&bits(probe))).cloned().collect();
        if dimension == 1 || self.runs + new.len() > max_runs {
            return Ok(vec![true; dimension]);
        }
        let values = self.evaluate(&new)?;
        self.probes.extend(new.iter().map(|probe| bits(probe)).zip(values.chunks(outputs).map(<[f64]>::to_vec)));
        let fitted = self.grid.sums(0..self.grid.len(), output..output + 1, &probes).swap_remove(0);
        let change = |(probe, fitted): (&Vec<f64>, f64)| self.probes[&bits(probe)][output] - fitted - residual;
        let changes: Vec<f64> = probes.iter().zip(fitted).map(change).collect();
        let most = changes[largest(&changes)].abs();
        Ok(changes.iter().map(|change| change.abs() >= 0.3 * most).collect())
    }

    /// The least estimate of `output` with at most `terms` terms, and the number of terms that gave it.
    fn least_estimate(&self, output: usize, terms: usize) -> Option<(usize, f64)> {
        let early = self.history.iter().filter(|(size, _)| *size <= terms);
        early.map(|(size, estimates)| (*size, estimates[output])).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Whether four times the terms have failed to take a third off the error, on the same test runs.
    fn has_stalled(&self, output: usize) -> bool {
        self.least_estimate(output, self.grid.len() / 4).is_some_and(|(terms, _)| {
            self.holdout.estimate(output).value > 0.67 * self.holdout.earlier_estimate(&self.grid, output, terms).value
        })
    }

    /// Whether to give up with runs to spare. A smooth response of many equal variables also stalls until its pairs
    /// are in, so a stall counts only once there was room for them, or if the error has grown tenfold.
    fn is_hopeless(&self, output: usize) -> bool {
        let (terms, dimension) = (self.grid.len(), self.options.dimension);
        let error = self.holdout.estimate(output).value;
        let capped = (0..dimension as u32)
            .filter_map(|j| self.grid.lattice.set.position(&MultiIndex::zero().with_degree(j, MAX_DEGREE as u32)));
        let mut last_surpluses = capped.flat_map(|member| self.grid.lattice.line(member, 0).take(4));
        if last_surpluses.any(|(member, _)| self.grid.surpluses[output][member].abs() > 0.01 * error) {
            return true;
        }
        let grown = self.least_estimate(output, terms).is_some_and(|(_, least)| error > 10.0 * least);
        // An error that was once small is past the first, irregular stage of convergence.
        let variation: f64 = self.grid.surpluses[output][1..].iter().map(|s| s.abs()).sum();
        let patience = if error < 1e-3 * variation { 200 } else { 1000 };
        terms >= patience && (grown || terms >= 4 * dimension * dimension) && self.has_stalled(output)
    }

    /// The latest interpolant, or an earlier one if the fit failed and that one tests clearly better.
    fn best(&self, output: usize, stop: Stop) -> Fitted {
        let mut best = (self.grid.len(), self.holdout.estimate(output));
        if stop != Stop::Converged {
            for &(terms, _) in self.history.iter().rev() {
                let estimate = self.holdout.earlier_estimate(&self.grid, output, terms);
                if estimate.value < 0.5 * best.1.value {
                    best = (terms, estimate);
                }
            }
        }
        if matches!(stop, Stop::NotFalling { output: stuck } if stuck == output) {
            // Near a jump the error is too narrow for the tests. A surplus is an error too, seen before its run was used.
            let latest = &self.grid.surpluses[output][best.0.div_ceil(2)..best.0];
            best.1.value = latest.iter().fold(best.1.value, |most, surplus| most.max(surplus.abs()));
        }
        Fitted { polynomial: self.grid.polynomial(output, best.0), estimate: best.1 }
    }
}
