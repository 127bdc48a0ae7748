//! How large a solution V c(y) can be on the cube, and how large any part of it can be.
//!
//! The basis is close to orthogonal in the energy of A_0, so the part on some vectors has about the energy
//! Σ d_a c_a(y)², with d_a = v_aᵀ A_0 v_a. Entry by entry that is at most Σ d_a σ_a². But many small coefficients
//! cannot peak together, and the Gram form Σ_μ Σ_ν |Σ_a d_a c_μa c_νa| is several times smaller. It is computed for
//! a ladder of *tails*: all the vectors from some place on, in order of size.

use certnet_bound::Bound;
use faer::Mat;

use crate::UNDERFLOW;
use crate::dense::{dot, largest_first, numbers, places, row_sums};
use crate::forms::tail_forms;
use crate::space::Space;

/// The most members of a set that enter the Gram form. The others are bounded entry by entry.
const MAX_MEMBERS: usize = 1024;

pub(crate) struct Sizes<'s> {
    pub(crate) space: &'s Space<'s>,
    /// σ_a ≥ |c_a|.
    pub(crate) amplitudes: Vec<Bound>,
    /// d_a σ_a².
    squares: Vec<Bound>,
    /// The vectors, largest first.
    pub(crate) order: Vec<usize>,
    /// Where each vector is in that order.
    pub(crate) places: Vec<usize>,
    /// Rising places, from 0 to the rank.
    pub(crate) cuts: Vec<usize>,
    /// Bounds Σ d_a c_a² over the tail from each cut.
    forms: Vec<Bound>,
}

impl<'s> Sizes<'s> {
    /// The sizes of any c within `amplitudes`.
    pub(crate) fn within(space: &'s Space<'s>, amplitudes: Vec<Bound>) -> Self {
        let rank = space.rank();
        let squares: Vec<_> =
            (0..rank).map(|a| Bound::of(space.energy(a, a)) * amplitudes[a] * amplitudes[a]).collect();
        let order = largest_first(&numbers(&squares));
        let ladder = std::iter::successors(Some(0), |cut| Some(cut + 1 + cut / 3));
        let cuts: Vec<usize> = ladder.take_while(|&cut| cut < rank).chain([rank]).collect();
        let forms = cuts.iter().map(|&cut| order[cut..].iter().map(|&a| squares[a]).sum()).collect();
        Self { space, amplitudes, squares, places: places(&order), order, cuts, forms }
    }

    /// The sizes of c(y) = Σ c_μ φ_μ(y), with c_μ as column μ.
    pub(crate) fn of(space: &'s Space<'s>, coefficients: &Mat<f64>) -> Self {
        let mut sizes = Self::within(space, row_sums(coefficients));
        let Self { order, cuts, amplitudes, squares, .. } = &sizes;
        let (rank, members) = (order.len(), coefficients.ncols());
        let scaled = Mat::from_fn(rank, members, |at, mu| {
            space.energy(order[at], order[at]).abs().sqrt() * coefficients[(order[at], mu)]
        });
        let small_half = |mu: usize| &scaled.col_as_slice(mu)[rank / 2..];
        let by_size = largest_first(&Vec::from_iter((0..members).map(|mu| dot(small_half(mu), small_half(mu)))));
        let (listed, others) = by_size.split_at(members.min(MAX_MEMBERS));
        let sums = tail_forms(&scaled, listed, cuts);

        // The pairs of members that are not both listed add at most 2 d_a σ_a Σ_(others) |c_μa| for each a, and the
        // rounding of a product is at most γ times its absolute sum.
        let unlisted = |a: usize| Bound::sum_abs(others.iter().map(|&mu| coefficients[(a, mu)]));
        let slack = |&a: &usize| {
            Bound::of(2.0 * space.energy(a, a)) * amplitudes[a] * unlisted(a)
                + Bound::gamma(rank + cuts.len() + 8) * squares[a]
                + Bound::of(UNDERFLOW * UNDERFLOW)
        };
        let slacks: Vec<Bound> = order.iter().map(slack).collect();
        for ((form, &cut), sum) in sizes.forms.iter_mut().zip(&sizes.cuts).zip(sums) {
            *form = form.min(sum + slacks[cut..].iter().copied().sum());
        }
        sizes
    }

    /// Bounds √(vᵀ A_0 v) for v = Σ c_a v_a, over the `listed` vectors or any subset of them.
    pub(crate) fn norm(&self, listed: &[usize]) -> Bound {
        let diagonal = self.diagonals(listed.iter().copied()).last().unwrap_or(Bound::ZERO);
        let row = |&a: &usize| {
            let others =
                listed.iter().filter(|&&b| b != a).map(|&b| self.space.energy(b, a) * self.amplitudes[b].get());
            self.amplitudes[a] * (Bound::after_rounding(Bound::sum_abs(others).get(), 1) + Bound::of(f64::MIN_POSITIVE))
        };
        let error: Bound = listed.iter().map(|&a| self.amplitudes[a] * self.space.profiles[a].projection_error).sum();
        let length: Bound = listed.iter().map(|&a| self.rough_size(a)).sum();
        (diagonal + listed.iter().map(row).sum() + error * error + self.space.roughness * length * length).sqrt()
    }

    /// What the roughness of an entry is multiplied by, for the vector a. A lift has no rough entries.
    pub(crate) fn rough_size(&self, a: usize) -> Bound {
        if a < self.space.lifts() { Bound::ZERO } else { self.amplitudes[a] * self.space.length(a) }
    }

    /// Bounds Σ d_a c_a² over the first one, two, … of some vectors: by a tail, and one by one before its cut.
    pub(crate) fn diagonals(&self, vectors: impl Iterator<Item = usize>) -> impl Iterator<Item = Bound> {
        vectors.scan(self.forms.clone(), |sums, a| {
            let before = self.cuts.iter().zip(&mut *sums).filter(|&(&cut, _)| self.places[a] < cut);
            before.for_each(|(_, sum)| *sum += self.squares[a]);
            sums.iter().copied().reduce(Bound::min)
        })
    }
}
