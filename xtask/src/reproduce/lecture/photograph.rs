//! The lecture's STL-10 and CartoonX experiments, on ResNet-18 and one photograph.

use std::fs;

use certnet_explain::{Layout, Masked, Noise, Options, SILENT, Score, Subject, heat_map};

use super::methods::{self, Effort};
use super::prepared::{Prepared, top};
use crate::Result;
use crate::reproduce::finding::largest;
use crate::reproduce::{Finding, Gallery, Kind, Settings};

const SETTING: &str = "ResNet-18 as pretrained on ImageNet, from timm, and scikit-image's photograph of a cat.";
/// ImageNet's house cats, and its screw.
const CATS: std::ops::RangeInclusive<usize> = 281..=285;
const SCREW: usize = 783;
/// The attack changes a channel by at most this many levels of 255, in the square of this side and top left corner.
const LEVELS: usize = 10;
const SIDE: usize = 112;
const CORNER: (usize, usize) = (112, 0);
/// The draws of the ordering test.
const DRAWS: usize = 8;

fn prepare(settings: &Settings) -> Result<(Prepared, Layout)> {
    let plan = [SCREW, LEVELS, CORNER.0, CORNER.1, SIDE].map(|number| number as f32);
    let prepared = Prepared::new(settings, "photograph", &["photograph.txt"], &[("plan", &[plan.len()], &plan)])?;
    let layout = Layout::of(prepared.network.shape());
    Ok((prepared, layout))
}

pub fn comparison(settings: &Settings) -> Result<Finding> {
    let mut finding = Finding::new(format!(
        "In place of STL-10 and VGG-16: {SETTING} Each method has the command's default settings. One image and \
        {DRAWS} draws of uniform noise make only a rough test."
    ));
    let (prepared, layout) = prepare(settings)?;
    let (image, class) = (&prepared.inputs[0], top(&prepared.checked_outputs(&mut finding)?[0]));
    let subject = |score| Subject::new(&prepared.network, image.clone(), layout, score);
    let (probability, raw) = (subject(Score::Probability(class))?, subject(Score::Raw(class))?);
    let effort = Effort { mask: Options::usual(&raw), draws: [64, 1000, 16], test: DRAWS, with_filtering: false };
    let tested = methods::test(&probability, &raw, Noise::uniform_like(image), &effort)?;

    let mut gallery =
        Gallery::new("Relevance maps: red is positive, and blue negative. The strongest 1% are clipped", 5);
    gallery.add("photograph", &fs::read(prepared.path("clean.png"))?);
    for (name, map) in tested.iter().filter_map(|method| Some((method.name, method.map.as_ref()?))) {
        let grey = Layout { channels: 1, ..layout };
        gallery.add(name, &heat_map(grey, &layout.by_pixel(image), Some(&clipped(layout.by_pixel(map)))));
    }
    finding.galleries.push(gallery);
    methods::judge(&mut finding, &[tested])?;
    Ok(finding)
}

/// A few spikes would leave the rest of a map too pale to see.
fn clipped(map: Vec<f32>) -> Vec<f32> {
    let mut sizes = Vec::from_iter(map.iter().map(|value| value.abs()));
    let limit = *sizes.select_nth_unstable_by(map.len() * 99 / 100, f32::total_cmp).1;
    map.into_iter().map(|value| value.clamp(-limit, limit)).collect()
}

fn is_attacked(layout: Layout, pixel: usize) -> bool {
    [(pixel / layout.width, CORNER.0), (pixel % layout.width, CORNER.1)]
        .iter()
        .all(|&(at, from)| (from..from + SIDE).contains(&at))
}

