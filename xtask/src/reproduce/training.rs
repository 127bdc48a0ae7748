//! The baseline: a dense ReLU network of a given size, tuned and trained on samples.
//!
//! It is given what a careful user would give it: an affine term, started from least squares; a target
//! of unit size; inputs scaled by their importance; and a search over its inputs, depth and learning rate.

use std::fmt::{self, Display};

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

const BATCH: usize = 128;

/// Points, row by row with the most important input first, and the value at each.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub points: &'a [f64],
    pub values: &'a [f64],
}

impl<'a> Samples<'a> {
    fn dimension(self) -> usize {
        self.points.len() / self.values.len()
    }

    /// The first `count` samples, and the others.
    pub fn split(self, count: usize) -> (Self, Self) {
        let (points, values) = (self.points.split_at(count * self.dimension()), self.values.split_at(count));
        (Self { points: points.0, values: values.0 }, Self { points: points.1, values: values.1 })
    }

    /// The largest distance of `predictions` from the values. It is infinite if one is NaN.
    pub fn error(self, predictions: &[f64]) -> f64 {
        let errors = self.values.iter().zip(predictions).map(|(a, b)| certnet_bound::Bound::of(a - b).get());
        errors.fold(0.0, f64::max)
    }

    /// The first `used` inputs as the networks see them: a column for each sample, with input j divided by √(j + 1).
    fn inputs(self, used: usize) -> Mat<f32> {
        let d = self.dimension();
        Mat::from_fn(used, self.values.len(), |j, k| (self.points[k * d + j] / (j as f64 + 1.0).sqrt()) as f32)
    }
}

/// What the search varies.
#[derive(Clone, Copy)]
pub struct Design {
    inputs: usize,
    depth: usize,
    width: usize,
    rate: f32,
}

impl Design {
    /// The rows and columns of each layer's matrix.
    fn layers(self) -> impl Iterator<Item = (usize, usize)> {
        let size = move |at| if at == 0 { self.inputs } else { self.width };
        (0..=self.depth).map(move |at| (if at == self.depth { 1 } else { self.width }, size(at)))
    }

    fn weights(self) -> usize {
        self.layers().map(|(rows, columns)| rows * (columns + 1)).sum()
    }
}

impl Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} inputs, {} × {} units, rate {}", self.inputs, self.depth, self.width, self.rate)
    }
}

/// A dense layer, with its gradient and Adam's two moments. Each holds the matrix by columns, then the biases.
struct Dense {
    shape: (usize, usize),
    values: Vec<f32>,
    gradient: Vec<f32>,
    moments: Vec<[f32; 2]>,
}

impl Dense {
    fn new((rows, columns): (usize, usize), mut weight: impl FnMut() -> f32) -> Self {
        let count = rows * (columns + 1);
        let (values, gradient) = ((0..count).map(|_| weight()).collect(), vec![0.0; count]);
        Self { shape: (rows, columns), values, gradient, moments: vec![[0.0; 2]; count] }
    }

    fn matrix(&self) -> MatRef<'_, f32> {
        MatRef::from_column_major_slice(&self.values[..self.shape.0 * self.shape.1], self.shape.0, self.shape.1)
    }

    /// Writes max(W x + b, floor) to `out`.
    fn forward(&self, x: MatRef<f32>, out: &mut Mat<f32>, floor: f32) {
        matmul(out.as_mut(), Accum::Replace, self.matrix(), x, 1.0, Par::Seq);
        let biases = &self.values[self.shape.0 * self.shape.1..];
        for k in 0..out.ncols() {
            out.col_as_slice_mut(k).iter_mut().zip(biases).for_each(|(out, bias)| *out = (*out + bias).max(floor));
        }
    }

    /// One step of Adam, for the inputs `x` and the loss's derivatives `slopes` at the outputs.
    fn descend(&mut self, x: MatRef<f32>, slopes: &Mat<f32>, rate: f32) {
        let (rows, columns) = self.shape;
        let (matrix, biases) = self.gradient.split_at_mut(rows * columns);
        let matrix = MatMut::from_column_major_slice_mut(matrix, rows, columns);
        matmul(matrix, Accum::Replace, slopes.as_ref(), x.transpose(), 1.0, Par::Seq);
        biases.fill(0.0);
        (0..slopes.ncols()).for_each(|k| biases.iter_mut().zip(slopes.col_as_slice(k)).for_each(|(sum, s)| *sum += s));
        for ((value, gradient), [mean, square]) in self.values.iter_mut().zip(&self.gradient).zip(&mut self.moments) {
            // The tiny constants keep a dead unit's moments out of the slow subnormal range.
            *mean = 0.9 * *mean + 0.1 * gradient + 1e-20;
            *square = 0.99 * *square + 0.01 * gradient * gradient + 1e-20;
            *value -= rate * *mean / square.sqrt();
        }
    }
}

