//! Assumed-density filtering: the distortion without samples, by carrying a mean and a variance for each entry.
//!
//! Entries are taken to be independent and Gaussian in every layer. That is exact for one affine layer only.

use std::f64::consts::{SQRT_2, TAU};

use crate::error::require;
use crate::network::{Activation, Linear, Network, Operation, Window};
use crate::{Error, Noise, Score, Subject};

/// A mean and a variance, or the derivatives by them.
type Pair = [f64; 2];
/// A layer's means and variances, or the derivatives by them.
type Moments = [Vec<f32>; 2];

/// Keeps the maximum of two certain and equal entries smooth.
const FLOOR: f64 = 1e-10;

/// The maximum of two independent Gaussians (Clark, 1961).
struct Maximum {
    of: [Pair; 2],
    moments: Pair,
    /// The chance that each is the larger.
    chances: [f64; 2],
    /// The density of their difference at zero.
    density: f64,
}

impl Maximum {
    fn new(of: [Pair; 2]) -> Self {
        let [[u1, q1], [u2, q2]] = of;
        let t = (q1 + q2 + FLOOR).sqrt();
        let z = (u1 - u2) / t;
        let (first, bell) = (libm::erfc(-z / SQRT_2) / 2.0, (-z * z / 2.0).exp() / TAU.sqrt());
        let mean = u1 * first + u2 * (1.0 - first) + t * bell;
        let square = (u1 * u1 + q1) * first + (u2 * u2 + q2) * (1.0 - first) + (u1 + u2) * t * bell;
        Self { of, moments: [mean, (square - mean * mean).max(0.0)], chances: [first, 1.0 - first], density: bell / t }
    }

    /// The derivatives by each argument's moments, from ∂E g/∂u = E g′ and ∂E g/∂q = E g″ / 2.
    fn pull_back(&self, [by_mean, by_variance]: Pair) -> [Pair; 2] {
        let Self { of: [[u1, q1], [u2, q2]], moments: [mean, _], chances, density } = *self;
        // Their mean, given that they are equal.
        let tie = (u1 * q2 + u2 * q1 + FLOOR * mean) / (q1 + q2 + FLOOR);
        [(u1, q1, chances[0]), (u2, q2, chances[1])].map(|(u, q, chance)| {
            [
                by_mean * chance + by_variance * 2.0 * ((u - mean) * chance + q * density),
                by_mean * density / 2.0 + by_variance * (chance + (tie - mean) * density),
            ]
        })
    }
}

fn get(moments: &Moments, at: usize) -> Pair {
    [moments[0][at].into(), moments[1][at].into()]
}

fn add(moments: &mut Moments, at: usize, pair: Pair) {
    // Dropping what is negligible keeps subnormal numbers, which are slow, out of the matrix products.
    moments.iter_mut().zip(pair).filter(|(_, x)| x.abs() > 1e-25).for_each(|(sums, x)| sums[at] += x as f32);
}

/// Calls `visit(output, inputs, maxima)` for each window, whose maximum is taken one input after another.
fn fold_windows(window: &Window, below: &Moments, mut visit: impl FnMut(usize, &[(usize, usize)], &[Maximum])) {
    let (mut links, mut maxima) = (Vec::new(), Vec::<Maximum>::new());
    window.pool(|to, from| links.push((to, from)));
    for covered in links.chunk_by(|a, b| a.0 == b.0) {
        maxima.clear();
        for &(_, from) in &covered[1..] {
            let so_far = maxima.last().map_or(get(below, covered[0].1), |maximum| maximum.moments);
            maxima.push(Maximum::new([so_far, get(below, from)]));
        }
        visit(covered[0].0, covered, &maxima);
    }
}

impl Subject<'_> {
    /// Fails if assumed-density filtering lacks a rule for one of the model's operators.
    pub fn check_filtering(&self) -> Result<(), Error> {
        self.network.require_rules("assumed-density filtering", |operation| match operation {
            Operation::Activation(_, activation) => matches!(activation, Activation::Relu(0.0)),
            other => !matches!(other, Operation::Product(_)),
        })
    }
}

pub(super) struct Filter<'a> {
    subject: &'a Subject<'a>,
    /// Each layer's linear maps with their weights squared.
    squares: Vec<Vec<Linear>>,
    noise: (f32, f32),
}

impl<'a> Filter<'a> {
    pub fn new(subject: &'a Subject, noise: Noise) -> Result<Self, Error> {
        require(matches!(subject.score, Score::Raw(_)), "the score of assumed-density filtering", "a raw output")?;
        subject.check_filtering()?;
        let squares = subject.network.layers.iter().map(|layer| match &layer.operation {
            Operation::Affine { terms, .. } => terms.iter().map(|(_, linear)| linear.map(|w| w * w)).collect(),
            _ => Vec::new(),
        });
        Ok(Self { subject, squares: squares.collect(), noise: noise.moments() })
    }

    fn zeros(network: &Network) -> Vec<Moments> {
        network.layers.iter().map(|layer| [vec![0.0; layer.size], vec![0.0; layer.size]]).collect()
    }

