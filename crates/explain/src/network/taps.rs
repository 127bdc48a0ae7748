//! The entries of a plane that each window covers, and the loops that follow them.

use std::ops::Range;

use super::lanes::{MAX_LANES, entries, entries_mut, join, with_lanes};
use super::memory::prefetch;
use super::panel::{Row, WIDTH};
use super::window::Slide;

/// A value of fewer numbers is likely to be in the cache.
const CACHED: usize = 1 << 17;

#[derive(Clone, Debug)]
pub(super) struct Taps {
    /// The taps of one window.
    count: usize,
    /// The entries of the plane.
    plane: usize,
    windows: usize,
    /// Window by window, and then enough padding to fill a panel. Padding lies beyond the plane, so that one comparison
    /// checks both.
    sources: Vec<u32>,
}

impl Taps {
    pub fn new(down: Slide, across: Slide) -> Self {
        let (count, windows) = (down.kernel * across.kernel, down.output * across.output);
        let mut sources = Vec::with_capacity(windows * count);
        for y in 0..down.output {
            for x in 0..across.output {
                for row in (0..down.kernel).map(|tap| down.source(y, tap)) {
                    let source = |tap| Some((row? * across.input + across.source(x, tap)?) as u32);
                    sources.extend((0..across.kernel).map(|tap| source(tap).unwrap_or(u32::MAX)));
                }
            }
        }
        Self { count, plane: down.input * across.input, windows, sources }
    }

    /// The same windows, for panels.
    pub fn filled(down: Slide, across: Slide) -> Self {
        let mut taps = Self::new(down, across);
        taps.sources.resize(taps.windows.next_multiple_of(WIDTH) * taps.count, u32::MAX);
        taps
    }

    /// The rows that this many planes have in a panel.
    pub fn rows(&self, planes: usize) -> usize {
        planes * self.count
    }

    /// The windows, as many at a time as fit across a panel.
    fn panels(&self, lanes: usize) -> impl Iterator<Item = Windows<'_>> {
        let Self { count, plane, .. } = *self;
        let panels = self.sources.chunks(WIDTH / lanes * count).take(self.windows.div_ceil(WIDTH / lanes));
        panels.map(move |sources| Windows { count, plane, sources, lanes })
    }

    /// For each panel, its windows here, those of the next panel, and its windows on the side that is written.
    pub fn steps<'a>(&'a self, to: &'a Self, lanes: usize) -> impl Iterator<Item = [Windows<'a>; 3]> {
        let next = self.panels(lanes).skip(1).map(Some).chain([None]);
        let steps = self.panels(lanes).zip(next).zip(to.panels(lanes));
        steps.map(|((from, next), to)| [from, next.unwrap_or(Windows { sources: &[], ..from }), to])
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
    /// What fetches these windows' entries on some `planes` of `x`, up to the share of them that it is given.
    pub fn fetcher(self, x: &[f32], planes: Range<usize>) -> impl FnMut(f32) {
        let mut lines = Vec::new();
        if x.len() >= CACHED {
            let per_line = (MAX_LANES / self.lanes) as u32;
            let starts =
                self.sources.iter().filter(|&&source| source & (per_line - 1) == 0 && source < self.plane as u32);
            lines.extend(starts.map(|&source| source as usize * self.lanes));
        }
        let mut done = 0;
        move |share| {
            while !lines.is_empty() && (done as f32) < share * planes.len() as f32 {
                let plane = x.as_ptr().wrapping_add((planes.start + done) * self.plane * self.lanes);
                lines.iter().for_each(|&line| prefetch(plane.wrapping_add(line)));
                done += 1;
            }
        }
    }

    /// Fills `panel` from the planes of `x`, from the `first` on.
    pub fn gather(self, x: &[f32], first: usize, panel: &mut [Row]) {
        with_lanes!(self.lanes, gather(self, &x[first * self.plane * self.lanes..], panel));
    }

    /// The transpose of [`Windows::gather`], which adds to `y`.
    pub fn scatter(self, panel: &[Row], first: usize, y: &mut [f32]) {
        with_lanes!(self.lanes, scatter(self, panel, &mut y[first * self.plane * self.lanes..]));
    }
}

/// The sources of each of a panel's `WIDTH / L` windows.
#[inline(always)]
fn slots<const L: usize>(windows: Windows<'_>) -> [&[u32]; WIDTH] {
    let mut slots = [windows.sources; WIDTH];
    for (at, slot) in slots[..WIDTH / L].iter_mut().enumerate() {
        *slot = &windows.sources[at * windows.count..][..windows.count];
    }
    slots
}

#[inline(always)]
fn gather<const L: usize>(windows: Windows, x: &[f32], panel: &mut [Row]) {
    let (slots, x) = (slots::<L>(windows), entries::<L>(x));
    for (at, rows) in panel.chunks_exact_mut(windows.count).enumerate() {
        let plane = &x[at * windows.plane..][..windows.plane];
        for (tap, row) in rows.iter_mut().enumerate() {
            for (entry, sources) in entries_mut(row).iter_mut().zip(&slots) {
                *entry = *plane.get(sources[tap] as usize).unwrap_or(&[0.0; L]);
            }
        }
    }
}

#[inline(always)]
fn scatter<const L: usize>(windows: Windows, panel: &[Row], y: &mut [f32]) {
    let (slots, y) = (slots::<L>(windows), entries_mut::<L>(y));
    for (at, rows) in panel.chunks_exact(windows.count).enumerate() {
        let plane = &mut y[at * windows.plane..][..windows.plane];
        // Taking the taps backwards gives an entry its terms in the order of the windows, however many share a panel.
        for (tap, row) in rows.iter().enumerate().rev() {
            for (&entry, sources) in entries(row).iter().zip(&slots) {
                if let Some(sum) = plane.get_mut(sources[tap] as usize) {
                    *sum = join(*sum, entry, |a, b| a + b);
                }
            }
        }
    }
}

#[inline(always)]
fn maxima<const L: usize>(taps: &Taps, x: &[f32], tops: &mut [f32]) {
    for (plane, tops) in entries::<L>(x).chunks(taps.plane).zip(entries_mut::<L>(tops).chunks_mut(taps.windows)) {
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
    let pooled = entries::<L>(tops).chunks(taps.windows).zip(entries::<L>(above).chunks(taps.windows));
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
