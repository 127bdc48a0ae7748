//! Numbers on the command line.

/// A whole number, which may have an exponent.
pub(crate) fn count(text: &str) -> Result<usize, &'static str> {
    let whole = text.parse().ok().filter(|value: &f64| *value >= 0.0 && value.fract() == 0.0);
    whole.map(|value| value as usize).ok_or("give a whole number, such as 5000 or 1e7")
}

/// A real number, which may be a percentage.
pub(crate) fn real(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').map_or_else(|| text.parse(), |percent| percent.parse().map(|x: f64| x / 100.0));
    number.map_err(|_| "give a number with a decimal point and no unit, such as 0.5, 1e-4 or 5%")
}
