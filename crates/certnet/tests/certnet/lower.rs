//! Problem files against closed forms and published values, by true solves.

use std::f64::consts::PI;
use std::path::Path;

use certnet::lower::{Meshed, Sampler, listed_terms};
use certnet::{Error, Fault, Source};
use certnet_affine::{Symbolic, System};
use faer::MatRef;

fn example(name: &str) -> Source {
    Source::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../examples/{name}.toml"))).unwrap()
}

fn meshed(source: &Source, listed: Option<usize>, refinements: u32) -> Result<Meshed, Error> {
    Meshed::new(source, &source.parse(listed)?, refinements)
}

fn from_text(text: &str) -> Meshed {
    meshed(&Source::new("p.toml", text), None, 0).unwrap()
}

pub fn solve(system: &System, y: &[f64]) -> Vec<f64> {
    let sampler = certnet_affine::Sampler::new(&Symbolic::new(system.operator.pattern()).unwrap());
    sampler.outputs(system, MatRef::from_column_major_slice(y, y.len(), 1)).unwrap()
}

/// The outputs at a point in physical units, on which the expansion and direct evaluation must agree.
fn outputs(meshed: Meshed, point: &[f64]) -> Vec<f64> {
    let y: Vec<f64> = meshed.problem().parameters.iter().zip(point).map(|(p, &x)| p.range.to_unit(x)).collect();
    let expanded = solve(&meshed.system().unwrap().system, &y);
    assert_near(&solve(&Sampler::new(meshed).unwrap().system(point).unwrap().system, &[]), &expanded, 1e-10);
    expanded
}

#[track_caller]
fn assert_near(values: &[f64], expected: &[f64], relative: f64) {
    let near = values.iter().zip(expected).all(|(a, b)| (a - b).abs() <= relative * b.abs());
    assert!(near && values.len() == expected.len(), "{values:?} against {expected:?}");
}

#[test]
fn examples_have_their_reference_values() {
    let at = |name, refinements, point: &[f64]| outputs(meshed(&example(name), None, refinements).unwrap(), point);
    assert_near(&at("fourier-2d", 0, &[0.0; 100]), &[0.063_410_846_260_741_17], 1e-12);
    assert_near(&at("thermal-block-disc", 0, &[1.0, 0.5]), &[2.0], 1e-12);
    // The others differ by the mesh's error.
    assert_near(&at("cosine", 1, &[0.0; 30]), &[0.035_144_25], 1e-3);
    assert_near(&at("thermal-block-2x2", 1, &[0.5; 4]), &[2.0 * 0.035_144_25], 1e-3);
    assert_near(&at("thermal-block-3x3", 1, &[0.25; 9]), &[4.0 * 0.035_144_25], 1e-3);
    assert_near(&at("cookies", 2, &[-0.2, -0.2, -0.3, -0.4, -0.5, -0.6, -0.7, -0.8]), &[0.057_255_765], 3e-3);
}

/// A wall of two layers, 2 mm and 3 mm thick, in a file with millimetres.
const WALL_MESH: &str = "$MeshFormat\n2.2 0 8\n$EndMeshFormat
$PhysicalNames\n3\n0 1 \"inside\"\n1 5 \"brick\"\n1 6 \"foam\"\n$EndPhysicalNames
$Nodes\n3\n1 0 0 0\n2 2 0 0\n3 5 0 0\n$EndNodes
$Elements\n3\n1 15 2 1 1 1\n2 1 2 5 1 1 2\n3 1 2 6 2 2 3\n$EndElements\n";

const WALL: &str = r#"mesh = { file = "wall.msh", unit = "mm", refine = 2 }
parameters = { k = [1, 3], h = [50, 200], air = [10, 30], current = [1, 2] }
equation.diffusion = { brick = "k", 6 = 0.5 }
equation.power = { brick = "40 * current^2" }
[[boundary]]
on = "all"
transfer = "h"
ambient = "air"
[[boundary]]
on = "inside"
flux = 0
[outputs]
peak = { max = "u" }
joint = { point = [0.002] }
foam = { mean = "u", where = "foam" }
loss = { outflow = "x > 0.004" }
"#;

