//! The distortion D(s) and its slopes, for any representation and obfuscation. Every search sees only this.

use std::borrow::Cow;
use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;

use super::inpainting::Inpainter;
use super::representation::Representation;
use super::{Estimate, Masked, Obfuscation};
use crate::error::require;
use crate::noise::{Purpose, generator};
use crate::subject::{finite, report};
use crate::{Error, Network, Noise, Score, Subject, Watcher};

/// For each sample, the number of its draw of the noise and its mask, which has a value for each group.
pub(super) type Plan<'a, 'm> = &'a (dyn Fn(usize) -> (usize, Cow<'m, [f32]>) + Sync);

pub(super) struct Objective<'a> {
    subjects: &'a [Subject<'a>],
    /// One for each subject. Their groups are the same.
    representations: Vec<Representation>,
    inpainter: Option<Inpainter<'a>>,
    /// Whether two draws can differ.
    pub is_random: bool,
    pub seed: u64,
}

/// One obfuscated input, with what its slopes need.
struct Sample<'m> {
    subject: usize,
    mask: Cow<'m, [f32]>,
    gaps: Vec<f32>,
    /// What the inpainter was given, if there is one.
    stack: Vec<f32>,
    input: Vec<f32>,
}

fn joined(samples: &[Sample], part: for<'s> fn(&'s Sample) -> &'s [f32]) -> Vec<f32> {
    Vec::from_iter(samples.iter().map(part)).concat()
}

