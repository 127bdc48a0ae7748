//! Tries against the polynomials that they nest.

use certnet_gpc::{Basis, MultiIndex, Polynomial, Trie};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Every term below node `at`, whose parent has the index `above`.
fn terms(trie: &Trie, at: usize, above: &MultiIndex) -> Vec<(MultiIndex, f64)> {
    let node = &trie.nodes()[at];
    let index = MultiIndex::from_factors(above.factors().iter().copied().chain([node.factor]));
    let below = node.children.clone().flat_map(|child| terms(trie, child, &index));
    below.chain([(index.clone(), node.coefficient)]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn paths_spell_the_terms(degrees in prop::collection::vec(prop::array::uniform4(0..4_u32), 0..60)) {
        for basis in [Basis::Monomial, Basis::Chebyshev] {
            let numbered = degrees.iter().zip(1..).map(|(degrees, c)| (MultiIndex::from_degrees(degrees), f64::from(c)));
            let polynomial = Polynomial::new(basis, 4, numbered);
            let spelt = terms(&Trie::new(&polynomial), 0, &MultiIndex::zero());
            prop_assert_eq!(Polynomial::new(basis, 4, spelt), polynomial);
        }
    }
}

#[test]
fn a_common_factor_takes_one_product() {
    let terms = (0..9).filter(|&j| j != 4).map(|j| (MultiIndex::unit(4).raised(j), 1.0));
    assert_eq!(Trie::new(&Polynomial::new(Basis::Monomial, 9, terms)).products(), 1);
}
