//! The lecture's MNIST experiment, on other digits.

use certnet_explain::{Layout, Noise, Options, Score, Subject, heat_map};

use super::methods::{self, Effort};
use super::prepared::Prepared;
use crate::Result;
use crate::reproduce::{Finding, Gallery, Settings};

/// The images whose maps are shown.
const SHOWN: usize = 4;

pub fn comparison(settings: &Settings) -> Result<Finding> {
    let (count, test) = settings.size((8, 32), (50, 64));
    let mut finding = Finding::new(format!(
        "In place of MNIST: scikit-learn's 1,797 handwritten digits, enlarged from 8 x 8 to 28 x 28, and a small \
        convolutional network. The curves are means over {count} test images, with {test} draws of uniform noise. \
        Each method has the command's default settings. The test is close to RDE's own objective, so it favours RDE."
    ));
    let prepared = Prepared::new(settings, "digits", &[], &[])?;
    let (classes, layout) = (prepared.checked_classes(&mut finding)?, Layout::of(prepared.network.shape()));
    let mut results = Vec::new();
    for (seed, (image, &class)) in prepared.inputs.iter().zip(&classes).take(count).enumerate() {
        let subject = |score| Subject::new(&prepared.network, image.clone(), layout, score);
        let (probability, raw) = (subject(Score::Probability(class))?, subject(Score::Raw(class))?);
        let mask = Options { seed: seed as u64, ..Options::usual(&probability) };
        let effort = Effort { mask, draws: [64, 1000, 128], test, with_filtering: true };
        results.push(methods::test(&probability, &raw, Noise::uniform_like(image), &effort)?);
    }
    methods::judge(&mut finding, &results)?;

    let mut gallery = Gallery::new("Relevance maps: red is positive, and blue negative", results[0].len());
    for ((image, class), tested) in prepared.inputs.iter().zip(classes).zip(&results).take(SHOWN) {
        gallery.add(format!("read as {class}"), &heat_map(layout, image, None));
        for method in tested.iter().filter(|method| method.map.is_some()) {
            gallery.add(method.name, &heat_map(layout, image, method.map.as_deref()));
        }
    }
    finding.galleries.push(gallery);
    Ok(finding)
}
