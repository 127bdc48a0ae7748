//! Fits of functions whose values are known everywhere.

mod adaptive;
mod functions;
mod table;