/// The hidden layers and the output layer, beside an affine term.
struct Model {
    layers: Vec<Dense>,
    affine: Dense,
}

impl Model {
    fn buffers(&self, count: usize) -> Vec<Mat<f32>> {
        self.layers.iter().chain([&self.affine]).map(|layer| Mat::zeros(layer.shape.0, count)).collect()
    }

    /// Fills `outputs` layer by layer. The last of them holds the predictions.
    fn forward(&self, x: MatRef<f32>, outputs: &mut [Mat<f32>]) {
        let mut input = x.subrows(0, self.layers[0].shape.1);
        let (total, outputs) = outputs.split_last_mut().expect("there is an affine term");
        for (at, (layer, out)) in self.layers.iter().zip(outputs).enumerate() {
            layer.forward(input, out, if at + 1 < self.layers.len() { 0.0 } else { f32::MIN });
            input = Mat::as_ref(out);
        }
        self.affine.forward(x, total, f32::MIN);
        (0..x.ncols()).for_each(|k| total[(0, k)] += input[(0, k)]);
    }
}

/// Training samples, less their least-squares affine part and scaled to unit size.
pub struct Trainer {
    inputs: Mat<f32>,
    targets: Vec<f32>,
    /// The slopes, then the constant.
    affine: Vec<f64>,
    scale: f64,
    /// How many weights the affine term leaves for the layers.
    spare: usize,
}

impl Trainer {
    /// For networks of at most `weights` weights, of which the affine term takes at most half.
    pub fn new(samples: Samples, weights: usize) -> Self {
        let d = samples.dimension().min(weights / 2);
        let (inputs, mut residuals) = (samples.inputs(d), samples.values.to_vec());
        let mut affine = vec![0.0; d + 1];
        // Independent inputs are nearly orthogonal, so Gauss-Seidel converges in a few sweeps.
        for j in (0..3).flat_map(|_| (0..=d).rev()) {
            let x: Vec<_> = (0..residuals.len()).map(|k| if j < d { f64::from(inputs[(j, k)]) } else { 1.0 }).collect();
            let step = x.iter().zip(&residuals).map(|(x, r)| x * r).sum::<f64>() / x.iter().map(|x| x * x).sum::<f64>();
            residuals.iter_mut().zip(x).for_each(|(residual, x)| *residual -= step * x);
            affine[j] += step;
        }
        let scale = (residuals.iter().map(|r| r * r).sum::<f64>() / residuals.len() as f64).sqrt();
        Self {
            inputs,
            targets: residuals.iter().map(|r| (r / scale) as f32).collect(),
            affine,
            scale,
            spare: weights - d,
        }
    }

