//! No point breaks the certificate of a random problem, and the hunt would find one that did.

use certnet::bound::{Ledger, Line};
use certnet::lower::{Meshed, Sampler};
use certnet::{BuildOptions, Check, CheckOptions, Contents, Form, Guarantee, Progress, Source, Surrogate, build};

use crate::lower::solve;
use crate::random_problems::problem;

fn built(source: &Source, tol: f64, max_seconds: f64) -> Surrogate {
    let options =
        BuildOptions { tol: Some(tol), reduced: true, max_seconds, require_certified: true, ..Default::default() };
    build(source, &options, Progress::SILENT).unwrap_or_else(|error| panic!("{error}\n{}", source.text()))
}

fn hunt(model: &Surrogate) -> Check {
    model.check(&CheckOptions { samples: 32, refine: false, ..Default::default() }, Progress::SILENT).unwrap()
}

/// `CERTNET_SEEDS=1000..2000` runs other seeds.
fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("CERTNET_SEEDS").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").expect("CERTNET_SEEDS is a range");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn random_problems_keep_their_certificates() {
    for seed in seeds() {
        let source = problem(seed);
        let tol = [1e-1, 1e-2, 1e-3, 1e-2, 1e-4, 1e-3, 1e-7][seed as usize % 7];
        // A bound must hold however early the build ends.
        let check = hunt(&built(&source, tol, 0.15));
        assert!(!check.is_broken(), "seed {seed} at {tol}:\n{}\n{:#}", source.text(), check.summary());
        for output in &check.outputs {
            let bounded =
                |form| output.finding(form).and_then(|finding| finding.bound).is_some_and(|b| b.get().is_finite());
            assert!([Form::Polynomial, Form::Network, Form::Reduced].map(bounded) == [true; 3], "seed {seed}");
        }
    }
}

/// `build` and `check` share the expanded system, so neither can see a fault in the expansion.
#[test]
fn random_problems_expand_to_what_their_formulas_say() {
    let angle = r#"mesh.box.cells = [4, 4]
        parameters.k.range = [1, 2]
        equation = { diffusion = "k", source = 1 }
        boundary = [{ on = "ymin", value = "atan2(0 - y, x - 2)" }]
        outputs.m.mean = "u""#;
    let sources = seeds().map(problem).filter(|source| source.text().contains("[mesh]"));
    for source in sources.chain([Source::new("angle.toml", angle)]) {
        let problem = source.parse(None).unwrap();
        let sampler = Sampler::new(Meshed::new(&source, &problem, 0).unwrap()).unwrap();
        let expanded = sampler.meshed().system().unwrap().system;
        let inner: Vec<f64> =
            (1..=problem.parameters.len()).map(|j| ((j * j + source.text().len()) as f64).sin()).collect();
        for y in [inner.iter().map(|y| y.signum()).collect(), inner] {
            let point: Vec<f64> = problem.parameters.iter().zip(&y).map(|(p, &y)| p.range.from_unit(y)).collect();
            let direct = solve(&sampler.system(&point).unwrap().system, &[]);
            for (value, direct) in solve(&expanded, &y).into_iter().zip(direct) {
                let close = (value - direct).abs() <= 1e-8 * (1.0 + direct.abs());
                assert!(close, "{value} against {direct} at {point:?}:\n{}", source.text());
            }
        }
    }
}

#[test]
fn the_tail_of_a_flux_in_its_own_outflow_is_met_with_more_terms() {
    let text = r#"mesh.box.cells = [4]
        fields.w = { count = "infinite", basis = "1", amplitude = 0.1, decay = 4 }
        equation.diffusion = 1
        boundary = [{ on = "xmin", flux = "1 + w" }, { on = "xmax", value = 1 }]
        outputs.a.outflow = "xmin""#;
    let model = built(&Source::new("flux.toml", text), 1e-4, 60.0);
    let check = hunt(&model);
    let bound = check.outputs[0].finding(Form::Polynomial).unwrap().bound.unwrap();
    assert!(!check.is_broken() && bound.get() <= check.outputs[0].tolerance, "{:#}", check.summary());
    assert!(hunt(&without(&model, Line::Tail)).is_broken());
}

fn without(model: &Surrogate, omitted: Line) -> Surrogate {
    let mut contents = (**model).clone();
    for output in &mut contents.outputs {
        let Guarantee::Certified { polynomial, network } = &mut output.guarantee else { panic!("not certified") };
        for ledger in [polynomial, network] {
            let lines = std::mem::take::<Ledger>(ledger);
            lines.lines().filter(|&(line, _)| line != omitted).for_each(|(line, amount)| ledger.charge(line, amount));
        }
    }
    Surrogate::new(contents).unwrap()
}

/// A rod of two materials, whose few parameters let some bounds be nearly attained.
fn rod(low: f64, source: f64, field: &str) -> Source {
    let text = format!(
        r#"mesh.box = {{ min = [0], max = [1], cells = [12] }}
        parameters = {{ a.range = [{low}, 1], b.range = [0.8, 1] }}
        fields.w = {{ {field} }}
        equation = {{ diffusion = "if(x < 0.5, a, b) + w", source = {source} }}
        boundary = [{{ on = "xmin", value = 0 }}]
        outputs = {{ end.point = [1], near.point = [0.25] }}"#
    );
    Source::new("rod.toml", &text)
}

