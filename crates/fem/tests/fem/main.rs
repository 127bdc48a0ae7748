//! Meshes, elements and their bounds, against closed forms and exact rational arithmetic.

mod common;
mod meshes;
mod oracle;
mod refusals;
mod rounding;
mod solutions;
