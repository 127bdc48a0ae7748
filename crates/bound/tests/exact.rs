//! Bounds and intervals against exact rational arithmetic.

use certnet_bound::{Bound, Interval};
use dashu_ratio::RBig;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn exact(x: f64) -> RBig {
    RBig::try_from(x).unwrap()
}

fn number() -> impl Strategy<Value = f64> {
    (-1.0..1.0, -200..30).prop_map(|(mantissa, exponent): (f64, i32)| mantissa * 10f64.powi(exponent))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn sums_and_norms_are_never_below_the_exact_value(values in prop::collection::vec(number(), 0..40)) {
        let sum = values.iter().fold(RBig::ZERO, |sum, x| sum + exact(x.abs()));
        let squares = values.iter().fold(RBig::ZERO, |sum, &x| sum + exact(x) * exact(x));
        prop_assert!(exact(Bound::sum_abs(values.iter().copied()).get()) >= sum);
        let norm = exact(Bound::norm(values).get());
        prop_assert!(&norm * &norm >= squares);
    }

    #[test]
    fn operations_enclose_the_exact_result(a in number(), b in number()) {
        let (x, y) = (Interval::point(a), Interval::point(b));
        let (p, q) = (exact(a), exact(b));
        for (enclosure, value) in [(x + y, &p + &q), (x - y, &p - &q), (x * y, &p * &q), (x / y, &p / &q)] {
            prop_assert!(exact(enclosure.low()) <= value && value <= exact(enclosure.high()));
        }
        let (p, q) = (exact(a.abs()), exact(b.abs()));
        prop_assert!(exact((Bound::of(a) + Bound::of(b)).get()) >= &p + &q);
        prop_assert!(exact((Bound::of(a) * Bound::of(b)).get()) >= &p * &q);
        prop_assert!(exact(Bound::of(a).over(b.abs()).get()) >= &p / &q);
    }
}

#[test]
fn an_undefined_value_bounds_nothing() {
    assert_eq!(Bound::sum_abs([1.0, f64::NAN]), Bound::INFINITE);
    assert_eq!(Interval::point(1.0) / Interval::new(-1.0, 1.0), Interval::ENTIRE);
}
