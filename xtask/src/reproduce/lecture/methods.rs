//! The lecture's methods side by side, and the relevance-ordering test over several inputs.

use certnet_explain::{Baseline, Curve, Noise, Options, SILENT, Search, Subject};

use crate::Result;
use crate::reproduce::{Chart, Finding, Kind};

const RDE: &str = "RDE";
const RANDOM: &str = "random";
/// The curves in a chart beside those two. There are seven colours.
const CHARTED: usize = 5;

/// How much work each method gets.
pub struct Effort {
    pub mask: Options<'static>,
    /// The draws of SmoothGrad and of LIME, and the orderings of Shapley values.
    pub draws: [usize; 3],
    /// The draws of the ordering test.
    pub test: usize,
    pub with_filtering: bool,
}

/// One method on one input. The random ordering has no map.
pub struct Tested {
    pub name: &'static str,
    pub map: Option<Vec<f32>>,
    curve: Curve,
}

/// Every method's map and curve, with RDE first and the random ordering last. `raw` is the output before the softmax.
///
/// The masks are found under the noise that tests them, though on other draws of it.
pub fn test(probability: &Subject, raw: &Subject, noise: Noise, effort: &Effort) -> Result<Vec<Tested>> {
    let (side, [smoothing, fitting, orderings], seed) = (raw.usual_side(), effort.draws, effort.mask.seed);
    let mut maps = vec![(RDE, probability.rate_distortion(noise, &effort.mask, SILENT)?.map)];
    if effort.with_filtering {
        let options = Options { search: Search::Filtered, ..effort.mask };
        maps.push(("RDE by filtering", raw.rate_distortion(noise, &options, SILENT)?.map));
    }
    for (name, baseline) in [
        ("sensitivity", Baseline::Sensitivity),
        ("SmoothGrad", Baseline::SmoothGrad { draws: smoothing, spread: 0.3 }),
        ("guided backprop", Baseline::GuidedBackprop),
        ("LIME", Baseline::Lime { side, draws: fitting, ridge: 1.0 }),
        ("Shapley", Baseline::Shapley { side, draws: orderings, noise }),
        ("LRP-ε", Baseline::LrpEpsilon { epsilon: 0.2 }),
        ("LRP-αβ", Baseline::LrpAlphaBeta { beta: 1.0 }),
        ("deep Taylor", Baseline::DeepTaylor),
    ] {
        maps.push((name, raw.baseline(baseline, seed, SILENT)?));
    }
    maps.push((RANDOM, vec![0.0; maps[0].1.len()]));
    let tested = |(name, map): (&'static str, Vec<f32>)| {
        let curve = probability.ordering_test(&map, noise, effort.test, seed, SILENT)?;
        Ok(Tested { name, map: (name != RANDOM).then_some(map), curve })
    };
    maps.into_iter().map(tested).collect()
}

/// Charts the curves' means over `inputs`, and checks that RDE's is the lowest.
pub fn judge(finding: &mut Finding, inputs: &[Vec<Tested>]) -> Result {
    let names = Vec::from_iter(inputs[0].iter().map(|tested| tested.name));
    let mean = |method: usize| Curve::mean(&Vec::from_iter(inputs.iter().map(|tested| tested[method].curve.clone())));
    let means = (0..names.len()).map(mean).collect::<std::result::Result<Vec<_>, _>>()?;
    let mut areas = Vec::from_iter(names.iter().zip(&means).map(|(&name, curve)| (name, curve.area.value)));
    let holds = rde_is_lowest(&areas);
    areas.sort_by(|a, b| a.1.total_cmp(&b.1));
    let listed = Vec::from_iter(areas.iter().map(|(name, area)| format!("{name} {area:.4}"))).join(", ");
    let claim = "RDE has a smaller area under its curve than every baseline, and than a random ordering.";
    let own = |tested: &[Tested]| Vec::from_iter(tested.iter().map(|method| (method.name, method.curve.area.value)));
    let wins = inputs.iter().filter(|tested| rde_is_lowest(&own(tested))).count();
    let singly = format!(" Taken singly, that is so for {wins} of the {} images.", inputs.len());
    finding.check(Kind::Sampled, claim, format!("{listed}.{}", if inputs.len() > 1 { &singly } else { "" }), holds);

    let random = names.len() - 1;
    for others in Vec::from_iter(1..random).chunks(CHARTED) {
        let mut chart = Chart::linear("The relevance-ordering test", "share of pixels kept", "distortion");
        for &method in [0, random].iter().chain(others) {
            chart = chart.line(names[method], means[method].points.iter().map(|(share, mean)| (*share, mean.value)));
        }
        finding.charts.push(chart);
    }
    Ok(())
}

/// Whether the first area, which is RDE's, is below all but those of its own variants.
fn rde_is_lowest(areas: &[(&str, f64)]) -> bool {
    areas.iter().all(|(name, area)| name.starts_with(RDE) || areas[0].1 < *area)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_baseline_that_is_not_higher_fails_the_check() {
        for (rival, holds) in [(0.2, true), (0.1, false), (0.05, false), (f64::NAN, false)] {
            assert_eq!(rde_is_lowest(&[(RDE, 0.1), ("LIME", rival), (RANDOM, 0.3)]), holds);
        }
    }
}
