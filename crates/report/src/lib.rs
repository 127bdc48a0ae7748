//! Plots and self-contained HTML pages. Start at [`report`] for a model's page, or at [`Plot`].
//!
//! A page loads nothing and runs no script, and whatever text it is given stays text. This crate opens no files.
//!
//! ```
//! use certnet_report::{Plot, STYLE};
//!
//! let errors = (1..=100).map(|n| (f64::from(n), f64::from(n).powi(-2)));
//! let plot = Plot::new("Convergence", "terms", "error").log_log().line("measured", errors);
//! let figure = plot.slope("slope −2", -2.0, (1.0, 3.0)).figure();
//! let page = format!("<!doctype html><meta charset=utf-8><style>{STYLE}</style>{figure}");
//! assert!(page.contains("<svg"));
//! ```

mod plot;
mod users;

pub use plot::{Bar, Figure, Plot, bars};
pub use users::{ReportOptions, report};

/// The style sheet that every page holds in its `<style>` element.
pub const STYLE: &str = include_str!("../templates/style.css");
