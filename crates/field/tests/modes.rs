//! Modes against closed forms.

use std::f64::consts::PI;

use certnet_field::{Correlation, Covariance, KarhunenLoeve, Point, Sines, power_tail, terms_for_tail};

/// The midpoints of a grid on the unit square, or on [0, 1] if there is one row.
fn grid(columns: u32, rows: u32) -> Vec<(Point, f64)> {
    let middle = |i, n| (f64::from(i) + 0.5) / f64::from(n);
    let point = |i| ([middle(i % columns, columns), middle(i / columns, rows), 0.0], 1.0 / f64::from(columns * rows));
    (0..columns * rows).map(point).collect()
}

/// For exp(−c |x − x'|) on [0, 1], λ_n = 2 c / (ω² + c²), where ω + 2 atan(ω / c) = n π.
fn exponential_frequency(c: f64, n: u32) -> f64 {
    let halve = |(low, high): (f64, f64), _| {
        let omega = 0.5 * (low + high);
        if omega + 2.0 * (omega / c).atan() < f64::from(n) * PI { (omega, high) } else { (low, omega) }
    };
    (0..60).fold((0.0, f64::from(n) * PI), halve).0
}

#[test]
fn the_exponential_kernel_has_its_closed_form() {
    let c = 1.0 / 0.3;
    let covariance = Covariance { correlation: Correlation::Exponential, lengths: [0.3, 1.0, 1.0] };
    let field = KarhunenLoeve::new(covariance, &grid(10_000, 1), 20).unwrap();
    let (x, mut total) = (0.37, 0.0);
    for ((n, eigenvalue), mode) in (1..).zip(field.eigenvalues()).zip(field.modes(&[[x, 0.5, 0.0]])) {
        let omega = exponential_frequency(c, n);
        let exact = 2.0 * c / (omega * omega + c * c);
        let shape = (omega * (omega * x).cos() + c * (omega * x).sin()) / ((omega * omega + c * c) / 2.0 + c).sqrt();
        // The midpoint rule errs by (ω h)² / 12, which is 3e-4 for the last mode.
        assert!((eigenvalue / exact - 1.0).abs() <= 5e-4, "{n}");
        assert!((mode[0].abs() / exact.sqrt() - shape.abs()).abs() <= 2e-3, "{n}");
        total += exact;
    }
    assert!((field.kept_variance() - total).abs() <= 1e-3);
}

#[test]
fn a_smooth_field_recovers_its_covariance_with_a_length_for_each_axis() {
    let covariance = Covariance { correlation: Correlation::Gaussian, lengths: [0.4, 2.0, 1.0] };
    let field = KarhunenLoeve::new(covariance, &grid(24, 24), 100).unwrap();
    assert!(field.eigenvalues().len() < 100);
    let product: f64 = field.modes(&[[0.1, 0.2, 0.0], [0.5, 0.9, 0.0]]).iter().map(|mode| mode[0] * mode[1]).sum();
    assert!((product - (-(1.0 + 0.35 * 0.35) / 2.0f64).exp()).abs() <= 1e-8);
}

#[test]
fn rounding_changes_neither_signs_nor_the_basis_of_equal_eigenvalues() {
    // Larger volumes change the matrix's roundings and leave the modes. The second and third eigenvalues are equal,
    // and a count of 7 parts another such pair.
    let [a, b] = [1.0, 3.0].map(|factor| {
        let domain: Vec<_> = grid(16, 16).into_iter().map(|(point, volume)| (point, factor * volume)).collect();
        KarhunenLoeve::new(Covariance { correlation: Correlation::Exponential, lengths: [0.25; 3] }, &domain, 7)
            .unwrap()
    });
    assert!((a.eigenvalues()[1] / a.eigenvalues()[2] - 1.0).abs() <= 1e-12);
    for (a, b) in a.modes(&[[0.2, 0.7, 0.0]]).iter().zip(b.modes(&[[0.2, 0.7, 0.0]])) {
        assert!((a[0] - b[0]).abs() <= 1e-11);
    }
}

#[test]
fn the_modes_have_the_same_bits_on_every_processor() {
    // Stored certificates rest on these bits, and the smallest modes magnify any change in rounding.
    let covariance = Covariance { correlation: Correlation::Gaussian, lengths: [1.0; 3] };
    let modes = KarhunenLoeve::new(covariance, &grid(20, 20), 24).unwrap().modes(&[[0.3, 0.2, 0.0]; 40]);
    assert!(modes.iter().all(|mode| mode.iter().all(|&value| value == mode[0])));
    assert_eq!([modes[0][0], modes[23][0]], [0.9389668133884755, -1.3422688757433838e-5]);
}

#[test]
fn sines_come_in_the_stated_order() {
    let (bounds, point) = ([[1.0, 0.0, 0.0], [3.0, 1.0, 1.0]], [1.6, 0.45, 0.8]);
    let orders: [&[&[u32]]; 2] = [
        &[&[1, 1], &[1, 2], &[2, 1], &[2, 2], &[1, 3], &[3, 1]],
        &[&[1, 1, 1], &[1, 1, 2], &[1, 2, 1], &[2, 1, 1], &[1, 2, 2]],
    ];
    for order in orders {
        let mut sines = Sines::new(order[0].len(), bounds, &[point]);
        for (position, k) in order.iter().enumerate() {
            let exact: f64 = k.iter().zip([0.3, 0.45, 0.8]).map(|(&k, x)| (f64::from(k) * PI * x).sin()).product();
            assert!((sines.mode(position, 2.0)[0] - 2.0 * exact).abs() <= 1e-14);
        }
    }
    assert!((Sines::new(1, bounds, &[point]).mode(1000, 1.0)[0] - (1001.0 * PI * 0.3).sin()).abs() <= 1e-12);
}

#[test]
fn the_tail_bound_is_just_above_the_rest_of_zeta() {
    for (decay, zeta) in [(2.0, PI * PI / 6.0), (1.5, 2.612_375_348_685_488), (4.0, PI.powi(4) / 90.0)] {
        for listed in [1, 10, 100] {
            let rest = zeta - (1..=listed).map(|j| (j as f64).powf(-decay)).sum::<f64>();
            assert!((rest..1.25 * rest).contains(&power_tail(decay, listed).get()));
        }
        let (wanted, terms) = (0.01 * power_tail(decay, 10).get(), terms_for_tail(decay, 10, 0.01));
        assert!(
            power_tail(decay, terms).get() <= wanted * (1.0 + 1e-12) && wanted < power_tail(decay, terms - 1).get()
        );
    }
}
