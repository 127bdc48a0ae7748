//! One solution as U(y) = V c(y), with a bound η on its residual, and the greedy step that lowers η.
//!
//! Nothing that chooses here is part of the proof: η is measured afresh after each step.

use std::time::{Duration, Instant};

use certnet_bound::Bound;
use certnet_gpc::Basis;

use crate::Shortfall;
use crate::directions::directions;
use crate::frame::Frame;
use crate::groups::depth;
use crate::residual::Residual;
use crate::series::Series;
use crate::setting::Setting;
use crate::sizes::Sizes;
use crate::space::Space;

/// The bytes that one expansion may hold. A build holds two at a time.
pub(crate) const MEMORY_LIMIT: usize = 2 << 30;

/// A step lowers η by at most this factor, since it can only choose among the terms that it has measured.
const STRIDE: f64 = 4.0;

/// Shares of a step's goal: for the terms beyond the set, for those inside it, and for the omitted pairs. They add to
/// more than one, since the first two are partly orthogonal.
const MARGIN_SHARE: f64 = 0.37;
const INSIDE_SHARE: f64 = 0.42;
const OMITTED_SHARE: f64 = 0.35;
/// The share that the iteration for the coefficients may leave.
const ITERATION_SHARE: f64 = 0.05;
/// If the gathered exits take a larger share, more of them become terms of their own.
const GATHERED_SHARE: f64 = 0.35;
/// Each member of the set gives this many exits that are terms of their own.
const EXPLICIT: f64 = 3.5;
/// The share for the inner products that are taken in single precision. It adds in squares.
const SINGLE_SHARE: f64 = 0.2;
/// A group of terms is projected on a vector if their pairs could add this share.
const PROJECTED_SHARE: f64 = 0.04;
/// Rough projections steer well enough for vectors up to this many times the last goal.
const SMALL_SIZE: f64 = 1000.0;
/// A new vector's amplitude is guessed to be this share of η.
const NEW_SHARE: f64 = 0.5;
/// The set aims lower than the basis by up to this factor, since the basis follows only what has been measured.
const LEAD: f64 = 2.0;

/// Each step that finds no better η aims lower. After this many, there is taken to be none.
const MAX_IDLE_STEPS: i32 = 16;

pub(crate) struct Expansion<'a> {
    pub(crate) space: Space<'a>,
    pub(crate) series: Series,
    frame: Frame,
    residual: Residual,
    /// η ≥ sup_y ‖r(y)‖_*.
    pub(crate) eta: Bound,
    /// The same for the terms beyond the set, as if the solves inside it were exact.
    pub(crate) eta_beyond: Bound,
    /// η before the first step.
    pub(crate) first_eta: Bound,
    /// The parts of η that no step lowers.
    unlisted: Bound,
    pub(crate) rounding: Bound,
    /// How many exits are terms of their own.
    explicit: usize,
    last_step: Duration,
    best_eta: f64,
    idle_steps: i32,
    is_full: bool,
}

impl<'a> Expansion<'a> {
    pub(crate) fn new(setting: &Setting<'_>, space: Space<'a>, basis: Basis) -> Self {
        let start = Instant::now();
        let series = Series::new(basis, &space, 1e-12 * space.loads.norm_l2());
        let frame = Frame::new(setting, &space);
        let finite_actions = space.profiles.iter().zip(series.amplitudes()).map(|(profile, amplitude)| {
            amplitude.get() * profile.actions[1..].iter().map(|x| x.get()).filter(|x| x.is_finite()).sum::<f64>()
        });
        let guess: f64 = finite_actions.sum();
        let mut expansion = Self {
            residual: Residual::new(&frame, &series, 0, guess),
            space,
            series,
            frame,
            eta: Bound::INFINITE,
            eta_beyond: Bound::INFINITE,
            first_eta: Bound::INFINITE,
            unlisted: Bound::ZERO,
            rounding: Bound::ZERO,
            explicit: 0,
            last_step: Duration::ZERO,
            best_eta: f64::INFINITY,
            idle_steps: 0,
            is_full: false,
        };
        expansion.measure(setting, guess / STRIDE, 0.0);
        (expansion.first_eta, expansion.last_step) = (expansion.eta, start.elapsed());
        expansion
    }

    /// How many vectors have been whitened: a measure of the work so far.
    pub(crate) fn columns(&self) -> usize {
        self.frame.columns()
    }

    /// Frees the memory that only further steps would need.
    pub(crate) fn retire(&mut self) {
        self.frame.clear();
        self.is_full = true;
    }