fn wall(text: &str) -> Result<Meshed, Error> {
    meshed(&Source::new("p.toml", text).with_file("wall.msh", WALL_MESH.into()), None, 0)
}

#[test]
fn a_heated_wall_has_its_closed_form() {
    let wall = wall(WALL).unwrap();
    let part = wall.part();
    assert_near(&[part.size[0], part.regions[1].1, part.power], &[0.005, 0.003, 90.0], 1e-14);
    assert!(wall.notes().is_empty());

    let (k, h, air, current) = (2.5, 80.0, 12.0, 1.2);
    let power = 40.0 * current * current;
    let surface = air + power / h;
    let joint = surface + power * 0.003 / 0.5;
    let exact = [joint + power * 0.002 / (2.0 * k), joint, (joint + surface) / 2.0, power];
    assert_near(&outputs(wall, &[k, h, air, current]), &exact, 1e-11);
}

#[test]
fn quadratic_elements_are_exact_with_anisotropy_reaction_and_uncertain_values() {
    // u = t (x² + 3 y²), which the source is made for.
    let problem = from_text(
        r#"mesh = { box = { cells = [3, 2] }, order = 2 }
        parameters = { a = [1, 2], c = [0, 4], t = [-1, 3] }
        definitions.exact = "t * (x^2 + 3 * y^2)"
        equation = { diffusion = ["a", 5], reaction = "c", source = "c * exact - t * (2 * a + 30)" }
        boundary = [{ on = "all", value = "exact" }, { on = ["xmax"], flux = "2 * a * t" }]
        outputs = { probe.point = [0.7, 0.4], total.integral = "u" }"#,
    );
    assert_near(&outputs(problem, &[1.7, 3.0, 2.0]), &[2.0 * (0.49 + 0.48), 2.0 * 4.0 / 3.0], 1e-12);
}

#[test]
fn a_side_can_be_picked_by_its_coordinate_in_metres() {
    assert_ne!(9.0 * 1e-3, 0.009);
    let problem = from_text(
        r#"mesh = { box = { max = [9, 9], cells = [3, 3] }, unit = "mm" }
        parameters.k = [1, 2]
        equation.diffusion = "k"
        boundary = [{ on = "ALL", value = 1 }]
        outputs.side = { integral = "u", on = "x == 0.009" }"#,
    );
    assert_near(&outputs(problem, &[1.0]), &[0.009], 1e-12);
}

fn rod(field: &str, equation: &str) -> String {
    format!(
        "mesh.box.cells = [50]\nfields.w = {{ {field} }}\nequation = {{ {equation} }}\n\
         boundary = [{{ on = 'all', value = 0 }}]\noutputs.middle.point = [0.5]"
    )
}

#[test]
fn a_problem_that_is_not_affine_is_named_and_can_be_sampled() {
    let problem = from_text(&rod("count = 2, basis = 1, decay = 1", "diffusion = 'exp(w)', source = 1"));
    let message = problem.system().err().unwrap().to_string();
    assert_eq!(message, "p.toml:3: `diffusion = exp(w)` is not affine in the parameters: `w` is inside `exp`");
    let system = Sampler::new(problem).unwrap().system(&[0.5, -0.4]).unwrap().system;
    assert_near(&solve(&system, &[]), &[0.125 / 0.3f64.exp()], 1e-12);
}

