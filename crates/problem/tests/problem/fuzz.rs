use certnet_problem::{Problem, limits};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::files::{MESH, SIMULATOR, SYSTEM};
use crate::{source, with_source};

/// `CERTNET_FUZZ=100` runs a hundred times the cases.
pub fn seeded(cases: u32) -> ProptestConfig {
    let cases = cases * std::env::var("CERTNET_FUZZ").map_or(1, |factor| factor.parse().unwrap());
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

const TOKENS: &[&str] = &[
    "k",
    "w",
    "x",
    "j",
    "r",
    "1",
    "0",
    "1e",
    "1e+",
    "2.5",
    ".",
    "1e999",
    "(",
    ")",
    "(",
    ")",
    ",",
    "+",
    "-",
    "*",
    "/",
    "^",
    "**",
    "<",
    ">=",
    "=",
    "!",
    "and",
    "not",
    "if(",
    "max(",
    "sin",
    "zeta(",
    " ",
    "\n",
    "é",
    "²",
    "−",
    "\u{a0}",
    "\"",
    "[",
    "]",
    "{",
    "}",
    "\\",
    "#",
    "nan",
    "-1",
    "99999999999999999999",
];

fn tokens(most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(TOKENS), 0..most).prop_map(|tokens| tokens.concat())
}

proptest! {
    #![proptest_config(seeded(10_000))]

    #[test]
    fn any_formula_compiles_or_is_refused_on_its_own_lines(formula in tokens(10)) {
        match with_source(&formula) {
            Ok(problem) => prop_assert!(source(&problem).expand(&problem, limits::DEGREE).map_or_else(
                |error| error.to_string().contains("is not polynomial"),
                |expansion| expansion.indices().is_sorted(),
            )),
            Err(error) => prop_assert!(error.span.line <= 1 + formula.matches('\n').count()),
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_blamed_at_a_true_place(
        text in prop::sample::select(&[MESH, SYSTEM, SIMULATOR][..]),
        at in any::<prop::sample::Index>(),
        cut in 0..6usize,
        inserted in tokens(3),
    ) {
        let at = at.index(text.len());
        let text = format!("{}{inserted}{}", &text[..at], &text[(at + cut).min(text.len())..]);
        if let Err(error) = Problem::parse(&text) {
            prop_assert!(text.get(error.span.start..error.span.end).is_some());
            prop_assert_eq!(error.span.line, 1 + text[..error.span.start].matches('\n').count());
        }
    }
}
