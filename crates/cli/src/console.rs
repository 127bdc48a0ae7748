//! Results on standard output; notes and progress on standard error.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use certnet::{Progress, Step};
use indicatif::ProgressBar;
use serde_json::Value;

use crate::text::{grouped, number};
use crate::{Error, interrupt};

/// Where a command prints.
pub struct Console {
    json: bool,
    start: Instant,
    /// How long after the start progress is next shown.
    due: Mutex<Duration>,
    /// On a terminal progress is one line that changes; in a log it is a new line now and then.
    spinner: Option<ProgressBar>,
}

impl Console {
    pub(crate) fn new(json: bool) -> Self {
        let spinner = io::stderr().is_terminal().then(ProgressBar::new_spinner);
        Self { json, start: Instant::now(), due: Mutex::new(Self::pause(spinner.is_some())), spinner }
    }

    fn pause(on_terminal: bool) -> Duration {
        if on_terminal { Duration::from_millis(200) } else { Duration::from_secs(5) }
    }

    /// Whether `--json` was given.
    pub fn wants_json(&self) -> bool {
        self.json
    }

    /// Prints a command's result: `json` under `--json`, else `text`, which ends its own last line.
    ///
    /// A reader that has left is no failure, so the command keeps its exit status.
    pub fn print(&self, text: &str, json: &Value) -> Result<(), Error> {
        // Names come from files, and must not reach a terminal as escape sequences.
        let text =
            if self.json { format!("{json:#}\n") } else { text.replace(|c: char| c.is_control() && c != '\n', " ") };
        self.stream(text.as_bytes()).or_else(|error| if error.is_closed_pipe() { Ok(()) } else { Err(error) })
    }

    /// Writes part of a result to standard output.
    pub(crate) fn stream(&self, bytes: &[u8]) -> Result<(), Error> {
        let mut stdout = io::stdout();
        self.without_spinner(|| stdout.write_all(bytes).and_then(|()| stdout.flush()))
            .map_err(|cause| certnet::Error::write("standard output", cause).into())
    }

    /// Tells the user something on standard error.
    pub fn note(&self, note: &str) {
        self.log(&format!("note: {note}"));
    }

    fn log(&self, line: &str) {
        // There is nowhere left to report a failure.
        let _ = self.without_spinner(|| writeln!(io::stderr(), "{line}"));
    }

    fn without_spinner<T>(&self, write: impl FnOnce() -> T) -> T {
        match self.spinner.as_ref().filter(|spinner| !spinner.message().is_empty()) {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }

    /// Runs `work` with a callback that shows its progress and cancels it on Ctrl-C.
    pub fn with_progress<T>(&self, work: impl FnOnce(Progress<'_>) -> T) -> T {
        let result = work(Progress::new(&|step| self.show(step)));
        if let Some(spinner) = self.spinner.as_ref().filter(|spinner| !spinner.message().is_empty()) {
            spinner.finish_and_clear();
        }
        result
    }

    fn show(&self, step: Step<'_>) -> ControlFlow<()> {
        let elapsed = self.start.elapsed();
        if let Ok(mut due) = self.due.try_lock()
            && elapsed >= *due
        {
            *due = elapsed + Self::pause(self.spinner.is_some());
            let total = step.total.map_or(String::new(), |total| format!(" of {}", grouped(total)));
            let excess = step.excess.map_or(String::new(), |x| format!(", error {} times the tolerance", number(x, 2)));
            let line = format!("{}: {}{total}{excess} ({} s)", step.stage, grouped(step.done), elapsed.as_secs());
            match &self.spinner {
                Some(spinner) => {
                    if spinner.is_finished() {
                        spinner.reset();
                    }
                    spinner.set_message(line);
                    spinner.tick();
                }
                None => self.log(&line),
            }
        }
        if interrupt::status().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
