//! The paper's sums, bounds and sets against closed forms and brute force.

use std::f64::consts::PI;

use certnet_gpc::theory::{Error, Holomorphy, Sequence, Weights, ranked};
use certnet_gpc::{IndexSet, MultiIndex};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Every index of three variables with degrees below `limit`.
fn cube(limit: u32) -> impl Iterator<Item = MultiIndex> {
    (0..limit.pow(3)).map(move |k| MultiIndex::from_degrees(&[k % limit, k / limit % limit, k / limit / limit]))
}

#[test]
fn infinite_sums_enclose_their_closed_forms() {
    let sequence = Sequence::algebraic(0.25, 2.0).unwrap();
    // ζ(2) = π² / 6, and Euler's product Π (1 − x² / j²) = sin(π x) / (π x) at x = 1/2.
    let sums = [(sequence.power_sum(1.0), PI * PI / 24.0), (sequence.monomial_power_sum(1.0), PI / 2.0)];
    for (sum, exact) in sums.map(|(sum, exact)| (sum.unwrap(), exact)) {
        assert!(sum.contains(exact) && sum.radius().get() < 1e-10, "{sum:?} against {exact}");
    }
    assert!((sequence.multinomial_power_sum(1.0).unwrap().get() - 1.0 / (1.0 - PI * PI / 24.0)).abs() < 1e-10);
}

#[test]
fn divergent_sums_and_broken_hypotheses_are_errors() {
    assert_eq!(Sequence::algebraic(0.25, 2.0).unwrap().power_sum(0.5), Err(Error::NotSummable { p: 0.5 }));
    assert!(Sequence::algebraic(1.0, 2.0).unwrap().monomial_power_sum(1.0).is_err());
    assert!(Sequence::listed(vec![0.6, 0.4]).unwrap().multinomial_power_sum(0.5).is_err());
    assert_eq!(Sequence::listed(vec![0.1, 0.2]), Err(Error::NotDecreasing { at: 1 }));
    assert!(Sequence::listed(vec![f64::NAN]).is_err() && Sequence::algebraic(1.0, 0.0).is_err());
    assert!(Holomorphy::new(Sequence::algebraic(1.0, 1.0).unwrap(), 0.1, 1.0).is_err());
}

#[test]
fn the_multinomial_bound_is_above_the_sum_and_near_it() {
    let sequence = Sequence::listed(vec![0.2, 0.1, 0.01]).unwrap();
    for p in [0.4, 0.7, 1.0] {
        let sum: f64 = cube(25).map(|index| sequence.multinomial(&index).low().powf(p)).sum();
        let bound = sequence.multinomial_power_sum(p).unwrap().get();
        assert!(sum <= bound && bound < 2.0 * sum, "{sum} against {bound}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_admissible_radii_beat_the_best(
        degrees in prop::array::uniform3(0u32..9),
        shares in prop::array::uniform3(1e-3..1.0f64),
        epsilon in 1e-3..0.5,
    ) {
        let (b, index) = ([0.3, 0.1, 0.02], MultiIndex::from_degrees(&degrees));
        let function = Holomorphy::new(Sequence::listed(b.into())?, epsilon, 1.0)?;
        prop_assert!(function.is_admissible(&function.best_radii(&index)));
        let radii = |spent: f64| [0, 1, 2].map(|j| (j as u32, 1.0 + spent * shares[j] / shares.iter().sum::<f64>() / b[j]));
        prop_assert!(function.is_admissible(&radii(0.999 * epsilon)) && !function.is_admissible(&radii(1.001 * epsilon)));
        let rival: f64 = radii(epsilon).iter().map(|&(j, radius)| radius.powi(-(index.degree(j) as i32))).product();
        let best = function.cauchy_bound(&index).get() * (1.0 - 1e-10);
        prop_assert!(best <= rival && best <= function.split_bound(0.5)?.coefficient(&index).get());
    }
}

#[test]
fn ranking_agrees_with_sorting() {
    let b = Sequence::listed(vec![0.3, 0.3, 0.05]).unwrap();
    let (function, weights) = (Holomorphy::new(b.clone(), 0.2, 1.0).unwrap(), Weights::new(b, 0.9).unwrap());
    let agree = |indices: &mut dyn Iterator<Item = MultiIndex>, weight: &dyn Fn(&MultiIndex) -> f64| {
        let mut sorted: Vec<_> = cube(24).map(|index| weight(&index)).collect();
        sorted.sort_by(|a, b| b.total_cmp(a));
        assert!(indices.take(200).zip(sorted).all(|(index, expected)| (weight(&index) / expected - 1.0).abs() < 1e-9));
    };
    agree(&mut function.indices(), &|index| function.cauchy_bound(index).get());
    agree(&mut weights.indices(), &|index| weights.get(index));
}

#[test]
fn every_prefix_is_downward_closed_whatever_the_weight() {
    for weight in [|_: &MultiIndex| 1.0, |index: &MultiIndex| (index.factors().len() as f64).sin()] {
        let mut kept = IndexSet::default();
        for (count, index) in ranked(Some(6), weight).take(2000).enumerate() {
            assert!(index.parents().all(|(_, parent)| kept.position(&parent).is_some()));
            assert_eq!(kept.insert(&index), count);
        }
    }
    assert_eq!(ranked(Some(0), |_| 1.0).count(), 1);
}
