//! Products, expansions and ranges against closed forms.

mod theory;
mod trie;

use certnet_gpc::{Basis, IndexSet, MultiIndex, Range};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn products_and_monomials_expand_to_their_values(a: [u8; 4], b: [u8; 4], angles in prop::array::uniform4(0.0..3.0f64)) {
        let (a, b) = (a.map(|k| u32::from(k % 4)), b.map(|k| u32::from(k % 4)));
        let y = angles.map(f64::cos);
        let power = |degrees: [u32; 4]| (0..4).map(|j| y[j].powi(degrees[j] as i32)).product::<f64>();
        let cosine = |degrees: [u32; 4]| (0..4).map(|j| (angles[j] * f64::from(degrees[j])).cos()).product::<f64>();
        let (left, right) = (MultiIndex::from_degrees(&a), MultiIndex::from_degrees(&b));
        for (basis, expected) in [(Basis::Monomial, power(a) * power(b)), (Basis::Chebyshev, cosine(a) * cosine(b))] {
            let mut product = 0.0;
            basis.multiply(&left, &right, |index, weight| product += weight * basis.value(index, &y));
            prop_assert!((product - expected).abs() <= 1e-13);
            let monomial: f64 = basis.expand_monomial(&left).iter().map(|(index, w)| w * basis.value(index, &y)).sum();
            prop_assert!((monomial - power(a)).abs() <= 1e-13);
        }
    }

    #[test]
    fn the_ends_of_a_range_stay_in_the_cube(low in -1e3..1e3f64, width in 1e-6..1e3f64) {
        let range = Range::new(low, low + width).unwrap();
        prop_assert!((-1.0..-0.999).contains(&range.to_unit(range.low())));
        prop_assert!((-1.0..-0.999).contains(&-range.to_unit(range.high())));
    }
}

#[test]
fn ancestors_fill_the_box_below_an_index() {
    let mut set = IndexSet::default();
    set.insert_with_ancestors(&MultiIndex::from_degrees(&[2, 0, 3]));
    assert_eq!(set.len(), 3 * 4);
    assert!(set.is_downward_closed());
    assert!(!IndexSet::from_iter([MultiIndex::unit(0)]).is_downward_closed());
}
