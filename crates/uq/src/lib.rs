//! Statistics and inference from a polynomial surrogate, with limits that hold for the true model. Start at [`Model`].
//!
//! If the surrogate is within ε of the true model on the whole box, then so are its mean, deviation, quantiles and
//! extremes, under any distribution. Each answer is a [`Bracket`] that says what its limits rest on. This crate
//! opens no files and knows no names; it reaches true solves only through [`Reference`].
//!
//! ```
//! use certnet_bound::Bound;
//! use certnet_gpc::{Basis, MultiIndex, Polynomial, Range, Response};
//! use certnet_uq::{Accuracy, Distribution, Kind, Model, Request, SILENT};
//!
//! // 2 y_0 + y_1, within 1e-3 of some true model
//! let polynomial = Polynomial::new(Basis::Monomial, 2, [(MultiIndex::unit(0), 2.0), (MultiIndex::unit(1), 1.0)]);
//! let output = (Response::Single(polynomial), Accuracy::Proven(Bound::of(1e-3)));
//! let model = Model::new([output], vec![Distribution::uniform(Range::UNIT); 2]);
//!
//! let statistics = model.statistics(&Request::default(), SILENT)?.remove(0);
//! let first = statistics.sobol.unwrap().parameters[0].first;
//! assert!(first.contains(0.8) && first.width() < 2e-3 && first.kind == Kind::Guaranteed);
//! assert!(statistics.range.unwrap().max.bracket.contains(3.0));
//! # Ok::<(), certnet_uq::Error>(())
//! ```

mod bracket;
mod confidence;
mod distribution;
mod effects;
mod error;
mod expansion;
mod extremes;
mod fixing;
mod infer;
mod model;
mod points;
mod stats;
mod substitute;

pub use bracket::{Accuracy, Bracket, Kind};
pub use distribution::{Distribution, Law};
pub use error::Error;
pub use extremes::{Extreme, Extremes};
pub use fixing::Fixing;
pub use infer::{Chains, Correction, Marginal, Measurement, Posterior};
pub use model::{Model, Reading, Reference, SILENT, Watcher};
pub use stats::{Driver, Event, Histogram, Indices, Probability, Request, Side, Sobol, Statistics};
