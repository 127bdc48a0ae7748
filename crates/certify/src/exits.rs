//! The *exits* (μ, t) of a residual: its terms y_t φ_μ A_t V c_μ, where they leave the set.

use faer::Mat;

use crate::dense::{add_scaled, dot};
use crate::frame::Frame;
use crate::histogram::Histogram;
use crate::lanes::vectorised;
use crate::series::Series;
use crate::terms::Terms;

/// The terms with about the `explicit` largest exits, and ρ_k = Σ w |c_μa| over the other exits, for each column
/// k = (t, a). `scale` is about the size of the residual.
pub(crate) fn split_exits(frame: &Frame, series: &Series, explicit: usize, scale: f64) -> (Terms, Vec<f64>) {
    let (coefficients, mut weights) = (&series.coefficients, series.exits());
    let magnitudes = Mat::from_fn(coefficients.ncols(), coefficients.nrows(), |mu, a| coefficients[(a, mu)].abs());
    let squares = Mat::from_fn(magnitudes.nrows(), magnitudes.ncols(), |mu, a| magnitudes[(mu, a)].powi(2));
    // As if the columns were orthogonal.
    let sizes_of = |t: usize| {
        vectorised(
            #[inline(always)]
            || {
                let mut sizes = vec![0.0; squares.nrows()];
                for (k, &a) in frame.columns_of(t).zip(&frame.kept[t]) {
                    add_scaled(&mut sizes, frame.gram()[(k, k)], squares.col_as_slice(a));
                }
                sizes.iter_mut().zip(weights.col_as_slice(t)).for_each(|(size, weight)| *size = weight * size.sqrt());
                (t, sizes)
            },
        )
    };
    let sizes: Vec<_> = (1..frame.kept.len()).filter(|&t| !frame.kept[t].is_empty()).map(sizes_of).collect();
    let threshold = Histogram::of(sizes.iter().flat_map(|term| &term.1).copied(), scale).keeping(explicit);

    let (mut listed, mut gathered) = (Vec::new(), vec![0.0; frame.columns()]);
    for (t, sizes) in sizes {
        for (mu, _) in sizes.iter().enumerate().filter(|&(_, &size)| size > threshold) {
            listed.push((mu, t));
            weights[(mu, t)] = 0.0;
        }
        for (k, &a) in frame.columns_of(t).zip(&frame.kept[t]) {
            gathered[k] = dot(magnitudes.col_as_slice(a), weights.col_as_slice(t));
        }
    }
    (series.terms(listed), gathered)
}
