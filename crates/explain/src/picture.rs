//! Pictures in, and heat maps out.

use std::io::Cursor;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::error::require;
use crate::noise::range;
use crate::{Error, Layout};

/// The most bytes in a decoded PNG.
const MAX_BYTES: usize = 1 << 29;
/// A heat map's pixels are enlarged until it is about this wide or high.
const SHOWN: usize = 448;
/// The weights of red, green and blue in grey, from ITU-R BT.601.
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];
const RED: [f32; 3] = [213.0, 30.0, 0.0];
const BLUE: [f32; 3] = [0.0, 90.0, 200.0];

/// A decoded PNG or JPEG, with 8 bits a channel.
#[derive(Clone, Debug)]
pub struct Picture {
    /// The rows.
    pub height: usize,
    /// The pixels in a row.
    pub width: usize,
    /// Grey or RGB, then perhaps an opacity, which is ignored.
    channels: usize,
    bytes: Vec<u8>,
}

fn unreadable(cause: impl ToString) -> Error {
    Error::Picture(cause.to_string().trim().into())
}

impl Picture {
    /// Whether a file that starts so is a PNG or a JPEG.
    pub fn recognises(start: &[u8]) -> bool {
        start.starts_with(b"\x89PNG") || start.starts_with(b"\xff\xd8\xff")
    }

    /// Decodes a whole file.
    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        let (bytes, height, width) = if file.starts_with(b"\x89PNG") {
            let mut decoder = png::Decoder::new(Cursor::new(file));
            decoder.set_transformations(png::Transformations::normalize_to_color8());
            let mut reader = decoder.read_info().map_err(unreadable)?;
            let size = reader.output_buffer_size().filter(|&size| size <= MAX_BYTES);
            let mut bytes = vec![0; size.ok_or_else(|| unreadable("it is larger than 512 MiB"))?];
            let frame = reader.next_frame(&mut bytes).map_err(unreadable)?;
            bytes.truncate(frame.buffer_size());
            (bytes, frame.height as usize, frame.width as usize)
        } else {
            let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB);
            let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
            let bytes = decoder.decode().map_err(unreadable)?;
            let (width, height) = decoder.output_dimensions().unwrap_or_default();
            (bytes, height, width)
        };
        let channels = bytes.len().checked_div(height * width).filter(|&channels| channels > 0);
        Ok(Self { height, width, channels: channels.ok_or_else(|| unreadable("it is empty"))?, bytes })
    }

    /// Entries from 0 to 255 in a grey or RGB `layout`. Each is the mean over the area that its pixel covers.
    pub fn entries(&self, layout: Layout) -> Result<Vec<f32>, Error> {
        require(matches!(layout.channels, 1 | 3), "the input of a model that is given a picture", "grey or RGB")?;
        let level = |channel: usize, pixel: usize| {
            let colour = &self.bytes[pixel * self.channels..];
            match (self.channels >= 3, layout.channels) {
                (true, 1) => colour.iter().zip(LUMA).map(|(&level, weight)| f32::from(level) * weight).sum(),
                (true, _) => f32::from(colour[channel]),
                (false, _) => f32::from(colour[0]),
            }
        };
        let entry = |(channel, pixel): (usize, usize)| {
            let line = |row: usize| {
                let columns = overlaps(pixel % layout.width, layout.width, self.width);
                columns.map(|(column, share)| share * level(channel, row * self.width + column)).sum::<f32>()
            };
            overlaps(pixel / layout.width, layout.height, self.height).map(|(row, share)| share * line(row)).sum()
        };
        Ok(layout.places().map(entry).collect())
    }
}

/// The cells, out of `sources`, that overlap cell `at` out of `targets`, each with the share of it that they cover.
fn overlaps(at: usize, targets: usize, sources: usize) -> impl Iterator<Item = (usize, f32)> {
    let (start, end) = (at * sources, (at + 1) * sources);
    let length = move |cell: usize| end.min((cell + 1) * targets) - start.max(cell * targets);
    (start / targets..end.div_ceil(targets)).map(move |cell| (cell, length(cell) as f32 / sources as f32))
}

/// A PNG of a `map` over a pale copy of the `input`: red where it is positive, and blue where it is negative.
/// Without a map, the input alone in grey.
///
/// # Panics
/// If the layout is empty.
pub fn heat_map(layout: Layout, input: &[f32], map: Option<&[f32]>) -> Vec<u8> {
    let (grey, heat) = (layout.by_pixel(input), layout.by_pixel(map.unwrap_or_default()));
    let ((darkest, lightest), (least, most)) = (range(&grey), range(&heat));
    let black = if map.is_some() { 170.0 } else { 0.0 };
    let colour = |pixel: usize| {
        let under = black + (255.0 - black) * (grey[pixel] - darkest) / (lightest - darkest).max(f32::MIN_POSITIVE);
        let strength = heat[pixel] / most.max(-least).max(f32::MIN_POSITIVE);
        (if strength < 0.0 { BLUE } else { RED }).map(|tint| (under + strength.abs() * (tint - under)).round() as u8)
    };
    let zoom = (SHOWN / layout.height.max(layout.width)).max(1);
    let (height, width) = (layout.height * zoom, layout.width * zoom);
    let pixels = (0..height * width).flat_map(|at| colour(at / width / zoom * layout.width + at % width / zoom));

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&Vec::from_iter(pixels)));
    written.expect("a vector takes any picture that has pixels");
    file
}
