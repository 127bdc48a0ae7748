//! Karhunen-Loève modes by Nyström's method, on a quadrature rule whose size does not depend on the mesh.

use certnet_bound::{add_scaled, dot};
use faer::Mat;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::quadrature::condense;
use crate::spectrum::Spectrum;
use crate::{Covariance, Point};

/// Eigenvalues whose ratio is within this of one count as equal, since rounding could mix their modes.
const CLUSTER: f64 = 1e-3;
/// Modes whose eigenvalue is under this share of the largest are zero, since rounding would shape them.
const FLOOR: f64 = 1e-10;
/// The points in one matrix product: a multiple of twice the lanes of any SIMD vector.
const BLOCK: usize = 32;
/// The modes whose sums are in registers together.
const PANEL: usize = 6;

/// The leading modes ψ_j = √λ_j φ_j, with φ_j orthonormal on the domain, as functions that have a value anywhere.
///
/// Signs, and bases of equal eigenvalues, follow a fixed rule. For one list of cells the modes are the same, bit for bit,
/// on every processor. Another order of the cells may give another quadrature, and so modes that differ by its error.
/// At every point Σ_j ψ_j² ≤ 1.
#[derive(Clone, Debug)]
pub struct KarhunenLoeve {
    covariance: Covariance,
    /// The scaled quadrature points p_i.
    centres: Vec<Point>,
    /// ψ_j(x) = Σ_i k(x, p_i) C_ij.
    coefficients: Mat<f64>,
    eigenvalues: Vec<f64>,
    kept_variance: f64,
}

impl KarhunenLoeve {
    /// The most modes that the quadrature resolves.
    pub const MAX_MODES: usize = 1000;

    /// The size of the eigenproblem for `count` modes. A domain should have several times as many points.
    pub fn quadrature_size(count: usize) -> usize {
        count.saturating_mul(8).clamp(1024, 4096).next_power_of_two()
    }

    /// The first `count` modes on a domain of points with positive volumes, unless the eigensolver fails.
    pub fn new(covariance: Covariance, domain: &[(Point, f64)], count: usize) -> Option<Self> {
        let scaled = domain.iter().map(|&(point, volume)| (covariance.scaled(point), volume)).collect();
        let (centres, volumes): (Vec<_>, Vec<_>) = condense(scaled, Self::quadrature_size(count)).into_iter().unzip();
        let (size, roots): (usize, Vec<f64>) = (centres.len(), volumes.iter().map(|volume| volume.sqrt()).collect());
        let mut matrix = covariance.matrix(&centres, &centres);
        for (k, root) in roots.iter().enumerate() {
            matrix.col_as_slice_mut(k).iter_mut().zip(&roots).for_each(|(entry, other)| *entry *= root * other);
        }
        let spectrum = Spectrum::new(matrix)?;
        let mut eigenvalues = spectrum.values.clone();
        eigenvalues.truncate(eigenvalues.partition_point(|&value| value > FLOOR * eigenvalues[0]));
        let is_close = |a: &f64, b: &f64| b / a > 1.0 - CLUSTER;
        let whole_clusters = |taken: usize, cluster: &[f64]| if taken < count { taken + cluster.len() } else { taken };
        let vectors = spectrum.vectors(eigenvalues.chunk_by(is_close).fold(0, whole_clusters));

        let mut coefficients = Mat::zeros(size, count);
        let mut first = 0;
        for cluster in eigenvalues[..vectors.len()].chunk_by(is_close) {
            let members = &vectors[first..][..cluster.len()];
            for (mode, mixture) in (first..).zip(canonical_mixtures(members, count - first)) {
                for ((member, share), eigenvalue) in members.iter().zip(mixture).zip(cluster) {
                    add_scaled(coefficients.col_as_slice_mut(mode), share / eigenvalue.sqrt(), member);
                }
                coefficients.col_as_slice_mut(mode).iter_mut().zip(&roots).for_each(|(entry, root)| *entry *= root);
            }
            first += cluster.len();
        }
        eigenvalues.truncate(count);
        let mut modes = Self { covariance, centres, coefficients, eigenvalues, kept_variance: 0.0 };
        modes.kept_variance = modes.mean_variance(domain);
        Some(modes)
    }

    /// The falling eigenvalues of the modes that are not zero. A very smooth field may have fewer than were asked for.
    pub fn eigenvalues(&self) -> &[f64] {
        &self.eigenvalues
    }

    /// An estimate of the mean of Σ_j ψ_j² over the domain: the share of the variance that these modes keep.
    pub fn kept_variance(&self) -> f64 {
        self.kept_variance
    }

