//! A window that slides over a plane, as in convolution and pooling.

/// How a window moves along one axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slide {
    pub input: usize,
    pub output: usize,
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    /// The padding before and after the input.
    pub pads: [usize; 2],
}

impl Slide {
    /// The axis that a signal lacks, and a picture has.
    pub const POINT: Self = Self { input: 1, output: 1, kernel: 1, stride: 1, dilation: 1, pads: [0, 0] };

    /// The input that `tap` of the window at `position` reads, unless it is padding.
    pub fn source(&self, position: usize, tap: usize) -> Option<usize> {
        (position * self.stride + tap * self.dilation).checked_sub(self.pads[0]).filter(|&at| at < self.input)
    }

    /// The windows that cut the output into pieces of this length.
    pub fn tiles(&self, side: usize) -> Self {
        Self { input: self.output, output: self.output.div_ceil(side), kernel: side, stride: side, ..Self::POINT }
    }

    /// How many taps of the window at `position` fall on the input or its padding.
    pub fn padded_taps(&self, position: usize) -> usize {
        let room = self.input + self.pads[0] + self.pads[1] - position * self.stride;
        room.div_ceil(self.dilation).min(self.kernel)
    }
}

/// A window's moves down and across each of some channels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub channels: usize,
    pub down: Slide,
    pub across: Slide,
}

impl Window {
    pub fn taps(&self) -> usize {
        self.down.kernel * self.across.kernel
    }

    pub fn positions(&self) -> usize {
        self.down.output * self.across.output
    }

    /// Calls `visit(output, input)` for each entry that each window covers, window by window.
    #[inline]
    pub fn pool(&self, mut visit: impl FnMut(usize, usize)) {
        let Self { channels, down, across } = *self;
        for (line, (channel, y)) in (0..channels).flat_map(|c| (0..down.output).map(move |y| (c, y))).enumerate() {
            for x in 0..across.output {
                for row in (0..down.kernel).filter_map(|tap| down.source(y, tap)) {
                    for column in (0..across.kernel).filter_map(|tap| across.source(x, tap)) {
                        visit(line * across.output + x, (channel * down.input + row) * across.input + column);
                    }
                }
            }
        }
    }
}
