//! Nested interpolation nodes in one variable, and their Newton basis.

use std::sync::LazyLock;

use crate::rank::largest;

/// The highest degree in one variable. A response that needs more is not smooth enough for a polynomial.
pub(crate) const MAX_DEGREE: usize = 100;

/// Nodes are multiples of 1 / RESOLUTION, and found by basic arithmetic alone, so every machine has the same ones.
const RESOLUTION: i32 = 1 << 14;

/// The second node. At an end, where Leja's rule puts it, a periodic response such as sin πy would look constant.
const SECOND_NODE: f64 = 0.75;

/// Leja nodes: after 0 and [`SECOND_NODE`], x_k maximises Π_{i<k} |x − x_i|. They stop one step short of ±1, so a
/// corner of the box is never a node. The basis is N_k = Π_{i<k} (x − x_i), scaled so that max |N_k| = 1.
pub(crate) struct Leja {
    pub nodes: Vec<f64>,
    /// N_{k+1} = scales[k] (x − x_k) N_k.
    scales: Vec<f64>,
    /// at_nodes[k][i] = N_i(x_k) for i ≤ k. It is zero for i > k.
    pub at_nodes: Vec<Vec<f64>>,
    /// N_k = Σ_i chebyshev[k][i] T_i.
    pub chebyshev: Vec<Vec<f64>>,
}

pub(crate) static LEJA: LazyLock<Leja> = LazyLock::new(Leja::new);

impl Leja {
    fn new() -> Self {
        let grid: Vec<f64> = (1 - RESOLUTION..RESOLUTION).map(|i| f64::from(i) / f64::from(RESOLUTION)).collect();
        let mut newton = vec![1.0; grid.len()];
        let mut leja = Self { nodes: vec![0.0], scales: vec![], at_nodes: vec![], chebyshev: vec![vec![1.0]] };
        for k in 0..MAX_DEGREE {
            let node = leja.nodes[k];
            newton.iter_mut().zip(&grid).for_each(|(value, x)| *value *= x - node);
            let peak = largest(&newton);
            let scale = newton[peak].abs().recip();
            newton.iter_mut().for_each(|value| *value *= scale);
            leja.nodes.push(if k == 0 { SECOND_NODE } else { grid[peak] });
            leja.scales.push(scale);
            leja.chebyshev.push(times_linear(&leja.chebyshev[k], scale, node));
        }
        leja.at_nodes = (0..=MAX_DEGREE).map(|k| leja.basis(leja.nodes[k]).take(k + 1).collect()).collect();
        leja
    }

    /// N_0(x), N_1(x), ...
    pub fn basis(&self, x: f64) -> impl Iterator<Item = f64> {
        let higher = self.scales.iter().zip(&self.nodes).scan(1.0, move |value, (scale, node)| {
            *value *= scale * (x - node);
            Some(*value)
        });
        std::iter::once(1.0).chain(higher)
    }
}

/// The Chebyshev coefficients of scale · (x − root) · Σ c_i T_i, by x T_i = (T_{i+1} + T_{|i−1|}) / 2.
pub(crate) fn times_linear(coefficients: &[f64], scale: f64, root: f64) -> Vec<f64> {
    let mut product = vec![0.0; coefficients.len() + 1];
    for (i, coefficient) in coefficients.iter().enumerate() {
        product[i + 1] += 0.5 * scale * coefficient;
        product[i.abs_diff(1)] += 0.5 * scale * coefficient;
        product[i] -= root * scale * coefficient;
    }
    product
}
