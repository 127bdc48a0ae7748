//! A network's input, from a picture, an array or a table.

use std::fs::File;
use std::io::Read;

use certnet_explain::{Layout, Network, Picture};

use super::{Args, ExplainError, refuse};
use crate::table::{self, Array, Place, Reader};
use crate::{Console, Error};

/// The most bytes that are read of a picture or an array.
const MAX_FILE: u64 = 1 << 31;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "The input of an ONNX model, which gets (value / divide - mean) / std")]
pub(super) struct Reading {
    /// What each value is divided by [default: 255 for a picture, else 1]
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
}

/// The scaled entries, and how they form a picture.
pub(super) fn read(args: &Args, network: &Network, console: &Console) -> Result<(Vec<f32>, Layout), Error> {
    let path = &args.input;
    let (mut file, mut layout) = (Vec::new(), Layout::of(network.shape()));
    let read = File::open(path).and_then(|opened| opened.take(MAX_FILE).read_to_end(&mut file));
    read.map_err(|cause| ExplainError::Read { path: path.clone(), cause })?;
    let damaged = |cause| table::Error { path: path.clone(), place: Place::default(), cause: Box::new(cause) };
    let (values, divide) = if Picture::recognises(&file) {
        (from_picture(args, &file, &mut layout, console)?, 255.0)
    } else if let Some(array) = Array::new(&file).map_err(damaged)? {
        (from_array(args, &array, network)?, 1.0)
    } else {
        (from_table(args, network, layout, console)?, 1.0)
    };

    let Reading { mean, std, .. } = &args.reading;
    let divide = args.reading.divide.unwrap_or(divide);
    if [mean, std].iter().any(|list| ![0, 1, layout.channels, values.len()].contains(&list.len())) {
        return refuse("--mean and --std", "take one number, or one for each channel, or one for each entry");
    }
    if !std.iter().chain([&divide]).all(|divisor| divisor.is_normal()) {
        return refuse("--divide and --std", "must be finite and not zero");
    }
    let scale = |(at, (channel, _)): (usize, (usize, usize))| {
        let of =
            |list: &[f64]| list.get(if list.len() == values.len() { at } else { channel }).or(list.first()).copied();
        ((values[at] / divide - of(mean).unwrap_or(0.0)) / of(std).unwrap_or(1.0)) as f32
    };
    Ok((layout.places().enumerate().map(scale).collect(), layout))
}

fn from_picture(args: &Args, file: &[u8], layout: &mut Layout, console: &Console) -> Result<Vec<f64>, Error> {
    args.chosen_row(1)?;
    let blame = |cause| ExplainError::Picture { path: args.input.clone(), cause };
    let picture = Picture::decode(file).map_err(blame)?;
    let (height, width) = (picture.height, picture.width);
    if layout.height == 1 {
        // A model that takes a vector gets the grey pixels row by row.
        if height * width != layout.width {
            let (found, needed) = (vec![height, width], vec![layout.width]);
            return Err(ExplainError::Shape { path: args.input.clone(), found, needed }.into());
        }
        (layout.height, layout.width) = (height, width);
    } else if (height, width) != (layout.height, layout.width) {
        console
            .note(&format!("the picture is resized from {width} x {height} to {} x {}", layout.width, layout.height));
    }
    Ok(picture.entries(*layout).map_err(blame)?.into_iter().map(f64::from).collect())
}

/// One input or a stack of them, each flat or in the model's shape. Axes of length 1 do not count.
fn from_array(args: &Args, array: &Array, network: &Network) -> Result<Vec<f64>, ExplainError> {
    let long = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&length| length != 1));
    let (found, size) = (long(&array.shape), network.inputs());
    let fits = |shape: &[usize]| shape == long(network.shape()) || shape == [size];
    let rows = match &found[..] {
        shape if fits(shape) => 1,
        [rows, shape @ ..] if fits(shape) => *rows,
        _ => {
            let (found, needed) = (array.shape.clone(), network.shape().into());
            return Err(ExplainError::Shape { path: args.input.clone(), found, needed });
        }
    };
    let start = args.chosen_row(rows)? * size;
    Ok((start..start + size).map(|position| array.get(position)).collect())
}

/// A row for each input, or one grey picture as a grid.
fn from_table(args: &Args, network: &Network, layout: Layout, console: &Console) -> Result<Vec<f64>, Error> {
    let size = network.inputs();
    let read = |width: usize| {
        let label = args.reading.labelled.then(|| "label".to_owned());
        let names = Vec::from_iter(label.into_iter().chain((1..=width).map(|column| format!("x{column}"))));
        let open = if args.reading.labelled { Reader::open_labelled } else { Reader::open };
        let mut reader = open(&args.input, &Vec::from_iter(names.iter().map(String::as_str)))?;
        Ok::<_, table::Error>((reader.read_all()?.values, reader.notes().to_vec()))
    };
    let grid = || read(layout.width).ok().filter(|(values, _)| layout.channels == 1 && values.len() == size);
    let (values, notes) = read(size).or_else(|error| grid().ok_or(error))?;
    notes.iter().for_each(|note| console.note(note));
    Ok(values[args.chosen_row(values.len() / size)? * size..][..size].to_vec())
}
