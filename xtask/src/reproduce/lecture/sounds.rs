//! The lecture's NSynth experiment, on synthetic sounds whose causes are planted.

use certnet_explain::{
    Layout, Masked, Noise, Options, SILENT, Score, Search, Subject, amplitudes, equal_bands, shared_rate_distortion,
};

use super::prepared::Prepared;
use crate::Result;
use crate::reproduce::{Chart, Finding, Kind, Settings};

const LENGTH: usize = 1024;
const RATE: usize = 8000;
const BANDS: usize = 8;
/// The bands of the hum, of the whistle's tone, and of the knock's impulse.
const HUM: usize = 0;
const WHISTLE: usize = 2;
const KNOCK: usize = 5;
/// The sounds of a class that share a mask.
const SHARED: usize = 30;

/// What a value of a mask on all bands covers.
fn part(group: usize) -> String {
    let (width, kind) = (RATE / 2 / BANDS, if group < BANDS { "magnitudes" } else { "phases" });
    format!("the {kind} from {} to {} Hz", group % BANDS * width, (group % BANDS + 1) * width)
}

pub fn bands(settings: &Settings) -> Result<Finding> {
    let mut finding = Finding::new(format!(
        "In place of NSynth: white noise with a loud hum, in {LENGTH} samples at {RATE} Hz, and a small convolutional \
        network. A whistle adds a tone of half the hum's amplitude. A knock has the phases of an impulse in one band, \
        and ordinary magnitudes. {SHARED} sounds of a class share each mask, and white noise replaces what it drops."
    ));
    let plan = [LENGTH, BANDS, HUM, WHISTLE, KNOCK].map(|number| number as f32);
    let prepared = Prepared::new(settings, "sounds", &[], &[("plan", &[plan.len()], &plan)])?;
    let classes = prepared.checked_classes(&mut finding)?;
    let layout = Layout::of_sound(prepared.network.shape()).ok_or("the model takes no sound")?;
    let (noise, edges) = (Noise::Gaussian { mean: 0.0, deviation: 1.0 }, equal_bands(BANDS));
    let mut spectra = Chart::linear("One sound of each class", "frequency in Hz", "amplitude");
    let mut masks = Chart::linear("The masks on bands", "middle of the band in Hz", "kept");

    for (class, name, planted) in [(1, "whistle", WHISTLE), (2, "knock", BANDS + KNOCK)] {
        let members = prepared.inputs.iter().zip(&classes).filter(|&(_, &found)| found == class);
        let sounds = Vec::from_iter(members.map(|(sound, _)| sound).take(SHARED));
        let subject =
            |&sound: &&Vec<f32>| Subject::new(&prepared.network, sound.clone(), layout, Score::Probability(class));
        let subjects = sounds.iter().map(subject).collect::<std::result::Result<Vec<_>, _>>()?;
        let usual = Options::usual(subjects.first().ok_or("a class has no sounds")?);
        let explain = |edges| {
            let options = Options { masked: Masked::Bands(edges), search: Search::Binary, ..usual };
            shared_rate_distortion(&subjects, noise.into(), &options, SILENT)
        };

        let found = explain(&edges)?;
        let kept = Vec::from_iter((0..found.mask.len()).filter(|&group| found.mask[group] > 0.5));
        let (distortion, nothing) = (found.distortion.value, found.distortion_of_nothing.value);
        let named = Vec::from_iter(kept.iter().map(|&group| part(group))).join(", ");
        finding.check(
            Kind::Sampled,
            format!(
                "Of {} parts, the {name} needs only {}, for a tenth of the distortion with none.",
                2 * BANDS,
                part(planted)
            ),
            format!("it keeps {named}; distortion {distortion:.1e} against {nothing:.2}."),
            kept == [planted] && distortion <= nothing / 10.0,
        );
        let (whole, expected) = (explain(&[])?.mask, if planted < BANDS { [1.0, 0.0] } else { [0.0, 1.0] });
        let words = |mask: &[f32]| format!("magnitude {} and phase {}", mask[0], mask[1]);
        let claim = format!("With one value for all magnitudes and one for all phases, it has {}.", words(&expected));
        finding.check(Kind::Sampled, claim, words(&whole) + ".", whole == expected);

        let at_hertz = |(cycles, amplitude): (usize, f32)| ((cycles * RATE) as f64 / LENGTH as f64, amplitude.into());
        spectra = spectra.line(name, amplitudes(layout, sounds[0]).into_iter().enumerate().map(at_hertz));
        let half = planted / BANDS;
        let middles = (0..BANDS).map(|band| ((2 * band + 1) * RATE / 4 / BANDS) as f64);
        let label = format!("{name}, {}", ["magnitudes", "phases"][half]);
        masks = masks.series(&label, middles.zip(found.mask[half * BANDS..].iter().map(|&kept| kept.into())));
    }
    finding.charts.extend([spectra, masks]);
    Ok(finding)
}
