//! The columns B at which x is not zero, and the linear systems in them.

use certnet_bound::add_scaled;
use faer::Mat;

use super::Working;
use super::columns::Columns;
use crate::dense::{Cholesky, columns, gram, product};

/// The least ridge, and the larger ones that are tried if a factorisation fails.
const RIDGES: [f64; 4] = [1e-14, 1e-12, 1e-9, 1e-6];

/// The derivative D of shrinking a complex number: 1 along its phase, and less across it.
pub(super) struct Derivative {
    pub(super) phase: [f64; 2],
    pub(super) across: f64,
}

impl Derivative {
    /// The matrix D^`exponent`.
    fn power(&self, exponent: f64) -> [[f64; 2]; 2] {
        let ([c, s], across) = (self.phase, self.across.max(1e-12).powf(exponent));
        let mixed = c * s * (1.0 - across);
        [[c * c + across * s * s, mixed], [mixed, s * s + across * c * c]]
    }
}

pub(super) struct Active {
    /// Places in the working set, in the order of their arrival.
    unknowns: Vec<usize>,
    columns: Columns,
    /// BᵀB for the first columns: for each, its products with itself and the later ones among them.
    gram: Vec<Vec<f64>>,
}

impl Active {
    pub(super) fn new(working: &Working) -> Self {
        Self { unknowns: Vec::new(), columns: Columns { values: Vec::new(), ..working.columns }, gram: Vec::new() }
    }

    pub(super) fn unknowns(&self) -> &[usize] {
        &self.unknowns
    }

    pub(super) fn columns(&self) -> &Columns {
        &self.columns
    }

    /// Becomes the support of `x`, and keeps the products that it can.
    pub(super) fn follow(&mut self, working: &Working, x: &[f64]) {
        let (parts, block) = (self.columns.parts, self.columns.parts * self.columns.height);
        let mut is_new = Vec::from_iter(x.chunks_exact(parts).map(|value| value.iter().any(|&part| part != 0.0)));
        let stays = Vec::from_iter(self.unknowns.iter().map(|&unknown| std::mem::take(&mut is_new[unknown])));
        if stays.contains(&false) {
            let kept = (0..stays.len()).filter(|&at| stays[at]).enumerate();
            for (to, from) in kept.filter(|(to, from)| to != from) {
                self.columns.values.copy_within(from * block..(from + 1) * block, to * block);
            }
            keep(&mut self.unknowns, &stays);
            self.columns.values.truncate(self.unknowns.len() * block);
            let stays = Vec::from_iter((0..self.gram.len()).map(|column| stays[column / parts]));
            self.gram.iter_mut().enumerate().for_each(|(column, products)| keep(products, &stays[column..]));
            keep(&mut self.gram, &stays);
        }
        for unknown in (0..is_new.len()).filter(|&unknown| is_new[unknown]) {
            self.unknowns.push(unknown);
            self.columns.values.extend_from_slice(&working.columns.values[unknown * block..][..block]);
        }
    }

    /// y − Ax, for the x that was followed.
    pub(super) fn residual(&self, working: &Working, x: &[f64]) -> Vec<f64> {
        let values = self.unknowns.iter().flat_map(|unknown| &x[unknown * self.columns.parts..][..self.columns.parts]);
        let mut residual = working.y.clone();
        add_scaled(&mut residual, -1.0, &self.columns.combine(&Vec::from_iter(values.copied())));
        residual
    }

    /// The c of least length that minimises ‖Bc − `right`‖, up to a slight ridge.
    pub(super) fn least_squares(&mut self, right: &[f64]) -> Option<Vec<f64>> {
        let system = self.factor(&[], 0.0)?;
        Some(if system.by_columns {
            system.coefficients(right)
        } else {
            system.columns.correlations(&system.solve(right))
        })
    }

    /// Factors B D Bᵀ + μ I, by columns or by rows, whichever are fewer. Without `derivatives`, D = I.
    pub(super) fn factor(&mut self, derivatives: &[Derivative], mu: f64) -> Option<System<'_>> {
        let by_columns = self.columns.matrix().ncols() < self.columns.height;
        if by_columns {
            self.complete_gram();
        }
        RIDGES.into_iter().find_map(|least| {
            let mu = mu.max(least);
            let lower = if by_columns { self.by_columns(derivatives, mu) } else { self.by_rows(derivatives, mu) };
            Some(System { columns: &self.columns, cholesky: Cholesky::new(lower)?, by_columns, mu })
        })
    }

    fn complete_gram(&mut self) {
        let (matrix, known) = (self.columns.matrix(), self.gram.len());
        let new = matrix.ncols() - known;
        if new > 0 {
            let products = product(matrix.subcols(known, new).transpose(), matrix);
            self.gram.resize(known + new, Vec::new());
            for (column, (stored, products)) in self.gram.iter_mut().zip(products.chunks_exact(new)).enumerate() {
                stored.extend_from_slice(&products[column.saturating_sub(known)..]);
            }
        }
    }

    /// The lower triangle of BᵀB + μ D⁻¹.
    fn by_columns(&self, derivatives: &[Derivative], mu: f64) -> Mat<f64> {
        let mut lower = Mat::zeros(self.gram.len(), self.gram.len());
        for (column, products) in self.gram.iter().enumerate() {
            lower.col_as_slice_mut(column)[column..].copy_from_slice(products);
            let inverse = derivatives.get(column / 2).map(|derivative| derivative.power(-1.0)[column % 2]);
            lower[(column, column)] += mu * inverse.map_or(1.0, |inverse| inverse[column % 2]);
            if let Some(inverse) = inverse.filter(|_| column % 2 == 0) {
                lower[(column + 1, column)] += mu * inverse[1];
            }
        }
        lower
    }

    /// The lower triangle of B D Bᵀ + μ I.
    fn by_rows(&self, derivatives: &[Derivative], mu: f64) -> Mat<f64> {
        let mut weighted = self.columns.values.clone();
        for (pair, derivative) in weighted.chunks_exact_mut(2 * self.columns.height).zip(derivatives) {
            let ((first, second), root) = (pair.split_at_mut(self.columns.height), derivative.power(0.5));
            first.iter_mut().zip(second).for_each(|(a, b)| [*a, *b] = root.map(|[p, q]| p * *a + q * *b));
        }
        let mut lower = gram(columns(&weighted, self.columns.height));
        (0..self.columns.height).for_each(|row| lower[(row, row)] += mu);
        lower
    }
}

fn keep<T>(items: &mut Vec<T>, stays: &[bool]) {
    let mut stays = stays.iter();
    items.retain(|_| stays.next() == Some(&true));
}

/// B D Bᵀ + μ I, factored.
pub(super) struct System<'a> {
    columns: &'a Columns,
    cholesky: Cholesky,
    by_columns: bool,
    mu: f64,
}

impl System<'_> {
    /// (BᵀB + μ D⁻¹)⁻¹ Bᵀ `right`, for a factor by columns.
    fn coefficients(&self, right: &[f64]) -> Vec<f64> {
        self.cholesky.solve(self.columns.correlations(right))
    }

    pub(super) fn solve(&self, right: &[f64]) -> Vec<f64> {
        if !self.by_columns {
            return self.cholesky.solve(right.to_vec());
        }
        // Woodbury's identity.
        let fitted = self.columns.combine(&self.coefficients(right));
        right.iter().zip(fitted).map(|(right, fitted)| (right - fitted) / self.mu).collect()
    }
}
