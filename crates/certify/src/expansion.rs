//! One solution as U(y) = V c(y), with a bound η on its residual, and the greedy step that lowers η.
//!
//! Nothing that chooses here is part of the proof: η is measured afresh after each step.

use std::time::{Duration, Instant};

use certnet_bound::Bound;
use certnet_gpc::Basis;
use faer::Mat;

use crate::Shortfall;
use crate::dense::{add_scaled, gather, product};
use crate::frame::Frame;
use crate::residual::Residual;
use crate::series::Series;
use crate::setting::Setting;
use crate::space::Space;

/// The bytes that one expansion may hold. A build holds two at a time.
pub(crate) const MEMORY_LIMIT: usize = 2 << 30;

/// A step lowers η by at most this factor, since it can only choose among the terms that it has measured.
const STRIDE: f64 = 4.0;

/// Shares of a step's goal: for the terms beyond the set, for those inside it, and for the omitted pairs. They add to
/// more than one, since the first two are partly orthogonal.
const MARGIN_SHARE: f64 = 0.4;
const INSIDE_SHARE: f64 = 0.45;
const OMITTED_SHARE: f64 = 0.3;
/// The share that the iteration for the coefficients may leave.
const ITERATION_SHARE: f64 = 0.05;
/// If the gathered exits take a larger share, more of them become terms of their own.
const GATHERED_SHARE: f64 = 0.3;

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
        expansion.measure(setting, guess / STRIDE);
        (expansion.first_eta, expansion.last_step) = (expansion.eta, start.elapsed());
        expansion
    }

    /// How many vectors have been whitened: a measure of the work so far.
    pub(crate) fn columns(&self) -> usize {
        self.frame.columns()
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

        let most = 2 * self.series.set.len() + 64;
        let joining = self.residual.largest_margin(MARGIN_SHARE * goal, most);
        let free = self.frame.by_term[0].iter().filter(|&&(a, _)| a >= self.space.lifts());
        let known: Vec<usize> = free.map(|&(_, column)| column).collect();
        let rows =
            self.residual.spanning_rows(&self.frame, &known, &joining, INSIDE_SHARE * goal, self.space.rank() + 32);
        if !rows.is_empty() {
            self.space.extend(setting, setting.solve(self.assemble_terms(setting, &rows)));
        }
        let terms = &self.residual.terms;
        self.series.grow(joining.iter().map(|row| &terms.margin[row - terms.inside]));
        self.series.solve(&self.space, ITERATION_SHARE * goal);
        if self.residual.gathered > GATHERED_SHARE * goal {
            self.explicit *= 2;
        }
        self.measure(setting, goal);
        let eta = self.eta.get();
        (self.best_eta, self.idle_steps) =
            if eta < 0.99 * self.best_eta { (eta, 0) } else { (self.best_eta, self.idle_steps + 1) };
        self.last_step = start.elapsed();
    }

    fn measure(&mut self, setting: &Setting<'_>, goal: f64) {
        let amplitudes = self.series.amplitudes();
        let room = MEMORY_LIMIT.saturating_sub(self.space.bytes() + self.residual.bytes());
        self.is_full = !self.frame.keep(setting, &self.space, &amplitudes, OMITTED_SHARE * goal, room);
        self.explicit = self.explicit.max(4 * self.series.set.len() + 100);
        self.residual = Residual::new(&self.frame, &self.series, self.explicit, goal);

        let allowances = self.frame.allowances(setting, &self.space);
        let (unlisted, rounding) = (allowances.unlisted.at(&amplitudes), allowances.rounding.at(&amplitudes));
        let outside_frame = self.frame.omitted_charge(setting, &self.space, &amplitudes) + unlisted;
        self.eta = self.residual.whole + outside_frame + rounding;
        self.eta_beyond = self.residual.beyond + outside_frame;
        (self.unlisted, self.rounding) = (unlisted, rounding);
    }

    /// The listed terms of the residual on the mesh.
    fn assemble_terms(&self, setting: &Setting<'_>, rows: &[usize]) -> Mat<f64> {
        let terms = &self.residual.terms;
        let mut slots = vec![None; terms.rows()];
        rows.iter().enumerate().for_each(|(slot, &row)| slots[row] = Some(slot));
        let mut directions = Mat::zeros(setting.operator.unknowns(), rows.len());
        for (part, slot) in terms.loads.iter().filter_map(|part| Some((part, slots[part.row]?))) {
            self.space.drive.load.terms[part.source].1.add_to(directions.col_as_slice_mut(slot), part.weight);
        }
        let all_parts = terms.parts.iter().enumerate().flat_map(|(t, parts)| parts.iter().map(move |part| (t, part)));
        let mut parts: Vec<_> = all_parts.filter_map(|(t, part)| Some((t, part, slots[part.row]?))).collect();
        parts.sort_by_key(|(_, part, _)| part.source);
        // In batches, so that a large mesh needs little room.
        for batch in parts.chunks(64) {
            let by_source: Vec<_> = batch.chunk_by(|first, second| first.1.source == second.1.source).collect();
            let sources = gather(&self.series.coefficients, by_source.iter().map(|parts| parts[0].1.source));
            let pairs = by_source.iter().enumerate().flat_map(|(at, parts)| parts.iter().map(move |part| (part.0, at)));
            let vectors = product(self.space.vectors.as_ref(), sources.as_ref());
            let images = setting.apply(vectors.as_ref(), &pairs.collect::<Vec<_>>());
            for (at, &(_, part, slot)) in batch.iter().enumerate() {
                add_scaled(directions.col_as_slice_mut(slot), -part.weight, images.col_as_slice(at));
            }
        }
        directions
    }
}
