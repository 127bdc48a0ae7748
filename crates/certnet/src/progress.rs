//! How long work reports where it is, and learns that it should stop.

use std::ops::ControlFlow;

use crate::Error;

/// Where some work stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step<'a> {
    /// What is being done, in a few words: "solving", "fitting".
    pub stage: &'a str,
    /// How many of the stage's units are finished.
    pub done: usize,
    /// How many there are, if that is known.
    pub total: Option<usize>,
    /// The error so far as a multiple of the tolerance, if the work has one.
    pub excess: Option<f64>,
}

impl<'a> Step<'a> {
    /// `done` units of a stage whose end is not known.
    pub fn new(stage: &'a str, done: usize) -> Self {
        Self { stage, done, total: None, excess: None }
    }

    /// `done` units out of `total`.
    pub fn of(stage: &'a str, done: usize, total: usize) -> Self {
        Self { total: Some(total), ..Self::new(stage, done) }
    }
}

/// A callback that hears of each [`Step`], from any thread, and cancels the work by breaking.
#[derive(Clone, Copy)]
pub struct Progress<'a>(&'a (dyn Fn(Step<'_>) -> ControlFlow<()> + Sync));

impl<'a> Progress<'a> {
    /// Shows nothing and never cancels.
    pub const SILENT: Progress<'static> = Progress(&|_| ControlFlow::Continue(()));

    /// Wraps a callback.
    pub fn new(callback: &'a (dyn Fn(Step<'_>) -> ControlFlow<()> + Sync)) -> Self {
        Self(callback)
    }

    /// Reports a step, and says whether the work should go on.
    pub fn tell(self, step: Step<'_>) -> ControlFlow<()> {
        self.0(step)
    }

    /// Reports a step, and fails with [`Error::Cancelled`] if the work should stop.
    pub fn report(self, step: Step<'_>) -> Result<(), Error> {
        self.tell(step).continue_value().ok_or(Error::Cancelled)
    }
}
