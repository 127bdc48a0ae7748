//! Numbers as people and spreadsheets write them.

/// Which decimal marks a table is known to use.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Marks {
    pub(super) point: bool,
    pub(super) comma: bool,
}

/// Why a cell gave no number.
#[derive(Debug, PartialEq)]
pub(super) enum Unreadable {
    Malformed,
    /// `1,234` or `1.234` in a table that does not show which mark is the decimal one.
    Ambiguous,
}

impl Marks {
    /// Takes note of a cell that shows its decimal mark beyond doubt.
    pub(super) fn observe(&mut self, cell: &str) {
        if let Some(mark) = cell.chars().rfind(|c| matches!(c, '.' | ','))
            && !is_grouped(cell, mark)
            && is_number(cell)
        {
            *(if mark == '.' { &mut self.point } else { &mut self.comma }) = true;
        }
    }

    /// The value of a cell with no blanks around it.
    pub(super) fn parse(self, cell: &str) -> Result<f64, Unreadable> {
        let doubtful = |mark| is_grouped(cell, mark) && cell.matches(mark).count() == 1;
        if (self.comma && doubtful('.')) || ((self.point || !self.comma) && cell.contains(',') && doubtful(',')) {
            return Err(Unreadable::Ambiguous);
        }
        value(cell).ok_or(Unreadable::Malformed)
    }
}

/// Whether the cell is a number under some reading.
pub(super) fn is_number(cell: &str) -> bool {
    value(cell).is_some()
}

/// The value, if the last point or comma is the decimal mark.
fn value(cell: &str) -> Option<f64> {
    fast_float2::parse(cell).ok().or_else(|| {
        let (whole, fraction) = cell.rsplit_once(['.', ',']).map_or((cell, None), |(a, b)| (a, Some(b)));
        let decimal = cell[whole.len()..].chars().next();
        // A plain space could as well separate two numbers.
        let marks = [',', '.', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];
        let group = marks.into_iter().find(|&mark| Some(mark) != decimal && is_grouped(whole, mark));
        let characters = whole.chars().filter(|&c| Some(c) != group);
        let characters =
            characters.chain(fraction.into_iter().flat_map(|digits| ['.'].into_iter().chain(digits.chars())));
        let plain = characters.map(|c| match c {
            '\u{2212}' => '-',
            // Fortran's exponent.
            'D' | 'd' => 'e',
            other => other,
        });
        fast_float2::parse(plain.collect::<String>()).ok()
    })
}

/// Whether `text` is a whole number with `mark` between its thousands.
fn is_grouped(text: &str, mark: char) -> bool {
    let Some((first, rest)) = text.trim_start_matches(['+', '-', '\u{2212}']).split_once(mark) else { return false };
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && digits(first)
        && rest.split(mark).all(|group| group.len() == 3 && digits(group))
}