impl<'a> Objective<'a> {
    pub fn new(
        subjects: &'a [Subject<'a>],
        masked: Masked,
        obfuscation: Obfuscation<'a>,
        seed: u64,
    ) -> Result<Self, Error> {
        require(!subjects.is_empty(), "the number of inputs", "at least 1")?;
        let alike =
            |[a, b]: &[Subject; 2]| std::ptr::eq(a.network, b.network) && (a.layout, a.score) == (b.layout, b.score);
        require(subjects.array_windows().all(alike), "inputs that share a mask", "of one model, layout and score")?;
        let noise = obfuscation.noise()?;
        let represent = |subject: &Subject| match masked {
            Masked::Squares(side) => {
                require(side > 0, "the side of a block", "at least 1")?;
                Ok(Representation::squares(subject, side, noise))
            }
            Masked::Wavelets => {
                require(subject.layout.height > 1, "the input of CartoonX", "a picture")?;
                Ok(Representation::wavelets(subject, noise))
            }
            Masked::Objects(labels) => Representation::objects(subject, labels, noise),
            Masked::Bands(edges) => Representation::bands(subject, edges, noise),
        };
        let representations = subjects.iter().map(represent).collect::<Result<Vec<_>, _>>()?;
        let inpainter = match obfuscation {
            Obfuscation::Inpainted { inpainter, noise } => {
                require(masked != Masked::Wavelets, "what is inpainted", "pixels, objects or bands")?;
                Some(Inpainter::new(inpainter, noise, &representations[0])?)
            }
            _ => None,
        };
        let is_random =
            noise != Noise::NONE || subjects.len() > 1 || inpainter.as_ref().is_some_and(Inpainter::is_random);
        Ok(Self { subjects, representations, inpainter, is_random, seed })
    }

    /// That of the first subject.
    pub fn representation(&self) -> &Representation {
        &self.representations[0]
    }

    /// The values in a mask.
    pub fn groups(&self) -> usize {
        self.representation().groups.count
    }

    /// The draws that are worth making, of the `wanted` ones.
    pub fn draws(&self, wanted: usize) -> usize {
        if self.is_random { wanted } else { 1 }
    }

    /// The samples that are held at a time, between two reports of progress.
    pub fn rounds(&self, count: usize) -> impl Iterator<Item = Range<usize>> {
        let size = match &self.inpainter {
            // Its layers' values are held for the whole round.
            Some(inpainter) => inpainter.network.by_cost(32, 8),
            None => self.subjects[0].by_cost(256, 32),
        };
        (0..count).step_by(size).map(move |start| start..count.min(start + size))
    }

    /// `inpaint` runs the inpainter's network, if there is one, on rows of stacks.
    fn samples<'m>(
        &self,
        purpose: Purpose,
        round: Range<usize>,
        plan: Plan<'_, 'm>,
        inpaint: &mut dyn FnMut(&'a Network, &[f32]) -> Vec<f32>,
    ) -> Result<Vec<Sample<'m>>, Error> {
        let start = |at| {
            let (draw, mask) = plan(at);
            let mut random = generator(self.seed, purpose, draw);
            let subject = if self.subjects.len() > 1 { random.random_range(0..self.subjects.len()) } else { 0 };
            let (of, mut sample) = (
                &self.representations[subject],
                Sample { subject, mask, gaps: Vec::new(), stack: Vec::new(), input: Vec::new() },
            );
            match &self.inpainter {
                Some(inpainter) => sample.stack = inpainter.stack(of, &sample.mask, &mut random),
                None => self.complete(&mut sample, of.gaps(&mut random)),
            }
            sample
        };
        let mut samples: Vec<_> = round.into_par_iter().map(start).collect();
        if let Some(inpainter) = &self.inpainter {
            let fills = inpainter.fills(&inpaint(inpainter.network, &joined(&samples, |sample| &sample.stack)));
            require(fills.iter().flatten().all(|n| n.is_finite()), "the inpainter's output", "finite")?;
            samples.par_iter_mut().zip(fills).for_each(|(sample, fill)| {
                let of = &self.representations[sample.subject];
                self.complete(sample, of.synthesis.gaps(&of.coefficients, fill));
            });
        }
        Ok(samples)
    }

    fn complete(&self, sample: &mut Sample, gaps: Vec<f32>) {
        sample.input = self.representations[sample.subject].obfuscate(&sample.mask, &gaps);
        sample.gaps = gaps;
    }

    /// (f(x) − f(y))² / 2 for each of `count` samples.
    pub fn distortions(
        &self,
        (stage, watcher): (&str, Watcher),
        purpose: Purpose,
        count: usize,
        plan: Plan,
    ) -> Result<Vec<f64>, Error> {
        let (Subject { network, score, .. }, mut distortions) = (&self.subjects[0], Vec::new());
        for round in self.rounds(count) {
            report(watcher, stage, round.start, count)?;
            let samples = self.samples(purpose, round, plan, &mut Network::evaluate)?;
            let scores = finite(network.scores(&joined(&samples, |sample| &sample.input), *score))?;
            let distortion = |(sample, score): (&Sample, f32)| self.subjects[sample.subject].distortion(score);
            distortions.extend(samples.iter().zip(scores).map(distortion));
        }
        Ok(distortions)
    }

    /// D(s), from this many draws.
    pub fn measure(&self, mask: &[f32], purpose: Purpose, draws: usize, watcher: Watcher) -> Result<Estimate, Error> {
        let stage = ("measuring the distortion", watcher);
        let distortions = self.distortions(stage, purpose, self.draws(draws), &|draw| (draw, mask.into()))?;
        Ok(match self.subjects[0].score {
            _ if !self.is_random => Estimate::certain(distortions[0]),
            Score::Raw(_) => Estimate::of(&distortions),
            Score::Probability(_) => {
                let ends = self.subjects.iter().flat_map(|subject| [0.0, 1.0].map(|end| subject.distortion(end)));
                Estimate::below(ends.fold(0.0, f64::max), &distortions)
            }
        })
    }

    /// For each sample of a round, the derivatives of its distortion by its mask.
    ///
    /// With g = (f(y) − f(x)) Tᵀ ∇f(y), they are the groups' sums of g (h − n) + ((1 − s) g)ᵀ ∂n/∂s.
    pub fn slopes(&self, round: Range<usize>, plan: Plan) -> Result<Vec<Vec<f32>>, Error> {
        let Subject { network, score, .. } = self.subjects[0];
        let mut recording = None;
        let mut record =
            |inpainter: &'a Network, stacks: &[f32]| recording.insert(inpainter.record(stacks)).outputs().to_vec();
        let samples = self.samples(Purpose::Search, round, plan, &mut record)?;
        let gradients = network.gradients(&joined(&samples, |sample| &sample.input), score);
        let pull_back = |((sample, row), score): ((&Sample, &[f32]), &f32)| {
            let (of, miss) = (&self.representations[sample.subject], score - self.subjects[sample.subject].value());
            let g = of.synthesis.pull_back(&|| of.mix(&sample.mask, &sample.gaps), &sample.input, row);
            let direct = Vec::from_iter(g.iter().zip(&sample.gaps).map(|(g, gap)| miss * g * gap));
            let by_fill = g.iter().zip(of.groups.kept(&sample.mask)).map(|(g, s)| miss * g * (1.0 - s));
            (direct, if self.inpainter.is_some() { by_fill.collect() } else { Vec::new() })
        };
        let rows = samples.par_iter().zip(gradients.rows.par_chunks(network.inputs())).zip(&gradients.scores);
        let (mut slopes, by_fill): (Vec<_>, Vec<_>) = rows.map(pull_back).unzip();
        if let Some((inpainter, recording)) = self.inpainter.as_ref().zip(recording) {
            let by_stacks = inpainter.pull_back(recording, &by_fill);
            for ((sample, slopes), by_stack) in
                samples.iter().zip(&mut slopes).zip(by_stacks.chunks(samples[0].stack.len()))
            {
                inpainter.add_slopes(&self.representations[sample.subject], by_stack, slopes);
            }
        }
        Ok(slopes.par_iter().map(|slopes| self.representation().groups.sums(slopes)).collect())
    }
}

