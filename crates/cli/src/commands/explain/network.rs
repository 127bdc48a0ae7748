//! Relevance maps of an ONNX model.

use certnet::Step;
use certnet_explain::{
    Baseline, Estimate, Explanation, Layout, Masked, Network, Noise, Options, Score, Search, Subject, Watcher, heat_map,
};
use certnet_report::{Plot, STYLE};
use clap::ValueEnum;
use serde_json::{Value, json};

use super::{Args, ExplainError, count, input, refuse, wrote};
use crate::table::{Writer, array_file};
use crate::text::{columns, grouped, number};
use crate::{Console, Error, OutputFile, Status};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Method {
    Rde,
    RdeAdf,
    Cartoonx,
    Sensitivity,
    Smoothgrad,
    GuidedBackprop,
    Lrp,
    LrpAlphaBeta,
    DeepTaylor,
    Lime,
    Shapley,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum NoiseKind {
    Uniform,
    Gaussian,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "The explanation of an ONNX model")]
pub(super) struct Settings {
    /// How the map is found [default: rde]
    #[arg(long, ignore_case = true)]
    method: Option<Method>,
    /// Run the relevance-ordering test on these methods, with commas between them [default: rde and the baselines]
    #[arg(long, value_name = "METHODS", num_args = 0..=1, value_delimiter = ',', ignore_case = true)]
    #[arg(conflicts_with = "method", hide_possible_values = true)]
    compare: Option<Vec<Method>>,
    /// What replaces the entries that are dropped [default: uniform; gaussian for cartoonx]
    #[arg(long, ignore_case = true)]
    noise: Option<NoiseKind>,
    /// The range of uniform noise, after scaling [default: the input's own]
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"], allow_negative_numbers = true)]
    range: Option<Vec<f32>>,
    /// The model is no classifier: keep the output itself, not its softmax probability
    #[arg(long)]
    raw: bool,
    /// The weight of the rate against the distortion; a larger one keeps less [default: 0.5]
    #[arg(long, value_name = "LAMBDA")]
    sparsity: Option<f32>,
    /// The steps of the search for a mask [default: 300; 200 for a large model]
    #[arg(long, value_name = "N", value_parser = count)]
    steps: Option<usize>,
    /// The draws of noise in each step [default: 32; 8 for a large model]
    #[arg(long, value_name = "N", value_parser = count)]
    batch: Option<usize>,
    /// The draws that measure a mask, or that smoothgrad, lime or shapley average
    #[arg(long, value_name = "N", value_parser = count)]
    samples: Option<usize>,
    /// The side of the squares that are kept or dropped whole [default: 1; for lime and shapley, at most 64 squares]
    #[arg(long, value_name = "PIXELS", value_parser = count)]
    block: Option<usize>,
    /// The seed of all noise [default: 0]
    #[arg(long)]
    seed: Option<u64>,
}

impl Method {
    fn name(self) -> String {
        self.to_possible_value().map_or(String::new(), |value| value.get_name().into())
    }
}

impl Settings {
    fn noise(&self, input: &[f32]) -> Result<Noise, Error> {
        let wavelets = self.method == Some(Method::Cartoonx);
        let usual = if wavelets { NoiseKind::Gaussian } else { NoiseKind::Uniform };
        match (self.noise.unwrap_or(usual), self.range.as_deref()) {
            (NoiseKind::Uniform, None) => Ok(Noise::uniform_like(input)),
            (NoiseKind::Gaussian, None) => Ok(Noise::gaussian_like(input)),
            (NoiseKind::Uniform, Some(&[low, high])) if low < high && !wavelets => Ok(Noise::Uniform { low, high }),
            _ => refuse("--range", "takes a low end and then a higher one, and is for uniform noise on pixels only"),
        }
    }
}

/// What every method is given.
struct Job<'a> {
    settings: &'a Settings,
    /// With the score that masks keep and the ordering test watches.
    subject: Subject<'a>,
    /// With the raw output, which the baselines explain.
    raw: Subject<'a>,
    noise: Noise,
    seed: u64,
}

/// A result as text and as JSON.
type Summary = (String, Value);