#[test]
fn a_field_has_its_deviation_whatever_its_weights_and_keeps_its_modes_on_a_finer_mesh() {
    // A standard normal cut at ±2 has the variance 1 − 4 φ(2) / erf(√2).
    let cut_variance = (1.0 - 4.0 * (-2f64).exp() / (2.0 * PI).sqrt() / 0.954_499_736_103_641_6) / 4.0;
    for (weights, variance) in [("", 1.0 / 3.0), (", distribution = 'normal', truncate = 2", cut_variance)] {
        let field = format!("count = 8, covariance = {{ kind = 'gaussian', length = 1, std = 0.1 }}{weights}");
        let source = Source::new("p.toml", &rod(&field, "diffusion = 1, source = 'w'"));
        let [coarse, fine] = [0, 1].map(|times| Sampler::new(meshed(&source, None, times).unwrap()).unwrap());
        let mut total = 0.0;
        for j in 0..8 {
            let point: Vec<f64> = (0..8).map(|i| f64::from(i == j)).collect();
            let [coarse, fine] = [&coarse, &fine].map(|sampler| sampler.cell_values(&point).unwrap().remove(1).1);
            assert!((coarse[7] - (fine[14] + fine[15]) / 2.0).abs() <= 1e-5);
            total += variance * coarse[7] * coarse[7];
        }
        assert_near(&[total], &[0.01], 1e-8);
    }
}

#[test]
fn the_unlisted_terms_are_bounded_sharply() {
    // With a basis of 1 the worst field is ±ζ(2), so 1.645 + w stays above zero, and 1.644 + w does not.
    let lowered = |equation: &str| {
        let source = Source::new("p.toml", &rod("count = 'infinite', basis = 1, decay = 2", equation));
        meshed(&source, Some(20), 0)?.system()
    };
    assert!(lowered("diffusion = '1.645 + w'").is_ok());
    assert!(lowered("diffusion = '1.644 + w'").is_err());

    // The worst unlisted part of w² is 2 · head · tail + tail², on nodes that each weigh 1 / 50.
    let head: f64 = (1..=20).map(|j| f64::from(j).powi(-2)).sum();
    let worst = ((PI * PI / 6.0).powi(2) - head * head) / 50.0;
    let unlisted = lowered("diffusion = 1, source = 'w^2'").unwrap().system.drive.load.unlisted;
    assert!((worst..1.001 * worst).contains(&unlisted.values.iter().copied().fold(0.0, f64::max)));
}

#[test]
fn the_proposed_listing_leaves_the_wanted_tail() {
    let source =
        Source::new("p.toml", &rod("count = 'infinite', basis = 'cos(j * pi)', decay = 2", "diffusion = '3 + w'"));
    let listed = listed_terms(&source, 1e-3).unwrap().unwrap();
    assert_near(&[1.0 / listed as f64 / (3.0 - PI * PI / 6.0)], &[1e-3], 0.1);
    assert_eq!(listed_terms(&example("cosine"), 1e-3).unwrap(), None);
}

