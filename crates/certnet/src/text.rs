//! Numbers, lists and columns as people read them.

use certnet_bound::Bound;
use certnet_uq::Bracket;

/// `value` to at most `digits` significant digits, with an exponent only if it is very small or large.
pub fn number(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs()) { format!("{rounded}") } else { format!("{rounded:e}") }
}

/// A bound to three digits, rounded up, so that what is printed is still a bound.
pub fn bound(bound: Bound) -> String {
    let value = bound.get();
    let nearest = format!("{value:.2e}");
    let Some((mantissa, exponent)) = nearest.split_once('e').filter(|_| value > 0.0) else { return format!("{value}") };
    // Reading a decimal is monotone, so one that reads as more than `value` is more than `value`.
    if nearest.parse().is_ok_and(|read: f64| read > value) {
        return nearest;
    }
    let whole = |digits: &str| digits.replace('.', "").parse::<i32>().expect("Rust prints digits here");
    match (whole(mantissa) + 1, whole(exponent)) {
        (1000, exponent) => format!("1.00e{}", exponent + 1),
        (hundredths, exponent) => format!("{}.{:02}e{exponent}", hundredths / 100, hundredths % 100),
    }
}

/// A count with commas between its thousands.
pub fn grouped(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// A count and its noun: "1 term", "1,500 terms".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Names with commas between them, and the middle of a long list left out.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 8;
    let join = |names: &[_]| names.iter().map(|name| shortened(AsRef::as_ref(name))).collect::<Vec<_>>().join(", ");
    match names.last() {
        Some(last) if names.len() > SHOWN + 2 => {
            format!("{}, ..., {}", join(&names[..SHOWN]), shortened(last.as_ref()))
        }
        _ => join(names),
    }
}

/// The start of a user's text, on one line.
pub fn shortened(text: &str) -> String {
    const SHOWN: usize = 40;
    let start: String = text.chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(SHOWN).is_some() { start + "..." } else { start }
}

/// Rows as lines with their cells lined up: the first `left` columns to the left, and the others to the right.
pub fn columns(rows: &[Vec<String>], left: usize) -> String {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<usize> = (0..count).filter_map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate();
        let cells = cells
            .map(|(at, (cell, &width))| if at < left { format!("{cell:width$}") } else { format!("{cell:>width$}") });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// `value` with enough digits to show a hundredth of `width`.
pub fn resolved(value: f64, width: f64) -> String {
    number(value, digits_for(value, 0.1 * width))
}

/// The digits of `value` down to the second one of `width`.
fn digits_for(value: f64, width: f64) -> usize {
    let digits = value.abs().log10().floor() - width.log10().floor() + 2.0;
    if digits.is_nan() { 2 } else { digits.clamp(2.0, 12.0) as usize }
}

/// A bracket's value and limits, to the digits that its width deserves. The limits are rounded outward.
pub fn limits(bracket: &Bracket) -> [String; 3] {
    between(bracket.value, [bracket.low, bracket.high])
}

/// [`limits`], for plain numbers.
pub fn between(value: f64, [low, high]: [f64; 2]) -> [String; 3] {
    let outward = |limit: f64, direction: f64| {
        let digits = digits_for(limit, high - low);
        let nearest: f64 = number(limit, digits).parse().unwrap_or(limit);
        // Reading a decimal is monotone, so one that reads as beyond the limit is beyond it.
        let is_outside = direction * (nearest - limit) > 0.0 || (nearest == limit && limit.fract() == 0.0);
        let last_digit = 10f64.powf(limit.abs().log10().floor() + 1.0 - digits as f64);
        number(if is_outside || limit.is_infinite() { nearest } else { nearest + direction * last_digit }, digits)
    };
    [number(value, digits_for(value, high - low).max(3)), outward(low, -1.0), outward(high, 1.0)]
}

/// A share between 0 and 1 with its limits, to four decimals. The limits are rounded outward.
pub fn shares(bracket: &Bracket) -> [String; 3] {
    let (low, high) =
        ((1e4 * bracket.low).next_down().floor().max(0.0), (1e4 * bracket.high).next_up().ceil().min(1e4));
    [1e4 * bracket.value, low, high].map(|share| format!("{:.4}", share / 1e4))
}
