//! Index sets and sparse polynomials: g(y) ≈ Σ_{ν ∈ Λ} c_ν φ_ν(y) for y in [-1, 1]^d. Start at [`Polynomial`].
//!
//! Every basis function satisfies |φ_ν| ≤ 1 on the cube, so Σ |c_ν| bounds a polynomial there.
//! This crate opens no files and knows nothing of meshes or networks: a model is a function of y.
//!
//! ```
//! use certnet_gpc::{Basis, MultiIndex, Polynomial};
//!
//! // 1 + 3 T_2(y_0) T_1(y_1)
//! let terms = [(MultiIndex::zero(), 1.0), (MultiIndex::from_degrees(&[2, 1]), 3.0)];
//! let polynomial = Polynomial::new(Basis::Chebyshev, 2, terms);
//! assert_eq!(polynomial.value(&[0.5, 1.0]), -0.5);
//! ```

mod basis;
mod index;
mod law;
mod polynomial;
mod range;
mod set;
pub mod theory;
mod trie;

pub use basis::Basis;
pub use index::{Factor, MultiIndex};
pub use law::Law;
pub use polynomial::{Polynomial, Response};
pub use range::Range;
pub use set::IndexSet;
pub use trie::{Trie, TrieNode};
