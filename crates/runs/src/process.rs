//! One copy of a command: its input, its lines as they come, and its end.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

/// The longest line of output, in bytes.
const MAX_LINE: u64 = 16 << 20;
/// How much of the end of stderr is kept for a message, in bytes.
const STDERR_TAIL: usize = 1000;
const TICK: Duration = Duration::from_millis(50);

/// A running copy. Dropping it kills it.
pub(crate) struct Process {
    child: Child,
    lines: Receiver<String>,
    stderr: Receiver<Vec<u8>>,
}

pub(crate) enum Event {
    /// A line that is not blank, with its line feed if it has one.
    Line(String),
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

impl Process {
    /// Starts `command`, writes `input` to it and closes its stdin. Each pipe has a thread, so none can block another.
    pub fn start(mut command: Command, input: String) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), mut errors) = pipes.expect("all three are piped");
        let ((line_sender, lines), (tail_sender, stderr)) = (sync_channel(64), channel());
        let process = Self { child, lines, stderr };
        // A program that stops reading shows that in what it prints, so a broken pipe is no news.
        thread::Builder::new().spawn(move || stdin.write_all(input.as_bytes()))?;
        thread::Builder::new().spawn(move || {
            let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
            while stdout.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                if line_sender.send(String::from_utf8_lossy(&line).into_owned()).is_err() {
                    break;
                }
                line.clear();
            }
        })?;
        thread::Builder::new().spawn(move || {
            let (mut tail, mut buffer) = (Vec::new(), [0; 4096]);
            while let Ok(length @ 1..) = errors.read(&mut buffer) {
                tail.extend(&buffer[..length]);
                tail.drain(..tail.len().saturating_sub(STDERR_TAIL));
            }
            tail_sender.send(tail)
        })?;
        Ok(process)
    }

    /// Waits up to `limit` for the next line, or for the end.
    pub fn next(&mut self, limit: Duration, cancelled: &AtomicBool) -> io::Result<Event> {
        let (start, mut pause, mut quiet_ticks) = (Instant::now(), Duration::from_micros(50), 0);
        loop {
            match self.lines.recv_timeout(TICK) {
                Ok(line) if line.trim().is_empty() => {}
                Ok(line) => return Ok(Event::Line(line)),
                Err(cause) => {
                    let closed = cause == RecvTimeoutError::Disconnected;
                    match self.child.try_wait()? {
                        // A daemon that it left behind may hold stdout open for ever.
                        Some(status) if closed || quiet_ticks == 40 => return Ok(Event::Exited(status)),
                        Some(_) => quiet_ticks += 1,
                        None if closed => {
                            thread::sleep(pause);
                            pause = TICK.min(2 * pause);
                        }
                        None => {}
                    }
                }
            }
            if cancelled.load(Ordering::Relaxed) {
                return Ok(Event::Cancelled);
            }
            if quiet_ticks == 0 && start.elapsed() > limit {
                return Ok(Event::TimedOut);
            }
        }
    }

    /// The end of what it wrote to stderr, once it has exited.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.recv_timeout(10 * TICK).unwrap_or_default()).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            #[cfg(target_os = "linux")]
            kill_tree(self.child.id() as i32);
            // Both fail only if it has ended by itself.
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}

/// Kills a process and all that it started: a wrapper script would leave its solver running. A process group of its
/// own would do that too, but would shield it from the terminal's Ctrl-C.
#[cfg(target_os = "linux")]
fn kill_tree(id: i32) {
    use rustix::process::{Pid, Signal, kill_process};

    let Some(process) = Pid::from_raw(id) else { return };
    // Stopped, it starts no more children and reaps none, so the numbers below stay theirs.
    let _ = kill_process(process, Signal::STOP);
    for task in std::fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten() {
        let children = std::fs::read_to_string(task.path().join("children")).unwrap_or_default();
        children.split_whitespace().flat_map(str::parse).for_each(kill_tree);
    }
    let _ = kill_process(process, Signal::KILL);
}
