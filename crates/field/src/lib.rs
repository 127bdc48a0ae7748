//! The modes ψ_j of a random field Σ_j y_j ψ_j(x), at any points. Start at [`KarhunenLoeve`] or [`Sines`].
//!
//! This crate knows nothing of meshes or formulas: a domain is a list of points with their volumes.
//!
//! ```
//! use certnet_field::{Correlation, Covariance, KarhunenLoeve};
//!
//! // exp(−|x − x'| / 0.5) on [0, 1].
//! let covariance = Covariance { correlation: Correlation::Exponential, lengths: [0.5, 1.0, 1.0] };
//! let domain: Vec<_> = (0..100).map(|i| ([(f64::from(i) + 0.5) / 100.0, 0.0, 0.0], 0.01)).collect();
//! let field = KarhunenLoeve::new(covariance, &domain, 10).unwrap();
//! assert!(field.kept_variance() > 0.95);
//! assert!(field.modes(&[[0.3, 0.0, 0.0]])[0][0] > 0.0);
//! ```

mod covariance;
mod karhunen_loeve;
mod quadrature;
mod series;
mod spectrum;

pub use covariance::{Correlation, Covariance};
pub use karhunen_loeve::KarhunenLoeve;
pub use series::{Sines, power_tail, terms_for_tail};

/// A position. Coordinates past the domain's dimension are the same for all points.
pub type Point = [f64; 3];
