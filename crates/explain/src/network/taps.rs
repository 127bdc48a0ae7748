//! The entries of a plane that each window covers, and the loops that follow them.

use super::lanes::{entries, entries_mut, join, with_lanes};
use super::panel::{Row, WIDTH};
use super::window::Slide;

#[derive(Clone, Debug)]
pub(super) struct Taps {
    /// The taps of one window.
    pub count: usize,
    /// The entries of the plane.
    pub plane: usize,
    /// Window by window. Padding lies beyond the plane, so that one comparison checks both.
    sources: Vec<u32>,
}

impl Taps {
    pub fn new(down: Slide, across: Slide) -> Self {
        let count = down.kernel * across.kernel;
        let mut sources = Vec::with_capacity(down.output * across.output * count);
        for y in 0..down.output {
            for x in 0..across.output {
                for row in (0..down.kernel).map(|tap| down.source(y, tap)) {
                    let source = |tap| Some((row? * across.input + across.source(x, tap)?) as u32);
                    sources.extend((0..across.kernel).map(|tap| source(tap).unwrap_or(u32::MAX)));
                }
            }
        }
        Self { count, plane: down.input * across.input, sources }
    }

    fn windows(&self) -> usize {
        self.sources.len() / self.count
    }

    /// The windows, as many at a time as fit across a panel.
    pub fn panels(&self, lanes: usize) -> impl Iterator<Item = Windows<'_>> {
        let Self { count, plane, .. } = *self;
        self.sources.chunks(WIDTH / lanes * count).map(move |sources| Windows { count, plane, sources, lanes })
    }

    /// Overwrites `tops` with the maximum of each window on each plane of `x`.
    pub fn maxima(&self, x: &[f32], tops: &mut [f32], lanes: usize) {
        with_lanes!(lanes, maxima(self, x, tops));
    }

    /// Adds each window's entry of `above` to `sums`, at the first entry of `x` that equals its maximum.
    pub fn credit_maxima(&self, [x, tops, above]: [&[f32]; 3], sums: &mut [f32], lanes: usize) {
        with_lanes!(lanes, credit_maxima(self, [x, tops, above], sums));
    }
}

/// The windows of one panel, which has a row for each plane and tap.
#[derive(Clone, Copy)]
pub(super) struct Windows<'a> {
    count: usize,
    plane: usize,
    sources: &'a [u32],
    lanes: usize,
}

impl Windows<'_> {
    /// Fills `panel` from the planes of `x`, from the `first` on.
    pub fn gather(self, x: &[f32], first: usize, panel: &mut [Row]) {
        with_lanes!(self.lanes, gather(self, &x[first * self.plane * self.lanes..], panel));
    }

    /// The transpose of [`Windows::gather`], which adds to `y`.
    pub fn scatter(self, panel: &[Row], first: usize, y: &mut [f32]) {
        with_lanes!(self.lanes, scatter(self, panel, &mut y[first * self.plane * self.lanes..]));
    }
}

#[inline(always)]
fn gather<const L: usize>(windows: Windows, x: &[f32], panel: &mut [Row]) {
    for (plane, rows) in entries::<L>(x).chunks(windows.plane).zip(panel.chunks_mut(windows.count)) {
        for (slot, sources) in (0..WIDTH / L).zip(windows.sources.chunks(windows.count)) {
            for (row, &source) in rows.iter_mut().zip(sources) {
                entries_mut(row)[slot] = *plane.get(source as usize).unwrap_or(&[0.0; L]);
            }
        }
    }
}

#[inline(always)]
fn scatter<const L: usize>(windows: Windows, panel: &[Row], y: &mut [f32]) {
    for (plane, rows) in entries_mut::<L>(y).chunks_mut(windows.plane).zip(panel.chunks(windows.count)) {
        for (slot, sources) in (0..WIDTH / L).zip(windows.sources.chunks(windows.count)) {
            for (row, &source) in rows.iter().zip(sources) {
                if let Some(sum) = plane.get_mut(source as usize) {
                    *sum = join(*sum, entries(row)[slot], |a, b| a + b);
                }
            }
        }
    }
}

#[inline(always)]
fn maxima<const L: usize>(taps: &Taps, x: &[f32], tops: &mut [f32]) {
    for (plane, tops) in entries::<L>(x).chunks(taps.plane).zip(entries_mut::<L>(tops).chunks_mut(taps.windows())) {
        for (top, sources) in tops.iter_mut().zip(taps.sources.chunks(taps.count)) {
            let mut most = [f32::MIN; L];
            for &source in sources {
                if let Some(&x) = plane.get(source as usize) {
                    most = join(most, x, |most, x| if x > most { x } else { most });
                }
            }
            *top = most;
        }
    }
}

#[inline(always)]
fn credit_maxima<const L: usize>(taps: &Taps, [x, tops, above]: [&[f32]; 3], sums: &mut [f32]) {
    let planes = entries::<L>(x).chunks(taps.plane).zip(entries_mut::<L>(sums).chunks_mut(taps.plane));
    let pooled = entries::<L>(tops).chunks(taps.windows()).zip(entries::<L>(above).chunks(taps.windows()));
    for ((plane, sums), (tops, above)) in planes.zip(pooled) {
        for ((&top, &share), sources) in tops.iter().zip(above).zip(taps.sources.chunks(taps.count)) {
            let mut left = share;
            for &source in sources {
                if let (Some(&x), Some(sum)) = (plane.get(source as usize), sums.get_mut(source as usize)) {
                    let mut taken = left;
                    for lane in 0..L {
                        taken[lane] = if x[lane] == top[lane] { left[lane] } else { 0.0 };
                    }
                    (*sum, left) = (join(*sum, taken, |a, b| a + b), join(left, taken, |a, b| a - b));
                }
            }
        }
    }
}
