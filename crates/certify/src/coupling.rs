//! The small matrices that join a primal space V to a dual space W, and how far they are from the exact ones.

use certnet_affine::{Functional, Load, SparseVector};
use certnet_bound::Bound;
use faer::Mat;

use crate::dense::{absolute_dot, row_sums, weighted_sum};
use crate::projection::Projection;
use crate::setting::Setting;
use crate::space::Space;
use crate::staircase::Staircase;
use crate::{MONOMIAL_ROUNDINGS, UNDERFLOW};

/// With U = V c and Z = W e, the corrected value is qᵀ U + Zᵀ (f − A U) plus the functional's constant.
pub(crate) struct Coupling {
    /// Wᵀ A_t V for each term t, with zeros outside the staircase if there is one.
    pub(crate) matrices: Vec<Mat<f64>>,
    /// Wᵀ f_l.
    pub(crate) loads: Mat<f64>,
    /// Vᵀ q_l.
    pub(crate) outputs: Mat<f64>,
    /// The error of these matrices, and of forming the corrected value's products from them.
    pub(crate) rounding: Bilinear,
    /// What the unlisted parameters change in the corrected value.
    pub(crate) unlisted: Bilinear,
}

/// A bound Σ_b Σ_a σ'_b m_ba σ_a in the dual and primal amplitudes. Both lists end with an added 1.
#[derive(Clone, Debug)]
pub(crate) struct Bilinear(pub(crate) Vec<Vec<Bound>>);

impl Bilinear {
    fn new(dual: usize, primal: usize, entry: impl Fn(Option<usize>, Option<usize>) -> Bound) -> Self {
        let places = |count: usize| (0..count).map(Some).chain([None]);
        Self(places(dual).map(|b| places(primal).map(|a| entry(b, a)).collect()).collect())
    }

    /// The bound without the products of a dual and a primal amplitude.
    pub(crate) fn linear_part(&self, dual: &[Bound], primal: &[Bound]) -> Bound {
        self.at(dual, &vec![Bound::ZERO; primal.len()]) + self.at(&vec![Bound::ZERO; dual.len()], primal)
    }

    pub(crate) fn at(&self, dual: &[Bound], primal: &[Bound]) -> Bound {
        let sum =
            |row: &[Bound], amplitudes: &[Bound]| weighted_sum(row, amplitudes.iter().copied().chain([Bound::of(1.0)]));
        sum(&self.0.iter().map(|row| sum(row, primal)).collect::<Vec<_>>(), dual)
    }
}

impl Coupling {
    pub(crate) fn new<'a>(
        setting: &Setting<'_>,
        primal: &Space<'a>,
        dual: &Space<'a>,
        functional: &Functional,
        staircase: Option<&Staircase>,
    ) -> Self {
        let (f, q) = (&primal.drive.load, &functional.drive.load);
        let mut projection =
            if std::ptr::eq(primal, dual) { primal.projection.clone() } else { Projection::new(setting) };
        let depth = |b, a| staircase.map_or(setting.groups.len(), |staircase| staircase.depth(b, a));
        let may_be_rough = |b, a| staircase.is_some_and(|staircase| staircase.rough[(b, a)]);
        projection.deepen(setting, (&dual.vectors, &primal.vectors), &depth, &may_be_rough);
        let mut matrices = projection.matrices;
        if let Some(staircase) = staircase {
            staircase.trim(setting, &mut matrices);
        }
        let (loads, outputs) = (dual.project_load(f), primal.project_load(q));

        // A product passes a sum over a, a sum over the parts of a term or over the terms, and a sum over b.
        let parts = 2 * matrices.len() + f.terms.len() + q.terms.len() + functional.constant.terms().len();
        let gamma = Bound::gamma(2 * (primal.rank() + dual.rank()) + parts + MONOMIAL_ROUNDINGS);
        let (load_sums, output_sums) = (row_sums(&loads), row_sums(&outputs));
        let (load_errors, output_errors) = (projection_errors(f, dual), projection_errors(q, primal));
        let mut matrix_sums = Mat::<f64>::zeros(dual.rank(), primal.rank());
        for matrix in &matrices {
            faer::zip!(&mut matrix_sums, matrix).for_each(|faer::unzip!(sum, entry)| *sum += entry.abs());
        }
        let rounding = Bilinear::new(dual.rank(), primal.rank(), |b, a| {
            let (error, size) = match (b, a) {
                (Some(b), Some(a)) => (
                    dual.profiles[b].projection_error * primal.profiles[a].projection_error,
                    Bound::after_rounding(matrix_sums[(b, a)], matrices.len()),
                ),
                (Some(b), None) => (load_errors[b], load_sums[b]),
                (None, Some(a)) => (output_errors[a], output_sums[a]),
                (None, None) => (functional.constant_error, functional.constant.magnitude()),
            };
            error + gamma * size + Bound::of(UNDERFLOW * UNDERFLOW)
        });
        let unlisted = Bilinear::new(dual.rank(), primal.rank(), |b, a| match (b, a) {
            (Some(b), Some(a)) => dual.profiles[b].unlisted_energy * primal.profiles[a].unlisted_energy,
            (Some(b), None) => sparse_bound(&f.unlisted, dual.vectors.col_as_slice(b)),
            (None, Some(a)) => sparse_bound(&q.unlisted, primal.vectors.col_as_slice(a)),
            (None, None) => functional.constant_unlisted,
        });
        Self { matrices, loads, outputs, rounding, unlisted }
    }
}

/// Σ_i |s_i| |v_i|.
fn sparse_bound(entries: &SparseVector, dense: &[f64]) -> Bound {
    let sum = entries.entries().map(|(node, value)| (value * dense[node]).abs()).sum();
    Bound::after_rounding(sum, entries.nodes.len() + 1)
}

/// For each vector v of `space`, how far the computed Σ y^ν vᵀ f_ν may be from the exact one: the load's own
/// rounding, and γ_n |f_ν|ᵀ |v| for each dot product of length n.
fn projection_errors(load: &Load, space: &Space<'_>) -> Vec<Bound> {
    let mut slack = vec![0.0; space.vectors.nrows()];
    let scaled = load.terms.iter().map(|(_, vector)| (vector, Bound::gamma(vector.nodes.len()).get()));
    for (vector, scale) in scaled.chain([(&load.rounding, 1.0)]) {
        vector.entries().for_each(|(node, value)| slack[node] += scale * value.abs());
    }
    let roundings = slack.len() + load.terms.len() + 16;
    (0..space.rank())
        .map(|a| Bound::after_rounding(absolute_dot(&slack, space.vectors.col_as_slice(a)), roundings))
        .collect()
}