const FINITE: &str = r#"count = 2, basis = "1", amplitude = 0.01"#;
const INFINITE: &str = r#"count = "infinite", basis = "1", amplitude = 0.05, decay = 3"#;

#[test]
fn leaving_a_line_out_of_the_ledger_is_caught() {
    let mut unseen = vec![Line::Remainder, Line::Skipped, Line::Dropped, Line::Emulation, Line::Tail];
    for tol in [1e-2, 1e-3, 3e-2, 3e-3, 1e-4] {
        for (low, field) in [(0.9, FINITE), (0.6, INFINITE), (0.6, FINITE), (0.3, FINITE)] {
            if !unseen.is_empty() {
                let model = built(&rod(low, 1.0, field), tol, 60.0);
                assert!(!hunt(&model).is_broken());
                unseen.retain(|&line| !hunt(&without(&model, line)).is_broken());
            }
        }
    }
    assert_eq!(unseen, []);
}

#[test]
fn every_form_of_a_slightly_different_problem_is_caught() {
    let model = built(&rod(0.6, 1.0, FINITE), 1e-4, 60.0);
    let check = hunt(&Surrogate::new(Contents { source: rod(0.6, 1.001, FINITE), ..(*model).clone() }).unwrap());
    let broken = check.outputs[0].findings.iter().filter(|finding| finding.is_broken()).map(|finding| finding.form);
    assert_eq!(Vec::from_iter(broken), [Form::Polynomial, Form::Network, Form::Reduced]);
}

#[test]
fn the_ascent_reaches_the_one_worst_corner_of_a_billion() {
    let rod = |amplitude: f64| {
        let text = format!(
            r#"mesh.box = {{ min = [0], max = [1], cells = [4] }}
            fields.w = {{ count = 30, basis = "cos(j^2)", amplitude = {amplitude} }}
            equation = {{ diffusion = 1, source = "1 + w" }}
            boundary = [{{ on = "xmin", value = 0 }}]
            outputs.end.point = [1]"#
        );
        Source::new("rod.toml", &text)
    };
    let model = built(&rod(1.0), 1e-6, 60.0);
    let check = hunt(&Surrogate::new(Contents { source: rod(1.5), ..(*model).clone() }).unwrap());
    // The output is half the source, so the two problems differ by Σ w_j cos(j²) / 4.
    let worst: f64 = (1..=30).map(|j| f64::from(j * j).cos().abs() / 4.0).sum();
    assert!((check.outputs[0].findings[0].error - worst).abs() <= 1e-9, "{:#}", check.summary());
}

/// Six unknowns, so a reduced basis soon spans them all.
fn reacting_rod(parameters: &str) -> Source {
    let text = format!(
        r#"mesh.box.cells = [6]
        {parameters}
        equation = {{ diffusion = 1, reaction = "k", source = "b" }}
        boundary = [{{ on = "xmin", value = "b^2" }}]
        outputs = {{ average.mean = "u", peak.max = "u" }}"#
    );
    Source::new("rod.toml", &text)
}

#[test]
fn a_reduced_form_that_meets_its_floor_stays_usable() {
    let model = built(&reacting_rod("parameters = { k = [0, 5], b = [-1, 1] }"), 1e-9, 60.0);
    let reduced = model.reduced.as_ref().unwrap();
    assert!(reduced.form.primal().galerkin.rank <= 7);
    assert!(reduced.largest_bounds.iter().all(|seen| seen.value <= 1e-5), "{:?}", reduced.largest_bounds);
    assert!(!hunt(&model).is_broken());
}

#[test]
fn a_problem_without_parameters_is_bad_input() {
    let source = reacting_rod("definitions = { k = 1, b = 1 }");
    let error = build(&source, &BuildOptions::default(), Progress::SILENT).unwrap_err();
    assert!(
        error.fault() == certnet::Fault::Input && error.to_string().contains("nothing in this problem is uncertain")
    );
}

#[test]
fn the_work_does_not_depend_on_the_units() {
    let solves = ["1", "2e11"].map(|scale| {
        let text = format!(
            "mesh.box = {{ max = [1, 1], cells = [12, 12] }}
             fields.w = {{ count = 30, amplitude = 0.3, decay = 3 }}
             equation.diffusion = '{scale} * (1 + w)'
             boundary = [{{ on = 'xmin', value = 1 }}, {{ on = 'xmax', value = 0 }}]
             outputs.t.point = [0.4, 0.4]"
        );
        let model = built(&Source::new("plate.toml", &text), 1e-6, 60.0);
        assert!(model.summary()["shortfall"].is_null(), "{:#}", model.summary());
        model.summary()["solves"].as_u64().unwrap()
    });
    assert!(solves[0].abs_diff(solves[1]) <= solves[0] / 5, "{solves:?}");
}

#[test]
fn a_large_offset_in_held_values_raises_no_false_alarm() {
    let text = "mesh.box = { max = [1], cells = [10] }
                parameters = { b = [-1, 1], k = [0.7, 1.3] }
                equation.diffusion = 'k'
                boundary = [{ on = 'xmin', value = '1e6 + b' }, { on = 'xmax', value = 1e6 }]
                outputs.q.outflow = 'xmax'";
    assert!(!hunt(&built(&Source::new("rod.toml", text), 1e-8, 60.0)).is_broken());
}
