//! Long work runs on our threads without the GIL, while the calling thread watches for Ctrl-C.

use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, process};

use certnet::{Error, Progress, Step};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{failure, raise};

/// How often the calling thread looks for signals, and the least time between two reports of progress.
const POLL: Duration = Duration::from_millis(50);

/// Zero leaves the number to rayon.
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// The pool for evaluations, with the process that started it.
static SHARED: Mutex<Option<(u32, usize, Arc<ThreadPool>)>> = Mutex::new(None);

#[pyfunction]
pub(crate) fn set_threads(count: usize) {
    THREADS.store(count, Ordering::Relaxed);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_pool() -> PyResult<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(THREADS.load(Ordering::Relaxed));
    builder.stack_size(certnet_cli::STACK).build().map_err(failure)
}

/// Rayon's global pool is never used: the child of a `fork` would inherit it without its threads, and wait for ever.
fn shared_pool() -> PyResult<Arc<ThreadPool>> {
    let (process, threads) = (process::id(), THREADS.load(Ordering::Relaxed));
    let mut shared = lock(&SHARED);
    if let Some(inherited) = shared.take_if(|pool| pool.0 != process) {
        mem::forget(inherited);
    }
    shared.take_if(|pool| pool.1 != threads);
    let pool = match shared.take() {
        Some((.., pool)) => pool,
        None => Arc::new(new_pool()?),
    };
    Ok(Arc::clone(&shared.insert((process, threads, pool)).2))
}

type Request = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>;

/// The work's way back to the thread that called it.
#[derive(Clone)]
pub(crate) struct Caller(Sender<Request>);

impl Caller {
    /// Runs `call` on the calling thread. An exception cancels the work, and is raised when that has ended.
    pub(crate) fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> Result<T, Error> {
        let (reply, answer) = mpsc::channel();
        let request = move |py: Python<'_>| call(py).map(|value| drop(reply.send(value)));
        self.0.send(Box::new(request)).ok().and_then(|()| answer.recv().ok()).ok_or(Error::Cancelled)
    }
}

/// Runs an evaluation, on threads that are kept between calls.
pub(crate) fn evaluation<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Progress<'_>) -> Result<T, Error> + Send,
) -> PyResult<T> {
    supervise(py, &*shared_pool()?, None, |progress, _| work(progress))
}

/// Runs a job on threads of its own, so that it holds up no evaluation, not even one in a function that it calls.
///
/// `listener` is called with the stage, the units done, and their total or `None`.
pub(crate) fn job<T: Send>(
    py: Python<'_>,
    listener: Option<Py<PyAny>>,
    work: impl FnOnce(Progress<'_>, &Caller) -> Result<T, Error> + Send,
) -> PyResult<T> {
    supervise(py, &new_pool()?, listener, work)
}

fn supervise<T: Send>(
    py: Python<'_>,
    pool: &ThreadPool,
    listener: Option<Py<PyAny>>,
    work: impl FnOnce(Progress<'_>, &Caller) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (exception, latest, mut outcome) = (OnceLock::new(), Mutex::new(None), None);
    let hear = |step: Step<'_>| {
        if listener.is_some() {
            *lock(&latest) = Some((step.stage.to_owned(), step.done, step.total));
        }
        if exception.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut due = Instant::now();
    let mut attend = |py: Python<'_>, request: Option<Request>| {
        py.check_signals()?;
        if let Some(listener) = listener.as_ref().filter(|_| Instant::now() >= due) {
            let step = lock(&latest).take();
            step.map(|step| listener.call1(py, step)).transpose()?;
            due = Instant::now() + POLL;
        }
        request.map_or(Ok(()), |request| request(py))
    };
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (caller, requests) = mpsc::channel();
            scope.spawn(|_| {
                // The channel closes when the work ends.
                let caller = Caller(caller);
                outcome = Some(panic::catch_unwind(AssertUnwindSafe(|| work(Progress::new(&hear), &caller))));
            });
            loop {
                let request = requests.recv_timeout(POLL);
                if matches!(request, Err(RecvTimeoutError::Disconnected)) {
                    break;
                }
                if exception.get().is_none()
                    && let Err(raised) = Python::attach(|py| attend(py, request.ok()))
                {
                    exception.get_or_init(|| raised);
                }
            }
        })
    });
    match (exception.into_inner(), outcome) {
        (Some(exception), _) => Err(exception),
        (None, Some(Ok(result))) => result.map_err(raise),
        (None, _) => Err(failure("internal error, which is a bug in certnet; standard error has its details")),
    }
}

/// Maps rows of `width` numbers in batches, which grow until each takes a while, so that Ctrl-C is heard between them.
pub(crate) fn in_batches(
    points: &[f64],
    width: usize,
    progress: Progress<'_>,
    mut map: impl FnMut(&[f64]) -> Result<(), Error>,
) -> Result<(), Error> {
    let (rows, mut done, mut batch) = (points.len() / width, 0, 1024 * rayon::current_num_threads());
    loop {
        let (start, end) = (Instant::now(), rows.min(done + batch));
        map(&points[done * width..end * width]).map_err(|error| error.after_rows(done))?;
        done = end;
        if done == rows {
            return Ok(());
        }
        progress.report(Step::of("points", done, rows))?;
        if start.elapsed() < POLL {
            batch *= 4;
        }
    }
}
