//! Networks, their inputs and the labels of objects, from pictures, sounds, arrays and tables.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use certnet_explain::{Layout, ModelError, Network, Picture, Sound};

use super::error::in_file;
use super::{ExplainError, Request, refuse};
use crate::Error;
use crate::table::{self, Array, Cause, Place, Reader};
use crate::text::counted;

/// The most bytes that are read of a picture, a sound or an array.
const MAX_FILE: u64 = 1 << 31;

/// Models, pictures, sounds and arrays in memory, by the names that stand for them in a [`Request`].
pub type Held<'a> = BTreeMap<&'a Path, &'a [u8]>;
/// Hears what the user should know.
pub(super) type Note<'a> = &'a (dyn Fn(&str) + Sync);

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "The input of an ONNX model, which gets (value / divide - mean) / std")]
pub(super) struct Reading {
    /// What each value is divided by [default: 255 for a picture, else 1; a sound runs from -1 to 1]
    #[arg(long, value_name = "D")]
    divide: Option<f64>,
    /// One number, or one for each channel or entry, with commas between them
    #[arg(long, value_name = "M", value_delimiter = ',', allow_hyphen_values = true)]
    mean: Vec<f64>,
    /// One number, or one for each channel or entry
    #[arg(long, value_name = "S", value_delimiter = ',')]
    std: Vec<f64>,
    /// Each row of the table starts with a label, which is left out
    #[arg(long)]
    labelled: bool,
    /// The rate that the model was made for. A WAV file at another is refused, and an array is taken for a sound
    #[arg(long, value_name = "HZ", value_parser = clap::value_parser!(u32).range(1..))]
    sample_rate: Option<u32>,
    /// Take the model's length from a longer WAV file, from this time on
    #[arg(long, value_name = "SECONDS")]
    start: Option<f64>,
}

/// Scaled inputs, of which there is at least one.
pub(super) struct Inputs {
    pub rows: Vec<Vec<f32>>,
    pub layout: Layout,
    /// The samples in a second, if they are sounds of a known rate.
    pub sample_rate: Option<u32>,
}

pub(super) struct Files<'a> {
    pub request: &'a Request,
    pub held: &'a Held<'a>,
    pub note: Note<'a>,
}

/// Picks among this many rows.
type Choice<'a> = &'a dyn Fn(usize) -> Result<Vec<usize>, ExplainError>;

