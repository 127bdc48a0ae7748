//! Stationary covariances, between many pairs of points at a time.

use faer::Mat;

use crate::Point;

/// A correlation k(r).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Correlation {
    /// exp(−r).
    Exponential,
    /// (1 + √3 r) exp(−√3 r).
    Matern32,
    /// (1 + √5 r + 5 r² / 3) exp(−√5 r).
    Matern52,
    /// exp(−r² / 2).
    Gaussian,
}

/// The covariance k(r), with unit variance, where r² = Σ_i ((x_i − x'_i) / length_i)².
#[derive(Clone, Copy, Debug)]
pub struct Covariance {
    /// k.
    pub correlation: Correlation,
    /// The positive length of each axis.
    pub lengths: [f64; 3],
}

impl Covariance {
    /// A point in units of the lengths.
    pub(crate) fn scaled(&self, point: Point) -> Point {
        std::array::from_fn(|k| point[k] / self.lengths[k])
    }

    /// k between scaled points. Only + − × and √ are used, so it is the same on every machine.
    pub(crate) fn matrix(&self, rows: &[Point], columns: &[Point]) -> Mat<f64> {
        let axes = std::array::from_fn(|k| rows.iter().map(|point| point[k]).collect());
        pulp::Arch::new().dispatch(Pairs { correlation: self.correlation, axes, columns })
    }
}

struct Pairs<'a> {
    correlation: Correlation,
    /// The rows' coordinates, axis by axis.
    axes: [Vec<f64>; 3],
    columns: &'a [Point],
}

impl pulp::WithSimd for Pairs<'_> {
    type Output = Mat<f64>;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Mat<f64> {
        // Each k is (1 + linear · t + quadratic · t²) exp(−t), for t = rate · r or t = rate · r².
        let (rate, linear, quadratic) = match self.correlation {
            Correlation::Exponential => (1.0, 0.0, 0.0),
            Correlation::Matern32 => (3f64.sqrt(), 1.0, 0.0),
            Correlation::Matern52 => (5f64.sqrt(), 1.0, 1.0 / 3.0),
            Correlation::Gaussian => (0.5, 0.0, 0.0),
        };
        let ([xs, ys, zs], squared) = (&self.axes, self.correlation == Correlation::Gaussian);
        let mut matrix = Mat::zeros(xs.len(), self.columns.len());
        for (column, [a, b, c]) in self.columns.iter().enumerate() {
            for (((value, x), y), z) in matrix.col_as_slice_mut(column).iter_mut().zip(xs).zip(ys).zip(zs) {
                let square = (x - a) * (x - a) + (y - b) * (y - b) + (z - c) * (z - c);
                let t = rate * if squared { square } else { square.sqrt() };
                // The cap changes k by under 1e-26, and keeps subnormal numbers, which are slow, out of the products.
                let t = if t < 70.0 { t } else { 70.0 };
                *value = (1.0 + t * (linear + t * quadratic)) * exp_minus(t);
            }
        }
        matrix
    }
}

/// exp(−t) for 0 ≤ t ≤ 700, as 2^n exp(s) with |s| ≤ ln 2 / 2. It has no branch or call, so its loops vectorise.
#[inline(always)]
fn exp_minus(t: f64) -> f64 {
    /// Adding this rounds to a whole number n, and leaves the biased exponent of 2^n in the low bits.
    const SHIFT: f64 = (3u64 << 51) as f64 + 1023.0;
    /// ln 2 in two parts, of which the first has so few bits that its multiples are exact.
    const LN_2: [f64; 2] = [0.693_359_375, -2.121_944_400_546_905_8e-4];
    /// 1 / 13!, 1 / 12!, ..., 1 / 0!.
    const TAYLOR: [f64; 14] = {
        let (mut coefficients, mut degree) = ([1.0; 14], 1);
        while degree < 14 {
            coefficients[13 - degree] = coefficients[14 - degree] / degree as f64;
            degree += 1;
        }
        coefficients
    };
    let shifted = SHIFT - t * std::f64::consts::LOG2_E;
    let n = shifted - SHIFT;
    let s = (-t - n * LN_2[0]) - n * LN_2[1];
    let mut series = 0.0;
    for coefficient in TAYLOR {
        series = series * s + coefficient;
    }
    series * f64::from_bits(shifted.to_bits() << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_correlation_follows_its_formula() {
        let points: Vec<Point> = (0..500).map(|i| [0.06, 0.08, 0.0].map(|step| step * f64::from(i))).collect();
        type Formula = fn(f64) -> f64;
        let formulas: [(_, Formula); 4] = [
            (Correlation::Exponential, |r| (-r).exp()),
            (Correlation::Matern32, |r| (1.0 + 3f64.sqrt() * r) * (-3f64.sqrt() * r).exp()),
            (Correlation::Matern52, |r| (1.0 + 5f64.sqrt() * r + 5.0 * r * r / 3.0) * (-5f64.sqrt() * r).exp()),
            (Correlation::Gaussian, |r| (-r * r / 2.0).exp()),
        ];
        for (correlation, formula) in formulas {
            let matrix = Covariance { correlation, lengths: [1.0; 3] }.matrix(&points, &points[..1]);
            for (point, value) in points.iter().zip(matrix.col_as_slice(0)) {
                let exact = formula(point[0].hypot(point[1]));
                // An exponent of up to 70 magnifies the rounding of r.
                assert!((value - exact).abs() <= 5e-14 * exact + 1e-26, "{correlation:?} at {point:?}");
            }
        }
    }
}
