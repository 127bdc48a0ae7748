//! The few mixes of a residual's terms that span the rest best. They become new basis vectors, and prove nothing.
//!
//! A pivoted Cholesky factorisation gives each term its coordinates on a few axes, and the mixes are the principal
//! components of those.

use std::ops::Range;

use faer::{Mat, MatRef};

use crate::dense::{add_scaled, dot, largest_first, product};
use crate::frame::Frame;
use crate::residual::{Residual, share};

/// How many possible pivots get their inner products at a time.
const CANDIDATES: usize = 24;
/// The pivots leave this share of what the components may leave.
const SKETCH_SHARE: f64 = 0.5;
/// The power iterations for each component.
const ITERATIONS: usize = 4;

/// The mixes of the frame's columns that best span the terms inside the set and those `joining` it, after what the
/// columns `known` span is taken out. It stops when the form of what is left is about `target`, or at `most` mixes.
pub(crate) fn directions(
    residual: &Residual,
    frame: &Frame,
    known: Range<usize>,
    joining: &[usize],
    target: f64,
    most: usize,
) -> Mat<f64> {
    let inside = residual.terms.inside;
    let rows: Vec<usize> = (0..inside).chain(joining.iter().copied()).collect();
    // Positions are the rows, then the known columns.
    let (mixes, all) = (&residual.mixes, residual.terms.rows());
    let squares = rows.iter().map(|&row| residual.norms[row].powi(2));
    let mut pivots =
        Pivots { left: squares.chain(known.clone().map(|k| frame.gram()[(k, k)])).collect(), factors: Vec::new() };
    // Given H x for some mixes x, the inner products of one of them with every position.
    let against = |images: MatRef<'_, f64>| {
        let products = mixes.left_product(images.transpose(), all);
        let entry = |position: usize, at| match position.checked_sub(rows.len()) {
            Some(k) => images[(known.start + k, at)],
            None => products[(at, rows[position])],
        };
        Mat::from_fn(rows.len() + known.len(), images.ncols(), entry)
    };
    let columns = against(frame.gram().get(.., known.clone()));
    for (at, k) in known.clone().enumerate() {
        if pivots.left[rows.len() + at] > 1e-8 * frame.gram()[(k, k)] {
            pivots.eliminate(rows.len() + at, columns.col_as_slice(at));
        }
    }
    // Shares are scaled to the last form. Of the part that is known already, a new solve removes about half.
    let total = |norms: &[f64]| norms.iter().map(|&norm| share(norm)).sum::<f64>();
    let allowed = if residual.inside > 0.3 * residual.whole.get() {
        size(&pivots.left[..inside]).sqrt() * total(&residual.norms[..inside]).sqrt() * share(target / residual.inside)
    } else {
        total(&residual.norms) * share(target / residual.whole.get())
    };
    let (squares, first) = (pivots.left[..rows.len()].to_vec(), pivots.factors.len());
    if size(&squares) <= allowed {
        return Mat::zeros(frame.columns(), 0);
    }
    let is_short = |pivots: &Pivots| {
        pivots.factors.len() - first < 2 * most && size(&pivots.left[..rows.len()]) > SKETCH_SHARE * allowed
    };
    while is_short(&pivots) {
        let mut candidates = largest_first(&pivots.left[..rows.len()]);
        candidates.truncate(CANDIDATES);
        let mut picks = Mat::zeros(candidates.len(), all);
        candidates.iter().enumerate().for_each(|(at, &position)| picks[(at, rows[position])] = 1.0);
        let columns = against(product(frame.gram().as_ref(), mixes.combine(frame.columns(), &picks).as_ref()).as_ref());
        while is_short(&pivots) {
            let at = largest(&Vec::from_iter(candidates.iter().map(|&position| pivots.left[position])));
            if pivots.left[candidates[at]] < 0.2 * pivots.left[largest(&pivots.left[..rows.len()])] {
                break;
            }
            pivots.eliminate(candidates[at], columns.col_as_slice(at));
        }
    }
    let mut coordinates = pivots.factors.split_off(first);
    coordinates.iter_mut().for_each(|axis| axis.truncate(rows.len()));

    let components = principal_components(coordinates, squares, allowed, most);
    let mut weights = Mat::zeros(components.len(), all);
    for (at, component) in components.iter().enumerate() {
        rows.iter().zip(component).for_each(|(&row, &weight)| weights[(at, row)] = weight);
    }
    mixes.combine(frame.columns(), &weights)
}

/// The weights of some vectors in each of their principal components, by power iteration and deflation. The vectors
/// have these squared norms, and these `coordinates` on some orthonormal axes.
fn principal_components(
    mut coordinates: Vec<Vec<f64>>,
    mut squares: Vec<f64>,
    allowed: f64,
    most: usize,
) -> Vec<Vec<f64>> {
    let (mut components, most) = (Vec::new(), most.min(coordinates.len()));
    while components.len() < most && size(&squares) > allowed {
        // The slope of each vector's share in its square, so that the component lowers the shares' sum most.
        let (best, mean) = (largest(&squares), squares.iter().sum::<f64>() / squares.len() as f64);
        let slopes: Vec<f64> = squares.iter().map(|square| (square / mean + 1e-3).sqrt().sqrt().recip()).collect();
        let mut axis: Vec<f64> = coordinates.iter().map(|along| along[best]).collect();
        let (mut along, mut weights) = (vec![0.0; squares.len()], Vec::new());
        for round in 0..ITERATIONS {
            if round > 0 {
                axis = coordinates.iter().map(|along| dot(along, &weights)).collect();
            }
            let scale = dot(&axis, &axis).sqrt().recip();
            if !scale.is_normal() {
                return components;
            }
            along.fill(0.0);
            axis.iter_mut().for_each(|entry| *entry *= scale);
            axis.iter().zip(&coordinates).for_each(|(&entry, coordinates)| add_scaled(&mut along, entry, coordinates));
            weights = along.iter().zip(&slopes).map(|(along, slope)| along * slope / mean.sqrt()).collect();
        }
        axis.iter().zip(&mut coordinates).for_each(|(&entry, coordinates)| add_scaled(coordinates, -entry, &along));
        squares.iter_mut().zip(&along).for_each(|(square, along)| *square = (*square - along * along).max(0.0));
        components.push(weights);
    }
    components
}

/// The summed shares of terms with these squared norms.
fn size(squares: &[f64]) -> f64 {
    squares.iter().map(|square| share(square.sqrt())).sum()
}

fn largest(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

/// A Cholesky factorisation of a Gram matrix, one column at a time.
struct Pivots {
    /// The diagonal of what is left.
    left: Vec<f64>,
    factors: Vec<Vec<f64>>,
}

impl Pivots {
    fn eliminate(&mut self, pivot: usize, column: &[f64]) {
        let mut column = column.to_vec();
        self.factors.iter().for_each(|factor| add_scaled(&mut column, -factor[pivot], factor));
        let scale = self.left[pivot].sqrt().recip();
        column.iter_mut().for_each(|entry| *entry *= scale);
        self.left.iter_mut().zip(&column).for_each(|(left, entry)| *left = (*left - entry * entry).max(0.0));
        self.left[pivot] = 0.0;
        self.factors.push(column);
    }
}
