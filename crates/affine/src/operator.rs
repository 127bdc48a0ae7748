//! What a solver and a certificate may ask of the matrix A(y).

use certnet_bound::Bound;
use faer::{Mat, MatMut, MatRef};

/// The symmetric matrix A(y) = Σ_t y_t A_t, where *term* 0 has y_0 = 1 and term j + 1 belongs to parameter j.
///
/// Nodes `0..unknowns()` are free, and the others are held at given values. The *exact* A_t are real matrices that
/// the implementation defines; its methods compute with them in floating point, and a [`Profile`] bounds the effect.
///
/// A field with infinitely many parameters adds an unknown symmetric matrix E for the *unlisted* ones. No method
/// applies E, but the [`Envelope`] and the [`Profile`] cover every value of it. Otherwise E = 0.
pub trait Operator: Send + Sync {
    /// The number of free and held nodes.
    fn nodes(&self) -> usize;

    /// The number of free nodes.
    fn unknowns(&self) -> usize;

    /// d, which is one less than the number of terms.
    fn parameters(&self) -> usize;

    /// Where the free block has entries.
    fn pattern(&self) -> &Pattern;

    /// The free block of A(y) at each column y of `points`. Entry e of the pattern at point p goes to
    /// `values[e * points.ncols() + p]`, so that the points lie side by side in SIMD lanes.
    fn assemble(&self, points: MatRef<'_, f64>, values: &mut [f64]);

    /// A matrix below the free block on the whole cube.
    fn envelope(&self) -> Envelope;

    /// A number near the smallest θ with |Σ_j y_j A_j| ≤ θ A_0 on the cube. It steers the work and proves nothing.
    fn contrast(&self) -> f64;

    /// For each of some disjoint groups of terms, a θ with ‖Σ_(t in the group) y_t A_t v‖_* ≤ θ √(vᵀ A_0 v) for every v
    /// and every y in the cube, in the norm of [`Profile`]. It also bounds |wᵀ Σ y_t A_t v| by θ √(wᵀ A_0 w) √(vᵀ A_0 v),
    /// for any w. By default nothing is known.
    fn strengths(&self, groups: &[Vec<usize>]) -> Vec<Bound> {
        vec![Bound::INFINITE; groups.len()]
    }

    /// A ρ with −ρ A_0 ≤ E ≤ ρ A_0. By default nothing is known beyond the [`Profile`].
    fn unlisted_share(&self) -> Bound {
        Bound::INFINITE
    }

    /// A(y) v, on all nodes.
    fn multiply(&self, y: &[f64], v: &[f64]) -> Vec<f64>;

    /// Writes the free rows of A_t v to column k of `out`, for `(t, a) = pairs[k]` and column a of `vectors` as v.
    /// `vectors` has a row for every node. Pairs with the same a are adjacent.
    fn apply(&self, vectors: MatRef<'_, f64>, pairs: &[(usize, usize)], out: MatMut<'_, f64>);

    /// `left`ᵀ A_t `right` for each term t. Both blocks have a row for every node.
    fn project(&self, left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Vec<Mat<f64>>;

    /// The `wanted` entries of [`Operator::project`], with the same bound on their errors: block by block, then by
    /// pair, then by term.
    fn project_some(&self, left: MatRef<'_, f64>, right: MatRef<'_, f64>, wanted: &[Entries]) -> Vec<f64> {
        let pairs = || wanted.iter().flat_map(|block| block.pairs.iter().map(move |&pair| (pair, &block.terms)));
        let first = pairs().map(|((_, a), _)| a).min().unwrap_or(0);
        let all = &self.project(left, right.get(.., first..));
        pairs().flat_map(|((b, a), terms)| terms.iter().map(move |&t| all[t][(b, a - first)])).collect()
    }

    /// A ρ such that the rough [`Entries`] of w and v, summed over the terms, err by at most ρ n(w) n(v) more than others.
    /// Here n(v) is the larger of 1 and √(vᵀ A_0 v). By default they are as exact as the others.
    fn roughness(&self) -> Bound {
        Bound::ZERO
    }

    /// The profile of each column, which has a row for every node.
    fn profiles(&self, vectors: MatRef<'_, f64>) -> Vec<Profile>;
}

/// Some entries of the projections `left`ᵀ A_t `right`.
#[derive(Clone, Debug)]
pub struct Entries {
    /// Each t.
    pub terms: Vec<usize>,
    /// Each column of `left` with a column of `right`.
    pub pairs: Vec<(usize, usize)>,
    /// Whether they may have the error of [`Operator::roughness`], and so be faster.
    pub is_rough: bool,
}

/// The lower triangle of a sparse symmetric matrix by columns. Each column's rows rise, from its diagonal entry.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// Column k is `rows[starts[k]..starts[k + 1]]`.
    pub starts: Vec<u32>,
    /// The row of each entry.
    pub rows: Vec<u32>,
}

/// Defines A_min ≤ the free block of the exact A(y) + E, for every y in the cube and every E.
///
/// With M the matrix of `values` and D its diagonal, the exact A_min is at least M − `slack` · D.
#[derive(Clone, Debug)]
pub struct Envelope {
    /// The entries of M, in the order of the [`Pattern`].
    pub values: Vec<f64>,
    /// What rounding may have added to M, as a share of its diagonal.
    pub slack: Bound,
}

/// Proven facts about one vector v. Here ‖r‖_* = √(rᵀ A_min⁻¹ r) over the free rows, and D is as in [`Envelope`].
#[derive(Clone, Debug)]
pub struct Profile {
    /// ‖A_t v‖_* for each term t, found without a solve. An entry may be infinite, and is zero if A_t v is.
    pub actions: Vec<Bound>,
    /// Σ_t ‖D^(−1/2) (computed − exact A_t v)‖₂, for [`Operator::apply`].
    pub application_error: Bound,
    /// e(v), where Σ_t |computed − exact wᵀ A_t v| ≤ e(w) e(v), for [`Operator::project`].
    pub projection_error: Bound,
    /// ‖E v‖_*.
    pub unlisted_action: Bound,
    /// m(v), where |wᵀ E v| ≤ m(w) m(v).
    pub unlisted_energy: Bound,
}
