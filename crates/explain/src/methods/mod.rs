//! The explanations, and the test that compares them.

mod baseline;
mod estimate;
mod filtering;
mod games;
mod inpainting;
mod objective;
mod ordering;
mod propagation;
mod rate_distortion;
mod representation;
mod search;
mod spectrum;
mod wavelet;

pub use self::baseline::Baseline;
pub use self::estimate::Estimate;
pub use self::ordering::Curve;
pub use self::rate_distortion::{Explanation, Masked, Obfuscation, Options, Pick, Search, shared_rate_distortion};
pub use self::representation::object_labels;
pub use self::spectrum::{amplitudes, equal_bands};
