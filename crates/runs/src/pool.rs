//! A batch of points: looked up in the store, spread over workers, and stored as they finish.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use crate::store::{Store, feed};
use crate::{Command, Error, Failure, UmBridge};

/// How often the caller hears of a batch while nothing finishes.
const TICK: Duration = Duration::from_millis(100);
/// No wait is longer: a deadline further off could overflow the clock.
const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// What makes the runs.
#[derive(Debug)]
pub enum Simulator {
    /// A program on this machine.
    Command(Command),
    /// A server.
    UmBridge(UmBridge),
    /// Someone else: missing runs are [`Error::Pending`] until [`Runs::record`] brings them.
    Elsewhere,
}

/// How runs are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How many copies or requests are under way at once.
    pub parallel: usize,
    /// The longest that one run may take.
    pub timeout: Duration,
}

impl Default for Limits {
    /// One run at a time, for an hour at most.
    fn default() -> Self {
        Self { parallel: 1, timeout: Duration::from_secs(3600) }
    }
}

/// A simulator, and the runs that it has finished.
pub struct Runs {
    simulator: Arc<Simulator>,
    outputs: usize,
    limits: Limits,
    store: Option<Store>,
    reused: usize,
}

impl Runs {
    /// Runs of a simulator with `outputs` outputs. None is kept until [`Runs::keep_in`] says where.
    pub fn new(simulator: Simulator, outputs: usize, limits: Limits) -> Self {
        Self { simulator: Arc::new(simulator), outputs, limits, store: None, reused: 0 }
    }

    /// A hash of the simulator as it is now: its command and the files that it names, or its address, name and
    /// configuration; the number of outputs; and `version`, which stands for all that those do not show.
    pub fn key(&self, version: &str) -> Result<[u8; 32], Error> {
        let mut key = blake3::Hasher::new();
        feed(&mut key, version);
        feed(&mut key, self.outputs.to_string());
        match &*self.simulator {
            Simulator::Command(command) => command.identify(&mut key)?,
            Simulator::UmBridge(server) => server.identify(&mut key),
            Simulator::Elsewhere => {}
        }
        Ok(key.finalize().into())
    }

    /// Keeps runs in the SQLite file at `path`, and reuses those that are there under the same [`Runs::key`].
    pub fn keep_in(&mut self, path: &Path, key: [u8; 32]) -> Result<(), Error> {
        self.store = Some(Store::open(path, key)?);
        Ok(())
    }

    /// How many of the points so far were answered from the store.
    pub fn reused(&self) -> usize {
        self.reused
    }

    /// Stores runs that were made elsewhere, or none of them if a value is not finite.
    pub fn record(&mut self, runs: &[(&[f64], &[f64])]) -> Result<(), Error> {
        for &(point, values) in runs {
            Failure::check(values).map_err(|failure| Error::Run { point: point.into(), failure })?;
        }
        let runs = runs.iter().map(|&(point, values)| (point, Some(values)));
        self.store.as_mut().map_or(Ok(()), |store| store.put(runs))
    }

    /// Notes that these points, which have no outputs yet, were handed to someone else.
    pub fn await_results(&mut self, points: &[Vec<f64>]) -> Result<(), Error> {
        self.store.as_mut().map_or(Ok(()), |store| store.put(points.iter().map(|point| (&**point, Some(&[][..])))))
    }

    /// Every point that was run or handed out, and whether its outputs are still awaited.
    pub fn points(&self) -> Result<Vec<(Vec<f64>, bool)>, Error> {
        self.store.as_ref().map_or(Ok(Vec::new()), Store::points)
    }

    /// The stored outputs at each point that has them.
    pub fn stored(&mut self, points: &[Vec<f64>]) -> Result<Vec<Option<Vec<f64>>>, Error> {
        self.store.as_mut().map_or_else(|| Ok(vec![None; points.len()]), |store| store.get(points, self.outputs))
    }

