//! WAV files.

use std::io::Cursor;

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

use crate::{Error, Layout};

/// A decoded WAV file.
#[derive(Clone, Debug, PartialEq)]
pub struct Sound {
    /// The samples in a second.
    pub rate: u32,
    /// The samples of each channel, of which there is at least one. Full scale is from −1 to 1.
    pub channels: Vec<Vec<f32>>,
}

impl Sound {
    /// Whether a file that starts so is a WAV file, of a kind that is read or not.
    pub fn recognises(start: &[u8]) -> bool {
        start.get(8..12) == Some(b"WAVE")
    }

    /// Decodes a whole file of integers with 8, 16, 24 or 32 bits, or of floats with 32.
    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        let unreadable = |cause| {
            Error::Sound(match cause {
                hound::Error::IoError(_) => "it is cut short or damaged".into(),
                hound::Error::FormatError(flaw) => flaw.into(),
                _ => "it is compressed, or its samples have a size that is not supported".into(),
            })
        };
        let mut reader = WavReader::new(file).map_err(unreadable)?;
        let WavSpec { channels, sample_rate: rate, bits_per_sample: bits, sample_format } = reader.spec();
        let full_scale = (f32::from(bits) - 1.0).exp2();
        let samples: Result<Vec<f32>, _> = match sample_format {
            SampleFormat::Float => reader.samples().collect(),
            SampleFormat::Int => {
                reader.samples().map(|read| read.map(|level: i32| level as f32 / full_scale)).collect()
            }
        };
        let (samples, channels) = (samples.map_err(unreadable)?, usize::from(channels));
        if rate == 0 || samples.is_empty() {
            return Err(Error::Sound("it has no samples, or no sample rate".into()));
        }
        let layout = Layout { channels, height: 1, width: samples.len() / channels, channels_last: true };
        Ok(Self { rate, channels: layout.planes(&samples) })
    }

    /// The file, with 16 bits a sample. What passes full scale is clipped.
    pub fn encode(&self) -> Result<Vec<u8>, Error> {
        let channels = u16::try_from(self.channels.len()).ok().filter(|&count| (1..=256).contains(&count));
        let channels = channels.filter(|_| (1..1 << 23).contains(&self.rate));
        let too_large = Error::Setting { name: "a sound's channels and rate", allowed: "at most 256 and 8 MHz" };
        let (channels, sample_format) = (channels.ok_or(too_large)?, SampleFormat::Int);
        let spec = WavSpec { channels, sample_rate: self.rate, bits_per_sample: 16, sample_format };
        let mut file = Cursor::new(Vec::new());
        let written = WavWriter::new(&mut file, spec).and_then(|mut writer| {
            let frame = |time| self.channels.iter().map(move |channel| channel.get(time).copied().unwrap_or(0.0));
            let mut samples = (0..self.channels[0].len()).flat_map(frame);
            samples.try_for_each(|sample| writer.write_sample((sample * 32768.0).round() as i16))?;
            writer.finalize()
        });
        written.expect("a vector takes any whole frames");
        Ok(file.into_inner())
    }
}