    /// Each mode's value at each of `points`.
    pub fn modes(&self, points: &[Point]) -> Vec<Vec<f64>> {
        let count = self.coefficients.ncols();
        let block = |points: &[Point]| {
            let mut scaled = [[0.0; 3]; BLOCK];
            scaled.iter_mut().zip(points).for_each(|(scaled, &point)| *scaled = self.covariance.scaled(point));
            let kernel = self.covariance.matrix(&scaled, &self.centres);
            let mut values = Arch::new().dispatch(Product { kernel: &kernel, coefficients: &self.coefficients });
            values.truncate(points.len(), count);
            values
        };
        let mut modes: Vec<Vec<f64>> = (0..count).map(|_| Vec::with_capacity(points.len())).collect();
        for batch in points.chunks(512 * BLOCK) {
            for values in batch.par_chunks(BLOCK).map(block).collect::<Vec<Mat<f64>>>() {
                modes.iter_mut().enumerate().for_each(|(j, mode)| mode.extend_from_slice(values.col_as_slice(j)));
            }
        }
        modes
    }

    /// Averages over points spread through the list by the golden ratio, which no mesh's numbering keeps step with.
    fn mean_variance(&self, domain: &[(Point, f64)]) -> f64 {
        const SAMPLES: u32 = 2048;
        let pick = |n: u32| domain[((f64::from(n) * 0.618_033_988_749_894_9).fract() * domain.len() as f64) as usize];
        let (points, volumes): (Vec<_>, Vec<_>) = (0..SAMPLES).map(pick).unzip();
        let modes = self.modes(&points);
        let total: f64 =
            modes.iter().flat_map(|mode| mode.iter().zip(&volumes)).map(|(x, volume)| volume * x * x).sum();
        (total / volumes.iter().sum::<f64>()).min(1.0)
    }
}

/// `kernel` · `coefficients`. Each lane sums its own entry in order, so the width of the vectors changes no bit.
struct Product<'a> {
    kernel: &'a Mat<f64>,
    coefficients: &'a Mat<f64>,
}

impl WithSimd for Product<'_> {
    type Output = Mat<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Mat<f64> {
        let Self { kernel, coefficients } = self;
        let (count, rows) = (coefficients.ncols(), 2 * S::F64_LANES);
        let mut values = Mat::zeros(BLOCK, count.next_multiple_of(PANEL));
        for first in (0..count).step_by(PANEL) {
            let column = |k: usize| &coefficients.col_as_slice((first + k).min(count - 1))[..kernel.ncols()];
            let columns: [_; PANEL] = std::array::from_fn(column);
            for top in (0..BLOCK).step_by(rows) {
                let mut sums = [[simd.splat_f64s(0.0); 2]; PANEL];
                for centre in 0..kernel.ncols() {
                    let entries = S::as_simd_f64s(&kernel.col_as_slice(centre)[top..][..rows]).0;
                    for (sums, column) in sums.iter_mut().zip(columns) {
                        let factor = simd.splat_f64s(column[centre]);
                        for (sum, &entry) in sums.iter_mut().zip(entries) {
                            *sum = simd.mul_add_f64s(entry, factor, *sum);
                        }
                    }
                }
                for (mode, sums) in (first..).zip(sums) {
                    S::as_mut_simd_f64s(&mut values.col_as_slice_mut(mode)[top..][..rows]).0.copy_from_slice(&sums);
                }
            }
        }
        values
    }
}

/// Up to `wanted` orthonormal mixtures of orthonormal `vectors`, whose results depend only on the span of those:
/// Gram-Schmidt on the projections of fixed positive probes. Mixing all of a cluster's modes keeps their covariance.
fn canonical_mixtures(vectors: &[Vec<f64>], wanted: usize) -> Vec<Vec<f64>> {
    let mut state = 1u64;
    let mut draw = || {
        // Knuth's linear congruential generator, written out so that no release of a library can change the modes.
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 32) as f64
    };
    let mut mixtures: Vec<Vec<f64>> = Vec::new();
    for _ in 0..wanted.min(vectors.len()) {
        let probe: Vec<f64> = vectors[0].iter().map(|_| draw()).collect();
        let mut mixture: Vec<f64> = vectors.iter().map(|vector| dot(vector, &probe)).collect();
        for earlier in mixtures.iter().chain(&mixtures) {
            let overlap = dot(earlier, &mixture);
            add_scaled(&mut mixture, -overlap, earlier);
        }
        let length = dot(&mixture, &mixture).sqrt();
        mixtures.push(mixture.into_iter().map(|share| share / length).collect());
    }
    mixtures
}
