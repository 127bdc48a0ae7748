//! The Gram form: a bound on sup_y ‖r(y)‖_* from the inner products of the residual's terms.
//!
//! If r = Σ φ_i r_i with |φ_i| ≤ 1, then ‖r‖² ≤ Σ_i Σ_k |⟨r_i, r_k⟩|. Each explicit term is a sparse mix x_ν of the
//! frame's columns, so ⟨r_ν, r_μ⟩ = x_νᵀ H x_μ. The many small exits are gathered by column: column k then has a
//! factor of size at most ρ_k, and counts as one more term.

use certnet_bound::Bound;
use faer::Mat;
use rayon::prelude::*;

use crate::dense::{absolute_dot, add_scaled, dot, gather, largest_first, product};
use crate::frame::Frame;
use crate::histogram::Histogram;
use crate::series::Series;
use crate::sparse::{LANES, Lanes, SparseRows};
use crate::terms::Terms;

/// Terms are sorted by size and cut into groups of this many, whose forms add by the triangle inequality.
const GROUP: usize = 4096;

/// The part of a residual that lies in the frame, measured.
pub(crate) struct Residual {
    pub(crate) terms: Terms,
    mixes: SparseRows,
    /// H x_ν as column ν.
    images: Mat<f64>,
    /// ‖r_ν‖ for each row.
    pub(crate) norms: Vec<f64>,
    /// The form of everything.
    pub(crate) whole: Bound,
    /// The form of what lies beyond the set: the margin and the gathered exits.
    pub(crate) beyond: Bound,
    /// The form of the terms inside the set.
    pub(crate) inside: f64,
    /// The form of the gathered exits.
    pub(crate) gathered: f64,
}

impl Residual {
    /// Measures the residual of `series`, with about `explicit` exits as terms of their own.
    pub(crate) fn new(frame: &Frame, series: &Series, explicit: usize, scale: f64) -> Self {
        let (terms, gathered) = split_exits(frame, series, explicit, scale);
        let mixes = mixes(frame, series, &terms);
        let images = images(&frame.gram, &mixes, terms.rows());
        let norms = (0..terms.rows()).map(|row| mixes.dot(row, images.col_as_slice(row)).max(0.0).sqrt()).collect();
        let mut residual =
            Self { terms, mixes, images, norms, whole: Bound::ZERO, beyond: Bound::ZERO, inside: 0.0, gathered: 0.0 };

        let among_gathered: f64 =
            (0..frame.columns()).map(|k| gathered[k] * absolute_dot(frame.gram.col_as_slice(k), &gathered)).sum();
        residual.gathered = among_gathered.sqrt();
        // Every sum below is over non-negative numbers, and at most this deep, the gathered factors included.
        let roundings = 4 * (residual.terms.rows() + frame.columns() + LANES);
        for (number, group) in largest_first(&residual.norms).chunks(GROUP).enumerate() {
            let mut sums = residual.group_sums(group);
            if number == 0 {
                for &row in group {
                    sums.add(
                        2.0 * absolute_dot(residual.images.col_as_slice(row), &gathered),
                        [true, residual.is_beyond(row)],
                    );
                }
                sums.add(among_gathered, [true; 2]);
            }
            residual.inside += sums.inside.sqrt();
            residual.whole += Bound::after_rounding(sums.whole, roundings).sqrt();
            residual.beyond += Bound::after_rounding(sums.beyond, roundings).sqrt();
        }
        residual
    }

    pub(crate) fn is_beyond(&self, row: usize) -> bool {
        row >= self.terms.inside
    }

    pub(crate) fn bytes(&self) -> usize {
        8 * self.images.nrows() * self.images.ncols() + 12 * self.mixes.entries()
    }

    /// Σ |⟨r_ν, r_μ⟩| over a group. Each panel meets itself once, and the earlier rows twice by symmetry.
    fn group_sums(&self, group: &[usize]) -> Sums {
        let panel_sums = |(number, panel): (usize, &[usize])| {
            let mut tile = Mat::zeros(LANES, self.images.nrows());
            tile.subrows_mut(0, panel.len()).copy_from(gather(&self.images, panel.iter().copied()).transpose());
            let mut sums = Sums::default();
            for (rows, copies) in [(&group[..number * LANES], 2.0), (panel, 1.0)] {
                let mut by_side = [[0.0; LANES]; 2];
                self.mixes.multiply(
                    rows,
                    &tile,
                    #[inline(always)]
                    |row, products: &Lanes| {
                        let side = &mut by_side[usize::from(self.is_beyond(row))];
                        side.iter_mut().zip(products).for_each(|(sum, product)| *sum += product.abs());
                    },
                );
                for (lane, &row) in panel.iter().enumerate() {
                    sums.add(copies * by_side[0][lane], [false, self.is_beyond(row)]);
                    sums.add(copies * by_side[1][lane], [true, self.is_beyond(row)]);
                }
            }
            sums
        };
        let panels: Vec<Sums> = group.par_chunks(LANES).enumerate().map(panel_sums).collect();
        let total = |part: fn(&Sums) -> f64| panels.iter().map(part).sum();
        Sums { whole: total(|s| s.whole), inside: total(|s| s.inside), beyond: total(|s| s.beyond) }
    }

