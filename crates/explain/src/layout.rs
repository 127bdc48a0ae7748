//! An input seen as a picture.

/// How an input's entries form pixels. An input that is no picture is one row of pixels with one channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The entries in a pixel, which share one value of a mask.
    pub channels: usize,
    /// The rows.
    pub height: usize,
    /// The pixels in a row.
    pub width: usize,
    /// Whether a pixel's channels are adjacent, as in TensorFlow.
    pub channels_last: bool,
}

impl Layout {
    /// The layout of one sample of this shape. Of three axes longer than 1, the first holds the channels, unless only
    /// the last has the length 3.
    pub fn of(shape: &[usize]) -> Self {
        let (channels, height, width, channels_last) = match Vec::from_iter(shape.iter().filter(|&&n| n != 1))[..] {
            [&height, &width, &3] if height != 3 => (3, height, width, true),
            [&channels, &height, &width] => (channels, height, width, false),
            [&height, &width] => (1, height, width, false),
            _ => (1, 1, shape.iter().product(), false),
        };
        Self { channels, height, width, channels_last }
    }

    /// The layout of a sound of this shape: one row of samples. Of two axes longer than 1, the shorter holds the
    /// channels. A shape with more is no sound.
    pub fn of_sound(shape: &[usize]) -> Option<Self> {
        match Self::of(shape) {
            Self { channels: 1, height: 1, width, .. } => Some((1, width, false)),
            Self { channels: 1, height, width, .. } => Some((height.min(width), height.max(width), width < height)),
            _ => None,
        }
        .map(|(channels, width, channels_last)| Self { channels, height: 1, width, channels_last })
    }

    /// The number of pixels.
    pub fn pixels(self) -> usize {
        self.height * self.width
    }

    /// The channel and the pixel of each entry.
    pub fn places(self) -> impl Iterator<Item = (usize, usize)> {
        let (channels, pixels) = (self.channels, self.pixels());
        let place =
            move |at| if self.channels_last { (at % channels, at / channels) } else { (at / pixels, at % pixels) };
        (0..channels * pixels).map(place)
    }

    /// The entry that holds this channel of this pixel.
    pub(crate) fn position(self, channel: usize, pixel: usize) -> usize {
        if self.channels_last { pixel * self.channels + channel } else { channel * self.pixels() + pixel }
    }

    /// The entries of each channel.
    pub fn planes<T: Copy>(self, entries: &[T]) -> Vec<Vec<T>> {
        let plane = |channel| (0..self.pixels()).map(|pixel| entries[self.position(channel, pixel)]).collect();
        (0..self.channels).map(plane).collect()
    }

    /// The same entries in `other`, which differs at most in the place of the channels.
    pub(crate) fn rearranged(self, entries: &[f32], other: Self) -> Vec<f32> {
        other.places().map(|(channel, pixel)| entries[self.position(channel, pixel)]).collect()
    }

    /// Each pixel's sum over its channels.
    pub fn by_pixel(self, entries: &[f32]) -> Vec<f32> {
        self.squares(1).sums(entries)
    }

    /// The side of the smallest squares of which about `most` cover the input.
    pub(crate) fn side_for(self, most: usize) -> usize {
        let longest = self.height.max(self.width);
        (1..longest).find(|&side| self.height.div_ceil(side) * self.width.div_ceil(side) <= most).unwrap_or(longest)
    }

    /// The input cut into squares of this side.
    pub(crate) fn squares(self, side: usize) -> Groups {
        let across = self.width.div_ceil(side);
        let square = |(_, pixel): (usize, usize)| pixel / self.width / side * across + pixel % self.width / side;
        Groups { count: self.height.div_ceil(side) * across, of: self.places().map(square).collect() }
    }
}

/// Entries that are kept or dropped together.
pub(crate) struct Groups {
    pub count: usize,
    /// Each entry's group.
    pub of: Vec<usize>,
}

impl Groups {
    /// The group of an entry that is in none, and is always kept.
    pub const NONE: usize = usize::MAX;

    /// How much of each entry a mask on the groups keeps.
    pub fn kept(&self, mask: &[f32]) -> impl Iterator<Item = f32> {
        self.of.iter().map(|&group| mask.get(group).copied().unwrap_or(1.0))
    }

    /// [`Groups::kept`] as a vector.
    pub fn repeat(&self, mask: &[f32]) -> Vec<f32> {
        self.kept(mask).collect()
    }

    /// Each group's sum over its entries.
    pub fn sums(&self, entries: &[f32]) -> Vec<f32> {
        let mut sums = vec![0.0; self.count];
        let grouped = self.of.iter().zip(entries).filter(|&(&group, _)| group != Self::NONE);
        grouped.for_each(|(&group, entry)| sums[group] += entry);
        sums
    }

    /// Each group's value, shared equally by its entries.
    pub fn share(&self, values: &[f64]) -> Vec<f32> {
        let sizes = self.sums(&vec![1.0; self.of.len()]);
        self.of.iter().map(|&group| values[group] as f32 / sizes[group]).collect()
    }
}
