//! The model file keeps everything, and no damage to it causes a panic.

use certnet::ExportFormat::{C, Json, Onnx};
use certnet::answers::StatsOptions;
use certnet::bound::{Bound, Estimate, Ledger, Line};
use certnet::gpc::{Basis, MultiIndex, Polynomial, Range, Response};
use certnet::problem::Distribution;
use certnet::relu::{Layer, Network};
use certnet::{CheckOptions, ExportOptions, Progress};
use certnet::{Contents, Error, Form, Guarantee, Output, Parameter, Part, Record, Shortfall, Source, Surrogate};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Where the checksum starts, and where the sections do.
const CHECKSUM: usize = 12;
const BODY: usize = 44;

/// Format 1, from `certnet build rod.toml --tol 1e-3 --reduced`; `certnet info --problem` gives that file back.
/// Both its outputs are exactly f / (8 k).
const KEPT: &[u8] = include_bytes!("../data/rod.certnet");

/// A model with one of everything. Its outputs are 1 + 2 y₀ y₁² and max(y₀, T₂(y₁)).
fn sample() -> Surrogate {
    let parameter = |name: &str, low, high, distribution, field: Option<&str>| Parameter {
        name: name.into(),
        range: Range::new(low, high).unwrap(),
        distribution,
        field: field.map(String::from),
    };
    let polynomial = |basis, terms: &[([u32; 2], f64)]| {
        Polynomial::new(basis, 2, terms.iter().map(|(degrees, c)| (MultiIndex::from_degrees(degrees), *c)))
    };
    let mut ledger = Ledger::default();
    ledger.charge(Line::Remainder, Bound::of(1e-4));
    let mut network_ledger = ledger;
    network_ledger.charge(Line::Emulation, Bound::of(3e-5));
    let certified = Output {
        name: "product".into(),
        nominal: 1.0,
        tolerance: 1e-3,
        response: Response::Single(polynomial(Basis::Monomial, &[([0, 0], 1.0), ([1, 2], 2.0)])),
        guarantee: Guarantee::Certified { polynomial: ledger, network: network_ledger },
    };
    let estimated = Output {
        name: "größte".into(),
        nominal: 0.0,
        tolerance: 0.5,
        response: Response::Max([[1, 0], [0, 2]].map(|degrees| polynomial(Basis::Chebyshev, &[(degrees, 1.0)])).into()),
        guarantee: Guarantee::Estimated {
            polynomial: Estimate { value: 0.01, samples: 40 },
            network: Estimate { value: 0.02, samples: 40 },
            emulation: Bound::of(0.125),
            cause: "it was sampled".into(),
        },
    };
    let (mut hidden, mut last) = (Layer::new(2), Layer::new(1));
    hidden.push([(0, 1.0), (1, -0.5)], 0.25);
    last.push([(0, 3.0)], 1.0);
    last.push([], -1.0);
    let part =
        Part { cells: 8, order: 1, size: vec![1.0, 2.0], volume: 2.0, regions: vec![("chip".into(), 0.5)], power: 3.0 };
    Surrogate::new(Contents {
        reduced: None,
        source: Source::new("plate.toml", "# text\n").with_file("plate.msh", vec![0, 255, 7]),
        parameters: vec![
            parameter("k", 1.0, 3.0, Distribution::Beta { alpha: 2.0, beta: 5.0 }, None),
            parameter("w1", -1.0, 1.0, Distribution::Normal { mean: 0.0, std: 0.25 }, Some("w")),
        ],
        outputs: vec![certified, estimated],
        network: Network::new(vec![hidden, last]).unwrap(),
        listed_terms: Some(1),
        record: Record {
            unknowns: 9,
            solves: 4,
            seconds: 0.5,
            part: Some(part),
            notes: vec!["A note.".into()],
            shortfall: Some(Shortfall::Tail),
        },
    })
    .unwrap()
}

fn load(bytes: &[u8]) -> Result<Surrogate, Error> {
    Surrogate::from_bytes(bytes, "test.certnet")
}

fn resealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let checksum = blake3::hash(&bytes[BODY..]);
    bytes[CHECKSUM..BODY].copy_from_slice(checksum.as_bytes());
    bytes
}

