use rand::{RngExt, SeedableRng};

use super::*;

#[test]
fn the_true_range_is_enclosed() {
    for order in [3, 30] {
        let (response, error) = taylor(order);
        let found = model(response, error, &uniform(2)).extremes(0).unwrap();
        assert!(found.min.bracket.contains(1.0 / 3.5) && found.max.bracket.contains(2.0), "{found:?}");
        assert!(found.min.bracket.width() <= 2.3 * error && found.max.point == [-1.0, -1.0], "{found:?}");
    }
}

#[test]
fn no_grid_point_beats_the_limits_of_wavy_polynomials() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(3);
    let grid: Vec<_> = (0..=60).map(|i| (PI * f64::from(i) / 60.0).cos()).collect();
    for case in 0..18 {
        let mut piece = || {
            let mut term =
                |_| (MultiIndex::from_degrees(&[0; 2].map(|_| rng.random_range(0..7))), rng.random_range(-1.0..1.0));
            Polynomial::new([Basis::Monomial, Basis::Chebyshev][case % 2], 2, (0..12).map(&mut term))
        };
        let response = match case % 3 {
            0 => Response::Single(piece()),
            1 => Response::Max(vec![piece(), piece(), piece()]),
            _ => Response::Min(vec![piece(), piece()]),
        };
        let found = model(response.clone(), 1e-4, &uniform(2)).extremes(0).unwrap();
        for y in grid.iter().flat_map(|&a| grid.iter().map(move |&b| [a, b])) {
            assert!((found.min.bracket.low..=found.max.bracket.high).contains(&response.value(&y)), "case {case}");
        }
        for extreme in [found.min, found.max] {
            assert!((response.value(&extreme.point) - extreme.bracket.value).abs() < 1e-12);
            assert!(extreme.bracket.width() < 1e-3, "case {case}: {extreme:?}");
        }
    }
}

#[test]
fn a_hidden_peak_is_found() {
    // The kernel Σ T_k(a) T_k(y) has a narrow peak at y = a in each variable.
    let weight = |k: u32, a: f64| Basis::Chebyshev.factor(k, a);
    let term = |i: u32, j: u32| (MultiIndex::from_degrees(&[i, j]), weight(i, 0.31) * weight(j, -0.57));
    let p = Polynomial::new(Basis::Chebyshev, 2, (0..=60).flat_map(|i| (0..=30).map(move |j| term(i, j))));
    let peak = p.value(&[0.31, -0.57]);
    let found = model(Response::Single(p), 1e-2, &uniform(2)).extremes(0).unwrap().max;
    assert!(found.bracket.value >= peak && found.bracket.width() < 0.1, "{found:?} against {peak}");
}

#[test]
fn a_hundred_weak_parameters_reach_their_corner() {
    // (1 + s)², where s = Σ a_j y_j stays above −1
    let slope = |j: u32| 0.5 * (-1.0f64).powi(j as i32) / f64::from(j + 1).powi(2);
    let linear = (0..100).map(|j| (MultiIndex::unit(j), 2.0 * slope(j)));
    let squares = (0..100).flat_map(|i| (0..100).map(move |j| (MultiIndex::unit(i).raised(j), slope(i) * slope(j))));
    let p = Polynomial::new(Basis::Monomial, 100, linear.chain(squares).chain([(MultiIndex::zero(), 1.0)]));
    let found = model(Response::Single(p), 1e-6, &uniform(100)).extremes(0).unwrap();
    let reach: f64 = (0..100).map(|j| slope(j).abs()).sum();
    for (bracket, exact) in [(found.min.bracket, (1.0 - reach).powi(2)), (found.max.bracket, (1.0 + reach).powi(2))] {
        assert!(bracket.contains(exact) && bracket.width() < 3e-6, "{bracket:?} against {exact}");
    }
}
