//! The straight-line program that polynomials and networks both compile to.

use std::ops::Range;
use std::sync::Arc;

use pulp::Simd;

use crate::tile::{Tile, tile};

/// A weight, and the place of the value that it multiplies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub place: u32,
    pub weight: f64,
}

/// What a step does with its sum s. The operands are places.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Finish {
    /// s
    Plain,
    /// max(s, 0)
    Relu,
    /// s · a
    Times(u32),
    /// s · a + b
    TimesPlus(u32, u32),
    /// s · a − b
    TimesMinus(u32, u32),
    /// max(s, a)
    Max(u32),
    /// min(s, a)
    Min(u32),
}

impl Finish {
    /// This operation with each operand replaced.
    pub fn map(self, mut replace: impl FnMut(u32) -> u32) -> Self {
        match self {
            Self::Plain | Self::Relu => self,
            Self::Times(a) => Self::Times(replace(a)),
            Self::TimesPlus(a, b) => Self::TimesPlus(replace(a), replace(b)),
            Self::TimesMinus(a, b) => Self::TimesMinus(replace(a), replace(b)),
            Self::Max(a) => Self::Max(replace(a)),
            Self::Min(a) => Self::Min(replace(a)),
        }
    }

    /// The operand that the sum is multiplied by, if any.
    #[inline(always)]
    pub fn factor(self) -> Option<u32> {
        match self {
            Self::Times(a) | Self::TimesPlus(a, _) | Self::TimesMinus(a, _) => Some(a),
            _ => None,
        }
    }

    /// The step's value.
    #[inline(always)]
    pub fn apply<S: Simd, const N: usize>(self, simd: S, sum: Tile<S, N>, values: &[Tile<S, N>]) -> Tile<S, N> {
        match self {
            Self::Plain => sum,
            Self::Relu => tile!(i => simd.max_f64s(sum[i], simd.splat_f64s(0.0))),
            Self::Times(a) => tile!(i => simd.mul_f64s(sum[i], values[a as usize][i])),
            Self::TimesPlus(a, b) => {
                tile!(i => simd.mul_add_e_f64s(sum[i], values[a as usize][i], values[b as usize][i]))
            }
            Self::TimesMinus(a, b) => {
                tile!(i => simd.mul_add_e_f64s(sum[i], values[a as usize][i], simd.neg_f64s(values[b as usize][i])))
            }
            Self::Max(a) => tile!(i => simd.max_f64s(sum[i], values[a as usize][i])),
            Self::Min(a) => tile!(i => simd.min_f64s(sum[i], values[a as usize][i])),
        }
    }
}

/// values\[target\] = finish(bias + Σ terms).
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub bias: f64,
    pub terms: Range<u32>,
    pub finish: Finish,
    pub target: u32,
}

/// Steps over numbered places, of which the first hold the inputs.
///
/// Invariant: a step reads only inputs and the targets of earlier steps. Until [`Tape::reusing_places`], step i
/// writes place `inputs + i`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tape {
    pub inputs: usize,
    pub places: usize,
    pub steps: Vec<Step>,
    pub terms: Vec<Term>,
    pub outputs: Vec<u32>,
    /// Whether any step multiplies two values.
    pub multiplies: bool,
}

impl Tape {
    pub fn new(inputs: usize) -> Self {
        Self { inputs, places: inputs, ..Self::default() }
    }

    /// Adds a step, and returns the place of its value.
    pub fn push(&mut self, bias: f64, terms: impl IntoIterator<Item = Term>, finish: Finish) -> u32 {
        let count = |number: usize| u32::try_from(number).expect("a model of 2^32 weights does not fit in memory");
        let (start, target) = (count(self.terms.len()), count(self.places));
        self.terms.extend(terms);
        self.steps.push(Step { bias, terms: start..count(self.terms.len()), finish, target });
        self.places += 1;
        self.multiplies |= finish.factor().is_some();
        target
    }

    #[inline(always)]
    pub fn terms_of(&self, step: &Step) -> &[Term] {
        &self.terms[step.terms.start as usize..step.terms.end as usize]
    }

    /// Calls `visit` with each place that `step` reads.
    pub fn for_each_operand(&self, step: &Step, mut visit: impl FnMut(u32)) {
        self.terms_of(step).iter().for_each(|term| visit(term.place));
        step.finish.map(|place| {
            visit(place);
            place
        });
    }

    /// bias + Σ terms.
    #[inline(always)]
    pub fn sum<S: Simd, const N: usize>(&self, simd: S, step: &Step, values: &[Tile<S, N>]) -> Tile<S, N> {
        let mut sum = [simd.splat_f64s(step.bias); N];
        for term in self.terms_of(step) {
            let (weight, value) = (simd.splat_f64s(term.weight), &values[term.place as usize]);
            sum = tile!(i => simd.mul_add_e_f64s(weight, value[i], sum[i]));
        }
        sum
    }

    /// Runs every step.
    #[inline(always)]
    pub fn run<S: Simd, const N: usize>(&self, simd: S, values: &mut [Tile<S, N>]) {
        for step in &self.steps {
            values[step.target as usize] = step.finish.apply(simd, self.sum(simd, step, values), values);
        }
    }

    /// The same program on as few places as its order allows, so that they stay in the cache.
    pub fn reusing_places(self) -> Arc<Self> {
        let mut readers = vec![0_u32; self.places];
        self.outputs.iter().for_each(|&place| readers[place as usize] += 1);
        for step in &self.steps {
            self.for_each_operand(step, |place| readers[place as usize] += 1);
        }
        let mut tape = Self { places: self.inputs, ..self };
        let mut moved: Vec<u32> = (0..tape.inputs as u32).collect();
        let mut free = Vec::new();
        for step in &mut tape.steps {
            let mut read = |place: u32| {
                readers[place as usize] -= 1;
                if readers[place as usize] == 0 {
                    free.push(moved[place as usize]);
                }
                moved[place as usize]
            };
            for term in &mut tape.terms[step.terms.start as usize..step.terms.end as usize] {
                term.place = read(term.place);
            }
            step.finish = step.finish.map(read);
            step.target = free.pop().unwrap_or_else(|| {
                tape.places += 1;
                tape.places as u32 - 1
            });
            moved.push(step.target);
        }
        tape.outputs.iter_mut().for_each(|place| *place = moved[*place as usize]);
        Arc::new(tape)
    }
}