impl Job<'_> {
    /// The map, and for a mask what is known of it.
    fn map(&self, method: Method, watcher: Watcher) -> Result<(Vec<f32>, Option<Explanation>), Error> {
        let Self { settings, ref subject, noise, seed, .. } = *self;
        let side = settings.block.unwrap_or(subject.usual_side());
        let draws = |cheap, costly| settings.samples.unwrap_or(subject.by_cost(cheap, costly));
        let baseline = match method {
            Method::Rde | Method::RdeAdf | Method::Cartoonx => {
                let filtered = method == Method::RdeAdf;
                let subject = if filtered { &self.raw } else { subject };
                let usual = Options::usual(subject);
                let squares = Masked::Squares(settings.block.unwrap_or(1));
                let options = Options {
                    masked: if method == Method::Cartoonx { Masked::Wavelets } else { squares },
                    search: if filtered { Search::Filtered } else { Search::Sampled },
                    sparsity: settings.sparsity.unwrap_or(usual.sparsity),
                    steps: settings.steps.unwrap_or(usual.steps),
                    batch: settings.batch.unwrap_or(usual.batch),
                    samples: settings.samples.unwrap_or(usual.samples),
                    seed,
                };
                let found = subject.rate_distortion(noise, &options, watcher)?;
                return Ok((found.map.clone(), Some(found)));
            }
            Method::Sensitivity => Baseline::Sensitivity,
            Method::Smoothgrad => Baseline::SmoothGrad { draws: draws(64, 64), spread: 0.3 },
            Method::GuidedBackprop => Baseline::GuidedBackprop,
            Method::Lrp => Baseline::LrpEpsilon { epsilon: 0.2 },
            Method::LrpAlphaBeta => Baseline::LrpAlphaBeta { beta: 1.0 },
            Method::DeepTaylor => Baseline::DeepTaylor,
            Method::Lime => Baseline::Lime { side, draws: draws(1000, 1000), ridge: 1.0 },
            Method::Shapley => Baseline::Shapley { side, draws: draws(128, 16), noise },
        };
        Ok((self.raw.baseline(baseline, seed, watcher)?, None))
    }

    /// The ordering test of `methods` and of a random ordering, with its plot.
    fn compare(&self, methods: &[Method], size: usize, watcher: Watcher) -> Result<(Summary, String), Error> {
        let mut curves = Vec::new();
        for method in methods.iter().map(Some).chain([None]) {
            let name = method.map_or("random".into(), |method| method.name());
            let watcher: Watcher = &|stage, done, total| watcher(&format!("{name}, {stage}"), done, total);
            let map = method.map_or(Ok(vec![0.0; size]), |&method| self.map(method, watcher).map(|(map, _)| map))?;
            let curve =
                self.subject.ordering_test(&map, self.noise, self.subject.by_cost(128, 8), self.seed, watcher)?;
            curves.push((name, curve));
        }
        curves.sort_by(|a, b| a.1.area.value.total_cmp(&b.1.area.value));
        let mut plot =
            Plot::new("Relevance-ordering test: lower is better", "share of pixels kept", "distortion (estimate)");
        let mut list = Vec::new();
        for (rank, (name, curve)) in curves.iter().enumerate() {
            let points = Vec::from_iter(curve.points.iter().map(|(share, distortion)| (*share, distortion.value)));
            list.push(json!({ "method": name, "area": as_json(&curve.area), "curve": points }));
            // The colours repeat after seven.
            plot = if rank < 7 { plot.line(name, points) } else { plot.line_with_points(name, points) };
        }
        let areas = Vec::from_iter(curves.iter().map(|(name, curve)| (name.as_str(), curve.area)));
        let page = format!(
            "<!doctype html><meta charset=utf-8><title>Relevance-ordering test</title><style>{STYLE}</style>{}\n",
            plot.figure()
        );
        Ok(((estimates("area under the curve", &areas), json!({ "methods": list })), page))
    }
}

fn as_json(&Estimate { value, low, high, samples, .. }: &Estimate) -> Value {
    json!({ "estimate": value, "low": low, "high": high, "confidence": 0.95, "samples": samples })
}

/// A table of estimates from the same number of draws.
fn estimates(title: &str, list: &[(&str, Estimate)]) -> String {
    let mut rows = vec![[title, "estimate", "low", "high"].map(String::from).to_vec()];
    for &(name, Estimate { value, low, high, .. }) in list {
        rows.push(vec![name.into(), number(value, 3), number(low, 3), number(high, 3)]);
    }
    let draws = grouped(list[0].1.samples);
    format!("{}The limits are 95% confidence intervals, from {draws} fresh draws of the noise.\n", columns(&rows, 1))
}

fn describe_map(method: Method, is_raw: bool, map: &[f32], mask: Option<Explanation>) -> Summary {
    let Some(Explanation { rate, distortion, distortion_of_nothing: nothing, .. }) = mask else {
        let sum: f64 = map.iter().map(|&relevance| f64::from(relevance)).sum();
        let text = format!("{}: the relevances sum to {}\n", method.name(), number(sum, 6));
        return (text, json!({ "method": method.name(), "sum": sum }));
    };
    let score = if is_raw || method == Method::RdeAdf { "output" } else { "probability" };
    let table = estimates(
        &format!("distortion of the {score}"),
        &[("with the mask", distortion), ("with nothing kept", nothing)],
    );
    let (distortion, nothing) = (as_json(&distortion), as_json(&nothing));
    (
        format!("{}: the mask's rate is {}, where 1 keeps everything\n{table}", method.name(), number(rate, 3)),
        json!({ "method": method.name(), "rate": rate, "score": score, "distortion": distortion, "distortion_of_nothing": nothing }),
    )
}

