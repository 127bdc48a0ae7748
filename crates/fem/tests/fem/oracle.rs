//! Element matrices in rational arithmetic, from ∫ λ^α = measure · k! α! / (k + |α|)! on a k-simplex.

use certnet_fem::{Order, Point, Space};
use dashu_ratio::RBig;

pub fn exact(x: f64) -> RBig {
    RBig::try_from(x).unwrap()
}

pub fn rounded(x: &RBig) -> f64 {
    x.to_f64().value()
}

pub fn sum(terms: impl IntoIterator<Item = RBig>) -> RBig {
    terms.into_iter().fold(RBig::ZERO, |sum, term| sum + term)
}

/// A polynomial in barycentric coordinates. Each term has a coefficient, and the coordinates that it multiplies.
type Shape = Vec<(i32, Vec<usize>)>;

/// A cell or facet.
pub struct Simplex {
    /// Positions in [`Space::nodes`].
    pub nodes: Vec<usize>,
    shapes: Vec<Shape>,
    origin: Vec<RBig>,
    /// ∇λ_k for each corner k.
    gradients: Vec<Vec<RBig>>,
    /// Exact for a cell, and to 30 digits for a facet.
    pub measure: RBig,
}

impl Simplex {
    pub fn new(space: &Space, corners: &[u32]) -> Self {
        let mut nodes: Vec<usize> = corners.iter().map(|&corner| corner as usize).collect();
        let mut shapes: Vec<Shape> = (0..nodes.len()).map(|k| vec![(1, vec![k])]).collect();
        let points: Vec<Point> = nodes.iter().map(|&node| space.nodes()[node]).collect();
        if space.order() == Order::P2 {
            shapes = (0..nodes.len()).map(|k| vec![(2, vec![k, k]), (-1, vec![k])]).collect();
            for (a, b) in (0..points.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                let middle: Point = std::array::from_fn(|k| (points[a][k] + points[b][k]) / 2.0);
                nodes.push(space.nodes().iter().position(|&node| node == middle).unwrap());
                shapes.push(vec![(4, vec![a, b])]);
            }
        }

        let origin: Vec<RBig> = points[0][..space.mesh().dimension()].iter().map(|&x| exact(x)).collect();
        let edges: Vec<Vec<RBig>> = points[1..].iter().map(|end| offset(&origin, *end)).collect();
        // Gauss-Jordan on the edges' Gram matrix gives its determinant, and turns the edges into their dual basis.
        let rank = edges.len();
        let row = |a: &Vec<RBig>| edges.iter().map(|b| dot(a, b)).chain(a.clone()).collect::<Vec<_>>();
        let (mut rows, mut determinant) = (edges.iter().map(row).collect::<Vec<_>>(), RBig::ONE);
        for k in 0..rank {
            determinant *= &rows[k][k];
            let pivot: Vec<RBig> = rows[k].iter().map(|x| x / &rows[k][k]).collect();
            for row in &mut rows {
                *row = row.iter().zip(&pivot).map(|(x, p)| x - p * &row[k]).collect();
            }
            rows[k] = pivot;
        }
        let mut gradients: Vec<Vec<RBig>> = rows.iter().map(|row| row[rank..].to_vec()).collect();
        gradients.insert(0, (0..origin.len()).map(|axis| -sum(gradients.iter().map(|g| g[axis].clone()))).collect());
        let guess = exact(rounded(&determinant).sqrt());
        let root = &guess + exact(rounded(&((determinant - &guess * &guess) / (&guess + &guess))));
        Self { nodes, shapes, origin, gradients, measure: root / factorial(rank) }
    }

    /// The mean of a product of shapes.
    fn mean(&self, a: &Shape, b: &Shape) -> RBig {
        let rank = self.gradients.len() - 1;
        sum(a.iter().flat_map(|a| b.iter().map(move |b| (a.0 * b.0, [&a.1[..], &b.1[..]].concat()))).map(
            |(scale, powers)| {
                let degrees = (0..=rank).map(|k| powers.iter().filter(|&&power| power == k).count());
                degrees.fold(RBig::from(scale), |all, degree| all * factorial(degree)) * factorial(rank)
                    / factorial(rank + powers.len())
            },
        ))
    }

    /// ∫ φ_i.
    pub fn load(&self, i: usize) -> RBig {
        self.mean(&self.shapes[i], &vec![(1, Vec::new())]) * &self.measure
    }

    /// ∫ φ_i φ_k.
    pub fn mass(&self, i: usize, k: usize) -> RBig {
        self.mean(&self.shapes[i], &self.shapes[k]) * &self.measure
    }

    /// ∫ ∂φ_i ∂φ_k, summed over `axes`.
    pub fn stiffness(&self, i: usize, k: usize, axes: std::ops::Range<usize>) -> RBig {
        // One summand of the product rule for each factor of each term.
        let partials = |shape: &Shape| -> Vec<(usize, Shape)> {
            let without = |powers: &[usize], at: usize| [&powers[..at], &powers[at + 1..]].concat();
            shape
                .iter()
                .flat_map(|(c, powers)| (0..powers.len()).map(move |at| (powers[at], vec![(*c, without(powers, at))])))
                .collect()
        };
        let (left, right) = (partials(&self.shapes[i]), partials(&self.shapes[k]));
        let slope = |corner: usize| &self.gradients[corner][axes.clone()];
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
        sum(pairs.map(|(a, b)| dot(slope(a.0), slope(b.0)) * self.mean(&a.1, &b.1))) * &self.measure
    }

    /// Each φ_i at a point, if the point is in the cell.
    pub fn values(&self, point: Point) -> Option<Vec<RBig>> {
        let mut lambda: Vec<RBig> = self.gradients.iter().map(|g| dot(g, &offset(&self.origin, point))).collect();
        lambda[0] += RBig::ONE;
        let value = |shape: &Shape| {
            sum(shape.iter().map(|(c, powers)| powers.iter().fold(RBig::from(*c), |x, &k| x * &lambda[k])))
        };
        lambda.iter().all(|share| *share >= RBig::ZERO).then(|| self.shapes.iter().map(value).collect())
    }
}

fn offset(origin: &[RBig], end: Point) -> Vec<RBig> {
    origin.iter().zip(end).map(|(origin, end)| exact(end) - origin).collect()
}

fn dot(a: &[RBig], b: &[RBig]) -> RBig {
    sum(a.iter().zip(b).map(|(a, b)| a * b))
}

fn factorial(n: usize) -> RBig {
    RBig::from((1..=n).product::<usize>())
}

/// `x` to 30 digits, as a dyadic number, so that long sums stay cheap.
pub fn shortened(x: RBig) -> RBig {
    let high = exact(rounded(&x));
    exact(rounded(&(x - &high))) + high
}
