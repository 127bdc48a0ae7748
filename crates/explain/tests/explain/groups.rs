//! Masks on objects and on bands, matching pursuit and inpainting, on planted causes.

use std::f32::consts::TAU;

use certnet_explain::*;
use certnet_onnx::Tensor;

use crate::support::*;

const PURSUIT: Search = Search::Greedy { budget: None, distortion: None };

/// The labels of six objects of two pixels, with 0 on the last four, and a model that adds `worth` for each object.
fn town(worth: [f32; 6]) -> (Vec<u32>, Network) {
    let labels = Vec::from_iter((0..16).map(|at| if at < 12 { 10 * (at / 2 + 1) } else { 0 }));
    let weights = Vec::from_iter((0..16).map(|at| worth.get(at / 2).map_or(7.0, |worth| worth / 2.0)));
    (labels, linear(&[1, 1, 4, 4], &weights))
}

#[test]
fn a_pursuit_takes_objects_by_their_worth_until_its_limit() {
    let (labels, network) = town([0.0, 2.0, 0.0, 8.0, 0.5, 4.0]);
    let subject = subject(&network, &[1.0; 16]);
    let pursue = |budget, distortion| {
        let search = Search::Greedy { budget, distortion };
        let options = Options { masked: Masked::Objects(&labels), search, ..Options::usual(&subject) };
        subject.rate_distortion(Obfuscation::Erased, &options, SILENT).unwrap()
    };
    // D is half the square of the worth that is missing.
    let found = pursue(Some(6), None);
    let picks = Vec::from_iter(found.picks.iter().map(|pick| (object_labels(&labels)[pick.group], pick.distortion)));
    assert_eq!(picks, [(40, 21.125), (60, 3.125), (20, 0.125), (50, 0.0)]);
    assert_eq!(found.distortion_of_nothing.value, 105.125);

    let two = pursue(Some(2), None);
    assert_eq!((two.rate, two.distortion.low, two.distortion.high), (1.0 / 3.0, 3.125, 3.125));
    assert_eq!(two.map, Vec::from_iter(labels.iter().map(|&label| f32::from(label == 40 || label == 60))));
    assert_eq!(two, pursue(None, Some(3.2)));
    assert_eq!(pursue(None, None).picks.len(), 3);
}

#[test]
fn every_search_finds_the_objects_that_matter_under_noise() {
    let (labels, network) = town([0.0, 3.0, 0.0, 0.0, 3.0, 0.0]);
    let subject = subject(&network, &[1.0; 16]);
    for search in [Search::Sampled, Search::Filtered, Search::Binary, PURSUIT] {
        let options = Options { masked: Masked::Objects(&labels), search, ..Options::usual(&subject) };
        let found = subject.rate_distortion(UNIT_NOISE, &options, SILENT).unwrap();
        assert_close(&found.mask, &[0.0, 1.0, 0.0, 0.0, 1.0, 0.0], 0.15);
        // Four pixels of weight 3/2 miss by 1/2 on average, with the variance 1/12.
        let (nothing, exact) = (found.distortion_of_nothing, (9.0 + 4.0 * 2.25 / 12.0) / 2.0);
        assert!(nothing.low <= exact && exact <= nothing.high, "{search:?}: {nothing:?}");
    }
}

#[test]
fn the_interval_of_a_probability_covers_a_rare_loss() {
    // The class is lost when the one entry falls below 0.01, so D(0) is 0.01 / 2 but for the width of the step.
    let tensors = vec![Tensor::new("w", &[1, 2], &[1e5_f32, 0.0]), Tensor::new("b", &[2], &[-1e3_f32, 0.0])];
    let network = Network::new(model(&[1, 1], vec![node("Gemm x w b y", &[])], tensors)).unwrap();
    let subject = Subject::new(&network, vec![1.0], Layout::of(&[1]), Score::Probability(0)).unwrap();
    let nothing = |seed| {
        let options = Options { steps: 1, batch: 1, samples: 50, seed, ..Options::usual(&subject) };
        subject.rate_distortion(UNIT_NOISE, &options, SILENT).unwrap().distortion_of_nothing
    };
    let found = Vec::from_iter((0..100).map(nothing));
    assert!(found.iter().filter(|found| found.value == 0.0).count() >= 40, "most runs never see the loss");
    assert!(
        found.iter().filter(|found| found.distribution_free && found.low <= 0.005 && 0.005 <= found.high).count() >= 95
    );
}

const SAMPLES: usize = 64;

fn tone(cycles: usize, phase: f32) -> Vec<f32> {
    (0..SAMPLES).map(|t| (TAU * (cycles * t) as f32 / SAMPLES as f32 + phase).cos()).collect()
}

/// Tones of 3, 13 and 27 cycles, which lie in bands 0, 1 and 3 of four.
fn chord(phase: f32) -> Vec<f32> {
    (0..SAMPLES).map(|t| tone(3, 1.0)[t] + 2.0 * tone(13, phase)[t] + tone(27, 2.0)[t]).collect()
}

/// Σ |x · tone of 13 cycles| over 16 phases, which hardly depends on the phase of x.
fn loudness() -> Network {
    let bank = Vec::from_iter((0..SAMPLES * 16).map(|at| tone(13, TAU * (at % 16) as f32 / 16.0)[at / 16]));
    let tensors = vec![Tensor::new("w", &[SAMPLES, 16], &bank), Tensor::new("v", &[16, 1], &[1.0_f32; 16])];
    let nodes = ["MatMul x w a", "Relu a b", "MatMul b v y"].map(|words| node(words, &[]));
    Network::new(model(&[1, SAMPLES as i64], nodes.into(), tensors)).unwrap()
}

