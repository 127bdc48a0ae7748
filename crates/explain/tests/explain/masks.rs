//! Rate-distortion explanations and the ordering test, on linear models with a planted cause.

use std::ops::ControlFlow;

use certnet_explain::{Error, Estimate, Masked, Network, Noise, Options, SILENT, Search};

use crate::support::*;

/// The pixels that matter, out of 8 × 8. They fill one square of side 2.
const CAUSE: [usize; 4] = [18, 19, 26, 27];

fn planted() -> (Network, Vec<f32>, Vec<f32>) {
    let weights = Vec::from_iter((0..64).map(|at| f32::from(CAUSE.contains(&at))));
    let input = uniform(64, 0.0, 0.8).iter().zip(&weights).map(|(x, w)| x.max(*w)).collect();
    (linear(&[1, 1, 8, 8], &weights), weights, input)
}

/// 2D = (Σ w (1 − s)(x − m))² + Σ w² (1 − s)² v, where the noise has the mean 1/2 and the variance 1/12.
#[track_caller]
fn assert_distortion(found: Estimate, weights: &[f32], input: &[f32], mask: &[f32]) {
    let dropped = Vec::from_iter(weights.iter().zip(mask).map(|(w, s)| f64::from(w * (1.0 - s))));
    let shift: f64 = dropped.iter().zip(input).map(|(d, &x)| d * (f64::from(x) - 0.5)).sum();
    let exact = (shift * shift + dropped.iter().map(|d| d * d / 12.0).sum::<f64>()) / 2.0;
    assert!(found.low <= exact && exact <= found.high && found.high - found.low <= 0.15 * exact, "{found:?}, {exact}");
}

#[test]
fn the_mask_finds_the_cause_and_its_distortion_has_the_closed_form() {
    let (network, weights, input) = planted();
    let subject = subject(&network, &input);
    let gaussian = Noise::Gaussian { mean: 0.5, deviation: 12_f32.sqrt().recip() };
    for (noise, side, search) in
        [(UNIT_NOISE, 1, Search::Sampled), (gaussian, 2, Search::Sampled), (UNIT_NOISE, 1, Search::Filtered)]
    {
        let options = Options { masked: Masked::Squares(side), search, sparsity: 4.0, ..Options::usual(&subject) };
        let found = subject.rate_distortion(noise, &options, SILENT).unwrap();
        // On the cause the loss is (1 − s)² + λ s / 16, which is least at s = 7/8.
        assert_close(&found.map, &Vec::from_iter(weights.iter().map(|w| w * 0.875)), 0.08);
        assert!((found.rate - 0.875 / 16.0).abs() <= 2e-3);
        assert_distortion(found.distortion, &weights, &input, &found.map);
        assert_distortion(found.distortion_of_nothing, &weights, &input, &[0.0; 64]);
    }
}

#[test]
fn cartoonx_keeps_the_cause_with_few_coefficients() {
    let (network, _, input) = planted();
    let subject = subject(&network, &input);
    let options = Options { masked: Masked::Wavelets, ..Options::usual(&subject) };
    let found = subject.rate_distortion(Noise::gaussian_like(&input), &options, SILENT).unwrap();
    assert!(found.rate <= 0.2 && found.distortion.high <= 0.05 * found.distortion_of_nothing.low, "{found:?}");
    assert!(CAUSE.iter().all(|&at| found.map[at] >= 0.6) && found.map[63] <= 0.1, "{found:?}");
}

#[test]
fn the_ordering_test_has_the_closed_form_and_prefers_the_cause() {
    let (network, weights, input) = planted();
    let curve = |map: &[f32]| subject(&network, &input).ordering_test(map, UNIT_NOISE, 1000, 0, SILENT).unwrap();
    let (right, wrong) = (curve(&weights), curve(&Vec::from_iter(weights.iter().map(|w| -w))));
    assert_distortion(right.points[0].1, &weights, &input, &[0.0; 64]);
    assert!(right.points.iter().all(|&(share, distortion)| (share >= 1.0 / 16.0) == (distortion.high <= 1e-10)));
    let random = curve(&[0.0; 64]);
    assert!(right.area.high < random.area.low && random.area.high < wrong.area.low);
    assert_eq!(right, curve(&Vec::from_iter(weights.iter().map(|w| 3.0 * w + 1.0))));
}

#[test]
fn threads_change_nothing_and_a_watcher_cancels() {
    let network = Network::new(residual_model("Relu", -0.3)).unwrap();
    let subject = subject(&network, &uniform(ENTRIES, 0.0, 1.0));
    let options = Options { steps: 20, samples: 50, ..Options::usual(&subject) };
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| subject.rate_distortion(UNIT_NOISE, &options, SILENT).unwrap())
    };
    assert_eq!(on(1), on(3));
    let cancelled = subject.rate_distortion(UNIT_NOISE, &options, &|_, _, _| ControlFlow::Break(()));
    assert!(matches!(cancelled, Err(Error::Cancelled)));
}
