//! The sizes past which a problem file is refused.

/// Bytes of text.
pub const TEXT_BYTES: usize = 16 << 20;
/// Parameters, the weights of fields included.
pub const PARAMETERS: usize = 100_000;
/// Brackets, calls, signs, powers and definitions inside one another.
pub const NESTING: usize = 256;
/// Operations in all formulas together, when each has its definitions written out.
pub const OPERATIONS: usize = 2_000_000;
/// The total degree of a formula that counts as a polynomial.
pub const DEGREE: u32 = 16;
/// Monomials in a formula that counts as a polynomial, beyond two for each parameter.
pub const MONOMIALS: usize = 20_000;
/// Uniform refinements.
pub const REFINEMENTS: usize = 24;
/// Runs of a simulator at one time.
pub const PARALLEL_RUNS: usize = 4096;
