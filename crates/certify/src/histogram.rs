//! Thresholds that leave out many small numbers, found without sorting them.

/// Bins are the leading bits of a double: eight to an octave.
const SHIFT: u32 = 49;
/// The bins span 64 octaves around the budget. Numbers beyond them fall into the first or the last.
const BINS: usize = 512;

/// The sums and counts of positive numbers by size. A threshold only steers: callers charge what they leave out.
pub(crate) struct Histogram {
    budget: f64,
    first: u64,
    bins: [(f64, f64); BINS],
}

impl Histogram {
    /// An empty histogram, for leaving out numbers whose sum is at most `budget`.
    pub(crate) fn new(budget: f64) -> Self {
        let budget = budget.clamp(1e-280, 1e280);
        Self { budget, first: (budget.to_bits() >> SHIFT) - 5 * BINS as u64 / 8, bins: [(0.0, 0.0); BINS] }
    }

    /// The histogram of `sizes`.
    pub(crate) fn of(sizes: impl IntoIterator<Item = f64>, budget: f64) -> Self {
        let mut histogram = Self::new(budget);
        sizes.into_iter().for_each(|size| histogram.add(size, 1.0));
        histogram
    }

    /// Counts |`size`| as `copies` numbers.
    #[inline]
    pub(crate) fn add(&mut self, size: f64, copies: f64) {
        let size = size.abs();
        let bin = &mut self.bins[((size.to_bits() >> SHIFT).saturating_sub(self.first) as usize).min(BINS - 1)];
        *bin = (bin.0 + copies * size, bin.1 + copies);
    }

    /// The numbers of this histogram and of another with the same budget.
    pub(crate) fn joined(&self, other: &Self) -> Self {
        let bins = std::array::from_fn(|at| (self.bins[at].0 + other.bins[at].0, self.bins[at].1 + other.bins[at].1));
        Self { bins, ..*self }
    }

    fn lower_edge(&self, bin: usize) -> f64 {
        f64::from_bits((self.first + bin as u64) << SHIFT)
    }

    /// A positive threshold, as high as the budget allows for the sum of the numbers below it.
    pub(crate) fn within_budget(&self) -> f64 {
        let mut sum = 0.0;
        let exceeds = |bin: &(f64, f64)| {
            sum += bin.0;
            sum > self.budget
        };
        self.lower_edge(self.bins.iter().position(exceeds).unwrap_or(BINS - 1))
    }

    /// A threshold that at most `count` numbers reach, unless they are far above the budget. Zero if all may stay.
    pub(crate) fn keeping(&self, count: usize) -> f64 {
        let mut kept = 0.0;
        let exceeds = |bin: &(f64, f64)| {
            kept += bin.1;
            kept > count as f64
        };
        self.bins.iter().rev().position(exceeds).map_or(0.0, |from_top| self.lower_edge(BINS - from_top.max(1)))
    }
}
