use std::ops::ControlFlow;

use certnet_uq::{Error, Event, Kind, Side};

use super::*;

fn above(threshold: f64) -> [Event; 1] {
    [Event { output: 0, side: Side::Above, threshold }]
}

/// P(truth > t) for t ≥ 2/3: the triangle y_0 + y_1 / 2 < 1 / t − 2 in the corner of the square.
fn corner(threshold: f64) -> f64 {
    (1.0 / threshold - 0.5).powi(2) / 4.0
}

fn identity(distribution: Distribution) -> Model {
    let range = distribution.range();
    let p = polynomial(Basis::Monomial, &[(&[0], range.centre()), (&[1], range.radius())]);
    model(Response::Single(p), 1e-13, &[distribution])
}

#[test]
fn draws_follow_every_family() {
    let levels = [0.001, 0.1, 0.5, 0.9, 0.999];
    for distribution in families() {
        let request =
            Request { quantiles: &levels, bins: 50, count: Some(200_000), confidence: 0.9999, ..Request::default() };
        let found = answer(&identity(distribution), &request);
        let rule = quadrature(&distribution, 20_000);
        for (level, bracket) in levels.into_iter().zip(found.quantiles) {
            let exact = distribution.quantile(level);
            let mass: f64 = rule.iter().filter(|node| node.0 <= exact).map(|node| node.1).sum();
            assert!((mass - level).abs() < 0.02 * level.min(1.0 - level), "{distribution:?}: {mass} for {level}");
            assert!(
                bracket.contains(exact) && bracket.width() < 0.5 * found.std.value,
                "{distribution:?}: {bracket:?}"
            );
        }
        let histogram = found.histogram.unwrap();
        assert!((histogram.density.iter().sum::<f64>() * (histogram.high - histogram.low) / 50.0 - 1.0).abs() < 1e-3);
    }
}

#[test]
fn brackets_cover_as_often_as_they_say() {
    let model = identity(on(0.0, 1.0, Law::Uniform));
    let covers = |seed: &u64| {
        let request =
            Request { events: &above(0.9), count: Some(400), confidence: 0.8, seed: *seed, ..Request::default() };
        answer(&model, &request).probabilities[0].bracket.contains(0.1)
    };
    assert!((155..190).contains(&(0..200).filter(covers).count()));
}

#[test]
fn a_rare_event_gets_more_samples_and_an_impossible_one_none() {
    let model = identity(on(0.0, 1.0, Law::Uniform));
    let events = [above(1.0 - 2e-5)[0], above(1.01)[0], Event { output: 0, side: Side::Below, threshold: 1.01 }];
    let found = answer(&model, &Request { events: &events, ..Request::default() }).probabilities;
    assert!(found[0].bracket.contains(2e-5) && found[0].bracket.width() < 1e-5 && found[0].samples == 10_000_000);
    assert_eq!((found[1].bracket.high, found[1].bracket.kind, found[2].bracket.low), (0.0, Kind::Guaranteed, 1.0));
}

#[test]
fn screening_changes_no_count() {
    let (response, error) = taylor(30);
    let (model, events) = (model(response, error, &uniform(2)), above(1.95));
    let ask = |count| answer(&model, &Request { events: &events, count, ..Request::default() }).probabilities.remove(0);
    let (screened, whole) = (ask(None), ask(Some(10_000_000)));
    assert!(screened.bracket.contains(corner(1.95)) && screened.undecided > 0);
    assert_eq!([screened.samples, screened.undecided], [whole.samples, whole.undecided]);
    assert_eq!(screened.bracket.value, whole.bracket.value);
}

#[test]
fn true_solves_settle_the_close_calls() {
    let (response, error) = taylor(14);
    let (model, solver) = (model(response, error, &uniform(2)), Solver::default());
    let request = Request { events: &above(1.2), count: Some(400_000), ..Request::default() };
    let ask = |request: &Request| answer(&model, request).probabilities.remove(0);
    let loose = ask(&request);
    let settled = ask(&Request { exact: Some(&solver), ..request });
    assert_eq!(
        [settled.solves, solver.points.load(Ordering::Relaxed), settled.undecided],
        [loose.undecided, loose.undecided, 0]
    );
    let partly = ask(&Request { exact: Some(&solver), max_solves: 500, ..request });
    assert!(partly.solves == 500 && partly.undecided == loose.undecided - 500);
    assert!([&loose, &partly, &settled].iter().all(|found| found.bracket.contains(corner(1.2))));
    assert!(settled.bracket.width() < partly.bracket.width() && partly.bracket.width() < 0.7 * loose.bracket.width());
    let drivers: Vec<_> = loose.drivers.iter().map(|driver| (driver.parameter, driver.mean_in_event < -0.4)).collect();
    assert_eq!(drivers, [(0, true), (1, true)]);
}