    /// Adam on the squared error, with a rate that rises briefly and then falls to zero along a cosine.
    fn train(&self, design: Design, steps: usize) -> Model {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let random =
            |shape: (usize, usize)| Dense::new(shape, || rng.random_range(-1.0..1.0) / (shape.1 as f32).sqrt());
        let affine = Dense::new((1, self.inputs.nrows()), || 0.0);
        let mut model = Model { layers: design.layers().map(random).collect(), affine };
        let (mut outputs, mut slopes) = (model.buffers(BATCH), model.buffers(BATCH));
        for step in 0..steps {
            let start = rng.random_range(0..=self.targets.len() - BATCH);
            let x = self.inputs.subcols(start, BATCH);
            model.forward(x, &mut outputs);
            for k in 0..BATCH {
                slopes[design.depth][(0, k)] = outputs[design.depth + 1][(0, k)] - self.targets[start + k];
            }
            let time = step as f32 / steps as f32;
            let rate = design.rate * (20.0 * time).min(0.5 + 0.5 * (std::f32::consts::PI * time).cos());
            model.affine.descend(x, &slopes[design.depth], rate);
            for at in (1..=design.depth).rev() {
                let [below, here] = slopes.get_disjoint_mut([at - 1, at]).expect("the layers differ");
                matmul(
                    below.as_mut(),
                    Accum::Replace,
                    model.layers[at].matrix().transpose(),
                    here.as_ref(),
                    1.0,
                    Par::Seq,
                );
                for k in 0..BATCH {
                    let gates = below.col_as_slice_mut(k).iter_mut().zip(outputs[at - 1].col_as_slice(k));
                    gates.for_each(|(slope, &output)| *slope = if output > 0.0 { *slope } else { 0.0 });
                }
                model.layers[at].descend(outputs[at - 1].as_ref(), here, rate);
            }
            model.layers[0].descend(x.subrows(0, design.inputs), &slopes[0], rate);
        }
        model
    }

    fn error(&self, model: &Model, samples: Samples) -> f64 {
        let (inputs, mut outputs) = (samples.inputs(self.inputs.nrows()), model.buffers(samples.values.len()));
        model.forward(inputs.as_ref(), &mut outputs);
        let predict = |k| {
            let x = inputs.col_as_slice(k).iter().chain(&[1.0]);
            let affine: f64 = x.zip(&self.affine).map(|(&x, slope)| f64::from(x) * slope).sum();
            affine + self.scale * f64::from(outputs[outputs.len() - 1][(0, k)])
        };
        samples.error(&(0..inputs.ncols()).map(predict).collect::<Vec<_>>())
    }

    /// The best design, and its largest error on `test` after `steps` steps.
    ///
    /// Up to 48 designs train briefly. That favours few inputs, so the best for each number of inputs then trains for
    /// longer. Both rounds are judged on `validation`.
    pub fn tune(&self, steps: usize, validation: Samples, test: Samples) -> (Design, f64) {
        let d = self.inputs.nrows();
        let widest = |inputs, depth, rate| {
            let designs = (1..).map(|width| Design { inputs, depth, width, rate });
            designs.take_while(|design| design.weights() <= self.spare).last()
        };
        let best = |designs: Vec<Design>, steps| {
            let judge = |design| (self.error(&self.train(design, steps), validation), design);
            designs.into_par_iter().map(judge).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, design)| design)
        };
        let finalist = |inputs| {
            let grid = [1, 2, 4].map(|depth| [0.003, 0.01, 0.03, 0.08].map(|rate| widest(inputs, depth, rate)));
            best(grid.into_iter().flatten().flatten().collect(), steps / 50)
        };
        let finalists = [12, 5, 2, 1].into_iter().filter_map(|share| finalist(d.div_ceil(share))).collect();
        let design = best(finalists, steps / 3).expect("the smallest design fits");
        (design, self.error(&self.train(design, steps), test))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_learnt() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let points: Vec<f64> = (0..2 * 5000).map(|_| rng.random_range(-1.0..1.0)).collect();
        let values: Vec<_> = points.chunks(2).map(|y| 5.0 + y[0] + y[0] * y[1]).collect();
        let (training, rest) = Samples { points: &points, values: &values }.split(4000);
        let (validation, test) = rest.split(500);
        // The affine part alone errs by nearly 1.
        assert!(Trainer::new(training, 400).tune(3000, validation, test).1 < 0.05);
    }
}
