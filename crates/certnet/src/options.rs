//! What a user asks of a build.

use std::str::FromStr;

use crate::Error;

/// How the network is made from the polynomial.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Construction {
    /// Nested products: the fewest weights.
    #[default]
    Compact,
    /// One product tree for each term, as in the paper: the fewest layers.
    Paper,
}

impl Construction {
    /// The names that [`FromStr`] takes.
    pub const NAMES: [&str; 2] = ["compact", "paper"];
}

impl FromStr for Construction {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self, Error> {
        choose("construction", name, Self::NAMES, [Self::Compact, Self::Paper])
    }
}

/// The choice called `name`, in any letter case.
pub(crate) fn choose<T: Copy, const N: usize>(
    what: &'static str,
    name: &str,
    names: [&str; N],
    choices: [T; N],
) -> Result<T, Error> {
    let position = names.iter().position(|known| known.eq_ignore_ascii_case(name));
    position.map(|at| choices[at]).ok_or_else(|| Error::UnknownChoice {
        what,
        name: name.into(),
        known: names.join(", "),
    })
}

/// The tolerances and limits of a build.
#[derive(Clone, Debug, PartialEq)]
pub struct BuildOptions {
    /// The tolerance relative to each output's scale. With neither tolerance, it is 1% of the output's variation.
    pub tol: Option<f64>,
    /// The tolerance in the outputs' own units. Of two tolerances, the tighter holds.
    pub abs_tol: Option<f64>,
    /// The time for all forms of a certified build.
    pub max_seconds: f64,
    /// Whether to build the reduced form even if the polynomial meets its tolerance.
    pub reduced: bool,
    /// How the network is made.
    pub construction: Construction,
    /// Whether a problem that can only be estimated is an error.
    pub require_certified: bool,
    /// The most runs of a simulator.
    pub max_runs: usize,
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self {
            tol: None,
            abs_tol: None,
            max_seconds: 60.0,
            reduced: false,
            construction: Construction::Compact,
            require_certified: false,
            max_runs: 10_000,
        }
    }
}

impl BuildOptions {
    /// Refuses a tolerance or limit that is not a positive, finite number.
    pub fn validate(&self) -> Result<(), Error> {
        let numbers = [
            ("the tolerance", self.tol),
            ("the absolute tolerance", self.abs_tol),
            ("the time limit", Some(self.max_seconds)),
            ("the limit on runs", Some(self.max_runs as f64)),
        ];
        for (what, value) in numbers {
            if let Some(value) = value.filter(|value| !(value.is_finite() && *value > 0.0)) {
                return Err(Error::NotPositive { what, value });
            }
        }
        Ok(())
    }
}