/// A column for each pixel across, and a row for each pixel down and each channel.
fn write_grid(console: &Console, file: OutputFile, layout: Layout, map: &[f32]) -> Result<(), Error> {
    let mut grid = vec![0.0; map.len()];
    layout.places().zip(map).for_each(|((channel, pixel), &x)| grid[channel * layout.pixels() + pixel] = f64::from(x));
    let mut writer = Writer::new(console, Some(file), (1..=layout.width).map(|column| format!("x{column}")).collect());
    writer.write(&grid)?;
    writer.finish().map(drop)
}

pub(super) fn run(args: &Args, console: &Console) -> Result<Status, Error> {
    let settings = &args.settings;
    let blame = |cause| ExplainError::Model { path: args.model.clone(), cause: Box::new(cause) };
    let network = Network::load(&args.model).map_err(blame)?;
    if args.within.is_some() {
        return refuse("--within", "is for surrogates; for an ONNX model, --sparsity sets how much is kept");
    }
    let (input, layout) = input::read(args, &network, console)?;
    let outputs = network.evaluate(&input);
    let index = match args.target.as_deref().map(str::parse) {
        Some(Ok(index)) => index,
        Some(Err(_)) => return refuse("--target", "takes the position of an ONNX model's output, counting from 0"),
        None => (0..outputs.len()).rev().max_by(|&a, &b| outputs[a].total_cmp(&outputs[b])).unwrap_or(0),
    };
    let is_raw = settings.raw || outputs.len() == 1;
    let subject = |score| Subject::new(&network, input.clone(), layout, score);
    let job = Job {
        settings,
        subject: subject(if is_raw { Score::Raw(index) } else { Score::Probability(index) })?,
        raw: subject(Score::Raw(index))?,
        noise: settings.noise(&input)?,
        seed: settings.seed.unwrap_or(0),
    };
    let file = args.create_output(if settings.compare.is_some() { &["html"] } else { &["png", "csv", "npy"] })?;

    let (text, mut summary) = console.with_progress(|progress| {
        let watcher: Watcher = &|stage, done, total| progress.tell(Step::of(stage, done, total));
        if let Some(named) = &settings.compare {
            if named.contains(&Method::Cartoonx) {
                return refuse("--compare", "orders pixels, which cartoonx does not; leave it out");
            }
            let wanted = |method: &Method| {
                named.contains(method) || named.is_empty() && !matches!(method, Method::RdeAdf | Method::Cartoonx)
            };
            let methods = Vec::from_iter(Method::value_variants().iter().copied().filter(wanted));
            let (summary, page) = job.compare(&methods, input.len(), watcher)?;
            return file.map_or(Ok(()), |(file, _)| file.finish(page.as_bytes())).map(|()| summary);
        }
        let method = settings.method.unwrap_or(Method::Rde);
        let (map, mask) = job.map(method, watcher)?;
        if mask.as_ref().is_some_and(|mask| mask.distortion.high >= mask.distortion_of_nothing.low) {
            console.note(
                "the mask does no better than keeping nothing; try more --steps, less --sparsity or other --noise",
            );
        }
        let (text, mut summary) = describe_map(method, is_raw, &map, mask);
        match file {
            Some((file, "png")) if method == Method::Cartoonx => file.finish(&heat_map(layout, &map, None))?,
            Some((file, "png")) => file.finish(&heat_map(layout, &input, Some(&map)))?,
            Some((file, "npy")) => file.finish(&array_file(network.shape(), &map))?,
            Some((file, _)) => write_grid(console, file, layout, &map)?,
            None if console.wants_json() => summary["map"] = json!(map),
            None => console.note("to see the map, add -o map.png"),
        }
        Ok((text, summary))
    })?;

    let probability = (!is_raw).then(|| job.subject.value());
    (summary["target"], summary["probability"]) = (json!(index), json!(probability));
    (summary["outputs"], summary["shape"]) = (json!(outputs), json!(network.shape()));
    let before = if network.ends_in_softmax() { " before the softmax" } else { "" };
    let probability = probability.map_or(String::new(), |p| format!(", a probability of {}", number(p.into(), 4)));
    let heading = format!("output {index} is {}{before}{probability}\n", number(outputs[index].into(), 6));
    console.print(&(heading + &text + &wrote(args.output.as_deref())), &summary)?;
    Ok(Status::Done)
}
