//! A second network G that fills what a mask drops: n = G(s h, s, noise).

use rand_chacha::ChaCha8Rng;

use super::representation::Representation;
use crate::{Error, Layout, Network, Noise, Recording};

pub(super) struct Inpainter<'a> {
    pub network: &'a Network,
    noise: Noise,
    /// The coefficients' own layout.
    layout: Layout,
    /// That of the network's input, whose channels are those of s h, then of s, then of the noise.
    stack: Layout,
    /// The channels of s: one, or one for each of h.
    masks: usize,
}

impl<'a> Inpainter<'a> {
    pub fn new(network: &'a Network, noise: Noise, of: &Representation) -> Result<Self, Error> {
        let (layout, pixels) = (of.layout, of.layout.pixels());
        let (own, channels) = (layout.channels, network.inputs() / pixels);
        let long = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&length| length != 1));
        let has_shape = |shape: [usize; 3]| long(network.shape()) == long(&shape);
        let first = has_shape([channels, layout.height, layout.width]) || has_shape([channels, 1, pixels]);
        let channels_last = has_shape([layout.height, layout.width, channels]) && (layout.channels_last || !first);
        let fits = (first || channels_last || has_shape([1, 1, channels * pixels]))
            && network.outputs() == own * pixels
            && !network.ends_in_softmax();

        let groups = layout.planes(&of.groups.of);
        let shared = groups.iter().all(|channel| *channel == groups[0]);
        let masks = [own, 1].into_iter().filter(|&masks| masks == own || shared);
        let mut allowed = Vec::from_iter(masks.flat_map(|masks| [(own + masks, masks), (2 * own + masks, masks)]));
        let Some(&(_, masks)) = allowed.iter().find(|&&(total, _)| fits && total == channels) else {
            allowed.sort_unstable();
            allowed.dedup();
            let channels = allowed.into_iter().map(|(total, _)| total).collect();
            return Err(Error::Inpainter {
                shape: network.shape().into(),
                outputs: network.outputs(),
                channels,
                layout,
            });
        };
        let inpainter = Self { network, noise, layout, stack: Layout { channels, channels_last, ..layout }, masks };
        if inpainter.is_random() {
            noise.check()?;
        }
        Ok(inpainter)
    }

    /// Whether the network takes noise.
    pub fn is_random(&self) -> bool {
        self.stack.channels > self.layout.channels + self.masks
    }

    /// The network's input. It holds nothing of a coefficient whose mask is 0, not even its sign.
    pub fn stack(&self, of: &Representation, mask: &[f32], random: &mut ChaCha8Rng) -> Vec<f32> {
        let (kept, own) = (of.groups.repeat(mask), self.layout.channels);
        let entry = |(channel, pixel): (usize, usize)| {
            let at = self.layout.position(channel % own, pixel);
            match channel.checked_sub(own) {
                None => kept[at] * of.coefficients[at] + 0.0,
                Some(extra) if extra < self.masks => kept[at],
                Some(_) => self.noise.draw(random),
            }
        };
        self.stack.places().map(entry).collect()
    }

    /// The network's output orders its channels as its input does.
    fn output(&self) -> Layout {
        Layout { channels_last: self.stack.channels_last, ..self.layout }
    }

    /// The coefficients n in each row of the network's `outputs`.
    pub fn fills(&self, outputs: &[f32]) -> Vec<Vec<f32>> {
        outputs.chunks(self.network.outputs()).map(|row| self.output().rearranged(row, self.layout)).collect()
    }

    /// Given a row of derivatives by n for each recorded stack, those by the stack.
    pub fn pull_back(&self, recording: Recording, by_fill: &[Vec<f32>]) -> Vec<f32> {
        let seeds = Vec::from_iter(by_fill.iter().flat_map(|row| self.layout.rearranged(row, self.output())));
        recording.pull_back(&seeds)
    }

    /// Adds to the derivatives by each coefficient's s what comes through one stack.
    pub fn add_slopes(&self, of: &Representation, by_stack: &[f32], slopes: &mut [f32]) {
        let own = self.layout.channels;
        for ((channel, pixel), slope) in self.stack.places().zip(by_stack) {
            let at = self.layout.position(channel % own, pixel);
            if channel < own + self.masks {
                slopes[at] += slope * if channel < own { of.coefficients[at] } else { 1.0 };
            }
        }
    }
}
