//! The command, run as users run it.

mod answers;
mod checks;
mod commands;
#[cfg(unix)]
mod interruptions;
mod support;
mod tables;
mod text;
