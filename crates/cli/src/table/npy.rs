//! NumPy's `.npy` format.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::{Cause, Wanted};
use crate::text::{counted, listed};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// The bytes that hold the magic number, the version and the header's length, in every version.
pub(super) const PREFIX: usize = 12;
/// The longest header, as in `numpy.load`.
const MAX_HEADER: usize = 10_000;
/// The numbers that are read at a time.
const BLOCK: usize = 1 << 18;

/// Converts the bytes of one number, in little-endian order.
type Convert = fn(&[u8]) -> f64;

pub(super) struct Reader {
    input: Box<dyn Read + Send>,
    /// For an array in Fortran order, its file and where the numbers start.
    by_column: Option<(File, u64)>,
    convert: Convert,
    size: usize,
    big_endian: bool,
    /// Whether the bytes are this machine's doubles.
    native: bool,
    width: usize,
    rows: u64,
    rows_read: u64,
}

impl Reader {
    /// Reads the rest of the header, whose first bytes are `start`. `file` is the file behind `input`, if any.
    pub(super) fn new(
        start: &[u8],
        mut input: Box<dyn Read + Send>,
        file: Option<File>,
        wanted: &Wanted,
    ) -> Result<Self, Cause> {
        if wanted.labelled {
            return Err(Cause::ArrayLabels { column: wanted.names[0].into() });
        }
        let (header, length) = read_header(start, &mut input)?;
        let DType::Plain(kind) = header.dtype() else { return Err(Cause::ArrayType) };
        let size = kind.size_field() as usize;
        let convert = converter(kind.type_char(), size).ok_or(Cause::ArrayType)?;
        let width = wanted.names.len();
        let rows = match *header.shape() {
            [rows, columns] if columns == width as u64 => rows,
            [rows] if width == 1 => rows,
            [columns] if columns == width as u64 => 1,
            [] if width == 1 => 1,
            ref shape => {
                let (needed, expected) = (counted(width, "column"), listed(wanted.names));
                return Err(Cause::ArrayShape { shape: shape.into(), needed, expected });
            }
        };
        let file = file.and_then(|file| Some((file.metadata().ok().filter(|data| data.is_file())?.len(), file)));
        let end = rows.saturating_mul((width * size) as u64).saturating_add(length);
        if file.as_ref().is_some_and(|&(file_length, _)| file_length < end) {
            return Err(Cause::DamagedArray);
        }
        let by_column = if header.order() == Order::Fortran && width > 1 && rows > 1 {
            Some((file.ok_or(Cause::FortranPipe)?.1, length))
        } else {
            None
        };
        let native = (kind.type_char(), size, kind.endianness()) == (TypeChar::Float, 8, Endianness::of_machine());
        let big_endian = kind.endianness() == Endianness::Big;
        Ok(Self { input, by_column, convert, size, big_endian, native, width, rows, rows_read: 0 })
    }

    pub(super) fn read(&mut self, values: &mut Vec<f64>) -> Result<(), Cause> {
        let rows = (self.rows - self.rows_read).min(BLOCK.div_ceil(self.width) as u64) as usize;
        values.resize(rows * self.width, 0.0);
        if rows > 0 {
            self.fill(values, rows).map_err(cut_short)?;
        }
        self.rows_read += rows as u64;
        Ok(())
    }

    fn fill(&mut self, values: &mut [f64], rows: usize) -> io::Result<()> {
        if self.native && self.by_column.is_none() {
            return self.input.read_exact(bytemuck::cast_slice_mut(values));
        }
        let mut bytes = vec![0; values.len() * self.size];
        let (row_step, column_step) = match &mut self.by_column {
            Some((file, start)) => {
                for (column, bytes) in (0..).zip(bytes.chunks_exact_mut(rows * self.size)) {
                    file.seek(SeekFrom::Start(*start + (column * self.rows + self.rows_read) * self.size as u64))?;
                    file.read_exact(bytes)?;
                }
                (1, rows)
            }
            None => {
                self.input.read_exact(&mut bytes)?;
                (self.width, 1)
            }
        };
        if self.big_endian {
            bytes.chunks_exact_mut(self.size).for_each(<[u8]>::reverse);
        }
        for (row, values) in values.chunks_exact_mut(self.width).enumerate() {
            for (column, value) in values.iter_mut().enumerate() {
                *value = (self.convert)(&bytes[(row * row_step + column * column_step) * self.size..][..self.size]);
            }
        }
        Ok(())
    }
}

