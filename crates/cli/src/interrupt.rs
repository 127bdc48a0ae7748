//! Ctrl-C: work is asked to stop, and if it does not, the process ends without leaving a partial file.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;
use std::{fs, process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// How long work has to stop by itself.
const GRACE: Duration = Duration::from_millis(500);

/// The exit status that a signal asked for, or zero.
static STATUS: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Starts to listen for signals. If that fails they keep their usual effect.
pub(crate) fn listen() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // A file-size limit then fails the write, as a full disk does, and does not kill the process.
        #[cfg(unix)]
        let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
        if thread::Builder::new().spawn(watch).is_ok() {
            for signal in [SIGINT, SIGTERM] {
                let _ = flag::register_usize(signal, Arc::clone(&STATUS), 128 + signal as usize);
            }
        }
    });
}

fn watch() {
    let status = loop {
        match status() {
            Some(status) => break status,
            None => thread::sleep(GRACE / 5),
        }
    };
    thread::sleep(GRACE);
    let unfinished = unfinished();
    for path in unfinished.iter() {
        let _ = fs::remove_file(path);
    }
    process::exit(status.into());
}

/// The exit status to end with, if a signal has come.
pub(crate) fn status() -> Option<u8> {
    Some(STATUS.load(Ordering::Relaxed) as u8).filter(|&status| status != 0)
}

/// Has a temporary file removed if a signal ends the process while it is still there.
pub(crate) fn remove_on_signal(path: &Path) {
    let mut unfinished = unfinished();
    unfinished.retain(|earlier| earlier.exists());
    unfinished.push(path.into());
}

/// Runs `work`, which writes a file of its own, to its end before a signal ends the process.
pub(crate) fn postponed<T>(work: impl FnOnce() -> T) -> T {
    let _held = unfinished();
    work()
}

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}
