//! Typed access to TOML values, with their places.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::shortened;
use crate::formula::{Context, Scope, Text};
use crate::{Cause, Error, Formula, Located, Span, Suggestion, limits};

/// The text, and where its lines start.
pub(super) struct Document<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str) -> Result<Self, Error> {
        if text.len() > limits::TEXT_BYTES {
            let (what, remedy) = ("the problem's size in bytes", "keep meshes and matrices in files of their own");
            return Err(Span { line: 1, ..Span::default() }.error(Cause::Limit {
                what,
                limit: limits::TEXT_BYTES,
                remedy,
            }));
        }
        Ok(Self { text, line_starts: text.match_indices('\n').map(|(at, _)| at + 1).collect() })
    }

    pub fn parse(&self) -> Result<Spanned<DeValue<'a>>, Error> {
        let table = DeTable::parse(self.text).map_err(|error| {
            let span = self.span(error.span().unwrap_or(0..0));
            let line = self.text.lines().nth(span.line - 1).unwrap_or("");
            span.error(Cause::Toml { fault: error.message().into(), remedy: toml_remedy(error.message(), line) })
        })?;
        Ok(Spanned::new(0..0, DeValue::Table(table.into_inner())))
    }

    fn span(&self, bytes: std::ops::Range<usize>) -> Span {
        let [start, end] = [bytes.start, bytes.end].map(|at| self.text.floor_char_boundary(at));
        Span { start, end, line: 1 + self.line_starts.partition_point(|&line| line <= start) }
    }

    pub fn root(&'a self, value: &'a Spanned<DeValue<'a>>) -> Item<'a> {
        Item { document: self, key: "the file", key_span: self.span(0..0), value }
    }
}

/// What to write in place of the usual slips on `line`.
fn toml_remedy(message: &str, line: &str) -> Option<&'static str> {
    let line = line.split('#').next().unwrap_or(line);
    let decimal_comma =
        line.as_bytes().windows(3).any(|w| w[0].is_ascii_digit() && w[1] == b',' && w[2].is_ascii_digit());
    if message.contains("duplicate") {
        Some(if line.contains("[boundary]") { "start each boundary with [[boundary]]" } else { "give each key once" })
    } else if message.contains("carriage return") {
        Some("save the file with Unix or Windows line ends")
    } else if message.contains("recursion") {
        Some("a problem needs no more than three brackets inside one another")
    } else if line.trim_start().starts_with("```") {
        Some("remove the lines of backticks")
    } else if line.contains(['“', '”', '‘', '’']) {
        Some("use straight quotes")
    } else if line.contains('\u{a0}') {
        Some("replace the no-break spaces with plain ones")
    } else if line.contains('\\') {
        Some("write paths with /, or in single quotes")
    } else if decimal_comma {
        Some("write decimals with a point, as in 0.5")
    } else if line.contains('=') {
        Some("put formulas and names in quotes, and write numbers as in 0.5 or 1e-3")
    } else if line.contains(['[', ']', '{', '}']) || line.trim().is_empty() {
        None
    } else {
        Some("write `key = value`, or start a comment with #")
    }
}

/// The section of a key that has only one, for a file that lacks the header or has the key too far down.
fn usual_header(key: &str) -> Option<&'static str> {
    match key {
        "box" | "unit" | "refine" | "order" => Some("[mesh]"),
        "diffusion" | "reaction" | "source" | "power" => Some("[equation]"),
        "transfer" | "ambient" => Some("[[boundary]]"),
        "matrices" | "loads" => Some("[system]"),
        "command" | "umbridge" => Some("[model]"),
        _ => None,
    }
}

