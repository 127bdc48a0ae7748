//! `new`, `build`, `info` and `eval`.

use certnet_cli::table::Reader;
use serde_json::json;

use crate::support::{Folder, ROD};

fn numbers(csv: &str) -> Vec<f64> {
    csv.lines().skip(1).flat_map(|line| line.split(',')).map(|cell| cell.parse().unwrap()).collect()
}

#[test]
fn a_new_problem_builds_and_is_never_replaced() {
    let folder = Folder::new();
    folder.succeed("new plate");
    let built = folder.succeed("build plate.toml");
    assert!(built.starts_with(&folder.succeed("info plate.certnet")) && built.contains("certified"), "{built}");
    assert_eq!(folder.succeed("info plate.certnet --problem").as_bytes(), folder.read("plate.toml"));
    folder.refuse("new plate.toml", "plate.toml exists");
    folder.refuse("new other --example cookie", "cookies");
}

#[test]
fn an_example_brings_its_files_and_the_model_needs_none() {
    let folder = Folder::new();
    assert!(folder.json("new beam/first --example cantilever")["files"].as_array().unwrap().len() > 1);
    assert_eq!(folder.json("new beam/second --example cantilever")["files"].as_array().unwrap().len(), 1);
    folder.succeed("build beam/second.toml -o beam.certnet");
    folder.refuse("build beam/second.toml -o beam/end-down.mtx", "is an input");
    std::fs::remove_dir_all(folder.path("beam")).unwrap();
    folder.succeed("check beam.certnet --samples 4");
}

#[test]
fn each_form_is_within_its_printed_bound_of_the_closed_form() {
    let folder = Folder::with_rod();
    folder.write("points.csv", "F;K\n4;1\n8;2\n5,5;1,25\n");
    let output = &folder.json("info rod.certnet")["outputs"][0];
    for form in ["polynomial", "network"] {
        let bound = output[form]["error_bound"].as_f64().unwrap();
        assert!(bound <= output["tolerance"].as_f64().unwrap());
        let values = numbers(&folder.succeed(&format!("eval rod.certnet points.csv --form {form}")));
        assert!(values.len() == 3 && values.iter().zip([0.5, 0.5, 0.55]).all(|(a, b)| (a - b).abs() <= bound));
    }
}

#[test]
fn gradients_follow_the_values() {
    let folder = Folder::with_rod();
    folder.write("points.csv", "1.25,5\n");
    let table = folder.succeed("eval rod.certnet points.csv --gradient");
    assert!(table.starts_with("middle,dmiddle/dk,dmiddle/df\n"));
    assert!(numbers(&table).iter().zip([0.5, -0.4, 0.1]).all(|(a, b)| (a - b).abs() < 1e-4), "{table}");
}

#[test]
fn every_format_and_thread_count_gives_the_same_bits() {
    const ROWS: usize = 250_000;
    let folder = Folder::with_rod();
    let row = |row: usize| format!("{},{}\n", 1.0 + row as f64 / ROWS as f64, 4 + row % 5);
    folder.write("points.csv", String::from_iter((0..ROWS).map(row)));
    let values = numbers(&folder.succeed("eval rod.certnet points.csv --threads 1"));
    assert_eq!(folder.json("eval rod.certnet points.csv -o values.npy --threads 3")["points"], ROWS);
    assert!(Reader::open(&folder.path("values.npy"), &["middle"]).unwrap().read_all().unwrap().values == values);
    assert!(folder.json("eval rod.certnet points.csv")["values"] == json!(Vec::from_iter(values.chunks(1))));

    folder.write("points.csv", [folder.read("points.csv"), b"\n2.5,4\n".into()].concat());
    folder.refuse("eval rod.certnet points.csv -o values.npy", "points.csv:250002: row 250001: `k` = 2.5 is outside");
}

#[test]
fn a_missed_tolerance_still_writes_the_model() {
    let folder = Folder::new();
    folder.write("rod.toml", ROD);
    let output = folder.run("build rod.toml --tol 1e-18 --max-seconds 1", 3);
    assert!(String::from_utf8(output.stdout).unwrap().contains("NOT reached"));
    assert_eq!(folder.json("info rod.certnet")["tolerance_met"], false);
}

#[test]
fn bad_input_is_named_and_changes_no_file() {
    let folder = Folder::with_rod();
    folder.write("typo.toml", ROD.replace("diffusion", "difusion"));
    folder.write("nan.csv", "1,4\nnan,4\n");
    let mut damaged = folder.read("rod.certnet");
    damaged[100] ^= 1;
    folder.write("damaged.certnet", damaged);
    let contents = || Vec::from_iter(folder.names().into_iter().map(|name| (folder.read(&name), name)));
    let before = contents();
    for (arguments, message) in [
        ("build typo.toml -o rod.certnet", "typo.toml:8: unknown key `difusion`; did you mean `diffusion`?"),
        ("build typo.toml", "8 | difusion = \"k\"\n  | ^^^^^^^^"),
        ("build rod.toml --tol -1", "must be a positive number"),
        ("build rod.toml --threads 0", "--threads"),
        ("build rod.toml -o ./rod.toml", "is an input"),
        ("build rod.toml -o nowhere/rod.certnet", "cannot write nowhere/rod.certnet"),
        ("build absent.toml", "cannot read absent.toml"),
        ("build rod.certnet", "is a built model"),
        ("info rod.toml", "is not a certnet model"),
        ("info damaged.certnet", "is damaged"),
        ("eval rod.certnet nan.csv", "nan.csv:2: row 2: `k` = NaN is outside"),
        ("eval rod.certnet nan.csv -o damaged.certnet", "is outside"),
        ("eval rod.certnet nan.csv -o nan.csv", "is an input"),
        ("eval rod.certnet nan.csv --form reduced", "--reduced"),
    ] {
        folder.refuse(arguments, message);
    }
    assert!(contents() == before);
}

#[test]
fn names_and_numbers_may_be_typed_as_people_do() {
    let folder = Folder::with_rod();
    let tolerance =
        |tol: &str| folder.json(&format!("build rod.toml --max-runs 1e3 --tol {tol}"))["outputs"][0].clone();
    assert_eq!(tolerance("0.5%"), tolerance("0.005"));
    folder.refuse("build rod.toml --tol 0,005", "with a decimal point");
    let stats = |name: &str| folder.json(&format!("stats rod.certnet --draws 100 --above {name}=0.5"));
    assert_eq!(stats("Middle"), stats("middle"));
}
