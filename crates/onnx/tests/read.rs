//! A small model that the `onnx` Python package wrote, and tensors that are not what they say.

use certnet_onnx::{AttributeType, DataLocation, DataType, Message, Model, Tensor, TensorError};

#[test]
fn reads_a_model_from_the_reference_library() {
    let model = Model::decode(&include_bytes!("written_by_onnx.onnx")[..]).unwrap();
    assert_eq!(Model::decode(&model.encode_to_vec()[..]).unwrap(), model);
    assert_eq!((model.ir_version, model.opset_import[0].version), (8, 17));

    let graph = model.graph.unwrap();
    let [padding, group, strides] = &graph.node[0].attribute[..] else { panic!("Conv has three attributes") };
    assert_eq!((padding.s(), group.i(), &strides.ints[..]), (&b"VALID"[..], 1, &[2, 1][..]));
    assert_eq!((graph.node[1].attribute[0].r#type(), graph.node[1].attribute[0].f()), (AttributeType::Float, 0.25));

    let input = graph.input[0].r#type.clone().unwrap().tensor_type.unwrap();
    assert_eq!(input.elem_type(), DataType::Float);
    let axes = input.shape.unwrap().dim;
    assert_eq!((axes[0].dim_param(), axes[2].dim_value, axes[3].dim_value), ("batch", Some(4), None));
    assert!(graph.output[0].r#type.as_ref().unwrap().sequence_type.is_some());

    assert_eq!(graph.initializer[0].values(), Ok(vec![0.5_f32, -2.0]));
    assert_eq!(graph.initializer[1].values(), Ok(vec![-1_i64, 7]));
    assert_eq!(graph.initializer[2].values(), Ok(vec![-3_i8]));
}

#[test]
fn refuses_tensors_that_do_not_match_their_header() {
    let good = Tensor::new("t", &[2], &[1.0, 2.0]);
    assert!(matches!(good.values::<f32>(), Err(TensorError::WrongType { .. })));
    let external = Tensor { data_location: DataLocation::External.into(), ..good.clone() };
    assert!(matches!(external.values::<f64>(), Err(TensorError::External { .. })));
    for dims in [vec![3], vec![-1, -2], vec![i64::MAX, i64::MAX]] {
        assert!(matches!(Tensor { dims, ..good.clone() }.values::<f64>(), Err(TensorError::WrongLength { .. })));
    }
    assert!(Tensor { raw_data: Some(vec![0; 17]), ..good }.values::<f64>().is_err());
}
