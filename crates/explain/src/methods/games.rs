//! Methods that only evaluate the network, with some squares of the input switched off.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::representation::Representation;
use crate::error::require;
use crate::noise::{Purpose, generator, moments};
use crate::subject::report;
use crate::{Error, Noise, Subject, Watcher};

/// The width of LIME's kernel, in cosine distance.
const KERNEL_WIDTH: f64 = 0.25;
/// The most squares in LIME's dense fit.
const MAX_SQUARES: usize = 1024;

impl Subject<'_> {
    /// Ribeiro, Singh and Guestrin (2016). A square that is off holds the input's mean.
    pub(super) fn lime(
        &self,
        side: usize,
        draws: usize,
        ridge: f64,
        seed: u64,
        watcher: Watcher,
    ) -> Result<Vec<f32>, Error> {
        require(side > 0, "the side of a block", "at least 1")?;
        let (squares, off) = (self.layout.squares(side), moments(&self.input).0 as f32);
        require(squares.count <= MAX_SQUARES, "LIME's blocks", "so large that at most 1024 cover the input")?;
        let switches = |draw| {
            let mut random = generator(seed, Purpose::Baseline, draw);
            Vec::from_iter((0..squares.count).map(|_| random.random::<bool>()))
        };
        let sample = |draw| {
            let on = switches(draw);
            self.input.iter().zip(&squares.of).map(|(&x, &square)| if on[square] { x } else { off }).collect()
        };
        // The normal equations. The last unknown is the intercept, which the ridge leaves alone.
        let size = squares.count + 1;
        let mut matrix = DMatrix::from_fn(size, size, |i, j| if i == j && i < squares.count { ridge } else { 0.0 });
        let mut right = DVector::zeros(size);
        for (draw, score) in self.scores(("LIME", watcher), draws, &sample)?.into_iter().enumerate() {
            let row = DVector::from_iterator(size, switches(draw).into_iter().chain([true]).map(f64::from));
            let distance = 1.0 - ((row.sum() - 1.0) / squares.count as f64).sqrt();
            let weight = (-0.5 * (distance / KERNEL_WIDTH).powi(2)).exp();
            matrix.syger(weight, &row, &row, 1.0);
            right.axpy(weight * f64::from(score), &row, 1.0);
        }
        let singular = Error::Setting { name: "the number of samples", allowed: "well above the number of blocks" };
        Ok(squares.share(matrix.cholesky().ok_or(singular)?.solve(&right).as_slice()))
    }

    /// Each ordering starts from one draw of the noise, and credits a square with the change when it is put back.
    pub(super) fn shapley(
        &self,
        side: usize,
        draws: usize,
        noise: Noise,
        seed: u64,
        watcher: Watcher,
    ) -> Result<Vec<f32>, Error> {
        require(side > 0, "the side of a block", "at least 1")?;
        noise.check()?;
        let squares = Representation::squares(self, side, noise);
        let count = squares.groups.count;
        let mut values = vec![0.0; count];
        for draw in 0..draws {
            report(watcher, "orderings", draw, draws)?;
            let mut random = generator(seed, Purpose::Baseline, draw);
            let (gaps, mut turns) = (squares.gaps(&mut random), Vec::from_iter(0..count));
            turns.shuffle(&mut random);
            let sample =
                |now| squares.obfuscate(&Vec::from_iter(turns.iter().map(|&turn| f32::from(turn < now))), &gaps);
            let scores = self.scores(("orderings", &|stage, _, _| watcher(stage, draw, draws)), count + 1, &sample)?;
            for (value, &turn) in values.iter_mut().zip(&turns) {
                *value += f64::from(scores[turn + 1] - scores[turn]) / draws as f64;
            }
        }
        Ok(squares.groups.share(&values))
    }
}