/// How much a mask on wavelets keeps of the three finest coefficients at each pixel.
fn finest(layout: Layout, mask: &[f32]) -> Vec<f32> {
    // Coefficient i of a band covers the pixels from 2i − 4 to 2i + 1, with most of its weight near 2i − 2.
    let (rows, columns) = ((layout.height + 5) / 2, (layout.width + 5) / 2);
    let kept = |pixel: usize| {
        let at = (pixel / layout.width / 2 + 1) * columns + pixel % layout.width / 2 + 1;
        mask.chunks(rows * columns).take(3).map(|band| band[at]).sum::<f32>() / 3.0
    };
    (0..layout.pixels()).map(kept).collect()
}

/// The percentage of a value for each pixel that lies in the attacked square.
fn share_in_square(layout: Layout, values: &[f32]) -> f32 {
    let inside = values.iter().enumerate().filter(|&(pixel, _)| is_attacked(layout, pixel)).map(|(_, value)| value);
    100.0 * inside.sum::<f32>() / values.iter().sum::<f32>()
}

pub fn cartoonx(settings: &Settings) -> Result<Finding> {
    let mut finding = Finding::new(format!(
        "{SETTING} An attack on the lower left quarter makes it a screw, so the cause of that decision is known. \
        CartoonX has the command's default settings."
    ));
    let (prepared, layout) = prepare(settings)?;
    let classes = Vec::from_iter(prepared.checked_outputs(&mut finding)?.iter().map(|outputs| top(outputs)));
    let [clean, attacked] = &prepared.inputs[..] else { return Err("two pictures are needed".into()) };
    let change = Vec::from_iter(attacked.iter().zip(clean).map(|(attacked, clean)| attacked - clean));
    let levels = largest(change.iter().map(|change| f64::from(255.0 * change.abs()).round()));
    let is_confined =
        layout.places().zip(&change).all(|((_, pixel), &change)| change == 0.0 || is_attacked(layout, pixel));
    finding.check(
        Kind::Sampled,
        format!(
            "A cat (class 281 to 285) becomes a screw ({SCREW}) by at most {LEVELS} levels of 255, in that quarter."
        ),
        format!("class {} becomes {}, by {levels} levels.", classes[0], classes[1]),
        CATS.contains(&classes[0]) && classes[1] == SCREW && levels <= LEVELS as f64 && is_confined,
    );

    let (mut gallery, mut shares) = (Gallery::new("The two decisions", 3), Vec::new());
    for ((name, file), (image, &class)) in
        [("cat", "clean.png"), ("screw", "attacked.png")].into_iter().zip(prepared.inputs.iter().zip(&classes))
    {
        let subject = Subject::new(&prepared.network, image.clone(), layout, Score::Probability(class))?;
        let options = Options { masked: Masked::Wavelets, ..Options::usual(&subject) };
        let found = subject.rate_distortion(Noise::gaussian_like(image), &options, SILENT)?;
        let (kept, nothing) = (found.distortion, found.distortion_of_nothing.value);
        finding.check(
            Kind::Sampled,
            format!(
                "For the {name}, a quarter of the coefficients keep the distortion below a tenth of that with none."
            ),
            format!(
                "rate {:.3}; distortion {:.1e} (95%: at most {:.1e}) against {nothing:.2}.",
                found.rate, kept.value, kept.high
            ),
            found.rate <= 0.25 && kept.value <= nothing / 10.0,
        );
        let fine = finest(layout, &found.mask);
        shares.push(share_in_square(layout, &fine));
        gallery.add(format!("{name}, with probability {:.3}", subject.value()), &fs::read(prepared.path(file))?);
        gallery.add("what CartoonX keeps", &heat_map(layout, &found.map, None));
        gallery.add(
            "its mask on the finest wavelets: white is kept",
            &heat_map(Layout { channels: 1, ..layout }, &fine, None),
        );
    }
    let (cat, screw) = (shares[0], shares[1]);
    finding.check(
        Kind::Sampled,
        "The attacked quarter has most of the finest wavelets that are kept for the screw, and twice its share for the cat.",
        format!("{screw:.0}% for the screw, and {cat:.0}% for the cat."),
        screw > 50.0 && screw >= 2.0 * cat,
    );
    finding.galleries.push(gallery);
    Ok(finding)
}