    /// Why no further step should start, if it must end by `deadline`.
    pub(crate) fn obstacle(&self, deadline: Instant) -> Option<Shortfall> {
        // A step may double the terms and the columns.
        let next_bytes = self.space.bytes() + self.frame.bytes() + 4 * self.residual.bytes();
        if self.idle_steps >= MAX_IDLE_STEPS || (self.unlisted + self.rounding).get() > 0.7 * self.eta.get() {
            Some(Shortfall::floor(self.unlisted, self.rounding))
        } else if self.is_full || next_bytes > MEMORY_LIMIT {
            Some(Shortfall::Memory)
        } else {
            (Instant::now() + 3 * self.last_step > deadline).then_some(Shortfall::Time)
        }
    }

    /// One step of several equal ones towards η = `goal`.
    pub(crate) fn step(&mut self, setting: &Setting<'_>, goal: f64) {
        let (start, eta) = (Instant::now(), self.eta.get());
        let floor = (self.unlisted + self.rounding).get();
        let (excess, wanted) = (eta - floor, (goal - floor).max(0.3 * floor));
        let steps = (excess / wanted).log(STRIDE).ceil().max(1.0);
        let goal = excess * (wanted / excess).min(0.9).powf(steps.recip()) * 0.8f64.powi(self.idle_steps);

        let last_goal = wanted.min(goal);
        let beyond = MARGIN_SHARE * last_goal.max(goal / LEAD);
        let joining = self.residual.largest_margin(beyond, 2 * self.series.set.len() + 64);
        self.extend_space(setting, &joining, goal, last_goal);
        let terms = &self.residual.terms;
        self.series.grow(joining.iter().map(|row| &terms.margin[row - terms.inside]));
        self.series.solve(&self.space, ITERATION_SHARE * goal);
        if self.residual.gathered > GATHERED_SHARE * goal {
            self.explicit *= 2;
        }
        self.measure(setting, goal, last_goal);
        let eta = self.eta.get();
        (self.best_eta, self.idle_steps) =
            if eta < 0.99 * self.best_eta { (eta, 0) } else { (self.best_eta, self.idle_steps + 1) };
        self.last_step = start.elapsed();
    }

    /// Adds basis vectors for the terms inside the set and those `joining` it, and projects what matters at this `goal`.
    fn extend_space(&mut self, setting: &Setting<'_>, joining: &[usize], goal: f64, last_goal: f64) {
        let (centre, most) = (self.frame.columns_of(0), self.space.rank() + 32);
        let known = centre.start + self.space.lifts()..centre.end;
        let mixes = directions(&self.residual, &self.frame, known, joining, INSIDE_SHARE * goal, most);
        if mixes.ncols() > 0 {
            self.space.extend(setting, setting.solve(self.frame.combine(setting, &mixes)));
        }
        // In the energy norm, since a lift is not normalised.
        let size = |(a, amplitude): (usize, Bound)| amplitude.get() * self.space.energy(a, a).abs().sqrt();
        let mut sizes: Vec<f64> = self.series.amplitudes().into_iter().enumerate().map(size).collect();
        sizes.resize(self.space.rank(), NEW_SHARE * self.eta.get());
        let depth = |&size: &f64| depth(&setting.groups, PROJECTED_SHARE * goal / size);
        let small = Vec::from_iter(sizes.iter().map(|&size| size < SMALL_SIZE * last_goal));
        self.space.project(setting, &Vec::from_iter(sizes.iter().map(depth)), &small);
    }

    /// Finds η, with the pairs that matter at this `goal`, and inner products that will serve until `last_goal`.
    fn measure(&mut self, setting: &Setting<'_>, goal: f64, last_goal: f64) {
        let sizes = Sizes::of(&self.space, &self.series.coefficients);
        let room = MEMORY_LIMIT.saturating_sub(self.space.bytes() + self.residual.bytes());
        self.is_full = !self.frame.keep(setting, &sizes, [OMITTED_SHARE * goal, SINGLE_SHARE * last_goal], room);
        self.explicit = self.explicit.max((EXPLICIT * self.series.set.len() as f64) as usize + 100);
        self.residual = Residual::new(&self.frame, &self.series, self.explicit, goal);

        let allowances = self.frame.allowances(setting, &self.space);
        let (unlisted, rounding) =
            (allowances.unlisted.at(&sizes.amplitudes), allowances.rounding.at(&sizes.amplitudes));
        let outside_frame = self.frame.omitted_charge(setting, &sizes) + unlisted;
        self.eta = self.residual.whole + outside_frame + rounding;
        self.eta_beyond = self.residual.beyond + outside_frame;
        (self.unlisted, self.rounding) = (unlisted, rounding);
    }
}