#[cfg(test)]
mod tests {
    use certnet_onnx::Tensor;

    use super::*;
    use crate::support::*;
    use crate::{Layout, SILENT};

    /// A smooth network with every input tied to every output.
    fn mixing(shape: &[i64], outputs: usize) -> Network {
        let inputs = shape.iter().product::<i64>() as usize;
        let weights = Tensor::new("w", &[inputs, outputs], &uniform(inputs * outputs, -0.2, 0.2));
        let nodes = ["Flatten x f", "MatMul f w m", "Tanh m y"].map(|words| node(words, &[]));
        Network::new(model(shape, nodes.into(), vec![weights])).unwrap()
    }

    #[track_caller]
    fn assert_slopes(shape: &[i64], layout: Layout, masked: Masked, obfuscation: Obfuscation) {
        let network = mixing(shape, 3);
        let input = uniform(network.inputs(), -1.0, 1.0);
        let subject = [Subject::new(&network, input, layout, Score::Probability(1)).unwrap()];
        let objective = Objective::new(&subject, masked, obfuscation, 0).unwrap();
        let mask = uniform(objective.groups(), 0.2, 0.8);
        let difference = |at: usize| {
            let moved = |step: f32| {
                let mut mask = mask.clone();
                mask[at] += step;
                objective.distortions(("", SILENT), Purpose::Search, 1, &|_| (7, mask[..].into())).unwrap()[0]
            };
            ((moved(2e-3) - moved(-2e-3)) / 4e-3) as f32
        };
        let slopes = objective.slopes(0..1, &|_| (7, mask[..].into())).unwrap();
        assert_close(&slopes[0], &Vec::from_iter((0..mask.len()).map(difference)), 0.01);
    }

    #[test]
    fn the_slopes_by_bands_match_central_differences() {
        for shape in [[1, 1, 16], [1, 2, 15], [1, 12, 2]] {
            let layout = Layout::of_sound(&shape.map(|length| length as usize)).unwrap();
            assert_slopes(&shape, layout, Masked::Bands(&[0.05, 0.2, 0.4]), UNIT_NOISE.into());
        }
    }

    #[test]
    fn the_slopes_through_an_inpainter_match_central_differences() {
        let labels = [0, 1, 1, 2, 5, 5, 0, 3, 3, 3, 4, 4, 2, 0, 6, 6, 6, 7, 7, 7];
        // Each count of channels, with the channels first and last.
        for (shape, stack) in [
            ([1, 3, 4, 5], [1, 4, 4, 5]),
            ([1, 3, 4, 5], [1, 4, 5, 6]),
            ([1, 4, 5, 3], [1, 4, 5, 7]),
            ([1, 4, 5, 3], [1, 9, 4, 5]),
        ] {
            let obfuscation = Obfuscation::Inpainted { inpainter: &mixing(&stack, 60), noise: UNIT_NOISE };
            let layout = Layout::of(&shape.map(|length| length as usize));
            assert_slopes(&shape, layout, Masked::Objects(&labels), obfuscation);
        }
        let obfuscation = Obfuscation::Inpainted { inpainter: &mixing(&[1, 6, 9], 18), noise: UNIT_NOISE };
        assert_slopes(&[1, 16], Layout::of(&[16]), Masked::Bands(&[0.2]), obfuscation);
    }
}
