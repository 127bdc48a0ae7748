//! A(y) = Σ_m c_m(y) K_m as an [`Operator`]. No A_t is ever formed.

use std::sync::OnceLock;

use certnet_bound::Bound;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::MatrixFault;
use super::envelope::{self, Enclosure};
use super::part::Part;
use crate::verify::TINY;
use crate::{Envelope, Operator, Pattern, Profile};

/// Long inner products are summed in blocks of this many rows, which keeps their rounding small.
const BLOCK: usize = 256;

pub(super) struct MatrixOperator {
    pub parts: Vec<Part>,
    pub pattern: Pattern,
    /// For each part, the place in `pattern` of each of its entries.
    pub slots: Vec<Vec<u32>>,
    /// For each term, the parts in it and their coefficients.
    terms: Vec<Vec<(usize, f64)>>,
    /// It takes factorisations, which plain solves do not need.
    enclosure: OnceLock<Enclosure>,
}

impl MatrixOperator {
    pub fn new(parts: Vec<Part>, size: usize, parameters: usize) -> Result<Self, MatrixFault> {
        let diagonals = parts.iter().flat_map(|part| {
            let filled =
                part.support.iter().zip(part.pattern.diagonal()).filter(|&(_, entry)| part.values[entry] != 0.0);
            filled.map(|(&node, _)| node as usize)
        });
        let filled = distinct(diagonals.collect());
        if let Some(row) = (0..size).find(|&row| filled.get(row) != Some(&row)) {
            return Err(MatrixFault::EmptyDiagonal { row: row + 1 });
        }
        let places = distinct(parts.iter().flat_map(Part::places).collect());
        let pattern = Pattern::from_sorted(&places);
        let slot = |(column, row): (u32, u32)| {
            let (start, end) = (pattern.starts[column as usize], pattern.starts[column as usize + 1]);
            start + pattern.rows[start as usize..end as usize].partition_point(|&other| other < row) as u32
        };
        let slots = parts.iter().map(|part| part.places().map(slot).collect()).collect();
        let mut terms = vec![Vec::new(); parameters + 1];
        for (index, part) in parts.iter().enumerate() {
            part.coefficients.iter().for_each(|&(term, coefficient)| terms[term].push((index, coefficient)));
        }
        Ok(Self { parts, pattern, slots, terms, enclosure: OnceLock::new() })
    }

    fn enclosure(&self) -> &Enclosure {
        self.enclosure.get_or_init(|| envelope::enclose(self))
    }
}

fn distinct<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items.dedup();
    items
}

fn factor_at(part: &Part, y: impl Fn(usize) -> f64) -> f64 {
    part.coefficients.iter().map(|&(term, c)| if term == 0 { c } else { c * y(term - 1) }).sum()
}

impl Operator for MatrixOperator {
    fn nodes(&self) -> usize {
        self.pattern.size()
    }

    fn unknowns(&self) -> usize {
        self.pattern.size()
    }

    fn parameters(&self) -> usize {
        self.terms.len() - 1
    }

    fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    fn assemble(&self, points: MatRef<'_, f64>, values: &mut [f64]) {
        values.fill(0.0);
        for (part, slots) in self.parts.iter().zip(&self.slots) {
            let factors: Vec<f64> = points.col_iter().map(|y| factor_at(part, |j| y[j])).collect();
            for (&slot, value) in slots.iter().zip(&part.values) {
                let lanes = &mut values[slot as usize * factors.len()..];
                lanes.iter_mut().zip(&factors).for_each(|(lane, factor)| *lane += factor * value);
            }
        }
    }

    fn envelope(&self) -> Envelope {
        Envelope { values: self.enclosure().below.clone(), slack: Bound::ZERO }
    }

    fn contrast(&self) -> f64 {
        self.enclosure().contrast
    }

