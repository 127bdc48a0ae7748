//! How a command ends.

use std::io;
use std::path::PathBuf;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use certnet::Fault;

use crate::table;

/// The exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The command did its job.
    Done = 0,
    /// Something other than the input went wrong, or `check` broke a certificate.
    Failed = 1,
    /// The user's files or arguments must change.
    BadInput = 2,
    /// The model was written, but misses its tolerance.
    ToleranceMissed = 3,
}

/// Why a command stopped.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Library(#[from] certnet::Error),
    #[error(transparent)]
    Table(#[from] table::Error),
    #[cfg(feature = "explain")]
    #[error(transparent)]
    Explain(#[from] crate::ExplainError),
    #[cfg(feature = "explain")]
    #[error(transparent)]
    Pursuit(#[from] crate::PursuitError),
    #[error("{path} is an input of this command; choose another name for the output")]
    OverwritesInput { path: PathBuf },
    #[error("{path} exists; choose another name, or remove it first")]
    Exists { path: PathBuf },
    #[error("name the table of results, here or as `files.results` in [model]")]
    NoResults,
    #[error("name the output to explain, which is one of: {known}")]
    WhichOutput { known: String },
    #[error("cannot listen on {address}: {cause}; choose another --port or --host")]
    Listen { address: std::net::SocketAddr, cause: io::Error },
    #[error("cannot start the threads: {0}; ask for fewer with --threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Error {
    /// The exit status.
    pub fn status(&self) -> Status {
        match self {
            Self::Library(error) if error.fault() != Fault::Input => Status::Failed,
            Self::Threads(_) | Self::Listen { .. } => Status::Failed,
            _ => Status::BadInput,
        }
    }

    /// The message, followed by the line of the problem file that it blames.
    pub fn render(&self, in_colour: bool) -> String {
        let mut report = Group::with_title(Level::ERROR.primary_title(self.to_string()));
        if let Self::Library(error) = self {
            report = report.elements(excerpt(error));
        }
        if in_colour { Renderer::styled() } else { Renderer::plain() }.render(&[report])
    }

    /// Whether the program that read the output has left, as `head` does.
    pub(crate) fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Library(certnet::Error::Write { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// The first line of the span that `error` blames, with the span underlined.
fn excerpt(error: &certnet::Error) -> Option<Snippet<'_, Annotation<'_>>> {
    const LONGEST: usize = 1000;
    let certnet::Error::Problem { text, error, .. } = error else { return None };
    let span = error.span;
    let start = text.get(..span.start)?.rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[start..].lines().next().filter(|line| line.len() <= LONGEST && span.end > 0)?;
    let within = |offset: usize| line.floor_char_boundary(offset.max(span.start) - start);
    let mark = AnnotationKind::Primary.span(within(span.start)..within(span.end));
    Some(Snippet::source(line).line_start(span.line).annotation(mark))
}