/// A value with the key that it, or its list, stands under.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    document: &'a Document<'a>,
    pub key: &'a str,
    pub key_span: Span,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Item<'a> {
    pub fn span(self) -> Span {
        self.document.span(self.value.span())
    }

    /// The same value under the key that messages should give it.
    pub fn with_key(self, key: &'a str) -> Self {
        Self { key, ..self }
    }

    pub fn locate<T>(self, value: T) -> Located<T> {
        Located { value, span: self.span() }
    }

    pub fn mistyped(self, expected: &'static str) -> Error {
        let found = match self.value.get_ref() {
            DeValue::Table(_) => "a table".into(),
            _ => format!("`{}`", shortened(&self.document.text[self.value.span()])),
        };
        self.span().error(Cause::Type { key: self.key.into(), expected, found })
    }

    pub fn is_table(self) -> bool {
        self.value.get_ref().is_table()
    }

    fn is_inline(self) -> bool {
        self.document.text[self.value.span()].starts_with('{')
    }

    pub fn is_list(self) -> bool {
        self.value.get_ref().is_array()
    }

    pub fn as_str(self) -> Option<&'a str> {
        self.value.get_ref().as_str()
    }

    /// The entries of a table whose keys the user chooses.
    pub fn entries(self) -> Result<Vec<Self>, Error> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.mistyped("a table"))?;
        let entry = |(key, value): (&'a Spanned<toml::de::DeString<'a>>, _)| Self {
            key: key.get_ref(),
            key_span: self.document.span(key.span()),
            value,
            ..self
        };
        let mut entries: Vec<Self> = table.iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.key_span.start);
        Ok(entries)
    }

    /// A table with no keys but the `known` ones.
    pub fn table(self, known: &[&str]) -> Result<Table<'a>, Error> {
        let entries = self.entries()?;
        match entries.iter().find(|entry| !known.contains(&entry.key)) {
            Some(entry) if let Some(header) = usual_header(entry.key).filter(|_| !self.is_inline()) => {
                let fault = format!("`{}` does not belong in this section", entry.key);
                Err(entry.key_span.invalid(fault, format!("put it under {header}")))
            }
            Some(entry) => Err(entry.key_span.error(Suggestion::unknown("key", entry.key, known.iter().copied()))),
            None => Ok(Table { item: self, entries }),
        }
    }

    /// The members of a list. Any other value counts as a list of one.
    pub fn members(self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(array) => array.iter().map(|value| Self { value, ..self }).collect(),
            None => vec![self],
        }
    }

    /// Reads each member of a list that is not empty.
    pub fn list<T>(self, read: impl FnMut(Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let members = self.members();
        if members.is_empty() {
            return Err(self.mistyped("a list with at least one member"));
        }
        members.into_iter().map(read).collect()
    }

    pub fn string(self) -> Result<&'a str, Error> {
        self.as_str().filter(|text| !text.trim().is_empty()).ok_or_else(|| self.mistyped("text in quotes"))
    }

    /// The meaning of one of some words, whatever its letter case, hyphens and blanks.
    pub fn choice<T: Copy>(self, kind: &'static str, choices: &[(&str, T)]) -> Result<T, Error> {
        let word = self.string()?;
        let plain = word.to_lowercase().replace(['-', '_', ' ', '/'], "");
        let found = choices.iter().find(|choice| choice.0 == plain).map(|choice| choice.1);
        found.ok_or_else(|| self.span().error(Suggestion::unknown(kind, word, choices.iter().map(|choice| choice.0))))
    }

    fn literal(self) -> Option<f64> {
        match self.value.get_ref() {
            DeValue::Integer(integer) => i128::from_str_radix(integer.as_str(), integer.radix()).ok().map(|n| n as f64),
            DeValue::Float(float) => float.as_str().parse().ok(),
            _ => None,
        }
    }

    /// A whole number of at least `least`, which is 0 or 1. One past `usize` saturates, for the caller's limit to refuse.
    pub fn whole(self, least: usize) -> Result<usize, Error> {
        let number = self.literal().or_else(|| self.as_str()?.trim().parse().ok());
        let whole = number.filter(|&n| n.fract() == 0.0 && n >= least as f64).map(|n| n as usize);
        whole.ok_or_else(|| {
            self.mistyped(if least == 0 { "a whole number, 0 or more" } else { "a whole number, 1 or more" })
        })
    }

    /// A string, or a number as its digits.
    pub fn text(self) -> Result<Text, Error> {
        let (key, span) = (self.key.to_owned(), self.span());
        if let Some(number) = self.literal().filter(|number| number.is_finite()) {
            let formula =
                if number.fract() == 0.0 && number.abs() < 1e16 { format!("{number}") } else { format!("{number:?}") };
            return Ok(Text { key, formula, span, verbatim: false });
        }
        let formula = self.string().map_err(|_| self.mistyped("a finite number, or a formula or name in quotes"))?;
        let inner = self.document.text[span.start..span.end].find(formula).map(|offset| span.start + offset);
        let span = inner.map_or(span, |start| self.document.span(start..start + formula.len()));
        Ok(Text { key, formula: formula.into(), span, verbatim: inner.is_some() })
    }

    pub fn formula(self, scope: &mut Scope, context: Context) -> Result<Formula, Error> {
        scope.compile(&self.text()?, context)
    }

    /// A finite number, which may be written as a constant formula.
    pub fn number(self, scope: &mut Scope) -> Result<f64, Error> {
        match self.literal().filter(|number| number.is_finite()) {
            Some(number) => Ok(number),
            None => Ok(self.formula(scope, Context::Constant)?.value(&[])),
        }
    }

    pub fn positive(self, scope: &mut Scope) -> Result<f64, Error> {
        Some(self.number(scope)?).filter(|&number| number > 0.0).ok_or_else(|| self.mistyped("positive"))
    }

    pub fn json(self) -> Result<serde_json::Value, Error> {
        Ok(match self.value.get_ref() {
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Boolean(truth) => (*truth).into(),
            DeValue::Datetime(time) => time.to_string().into(),
            DeValue::Integer(integer) => i64::from_str_radix(integer.as_str(), integer.radix())
                .map_err(|_| self.mistyped("a 64-bit integer"))?
                .into(),
            DeValue::Float(_) => {
                self.literal().filter(|x| x.is_finite()).ok_or_else(|| self.mistyped("finite"))?.into()
            }
            DeValue::Array(_) => self.members().into_iter().map(Self::json).collect::<Result<_, _>>()?,
            DeValue::Table(_) => {
                let entries = self.entries()?.into_iter().map(|entry| Ok((entry.key.to_owned(), entry.json()?)));
                serde_json::Value::Object(entries.collect::<Result<_, Error>>()?)
            }
        })
    }
}

