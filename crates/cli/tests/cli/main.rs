//! The command, run as users run it.

mod support;
mod tables;
mod text;
