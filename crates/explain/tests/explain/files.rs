//! Model files that are wrong.

use std::fs;

use certnet_explain::{Network, Score};
use certnet_onnx::{DataLocation, Entry, Message, Model, Tensor};

use crate::support::*;

#[test]
fn unknown_operators_are_all_named() {
    let nodes = vec![node("LSTM x a", &[]), node("Relu missing b", &[]), node("Erf b y", &[])];
    let message = Network::new(model(&[1, 2], nodes, Vec::new())).unwrap_err().to_string();
    assert!(message.contains("not supported: Erf, LSTM;"), "{message}");
}

/// Operators that read their settings from constants.
fn resampling_model() -> Model {
    let nodes = vec![
        node("Slice x starts ends axes steps a", &[]),
        node("Pad a pads b", &[]),
        node("Upsample b scales c", &[]),
        node("ConvTranspose c k d", &[("strides", &[2, 1]), ("pads", &[1, 0, 0, 1]), ("output_padding", &[1, 0])]),
        node("ReduceMax d axes e", &[]),
        node("Div d e f", &[]),
        node("Gather f starts y", &[]),
    ];
    // One byte for each number keeps the changed models small.
    let whole = |name, values: &[i32]| Tensor {
        raw_data: None,
        int32_data: values.into(),
        ..Tensor::new(name, &[values.len()], values)
    };
    let mut constants =
        [("starts", 0), ("ends", 4), ("axes", 3), ("steps", 2)].map(|(name, n)| whole(name, &[n])).to_vec();
    constants.push(whole("pads", &[0, 0, 1, 0, 0, 0, 0, 2]));
    constants.push(Tensor::new("scales", &[4], &[1.0_f32, 1.0, 1.5, 1.0]));
    constants.push(Tensor::new("k", &[2, 1, 2, 2], &uniform(8, 0.1, 1.0)));
    model(&[1, 2, 3, 4], nodes, constants)
}

#[test]
fn a_changed_byte_gives_an_error_or_a_network_that_runs() {
    for model in [residual_model("Relu", -0.3), resampling_model()] {
        let (bytes, mut refused, mut run) = (model.encode_to_vec(), 0, 0);
        for (at, byte) in (0..bytes.len()).flat_map(|at| [0, 1, 2, 5, 127].map(|byte| (at, byte))) {
            let mut changed = bytes.clone();
            changed[at] = byte;
            match Model::decode(&changed[..]).map(Network::new) {
                Ok(Ok(network)) => run += network.gradients(&vec![0.5; network.inputs()], Score::Raw(0)).scores.len(),
                Ok(Err(_)) => refused += 1,
                Err(_) => {}
            }
        }
        assert!(refused > 100 && run > 100, "{refused}, {run}");
    }
}

#[test]
fn a_fixed_batch_whose_samples_are_not_alike_and_apart_is_refused() {
    for words in ["Add x c y", "ReduceMean x y", "Transpose x y"] {
        let model = model(&[2, 1], vec![node(words, &[])], vec![Tensor::new("c", &[2, 1], &[1.0_f32, 2.0])]);
        assert!(Network::new(model).unwrap_err().to_string().contains("across the batch"), "{words}");
    }
}

#[test]
fn sizes_past_the_limit_are_refused() {
    let huge = model(&[1, 1 << 40, 1 << 40], vec![node("Relu x y", &[])], Vec::new());
    let pool = node("MaxPool x y", &[("kernel_shape", &[1, 1]), ("pads", &[1 << 20; 4])]);
    for model in [huge, model(&[1, 1, 2, 2], vec![pool], Vec::new())] {
        assert!(Network::new(model).unwrap_err().to_string().contains("limit"));
    }
}

#[test]
fn external_weights_come_only_from_the_models_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("outside"));
    let mut model = linear_model(&[1, 2], &[2.0, 3.0]);
    let bytes = model.graph.as_mut().unwrap().initializer[0].raw_data.take().unwrap();
    let file = [&[0; 4], &bytes[..]].concat();
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("inside"), &file).unwrap();
    fs::write(&outside, &file).unwrap();
    let mut load = |location: &str, length: &str| {
        let tensor = &mut model.graph.as_mut().unwrap().initializer[0];
        let fields = [("location", location), ("offset", "4"), ("length", length)];
        tensor.external_data = fields.map(|(key, value)| Entry { key: key.into(), value: value.into() }).into();
        tensor.set_data_location(DataLocation::External);
        fs::write(folder.join("m.onnx"), model.encode_to_vec()).unwrap();
        Network::load(&folder.join("m.onnx")).map_err(|error| error.to_string())
    };
    assert_eq!(load("inside", "8").unwrap().evaluate(&[1.0, 10.0]), [32.0]);
    assert!(load("inside", "99999999999999").unwrap_err().contains("cannot be read"));
    assert!(load("../outside", "8").unwrap_err().contains("own folder"));
    assert!(load(outside.to_str().unwrap(), "8").unwrap_err().contains("own folder"));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.join("link")).unwrap();
        assert!(load("link", "8").unwrap_err().contains("own folder"));
    }
}
