//! Our errors as the exceptions of `certnet._errors`.

use std::fmt::Display;
use std::io;

use certnet::{Error, Fault};
use pyo3::PyErr;

mod class {
    pyo3::import_exception!(certnet._errors, Error);
    pyo3::import_exception!(certnet._errors, FileError);
    pyo3::import_exception!(certnet._errors, InputError);
    pyo3::import_exception!(certnet._errors, MissingFileError);
}

/// The exception with the message that the command would print.
pub(crate) fn raise(error: impl Into<certnet_cli::Error>) -> PyErr {
    let error = error.into();
    let new = match &error {
        certnet_cli::Error::Library(Error::Read { cause, .. } | Error::Write { cause, .. }) => match cause.kind() {
            io::ErrorKind::NotFound => class::MissingFileError::new_err,
            _ => class::FileError::new_err,
        },
        certnet_cli::Error::Library(error) if error.fault() != Fault::Input => class::Error::new_err,
        _ => class::InputError::new_err,
    };
    let message = error.render(false);
    new(message.strip_prefix("error: ").unwrap_or(&message).to_owned())
}

/// The exception for an argument that cannot be used.
pub(crate) fn bad_input(message: impl Display) -> PyErr {
    class::InputError::new_err(message.to_string())
}

/// The exception for a fault that is not the caller's.
pub(crate) fn failure(message: impl Display) -> PyErr {
    class::Error::new_err(message.to_string())
}