    /// The rows, inside the set or among `joining`, that best span the others, by a pivoted Cholesky factorisation.
    /// What the frame's columns `known` span is taken out first. It stops when the form of what is left is about
    /// `target`, or at `most` rows.
    pub(crate) fn spanning_rows(
        &self,
        frame: &Frame,
        known: &[usize],
        joining: &[usize],
        target: f64,
        most: usize,
    ) -> Vec<usize> {
        let rows: Vec<usize> = (0..self.terms.inside).chain(joining.iter().copied()).collect();
        // Positions are the known columns, then the rows.
        let squares = rows.iter().map(|&row| self.norms[row].powi(2));
        let mut pivots =
            Pivots { left: known.iter().map(|&k| frame.gram[(k, k)]).chain(squares).collect(), factors: Vec::new() };
        for (pivot, &k) in known.iter().enumerate() {
            if pivots.left[pivot] > 1e-8 * frame.gram[(k, k)] {
                let column = known.iter().map(|&other| frame.gram[(other, k)]);
                pivots.eliminate(pivot, column.chain(rows.iter().map(|&row| self.images[(k, row)])).collect());
            }
        }
        let size = |squares: &[f64]| squares.iter().map(|square| share(square.sqrt())).sum::<f64>();
        let allowed = if self.inside > 0.3 * self.whole.get() {
            size(&pivots.left[known.len()..][..self.terms.inside]) * share(target / self.inside)
        } else {
            self.norms.iter().map(|&norm| share(norm)).sum::<f64>() * share(target / self.whole.get())
        };
        let mut chosen = Vec::new();
        while chosen.len() < most && size(&pivots.left[known.len()..]) > allowed {
            let left = &pivots.left[known.len()..];
            let best = (0..left.len()).fold(0, |best, at| if left[at] > left[best] { at } else { best });
            let image = self.images.col_as_slice(rows[best]);
            let column = known.iter().map(|&k| image[k]).chain(rows.iter().map(|&row| self.mixes.dot(row, image)));
            pivots.eliminate(known.len() + best, column.collect());
            chosen.push(rows[best]);
        }
        chosen
    }

    /// The largest rows of the margin, at most `most`, so that the form of the others is about `target`.
    pub(crate) fn largest_margin(&self, target: f64, most: usize) -> Vec<usize> {
        let shares: Vec<f64> = self.norms[self.terms.inside..].iter().map(|&norm| share(norm)).collect();
        let mut left: f64 = shares.iter().sum();
        let allowed = left * share(target / self.beyond.get());
        let order = largest_first(&shares);
        let is_needed = move |&at: &usize| {
            left -= shares[at];
            left + shares[at] > allowed
        };
        order.into_iter().take_while(is_needed).take(most).map(|at| self.terms.inside + at).collect()
    }
}

/// A Cholesky factorisation of a Gram matrix, one column at a time.
struct Pivots {
    /// The diagonal of what is left.
    left: Vec<f64>,
    factors: Vec<Vec<f64>>,
}

impl Pivots {
    fn eliminate(&mut self, pivot: usize, mut column: Vec<f64>) {
        self.factors.iter().for_each(|factor| add_scaled(&mut column, -factor[pivot], factor));
        let scale = self.left[pivot].sqrt().recip();
        column.iter_mut().for_each(|entry| *entry *= scale);
        self.left.iter_mut().zip(&column).for_each(|(left, entry)| *left = (*left - entry * entry).max(0.0));
        self.factors.push(column);
    }
}

/// A term's share of a form, for steering. The form lies between the sum of the norms and their root sum of squares.
fn share(norm: f64) -> f64 {
    norm * norm.sqrt()
}

#[derive(Default)]
struct Sums {
    whole: f64,
    inside: f64,
    beyond: f64,
}

