//! The product of a matrix of weights and a panel, which is a matrix of few columns.

use pulp::{Arch, Simd, WithSimd};

use super::memory::prefetch;

/// The columns of a panel: a few positions, each with its lanes.
pub(super) const WIDTH: usize = 32;

pub(super) type Row = [f32; WIDTH];

/// How far ahead the weights are fetched, in entries.
const LEAD: usize = 1024;

/// The rows of weights whose sums fill the registers, at two vectors a row.
const fn block<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 8 } else { 6 }
}

/// Weights in the order that the product reads them: by block of rows, then by column.
#[derive(Clone, Debug)]
pub(super) struct Packed {
    arch: Arch,
    columns: usize,
    entries: Vec<f32>,
}

impl Packed {
    pub fn new(rows: usize, columns: usize, weight: impl Fn(usize, usize) -> f32) -> Self {
        Self::for_arch(Arch::new(), rows, columns, weight)
    }

    fn for_arch(arch: Arch, rows: usize, columns: usize, weight: impl Fn(usize, usize) -> f32) -> Self {
        let block = arch.dispatch(Block);
        let mut entries = vec![0.0; rows.next_multiple_of(block) * columns];
        for (first, entries) in (0..rows).step_by(block).zip(entries.chunks_mut(block * columns)) {
            for (column, entries) in entries.chunks_mut(block).enumerate() {
                (first..rows).zip(entries).for_each(|(row, entry)| *entry = weight(row, column));
            }
        }
        Self { arch, columns, entries }
    }

    /// Overwrites `product`, which has the rows of the weights. `meanwhile(share)` hears of each step, so that it can
    /// fetch memory while the processor is busy.
    pub fn multiply(&self, panel: &[Row], product: &mut [Row], meanwhile: &mut dyn FnMut(f32)) {
        self.arch.dispatch(Product { weights: &self.entries, panel: &panel[..self.columns], product, meanwhile });
    }
}

struct Block;

impl WithSimd for Block {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        block::<S>()
    }
}

struct Product<'a> {
    weights: &'a [f32],
    panel: &'a [Row],
    product: &'a mut [Row],
    meanwhile: &'a mut dyn FnMut(f32),
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if block::<S>() == 8 { self.run::<S, 8>(simd) } else { self.run::<S, 6>(simd) }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn run<S: Simd, const BLOCK: usize>(self, simd: S) {
        let blocks = self.weights.as_chunks::<BLOCK>().0.chunks_exact(self.panel.len());
        let count = blocks.len() as f32;
        for (step, (weights, product)) in blocks.zip(self.product.chunks_mut(BLOCK)).enumerate() {
            (self.meanwhile)((step + 1) as f32 / count);
            for pair in 0..WIDTH / S::F32_LANES / 2 {
                let mut sums = [[simd.splat_f32s(0.0); 2]; BLOCK];
                for (weights, row) in weights.iter().zip(self.panel) {
                    prefetch(weights.as_ptr().wrapping_add(LEAD));
                    let x = S::as_simd_f32s(row).0.as_chunks::<2>().0[pair];
                    for at in 0..BLOCK {
                        let weight = simd.splat_f32s(weights[at]);
                        sums[at][0] = simd.mul_add_e_f32s(weight, x[0], sums[at][0]);
                        sums[at][1] = simd.mul_add_e_f32s(weight, x[1], sums[at][1]);
                    }
                }
                for (at, sums) in sums.into_iter().enumerate() {
                    if let Some(row) = product.get_mut(at) {
                        S::as_mut_simd_f32s(row).0.as_chunks_mut::<2>().0[pair] = sums;
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_product() {
        let mut archs = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        archs.extend(pulp::x86::V3::try_new().map(Arch::V3));
        let weight = |row: usize, column: usize| (row * row + 3 * column) as f32 - 40.0;
        let panel: [Row; 5] = std::array::from_fn(|row| std::array::from_fn(|at| (row * at % 7) as f32));
        let entry = |row, at: usize| (0..5).map(|k| weight(row, k) * panel[k][at]).sum();
        let expected: [Row; 19] = std::array::from_fn(|row| std::array::from_fn(|at| entry(row, at)));
        for arch in archs {
            let mut product = [[f32::NAN; WIDTH]; 19];
            Packed::for_arch(arch, 19, 5, weight).multiply(&panel, &mut product, &mut |_| {});
            assert_eq!(product, expected, "{arch:?}");
        }
    }
}