    /// The outputs at each point, point after point. `progress` hears how many are done, and may cancel.
    ///
    /// After a failure no run is started, but those under way are finished and stored.
    pub fn evaluate(
        &mut self,
        points: &[Vec<f64>],
        progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<Vec<f64>, Error> {
        let mut values = self.stored(points)?;
        let missing: Vec<_> = points.iter().cloned().enumerate().filter(|(at, _)| values[*at].is_none()).collect();
        self.reused += points.len() - missing.len();
        if let Some((_, first)) = missing.first() {
            match &*self.simulator {
                Simulator::Command(_) => {}
                Simulator::UmBridge(server) => {
                    server.connect(first.len(), self.outputs, self.limits.timeout.min(YEAR))?
                }
                Simulator::Elsewhere => {
                    return Err(Error::Pending { points: missing.into_iter().map(|m| m.1).collect() });
                }
            }
            let (batch, messages) = self.start(missing);
            let outcome = self.collect(points, &mut values, &messages, progress);
            batch.cancelled.store(true, Relaxed);
            // Commands are killed within a tick. A request cannot be called back, and is left to its thread.
            let deadline = Instant::now() + 5 * TICK;
            while messages.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok() {}
            outcome?;
        }
        Ok(values.into_iter().flat_map(|row| row.expect("a worker answers each point or reports an error")).collect())
    }

    fn start(&self, points: Vec<(usize, Vec<f64>)>) -> (Arc<Batch>, Receiver<Message>) {
        let batch = Arc::new(Batch {
            simulator: self.simulator.clone(),
            outputs: self.outputs,
            timeout: self.limits.timeout.min(YEAR),
            workers: self.limits.parallel.clamp(1, points.len()),
            points,
            next: AtomicUsize::new(0),
            cancelled: AtomicBool::new(false),
        });
        let (sender, messages) = channel();
        for _ in 0..batch.workers {
            let (batch, sender) = (batch.clone(), sender.clone());
            std::thread::spawn(move || batch.work(&sender));
        }
        (batch, messages)
    }

    /// Stores what the workers report until they have all ended.
    fn collect(
        &mut self,
        points: &[Vec<f64>],
        values: &mut [Option<Vec<f64>>],
        messages: &Receiver<Message>,
        mut progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let mut failure = None;
        loop {
            let first = match messages.recv_timeout(TICK) {
                Err(RecvTimeoutError::Disconnected) => return failure.map_or(Ok(()), Err),
                received => received.ok(),
            };
            let mut changed = Vec::new();
            for message in first.into_iter().chain(messages.try_iter()) {
                match message {
                    Ok((at, row)) => {
                        values[at] = row;
                        changed.push(at);
                    }
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
            if let Some(store) = self.store.as_mut().filter(|_| !changed.is_empty()) {
                store.put(changed.iter().map(|&at| (&*points[at], values[at].as_deref())))?;
            }
            if progress(values.iter().flatten().count()).is_break() {
                return Err(Error::Cancelled);
            }
        }
    }
}

/// A point's position with its outputs, or with `None` to take them back.
type Message = Result<(usize, Option<Vec<f64>>), Error>;

/// What the workers of a batch share.
struct Batch {
    simulator: Arc<Simulator>,
    outputs: usize,
    timeout: Duration,
    workers: usize,
    points: Vec<(usize, Vec<f64>)>,
    /// The first point that no worker has taken.
    next: AtomicUsize,
    cancelled: AtomicBool,
}

impl Batch {
    fn work(&self, sender: &Sender<Message>) {
        let count = self.points.len();
        while !self.cancelled.load(Relaxed) {
            let share = match &*self.simulator {
                Simulator::Command(command) => command.share().min(count.div_ceil(self.workers)),
                _ => 1,
            };
            let start = self.next.fetch_add(share, Relaxed);
            if start >= count {
                return;
            }
            let points = &self.points[start..count.min(start + share)];
            let job = Job { points, outputs: self.outputs, timeout: self.timeout, cancelled: &self.cancelled, sender };
            let outcome = match &*self.simulator {
                Simulator::Command(command) => command.run(&job),
                Simulator::UmBridge(server) => server.run(&job),
                Simulator::Elsewhere => unreachable!("its runs are never started"),
            };
            if let Err(error) = outcome {
                self.next.fetch_max(count, Relaxed);
                job.send(Err(error));
            }
        }
    }
}

/// Some points for one worker, each with its position in the batch.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub points: &'a [(usize, Vec<f64>)],
    pub outputs: usize,
    pub timeout: Duration,
    pub cancelled: &'a AtomicBool,
    pub sender: &'a Sender<Message>,
}

impl Job<'_> {
    /// Hands over the outputs of the job's point `at`, or takes them back.
    pub fn report(&self, at: usize, values: Option<Vec<f64>>) {
        self.send(Ok((self.points[at].0, values)));
    }

    pub fn failed(&self, at: usize, failure: Failure) -> Error {
        Error::Run { point: self.points[at].1.clone(), failure }
    }

    fn send(&self, message: Message) {
        // Nobody listens to a batch that was cancelled.
        let _ = self.sender.send(message);
    }
}
