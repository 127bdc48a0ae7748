//! A program that reads a point a line and prints its outputs a line.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::error::excerpt;
use crate::pool::Job;
use crate::process::{Event, Process};
use crate::store::feed;
use crate::{Error, Failure};

/// Quick runs share a process, up to about this long. Slower ones get a process each.
const PROCESS_TIME: Duration = Duration::from_millis(500);

/// A program and its arguments, started without a shell.
///
/// A copy gets one or more points and then the end of its input, so it may read line by line or all at once.
#[derive(Debug)]
pub struct Command {
    words: Vec<String>,
    folder: PathBuf,
    /// How many points the next copy should get.
    share: AtomicUsize,
    /// Whether it was seen to answer only some of several points.
    single: AtomicBool,
}

impl Command {
    /// `words` are the program and its arguments, and `folder` is where it runs.
    ///
    /// # Panics
    /// If there is no program.
    pub fn new(words: Vec<String>, folder: impl AsRef<Path>) -> Self {
        assert!(!words.is_empty(), "a command needs a program");
        let folder = Path::new(".").join(folder);
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        Self { words, folder, share: AtomicUsize::new(1), single: AtomicBool::new(false) }
    }

    /// The program: a path from the folder, or a bare name for the system to find.
    fn program(&self) -> PathBuf {
        let name = &self.words[0];
        if name.contains(std::path::is_separator) { self.folder.join(name) } else { name.into() }
    }

    /// Adds the words to a key, with the contents of the program and of each file that an argument names, alone or
    /// after `=`. Where the folder is does not matter.
    pub(crate) fn identify(&self, key: &mut blake3::Hasher) -> Result<(), Error> {
        self.words.iter().for_each(|word| feed(key, word));
        let (program, search) = (self.program(), std::env::var_os("PATH").unwrap_or_default());
        let found = std::env::split_paths(&search).map(|folder| folder.join(&program)).find(|path| path.is_file());
        let names = self.words[1..].iter().flat_map(|word| [Some(&**word), word.split_once('=').map(|pair| pair.1)]);
        for path in found.into_iter().chain(names.flatten().map(|name| self.folder.join(name))) {
            if path.is_file() {
                let contents =
                    File::open(&path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
                feed(key, contents.map_err(|cause| Error::Unreadable { path, cause })?.as_bytes());
            }
        }
        Ok(())
    }

    pub(crate) fn share(&self) -> usize {
        if self.single.load(Relaxed) { 1 } else { self.share.load(Relaxed) }
    }

    /// Runs the job's points in one process. If that leaves it unclear which point is at fault, the rest get a
    /// process each: output that was still in a buffer is lost in a crash.
    pub(crate) fn run(&self, job: &Job) -> Result<(), Error> {
        let start = Instant::now();
        let answered = self.run_together(job)?;
        for at in answered..job.points.len() {
            self.run_together(&Job { points: &job.points[at..=at], ..*job })?;
        }
        let fitting = job.points.len() as f64 * PROCESS_TIME.div_duration_f64(start.elapsed());
        self.share.store((fitting as usize).clamp(1, 4 * self.share()), Relaxed);
        Ok(())
    }

    /// How many of the points were answered. A lone point is answered, or gives an error.
    fn run_together(&self, job: &Job) -> Result<usize, Error> {
        let cannot_start = |cause| Error::Start { program: self.words[0].clone(), cause };
        let mut command = std::process::Command::new(self.program());
        // Python holds back what it prints to a pipe, and a run can be stored only once it is seen.
        command.args(&self.words[1..]).current_dir(&self.folder).env("PYTHONUNBUFFERED", "1");
        let line = |point: &[f64]| point.iter().map(|x| format!("{x:?}")).collect::<Vec<_>>().join(" ") + "\n";
        let input = job.points.iter().map(|(_, point)| line(point)).collect();
        let mut process = Process::start(command, input).map_err(cannot_start)?;
        // The last answer, and one that may be cut short, count only after a clean exit.
        let (mut answered, mut held) = (0, None);
        let failure = loop {
            match process.next(job.timeout, job.cancelled).map_err(cannot_start)? {
                Event::Line(line) if held.is_some() => break Failure::Surplus { line: excerpt(&line) },
                Event::Line(line) => match parse(&line, job.outputs) {
                    Ok(values) if answered + 1 == job.points.len() || !line.ends_with('\n') => held = Some(values),
                    Ok(values) => {
                        job.report(answered, Some(values));
                        answered += 1;
                    }
                    Err(failure) => return Err(job.failed(answered, failure)),
                },
                Event::Exited(status) if !status.success() => {
                    break Failure::Crashed { status, stderr: process.stderr() };
                }
                Event::Exited(_) if held.is_some() && answered + 1 == job.points.len() => {
                    job.report(answered, held);
                    return Ok(answered + 1);
                }
                Event::Exited(_) => break Failure::Silent { stderr: process.stderr() },
                Event::TimedOut => break Failure::TimedOut { limit: job.timeout },
                Event::Cancelled => return Err(Error::Cancelled),
            }
        };
        if job.points.len() == 1 {
            return Err(job.failed(0, failure));
        }
        if matches!(failure, Failure::Surplus { .. } | Failure::Silent { .. }) {
            // With too many or too few lines, none is known to belong to its point.
            self.single.store(true, Relaxed);
            (0..answered).for_each(|at| job.report(at, None));
            return Ok(0);
        }
        Ok(answered)
    }
}

/// The outputs on a line. Fortran's `1.5D+03` is a number too.
fn parse(line: &str, outputs: usize) -> Result<Vec<f64>, Failure> {
    let words = line.trim_start_matches('\u{feff}').split_whitespace();
    match words.map(|word| word.replace(['D', 'd'], "e").parse()).collect::<Result<Vec<f64>, _>>() {
        Ok(values) if values.len() == outputs => Failure::check(&values).map(|()| values),
        _ => Err(Failure::Stray { line: excerpt(line), outputs }),
    }
}
