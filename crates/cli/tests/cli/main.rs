//! The command, run as users run it.

mod answers;
mod checks;
mod commands;
#[cfg(feature = "explain")]
mod explanations;
#[cfg(unix)]
mod interruptions;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(feature = "explain")]
mod pursuit;
mod support;
mod tables;
mod text;
