//! The command, run as users run it.

mod answers;
mod commands;
#[cfg(unix)]
mod interruptions;
mod support;
mod tables;
mod text;