impl Files<'_> {
    fn bytes(&self, path: &Path) -> Result<Cow<'_, [u8]>, Error> {
        if let Some(&held) = self.held.get(path) {
            return Ok(held.into());
        }
        let mut file = Vec::new();
        let read = File::open(path).and_then(|opened| opened.take(MAX_FILE).read_to_end(&mut file));
        read.map_err(|cause| certnet::Error::read(path, cause))?;
        Ok(file.into())
    }

    pub fn network(&self, path: &Path) -> Result<Network, Error> {
        self.held.get(path).map_or_else(|| Network::load(path), |held| Network::decode(held)).map_err(|cause| {
            match cause {
                ModelError::Read(cause) => certnet::Error::read(path, cause).into(),
                cause => ExplainError::Model { path: path.into(), cause: cause.into() }.into(),
            }
        })
    }

    pub fn inputs(&self, network: &Network) -> Result<Inputs, Error> {
        let (Request { inputs: paths, reading, settings, .. }, shape) = (self.request, network.shape());
        if paths.len() > 1 && !settings.takes_several() {
            return refuse("several inputs", "need --compare, or --shared for one mask that serves them all");
        }
        let mut inputs = Inputs { rows: Vec::new(), layout: Layout::of(shape), sample_rate: reading.sample_rate };
        if reading.sample_rate.is_some() || settings.names_bands() {
            let Some(layout) = Layout::of_sound(shape) else {
                return refuse("--bands, --edges and --sample-rate", "are for a model that takes a sound's samples");
            };
            inputs.layout = layout;
        }
        for path in paths {
            let (file, choose) = (self.bytes(path)?, |rows| self.request.chosen_rows(path, rows));
            let before = inputs.layout;
            let (rows, divide) = if Sound::recognises(&file) {
                choose(1)?;
                (vec![self.sound(path, &file, shape, &mut inputs)?], 1.0)
            } else if reading.start.is_some() {
                return refuse("--start", "is for WAV files");
            } else if Picture::recognises(&file) {
                choose(1)?;
                (vec![self.picture(path, &file, &mut inputs.layout)?], 255.0)
            } else {
                (self.numbers(path, &file, (shape, inputs.layout), reading.labelled, &choose)?, 1.0)
            };
            if inputs.layout != before && !inputs.rows.is_empty() {
                return refuse("several inputs", "must be of one kind");
            }
            for row in rows {
                inputs.rows.push(reading.scaled(&row, divide, inputs.layout)?);
            }
        }
        Ok(inputs)
    }

    /// A label for each pixel, or else for each entry.
    pub fn labels(&self, path: &Path, network: &Network, layout: Layout) -> Result<Vec<u32>, Error> {
        let file = self.bytes(path)?;
        if Picture::recognises(&file) {
            if layout.height == 1 {
                return refuse("--objects", "takes an array or a table, since the input is no picture");
            }
            return Ok(Picture::labels(&file, layout).map_err(in_file(path))?);
        }
        let only = |rows: usize| match rows {
            1 => Ok(vec![0]),
            _ => Err(ExplainError::Option { option: "--objects", needs: "takes one label for each pixel or entry" }),
        };
        let read = |shape, layout| self.numbers(path, &file, (shape, layout), false, &only);
        let (plane, grey) = ([layout.height, layout.width], Layout { channels: 1, ..layout });
        let rows = read(&plane, grey).or_else(|error| read(network.shape(), layout).map_err(|_| error))?;
        let whole = |&label: &f64| {
            let wrong = || ExplainError::Label { path: path.into(), label }.into();
            Some(label as u32).filter(|&whole| f64::from(whole) == label).ok_or_else(wrong)
        };
        rows[0].iter().map(whole).collect()
    }

    fn picture(&self, path: &Path, file: &[u8], layout: &mut Layout) -> Result<Vec<f64>, Error> {
        let picture = Picture::decode(file).map_err(in_file(path))?;
        let (height, width) = (picture.height, picture.width);
        if layout.height == 1 {
            // A model that takes a vector gets the grey pixels row by row.
            if height * width != layout.width {
                let (found, needed) = (vec![height, width], vec![layout.width]);
                return Err(ExplainError::Shape { path: path.into(), found, needed }.into());
            }
            (layout.height, layout.width) = (height, width);
        } else if (height, width) != (layout.height, layout.width) {
            let sizes = format!("from {width} x {height} to {} x {}", layout.width, layout.height);
            (self.note)(&format!("{}: the picture is resized {sizes}", path.display()));
        }
        Ok(picture.entries(*layout).map_err(in_file(path))?.into_iter().map(f64::from).collect())
    }

    fn sound(&self, path: &Path, file: &[u8], shape: &[usize], inputs: &mut Inputs) -> Result<Vec<f64>, Error> {
        let (Sound { rate, channels }, reading) = (Sound::decode(file).map_err(in_file(path))?, &self.request.reading);
        let (count, path) = (channels.len(), path.to_owned());
        let suits = |layout: &Layout| [1, count].contains(&layout.channels) || (count, layout.channels) == (1, 2);
        let Some(layout) = Layout::of_sound(shape).filter(suits) else {
            return Err(ExplainError::Channels { path, found: counted(count, "channel"), needed: shape.into() }.into());
        };
        let needed = *inputs.sample_rate.get_or_insert(rate);
        if rate != needed {
            let other = if reading.sample_rate.is_some() { "--sample-rate" } else { "the first sound's rate" };
            return Err(ExplainError::Rate { path, found: rate, other, needed }.into());
        }
        if reading.start.is_some_and(|start| !(0.0..f64::INFINITY).contains(&start)) {
            return refuse("--start", "takes a time in seconds, from 0 up");
        }
        let first = (reading.start.unwrap_or(0.0) * f64::from(rate)).round() as usize;
        let (found, needed) = (channels[0].len().saturating_sub(first), layout.width);
        if found < needed || found > needed && reading.start.is_none() {
            let (from, remedy) = match reading.start {
                Some(_) => (" after --start", "start earlier"),
                None if found > needed => {
                    ("", "resample it if the model has another rate, or take a part with --start 0")
                }
                None => ("", "resample it if the model has another rate, or pad it as in training"),
            };
            return Err(ExplainError::Length { path, found, rate, from, needed, remedy }.into());
        }
        if layout.channels != count {
            let change =
                if count == 1 { "its channel is given to both of the model's" } else { "its channels are averaged" };
            (self.note)(&format!("{}: {change}", path.display()));
        }
        let entry = |(channel, time): (usize, usize)| {
            let sources = if layout.channels == count { &channels[channel..=channel] } else { &channels };
            sources.iter().map(|source| f64::from(source[first + time])).sum::<f64>() / sources.len() as f64
        };
        inputs.layout = layout;
        Ok(layout.places().map(entry).collect())
    }

    /// Rows of an array or a table.
    fn numbers(
        &self,
        path: &Path,
        file: &[u8],
        (shape, layout): (&[usize], Layout),
        labelled: bool,
        choose: Choice,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let size = layout.channels * layout.pixels();
        let damaged = |cause| table::Error { path: path.into(), place: Place::default(), cause: Box::new(cause) };
        let take = |rows: usize, get: &dyn Fn(usize) -> f64| {
            Ok(choose(rows)?.into_iter().map(|row| (row * size..(row + 1) * size).map(get).collect()).collect())
        };
        if let Some(array) = Array::new(file).map_err(damaged)? {
            let wrong = || ExplainError::Shape { path: path.into(), found: array.shape.clone(), needed: shape.into() };
            return take(stacked(&array.shape, shape).ok_or_else(wrong)?, &|at| array.get(at));
        }
        let unknown = || ExplainError::Format { path: path.into() }.into();
        if self.held.contains_key(path) {
            return Err(unknown());
        }
        // A row for each input, or one grey picture as a grid.
        let read = |width: usize| {
            let label = labelled.then(|| "label".to_owned());
            let names = Vec::from_iter(label.into_iter().chain((1..=width).map(|column| format!("x{column}"))));
            let open = if labelled { Reader::open_labelled } else { Reader::open };
            let mut reader = open(path, &Vec::from_iter(names.iter().map(String::as_str)))?;
            Ok::<_, table::Error>((reader.read_all()?.values, reader.notes().to_vec()))
        };
        let (values, notes) = match read(size) {
            Err(error) if matches!(*error.cause, Cause::Binary | Cause::Archive) => return Err(unknown()),
            Err(rows) if layout.channels == 1 && layout.height > 1 && is_about_width(&rows) => {
                read(layout.width).map_err(|grid| ExplainError::Table { rows, grid: grid.into() }).and_then(|grid| {
                    let found = vec![grid.0.len() / layout.width, layout.width];
                    let wrong = ExplainError::Shape { path: path.into(), found, needed: shape.into() };
                    if grid.0.len() == size { Ok(grid) } else { Err(wrong) }
                })?
            }
            rows => rows?,
        };
        notes.iter().for_each(|note| (self.note)(note));
        take(values.len() / size, &|at| values[at])
    }
}

