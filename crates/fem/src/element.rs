//! Lagrange elements on the reference simplex, with their sites.

use std::ops::{Add, Mul, Sub};

/// The polynomial degree of the elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Linear, with a node at each corner.
    #[default]
    P1,
    /// Quadratic, with a further node at the midpoint of each edge.
    P2,
}

/// The edges of a simplex with this many corners, in VTK's order.
pub(crate) fn edges(corners: usize) -> &'static [[usize; 2]] {
    &[[0, 1], [1, 2], [0, 2], [0, 3], [1, 3], [2, 3]][..corners * (corners - 1) / 2]
}

/// The shape functions at barycentric coordinates λ, in any arithmetic that has `one`.
pub(crate) fn shapes<T>(order: Order, lambda: &[T], one: T) -> Vec<T>
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>,
{
    let corner = |&l: &T| l * (l + l - one);
    let edge = |&[a, b]: &[usize; 2]| (lambda[a] + lambda[a]) * (lambda[b] + lambda[b]);
    match order {
        Order::P1 => lambda.to_vec(),
        Order::P2 => lambda.iter().map(corner).chain(edges(lambda.len()).iter().map(edge)).collect(),
    }
}

/// The tables of one element. With P2, the exact matrices are those of the quadrature rule as it is stored: its weights
/// and λ_1, λ_2, λ_3, with λ_0 = 1 − Σ λ_k.
///
/// γ_`roundings` (|x| + `padding`) bounds the error of an entry x, with the roundings that carry it to a cell: at most
/// 11 for a slope and 5 otherwise. P1 slopes are exact, and its other entries have at most 6 roundings and no
/// cancellation. P2 entries are below 4 and change by at most 8 times the error of λ_0, which is 3 u: under 40 u in all.
pub(crate) struct Element {
    pub(crate) corners: usize,
    pub(crate) nodes: usize,
    pub(crate) sites: Vec<Site>,
    pub(crate) roundings: usize,
    pub(crate) padding: f64,
}

/// What an element knows at one site.
pub(crate) struct Site {
    pub(crate) barycentric: [f64; 4],
    /// Its share of the element's measure.
    pub(crate) weight: f64,
    /// φ_i for each node. With P1 this is also the mean of φ_i.
    pub(crate) shapes: Vec<f64>,
    /// ∂φ_i/∂λ_k for each node but the first, and k from 1.
    pub(crate) slopes: Vec<[f64; 3]>,
    /// The rows of a matrix F such that `weight` · FᵀF is the site's part of the mass matrix on a unit measure.
    pub(crate) mass_root: Vec<Vec<f64>>,
}

impl Element {
    pub(crate) fn new(corners: usize, order: Order) -> Self {
        let (sites, roundings, padding) = match order {
            Order::P1 => (vec![Site::centroid(corners)], 16, 0.0),
            Order::P2 => {
                (rule(corners).into_iter().map(|(at, weight)| Site::quadratic(corners, at, weight)).collect(), 64, 1.0)
            }
        };
        Self { corners, nodes: sites[0].shapes.len(), sites, roundings, padding }
    }
}

impl Site {
    fn centroid(corners: usize) -> Self {
        // The mass matrix is (I + 11ᵀ) / (n (n + 1)), and (I + α 11ᵀ)² = I + 11ᵀ for α = 1 / (1 + √(n + 1)).
        let n = corners as f64;
        let (alpha, scale) = (1.0 / (1.0 + (n + 1.0).sqrt()), (n * (n + 1.0)).sqrt());
        let unit = |i: usize, k: usize| f64::from(i == k);
        Self {
            barycentric: [1.0 / n; 4],
            weight: 1.0,
            shapes: vec![1.0 / n; corners],
            slopes: (1..corners).map(|i| std::array::from_fn(|k| unit(i, k + 1))).collect(),
            mass_root: (0..corners).map(|i| (0..corners).map(|k| (unit(i, k) + alpha) / scale).collect()).collect(),
        }
    }

    fn quadratic(corners: usize, mut barycentric: [f64; 4], weight: f64) -> Self {
        barycentric[0] = 1.0 - barycentric[1..corners].iter().sum::<f64>();
        let lambda = &barycentric[..corners];
        // ∂λ_a/∂λ_k, as λ_0 depends on the others.
        let rate = |a: usize, k: usize| if k >= corners { 0.0 } else { f64::from(a == k) - f64::from(a == 0) };
        let corner = |a: usize| std::array::from_fn(|k| (4.0 * lambda[a] - 1.0) * rate(a, k + 1));
        let edge = |&[a, b]: &[usize; 2]| {
            std::array::from_fn(|k| 4.0 * (lambda[a] * rate(b, k + 1) + lambda[b] * rate(a, k + 1)))
        };
        let slopes = (1..corners).map(corner).chain(edges(corners).iter().map(edge)).collect();
        let shapes = shapes(Order::P2, lambda, 1.0);
        Self { barycentric, weight, mass_root: vec![shapes.clone()], shapes, slopes }
    }
}

/// A rule with positive weights that is exact to degree 4 at least: Gauss's of 3 points on a line, Dunavant's of
/// 6 on a triangle, and Walkington's of 14 in a tetrahedron.
fn rule(corners: usize) -> Vec<([f64; 4], f64)> {
    // The points at which all coordinates but one are a.
    let star = |a: f64, weight: f64| {
        let other = 1.0 - (corners - 1) as f64 * a;
        (0..corners).map(move |odd| (std::array::from_fn(|k| if k == odd { other } else { a }), weight))
    };
    match corners {
        1 => vec![([1.0; 4], 1.0)],
        2 => star(0.5 - 0.15f64.sqrt(), 5.0 / 18.0).chain([([0.5; 4], 4.0 / 9.0)]).collect(),
        3 => star(0.445_948_490_915_964_9, 0.223_381_589_678_011_47)
            .chain(star(0.091_576_213_509_770_74, 0.109_951_743_655_321_87))
            .collect(),
        _ => {
            let (a, weight) = (0.045_503_704_125_649_65, 0.042_546_020_777_081_466);
            let pair =
                |edge: &[usize; 2]| (std::array::from_fn(|k| if edge.contains(&k) { a } else { 0.5 - a }), weight);
            star(0.310_885_919_263_300_6, 0.112_687_925_718_015_85)
                .chain(star(0.092_735_250_310_891_22, 0.073_493_043_116_361_96))
                .chain(edges(4).iter().map(pair))
                .collect()
        }
    }
}
