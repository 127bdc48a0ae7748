//! The lecture's RadioUNet experiment, on fields from our own solver, with a planted building.

use certnet::{Solver, Source};
use certnet_explain::{
    Explanation, Layout, Masked, Network, Noise, Obfuscation, Options, SILENT, Score, Search, Subject, heat_map,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::prepared::{Prepared, top};
use crate::Result;
use crate::reproduce::{Finding, Gallery, Kind, Settings};

/// The city has this many pixels a side, which are the mesh's vertices, and 4 x 4 lots.
const SIDE: usize = 32;
const PIXELS: usize = SIDE * SIDE;
const LOTS: usize = 16;
const GREY: Layout = Layout { channels: 1, height: SIDE, width: SIDE, channels_last: false };
const CITIES: usize = 2000;
/// Strengths from 0 to 1 span this many decibels.
const DECIBELS: f32 = 50.0;
/// Where the strength is explained, and the lot between there and the transmitter.
const REGION: Rectangle = Rectangle { left: 22, top: 10, width: 4, height: 2 };
const PLANTED: usize = 6;
const OTHERS: [usize; 7] = [0, 1, 3, 8, 9, 14, 15];

#[derive(Clone, Copy)]
struct Rectangle {
    left: usize,
    top: usize,
    width: usize,
    height: usize,
}

impl Rectangle {
    fn lot(lot: usize) -> Self {
        Self { left: 8 * (lot % 4) + 2, top: 8 * (lot / 4) + 2, width: 4, height: 4 }
    }

    /// Each lot has a sensor on its right.
    fn sensor(lot: usize) -> Self {
        let Self { left, top, .. } = Self::lot(lot);
        Self { left: left + 4, top: top + 2, width: 2, height: 2 }
    }

    fn pixels(self) -> impl Iterator<Item = usize> {
        (0..self.width * self.height).map(move |at| (self.top + at / self.width) * SIDE + self.left + at % self.width)
    }

    fn mean(self, field: &[f32]) -> f32 {
        self.pixels().map(|pixel| field[pixel]).sum::<f32>() / (self.width * self.height) as f32
    }
}

/// 1 inside the rectangles, and 0 outside.
fn drawn(rectangles: impl IntoIterator<Item = Rectangle>) -> Vec<f32> {
    let mut picture = vec![0.0; PIXELS];
    rectangles.into_iter().flat_map(Rectangle::pixels).for_each(|pixel| picture[pixel] = 1.0);
    picture
}

/// −Δu + c u = a small source, where c is large inside buildings.
struct Town(Solver);

impl Town {
    fn new() -> Result<Self> {
        let parameters: String = (0..LOTS).map(|lot| format!("b{lot} = {{ range = [0, 1] }}\n")).collect();
        let absorption = |lot| {
            let Rectangle { left, top, width, height } = Rectangle::lot(lot);
            format!(" + if({left} < x < {} and {top} < y < {}, 2 * b{lot}, 0)", left + width - 1, top + height - 1)
        };
        let (absorptions, last) = ((0..LOTS).map(absorption).collect::<String>(), SIDE - 1);
        let text = format!(
            "mesh.box = {{ min = [0, 0], max = [{last}, {last}], cells = [{last}, {last}] }}\n[parameters]\n{parameters}\
            [equation]\ndiffusion = 1\nreaction = '0.01{absorptions}'\nsource = 'if(13 < x < 15 and 11 < y < 13, 0.5, 0)'\n\
            [[boundary]]\non = 'all'\ntransfer = 0.1\nambient = 0\n[outputs]\ntotal = {{ integral = 'u' }}"
        );
        Ok(Self(Solver::new(&Source::new("town.toml", &text))?))
    }

    /// The strength at each pixel, with buildings on these lots.
    fn field(&self, buildings: &[usize]) -> Result<Vec<f32>> {
        let point = Vec::from_iter((0..LOTS).map(|lot| f64::from(u8::from(buildings.contains(&lot)))));
        let (nodes, mut field) = (self.0.meshed().ok_or("no mesh")?.space().nodes(), vec![0.0; PIXELS]);
        for (node, u) in nodes.iter().zip(self.0.solution(&point)?) {
            field[node[1].round() as usize * SIDE + node[0].round() as usize] =
                (1.0 + 10.0 * (u as f32).log10() / DECIBELS).max(0.0);
        }
        Ok(field)
    }

    /// The networks, trained on random cities, and the true fields of those. The first ones are held out.
    fn prepare(&self, settings: &Settings) -> Result<(Prepared, Vec<Vec<f32>>)> {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let cities = Vec::from_iter((0..CITIES).map(|_| {
            let density = random.random_range(0.0..0.7);
            Vec::from_iter((0..LOTS).filter(|_| random.random_bool(density)))
        }));
        let fields = cities.par_iter().map(|city| self.field(city)).collect::<Result<Vec<_>>>()?;
        let built = cities.iter().flat_map(|city| (0..LOTS).map(|lot| f32::from(u8::from(city.contains(&lot)))));
        let [lots, sensors] =
            [Rectangle::lot, Rectangle::sensor].map(|of| Vec::from_iter((0..LOTS).flat_map(|lot| drawn([of(lot)]))));
        let given: [(_, &[usize], &[f32]); 5] = [
            ("cities", &[CITIES, LOTS], &Vec::from_iter(built)),
            ("fields", &[CITIES, SIDE, SIDE], &fields.concat()),
            ("lots", &[LOTS, SIDE, SIDE], &lots),
            ("sensors", &[LOTS, SIDE, SIDE], &sensors),
            ("region", &[SIDE, SIDE], &drawn([REGION])),
        ];
        Ok((Prepared::new(settings, "radio", &[], &given)?, fields))
    }
}

/// What the estimator is told. Each building on the map and each sensor is an object.
struct Knowledge {
    input: Vec<f32>,
    labels: Vec<u32>,
    /// The objects' names and places, in the order of a mask.
    objects: Vec<(String, Rectangle)>,
}

impl Knowledge {
    fn new(mapped: &[usize], measured: Option<&[f32]>) -> Self {
        let buildings = mapped.iter().map(|&lot| (0, format!("building {lot}"), Rectangle::lot(lot)));
        let sensors =
            measured.iter().flat_map(|_| 0..LOTS).map(|lot| (PIXELS, format!("sensor {lot}"), Rectangle::sensor(lot)));
        let mut known = Self { input: vec![0.0; 2 * PIXELS], labels: vec![0; 2 * PIXELS], objects: Vec::new() };
        for ((channel, name, place), label) in buildings.chain(sensors).zip(1..) {
            for pixel in place.pixels() {
                known.input[channel + pixel] = measured.filter(|_| channel > 0).map_or(1.0, |field| field[pixel]);
                known.labels[channel + pixel] = label;
            }
            known.objects.push((name, place));
        }
        known
    }

    /// Matching pursuit, until the distortion is a tenth of that with nothing kept.
    fn pursue(&self, network: &Network, obfuscation: Obfuscation) -> Result<Explanation> {
        let subject = Subject::new(network, self.input.clone(), Layout::of(network.shape()), Score::Raw(PIXELS))?;
        let pursue = |budget, distortion| {
            let search = Search::Greedy { budget, distortion };
            let options = Options { masked: Masked::Objects(&self.labels), search, ..Options::usual(&subject) };
            subject.rate_distortion(obfuscation, &options, SILENT)
        };
        Ok(pursue(None, Some(pursue(Some(1), None)?.distortion_of_nothing.value / 10.0))?)
    }

    fn names(&self, found: &Explanation) -> String {
        Vec::from_iter(found.picks.iter().map(|pick| &self.objects[pick.group].0[..])).join(", ")
    }

    fn show(&self, gallery: &mut Gallery, network: &Network, found: &Explanation, (case, truth): (&str, &[f32])) {
        let told = Vec::from_iter((0..PIXELS).map(|pixel| -self.input[pixel] - 0.5 * self.input[PIXELS + pixel]));
        let picked = drawn(found.picks.iter().map(|pick| self.objects[pick.group].1));
        let marks = Vec::from_iter(picked.iter().zip(drawn([REGION])).map(|(picked, region)| picked - region));
        gallery.add("the solver's field", &heat_map(GREY, truth, None));
        gallery.add(case, &heat_map(GREY, &told, None));
        gallery.add("the network's estimate", &heat_map(GREY, &network.evaluate(&self.input)[..PIXELS], None));
        gallery.add("the explanation", &heat_map(GREY, &told, Some(&marks)));
    }
}

pub fn pursuit(settings: &Settings) -> Result<Finding> {
    let mut finding = Finding::new(format!(
        "In place of RadioUNet and its maps: a dense network, trained on fields of −Δu + c u = f from our \
        solver, where c is large in buildings. It estimates a region's strength from a city map and from {LOTS} sensors. \
        Building {PLANTED} shades the region. Pursuit stops at a tenth of the distortion with nothing kept."
    ));
    let town = Town::new()?;
    let (prepared, fields) = town.prepare(settings)?;
    let (network, outputs) = (&prepared.network, prepared.checked_outputs(&mut finding)?);
    let squares = outputs.iter().zip(&fields).map(|(outputs, field)| (outputs[PIXELS] - REGION.mean(field)).powi(2));
    let error = DECIBELS * (squares.sum::<f32>() / outputs.len() as f32).sqrt();
    let claim = "On new cities the estimate is the solver's, to 1 dB in the root mean square.";
    finding.check(Kind::Sampled, claim, format!("{error:.2} dB."), error <= 1.0);

    let city = [&OTHERS[..], &[PLANTED]].concat();
    let truth = town.field(&city)?;
    let loss = |lot: &usize| {
        let without = town.field(&Vec::from_iter(city.iter().copied().filter(|other| other != lot)))?;
        Ok(DECIBELS * (REGION.mean(&without) - REGION.mean(&truth)))
    };
    let losses = city.iter().map(loss).collect::<Result<Vec<_>>>()?;
    let (planted, next) = (losses[OTHERS.len()], losses[top(&losses[..OTHERS.len()])]);
    let claim = format!("By the solver, building {PLANTED} costs the region three times as much as any other.");
    finding.check(Kind::Compared, claim, format!("{planted:.1} dB against {next:.1} dB."), planted >= 3.0 * next);

    let mut gallery = Gallery::new("The region is blue, and the objects that pursuit keeps are red", 4);
    let mapped = Knowledge::new(&city, None);
    let found = mapped.pursue(network, Obfuscation::Erased)?;
    let (names, expected) = (mapped.names(&found), format!("building {PLANTED}"));
    let claim =
        format!("With the whole map and no sensors, pursuit by erasing keeps {expected} alone, of {}.", city.len());
    finding.check(Kind::Sampled, claim, format!("it keeps {names}."), names == expected);
    mapped.show(&mut gallery, network, &found, ("the whole map", &truth));

    let (measured, inpainter) =
        (Knowledge::new(&OTHERS, Some(&truth)), Network::load(&prepared.path("inpainter.onnx"))?);
    let miss = |known: &Knowledge| DECIBELS * (network.evaluate(&known.input)[PIXELS] - REGION.mean(&truth)).abs();
    let (with, without) = (miss(&measured), miss(&Knowledge::new(&OTHERS, None)));
    let claim = "If the map lacks that building, the sensors remove two thirds of the network's error.";
    finding.check(
        Kind::Compared,
        claim,
        format!("{with:.1} dB with them, and {without:.1} dB without."),
        3.0 * with <= without,
    );
    let noise = Noise::Gaussian { mean: 0.0, deviation: 1.0 };
    let found = measured.pursue(network, Obfuscation::Inpainted { inpainter: &inpainter, noise })?;
    let (names, expected) = (measured.names(&found), format!("sensor {PLANTED}"));
    let by_erasing = measured.names(&measured.pursue(network, Obfuscation::Erased)?);
    finding.check(
        Kind::Sampled,
        format!(
            "Pursuit by inpainting then keeps the sensor in its shadow alone, of {} objects.",
            measured.objects.len()
        ),
        format!("it keeps {names}. By erasing it would keep {by_erasing}."),
        names == expected,
    );
    measured.show(&mut gallery, network, &found, ("a map that lacks it, and sensors", &truth));
    finding.galleries.push(gallery);
    Ok(finding)
}