impl Sums {
    /// Adds the product of two terms, of which `are_beyond` says whether each is beyond the set.
    fn add(&mut self, value: f64, are_beyond: [bool; 2]) {
        self.whole += value;
        self.inside += if are_beyond == [false; 2] { value } else { 0.0 };
        self.beyond += if are_beyond == [true; 2] { value } else { 0.0 };
    }
}

/// The terms with the largest exits, and ρ_k = Σ w |c_μa| over the other exits, for each column k = (t, a).
fn split_exits(frame: &Frame, series: &Series, explicit: usize, scale: f64) -> (Terms, Vec<f64>) {
    let (coefficients, exits) = (&series.coefficients, series.exits());
    let active: Vec<usize> = (1..frame.by_term.len()).filter(|&t| !frame.by_term[t].is_empty()).collect();
    let mut column_squares = Mat::zeros(coefficients.nrows(), active.len());
    for (at, &t) in active.iter().enumerate() {
        frame.by_term[t].iter().for_each(|&(a, k)| column_squares[(a, at)] = frame.gram[(k, k)]);
    }
    let magnitudes = Mat::from_fn(coefficients.ncols(), coefficients.nrows(), |mu, a| coefficients[(a, mu)].abs());
    let squares = Mat::from_fn(magnitudes.nrows(), magnitudes.ncols(), |mu, a| magnitudes[(mu, a)].powi(2));
    let mut sizes = product(squares.as_ref(), column_squares.as_ref());
    let mut histogram = Histogram::new(scale);
    for (at, &t) in active.iter().enumerate() {
        for (size, weight) in sizes.col_as_slice_mut(at).iter_mut().zip(exits.col_as_slice(t)) {
            *size = weight * size.sqrt();
            histogram.add(*size, 1.0);
        }
    }
    let threshold = histogram.keeping(explicit);

    let (mut listed, mut gathered) = (Vec::new(), vec![0.0; frame.columns()]);
    for (at, &t) in active.iter().enumerate() {
        let mut weights = exits.col_as_slice(t).to_vec();
        for (mu, _) in sizes.col_as_slice(at).iter().enumerate().filter(|&(_, &size)| size > threshold) {
            listed.push((mu, t));
            weights[mu] = 0.0;
        }
        frame.by_term[t].iter().for_each(|&(a, k)| gathered[k] = dot(magnitudes.col_as_slice(a), &weights));
    }
    (series.terms(listed), gathered)
}

/// x_ν for each row. An entry is the sum of at most two numbers, from ν − e_j and ν + e_j.
fn mixes(frame: &Frame, series: &Series, terms: &Terms) -> SparseRows {
    let mut by_row = vec![Vec::new(); terms.rows()];
    for (t, parts) in terms.parts.iter().enumerate() {
        parts.iter().for_each(|part| by_row[part.row].push((t, part)));
    }
    let mut loads = terms.loads.clone();
    loads.sort_by_key(|part| part.row);
    let mut loads = loads.into_iter().peekable();
    let mut mixes = SparseRows::default();
    for (row, parts) in by_row.iter().enumerate() {
        mixes.extend(
            std::iter::from_fn(|| loads.next_if(|part| part.row == row)).map(|part| (part.source, part.weight)),
        );
        for same_term in parts.chunk_by(|first, second| first.0 == second.0) {
            let entry = |a: usize| {
                same_term.iter().map(|(_, part)| part.weight * series.coefficients[(a, part.source)]).sum::<f64>()
            };
            mixes.extend(frame.by_term[same_term[0].0].iter().map(|&(a, k)| (k, -entry(a))));
        }
        mixes.close_row();
    }
    mixes
}

/// H x_ν for each row.
fn images(gram: &Mat<f64>, mixes: &SparseRows, rows: usize) -> Mat<f64> {
    let (mut images, all) = (Mat::zeros(gram.nrows(), rows), Vec::from_iter(0..rows));
    images.par_row_chunks_mut(LANES).enumerate().for_each(|(number, mut strip)| {
        let (height, mut tile) = (strip.nrows(), Mat::zeros(LANES, gram.ncols()));
        tile.subrows_mut(0, height).copy_from(gram.subrows(number * LANES, height));
        mixes.multiply(
            &all,
            &tile,
            #[inline(always)]
            |row, image| {
                let column = strip.as_mut().col_mut(row).try_as_col_major_mut().expect("columns are contiguous");
                column.as_slice_mut().copy_from_slice(&image[..height]);
            },
        );
    });
    images
}
