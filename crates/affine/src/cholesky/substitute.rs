//! Forward and backward substitution, and the product with a factor, on rows of `N` SIMD vectors.
//!
//! Every lane goes through the same operations in the same order, so a result does not depend on its neighbours.

use pulp::Simd;

use super::{Structure, Supernode};

/// How an entry of the factor meets a vector of right-hand sides.
pub(crate) trait Entries<S: Simd>: Copy {
    type Entry: Copy;
    fn spread(simd: S, entry: Self::Entry) -> S::f64s;
}

/// One factor serves all lanes.
#[derive(Clone, Copy)]
pub(crate) struct Shared;

/// Each lane has its own factor.
#[derive(Clone, Copy)]
pub(crate) struct ByLane;

impl<S: Simd> Entries<S> for Shared {
    type Entry = f64;
    #[inline(always)]
    fn spread(simd: S, entry: f64) -> S::f64s {
        simd.splat_f64s(entry)
    }
}

impl<S: Simd> Entries<S> for ByLane {
    type Entry = S::f64s;
    #[inline(always)]
    fn spread(_: S, entry: S::f64s) -> S::f64s {
        entry
    }
}

/// Entries are fetched about 2 to this power before their turn.
const LEAD: u32 = 10;
/// A factor of fewer bytes is in the cache already.
const CACHED: usize = 8 << 20;

/// `W` columns of a factor that the cache should load. A sweep reads short runs in several columns at once, which the
/// processor does not foresee.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
struct Ahead<T, const W: usize> {
    first: *const T,
    /// Zero if nothing is to be fetched.
    height: usize,
}

impl<T, const W: usize> Ahead<T, W> {
    /// Asks for one of the entries in `row`. The address may be anything.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn fetch(&self, row: usize) {
        #[cfg(target_arch = "x86_64")]
        if self.height > 0
            && let Some(sse) = pulp::core_arch::x86::Sse::try_new()
        {
            let entry = self.first.wrapping_add(row % W * self.height + row);
            sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(entry.cast());
        }
    }
}

/// The values of a factor, ready for substitution.
pub(crate) struct Triangle<'a, S: Simd, E: Entries<S>> {
    pub simd: S,
    pub values: &'a [E::Entry],
}