#[test]
fn bands_tell_a_magnitude_from_a_phase() {
    let (input, edges) = (chord(0.7), equal_bands(4));
    let noise = Noise::Gaussian { mean: 0.0, deviation: 1.0 };
    let matched = linear(&[1, SAMPLES as i64], &tone(13, 0.7));
    for (network, phase) in [(&loudness(), 0.0), (&matched, 1.0)] {
        let subject = subject(network, &input);
        for (edges, expected) in [(&edges[..], &[0.0, 1.0, 0.0, 0.0, 0.0, phase, 0.0, 0.0][..]), (&[], &[1.0, phase])] {
            let options = Options { masked: Masked::Bands(edges), search: Search::Binary, ..Options::usual(&subject) };
            let found =
                subject.rate_distortion(noise, &Options { steps: 100, sparsity: 0.2, ..options }, SILENT).unwrap();
            assert_eq!(found.mask, expected);
            assert!(found.distortion.high <= 1e-3 * found.distortion_of_nothing.low);
            let kept = if edges.is_empty() { input.clone() } else { product(&tone(13, 0.7), &[2.0; SAMPLES]) };
            assert_close(&found.map, &kept, 1e-4);
        }
    }
    // With nothing kept the sound is white noise, so f has the mean 0 and the variance 32, against f(x) = 64.
    let subject = subject(&matched, &input);
    let options = Options { masked: Masked::Bands(&edges), steps: 1, ..Options::usual(&subject) };
    let nothing = subject.rate_distortion(noise, &options, SILENT).unwrap().distortion_of_nothing;
    assert!(nothing.low <= 2064.0 && 2064.0 <= nothing.high && nothing.high <= 1.05 * nothing.low, "{nothing:?}");
    let expected = Vec::from_iter((0..=32).map(|k| f32::from([3, 27].contains(&k)) + 2.0 * f32::from(k == 13)));
    assert_close(&amplitudes(Layout::of(&[SAMPLES]), &input), &expected, 1e-4);
}

#[test]
fn a_shared_mask_keeps_what_any_input_needs() {
    let network = linear(&[1, 4], &[1.0; 4]);
    let subjects = [[1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 3.0, 0.0]].map(|input| subject(&network, &input));
    let options = Options { search: PURSUIT, ..Options::usual(&subjects[0]) };
    let found = shared_rate_distortion(&subjects, Obfuscation::Erased, &options, SILENT).unwrap();
    assert_eq!(found.mask, [1.0, 0.0, 1.0, 0.0]);
    assert!(found.distortion_of_nothing.low <= 2.5 && 2.5 <= found.distortion_of_nothing.high);
}

/// An inpainter of six entries, whose output j is the sum of `weight` times input i over its `links` (i, j, weight).
fn inpainter(channels: usize, links: impl IntoIterator<Item = (usize, usize, f32)>) -> Network {
    let mut weights = vec![0.0; channels * 36];
    links.into_iter().for_each(|(from, to, weight)| weights[6 * from + to] = weight);
    let nodes = vec![node("Flatten x f", &[]), node("MatMul f w y", &[])];
    Network::new(model(&[1, channels as i64, 6], nodes, vec![Tensor::new("w", &[6 * channels, 6], &weights)])).unwrap()
}

fn inpaint(inpainter: &Network, search: Search) -> Result<Explanation, Error> {
    let network = linear(&[1, 6], &[0.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    let subject = subject(&network, &[2.0; 6]);
    let options = Options { search, ..Options::usual(&subject) };
    subject.rate_distortion(Obfuscation::Inpainted { inpainter, noise: UNIT_NOISE }, &options, SILENT)
}

#[test]
fn the_mask_keeps_the_entry_from_which_the_inpainter_restores_the_cause() {
    // The model never reads entry 4, so only the slopes through the inpainter can find it.
    for search in [Search::Binary, PURSUIT] {
        let found = inpaint(&inpainter(2, [(4, 1, 1.0), (4, 2, 1.0)]), search).unwrap();
        assert_eq!((found.mask, found.distortion.high), (vec![0.0, 0.0, 0.0, 0.0, 1.0, 0.0], 0.0), "{search:?}");
    }
}

#[test]
fn an_inpainter_sees_nothing_that_is_dropped() {
    let found = inpaint(&inpainter(2, (0..6).map(|at| (at, at, 1.0))), Search::Binary).unwrap();
    assert_eq!((found.mask, found.distortion_of_nothing.value), (vec![0.0, 1.0, 1.0, 0.0, 0.0, 0.0], 8.0));
    assert!(matches!(inpaint(&inpainter(2, []), Search::Sampled), Err(Error::Setting { .. })));
    assert!(inpaint(&inpainter(4, []), Search::Binary).unwrap_err().to_string().contains("2 or 3 channels of 1 x 6"));
}

#[test]
fn an_inpainter_that_returns_its_noise_is_plain_noise() {
    let found = inpaint(&inpainter(3, (0..6).map(|at| (12 + at, at, 1.0))), Search::Binary).unwrap();
    let network = linear(&[1, 6], &[0.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    let subject = subject(&network, &[2.0; 6]);
    let options = Options { search: Search::Binary, ..Options::usual(&subject) };
    assert_eq!(found, subject.rate_distortion(UNIT_NOISE, &options, SILENT).unwrap());
}
