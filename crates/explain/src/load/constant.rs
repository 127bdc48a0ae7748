//! Weights and other constants, from the model or from a file beside it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path};

use certnet_onnx::{DataLocation, DataType, Tensor};

use super::{MAX_FILE, MAX_RANK, Value};
use crate::Flaw;

/// The tensor in single precision, which holds every length that a value may have exactly.
pub(super) fn read(mut tensor: Tensor, folder: Option<&Path>) -> Result<Value, Flaw> {
    if tensor.data_location() == DataLocation::External {
        tensor.raw_data = Some(external(&tensor, folder)?);
        tensor.set_data_location(DataLocation::Default);
    }
    let values: Vec<f32> = match tensor.data_type() {
        DataType::Int64 => tensor.values::<i64>()?.into_iter().map(|value| value as f32).collect(),
        DataType::Int32 => tensor.values::<i32>()?.into_iter().map(|value| value as f32).collect(),
        DataType::Double => tensor.values::<f64>()?.into_iter().map(|value| value as f32).collect(),
        _ => tensor.values()?,
    };
    if !values.iter().all(|value| value.is_finite()) {
        return Err(Flaw::NotFinite);
    }
    if tensor.dims.len() > MAX_RANK {
        return Err(Flaw::Size);
    }
    let shape = tensor.dims.iter().map(|&length| length as usize).collect();
    let is_whole = matches!(tensor.data_type(), DataType::Int64 | DataType::Int32);
    Ok(Value { is_whole, ..Value::constant(shape, values) })
}

fn external(tensor: &Tensor, folder: Option<&Path>) -> Result<Vec<u8>, Flaw> {
    let field = |key| tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str());
    let number = |key| field(key).map(|text| text.parse::<u64>().map_err(|_| Flaw::Attribute(key))).transpose();
    let (offset, length) = (number("offset")?.unwrap_or(0), number("length")?);
    let name = field("location").ok_or(Flaw::Attribute("location"))?;
    let unreadable = |cause| Flaw::External { file: name.into(), cause };

    let descends = Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let folder = folder.filter(|_| descends).ok_or_else(|| Flaw::Elsewhere(name.into()))?;
    // Symbolic links are resolved first, so that none leads out.
    let path = folder.join(name).canonicalize().map_err(unreadable)?;
    if !path.starts_with(folder) || !path.is_file() {
        return Err(Flaw::Elsewhere(name.into()));
    }
    // No type that is read has over 8 bytes an entry.
    let most = tensor.dims.iter().fold(8, |bytes: u64, &length| bytes.saturating_mul(length as u64)).min(MAX_FILE);
    let read = || {
        let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(length.unwrap_or(u64::MAX).min(most + 1)).read_to_end(&mut bytes)?;
        let whole = length.is_none_or(|length| length == bytes.len() as u64);
        whole.then_some(bytes).ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))
    };
    read().map_err(unreadable)
}