fn assert_is_sample(loaded: &Surrogate) {
    let model = sample();
    assert_eq!(loaded.parameters, model.parameters);
    assert_eq!(loaded.outputs, model.outputs);
    assert_eq!(loaded.network, model.network);
    assert_eq!((&loaded.record, loaded.listed_terms), (&model.record, model.listed_terms));
    assert_eq!((loaded.source.text(), loaded.source.files()), (model.source.text(), model.source.files()));
    // y = (0.5, −0.5)
    assert_eq!(loaded.evaluate(Form::Polynomial, &[2.5, -0.5]).unwrap(), [1.25, 0.5]);
    assert_eq!(loaded.evaluate(Form::Network, &[2.5, -0.5]).unwrap(), [4.0, -1.0]);
}

#[test]
fn a_saved_model_loads_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.certnet");
    sample().save(&path).unwrap();
    assert_is_sample(&Surrogate::load(&path).unwrap());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn the_format_has_not_changed() {
    let model = load(KEPT).unwrap();
    assert!(model.to_bytes() == KEPT);
    let (point, exact) = ([1.25, 5.0], 0.5);
    for form in [Form::Polynomial, Form::Network] {
        for (value, output) in model.evaluate(form, &point).unwrap().into_iter().zip(&model.outputs) {
            assert!((value - exact).abs() <= output.guarantee.network_bound().unwrap().get());
        }
    }
    for pair in model.evaluate(Form::Reduced, &point).unwrap().chunks(2) {
        assert!((pair[0] - exact).abs() <= pair[1] && pair[1] < 1e-3);
    }
}

#[test]
fn a_stored_source_does_not_read_the_disk() {
    assert!(sample().source.file("Cargo.toml").is_ok());
    let loaded = load(&sample().to_bytes()).unwrap();
    assert!(matches!(loaded.source.file("Cargo.toml"), Err(Error::NotStored { .. })));
}

#[test]
fn every_changed_byte_and_every_cut_is_refused() {
    let bytes = sample().to_bytes();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 0x10;
        assert!(load(&changed).is_err() && load(&bytes[..at]).is_err(), "byte {at}");
    }
}

#[test]
fn only_sections_that_say_so_may_be_skipped() {
    let with = |tag: &[u8; 4]| resealed([&sample().to_bytes()[..], tag, &2u64.to_le_bytes(), b"ab"].concat());
    assert_is_sample(&load(&with(b"note")).unwrap());
    assert!(matches!(load(&with(b"NOTE")), Err(Error::Unsupported { .. })));
    assert!(matches!(load(&with(b"LIST")), Err(Error::Damaged { .. })));
}

#[test]
fn damage_behind_a_valid_checksum_is_refused_or_harmless() {
    let originals = [sample().to_bytes(), KEPT.into()];
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut accepted = 0;
    let trials = 20_000 * std::env::var("CERTNET_FUZZ").map_or(1, |factor| factor.parse().unwrap());
    for trial in 0..trials {
        let mut changed = originals[trial % 2].clone();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(BODY..changed.len());
            // 251 to 253 announce a long integer, which makes a huge count of the bytes that follow.
            changed[at] = [0, 1, 2, 251, 252, 253, 255, random.random()][random.random_range(0..8)];
        }
        let Ok(model) = load(&resealed(changed)) else { continue };
        accepted += 1;
        let centre = Vec::from_iter(model.ranges().iter().map(|range| range.centre()));
        for form in [Form::Polynomial, Form::Network] {
            assert_eq!(model.gradient(form, &centre).unwrap().values.len(), model.outputs.len());
        }
        if let Ok(values) = model.evaluate(Form::Reduced, &centre) {
            assert_eq!(values.len(), 2 * model.outputs.len());
        }
        assert!(model.summary().is_object());
        // These may refuse the model, but must come back.
        if accepted % 200 == 0 {
            for (format, single) in [(Onnx, false), (Onnx, true), (Json, false), (C, false)] {
                let _ = model.export(&ExportOptions { single, ..ExportOptions::for_path("m", Some(format)).unwrap() });
            }
            let _ = model.stats(&StatsOptions { draws: Some(64), ..StatsOptions::default() }, Progress::SILENT);
            let _ =
                model.check(&CheckOptions { samples: 2, refine: false, ..CheckOptions::default() }, Progress::SILENT);
        }
    }
    assert!((trials / 20..trials * 9 / 10).contains(&accepted), "{accepted} were accepted");
}