/// A table whose keys are all known.
pub(super) struct Table<'a> {
    pub item: Item<'a>,
    entries: Vec<Item<'a>>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<Item<'a>> {
        self.entries.iter().find(|entry| entry.key == key).copied()
    }

    /// Reads a key that may be absent.
    pub fn optional<T>(&self, key: &str, read: impl FnOnce(Item<'a>) -> Result<T, Error>) -> Result<Option<T>, Error> {
        self.get(key).map(read).transpose()
    }

    /// The entries of the table under `key`; none if it is absent.
    pub fn entries_of(&self, key: &str) -> Result<Vec<Item<'a>>, Error> {
        Ok(self.optional(key, Item::entries)?.unwrap_or_default())
    }

    pub fn require(&self, key: &'static str, example: &'static str) -> Result<Item<'a>, Error> {
        let span = self.item.span();
        let owner = || {
            if span.end == 0 && self.item.key_span.end == 0 {
                self.item.key.into()
            } else {
                format!("`{}`", self.item.key)
            }
        };
        self.get(key).ok_or_else(|| span.error(Cause::Missing { owner: owner(), key, example }))
    }

    /// The entry, if any, for one of some keys that exclude one another.
    pub fn at_most_one(&self, keys: &[&str]) -> Result<Option<Item<'a>>, Error> {
        let mut given = self.entries.iter().filter(|entry| keys.contains(&entry.key));
        match (given.next(), given.next()) {
            (Some(first), Some(second)) => {
                let fault = format!("`{}` and `{}` exclude each other", first.key, second.key);
                Err(second.key_span.invalid(fault, "keep one of them"))
            }
            (first, _) => Ok(first.copied()),
        }
    }

    pub fn exactly_one(&self, keys: &[&str]) -> Result<Item<'a>, Error> {
        let missing = || {
            self.item
                .span()
                .invalid(format!("`{}` is incomplete", self.item.key), format!("give it one of: {}", keys.join(", ")))
        };
        self.at_most_one(keys)?.ok_or_else(missing)
    }

    /// Refuses those of `keys` that are present, since they mean nothing `when` this holds.
    pub fn forbid(&self, keys: &[&str], when: &str) -> Result<(), Error> {
        match self.entries.iter().find(|entry| keys.contains(&entry.key)) {
            Some(entry) => {
                Err(entry.key_span.invalid(format!("`{}` has no meaning {when}", entry.key), "remove one or the other"))
            }
            None => Ok(()),
        }
    }
}
