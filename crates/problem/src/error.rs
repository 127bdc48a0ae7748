//! Positions in the text, and what can be wrong there.

use std::fmt;

/// A stretch of the problem's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The offset of its first byte.
    pub start: usize,
    /// The offset past its last byte.
    pub end: usize,
    /// The line of its first byte, from 1.
    pub line: usize,
}

impl Span {
    /// The error of `cause` at this place.
    pub fn error(self, cause: Cause) -> Error {
        Error { span: self, cause: Box::new(cause) }
    }

    /// The error of a [`Cause::Invalid`] at this place.
    pub fn invalid(self, fault: impl Into<String>, remedy: impl Into<String>) -> Error {
        self.error(Cause::Invalid { fault: fault.into(), remedy: remedy.into() })
    }
}

/// A value with its place in the text.
#[derive(Clone, Debug, PartialEq)]
pub struct Located<T> {
    /// The value.
    pub value: T,
    /// Its place.
    pub span: Span,
}

/// A fault in a problem file. The caller knows the file's name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {}: {cause}", span.line)]
pub struct Error {
    /// Where it is.
    pub span: Span,
    /// What it is, and what to do.
    pub cause: Box<Cause>,
}

/// What is wrong. Each message ends with a remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Cause {
    /// The text is not TOML.
    #[error("this is not valid TOML: {fault}{}", remedy.map_or(String::new(), |remedy| format!("; {remedy}")))]
    Toml {
        /// What the TOML parser says.
        fault: String,
        /// For the usual slips, what to write.
        remedy: Option<&'static str>,
    },
    /// A key, name, function, region or other word that is not known.
    #[error("unknown {kind} `{name}`; {suggestion}")]
    Unknown {
        /// What sort of word was expected.
        kind: &'static str,
        /// The word.
        name: String,
        /// What is known.
        suggestion: Suggestion,
    },
    /// A key that must be there.
    #[error("{owner} lacks `{key}`; add it, as in: {example}")]
    Missing {
        /// The table that lacks it.
        owner: String,
        /// The key.
        key: &'static str,
        /// A line that would do.
        example: &'static str,
    },
    /// A value of the wrong type.
    #[error("`{key}` must be {expected}, but is {found}")]
    Type {
        /// The value's key.
        key: String,
        /// What would do.
        expected: &'static str,
        /// What it is.
        found: String,
    },
    /// A value that is well formed, but cannot be used.
    #[error("{fault}; {remedy}")]
    Invalid {
        /// Why not.
        fault: String,
        /// What to do.
        remedy: String,
    },
    /// Definitions that use one another.
    #[error("a definition uses itself: {}; remove one of these uses", names.join(" -> "))]
    Cycle {
        /// The chain, which ends as it starts.
        names: Vec<String>,
    },
    /// Input past one of the [`limits`](crate::limits).
    #[error("{what} exceeds the limit of {limit}; {remedy}")]
    Limit {
        /// What is too large.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
        /// What to do.
        remedy: &'static str,
    },
    /// A formula whose value is NaN or infinite.
    #[error(
        "{formula} is {value}{place}; look for a division by zero, an overflow, or a root or logarithm of a negative number"
    )]
    NotFinite {
        /// The formula, with its key.
        formula: String,
        /// Its value.
        value: f64,
        /// Where, with a leading blank; empty if that does not matter.
        place: String,
    },
    /// A formula that rules out a certificate. An estimated surrogate is still possible.
    #[error("{formula} is not {required} in the parameters: {reason}")]
    NotAffine {
        /// The formula, with its key.
        formula: String,
        /// `affine`, or `polynomial` where that would do.
        required: &'static str,
        /// The operation that is the cause.
        reason: String,
    },
}

/// The words that could stand in place of an unknown one.
#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    /// The known word that is nearest in spelling, if one is near.
    pub nearest: Option<String>,
    /// All known words.
    pub known: Vec<String>,
}

impl Suggestion {
    /// The suggestion for `name` among the `known` words.
    pub fn new(name: &str, known: impl IntoIterator<Item = impl Into<String>>) -> Self {
        const LONGEST: usize = 64;
        let known: Vec<String> = known.into_iter().map(Into::into).collect();
        let fold = |word: &str| word.chars().take(LONGEST).collect::<String>().to_lowercase();
        let name = fold(name);
        let distances = known.iter().filter_map(|word| {
            let folded = fold(word);
            let distance = strsim::osa_distance(&name, &folded);
            let shorter = name.len().min(folded.len());
            let abbreviated = shorter >= 3 && (folded.starts_with(&name) || name.starts_with(&folded));
            (abbreviated || 2 * distance <= name.len().max(folded.len())).then_some((distance, word))
        });
        Self { nearest: distances.min_by_key(|&(distance, _)| distance).map(|(_, word)| word.clone()), known }
    }

    /// The cause for an unknown `name` of this `kind`.
    pub fn unknown(kind: &'static str, name: &str, known: impl IntoIterator<Item = impl Into<String>>) -> Cause {
        Cause::Unknown { kind, name: shortened(name), suggestion: Self::new(name, known) }
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 30;
        if let Some(nearest) = &self.nearest {
            write!(f, "did you mean `{nearest}`? ")?;
        }
        if self.known.is_empty() {
            return write!(f, "there are none to choose from");
        }
        let verb = if self.nearest.is_some() { "Use" } else { "use" };
        write!(f, "{verb} one of: {}", self.known[..self.known.len().min(SHOWN)].join(", "))?;
        if self.known.len() > SHOWN { write!(f, " and {} more", self.known.len() - SHOWN) } else { Ok(()) }
    }
}

/// The start of `text` on one line, for a message.
pub(crate) fn shortened(text: &str) -> String {
    const SHOWN: usize = 72;
    let mut start: String = text.trim().chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.trim().chars().nth(SHOWN).is_some() {
        start.push_str("...");
    }
    start
}
