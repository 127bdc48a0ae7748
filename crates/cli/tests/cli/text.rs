//! Printed numbers.

use certnet::bound::Bound;
use certnet_cli::text::{bound, grouped, number};

#[test]
fn bounds_round_up() {
    for (value, printed) in [(1.2301e-5, "1.24e-5"), (1.2399e-5, "1.24e-5"), (9.991, "1.00e1"), (0.0, "0")] {
        assert_eq!(bound(Bound::of(value)), printed);
    }
    // The double nearest to 0.1 is above it.
    assert_eq!(bound(Bound::of(0.1)), "1.01e-1");
    assert_eq!(bound(Bound::INFINITE), "inf");
}

#[test]
fn numbers_are_short() {
    assert_eq!([0.06341084626, 1234.5678, -2.5e-7, 1.0].map(|x| number(x, 4)), ["0.06341", "1235", "-2.5e-7", "1"]);
    assert_eq!([999, 1000, 12_003_045].map(grouped), ["999", "1,000", "12,003,045"]);
}