    fn forward(&self, mask: &[f32]) -> Vec<Moments> {
        let (Subject { network, input, .. }, (mean, variance)) = (self.subject, self.noise);
        let mut values = Self::zeros(network);
        for (at, layer) in network.layers.iter().enumerate() {
            let (earlier, later) = values.split_at_mut(at);
            let value = &mut later[0];
            match &layer.operation {
                Operation::Input => {
                    let moments = |(s, x): (&f32, &f32)| (x - (1.0 - s) * (x - mean), (1.0 - s).powi(2) * variance);
                    *value = <(Vec<_>, Vec<_>)>::from_iter(mask.iter().zip(input).map(moments)).into();
                }
                Operation::Affine { terms, bias } => {
                    value[0].clone_from(bias);
                    for ((from, linear), squares) in terms.iter().zip(&self.squares[at]) {
                        linear.apply(&earlier[*from][0], &mut value[0]);
                        squares.apply(&earlier[*from][1], &mut value[1]);
                    }
                }
                Operation::Activation(from, _) => {
                    (0..layer.size)
                        .for_each(|k| add(value, k, Maximum::new([get(&earlier[*from], k), [0.0; 2]]).moments));
                }
                Operation::Product(_) => unreachable!("`new` refuses products"),
                Operation::MaxPool(from, window) => fold_windows(window, &earlier[*from], |to, covered, maxima| {
                    add(value, to, maxima.last().map_or(get(&earlier[*from], covered[0].1), |last| last.moments));
                }),
            }
        }
        values
    }

    /// D = ((u − f(x))² + q) / 2 at the output, and its derivative by each entry of the mask.
    pub fn distortion(&self, mask: &[f32]) -> (f64, Vec<f32>) {
        let (Subject { network, input, score, .. }, (mean, variance)) = (self.subject, self.noise);
        let (values, mut slopes) = (self.forward(mask), Self::zeros(network));
        let [u, q] = get(&values[values.len() - 1], score.index());
        let miss = u - f64::from(self.subject.value());
        add(&mut slopes[values.len() - 1], score.index(), [miss, 0.5]);
        for (at, layer) in network.layers.iter().enumerate().rev() {
            let (below, later) = slopes.split_at_mut(at);
            let above = &later[0];
            match &layer.operation {
                Operation::Input => {}
                Operation::Affine { terms, .. } => {
                    for ((from, linear), squares) in terms.iter().zip(&self.squares[at]) {
                        linear.apply_transpose(&above[0], &mut below[*from][0]);
                        squares.apply_transpose(&above[1], &mut below[*from][1]);
                    }
                }
                Operation::Activation(from, _) => (0..layer.size).for_each(|k| {
                    let [slope, _] = Maximum::new([get(&values[*from], k), [0.0; 2]]).pull_back(get(above, k));
                    add(&mut below[*from], k, slope);
                }),
                Operation::Product(_) => unreachable!("`new` refuses products"),
                Operation::MaxPool(from, window) => fold_windows(window, &values[*from], |to, covered, maxima| {
                    let mut so_far = get(above, to);
                    for (maximum, &(_, source)) in maxima.iter().zip(&covered[1..]).rev() {
                        let [first, second] = maximum.pull_back(so_far);
                        add(&mut below[*from], source, second);
                        so_far = first;
                    }
                    add(&mut below[*from], covered[0].1, so_far);
                }),
            }
        }
        let [by_mean, by_variance] = &slopes[0];
        let slope = |k: usize| by_mean[k] * (input[k] - mean) - by_variance[k] * 2.0 * (1.0 - mask[k]) * variance;
        ((miss * miss + q) / 2.0, (0..mask.len()).map(slope).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Layout;
    use crate::network::{Layer, Slide};

    #[test]
    fn the_maximum_of_two_standard_normals_has_its_known_moments() {
        let [mean, variance] = Maximum::new([[0.0, 1.0]; 2]).moments;
        assert!((mean - (2.0 / TAU).sqrt()).abs() <= 1e-9 && (variance - (1.0 - 2.0 / TAU)).abs() <= 1e-9);
    }

    #[test]
    fn the_slopes_match_central_differences() {
        let mixing = |rows: usize, columns: usize, from| {
            let links = (0..rows * columns).map(|k| (k / columns, k % columns, (1.0 + (k * k) as f32).sin()));
            Operation::Affine { terms: vec![(from, Linear::sparse(links))], bias: vec![0.1; rows] }
        };
        let across = Slide { input: 5, output: 2, kernel: 3, stride: 2, ..Slide::POINT };
        let pool = Operation::MaxPool(2, Window { channels: 1, down: Slide::POINT, across });
        let relu = Operation::Activation(1, Activation::Relu(0.0));
        let layers = [(Operation::Input, 4), (mixing(5, 4, 0), 5), (relu, 5), (pool, 2), (mixing(1, 2, 3), 1)];
        let layers = layers.map(|(operation, size)| Layer { operation, size, operator: "" }).into();
        let network = Network::of_layers(layers, vec![4], false);
        let subject = Subject::new(&network, vec![1.0, -2.0, 0.5, 2.0], Layout::of(&[4]), Score::Raw(0)).unwrap();
        let filter = Filter::new(&subject, Noise::Gaussian { mean: 0.2, deviation: 1.0 }).unwrap();
        let mask = [0.2, 0.5, 0.3, 0.7];
        for (at, slope) in filter.distortion(&mask).1.into_iter().enumerate() {
            let moved = |step| filter.distortion(&[0, 1, 2, 3].map(|k| mask[k] + f32::from(k == at) * step)).0;
            let difference = (moved(5e-3) - moved(-5e-3)) / 1e-2;
            assert!((f64::from(slope) - difference).abs() <= 0.01 * difference.abs(), "{slope}, {difference}");
        }
    }
}
