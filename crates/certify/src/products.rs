//! Expands Σ_ν Σ_μ (a_ν · b_μ) φ_ν φ_μ, and charges the many small products in place of adding them.

use std::time::Instant;

use certnet_bound::Bound;
use certnet_gpc::MultiIndex;
use faer::Mat;
use rayon::prelude::*;

use crate::Shortfall;
use crate::dense::{absolute, absolute_dot, entries, gather, largest_first, numbers, product, row_sums};
use crate::histogram::Histogram;
use crate::lanes::vectorised;
use crate::sum::{Halves, Packed, Sum, branches, parity};

/// Left factors of similar size share a block, which meets only the right factors that matter to it.
const BLOCK: usize = 32;
/// The multiplications that one pass over the blocks of one parity may take.
const MAX_PASS_WORK: usize = 1 << 34;
/// The additions of the first pass. Each later pass triples their total, while the limits allow.
const FIRST_PASS: usize = 1 << 21;
/// A sum stops growing near this many distinct terms, which take about 1 GB.
const MAX_TERMS: usize = 16_000_000;

/// A vector-valued polynomial: one index for each column.
pub(crate) struct Factors<'a> {
    pub(crate) indices: Vec<&'a MultiIndex>,
    pub(crate) vectors: &'a Mat<f64>,
}

/// What an expansion left out.
pub(crate) struct Skipped {
    pub(crate) charge: Bound,
    pub(crate) shortfall: Option<Shortfall>,
}

struct Block {
    left: Vec<usize>,
    right: Vec<usize>,
}

/// A block multiplied out.
struct Products {
    left: Vec<Packed>,
    right: Vec<Packed>,
    /// A column for each left factor.
    values: Mat<f64>,
}

impl Products {
    /// Shows, for each left factor, the products whose terms are at least `floor` in size. Returns the sum of the other
    /// products' sizes.
    fn for_each_from(&self, floor: f64, mut visit: impl FnMut(&mut Vec<(Packed, Packed, f64)>)) -> f64 {
        let masks: Vec<u64> = self.right.iter().map(|b| b.branching).collect();
        let (mut small, mut large) = (0.0, Vec::new());
        let mut rest = vec![0.0; masks.len()];
        vectorised(
            #[inline(always)]
            || {
                for (column, &a) in self.left.iter().enumerate() {
                    let values = self.values.col_as_slice(column);
                    // Without branches, since which products are large cannot be predicted.
                    for (first, values) in (0..).step_by(64).zip(values.chunks(64)) {
                        let mut chosen = 0u64;
                        for (at, ((value, &mask), rest)) in
                            values.iter().zip(&masks[first..]).zip(&mut rest[first..]).enumerate()
                        {
                            let is_large =
                                (value.abs() >= floor * branches(a.branching, mask)) & (value.abs() < f64::INFINITY);
                            chosen |= u64::from(is_large) << at;
                            *rest += if is_large { 0.0 } else { value.abs() };
                        }
                        while chosen != 0 {
                            let at = chosen.trailing_zeros() as usize;
                            large.push((a, self.right[first + at], values[at]));
                            chosen &= chosen - 1;
                        }
                    }
                    visit(&mut large);
                    large.clear();
                }
                small = rest.iter().sum();
            },
        );
        small
    }
}

/// The products that belong to one half of a sum.
struct Half<'a> {
    sides: [&'a Factors<'a>; 2],
    packed: [Vec<Packed>; 2],
    blocks: Vec<Block>,
    sum: &'a mut Sum,
}

