//! Pictures in, and heat maps out.

use std::io::Cursor;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::error::require;
use crate::noise::range;
use crate::{Error, Layout};

const PNG: &[u8] = b"\x89PNG";
/// The most bytes in a decoded PNG.
const MAX_BYTES: usize = 1 << 29;
/// A heat map's pixels are enlarged until it is about this wide or high.
const SHOWN: usize = 448;
/// The weights of red, green and blue in grey, from ITU-R BT.601.
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];
/// The opacity of the strongest heat, under which the input still shows.
const OPACITY: f32 = 0.65;
const RED: [f32; 3] = [213.0, 30.0, 0.0];
const BLUE: [f32; 3] = [0.0, 90.0, 200.0];

/// A decoded PNG or JPEG, turned upright as its EXIF orientation says.
#[derive(Clone, Debug)]
pub struct Picture {
    /// The rows.
    pub height: usize,
    /// The pixels in a row.
    pub width: usize,
    /// Grey or RGB, then perhaps an opacity.
    channels: usize,
    /// The bits in a channel.
    depth: usize,
    /// Rows as they are stored, each a whole number of bytes.
    bytes: Vec<u8>,
    /// From 1 to 8, as in EXIF.
    orientation: u32,
}

fn unreadable(cause: impl ToString) -> Error {
    Error::Picture(cause.to_string().trim().into())
}

impl Picture {
    /// Whether a file that starts so is a PNG or a JPEG.
    pub fn recognises(start: &[u8]) -> bool {
        start.starts_with(PNG) || start.starts_with(b"\xff\xd8\xff")
    }

    /// Decodes a whole file, to 8 bits a channel.
    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        if file.starts_with(PNG) {
            return Self::png(file, png::Transformations::normalize_to_color8());
        }
        let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
        let bytes = decoder.decode().map_err(unreadable)?;
        let (width, height) = decoder.output_dimensions().unwrap_or_default();
        let channels = bytes.len().checked_div(height * width).filter(|&channels| channels > 0);
        let channels = channels.ok_or_else(|| unreadable("it is empty"))?;
        Ok(Self { height, width, channels, depth: 8, bytes, orientation: 1 }.upright(file))
    }

    fn png(file: &[u8], transformations: png::Transformations) -> Result<Self, Error> {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(transformations);
        let mut reader = decoder.read_info().map_err(unreadable)?;
        let size = reader.output_buffer_size().filter(|&size| size <= MAX_BYTES);
        let mut bytes = vec![0; size.ok_or_else(|| unreadable("it is larger than 512 MiB"))?];
        let frame = reader.next_frame(&mut bytes).map_err(unreadable)?;
        let (height, width) = (frame.height as usize, frame.width as usize);
        let (channels, depth) = (frame.color_type.samples(), frame.bit_depth as usize);
        Ok(Self { height, width, channels, depth, bytes, orientation: 1 }.upright(file))
    }

    /// As in viewers, metadata that cannot be read turn nothing.
    fn upright(self, file: &[u8]) -> Self {
        let mut reader = exif::Reader::new();
        let read = reader.continue_on_error(true).read_from_container(&mut Cursor::new(file));
        let fields = read.or_else(|error| error.distill_partial_result(drop)).ok();
        let orientation =
            fields.and_then(|all| all.get_field(exif::Tag::Orientation, exif::In::PRIMARY)?.value.get_uint(0));
        match orientation {
            Some(orientation @ 1..=4) => Self { orientation, ..self },
            Some(orientation @ 5..=8) => Self { orientation, height: self.width, width: self.height, ..self },
            _ => self,
        }
    }

    /// One channel of the upright picture's pixel, as it is stored.
    fn sample(&self, row: usize, column: usize, channel: usize) -> u32 {
        let row = if matches!(self.orientation, 3 | 4 | 7 | 8) { self.height - 1 - row } else { row };
        let column = if matches!(self.orientation, 2 | 3 | 6 | 7) { self.width - 1 - column } else { column };
        let (line, at, length) =
            if self.orientation > 4 { (column, row, self.height) } else { (row, column, self.width) };
        let (start, bit) =
            (line * (length * self.channels * self.depth).div_ceil(8), (at * self.channels + channel) * self.depth);
        match (&self.bytes[start + bit / 8..], self.depth) {
            (&[high, low, ..], 16) => u16::from_be_bytes([high, low]).into(),
            (bytes, depth) => u32::from(bytes[0] << (bit % 8) >> (8 - depth)),
        }
    }

    /// Entries from 0 to 255 in a grey or RGB `layout`. Each is the mean over the area that its pixel covers.
    /// Opacity is ignored.
    pub fn entries(&self, layout: Layout) -> Result<Vec<f32>, Error> {
        require(matches!(layout.channels, 1 | 3), "the input of a model that is given a picture", "grey or RGB")?;
        let level = |channel: usize, row: usize, column: usize| {
            let colour = |channel| self.sample(row, column, channel) as f32;
            match (self.channels >= 3, layout.channels) {
                (true, 1) => (0..3).map(|channel| colour(channel) * LUMA[channel]).sum(),
                (true, _) => colour(channel),
                (false, _) => colour(0),
            }
        };
        let entry = |(channel, pixel): (usize, usize)| {
            let line = |row: usize| {
                let columns = overlaps(pixel % layout.width, layout.width, self.width);
                columns.map(|(column, share)| share * level(channel, row, column)).sum::<f32>()
            };
            overlaps(pixel / layout.width, layout.height, self.height).map(|(row, share)| share * line(row)).sum()
        };
        Ok(layout.places().map(entry).collect())
    }

    /// The label at the centre of each pixel of `layout`, in a PNG of any size: its grey level, its place in the
    /// palette, or its colour as 0xRRGGBB. A transparent pixel has the label 0.
    pub fn labels(file: &[u8], layout: Layout) -> Result<Vec<u32>, Error> {
        require(file.starts_with(PNG), "a picture of objects", "a PNG, since JPEG changes the labels")?;
        let picture = Self::png(file, png::Transformations::IDENTITY)?;
        let Self { height, width, channels, depth, .. } = picture;
        let label = |pixel: usize| {
            let row = (2 * (pixel / layout.width) + 1) * height / (2 * layout.height);
            let column = (2 * (pixel % layout.width) + 1) * width / (2 * layout.width);
            let sample = |channel| picture.sample(row, column, channel);
            match channels {
                2 | 4 if sample(channels - 1) == 0 => 0,
                1 | 2 => sample(0),
                _ => (0..3).fold(0, |colour, channel| colour << 8 | sample(channel) >> (depth - 8)),
            }
        };
        Ok((0..layout.pixels()).map(label).collect())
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
    let black = if map.is_some() { 120.0 } else { 0.0 };
    let colour = |pixel: usize| {
        let under = black + (255.0 - black) * (grey[pixel] - darkest) / (lightest - darkest).max(f32::MIN_POSITIVE);
        let strength = OPACITY * heat[pixel] / most.max(-least).max(f32::MIN_POSITIVE);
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
