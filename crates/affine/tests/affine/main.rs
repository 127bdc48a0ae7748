//! Tests of the solvers and of their proofs.

mod cholesky;
mod grid;
mod market;
mod matrices;
mod norm;
mod sampler;
