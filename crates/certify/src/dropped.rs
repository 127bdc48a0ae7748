//! Which terms a polynomial can do without, and a bound on their sum.
//!
//! Split each index into one factor t and the rest μ, so that the sum is Σ_t φ_t D_t with D_t = Σ_μ d_tμ φ_μ.
//! For any scales s_t, Cauchy-Schwarz bounds it by √(Σ 1 / s_t²) ‖(s_t D_t)‖₂, and that norm has a Gram form. With
//! 1 / s_t² = Σ_μ |d_tμ| the result is at most the sum of all |d_tμ|, and well below it if there are many variables.

use certnet_bound::Bound;
use certnet_gpc::MultiIndex;
use faer::Mat;
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::UNDERFLOW;
use crate::dense::{largest_first, places, row_sums};
use crate::forms::tail_forms;
use crate::histogram::Histogram;
use crate::sum::{Halves, Key, Sum};

/// The most t and μ in the Gram form. Terms with a lighter one are charged at their absolute value.
const MAX_SIDES: [usize; 2] = [160, 512];

pub(crate) struct Pruned {
    pub(crate) kept: Vec<(MultiIndex, f64)>,
    /// Bounds the sum of the other terms on the cube.
    pub(crate) charge: Bound,
    /// Whether the number of terms forced that above the budget.
    pub(crate) is_cut_short: bool,
}

/// Drops as many of the smallest terms as `budget` allows, and more if over `most` are left.
pub(crate) fn prune(sums: &mut Halves, budget: f64, most: usize) -> Pruned {
    // Most terms are surely dropped, and need no sorting.
    let sizes = |sum: &Sum| Histogram::of(sum.terms().map(|term| term.1), budget);
    let (even, odd) = rayon::join(|| sizes(&sums[0]), || sizes(&sums[1]));
    let threshold = even.joined(&odd).within_budget();
    let split = |(half, sum): (usize, &mut Sum)| {
        let (tiny, kept): (Vec<_>, Vec<_>) = sum.terms().partition(|term| term.1.abs() < threshold);
        (bound(sum, &tiny), Vec::from_iter(kept.into_iter().map(|(key, value)| ((half, key), value))))
    };
    let (tiny, kept): (Vec<Bound>, Vec<_>) = sums.par_iter_mut().enumerate().map(split).unzip();
    let (tiny, mut kept) = (tiny[0] + tiny[1], kept.concat());
    kept.sort_unstable_by_key(|term| term.1.abs().to_bits());
    let mut total = tiny.get();
    let fits = |term: &&(_, f64)| {
        total += term.1.abs();
        total <= budget
    };
    let (affordable, needed) = (kept.iter().take_while(fits).count(), kept.len().saturating_sub(most));
    let charge = tiny + Bound::sum_abs(kept.drain(..affordable.max(needed)).map(|term| term.1));
    let kept = kept.into_iter().map(|((half, key), value)| (sums[half].unpack(key), value)).collect();
    Pruned { kept, charge, is_cut_short: needed > affordable }
}

/// Bounds the sum of some `terms` of `sum`, whose indices are distinct.
pub(crate) fn bound(sum: &mut Sum, terms: &[(Key, f64)]) -> Bound {
    // Each t and each μ gets a number, and its mass Σ |d_tμ|.
    let mut sides: [(HashMap<Key, u32>, Vec<f64>); 2] = Default::default();
    let split = sum.splitter();
    let number = |&(key, value): &(Key, f64)| {
        let parts = split(key);
        [0, 1].map(|side| {
            let (numbers, masses) = &mut sides[side];
            let number = *numbers.entry(parts[side]).or_insert(masses.len() as u32);
            masses.resize(numbers.len(), 0.0);
            masses[number as usize] += value.abs();
            number
        })
    };
    let numbers: Vec<[u32; 2]> = terms.iter().map(number).collect();
    let places = sides.map(|(_, masses)| places(&largest_first(&masses)));

    let [height, width] = [0, 1].map(|side| places[side].len().min(MAX_SIDES[side]));
    let mut matrix = Mat::zeros(height, width);
    let outside = |(&[t, mu], &(_, value)): (&[u32; 2], &(Key, f64))| {
        let (row, column) = (places[0][t as usize], places[1][mu as usize]);
        if row < height && column < width {
            matrix[(row, column)] = value;
            return None;
        }
        Some(value)
    };
    let others = Bound::sum_abs(numbers.iter().zip(terms).filter_map(outside));
    let masses = row_sums(&matrix);
    // 1 / s_t
    let roots: Vec<f64> = masses.iter().map(|mass| mass.sqrt().get().max(UNDERFLOW)).collect();
    for column in 0..width {
        matrix.col_as_slice_mut(column).iter_mut().zip(&roots).for_each(|(entry, root)| *entry /= root);
    }
    // The products' rounding is at most γ Σ_t (s_t Σ_μ |d_tμ|)², and so γ Σ |d_tμ|.
    let mass: Bound = masses.into_iter().sum();
    let rounding = Bound::gamma(height + 8) * mass + Bound::of(UNDERFLOW * UNDERFLOW);
    let form = tail_forms(&matrix, &Vec::from_iter(0..width), &[0, height])[0] + rounding;
    others + mass.min(Bound::norm(roots) * form.sqrt())
}