#[test]
fn the_reduced_form_rescues_a_poor_polynomial() {
    let (fine, coarse) = (taylor(80), taylor(5));
    let request = Request { quantiles: &[0.9], events: &above(1.2), count: Some(200_000), ..Request::default() };
    let exact = answer(&model(fine.0, fine.1, &uniform(2)), &request);
    let (model, reduced) = (model(coarse.0, coarse.1, &uniform(2)), Solver { error: 1e-4, ..Solver::default() });
    let figures = |found: Statistics| {
        let (index, max) = (found.sobol.unwrap().parameters[0].first, found.range.unwrap().max.bracket);
        [found.mean, found.std, index, found.quantiles[0], found.probabilities[0].bracket, max]
    };
    let (plain, sharp) = (answer(&model, &request), answer(&model, &Request { reduced: Some(&reduced), ..request }));
    assert!(sharp.used_reduced && !plain.used_reduced);
    for ((plain, sharp), exact) in figures(plain).into_iter().zip(figures(sharp)).zip(figures(exact)) {
        let is_inside = sharp.low <= exact.value + 1e-9 && exact.value <= sharp.high;
        assert!(is_inside && sharp.width() < 0.3 * plain.width(), "{plain:?} {sharp:?} {exact:?}");
    }
}

#[test]
fn a_constant_error_does_not_blur_the_reduced_answers() {
    let request = Request { events: &above(1.2), count: Some(50_000), ..Request::default() };
    let (response, error) = taylor(40);
    let exact = answer(&model(response.clone(), error, &uniform(2)), &request);
    let terms = response.pieces()[0].terms().iter().cloned().chain([(MultiIndex::zero(), 0.5)]);
    let shifted = model(Response::Single(Polynomial::new(Basis::Monomial, 2, terms)), 0.51, &uniform(2));
    let found = answer(&shifted, &Request { reduced: Some(&Solver { error: 1e-6, ..Solver::default() }), ..request });
    let [index, exact_index] = [&found, &exact].map(|found| found.sobol.as_ref().unwrap().parameters[0].first);
    assert!(index.contains(exact_index.value) && index.width() < 1e-4, "{index:?}");
    assert_eq!([index.kind, found.mean.kind], [Kind::Estimate; 2]);
    assert!(found.mean.contains(exact.mean.value) && found.mean.width() < 1e-5, "{:?}", found.mean);
    let [driver, exact_driver] = [&found, &exact].map(|found| found.probabilities[0].drivers[0].mean_in_event);
    assert!((driver - exact_driver).abs() < 0.01);
}

#[test]
fn a_maximum_is_sampled() {
    // max(y_0, y_1) has mean 1/3 and variance 2/9, and each variable alone explains 2/5 of that.
    let pieces = [[1, 0, 0], [0, 1, 0]].map(|degrees| polynomial(Basis::Monomial, &[(&degrees, 1.0)]));
    let request = Request { groups: &[vec![0, 1]], count: Some(200_000), ..Request::default() };
    let model = model(Response::Max(pieces.to_vec()), 1e-6, &uniform(3));
    let found = with_threads(1, || {
        answer(&model, &Request { groups: &[vec![0, 1]], count: Some(200_000), ..Request::default() })
    });
    assert_eq!(found, answer(&model, &request));
    let sobol = found.sobol.unwrap();
    let (first, unused) = (sobol.parameters[0], sobol.parameters[2].total);
    let checks = [
        (found.mean, 1.0 / 3.0),
        (found.std, 2f64.sqrt() / 3.0),
        (first.first, 0.4),
        (first.total, 0.6),
        (unused, 0.0),
    ];
    for (bracket, exact) in checks.into_iter().chain([(sobol.groups[0].total, 1.0)]) {
        assert!(bracket.contains(exact) && bracket.width() < 0.05, "{bracket:?} against {exact}");
    }
    assert_eq!([found.mean.basis(), found.std.basis()], ["99% confidence"; 2]);
    assert_eq!([first.first.kind, first.total.kind], [Kind::Estimate; 2]);
}

