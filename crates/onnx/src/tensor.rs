//! Tensors as slices of numbers.

use crate::{DataLocation, DataType, Tensor};

/// Why a tensor's values could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum TensorError {
    #[error("the tensor `{name}` has the ONNX data type {found}, where {wanted:?} is needed")]
    WrongType { name: String, found: i32, wanted: DataType },
    #[error("the tensor `{name}` keeps its values in another file; save the model without external data")]
    External { name: String },
    #[error("the values of the tensor `{name}` do not fill its shape {dims:?}")]
    WrongLength { name: String, dims: Vec<i64> },
}

/// A number that a tensor can hold.
pub trait Element: Copy {
    /// Its name in ONNX.
    const TYPE: DataType;
    /// The little-endian bytes of `values`.
    fn to_raw(values: &[Self]) -> Vec<u8>;
    /// The values of a tensor of this type, unless its bytes are no whole number of them.
    fn read(tensor: &Tensor) -> Option<Vec<Self>>;
}

macro_rules! elements {
    ($($number:ty: $name:ident in $field:ident),*) => {$(
        impl Element for $number {
            const TYPE: DataType = DataType::$name;

            fn to_raw(values: &[Self]) -> Vec<u8> {
                values.iter().flat_map(|value| value.to_le_bytes()).collect()
            }

            fn read(tensor: &Tensor) -> Option<Vec<Self>> {
                let Some(raw) = tensor.raw_data.as_ref().filter(|raw| !raw.is_empty()) else {
                    return tensor.$field.iter().map(|&value| Self::try_from(value).ok()).collect();
                };
                let (values, rest) = raw.as_chunks();
                rest.is_empty().then(|| values.iter().copied().map(Self::from_le_bytes).collect())
            }
        }
    )*};
}

elements!(
    f32: Float in float_data,
    f64: Double in double_data,
    i8: Int8 in int32_data,
    u8: Uint8 in int32_data,
    i32: Int32 in int32_data,
    i64: Int64 in int64_data
);

impl Tensor {
    /// The tensor of this shape with `values` in row-major order.
    ///
    /// # Panics
    /// If the values do not fill the shape.
    pub fn new<T: Element>(name: &str, shape: &[usize], values: &[T]) -> Self {
        assert_eq!(shape.iter().product::<usize>(), values.len(), "the values must fill the shape");
        let dims = shape.iter().map(|&length| length as i64).collect();
        Self {
            name: name.into(),
            dims,
            data_type: T::TYPE.into(),
            raw_data: Some(T::to_raw(values)),
            ..Self::default()
        }
    }

    /// The values in row-major order. Memory is sized by the data that is there, never by the shape.
    pub fn values<T: Element>(&self) -> Result<Vec<T>, TensorError> {
        let name = self.name.clone();
        if self.data_type != i32::from(T::TYPE) {
            return Err(TensorError::WrongType { name, found: self.data_type, wanted: T::TYPE });
        }
        if self.data_location() == DataLocation::External {
            return Err(TensorError::External { name });
        }
        let count = self.dims.iter().try_fold(1_usize, |count, &length| count.checked_mul(length.try_into().ok()?));
        let values = T::read(self).filter(|values| Some(values.len()) == count);
        values.ok_or_else(|| TensorError::WrongLength { name, dims: self.dims.clone() })
    }
}