impl<'a> Half<'a> {
    /// The left factors of each of the `blocks` have one parity.
    fn new(sides: [&'a Factors<'a>; 2], blocks: &[Block], (half, sum): (usize, &'a mut Sum)) -> Self {
        let parities: Vec<usize> = sides[1].indices.iter().map(|index| parity(index)).collect();
        let own_part = |block: &Block| {
            let wanted = half ^ parity(sides[0].indices[block.left[0]]);
            let right: Vec<usize> = block.right.iter().copied().filter(|&mu| parities[mu] == wanted).collect();
            (!right.is_empty()).then(|| Block { left: block.left.clone(), right })
        };
        let packed = sides.map(|side| Vec::from_iter(side.indices.iter().map(|index| sum.pack(index))));
        Self { sides, packed, blocks: blocks.iter().filter_map(own_part).collect(), sum }
    }

    fn form(&self, block: &Block) -> Products {
        let [left, right] = [(0, &block.left), (1, &block.right)].map(|(side, listed)| {
            let vectors = gather(self.sides[side].vectors, listed.iter().copied());
            (listed.iter().map(|&at| self.packed[side][at]).collect(), vectors)
        });
        Products { left: left.0, right: right.0, values: product(right.1.transpose(), left.1.as_ref()) }
    }

    /// The sizes of the terms, from a few blocks.
    fn sample(&self, budget: f64) -> Histogram {
        let (mut histogram, stride) = (Histogram::new(budget), self.blocks.len().div_ceil(16).max(1));
        for block in self.blocks.iter().skip(stride / 2).step_by(stride) {
            self.form(block).for_each_from(
                0.0,
                #[inline(always)]
                |products| {
                    for &(a, b, value) in &*products {
                        histogram.add(value / a.branches(b), stride as f64 * a.branches(b));
                    }
                },
            );
        }
        histogram
    }

    /// Adds the products whose terms are from `floor` up to `ceiling` in size, and bounds the sum of those below.
    /// Every pass computes the same values.
    fn pass(&mut self, floor: f64, ceiling: f64) -> Bound {
        let mut below = Bound::ZERO;
        for block in &self.blocks {
            let small = self.form(block).for_each_from(
                floor,
                #[inline(always)]
                |products| {
                    if ceiling.is_finite() {
                        products.retain(|&(a, b, value)| value.abs() < ceiling * a.branches(b));
                    }
                    self.sum.add_products(products);
                },
            );
            below += Bound::after_rounding(small, block.left.len() + block.right.len());
        }
        below
    }
}

/// Adds the products to `sums`, except small ones whose absolute values total about `budget`.
pub(crate) fn expand(
    left: &Factors<'_>,
    right: &Factors<'_>,
    budget: f64,
    deadline: Instant,
    sums: &mut Halves,
) -> Skipped {
    let plan_for = |half: usize| {
        let listed: Vec<usize> = (0..left.indices.len()).filter(|&nu| parity(left.indices[nu]) == half).collect();
        plan(left.vectors, &listed, right.vectors, budget / 6.0)
    };
    let ((mut blocks, even), (others, odd)) = rayon::join(|| plan_for(0), || plan_for(1));
    blocks.extend(others);
    let (never_formed, rest) = (even + odd, (budget - (even + odd).get()).max(budget / 3.0));
    let start_half = |half| {
        let half = Half::new([left, right], &blocks, half);
        (half.sample(rest), half)
    };
    let (samples, mut halves): (Vec<_>, Vec<_>) = sums.par_iter_mut().enumerate().map(start_half).unzip();
    let histogram = samples[0].joined(&samples[1]);
    let wanted = histogram.within_budget();

    let (mut ceiling, mut done, mut additions) = (f64::INFINITY, 0, FIRST_PASS);
    loop {
        let (start, floor) = (Instant::now(), wanted.max(histogram.keeping(additions)));
        let below: Vec<Bound> = halves.par_iter_mut().map(|half| half.pass(floor, ceiling)).collect();
        // As many more additions as the time allows at this pass's rate, with a margin for the growing table.
        let time = deadline.saturating_duration_since(Instant::now()).div_duration_f64(start.elapsed());
        let more = ((0.7 * time * (additions - done) as f64) as usize).min(2 * additions);
        let shortfall = if floor <= wanted {
            None
        } else if 2 * halves.iter().map(|half| half.sum.len()).sum::<usize>() > MAX_TERMS {
            Some(Shortfall::Memory)
        } else if time < 1.5 || more < additions / 8 {
            Some(Shortfall::Time)
        } else {
            (ceiling, done, additions) = (floor, additions, additions + more);
            continue;
        };
        return Skipped { charge: never_formed + below[0] + below[1], shortfall };
    }
}

/// The blocks to multiply for the `listed` left factors, and a bound on Σ |a_ν · b_μ| over the other pairs, which is about `budget`.
fn plan(left: &Mat<f64>, listed: &[usize], right: &Mat<f64>, budget: f64) -> (Vec<Block>, Bound) {
    let amplitudes = numbers(&row_sums(right));
    let sizes: Vec<f64> = listed.iter().map(|&nu| absolute_dot(left.col_as_slice(nu), &amplitudes)).collect();
    let order: Vec<usize> = largest_first(&sizes).into_iter().map(|at| listed[at]).collect();
    // Wider blocks keep the table of charges small.
    let width = BLOCK.max((left.ncols() * right.ncols()) >> 24);
    let mut magnitudes = Mat::zeros(left.nrows(), order.len().div_ceil(width));
    for (at, &nu) in order.iter().enumerate() {
        let sums = magnitudes.col_as_slice_mut(at / width);
        sums.iter_mut().zip(left.col_as_slice(nu)).for_each(|(sum, entry): (&mut f64, _)| *sum += entry.abs());
    }
    let charges = product(absolute(right).transpose(), magnitudes.as_ref());
    let histogram = Histogram::of(entries(&charges), budget);
    let threshold = histogram.within_budget().max(histogram.keeping(MAX_PASS_WORK / (width * (left.nrows() + 32))));

    let (mut blocks, mut never_formed) = (Vec::new(), Bound::ZERO);
    for (at, members) in order.chunks(width).enumerate() {
        let charges = charges.col_as_slice(at);
        let (right, small): (Vec<usize>, Vec<usize>) = (0..charges.len()).partition(|&mu| charges[mu] >= threshold);
        never_formed +=
            Bound::after_rounding(small.iter().map(|&mu| charges[mu]).sum(), small.len() + width + left.nrows() + 1);
        if !right.is_empty() {
            blocks.push(Block { left: members.to_vec(), right });
        }
    }
    (blocks, never_formed)
}