/// max(0, scale · (y − knot)), with its mean and deviation.
fn hinge(knot: f64, scale: f64) -> (Model, f64, f64) {
    let pieces = [0.0, scale].map(|c| polynomial(Basis::Monomial, &[(&[0], -c * knot), (&[1], c)]));
    let (mean, square) = ((1.0 - knot).powi(2) / 4.0, (1.0 - knot).powi(3) / 6.0);
    let model = model(Response::Max(pieces.to_vec()), 1e-14 * scale, &uniform(1));
    (model, scale * mean, scale * (square - mean * mean).sqrt())
}

#[test]
fn moments_allow_for_values_that_were_never_drawn() {
    for (knot, count) in [(1.0 - 1e-6, 10_000), (0.5, 10)] {
        let (model, mean, std) = hinge(knot, 1.0);
        for seed in 0..30 {
            let found = answer(&model, &Request { count: Some(count), seed, range: false, ..Request::default() });
            assert!(found.mean.contains(mean) && found.std.contains(std), "{found:?}");
        }
    }
}

#[test]
fn sampled_moments_do_not_depend_on_the_unit() {
    for scale in [1e-120, 1.0, 1e120] {
        let (model, mean, std) = hinge(0.0, scale);
        let found = answer(&model, &Request { count: Some(10_000), ..Request::default() });
        let total = found.sobol.unwrap().parameters[0].total;
        for (bracket, exact) in [(found.mean, mean), (found.std, std), (total, 1.0)] {
            assert!(bracket.contains(exact) && bracket.width() < 0.3 * exact, "{bracket:?} against {exact}");
        }
    }
}

#[test]
fn the_rounding_of_a_draw_is_charged() {
    // The range holds nine doubles, and the output is uniform on [-1, 1].
    let narrow = on(1e9, 1e9 + 1e-6, Law::Uniform);
    let model = model(Response::Single(polynomial(Basis::Monomial, &[(&[1], 1.0)])), 1e-15, &[narrow]);
    let request = Request { quantiles: &[0.3], events: &above(0.3), count: Some(100_000), ..Request::default() };
    let found = answer(&model, &request);
    assert!(found.quantiles[0].contains(-0.4) && found.probabilities[0].bracket.contains(0.35), "{found:?}");
}

#[test]
fn the_users_own_points_keep_their_correlation() {
    let difference = polynomial(Basis::Monomial, &[(&[1, 0], 1.0), (&[0, 1], -1.0)]);
    let model = model(Response::Single(difference), 0.0, &uniform(2));
    let points: Vec<f64> = (0..1000).flat_map(|i| [f64::from(i) / 1000.0, f64::from(i) / 2000.0]).collect();
    let found = answer(&model, &Request { points: Some(&points), events: &above(0.4002), ..Request::default() });
    assert!((found.mean.value - 0.24975).abs() < 1e-12 && found.sobol.is_none());
    assert_eq!(found.probabilities[0].bracket.value, 0.199);
    let outside = model.statistics(&Request { points: Some(&[0.0, 0.0, 0.0, 1.5]), ..Request::default() }, SILENT);
    assert!(matches!(outside, Err(Error::Points(_))));
}

#[test]
fn a_sorted_table_has_no_false_drivers() {
    let model = model(Response::Single(polynomial(Basis::Monomial, &[(&[0, 1], 1.0)])), 0.0, &uniform(2));
    let grid = (0..300).flat_map(|i| (0..300).flat_map(move |j| [f64::from(i) / 300.0, f64::from(j) / 300.0]));
    let request = Request { points: Some(&Vec::from_iter(grid)), events: &above(0.899), ..Request::default() };
    let found = answer(&model, &request).probabilities.remove(0);
    assert_eq!((found.bracket.value, found.drivers.len(), found.drivers[0].parameter), (0.1, 1, 1));
}

#[test]
fn bad_requests_are_refused_and_work_can_be_cancelled() {
    let (model, plain) = (identity(on(0.0, 1.0, Law::Uniform)), Request::default());
    for request in [
        Request { quantiles: &[95.0], ..plain },
        Request { events: &above(f64::NAN), ..plain },
        Request { confidence: 1.0, ..plain },
        Request { count: Some(0), ..plain },
        Request { points: Some(&[]), ..plain },
    ] {
        assert!(matches!(model.statistics(&request, SILENT), Err(Error::Invalid { .. })));
    }
    let stop = |_: &str, done: usize, _| if done > 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    assert!(matches!(model.statistics(&Request { quantiles: &[0.5], ..plain }, &stop), Err(Error::Cancelled)));
}
