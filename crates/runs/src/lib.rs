//! Runs of an outside simulator, several at a time, each stored as it finishes. Start at [`Runs`].
//!
//! This crate knows nothing of polynomials or parameter ranges: a point and its outputs are lists of numbers.
//!
//! ```
//! # #[cfg(unix)] {
//! use std::ops::ControlFlow;
//! use certnet_runs::{Command, Limits, Runs, Simulator};
//!
//! let command = Command::new(vec!["awk".into(), "{ print $1 * $2 }".into()], ".");
//! let mut runs = Runs::new(Simulator::Command(command), 1, Limits::default());
//! let values = runs.evaluate(&[vec![2.0, 3.0], vec![0.5, 8.0]], |_done| ControlFlow::Continue(()))?;
//! assert_eq!(values, [6.0, 4.0]);
//! # }
//! # Ok::<(), certnet_runs::Error>(())
//! ```

mod command;
mod error;
mod pool;
mod process;
mod store;
mod umbridge;

pub use command::Command;
pub use error::{Error, Failure};
pub use pool::{Limits, Runs, Simulator};
pub use umbridge::UmBridge;