fn is_about_width(error: &table::Error) -> bool {
    matches!(
        *error.cause,
        Cause::Columns { .. } | Cause::MissingColumn { .. } | Cause::NoRows { .. } | Cause::Ragged { .. }
    )
}

/// The inputs in an array: one or a stack of them, each flat or in the `needed` shape. Axes of length 1 do not count.
fn stacked(found: &[usize], needed: &[usize]) -> Option<usize> {
    let long = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&length| length != 1));
    let fits = |shape: &[usize]| shape == long(needed) || shape == [needed.iter().product::<usize>()];
    match &long(found)[..] {
        shape if fits(shape) => Some(1),
        [rows, shape @ ..] if fits(shape) => Some(*rows),
        _ => None,
    }
}

impl Reading {
    fn scaled(&self, values: &[f64], usual_divisor: f64, layout: Layout) -> Result<Vec<f32>, Error> {
        let (Self { mean, std, .. }, divide) = (self, self.divide.unwrap_or(usual_divisor));
        if [mean, std].iter().any(|list| ![0, 1, layout.channels, values.len()].contains(&list.len())) {
            return refuse("--mean and --std", "take one number, or one for each channel, or one for each entry");
        }
        if !std.iter().chain([&divide]).all(|divisor| divisor.is_normal()) {
            return refuse("--divide and --std", "must be finite and not zero");
        }
        let scale = |(at, (channel, _)): (usize, (usize, usize))| {
            let of = |list: &[f64]| {
                list.get(if list.len() == values.len() { at } else { channel }).or(list.first()).copied()
            };
            ((values[at] / divide - of(mean).unwrap_or(0.0)) / of(std).unwrap_or(1.0)) as f32
        };
        Ok(layout.places().enumerate().map(scale).collect())
    }
}