/// The header, and its length in bytes.
pub(super) fn read_header(start: &[u8], input: &mut dyn Read) -> Result<(NpyHeader, u64), Cause> {
    let length = match start[MAGIC.len()..] {
        [1, _, a, b, _, _] => PREFIX - 2 + usize::from(u16::from_le_bytes([a, b])),
        [2 | 3, _, a, b, c, d] => PREFIX + u32::from_le_bytes([a, b, c, d]) as usize,
        _ => return Err(Cause::DamagedArray),
    };
    if !(PREFIX..=MAX_HEADER).contains(&length) {
        return Err(Cause::DamagedArray);
    }
    let mut bytes = start.to_vec();
    bytes.resize(length, 0);
    input.read_exact(&mut bytes[PREFIX..]).map_err(cut_short)?;
    // Only records nest brackets, and the header's parser is slow on deep ones.
    if bytes[PREFIX..].iter().filter(|byte| b"([{".contains(byte)).count() > 2 {
        return Err(Cause::ArrayType);
    }
    // With no more digits than this, the product of the shape fits in 64 bits.
    if bytes[PREFIX..].iter().filter(|byte| byte.is_ascii_digit()).count() > 19 {
        return Err(Cause::DamagedArray);
    }
    Ok((NpyHeader::from_reader(bytes.as_slice()).map_err(|_| Cause::DamagedArray)?, length as u64))
}

fn cut_short(cause: io::Error) -> Cause {
    if cause.kind() == io::ErrorKind::UnexpectedEof { Cause::DamagedArray } else { cause.into() }
}

fn converter(kind: TypeChar, size: usize) -> Option<Convert> {
    macro_rules! from {
        ($number:ty) => {
            |bytes| <$number>::from_le_bytes(bytes.try_into().expect("the size is the type's")) as f64
        };
    }
    Some(match (kind, size) {
        (TypeChar::Float, 8) => from!(f64),
        (TypeChar::Float, 4) => from!(f32),
        (TypeChar::Int, 8) => from!(i64),
        (TypeChar::Int, 4) => from!(i32),
        (TypeChar::Int, 2) => from!(i16),
        (TypeChar::Int, 1) => from!(i8),
        (TypeChar::Uint, 8) => from!(u64),
        (TypeChar::Uint, 4) => from!(u32),
        (TypeChar::Uint, 2) => from!(u16),
        (TypeChar::Uint | TypeChar::Bool, 1) => from!(u8),
        _ => return None,
    })
}

/// The header of an array of this machine's doubles. Its length is fixed, so it can be rewritten when the rows are known.
pub(super) fn header(rows: usize, columns: usize) -> Vec<u8> {
    shaped_header("f8", &[rows, columns])
}

fn shaped_header(kind: &str, shape: &[usize]) -> Vec<u8> {
    const LENGTH: usize = 128 - (PREFIX - 2);
    let order = Endianness::of_machine().to_str();
    let lengths =
        Vec::from_iter(shape.iter().map(usize::to_string)).join(", ") + if shape.len() == 1 { "," } else { "" };
    let fields = format!("{{'descr': '{order}{kind}', 'fortran_order': False, 'shape': ({lengths}), }}");
    [MAGIC, &[1, 0], &(LENGTH as u16).to_le_bytes(), format!("{fields:0$}\n", LENGTH - 1).as_bytes()].concat()
}

/// The `.npy` file of an array with at most eight axes.
pub fn array_file(shape: &[usize], values: &[f32]) -> Vec<u8> {
    [&shaped_header("f4", shape), bytemuck::cast_slice(values)].concat()
}

/// A whole `.npy` file, of any shape.
pub struct Array<'a> {
    /// The length of each axis.
    pub shape: Vec<usize>,
    strides: Vec<u64>,
    kind: (Convert, usize, Endianness),
    data: &'a [u8],
}

impl<'a> Array<'a> {
    /// The array in `file`, or nothing if the file is of another kind.
    pub fn new(file: &'a [u8]) -> Result<Option<Self>, Cause> {
        if !file.starts_with(MAGIC) {
            return Ok(None);
        }
        let (start, mut data) = file.split_at_checked(PREFIX).ok_or(Cause::DamagedArray)?;
        let (header, _) = read_header(start, &mut data)?;
        let DType::Plain(kind) = header.dtype() else { return Err(Cause::ArrayType) };
        let size = kind.size_field() as usize;
        let convert = converter(kind.type_char(), size).ok_or(Cause::ArrayType)?;
        if !(1..=(data.len() / size) as u64).contains(&header.len()) {
            return Err(Cause::DamagedArray);
        }
        let shape = header.shape().iter().map(|&length| length as usize).collect();
        Ok(Some(Self { shape, strides: header.strides().into(), kind: (convert, size, kind.endianness()), data }))
    }

    /// The entry at this position in row-major order.
    pub fn get(&self, position: usize) -> f64 {
        let step = |(rest, offset), (length, &stride): (&usize, &u64)| {
            (rest / length, offset + rest % length * stride as usize)
        };
        let (_, offset) = self.shape.iter().zip(&self.strides).rev().fold((position, 0), step);
        let (convert, size, order) = self.kind;
        let mut bytes = self.data[offset * size..][..size].to_vec();
        if order == Endianness::Big {
            bytes.reverse();
        }
        convert(&bytes)
    }
}
