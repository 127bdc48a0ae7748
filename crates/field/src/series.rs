//! Products of sines, and the tail of a series that decays like a power.

use std::f64::consts::PI;
use std::sync::Arc;

use certnet_bound::Bound;

use crate::Point;

/// Π_i sin(k_i π x_i) on a box scaled to the unit cube, for all k ≥ 1 sorted by |k|², then by k_1 and k_2.
pub struct Sines {
    bounds: [Point; 2],
    axes: Vec<Harmonics>,
    wave_numbers: Arc<[[usize; 3]]>,
}

impl Sines {
    /// The sines at `points`, on the first `dimension` axes (1, 2 or 3) of the box between two corners.
    pub fn new(dimension: usize, bounds: [Point; 2], points: &[Point]) -> Self {
        let [low, high] = bounds;
        let axis =
            |k: usize| Harmonics::new(points.iter().map(|point| PI * ((point[k] - low[k]) / (high[k] - low[k]))));
        Self { bounds, axes: (0..dimension).map(axis).collect(), wave_numbers: Arc::default() }
    }

    /// The same sines at other points. Those that are [listed](Sines::list) are not sorted again.
    pub fn at(&self, points: &[Point]) -> Self {
        Self { wave_numbers: Arc::clone(&self.wave_numbers), ..Self::new(self.axes.len(), self.bounds, points) }
    }

    /// Finds which sines are the first `count`.
    pub fn list(&mut self, count: usize) {
        if count > self.wave_numbers.len() {
            self.wave_numbers = wave_numbers(self.axes.len(), count).into();
        }
    }

    /// `scale` times the product at this `position`, from 0, at each point.
    pub fn mode(&mut self, position: usize, scale: f64) -> Vec<f64> {
        self.list(position + 1);
        let mut factors = self.axes.iter_mut().zip(self.wave_numbers[position]).map(|(axis, k)| axis.sines(k));
        let first = factors.next().unwrap_or_default().iter().map(|sine| scale * sine);
        let mut values: Vec<f64> = match factors.next() {
            Some(second) => first.zip(second).map(|(value, sine)| value * sine).collect(),
            None => first.collect(),
        };
        factors.for_each(|sines| values.iter_mut().zip(sines).for_each(|(value, sine)| *value *= sine));
        values
    }
}

/// At least the first `count` wave numbers: all those in a ball. Unused axes have 1.
fn wave_numbers(dimension: usize, count: usize) -> Vec<[usize; 3]> {
    let square = |k: &[usize; 3]| k[..dimension].iter().map(|k| k * k).sum::<usize>();
    let mut radius = 2;
    loop {
        let axis = move |i| 1..=if i < dimension { radius } else { 1 };
        let cube = axis(0).flat_map(|a| axis(1).flat_map(move |b| axis(2).map(move |c| [a, b, c])));
        let mut ball: Vec<_> = cube.filter(|k| square(k) <= radius * radius).collect();
        if ball.len() >= count {
            ball.sort_unstable_by_key(|k| (square(k), *k));
            return ball;
        }
        radius *= 2;
    }
}

/// sin(k t) at many t, each k from the last by a rotation. That errs by about k roundings, as forming k t would.
struct Harmonics {
    first_cosines: Vec<f64>,
    last_cosines: Vec<f64>,
    sines: Vec<Vec<f64>>,
}

impl Harmonics {
    fn new(angles: impl Iterator<Item = f64>) -> Self {
        let (sines, cosines): (Vec<_>, Vec<_>) = angles.map(f64::sin_cos).unzip();
        Self { first_cosines: cosines.clone(), last_cosines: cosines, sines: vec![sines] }
    }

    fn sines(&mut self, k: usize) -> &[f64] {
        for last in self.sines.len() - 1..k - 1 {
            let steps = self.sines[0].iter().zip(&self.first_cosines);
            let rotate = |((&sine, cosine), (&step_sine, &step_cosine)): ((&f64, &mut f64), (&f64, &f64))| {
                let next = sine * step_cosine + *cosine * step_sine;
                *cosine = *cosine * step_cosine - sine * step_sine;
                next
            };
            let next = self.sines[last].iter().zip(&mut self.last_cosines).zip(steps).map(rotate).collect();
            self.sines.push(next);
        }
        &self.sines[k - 1]
    }
}

/// Bounds Σ_{j > listed} j^−decay, which is infinite unless `decay` > 1.
///
/// t^−s is convex, so term j is at most its integral over j ± 1/2, and the sum at most (n + 1/2)^(1 − s) / (s − 1).
pub fn power_tail(decay: f64, listed: usize) -> Bound {
    /// The margin for the maths library's power, in roundings. It errs by one or two.
    const POWER_ROUNDINGS: usize = 4096;
    if decay.is_nan() || decay <= 1.0 {
        return Bound::INFINITE;
    }
    // A smaller decay only raises the sum, and under 2^53 the difference s − 1 is exact.
    let excess = decay.min(1e6) - 1.0;
    let power = (listed as f64 + 0.5).powf(-excess).max(f64::MIN_POSITIVE);
    Bound::after_rounding(power, POWER_ROUNDINGS).over(excess)
}

/// About the fewest listed terms whose [`power_tail`] is `factor` times that of `listed` terms, or less.
pub fn terms_for_tail(decay: f64, listed: usize, factor: f64) -> usize {
    (((listed as f64 + 0.5) * factor.powf(1.0 / (1.0 - decay)) - 0.5).ceil() as usize).max(1)
}