    fn multiply(&self, y: &[f64], v: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; v.len()];
        for part in &self.parts {
            let factor = factor_at(part, |j| y[j]);
            for (&node, value) in part.support.iter().zip(part.times(|k| k, |node| v[node])) {
                product[node as usize] += factor * value;
            }
        }
        product
    }

    fn apply(&self, vectors: MatRef<'_, f64>, pairs: &[(usize, usize)], out: MatMut<'_, f64>) {
        out.par_col_iter_mut().zip(pairs).for_each(|(mut out, &(term, vector))| {
            out.fill(0.0);
            for &(part, coefficient) in &self.terms[term] {
                let part = &self.parts[part];
                for (&node, value) in part.support.iter().zip(part.times(|k| k, |node| vectors[(node, vector)])) {
                    out[node as usize] += coefficient * value;
                }
            }
        });
    }

    fn project(&self, left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Vec<Mat<f64>> {
        let zeros = Mat::zeros(left.ncols(), right.ncols());
        let mut projections = vec![zeros.clone(); self.terms.len()];
        for part in &self.parts {
            let products: Vec<_> = right.par_col_iter().map(|v| part.times(|k| k, |node| v[node])).collect();
            let (mut sum, mut partial) = (zeros.clone(), zeros.clone());
            for (block, nodes) in part.support.chunks(BLOCK).enumerate() {
                let rows = Mat::from_fn(nodes.len(), left.ncols(), |i, a| left[(nodes[i] as usize, a)]);
                let images = Mat::from_fn(nodes.len(), right.ncols(), |i, b| products[b][block * BLOCK + i]);
                matmul(partial.as_mut(), Accum::Replace, rows.transpose(), images.as_ref(), 1.0, Par::Seq);
                sum += &partial;
            }
            part.coefficients.iter().for_each(|&(term, c)| projections[term] += faer::Scale(c) * &sum);
        }
        projections
    }

    fn profiles(&self, vectors: MatRef<'_, f64>) -> Vec<Profile> {
        let rounding = Rounding::new(self);
        vectors.par_col_iter().map(|v| rounding.profile(self, |node| v[node])).collect()
    }
}

/// What bounds the rounding in `apply` and `project`.
struct Rounding {
    /// The roundings behind an entry of K v.
    row: usize,
    /// The most parts in one term.
    parts: usize,
    /// Bounds each D_i^(−1/2).
    scales: Vec<Bound>,
    /// R_i ≥ Σ_m Σ_t |c_mt| Σ_k |K_m|_ik, and at least TINY.
    sums: Vec<Bound>,
}

impl Rounding {
    fn new(operator: &MatrixOperator) -> Self {
        let row = operator.parts.iter().map(Part::longest_row).max().unwrap_or(0);
        let mut sums = vec![Bound::of(TINY); operator.nodes()];
        for part in &operator.parts {
            let weight = part.weight(0) * Bound::after_rounding(1.0, row);
            for (&node, sum) in part.support.iter().zip(part.times(f64::abs, |_| 1.0)) {
                sums[node as usize] += weight * Bound::of(sum);
            }
        }
        let below = &operator.enclosure().below;
        let scales = operator.pattern.diagonal().map(|entry| Bound::of(1.0).over(below[entry]).sqrt()).collect();
        Self { row, parts: operator.terms.iter().map(Vec::len).max().unwrap_or(0), scales, sums }
    }

    /// In `apply`, an entry of c K v errs by at most γ |c| (|K||v|)_i.
    ///
    /// In `project`, let a(v)² = Σ R_i v_i² and b(v) = Σ_m Σ_t |c_mt| ‖R^(−1/2) fl(K_m v)‖₂. Forming K v costs at most
    /// γ₁ a(w) a(v), and the long sums γ₂ a(w) b(v). By Cauchy-Schwarz, e² = 2 γ₁ a² + γ₂² b² / γ₁ covers both.
    fn profile(&self, operator: &MatrixOperator, v: impl Fn(usize) -> f64 + Copy) -> Profile {
        let size = operator.nodes();
        // Entries, factors and scales are so moderate that underflow costs less than this.
        let underflow = if (0..size).any(|node| v(node) != 0.0) { Bound::of(TINY) } else { Bound::ZERO };
        let (mut scaled, mut b) = (Bound::ZERO, Bound::ZERO);
        let mut actions = vec![Bound::ZERO; operator.terms.len()];
        for part in operator.parts.iter().filter(|part| part.support.iter().any(|&node| v(node as usize) != 0.0)) {
            part.coefficients.iter().for_each(|&(term, _)| actions[term] = Bound::INFINITE);
            let norm = |values: Vec<f64>, scale: &dyn Fn(usize) -> f64| {
                let entries = part.support.iter().zip(values).map(|(&node, value)| scale(node as usize) * value);
                Bound::norm(entries) * part.weight(0) * Bound::after_rounding(1.0, self.row + 4)
            };
            scaled += norm(part.times(f64::abs, |node| v(node).abs()), &|node| self.scales[node].get());
            b += norm(part.times(|k| k, v), &|node| 1.0 / self.sums[node].get().sqrt());
        }
        let a = Bound::norm((0..size).map(|node| (self.sums[node].sqrt() * Bound::of(v(node))).get()));
        let (short, long) = (Bound::gamma(self.row), Bound::gamma(BLOCK + size.div_ceil(BLOCK) + self.parts + 2));
        let square = Bound::of(2.0) * short * a * a + (long * long * b * b).over(short.get());
        Profile {
            actions,
            application_error: Bound::gamma(self.row + self.parts + 1) * scaled + underflow,
            projection_error: square.sqrt() + underflow,
            unlisted_action: Bound::ZERO,
            unlisted_energy: Bound::ZERO,
        }
    }
}
