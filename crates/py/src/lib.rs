//! `certnet._native`: the facade's functions on flat arrays and JSON. `python/certnet` gives them their public shape.

mod answers;
mod build;
mod error;
#[cfg(feature = "explain")]
mod explain;
mod model;
mod network;
mod options;
mod paper;
#[cfg(feature = "explain")]
mod pursuit;
mod work;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::answers::{check, export, fix_output, infer, read_data, report, stats};
    #[pymodule_export]
    use crate::build::Source;
    #[cfg(feature = "explain")]
    #[pymodule_export]
    use crate::explain::{explain, save_explanation};
    #[pymodule_export]
    use crate::model::Surrogate;
    #[pymodule_export]
    use crate::network::Network;
    #[pymodule_export]
    use crate::paper::{
        coefficient_bounds, index_set, polynomial_network, product, product_chain, product_tree, sawtooth, square,
        weighted_index_set,
    };
    #[cfg(feature = "explain")]
    #[pymodule_export]
    use crate::pursuit::basis_pursuit;
    #[pymodule_export]
    use crate::work::set_threads;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `certnet` command, and returns its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| certnet_cli::run(arguments))
    }
}