impl<S: Simd, E: Entries<S>> Triangle<'_, S, E> {
    /// x ← L⁻¹ x.
    #[inline(always)]
    pub fn forward<const N: usize>(&self, structure: &Structure, x: &mut [[S::f64s; N]]) {
        for node in structure.supernodes() {
            self.forward_through(node, 0, x);
        }
    }

    /// The steps of [`Self::forward`] for the columns of `node` from `column` on.
    #[inline(always)]
    pub fn forward_through<const N: usize>(&self, node: Supernode<'_>, mut column: usize, x: &mut [[S::f64s; N]]) {
        while column < node.width {
            column += match node.width - column {
                1 => self.forward_group::<1, N>(node, column, x),
                2 | 3 => self.forward_group::<2, N>(node, column, x),
                _ => self.forward_group::<4, N>(node, column, x),
            };
        }
    }

    /// x ← L⁻ᵀ x.
    #[inline(always)]
    pub fn backward<const N: usize>(&self, structure: &Structure, x: &mut [[S::f64s; N]]) {
        for node in structure.supernodes().rev() {
            let mut end = node.width;
            while end > 0 {
                end -= match end {
                    1 => self.backward_group::<1, N>(node, end - 1, x),
                    2 | 3 => self.backward_group::<2, N>(node, end - 2, x),
                    _ => self.backward_group::<4, N>(node, end - 4, x),
                };
            }
        }
    }

    /// x ← L x.
    #[inline(always)]
    pub fn multiply<const N: usize>(&self, structure: &Structure, x: &mut [[S::f64s; N]]) {
        for node in structure.supernodes().rev() {
            let mut end = node.width;
            while end > 0 {
                end -= match end {
                    1 => self.multiply_group::<1, N>(node, end - 1, x),
                    2 | 3 => self.multiply_group::<2, N>(node, end - 2, x),
                    _ => self.multiply_group::<4, N>(node, end - 4, x),
                };
            }
        }
    }

    /// `length` entries from row `row` of the panel, in each of `W` columns.
    #[inline(always)]
    fn part<const W: usize>(&self, node: Supernode<'_>, column: usize, row: usize, length: usize) -> [&[E::Entry]; W] {
        std::array::from_fn(|k| &self.values[node.offset + (column + k) * node.height() + row..][..length])
    }

    /// The columns that are reached soon after the `W` from `column`, in the `direction` of the sweep.
    #[inline(always)]
    fn ahead<const W: usize>(&self, node: Supernode<'_>, column: usize, direction: isize) -> Ahead<E::Entry, W> {
        if size_of_val(self.values) < CACHED {
            return Ahead { first: self.values.as_ptr(), height: 0 };
        }
        let height = node.height();
        // A whole number of columns, without a division.
        let distance = (height << (LEAD.saturating_sub(height.ilog2())).max(2)) as isize;
        let here = self.values.as_ptr().wrapping_add(node.offset + column * height);
        Ahead { first: here.wrapping_offset(direction * distance), height }
    }

    #[inline(always)]
    fn subtract<const N: usize>(&self, from: &mut [S::f64s; N], entry: E::Entry, times: [S::f64s; N]) {
        let entry = E::spread(self.simd, entry);
        for (from, times) in from.iter_mut().zip(times) {
            *from = self.simd.negate_mul_add_e_f64s(entry, times, *from);
        }
    }

    #[inline(always)]
    fn divide<const N: usize>(&self, row: &mut [S::f64s; N], pivot: E::Entry) {
        let inverse = self.simd.div_f64s(self.simd.splat_f64s(1.0), E::spread(self.simd, pivot));
        for lanes in row {
            *lanes = self.simd.mul_f64s(*lanes, inverse);
        }
    }

    #[inline(always)]
    fn forward_group<const W: usize, const N: usize>(
        &self,
        node: Supernode<'_>,
        column: usize,
        x: &mut [[S::f64s; N]],
    ) -> usize {
        let top = node.start + column;
        let square = self.part::<W>(node, column, column, W);
        let mut solved: [_; W] = std::array::from_fn(|k| x[top + k]);
        for k in 0..W {
            self.divide(&mut solved[k], square[k][k]);
            let known = solved[k];
            for later in k + 1..W {
                self.subtract(&mut solved[later], square[k][later], known);
            }
            x[top + k] = known;
        }
        self.subtract_below(node, column, solved, x);
        W
    }

    #[inline(always)]
    fn multiply_group<const W: usize, const N: usize>(
        &self,
        node: Supernode<'_>,
        column: usize,
        x: &mut [[S::f64s; N]],
    ) -> usize {
        let (top, square) = (node.start + column, self.part::<W>(node, column, column, W));
        let mut negated = [[self.simd.splat_f64s(0.0); N]; W];
        for k in 0..W {
            for lanes in 0..N {
                negated[k][lanes] = self.simd.neg_f64s(x[top + k][lanes]);
            }
            x[top + k] = [self.simd.splat_f64s(0.0); N];
            for earlier in 0..=k {
                self.subtract(&mut x[top + k], square[earlier][k], negated[earlier]);
            }
        }
        self.subtract_below(node, column, negated, x);
        W
    }

    /// Takes `W` columns times `solved` from the rows below their square.
    #[inline(always)]
    fn subtract_below<const W: usize, const N: usize>(
        &self,
        node: Supernode<'_>,
        column: usize,
        solved: [[S::f64s; N]; W],
        x: &mut [[S::f64s; N]],
    ) {
        let (top, rest) = (node.start + column, node.width - column - W);
        let (entries, rows) = (self.part::<W>(node, column, column + W, rest), &mut x[top + W..][..rest]);
        let ahead = self.ahead::<W>(node, column, 1);
        for i in 0..rest {
            ahead.fetch(column + W + i);
            let mut row = rows[i];
            for k in 0..W {
                self.subtract(&mut row, entries[k][i], solved[k]);
            }
            rows[i] = row;
        }
        let entries = self.part::<W>(node, column, node.width, node.below.len());
        for i in 0..node.below.len() {
            ahead.fetch(node.width + i);
            let target = &mut x[node.below[i] as usize];
            let mut row = *target;
            for k in 0..W {
                self.subtract(&mut row, entries[k][i], solved[k]);
            }
            *target = row;
        }
    }

    #[inline(always)]
    fn backward_group<const W: usize, const N: usize>(
        &self,
        node: Supernode<'_>,
        column: usize,
        x: &mut [[S::f64s; N]],
    ) -> usize {
        let (top, rest) = (node.start + column, node.width - column - W);
        let mut sums: [_; W] = std::array::from_fn(|k| x[top + k]);
        let entries = self.part::<W>(node, column, node.width, node.below.len());
        let ahead = self.ahead::<W>(node, column, -1);
        for i in 0..node.below.len() {
            ahead.fetch(node.width + i);
            let known = x[node.below[i] as usize];
            for k in 0..W {
                self.subtract(&mut sums[k], entries[k][i], known);
            }
        }
        let (entries, rows) = (self.part::<W>(node, column, column + W, rest), &x[top + W..][..rest]);
        for i in 0..rest {
            ahead.fetch(column + W + i);
            for k in 0..W {
                self.subtract(&mut sums[k], entries[k][i], rows[i]);
            }
        }
        let square = self.part::<W>(node, column, column, W);
        for k in (0..W).rev() {
            self.divide(&mut sums[k], square[k][k]);
            let known = sums[k];
            for earlier in 0..k {
                self.subtract(&mut sums[earlier], square[earlier][k], known);
            }
            x[top + k] = known;
        }
        W
    }
}

/// A reusable buffer that starts on a cache line, so that no SIMD vector straddles two.
#[derive(Default)]
pub(crate) struct Aligned(Vec<f64>);

impl Aligned {
    /// `length` finite or stale numbers. They keep their values between calls with the same length.
    pub fn take(&mut self, length: usize) -> &mut [f64] {
        if self.0.len() < length + 8 {
            self.0 = vec![0.0; length + 8];
        }
        let skip = self.0.as_ptr().align_offset(64).min(8);
        &mut self.0[skip..][..length]
    }
}

/// `numbers` as rows of `N` vectors.
#[inline(always)]
pub(crate) fn rows_of<S: Simd, const N: usize>(numbers: &mut [f64]) -> &mut [[S::f64s; N]] {
    S::as_mut_simd_f64s(numbers).0.as_chunks_mut().0
}
