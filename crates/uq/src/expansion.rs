//! A polynomial in the orthonormal basis of its distributions, with a proof of how exact that is.
//!
//! The Gram matrix G_ab = E[φ_a φ_b] of each variable is factored as L L' ≈ G, so φ_a ≈ Σ L_am ψ_m. However badly G
//! is conditioned, Cholesky's method leaves a small residual, and only the residual enters the error.

use certnet_bound::{Bound, Interval};
use certnet_gpc::{Basis, MultiIndex, Polynomial};

use crate::model::distinct;
use crate::substitute::{Terms, Triangle, degrees, substitute};
use crate::{Distribution, Model};

/// One distribution's factor L.
struct Orthonormal {
    factor: Triangle,
    /// r_a, which bounds |L L' − G| in row a up to the diagonal. r_0 = 0.
    residuals: Vec<Bound>,
}

impl Orthonormal {
    fn new(distribution: &Distribution, basis: Basis, degree: usize) -> Self {
        let gram = distribution.gram(basis, degree);
        let mut shifts = std::iter::successors(Some(0.0), |shift| Some(4.0 * shift + f64::EPSILON / 8.0));
        let factor = shifts.find_map(|shift| cholesky(&gram, shift)).expect("a large shift makes any matrix definite");
        let residual = |a: usize, b: usize| {
            let products = factor[a].iter().zip(&factor[b]).filter(|(x, y)| **x != 0.0 && **y != 0.0);
            products.fold(gram[a][b], |rest, (&x, &y)| rest - Interval::point(x) * Interval::point(y)).magnitude()
        };
        let row = |a: usize| (0..=a).map(|b| residual(a, b)).fold(Bound::ZERO, Bound::max);
        let residuals = std::iter::once(Bound::ZERO).chain((1..=degree).map(row)).collect();
        Self { factor, residuals }
    }
}

/// Factors a matrix in `gram`, with `shift` added to the diagonal after its first entry. Entries that may be zero are
/// taken as zero, which keeps a symmetric distribution's factor sparse.
fn cholesky(gram: &[Vec<Interval>], shift: f64) -> Option<Triangle> {
    let mut factor: Triangle = vec![vec![1.0]];
    for entries in &gram[1..] {
        let entry = |b: usize| if entries[b].contains(0.0) { 0.0 } else { entries[b].midpoint() };
        let mut row: Vec<f64> = Vec::with_capacity(entries.len());
        for (b, earlier) in factor.iter().enumerate() {
            row.push(row.iter().zip(earlier).fold(entry(b), |rest, (x, y)| rest - x * y) / earlier[b]);
        }
        let pivot = row.iter().fold(entry(row.len()) + shift, |rest, x| rest - x * x);
        row.push((pivot > 0.0).then_some(pivot)?.sqrt());
        factor.push(row);
    }
    Some(factor)
}

/// The orthonormal bases of all variables, up to the degrees that some polynomials need. Equal laws share one.
pub(crate) struct Bases {
    distinct: Vec<Orthonormal>,
    of_variable: Vec<usize>,
    offsets: Vec<Bound>,
}

impl Bases {
    pub fn new(polynomial: &Polynomial, distributions: &[Distribution]) -> Self {
        let (laws, of_variable) = distinct(distributions);
        let mut highest = vec![0; laws.len()];
        for (&law, degree) in of_variable.iter().zip(degrees(polynomial.terms(), distributions.len())) {
            highest[law] = degree.max(highest[law]);
        }
        let basis = |(law, degree)| Orthonormal::new(law, polynomial.basis(), degree);
        let offsets = distributions.iter().map(Distribution::offset).collect();
        Self { distinct: laws.iter().zip(highest).map(basis).collect(), of_variable, offsets }
    }

    fn of(&self, variable: usize) -> &Orthonormal {
        &self.distinct[self.of_variable[variable]]
    }

    /// E[φ_degree] of one variable.
    pub fn mean(&self, variable: u32, degree: u32) -> f64 {
        self.of(variable as usize).factor[degree as usize][0]
    }
}

/// p = mean + Σ c_ν ψ_ν.
pub(crate) struct Expansion {
    /// Encloses the mean of p in the variables t.
    pub mean: Interval,
    /// The terms other than the constant.
    pub terms: Terms,
    /// Bounds |p(y) − p(t)|, which every bracket adds to the surrogate's error.
    pub offset: Bound,
    /// Bounds the error of a first-order, total or pairwise variance, apart from that of summing its squares.
    slack: Bound,
}

impl Model {
    /// The expansion of an output that is one polynomial, unless it is too large.
    pub(crate) fn expansion(&self, output: usize) -> Option<Expansion> {
        let [polynomial] = self.responses[output].pieces() else { return None };
        Expansion::new(polynomial, &Bases::new(polynomial, &self.distributions))
    }
}

impl Expansion {
    /// Expands `polynomial`, unless the result is too large.
    ///
    /// Without the constant term, let S = Σ |c_ν| and R = Σ |c_ν| (Π_j (1 + r_{ν_j}) − 1). Each variance is a signed
    /// sum of at most four forms Σ c_ν c_μ Π_j K_j(ν_j, μ_j), with K = G or K_ab = G_a0 G_b0. As |K| ≤ 1, putting
    /// L L' for G moves a form by at most (S + R)² − S², and the mean by R. The rows of L have norms below 1 + r, so
    /// n roundings move the coefficients by at most γ_n (S + R) in the 2-norm.
    pub fn new(polynomial: &Polynomial, bases: &Bases) -> Option<Self> {
        let varying = &polynomial.terms()[usize::from(polynomial.terms().first().is_some_and(|t| t.0.is_zero()))..];
        let (mut size, mut residual, mut offset) = (Bound::ZERO, Bound::ZERO, Bound::ZERO);
        for (index, coefficient) in varying {
            let (mut growth, mut movement) = (Bound::ZERO, Bound::ZERO);
            for factor in index.factors() {
                let r = bases.of(factor.variable as usize).residuals[factor.degree as usize];
                growth += r + growth * r;
                movement +=
                    Bound::of(polynomial.basis().slope(factor.degree)) * bases.offsets[factor.variable as usize];
            }
            size += Bound::of(*coefficient);
            residual += Bound::of(*coefficient) * growth;
            offset += Bound::of(*coefficient) * movement;
        }
        let roundings: usize = degrees(varying, polynomial.dimension()).iter().map(|degree| degree + 1).sum();
        let triangles: Vec<_> = (0..polynomial.dimension()).map(|variable| Some(&bases.of(variable).factor)).collect();
        let mut terms = substitute(varying, &triangles)?;
        let shift = terms.iter().position(|term| term.0.is_zero()).map_or(0.0, |at| terms.swap_remove(at).1);

        let whole = size + residual;
        let underflow = Bound::of(f64::MIN_POSITIVE * terms.len() as f64);
        let constant = Interval::point(polynomial.coefficient(&MultiIndex::zero()));
        Some(Self {
            mean: constant + Interval::around(shift, residual + Bound::gamma(roundings) * whole),
            slack: Bound::of(4.0) * residual * (size + whole) + Bound::gamma(2 * roundings) * whole * whole + underflow,
            terms,
            offset,
        })
    }

    /// Encloses the variance whose computed value is `squares`, a sum of some squared coefficients.
    pub fn variance(&self, squares: f64) -> Interval {
        Interval::around(squares, self.slack + Bound::of(squares) * Bound::gamma(2 * self.terms.len() + 2))
    }

    /// Σ c_ν².
    pub fn squares(&self) -> f64 {
        self.terms.iter().map(|term| term.1 * term.1).sum()
    }
}
