//! Keyword arguments, which cross as a dict. `None` leaves the library's default.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::bad_input;

pub(crate) type Options<'py> = Bound<'py, PyDict>;

/// The value of `key`, unless it is absent or `None`.
pub(crate) fn get<'py, T: FromPyObjectOwned<'py>>(options: &Options<'py>, key: &str) -> PyResult<Option<T>> {
    let unusable = |cause: PyErr| bad_input(format!("`{key}` cannot be used: {}", cause.value(options.py())));
    let value = options.get_item(key)?.filter(|value| !value.is_none());
    value.map(|value| value.extract::<T>().map_err(|cause| unusable(cause.into()))).transpose()
}

/// Sets each listed field of `target` to the option of its name, if that is given.
macro_rules! update {
    ($target:expr, $options:expr, $($field:ident),+) => {
        $(if let Some(value) = $crate::options::get($options, stringify!($field))? {
            $target.$field = value;
        })+
    };
}
pub(crate) use update;