#[test]
fn faults_that_only_the_mesh_shows_get_their_line() {
    let in_wall = [
        ("brick = \"k\"", "brik = \"k\"", 3, "did you mean `brick`?"),
        (", 6 = 0.5", "", 3, "no diffusion for `foam`"),
        ("6 = 0.5", "6 = 'k - 2'", 3, "`diffusion.6 = k - 2` can fall to -1 at (0.002375), and must stay above zero"),
        ("6 = 0.5", "6 = 'sqrt(0.004 - x)'", 3, "is NaN at (0.004625)"),
        ("6 = 0.5", "6 = [1, 2]", 3, "2 values, and the mesh is 1D"),
        ("6 = 0.5", "6 = '1 + y'", 3, "depends on `y`"),
        ("[50, 200]", "[-50, 200]", 7, "the effect of `h`"),
        ("on = \"inside\"", "on = \"foam\"", 10, "is a region"),
        ("on = \"inside\"", "on = \"all\"", 9, "nothing fixes the level"),
        ("on = \"inside\"", "on = 'inside or all'", 10, r#"["inside", "all"]"#),
        ("[0.002]", "[2]", 14, "outside the mesh"),
        ("x > 0.004", "x > 4", 16, "selects no outer facet"),
        ("refine = 2", "refine = 24", 1, "the limit is"),
        ("refine = 2", "order = 2", 13, "needs P1"),
        ("wall.msh", "absent.msh", 1, "relative to the problem file"),
    ];
    let in_rod = [
        ("count = 'infinite', basis = 'j * x', decay = 3", "diffusion = '9 + w'", 2, "bounded for all j"),
        ("count = 'infinite', decay = 3", "diffusion = 'exp(w)'", 3, "a finite `count`"),
        ("count = 5, basis = '1 / (j - 3)'", "diffusion = '9 + w'", 2, "for j = 3"),
        ("count = 9, basis = 1", "diffusion = '1 + w'", 3, "and 4 more"),
        ("count = 5, covariance = { kind = 'gaussian', length = [1, 2], std = 1 }", "diffusion = 1", 2, "2 lengths"),
    ];
    let in_wall = in_wall.map(|(right, wrong, line, words)| (WALL.replace(right, wrong), line, words));
    let in_rod = in_rod.map(|(field, equation, line, words)| (rod(field, equation), line, words));
    for (text, line, words) in in_wall.into_iter().chain(in_rod) {
        let error = wall(&text).and_then(|meshed| meshed.system()).err().expect(words);
        let message = error.to_string();
        assert!(message.starts_with(&format!("p.toml:{line}: ")) && message.contains(words), "{words}: {message}");
        assert_eq!(error.fault(), Fault::Input);
    }
}

#[test]
fn entries_without_effect_are_pointed_out() {
    let notes = wall(&WALL.replace("6 = 0.5", "all = 1").replace("ambient = \"air\"", "ambient = 0")).unwrap().notes();
    assert_eq!(
        notes,
        ["The diffusion on `brick` has no effect: later regions cover it.", "No formula uses `k`, `air`."]
    );
}

fn cooled_rod(range: &str, transfer: &str) -> Meshed {
    from_text(&format!(
        r#"mesh.box.cells = [1]
        parameters.c.range = {range}
        equation.diffusion = 1
        boundary = [{{ on = "xmin", transfer = "{transfer}", ambient = 300 }}, {{ on = "xmax", value = 300 }}]
        outputs = {{ end.point = [0], lost.outflow = "xmin" }}"#
    ))
}

#[test]
fn a_transfer_is_lifted_in_the_loads_and_outputs_too() {
    for (range, transfer) in
        [("[300, 300.117]", "(c - 300) * 16"), ("[-0.9e-12, 2]", "c"), ("[300, 300.09]", "c - 300")]
    {
        // Whatever the transfer, u is 300 and nothing flows.
        let values = solve(&cooled_rod(range, transfer).system().unwrap().system, &[-1.0]);
        assert!((values[0] - 300.0).abs() <= 1e-12 && values[1].abs() <= 1e-12, "{range}: {values:?}");
    }
    for (range, transfer) in [("[-1e-40, 1e-40]", "c"), ("[-1e-11, 2]", "c"), ("[300, 300.09]", "c - 300.00000000001")]
    {
        let error = cooled_rod(range, transfer).system().err().unwrap().to_string();
        assert!(error.contains("must not go below zero"), "{error}");
    }
}

#[test]
fn a_tiny_diffusion_is_told_its_limit() {
    let text = "mesh.box.cells = [2]\nparameters.k = [1, 2]\nequation.diffusion = '1e-100 * k'\n\
                boundary = [{ on = 'xmin', value = 0 }]\noutputs.m.mean = 'u'";
    let error = from_text(text).system().err().unwrap().to_string();
    assert!(error.contains("must stay above the limit of 1e-40"), "{error}");
}

#[test]
fn an_outflow_inside_the_mesh_needs_a_condition_there() {
    let mesh = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n2\n1 1 \"left\"\n1 2 \"joint\"\n$EndPhysicalNames\n\
                $Nodes\n4\n1 0 0 0\n2 1 0 0\n3 0 1 0\n4 1 1 0\n$EndNodes\n\
                $Elements\n4\n1 1 2 1 1 1 3\n2 1 2 2 2 1 4\n3 2 2 3 1 1 2 4\n4 2 2 3 1 1 4 3\n$EndElements\n";
    let system = |held: &str| {
        let text = format!(
            "mesh.file = 'm.msh'\nparameters.k = [1, 2]\nequation = {{ diffusion = 'k', source = 1 }}\n\
             boundary = [{{ on = '{held}', value = 0 }}]\noutputs.across.outflow = 'joint'"
        );
        meshed(&Source::new("p.toml", &text).with_file("m.msh", mesh.into()), None, 0).unwrap().system()
    };
    let error = system("left").err().unwrap().to_string();
    assert!(error.starts_with("p.toml:5: the outflow is taken at (0.5, 0.5), inside the mesh"), "{error}");
    assert_near(&solve(&system("joint").unwrap().system, &[0.0]), &[1.0], 1e-14);
}

#[test]
fn a_diffusion_is_the_same_in_blocks_as_on_all_cells_at_once() {
    for order in [1, 2] {
        let text = format!(
            r#"mesh = {{ box.cells = [31, 23], order = {order} }}
            parameters.k.range = [1, 2]
            fields.w = {{ count = 5, basis = "sine", amplitude = 0.2, decay = 1 }}
            equation.diffusion = {{ all = "1 + w", "x + y > 1.1" = ["k * (1 + x)", "2 - w"], "y < 0.1" = "k" }}
            equation.source = 1
            boundary = [{{ on = "all", value = 0 }}]
            outputs.sensor.point = [0.6, 0.7]"#
        );
        // `outputs` compares the two.
        assert!(outputs(from_text(&text), &[1.3, 0.9, -0.5, 0.2, 1.0, -1.0])[0] > 0.0);
    }
}

/// A stored model holds no modes, so they must stay as they were. The values are those of version 0.1.0.
#[test]
fn covariance_modes_have_not_changed() {
    // A square in MSH 2, as three strips. Each triangle is listed again for a fourth group.
    const SIDE: usize = 30;
    let node = |i: usize, j: usize| j * (SIDE + 1) + i + 1;
    let mut mesh = format!("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n", node(SIDE, SIDE));
    for (i, j) in (0..=SIDE).flat_map(|j| (0..=SIDE).map(move |i| (i, j))) {
        mesh += &format!("{} {} {} 0\n", node(i, j), i as f64 / SIDE as f64, j as f64 / SIDE as f64);
    }
    mesh += &format!("$EndNodes\n$Elements\n{}\n", 4 * SIDE * SIDE);
    for at in 0..4 * SIDE * SIDE {
        let (i, j) = (at / 4 / SIDE, at / 4 % SIDE);
        let (strip, far) = (1 + 3 * i / SIDE, node(i + 1, j + 1));
        let [b, c] = [[node(i + 1, j), far], [far, node(i, j + 1)]][at / 2 % 2];
        mesh += &format!("{} 2 2 {} {strip} {} {b} {c}\n", at + 1, [strip, 4][at % 2], node(i, j));
    }
    mesh += "$EndElements\n";
    for (part, expected) in [
        ("file = 'strips.msh'", 0.05368073562104754),
        ("box = { max = [1, 1], cells = [30, 30] }", 0.051390680019659477),
    ] {
        let text = format!(
            "mesh.{part}
             fields.w = {{ count = 8, covariance = {{ kind = 'exponential', length = 0.5, std = 0.06 }} }}
             equation = {{ diffusion = '1 + w', source = 1 }}
             boundary = [{{ on = 'all', value = 0 }}]
             outputs.q.point = [0.25, 0.4]"
        );
        let source = Source::new("p.toml", &text).with_file("strips.msh", mesh.clone().into_bytes());
        let point = [1.0, -1.0, 1.0, 1.0, -1.0, 1.0, -1.0, 1.0];
        assert_near(&outputs(meshed(&source, None, 0).unwrap(), &point), &[expected], 1e-9);
    }
}
