//! The Gram form: a bound on sup_y ‖r(y)‖_* from the inner products of the residual's terms.
//!
//! If r = Σ φ_i r_i with |φ_i| ≤ 1, then ‖r‖² ≤ Σ_i Σ_k |⟨r_i, r_k⟩|. Each explicit term is a sparse mix x_ν of the
//! frame's columns, so ⟨r_ν, r_μ⟩ = x_νᵀ H x_μ. The many small exits are gathered by column: column k then has a
//! factor of size at most ρ_k, and counts as one more term.

use std::ops::Range;

use certnet_bound::Bound;
use faer::Mat;
use rayon::prelude::*;

use crate::dense::{absolute_dot, largest_first, places};
use crate::exits::split_exits;
use crate::frame::Frame;
use crate::mixes::Mixes;
use crate::series::Series;
use crate::terms::Terms;

/// Terms are sorted by size and cut into groups of this many, whose forms add by the triangle inequality.
const GROUP: usize = 6144;
/// The terms whose H x_ν are held at a time.
const STRIP: usize = 48;

/// The part of a residual that lies in the frame, measured.
pub(crate) struct Residual {
    pub(crate) terms: Terms,
    pub(crate) mixes: Mixes,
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
        let (count, in_order) = (terms.rows(), Vec::from_iter(0..terms.rows()));
        let mixes = Mixes::new(frame, series, &terms, &in_order);
        let form = Form { frame, mixes: &mixes, rows: &in_order, inside: terms.inside, gathered: &gathered };
        let (norms, mut groups) = if count <= GROUP {
            let (norms, sums) = form.measure(0..count, true);
            (norms, vec![sums])
        } else {
            let norms = form.measure(0..count, false).0;
            let mut rows = largest_first(&norms);
            rows.chunks_mut(GROUP).for_each(<[usize]>::sort_unstable);
            let form = Form { mixes: &Mixes::new(frame, series, &terms, &places(&rows)), rows: &rows, ..form };
            (
                norms,
                (0..count).step_by(GROUP).map(|first| form.measure(first..count.min(first + GROUP), true).1).collect(),
            )
        };

        let among_gathered: f64 = crate::lanes::vectorised(
            #[inline(always)]
            || (0..frame.columns()).map(|k| gathered[k] * absolute_dot(frame.gram().col_as_slice(k), &gathered)).sum(),
        );
        groups[0].add(among_gathered, [true; 2]);
        // Every sum above is over non-negative numbers, and at most this deep, the gathered factors included.
        let roundings = 6 * (count + frame.columns() + 8);
        let total = |part: fn(&Sums) -> f64| -> Bound {
            groups.iter().map(|sums| Bound::after_rounding(part(sums), roundings).sqrt()).sum()
        };
        let (whole, beyond, inside) = (total(|s| s.whole), total(|s| s.beyond), total(|s| s.inside).get());
        Self { terms, mixes, norms, whole, beyond, inside, gathered: among_gathered.sqrt() }
    }

    pub(crate) fn bytes(&self) -> usize {
        2 * self.mixes.bytes() + (200 + 4 * self.terms.parts.len()) * self.terms.rows()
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

/// The terms of a residual in some order.
struct Form<'a> {
    frame: &'a Frame,
    mixes: &'a Mixes,
    /// The row at each place. Rows below `inside` are inside the set.
    rows: &'a [usize],
    inside: usize,
    /// ρ, which belongs to the group that starts at place 0.
    gathered: &'a [f64],
}

impl Form<'_> {
    /// The norms of a group of terms and, if `with_pairs`, Σ |⟨r_ν, r_μ⟩| over it. Each strip meets itself once, and
    /// the earlier terms twice by symmetry.
    fn measure(&self, group: Range<usize>, with_pairs: bool) -> (Vec<f64>, Sums) {
        let (gram, width) = (self.frame.gram(), STRIP.min(group.len()));
        let shapes = [(gram.nrows(), width), (width, if with_pairs { group.len() } else { width })];
        let buffers = || shapes.map(|(height, width)| [Mat::zeros(height, width), Mat::zeros(height, width)]);
        let measure_strip = |[[images, spare], [products, other]]: &mut [[Mat<f64>; 2]; 2], first: usize| {
            let strip = first..group.end.min(first + STRIP);
            let met = if with_pairs { group.start } else { first }..strip.end;
            self.mixes.multiply(gram.as_ref(), strip.clone(), [images, spare]);
            self.mixes.multiply(images.subcols(0, strip.len()).transpose(), met.clone(), [products, other]);
            let norm = |at: usize| products[(at, first - met.start + at)].max(0.0).sqrt();
            let (norms, mut sums) = (Vec::from_iter((0..strip.len()).map(norm)), Sums::default());
            crate::lanes::vectorised(
                #[inline(always)]
                || {
                    let mut by_side = [[0.0; STRIP]; 2];
                    for (at, place) in met.clone().enumerate() {
                        let (side, copies) = (self.is_beyond(place), if place < first { 2.0 } else { 1.0 });
                        for (sum, product) in by_side[usize::from(side)].iter_mut().zip(products.col_as_slice(at)) {
                            *sum += copies * product.abs();
                        }
                    }
                    for (at, place) in strip.clone().enumerate() {
                        if group.start == 0 {
                            by_side[1][at] += 2.0 * absolute_dot(images.col_as_slice(at), self.gathered);
                        }
                        sums.add(by_side[0][at], [false, self.is_beyond(place)]);
                        sums.add(by_side[1][at], [true, self.is_beyond(place)]);
                    }
                },
            );
            (norms, sums)
        };
        let firsts = group.clone().into_par_iter().step_by(STRIP).with_min_len(3);
        let (norms, strips): (Vec<_>, Vec<Sums>) = firsts.map_init(buffers, measure_strip).unzip();
        let total = |part: fn(&Sums) -> f64| strips.iter().map(part).sum();
        (norms.concat(), Sums { whole: total(|s| s.whole), inside: total(|s| s.inside), beyond: total(|s| s.beyond) })
    }

    #[inline(always)]
    fn is_beyond(&self, place: usize) -> bool {
        self.rows[place] >= self.inside
    }
}

/// A term's share of a form, for steering. The form lies between the sum of the norms and their root sum of squares.
pub(crate) fn share(norm: f64) -> f64 {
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
